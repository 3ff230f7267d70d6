"""Columns of numbers, with either decimal mark, thousands marks, and one currency or unit."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from overparam.tables.column import Column, Conventions, Text, is_filled, matches, null_where, spread_sample


def _pattern(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands} '’][0-9]{{3}})+"
    indian = rf"[1-9][0-9]?(?:[{thousands}][0-9]{{2}})+[{thousands}][0-9]{{3}}"  # 12,34,567
    digits = rf"(?:{grouped}|{indian}|[0-9]+)(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return rf"[+-]?(?:(?:{digits})(?:e[+-]?[0-9]+)?|inf|infinity)"


NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}
"""A number's pattern, under each decimal mark."""
ANY_NUMBER = "|".join(NUMBER.values())
_COMPILED = {mark: re.compile(pattern, re.IGNORECASE) for mark, pattern in NUMBER.items()}

_CURRENCY = r"[A-Z]{0,2}\p{Sc}|[A-Z]{3} |kr\.? |Rs\.? ?"
UNIT = r"[\pL\p{Sc}%‰°][^\s0-9]{0,7}"
"""It starts with a letter or a sign of its own, so the ² of 10² is none."""
_WITH_UNIT = rf"^(?P<sign>[+-]?)(?P<before>{_CURRENCY})? ?(?P<number>[+-]?[0-9.,][0-9.,'’ ]*?) ?(?P<after>{UNIT})?$"


def is_number(cell: str) -> bool:
    text = cell.strip().replace("−", "-").replace("\xa0", " ").replace("\u202f", " ")
    return any(pattern.fullmatch(text) for pattern in _COMPILED.values())


def loose_value(cell: str) -> float:
    """The value of a cell that `is_number`, with a point as the decimal mark if it can be."""
    text = re.sub(r"[\s'’]", "", cell).replace("−", "-")
    is_point = _COMPILED["."].fullmatch(text) or not _COMPILED[","].fullmatch(text)
    return float(text.replace(",", "") if is_point else text.replace(".", "").replace(",", "."))


class Numbers:
    """A column of numbers whose decimal mark may still be open.

    Attributes:
        marks: The decimal marks under which the most cells are numbers. It is empty if no cell has a mark.
    """

    def __init__(self, text: Text, marks: set[str], plain: Text | None = None, unit: str = "") -> None:
        self._text, self.marks, self._plain, self._unit = text, marks, plain, unit

    @classmethod
    def if_plain(cls, text: Text) -> "Numbers | None":
        """The quick way through the usual column: digits, and at most a decimal mark that its first cells prove."""
        first = [cell for cell in text[:30].to_pylist() if cell]
        mark, other = ",." if any("," in cell for cell in first) else ".,"
        if not all(map(_COMPILED[mark].fullmatch, first[:3])) or (mark == "," and _holds(text, ".")):
            return None
        try:
            plain = (text if mark == "." else pc.replace_substring(text, ",", ".")).cast(pa.float64())
        except pa.ArrowInvalid:
            return None
        if any(mark in cell and not _COMPILED[other].fullmatch(cell) for cell in first):
            return cls(text, {mark}, plain)
        return None if _holds(text, mark) else cls(text, set(), plain)

    @classmethod
    def of(cls, text: Text) -> "Numbers":
        text, unit = without_unit(text)
        counts = {mark: matches(text, pattern).sum() for mark, pattern in NUMBER.items()}
        marks = {mark for mark, count in counts.items() if count == max(counts.values())}
        if len(marks) == 2 and not _marked(text).any():
            marks = set()
        return cls(text, marks, unit=unit)

    def read(self, conventions: Conventions) -> Column:
        mark = self._decimal_mark(conventions)
        column = Column(None, f"numbers with decimal={mark!r}" if mark == "," or self.marks == {","} else "numbers")
        if self._plain is not None and self.marks <= {mark}:
            column.values = self._plain.to_numpy()
        else:
            fits = matches(self._text, NUMBER[mark or "."])
            column.values = _values(null_where(self._text, ~fits), mark or ".")
            column.strays = np.flatnonzero(is_filled(self._text) & ~fits)
        if self._unit:
            column.notes.append(f"is in {self._unit}, which was taken off its numbers")
        if len(self.marks) == 2 and not conventions.options.decimal:
            row = int(_marked(self._text).argmax())
            if mark is None:
                column.question = row, "where the mark could be decimal or part thousands. Give decimal='.' or ','"
            elif mark not in (cell := self._text[row].as_py()):
                column.notes.append(f"has thousands marks, as other columns show: {cell} is {column.values[row]:.0f}")
        return column

    def _decimal_mark(self, conventions: Conventions) -> str | None:
        if conventions.options.decimal:
            return conventions.options.decimal
        if len(self.marks) < 2:
            return min(self.marks, default=".")
        if conventions.decimals:
            return min(conventions.decimals) if len(conventions.decimals) == 1 else None
        # With nothing else to go by, points are decimal between commas, and never taken on trust between semicolons.
        # Between tabs or spaces they are if every number has one, as a count in thousands hardly would.
        numbers = null_where(self._text, ~matches(self._text, ANY_NUMBER)).drop_null()
        if _holds(numbers, ",") or conventions.separator == ";":
            return None
        return "." if conventions.separator == "," or _marked(numbers).all() else None


def _holds(text: Text, mark: str) -> bool:
    return bool(pc.any(pc.match_substring(text, mark)).as_py())


def _marked(text: Text) -> np.ndarray:
    """Which cells are numbers with a point or a comma."""
    return matches(text, r".*[.,].*") & matches(text, ANY_NUMBER)


def _values(text: Text, mark: str) -> np.ndarray:
    digits = pc.replace_substring_regex(text, f"[{'.' if mark == ',' else ','} '’]", "")
    return pc.replace_substring(digits, ",", ".").cast(pa.float64()).to_numpy()


def without_unit(text: Text) -> tuple[Text, str]:
    """The cells with plain signs and spaces, and without the unit that most of them share; and that unit.

    A cell in another unit keeps it, and so is no number. Nor is a bare one, unless it is 0 or the unit is a currency.
    """
    if not pc.all(pc.string_is_ascii(text)).as_py():
        # Wide digits and fixed spaces become plain ones. That would also turn 10² into 102, and 1½ into 11⁄2.
        text = pc.if_else(matches(text, r".*\p{No}.*"), text, pc.utf8_normalize(text, "NFKC"))
        text = pc.replace_substring_regex(text, "[−–]", "-")
    if _holds(text, "("):  # accountants write a loss in brackets
        text = pc.replace_substring_regex(text, rf"^({_CURRENCY})? ?\(([^()]*[0-9][^()]*)\)$", r"-\1\2")
    if pc.any(pc.ends_with(text, "-")).as_py():  # or with the sign last
        text = pc.replace_substring_regex(text, r"^([0-9.,]*[0-9])-$", r"-\1")
    sample = pc.unique(spread_sample(text))
    units = _units(pc.extract_regex(sample, _WITH_UNIT)).to_pylist()
    unit = max(set(units) - {None, "|"}, key=units.count, default=None)
    if unit is None or units.count(unit) <= len(sample) / 2:
        return text, ""
    parts = pc.extract_regex(text, _WITH_UNIT)
    bare = pc.binary_join_element_wise(pc.struct_field(parts, "sign"), pc.struct_field(parts, "number"), "")
    name = unit.replace("|", "")
    is_bare = matches(text, ANY_NUMBER) & ~matches(text, r"[0.,]+")
    others = (
        text
        if matches(pa.chunked_array([[name + " "]]), rf"(?:{_CURRENCY}) ?")[0]
        else pc.if_else(is_bare, "no unit", text)
    )
    return pc.if_else(pc.equal(_units(parts), unit).fill_null(False), bare, others), name.strip()


def _units(parts: pa.ChunkedArray) -> Text:
    """What stands before and after each number, with a bar between."""
    before, after = (pc.utf8_trim_whitespace(pc.struct_field(parts, name)) for name in ("before", "after"))
    return pc.binary_join_element_wise(before, after, "|")
