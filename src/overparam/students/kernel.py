"""Kernel ridge regression."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from overparam.errors import InputError
from overparam.numerics import Array
from overparam.numerics.columns import Columns
from overparam.problem.kernels import KernelFunction
from overparam.problem.quantities import FROM_TWO_FITS
from overparam.problem.streams import Stream
from overparam.sources.source import Source
from overparam.students.feature_maps import FeatureMap
from overparam.students.ridge import BuiltIn
from overparam.students.student import Layers

if TYPE_CHECKING:  # a worker process need not load xarray
    import xarray as xr

    from overparam.problem.grid import Grid


class Kernel(BuiltIn):
    """Kernel ridge regression: f(x) = k(x, X)·(k(X, X) + ridge)⁻¹·y. It has no `width`.

    A teacher's rows have a mean ‖x‖² of 1, and so by default have a table's. Two of them are then about √2 apart.

    Args:
        kernel: "rbf" for exp(−‖x − x′‖²/(2·length²)); "laplace" for exp(−‖x − x′‖/length); or a function that takes
            two matrices of rows, each divided by `length`, and gives the matrix of k(x, x′).
        length: The distance over which two rows stop being alike.

    >>> import overparam as op
    >>> result = op.theory(op.Kernel("rbf"), op.Teacher("abs"), samples=[50, 500], features=10, finite=True)
    >>> result.bias2.values.round(2).tolist()
    [0.37, 0.06]
    """

    takes = ("ridge",)
    groups = FROM_TWO_FITS
    is_nonlinear = True

    def __init__(self, kernel: Any = "rbf", length: float = 1.0, *, intercept: bool | None = None) -> None:
        super().__init__(intercept)
        self.function = KernelFunction(kernel, length)
        self.runs_user_code = self.function.is_users_own
        self.layers_for_theory = Layers(kernel=self.function)

    def axes(self, features: "xr.DataArray", width: Any, ridge: Any, whole: bool) -> dict[str, "xr.DataArray"]:
        from overparam.problem.grid import parse_axis

        if width is not None:
            raise InputError(f"{self!r} has no width. Leave it out, or use RandomFeatures.")
        return {"ridge": parse_axis("ridge", ridge)}

    def check_sizes(self, source: Source, grid: "Grid") -> None:
        super().check_sizes(source, grid)
        if self.function.is_users_own:
            point = {name: grid[name].min().item() for name in grid.axes} | {"samples": min(8, source.most_samples(1))}
            point["features"] = max(round(point["features"]), 1)
            self.function.check(source.one_draw(point, Stream(0), 2)[0].train[0].inputs)

    def draw(self, stream: Stream, features: int, width: int, sphere: bool) -> FeatureMap:
        return _FixedKernel(self.function)

    def describe(self) -> dict[str, Any]:
        return {"kernel": self.function.name, "length": self.function.length, **super().describe()}


@dataclass(frozen=True)
class _FixedKernel(FeatureMap):
    function: KernelFunction

    def columns(self, inputs: Array, role: int) -> Columns:
        return Columns(lambda span: np.empty((0, len(inputs))), len(inputs), 0)

    def kernels(self, train: Array, test: Array, widths: Sequence[float]) -> Iterator[tuple[Array, Array]]:
        yield self.function(train, train), self.function(train, test)
