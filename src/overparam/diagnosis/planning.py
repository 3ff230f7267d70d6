"""Settling what a diagnosis is of: the table's labels, as many rows as there is time for, and the model's size."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from overparam.diagnosis.candidates import families
from overparam.diagnosis.findings import Diagnosis
from overparam.diagnosis.study import Request, Study
from overparam.errors import InputError, whole_number
from overparam.experiments.planning import Entry
from overparam.forecasts.forecast import with_all_cores
from overparam.forecasts.learning_curve import FOLDS, require_enough_rows
from overparam.numerics.threads import one_thread
from overparam.sources.table.data import Data
from overparam.students.arguments import parse_grid
from overparam.students.ridge import USUAL_WIDTH

_FEWEST_SAMPLES = 4


def run_diagnosis(entry: Entry | None, samples: int | None, data: Data, request: Request) -> Diagnosis:
    """With no `entry`, of the best of the usual families."""
    _require_something_to_learn(data)
    if request.question.loss == "log" or (entry.student.is_classifier if entry else data.has_only_zero_and_one):
        data = data.with_classes(f"The classifier {entry.student!r}" if entry else "loss='log'")
    if entry is None and not data.can_be_encoded:
        raise InputError("The usual models cannot take these inputs as they are. Name a student that can.")
    if samples is not None and np.ndim(samples):
        raise InputError("`diagnose` looks at one model, so samples must be a single value.")
    samples = None if samples is None else whole_number("samples", samples, _FEWEST_SAMPLES)
    request = replace(request, settings=with_all_cores(request.settings, entry, data))
    workers = request.settings.workers
    with one_thread() if workers == 1 else nullcontext():
        part = data
        if samples is None:
            size = data.in_folds(FOLDS).most_samples(1)
            timed = (
                [_settled(entry, data, size)]
                if entry
                else [one.entry for one in families(data, size, request.question.loss).values()]
            )
            part = request.budget.affordable_part(
                timed, data, request.question, request.settings, workers if isinstance(workers, int) else 1
            )
        folded = (part if data.classes is None else part.with_classes("The table")).in_folds(FOLDS)
        samples = samples or folded.most_samples(1)
        folded.splitter.require(samples)
        return Study(entry and _settled(entry, folded, samples), samples, folded, data, request).diagnosis()


def _require_something_to_learn(data: Data) -> None:
    require_enough_rows(data.in_folds(FOLDS))
    if not np.ptp(data.labels, axis=0).any():
        raise InputError("The target has the same value in every row, so there is nothing to predict. Choose another.")
    if data.distinct_rows == 1:
        raise InputError("Every input column has the same value in every row, so there is nothing to predict from.")


def _settled(entry: Entry, data: Data, samples: int) -> Entry:
    """The entry at that size, with the defaults for its width and ridge."""
    student, width = entry.student, entry.width
    layers = student.member.layers_for_theory
    if layers and layers.activation and width is None:
        width = min(2 * samples, USUAL_WIDTH)
    needs_ridge = layers and (layers.activation or layers.kernel or student.loss == "log")
    ridge = ("best" if needs_ridge else 0) if entry.ridge is None else entry.ridge
    grid = parse_grid(student.prepared(data), data, samples, None, width, ridge, whole=True)
    if grid.size > 1:
        raise InputError(f"`diagnose` looks at one model, so {', '.join(grid.sizes)} must be a single value.")
    return Entry(student, samples, None, None if width is None else grid["width"].item(), ridge)
