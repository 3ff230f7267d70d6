"""The logistic solver: minimise Σ wᵢ·(−log p(yᵢ | zᵢ)) + ½λ‖θ‖², by Newton's method, from a warm start.

Two classes have one logit, and more have one each, as in scikit-learn. A Newton step is solved by conjugate gradients,
preconditioned by a Cholesky factor of each logit's own Hessian. A factor costs as much as dozens of gradients, so it is
kept, from one step and one ridge to the next, for as long as it serves.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack
from scipy.special import expit, log_softmax, softmax

from overparam.errors import ConvergenceError
from overparam.numerics import Array

_TOLERANCE = 1e-9
"""For the Newton decrement, as a share of the loss. The step that it measures is still taken, which leaves far less."""
_MOST_STEPS = 200  # from a cold start, a step gains a factor e on a tiny ridge, so 10⁻⁶⁰ would take this many


@dataclass(frozen=True)
class Solved:
    """`coefficients` (logits, features) and `logits` (logits, rows). It has no minimum if it `runs_off`."""

    coefficients: Array
    logits: Array
    runs_off: bool = False


def probabilities(logits: Array) -> Array:
    """(…, classes, rows), each to full relative precision, from (…, logits, rows)."""
    return softmax(logits, axis=-2) if logits.shape[-2] > 1 else expit(np.concatenate([-logits, logits], axis=-2))


class Logistic:
    """One training set. `features` is (features, rows), and `labels` is one-hot (classes, rows).

    With an `intercept`, the last feature is a constant, and has no penalty.
    """

    def __init__(self, features: Array, labels: Array, weights: Array | None, intercept: bool) -> None:
        self.features, self._labels = np.ascontiguousarray(features), labels
        self._weights = np.ones(labels.shape[1]) if weights is None else weights
        self._penalised = np.ones(len(features))
        self._penalised[-1] = not intercept
        self._signs = labels[1:] - labels[:1] if len(labels) == 2 else None
        self._factors: list[Array] = []
        self._squares = np.einsum("fr,fr->r", self.features, self.features)
        self.logit_count = 1 if len(labels) == 2 else len(labels)
        # A factor takes features²·rows operations at full speed; an iteration 5·features·rows, at memory's.
        self._patience = max(2, len(features) // 50)

    def losses(self, logits: Array) -> Array:
        if self._signs is not None:
            return np.logaddexp(0, -(self._signs * logits)[0])
        return -np.vecdot(self._labels.T, log_softmax(logits, axis=0).T)

    def objective(self, coefficients: Array, logits: Array, ridge: float) -> float:
        return self.losses(logits) @ self._weights + ridge / 2 * np.vdot(coefficients * self._penalised, coefficients)

    def separates(self, logits: Array) -> bool:
        if self._signs is not None:
            return bool(np.all(self._signs * logits > 0))
        return bool(np.all(np.vecdot(self._labels.T, logits.T) > np.where(self._labels, -np.inf, logits).max(axis=0)))

    def solve(self, ridge: float, starts: list[Array]) -> Solved:
        """From the best of these coefficients, or from zero."""
        tried = [(one, one @ self.features) for one in starts or [np.zeros((self.logit_count, len(self.features)))]]
        values = [self.objective(*one, ridge) for one in tried]
        (coefficients, logits), value = tried[int(np.argmin(values))], min(values)
        penalty, progress = ridge * self._penalised, 1.0
        for _ in range(_MOST_STEPS):
            if not ridge and self.separates(logits):
                return Solved(coefficients, logits, runs_off=True)
            misses, chances, bends = self._slopes(logits)
            gradient = misses @ self.features.T + penalty * coefficients
            step, change = self._newton_step(gradient, chances, bends, penalty, min(0.02, progress))
            decrement, length = np.vdot(step, gradient), 1.0
            progress = decrement / (value + 1e-3 * min(ridge, 1))  # with one class, an intercept takes the loss to 0
            while progress > _TOLERANCE and length > 1e-12:  # Armijo's rule
                lower = self.objective(coefficients - length * step, logits - length * change, ridge)
                if lower <= value - 0.05 * length * decrement:
                    value = lower
                    break
                length /= 2
            coefficients, logits = coefficients - length * step, logits - length * change
            if not progress > _TOLERANCE or length <= 1e-12:
                # Where only some rows can be separated the loss settles, while each step still adds 1 to their logits.
                return Solved(coefficients, logits, runs_off=not ridge and abs(change).max() > 0.3)
        raise ConvergenceError(f"The logistic fit did not converge at ridge={ridge:g}. Try a larger one.")

    def _slopes(self, logits: Array) -> tuple[Array, Array | None, Array]:
        """The loss's slope in each logit; the probabilities, if there are several logits; and its own bend in each."""
        if self._signs is not None:
            wrong = expit(-self._signs * logits)
            return -self._signs * wrong * self._weights, None, wrong * expit(self._signs * logits) * self._weights
        chances = softmax(logits, axis=0)
        others = chances * (1 - self._labels)  # 1 − p of the true class is their sum, which keeps its digits
        misses = others - self._labels * others.sum(axis=0)
        return misses * self._weights, chances, chances * np.where(self._labels, -misses, 1 - chances) * self._weights

    def _newton_step(
        self, gradient: Array, chances: Array | None, bends: Array, penalty: Array, accuracy: float
    ) -> tuple[Array, Array]:
        """The step and its change in the logits, once the residual's energy has fallen by the factor `accuracy`."""
        for is_fresh in (False, True) if self._factors else (True,):
            if is_fresh:
                self._factors = [self._factor(bend, penalty) for bend in bends]
            step, change, residual = np.zeros(gradient.shape), np.zeros(bends.shape), gradient
            direction = self._preconditioned(residual)
            energy = first = np.vdot(direction, residual)
            for _ in range(300 if is_fresh else self._patience * (1 if chances is None else 8)):
                moved = direction @ self.features
                bent = (
                    bends * moved
                    if chances is None
                    else chances * (moved - np.sum(chances * moved, axis=0)) * self._weights
                )
                image = bent @ self.features.T + penalty * direction
                if not (curvature := np.vdot(direction, image)) > 0:
                    return step, change
                length = energy / curvature
                step, change, residual = step + length * direction, change + length * moved, residual - length * image
                towards = self._preconditioned(residual)
                before, energy = energy, np.vdot(towards, residual)
                if energy <= max(accuracy, 1e-6) * first:
                    return step, change
                direction = towards + energy / before * direction
        return step, change

    def _factor(self, bend: Array, penalty: Array) -> Array:
        """Rows that are fitted with room to spare hardly bend the loss, and are left out of it."""
        active = bend * self._squares > 0.01 * penalty[0]
        rows = slice(None) if active.all() or not active.any() else active
        scaled = self.features[:, rows] * np.sqrt(bend[rows])
        hessian = blas.dsyrk(1.0, scaled.T, trans=True, lower=True)
        diagonal = np.einsum("ii->i", hessian)
        diagonal += penalty + 1e-12 * diagonal + 1e-14 * diagonal.mean() + 1e-300  # so that it cannot fail
        return lapack.dpotrf(hessian, lower=True, overwrite_a=True, clean=False)[0]

    def _preconditioned(self, residual: Array) -> Array:
        """Adding one function to every logit changes no probability, so that is kept out of the search."""
        solved = np.array(
            [
                blas.dtrsv(factor, blas.dtrsv(factor, row, lower=True), lower=True, trans=True)
                for factor, row in zip(self._factors, residual, strict=True)
            ]
        )
        return solved if len(solved) == 1 else solved - solved.mean(axis=0)
