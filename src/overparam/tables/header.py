"""Which row names the columns, and which cells of the rows below belong to each name."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from overparam.errors import InputError
from overparam.tables.identifiers import names_an_identifier
from overparam.tables.kinds import kind_of_cell
from overparam.tables.numbers import is_number, loose_value
from overparam.tables.options import Findings, Options, listed, plain
from overparam.tables.rows import Row

_MOST_COMPARED = 200
"""Columns: enough to tell a header by."""


@dataclass(frozen=True)
class Header:
    """`names` has one for each cell of a usual row. It is empty where there is none, and None past the header's end."""

    names: list[str | None]
    first_line: int  # of the body


def find_header(head: list[Row], options: Options, findings: Findings) -> Header:
    if not head:
        raise InputError("it is empty.")
    top, has_header = find_named_row(head, options), True
    if top is None or options.header is False:
        top = _first_full_row(head)
        has_header = _is_header(head[top], head[top + 1 :], options) if options.header is None else options.header
    findings.note_lines([row.line for row in head[:top]], "above the table")
    below = head[top + has_header :]
    if not below:
        raise InputError("it has a header but no rows.")
    if not has_header:
        findings.notes.append("Found no header, so the columns are numbered from 0. `header` overrides that.")
        width = _usual_width(below, len(head[top].cells))
        used = _used_width([row.cells for row in below if len(row.cells) == width])
        return Header([str(place) if place < used else "" for place in range(width)], below[0].line)
    names = [name.strip() for name in head[top].cells]
    if repeated := [name for name, count in Counter(filter(None, names)).items() if count > 1]:
        raise InputError(f"line {head[top].line} names two columns {listed(map(repr, repeated), 50)}. Rename one.")
    return Header(_aligned(names, below), below[0].line)


def find_named_row(head: list[Row], options: Options) -> int | None:
    """The fullest row that names the targets. A number may be a position or a sample's value, so it finds no row."""
    wanted = {plain(name) for name in options.target_names if not is_number(name)}
    found = [
        place
        for place, row in enumerate(head)
        if wanted
        and all(name in plain(" ".join(row.cells)) for name in wanted)
        and wanted <= set(map(plain, row.cells))
    ]
    return max(found, key=lambda place: len(set(head[place].filled)), default=None)


def _first_full_row(head: list[Row]) -> int:
    """A title has few cells, and no numbers unless it is a label and its value. A comment has another width."""
    usual = Counter(len(row.filled) for row in head).most_common(1)[0][0]
    width = _usual_width(head, 0)
    for place, row in enumerate(head):
        is_comment = row.filled[0].startswith("#") and len(row.filled) not in (width, width + 1)
        lacks_label = len(row.filled) > 1 and (not row.cells[0] or len(row.cells) < width)  # for the row labels
        is_full = len(row.filled) + lacks_label >= usual or (len(row.filled) > 2 and len(row.cells) >= width - 1)
        if is_full and not is_comment:
            return place
        kinds = list(map(kind_of_cell, row.cells))
        if len(kinds) == width and kinds[0] != "word" and set(kinds) - {"gap", "word"} and len(row.filled) > 1:
            return place  # a sample with gaps
        if set(kinds) <= {"gap", "number"}:
            return place
    return 0


def _is_header(first: Row, below: list[Row], options: Options) -> bool:
    """Whether a row that names no target is unlike the rows below it."""
    numbers = _numbers_in(first)
    if first.filled == [str(place) for place in range(len(first.filled))] and len(numbers) > 1:
        return True  # as pandas writes unnamed columns
    if any(
        name in first.filled and is_number(name) and loose_value(name) >= len(first.cells)
        for name in options.target_names
    ):
        return True  # the target is named 2020, say, which is no position
    pairs = _kinds_above_values(first, below)
    if any(kind not in (under, "number", "gap") for kind, under in pairs):  # a name; or a stray cell among numbers
        return _is_monotonic(numbers) or len(numbers) <= len(first.filled) / 2
    if numbers:
        some = below[:20]
        return _is_scale(numbers) and sum(_is_scale(_numbers_in(row)) for row in some) <= len(some) / 5
    return not pairs and {cell for row in below for cell in row.filled}.isdisjoint(first.filled)


def _kinds_above_values(first: Row, below: list[Row]) -> list[tuple[str, str]]:
    """For each column that holds no words, the kind of its first cell and the usual kind of those under it.

    Cells are matched from the right, since row labels may have no name.
    """
    rows = [row.cells for row in below[:30]]
    while rows and len(rows[0]) > len(first.cells) and not any(cells[-1].strip() for cells in rows if cells):
        rows = [cells[:-1] for cells in rows]
    pairs = []
    for place, cell in enumerate(reversed(first.cells[-_MOST_COMPARED:]), start=1):
        under = Counter(map(kind_of_cell, {cells[-place] for cells in rows if len(cells) >= place}))
        del under["gap"]
        if under["word"] < under.total() / 2:
            pairs.append((kind_of_cell(cell), under.most_common(1)[0][0]))
    return pairs


def _numbers_in(row: Row) -> list[float]:
    return [loose_value(cell) for cell in row.filled if is_number(cell)]


def _is_monotonic(numbers: list[float]) -> bool:
    return all(a < b for a, b in pairwise(numbers)) or all(a > b for a, b in pairwise(numbers))


def _is_scale(numbers: list[float]) -> bool:
    """Whether numbers run as column names do: years, four in even steps, or ten in order, as wavelengths are."""
    steps = {round(b - a, 9) for a, b in pairwise(numbers)}
    are_years = all(1800 <= number <= 2100 for number in numbers) and steps in ({1}, {-1}, {5}, {10})
    return _is_monotonic(numbers) and (are_years or (len(numbers) >= 4 and len(steps) == 1) or len(numbers) >= 10)


def _usual_width(rows: list[Row], expected: int) -> int:
    counts = Counter(len(row.cells) for row in rows)
    return max(counts, key=lambda width: (counts[width], width == expected))


def _used_width(rows: list[list[str]]) -> int:
    """Without the columns that separators at the ends of the rows make."""
    return next((count for count in range(len(rows[0]), 0, -1) if any(row[count - 1].strip() for row in rows)), 0)


def _aligned(names: list[str], below: list[Row]) -> list[str | None]:
    """The names, one for each cell of a usual row. The two may differ only in ways that cannot shift a column."""
    width = _usual_width(below, len(names))
    usual = [row.cells for row in below if len(row.cells) == width]
    named = max((place for place, name in enumerate(names, start=1) if name), default=0)
    used = _used_width(usual)
    if names[0] == "#" and named == used + 1:  # as NumPy writes a header
        return _aligned(names[1:], below)
    if named <= width <= len(names):
        return list(names[:width])
    if width > len(names) and used <= named:  # a separator ends each row
        return [*names, *[None] * (width - len(names))]
    if width > len(names) and used == named + 1 and _are_row_labels([row[0] for row in usual], names[0]):
        return ["", *names[:named], *[None] * (width - used)]
    return list(names)  # so that the rows are reported


def _are_row_labels(cells: list[str], first_name: str) -> bool:
    """R gives its row labels no header cell. They are distinct words, or the numbers that the rows once had."""
    if len(set(cells)) < len(cells) or not first_name or names_an_identifier(first_name):
        return False
    if not any(map(is_number, cells)):
        return True
    if not all(cell.strip().isdecimal() for cell in cells):
        return False
    numbers = list(map(int, cells))
    return numbers == sorted(numbers) or min(numbers) <= max(numbers) / 20  # shuffled rows still have low numbers
