"""From a call's students, source and sizes to its experiments. Every check is made here, before any fit."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from overparam.errors import InputError, unknown
from overparam.experiments.experiment import Experiment
from overparam.numerics import Array
from overparam.problem.grid import TRAINING, Grid
from overparam.problem.quantities import QUANTITIES, Need, parse_include, require_meaning
from overparam.problem.ridges import BEST
from overparam.sources.source import LOSSES, Demands, Question, Source
from overparam.students.arguments import parse_grid
from overparam.students.student import Student


@dataclass(frozen=True)
class Entry:
    """A student, and the arguments that make its grid."""

    student: Student
    samples: Any = None
    features: Any = None
    width: Any = None
    ridge: Any = 0
    training: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Entrant:
    """A student that is ready to run.

    Attributes:
        experiments: Their numbers in the plan.
        places: For each of them, where its points are in the grid.
    """

    student: Student
    grid: Grid
    experiments: list[int]
    places: list[Array]


@dataclass(frozen=True)
class Plan:
    """If it `is_paired`, points of one size get the very same draws, whichever their student."""

    source: Source
    question: Question
    entrants: list[Entrant]
    experiments: list[Experiment]
    is_paired: bool
    notes: list[str]


def parse_question(students: Sequence[Student], include: Any, loss: Any, scoring: Any) -> Question:
    if loss is None:
        loss, *others = dict.fromkeys(student.loss for student in students)
        if others:
            raise InputError("The students' own losses differ, so give `loss`.")
    if not isinstance(loss, str) or loss not in LOSSES:
        raise unknown("loss", loss, LOSSES)
    return Question(parse_include(include), loss, _parse_scoring(scoring))


def _parse_scoring(scoring: Any) -> dict[str, Any]:
    if scoring is None:
        return {}
    from sklearn.metrics import get_scorer_names

    if callable(scoring):
        scoring = {"score": scoring}
    elif not isinstance(scoring, Mapping):
        names = list(scoring) if isinstance(scoring, Iterable) and not isinstance(scoring, str) else [scoring]
        if not all(isinstance(name, str) for name in names):
            raise InputError("scoring must be a scorer's name, several names, or a dict from your names to scorers.")
        scoring = dict(zip(names, names, strict=True))
    taken = {
        *QUANTITIES,
        *TRAINING,
        "samples",
        "features",
        "width",
        "ridge",
        "capacity",
        "status",
        "rounds",
        "student",
        "row",
    }
    for name, scorer in scoring.items():
        if not isinstance(name, str) or name in taken or name.endswith(("_se", "_difference")) or "/" in name:
            raise InputError(f"scoring cannot use the name {name!r}, which a result has another use for.")
        if not callable(scorer) and scorer not in get_scorer_names():
            raise unknown("scoring", scorer, get_scorer_names())
        if getattr(scorer, "__module__", "").startswith("sklearn.metrics") and hasattr(scorer, "__name__"):
            raise InputError(f"scoring has the metric {scorer.__name__}. Give make_scorer({scorer.__name__}).")
    return dict(scoring)


def make_plan(
    entries: Sequence[Entry],
    source: Source,
    question: Question,
    *,
    is_paired: bool = False,
    device: str | None = None,
    draws_format: int | None = None,
) -> Plan:
    """`draws_format` is that of a checkpoint whose rounds are to be continued."""
    source = _with_labels_for(entries, source, question)
    students = [entry.student.prepared(source) for entry in entries]
    grids = [
        parse_grid(student, source, entry.samples, entry.features, entry.width, entry.ridge, True, entry.training)
        for student, entry in zip(students, entries, strict=True)
    ]
    for student, grid in zip(students, grids, strict=True):
        _check(student, source, grid, question, device)
    students = [
        student.tried(source, int(grid["samples"].min())) for student, grid in zip(students, grids, strict=True)
    ]
    demands = [student.demands(source, grid) for student, grid in zip(students, grids, strict=True)]
    entrants, experiments = [], list[Experiment]()
    for student, grid, own in zip(students, grids, _shared(demands) if is_paired else demands, strict=True):
        places, samplers = zip(*source.samplers(grid, replace(own, draws_format=draws_format), question), strict=True)
        numbers = list(range(len(experiments), len(experiments) + len(places)))
        entrants.append(Entrant(student, grid, numbers, list(places)))
        experiments += [
            Experiment(student.fitter(source, sampler, grid, points, is_paired, device))
            for points, sampler in zip(places, samplers, strict=True)
        ]
    notes = [*source.notes_on(question), *(note for student in students for note in student.notes)]
    return Plan(source, question, entrants, experiments, is_paired, list(dict.fromkeys(notes)))


def _with_labels_for(entries: Sequence[Entry], source: Source, question: Question) -> Source:
    """One classifier makes the target classes for all, so that all are scored alike."""
    if classifiers := [entry.student for entry in entries if entry.student.is_classifier]:
        return source.with_classes(f"The classifier {classifiers[0]!r}")
    if any("label_noise" in entry.training for entry in entries):
        classed = source.with_classes("label_noise")
        return source if source.own_table is None and question.loss == "squared" else classed  # signs stay ±1
    return source.with_classes("loss='log'") if question.loss == "log" else source


def _check(student: Student, source: Source, grid: Grid, question: Question, device: str | None) -> None:
    lacks = set(source.lacks)
    if "width" in grid.axes and np.any(grid["width"] == np.inf):
        lacks.add(Need.EXPLICIT_WEIGHTS)
    if "ridge" in grid.axes and np.any(grid["ridge"] == BEST):
        lacks.add(Need.FIXED_RIDGE)
    if "training_time" in grid.axes:
        lacks.add(Need.FULL_TRAINING)
    require_meaning(question.include, (*student.groups, "rows"), f"for {student!r}", lacks)
    if device and not student.runs_on_device:
        raise InputError(f"device has no meaning for {student!r}, which runs on the processor alone. Leave it out.")
    student.check(source, question)
    source.check(question, student.responses, repr(student), int(grid["samples"].max()))


def _shared(demands: Sequence[Demands]) -> list[Demands]:
    """Draws that suit all the students at all their points."""
    is_linear = all(one.is_linear.all() for one in demands)
    problems, class_rows = min(one.problems for one in demands), max(one.class_rows for one in demands)
    return [
        replace(one, is_linear=np.full(len(one.is_linear), is_linear), problems=problems, class_rows=class_rows)
        for one in demands
    ]
