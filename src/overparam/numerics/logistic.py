"""The logistic solver: minimise Σ wᵢ·(−log p(yᵢ | zᵢ)) + ½λ‖θ‖², by Newton's method, from a warm start.

Two classes have one logit, and more have one each, as in scikit-learn. A Newton step is solved by conjugate gradients,
preconditioned by a Cholesky factor of each logit's own Hessian. A factor costs as much as dozens of gradients, so it is
kept, from one step and one ridge to the next, for as long as it serves.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, get_blas_funcs, get_lapack_funcs
from scipy.special import expit, log_softmax, softmax

from overparam.errors import ConvergenceError
from overparam.numerics import Array

_TOLERANCE = 1e-8
"""For the Newton decrement, as a share of the loss. The step that it measures is still taken, which leaves far less."""
_SINGLE_CONDITION = 1e6  # the trace over the ridge, up to which float32 leaves a step two digits or so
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
        self._hessian = _Hessian(self.features, self._penalised, self._weights)
        self.logit_count = 1 if len(labels) == 2 else len(labels)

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

    def solve(self, ridge: float, starts: list[Array], tolerance: float = _TOLERANCE) -> Solved:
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
            step = self._hessian.solve(gradient, chances, bends, ridge, min(0.02, max(progress, 1e-4)))
            change = step @ self.features
            decrement, length = np.vdot(step, gradient), 1.0
            progress = decrement / (value + 1e-3 * min(ridge, 1))  # with one class, an intercept takes the loss to 0
            while progress > tolerance and length > 1e-12:  # Armijo's rule
                lower = self.objective(coefficients - length * step, logits - length * change, ridge)
                if lower <= value - 0.05 * length * decrement:
                    value = lower
                    break
                length /= 2
            coefficients, logits = coefficients - length * step, logits - length * change
            if not progress > tolerance or length <= 1e-12:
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


class _Hessian:
    """Solves with the loss's Hessian, roughly, since Newton's method mends what a step gets wrong.

    So float32 serves, at twice the speed, wherever the ridge keeps the condition number well within its reach.
    """

    def __init__(self, features: Array, penalised: Array, weights: Array) -> None:
        self._features = {np.float64: features, np.float32: features.astype(np.float32)}
        self._penalised, self._weights, self._squares = penalised, weights, np.einsum("fr,fr->r", features, features)
        self._factors: list[Array] = []
        # A factor takes features²·rows operations at full speed, and an iteration 5·features·rows at memory's.
        self._patience = max(2, len(features) // 80)

    def solve(self, gradient: Array, chances: Array | None, bends: Array, ridge: float, accuracy: float) -> Array:
        """By conjugate gradients, until the residual's energy has fallen by the factor `accuracy`."""
        is_mild = np.max(bends @ self._squares) < _SINGLE_CONDITION * ridge and 1e-15 < ridge < 1e15
        kind, size = np.float32 if is_mild else np.float64, np.linalg.norm(gradient) or 1.0
        features, penalty = self._features[kind], (ridge * self._penalised).astype(kind)
        step, residual = np.zeros(gradient.shape, kind), (gradient / size).astype(kind)
        # Numbers that are too small to matter would make float32 arithmetic crawl.
        bends, weights = np.where(bends > 1e-12 * ridge, bends, 0).astype(kind), self._weights.astype(kind)
        chances = None if chances is None else np.where(chances > 1e-25 * is_mild, chances, 0).astype(kind)
        first = 0.0
        for is_fresh in (False, True) if self._factors and self._factors[0].dtype == kind else (True,):
            if is_fresh:
                self._factors = [self._factor(features, bend, penalty) for bend in bends]
            direction = self._preconditioned(residual)
            energy = float(np.vdot(direction, residual))
            first = first or energy
            for _ in range(300 if is_fresh else self._patience * (1 if chances is None else 8)):
                moved = direction @ features
                bent = bends * moved if chances is None else chances * (moved - np.sum(chances * moved, 0)) * weights
                image = bent @ features.T + penalty * direction
                if not (curvature := float(np.vdot(direction, image))) > 0:
                    return size * step.astype(float)
                step += energy / curvature * direction
                residual -= energy / curvature * image
                towards = self._preconditioned(residual)
                before, energy = energy, float(np.vdot(towards, residual))
                if energy <= accuracy * first:
                    return size * step.astype(float)
                direction = towards + energy / before * direction
        return size * step.astype(float)

    def _factor(self, features: Array, bend: Array, penalty: Array) -> Array:
        """Rows that are fitted with room to spare hardly bend the loss, and are left out of it."""
        active = bend * self._squares > 0.01 * penalty[0]
        rows = slice(None) if active.all() or not active.any() else active
        hessian = get_blas_funcs("syrk", [features])(
            1.0, (features[:, rows] * np.sqrt(bend[rows])).T, trans=True, lower=True
        )
        diagonal, rounding = np.einsum("ii->i", hessian), np.finfo(features.dtype)
        diagonal += (
            penalty + 100 * rounding.eps * (diagonal + 1e-3 * diagonal.mean()) + rounding.tiny**0.8
        )  # never fails
        return get_lapack_funcs("potrf", [features])(hessian, lower=True, overwrite_a=True, clean=False)[0]

    def _preconditioned(self, residual: Array) -> Array:
        """Adding one function to every logit changes no probability, so that is kept out of the search."""
        divide = blas.strsv if residual.dtype == np.float32 else blas.dtrsv
        solved = np.array(
            [
                divide(factor, divide(factor, row, lower=True), lower=True, trans=True)
                for factor, row in zip(self._factors, residual, strict=True)
            ]
        )
        return solved if len(solved) == 1 else solved - solved.mean(axis=0)
