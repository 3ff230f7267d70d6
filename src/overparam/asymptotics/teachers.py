"""From a student and a teacher to the theory's modes, and the sizes at which the theory holds."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from overparam.asymptotics.modes import EqualModes, LeadingModes, Modes, Problem, Spectrum
from overparam.numerics import Array
from overparam.problem.grid import Grid
from overparam.problem.students import RandomFeatures, Student
from overparam.problem.teacher import Teacher


def problems(student: Student, teacher: Teacher, grid: Grid) -> Iterator[tuple[slice | Array, Problem]]:
    """The grid's points, in groups that share a spectrum: where each group is, and its problem."""
    names = ("samples", "features", "width", "ridge", "signal", "noise")
    values = {name: _per_point(grid, name) for name in names}
    if teacher.is_uniform or not np.ndim(values["features"]):
        yield slice(None), _problem(student, teacher, **values)
        return
    for features in np.unique(grid["features"]):
        where = np.flatnonzero(values["features"] == features)
        group = {name: value[where] if np.ndim(value) else value for name, value in values.items()}
        yield where, _problem(student, teacher, **{**group, "features": features})


def _per_point(grid: Grid, name: str) -> Any:
    values = grid[name].astype(float)
    return values.ravel()[0] if values.size == 1 else np.broadcast_to(values, grid.shape).ravel()


def _problem(
    student: Student, teacher: Teacher, samples: Any, features: Any, width: Any, ridge: Any, signal: Any, noise: Any
) -> Problem:
    activation = student.activation if isinstance(student, RandomFeatures) else None
    modes = _input_modes(teacher, features, features if activation else width)
    if activation and not activation.slope:
        modes = EqualModes(0.0, 0.0, 0.0, 0.0, idle_power=teacher.function.linear_power)
    tail, width = (activation.nonlinear_power, width) if activation else (0.0, np.float64(np.inf))
    return Problem(modes, tail, samples, width, ridge, signal, teacher.function.nonlinear_power, noise)


def _input_modes(teacher: Teacher, features: Any, seen: Any) -> Modes:
    """One mode for each of the first `seen` input columns."""
    power = teacher.function.linear_power
    if teacher.is_uniform:
        return EqualModes(seen, 1 / features, power * seen / features, power * (features - seen) / features)
    variances, coefficients = teacher.columns(features)
    varies = variances > 0
    count = np.interp(seen, np.arange(features + 1), np.r_[0, np.cumsum(varies)])
    return LeadingModes.of(Spectrum(variances[varies], power * (variances * coefficients)[varies]), count)


def outside_theory(student: Student, teacher: Teacher, grid: Grid) -> Array:
    """Where what is nonlinear does not act as noise.

    That needs a large effective dimension d = 1/Σηᵢ², and too few samples to learn the d²/2 quadratic terms.
    With `samples=1`, or sizes that are not whole, the sizes are only ratios, and the limit is what is asked for.
    """
    samples, features = grid["samples"], grid["features"]
    nonlinear = teacher.function.mu_star or (isinstance(student, RandomFeatures) and student.activation.mu_star)
    dimension = features
    if teacher.input_variances is not None:
        counts, position = np.unique(features, return_inverse=True)
        dimension = np.array([1 / np.sum(teacher.columns(count)[0] ** 2) for count in counts])[position]
    real_sizes = (samples > 1) & (samples % 1 == 0) & (features % 1 == 0)
    return bool(nonlinear) & real_sizes & ((dimension < 10) | (samples > dimension**2 / 4))
