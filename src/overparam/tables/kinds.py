"""Whether a column of text holds numbers, dates, times or categories."""

import re
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from overparam.tables.categories import Categories
from overparam.tables.column import (
    GAPS,
    GAPS_AMONG_VALUES,
    Column,
    Conventions,
    Text,
    is_gap,
    matches,
    spread_sample,
    without_gaps,
)
from overparam.tables.dates import Dates, Times, is_moment
from overparam.tables.numbers import ANY_NUMBER, UNIT, Numbers, is_number, loose_value, without_unit
from overparam.tables.options import Options

_BOUND = r"[<>≤≥]=? ?[0-9.,]+|[0-9.,]+ ?(?:\+|(?:or )?(?:more|less)|plus)|[0-9.,]+ ?(?:-|to) ?[0-9.,]+"
"""Such as <0.1, 3+ and 5-9."""
_NEARLY_A_NUMBER = rf"[(<>≤≥~]?=? ?[+-]?\p{{Sc}}? ?[0-9.,]*[0-9] ?(?:{UNIT}|[-+*)\p{{No}}]+)?"
"""Such as <0.1, 12 kg, 3.2* and 10²."""
_AMOUNT = re.compile(r"[-(]?(?:[A-Z]{0,2}[^\w\s]|[A-Z]{3} )? ?[-(]?\d[\d.,'\s]*[^\d\s;|]{0,8}")
"""A number with a currency or a unit."""
_FEW = 20
"""This many different values serve well enough as categories."""
_LONG = 10_000
"""Rows. In a longer column, Arrow's work outweighs Python's, so threads help."""


def read_columns(
    cells: Mapping[str, Text], as_text: Collection[str], separator: str, options: Options
) -> dict[str, Column]:
    """Read each column as its kind. Those named in `as_text` are categories, whatever they look like."""
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        each = pool.map if any(len(text) > _LONG for text in cells.values()) else map
        kinds = list(each(lambda name: _kind_of(cells[name], name in as_text, options.gap_markers), cells))
        decimals = [mark for kind in kinds if isinstance(kind, Numbers) and len(kind.marks) == 1 for mark in kind.marks]
        dayfirsts = [order for kind in kinds if isinstance(kind, Dates) for order in kind.dayfirsts]
        conventions = Conventions(options, separator, frozenset(decimals), frozenset(dayfirsts))
        columns = dict(zip(cells, each(lambda kind: kind.read(conventions), kinds), strict=True))
    for column in columns.values():
        settle_special_numbers(column, options)
    return columns


def settle_special_numbers(column: Column, options: Options) -> None:
    """An infinity is a stray, and the user's gap marker -999 is one however it is spelled."""
    if isinstance(column.values, np.ndarray) and column.values.dtype.kind == "f":
        is_gap = is_infinite = np.isinf(column.values)
        if markers := [loose_value(marker) for marker in options.gap_markers if is_number(marker)]:
            is_marker = np.isin(column.values, markers)
            is_gap, is_infinite = is_infinite | is_marker, is_infinite & ~is_marker
        if is_gap.any():
            column.values = np.where(is_gap, np.nan, column.values)
            column.strays = np.union1d(column.strays, np.flatnonzero(is_infinite))


def kind_of_cell(cell: str) -> str:
    """One of gap, number, amount, moment and word, by the look of this cell alone."""
    if is_gap(cell):
        return "gap"
    if is_number(cell):
        return "number"
    return "moment" if is_moment(cell) else "amount" if _AMOUNT.fullmatch(cell.strip()) else "word"


def _kind_of(cells: Text, is_text: bool, gaps: list[str]) -> Numbers | Dates | Times | Categories:
    if is_text:
        return Categories(without_gaps(cells, [*GAPS, *gaps]), is_declared=True)
    if numbers := Numbers.if_plain(cells):
        return numbers
    text = without_gaps(cells, [*GAPS_AMONG_VALUES, *gaps])
    if numbers := Numbers.if_plain(text):
        return numbers
    sample = spread_sample(text)
    if moments := Dates.if_most(text, sample) or Times.if_most(text, sample):
        return moments
    bare, _ = without_unit(sample)
    are_numbers = matches(bare, ANY_NUMBER)
    if _holds_numbers(bare, are_numbers):
        return Numbers.of(text)
    note = None
    if are_numbers.mean() > 0.1 or matches(bare, _NEARLY_A_NUMBER).mean() > 0.5:
        note = f"was read as categories, since it has cells such as {sample[int(are_numbers.argmin())].as_py()!r}"
    return Categories(without_gaps(cells, [*GAPS, *gaps]), note=note)


def _holds_numbers(sample: Text, are_numbers: np.ndarray) -> bool:
    """Numbers with some stray cells among them must not pass for categories, nor the other way round."""
    if are_numbers.all():
        return True
    numbers, others = sample.filter(are_numbers), sample.filter(~are_numbers)
    distinct_numbers, distinct_others = (pc.count_distinct(part).as_py() for part in (numbers, others))
    if matches(numbers, "[0-9]+").all():
        is_binned = distinct_numbers + distinct_others <= _FEW and matches(others, _BOUND).mean() > 0.5  # 0, 1, 2, 3+
        are_codes = distinct_others > _FEW and matches(others, r"\pL.*[0-9].*").mean() > 0.5  # 113803 and PC 17599
        if is_binned or are_codes:
            return False
    if are_numbers.mean() >= 0.5 or distinct_numbers > max(5, 2 * distinct_others):
        return True
    nearly = sample.filter(are_numbers | matches(sample, _NEARLY_A_NUMBER))
    has_fractions = not matches(numbers, "[+-]?[0-9]+").all()
    return len(nearly) > len(sample) / 2 and (has_fractions or pc.count_distinct(nearly).as_py() > _FEW)
