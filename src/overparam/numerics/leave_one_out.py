"""The exact leave-one-out error of ridge regression, and the ridge that makes it least."""

import numpy as np

from overparam.numerics import Array
from overparam.numerics.eigenbasis import Eigenbasis, stacked_product
from overparam.numerics.intercept import from_contrasts
from overparam.numerics.memory import BATCH

_STEP = np.log(10) / 2  # between the ridges tried first
_MARGIN = np.log(1e4)  # a ridge this far outside the spectrum acts as zero or as infinity


class LeaveOneOut:
    """Leaving row i out turns its residual rᵢ into rᵢ/(1 − hᵢ), with hᵢ its leverage.

    The columns of `labels` are separate problems, or, if `joint`, outputs of one that share a ridge.
    With an `intercept`, the basis and the labels are in contrasts.
    """

    def __init__(self, basis: Eigenbasis, labels: Array, intercept: bool, joint: bool) -> None:
        self._values, self._joint = basis.values, joint
        self._inside, outside = basis.split(labels)
        self._vectors = from_contrasts(basis.row_vectors) if intercept else basis.row_vectors
        self._squares = self._vectors**2
        slack = 1 - intercept / self._vectors.shape[1] - self._squares.sum(axis=0)
        # A row that ridge 0 fits exactly has 0/0 there. Clearing its rounding error lets the limit through.
        free = slack > 1e-11
        self._slack = slack * free
        self._outside = (from_contrasts(outside) if intercept else outside) * free

    def errors(self, ridges: Array) -> Array:
        """The mean squared error (ridges, problems) at `ridges`, of shape (ridges, 1 or problems)."""
        step = max(1, BATCH // 4 // self._outside.size)
        return np.concatenate([self._errors(ridges[i : i + step]) for i in range(0, len(ridges), step)])

    def _errors(self, ridges: Array) -> Array:
        ridges = np.maximum(ridges, 1e-40 * self._values.min(initial=1.0))[..., None]
        shrinkage = ridges / (self._values + ridges)
        residuals = stacked_product(shrinkage * self._inside, self._vectors) + self._outside
        residuals /= stacked_product(shrinkage, self._squares) + self._slack
        errors = np.mean(residuals**2, axis=-1)
        return errors.mean(axis=1, keepdims=True) if self._joint else errors

    def best_ridge(self) -> Array:
        """Each problem's ridge of least error. The search follows the spectrum, so it has no fixed range."""
        if not len(self._values):
            return np.zeros(1)
        logs = np.arange(np.log(self._values[0]) - _MARGIN, np.log(self._values[-1]) + _MARGIN + _STEP, _STEP)
        errors = self.errors(np.exp(logs)[:, None])
        best, least = logs[errors.argmin(axis=0)], errors.min(axis=0)
        for step in _STEP / 2 ** np.arange(1, 8):  # halving ends within 0.5% of the minimum
            trials = best + np.array([[-step], [step]])
            for trial, error in zip(trials, self.errors(np.exp(trials)), strict=True):
                best, least = np.where(error < least, trial, best), np.minimum(error, least)
        return np.where(self.errors(np.zeros((1, 1)))[0] <= least, 0.0, np.exp(best))
