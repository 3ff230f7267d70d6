"""The threshold of a measurement with the logistic loss, as its `capacity`: the most rows that can be separated."""

import numpy as np
import xarray as xr

from overparam.asymptotics.classification import separable_capacity
from overparam.asymptotics.coverage import logistic_obstacle
from overparam.problem.grid import Grid
from overparam.sources.source import Source
from overparam.sources.teacher.teacher import Teacher
from overparam.students.student import Student


def with_separable_capacity(result: xr.Dataset, student: Student, source: Source, grid: Grid) -> xr.Dataset:
    """From the theory where there is one. Elsewhere from where half of the training sets were separated, or NaN."""
    may_have_theory = student.layers_for_theory and "label_noise" not in grid.axes
    if may_have_theory and isinstance(source, Teacher) and not logistic_obstacle(student, source, grid):
        capacity = separable_capacity(student, source, grid).reshape(grid.shape)
        return result.assign_coords(capacity=(tuple(grid.sizes), capacity))
    share = result.get("separable", result.get("interpolated"))
    swept = [dim for size in ("width", "samples") for dim in result[size].dims]
    if share is None or not swept:
        return result
    load = (result.width / result.samples).broadcast_like(share)
    crossing = xr.apply_ufunc(_half_way, load, share, input_core_dims=[swept[:1]] * 2, vectorize=True)
    return result.assign_coords(
        capacity=(result.width / crossing).variable.transpose(*grid.sizes, missing_dims="ignore")
    )


def _half_way(load: np.ndarray, share: np.ndarray) -> float:
    """The width for each sample at which `share` first passes ½, by interpolation in its logarithm."""
    order = np.argsort(load[np.isfinite(load)])
    load, share = load[np.isfinite(load)][order], share[np.isfinite(load)][order]
    if not len(share) or not (past := int(np.argmax(share >= 0.5))):
        return np.nan
    return float(np.exp(np.interp(0.5, share[past - 1 : past + 1], np.log(load[past - 1 : past + 1]))))
