"""From text cells to numbers, dates and categories. What could be read in two ways is refused."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
import pandas as pd

from overparam.errors import InputError

_GAPS = {"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null"}
_GAPS_AMONG_NUMBERS = _GAPS | {"-", "--", ".", "none", "missing", "nat"}


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+|\d+)"
    return re.compile(rf"[+-]?(?:(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?|inf|infinity)", re.I)


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_UNIT = re.compile(r"([+-]?)([$€£¥]?) ?([+-]?[\d.,][\d., ]*?)( ?[%$€£¥]| [^\d\s]{1,8})?")
_DECORATED = re.compile(r"[(<>~]?[+-]?\W?[\d.,]*\d ?[^\d\s]{0,8}")
_TIME = r"(?:[ T,]+\d{1,2}:\d\d.*)?"
_ISO_DATE = re.compile(rf"\d{{4}}([-/.])\d\d?\1\d\d?{_TIME}")
_SHORT_DATE = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2(?:\d\d){{1,2}}{_TIME}")
_WORDED_DATE = re.compile(rf"(?:\d\d?[ -][A-Za-z]{{3,9}}\.?[ -]|[A-Za-z]{{3,9}}\.? \d\d?,? )\d{{4}}{_TIME}")


def _tidy(cell: str) -> str:
    return cell.strip() if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("−", "-").strip()


def is_gap(cell: str) -> bool:
    return cell.strip().casefold() in _GAPS_AMONG_NUMBERS


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(_tidy(cell)) for pattern in _NUMBER.values())


@dataclass(frozen=True)
class Conventions:
    """How the file writes its values. None means that the file must make it plain."""

    separator: str
    decimal: str | None
    dayfirst: bool | None


class _Column:
    """A column's distinct values, and the decimal marks under which they are all numbers."""

    def __init__(self, cells: pd.Series) -> None:
        self.cells = cells
        self.codes, distinct = pd.factorize(cells.to_numpy())
        self.texts = [_tidy(cell) for cell in distinct]
        self.values = {i: text for i, text in enumerate(self.texts) if text.casefold() not in _GAPS_AMONG_NUMBERS}
        self._drop_common_unit()
        self.marks = {mark for mark, form in _NUMBER.items() if all(map(form.fullmatch, self.values.values()))}

    def _drop_common_unit(self) -> None:
        bare, units = {}, set()
        for i, text in self.values.items():
            match = _UNIT.fullmatch(text)
            units.add(match and (match[2], match[4]))
            if not match or len(units) > 1 or ("", None) in units:
                return
            bare[i] = match[1] + match[3]
        self.values = bare

    def refuse(self, value: int, problem: str) -> NoReturn:
        line = self.cells.index[np.argmax(self.codes == value)]
        raise InputError(f"line {line} has {self.texts[value]!r} in the column {self.cells.name!r}, {problem}")

    def spread(self, values: np.ndarray, gap: object) -> np.ndarray:
        """From one entry for each of `self.values` to one for each cell."""
        distinct = np.full(len(self.texts), gap, values.dtype)
        distinct[list(self.values)] = values
        return distinct[self.codes]

    def numbers(self, mark: str) -> np.ndarray:
        table = str.maketrans({**dict.fromkeys(",. '’"), mark: "."})
        return self.spread(np.array([float(text.translate(table)) for text in self.values.values()]), np.nan)

    def categories(self) -> pd.Categorical:
        levels = np.array([None if text.casefold() in _GAPS else text for text in self.texts], dtype=object)
        return pd.Categorical(levels[self.codes])


def interpret(cells: pd.DataFrame, text: Collection[str], conventions: Conventions) -> pd.DataFrame:
    """Give each column its kind. Those named in `text` are categories, whatever they look like."""
    typed: dict[str, object] = {}
    columns = {}
    for name, column in cells.items():
        if name not in text and conventions.separator == "," and conventions.decimal != ",":
            typed[name] = _plain_numbers(column)
        if typed.get(name) is None:
            columns[name] = _Column(column)
    # A column that can be read in one way only speaks for those that can be read in two.
    proven = {
        mark for name, column in columns.items() if name not in text and len(column.marks) == 1 for mark in column.marks
    }
    if any(values is not None and np.any(values % 1 > 0) for values in map(_finite, typed.values())):
        proven.add(".")
    for name, column in columns.items():
        if name in text:
            typed[name] = column.categories()
        elif column.marks:
            typed[name] = column.numbers(_decimal_mark(column, proven, conventions))
        elif (dates := _dates(column, conventions.dayfirst)) is not None:
            typed[name] = dates
        else:
            _refuse_spoilt_numbers(column)
            typed[name] = column.categories()
    return pd.DataFrame(typed, cells.index, cells.columns)


def _finite(values: object) -> np.ndarray | None:
    return values[np.isfinite(values)] if isinstance(values, np.ndarray) else None


def _plain_numbers(cells: pd.Series) -> np.ndarray | None:
    """The quick way through the usual column."""
    values = cells.to_numpy()
    try:
        numbers = np.where(values == "", "nan", values).astype(float)
    except ValueError:
        return None
    return None if "_" in "".join(values) else numbers  # Python reads 2020_01 as a number


def _decimal_mark(column: _Column, proven: set[str], conventions: Conventions) -> str:
    if conventions.decimal:
        for i, text in column.values.items():
            if not _NUMBER[conventions.decimal].fullmatch(text):
                column.refuse(i, f"which is not a number with decimal={conventions.decimal!r}.")
        return conventions.decimal
    marked = [i for i, text in column.values.items() if "." in text or "," in text]
    if len(column.marks) == 1 or not marked:
        return min(column.marks)
    if len(proven) == 1:
        return min(proven)
    points = sum("." in text for text in column.values.values())
    # Points are decimal between commas, and never to be taken on trust between semicolons.
    if proven or points != {",": len(marked), ";": -1}.get(conventions.separator, len(column.values)):
        column.refuse(marked[0], "where the mark could be decimal or part thousands. Give decimal='.' or decimal=','.")
    return "."


def _dates(column: _Column, dayfirst: bool | None) -> np.ndarray | None:
    texts = list(column.values.values())
    for form in (_ISO_DATE, _SHORT_DATE, _WORDED_DATE):
        if sum(form.fullmatch(text) is not None for text in texts[:50]) > len(texts[:50]) / 2:
            break
    else:
        return None
    matches = dict(zip(column.values, map(form.fullmatch, texts), strict=True))
    if form is _SHORT_DATE:
        dayfirst = _day_comes_first(column, {i: match for i, match in matches.items() if match}, dayfirst)
    layout = "ISO8601" if form is _ISO_DATE else "mixed"
    dates = pd.to_datetime(
        texts, format=layout, dayfirst=form is _SHORT_DATE and bool(dayfirst), utc=True, errors="coerce"
    )
    for (i, match), invalid in zip(matches.items(), dates.isna(), strict=True):
        if invalid or not match:
            column.refuse(i, "which holds dates. Mend it, empty the cell, or leave the column out with `drop`.")
    return column.spread(dates.tz_localize(None).to_numpy(), np.datetime64("NaT", "s"))


def _day_comes_first(column: _Column, matches: dict[int, re.Match[str]], dayfirst: bool | None) -> bool:
    days_first = [i for i, match in matches.items() if int(match[1]) > 12]
    days_second = [i for i, match in matches.items() if int(match[3]) > 12]
    if dayfirst is None and not days_first and not days_second:
        column.refuse(min(matches), "where the day could come first or second. Give dayfirst=True or dayfirst=False.")
    dayfirst = bool(days_first) if dayfirst is None else dayfirst
    if misfits := days_second if dayfirst else days_first:
        column.refuse(
            misfits[0], f"where the day comes {'first' if dayfirst else 'second'}. Write the dates in one way."
        )
    return dayfirst


def _refuse_spoilt_numbers(column: _Column) -> None:
    """Numbers with a few stray words among them must not pass for categories."""
    counts = np.bincount(column.codes)
    mark = max(
        _NUMBER, key=lambda mark: sum(counts[i] for i, text in column.values.items() if _NUMBER[mark].fullmatch(text))
    )
    strays = [i for i, text in column.values.items() if not _NUMBER[mark].fullmatch(text)]
    decorated = sum(_DECORATED.fullmatch(text) is not None for text in column.values.values())
    if counts[strays].sum() <= counts[list(column.values)].sum() / 2 or decorated > max(20, len(column.values) / 2):
        column.refuse(
            strays[0],
            "which holds numbers. Mend it or empty the cell; or name the column in `drop`, "
            "or in `text` if it holds categories.",
        )
