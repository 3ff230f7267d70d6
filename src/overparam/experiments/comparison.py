"""Dealing a comparison's arguments out to its students, each of which takes those that it has."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from overparam.errors import InputError, unknown
from overparam.experiments.measurement import Settings
from overparam.experiments.planning import Entry, parse_question
from overparam.experiments.results import Study
from overparam.problem.grid import Parsed, parse_axis
from overparam.sources.source import Source
from overparam.students.arguments import as_student
from overparam.students.student import Student

_UNSET = {"width": None, "ridge": 0}


def comparison(
    given: Mapping[str, Any],
    source: Source,
    grid: Mapping[str, Any],
    asked: Mapping[str, Any],
    settings: Settings,
    against: Mapping[str, Any],
) -> Study:
    """`grid` holds samples, features, width, ridge, params and training. `asked` holds include, loss and scoring."""
    if not isinstance(given, Mapping) or not given or not all(isinstance(name, str) for name in given):
        raise InputError("students must map your name for each to the student, such as {'linear': Linear(), ...}.")
    students = _with_params({name: as_student(student) for name, student in given.items()}, grid["params"])
    samples = grid["samples"]
    if samples is None and source.most_samples(1) < np.inf:
        samples = max(1, source.most_samples(1))
    own = {name: _deal(name, grid[name], students) for name in _UNSET}
    training = _deal_training(grid.get("training", {}), students)
    shared_axes, entries = dict[str, xr.DataArray](), []
    for name, student in students.items():
        width = own["width"][name]
        if student.width_counts_columns and width is not None:
            columns = source.size_axes(samples, grid["features"], True, student.takes_matrix)["features"]
            asked_for = parse_axis("width", width, whole=True)
            if np.any(asked_for > columns):
                width = Parsed(asked_for.where(asked_for <= columns, columns).astype(int))
                shared_axes |= {} if isinstance(grid["width"], Mapping) else {"width": asked_for}
        entries.append(Entry(student, samples, grid["features"], width, own["ridge"][name], training[name]))
    question = parse_question(list(students.values()), **asked)
    reference = against or {"student": next(iter(students))}
    return Study(entries, source, question, settings, list(students), reference, shared_axes)


def _deal(argument: str, given: Any, students: Mapping[str, Student]) -> dict[str, Any]:
    """Each student's value of `width` or `ridge`."""
    takers, unset = [name for name, student in students.items() if argument in student.takes], _UNSET[argument]
    if not isinstance(given, Mapping):
        if not takers and (isinstance(given, xr.DataArray) or np.ndim(given) or given != unset):
            raise InputError(f"None of these students has a {argument}. Sweep their own parameters with `params`.")
        return {name: given if name in takers else unset for name in students}
    for name, value in given.items():
        if name not in takers:
            raise unknown(f"A key of {argument}", name, takers)
        if np.ndim(value):
            raise InputError(f"{argument}[{name!r}] must be one value. A sweep is shared by all the students.")
    return {name: given.get(name, unset) for name in students}


def _deal_training(given: Mapping[str, Any], students: Mapping[str, Student]) -> dict[str, dict[str, Any]]:
    """An axis that none of them has goes to all, so that the first says what is wrong."""
    had = {student.stops_by for student in students.values()}
    return {
        name: {axis: values for axis, values in given.items() if axis == student.stops_by or axis not in had}
        for name, student in students.items()
    }


def _with_params(students: dict[str, Student], params: Any) -> dict[str, Student]:
    """A parameter goes to the estimators that list it or, if none does, to all, whose `set_params` then judges."""
    if params is None:
        return students
    estimators = [name for name, student in students.items() if "params" in student.takes]
    if not estimators or not isinstance(params, Mapping):
        return {name: student.sweeping(params) for name, student in students.items()}  # which says what is wrong
    takers = {key: [name for name in estimators if students[name].has_parameter(key)] or estimators for key in params}
    return {
        name: student.sweeping({key: params[key] for key in params if name in takers[key]} or None)
        for name, student in students.items()
    }
