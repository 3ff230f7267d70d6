"""One fit, kept whole so that it can be looked into."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from overparam.errors import InputError
from overparam.numerics import Array
from overparam.numerics.intercept import RowBasis
from overparam.numerics.memory import require_room
from overparam.numerics.path import WidthPath
from overparam.numerics.regression import kernel_regression
from overparam.problem.ridges import BEST
from overparam.problem.rounds import Draw
from overparam.problem.streams import Stream
from overparam.sources.source import Source
from overparam.students.feature_maps import FeatureMap
from overparam.students.predictor import Predictor
from overparam.students.responses import susceptibilities
from overparam.students.ridge import RidgeStudent

_TESTS = 4096  # rows, which leave the test error 2% uncertain


@dataclass(frozen=True)
class Direction:
    """A unit vector h among the features, and how the labels vary with h·z (Rocks and Mehta, Figs. 4 and 5)."""

    vector: Array | None  # None for a fit made through its kernel
    eigenvalue: float
    train_projections: Array
    train_labels: Array
    test_projections: Array
    test_labels: Array
    learned_slope: Any  # h·w
    true_slope: Any  # E[(h·z)·y*]/E[(h·z)²], over the test rows

    @property
    def spread_ratio(self) -> float:
        """σ_train/σ_test."""
        return float(np.sqrt(np.mean(self.train_projections**2) / np.mean(self.test_projections**2)))


class Fit:
    """A student fitted to one training set. Arrays have one last axis of outputs only if there are several.

    Attributes:
        X, y: The training inputs, as the student saw them, and their labels.
        ridge: The ridge used: the leave-one-out choice if "best" was asked for.
        train: The mean squared training error.
        weight_norm2: ‖w‖².
    """

    def __init__(
        self,
        features: FeatureMap,
        width: float,
        ridge: float,
        intercept: bool,
        draw: Draw,
        encode: Callable[[Any], Array] = np.asarray,
        test_noise: Array | float = 0.0,
    ) -> None:
        self._features, self._width, self._encode = features, width, encode
        self._train, self._test, self.truth, self.test_noise = draw.train[0], draw.test, draw.truth, test_noise
        train, self._unit, self._count = self._train, features.unit(width), features.count(width)
        self._rows = rows = RowBasis(intercept, train.weights, train.groups)
        self._path: WidthPath | None = None
        if features.needs_kernel(width, len(train.inputs)):
            kernel, cross = next(features.kernels(train.inputs, train.inputs[:1], [width]))
            self._kernel_means = rows.mean(kernel)[:, None]
            self._regression = kernel_regression(kernel, cross, train.labels, rows, self._unit)
        else:
            count = int(self._count)
            self._path = WidthPath(features.columns(train.inputs, 1).leading(count), train.labels, rows, [count])
            self._regression = self._path.at(count, self._unit, features.columns(train.inputs[:1], 0).leading(count))
        regression = self._regression
        fits = regression.fit_best(joint=True) if ridge == BEST else regression.fit(np.array([ridge]))
        assert fits.solution and fits.ridges is not None and fits.weight_norm2 is not None
        means = np.zeros((len(train.labels), 1)) if regression.label_means is None else regression.label_means
        self.predictor = self._function(fits.solution.coefficients, fits.solution.dual, means)
        self.X, self.y = train.inputs, _by_row(train.labels)
        self.ridge = float(fits.ridges[0, 0])
        self.train = float(np.mean(rows.mean(fits.residuals**2)))
        self.weight_norm2 = float(np.mean(fits.weight_norm2))

    def __repr__(self) -> str:
        return f"Fit(samples={len(self.X)}, width={self._width:g}, ridge={self.ridge:g}, train={self.train:.4g})"

    def predict(self, X: Any) -> Array:
        """Predictions for new rows, given in the source's own form. For class labels, one score a class."""
        inputs = self._encode(X)
        if inputs.shape[1:] != self.X.shape[1:]:
            raise InputError(f"X has shape {np.shape(X)}, but the fit takes rows of {self.X.shape[1]:,} numbers.")
        return _by_row(self.predictor(inputs))

    @property
    def weights(self) -> Array:
        """The weight of each feature."""
        if self._path is None:
            raise InputError("This fit was made through its kernel, so it has no explicit weights. Use `predict`.")
        return _by_row(self.predictor.coefficients * np.sqrt(self._unit))

    @property
    def intercept(self) -> Any:
        return _by_row(self.predictor.offsets)[0]

    @property
    def nonzero_eigenvalues(self) -> Array:
        return self._regression.system.eigenbasis().values / self._unit

    @property
    def eigenvalues(self) -> Array:
        """Those of ZᵀZ, rising: one a weight or, in the kernel limit, one a row. An intercept centres Z."""
        return np.pad(
            self.nonzero_eigenvalues, (int(self._count if self._count < np.inf else len(self.X)) - self.rank, 0)
        )

    @property
    def rank(self) -> int:
        return len(self.nonzero_eigenvalues)

    @property
    def kappa(self) -> float:
        """The susceptibility κ: the share of the inputs' coefficients that the fit leaves unlearned."""
        count, linear_part = len(self.weights), self._features.linear_part(self.X)
        return float(susceptibilities(self._regression, np.array(self.ridge), self.X, linear_part, count)["kappa"])

    @property
    def leave_one_out(self) -> float:
        """The mean squared error on each training row of a fit to the others, or to the other groups, at this ridge."""
        error = self._regression.leave_one_out(joint=True).errors(np.array([[self.ridge * self._unit]]))[0, 0]
        return float(error if self._train.weights is None else error / self._train.weights.mean())

    @property
    def test(self) -> float:
        """The mean squared error on up to 4,096 rows that were not trained on."""
        errors = self.predictor(self._test_inputs()) - self._test.labels - self.test_noise
        return float(np.average(np.mean(errors**2, axis=0), weights=self._test.weights))

    @cached_property
    def weakest_direction(self) -> "Direction":
        """The data along the eigenvector of ZᵀZ's smallest non-zero eigenvalue."""
        basis, regression = self._regression.system.eigenbasis(), self._regression
        if not self.rank:
            raise InputError("The features are all constant, so there is no weakest direction.")
        direction, value = (
            self._function(*regression.directions(slice(1)), np.zeros((1, 1))),
            basis.values[0] / self._unit,
        )
        rows = self._rows.restore(basis.row_vectors[0])
        tests = direction(self._test_inputs())[0] / np.sqrt(self._unit)
        truth = self._test.labels - (0 if regression.label_means is None else regression.label_means)
        return Direction(
            vector=direction.coefficients[0] if self._path else None,
            eigenvalue=float(value),
            train_projections=np.sqrt(value) * self._rows.unscale(rows),
            train_labels=self.y,
            test_projections=tests,
            test_labels=_by_row(self._test.labels + self.test_noise),
            learned_slope=(
                self._train.labels @ self._rows.scale(rows) * np.sqrt(value) / (value + self.ridge)
            ).squeeze()[()],
            true_slope=self._true_slope(direction, tests, truth),
        )

    def _true_slope(self, direction: Predictor, projections: Array, labels: Array) -> Any:
        """A teacher's linear part is known exactly, so only the rest is left to the test rows' chance."""
        covariance, variance = labels @ projections / len(projections), np.mean(projections**2)
        if self.truth is not None and self._path is not None and self._count == self._width:
            slopes = (
                direction.coefficients[0] @ self._features.linear_part(self.X)[: int(self._count)] / np.sqrt(self._unit)
            )
            both = np.array([slopes, self.truth.coefficients[0]])
            sampled = both @ self._test.inputs.T
            error = sampled @ sampled[0] / len(projections) - both @ (slopes * self.truth.test_variances)
            covariance, variance = covariance - error[1], variance - error[0]
        return (covariance / variance).squeeze()[()]

    @property
    def coefficients(self) -> Array | None:
        """The teacher's β, if there is a teacher."""
        return None if self.truth is None else self.truth.coefficients[0]

    def _test_inputs(self) -> Array:
        if not len(self._test.inputs):
            raise InputError("This fit used every row, so none is left to test on. Give fewer samples.")
        return self._test.inputs

    def _function(self, coefficients: Array, dual: bool, level: Array) -> Predictor:
        """The function with the solver's `coefficients`, whose mean over the training rows is `level` if centred."""
        if self._path is not None:
            weights = self._path.weights(int(self._count), coefficients, dual)[0]
            return Predictor(self._features, self._width, weights, level - self._path.offsets(weights))
        by_row = self._rows.scale(self._rows.restore(coefficients[0]))
        offsets = level - by_row @ self._kernel_means if self._rows.intercept else level
        return Predictor(self._features, self._width, by_row, offsets, self._train.inputs)


def fit_once(student: RidgeStudent, source: Source, point: Mapping[str, Any], stream: Stream) -> Fit:
    """A fit to one random training set, at a `point` of a grid."""
    features, width = point["features"], point.get("width", np.inf)
    require_room_for_fit(student, point["samples"], features, width)
    draw, test_noise = source.one_draw(point, stream, _TESTS)
    feature_map = student.draw(stream / "weights", features, int(width) if width < np.inf else 0, source.on_sphere)
    return Fit(feature_map, width, point["ridge"], student.has_intercept(source), draw, source.encode, test_noise)


def require_room_for_fit(student: RidgeStudent, rows: int, features: int, width: float) -> None:
    side, units = float(student.gram_side(features, np.array(width), rows)), width if width < np.inf else 0
    numbers = (5.0 + student.kernel_copies(width)) * rows * side + float(features) * (rows + units)
    require_room(numbers, f"A fit to {rows:,} rows of {features:,} inputs at width={width:,}", "Make those smaller.")


def _by_row(values: Array) -> Array:
    return values[0] if len(values) == 1 else values.T
