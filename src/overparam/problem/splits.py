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
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._is_copy = np.zeros(rows, bool)
        self._spare = 1.0
        if copies is not None:
            self._is_copy[:] = True
            self._is_copy[np.unique(copies, return_index=True)[1]] = False
            self._spare = 1.5 * rows / (copies.max() + 1)

    def most_samples(self, sets: int) -> int:
        """The largest size at which every shuffle of the groups gives `sets` training sets and a test set."""
        by_rows = (self.rows - 1) // sets - (self._sizes.max() - 1)
        by_groups = np.sort(self._sizes)[: (len(self._sizes) - 1) // sets].sum()
        return int(min(int(TRAINING_SHARE * self.rows) // sets, max(by_rows, by_groups)))

    def require(self, samples: int) -> None:
        if samples > self.most_samples(1):
            grouped = f" in {len(self._sizes):,} groups" if self.most_samples(1) < int(TRAINING_SHARE * self.rows) else ""
            raise InputError(
                f"samples={samples}, but the table has {self.rows:,} rows{grouped}. Test error needs samples <= "
                f"{self.most_samples(1):,}; bias and variance need samples <= {self.most_samples(2):,}."
            )

    def split(self, rng: np.random.Generator, sets: int, samples: int, tests: int) -> tuple[list[Array], Array]:
        """`sets` training sets of `samples` rows, and about `tests` other rows if there are that many."""
        # Copies in a training set would move the threshold, so it draws spare rows and takes distinct ones first.
        pool = max(samples, min(int(samples * self._spare), self.most_samples(sets)))
        wanted = sets * pool + tests + sets
        chosen = rng.choice(len(self._sizes), min(wanted, len(self._sizes)), replace=False)
        ends = np.cumsum(self._sizes[chosen])
        first, training = 0, []
        for _ in range(sets):
            last = int(np.searchsorted(ends, (ends[first - 1] if first else 0) + pool)) + 1
            training.append(self.distinct_first(self._rows_of(chosen[first:last]), rng)[:samples])
            first = last
        last = int(np.searchsorted(ends, ends[first - 1] + tests)) + 1
        return training, rng.permutation(self._rows_of(chosen[first:last]))[:tests]

    def distinct_first(self, rows: Array, rng: np.random.Generator) -> Array:
        """`rows` shuffled, with the copies last."""
        rows = rng.permutation(rows)
        return rows[np.argsort(self._is_copy[rows], kind="stable")]

    def _rows_of(self, groups: Array) -> Array:
        sizes = self._sizes[groups]
        shifts = self._starts[groups] - (np.cumsum(sizes) - sizes)
        return self._members[np.repeat(shifts, sizes) + np.arange(sizes.sum())]
