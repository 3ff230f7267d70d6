"""The scikit-learn estimators that the command line knows by name."""

from typing import Any

from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import Lasso
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from overparam.numerics import Array


class _Standardised:
    """Scales the inputs and the target by each training set. Unlike a pipeline, it keeps the parameters' names."""

    def fit(self, X: Any, y: Array) -> Any:
        self.scalers_ = StandardScaler().fit(X), StandardScaler().fit(y.reshape(len(y), -1))
        scaled = self.scalers_[1].transform(y.reshape(len(y), -1)).reshape(y.shape)
        return super().fit(self.scalers_[0].transform(X), scaled)  # type: ignore[misc]

    def predict(self, X: Any) -> Array:
        scaled = super().predict(self.scalers_[0].transform(X))  # type: ignore[misc]
        return self.scalers_[1].inverse_transform(scaled.reshape(len(scaled), -1))


class ScaledNeighbors(_Standardised, KNeighborsRegressor):
    pass


class ScaledLasso(_Standardised, Lasso):
    pass


class ScaledSVR(_Standardised, SVR):
    pass


ESTIMATORS = {
    "random-forest": RandomForestRegressor(),
    "extra-trees": ExtraTreesRegressor(),
    "gradient-boosting": HistGradientBoostingRegressor(),
    "tree": DecisionTreeRegressor(),
    "knn": ScaledNeighbors(),
    "lasso": ScaledLasso(alpha=0.02),
    "svr": ScaledSVR(),
}
