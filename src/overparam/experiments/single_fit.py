"""One fit, kept whole so that it can be looked into."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from overparam.errors import InputError
from overparam.experiments.draws import Sample
from overparam.numerics import Array
from overparam.numerics.intercept import from_contrasts
from overparam.numerics.path import WidthPath
from overparam.numerics.regression import Regression, kernel_regression
from overparam.problem import BEST
from overparam.problem.feature_maps import FeatureMap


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
        coefficients: The teacher's β, if there is a teacher.
    """

    def __init__(
        self,
        features: FeatureMap,
        width: float,
        ridge: float,
        intercept: bool,
        train: Sample,
        test: Sample,
        encode: Callable[[Any], Array],
    ) -> None:
        self._features, self._width, self._intercept, self._train, self._encode = (
            features,
            width,
            intercept,
            train,
            encode,
        )
        self._unit, self._count = features.unit(width), features.count(width)
        self._path: WidthPath | None = None
        if features.needs_kernel(width, len(train.inputs)):
            self._regression = self._kernel_regression(train.inputs[:1])
        else:
            self._path = WidthPath(
                features.columns(train.inputs, 1).leading(int(self._count)), train.labels, intercept, [int(self._count)]
            )
            self._regression = self._path.at(int(self._count), self._unit, features.columns(train.inputs[:1], 0))
        self._fits = self._regression.fit_best(joint=True) if ridge == BEST else self._regression.fit(np.array([ridge]))
        self.X, self.y = train.inputs, _by_row(train.labels)
        self.ridge = float(self._fits.ridges[0, 0])
        self.train = float(np.mean(self._fits.residuals**2))
        self.weight_norm2 = float(np.mean(self._fits.weight_norm2))
        self.coefficients: Array | None = None
        self.test_noise: Array | float = 0.0
        self._test = test

    def __repr__(self) -> str:
        return f"Fit(samples={len(self.X)}, width={self._width:g}, ridge={self.ridge:g}, train={self.train:.4g})"

    def predict(self, X: Any) -> Array:
        """Predictions for new rows, given in the source's own form. For class labels, one score a class."""
        return _by_row(self._predict(self._encode(X)))

    @cached_property
    def weights(self) -> Array:
        """The weight of each feature."""
        solution = self._fits.solution
        return _by_row(self._weights(solution.coefficients, solution.dual)[0] * self._scale)

    @property
    def intercept(self) -> Any:
        means = self._regression.label_means
        if means is None:
            return 0.0
        solution = self._fits.solution
        offsets = self._explicit().offsets(self._weights(solution.coefficients, solution.dual)[0])
        return _by_row(means - offsets)[0]

    @property
    def eigenvalues(self) -> Array:
        """Those of ZᵀZ, rising, one for each weight; in the kernel limit, one for each row. Z is centred if
        there is an intercept."""
        values = self._regression.system.eigenbasis().values / self._unit
        return np.pad(values, (int(self._count if self._count < np.inf else len(self.X)) - len(values), 0))

    @property
    def rank(self) -> int:
        return len(self._regression.system.eigenbasis().values)

    @property
    def leave_one_out(self) -> float:
        """The mean squared error on each training row of a fit to the others, at this ridge."""
        return float(self._regression.leave_one_out(joint=True).errors(np.array([[self.ridge * self._unit]]))[0, 0])

    @property
    def test(self) -> float:
        """The mean squared error on up to 4,096 rows that were not trained on."""
        return float(np.mean((self._predict(self._test_inputs()) - self._test.labels - self.test_noise) ** 2))

    @cached_property
    def weakest_direction(self) -> "Direction":
        """The data along the eigenvector of ZᵀZ's smallest non-zero eigenvalue."""
        basis, regression = self._regression.system.eigenbasis(), self._regression
        if not self.rank:
            raise InputError("The features are all constant, so there is no weakest direction.")
        direction, value = regression.directions(slice(1)), basis.values[0] / self._unit
        rows = from_contrasts(basis.row_vectors[0]) if self._intercept else basis.row_vectors[0]
        tests = self._apply(self._test_inputs(), *direction)[0] / self._scale
        truth = self._test.labels - (0 if regression.label_means is None else regression.label_means)
        return Direction(
            vector=self._weights(*direction)[0, 0] if self._path else None,
            eigenvalue=float(value),
            train_projections=np.sqrt(value) * rows,
            train_labels=self.y,
            test_projections=tests,
            test_labels=_by_row(self._test.labels + self.test_noise),
            learned_slope=(self._train.labels @ rows * np.sqrt(value) / (value + self.ridge)).squeeze()[()],
            true_slope=(truth @ tests / (tests @ tests)).squeeze()[()],
        )

    def _test_inputs(self) -> Array:
        if not len(self._test.inputs):
            raise InputError("This fit used every row, so none is left to test on. Give fewer samples.")
        return self._test.inputs

    @property
    def _scale(self) -> float:
        """What turns unscaled features into the student's own."""
        return float(np.sqrt(self._unit))

    def _explicit(self) -> WidthPath:
        if self._path is None:
            raise InputError("This fit was made through its kernel, so it has no explicit weights. Use `predict`.")
        return self._path

    def _weights(self, coefficients: Array, dual: bool) -> Array:
        return self._explicit().weights(int(self._count), coefficients, dual)

    def _kernel_regression(self, inputs: Array) -> Regression:
        kernels = next(self._features.kernels(self._train.inputs, inputs, [self._width]))
        return kernel_regression(*kernels, self._train.labels, self._intercept, self._unit)

    def _apply(self, inputs: Array, coefficients: Array, dual: bool) -> Array:
        if self._path is None:
            return self._kernel_regression(inputs).on_test(coefficients, dual)[0]
        return self._path.predict(
            int(self._count),
            self._features.columns(inputs, 0).leading(int(self._count)),
            self._weights(coefficients, dual),
            False,
        )[0]

    def _predict(self, inputs: Array) -> Array:
        solution, means = self._fits.solution, self._regression.label_means
        return self._apply(inputs, solution.coefficients, solution.dual) + (0 if means is None else means)


def _by_row(values: Array) -> Array:
    return values[0] if len(values) == 1 else values.T
