"""Random splits of a table's rows into disjoint training sets and a test set, with groups kept whole."""

import numpy as np

from overparam.errors import InputError
from overparam.numerics import Array

TRAINING_SHARE = 0.8


class Splitter:
    """`groups` numbers each row's group from 0; `copies` likewise marks rows that are copies of each other."""

    def __init__(self, rows: int, groups: Array | None, copies: Array | None) -> None:
        self.rows = rows
        self.groups = np.arange(rows) if groups is None else groups
        self._members = np.argsort(self.groups, kind="stable")
        self._sizes = np.bincount(self.groups)
        self._rising_sizes = np.sort(self._sizes)
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._is_copy = np.zeros(rows, bool)
        self._spare = 1.0
        if copies is not None:
            self._is_copy[:] = True
            self._is_copy[np.unique(copies, return_index=True)[1]] = False
            self._spare = 1.5 * rows / (copies.max() + 1)

    def most_samples(self, sets: int) -> int:
        """The largest size at which every shuffle of the groups gives `sets` training sets and a test set."""
        by_rows = (self.rows - 1) // sets - (self._rising_sizes[-1] - 1)
        by_groups = self._rising_sizes[: (len(self._sizes) - 1) // sets].sum()
        return int(min(int(TRAINING_SHARE * self.rows) // sets, max(by_rows, by_groups)))

    def require(self, samples: int) -> None:
        if samples > self.most_samples(1):
            grouped = (
                f" in {len(self._sizes):,} groups" if self.most_samples(1) < int(TRAINING_SHARE * self.rows) else ""
            )
            raise InputError(
                f"samples={samples}, but the table has {self.rows:,} rows{grouped}. Test error needs samples <= "
                f"{self.most_samples(1):,}; bias and variance need samples <= {self.most_samples(2):,}."
            )

    def split(self, rng: np.random.Generator, sets: int, samples: int) -> tuple[list[Array], Array]:
        """`sets` training sets of `samples` rows, and for each row whether it is free to be tested on."""
        # Copies in a training set would move the threshold, so it draws spare rows and takes distinct ones first.
        pool = max(samples, min(int(samples * self._spare), self.most_samples(sets)))
        chosen = rng.choice(len(self._sizes), min(sets * pool, len(self._sizes)), replace=False)
        ends = np.cumsum(self._sizes[chosen])
        first, training, free = 0, [], np.ones(self.rows, bool)
        for _ in range(sets):
            last = int(np.searchsorted(ends, (ends[first - 1] if first else 0) + pool)) + 1
            rows = self._rows_of(chosen[first:last])
            training.append(self.distinct_first(rows, rng)[:samples])
            first, free[rows] = last, False
        return training, free

    def distinct_first(self, rows: Array, rng: np.random.Generator) -> Array:
        """`rows` shuffled, with the copies last."""
        rows = rng.permutation(rows)
        return rows[np.argsort(self._is_copy[rows], kind="stable")]

    def _rows_of(self, groups: Array) -> Array:
        sizes = self._sizes[groups]
        shifts = self._starts[groups] - (np.cumsum(sizes) - sizes)
        return self._members[np.repeat(shifts, sizes) + np.arange(sizes.sum())]
