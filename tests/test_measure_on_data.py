from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from support import assert_within_errors, exact_linear, gaussian_table

import overparam as op
from overparam.sources.losses import split_squared_error
from overparam.sources.table.splits import Splitter

RELU = op.RandomFeatures("relu")


@pytest.fixture
def table():
    return gaussian_table(np.random.default_rng(0), 300, 6, 0.25)


def quick(X, y, **options):
    return op.measure(RELU, op.Data(X, y), samples=40, width=[10, 100], rounds=4, **options)


def test_the_peak_is_where_rows_meet_columns():
    data = op.Data(*gaussian_table(np.random.default_rng(0), 20_000, 40, 0.25), scale="none")
    result = op.measure(op.Linear(intercept=False), data, samples=[20, 30, 40, 50, 63, 80], rounds=100)
    assert result.test.idxmax() == 40
    assert result.status.sel(samples=40) == "heavy_tailed"
    assert_within_errors(result.sel(samples=[20, 80]), "test", np.array([1.013, 0.506]))
    assert_within_errors(result.sel(samples=[20, 80]), "bias2_plus_noise", np.array([0.5, 0.25]))


def test_pure_noise_predictions_have_no_bias():
    bias2, variance = split_squared_error(np.random.default_rng(0).standard_normal((2, 40_000)))
    assert abs(bias2.mean()) < 4 / 200
    assert abs(variance.mean() - 1) < 4 * np.sqrt(2) / 200


def test_the_form_of_y_does_not_matter(table):
    X, y = table
    flat = quick(X, y)
    for same in (y[:, None], pd.DataFrame({"a": y}), pd.Series(y, np.random.default_rng(0).permutation(300)), list(y)):
        xr.testing.assert_equal(quick(pd.DataFrame(X), same), flat)
    xr.testing.assert_allclose(quick(X, np.c_[y, 3 * y]).test, flat.test * 5)


def test_integers_and_float32_are_not_truncated(table):
    X, y = np.rint(10 * table[0]), table[1] > 0
    for kind in (int, np.int8, np.float32):
        xr.testing.assert_equal(quick(X.astype(kind), y.astype(kind)), quick(X, y.astype(float)))
    fitted = op.fit(op.Linear(), op.Data(np.ones((4, 1), int), np.array([0, 1, 0, 1])), samples=4)
    assert fitted.predict([[1]]) == pytest.approx(0.5)


def test_sorted_rows_give_what_shuffled_ones_do(table):
    X, y = table
    order = np.argsort(y)
    shuffled, ordered = (
        op.measure(op.Linear(), op.Data(X[rows], y[rows]), samples=30, rounds=100) for rows in (slice(None), order)
    )
    assert abs(shuffled.test - ordered.test) < 4 * np.hypot(shuffled.test_mc_se, ordered.test_mc_se)


def test_stratified_test_rows_estimate_the_whole_table():
    X, y = gaussian_table(np.random.default_rng(0), 6000, 2, 1.0)
    y = y**3
    result = op.measure(op.Linear(), op.Data(X, y), samples=200, ridge=1e30, rounds=60)
    assert abs(result.test - y.var() * (1 + 1 / 200)) < 4 * result.test_mc_se
    xr.testing.assert_allclose(result.test, result.baseline)


@pytest.mark.calibration
def test_standard_errors_cover_the_truth_over_fresh_tables():
    rng, scores = np.random.default_rng(0), []
    test, bias2 = np.transpose([exact_linear(samples, 20, 20, 1, 0.5) for samples in (10, 60)])
    truth = {"test": test, "bias2_plus_noise": bias2 + 0.5, "variance": test - bias2 - 0.5}
    for _ in range(80):
        data = op.Data(*gaussian_table(rng, 300, 20, 0.5), scale="none")
        result = op.measure(op.Linear(intercept=False), data, samples=[10, 60], rounds=30)
        scores.append([(result[name].values - value) / result[f"{name}_se"].values for name, value in truth.items()])
    assert np.mean(np.abs(scores) < 2) >= 0.9
    assert np.std(scores, axis=0).min() > 0.5  # nor are they needlessly wide


def test_more_rounds_shrink_only_the_monte_carlo_error(table):
    few, many = (op.measure(op.Linear(), op.Data(*table), samples=50, rounds=rounds) for rounds in (25, 400))
    assert many.test_mc_se < few.test_mc_se / 2.5
    assert many.test_se > few.test_se * 0.8


def test_without_two_disjoint_sets_there_is_still_a_test_error(table):
    result = op.measure(op.Linear(), op.Data(*table), samples=[120, 121, 240], rounds=5)
    assert result.status.values.tolist() == ["ok", "no_disjoint_sets", "no_disjoint_sets"]
    assert result.variance.isnull().values.tolist() == [False, True, True]
    assert (result.test_se > 0).all()
    with pytest.raises(ValueError, match=r"samples=241.*300 rows.*samples <= 240.*samples <= 120"):
        op.measure(op.Linear(), op.Data(*table), samples=241)


@given(st.lists(st.integers(1, 30), min_size=3, max_size=40), st.integers(1, 3), st.integers(0, 99))
def test_splits_are_disjoint_and_keep_groups_whole(sizes, sets, seed):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    splitter = Splitter(len(groups), groups, None)
    if (samples := splitter.most_samples(sets)) > 0:
        train, free = splitter.split(replace(splitter.layout(samples), sets=sets, folds=1), rng)
        assert [len(set(rows)) for rows in train] == [samples] * sets
        sides = [set(groups[rows]) for rows in (*train, free)]
        assert sides[-1]
        assert sum(map(len, sides)) == len(set.union(*sides))


def test_copied_rows_neither_leak_nor_move_the_peak():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((200, 30)), rng.standard_normal(200)
    data = op.Data(np.tile(X, (3, 1)), np.tile(y, 3))
    assert "400 rows repeat" in repr(data)
    result = op.measure(op.Linear(), data, samples=[25, 31, 37], ridge=0, rounds=20)
    assert result.test.idxmax() == 31
    assert op.measure(RELU, data, samples=200, width=2000, rounds=4).test > y.var()


@pytest.mark.parametrize("noisy", [False, True])
def test_honest_repeats_are_left_alone(noisy):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (2000, 4))
    data = op.Data(X, X.sum(axis=1) + noisy * rng.integers(0, 2, 2000))
    assert len(set(data.splitter.groups)) == 2000


def test_class_labels_add_an_error_rate():
    digits = op.Data.example("digits")
    result = op.measure(RELU, digits, samples=200, width=[200, 1000], ridge=[0, "best"], rounds=3)
    assert result.error_rate.sel(width=200, ridge="0") > 0.5 > 0.1 > result.error_rate.sel(ridge="best").max()
    np.testing.assert_allclose(result.baseline, 0.09, rtol=0.02)


def test_the_best_ridge_follows_the_scale_of_the_inputs(table):
    X, y = table
    small, large = (
        op.measure(op.Linear(), op.Data(X * size, y, scale="none"), samples=12, ridge="best", rounds=9)
        for size in (1, 1000)
    )
    assert small.best_ridge > 0
    assert float(large.best_ridge) == pytest.approx(1e6 * float(small.best_ridge), rel=1e-6)


def test_few_groups_leave_a_wide_standard_error():
    rng, scores = np.random.default_rng(0), []
    for _ in range(40):
        groups = np.arange(120) // 12
        data = op.Data(rng.random((120, 1)), rng.standard_normal(10)[groups], groups)
        result = op.measure(op.Linear(intercept=False), data, ridge=1e30, rounds=40)
        scores.append((float(result.test), float(result.test_se)))
    test, error = np.transpose(scores)
    assert np.sqrt(np.mean(error**2)) == pytest.approx(test.std(), rel=4 / np.sqrt(40))
    assert np.sqrt(np.mean(error**2)) > 0.8 * np.sqrt(2 / 10)  # the error of a mean of ten squared normals
