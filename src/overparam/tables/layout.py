"""Finding the table among a file's rows: its header, its body, and what is neither."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from overparam.errors import InputError
from overparam.tables.cells import is_gap, is_number
from overparam.tables.records import Records

_SEARCHED = 200  # rows in which the header may lie
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|sum:?|mean:?|average:?", re.IGNORECASE)


def plain(name: object) -> str:
    """A column's name, with case and stray spaces ignored."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def find_header(records: Records, names: Sequence[str]) -> int | None:
    """The fullest of the early rows that hold all of `names`."""
    wanted = set(map(plain, names))
    found = [i for i, row in enumerate(records.rows[:_SEARCHED]) if wanted <= set(map(plain, row))]
    return max(found, key=lambda i: _filled(records.rows[i]), default=None) if names else None


def lay_out(records: Records, names: Sequence[str], notes: list[str]) -> pd.DataFrame:
    """The body as text cells, indexed by line. `names` are columns that the user named."""
    if not records.rows:
        raise InputError("it is empty.")
    top = find_header(records, names)
    has_header = top is not None
    if top is None:
        top = _first_full_row(records.rows)
        has_header = _looks_like_header(records.rows[top], records.rows[top + 1 : top + _SEARCHED])
    if top:
        notes.append(f"Skipped {top} title rows above line {records.lines[top]}.")
    if not has_header:
        notes.append("Found no header, so the columns are numbered from 0.")
    header = (
        [name.strip() for name in records.rows[top]] if has_header else [str(i) for i in range(len(records.rows[top]))]
    )
    rows, lines = records.rows[top + has_header :], records.lines[top + has_header :]
    if not rows:
        raise InputError("it has a header but no rows.")
    header = _fit_header(header, rows, lines)
    cells = np.array(rows, dtype=object)
    if any(_SUMMARY.fullmatch(cell.strip()) and cell not in cells[:-1, i] for i, cell in enumerate(rows[-1])):
        notes.append(f"Left out line {lines[-1]}, which sums up the others.")
        cells, lines = cells[:-1], lines[:-1]
    used = [i for i, name in enumerate(header) if name or any(map(str.strip, cells[:, i]))]
    labels = [header[i] or f"Unnamed: {position}" for position, i in enumerate(used)]
    if repeated := [name for name, count in Counter(labels).items() if count > 1]:
        raise InputError(f"line {records.lines[top]} names two columns {repeated[0]!r}. Rename one.")
    return pd.DataFrame(cells[:, used], pd.Index(lines, name="line"), labels, dtype=object)


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _first_full_row(rows: list[list[str]]) -> int:
    """Title rows have few cells, and no numbers unless they are a label and its value."""
    usual = Counter(map(_filled, rows[:_SEARCHED])).most_common(1)[0][0]
    for i, row in enumerate(rows):
        if _filled(row) >= usual or _filled(row) > 2 or all(is_number(cell) or is_gap(cell) for cell in row):
            return i
    return 0


def _looks_like_header(first: list[str], rest: list[list[str]]) -> bool:
    filled = [cell for cell in first if cell.strip()]
    if filled == [str(i) for i in range(len(filled))]:  # as pandas writes unnamed columns
        return True
    for i, cell in enumerate(reversed(first), start=1):
        below = [row[-i] for row in rest if len(row) >= i and not is_gap(row[-i])]
        if not (is_number(cell) or is_gap(cell)) and sum(map(is_number, below)) > len(below) / 2:
            return True
    seen = {cell for row in rest for cell in row}
    return not any(is_number(cell) or cell in seen for cell in filled)


def _fit_header(header: list[str], rows: list[list[str]], lines: list[int]) -> list[str]:
    """The header at the rows' length. They may differ only in a way that cannot shift a column."""
    lengths = set(map(len, rows))
    if len(lengths) == 1:
        (length,) = lengths
        if length <= len(header) and not any(header[length:]):
            return header[:length]
        if length > len(header) and not any(cell.strip() for row in rows for cell in row[len(header) :]):
            return header + [""] * (length - len(header))
        labels = [row[0] for row in rows]
        if length == len(header) + 1 and len(set(labels)) == len(rows) and not any("." in label for label in labels):
            return ["", *header]  # R's write.table gives row labels no header cell
    line, row = next((line, row) for line, row in zip(lines, rows, strict=True) if len(row) != len(header))
    raise InputError(
        f"line {line} has {len(row)} fields, but the table has {len(header)} columns. Mend the line, or quote "
        "the field that holds the separator."
    )
