"""An unpenalised intercept, as a change of basis.

A fit with an intercept to M rows is a fit without one to their M − 1 contrasts: their coordinates in an
orthonormal basis of the vectors that sum to zero. Plain centring would leave the kernel singular.
"""

import numpy as np

from overparam.numerics import Array


def to_contrasts(values: Array) -> Array:
    """Apply to the last axis the reflection that takes the constant vector to the first row, and drop it."""
    rows = values.shape[-1]
    shifted = values[..., 1:] - values[..., :1]  # so that a constant gives exact zeros
    shifted -= shifted.sum(axis=-1, keepdims=True) / (rows + np.sqrt(rows))
    return shifted


def from_contrasts(contrasts: Array) -> Array:
    """The centred values that have these contrasts."""
    root = np.sqrt(contrasts.shape[-1] + 1)
    total = contrasts.sum(axis=-1, keepdims=True)
    return np.concatenate([-total / root, contrasts - total / (root * root + root)], axis=-1)
