"""From a student and a teacher to the theory's modes, and the sizes at which the theory holds."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from overparam.asymptotics.modes import EqualModes, LeadingModes, Modes, Problem, Spectrum, Tangent
from overparam.numerics import Array
from overparam.problem.grid import Grid
from overparam.problem.status import Status
from overparam.sources.teacher.teacher import Teacher
from overparam.students.ridge import BuiltIn


def problems(student: BuiltIn, teacher: Teacher, grid: Grid) -> Iterator[tuple[Any, Problem]]:
    """The grid's points, in groups that share a spectrum: the positions of each group, and its problem."""
    names = ("samples", "features", "width", "ridge", "signal", "noise")
    values = {name: _per_point(grid, name) for name in names}
    if teacher.is_uniform or not np.ndim(values["features"]):
        yield range(grid.size), _problem(student, teacher, **values)
        return
    for features in np.unique(grid["features"]):
        where = np.flatnonzero(values["features"] == features)
        group = {name: value[where] if np.ndim(value) else value for name, value in values.items()}
        yield where, _problem(student, teacher, **{**group, "features": features})


def _per_point(grid: Grid, name: str) -> Any:
    values = grid[name].astype(float)
    return values.ravel()[0] if values.size == 1 else np.broadcast_to(values, grid.shape).ravel()


def _problem(
    student: BuiltIn,
    teacher: Teacher,
    samples: Any,
    features: Any,
    width: Any,
    ridge: Any,
    signal: Any,
    noise: Any,
) -> Problem:
    labels = (ridge, signal, teacher.function.nonlinear_power, noise)
    layers, tangent = student.layers_for_theory, None
    if not (activation := layers.activation):
        modes = _input_modes(teacher, features, width)
        return Problem(modes, 0.0, samples, np.float64(np.inf), *labels, features, width, is_projection=False)
    modes = _input_modes(teacher, features, features)
    if not activation.slope:
        modes = EqualModes(0.0, 0.0, 0.0, 0.0, idle_power=teacher.function.linear_power)
    if layers.first_layer_ridge is not None:
        tangent = Tangent(layers.first_layer_ridge, layers.second_layer)
    return Problem(modes, activation.nonlinear_power, samples, width, *labels, features, width, True, tangent)


def _input_modes(teacher: Teacher, features: Any, seen: Any) -> Modes:
    """One mode for each of the first `seen` input columns."""
    power = teacher.function.linear_power
    if teacher.is_uniform and seen is features:
        return EqualModes(features, 1 / features, power, 0.0)
    if teacher.is_uniform:
        return EqualModes(seen, 1 / features, power * seen / features, power * (features - seen) / features)
    variances, coefficients = teacher.columns(features)
    varies = variances > 0
    count = np.interp(seen, np.arange(features + 1), np.r_[0, np.cumsum(varies)])
    return LeadingModes.of(Spectrum(variances[varies], power * (variances * coefficients)[varies]), count)


def theory_status(student: BuiltIn, teacher: Teacher, grid: Grid) -> Array:
    """`outside_theory` where what is nonlinear does not act as noise, or a tangent model has few parameters.

    The first needs a large effective dimension d = 1/Σηᵢ², and too few samples to learn the d²/2 quadratic terms.
    With `samples=1`, or sizes that are not whole, the sizes are only ratios, and the limit is what is asked for.
    """
    samples, features = grid["samples"], grid["features"]
    nonlinear = teacher.function.mu_star or student.is_nonlinear
    dimension = features
    if teacher.input_variances is not None:
        counts, position = np.unique(features, return_inverse=True)
        dimension = np.array([1 / np.sum(teacher.columns(count)[0] ** 2) for count in counts])[position]
    real_sizes = (samples > 1) & (samples % 1 == 0) & (features % 1 == 0)
    outside = bool(nonlinear) & ((dimension < 10) | (samples > dimension**2 / 4))
    if student.layers_for_theory.is_tangent:
        outside = outside | (student.parameters(features, grid["width"]) < 8 * samples)
    return np.broadcast_to((real_sizes & outside) * np.int8(Status.outside_theory), grid.shape)
