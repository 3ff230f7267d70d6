"""The scikit-learn estimators that the command line knows by name, each as a regressor and as a classifier."""

from typing import Any

from sklearn import ensemble, tree
from sklearn.linear_model import Lasso
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC, SVR

from overparam.students.scaled import logistic_regression, scaled

ESTIMATORS: dict[str, tuple[Any, Any]] = {
    "random-forest": (ensemble.RandomForestRegressor(), ensemble.RandomForestClassifier()),
    "extra-trees": (ensemble.ExtraTreesRegressor(), ensemble.ExtraTreesClassifier()),
    "gradient-boosting": (ensemble.HistGradientBoostingRegressor(), ensemble.HistGradientBoostingClassifier()),
    "tree": (tree.DecisionTreeRegressor(), tree.DecisionTreeClassifier()),
    "knn": (scaled(KNeighborsRegressor(), "ScaledNeighbors"), scaled(KNeighborsClassifier())),
    "lasso": (scaled(Lasso(alpha=0.02)), logistic_regression(is_sparse=True)),
    "svr": (scaled(SVR()), scaled(SVC())),
    "logistic": (None, logistic_regression()),
}

TAKES_CATEGORIES = {"gradient-boosting"}
"""The others would read categories such as postcodes as numbers, so they always get indicators."""
