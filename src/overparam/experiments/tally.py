"""Running sums over rounds. Memory does not grow with their number."""

import numpy as np

from overparam.experiments.estimates import Estimates
from overparam.numerics import Array

_KEPT_RIDGES = 512


class Tally:
    """For each point and quantity: the mean, the sum of squared deviations (Welford's update) and the extremes."""

    def __init__(self, points: int) -> None:
        self.rounds = np.zeros(points, int)
        self.means: dict[str, Array] = {}
        self._squares: dict[str, Array] = {}
        self._share_sums: dict[str, Array] = {}
        self._largest_test = np.full(points, -np.inf)
        self._ridges: list[Array] = []

    def add(self, points: Array, estimates: Estimates) -> None:
        """Add the next round of these points."""
        self.rounds[points] += 1
        rounds, size = self.rounds[points], len(self.rounds)
        for name, values in estimates.values.items():
            if name == "best_ridge":
                self._keep_ridges(points, values)
                continue
            mean = self.means.setdefault(name, np.zeros(size))
            change = values - mean[points]
            mean[points] += change / rounds
            self._squares.setdefault(name, np.zeros(size))[points] += change * change * (rounds - 1) / rounds
        for name, shares in estimates.shares.items():
            if name not in self._share_sums:
                self._share_sums[name] = np.zeros((2, size, shares.shape[1]))
            self._share_sums[name][rounds % 2, points] += shares
        self._largest_test[points] = np.maximum(self._largest_test[points], estimates.values["test"])

    def _keep_ridges(self, points: Array, ridges: Array) -> None:
        if len(self._ridges) < _KEPT_RIDGES:
            self._ridges.append(np.full(len(self.rounds), np.nan))
            self._ridges[-1][points] = ridges

    def spread(self, name: str) -> Array:
        """The standard deviation of one round's estimate."""
        return np.sqrt(self._squares[name] / (self.rounds - 1))

    def standard_error(self, name: str) -> Array:
        return self.spread(name) / np.sqrt(self.rounds)

    def mean_shares(self) -> dict[str, Array]:
        """The mean block shares of the even rounds, and of the odd ones."""
        halves = np.array([self.rounds // 2, (self.rounds + 1) // 2])[..., None]
        return {name: sums / halves for name, sums in self._share_sums.items()}

    def one_round_rules(self) -> Array:
        """Whether a single round holds most of the test error's scatter, which light tails all but forbid."""
        share = 0.5 + 5 / self.rounds
        return (self._largest_test - self.means["test"]) ** 2 > share * self._squares["test"]

    def chosen_ridges(self, points: Array) -> tuple[Array, Array, Array]:
        """The median of the rounds' ridges at `points`, its standard error, and the spread of one round's."""
        ridges = np.array(self._ridges)[:, points]
        low, median, high = np.nanquantile(ridges, [0.25, 0.5, 0.75], axis=0)
        spread = (high - low) / 1.349  # these two factors are a normal distribution's
        return median, 1.253 * spread / np.sqrt(np.isfinite(ridges).sum(axis=0)), spread
