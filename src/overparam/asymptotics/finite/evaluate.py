"""The finite theory over a whole grid."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from overparam.asymptotics import two_fits
from overparam.asymptotics.best_ridge import least_error_ridge
from overparam.asymptotics.finite.crowding import MOST_CROWDING, crowding
from overparam.asymptotics.finite.expansion import Expansion, degree_needed
from overparam.asymptotics.finite.fixed_point import even_start, fixed_point
from overparam.asymptotics.finite.products import FiniteFits
from overparam.asymptotics.modes import PerPoint
from overparam.asymptotics.threshold import FEWEST_UNUSED
from overparam.numerics import Array
from overparam.problem.grid import Grid, distinct_combinations
from overparam.problem.ridges import BEST, with_infinity
from overparam.problem.status import Status, worst
from overparam.sources.teacher.teacher import Teacher
from overparam.students.student import Layers, Student

_PIECE = 2**18  # numbers in one array, so that a piece of the grid stays in the processor's cache
_LEAST_RIDGE = 1e-22  # at the threshold, where a smaller one would leave h under the linear system's slack
_FEWEST_SAMPLES = 20  # with fewer, terms in 1/M that the equations leave out reach 5% to 20%
_SEARCH_PRECISION = 1e-3  # in the log of the best ridge, which leaves 10⁻⁶ in the error


@dataclass(frozen=True)
class _Points(PerPoint):
    samples: Array  # of one member
    share: Array
    width: Array
    ridge: Array
    signal: Array
    noise: Array


def finite_theory(
    student: Student, layers: Layers, teacher: Teacher, grid: Grid, include: tuple[str, ...]
) -> tuple[dict[str, Array], Array]:
    """Each quantity at each point of the grid, and its status."""
    members, features = student.averaging.members, grid.flat("features").astype(float)
    samples = student.averaging.rows(grid.flat("samples")).astype(float)
    others = (grid.flat(name, np.inf).astype(float) for name in ("width", "ridge", "signal", "noise"))
    points, variables = _Points(samples, samples / grid.flat("samples"), *others), dict[str, Array]()
    for where, expansion in _expansions(layers, teacher, features, points):
        step = max(1, _PIECE // expansion.size)
        for piece in np.split(where, range(step, len(where), step)):
            own = replace(points[piece], ridge=_with_best_ridges(expansion, points[piece], members))
            fits = _fits(expansion, own)
            found = two_fits.errors(fits, members, own.share, include) | {"status": _status(fits, own)}
            if BEST in grid["ridge"]:
                found["best_ridge"] = with_infinity(own.ridge)
            for name, values in found.items():
                variables.setdefault(name, np.empty(grid.size))[piece] = values
    return variables, variables.pop("status").astype(int)


def _expansions(
    layers: Layers, teacher: Teacher, features: Array, points: _Points
) -> Iterator[tuple[Array, Expansion]]:
    """The points in groups that share one. A point's degree is its own, so that it is the same in any grid."""
    most_learned, is_endless = np.minimum(points.samples, points.width), np.isinf(points.width)
    for where in distinct_combinations(features, is_endless):
        dimension = features[where[0]]
        degrees = degree_needed(dimension, most_learned[where])
        for degree in np.unique(degrees):
            yield where[degrees == degree], Expansion.of(layers, teacher, dimension, degree, is_endless[where[0]])


def _fits(expansion: Expansion, points: _Points) -> FiniteFits:
    """Where the modes run out before the rows and the units do, T has no bound, and the least ridge stands in for 0."""
    runs_out = expansion.rank < np.minimum(points.samples, points.width) + 0.5
    least = np.where(runs_out, points.samples / expansion.features.reach, 0)
    least = np.maximum(least, _LEAST_RIDGE * (np.abs(points.width - points.samples) < 1e-3))
    start = even_start(expansion, points.samples, points.width, np.maximum(points.ridge, least))
    return FiniteFits(fixed_point(start), points.ridge, points.signal, points.noise)


def _with_best_ridges(expansion: Expansion, points: _Points, members: int) -> Array:
    ridges, chosen = points.ridge.copy(), np.flatnonzero(points.ridge == BEST)

    def test(trial: Array, indices: Array) -> Array:
        tried = replace(points[chosen[indices]], ridge=trial)
        return two_fits.test_error(_fits(expansion, tried), members, tried.share)

    ridges[chosen] = least_error_ridge(test, len(chosen), _SEARCH_PRECISION, expansion.useful_ridges(points.samples))
    return ridges


def _status(fits: FiniteFits, points: _Points) -> Array:
    expansion, nearness = fits.shares.expansion, fits.nearness
    is_rough = (nearness.unused < FEWEST_UNUSED - 1e-6) | (points.samples < _FEWEST_SAMPLES)
    return worst(
        {
            Status.outside_theory: (is_rough | (crowding(fits) > MOST_CROWDING)) & np.isfinite(nearness.excess),
            Status.out_of_range: (fits.shares.ridge > np.maximum(points.ridge, _LEAST_RIDGE)) & expansion.fades_out,
        },
        len(points.ridge),
    )
