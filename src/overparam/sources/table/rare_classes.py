"""Giving every training set what its estimator needs of each class, while the test rows stay a fair sample.

Stratifying everything would hide a real source of variance: how many rows of a class a training set happens to get.
So training sets stay random, and one that falls short is topped up from rows that are not being tested.
"""

import numpy as np
from scipy.special import pdtr

from overparam.numerics import Array

_UNLIKELY = 1e-4
"""A shortfall less likely than this in one draw is too rare to move any mean."""


def rare_classes(codes: Array, least: int, size: int) -> Array:
    """For each class, whether `size` random rows may well hold under `least` of it. Poisson's law bounds that."""
    counts = np.bincount(codes)
    return (counts > 0) & (pdtr(least - 1, size * counts / len(codes)) > _UNLIKELY)


class ClassQuota:
    """At least `least` rows of each class, where `codes` is each row's class, in sets of `size` rows or more.

    Attributes:
        rows_to_supply: How many rows of an even order surely hold the quota of the rarest class.
    """

    def __init__(self, codes: Array, least: int, size: int) -> None:
        self._codes, self._counts, self.least = codes, np.bincount(codes), least
        self._rare = np.flatnonzero(rare_classes(codes, max(least, 1), size))
        self.has_rare_class = len(self._rare) > 0
        rarest = self._counts[self._rare].min(initial=len(codes))
        self.rows_to_supply = int(np.ceil((least + 1) * len(codes) / rarest)) if least and self.has_rare_class else 0

    def even_order(self, groups: Array, rng: np.random.Generator) -> Array:
        """The groups in a random order, any stretch of which has its fair share of each rare class.

        The m groups of a class stand at (0 + u)/m, (1 + u)/m, … with u uniform: systematic sampling, which leaves every
        group as likely as any other to fall in a given stretch.
        """
        strata = np.full(groups.max() + 1, -1)
        for code in self._rare[np.argsort(-self._counts[self._rare], kind="stable")]:  # a group goes by its rarest
            strata[groups[self._codes == code]] = code
        places = np.empty(len(strata))
        for code in (-1, *self._rare):
            members = np.flatnonzero(strata == code)
            places[members] = (rng.permutation(len(members)) + rng.random()) / max(len(members), 1)
        return np.argsort(places, kind="stable")

    def top_up(self, training: list[Array], untested: Array, trainable: Array, rng: np.random.Generator) -> list[Array]:
        """The `training` sets, with rows of their commonest class swapped for what they lack.

        Those come from the `untested` rows that no set has, then from another set, and only then from any `trainable`
        row, which the caller must take out of the test set.
        """
        training = list(training)
        for place, rows in enumerate(training):
            lacking = np.minimum(self.least, self._counts) - np.bincount(self._codes[rows], minlength=len(self._counts))
            for code in np.flatnonzero(lacking > 0):
                offered = rng.permutation(np.setdiff1d(trainable[self._codes[trainable] == code], rows))
                cost = np.where(np.isin(offered, untested), np.isin(offered, np.concatenate(training)), 2)
                training[place] = rows = rows.copy()
                for row in offered[np.argsort(cost, kind="stable")][: lacking[code]]:
                    commonest = np.bincount(self._codes[rows]).argmax()
                    rows[rng.choice(np.flatnonzero(self._codes[rows] == commonest))] = row
        return training
