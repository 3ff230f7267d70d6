"""Logistic fits to one training set, along rising widths and falling ridges, each started from its neighbours."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from overparam.numerics import Array
from overparam.numerics.logistic import Logistic, Solved, probabilities
from overparam.numerics.regression import Fits, Regression

_FOLDS = 5
_ROUGH = 1e-4  # a tolerance for the fits that only choose among ridges a factor of 3 apart
_CANDIDATES = 10 ** np.arange(4, -5.1, -0.5)
"""Ridges that cross-validation tries, over the mean ‖z‖², from the largest down until the loss has risen twice."""


class NoMinimumError(ArithmeticError):
    """At ridge 0, the weights can grow for ever."""


@dataclass(frozen=True)
class _Width:
    """One width's features in at most as many coordinates as there are rows, with an intercept's constant last."""

    problem: Logistic
    on_test: Callable[[Array], Array]  # from coefficients (ridges, logits, ·) to logits
    reaching: Callable[[Array], Array]  # from logits to the coefficients that come nearest to giving them


class LogisticPath:
    """`labels` is one-hot (classes, rows)."""

    def __init__(self, labels: Array, weights: Array | None, groups: Array | None, intercept: bool) -> None:
        self._labels, self._weights, self._groups, self._intercept = labels, weights, groups, intercept
        self._narrower: dict[float, Array] = {}  # the logits of the last width, by ridge
        self.is_separable = False  # at the last width, and so at any wider one

    def fit(self, regression: Regression, ridges: Array) -> Fits:
        """At the next width, whose `regression` has no weights on its rows. A negative ridge is "best"."""
        width = self._width(regression)
        ridges = np.array([self._best_ridge(width) if ridge < 0 else ridge for ridge in ridges])
        solved = self._along(width, np.unique(ridges)[::-1])
        if 0 in solved and solved[0].runs_off:
            raise NoMinimumError
        loosest = solved[min(solved)]
        if not self.is_separable:
            unpenalised = loosest if 0 in solved else width.problem.solve(0.0, [loosest.coefficients])
            self.is_separable = width.problem.separates(unpenalised.logits)
        self._narrower = {ridge: one.logits for ridge, one in solved.items()}
        coefficients = np.array([solved[ridge].coefficients for ridge in ridges])
        fitted = probabilities(np.array([solved[ridge].logits for ridge in ridges]))
        norm2 = np.sum(coefficients[..., : coefficients.shape[-1] - self._intercept] ** 2, axis=(1, 2))
        norm2, ridges = (np.repeat(part[:, None], len(self._labels), axis=1) for part in (norm2, ridges))
        return Fits(probabilities(width.on_test(coefficients)), self._labels - fitted, norm2, ridges, fitted=fitted)

    def _along(self, width: _Width, ridges: Array) -> dict[float, Solved]:
        """A fit changes smoothly with log λ, and from one ridge to the next much as the narrower width's did."""
        solved: dict[float, Solved] = {}
        narrower = {ridge: width.reaching(self._narrower[ridge]) for ridge in ridges if ridge in self._narrower}
        for place, ridge in enumerate(ridges):
            starts = [narrower[ridge]] if ridge in narrower else []
            if place:
                last = ridges[place - 1]
                starts.append(before := solved[last].coefficients)
                if ridge in narrower and last in narrower:
                    starts.append(before + narrower[ridge] - narrower[last])
                if place > 1 and ridge:
                    share = np.log(ridge / last) / np.log(last / ridges[place - 2])
                    starts.append(before + share * (before - solved[ridges[place - 2]].coefficients))
            solved[ridge] = width.problem.solve(ridge, starts)
        return solved

    def _best_ridge(self, width: _Width) -> float:
        """By cross-validation, with groups whole. A fold's rows get the weight 0, so their logits are predictions."""
        features, rows = width.problem.features, self._labels.shape[1]
        weights = np.ones(rows) if self._weights is None else self._weights
        folds = (np.arange(rows) if self._groups is None else self._groups) % _FOLDS
        kept = [folds != fold for fold in np.unique(folds)]
        problems = [Logistic(features, self._labels, weights * own, self._intercept) for own in kept]
        size = np.sum(features[: len(features) - self._intercept] ** 2) / rows * weights.mean() or 1.0
        starts, losses = [list[Array]() for _ in kept], list[float]()
        for ridge in size * _CANDIDATES:
            fits = [problem.solve(ridge, start, _ROUGH) for problem, start in zip(problems, starts, strict=True)]
            starts = [[fit.coefficients] for fit in fits]
            losses.append(
                sum(width.problem.losses(fit.logits) @ (weights * ~own) for fit, own in zip(fits, kept, strict=True))
            )
            if len(losses) > np.argmin(losses) + 2 and losses[-1] > 1.01 * min(losses):
                break
        return float(size * _CANDIDATES[np.argmin(losses)])

    def _width(self, regression: Regression) -> _Width:
        """Least squares has centred the features, which an unpenalised intercept takes up, and left them unscaled."""
        span, root, rows = regression.system.span(), regression.unit**0.5, regression.rows
        features, count = rows.restore(span.features) / root, len(span.features)
        if self._intercept:
            features = np.vstack([features, np.ones(self._labels.shape[1])])

        def on_test(coefficients: Array) -> Array:
            logits = regression.on_test(span.coefficients(coefficients[..., :count] / root), span.dual)
            return logits + coefficients[..., count:] if self._intercept else logits

        def reaching(logits: Array) -> Array:
            own = span.nearest(rows.reduce(logits)) * root
            return np.column_stack([own, rows.mean(logits)]) if self._intercept else own

        return _Width(Logistic(features, self._labels, self._weights, self._intercept), on_test, reaching)
