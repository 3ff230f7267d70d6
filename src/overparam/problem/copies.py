"""Rows that were copied, which would leak across a split, told apart from rows that repeat by chance."""

import numpy as np
import pandas as pd

from overparam.numerics import Array


def copied_rows(inputs: pd.DataFrame, labels: Array) -> Array | None:
    """A number for each row that it shares with its copies, or None if the repeats are honest or absent.

    Repeats are honest in a table of few distinct values: there rows would often meet by chance if its columns
    were independent, or rows with equal inputs often differ in their label.
    """
    by_inputs = pd.util.hash_pandas_object(inputs, index=False).to_numpy()
    by_label = pd.util.hash_pandas_object(pd.DataFrame(labels), index=False).to_numpy()
    rows, _ = pd.factorize(by_inputs * np.uint64(1_000_003) + by_label)
    pairs = _equal_pairs(rows)
    if pairs == 0:
        return None
    everything = len(rows) * (len(rows) - 1) / 2
    shares = [_equal_pairs(pd.factorize(column, use_na_sentinel=False)[0]) / everything for _, column in inputs.items()]
    same_label = _equal_pairs(pd.factorize(by_label)[0]) / everything
    independent = everything * np.prod(shares) * same_label
    disagreeing = _equal_pairs(pd.factorize(by_inputs)[0]) - pairs
    few_kinds = pairs > 0.05 * everything
    by_chance = independent > 0.2 * pairs or (disagreeing > 0.2 * pairs and same_label * (pairs + disagreeing) > 0.2 * pairs)
    return None if few_kinds or by_chance else rows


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
