"""`theory` on a table: by a built-in student's kernel where it has one, and otherwise by extending a learning curve."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from overparam.errors import InputError
from overparam.experiments.measurement import Settings
from overparam.experiments.planning import Entry
from overparam.forecasts.checked import forecast_on_table
from overparam.forecasts.extrapolation import Trend
from overparam.forecasts.learning_curve import (
    FOLDS,
    Measured,
    as_curve,
    is_cheap,
    require_enough_rows,
    rounds_for,
    smaller_sizes,
)
from overparam.problem.results import build_result
from overparam.sources.source import Question
from overparam.sources.table.data import Data
from overparam.students.arguments import parse_grid, record


def forecast(entry: Entry, data: Data, question: Question, pilot: int | None, settings: Settings) -> xr.Dataset:
    student: Any = entry.student
    # A kernel's formulas take all rows to be alike, and are of the squared loss.
    is_least_squares = student.layers_for_theory and "log" not in (question.loss, student.loss) and not entry.training
    by_kernel = is_least_squares and data.times is None and data.weights is None
    samples = data.rows if entry.samples is None and not by_kernel else entry.samples
    grid = parse_grid(
        student.prepared(data), data, samples, entry.features, entry.width, entry.ridge, False, entry.training
    )
    if by_kernel:
        return forecast_on_table(student, data, grid, pilot, settings)
    if pilot is not None:
        raise InputError("pilot has no meaning for a forecast from a learning curve. Leave it out.")
    if swept := [dim for dim in grid.sizes if dim not in grid.axes["samples"].dims]:
        raise InputError(f"A learning curve is of one model, so {', '.join(swept)} must be a single value.")
    folded = data.in_folds(FOLDS)
    require_enough_rows(folded)
    settings = with_all_cores(settings, entry, data)
    points = [
        Measured.of(replace(entry, samples=size), folded, question, settings, rounds_for(folded, size, sets * FOLDS))
        for sets in (1, 2)
        for size in [folded.most_samples(sets)]
    ]
    trend = Trend.of(as_curve([*points, *smaller_sizes(entry, folded, question, settings)]), data.rows)
    variables, status = trend.at(grid.flat("samples"))
    variables["baseline"] = np.full(grid.size, points[0].value("baseline"))
    made_by = record("theory", student, data, method="learning curve", loss=question.loss, seed=settings.seed)
    return build_result(grid, variables, status, made_by)


def with_all_cores(settings: Settings, entry: Entry | None, data: Data) -> Settings:
    """Each of a curve's many short runs would decide for itself that processes do not pay. Between them, they do."""
    if settings.workers is not None or is_cheap(entry, data):
        return settings
    from joblib import cpu_count

    return replace(settings, workers=cpu_count())
