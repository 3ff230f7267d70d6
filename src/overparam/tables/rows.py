"""Rows of text cells, as both delimited files and workbooks give them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

HEAD_ROWS = 500
"""The header is looked for among this many rows that are not blank. Instruments write long preambles."""


class Row(NamedTuple):
    line: int
    cells: list[str]
    has_stray_quote: bool = False

    @property
    def filled(self) -> list[str]:
        return [text for cell in self.cells if (text := cell.strip())]


@dataclass(frozen=True)
class Body:
    """The rows under the header: those with the usual number of cells as `columns` of text, and the `misfits`."""

    columns: list[pa.ChunkedArray]
    lines: np.ndarray
    misfits: list[Row]

    @classmethod
    def of(cls, rows: Sequence[Row], width: int) -> "Body":
        fitting = [row for row in rows if len(row.cells) == width and not row.has_stray_quote]
        misfits = [row for row in rows if (len(row.cells) != width or row.has_stray_quote) and row.filled]
        columns = list(zip(*(row.cells for row in fitting), strict=True)) or [()] * width
        lines = np.array([row.line for row in fitting], int)
        return cls([pa.chunked_array([cells], pa.string()) for cells in columns], lines, misfits)

    @classmethod
    def joined(cls, parts: Sequence["Body"]) -> "Body":
        columns = [
            pa.chunked_array([chunk for piece in pieces for chunk in piece.chunks], pa.string())
            for pieces in zip(*(part.columns for part in parts), strict=True)
        ]
        lines = np.concatenate([part.lines for part in parts])
        return cls(columns, lines, [row for part in parts for row in part.misfits])

    def row(self, place: int) -> Row:
        return Row(int(self.lines[place]), [column[int(place)].as_py() or "" for column in self.columns])


class Sheet(Protocol):
    """A delimited file, or one sheet of a workbook."""

    head: list[Row]
    separator: str

    def body(self, first_line: int, width: int) -> Body: ...
