import pickle

import numpy as np
import pytest
from sklearn.linear_model import RidgeCV
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import gaussian_table, svd_ridge

from overparam.estimators import NeuralTangentRegressor, RandomFeaturesRegressor, RandomFeaturesTransformer

X, Y = gaussian_table(np.random.default_rng(0), 80, 5, 0.3)


@parametrize_with_checks([RandomFeaturesTransformer(), RandomFeaturesRegressor(), NeuralTangentRegressor()])
def test_scikit_learns_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("width", [20, 200])
@pytest.mark.parametrize("ridge", [0, 0.5])
def test_the_regressor_is_ridge_on_the_transformers_features(width, ridge):
    model = RandomFeaturesRegressor(width, ridge=ridge, random_state=0).fit(X[:50], Y[:50])
    Z = RandomFeaturesTransformer(width, random_state=0).fit(X[:50]).transform(X)
    weights, offset = svd_ridge(Z[:50], Y[:50, None], ridge, intercept=True)
    np.testing.assert_allclose(model.predict(X), (Z @ weights + offset)[:, 0], atol=1e-8)
    np.testing.assert_allclose(model.coef_, weights[:, 0], atol=1e-7)
    values = np.linalg.svd(Z[:50] - Z[:50].mean(axis=0), compute_uv=False)[: min(width, 49)] ** 2
    assert (model.rank_, model.intercept_) == pytest.approx((len(values), offset[0]))
    assert 0 < model.kappa_ < 1
    assert model.chi_ == pytest.approx((49 - np.sum(values / (values + ridge))) / 50, abs=1e-12)
    assert model.nu_0_ == pytest.approx(np.sum(1 / values) / width)


@pytest.mark.parametrize("width", [30, 200])
def test_its_ridge_is_as_good_as_ridge_cvs(width):
    model = RandomFeaturesRegressor(width, random_state=0).fit(X, Y)
    theirs = RidgeCV(np.geomspace(1e-4, 1e3, 400)).fit(
        RandomFeaturesTransformer(width, random_state=0).fit_transform(X), Y
    )
    assert (model.ridge_, model.leave_one_out_error_) == pytest.approx((theirs.alpha_, -theirs.best_score_), rel=0.04)


@pytest.mark.parametrize("width", [40, np.inf])
def test_the_tangent_regressor_interpolates_at_ridge_zero(width):
    model = pickle.loads(pickle.dumps(NeuralTangentRegressor(width, ridge=0, random_state=0).fit(X, Y)))
    np.testing.assert_allclose(model.predict(X), Y, atol=1e-8)
    assert (model.chi_, model.nu_, model.rank_) == (0, np.inf, 79)
