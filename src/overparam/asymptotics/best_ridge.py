"""The ridge of least test error, at every grid point at once."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from overparam.asymptotics import two_fits
from overparam.asymptotics.errors import State
from overparam.asymptotics.evaluate import evaluate
from overparam.asymptotics.limit_fits import LimitFits
from overparam.asymptotics.modes import LeadingModes, Problem
from overparam.errors import ConvergenceError
from overparam.numerics import Array
from overparam.problem.ridges import BEST, ENDLESS

_EVERY_DECADE = 10 ** np.arange(-16.0, 21.0)
_MOST_MODES = 10_000  # past this, binning them costs less than the search


def with_best_ridges(problem: Problem, points: int) -> Problem:
    """The problem with a number wherever its ridge was "best"."""
    ridges = np.broadcast_to(problem.ridge, points).copy()
    is_tuned = ridges == BEST
    for chosen, own in _cheaper(problem, np.flatnonzero(is_tuned)):

        def test(trial: Array, indices: Array, own: Problem = own) -> Array:
            return evaluate(replace(own[indices], ridge=trial), len(indices), _test_error)["test"]

        ridges[chosen] = least_error_ridge(test, len(chosen))
    return replace(problem, ridge=ridges, is_tuned=is_tuned)


def _cheaper(problem: Problem, chosen: Array) -> Iterator[tuple[Array, Problem]]:
    """The chosen points in groups, each with a problem of few modes that has the same best ridges."""
    modes = problem[chosen].modes
    if not isinstance(modes, LeadingModes) or modes.cost <= _MOST_MODES:
        yield chosen, problem[chosen]
        return
    counts = np.broadcast_to(modes.count, len(chosen))
    for count in np.unique(counts):
        yield chosen[counts == count], replace(problem[chosen[counts == count]], modes=modes.binned(count))


def _test_error(state: State) -> dict[str, Array]:
    problem = state.problem
    if problem.is_one_plain_fit:
        return {"test": state.test}
    return {"test": two_fits.test_error(LimitFits(state), problem.members, problem.share)}


def least_error_ridge(
    test: Callable[[Array, Array], Array],
    points: int,
    precision: float = 1e-9,
    scan: Array = _EVERY_DECADE,
    edges: tuple[float, ...] = (ENDLESS, 0.0),
) -> Array:
    """`test(ridges, indices)` is the test error of those points at those ridges. The best of `scan` is refined.

    It gives way to one of the `edges` that is as good.
    """
    from scipy.optimize.elementwise import find_minimum

    if not points:
        return np.empty(0)
    everywhere = np.arange(points)
    logs = np.log(scan)
    least, position = np.full(points, np.inf), np.zeros(points, int)
    for i, log in enumerate(logs):
        errors = test(np.full(points, np.exp(log)), everywhere)
        position, least = np.where(errors < least, i, position), np.minimum(errors, least)
    best = np.exp(logs[position])
    if len(inner := np.flatnonzero((position > 0) & (position < len(logs) - 1))):
        found = find_minimum(
            lambda log, indices: test(np.exp(log), indices.astype(int)),
            tuple(logs[position[inner] + shift] for shift in (-1, 0, 1)),
            args=(inner,),
            tolerances={"xatol": precision, "xrtol": 0.0, "frtol": 1e-16},
        )
        # Status −1 is a bracket that is flat to rounding error, where the point in hand is as good as any.
        if not np.isin(found.status, (0, -1)).all():
            raise ConvergenceError("The search for the best ridge did not converge.")
        best[inner] = np.where(found.success, np.exp(found.x), best[inner])
        least[inner] = np.where(found.success, found.f_x, least[inner])
    for edge in edges:
        best[test(np.full(points, edge), everywhere) <= least * (1 + 1e-14)] = edge
    return best
