import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeCV
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor
from support import assert_within_errors, exact_linear, gaussian_table

import overparam as op


@pytest.fixture
def data():
    return op.Data(*gaussian_table(np.random.default_rng(0), 300, 6, 0.25), scale="none")


@pytest.fixture
def with_text():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.random(200), "kind": rng.choice(["a", "b"], 200)}, rng.permutation(200))
    return op.Data(X, (X["size"] + 5 * (X.kind == "a")).to_numpy())


def test_scikit_learns_ridge_equals_the_linear_student(data):
    theirs = op.measure(Ridge(), data, samples=[5, 40], params={"alpha": [0.1, 10]}, rounds=4, workers=1)
    ours = op.measure(op.Linear(), data, samples=[5, 40], ridge=[0.1, 10], rounds=4)
    assert theirs.test.dims == ("samples", "param_alpha")
    for name in theirs:
        np.testing.assert_allclose(theirs[name], ours[name], rtol=1e-8)


def test_an_estimator_on_a_teacher_has_the_exact_errors():
    student, include = LinearRegression(fit_intercept=False), ["conventions", "anova"]
    result = op.measure(student, op.Teacher(), samples=12, features=30, include=include, rounds=120, workers=1)
    test, bias2 = exact_linear(12, 30, 30, 1, 0.1)
    for name, value in {
        "test": test,
        "bias2": bias2,
        "variance_fixed_design": 0.1 * 12 / 17,
        "variance_weights": 0,
    }.items():
        assert_within_errors(result, name, value)


def test_a_pipeline_picks_columns_by_name_and_rows_stay_aligned(with_text):
    columns = make_column_transformer((OneHotEncoder(), ["kind"]), ("passthrough", ["size"]))
    assert op.measure(make_pipeline(columns, LinearRegression()), with_text, rounds=2).test < 1e-20


def test_a_bare_estimator_gets_text_encoded(with_text):
    assert op.measure(LinearRegression(), with_text, rounds=2).test < 1e-20


def test_a_pipeline_gets_an_array_if_it_was_given_one(data):
    pipeline = make_pipeline(FunctionTransformer(lambda X: X[:, :2]), Ridge(1.0))
    ours = op.measure(op.Linear(), data, width=2, ridge=1, rounds=2)
    assert float(op.measure(pipeline, data, rounds=2).test) == pytest.approx(float(ours.test))


class Forgetful:
    """Its `fit` returns None, spoils its input, and would go wrong if it were fitted twice."""

    total = 0.0

    def fit(self, X, y):
        self.total += y.mean()
        X[:] = np.nan

    def predict(self, X):
        return self.total + 0 * X[:, 0]


def test_each_fit_gets_a_fresh_copy_and_the_callers_is_untouched(data):
    estimator = Forgetful()
    result = op.measure(estimator, data, rounds=3, workers=1)
    assert float(result.test) == pytest.approx(float(result.baseline))
    assert vars(estimator) == {}


def test_integer_labels_do_not_truncate_a_constant_prediction():
    data = op.Data(np.arange(100), np.arange(100) % 2)
    assert op.measure(DummyRegressor(strategy="constant", constant=0.5), data, rounds=2).test == 0.25


class Noise(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.random.standard_normal(len(X))  # noqa: NPY002


def test_pure_noise_is_all_variance(data):
    result = op.measure(Noise(), op.Data(data.X, np.zeros(300)), rounds=50, workers=1)
    assert_within_errors(result, "bias2_plus_noise", 0)
    assert_within_errors(result, "variance", 1)


@pytest.mark.parametrize("estimator", [RandomForestRegressor(3), RidgeCV(cv=KFold(2, shuffle=True))], ids=repr)
def test_one_seed_gives_one_result(estimator, data):
    first, again, other = (op.measure(estimator, data, rounds=2, seed=seed, workers=1) for seed in (0, 0, 1))
    xr.testing.assert_identical(first, again)
    assert first.test != other.test


def test_parameters_that_are_not_numbers_are_swept_by_their_text(data, tmp_path):
    result = op.measure(
        DecisionTreeRegressor(), data, params={"max_depth": [1, None], "min_samples_leaf": 1}, rounds=2, workers=2
    )
    assert result.train.sel(param_max_depth="None") == 0 < result.train.sel(param_max_depth="1")
    result.to_netcdf(tmp_path / "result.nc")
    assert op.plot(result).axes[0].get_xlabel() == "max depth"


def test_classifiers_and_single_output_regressors_take_class_labels():
    X = np.random.default_rng(0).standard_normal((200, 2))
    data = op.Data(X, np.where(X[:, 0] > 0, "yes", "no"))
    for estimator in (LogisticRegression(), SVR()):
        assert op.measure(estimator, data, rounds=2).error_rate < 0.1


def test_mistakes_with_an_estimator_are_named(data):
    for student, options, message in [
        (Ridge(), {"width": 5}, "params="),
        (Ridge(), {"params": {"alhpa": [1]}}, "Did you mean 'alpha'"),
        (Ridge(), {"params": {"alpha": [-1]}}, "could not be fitted"),
        (Ridge, {}, "instance"),
        (LogisticRegression(), {}, "classifier"),
        (op.Linear(), {"params": {"alpha": [1]}}, "width= and ridge="),
    ]:
        with pytest.raises(ValueError, match=message):
            op.measure(student, data, **options, workers=1)
    with pytest.raises(ValueError, match="use `measure`"):
        op.theory(Ridge(), op.Teacher(), samples=9, features=3)
