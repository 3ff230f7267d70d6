"""Two fits at once at finite size: one linear system, with an unknown for each shell of rows and of units.

In terms of `fixed_point`, with Eⱼ the product of the errors on shell j and Wᵢ that of the weights, the unknowns are
xⱼ·Eⱼ and Wᵢ/yᵢ. The sources are what a mean fit leaves of each degree of the labels, G_ℓ·F_ℓ·G_ℓᵀ, and the coupling is
the fixed point's own, times ρ for a shell of rows and u for one of units.
"""

from functools import cached_property
from typing import Any

import numpy as np

from overparam.asymptotics.errors import product
from overparam.asymptotics.finite.fixed_point import SLACK, Shares
from overparam.asymptotics.threshold import Nearness
from overparam.asymptotics.two_fits import TwoFits
from overparam.numerics import Array

_NEAR = 45
"""Rare fits are counted while h is under about this. Farther out they add under 2% of the variance, which is the size
of other terms in 1/M that the equations leave out, and the equations stand as they are."""


class FiniteFits(TwoFits):
    """`ridge` is the one asked for, which may be under the least that `shares` could take."""

    def __init__(self, shares: Shares, ridge: Array, signal: Array, noise: Array) -> None:
        self.shares, self.noise, self._ridge = shares, noise, ridge
        self._powers = np.array([signal, signal, noise])
        self._solved: dict[tuple[bytes, bool], Array] = {}

    @cached_property
    def _sources(self) -> Array:
        """(points, shells, parts), for unit signal and unit noise."""
        shares, expansion, rows = self.shares, self.shares.expansion, self.shares.rows
        left = shares.left_and_learned[0][..., rows] * np.sqrt(shares.weights[:, None, None, rows])
        sources = np.zeros((*shares.logs.shape, 3))
        for part, powers in enumerate(expansion.label_powers):
            sources[..., part] = np.einsum("plij,plij->pi", left @ powers, left)
        sources[:, rows] += shares.weights[:, rows, None] * np.c_[expansion.label_tail.T, np.ones(rows.stop)]
        return sources / (shares.chances * shares.by_side(shares.samples, 1.0))[..., None]

    def by_shell(self, rows: Any, units: bool) -> Array:
        """Eⱼ, then Wᵢ, as (parts, points, shells)."""
        if (key := (np.asarray(rows).tobytes(), units)) not in self._solved:
            shares = self.shares
            members = shares.chances * shares.by_side(shares.samples, 1.0)
            feedback = shares.coupling * shares.by_side(rows, units / shares.width)[:, None] / members[..., None]
            # The totals are 1 but for the solver's tolerance. Using them keeps 1 − feedback exact at the threshold.
            matrix = (shares.total + SLACK)[..., None] * np.eye(members.shape[1]) - feedback
            scales = np.exp(shares.logs * shares.by_side(-1.0, 1.0))
            solution = np.moveaxis(np.linalg.solve(matrix, self._sources), -1, 0)
            self._solved[key] = solution * scales * self._powers[..., None]
        return self._solved[key]

    def product(self, rows: Any, units: bool, times_trained: int = 0) -> Array:
        shares = self.shares

        def mean(rows: Any) -> Array:
            errors = self.by_shell(rows, units) * (shares.unused * self._misses_rows[:, None]) ** times_trained
            return errors[..., shares.rows] @ shares.expansion.chances

        if times_trained or not np.any(rows == 1):
            return mean(rows)
        return self._with_rare_fits(mean(rows), mean(0.0), rows == 1, units)

    @cached_property
    def _misses_rows(self) -> Array:
        """Where the fit does not interpolate. A least ridge that stands in for 0 would leave it a trace of error."""
        return (self._ridge > 0) | (np.minimum(self.shares.width, self.shares.expansion.rank) < self.shares.samples)

    @property
    def weight_norm2(self) -> Array:
        chances = self.shares.expansion.features.chances
        whole, of_mean = (self.by_shell(rows, True)[..., self.shares.units] @ chances for rows in (1.0, 0.0))
        return self._with_rare_fits(whole, of_mean, True, True).sum(axis=0)

    @cached_property
    def nearness(self) -> Nearness:
        shares = self.shares
        chi = shares.unused[:, shares.rows] @ shares.expansion.chances
        return Nearness.of(shares.samples, np.minimum(shares.width, shares.expansion.rank), chi, self._ridge)

    def _with_rare_fits(self, whole: Array, of_mean: Array, same_rows: Any, same_units: bool) -> Array:
        """What the rows' sharing adds is larger near the threshold, if the two fits have one and the same threshold.

        Where the rank of a polynomial sets the threshold, a signal that it can fit exactly has no peak.
        """
        by_width = self.shares.width < self.shares.expansion.rank
        applies = same_rows & np.where(by_width, same_units, np.array([[False], [False], [True]]))
        added = np.where(applies, whole - of_mean, 0)
        # The signal's two parts may differ in sign, but their sum must not become ∞ − ∞.
        added[:2] = np.where(np.isinf(self.nearness.excess), np.abs(added[:2]), added[:2])
        fade = 1 / (1 + np.minimum(self.nearness.unused / _NEAR, 1e9) ** 4)
        return whole + product(added, self.nearness.excess * fade)
