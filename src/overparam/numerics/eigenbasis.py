"""Ridge regression in the eigenbasis of the kernel, where one decomposition serves every ridge."""

from dataclasses import dataclass

import numpy as np

from overparam.numerics import Array
from overparam.numerics.arrays import beside, namespace, on_host
from overparam.numerics.lapack import svd

EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True)
class Solution:
    """Fits to several columns of labels at several ridges. Every array starts with (ridges, columns)."""

    coefficients: Array
    dual: bool  # whether a coefficient belongs to a training row rather than to a feature
    residuals: Array
    weight_norm2: Array


@dataclass(frozen=True)
class Eigenbasis:
    """The non-zero eigenvalues of ZZᵀ, rising, with its eigenvectors and, if known, those of ZᵀZ as rows."""

    values: Array
    row_vectors: Array
    feature_vectors: Array | None = None

    @classmethod
    def of_features(cls, features: Array, rounding: float = 0.0) -> "Eigenbasis":
        """By SVD. Singular values within rounding error of zero, or under `rounding`, count as zero."""
        right, singular, left = svd(features)
        xp, kept = namespace(features), singular > EPSILON * max(features.shape) * singular[0] + rounding
        return cls(*(xp.asarray(xp.flip(part[kept], axis=0), copy=True) for part in (singular**2, left, right.T)))

    def split(self, labels: Array) -> tuple[Array, Array]:
        """The labels' coordinates in this basis, and the part of them that lies outside it."""
        inside = labels @ self.row_vectors.T
        complete = len(self.values) == labels.shape[-1]
        return inside, 0 * labels if complete else labels - inside @ self.row_vectors

    def solve(self, labels: Array, ridges: Array) -> Solution:
        """Fit at `ridges`, of shape (ridges, 1), or (ridges, columns) to give each column its own."""
        inside, outside = self.split(labels)
        ridges = beside(ridges, labels)
        dual = inside / (self.values + ridges[..., None])
        by_row = stacked_product(dual, self.row_vectors)
        return self._solution(dual, by_row, ridges[..., None] * by_row + outside)

    def flow_filter(self, ridges: Array, times: Array) -> tuple[Array, Array]:
        """Gradient flow's gain (1 − e^(−(v + λ)t))/(v + λ) on each mode, and the share of its label that is left."""
        values = on_host(self.values)
        rates = values + ridges[:, None]
        exponents = -rates * times[:, None]
        return -np.expm1(exponents) / rates, (ridges[:, None] + values * np.exp(exponents)) / rates

    def flow(self, labels: Array, ridges: Array, times: Array) -> Solution:
        """Fit by gradient flow from zero, at each ridge for its time."""
        inside, outside = self.split(labels)
        dual, left = (inside * beside(part[:, None], labels) for part in self.flow_filter(ridges, times))
        by_row = stacked_product(dual, self.row_vectors) if self.feature_vectors is None else dual
        return self._solution(dual, by_row, stacked_product(left, self.row_vectors) + outside)

    def _solution(self, dual: Array, by_row: Array, residuals: Array) -> Solution:
        norm2 = dual**2 @ self.values
        if self.feature_vectors is None:
            return Solution(by_row, True, residuals, norm2)
        weights = stacked_product(dual * self.values**0.5, self.feature_vectors)
        return Solution(weights, False, residuals, norm2)


def stacked_product(stack: Array, matrix: Array) -> Array:
    """stack @ matrix as one matrix product, where NumPy would loop over the leading axis."""
    ridges, columns, inner = stack.shape
    return (stack.reshape(ridges * columns, inner) @ matrix).reshape(ridges, columns, matrix.shape[1])


def nonzero_eigenpairs(gram: Array) -> tuple[Array, Array]:
    """From a lower triangle, the eigenvalues that stand clear of rounding error, and their vectors as rows."""
    values, vectors = namespace(gram).linalg.eigh(gram)
    first = int((values <= EPSILON * len(values) * max(float(values[-1]), 0)).sum())
    return values[first:], vectors.T[first:]
