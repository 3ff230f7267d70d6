"""scikit-learn estimators on overparam's own ridge solver."""

from overparam.estimators.regressors import NeuralTangentRegressor, RandomFeaturesRegressor
from overparam.estimators.transformer import RandomFeaturesTransformer

__all__ = ["NeuralTangentRegressor", "RandomFeaturesRegressor", "RandomFeaturesTransformer"]
