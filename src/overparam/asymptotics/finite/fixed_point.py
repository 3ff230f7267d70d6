"""The fixed point: the unused share χⱼ of each shell of rows, and rᵢ of each shell of units.

It depends on λ only through the products χⱼ·rᵢ/λ, which are written xⱼ·yᵢ and stay finite as λ → 0. With pⱼ and qᵢ the
shells' chances, let S_ℓ[i, j] = √(qᵢyᵢ)·c_ℓ[i, j]·√(M·pⱼxⱼ), and

    A_ℓ = [[0, −S_ℓᵀ], [S_ℓ, 0]]        G_ℓ = (I + A_ℓ)⁻¹        L_ℓ = A_ℓ·G_ℓ

over the shells of rows and then those of units. L_ℓ is what is learned of a mode, and G_ℓ what is left. Each shell uses
Σ N_ℓ·diag(L_ℓ) degrees of freedom, and its part of the tail. Used and unused must add up to the M·pⱼ rows, or the Np·qᵢ
units, that it has. With one shell of each this is the limit's χ·r = λT/M.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from overparam.asymptotics.finite.expansion import Expansion
from overparam.asymptotics.modes import LeadingModes, Problem
from overparam.asymptotics.solver import solve, unused_shares
from overparam.errors import ConvergenceError
from overparam.numerics import Array

_TOLERANCE = 1e-7  # in each shell's count, in proportion. Rounding leaves about 10⁻⁸ at the largest T.
_MOST_STEPS = 60  # it takes about five
_LONGEST_STEP = 3.0  # in log x and log y

SLACK = 1e-13
"""Added to a diagonal. At the threshold with no ridge, raising x and lowering y alike changes nothing."""


@dataclass(frozen=True)
class Shares:
    """The equations' terms at some x and y. Each array has a first axis of points.

    Attributes:
        logs: log x, then log y.
    """

    expansion: Expansion
    samples: Array
    width: Array
    ridge: Array
    logs: Array

    @property
    def rows(self) -> slice:
        return slice(len(self.expansion.chances))

    @property
    def units(self) -> slice:
        return slice(len(self.expansion.chances), None)

    @cached_property
    def chances(self) -> Array:
        return np.r_[self.expansion.chances, self.expansion.features.chances]

    def by_side(self, of_rows: Array | float, of_units: Array | float) -> Array:
        """One value for the shells of rows and another for those of units, as (points, shells)."""
        values = np.empty(self.logs.shape)
        values[:, self.rows], values[:, self.units] = (np.reshape(part, (-1, 1)) for part in (of_rows, of_units))
        return values

    @cached_property
    def weights(self) -> Array:
        """M·pⱼ·xⱼ, then qᵢ·yᵢ."""
        return np.exp(self.logs) * self.chances * self.by_side(self.samples, 1.0)

    @cached_property
    def unused(self) -> Array:
        """χⱼ, then rᵢ. Their means follow from T = M·x̄·ȳ as in the limit, which keeps their digits at any ridge."""
        row_sum, unit_sum = (self.weights[:, side].sum(axis=1) for side in (self.rows, self.units))
        chi, r = unused_shares(self.samples, self.width, self.ridge, row_sum * unit_sum)
        return np.exp(self.logs) * self.by_side(chi * self.samples / row_sum, r / unit_sum)

    @cached_property
    def left_and_learned(self) -> tuple[Array, Array]:
        """G_ℓ and L_ℓ, as (points, degrees, shells, shells). I + SᵀS would square the condition number."""
        roots, rows, units = np.sqrt(self.weights), self.rows, self.units
        scaled = (roots[:, units, None] * roots[:, None, rows])[:, None] * self.expansion.features.coefficients
        both = np.zeros((*scaled.shape[:2], roots.shape[1], roots.shape[1]))
        both[..., units, rows], both[..., rows, units] = scaled, -scaled.mT
        left = np.linalg.inv(both + np.eye(roots.shape[1]))
        return left, both @ left  # in this order, since that is the side on which `inv` leaves a small residual

    @cached_property
    def _tail(self) -> Array:
        """The degrees of freedom that go to the tail, as (points, units, rows)."""
        return self.weights[:, self.units, None] * self.expansion.features.tail * self.weights[:, None, self.rows]

    @cached_property
    def per_member(self) -> Array:
        """1/M for a shell of rows, and 1/Np for one of units."""
        return self.by_side(1 / self.samples, 1 / self.width)

    @cached_property
    def total(self) -> Array:
        """Each shell's unused and used shares together. They are 1 at the fixed point."""
        used = self.expansion.counts @ self.left_and_learned[1].diagonal(axis1=2, axis2=3)
        used += np.hstack([self._tail.sum(axis=1), self._tail.sum(axis=2)])
        return self.unused + used * self.per_member / self.chances

    @cached_property
    def coupling(self) -> Array:
        """How one shell's error feeds another's: Σ N_ℓ·L_ℓ∘L_ℓ, and the tail between rows and units."""
        coupling = np.einsum("l,plij,plij->pij", self.expansion.counts, *[self.left_and_learned[1]] * 2)
        coupling[:, self.units, self.rows] += self._tail
        coupling[:, self.rows, self.units] += self._tail.mT
        return coupling

    def newton_step(self) -> Array:
        """For log(total) = 0. Its Jacobian is the coupling: a shell takes from its own side and gives to the other."""
        side = self.by_side(1.0, -1.0)
        scale = side * self.per_member / (self.chances * self.total)
        jacobian = (1 + SLACK) * np.eye(side.shape[1]) - scale[..., None] * self.coupling * side[:, None]
        step = -np.linalg.solve(jacobian, np.log(self.total)[..., None])[..., 0]
        step -= side * np.mean(side * step, axis=1, keepdims=True)  # which changes no product xⱼ·yᵢ
        return step / np.maximum(np.abs(step).max(axis=1, keepdims=True) / _LONGEST_STEP, 1)

    def __getitem__(self, points: Array) -> "Shares":
        return Shares(self.expansion, *(part[points] for part in (self.samples, self.width, self.ridge, self.logs)))


def even_start(expansion: Expansion, samples: Array, width: Array, ridge: Array) -> Shares:
    """With every shell alike, the equations are the limit's, on the kernel's eigenvalues."""
    modes = LeadingModes.of(expansion.spectrum, np.sum(expansion.spectrum.counts))
    problem = Problem(modes, expansion.mean_tail, samples, width, ridge, 1.0, 0.0, 0.0, np.nan, width, True)
    logs = np.log(solve(problem, len(samples)).T / samples) / 2
    shells = len(expansion.chances) + len(expansion.features.chances)
    return Shares(expansion, samples, width, ridge, np.repeat(logs[:, None], shells, axis=1))


def fixed_point(start: Shares) -> Shares:
    """Newton's method, after one plain step that gives each shell its own scale. Points stop as they converge."""
    logs, moving = start.logs - np.log(start.total), np.arange(len(start.logs))
    for _ in range(_MOST_STEPS):
        shares = replace(start, logs=logs)[moving]
        step, is_far = shares.newton_step(), ~(np.abs(shares.total - 1).max(axis=1) < _TOLERANCE**0.5)
        logs[moving] += step
        # From this near, one step more leaves an error of about the square.
        if not len(moving := moving[is_far]):
            found = replace(start, logs=logs)
            if not len(moving := np.flatnonzero(~(np.abs(found.total - 1).max(axis=1) < _TOLERANCE))):
                return found
    samples, width, ridge = (part[moving[0]] for part in (start.samples, start.width, start.ridge))
    raise ConvergenceError(
        f"The finite theory did not converge at samples={samples:g}, width={width:g} and ridge={ridge:g}. A larger "
        "ridge may, and `measure` needs no theory."
    )
