"""The one ridge solver: minimise ‖y − Zw‖² + λ‖w‖², for many columns y and many λ.

It takes the cheapest route that is accurate: Cholesky factors for a few ridges, one tridiagonal form or
eigendecomposition for many, and the SVD of Z itself where the Gram matrix is ill-conditioned.
λ = 0 is the minimum-norm solution.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack, solve_triangular

from overparam.numerics import Array
from overparam.numerics.arrays import beside, is_numpy, namespace, on_host
from overparam.numerics.eigenbasis import Eigenbasis, Solution, nonzero_eigenpairs, stacked_product
from overparam.numerics.lapack import Tridiagonal, cholesky, times_symmetric

CONDITION_LIMIT = 1e10
"""Past this condition number a Gram matrix may give fewer than six correct digits."""

_CHOLESKY_RIDGES = (
    5  # a tridiagonal form costs as much as this many Cholesky factors, and an eigenbasis over twice that
)


@dataclass(frozen=True)
class Span:
    """The features in at most as many orthonormal coordinates as there are rows, for a fit with another loss.

    Attributes:
        features: (coordinates, rows).
        coefficients: From weights (settings, columns, coordinates) to the system's own, which are `dual` or not.
        nearest: From values (columns, rows) to the weights of the least-squares fit to them.
    """

    features: Array
    coefficients: Callable[[Array], Array]
    dual: bool
    nearest: Callable[[Array], Array]


class RidgeSystem(ABC):
    """The normal equations of one training set. `by_svd` decomposes Z; a bare kernel has no such thing."""

    def __init__(self, gram: Array, labels: Array, by_svd: Callable[[], Eigenbasis] | None) -> None:
        self.gram, self.labels, self._by_svd = gram, labels, by_svd
        self._basis: Eigenbasis | None = None
        self._tridiagonal: Tridiagonal | None = None

    @cached_property
    def rough_eigenbasis(self) -> Eigenbasis:
        """From the Gram matrix, so accurate only for ridges that leave it well conditioned."""
        return self._basis or self._decompose_gram()

    def eigenbasis(self) -> Eigenbasis:
        if self._basis is None:
            self._basis = self.rough_eigenbasis
            values = self._basis.values
            if self._by_svd and (len(values) < len(self.gram) or values[-1] > CONDITION_LIMIT * values[0]):
                self._basis = self._by_svd()
        return self._basis

    def is_well_conditioned_at(self, ridge: float) -> bool:
        """Whether this ridge alone keeps the condition number a hundred times under the limit."""
        return self.trace < 1e-2 * CONDITION_LIMIT * ridge

    def expect(self, ridges: int) -> None:
        """Choose the cheapest route for this many ridges in all."""
        if self._basis is not None or ridges <= _CHOLESKY_RIDGES:
            return
        if is_numpy(self.gram) and len(self.gram) > 2 and ridges * len(self.labels) < 4 * len(self.gram):
            self._tridiagonal = self._tridiagonal or Tridiagonal(self.gram)
        elif ridges > 2 * _CHOLESKY_RIDGES:
            self.eigenbasis()

    def solve(self, ridges: Array) -> Solution:
        """Fit at each of `ridges`."""
        self.expect(len(ridges))
        if self._basis is None:
            if solution := self._by_factors(ridges):
                return solution
            if self._by_svd:
                self._basis = self._by_svd()
        return self.eigenbasis().solve(self.labels, ridges[:, None])

    def _solve_each(self, ridges: Array, targets: Array) -> Array | None:
        """targets·(gram + ridge)⁻¹ for each ridge, or None if one is too ill-conditioned for an accurate answer."""
        xp, solved, tridiagonal, trace = namespace(targets), [], self._tridiagonal, self.trace
        if tridiagonal:
            targets = tridiagonal.rotate(targets, back=False)
        for ridge in ridges.tolist():
            if (solve := tridiagonal.factorise(ridge) if tridiagonal else cholesky(self.gram, ridge)) is None:
                return None
            largest = trace + ridge  # bounds the largest eigenvalue, as the ridge bounds the smallest
            if largest > ridge * CONDITION_LIMIT:  # so estimate the smallest, by two steps of inverse iteration
                once = solve(beside(np.sin(np.arange(1.0, len(self.gram) + 1) ** 2)[None], targets))
                if not largest * xp.linalg.vector_norm(solve(once / xp.linalg.vector_norm(once))) < CONDITION_LIMIT:
                    return None
            solved.append(solve(targets))
        if tridiagonal:
            return tridiagonal.rotate(np.vstack(solved), back=True).reshape(len(ridges), *targets.shape)
        return solved[0][None] if len(solved) == 1 else xp.stack(solved)

    @property
    def trace(self) -> float:
        return float(self.gram.diagonal().sum())

    def span(self) -> Span:
        """For NumPy arrays. A Cholesky factor gives it, unless some features or rows repeat the others."""
        factor, failed = lapack.dpotrf(self.gram, lower=True)
        if not failed and np.diagonal(factor).min() ** 2 * CONDITION_LIMIT > self.trace:
            return self._span_by_factor(factor)
        basis = self.eigenbasis()
        roots, dual = np.sqrt(basis.values), basis.feature_vectors is None
        directions = basis.row_vectors / roots[:, None] if basis.feature_vectors is None else basis.feature_vectors
        return Span(
            roots[:, None] * basis.row_vectors,
            lambda weights: stacked_product(weights, directions),
            dual,
            lambda values: values @ basis.row_vectors.T / roots,
        )

    @abstractmethod
    def _span_by_factor(self, factor: Array) -> Span: ...

    @abstractmethod
    def _by_factors(self, ridges: Array) -> Solution | None: ...

    @abstractmethod
    def _decompose_gram(self) -> Eigenbasis: ...


class Primal(RidgeSystem):
    """(ZᵀZ + λ)w = Zᵀy, for fewer features than rows. `targets` is Zᵀy.

    Given `label_squares`, ‖y‖², it may give each fit's residuals as one number, their root mean square.
    """

    def __init__(
        self,
        gram: Array,
        labels: Array,
        by_svd: Callable[[], Eigenbasis],
        features: Array,
        targets: Array,
        label_squares: Array | None,
    ) -> None:
        super().__init__(gram, labels, by_svd)
        self._features, self._targets, self._label_squares = features, targets, label_squares

    def _by_factors(self, ridges: Array) -> Solution | None:
        if (weights := self._solve_each(ridges, self._targets)) is None:
            return None
        xp = namespace(weights)
        norm2 = xp.vecdot(weights, weights)
        if self._label_squares is not None:
            squares = self._label_squares - xp.vecdot(weights, self._targets) - beside(ridges[:, None], norm2) * norm2
            if xp.all(squares > 1e-7 * (self._label_squares + self.trace * norm2)):  # no digits that matter are lost
                return Solution(weights, False, xp.sqrt(squares / self.labels.shape[1])[..., None], norm2)
        return Solution(weights, False, self.labels - stacked_product(weights, self._features), norm2)

    def _span_by_factor(self, factor: Array) -> Span:
        def nearest(values: Array) -> Array:
            return lapack.dpotrs(factor, self._features @ values.T, lower=True)[0].T

        return Span(self._features, lambda weights: weights, False, nearest)

    def _decompose_gram(self) -> Eigenbasis:
        values, vectors = nonzero_eigenpairs(self.gram)
        return Eigenbasis(values, vectors / values[:, None] ** 0.5 @ self._features, vectors)


class Dual(RidgeSystem):
    """(ZZᵀ + λ)a = y, with w = Zᵀa."""

    def _by_factors(self, ridges: Array) -> Solution | None:
        if (dual := self._solve_each(ridges, self.labels)) is None:
            return None
        xp, column = namespace(dual), beside(ridges[:, None], dual)
        whole, squares = xp.vecdot(dual, self.labels), xp.vecdot(dual, dual)
        norm2 = whole - column * squares
        for i in np.flatnonzero(on_host(xp.any(norm2 < 1e-4 * whole, axis=1))):  # the difference lost its digits
            norm2[i] = xp.vecdot(dual[i], times_symmetric(dual[i], self.gram))
        # Labels that no weights can fit swell a as 1/λ, and its rounding error can then swamp ‖w‖² = aᵀZZᵀa.
        if xp.any(self.trace * squares > CONDITION_LIMIT * norm2):
            return None
        return Solution(dual, True, column[..., None] * dual, norm2)

    def _span_by_factor(self, factor: Array) -> Span:
        """With ZZᵀ = LLᵀ, the rows of L are the rows of Z, rotated."""

        def divided(values: Array, transposed: bool) -> Array:
            flat = values.reshape(-1, len(factor)).T
            return solve_triangular(factor, flat, int(transposed), True, check_finite=False).T.reshape(values.shape)

        return Span(factor.T, lambda weights: divided(weights, True), True, lambda values: divided(values, False))

    def _decompose_gram(self) -> Eigenbasis:
        return Eigenbasis(*nonzero_eigenpairs(self.gram))
