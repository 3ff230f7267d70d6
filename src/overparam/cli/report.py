"""`overparam report`."""

import time
from pathlib import Path
from typing import Any

import overparam as op
from overparam.cli import output
from overparam.cli.options import ReportedOptions, ReportOptions, TableOptions
from overparam.cli.parsing import listed, make_data, values
from overparam.cli.students import make_students, parse_params
from overparam.errors import InputError
from overparam.files import check_destination, unused_name
from overparam.report.diagnosis_page import SUFFIXES

_FOR_THE_PAGE = 3.0  # seconds of a budget, for starting up and for drawing


def run_report(
    file: Path,
    sizes: dict[str, Any],
    out: Path | None,
    student_options: ReportedOptions,
    table_options: TableOptions,
    report: ReportOptions,
) -> None:
    """`sizes` holds --samples, and the words after --width and --ridge."""
    began, out = time.monotonic(), out or unused_name("report.html")
    check_destination("--out", out, SUFFIXES, keep=file)
    for option in ("budget", "goal"):
        if (value := getattr(report, option)) is not None and not value > 0:
            raise InputError(f"--{option} {value:g} must be a positive number.")
    data = make_data(file, table_options)
    student, params = None, None
    # An option that only a built-in student has asks for the usual one.
    if any(value is not None for value in (sizes["width"], sizes["ridge"], *vars(student_options).values())):
        (student,) = make_students([student_options.student or "random-features"], student_options, data, report.loss)
        given = (
            parse_params(student_options.param) or {}
        )  # one value sets a parameter, and several are tried as changes
        params = {name: tried for name, tried in given.items() if isinstance(tried, list)} or None
        student = student.sweeping(
            {name: value for name, value in given.items() if not isinstance(value, list)} or None
        )
    output.note(repr(data))
    diagnosis = op.diagnose(
        student,
        data,
        samples=sizes["samples"],
        width=values("width", sizes["width"]),
        ridge=values("ridge", sizes["ridge"]),
        params=params,
        loss=report.loss,
        scoring=listed(report.scoring) or None,
        by=listed(report.by),
        actions=report.actions,
        budget=report.budget and max(report.budget - _FOR_THE_PAGE - (time.monotonic() - began), 0.1),
        seed=report.seed,
        workers=report.workers,
    )
    output.print_wrapped("\n\n".join([str(diagnosis), *([diagnosis.rows_needed(report.goal)] if report.goal else [])]))
    op.write_report(diagnosis, out)
    output.note_saved(out)
