"""Rows that were copied, which would leak across a split, told apart from rows that repeat by chance."""

import numpy as np
import pandas as pd

from overparam.numerics import Array


def copied_rows(inputs: pd.DataFrame, labels: Array) -> Array | None:
    """A number for each row that it shares with its copies, or None if the repeats are honest or absent.

    Repeats are honest in a table of few distinct values. Any of three signs shows one: its inputs would often meet
    by chance if the columns were independent; equal inputs often have different labels; or each row recurs many times.
    """
    by_inputs = pd.util.hash_pandas_object(inputs, index=False).to_numpy()
    by_label = pd.util.hash_pandas_object(pd.DataFrame(labels), index=False).to_numpy()
    rows, distinct = pd.factorize(by_inputs * np.uint64(1_000_003) + by_label)
    if (pairs := _equal_pairs(rows)) == 0:
        return None
    everything = len(rows) * (len(rows) - 1) / 2
    meetings = [_equal_pairs(pd.factorize(column, use_na_sentinel=False)[0]) for _, column in inputs.items()]
    by_chance = everything * np.prod(np.divide(meetings, everything))
    disagreeing = _equal_pairs(pd.factorize(by_inputs)[0]) - pairs
    honest = by_chance > 0.2 * pairs or disagreeing > 0.5 * pairs or len(rows) > 20 * len(distinct)
    return None if honest else rows


def _equal_pairs(codes: Array) -> float:
    counts = np.bincount(codes).astype(float)
    return float(counts @ (counts - 1) / 2)


def merge_groups(first: Array, second: Array) -> Array:
    """The finest grouping of rows that splits no group of either kind."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = first.max() + second.max() + 2
    links = coo_array((np.ones(len(first)), (first, second + first.max() + 1)), shape=(size, size))
    return pd.factorize(connected_components(links, directed=False)[1][first])[0]
