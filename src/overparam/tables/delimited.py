"""Splitting delimited text into cells.

Arrow splits a block in which every line is one whole row, which is nearly every block. Python's `csv` module is ten
times slower, but knows the line of each row, so it takes the blocks that have anything to report.
"""

import csv
from collections import Counter
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.csv

from overparam.tables.decoding import text_blocks
from overparam.tables.header import find_named_row
from overparam.tables.kinds import kind_of_cell
from overparam.tables.numbers import is_number
from overparam.tables.options import Findings, Options
from overparam.tables.rows import HEAD_ROWS, Body, Row
from overparam.tables.unpacking import BLOCK, File, require_cells

SEPARATORS = ("\t", "|", ";", ",", " ")
"""The rarer a sign is inside a cell, the earlier it stands, and the earlier wins a tie."""


class Delimited:
    def __init__(self, file: File, options: Options, findings: Findings) -> None:
        self._blocks = text_blocks(file, options.encoding, findings)
        self._first = next(self._blocks, "")
        start = _start(self._first)
        self.separator = options.separator or _find_separator(start, options)
        self.head = [row for row in _split(start, 1, self.separator, is_last=True)[0] if row.filled][:HEAD_ROWS]
        require_cells(file.size * start.count(self.separator) / max(len(start), 1))

    def body(self, first_line: int, width: int) -> Body:
        parts, line, unfinished = [], first_line, ""
        for block in chain([self._first.split("\n", first_line - 1)[-1]], self._blocks):
            if not unfinished and (columns := _split_regular(block, width, self.separator)):
                parts.append(Body(columns, np.arange(line, line + len(columns[0])), []))
                line += len(columns[0])
                continue
            block = unfinished + block
            rows, unfinished = _split(block, line, self.separator, is_last=False)
            parts.append(Body.of(rows, width))
            line += block.count("\n") - unfinished.count("\n")
        if unfinished:
            parts.append(Body.of(_split(unfinished, line, self.separator, is_last=True)[0], width))
        return Body.joined(parts)


def _start(text: str) -> str:
    """The first lines: 2¹⁷ characters of them, or about ten lines of a very wide table."""
    return text[: text.find("\n", max(2**17, 10 * text.find("\n"))) + 1 or None]


def _find_separator(start: str, options: Options) -> str:
    """Among the signs that split most rows alike, the one that sets the target's name apart, or that leaves values."""
    lines = "".join(line + "\n" for line in start.split("\n")[:HEAD_ROWS])

    def merit(sign: str) -> tuple[bool, int, float]:
        rows = [row for row in _split(lines, 1, sign, is_last=True)[0] if row.filled] if sign in lines else []
        last = rows[-40:]  # these lie below any title
        width, count = max(Counter(len(row.cells) for row in last).items(), key=lambda pair: pair[::-1], default=(1, 0))
        if width == 1:
            return False, 0, -1.0
        kinds = [kind_of_cell(cell) for row in last[-12:] if len(row.cells) == width for cell in row.cells[:50]]
        values = np.mean([kind != "word" for kind in kinds or ["word"]])
        # Spaces stand in words, dates and numbers too, so they must leave far more values than another sign.
        named = find_named_row([row for row in rows if abs(len(row.cells) - width) <= 2], options)
        return named is not None, sum(count >= share * len(last) for share in (0.6, 0.85)), values - 0.4 * (sign == " ")

    return max(SEPARATORS, key=merit)


def _split_regular(text: str, width: int, separator: str) -> list[pa.ChunkedArray] | None:
    """The columns, if each line is one row of that width. Arrow cannot skip spaces, or split at a non-ASCII sign."""
    has_padding = ('"' in text and ' "' in text) or (separator == " " and any(pad in text for pad in _PADDING))
    if has_padding or not separator.isascii():
        return None
    content, names = text.encode(), [str(place) for place in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            # A thread's share has at least some thousand bytes of each column.
            pyarrow.csv.ReadOptions(column_names=names, block_size=min(max(2**20, 2**11 * width), 4 * BLOCK)),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if '"' in text and (len(table) != text.count("\n") or "\n" in (table[-1][-1].as_py() or "")):
        return None
    return table.columns


_PADDING = ("  ", " \n", "\n ")


def _split(text: str, first_line: int, separator: str, is_last: bool) -> tuple[list[Row], str]:
    """The rows, and the text of a last one whose quote is still open, unless no more text is to come."""
    lines = [line.strip(" ") + "\n" for line in text.split("\n")[:-1]]
    rows: list[Row] = []
    done = 0
    while done < len(lines):
        start = done
        rest = map(lines.__getitem__, range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                end = start + reader.line_num
                if end > done + 1 and _are_rows_alike(lines[done], lines[end - 1], separator, len(cells)):
                    break
                rows.append(Row(first_line + done, cells))
                done = end
        except csv.Error as error:
            if not is_last and "end of data" in str(error):
                return rows, "".join(lines[done:])
        if done < len(lines):  # a quote is out of place, so this line stands alone
            cells = next(csv.reader([lines[done]], delimiter=separator, skipinitialspace=True))
            rows.append(Row(first_line + done, cells, has_stray_quote=cells[-1].endswith("\n")))
            done += 1
    return rows, ""


def _are_rows_alike(first: str, last: str, separator: str, width: int) -> bool:
    """Whether a quoted cell runs from one whole row into another, as between two ditto marks."""
    one, other = ([is_number(cell.replace('"', "")) for cell in line.split(separator)] for line in (first, last))
    return one == other and len(one) == width and any(one)
