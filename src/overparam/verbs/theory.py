"""`theory`: the exact errors in the limit of large sizes."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from overparam.asymptotics.best_ridge import ENDLESS_RIDGE, best_ridge
from overparam.asymptotics.errors import State
from overparam.asymptotics.evaluate import evaluate
from overparam.asymptotics.modes import Problem
from overparam.asymptotics.teachers import outside_theory, problems
from overparam.errors import InputError
from overparam.numerics import Array
from overparam.problem import BEST
from overparam.problem.results import Status, build_result
from overparam.problem.students import Student
from overparam.problem.teacher import Teacher
from overparam.verbs.arguments import parse_grid, record


def theory(
    student: Student, source: Teacher, *, samples: Any = None, features: Any = None, width: Any = None, ridge: Any = 0
) -> xr.Dataset:
    """The errors of `student` on `source` when samples, features and width are large, at their given ratios.

    Args:
        student: `Linear` or `RandomFeatures`.
        source: A `Teacher`.
        samples, features, width: Each a positive number, or a sequence, which becomes a dimension. Fractions are
            welcome: `samples=1` makes the others the papers' ratios.
        ridge: λ in ‖y − Zw‖² + λ‖w‖², likewise; "best" is the one of least test error.

    Returns:
        `train`, `test`, `bias2`, `variance` and `weight_norm2`, with test = bias2 + variance + noise.

    >>> import overparam as op
    >>> result = op.theory(op.Linear(), op.Teacher(noise=0.1), samples=100, features=[50, 100, 200])
    >>> result.test.values.round(3).tolist()
    [0.2, inf, 0.7]
    """
    grid = parse_grid(student, source, samples, features, width, ridge, whole=False)
    if not isinstance(source, Teacher):
        raise InputError("`theory` needs a Teacher. For a table, use `measure`.")
    variables: dict[str, Array] = {}
    for where, problem in problems(student, source, grid):
        points = grid.size if isinstance(where, slice) else len(where)
        found = _solve(problem, points, with_ridge=bool(np.any(grid["ridge"] == BEST)))
        if points == grid.size:
            variables = found
            continue
        for name, values in found.items():
            variables.setdefault(name, np.empty(grid.size))[where] = values
    status = np.where(outside_theory(student, source, grid), np.int8(Status.outside_theory), np.int8(Status.ok))
    return build_result(grid, variables, np.broadcast_to(status, grid.shape), record("theory", student, source))


def _solve(problem: Problem, points: int, with_ridge: bool) -> dict[str, Array]:
    if not with_ridge:
        return evaluate(problem, points, State.errors)
    ridges = np.broadcast_to(problem.ridge, points).copy()
    chosen = np.flatnonzero(ridges == BEST)

    def test(trial: Array, indices: Array) -> Array:
        tried = replace(problem[chosen[indices]], ridge=trial)
        return evaluate(tried, len(indices), lambda state: {"test": state.test})["test"]

    ridges[chosen] = best_ridge(test, len(chosen))
    variables = evaluate(replace(problem, ridge=ridges), points, State.errors)
    return {**variables, "best_ridge": np.where(ridges == ENDLESS_RIDGE, np.inf, ridges)}
