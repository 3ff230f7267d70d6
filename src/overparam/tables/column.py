"""A column once it is read, and what the readers of each kind of column share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from overparam.tables.options import Options

Text: TypeAlias = pa.ChunkedArray
"""A column's cells. A gap is null."""

GAPS = ("", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n")
"""In lower case. \\N is how databases export a gap."""
GAPS_AMONG_VALUES = (
    *GAPS,
    *("-", "--", "---", "–", "—", ".", "..", "...", "…", ":"),  # as statistical offices write them
    *("none", "missing", "nat", "n.a.", "#div/0!", "#value!", "#num!", "#ref!", "#null!", "#nv"),
)
"""Among categories, "none" and "-" are answers."""


@dataclass
class Column:
    """
    Attributes:
        values: Floats, dates, durations or a `pandas.Categorical`. A stray cell is a gap here.
        strays: The rows whose cells are not of the column's kind.
        kind: What the column holds, in words.
        notes: What the user should know of it. Each goes on from the column's name.
        question: A row whose cell can be read in two ways, and the words that ask which is right.
    """

    values: Any
    kind: str
    strays: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    notes: list[str] = field(default_factory=list)
    question: tuple[int, str] | None = None


@dataclass(frozen=True)
class Conventions:
    """How a file writes its values. A column that can be read in one way only speaks for those that have two.

    `decimals` and `dayfirsts` are the readings that some column proves.
    """

    options: Options
    separator: str
    decimals: frozenset[str]
    dayfirsts: frozenset[bool]


def is_gap(cell: str) -> bool:
    return cell.strip().lower() in GAPS_AMONG_VALUES


def without_gaps(cells: Text, markers: Sequence[str]) -> Text:
    """Trimmed cells, in which the markers, in any letter case, are null."""
    text = pc.utf8_trim_whitespace(cells)
    spellings = {spell(marker) for marker in markers for spell in (str, str.lower, str.upper, str.title)}
    return null_where(text, pc.is_in(text, pa.array([*spellings, "NaN", "NaT"], pa.string())))


def null_where(text: Text, mask: Any) -> Text:
    return pc.if_else(mask, None, text) if pc.any(mask).as_py() else text


def matches(text: Text, pattern: str) -> np.ndarray:
    """Which cells are, whole and in any letter case, of that pattern."""
    found = pc.match_substring_regex(text, f"^(?:{pattern})$", ignore_case=True)
    return found.fill_null(False).to_numpy(zero_copy_only=False)


def is_filled(text: Text) -> np.ndarray:
    return text.is_valid().to_numpy(zero_copy_only=False)


def spread_sample(text: Text, most: int = 2000) -> Text:
    """Cells that are no gaps, from all over the column: enough to tell its kind."""
    text = text.drop_null()
    return text if len(text) <= most else text.take(np.sort(np.random.default_rng(0).choice(len(text), most, False)))
