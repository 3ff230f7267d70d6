"""Ridge regression in the eigenbasis of the kernel, where one decomposition serves every ridge."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from overparam.numerics import Array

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
        try:
            right, singular, left = scipy.linalg.svd(features, full_matrices=False, check_finite=False)
        except np.linalg.LinAlgError:  # divide and conquer fails on rare matrices; QR iteration is slower
            right, singular, left = scipy.linalg.svd(features, full_matrices=False, lapack_driver="gesvd")
        kept = np.flatnonzero(singular > EPSILON * max(features.shape) * singular[0] + rounding)[::-1]
        return cls(singular[kept] ** 2, left[kept], right.T[kept])

    def split(self, labels: Array) -> tuple[Array, Array]:
        """The labels' coordinates in this basis, and the part of them that lies outside it."""
        inside = labels @ self.row_vectors.T
        complete = len(self.values) == labels.shape[-1]
        return inside, np.zeros_like(labels) if complete else labels - inside @ self.row_vectors

    def solve(self, labels: Array, ridges: Array) -> Solution:
        """Fit at `ridges`, of shape (ridges, 1), or (ridges, columns) to give each column its own."""
        inside, outside = self.split(labels)
        dual = inside / (self.values + ridges[..., None])
        by_row = stacked_product(dual, self.row_vectors)
        residuals = ridges[..., None] * by_row + outside
        norm2 = dual**2 @ self.values
        if self.feature_vectors is None:
            return Solution(by_row, True, residuals, norm2)
        weights = stacked_product(dual * np.sqrt(self.values), self.feature_vectors)
        return Solution(weights, False, residuals, norm2)


def stacked_product(stack: Array, matrix: Array) -> Array:
    """stack @ matrix as one matrix product, where NumPy would loop over the leading axis."""
    ridges, columns, inner = stack.shape
    return (stack.reshape(ridges * columns, inner) @ matrix).reshape(ridges, columns, matrix.shape[1])


def nonzero_eigenpairs(gram: Array) -> tuple[Array, Array]:
    """From a lower triangle, the eigenvalues that stand clear of rounding error, and their vectors as rows."""
    values, vectors = np.linalg.eigh(gram)
    kept = values > EPSILON * len(values) * max(values[-1], 0)
    return values[kept], vectors.T[kept]
