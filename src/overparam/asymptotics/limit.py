"""The limit of large sizes over a whole grid."""

from dataclasses import replace

import numpy as np

from overparam.asymptotics.best_ridge import with_best_ridges
from overparam.asymptotics.flow import flow_errors
from overparam.asymptotics.modes import Problem
from overparam.asymptotics.quantities import quantities
from overparam.asymptotics.teachers import are_ratios, problems
from overparam.asymptotics.validity import FiniteSize
from overparam.numerics import Array
from overparam.problem.grid import Grid
from overparam.problem.ridges import BEST, with_infinity
from overparam.problem.status import Status
from overparam.sources.teacher.teacher import Teacher
from overparam.students.student import Layers, Student


def limit_theory(
    student: Student, layers: Layers, teacher: Teacher, grid: Grid, include: tuple[str, ...]
) -> tuple[dict[str, Array], Array]:
    """Each quantity at each point of the grid, and its status."""
    variables, ratios = dict[str, Array](), are_ratios(grid)
    for where, problem in problems(student, teacher, grid):
        if choose := np.any(grid["ridge"] == BEST):
            problem = with_best_ridges(problem, len(where))
        finite_size = None if ratios.all() else FiniteSize.of(layers, teacher, problem)
        if "training_time" in grid.axes:
            found = _stopped_early(problem, grid.flat("training_time")[where], include, finite_size)
        else:
            found = quantities(problem, len(where), include, finite_size)
        if choose:
            found["best_ridge"] = with_infinity(problem.ridge)
        if len(where) == grid.size:
            variables = found
            continue
        for name, values in found.items():
            variables.setdefault(name, np.empty(grid.size))[where] = values
    is_far = variables.pop("is_far").reshape(grid.shape) > 0 if "is_far" in variables else False
    return variables, np.broadcast_to((is_far & ~ratios) * np.int8(Status.outside_theory), grid.shape)


def _stopped_early(
    problem: Problem, times: Array, include: tuple[str, ...], finite_size: FiniteSize | None
) -> dict[str, Array]:
    """A flow is about as far from its limit as the ridge fit that it resembles. At t = ∞ it is that fit."""
    alike = replace(problem, ridge=problem.ridge + _RIDGE_BY_TIME / np.maximum(times, 1e-30))
    found, stopped = quantities(alike, len(times), include, finite_size), np.flatnonzero(times < np.inf)
    if len(stopped):
        if finite_size:
            found["is_far"][stopped] = quantities(alike[stopped], len(stopped), (), finite_size.by_analogy())["is_far"]
        for name, values in flow_errors(problem[stopped], times[stopped], include).items():
            found[name][stopped] = values
    return found


_RIDGE_BY_TIME = 0.5
"""A mode is half learned at η = λ, or at η·t = 0.7. The status errs on the side of the smaller ridge."""
