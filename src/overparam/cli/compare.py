"""`overparam compare`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

import overparam as op
from overparam.cli import output
from overparam.cli.options import RivalOptions, RunOptions, TableOptions
from overparam.cli.parsing import make_data, open_workers, question_of, values
from overparam.cli.students import make_students, parse_params
from overparam.errors import InputError
from overparam.experiments.comparison import comparison
from overparam.experiments.measurement import Measurement
from overparam.experiments.results import Study
from overparam.plots.series import swept
from overparam.problem.quantities import quantity
from overparam.problem.status import OF_THE_SPLIT, Status
from overparam.students.ridge import USUAL_WIDTH
from overparam.students.student import Student
from overparam.verbs.options import parse_settings


def run_compare(
    file: Path,
    sizes: dict[str, str | None],
    out: Path | None,
    picture: Path | None,
    rivals: RivalOptions,
    table_options: TableOptions,
    run: RunOptions,
) -> None:
    output.check_outputs(picture, None, out, keep=file, checkpoint=run.checkpoint)
    names = rivals.student or []
    if len(names) < 2 or len(set(names)) < len(names):
        raise InputError("Give --student once for each of two or more different models.")
    data = make_data(file, table_options)
    students = dict(zip(names, make_students(names, rivals, data, run.loss), strict=True))
    output.note_table(data)
    grid = {name: values(name, text) for name, text in sizes.items()}
    grid |= _usual_settings(students, grid) | {"features": None, "params": parse_params(rivals.param)}
    rtol = data.useful_rtol if run.rtol is None else run.rtol
    with open_workers(run) as workers, output.keeping_finished_rounds(out):
        settings = parse_settings(rtol, run.rounds, run.max_rounds, run.seed, workers, run.device, run.checkpoint)
        study = comparison(students, data, grid, question_of(run), settings, against={})
        measurement = study.run()
    result = study.tabulate(measurement)
    output.print_result(result, swept(result)[::-1])
    output.print_wrapped("\n".join(["", *_verdicts(study, measurement, result)]))
    output.save(result, out, picture, lambda: op.plot(result))


def _usual_settings(students: dict[str, Student], given: dict[str, Any]) -> dict[str, Any]:
    """A linear student is least squares on every column. A hidden layer is wide. It and a kernel get the best ridge."""
    hidden = [name for name, one in students.items() if "width" in one.takes and not one.width_counts_columns]
    tuned = [name for name, one in students.items() if one.member.layers_for_theory and not one.width_counts_columns]
    usual = {"width": dict.fromkeys(hidden, USUAL_WIDTH), "ridge": dict.fromkeys(tuned, "best")}
    return {name: by_student for name, by_student in usual.items() if given[name] is None}


def _verdicts(study: Study, measurement: Measurement, result: xr.Dataset) -> Iterator[str]:
    """For each size and each metric, the best student beside each of the others, where the best point of all lies."""
    numbers = result.test.copy(data=study.layout(measurement.plan)[1])
    for size in np.atleast_1d(result.samples):
        here = result.assign(number=numbers)
        here = here.sel(samples=size) if "samples" in here.dims else here
        for name in ["test", *study.question.scorers]:
            sign = 1 if name == "test" else -1  # a score is better if it is higher
            if (sign * here[name]).isnull().all():
                continue
            place = (sign * here[name]).argmin(...)
            best, rivals = int(place["student"]), here.isel({dim: at for dim, at in place.items() if dim != "student"})
            setting = "".join(f", at {output.label(dim)} {rivals[dim].item()}" for dim in place if dim != "student")
            metric = f"{'log loss' if study.question.loss == 'log' else 'squared error'}" if name == "test" else name
            yield f"Trained on {size:,} rows{setting}, by {metric}:"
            yield from _against_the_best(measurement, name, rivals, best)


def _against_the_best(measurement: Measurement, name: str, rivals: xr.Dataset, best: int) -> Iterator[str]:
    """A loss is compared in proportion, and a score by its difference."""
    names, found, is_loss = rivals.student.values, rivals[name].values, quantity(name).is_loss
    ratios = found[best] / np.where(found > 0, found, np.inf) if is_loss else np.ones(len(found))
    errors = measurement.difference(name, np.full(len(found), rivals.number[best]), rivals.number.values, ratios).se
    doubts = [Status[status] not in (Status.ok, Status.capped, *OF_THE_SPLIT) for status in rivals.status.values]
    for other in np.argsort(np.abs(found - found[best]), kind="stable"):
        if other == best:
            continue
        gap, error = abs(found[other] - found[best]), errors[other]
        scale, unit = (100 / found[other], "%") if is_loss and found[other] > 0 else (1, "")
        amount = output.number(scale * gap, scale * error) + unit
        if gap > 2 * error:
            words = f"{names[best]} is better than {names[other]}, by {amount}"
        else:
            words = f"{names[best]} and {names[other]} cannot be told apart: they differ by {amount}"
        yield f"- {words}{' (in doubt: see the status)' if doubts[best] or doubts[other] else ''}."
