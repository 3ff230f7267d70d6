"""The log loss, scorers, weights, and the errors at every row."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.special import expit
from sklearn.dummy import DummyClassifier
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import fbeta_score, get_scorer, log_loss, make_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from support import assert_equals_refits, assert_within_errors, gaussian_table, plain_refits

import overparam as op
from overparam.sources.losses import LogLoss


def logistic_table(rng, rows):
    X = rng.standard_normal((rows, 5))
    return X, (rng.random(rows) < expit(X @ [1.5, -1, 0.5, 0, 0])).astype(int)


@pytest.fixture
def classes():
    return logistic_table(np.random.default_rng(0), 400)


@pytest.fixture
def numbers():
    return gaussian_table(np.random.default_rng(0), 200, 4, 0.3)


def test_the_log_loss_and_its_split_are_those_of_many_plain_fits():
    rng = np.random.default_rng(0)
    X, y = logistic_table(rng, 20_000)
    logits = np.array([LogisticRegression().fit(*logistic_table(rng, 60)).decision_function(X) for _ in range(400)])
    losses = np.logaddexp(0, -(2 * y - 1) * logits).mean(axis=1)
    central = log_loss(y, expit(logits.mean(axis=0)))
    result = op.measure(LogisticRegression(), op.Data(X, y), samples=60, loss="log", rounds=40, workers=1)
    error = losses.std() / np.sqrt(400)
    for name, value in {
        "test": losses.mean(),
        "bias2_plus_noise": central,
        "variance": losses.mean() - central,
    }.items():
        assert_equals_refits(result, name, (value, error))
    assert_within_errors(result, "baseline", np.log(2) + 0.5 / 60)
    assert result.status == "ok"


@pytest.mark.parametrize("fits", [2, 4])
def test_the_jackknife_leaves_noisy_logits_next_to_no_bias(fits):
    chances = expit(0.5 + 0.6 * np.random.default_rng(0).standard_normal((fits, 200_000)))
    predictions, labels, loss = np.stack([1 - chances, chances], axis=1), np.eye(2)[np.ones(200_000, int)].T, LogLoss()
    bias, variance = loss.split(predictions, labels, loss.of(predictions, labels).mean(axis=0))
    assert abs(bias.mean() + np.log(expit(0.5))) < 4 * bias.std() / np.sqrt(200_000) < variance.mean() / 10


def test_a_log_loss_that_is_cut_off_says_so(classes):
    result = op.measure(DecisionTreeClassifier(), op.Data(*classes), loss="log", scoring="neg_log_loss", rounds=2)
    assert result.status == "clipped"
    assert float(result.test) == pytest.approx(-float(result.neg_log_loss))


def test_scores_equal_plain_refits(classes):
    X, y = classes[0], np.where(classes[1], "yes", "no")
    scoring = {
        "auc": "roc_auc",
        "f2": make_scorer(fbeta_score, beta=2, pos_label="yes"),
        "slope": lambda model, X, y: model.coef_[0, 0],
    }
    result = op.measure(LogisticRegression(), op.Data(X, y), samples=100, scoring=scoring, rounds=6, workers=1)
    for name, scorer in scoring.items():
        assert_equals_refits(result, name, plain_refits(LogisticRegression(), X, y, 100, get_scorer(scorer)))
    assert result.auc_se > result.auc_mc_se


def test_the_rarer_of_two_named_classes_is_the_positive_one(classes):
    X, is_rare = classes[0], (classes[1] > 0) & (classes[0][:, 3] > -0.5)
    options = {"scoring": ["f1", "average_precision", "neg_brier_score"], "rounds": 2, "workers": 1}
    with pytest.warns(op.Note, match="rarer class, 'fraud'"):
        named = op.measure(LogisticRegression(), op.Data(X, np.where(is_rare, "fraud", "honest")), **options)
    numbered = op.measure(LogisticRegression(), op.Data(X, is_rare.astype(int)), **options)
    xr.testing.assert_allclose(named[options["scoring"]], numbered[options["scoring"]])


def test_a_score_that_is_a_loss_has_that_losss_value_and_about_its_error(numbers, classes):
    result = op.measure(op.Linear(), op.Data(*numbers), ridge=[0, 9], scoring="neg_mean_squared_error", rounds=20)
    np.testing.assert_allclose(result.neg_mean_squared_error, -result.test)
    # The score's error comes from 32 blocks, so it is uncertain by about 1/√62 of itself.
    np.testing.assert_allclose(result.neg_mean_squared_error_se, result.test_se, rtol=3 / np.sqrt(62))
    result = op.measure(op.Linear(), op.Data(classes[0], classes[1] > 0), scoring=["accuracy", "roc_auc"], rounds=2)
    assert float(result.accuracy) == pytest.approx(1 - float(result.error_rate))
    assert result.roc_auc > 0.8


class Untouched(DummyClassifier):
    def fit(self, X, y):
        pytest.fail("a fit was made")


def test_what_has_no_meaning_is_refused_before_any_fit(numbers, classes, spy):
    quantity, two, three = (
        op.Data(*numbers),
        op.Data(classes[0], classes[1] > 0),
        op.Data(numbers[0], list("abcd") * 50),
    )
    for student, source, options, message in [
        (spy, quantity, {"loss": "log"}, "needs class labels"),
        (spy, two, {"loss": "log"}, "needs probabilities"),
        (SVC(), two, {"loss": "log"}, "needs probabilities"),
        (op.Linear(), op.Teacher(), {"loss": "log", "samples": 9, "features": 3}, "Teacher's labels are numbers"),
        (spy, quantity, {"loss": "hinge"}, "'squared', 'log'"),
        (spy, quantity, {"scoring": "accuracy"}, "scoring='accuracy' has no meaning"),
        (spy, op.Data(*classes), {"scoring": "accuracy"}, "taken as a quantity"),
        (spy, quantity, {"scoring": "roc_auk"}, "Did you mean 'roc_auc'"),
        (spy, quantity, {"scoring": {"test": "r2"}}, "cannot use the name"),
        (spy, quantity, {"scoring": {"mine": log_loss}}, "make_scorer"),
        (Untouched(), three, {"scoring": "f1"}, "scoring='f1' has no meaning"),
        (Untouched(), three, {"scoring": "r2"}, "scoring='r2' has no meaning"),
        (op.Linear(), two, {"scoring": "neg_log_loss"}, "predict_proba"),
        (spy, op.Teacher(), {"scoring": "r2", "samples": 9, "features": 3}, "on a Teacher"),
        (spy, op.Teacher(), {"include": "rows", "samples": 9, "features": 3}, "no rows of its own"),
    ]:
        with pytest.raises(op.InputError, match=message):
            op.measure(student, source, **options, workers=1)
    assert not spy.seen


@pytest.mark.parametrize("intercept", [True, False])
def test_weighted_fits_and_errors_are_scikit_learns(numbers, intercept):
    data = op.Data(*numbers, scale="none", weights=np.random.default_rng(0).exponential(size=200))
    options = {"samples": [3, 40], "rounds": 3, "scoring": "neg_mean_squared_error", "workers": 1}
    ours = op.measure(op.Linear(intercept), data, ridge=0.7, **options)
    ridge = Ridge(0.7, fit_intercept=intercept)
    for model in (ridge, make_pipeline(FunctionTransformer(), ridge)):
        theirs = op.measure(model, data, **options)
        for name in ("train", "test", "variance", "baseline"):
            np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-8)
    np.testing.assert_allclose(ours.test, -ours.neg_mean_squared_error)  # which scikit-learn weighted


def test_a_weighted_kernel_fit_is_scikit_learns(numbers):
    (X, y), weights = numbers, np.random.default_rng(0).exponential(size=200)
    data, relu = op.Data(X, y, weights=weights), op.Activation("relu")
    kernel = 4 * relu.kernel(data.matrix, data.matrix)
    theirs = KernelRidge(0.3, kernel="precomputed").fit(kernel, y, sample_weight=weights).predict(kernel)
    ours = op.fit(op.RandomFeatures(intercept=False), data, samples=200, width=np.inf, ridge=0.3)
    np.testing.assert_allclose(ours.predict(X), theirs, atol=1e-9)
    centred = op.fit(op.RandomFeatures(), data, samples=200, width=np.inf, ridge=0.3)
    theirs = KernelRidge(0.3, kernel="precomputed").fit(kernel + 1e7, y, sample_weight=weights).predict(kernel + 1e7)
    np.testing.assert_allclose(centred.predict(X), theirs, atol=1e-4)  # a huge constant in a kernel is an intercept


def test_weights_reach_a_search_and_a_model_that_takes_none_says_so(numbers, spy):
    data = op.Data(*numbers, weights=np.arange(200) % 4)
    assert (data.rows, data.notes) == (150, ["Left out 50 rows with weight 0."])
    search = GridSearchCV(spy, {}, scoring="r2", cv=2)
    op.measure(search, data, rounds=2, workers=1)
    assert set(spy.seen[-1]["weights"]) == {1, 2, 3}
    with pytest.warns(op.Note, match="takes no sample_weight"):
        op.measure(KNeighborsRegressor(), data, rounds=2)
    with pytest.raises(op.InputError, match="none negative"):
        op.Data(*numbers, weights=-np.ones(200))


def test_a_network_fits_the_weighted_mean():
    pytest.importorskip("torch")
    from overparam.networks import Network

    y = np.arange(200) % 2
    data = op.Data(np.zeros((200, 1)), y, weights=1 + 8 * y, copies=False)
    result = op.measure(Network(steps=300, learning_rate=0.03), data, width=1, rounds=2, workers=1)
    assert float(result.test) == pytest.approx(float(result.baseline), rel=1e-3)


@pytest.mark.parametrize("rows", [150, 6000])
def test_rows_are_labelled_by_the_users_index_and_average_to_the_whole(rows):
    X, y = gaussian_table(np.random.default_rng(0), rows, 3, 0.1)
    X[7] *= 12  # far out, so the fits disagree there
    y[7], y[11], y[20] = X[7].sum() / np.sqrt(3), y[11] + 9, np.nan
    index = [f"case {number}" for number in range(rows)]
    result = op.measure(op.Linear(), op.Data(pd.DataFrame(X, index), y), samples=30, include="rows", rounds=8)
    assert result.row.values.tolist() == [name for name in index if name != "case 20"]
    assert (result.row_variance.idxmax(), result.row_bias2_plus_noise.idxmax()) == ("case 7", "case 11")
    xr.testing.assert_allclose(result.row_test, result.row_variance + result.row_bias2_plus_noise)
    for name in ("test", "variance", "bias2_plus_noise"):
        assert float(result[f"row_{name}"].mean(skipna=False)) == pytest.approx(float(result[name]))
