"""Splits in time: train on the past, and test on the latest fifth of the table.

One cut serves every size and every round, so that a learning curve is not mixed up with how hard each period is.
"""

import numpy as np

from overparam.numerics import Array
from overparam.sources.table.splits import TRAINING_SHARE, Layout, Splitter

_STRETCHES = 16
"""The blocks of the past, and of the future, are this many unbroken stretches. Neighbours in time have like errors, so
a stretch must be long; with fewer, their spread would say too little."""


class TimeSplitter(Splitter):
    """`times` counts each row's moment from 0. Rows of one moment are on one side of the cut."""

    in_time = True

    def __init__(self, rows: int, groups: Array | None, copies: Array | None, times: Array) -> None:
        super().__init__(rows, groups, copies)
        self._times = times
        so_far = np.cumsum(np.bincount(times))[:-1]
        self._is_future = times > np.argmin(np.abs(so_far - int(TRAINING_SHARE * rows)))
        self._set_members(np.flatnonzero(~self._is_future))
        # A group with rows on both sides can be trained on or tested on, but not both. Each draw tests a fifth of them.
        reaches_future = np.bincount(self.groups[self._is_future], minlength=self.group_count) > 0
        self._spanning = np.flatnonzero(reaches_future & (self._sizes > 0))
        self._reserved = int(np.ceil((1 - TRAINING_SHARE) * len(self._spanning)))
        largest = self._spanning[np.argsort(-self._sizes[self._spanning], kind="stable")[: self._reserved]]
        sure = np.delete(self._sizes, largest)
        self._rising_sizes = np.sort(sure[sure > 0])

    def blocks(self, most: int) -> Array:
        blocks = np.zeros(self.rows, int)
        for side, rows in enumerate([np.flatnonzero(~self._is_future), np.flatnonzero(self._is_future)]):
            start = np.full(self.group_count, np.inf)  # a group stays whole, at its first moment on this side
            np.minimum.at(start, self.groups[rows], self._times[rows])
            moments = start[self.groups[rows]]
            if len(self._spanning) > self.group_count / 2:  # groups that last throughout are what varies
                moments = self._ranks[self.groups[rows]]
            blocks[rows] = side * _STRETCHES + np.searchsorted(np.sort(moments), moments) * _STRETCHES // len(rows)
        return blocks

    def most_samples(self, sets: int) -> int:
        sizes = self._rising_sizes
        by_rows = sizes.sum() // sets - (sizes.max(initial=1) - 1 if sets > 1 else 0)
        return int(max(by_rows, sizes[: len(sizes) // sets].sum()))

    def _why_so_few(self) -> str:
        return f", of which {len(self._members):,} come before its test period"

    def split(self, layout: Layout, rng: np.random.Generator, fold: int = 0) -> tuple[list[Array], Array]:
        """A model that validates itself, as a search does, gets its rows in order."""
        training, free = super().split(layout, rng, fold)
        return [rows[np.argsort(self._times[rows], kind="stable")] for rows in training], free

    def _stratifies(self, layout: Layout) -> bool:
        return False

    def _shuffle(self, layout: Layout, rng: np.random.Generator) -> Array:
        usable = self._sizes > 0
        usable[rng.choice(self._spanning, self._reserved, replace=False)] = False
        return rng.permutation(np.flatnonzero(usable))

    def _free_of(self, groups: Array) -> Array:
        return self._is_future & ~np.isin(self.groups, groups, kind="table")

    def split_once(self, samples: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Rows of the past or, if it has too few, the earliest of the table."""
        order = self.distinct_first(np.arange(self.rows), rng)
        order = order[np.argsort(np.where(self._is_future, self._times, 0)[order], kind="stable")]
        chosen = np.sort(order[:samples])
        later = rng.permutation(np.flatnonzero(self._is_future & (self._times > self._times[chosen].max())))
        return chosen, later[~np.isin(self.groups[later], self.groups[chosen])]
