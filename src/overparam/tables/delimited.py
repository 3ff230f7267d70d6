"""Splitting delimited text into cells.

Arrow splits a block in which every line is one whole row, which is nearly every block. Python's `csv` module is ten
times slower, but knows the line of each row, so it takes the blocks that have anything to report.
"""

import csv
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.csv

from overparam.tables.decoding import utf8_blocks
from overparam.tables.header import find_named_row
from overparam.tables.kinds import kind_of_cell
from overparam.tables.numbers import is_number
from overparam.tables.options import Findings, Options
from overparam.tables.rows import HEAD_ROWS, Body, Row
from overparam.tables.unpacking import File, require_cells

SEPARATORS = ("\t", "|", ";", ",", " ")
"""The rarer a sign is inside a cell, the earlier it stands, and the earlier wins a tie."""


class Delimited:
    def __init__(self, file: File, options: Options, findings: Findings) -> None:
        self._blocks = utf8_blocks(file, options.encoding, findings)
        self._first = next(self._blocks, b"")
        start = _start(self._first)
        self.separator = options.separator or _find_separator(start, options)
        self.head = [row for row in _split(start, 1, self.separator, is_last=True)[0] if row.filled][:HEAD_ROWS]
        require_cells(file.size * start.count(self.separator) / max(len(start), 1))

    def body(self, first_line: int, width: int) -> Body:
        parts, line, unfinished = [], first_line, ""
        blocks = chain([self._first.split(b"\n", first_line - 1)[-1]], self._blocks)
        for block, columns in _tried_in_threads(blocks, width, self.separator):
            if columns and not unfinished:
                parts.append(Body(columns, np.arange(line, line + len(columns[0])), []))
                line += len(columns[0])
                continue
            text = unfinished + block.decode()
            rows, unfinished = _split(text, line, self.separator, is_last=False)
            parts.append(Body.of(rows, width))
            line += text.count("\n") - unfinished.count("\n")
        if unfinished:
            parts.append(Body.of(_split(unfinished, line, self.separator, is_last=True)[0], width))
        return Body.joined(parts)


def _start(block: bytes) -> str:
    """The first lines: 2¹⁷ bytes of them, or about ten lines of a very wide table."""
    return block[: block.find(b"\n", max(2**17, 10 * block.find(b"\n"))) + 1 or None].decode()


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


def _tried_in_threads(
    blocks: Iterable[bytes], width: int, separator: str
) -> Iterator[tuple[bytes, list[pa.ChunkedArray] | None]]:
    """Each block in turn, with its `_split_regular`. Only a few are held at once."""
    waiting: deque[tuple[bytes, Future]] = deque()
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        for block in blocks:
            waiting.append((block, pool.submit(_split_regular, block, width, separator)))
            if len(waiting) > 2 * pa.cpu_count():
                oldest, columns = waiting.popleft()
                yield oldest, columns.result()
        yield from ((block, columns.result()) for block, columns in waiting)


def _split_regular(block: bytes, width: int, separator: str) -> list[pa.ChunkedArray] | None:
    """The columns, if each line is one row of that width. Arrow cannot skip spaces, or split at a non-ASCII sign."""
    has_quotes = b'"' in block
    if not separator.isascii() or (separator == " " and any(pad in block for pad in (b"  ", b" \n", b"\n "))):
        return None
    names = [str(place) for place in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block) + 1),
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
    if has_quotes:
        signs = np.frombuffer(block, np.uint8)
        is_padded = np.any(signs[np.flatnonzero(signs[1:] == ord('"'))] == ord(" "))
        is_open = "\n" in (table[-1][-1].as_py() or "")
        if is_padded or is_open or len(table) != np.count_nonzero(signs == ord("\n")):
            return None
    return table.columns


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
