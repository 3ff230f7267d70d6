"""What the estimators share: their inputs' scale, and their random weights."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from overparam.errors import whole_number
from overparam.numerics import Array
from overparam.problem.streams import Stream
from overparam.students.feature_maps import FeatureMap
from overparam.students.ridge import TwoLayer


class HiddenLayerEstimator(BaseEstimator):
    width: Any
    rescale: bool
    random_state: Any

    def _draw(self, student: TwoLayer, X: Array, width: float) -> Array:
        """Fix the inputs' scale and the hidden layer, and return the scaled `X`."""
        self.mean_ = X.mean(axis=0) * self.rescale
        self.scale_ = (np.linalg.norm(X - self.mean_) / np.sqrt(len(X)) or 1.0) if self.rescale else 1.0
        stream = Stream(int(check_random_state(self.random_state).randint(2**31)))
        units = 0 if width == np.inf else whole_number("width", width, 1)
        self.feature_map_: FeatureMap = student.draw(stream, X.shape[1], units, sphere=False)
        return (X - self.mean_) / self.scale_

    def _scaled(self, X: Any) -> Array:
        check_is_fitted(self)
        return (validate_data(self, X, reset=False, dtype=np.float64) - self.mean_) / self.scale_
