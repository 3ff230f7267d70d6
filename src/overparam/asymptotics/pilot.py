"""Modes from data: what the theory needs, estimated from the kernel of a few pilot rows.

With dⱼ the kernel's eigenvalues, pⱼ the labels' squared projections and Gⱼ = 1/(dⱼ + ℓ) at a probe ridge ℓ:
T = ΣGⱼ, D = ΣdⱼGⱼ, A = ΣpⱼGⱼ/T, D° = T·ΣdⱼGⱼ²/ΣGⱼ² and A + A° = ΣpⱼGⱼ²/ΣGⱼ².
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from overparam.asymptotics.modes import Modes, Powers, Shares
from overparam.errors import ConvergenceError
from overparam.numerics import Array
from overparam.numerics.eigenbasis import Eigenbasis
from overparam.numerics.intercept import RowBasis
from overparam.numerics.leave_one_out import LeaveOneOut


@dataclass(frozen=True)
class Pilot:
    """A kernel's eigenbasis and the labels (outputs, rows); with an `intercept`, both are in contrasts."""

    basis: Eigenbasis
    labels: Array
    intercept: bool

    @cached_property
    def nulls(self) -> int:
        """How many eigenvalues are zero."""
        return self.labels.shape[1] - len(self.basis.values)

    @cached_property
    def spectrum(self) -> tuple[Array, Array, Array]:
        """dⱼ, how often each occurs, and pⱼ. The zeros come first, as one entry."""
        inside, outside = self.basis.split(self.labels)
        whole = (np.r_[0, self.basis.values], np.r_[self.nulls, np.ones(len(self.basis.values))])
        powers = np.r_[np.sum(outside**2) / len(outside), np.mean(inside**2, axis=0)]
        first = int(not self.nulls)
        return whole[0][first:], whole[1][first:], powers[first:]

    @cached_property
    def _table(self) -> tuple[Array, Array]:
        values, counts, _ = self.spectrum
        shifts = np.exp(np.linspace(-60, 60, 600)) * (values[-1] or 1)
        return np.log(1 / (values - values[0] + shifts[:, None]) @ counts)[::-1], np.log(shifts)[::-1]

    def inverses(self, T: Array) -> Array:
        """Gⱼ at the ℓ where they sum to T. Past the pilot's reach that ℓ is negative."""
        values, counts, _ = self.spectrum
        gaps, shift = values - values[0], np.exp(np.interp(np.log(T), *self._table))
        shift = np.clip(shift, counts[0] / T, counts.sum() / T)
        for _ in range(50):  # 1/ΣGⱼ is all but linear in ℓ
            inverses = 1 / (gaps + shift[:, None])
            scaled = inverses / T[:, None]
            if np.all(np.abs((total := scaled @ counts) - 1) < 1e-12):
                return inverses
            shift = np.maximum(shift + total * (total - 1) / (scaled**2 @ counts) / T, counts[0] / T)
        raise ConvergenceError("The search for the pilot's probe ridge did not converge.")

    def probe_ridge(self, T: Array) -> Array:
        finite = np.isfinite(T)
        return np.where(finite, 1 / self.inverses(np.where(finite, T, 1))[:, 0] - self.spectrum[0][0], 0)

    @cached_property
    def _leave_one_out(self) -> LeaveOneOut:
        return LeaveOneOut(self.basis, self.labels, RowBasis(self.intercept), joint=True)

    def by_row(self, ridges: Array) -> tuple[Array, Array]:
        """At each probe ridge: how much rows of high leverage add to the error, and its relative standard error.

        The formulas above treat all rows as having one leverage, as generalised cross-validation does. The factor is
        the exact leave-one-out error, which weights each row by its own, over that.

        The rows' errors are not independent, since they share one fit. With the shrinkage sⱼ = ℓ/(dⱼ + ℓ) they count as
        (Σsⱼ)²/Σsⱼ² rows: for least squares, the rows less the columns.
        """
        ridges = np.maximum(ridges, 1e-30 * (self.spectrum[0][-1] or 1))
        errors = np.mean(self._leave_one_out.residuals(ridges[:, None]) ** 2, axis=1)
        values, counts, powers = self.spectrum
        shares = ridges[:, None] / (values + ridges[:, None])
        even = errors.shape[1] * (shares**2 @ powers) / (shares @ counts) ** 2
        mean = errors.mean(axis=1) + 1e-300
        independent_rows = (shares @ counts) ** 2 / (shares**2 @ counts)
        return mean / (even + 1e-300), errors.std(axis=1) / mean / np.sqrt(independent_rows)


@dataclass(frozen=True)
class PilotModes(Modes):
    """A pilot's kernel in the form that the solver takes. Its label power includes the noise."""

    pilot: Pilot
    count: Any
    mean_eigenvalue: Any  # only an upper bound, for the solver's start
    unseen_power: Any
    idle_power: Any = 0.0

    @classmethod
    def of(cls, pilot: Pilot) -> "PilotModes":
        values, rows = pilot.basis.values, pilot.labels.shape[1]
        if not pilot.nulls:  # a kernel of full rank may have any number of modes
            return cls(pilot, 1e12 * rows, values.mean() / (1e12 * rows), 0.0)
        count = np.float64(len(values))
        return cls(pilot, count, values.sum() / max(count, 1) / pilot.nulls, pilot.spectrum[2][0] / pilot.nulls)

    @property
    def cost(self) -> int:  # type: ignore[override]
        return max(1, len(self.pilot.basis.values) // 8)

    def shares(self, T: Array) -> Shares:
        values, counts, _ = self.pilot.spectrum
        scaled = self.pilot.inverses(T) / T[:, None]
        learned = T * (scaled @ values) / self.count
        unlearned = 1 - learned
        if self.pilot.nulls:  # ℓ·ΣGⱼ over the modes, which keeps its digits as they are used up
            unlearned = scaled[:, 1:].sum(axis=1) / scaled[:, 0] / self.count
        return Shares(unlearned, learned, T * (scaled**2 @ values) / (scaled**2 @ counts) / self.count)

    def powers(self, T: Array, shares: Shares) -> Powers:
        _, counts, powers = self.pilot.spectrum
        scaled = self.pilot.inverses(T) / T[:, None]
        remaining = scaled**2 @ powers / (scaled**2 @ counts)
        return Powers(
            shares.learned - shares.changing, remaining - self.unseen_power, np.maximum(scaled @ powers - remaining, 0)
        )

    def inverse_sums(self) -> tuple[Any, Any]:
        values, _, powers = (part[1:] for part in self.pilot.spectrum)
        return self.pilot.nulls * np.sum(1 / values), np.maximum(np.sum((powers - self.unseen_power) / values), 0)
