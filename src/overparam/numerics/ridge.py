"""The one ridge solver: minimise ‖y − Zw‖² + λ‖w‖², for many columns y and many λ.

It takes the cheapest route that is accurate: Cholesky factors for a few ridges, one eigendecomposition for
many, and the SVD of Z itself where the Gram matrix is ill-conditioned. λ = 0 is the minimum-norm solution.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from overparam.numerics import Array
from overparam.numerics.eigenbasis import Eigenbasis, Solution, nonzero_eigenpairs
from overparam.numerics.lapack import CONDITION_LIMIT, cholesky_solve, times_symmetric

FEW_RIDGES = 12
"""An eigendecomposition costs about as much as this many Cholesky solves."""


class RidgeSystem(ABC):
    """The normal equations of one training set. `by_svd` decomposes Z; a bare kernel has no such thing."""

    def __init__(self, gram: Array, labels: Array, by_svd: Callable[[], Eigenbasis] | None) -> None:
        self.gram, self.labels, self._by_svd = gram, labels, by_svd
        self._basis: Eigenbasis | None = None

    def eigenbasis(self) -> Eigenbasis:
        if self._basis is None:
            self._basis = self._decompose_gram()
            values = self._basis.values
            if self._by_svd and (len(values) < len(self.gram) or values[-1] > CONDITION_LIMIT * values[0]):
                self._basis = self._by_svd()
        return self._basis

    def solve(self, ridges: Array) -> Solution:
        """Fit at each of `ridges`."""
        if self._basis is None and len(ridges) <= FEW_RIDGES:
            if solution := self._by_cholesky(ridges):
                return solution
            if self._by_svd:
                self._basis = self._by_svd()
        return self.eigenbasis().solve(self.labels, ridges[:, None])

    def _solve_each(self, ridges: Array, targets: Array) -> Array | None:
        solved = np.empty((len(ridges), *targets.shape))
        for i, ridge in enumerate(ridges):
            if (solution := cholesky_solve(self.gram, ridge, targets)) is None:
                return None
            solved[i] = solution
        return solved

    @abstractmethod
    def _by_cholesky(self, ridges: Array) -> Solution | None: ...

    @abstractmethod
    def _decompose_gram(self) -> Eigenbasis: ...


class Primal(RidgeSystem):
    """(ZᵀZ + λ)w = Zᵀy, for fewer features than rows. `targets` is Zᵀy."""

    def __init__(
        self, gram: Array, labels: Array, by_svd: Callable[[], Eigenbasis], features: Array, targets: Array
    ) -> None:
        super().__init__(gram, labels, by_svd)
        self._features, self._targets = features, targets

    def _by_cholesky(self, ridges: Array) -> Solution | None:
        if (weights := self._solve_each(ridges, self._targets)) is None:
            return None
        return Solution(weights, False, self.labels - weights @ self._features, np.vecdot(weights, weights))

    def _decompose_gram(self) -> Eigenbasis:
        values, vectors = nonzero_eigenpairs(self.gram)
        return Eigenbasis(values, vectors / np.sqrt(values)[:, None] @ self._features, vectors)


class Dual(RidgeSystem):
    """(ZZᵀ + λ)a = y, with w = Zᵀa."""

    def _by_cholesky(self, ridges: Array) -> Solution | None:
        if (dual := self._solve_each(ridges, self.labels)) is None:
            return None
        residuals = ridges[:, None, None] * dual
        whole = np.vecdot(dual, self.labels)
        norm2 = whole - np.vecdot(dual, residuals)
        for i in np.flatnonzero(np.any(norm2 < 1e-4 * whole, axis=1)):  # the difference lost its digits
            norm2[i] = np.maximum(np.vecdot(dual[i], times_symmetric(dual[i], self.gram)), 0)
        # Labels that no weights can fit swell a as 1/λ, and its rounding error can then swamp ‖w‖² = aᵀZZᵀa.
        if np.any(np.trace(self.gram) * np.vecdot(dual, dual) > CONDITION_LIMIT * norm2):
            return None
        return Solution(dual, True, residuals, norm2)

    def _decompose_gram(self) -> Eigenbasis:
        return Eigenbasis(*nonzero_eigenpairs(self.gram))
