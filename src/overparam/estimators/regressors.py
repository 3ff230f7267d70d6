"""Ridge regression on random features and on the tangent kernel, exact at ridge 0."""

from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import validate_data

from overparam.errors import InputError
from overparam.estimators.inputs import HiddenLayerEstimator
from overparam.numerics import Array
from overparam.problem.grid import parse_axis
from overparam.problem.ridges import BEST
from overparam.problem.rounds import Draw, Sample
from overparam.students.responses import trace_responses
from overparam.students.ridge import NeuralTangent, RandomFeatures, TwoLayer
from overparam.students.single_fit import Fit, require_room_for_fit


class _Regressor(MultiOutputMixin, RegressorMixin, HiddenLayerEstimator):
    ridge: Any
    fit_intercept: bool

    def _student(self) -> TwoLayer:
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        ridge, student = parse_axis("ridge", self.ridge), self._student()
        if ridge.ndim:
            raise InputError("ridge must be one number, or 'best', which searches them all.")
        fewest = 1 + bool(self.fit_intercept) + (ridge.item() == BEST)
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, multi_output=True, ensure_min_samples=fewest)
        require_room_for_fit(student, len(X), X.shape[1], parse_axis("width", self.width, whole=True).item())
        self._flat = y.ndim == 1
        train = Sample(self._draw(student, X, self.width), np.array(y.reshape(len(y), -1).T, dtype=float, order="C"))
        fitted = Fit(self.feature_map_, self.width, ridge.item(), bool(self.fit_intercept), Draw([train], train))
        self.predictor_, self.ridge_, self.rank_ = fitted.predictor, fitted.ridge, fitted.rank
        self.leave_one_out_error_ = fitted.leave_one_out
        values, parameters = fitted.nonzero_eigenvalues, self.feature_map_.count(self.width)
        found = trace_responses(values, np.array(self.ridge_), len(X) - self.fit_intercept, len(X), parameters)
        self.chi_, self.nu_minus1_, self.nu_0_ = (float(found[name]) for name in ("chi", "nu_minus1", "nu_0"))
        self.nu_ = np.inf if self.nu_minus1_ and not self.ridge_ else float(found["nu"])
        if isinstance(student, RandomFeatures) and self.width < np.inf:
            self.coef_, self.intercept_, self.kappa_ = fitted.weights.T, fitted.intercept, fitted.kappa
        return self

    def predict(self, X: Any) -> Array:
        inputs = self._scaled(X)
        predictions = self.predictor_(inputs).T
        return predictions[:, 0] if self._flat else predictions


class RandomFeaturesRegressor(_Regressor):
    """Ridge regression on the features of `RandomFeaturesTransformer`.

    Args:
        width: How many features; `math.inf` fits their kernel instead.
        ridge: scikit-learn's `alpha`. 0 is the minimum-norm fit, and "best" has the least leave-one-out error.
        activation, rescale, random_state: As for the transformer.

    Attributes:
        ridge_: The ridge used, with `leave_one_out_error_` the mean squared error that it gives.
        rank_: The rank of the training features.
        chi_, nu_, nu_minus1_, nu_0_: The susceptibilities.
        coef_, intercept_, kappa_: The weights, the intercept and κ, at a finite width.
    """

    def __init__(
        self,
        width: float = 1024,
        activation: Any = "relu",
        ridge: float | str = "best",
        fit_intercept: bool = True,
        rescale: bool = True,
        random_state: Any = None,
    ) -> None:
        self.width = width
        self.activation = activation
        self.ridge = ridge
        self.fit_intercept = fit_intercept
        self.rescale = rescale
        self.random_state = random_state

    def _student(self) -> TwoLayer:
        return RandomFeatures(self.activation)


class NeuralTangentRegressor(_Regressor):
    """Ridge regression on the tangent kernel of a two-layer network, in `layers`: "both", or the "first" alone.

    The rest is as for `RandomFeaturesRegressor`. It keeps its training rows, and has no `coef_` or `kappa_`.
    """

    def __init__(
        self,
        width: float = np.inf,
        activation: Any = "relu",
        layers: str = "both",
        ridge: float | str = "best",
        fit_intercept: bool = True,
        rescale: bool = True,
        random_state: Any = None,
    ) -> None:
        self.width = width
        self.activation = activation
        self.layers = layers
        self.ridge = ridge
        self.fit_intercept = fit_intercept
        self.rescale = rescale
        self.random_state = random_state

    def _student(self) -> TwoLayer:
        return NeuralTangent(self.activation, self.layers)
