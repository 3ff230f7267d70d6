"""Printing and saving results."""

import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from overparam.errors import FitError, InputError
from overparam.files import check_destination, unused_name
from overparam.problem.quantities import quantity
from overparam.problem.results import record_of
from overparam.problem.saving import PICTURE_SUFFIXES, RESULT_SUFFIXES, as_rows, save_picture, save_result
from overparam.problem.status import DOUBTS

if TYPE_CHECKING:
    from overparam.sources.table.data import Data


def note(text: str) -> None:
    """Say something on standard error. Control characters from a user's file are shown, not obeyed."""
    print(printable(text), file=sys.stderr)


def note_table(data: "Data") -> None:
    note("\n".join([repr(data), *(f"Caution: {caution}" for caution in data.cautions)]))


def check_outputs(
    picture: Path | None,
    usual_name: str | None,
    out: Path | None,
    keep: Path | None = None,
    checkpoint: Path | None = None,
) -> Path | None:
    """Make sure, before any work, that the files can be written. Returns the picture's path, if there is to be one."""
    picture = picture or (unused_name(usual_name) if usual_name else None)
    for option, path, suffixes in (("--plot", picture, PICTURE_SUFFIXES), ("--out", out, RESULT_SUFFIXES)):
        if path:
            check_destination(option, path, suffixes, keep)
        if path and checkpoint and path.resolve() == checkpoint.expanduser().resolve():
            raise InputError(f"{option} {path} would overwrite the checkpoint. Choose another name.")
    return picture


def save(result: xr.Dataset, out: Path | None, picture: Path | None, draw: Callable[[], Any]) -> None:
    """Call this once the result has been printed. The numbers go first, in case there are too many curves to draw."""
    if out:
        save_result(result, out)
    if picture:
        save_picture(draw(), picture)
    if out or picture:
        note_saved(picture, out)


@contextmanager
def keeping_finished_rounds(out: Path | None) -> Iterator[None]:
    """If a model raises an error, print and save what its finished rounds show before the error is reported."""
    try:
        yield
    except FitError as error:
        if error.result is not None:
            note("The run was cut short. These are the rounds that had finished:")
            print_result(error.result, [str(dim) for dim in error.result.test.dims])
            if out:  # under another name, so that an earlier, whole result is not lost
                save_result(error.result, partial := unused_name(str(out.with_stem(f"{out.stem}-unfinished"))))
                note_saved(partial)
        raise


def note_saved(*paths: Path | None) -> None:
    note(f"Saved {' and '.join(str(path) for path in paths if path)}")


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() or letter == "\n" else repr(letter)[1:-1] for letter in text)


def number(value: float, error: float | None = None) -> str:
    """A value to four digits or, with its error, to the digits that the error allows."""
    if np.isnan(value):
        return "-"
    if not error or not np.isfinite(error) or not np.isfinite(value):
        return f"{value:.4g}"
    size = max(abs(value), error)
    exponent = 0 if 1e-3 <= size < 1e5 else int(np.floor(np.log10(size)))
    decimals = int(np.clip(exponent - np.floor(np.log10(error / 1.95)), 0, 5))
    pair = f"{value / 10.0**exponent:.{decimals}f}±{error / 10.0**exponent:.{decimals}f}"
    return f"({pair})e{exponent}" if exponent else pair


def print_wrapped(text: str) -> None:
    width = min(shutil.get_terminal_size().columns, 110)
    for line in printable(text).splitlines():
        print(textwrap.fill(line, width, subsequent_indent="  " * line.startswith("- ")), flush=True)


def print_columns(columns: list[tuple[str, list[str]]]) -> None:
    """Print a table whole, however narrow the terminal is."""
    widths = [max(map(len, [name, *cells])) for name, cells in columns]
    for row in zip(*([name, *cells] for name, cells in columns), strict=True):
        print(printable("  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True))))


def label(name: object) -> str:
    return str(name).removeprefix("param_")


def print_result(result: xr.Dataset, order: list[str]) -> None:
    """One row for each point. A variable's `_theory` twin stands beside it."""
    result, record = result.drop_dims("row", errors="ignore"), record_of(result)
    order = [name for name in order if name != "row"]
    frame = as_rows(result, [*order, *(str(dim) for dim in result.dims if dim not in order)])
    columns = [
        (name, [f"{value:g}" if isinstance(value, float) else str(value) for value in frame[name]])
        for name in order or ["samples", "width"]
        if name in frame
    ]
    is_comparison = "students" in record
    for name in map(str, result.data_vars):
        if f"{name}_se" in result and quantity(name).is_printed and not (is_comparison and frame[name].isna().all()):
            cells = list(map(number, frame[name], frame[f"{name}_se"]))
            columns.append((name, cells))
            if f"{name}_theory" in result:
                columns.append(("theory", list(map(number, frame[f"{name}_theory"]))))
        if name == "test" and is_comparison and record["loss"] == "squared" and "error_rate" not in result:
            roots = np.sqrt(frame["test"])  # in the target's own units
            columns.append(("rmse", list(map(number, roots, frame["test_se"] / (2 * roots + 1e-300)))))
    statuses = frame[[name for name in ("status", "status_theory") if name in frame]].to_numpy(copy=True)
    if is_comparison and frame["variance"].isna().all():  # no column shows what that status would explain
        statuses[statuses == "no_disjoint_sets"] = "ok"
    doubts = [",".join(status for status in row if status != "ok") or "ok" for row in statuses]
    print_columns([*columns, ("rounds", list(map(str, frame["rounds"]))), ("status", doubts)])
    sys.stdout.flush()
    guess = "Guessing each class by its share" if "error_rate" in result else "Predicting the mean"
    baseline = f" {guess} gives {number(frame['baseline'].median())}." if "baseline" in frame else ""
    note(f"± is one standard error.{baseline}")
    explain_doubts(statuses.ravel().tolist())


def explain_doubts(statuses: list[str]) -> None:
    for status, meaning in DOUBTS.items():
        if status.name in statuses:
            note(f"{status.name}: {meaning}")
