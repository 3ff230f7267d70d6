"""`overparam curve`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import xarray as xr

import overparam as op
from overparam.asymptotics.coverage import finite_obstacle, logistic_obstacle
from overparam.cli import output
from overparam.cli.options import RunOptions, StudentOptions, TableOptions, TeacherOptions
from overparam.cli.parsing import make_data, make_teacher, open_workers, question_of, refuse_given, values
from overparam.cli.students import make_students, parse_params
from overparam.cli.sweeps import fill_in_sizes, finer
from overparam.errors import InputError
from overparam.experiments.stopping import FOR_CURVE
from overparam.plots.series import swept
from overparam.problem.grid import training_axes
from overparam.problem.quantities import FROM_TWO_FITS, parse_include
from overparam.students.arguments import parse_grid
from overparam.students.student import Student


def run_curve(
    file: Path | None,
    given: dict[str, str | None],
    against: list[str] | None,
    limit: bool,
    out: Path | None,
    picture: Path | None,
    student_options: StudentOptions,
    teacher_options: TeacherOptions,
    table_options: TableOptions,
    run: RunOptions,
) -> None:
    """`given` holds the words after --samples, --width, --ridge, --training-time and --label-noise."""
    picture = output.check_outputs(picture, "curve.png", out, keep=file, checkpoint=run.checkpoint)
    source: op.Teacher | op.Data
    if file is None:
        refuse_given(table_options, "needs a FILE: overparam curve FILE --target COLUMN.")
        source = make_teacher(teacher_options)
        usual_rtol: object = 0.01
        usual_ridge: object = 1e-6  # that of Rocks and Mehta's figures
    else:
        refuse_given(teacher_options, "describes a teacher, so it cannot go with a FILE.")
        if limit:
            raise InputError("--limit is a teacher's theory, so it cannot go with a FILE.")
        source = make_data(file, table_options)
        usual_rtol, usual_ridge = FOR_CURVE, [0, "best"]
        output.note_table(source)
    loss = run.loss or ("log" if teacher_options.labels == "sign" else None)
    (student,) = make_students([student_options.student], student_options, source, loss, sweeps_ridge=True)
    training = training_axes(
        **{name: values(name.replace("_", "-"), given[name]) for name in ("training_time", "label_noise")}
    )
    if student.loss == "log":  # at 0 it has no minimum past its threshold
        usual_ridge = 1e-3 if file is None else [1e-3, "best"]
    elif "training_time" in training:
        usual_ridge = 0
    params, question = parse_params(student_options.param), question_of(run)
    sizes = {"samples": given["samples"], "features": teacher_options.features, "width": given["width"]}
    has_sweep = any(isinstance(value, list) for value in (params or {}).values())
    grid = fill_in_sizes({name: values(name, text) for name, text in sizes.items()}, student, source, has_sweep)
    grid["ridge"] = values("ridge", given["ridge"], usual_ridge if student.member.layers_for_theory else 0)

    options = {name: getattr(run, name) for name in ("rounds", "max_rounds", "seed", "device", "checkpoint")}
    options |= {"params": params, "against": parse_params(against, "--against")}
    options["rtol"] = usual_rtol if run.rtol is None else run.rtol
    # The theory takes no time, so a mistake in it shows before the measurement starts.
    has_theory = isinstance(source, op.Teacher) and student.member.layers_for_theory and "label_noise" not in training
    theory = _theory(student, source, grid, training, question["include"], limit) if has_theory else None
    grid |= training
    exact = theory(**grid, include=question["include"]) if theory else None
    with open_workers(run) as workers, output.keeping_finished_rounds(out):
        result = op.measure(student, source, **grid, **question, **options, workers=workers)
    lines = []
    if theory and exact:
        lines.append(theory(**finer(grid, result, student.averaging.share)))
        twins = {f"{name}_theory": variable.variable for name, variable in exact.data_vars.items()}
        result = result.assign(twins).assign_coords(status_theory=exact.status.variable)

    output.print_result(result, swept(result)[::-1])
    output.save(result, out, picture, lambda: op.plot(*lines, result, x=_picture_axes(result)))


def _theory(
    student: Student, teacher: Any, grid: dict[str, Any], training: dict[str, Any], include: Any, limit: bool
) -> Callable[..., xr.Dataset] | None:
    """That of the sizes in hand wherever there is one, unless the `limit` is asked for."""
    parsed = parse_grid(student, teacher, **grid, whole=True, training=training)
    if teacher.labels == "sign" and (obstacle := logistic_obstacle(student, teacher, parsed)):
        output.note(f"There is no theory {obstacle}, so this is the measurement alone.")
        return None
    obstacle = finite_obstacle(student, teacher, parsed)
    if others := [group for group in parse_include(include) if group not in FROM_TWO_FITS]:
        obstacle = obstacle or f"for --include {others[0]}"
    if obstacle and not limit:
        output.note(f"The theory is the limit of large sizes, since there is no finite theory {obstacle}.")
    return partial(op.theory, student, teacher, finite=not (limit or obstacle))


def _picture_axes(result: xr.Dataset) -> str | tuple[str, str]:
    dims = swept(result) or ["samples"]
    many = len(dims) == 2 and result.sizes[dims[1]] > 12 and result[dims[1]].dtype.kind in "if"
    return (dims[0], dims[1]) if many else dims[0]
