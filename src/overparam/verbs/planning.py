"""From a call to `measure` to its experiments: the groups of grid points that can share their draws."""

from collections.abc import Iterator

import numpy as np

from overparam.experiments.experiment import Experiment
from overparam.experiments.table_draws import TableSampler
from overparam.experiments.teacher_draws import TeacherSampler
from overparam.numerics import Array
from overparam.numerics.memory import require_room
from overparam.problem import BEST
from overparam.problem.data import Data
from overparam.problem.grid import Grid
from overparam.problem.quantities import require_meaning
from overparam.problem.students import Linear, Student
from overparam.problem.teacher import Teacher
from overparam.verbs.arguments import has_intercept, require_spare_row


def experiments_for(
    student: Student, source: Teacher | Data, grid: Grid, include: tuple[str, ...]
) -> Iterator[tuple[Array, Experiment]]:
    """Each experiment, after the positions of its points in the grid."""
    _check_include(student, source, grid, include)
    require_spare_row(student, source, grid)
    widths, ridges, intercept = grid.flat("width"), grid.flat("ridge"), has_intercept(student, source)
    groups = _on_table(source, grid) if isinstance(source, Data) else _on_teacher(student, source, grid, include)
    for where, sampler, powers, noise in groups:
        yield where, Experiment(student, sampler, intercept, widths[where], ridges[where], powers, noise, include)


def _check_include(student: Student, source: Teacher | Data, grid: Grid, include: tuple[str, ...]) -> None:
    meaningful = student.groups
    limits = [
        (True, (), f"for {student!r}"),
        (
            isinstance(source, Data),
            ("averages", "conventions", "anova", "label_parts"),
            "on Data, whose signal and noise are not known apart",
        ),
        (
            np.any(grid["width"] == np.inf),
            ("averages", "susceptibilities"),
            "in a measurement at width=inf, which has no explicit weights",
        ),
        (
            np.any(grid["ridge"] == BEST),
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
    for (samples,), where in _groups(grid.flat("samples")):
        sampler = TableSampler(data.matrix, data.labels, data.classes is not None, data.splitter, int(samples))
        yield where, sampler, np.zeros((len(where), 2)), np.zeros(len(where))


def _on_teacher(
    student: Student, teacher: Teacher, grid: Grid, include: tuple[str, ...]
) -> Iterator[tuple[Array, TeacherSampler, Array, Array]]:
    samples, features, signal, noise = (grid.flat(name) for name in ("samples", "features", "signal", "noise"))
    job = f"A training set of samples={samples.max():,} by features={features.max():,}"
    require_room(np.max(samples * features.astype(float)), job, "Make them smaller. `theory` takes any size.")
    # A fit that chooses its ridge is not linear in its labels, so each signal and noise needs draws of its own.
    mixed = grid.flat("ridge") == BEST
    seen = (grid.flat("width") if isinstance(student, Linear) else features) * ("label_parts" in include)
    paired = "conventions" in include or "anova" in include
    for (rows, columns, visible, is_mixed, *mixture), where in _groups(
        samples, features, seen, mixed, mixed * signal, mixed * noise
    ):
        powers = (mixture[0], mixture[1]) if is_mixed else None
        sampler = TeacherSampler(teacher, int(rows), int(columns), powers, paired=paired, seen=int(visible) or None)
        weights = np.tile([1.0, 0.0], (len(where), 1)) if is_mixed else np.column_stack([signal, noise])[where]
        yield where, sampler, weights, noise[where]
