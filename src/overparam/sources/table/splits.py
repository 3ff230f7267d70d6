"""Random splits of a table's rows into disjoint training sets and a test set, with groups kept whole.

A bootstrap would repeat rows, and so move the interpolation threshold. Here the groups are shuffled, the training sets
are dealt from the front, and the rest can be tested on. A row with no group is a group of its own.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from overparam.errors import InputError
from overparam.numerics import Array
from overparam.sources.table.rare_classes import ClassQuota

TRAINING_SHARE = 0.8
"""Of the rows, the most that a draw trains on, as in five-fold cross-validation."""

BLOCKS = 512
"""The most blocks that a table is cut into for its standard errors, which their number leaves about 3% uncertain."""

_MOST_SETS = 4  # more would make a round longer, and its bias hardly surer
_FEWEST_BUNDLES = 128  # in a training set, so that which groups always go together hardly matters
_SHARED_SHUFFLE = 4096  # bundles. Sizes that need no more than this many deal from one and the same shuffle.


@dataclass(frozen=True)
class Layout:
    """How a round cuts up the table.

    Attributes:
        sets, samples: How many training sets a draw has, and of how many rows.
        pool: The rows set aside for each. There are spare ones if some rows are copies.
        folds: Draws in a round. If there are several, each tests its own part of the table, as in cross-validation.
        bundles: Groups are shuffled in this many fixed bundles, each within one block. Whole blocks then go in and
            out of the training sets, which is what shows a block's effect on the fit.
        quota: What a training set must have of each class.
        is_format_1: Whether to shuffle as the rounds in a checkpoint of format 1 were.
    """

    sets: int
    samples: int
    pool: int
    folds: int
    bundles: int
    quota: ClassQuota | None = None
    is_format_1: bool = False

    @property
    def key(self) -> tuple[int, int, int]:
        """Layouts of one table that have the same key give the same splits."""
        return self.samples, self.folds, self.quota.least if self.quota else 0


class Splitter:
    """`groups` numbers each row's group from 0; `copies` likewise marks rows that are copies of each other.

    Attributes:
        training_share: Of the rows, the most that a draw trains on.
        most_sets: The most training sets in a draw.
    """

    in_time = False
    training_share, most_sets = TRAINING_SHARE, _MOST_SETS

    def __init__(self, rows: int, groups: Array | None, copies: Array | None) -> None:
        self.rows = rows
        self.groups = np.arange(rows) if groups is None else groups
        self.group_count = int(self.groups.max()) + 1
        if groups is None:
            self._members = self._starts = self.groups
            self._sizes = self._rising_sizes = np.ones(rows, int)
        else:
            self._set_members(np.arange(rows))
        self._is_copy = np.zeros(rows, bool)
        self._spare = 1.0
        if copies is not None:
            self._is_copy[:] = True
            self._is_copy[np.unique(copies, return_index=True)[1]] = False
            self._spare = 1.5 * rows / (copies.max() + 1)  # half as many again as hold enough distinct rows on average

    def _set_members(self, trainable: Array) -> None:
        self._members = trainable[np.argsort(self.groups[trainable], kind="stable")]
        self._sizes = np.bincount(self.groups[trainable], minlength=self.group_count)
        self._rising_sizes = np.sort(self._sizes)
        self._starts = np.cumsum(self._sizes) - self._sizes

    @cached_property
    def _ranks(self) -> Array:
        """A fixed random place for each group, which decides its bundle and its block."""
        return np.random.default_rng(0).permutation(self.group_count)

    @cached_property
    def _by_rank(self) -> Array:
        return np.argsort(self._ranks)

    def blocks(self, most: int) -> Array:
        """Each row's block."""
        return (self._ranks % most)[self.groups]

    def most_samples(self, sets: int) -> int:
        """The largest size at which every shuffle of the groups gives `sets` training sets and a test set."""
        by_rows = (self.rows - 1) // sets - (self._rising_sizes[-1] - 1)
        by_groups = self._rising_sizes[: (self.group_count - 1) // sets].sum()
        return int(min(int(self.training_share * self.rows) // sets, max(by_rows, by_groups)))

    def require(self, samples: int) -> None:
        if samples > self.most_samples(1):
            raise InputError(
                f"samples={samples}, but the table has {self.rows:,} rows{self._why_so_few()}. Test error needs "
                f"samples <= {self.most_samples(1):,}; bias and variance need samples <= {self.most_samples(2):,}."
            )

    def _why_so_few(self) -> str:
        return f" in {self.group_count:,} groups" if self.most_samples(1) < int(self.training_share * self.rows) else ""

    def layout(
        self, samples: int, every_row: bool = False, quota: ClassQuota | None = None, is_format_1: bool = False
    ) -> Layout:
        """`every_row` asks that each round test them all. So does a size that leaves room for only one training set."""
        self.require(samples)
        sets = max(sets for sets in range(1, self.most_sets + 1) if self.most_samples(sets) >= samples)
        pool = max(samples, min(int(samples * self._spare), self.most_samples(sets)))
        if is_format_1:
            return Layout(sets, samples, pool, 1, self.group_count, is_format_1=True)
        folds = 1
        if (every_row or sets == 1) and not self.in_time:
            held_back = self._held_back(sets * pool, quota)
            folds = min(-(-self.rows // (self.rows - held_back)), self.group_count)
        bundles = BLOCKS
        while bundles * samples < _FEWEST_BUNDLES * self.rows:
            bundles *= 2
        return Layout(sets, samples, pool, folds, min(bundles, self.group_count), quota)

    def _held_back(self, dealt: int, quota: ClassQuota | None) -> int:
        """How many rows are kept from the test set: those dealt, or more if a rare class needs them."""
        return max(dealt, min(quota.rows_to_supply, self.most_samples(1))) if quota else dealt

    def split(self, layout: Layout, rng: np.random.Generator, fold: int = 0) -> tuple[list[Array], Array]:
        """The rows of each training set, and for each row of the table whether it is free to be tested on."""
        order, held_back = self._shuffle(layout, rng), 0
        if layout.folds > 1:
            parts = np.array_split(order, layout.folds)
            order, held_back = np.concatenate([*parts[fold + 1 :], *parts[: fold + 1]]), len(order) - len(parts[fold])
        if self._stratifies(layout):  # only the test rows are to be even in their classes, so shuffle the others anew
            rows = self._held_back(layout.sets * layout.pool, layout.quota)
            held_back = held_back or int(np.searchsorted(np.cumsum(self._sizes[order]), rows)) + 1
            order[:held_back] = rng.permutation(order[:held_back])
        ends, dealt, training = np.cumsum(self._sizes[order]), 0, []
        for _ in range(layout.sets):
            last = int(np.searchsorted(ends, (ends[dealt - 1] if dealt else 0) + layout.pool)) + 1
            training.append(self.distinct_first(self._rows_of(order[dealt:last]), rng)[: layout.samples])
            dealt = last
        untested = order[: max(dealt, held_back)]
        if layout.quota:
            training = layout.quota.top_up(training, self._rows_of(untested), self._members, rng)
            untested = np.concatenate([untested, *(self.groups[rows] for rows in training)])
        return training, self._free_of(untested)

    def _stratifies(self, layout: Layout) -> bool:
        return layout.quota is not None and layout.quota.has_rare_class

    def _shuffle(self, layout: Layout, rng: np.random.Generator) -> Array:
        """The groups in a random order: all of them if there are folds, and otherwise enough for the training sets."""
        if layout.quota and self._stratifies(layout):
            return layout.quota.even_order(self.groups, rng)
        enough = layout.sets * layout.pool
        if layout.is_format_1:
            return rng.choice(self.group_count, min(enough, self.group_count), replace=False)
        needed = max(enough // (self.group_count // layout.bundles) + 1, _SHARED_SHUFFLE)
        bundles = rng.choice(layout.bundles, layout.bundles if layout.folds > 1 else min(needed, layout.bundles), False)
        ranks = (bundles[:, None] + np.arange(0, self.group_count, layout.bundles)).ravel()
        return self._by_rank[ranks[ranks < self.group_count][: None if layout.folds > 1 else enough]]

    def _free_of(self, groups: Array) -> Array:
        free = np.ones(self.rows, bool)
        free[self._rows_of(groups)] = False
        return free

    def distinct_first(self, rows: Array, rng: np.random.Generator) -> Array:
        """`rows` shuffled, with the copies last, since copies in a training set would move the threshold."""
        rows = rng.permutation(rows)
        return rows[np.argsort(self._is_copy[rows], kind="stable")] if self._spare > 1 else rows

    def split_once(self, samples: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """For a single fit, which may take every row: its training rows, and the others that it can be tested on."""
        order = self.distinct_first(np.arange(self.rows), rng)
        chosen = np.sort(order[:samples])
        return chosen, order[~np.isin(self.groups[order], self.groups[chosen])]

    @property
    def testable_rows(self) -> int:
        return self.rows - len(self._members) if self.in_time else self.rows

    @property
    def trainable(self) -> Array:
        """The rows that a training set can hold."""
        return self._members

    def _rows_of(self, groups: Array) -> Array:
        if len(self._members) == self.group_count == self.rows:  # every row is a group, and can be trained on
            return self._members[groups]
        sizes = self._sizes[groups]
        shifts = self._starts[groups] - (np.cumsum(sizes) - sizes)
        return self._members[np.repeat(shifts, sizes) + np.arange(sizes.sum())]
