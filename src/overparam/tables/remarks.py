"""Rows that are no samples because they hold only words: notes, headings, units, and the header again."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from overparam.tables.column import Column
from overparam.tables.numbers import is_number
from overparam.tables.options import Findings
from overparam.tables.rows import Body, Row
from overparam.tables.totals import TOTAL

_FOOTNOTE = re.compile(rf"\*.*|[^\d:]{{2,30}}:.*|{TOTAL}", re.IGNORECASE)
"""How one starts, such as "Source: …"."""


def is_remark(misfit: Row, width: int, is_below_table: bool) -> bool:
    """Whether a row of another width is a comment or a footnote, and not a broken sample."""
    first, *rest = misfit.filled
    if first.startswith("# ") or (is_below_table and _FOOTNOTE.fullmatch(first) and len(misfit.cells) < width):
        return True
    has_other_separator = any(first.count(sign) >= max(width - 1, 1) for sign in ",;\t|")
    if misfit.has_stray_quote or has_other_separator or any(map(is_number, misfit.filled)):
        return False
    return not rest or is_below_table


def find_remarks(body: Body, names: list[str | None], columns: Mapping[str, Column], findings: Findings) -> np.ndarray:
    """Which of the body's rows are blank, remarks or the header again."""
    repeats = _repeated_headers(body, names)
    findings.note_lines(body.lines[repeats].tolist(), "the header again")
    left_out = np.zeros(len(body.lines), bool)
    left_out[repeats] = True
    # A sample has a number, a date, or a level that another row has too.
    rows = np.flatnonzero(~left_out)
    for column in sorted(columns.values(), key=lambda column: column.kind == "categories"):
        if not len(rows):
            return left_out
        rows = rows[~_has_content(column)[rows]]
    strays = sum(np.isin(rows, column.strays).astype(int) for column in columns.values())
    levels = sum(pd.notna(column.values[rows]).astype(int) for column in columns.values())
    words = np.asarray(strays + levels)
    is_at_end = rows - np.arange(len(rows)) == len(left_out) - len(rows)
    are_units = (rows == 0) & (strays >= np.minimum(2, words))
    remarks = (words == 1) | (is_at_end & (words <= len(columns) / 2)) | are_units
    findings.note_lines(body.lines[rows[remarks & (words > 0)]].tolist(), "words, with no sample")
    left_out[rows[remarks | (words == 0)]] = True
    return left_out


def _has_content(column: Column) -> np.ndarray:
    if column.kind != "categories":
        return pd.notna(column.values)
    codes = column.values.codes.astype(int)
    return (codes >= 0) & (np.bincount(codes + 1)[codes + 1] > 1)


def _repeated_headers(body: Body, names: list[str | None]) -> np.ndarray:
    """Files that were joined end to end keep theirs. A header of numbers alone could be a sample."""
    words = [place for place, name in enumerate(names) if name and not is_number(name)]
    if not words:
        return np.empty(0, int)
    rows = pc.indices_nonzero(pc.equal(body.columns[words[-1]], names[words[-1]])).to_numpy().astype(int)
    for cells, name in zip(body.columns, names, strict=True):
        if name and len(rows):
            found = pc.equal(pc.utf8_trim_whitespace(cells.take(rows)), name)
            rows = rows[found.fill_null(False).to_numpy()]
    return rows
