"""`diagnose`: what limits a model on a table, what would help, and whether to get more rows."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from overparam.diagnosis.budget import Budget
from overparam.diagnosis.findings import Diagnosis
from overparam.diagnosis.planning import run_diagnosis
from overparam.diagnosis.study import Request
from overparam.errors import InputError, unknown
from overparam.experiments.planning import Entry, parse_question
from overparam.sources.table.data import Data
from overparam.students.arguments import as_student
from overparam.students.ridge import Linear
from overparam.verbs.options import parse_settings


def diagnose(
    student: Any,
    data: Data,
    *,
    samples: int | None = None,
    width: float | None = None,
    ridge: float | str | None = None,
    params: Mapping[str, Any] | None = None,
    loss: str | None = None,
    scoring: Any = None,
    by: Any = None,
    actions: bool = True,
    budget: float | None = None,
    seed: int = 0,
    workers: Any = None,
) -> Diagnosis:
    """Measure `student` on all of `data`, split its error into variance and the rest, and try what might lower it.

    Args:
        student: As for `measure`. None takes the best of a linear model, gradient boosting and random features.
        samples: The size of a training set. By default the real one: ten-fold cross-validation of the whole table.
        width: By default all columns for `Linear`; for the other built-in students twice the samples, up to 1,024.
        ridge: By default 0 for `Linear`, which is least squares, and "best" for the other built-in students.
        params: Values to try for an estimator's own parameters, as changes to it. By default they are chosen for it.
        loss, scoring: As for `measure`. Changes are ranked by the loss, and show what they do to each score.
        by: A column, or several, to give the error for each slice of. By default the worst slices are searched for.
        actions: False leaves out the search for changes, but for those in `params`.
        budget: The seconds that it may take. It then uses as much of the table, and tries as many changes, as fit.
        seed, workers: As for `measure`.

    >>> import overparam as op
    >>> diagnosis = op.diagnose(op.Linear(), op.Data.example("diabetes"), actions=False)
    >>> diagnosis.verdict, int(diagnosis.point.samples)
    ('bias', 397)
    """
    if not isinstance(data, Data):
        raise InputError("`diagnose` needs a Data(X, y). For a Teacher, `theory` gives the bias and variance outright.")
    if budget is not None and (not isinstance(budget, Real) or not budget > 0):
        raise InputError(f"budget={budget!r}, but it must be a positive number of seconds.")
    clock, entry = Budget(budget), None
    if student is not None:
        entry = Entry(as_student(student), samples, None, width, ridge)
        entry.student.sweeping(params)  # which refuses what it cannot take, before any work
    elif width is not None or ridge is not None or params:
        raise InputError("width, ridge and params are a student's. Name one, or leave them out.")
    question = parse_question([entry.student if entry else Linear()], (), loss, scoring)
    settings = parse_settings(seed=seed, workers=workers)
    return run_diagnosis(
        entry, samples, data, Request(question, params or {}, _columns(by, data), actions, settings, clock)
    )


def _columns(by: Any, data: Data) -> list[Any]:
    names = [] if by is None else list(by) if isinstance(by, list | tuple) else [by]
    if names and data.inputs.table is None:
        raise InputError("by names columns, but these inputs have none. Leave it out.")
    for name in names:
        if name not in data.X.columns:
            raise unknown("by", name, data.X.columns)
    return names
