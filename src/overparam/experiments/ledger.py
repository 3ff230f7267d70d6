"""The ledger: an experiment's evidence, summed over rounds in ways that leave every later question open.

Results are functions of it. Its memory does not grow with the number of rounds.
"""

from collections.abc import Sequence

import numpy as np

from overparam.numerics import Array
from overparam.problem.quantities import Reduction, quantity
from overparam.problem.rounds import TIMES_TESTED, Evidence

_BATCHES = 64
"""Rounds are also summed in this many batches, in turn. Their spread gives the error of any paired difference."""

_KEPT_DRAWS = 128
_KEPT_ROUNDS = 512
"""What cannot be summed is kept for the first draws or rounds alone: single fits' values, and values for a median."""

# A normal distribution's interquartile range, and its median's standard error, over those of its mean's.
_QUARTILES_APART, _MEDIAN_ERROR = 1.349, 1.253


class Ledger:
    """Arrays have an axis of points. Each point has had its own number of `rounds`, but always the first so many.

    Attributes:
        means: Of each quantity that is reduced by its mean.
    """

    def __init__(self, points: int) -> None:
        self.rounds = np.zeros(points, int)
        self.means: dict[str, Array] = {}
        self._squares: dict[str, Array] = {}  # of the deviations from the mean, by Welford's update
        self._batch_sums: dict[str, Array] = {}
        self._for_median: dict[str, list[Array]] = {}
        self._largest_test = np.full(points, -np.inf)
        self._block_sums: dict[str, Array] = {}  # (2, points, blocks): of the even rounds, and of the odd ones
        self._block_counts: dict[str, Array] = {}
        self._row_sums: dict[str, Array] = {}
        self._splits: list[Array] = []
        self._by_fit: dict[str, list[Array]] = {}

    def add(self, points: Array, evidence: Evidence) -> None:
        """Add the next round of these points."""
        self.rounds[points] += 1
        rounds, halves = self.rounds[points], self.rounds[points] % 2
        if len(points) == len(self.rounds) and rounds.min() == rounds.max():  # as is usual, and quicker to index
            points, rounds, halves = slice(None), int(rounds[0]), int(halves[0])  # type: ignore[assignment]
        with np.errstate(over="ignore", invalid="ignore"):  # a number that is not finite gets a status
            for name, values in evidence.values.items():
                self._add_value(name, points, rounds, values)
            for name, by_place in (evidence.shares | evidence.rows | evidence.usage).items():
                if name in evidence.rows or name == TIMES_TESTED:
                    self._sums(self._row_sums, name, (), by_place.shape[-1:])[points] += by_place
                else:
                    self._sums(self._block_sums, name, (2,), by_place.shape[-1:])[halves, points] += by_place
                    self._sums(self._block_counts, name, (2,), (1,))[halves, points] += 1
        self._largest_test[points] = np.maximum(self._largest_test[points], evidence.values["test"])
        if evidence.splits is not None and len(self._splits) * len(evidence.splits) < _KEPT_DRAWS:
            self._splits.append(evidence.splits.astype(np.float32))
            for name, values in evidence.by_fit.items():
                self._by_fit.setdefault(name, []).append(self._at_every_point(points, values))

    def _add_value(self, name: str, points: Array, rounds: Array, values: Array) -> None:
        if quantity(name).reduction is Reduction.MEDIAN:
            if len(kept := self._for_median.setdefault(name, [])) < _KEPT_ROUNDS:
                kept.append(self._at_every_point(points, values))
            return
        mean = self._sums(self.means, name)
        change = values - mean[points]
        mean[points] += change / rounds
        self._sums(self._squares, name)[points] += change * change * (rounds - 1) / rounds
        if quantity(name).is_compared:
            self._sums(self._batch_sums, name, (_BATCHES,))[(rounds - 1) % _BATCHES, points] += values

    def _sums(self, kept: dict[str, Array], name: str, before: Sequence[int] = (), after: Sequence[int] = ()) -> Array:
        if name not in kept:
            kept[name] = np.zeros((*before, len(self.rounds), *after))
        return kept[name]

    def _at_every_point(self, points: Array, values: Array) -> Array:
        whole = np.full((len(self.rounds), *values.shape[1:]), np.nan)
        whole[points] = values
        return whole

    # Each quantity on its own

    @property
    def names(self) -> list[str]:
        return [*self.means, *self._for_median]

    def estimate(self, name: str) -> Array:
        return self.means[name] if name in self.means else self._quartiles(name)[1]

    def spread(self, name: str) -> Array:
        """The standard deviation of one round's value."""
        if name in self.means:
            return np.sqrt(self._squares[name] / np.maximum(self.rounds - 1, 1))
        low, _, high = self._quartiles(name)
        return (high - low) / _QUARTILES_APART

    def standard_error(self, name: str) -> Array:
        """The Monte Carlo error of `estimate`."""
        if name in self.means:
            return self.spread(name) / np.sqrt(self.rounds)
        return _MEDIAN_ERROR * self.spread(name) / np.sqrt(np.minimum(self.rounds, _KEPT_ROUNDS))

    def _quartiles(self, name: str) -> Array:
        kept = np.array(self._for_median[name])
        return np.nanquantile(np.where(np.isnan(kept).all(axis=0), 0, kept), [0.25, 0.5, 0.75], axis=0)

    def one_round_rules(self) -> Array:
        """Whether a single round holds most of the test error's scatter, which light tails all but forbid.

        Among few rounds one holds much of it by chance, so the share that counts falls from all of it, at ten, to half.
        """
        share = 0.5 + 5 / self.rounds
        return (self._largest_test - self.means["test"]) ** 2 > share * self._squares["test"]

    def by_row(self) -> dict[str, Array]:
        """(points, rows): the mean over the rounds that tested each row, or NaN if none did."""
        with np.errstate(invalid="ignore"):
            sums = self._row_sums
            return {name: sums[name] / sums[TIMES_TESTED] for name in sums if name != TIMES_TESTED}

    # What differences and sampling errors are made from

    def batches(self, name: str, points: Array) -> tuple[Array, Array]:
        """The sum of each batch of rounds, and how many rounds it has, both as (batches, points)."""
        counts = (self.rounds[points] + _BATCHES - 1 - np.arange(_BATCHES)[:, None]) // _BATCHES
        return self._batch_sums[name][:, points], counts

    def by_block(self, name: str, points: Array) -> Array | None:
        """(2, points, blocks): the mean share or usage of each block in the even rounds, and in the odd ones.

        A single round stands for both. Its own noise then stays in their product, as it should.
        """
        if name not in self._block_sums:
            return None
        sums, counts = self._block_sums[name][:, points], self._block_counts[name][:, points]
        return np.where(counts > 0, sums / np.maximum(counts, 1), sums[::-1] / np.maximum(counts[::-1], 1))

    def first_fits(self, name: str, points: Array) -> tuple[Array, Array] | None:
        """The first draws' `splits`, and their fits' values as (points, draws, fits), NaN where a point had none."""
        if name not in self._by_fit:
            return None
        return np.concatenate(self._splits, dtype=float), np.concatenate(
            [values[points] for values in self._by_fit[name]], axis=1
        )
