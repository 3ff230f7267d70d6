"""The grid: the one parser of sizes, ridges, signals and noises that every verb uses."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from overparam.errors import InputError, whole_number
from overparam.numerics import Array
from overparam.numerics.memory import require_room
from overparam.problem.ridges import BEST

SIZES = ("samples", "features", "width")

TRAINING = {"training_time": np.inf, "steps": None, "label_noise": 0}
"""The axes that say how a student is trained, and their defaults. A grid has one only if it is given another value."""

_LARGEST = 1e100


LARGEST_SIZE = 1e18
"""Of a size that is counted in whole numbers. Eight times it, the widest of a usual sweep, still fits in 64 bits."""


def geomspace(start: float, stop: float, count: int) -> Array:
    """`count` distinct integers from `start` to `stop`, evenly spaced in the logarithm as far as integers allow.

    If the range holds fewer than `count` integers, it gives them all.

    >>> geomspace(1, 100, 8).tolist()
    [1, 2, 4, 7, 14, 27, 52, 100]
    """
    first, last = whole_number("start", start, 1), whole_number("stop", stop, 1)
    low, high = sorted((first, last))
    if high > LARGEST_SIZE:
        raise InputError(f"A range of whole numbers can reach {LARGEST_SIZE:g}, but this one goes to {high:g}.")
    count = min(whole_number("count", count, 1), high - low + 1)
    steps = np.arange(count)
    values = np.maximum.accumulate(np.rint(np.geomspace(low, high, count)).astype(np.int64) - steps) + steps
    values = np.minimum(values, high - steps[::-1])
    return np.array([first]) if count == 1 else values[:: 1 if first <= last else -1]


@dataclass(frozen=True)
class Parsed:
    """An axis that the library has made, and that needs no checks. Its values may repeat."""

    axis: xr.DataArray


def parse_axis(name: str, given: Any, whole: bool = False) -> xr.DataArray:
    """One argument as checked numbers: a scalar, a dimension of its own name, or the `DataArray` it was."""
    if isinstance(given, Parsed):
        return given.axis
    labelled = given if isinstance(given, xr.DataArray) else None
    if isinstance(given, Iterable) and not isinstance(given, str) and not hasattr(given, "__array__"):
        given = list(given)
    values = _numbers(name, given)
    if name in (*SIZES, "steps"):
        values = _snap(name, values, whole)
    if labelled is not None and labelled.dims != (name,):
        return labelled.copy(data=values)
    if values.ndim > 1:
        raise InputError(f"{name} has shape {values.shape}. Give a number, a flat sequence, or a DataArray.")
    ordered = np.sort(values, axis=None)
    if len(repeats := ordered[1:][ordered[1:] == ordered[:-1]]):
        raise InputError(
            f"{name} holds {'best' if repeats[0] == BEST else repeats[0]} more than once. Give each value "
            "once; `geomspace` makes a range of distinct integers."
        )
    return xr.DataArray(values, dims=[name] * values.ndim)


def training_axes(**given: Any) -> dict[str, Any]:
    """Those of the `TRAINING` arguments that are not at their default."""
    return {
        name: value
        for name, value in given.items()
        if value is not None and not (np.isscalar(value) and value == TRAINING[name])
    }


def _numbers(name: str, given: Any) -> Array:
    positive, endless = name in (*SIZES, "psi1", "psi2", "steps"), name in ("width", "psi1", "training_time")
    wanted = "a positive number" if positive else "a number from 0 to 1e100"
    wanted += ", or 'best'" if name == "ridge" else ", or math.inf" if endless else ", and finite" * positive
    if given is None:
        raise InputError(f"{name} is missing. Give {wanted}, or a sequence of them.")
    try:
        raw = np.asarray(given)
        best = np.zeros(raw.shape, bool)
        if name == "ridge" and raw.dtype.kind in "UO":
            best = raw == "best"
            raw = np.where(best, "0", raw)
        elif raw.dtype.kind not in "iufO":
            raise TypeError
        values = raw.astype(float)
    except (TypeError, ValueError):
        raise InputError(f"{name}={given!r}, but it must be {wanted}, or a sequence of them.") from None
    if values.size == 0:
        raise InputError(f"{name} is empty. Give at least one value: {wanted}.")
    valid = (values > 0 if positive else values >= 0) & (values <= _LARGEST)
    if endless:
        valid |= values == np.inf
    if name == "label_noise":
        valid, wanted = valid & (values <= 1), "a share from 0 to 1"
    if not valid.all():
        raise InputError(f"{name}={values[~valid][0]:g}, but it must be {wanted}.")
    return np.where(best, BEST, values)


def _snap(name: str, values: Array, whole: bool) -> Array:
    """Take sizes within rounding error of an integer to be that integer."""
    if whole and np.any(too_large := (values > LARGEST_SIZE) & (values < np.inf)):
        raise InputError(
            f"{name}={values[too_large][0]:g} is more than the {LARGEST_SIZE:g} that a fit can count. `theory` takes "
            "any size."
        )
    nearest = np.rint(values)
    near = (nearest >= values * (1 - 1e-9)) & (nearest <= values * (1 + 1e-9))
    if whole and not near.all():
        fraction = values[~near][0]
        raise InputError(
            f"{name}={fraction:g}, but a fit needs a whole number, such as {max(1, round(fraction))}. "
            "`geomspace` makes a range of integers; only `theory` and `spectrum` take fractions."
        )
    return nearest.astype(np.int64) if near.all() and nearest.max() < 2**53 else np.where(near, nearest, values)


@dataclass(frozen=True)
class Grid:
    """Named arguments, broadcast against each other by the names of their dimensions."""

    axes: Mapping[str, xr.DataArray]
    sizes: Mapping[str, int]

    @classmethod
    def of(cls, axes: Mapping[str, xr.DataArray]) -> "Grid":
        if sum(axis.ndim > 0 for axis in axes.values()) > 1:
            try:
                xr.align(*axes.values(), join="exact", copy=False)
            except ValueError as error:
                shapes = ", ".join(f"{name} {dict(axis.sizes)}" for name, axis in axes.items() if axis.ndim)
                raise InputError(
                    f"Arguments that share a dimension must agree on its length and labels: {shapes}."
                ) from error
        grid = cls(axes, {str(dim): size for axis in axes.values() for dim, size in axis.sizes.items()})
        if grid.size > 1e6:
            require_room(12.0 * grid.size, f"A grid of {grid.size:,} points", "Give fewer values.")
        return grid

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.sizes.values())

    @property
    def size(self) -> int:
        return math.prod(self.sizes.values())

    def __getitem__(self, name: str) -> Array:
        """The argument's values, with one axis for each dimension of the grid, of length 1 where it is constant."""
        axis = self.axes[name]
        order = [axis.dims.index(dim) for dim in self.sizes if dim in axis.dims]
        return axis.values.transpose(order).reshape([axis.sizes.get(dim, 1) for dim in self.sizes])

    def flat(self, name: str, missing: float | None = None) -> Array:
        """The argument's value at each point, or `missing` if the student has no such argument."""
        if missing is not None and name not in self.axes:
            return np.full(self.size, missing)
        return np.broadcast_to(self[name], self.shape).ravel()


def distinct_combinations(*keys: Array) -> list[Array]:
    """For each distinct combination of `keys`, in rising order, the positions that have it."""
    _, group, counts = np.unique(np.column_stack(keys), axis=0, return_inverse=True, return_counts=True)
    return np.split(np.argsort(group.ravel(), kind="stable"), np.cumsum(counts)[:-1])


def is_sweep(values: Any) -> bool:
    """Whether an estimator's parameter is given several values to try, and not just one."""
    return isinstance(values, list | tuple | range) or np.ndim(values) > 0


def around_threshold(threshold: float) -> Array:
    """Sizes from an eighth of `threshold` to eight times it, crowded where the errors change fastest."""
    below = np.array([1 / 8, 3 / 16, 1 / 4, 3 / 8, 1 / 2, 5 / 8, 3 / 4, 7 / 8])
    above = np.array([9 / 8, 5 / 4, 3 / 2, 2, 3, 5, 8])
    return np.unique(np.maximum(np.rint(threshold * np.r_[below, 1, above]), 1).astype(int))


def swept_values(values: Any) -> list[Any]:
    """The values to try for an estimator's parameter, of which there may be just one."""
    return list(values) if is_sweep(values) else [values]
