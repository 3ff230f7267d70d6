"""Refits at a few of a forecast's points, which say how far it can be trusted at the others."""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from overparam.experiments.measurement import Settings
from overparam.experiments.planning import Entry
from overparam.experiments.results import Study
from overparam.experiments.stopping import Stopping
from overparam.forecasts.pilots import Forecaster
from overparam.numerics import Array
from overparam.problem.ridges import BEST
from overparam.sources.source import Question

_CHECKS = 10
_LARGEST_CHECK, _WIDEST_CHECK = 2048, 8192  # samples and width, at which a refit takes about a second
_CHECK_WORK = 1e10  # operations for each check's rounds
_SAME_PLACE = 0.02  # points nearer than this, by `_places`, need only one check between them
_SAME_MODES = 0.7
"""A smaller refit speaks for a point's variance if it uses at least this share of the point's degrees of freedom."""


@dataclass(frozen=True)
class Misses:
    """How far refits fall from the forecast, plus their own standard error, in proportion. NaN if none could tell."""

    test: Array
    variance: Array


def largest_check(forecaster: Forecaster) -> int:
    return min(_LARGEST_CHECK, forecaster.data.most_samples(1))


def check(forecaster: Forecaster, points: Array, found: dict[str, Array], settings: Settings) -> Misses:
    """For each of `points` (samples, width and ridge by point), the worst miss at the checks most like it.

    The checks are some of the points, spread over their range, and shrunk where refits would be too large.
    """
    places = _places(found)
    chosen = [int(np.argmin(places[:, 0]))]
    while len(chosen) < _CHECKS and (apart := _distances(places, places[chosen]).min(axis=1)).max() > _SAME_PLACE:
        chosen.append(int(np.argmax(apart)))
    # The variance needs two training sets, and so may need a smaller refit than the test error does.
    limits = largest_check(forecaster), min(largest_check(forecaster), forecaster.data.most_samples(2))
    for_test, for_variance = (
        _shrunk(forecaster, points[:, chosen], found["best_ridge"][chosen], most) for most in limits
    )
    expected, smaller = forecaster.at(*for_test), forecaster.at(*for_variance)
    misses = np.full((2, len(chosen)), [[np.inf], [np.nan]])
    for number in np.flatnonzero(np.isfinite(expected["test"])):
        refit = _refit(forecaster, for_test[:, number], settings)
        misses[0, number] = np.nan_to_num(_miss(refit, "test", expected["test"][number]), nan=np.inf, posinf=np.inf)
        if limits[1] > 2 and smaller["freedom"][number] >= _SAME_MODES * expected["freedom"][number]:
            if for_variance[0, number] < for_test[0, number]:
                refit = _refit(forecaster, for_variance[:, number], settings)
            misses[1, number] = _miss(refit, "variance", smaller["variance"][number])
    distances = _distances(places, places[chosen])
    near = distances <= 2 * distances.min(axis=1, keepdims=True)
    return Misses(*np.fmax.reduce(np.where(near, misses[:, None], np.nan), axis=-1))


def _shrunk(forecaster: Forecaster, points: Array, ridges_used: Array, most: int) -> Array:
    """The points at `most` samples or fewer."""
    samples, widths, ridges = points
    shrunk = np.maximum(np.rint(np.minimum(samples, most)), 2)
    # A smaller refit learns the same modes if its ridge shrinks with it.
    ridges = np.where(samples - shrunk > 0.5, np.minimum(ridges_used, 1e100) * shrunk / samples, ridges)
    if not forecaster.student.width_counts_columns:  # a smaller refit keeps its distance from the threshold
        widths = np.maximum(widths * shrunk / samples, np.minimum(widths, shrunk / 2)).round().clip(1)
        widths[widths > np.maximum(_WIDEST_CHECK, 8 * shrunk)] = np.inf
    return np.array([shrunk, widths, ridges])


def _refit(forecaster: Forecaster, point: Array, settings: Settings) -> xr.Dataset:
    samples, width, ridge = point
    columns = min(width, 4 * samples)  # a kernel costs about as much as that many features
    rounds = int(np.clip(_CHECK_WORK / (samples * columns * (min(samples, columns) + 100)), 4, 80))
    if ridge == BEST:  # the search costs about two fits more
        rounds = max(4, rounds // 3)
    rounds = max(2, rounds // forecaster.data.splitter.layout(int(samples)).folds)
    student = forecaster.student
    entry = Entry(
        student, samples, None, width if "width" in student.takes else None, "best" if ridge == BEST else ridge
    )
    return Study([entry], forecaster.data, Question(), replace(settings, stopping=Stopping(rounds=rounds))).result()


def _miss(refit: xr.Dataset, name: str, expected: float) -> float:
    """NaN where rare fits rule the refit. A few extreme rows do not spoil it, since the forecast has them too."""
    floor = 1e-12 * float(refit.baseline) + 1e-300  # two exact fits agree
    miss = (abs(expected - float(refit[name])) + float(refit[f"{name}_mc_se"])) / (abs(float(refit[name])) + floor)
    return np.nan if refit.status == "heavy_tailed" else miss


def _places(found: dict[str, Array]) -> Array:
    """What a forecast's accuracy depends on: how far variance raises the error, and how many modes are in play."""
    raised = np.minimum((found["test"] + 1e-300) / (found["bias2_plus_noise"] + 1e-300), 30)
    return np.column_stack(
        [np.log(raised), np.log1p(found["freedom"]) / 4, np.nan_to_num(np.log1p(found["relative_se"]))]
    )


def _distances(places: Array, others: Array) -> Array:
    return np.linalg.norm(places[:, None] - others, axis=-1)
