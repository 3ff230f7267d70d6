"""The theory of the logistic loss over a whole grid, with its threshold and its status."""

from dataclasses import replace

import numpy as np

from overparam.asymptotics.best_ridge import least_error_ridge
from overparam.asymptotics.logistic import LogisticFit
from overparam.asymptotics.modes import Problem
from overparam.asymptotics.quantities import quantities
from overparam.asymptotics.separability import separable_rows
from overparam.asymptotics.teachers import are_ratios, problems
from overparam.asymptotics.validity import MOST_MISS, FiniteSize
from overparam.errors import InputError
from overparam.numerics import Array
from overparam.problem.grid import Grid
from overparam.problem.ridges import BEST, no_minimum
from overparam.problem.status import Status
from overparam.sources.teacher.teacher import Teacher
from overparam.students.student import Layers, Student

_PIECE = 256  # points, whose integrals then stay in the processor's cache

# These two were fitted to measurements at random settings, so that an `ok` point is within `MOST_MISS`.
_LUCK = 3.0  # in standard deviations of a count
_SIGN_NOISE = 0.1  # of the signal: what taking its sign adds to the noise


def separable_capacity(student: Student, teacher: Teacher, grid: Grid) -> Array:
    """At each point of the grid, the most rows that the student can separate."""
    capacity = np.empty(grid.size)
    for where, problem in problems(student, teacher, grid):
        capacity[where] = separable_rows(problem, len(where))
    return capacity


def logistic_theory(student: Student, layers: Layers, teacher: Teacher, grid: Grid) -> tuple[dict[str, Array], Array]:
    """Each quantity at each point of the grid, and its status."""
    samples, capacity = grid.flat("samples"), separable_capacity(student, teacher, grid)
    if np.any(endless := (grid.flat("ridge") == 0) & (samples <= capacity)):
        raise InputError(
            no_minimum(f"{samples[endless][0]:g} samples can be separated at width={grid.flat('width')[endless][0]:g}")
        )
    variables, checks = dict[str, Array](), not are_ratios(grid).all()
    for where, whole in problems(student, teacher, grid):
        finite_size = FiniteSize.of(layers, teacher, whole).by_analogy()
        for start in range(0, len(where), _PIECE):
            places = np.asarray(where[start : start + _PIECE])
            problem = _with_best_ridges(whole[start : start + _PIECE], len(places))
            fit = LogisticFit(problem, len(places))
            found = fit.errors() | ({"best_ridge": problem.ridge} if BEST in grid["ridge"] else {})
            found["is_far"] = _is_far(problem, fit, finite_size) if checks else 0 * fit.q
            for name, values in found.items():
                variables.setdefault(name, np.empty(grid.size))[places] = values
    is_far = (variables.pop("is_far").reshape(grid.shape) > 0) & ~are_ratios(grid)
    return variables, is_far * np.int8(Status.outside_theory)


def _with_best_ridges(problem: Problem, points: int) -> Problem:
    ridges = np.broadcast_to(problem.ridge, points).copy()
    chosen = np.flatnonzero(ridges == BEST)

    def test(trial: Array, indices: Array) -> Array:
        return LogisticFit(replace(problem[chosen[indices]], ridge=trial), len(indices)).test

    # The error is flat beyond these, and a hundredth in the log of the ridge leaves 10⁻⁵ in it.
    ridges[chosen] = least_error_ridge(test, len(chosen), 1e-2, 10 ** np.arange(-5.0, 7.0), edges=())
    return replace(problem, ridge=ridges)


def _is_far(problem: Problem, fit: LogisticFit, finite_size: FiniteSize) -> Array:
    """Two things part a finite model from the limit. One is what parts least squares from it, at the same T.

    The other is luck, in the rows and in the features, which acts as a few more rows or fewer would. Where the loss
    bends sharply with the samples, as at the threshold, its mean over that luck is not its value in the middle.
    """
    points, fewest = len(fit.q), np.minimum(problem.samples, 2 * problem.parameters)
    luck = 1 + _LUCK / np.sqrt(fewest)
    around = [LogisticFit(replace(problem, samples=problem.samples * luck**side), points).test for side in (-1, 1)]
    is_far = abs(np.mean(around, axis=0) / fit.test - 1) > MOST_MISS / 2
    table = problem.modes.table()
    used = table.total(1 - table.unlearned(fit.T)) + fit.T * problem.tail
    chi, r = (np.maximum(1 - used / size, 1e-9) for size in (problem.samples, problem.width))
    squares = replace(
        problem, ridge=chi * r * problem.samples / fit.T, noise=problem.noise + _SIGN_NOISE * problem.signal
    )
    return is_far | (quantities(squares, points, (), finite_size)["is_far"] > 0)
