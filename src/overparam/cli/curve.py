"""`overparam curve`."""

from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

import overparam as op
from overparam.cli import output
from overparam.cli.options import RunOptions, StudentOptions, TableOptions, TeacherOptions
from overparam.cli.parsing import listed, make_data, make_student, make_teacher, refuse_given, values
from overparam.problem.grid import SIZES, around_threshold, parse_axis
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
    source: op.Teacher | op.Data
    if file is None:
        refuse_given(table_options, "needs a FILE: overparam curve FILE --target COLUMN.")
        source = make_teacher(teacher_options)
        grid = {"samples": values("samples", samples, 512), "features": values("features", teacher_options.features)}
        grid["ridge"] = values("ridge", ridge, 1e-6)
    else:
        refuse_given(teacher_options, "describes a teacher, so it cannot go with a FILE.")
        source = make_data(file, table_options)
        output.note(repr(source))
        grid = {"samples": values("samples", samples), "ridge": values("ridge", ridge, [0, "best"])}
    grid["width"] = values("width", width)
    _fill_in_sizes(grid, student, source)

    rtol = (source.useful_rtol if isinstance(source, op.Data) else 0.01) if run.rtol is None else run.rtol
    result = op.measure(student, source, **grid, **{**vars(run), "rtol": rtol, "include": include})
    lines = []
    if isinstance(source, op.Teacher):
        exact = op.theory(student, source, **grid, include=include)
        lines.append(op.theory(student, source, **_finer(grid, result)))
        twins = {f"{name}_theory": variable.variable for name, variable in exact.data_vars.items()}
        result = result.assign(twins).assign_coords(status_theory=exact.status.variable)
    from overparam.plots.series import swept

    if out:
        save_result(result, out)
    figure = op.plot(*lines, result, x=(swept(result) or ["width"])[0])
    save_picture(figure, picture)
    output.print_result(result, swept(result)[::-1])
    output.note_saved(picture, out)


def _fill_in_sizes(grid: dict[str, Any], student: Student, source: op.Teacher | op.Data) -> None:
    """Choose the sizes left open, so that the curve passes through the threshold."""
    is_linear = isinstance(student, op.Linear)
    open_sweep = grid["width"] is None and not any(isinstance(grid.get(name), list) for name in SIZES)
    if isinstance(source, op.Data) and grid["samples"] is None:
        if is_linear and open_sweep:  # a table's columns are given, so it is the rows that cross the threshold
            most = max(source.splitter.most_samples(2), 3)
            sizes = around_threshold(min(source.features, most))
            grid["samples"] = np.unique(np.clip([*sizes, source.default_samples], 3, most)).tolist()
        else:
            grid["samples"] = source.default_samples
    middle = float(np.quantile(parse_axis("samples", grid["samples"], whole=True), 0.5, method="lower"))
    if isinstance(source, op.Teacher) and grid["features"] is None:
        if is_linear and open_sweep:
            grid["features"] = around_threshold(middle).tolist()
        else:
            grid["features"] = (
                int(np.max(grid["width"])) if is_linear and np.max(grid["width"] or 0) in range(129, 10**7) else 128
            )
    if grid["width"] is None:
        features = source.features if isinstance(source, op.Data) else grid["features"]
        if isinstance(student, op.NeuralTangent) and not isinstance(grid["samples"], list):
            crossing = middle / student.rank(np.min(features), 1)  # the threshold is at a few hidden units
            grid["width"] = np.union1d(
                around_threshold(crossing), op.geomspace(8 * np.ceil(crossing), 256 * np.ceil(crossing), 6)
            ).tolist()
        elif not is_linear:
            grid["width"] = (
                around_threshold(middle).tolist()
                if open_sweep or not isinstance(grid["samples"], list)
                else int(middle)
            )
        elif not any(isinstance(grid.get(name), list) for name in SIZES):
            grid["width"] = np.unique(
                np.minimum([*around_threshold(min(middle, features)), features], features)
            ).tolist()


def _finer(grid: dict[str, Any], result: xr.Dataset) -> dict[str, Any]:
    """The grid with many more values along the picture's x axis, for the theory's smooth lines."""
    for name in ("width", "features", "samples", "ridge"):
        if name in result.dims and result[name].dtype.kind in "if":
            given = result[name].values
            inner = given[(given > 0) & np.isfinite(given)]
            if len(inner) < 2:
                break
            dense = np.geomspace(inner.min(), inner.max(), 600)
            if name in SIZES:
                crossing = np.ravel(result["width" if name == "samples" else "samples"])
                dense = np.rint([*dense, *crossing[(crossing > inner.min()) & (crossing < inner.max())]])
            return {**grid, name: np.union1d(dense, given)}
    return grid
