"""Ridge regression on the leading features of one matrix, at growing widths.

Below the number of rows, every width's Gram matrix is a leading block of one product. Above it, each is the
last one plus a rank update.
"""

import operator
from collections.abc import Sequence
from functools import cached_property, partial, reduce

import numpy as np

from overparam.numerics import Array
from overparam.numerics.arrays import beside, device_of, namespace, on_host
from overparam.numerics.columns import Columns, spans
from overparam.numerics.eigenbasis import EPSILON, Eigenbasis, stacked_product
from overparam.numerics.intercept import RowBasis
from overparam.numerics.lapack import add_gram, add_product
from overparam.numerics.memory import require_room
from overparam.numerics.regression import Regression, split_off_means
from overparam.numerics.ridge import Dual, Primal, RidgeSystem


class WidthPath:
    """One training set, to be fitted at `widths`, which rise, and at `solves` ridges each.

    A regression from `at` is valid until the next call, which updates its Gram matrix in place.
    Without `by_row`, only the mean square of the residuals is wanted.
    """

    def __init__(
        self,
        train: Columns,
        labels: Array,
        rows: RowBasis,
        widths: Sequence[int],
        solves: float = 1,
        by_row: bool = True,
    ) -> None:
        self._labels, self._label_means = split_off_means(labels, rows)
        self._basis, self._rows = rows, train.rows - rows.intercept
        self._feature_means = beside(np.zeros(train.width), labels) if rows.intercept else None
        self._label_squares = None if by_row or not rows.is_identity else namespace(labels).vecdot(labels, labels)
        self._train = train
        if not rows.is_identity:
            self._train = Columns(partial(_reduced, train, rows, self._feature_means), self._rows, train.width)
        self._narrow = max((width for width in widths if width < self._rows), default=0)
        wide = [width for width in widths if width >= self._rows]
        # Predictions can go through the weights, or through a kernel with the test rows that grows by updates.
        self._weights_cost = solves * sum(wide) / max(wide, default=1)
        self._gram: Array | None = None
        self._done = 0
        self._crosses: dict[Columns, tuple[Array | None, int]] = {}

    def at(self, width: int, unit: float, test: Columns) -> Regression:
        on_test, weights, on_probe = (
            partial(self.predict, width, test),
            partial(self.weights, width),
            partial(self._apply, width),
        )
        return Regression(self._system(width), unit, on_test, self._basis, self._label_means, weights, on_probe)

    def weights(self, width: int, coefficients: Array, dual: bool) -> Array:
        """The weight of each feature, from (ridges, columns, coefficients)."""
        if not dual:
            return coefficients
        blocks = [stacked_product(coefficients, self._train[span].T) for span in spans(0, width, self._rows)]
        return blocks[0] if len(blocks) == 1 else namespace(coefficients).concat(blocks, axis=-1)

    def offsets(self, weights: Array) -> Array | float:
        """What the intercept takes off a prediction for the training features' means."""
        if self._feature_means is None:
            return 0.0
        return weights @ self._feature_means[: weights.shape[-1], None]

    def predict(self, width: int, test: Columns, coefficients: Array, dual: bool) -> Array:
        """The fits' values on the rows of `test`, less the labels' means."""
        if self._feature_means is None:
            return self._apply(width, test, coefficients, dual)
        weights = self.weights(width, coefficients, dual)
        return self._apply(width, test, weights, False) - self.offsets(weights)

    def _apply(self, width: int, probe: Columns, coefficients: Array, dual: bool) -> Array:
        columns = coefficients.shape[1] * self._weights_cost
        if dual and columns * (self._rows + probe.rows) > self._rows * probe.rows:
            return stacked_product(coefficients, self._cross(probe, width))
        weights = self.weights(width, coefficients, dual)
        return reduce(
            operator.add, (stacked_product(weights[..., span], probe[span]) for span in spans(0, width, probe.rows))
        )

    @cached_property
    def _narrow_products(self) -> tuple[Array, Array, Array]:
        features = self._train[: self._narrow]
        return features, features @ features.T, self._labels @ features.T

    def _system(self, width: int) -> RidgeSystem:
        by_svd = partial(self._svd, width)
        if width < self._rows:
            features, gram, targets = self._narrow_products
            return Primal(
                gram[:width, :width].T, self._labels, by_svd, features[:width], targets[:, :width], self._label_squares
            )
        for span in spans(self._done, width, self._rows):
            self._gram = add_gram(self._gram, self._train[span])
        self._done = width
        assert self._gram is not None
        return Dual(self._gram, self._labels, by_svd)

    def _cross(self, probe: Columns, width: int) -> Array:
        cross, done = self._crosses.get(probe, (None, 0))
        for span in spans(done, width, max(self._rows, probe.rows)):
            cross = add_product(cross, self._train[span], probe[span])
        self._crosses[probe] = cross, width
        assert cross is not None
        return cross

    def _svd(self, width: int) -> Eigenbasis:
        if width * self._rows > 1e7:
            job = f"The SVD of {self._rows:,} ill-conditioned rows at width={width:,}"
            require_room(
                5.0 * width * self._rows, job, "A larger ridge or a smaller width avoids it.", device_of(self._labels)
            )
        features = self._train[:width]
        # Centring leaves behind the rounding error of the values it started from.
        means = 0.0 if self._feature_means is None else np.linalg.norm(on_host(self._feature_means[:width]))
        total = self._rows if self._basis.weights is None else self._basis.weights.sum()
        return Eigenbasis.of_features(features, rounding=4 * EPSILON * np.sqrt(total) * means)


def _reduced(train: Columns, rows: RowBasis, means: Array | None, span: slice) -> Array:
    """A span of features in the solver's coordinates. It notes their `means`, for the intercept."""
    features = train.make(span)
    if means is not None:
        means[span] = rows.mean(features)
    return rows.reduce(features)
