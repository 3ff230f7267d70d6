"""Ridge regression on a stack of training sets at once, at growing widths, in the precision that it is given.

This is the quick route alone, by Cholesky factors. It has nothing to fall back on: each fit comes with an estimate of
its rounding error, and the caller refits with `ridge.py` any that it does not trust.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from overparam.numerics import Array
from overparam.numerics.arrays import like, namespace
from overparam.numerics.columns import spans
from overparam.numerics.lapack import add_products, solve_stack

_PROBES = 4
"""Vectors that gauge the size of an inverse. With four, it comes out under a third of the truth once in 50 at worst."""

_MOST_CANCELLED = 1e-3
"""A difference that is a smaller share of its terms than this is worked out again, without subtracting."""


_THINNING = 4
"""Where the predictions need no coefficients, the training error and the norm are read off one column in this many."""


class StackedFits(NamedTuple):
    """Every array starts with (draws, training sets). A last axis of two is for the signal and for the noise."""

    predictions: Array  # (…, columns of signal, test rows)
    noise_error: Array  # the mean squared prediction from unit noise
    train: Array
    weight_norm2: Array
    rounding: Array  # (…, 2): the relative error of the coefficients, and of a mean square; NaN if there is no factor


class StackedPath:
    """`train(span)` and `test(span)` give some features as (draws, sets or 1, rows, features).

    `labels` is (draws, sets, columns, rows): so many `signals`, and then columns of unit noise. Widths must rise, and
    `narrow` is the greatest that is under the rows.
    """

    def __init__(
        self, train: Callable[[slice], Array], test: Callable[[slice], Array], labels: Array, signals: int, narrow: int
    ) -> None:
        self._train, self._test, self._labels, self._signals, self._narrow = train, test, labels, signals, narrow
        self._xp, self._rows = namespace(labels), labels.shape[-1]
        self._gram: Array | None = None
        self._cross: Array | None = None
        self._done = 0

    def fit(self, width: int, ridge: float) -> StackedFits:
        return self._primal(width, ridge) if width < self._rows else self._dual(width, ridge)

    @cached_property
    def _narrow_features(self) -> tuple[Array, Array]:
        return self._train(slice(0, self._narrow)), self._test(slice(0, self._narrow))

    @cached_property
    def _narrow_products(self) -> tuple[Array, Array, Array]:
        features, labels = self._narrow_features[0], self._labels
        return features.mT @ features, self._with_probes(labels @ features), self._xp.vecdot(labels, labels)

    def _primal(self, width: int, ridge: float) -> StackedFits:
        """(ZᵀZ + λ)w = Zᵀy, where ‖y − Zw‖² = ‖y‖² − w·Zᵀy − λ‖w‖²."""
        xp, (features, test), (gram, targets, label_squares) = self._xp, self._narrow_features, self._narrow_products
        weights, rounding = self._solve(gram[..., :width, :width], ridge, targets[..., :width])
        norm2 = xp.vecdot(weights, weights)
        squares = label_squares - xp.vecdot(weights, targets[..., :-_PROBES, :width]) - ridge * norm2
        if xp.any(squares < _MOST_CANCELLED * label_squares):
            residuals = self._labels - weights @ features[..., :width].mT
            squares = xp.vecdot(residuals, residuals)
        train, norm2 = (self._by_part(one, self._signals) for one in (squares / self._rows, norm2))
        return StackedFits(*self._split(weights @ test[..., :width].mT), train, norm2, rounding)

    def _dual(self, width: int, ridge: float) -> StackedFits:
        """(ZZᵀ + λ)a = y, where the residuals are λa and ‖w‖² = a·y − λ‖a‖².

        With fewer columns of noise than rows, their chance would be half of the scatter. So the system is then solved
        for each test row's kernel k instead. Its prediction is s·y with s = (ZZᵀ + λ)⁻¹k, and unit noise adds ‖s‖².
        """
        xp, (gram, cross), labels, signals = self._xp, self._kernels(width), self._labels, self._signals
        if not _THINNING <= labels.shape[-2] - signals < self._rows:
            dual, rounding = self._solve(gram, ridge, self._with_probes(labels))
            predictions, noise_error = self._split(dual @ cross.mT)
        else:
            labels, signals, tests = labels[..., ::_THINNING, :], -(-signals // _THINNING), cross.shape[-2]
            solved, rounding = self._solve(gram, ridge, self._with_probes(cross, labels))
            shares, dual = solved[..., :tests, :], solved[..., tests:, :]
            predictions = self._labels[..., : self._signals, :] @ shares.mT
            noise_error = self._rows * self._mean_square(shares)
        whole, squares = xp.vecdot(dual, labels), xp.vecdot(dual, dual)
        norm2 = whole - ridge * squares
        if ridge and xp.any(norm2 < _MOST_CANCELLED * whole):
            norm2 = xp.vecdot(dual, dual @ gram)
        train = ridge**2 / self._rows * self._by_part(squares, signals)
        return StackedFits(predictions, noise_error, train, self._by_part(norm2, signals), rounding)

    def _kernels(self, width: int) -> tuple[Array, Array]:
        """Those of the training rows and of the test rows, with the training rows: the last width's, plus an update."""
        if self._narrow and not self._done:
            self._add(*self._narrow_features)
        for span in spans(self._done, width, self._rows):
            self._add(self._train(span), self._test(span))
        assert self._gram is not None
        assert self._cross is not None
        return self._gram, self._cross

    def _add(self, features: Array, test: Array) -> None:
        self._gram = add_products(self._gram, features, features)
        self._cross = add_products(self._cross, test, features)
        self._done += features.shape[-1]

    def _split(self, predictions: Array) -> tuple[Array, Array]:
        """The signal's predictions, and the mean square of the noise's."""
        return predictions[..., : self._signals, :], self._mean_square(predictions[..., self._signals :, :])

    def _mean_square(self, values: Array) -> Array:
        return self._mean(self._xp.vecdot(values, values)) / values.shape[-1]

    def _by_part(self, by_column: Array, signals: int) -> Array:
        return self._xp.stack([self._mean(by_column[..., :signals]), self._mean(by_column[..., signals:])], axis=-1)

    def _mean(self, by_column: Array) -> Array:
        return self._xp.mean(self._xp.astype(by_column, self._xp.float64), axis=-1)

    def _with_probes(self, *blocks: Array) -> Array:
        *stack, _, side = blocks[0].shape
        signs = np.sign(np.sin(np.arange(1.0, _PROBES * side + 1) ** 2)).reshape(_PROBES, side)
        return self._xp.concat(
            [*blocks, self._xp.broadcast_to(like(signs, blocks[0]), (*stack, _PROBES, side))], axis=-2
        )

    def _solve(self, gram: Array, ridge: float, targets: Array) -> tuple[Array, Array]:
        """The coefficients, and `StackedFits.rounding`.

        Rounding leaves each entry of a Gram matrix K off by about ε·√(KᵢᵢKⱼⱼ), either way at random. That moves a
        solution by ε·‖diag K‖·‖K⁻¹‖_F/√side of its size. For a vector s of random signs, ‖K⁻¹s‖² has the mean ‖K⁻¹‖²_F.
        A mean square averages that error over the (tr K⁻¹)²/‖K⁻¹‖²_F directions that count, and s·K⁻¹s gives the trace.
        """
        xp, solved = self._xp, solve_stack(gram, ridge, targets)
        diagonal, probes = xp.linalg.diagonal(gram) + ridge, solved[..., -_PROBES:, :]
        size = xp.sqrt(self._mean(xp.vecdot(probes, probes)))
        trace = self._mean(xp.vecdot(probes, targets[..., -_PROBES:, :]))
        error = xp.finfo(gram.dtype).eps * xp.sqrt(self._mean(diagonal * diagonal)) * size
        return solved[..., :-_PROBES, :], xp.stack([error, error * size / xp.abs(trace)], axis=-1)
