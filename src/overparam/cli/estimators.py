"""The scikit-learn estimators that the command line knows by name, each as a regressor and as a classifier."""

from typing import Any, Self

import numpy as np
from sklearn import ensemble, tree
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.utils import get_tags

from overparam.numerics import Array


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


def _scaled(estimator: Any, name: str = "") -> _Scaled:
    """Results and checkpoints know a model by its class's name."""
    return type(name or f"Scaled{type(estimator).__name__}", (_Scaled,), {})(estimator)


_STEPS = 1000  # the default of 100 leaves a logistic regression on many indicators short of its minimum
# Before scikit-learn 1.8, `l1_ratio` counts only under this penalty.
_L1 = {"l1_ratio": 1, **({"penalty": "elasticnet"} if getattr(LogisticRegression(), "penalty", "") == "l2" else {})}

ESTIMATORS: dict[str, tuple[Any, Any]] = {
    "random-forest": (ensemble.RandomForestRegressor(), ensemble.RandomForestClassifier()),
    "extra-trees": (ensemble.ExtraTreesRegressor(), ensemble.ExtraTreesClassifier()),
    "gradient-boosting": (ensemble.HistGradientBoostingRegressor(), ensemble.HistGradientBoostingClassifier()),
    "tree": (tree.DecisionTreeRegressor(), tree.DecisionTreeClassifier()),
    "knn": (_scaled(KNeighborsRegressor(), "ScaledNeighbors"), _scaled(KNeighborsClassifier())),
    "lasso": (_scaled(Lasso(alpha=0.02)), _scaled(LogisticRegression(solver="saga", max_iter=_STEPS, **_L1))),
    "svr": (_scaled(SVR()), _scaled(SVC())),
    "logistic": (None, _scaled(LogisticRegression(max_iter=_STEPS))),
}

TAKES_CATEGORIES = {"gradient-boosting"}
"""The others would read categories such as postcodes as numbers, so they always get indicators."""
