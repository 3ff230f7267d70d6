"""Printing and saving results."""

import shutil
import sys
import textwrap
from pathlib import Path

import numpy as np
import xarray as xr

from overparam.files import check_destination, unused_name
from overparam.problem.saving import PICTURE_SUFFIXES, RESULT_SUFFIXES, as_rows

_DOUBTS = {
    "capped": "the rounds ran out before --rtol was met; raise --max-rounds.",
    "no_disjoint_sets": "too few rows for two disjoint training sets, so there is no bias or variance.",
    "heavy_tailed": "rare fits rule the mean, so the value and its error are rough.",
    "unfinished": "training had not settled when its steps ran out.",
    "diverged": "training blew up; lower the learning rate.",
    "failed_check": "refits did not confirm the forecast.",
    "beyond_pilot": "the forecast needs a larger pilot.",
    "outside_theory": "the theory does not hold at these sizes.",
}


def note(text: str) -> None:
    """Say something on standard error. Control characters from a user's file are shown, not obeyed."""
    print(printable(text), file=sys.stderr)


def check_outputs(picture: Path | None, usual_name: str, out: Path | None, keep: Path | None = None) -> Path:
    """Make sure, before any work, that both files can be written. Returns the picture's path."""
    picture = picture or unused_name(usual_name)
    check_destination("--plot", picture, PICTURE_SUFFIXES)
    if out:
        check_destination("--out", out, RESULT_SUFFIXES, keep)
    return picture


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


def print_result(result: xr.Dataset, order: list[str]) -> None:
    """One row for each point. A variable's `_theory` twin stands beside it."""
    frame = as_rows(result, order)
    columns = [
        (name, [f"{value:g}" if isinstance(value, float) else str(value) for value in frame[name]])
        for name in order or ["samples", "width"]
        if name in frame
    ]
    for name in map(str, result.data_vars):
        if f"{name}_se" in result and name not in ("weight_norm2", "baseline"):
            columns.append((name, list(map(number, frame[name], frame[f"{name}_se"]))))
            if f"{name}_theory" in result:
                columns.append(("theory", list(map(number, frame[f"{name}_theory"]))))
    statuses = frame[[name for name in ("status", "status_theory") if name in frame]].to_numpy()
    doubts = [",".join(status for status in row if status != "ok") or "ok" for row in statuses]
    print_columns([*columns, ("rounds", list(map(str, frame["rounds"]))), ("status", doubts)])
    sys.stdout.flush()
    baseline = f" Predicting the mean gives {number(frame['baseline'].median())}." if "baseline" in frame else ""
    note(f"± is one standard error.{baseline}")
    explain_doubts(statuses.ravel().tolist())


def explain_doubts(statuses: list[str]) -> None:
    for status, meaning in _DOUBTS.items():
        if status in statuses:
            note(f"{status}: {meaning}")
