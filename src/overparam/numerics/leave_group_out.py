"""The exact error of ridge regression on each group of rows, when it is fitted to the other groups."""

import numpy as np

from overparam.numerics import Array

_LEAST_RIDGE = 1e-7
"""As a share of the smallest eigenvalue. It acts as ridge 0, and keeps I − H_GG invertible where a group is the only
one to span some direction."""


class LeaveGroupOut:
    """Leaving the rows G out turns their residuals r_G into (I − H_GG)⁻¹·r_G, with H the hat matrix.

    With eigenvalues dⱼ and eigenvectors vⱼ of the kernel, and the shrinkage sⱼ = λ/(dⱼ + λ),

        I − H = (I − Σvⱼvⱼᵀ − uuᵀ) + Σsⱼvⱼvⱼᵀ          r = outside + Σsⱼ·insideⱼ·vⱼ

    where u is the intercept's direction, if there is one. All arrays are NumPy's.

    Args:
        values, vectors: The dⱼ, and the vⱼ as rows.
        free: (0 or 1, rows): u.
        inside, outside: The labels' coordinates along the vⱼ, and their part that is outside them.
    """

    def __init__(
        self, values: Array, vectors: Array, free: Array, inside: Array, outside: Array, groups: Array
    ) -> None:
        self._values, self._inside, self._rows = values, inside, len(groups)
        self._untouched = np.zeros((self._rows, len(inside)))
        self._batches = []
        fitted, order, sizes = np.vstack([vectors, free]), np.argsort(groups, kind="stable"), np.bincount(groups)
        for size in np.unique(sizes[sizes > 0]):
            members = order[(np.cumsum(sizes) - sizes)[sizes == size, None] + np.arange(size)]
            basis, rest, span = fitted.T[members], outside.T[members], None  # (groups, size, ·)
            if size > len(fitted):  # H_GG has a lower rank than the group has rows, and changes nothing outside it
                span, basis = np.linalg.qr(basis)
                whole, rest = rest, span.mT @ rest
                self._untouched[members] = whole - span @ rest
            slack = np.eye(basis.shape[1]) - basis @ basis.mT
            if len(fitted) == self._rows:  # the features span every row, so this is zero but for rounding
                slack, rest = 0 * slack, 0 * rest
            self._batches.append((members, span, np.ascontiguousarray(basis[..., : len(values)]), slack, rest))

    def residuals(self, ridge: float) -> Array:
        """As (columns, rows)."""
        ridge = max(ridge, _LEAST_RIDGE * self._values.min(initial=1.0))
        shrinkage, residuals = ridge / (self._values + ridge), self._untouched.copy()
        for members, span, vectors, slack, outside in self._batches:
            shrunk = vectors * shrinkage
            held_out = np.linalg.solve(slack + shrunk @ vectors.mT, outside + shrunk @ self._inside.T)
            residuals[members] += held_out if span is None else span @ held_out
        return residuals.T
