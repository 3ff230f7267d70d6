"""Random features as a transformer."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import validate_data

from overparam.errors import whole_number
from overparam.estimators.inputs import HiddenLayerEstimator
from overparam.numerics import Array
from overparam.students.ridge import RandomFeatures


class RandomFeaturesTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, HiddenLayerEstimator):
    """z = φ(Gᵀx)/(⟨φ′⟩·√width), with G standard normal: the features that `RandomFeaturesRegressor` fits.

    Args:
        width: How many features to make.
        activation: φ, by name or as a function.
        rescale: Centre the inputs, and scale them together to a mean ‖x‖² of 1. Columns in different units need a
            `StandardScaler` first.
        random_state: Fixes G.
    """

    def __init__(
        self, width: int = 1024, activation: Any = "relu", rescale: bool = True, random_state: Any = None
    ) -> None:
        self.width = width
        self.activation = activation
        self.rescale = rescale
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        width = whole_number("width", self.width, 1)
        self._draw(RandomFeatures(self.activation), validate_data(self, X, dtype=np.float64), width)
        self._n_features_out = width
        return self

    def transform(self, X: Any) -> Array:
        inputs, width = self._scaled(X), self._n_features_out
        return self.feature_map_.columns(inputs, 0)[:width].T / np.sqrt(self.feature_map_.unit(width))
