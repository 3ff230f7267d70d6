"""`overparam curve`."""

from pathlib import Path

import xarray as xr

import overparam as op
from overparam.cli import output
from overparam.cli.options import RunOptions, StudentOptions, TableOptions, TeacherOptions
from overparam.cli.parsing import (
    listed,
    make_data,
    make_student,
    make_teacher,
    open_workers,
    parse_params,
    refuse_given,
    values,
)
from overparam.cli.sweeps import fill_in_sizes, finer
from overparam.plots.series import swept
from overparam.problem.saving import save_picture, save_result
from overparam.problem.students import Student


def run_curve(
    file: Path | None,
    samples: str | None,
    width: str | None,
    ridge: str | None,
    out: Path | None,
    picture: Path | None,
    student_options: StudentOptions,
    teacher_options: TeacherOptions,
    table_options: TableOptions,
    run: RunOptions,
) -> None:
    picture = output.check_outputs(picture, "curve.png", out, keep=file)
    include = [group.replace("-", "_") for group in listed(run.include)]
    student = make_student(student_options)
    params, built_in = parse_params(student_options.param), isinstance(student, Student)
    source: op.Teacher | op.Data
    if file is None:
        refuse_given(table_options, "needs a FILE: overparam curve FILE --target COLUMN.")
        source = make_teacher(teacher_options)
    else:
        refuse_given(teacher_options, "describes a teacher, so it cannot go with a FILE.")
        source = make_data(file, table_options)
        output.note("\n".join([repr(source), *(f"Caution: {caution}" for caution in source.cautions)]))
    sizes = {"samples": samples, "features": teacher_options.features, "width": width}
    has_sweep = any(isinstance(value, list) for value in (params or {}).values())
    grid = fill_in_sizes({name: values(name, text) for name, text in sizes.items()}, student, source, has_sweep)
    grid["ridge"] = values("ridge", ridge, 0 if not built_in else 1e-6 if file is None else [0, "best"])

    rtol = (source.useful_rtol if isinstance(source, op.Data) else 0.01) if run.rtol is None else run.rtol
    passed_on = {name: getattr(run, name) for name in ("rounds", "max_rounds", "seed", "device", "checkpoint")}
    with open_workers(run) as workers:
        result = op.measure(
            student, source, **grid, include=include, params=params, rtol=rtol, workers=workers, **passed_on
        )
    lines = []
    if isinstance(source, op.Teacher) and built_in:
        exact = op.theory(student, source, **grid, include=include)
        lines.append(op.theory(student, source, **finer(grid, result)))
        twins = {f"{name}_theory": variable.variable for name, variable in exact.data_vars.items()}
        result = result.assign(twins).assign_coords(status_theory=exact.status.variable)

    # The numbers come first, so that nothing is lost if there are too many curves to draw.
    if out:
        save_result(result, out)
    output.print_result(result, swept(result)[::-1])
    save_picture(op.plot(*lines, result, x=_picture_axes(result)), picture)
    output.note_saved(picture, out)


def _picture_axes(result: xr.Dataset) -> str | tuple[str, str]:
    dims = swept(result) or ["samples"]
    many = len(dims) == 2 and result.sizes[dims[1]] > 12 and result[dims[1]].dtype.kind in "if"
    return (dims[0], dims[1]) if many else dims[0]
