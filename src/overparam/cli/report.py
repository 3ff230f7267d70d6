"""`overparam report`."""

from pathlib import Path

import overparam as op
from overparam.cli import output
from overparam.cli.options import StudentOptions, TableOptions
from overparam.cli.parsing import make_data, values
from overparam.cli.students import make_students, parse_params
from overparam.files import check_destination, unused_name


def run_report(
    file: Path,
    samples: int | None,
    width: str | None,
    ridge: str | None,
    out: Path | None,
    seed: int,
    workers: int | None,
    student_options: StudentOptions,
    table_options: TableOptions,
) -> None:
    out = out or unused_name("report.html")
    check_destination("--out", out, (".html", ".htm"), keep=file)
    data = make_data(file, table_options)
    (student,) = make_students([student_options.student], student_options, data)
    given = parse_params(student_options.param) or {}  # one value sets a parameter, and several are tried as changes
    params = {name: tried for name, tried in given.items() if isinstance(tried, list)} or None
    student = student.sweeping({name: value for name, value in given.items() if not isinstance(value, list)} or None)
    output.note(repr(data))
    setting = {"samples": samples, "width": values("width", width), "ridge": values("ridge", ridge)}
    diagnosis = op.diagnose(student, data, **setting, params=params, seed=seed, workers=workers)
    output.print_wrapped(str(diagnosis))
    op.write_report(diagnosis, out)
    output.note_saved(out)
