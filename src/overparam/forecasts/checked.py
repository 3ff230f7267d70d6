"""`theory` on a table: a forecast from pilot rows, checked against a few refits."""

import numpy as np
import xarray as xr

from overparam.asymptotics.forecast import ERRORS, SAFE_SHARE, forecast
from overparam.asymptotics.pilot import Pilot
from overparam.errors import InputError, whole_number
from overparam.experiments.measurement import Settings
from overparam.experiments.planning import Entry
from overparam.experiments.results import Study
from overparam.experiments.stopping import Stopping
from overparam.numerics import Array
from overparam.numerics.eigenbasis import Eigenbasis
from overparam.numerics.intercept import RowBasis
from overparam.numerics.memory import require_room
from overparam.numerics.regression import kernel_regression, split_off_means
from overparam.problem.grid import Grid
from overparam.problem.results import build_result
from overparam.problem.ridges import BEST
from overparam.problem.status import Status
from overparam.problem.streams import Stream
from overparam.sources.source import Question
from overparam.sources.table.data import Data
from overparam.students.arguments import record
from overparam.students.ridge import BuiltIn

TOLERANCE = 0.08
"""How far a refit, plus its own standard error, may lie from the forecast."""

_PILOT_ROWS, _MOST_PILOTS, _FEWEST_ROWS = 1024, 8, 20
_CHECKS, _LARGEST_CHECK, _WIDEST_CHECK = 10, 2048, 8192


def can_forecast(data: Data) -> bool:
    return data.times is None and data.weights is None and data.splitter.group_count >= _FEWEST_ROWS


def forecast_on_table(student: BuiltIn, data: Data, grid: Grid, pilot: int | None, seed: int) -> xr.Dataset:
    if data.times is not None or data.weights is not None:
        raise InputError(
            "A forecast takes the rows to be alike, which those with times or weights are not. Use `measure`."
        )
    student.require_spare_rows(data, grid)
    points = np.array([grid.flat(name) for name in ("samples", "width", "ridge")], dtype=float)
    if student.width_counts_columns and np.any(points[1] % 1):
        raise InputError("On a table, a linear student's width is a whole number of its columns.")
    forecaster = _Forecaster(student, data, pilot, Stream(whole_number("seed", seed, 0)) / "forecast")
    found = forecaster.at(*points)
    # No refit can vouch for a point that is larger than the checks, so it must stay well within the pilot's reach.
    full_rank = (activation := student.layers_for_theory.activation) is not None and activation.mu_star > 0
    overreach = full_rank & (points[0] > forecaster.largest_check) & (found["freedom"] > SAFE_SHARE * forecaster.size)
    found = {name: np.where(overreach, np.nan, values) for name, values in found.items()}
    answered = ~np.isnan(found["test"])
    misses = np.full(grid.size, np.nan)
    if answered.any():
        misses[answered] = _check(
            forecaster, points[:, answered], {name: part[answered] for name, part in found.items()}, seed
        )
    status = np.where(answered, np.where(misses <= TOLERANCE, Status.ok, Status.failed_check), Status.beyond_pilot)
    variables = {name: found[name] for name in ERRORS}
    finite = {name: np.nan_to_num(found[name], nan=np.nan, posinf=0) for name in ERRORS}
    for name in ERRORS:
        # The check is on the test error; a small part of that can be off by more, in proportion.
        checked = finite[name] if name == "weight_norm2" else np.sqrt(finite[name] * finite["test"])
        error = np.hypot(found["relative_se"] * finite[name], np.nan_to_num(misses, posinf=1) / 2 * checked)
        variables |= {
            f"{name}_se": error,
            f"{name}_low": np.maximum(found[name] - 2 * error, 0),
            f"{name}_high": found[name] + 2 * error,
        }
    variables["baseline"] = data.labels.var(axis=0).mean() * (1 + 1 / points[0])
    variables["check_miss"] = misses
    if np.any(grid["ridge"] == BEST):
        variables["best_ridge"] = np.where(answered, found["best_ridge"], np.nan)
    return build_result(grid, variables, status, record("theory", student, data, pilot=forecaster.size, seed=seed))


class _Forecaster:
    """Disjoint pilots of `size` rows, each with one row from a group, so that no row gives another away."""

    def __init__(self, student: BuiltIn, data: Data, size: int | None, stream: Stream) -> None:
        self.student, self.data, self._stream = student, data, stream
        order = stream.generator().permutation(data.rows)
        order = order[np.sort(np.unique(data.splitter.groups[order], return_index=True)[1])]
        if len(order) < _FEWEST_ROWS:
            raise InputError(
                f"A forecast needs {_FEWEST_ROWS} independent rows, but the table has {len(order)}. Use `measure`."
            )
        if size is not None and whole_number("pilot", size, _FEWEST_ROWS) > data.rows:
            raise InputError(f"pilot={size}, but the table has {data.rows:,} rows. Give pilot <= {data.rows:,}.")
        self.size = min(len(order), int(size or (len(order) if len(order) < 2 * _PILOT_ROWS else _PILOT_ROWS)))
        count = min(len(order) // self.size, _MOST_PILOTS, max(1, int(_MOST_PILOTS * (_PILOT_ROWS / self.size) ** 3)))
        require_room((8.0 + 2 * count) * self.size**2, f"pilot={self.size:,}", "Give a smaller one.")
        self._rows = order[: count * self.size].reshape(count, -1)
        self._pilots: dict[float, list[Pilot]] = {}
        self.largest_check = min(_LARGEST_CHECK, data.splitter.most_samples(1))

    def at(self, samples: Array, widths: Array, ridges: Array) -> dict[str, Array]:
        """The linear student has a kernel for each width; the others have one, at infinite width."""
        kernels = widths if self.student.width_counts_columns else np.full(len(widths), np.inf)
        projected = (
            widths
            if self.student.layers_for_theory.activation and not self.student.layers_for_theory.is_tangent
            else np.full(len(widths), np.inf)
        )
        found: dict[str, Array] = {}
        for width in np.unique(kernels):
            if width not in self._pilots:
                self._pilots = {width: [self._pilot(rows, width) for rows in self._rows]}
            where = kernels == width
            for name, values in forecast(self._pilots[width], samples[where], projected[where], ridges[where]).items():
                found.setdefault(name, np.empty(len(widths)))[where] = values
        return found

    def _pilot(self, rows: Array, width: float) -> Pilot:
        inputs, labels, intercept = (
            self.data.matrix[rows],
            self.data.labels[rows].T,
            self.student.has_intercept(self.data),
        )
        if width < np.inf:
            features = inputs.T[: int(width)]
            basis = Eigenbasis.of_features(RowBasis(intercept).reduce(features))
        else:
            feature_map = self.student.draw(self._stream, self.data.features, 0, False)
            kernel, cross = next(feature_map.kernels(inputs, inputs[:1], [width]))
            basis = kernel_regression(
                kernel / feature_map.unit(width), cross, labels, RowBasis(intercept), 1
            ).system.eigenbasis()
        if not len(basis.values):
            raise InputError("The student's features are constant on this table, so there is nothing to forecast.")
        return Pilot(basis, split_off_means(labels, RowBasis(intercept))[0], intercept)


def _check(forecaster: _Forecaster, points: Array, found: dict[str, Array], seed: int) -> Array:
    """For each point, how far refits fall from the forecast at the checks most like it, in proportion.

    The checks are some of the points, spread over their range, and shrunk where refits would be too large.
    """
    places = _places(found)
    chosen = [int(np.argmin(places[:, 0]))]
    while len(chosen) < _CHECKS and (apart := _distances(places, places[chosen]).min(axis=1)).max() > 0.02:
        chosen.append(int(np.argmax(apart)))
    samples, widths, ridges = points[:, chosen]
    shrunk = np.maximum(np.rint(np.minimum(samples, forecaster.largest_check)), 2)
    # A smaller refit learns the same modes if its ridge shrinks with it.
    ridges = np.where(samples - shrunk > 0.5, np.minimum(found["best_ridge"][chosen], 1e100) * shrunk / samples, ridges)
    if not forecaster.student.width_counts_columns:  # a smaller refit keeps its distance from the threshold
        widths = np.maximum(widths * shrunk / samples, np.minimum(widths, shrunk / 2)).round().clip(1)
        widths[widths > np.maximum(_WIDEST_CHECK, 8 * shrunk)] = np.inf
    expected = forecaster.at(shrunk, widths, ridges)["test"]
    misses = np.array([_miss(forecaster, *check, seed) for check in zip(shrunk, widths, ridges, expected, strict=True)])
    distances = _distances(places, places[chosen])
    near = distances <= 2 * distances.min(axis=1, keepdims=True)
    return np.max(np.where(near, misses, 0), axis=1)


def _miss(forecaster: _Forecaster, samples: float, width: float, ridge: float, expected: float, seed: int) -> float:
    if not np.isfinite(expected):
        return np.inf
    columns = min(width, 4 * samples)
    rounds = int(np.clip(1e10 / (samples * columns * (min(samples, columns) + 100)), 4, 80))
    if ridge == BEST:
        rounds = max(4, rounds // 3)
    rounds = max(2, rounds // forecaster.data.splitter.layout(int(samples)).folds)
    entry = Entry(forecaster.student, samples, None, width, "best" if ridge == BEST else ridge)
    refit = Study([entry], forecaster.data, Question(), Settings(Stopping(rounds=rounds), seed)).result()
    floor = 1e-12 * float(refit.baseline) + 1e-300  # two exact fits agree
    miss = (abs(expected - float(refit.test)) + float(refit.test_mc_se)) / (float(refit.test) + floor)
    return np.inf if refit.status == "heavy_tailed" else miss


def _places(found: dict[str, Array]) -> Array:
    """What a forecast's accuracy depends on: how far variance swells the error, and how many modes are in play."""
    swelling = np.minimum((found["test"] + 1e-300) / (found["bias2_plus_noise"] + 1e-300), 30)
    return np.column_stack(
        [np.log(swelling), np.log1p(found["freedom"]) / 4, np.nan_to_num(np.log1p(found["relative_se"]))]
    )


def _distances(places: Array, others: Array) -> Array:
    return np.linalg.norm(places[:, None] - others, axis=-1)
