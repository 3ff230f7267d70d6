"""Kernels and the one ridge solver, in float64, for NumPy arrays and PyTorch tensors alike.

Arrays keep the rows of a data set on their last axis: features are (width, rows) and labels are
(columns, rows). A run of features is then contiguous, and BLAS takes it without a copy.
"""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
