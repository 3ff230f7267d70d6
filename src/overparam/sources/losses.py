"""The losses, and the split of each into bias and variance at every test row.

Predictions have the shape (fits, …, columns, rows), from fits to disjoint training sets, and labels (columns, rows).
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from overparam.numerics import Array
from overparam.numerics.regression import Fits
from overparam.problem.rounds import Predictions

LEAST_PROBABILITY = float(np.finfo(float).eps)
"""Where the log loss cuts off a probability held in float64, as scikit-learn's does."""
LEAST_FROM_LOGITS = float(np.finfo(float).tiny)
"""The same for one that is made from a logit with no subtraction, which is exact down to a logit of −708."""


def split_squared_error(errors: Array) -> tuple[Array, Array]:
    """The squared bias and the variance, from the errors e₁ … e_K of independent fits on axis 0.

        variance = Σ(eₖ − ē)²/(K − 1)          bias² = ē² − variance/K

    That bias is the mean product of distinct fits. The square of their mean alone would hold variance/K as well.
    """
    mean = errors.mean(axis=0)
    deviations = errors - mean
    variance = np.einsum("k...,k...->...", deviations, deviations) / (len(errors) - 1)
    return mean * mean - variance / len(errors), variance


class Loss(ABC):
    least_probability = 0.0

    @abstractmethod
    def of(self, predictions: Array, labels: Array) -> Array:
        """The loss at each row, with the axis of columns gone."""

    def of_residuals(self, residuals: Array, labels: Array) -> Array:
        return self.of(labels - residuals, labels)

    def on_training_rows(self, fits: Fits, labels: Array) -> Array:
        return self.of_residuals(fits.residuals, labels) if fits.fitted is None else self.of(fits.fitted, labels)

    @abstractmethod
    def split(self, predictions: Array, labels: Array, mean_loss: Array) -> tuple[Array, Array]:
        """At each row, the loss of the central prediction, which is bias² + noise, and the rest of `mean_loss`."""


class SquaredLoss(Loss):
    """(y − ŷ)², averaged over the outputs."""

    def of(self, predictions: Array, labels: Array) -> Array:
        return self.of_residuals(labels - predictions, labels)

    def of_residuals(self, residuals: Array, labels: Array) -> Array:
        return np.einsum("...cr,...cr->...r", residuals, residuals) / len(labels)

    def split(self, predictions: Array, labels: Array, mean_loss: Array) -> tuple[Array, Array]:
        bias, variance = split_squared_error(predictions - labels)
        return bias.sum(axis=-2) / len(labels), variance.sum(axis=-2) / len(labels)


@dataclass(frozen=True)
class LogLoss(Loss):
    """−log p(true class), in nats, for labels that are one-hot or each class's chance.

    The central prediction is the mean logit over training sets, and the variance is the mean Kullback-Leibler
    divergence from it (Heskes, 1998; Pfau, 2013). The loss L_K of the mean of K fits holds about variance/K too much,
    which the jackknife removes: K·L_K − (K − 1)·L_(K−1).
    """

    least_probability: float = LEAST_PROBABILITY

    def of(self, predictions: Array, labels: Array) -> Array:
        return -self._of_truth(np.log(np.maximum(predictions, self.least_probability)), labels)

    def split(self, predictions: Array, labels: Array, mean_loss: Array) -> tuple[Array, Array]:
        logits, count = np.log(np.maximum(predictions, self.least_probability)), len(predictions)
        total = logits.sum(axis=0)
        of_all = self._of_logits(total / count, labels)
        without_one = self._of_logits((total - logits) / (count - 1), labels).mean(axis=0)
        bias = count * of_all - (count - 1) * without_one
        return bias, mean_loss - bias

    def is_cut_off(self, losses: Array) -> Array:
        """Where the true class had no chance at all, so that the loss is really infinite."""
        return losses >= -np.log(self.least_probability) * (1 - 1e-12)

    def _of_logits(self, logits: Array, labels: Array) -> Array:
        return logsumexp(logits, axis=-2) - self._of_truth(logits, labels)

    def _of_truth(self, by_class: Array, labels: Array) -> Array:
        return np.einsum("...cr,cr->...r", by_class, labels)


def loss_of(name: str, predictions: Predictions) -> Loss:
    return SquaredLoss() if name == "squared" else LogLoss(predictions.least_probability or LEAST_PROBABILITY)
