"""Columns of dates, and of times of day."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from overparam.tables.column import Column, Conventions, Text, is_filled, matches

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
_CLOCK = (
    r"(?P<hour>\d{1,4}):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d+))?)? ?(?P<half>[ap]\.?m\.?)?"
)
_TIME = rf"(?:[ T,]+{_CLOCK} ?(?:z|utc|gmt)?(?:(?P<zone>[+-]\d\d):?(?P<zone_minute>\d\d)?| [a-z]{{3,4}})?)?"
_FORMS = (
    rf"(?P<year>\d{{4}})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?){_TIME}",
    rf"(?P<first>\d\d?)[-/.] ?(?P<middle>\d\d?)[-/.] ?(?P<year>\d{{4}}|\d\d){_TIME}",
    rf"{_WEEKDAY}(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[ -]?{_MONTH},?[ -]?(?P<year>\d{{4}}|\d\d){_TIME}",
    rf"{_WEEKDAY}{_MONTH}[ -](?P<day>\d\d?)(?:st|nd|rd|th)?,?[ -](?P<year>\d{{4}}){_TIME}",
)

_LATEST_SHORT_YEAR = 2049
"""The latest of a column's two-digit years is taken to be no later. It is fixed, so that no result depends on today."""


def is_moment(cell: str) -> bool:
    return any(re.fullmatch(form, cell.strip(), re.IGNORECASE) for form in (*_FORMS, _CLOCK))


def is_placeholder(dates: np.ndarray) -> np.ndarray:
    """Databases write 9999-12-31 for "not yet", and 0001-01-01 for "never"."""
    return (dates >= np.datetime64("9000")) | (dates < np.datetime64("0002"))


class _Parts:
    """The named parts of a pattern, in each of a column's distinct cells."""

    def __init__(self, text: Text, pattern: str) -> None:
        self.distinct = pc.unique(text.drop_null())
        self._places = pc.index_in(text, self.distinct).fill_null(-1).to_numpy()
        self._found = pc.extract_regex(self.distinct, f"(?i)^{pattern}$")
        self.fits = is_filled(self._found)

    def __contains__(self, name: str) -> bool:
        return self._found.type.get_field_index(name) >= 0

    def text(self, name: str) -> Text:
        return pc.utf8_lower(pc.struct_field(self._found, name).fill_null(""))

    def number(self, name: str, prefix: str = "0") -> np.ndarray:
        """A part that is missing is 0."""
        digits = pc.binary_join_element_wise(prefix, pc.utf8_ltrim(self.text(name), "+-"), "")
        return digits.cast(pa.float64()).to_numpy()

    def time_of_day(self) -> np.ndarray:
        hour, half = self.number("hour"), self.text("half")
        hour = np.where(matches(half, ".+"), hour % 12 + 12 * matches(half, "p.*"), hour)
        seconds = 3600 * hour + 60 * self.number("minute") + self.number("second") + self.number("fraction", "0.")
        if "zone" in self:
            east = np.where(matches(self.text("zone"), "-.*"), -1, 1)
            seconds -= east * (3600 * self.number("zone") + 60 * self.number("zone_minute"))
        return np.round(seconds * 1e6).astype("timedelta64[us]")

    def first_row(self, chosen: np.ndarray) -> int:
        return int(np.append(chosen, False)[self._places].argmax())

    def column(self, kind: str, values: np.ndarray, is_valid: np.ndarray) -> Column:
        """From an entry for each distinct cell to one for each row."""
        gap = np.full(1, "NaT", values.dtype)
        spread = np.append(np.where(is_valid, values, gap), gap)[self._places]
        return Column(spread, kind, np.flatnonzero(np.append(~is_valid, False)[self._places]))


class Times:
    """Times of day or durations, such as 22:20, 10:20 PM or 1:02:03."""

    def __init__(self, text: Text) -> None:
        self._parts = _Parts(text, _CLOCK)

    @classmethod
    def if_most(cls, text: Text, sample: Text) -> "Times | None":
        return cls(text) if matches(sample, _CLOCK).mean() > 0.5 else None

    def read(self, conventions: Conventions) -> Column:
        parts = self._parts
        has_seconds = matches(parts.text("second"), ".+")
        is_minutes = has_seconds.any() & ~has_seconds & (parts.number("hour") > 24)  # 59:30 beside 1:02:03
        column = parts.column("times as hours:minutes:seconds", parts.time_of_day(), parts.fits & ~is_minutes)
        column.notes.append("holds times as hours:minutes, which count in days")
        return column


class Dates:
    """A column of dates in which the order of day and month may still be open.

    Attributes:
        dayfirsts: The values of `dayfirst` that some cell proves.
    """

    def __init__(self, text: Text, form: str) -> None:
        self._parts = parts = _Parts(text, form)
        self._has_short_year = matches(parts.text("year"), r"\d\d")
        self.dayfirsts: set[bool] = set()
        if "first" in parts:
            past_12 = {True: np.sum(parts.number("first") > 12), False: np.sum(parts.number("middle") > 12)}
            self.dayfirsts = {max(past_12, key=past_12.__getitem__)} if any(past_12.values()) else set()

    @classmethod
    def if_most(cls, text: Text, sample: Text) -> "Dates | None":
        return next((cls(text, form) for form in _FORMS if matches(sample, form).mean() > 0.5), None)

    def read(self, conventions: Conventions) -> Column:
        parts = self._parts
        (year, month, day), question = self._year_month_day(conventions)
        is_nought = parts.fits & (year + month + day == 0)  # MySQL's 0000-00-00
        year, notes = year.copy(), []
        if (short := self._has_short_year & ~is_nought).any():
            year[short] = _with_century(year[short])
            notes.append(f"has years of two digits, read as {year[short].min():.0f} to {year[short].max():.0f}")
            if np.ptp(year[short]) > 90:  # under ten unused years do not show where one century ends
                question = question or "whose century is not plain. Write the years with four digits"
        months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
        days = months + (day - 1).astype("timedelta64[D]")
        is_real = parts.fits & (month >= 1) & (month <= 12) & (days.astype(months.dtype) == months)
        dates = days + parts.time_of_day()
        is_gap = is_nought | (is_real & is_placeholder(dates))
        if is_gap.any():
            dates[is_gap] = np.datetime64("NaT", "us")
            notes.append(f"has the placeholder {parts.distinct[is_gap.argmax()]}, which was read as a gap")
        column = parts.column("dates", dates, is_gap | (is_real & (parts.number("hour") <= 24)))
        column.notes, column.question = notes, (parts.first_row(parts.fits), question) if question else None
        return column

    def _year_month_day(self, conventions: Conventions) -> tuple[Any, str | None]:
        """Those three for each distinct cell, and what must be asked if their order is open."""
        parts, options = self._parts, conventions.options
        last = parts.number("year")
        if "first" not in parts:
            named = pc.index_in(parts.text("month"), pa.array(_MONTHS))
            month = parts.number("month") if named.null_count == len(named) else named.fill_null(-1).to_numpy() + 1
            return (last, month, parts.number("day")), None
        first, middle = parts.number("first"), parts.number("middle")
        year_first = self._may_start_with_year(first, middle, last) if options.dayfirst is None else None
        if (options.yearfirst and self._has_short_year.any()) or year_first == "surely":
            return (first, middle, last), None
        proven = {options.dayfirst} - {None} or self.dayfirsts or conventions.dayfirsts
        question = None
        if year_first == "perhaps":
            question = "where the year could come first or last. Give yearfirst=True, or dayfirst=True or False"
        elif len(proven) != 1:
            question = "where the day could come first or second. Give dayfirst=True or dayfirst=False"
        return (last, middle, first) if True in proven else (last, first, middle), question

    def _may_start_with_year(self, first: np.ndarray, middle: np.ndarray, last: np.ndarray) -> str | None:
        """24-01-02 may. So may 24/01/02, but that is rare: a first part that varies more than the last is a day."""
        fits = self._parts.fits
        if not self._has_short_year[fits].all() or np.any(fits & ((middle > 12) | (last > 31) | (last == 0))):
            return None
        if np.any(fits & ((first > 31) | (first == 0))):
            return "surely"
        has_dashes = matches(self._parts.distinct, r"\d+-.*").any()
        return "perhaps" if has_dashes or len(set(first[fits])) <= len(set(last[fits])) else None


def _with_century(years: np.ndarray) -> np.ndarray:
    """Two-digit years as one unbroken run: on a circle of 100, it starts after the longest stretch of unused ones."""
    seen = np.unique(years)
    latest = seen[np.argmax(np.diff(seen, append=seen[0] + 100))]
    return _LATEST_SHORT_YEAR - (_LATEST_SHORT_YEAR - latest) % 100 - (latest - years) % 100
