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
    if params:  # one value sets a parameter, and several are tried as changes
        student.set_params(
            **{
                name: value
                for name, value in params.items()
                if not isinstance(value, list) and name in student.get_params()
            }
        )
        params = {
            name: value for name, value in params.items() if isinstance(value, list) or name not in student.get_params()
        }
    data = make_data(file, table_options)
    output.note(repr(data))
    setting = {"samples": samples, "width": values("width", width), "ridge": values("ridge", ridge)}
    diagnosis = op.diagnose(student, data, **setting, params=params, seed=seed, workers=workers)
    op.write_report(diagnosis, out)
    output.print_wrapped(str(diagnosis))
    output.note_saved(out)
