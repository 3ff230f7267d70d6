"""`theory` on a table: a forecast from pilot rows, checked against a few refits."""

import numpy as np
import xarray as xr

from overparam.asymptotics.forecast import ERRORS, SAFE_SHARE
from overparam.errors import InputError
from overparam.experiments.measurement import Settings
from overparam.forecasts.checks import check, largest_check
from overparam.forecasts.pilots import Forecaster
from overparam.numerics import Array
from overparam.problem.grid import Grid
from overparam.problem.results import build_result
from overparam.problem.ridges import BEST
from overparam.problem.status import Status
from overparam.problem.streams import Stream
from overparam.sources.table.data import Data
from overparam.students.arguments import record
from overparam.students.ridge import BuiltIn

TOLERANCE = 0.08
"""How far a refit, plus its own standard error, may lie from the forecast."""


def forecast_on_table(student: BuiltIn, data: Data, grid: Grid, pilot: int | None, settings: Settings) -> xr.Dataset:
    student.require_spare_rows(data, grid)
    points = np.array([grid.flat(name, np.inf) for name in ("samples", "width", "ridge")], dtype=float)
    if student.width_counts_columns and np.any(points[1] % 1):
        raise InputError("On a table, a linear student's width is a whole number of its columns.")
    forecaster = Forecaster(student, data, pilot, Stream(settings.seed) / "forecast")
    found = forecaster.at(*points)
    # No refit can vouch for a point that is larger than the checks, so it must stay well within the pilot's reach.
    layers = student.layers_for_theory
    if layers.kernel or (layers.activation and layers.activation.mu_star):  # the kernel has full rank
        overreach = (points[0] > largest_check(forecaster)) & (found["freedom"] > SAFE_SHARE * forecaster.size)
        found = {name: np.where(overreach, np.nan, values) for name, values in found.items()}
    answered = ~np.isnan(found["test"])
    miss, variance_miss = np.full((2, grid.size), np.nan)
    if answered.any():
        misses = check(
            forecaster, points[:, answered], {name: part[answered] for name, part in found.items()}, settings
        )
        miss[answered], variance_miss[answered] = misses.test, misses.variance
    status = np.where(answered, np.where(miss <= TOLERANCE, Status.ok, Status.failed_check), Status.beyond_pilot)
    variables = {name: found[name] for name in ERRORS} | _intervals(found, miss, variance_miss)
    variables["baseline"] = data.labels.var(axis=0).mean() * (1 + 1 / points[0])
    variables["check_miss"] = miss
    if np.any(grid["ridge"] == BEST):
        variables["best_ridge"] = np.where(answered, found["best_ridge"], np.nan)
    return build_result(
        grid, variables, status, record("theory", student, data, pilot=forecaster.size, seed=settings.seed)
    )


def _intervals(found: dict[str, Array], miss: Array, variance_miss: Array) -> dict[str, Array]:
    """Each error's `_se`, `_low` and `_high`, from the pilot's sampling error and the checks' misses.

    A table with little noise has both a low error and a low spread, so the interval is even in the logarithm.
    """
    variables, miss = dict[str, Array](), np.nan_to_num(miss, posinf=1)
    finite = {name: np.nan_to_num(found[name], nan=np.nan, posinf=0) for name in ERRORS}
    for name in ERRORS:
        # That miss is of the test error; a small part of it can be off by more, in proportion.
        off = miss if name == "weight_norm2" else miss * np.sqrt(finite["test"] / (finite[name] + 1e-300))
        relative = np.hypot(found["relative_se"], off / 2)
        if name == "variance":  # its own miss is a bias, and mostly of one sign, so all of it counts
            relative = np.where(np.isnan(variance_miss), relative, np.hypot(found["relative_se"], variance_miss))
        factor = np.exp(2 * np.minimum(relative, 1)) * np.maximum(relative, 1)  # past 1 it grows only in proportion
        variables |= {
            f"{name}_se": relative * finite[name],
            f"{name}_low": found[name] / factor,
            f"{name}_high": found[name] * factor,
        }
    return variables
