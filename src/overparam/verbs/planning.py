"""From a call to `measure` to its experiments: the groups of grid points that can share their draws."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from overparam.errors import InputError
from overparam.experiments.experiment import Experiment
from overparam.experiments.ridge_experiment import RidgeExperiment
from overparam.experiments.table_draws import TableRows, TableSampler
from overparam.experiments.teacher_draws import TeacherSampler
from overparam.experiments.trained_experiment import TrainedExperiment
from overparam.experiments.wishart_experiment import LARGEST_SIDE, WishartExperiment
from overparam.numerics import Array
from overparam.numerics.memory import require_room
from overparam.problem import BEST
from overparam.problem.data import Data
from overparam.problem.grid import Grid
from overparam.problem.quantities import require_meaning, splits_variance
from overparam.problem.students import Linear, RidgeStudent, Student
from overparam.problem.teacher import Teacher
from overparam.problem.training import TrainedStudent
from overparam.verbs.arguments import has_intercept, require_spare_row


def experiments_for(
    student: Student, source: Teacher | Data, grid: Grid, include: tuple[str, ...], device: str | None
) -> Iterator[tuple[Array, Experiment]]:
    """Each experiment, after the positions of its points in the grid."""
    ridges = grid.flat("ridge") if "ridge" in grid.axes else np.zeros(grid.size)
    _check_include(student, source, grid, ridges, include)
    if isinstance(student, RidgeStudent):
        require_spare_row(student, source, grid)
    elif np.any(ridges == BEST):
        raise InputError(
            "ridge='best' needs an exact leave-one-out error, which a trained network lacks. Sweep numbers."
        )
    groups = (
        _on_table(source, grid) if isinstance(source, Data) else _on_teacher(student, source, grid, ridges, include)
    )
    widths = grid.flat("width") if "width" in grid.axes else np.zeros(grid.size)
    for where, sampler, powers, noise in groups:
        shared = (sampler, include, ridges[where], powers, noise)
        if isinstance(student, TrainedStudent):
            yield where, TrainedExperiment(*shared, student, _settings(student, grid, where))
            continue
        assert isinstance(student, RidgeStudent)
        is_wishart = _is_wishart(student, source) and not include and not device and BEST not in ridges[where]
        is_wishart &= min(sampler.samples, widths[where].max()) <= LARGEST_SIDE
        kind = WishartExperiment if is_wishart else RidgeExperiment
        yield where, kind(*shared, student, has_intercept(student, source), widths[where])


def _is_wishart(student: Student, source: Teacher | Data) -> bool:
    plain = (
        isinstance(source, Teacher)
        and source.is_uniform
        and source.inputs == "gaussian"
        and not source.function.mu_star
    )
    return plain and isinstance(student, Linear) and not student.intercept


def _settings(student: Any, grid: Grid, points: Array) -> list[dict[str, Any]]:
    if "width" in grid.axes:
        pairs = zip(grid.flat("width")[points], grid.flat("ridge")[points], strict=True)
        return [{"width": int(width), "ridge": float(ridge)} for width, ridge in pairs]
    return [
        student.setting(dict(zip(grid.sizes, np.unravel_index(point, grid.shape), strict=True))) for point in points
    ]


def _check_include(
    student: Student, source: Teacher | Data, grid: Grid, ridges: Array, include: tuple[str, ...]
) -> None:
    meaningful = student.groups
    limits = [
        (True, (), f"for {student!r}"),
        (
            isinstance(source, Data),
            ("averages", "conventions", "anova", "label_parts"),
            "on Data, whose signal and noise are not known apart",
        ),
        (
            "width" in grid.axes and np.any(grid["width"] == np.inf),
            ("averages", "susceptibilities"),
            "in a measurement at width=inf, which has no explicit weights",
        ),
        (
            np.any(ridges == BEST),
            ("label_parts",),
            "with ridge='best', under which a fit is not linear in its labels",
        ),
    ]
    possible = [group for group in meaningful if not any(applies and group in barred for applies, barred, _ in limits)]
    for applies, barred, circumstance in limits:
        refused = [group for group in include if group in barred or group not in meaningful]
        if applies:
            require_meaning(refused, possible, circumstance)


def _groups(*keys: Array) -> Iterator[tuple[Array, Array]]:
    """The distinct combinations of `keys`, each with the positions that have it."""
    distinct, group = np.unique(np.column_stack(keys), axis=0, return_inverse=True)
    for number, key in enumerate(distinct):
        yield key, np.flatnonzero(group.ravel() == number)


def _on_table(data: Data, grid: Grid) -> Iterator[tuple[Array, TableSampler, Array, Array]]:
    table = TableRows(data.matrix, data.labels, data.classes is not None, data.splitter)
    for (samples,), where in _groups(grid.flat("samples")):
        yield where, TableSampler(table, int(samples)), np.zeros((len(where), 2)), np.zeros(len(where))


def _on_teacher(
    student: Student, teacher: Teacher, grid: Grid, ridges: Array, include: tuple[str, ...]
) -> Iterator[tuple[Array, TeacherSampler, Array, Array]]:
    samples, features, signal, noise = (grid.flat(name) for name in ("samples", "features", "signal", "noise"))
    require_room(8.0 * features.max(), f"A teacher with features={features.max():,}", "`theory` takes any size.")
    # A fit that chooses its ridge, or is trained, is not linear in its labels: each signal and noise needs own draws.
    trained = isinstance(student, TrainedStudent)
    mixed = (ridges == BEST) | trained
    seen = (grid.flat("width") if isinstance(student, Linear) else features) * ("label_parts" in include)
    paired = splits_variance(include)
    for (rows, columns, visible, is_mixed, *mixture), where in _groups(
        samples, features, seen, mixed, mixed * signal, mixed * noise
    ):
        powers = (mixture[0], mixture[1]) if is_mixed else None
        sampler = TeacherSampler(
            teacher, int(rows), int(columns), powers, 1 if trained else 32, paired, int(visible) or None
        )
        weights = np.tile([1.0, 0.0], (len(where), 1)) if is_mixed else np.column_stack([signal, noise])[where]
        yield where, sampler, weights, noise[where]
