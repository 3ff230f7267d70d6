"""Rows that were copied, which would leak across a split, told apart from rows that honestly repeat."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from overparam.numerics import Array
from overparam.sources.table.inputs import Inputs

_OFTEN = 20
"""A row that recurs more often than this was hardly duplicated by accident."""

_MOST_COMMON_VALUES = 5
"""A few rows that recur so often are common values, such as every sensor at rest. Many of them are oversampling."""


def equal_rows(input_hashes: Array, labels: Array) -> Array:
    """A number for each row, from 0 in order of appearance, that it shares with those of equal inputs and labels."""
    by_label = pd.util.hash_pandas_object(pd.DataFrame(labels), index=False).to_numpy()
    hashes = input_hashes * np.uint64(1_000_003) + by_label
    in_order = np.sort(hashes)  # which shows that none repeat several times sooner than numbering them does
    return pd.factorize(hashes)[0] if np.any(in_order[1:] == in_order[:-1]) else np.arange(len(hashes))


def copied_rows(inputs: Inputs, input_hashes: Array, labels: Array, are_copies: bool | None) -> Array | None:
    """A number for each row that it shares with its copies, or None if there are none.

    `are_copies` is the user's word on the repeats. Without it they are honest unless they are plainly copies.
    """
    rows = equal_rows(input_hashes, labels)
    if are_copies is None and rows.max() + 1 < len(rows):
        by_inputs = pd.factorize(input_hashes)[0]
        often = np.bincount(by_inputs) > _OFTEN
        common = often[by_inputs] & (often.sum() <= _MOST_COMMON_VALUES)
        are_copies = _are_plainly_copies(rows[~common], by_inputs[~common], inputs.chances_of_meeting())
        rows = pd.factorize(np.where(common, -1 - np.arange(len(rows)), rows))[0]
    return rows if are_copies and rows.max() + 1 < len(rows) else None


def _are_plainly_copies(rows: Array, by_inputs: Array, chances: Iterable[float]) -> bool:
    """Not if the table has few distinct values. Any of three signs shows that.

    Rows recur often on average; or equal inputs have different labels in over a third of their pairs; or, if the
    columns were independent, chance alone would explain a fifth of the equal pairs. Dependent columns meet more often.
    """
    pairs = _equal_pairs(rows)
    if not pairs or len(rows) > _OFTEN * len(np.unique(rows)) or _equal_pairs(by_inputs) > 1.5 * pairs:
        return False
    by_chance = len(rows) * (len(rows) - 1) / 2
    return any((by_chance := by_chance * chance) <= 0.2 * pairs for chance in chances)


def _equal_pairs(codes: Array) -> float:
    counts = np.bincount(codes).astype(float)
    return float(counts @ (counts - 1) / 2)


def merge_groups(first: Array | None, second: Array | None) -> Array | None:
    """The finest grouping of rows that splits no group of either kind."""
    if first is None or second is None:
        return second if first is None else first
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = first.max() + second.max() + 2
    links = coo_array((np.ones(len(first)), (first, second + first.max() + 1)), shape=(size, size))
    return pd.factorize(connected_components(links, directed=False)[1][first])[0]
