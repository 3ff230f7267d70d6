"""The limit of large sizes over a whole grid."""

import numpy as np

from overparam.asymptotics.best_ridge import with_best_ridges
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
