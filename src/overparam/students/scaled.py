"""scikit-learn's estimators that need their inputs on one scale, wrapped so that they get that."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

from overparam.numerics import Array

_STEPS = 1000  # the default of 100 leaves a logistic regression on many indicators short of its minimum


class _Scaled(BaseEstimator):
    """Scales the inputs, and a regressor's target, by each training set.

    Unlike a pipeline, it keeps the names of its `estimator`'s parameters, so that `--param alpha=0.1` reaches them.
    """

    hands_on_options = True  # such as `sample_weight`

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return repr(self.estimator).replace(type(self.estimator).__name__, type(self).__name__, 1)

    def set_params(self, **params: Any) -> Self:
        self.estimator.set_params(**params)
        return self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return self.estimator.get_params() if deep else {"estimator": self.estimator}

    def __sklearn_tags__(self) -> Any:
        return get_tags(self.estimator)

    def fit(self, X: Any, y: Any, **options: Any) -> Self:
        self.scaler_, y = StandardScaler().fit(X), np.asarray(y)
        if not is_classifier(self):
            self.centre_, self.spread_ = y.mean(axis=0), np.where(y.std(axis=0) > 0, y.std(axis=0), 1)
            y = (y - self.centre_) / self.spread_
        self.fitted_ = clone(self.estimator).fit(self.scaler_.transform(X), y, **options)
        return self

    def predict(self, X: Any) -> Array:
        predictions = self.fitted_.predict(self.scaler_.transform(X))
        return predictions if is_classifier(self) else predictions * self.spread_ + self.centre_

    def __getattr__(self, name: str) -> Any:
        """A classifier's other responses and its classes, where the estimator has them."""
        if name == "classes_":
            return self.fitted_.classes_
        if name in ("predict_proba", "decision_function") and hasattr(self.estimator, name):
            return lambda X: getattr(self.fitted_, name)(self.scaler_.transform(X))
        raise AttributeError(name)


def scaled(estimator: Any, name: str = "") -> _Scaled:
    """Results and checkpoints know a model by its class's name."""
    return type(name or f"Scaled{type(estimator).__name__}", (_Scaled,), {})(estimator)


def logistic_regression(is_sparse: bool = False) -> _Scaled:
    """With the L1 penalty if it `is_sparse`."""
    if not is_sparse:
        return scaled(LogisticRegression(max_iter=_STEPS))
    # Before scikit-learn 1.8, `l1_ratio` counts only under this penalty.
    penalty = {"penalty": "elasticnet"} if getattr(LogisticRegression(), "penalty", "") == "l2" else {}
    return scaled(LogisticRegression(solver="saga", l1_ratio=1, max_iter=_STEPS, **penalty))
