"""The exact leave-one-out error of ridge regression, and the ridge that makes it least."""

import numpy as np

from overparam.numerics import Array
from overparam.numerics.arrays import beside, namespace, on_host
from overparam.numerics.eigenbasis import Eigenbasis, stacked_product
from overparam.numerics.intercept import RowBasis
from overparam.numerics.leave_group_out import LeaveGroupOut
from overparam.numerics.memory import BATCH

_STEP = np.log(10) / 2  # between the ridges tried first
_MARGIN = np.log(1e4)  # a ridge this far outside the spectrum acts as zero or as infinity


class LeaveOneOut:
    """Leaving row i out turns its residual rᵢ into rᵢ/(1 − hᵢ), with hᵢ its leverage.

    The columns of `labels` are separate problems, or, if `joint`, outputs of one that share a ridge.
    The basis and the labels are in the coordinates of `rows`, whose groups, if it has any, are left out whole.
    Ridges and errors are NumPy arrays.
    """

    def __init__(self, basis: Eigenbasis, labels: Array, rows: RowBasis, joint: bool) -> None:
        self._values, self._joint = basis.values, joint
        self._spectrum = on_host(basis.values)
        self._inside, outside = basis.split(labels)
        self._vectors, outside = rows.restore(basis.row_vectors), rows.restore(outside)
        count = outside.shape[-1]
        constant = rows.free_direction(count)[None] if rows.intercept else np.zeros((0, count))
        self._by_group = None
        if rows.groups is not None:
            parts = (self._spectrum, on_host(self._vectors), constant, on_host(self._inside), on_host(outside))
            self._by_group = LeaveGroupOut(*parts, rows.groups)
        self._squares = self._vectors**2
        slack = 1 - beside(np.sum(constant**2, axis=0), outside) - self._squares.sum(axis=0)
        # A row that ridge 0 fits exactly has 0/0 there. Clearing its rounding error lets the limit through.
        free = slack > 1e-11
        self._slack = slack * free
        self._outside = outside * free

    def errors(self, ridges: Array) -> Array:
        """The mean squared error (ridges, problems) at `ridges`, of shape (ridges, 1 or problems)."""
        if self._by_group:
            return np.array([[np.mean(self._by_group.residuals(ridge) ** 2)] for (ridge,) in ridges])
        step = max(1, BATCH // 4 // int(np.prod(self._outside.shape)))
        batches = (self.residuals(ridges[i : i + step]) for i in range(0, len(ridges), step))
        errors = np.concatenate([on_host(namespace(batch).vecdot(batch, batch)) for batch in batches]) / len(
            self._slack
        )
        return errors.mean(axis=1, keepdims=True) if self._joint else errors

    def by_row(self, ridges: Array) -> Array:
        """At each of `ridges`, each row's residual under the fit to the other rows or groups."""
        if self._by_group:
            return np.array([self._by_group.residuals(ridge) for ridge in ridges])
        return on_host(self.residuals(ridges[:, None]))

    def residuals(self, ridges: Array) -> Array:
        """Each row's residual under the fit to the others, as (ridges, columns, rows)."""
        ridges = beside(np.maximum(ridges, 1e-40 * self._spectrum.min(initial=1.0))[..., None], self._values)
        shrinkage = ridges / (self._values + ridges)
        residuals = stacked_product(shrinkage * self._inside, self._vectors) + self._outside
        return residuals / (stacked_product(shrinkage, self._squares) + self._slack)

    def best_ridge(self) -> Array:
        """Each problem's ridge of least error. The search follows the spectrum, so it has no fixed range."""
        if not len(self._spectrum):
            return np.zeros(1)
        logs = np.arange(np.log(self._spectrum[0]) - _MARGIN, np.log(self._spectrum[-1]) + _MARGIN + _STEP, _STEP)
        unpenalised, *errors = self.errors(np.r_[0, np.exp(logs)][:, None])
        best, least = logs[np.argmin(errors, axis=0)], np.min(errors, axis=0)
        # Two finer grids end within 2% of the minimum. For one column a finer grid costs no more than a coarse one.
        parts = 8 if len(self._inside) == 1 and not self._by_group else 2
        for step in _STEP / parts ** np.arange(1, 1 + 6 / np.log2(parts)):
            trials = best + step * np.r_[1 - parts : 0, 1:parts][:, None]
            for trial, error in zip(trials, self.errors(np.exp(trials)), strict=True):
                best, least = np.where(error < least, trial, best), np.minimum(error, least)
        return np.where(unpenalised <= least, 0.0, np.exp(best))
