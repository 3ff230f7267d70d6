"""Rows that sum up the others: totals, subtotals and averages, with a label in any language or with none.

A row is one if its numbers equal the sums or means of the rows above it more closely than a sample's would by chance.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from overparam.tables.column import Column, matches
from overparam.tables.rows import Body

TOTAL = r"(?:grand |sub-? ?)?(?:totals?|sum|mean|average|avg\.?|summe|gesamt|totale|totaal|somme|suma|soma):?"
"""A label that is believed under a table, even if its numbers do not add up."""
_STATISTIC = r"median|min(?:imum)?|max(?:imum)?|count|n|s\.?d\.?|st(?:d|andard)?\.? ?(?:dev\w*\.?)?|var(?:iance)?"
"""These are believed only beside a total or a mean: Max is a name too."""
_MENTION = rf".*\b(?:{TOTAL}|zwischensumme|sous-total)\b.*"

_LAST_ROWS = 8
"""Rows with no label are tried if they are the first, or among this many last ones."""
_MOST_LABELLED = 10_000
_CHANCE, _CHANCE_IF_LABELLED = 1e-4, 0.01
"""A row is left out if a sample would match so well less often than this. Labelled rows share the second."""


@dataclass
class _Tally:
    """Each column's sum and count, over some rows."""

    sums: np.ndarray
    counts: np.ndarray

    def __add__(self, other: "_Tally") -> "_Tally":
        return _Tally(self.sums + other.sums, self.counts + other.counts)


def find_totals(body: Body, columns: Mapping[str, Column], is_sample: np.ndarray) -> list[int]:
    """Those rows, among the ones that are still taken for samples."""
    rows = np.flatnonzero(is_sample)
    numbers = [column.values for column in columns.values() if column.kind.startswith("numbers")]
    if len(rows) < 3 or not numbers:
        return []
    labelled = _labelled_rows(columns, is_sample)
    found = _found_by_numbers(numbers, np.union1d(labelled, [rows[0], *rows[-_LAST_ROWS:]]), set(labelled))
    return sorted({*found, *_found_by_label(body, columns, rows[-_LAST_ROWS:], found)})


def _labelled_rows(columns: Mapping[str, Column], is_sample: np.ndarray) -> np.ndarray:
    """Rows that mention a total or have a stray cell; and last rows with a level of their own, or only numbers."""
    last = np.flatnonzero(is_sample)[-_LAST_ROWS:]
    rows = [column.strays for column in columns.values()]
    if others := [column.values for column in columns.values() if not column.kind.startswith("numbers")]:
        rows.append(last[np.all([pd.isna(values[last]) for values in others], axis=0)])
    for values in (values for values in others if isinstance(values, pd.Categorical)):
        codes = values.codes.astype(int) + 1  # a gap is 0
        if len(values.categories) <= len(codes) / 3:
            rows.append(last[np.bincount(codes)[codes[last]] == 1])
        mentions = matches(pa.chunked_array([pa.array(values.categories, pa.string())]), _MENTION)
        if mentions.any():
            rows.append(np.flatnonzero(np.append(False, mentions)[codes]))
    found = np.unique(np.concatenate(rows))
    return found[is_sample[found]][-_MOST_LABELLED:]


def _found_by_label(body: Body, columns: Mapping[str, Column], last_rows: np.ndarray, found: list[int]) -> list[int]:
    """The unbroken run of labelled rows that ends the table, if one of them is a total or a mean."""
    run, has_total = [], False
    for row in reversed(last_rows.tolist()):
        labels = [cell for cell in body.row(row).filled if re.fullmatch(f"{TOTAL}|{_STATISTIC}", cell, re.IGNORECASE)]
        levels = [column.values for column in columns.values() if labels and column.kind == "categories"]
        common = {values[row] for values in levels if np.sum(values.codes == values.codes[row]) > 1}
        labels = [label for label in labels if label not in common]
        if row not in found and not labels:
            break
        run.append(row)
        has_total |= row in found or any(re.fullmatch(TOTAL, label, re.IGNORECASE) for label in labels)
    return run if has_total else []


def _found_by_numbers(numbers: list[np.ndarray], candidates: np.ndarray, labelled: set[int]) -> list[int]:
    """Go down the table. A subtotal covers the rows since the last one, and a total covers all that are samples."""
    cuts = np.union1d(candidates, candidates + 1)
    cuts = cuts[cuts < len(numbers[0])]
    sums, counts = np.array([_sums_and_counts(values, cuts) for values in numbers]).transpose(1, 2, 0)
    nothing = _Tally(np.zeros(len(numbers)), np.zeros(len(numbers)))
    found, so_far, since = [], nothing, nothing
    for row, is_candidate, *tallied in zip(cuts.tolist(), np.isin(cuts, candidates), sums, counts, strict=True):
        stretch = _Tally(*tallied)
        least = _CHANCE_IF_LABELLED / len(labelled) if row in labelled else _CHANCE
        if is_candidate and any(_chance(numbers, slice(row), stretch, above) < least for above in (since, so_far)):
            found.append(row)
            since = nothing
        else:
            so_far, since = so_far + stretch, since + stretch
    first, below = _Tally(sums[0], counts[0]), _Tally(so_far.sums - sums[0], so_far.counts - counts[0])
    return [int(cuts[0]), *found] if _chance(numbers, slice(cuts[0] + 1, None), first, below) < _CHANCE else found


def _sums_and_counts(values: np.ndarray, cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the stretches of a column that start at each cut."""
    with np.errstate(over="ignore", invalid="ignore"):
        sums = np.add.reduceat(values, cuts)
        if not np.isnan(sums).any():
            return sums, np.diff(cuts, append=len(values))
        is_number = ~np.isnan(values)
        return np.add.reduceat(np.where(is_number, values, 0), cuts), np.add.reduceat(is_number, cuts, dtype=int)


def _chance(numbers: list[np.ndarray], rows: slice, own: _Tally, others: _Tally) -> float:
    """Roughly how likely a sample is to come as near as this row to the others' sums or means, judging by `rows`."""
    is_filled = (own.counts > 0) & (others.counts > 0)
    with np.errstate(all="ignore"):
        steps = _last_digit(own.sums)
        off_sum, off_mean = abs(own.sums - others.sums), abs(own.sums - others.sums / others.counts)
        # The parts of a total may have been rounded after it was taken, each by up to half a step.
        is_near = is_filled & ((off_sum <= steps * np.sqrt(others.counts)) | (off_mean <= 0.51 * steps))
    if not is_near.any() or is_near.sum() < is_filled.sum() / 2:
        return 1.0
    chances = np.ones(len(numbers))
    for place in np.flatnonzero(is_near):
        miss = min(off_sum[place], off_mean[place])
        chances[place] = _chance_in_column(numbers[place][rows], own.sums[place], miss, steps[place])
    misses = np.sum(is_filled & ~is_near)
    if np.sum(chances < 1) < misses:
        return 1.0
    has_lone_gap = np.any((own.counts == 0) & (others.counts == others.counts.max()))
    # Each column that misses counts tenfold against it, since any of them might have been the one to match.
    return float(
        np.exp(min(0, np.log(chances).sum() + misses * np.log(10) - has_lone_gap * np.log(others.counts.max())))
    )


def _chance_in_column(others: np.ndarray, value: float, miss: float, step: float) -> float:
    """The larger of the share of cells that are as near, and the window's width over the column's spread."""
    others = others[~np.isnan(others)]
    window, largest = max(miss, step / 2), np.abs(others).max()
    share = np.mean(abs(others - value) <= window)
    # A common value shows nothing. Nor does a near miss at twice the largest, as 64 is after 1, 2, 4, … 32.
    if share > 0.2 or (miss > 0.51 * step and largest < abs(value) < 2.5 * largest):
        return 1.0
    chance = min(1.0, max(share, 2 * window / max(others.std(), abs(value - others.mean()))))
    # A sample is k times as large as any of n others with a chance of 1/(k·n), even if the tail is as long as Zipf's.
    return chance * largest / (abs(value) * len(others)) if abs(value) > largest > 0 else chance


def _last_digit(values: np.ndarray) -> np.ndarray:
    """The worth of each number's last decimal: 0.01 for 3.25, and 1 for 300. Sums are good to nine digits."""
    steps = np.abs(values) * 1e-9
    for decimals in range(9, -1, -1):
        steps = np.where(np.round(values, decimals) == values, np.maximum(10.0**-decimals, steps), steps)
    return steps
