"""From a student and a teacher to the modes of the limit."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from overparam.asymptotics.modes import (
    EqualModes,
    LeadingModes,
    Modes,
    Overlaps,
    Problem,
    Shift,
    ShiftedColumns,
    Spectrum,
    Tangent,
)
from overparam.numerics import Array
from overparam.numerics.gaussian import gaussian_mean
from overparam.problem.grid import Grid
from overparam.sources.teacher.teacher import Teacher
from overparam.students.student import Layers, Student


def are_ratios(grid: Grid) -> Array:
    """Where the sizes are given as multiples of the samples or of the features, and so stand for no finite model."""
    return (grid["samples"] == 1) | (grid["features"] == 1)


def problems(student: Student, teacher: Teacher, grid: Grid) -> Iterator[tuple[Any, Problem]]:
    """The grid's points, in groups that share a spectrum: the positions of each group, and its problem."""
    layers, averaging = student.member.layers_for_theory, student.averaging
    assert layers
    given = {name: grid[name] for name in ("features", "ridge", "signal", "noise")}
    given["width"] = grid["width"] if "width" in grid.axes else np.array(np.inf)
    given["samples"] = averaging.rows(grid["samples"], are_ratios(grid))
    given["share"] = given["samples"] / grid["samples"] if averaging.share < 1 else np.array(1)
    values = {name: _per_point(value, grid) for name, value in given.items()}
    has_profile = not teacher.is_uniform or teacher.is_shifted or (layers.kernel and layers.kernel.is_users_own)
    if not has_profile or not np.ndim(values["features"]):
        yield range(grid.size), _problem(layers, teacher, averaging.members, **values)
        return
    for features in np.unique(grid["features"]):
        where = np.flatnonzero(values["features"] == features)
        group = {name: value[where] if np.ndim(value) else value for name, value in values.items()}
        yield where, _problem(layers, teacher, averaging.members, **{**group, "features": features})


def _per_point(values: Array, grid: Grid) -> Any:
    values = np.asarray(values, float)
    return values.ravel()[0] if values.size == 1 else np.broadcast_to(values, grid.shape).ravel()


class _Columns(NamedTuple):
    """A teacher's variances: of the training inputs, of the coefficients, and of the test inputs."""

    variances: Array
    coefficients: Array
    test_variances: Array

    @classmethod
    def of(cls, teacher: Teacher, features: float) -> "_Columns":
        variances, coefficients = teacher.columns(features)
        return cls(variances, coefficients, teacher.test_columns(features) if teacher.is_shifted else variances)

    def overlaps(self) -> Overlaps:
        """The larger of each, in training and in testing."""
        found = []
        for variances in (self.variances, self.test_variances):
            powers = variances * self.coefficients / (variances @ self.coefficients or 1)
            found.append([variances @ variances, powers @ powers, powers @ self.variances])
        return Overlaps(*np.max(found, axis=0))


def _problem(layers: Layers, teacher: Teacher, members: int, features: Any, width: Any, **rest: Any) -> Problem:
    """A student's kernel acts as slope·x·x′ on the columns that it sees, plus a tail."""
    if layers.kernel:
        slope, tail = layers.kernel.slope_and_tail(np.max(features))
    else:
        slope, tail = (
            (layers.activation.linear_power, layers.activation.nonlinear_power) if layers.activation else (1, 0.0)
        )
    is_projection = bool(layers.kernel or layers.activation)
    seen = features if is_projection else width
    columns = None if teacher.is_uniform and not teacher.is_shifted else _Columns.of(teacher, features)
    problem = Problem(
        _input_modes(teacher, columns, features, seen, slope),
        tail,
        width=width if is_projection else np.float64(np.inf),
        nonlinear_power=teacher.function.nonlinear_power,
        features=features,
        parameters=width,
        is_projection=is_projection,
        members=members,
        shift=Shift(_shifted_columns(teacher, columns, slope), seen) if columns and teacher.is_shifted else None,
        overlaps=columns.overlaps() if columns else None,
        **rest,
    )
    if layers.first_layer_ridge is None:
        return problem
    return replace(problem, tangent=Tangent(layers.first_layer_ridge, layers.second_layer))


def _input_modes(teacher: Teacher, columns: _Columns | None, features: Any, seen: Any, slope: float) -> Modes:
    """One mode for each of the first `seen` input columns, unless the student has no linear part."""
    power = teacher.function.linear_power
    if not slope:
        return EqualModes(0.0, 0.0, 0.0, 0.0, idle_power=power)
    if teacher.is_uniform and seen is features:
        return EqualModes(features, slope / features, power, 0.0)
    if teacher.is_uniform or not columns:
        return EqualModes(seen, slope / features, power * seen / features, power * (features - seen) / features)
    variances, coefficients, _ = columns
    varies = variances > 0
    count = np.interp(seen, np.arange(features + 1), np.r_[0, np.cumsum(varies)])
    powers = power * (variances * coefficients)[varies]
    return LeadingModes.of(Spectrum(slope * variances[varies], powers, np.ones(len(powers))), count)


def _shifted_columns(teacher: Teacher, columns: _Columns, slope: float) -> ShiftedColumns:
    """On the test inputs x·β has another spread s, so the teacher acts as h ↦ f(s·h), with its own slope and rest."""
    (variances, coefficients, shifted), function = columns, teacher.function
    spread, gain, rest = np.sqrt(shifted @ coefficients), 1.0, 0.0
    if function.mu_star:

        def moments(h: Array) -> Array:
            labels = (function(spread * h) - function.mean) / function.scale
            return np.array([h * labels, labels**2])

        linear, whole = gaussian_mean(moments, 1e-14)
        gain = function.linear_power * linear / (spread or 1)
        rest = max(whole - (gain * spread) ** 2, 0)
    return ShiftedColumns(
        slope * variances, slope * shifted, function.linear_power * shifted * coefficients, gain, rest
    )
