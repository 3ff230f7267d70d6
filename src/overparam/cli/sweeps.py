"""The sizes that `overparam curve` uses where the user gives none: a sweep through the threshold."""

from typing import Any

import numpy as np
import xarray as xr

import overparam as op
from overparam.problem.grid import SIZES, around_threshold, parse_axis
from overparam.sources.source import Source
from overparam.students.student import Student

_SAMPLES, _FEATURES = 512, 128


def fill_in_sizes(given: dict[str, Any], student: Student, source: Source, has_sweep: bool) -> dict[str, Any]:
    """`given` holds None for what is open. `has_sweep` says that an estimator's parameters are swept already."""
    grid, is_table, is_linear = dict(given), source.own_table is not None, student.width_counts_columns
    is_open = grid["width"] is None and not any(isinstance(grid[name], list) for name in SIZES)
    if grid["samples"] is None:
        grid["samples"] = _default(source, "samples") if is_table else _SAMPLES
    middle = int(np.quantile(parse_axis("samples", grid["samples"], whole=True), 0.5, method="lower"))
    if not is_table and grid["features"] is None:
        if is_linear and is_open:
            return grid | {"features": around_threshold(middle)}
        grid["features"] = max(_FEATURES, np.max(grid["width"] or 0)) if is_linear else _FEATURES

    if "width" not in student.takes:  # an estimator or a kernel gets a learning curve
        if is_open and not has_sweep and given["samples"] is None:
            most = min(8 * middle, source.most_samples(2))
            grid["samples"] = op.geomspace(min(most, max(10, middle // 8)), max(most, 2), 7)
        return grid
    features = _default(source, "features") if is_table else np.min(grid["features"])
    if not is_linear:
        if grid["width"] is None:
            grid["width"] = middle if isinstance(grid["samples"], list) else _widths(student, middle, features)
    elif is_open and is_table and given["samples"] is None:  # a table's columns are given, so the rows must cross
        most = max(source.most_samples(2), 3)
        grid["samples"] = np.unique(np.clip([*around_threshold(min(features, most)), middle], 3, most))
    elif is_open:
        grid["width"] = np.unique(np.minimum([*around_threshold(min(middle, features)), features], features))
    return grid


def _default(table: Source, size: str) -> int:
    return table.size_axes(None, None, whole=True, takes_matrix=size == "features")[size].item()


def _widths(student: Student, samples: int, features: int) -> np.ndarray:
    layers, samples = student.member.layers_for_theory, int(student.averaging.rows(samples))
    if student.loss == "log":  # rows can be separated by half as many features, or fewer
        return around_threshold(samples / 3)
    if not (layers and layers.is_tangent):
        return around_threshold(samples)
    crossing = np.ceil(samples / student.rank(features, 1))  # its threshold is at a few hidden units
    return np.union1d(around_threshold(crossing), op.geomspace(8 * crossing, 256 * crossing, 6))


def finer(grid: dict[str, Any], result: xr.Dataset, share: float) -> dict[str, Any]:
    """The grid with many more values along the picture's x axis, for the theory's smooth lines.

    `share` is that of the rows which an ensemble gives each member, and so moves the threshold.
    """
    for name in ("width", "features", "samples", "training_time", "ridge"):
        if name in result.dims and result[name].dtype.kind in "if":
            given = result[name].values
            inner = given[(given > 0) & np.isfinite(given)]
            if len(inner) < 2:
                break
            is_costly = "training_time" in grid or "separable" in result  # about a millisecond a point, or several
            dense = np.geomspace(inner.min(), inner.max(), 120 if is_costly else 600)
            if name in SIZES:
                crossing = np.ravel(
                    result.coords.get("capacity", np.inf) if name == "samples" else result.samples * share
                )
                dense = np.rint([*dense, *crossing[(crossing > inner.min()) & (crossing < inner.max())]])
            return {**grid, name: np.union1d(dense, given)}
    return grid
