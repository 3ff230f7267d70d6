"""`overparam report`."""

from pathlib import Path

import overparam as op
from overparam.cli import output
from overparam.cli.options import StudentOptions, TableOptions
from overparam.cli.parsing import make_data, make_student, parse_params, values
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
    student = make_student(student_options)
    params = parse_params(student_options.param)
    for name, value in list((params or {}).items()):  # one value sets a parameter, and several are tried as changes
        if params and not isinstance(value, list) and name in student.get_params():
            student.set_params(**{name: params.pop(name)})
    data = make_data(file, table_options)
    output.note(repr(data))
    setting = {"samples": samples, "width": values("width", width), "ridge": values("ridge", ridge)}
    diagnosis = op.diagnose(student, data, **setting, params=params, seed=seed, workers=workers)
    op.write_report(diagnosis, out)
    output.print_wrapped(str(diagnosis))
    output.note_saved(out)
