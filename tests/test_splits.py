"""Which rows go where: in time, with rare classes, with groups and with repeats."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from support import assert_equals_refits, gaussian_table, svd_ridge

import overparam as op
from overparam.sources.table.rare_classes import ClassQuota
from overparam.sources.table.splits import Splitter
from overparam.sources.table.time_splits import TimeSplitter


@given(st.integers(0, 999), st.integers(2, 60), st.sampled_from([None, 5, 30]), st.floats(0.05, 1))
def test_every_test_row_is_later_than_its_training_rows_and_of_another_group(seed, moments, group_count, share):
    rng = np.random.default_rng(seed)
    times = np.unique(rng.integers(0, moments, 120), return_inverse=True)[1]
    groups = group_count and np.unique(rng.integers(0, group_count, 120), return_inverse=True)[1]
    splitter = TimeSplitter(120, groups, None, times)
    samples = max(1, int(share * splitter.most_samples(1)))
    train, free = splitter.split(splitter.layout(samples), rng)
    assert [len(set(rows)) for rows in train] == [samples] * len(train)
    assert times[np.concatenate(train)].max() < times[free].min()
    sides = [set(splitter.groups[rows]) for rows in (*train, free)]
    assert sum(map(len, sides)) == len(set.union(*sides))


@given(st.lists(st.integers(1, 9), min_size=8, max_size=700), st.floats(0.05, 1), st.integers(0, 99))
def test_folds_test_no_row_twice_and_none_that_they_train_on(sizes, share, seed):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    splitter = Splitter(len(groups), groups, None)
    layout, tested = splitter.layout(max(1, int(share * splitter.most_samples(1))), every_row=True), 0
    for fold in range(layout.folds):
        train, free = splitter.split(layout, np.random.default_rng(seed), fold)
        assert [len(set(rows)) for rows in train] == [layout.samples] * layout.sets
        assert free.any()
        assert not set(groups[free]) & set(groups[np.concatenate(train)])
        tested = tested + free
    assert tested.max() == 1


def test_a_model_gets_the_past_in_order_and_is_asked_about_the_future(spy):
    days = np.random.default_rng(0).permutation(300) // 3
    data = op.Data(
        days[:, None], np.zeros(300), times=pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"), copies=False
    )
    op.measure(spy, data, samples=[40, 240], rounds=3, workers=1)
    for fit in spy.seen:
        assert np.all(np.diff(fit["X"][:, 0]) >= 0)
        assert fit["X"].max() < 80 == fit["asked"][-1].min()


def test_a_random_walk_is_easy_to_fill_in_and_hard_to_forecast():
    time, walk = np.arange(500.0), np.cumsum(np.random.default_rng(0).standard_normal(500))
    shuffled, in_time = (
        op.measure(KNeighborsRegressor(1), op.Data(time, walk, times=times), samples=400) for times in (None, time)
    )
    assert float(in_time.test) == pytest.approx(np.mean((walk[400:] - walk[399]) ** 2))
    assert shuffled.test < 2 < in_time.test
    assert not any("times" in caution for caution in op.Data(time, walk, times=time).cautions)


def test_the_error_in_time_covers_the_truth_for_the_past_in_hand():
    rng, scores = np.random.default_rng(0), []
    for _ in range(100):
        noise = np.convolve(rng.standard_normal(2004), np.ones(5) / np.sqrt(5), "valid")  # neighbours are alike
        data = op.Data(rng.random(2000), noise, times=np.arange(2000))
        result = op.measure(op.Linear(intercept=False), data, samples=1600, ridge=1e30, rounds=2)
        scores.append(float((result.test - 1) / result.test_se))
    assert np.mean(np.abs(scores) < 2) >= 0.95 - 3 * np.sqrt(0.95 * 0.05 / 100)
    assert np.std(scores) > 0.7


@pytest.mark.parametrize(
    ("times", "message"),
    [
        ([1] * 6, "same for every row"),
        ([1, 2, None, 4, 5, 6], "gaps"),
        (["May", "June"] * 3, "not known"),
        ("day", "X\\['day'\\]"),
    ],
)
def test_times_that_give_no_order_are_refused(times, message):
    with pytest.raises(op.InputError, match=message):
        op.Data(np.arange(6), np.arange(6), times=times)


def test_a_file_names_its_times_and_weights(tmp_path):
    frame = pd.DataFrame({"year": 2030 - np.arange(60) // 12, "month": np.arange(60) % 12, "w": 1 + np.arange(60) % 2})
    frame.assign(x=np.arange(60) ** 2 % 7, y=np.arange(60)).to_csv(tmp_path / "table.csv", index=False)
    data = op.Data.read(tmp_path / "table.csv", "y", times=["year", "month"], weights="w")
    assert list(data.X) == ["x"]
    assert (data.times.argmax(), data.times.argmin(), data.weights.sum()) == (11, 48, 90)


@pytest.fixture
def rare():
    X, score = gaussian_table(np.random.default_rng(0), 400, 3, 0.5)
    return op.Data(X, score >= np.sort(score)[-8])


def test_a_rare_class_ends_no_run_and_does_not_bias_the_error(rare):
    sizes = {"samples": [10, 60, 160, 320], "workers": 1}
    assert np.isfinite(op.measure(LogisticRegression(), rare, **sizes, rounds=5, scoring="roc_auc").roc_auc).all()
    result = op.measure(DummyClassifier(strategy="most_frequent"), rare, **sizes, rounds=60)
    for samples in sizes["samples"]:
        assert_equals_refits(result.sel(samples=samples), "error_rate", (8 / 400, 1e-15))


def test_a_classifier_that_needs_a_row_for_each_fold_gets_them(rare):
    result = op.measure(CalibratedClassifierCV(LogisticRegression(), cv=3), rare, samples=40, rounds=3, workers=1)
    assert np.isfinite(result.variance)


def test_training_sets_stay_random_in_their_classes(rare):
    splitter, codes, rng = rare.splitter, rare.targets.codes, np.random.default_rng(0)
    layout = splitter.layout(160, quota=ClassQuota(codes, 1, 160))
    counts = np.array([codes[splitter.split(layout, rng)[0][0]].sum() for _ in range(1000)])
    assert counts.min() == 1
    assert abs(counts.mean() - 3.2) < 4 * counts.std() / np.sqrt(1000)
    assert counts.var() > 1.2  # 1.9 for plain random rows, and 0.16 if they were stratified


def test_a_class_of_one_row_is_always_trained_on():
    X, score = gaussian_table(np.random.default_rng(0), 100, 2, 0.5)
    result = op.measure(LogisticRegression(), op.Data(X, np.r_[2, score[1:] > 0]), loss="log", rounds=5, workers=1)
    assert result.status != "clipped"


@pytest.mark.parametrize(
    ("columns", "sizes", "weighted"), [(3, [1, 2, 9] * 4, False), (70, [4] * 9, True), (20, [3, 30], True)]
)
@pytest.mark.parametrize("intercept", [True, False])
def test_leaving_out_groups_equals_refits(columns, sizes, weighted, intercept):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    X, y = gaussian_table(rng, len(groups), columns, 0.5)
    weights = rng.integers(1, 4, len(y)) if weighted else np.ones(len(y), int)
    data = op.Data(X, y, groups, "none", weights=weights if weighted else None)

    def by_refits(ridge):
        errors = np.zeros(len(y))
        for group in range(len(sizes)):
            rows = np.repeat(np.arange(len(y)), weights * (groups != group))
            slopes, level = svd_ridge(X[rows], y[rows, None], ridge, intercept)
            errors[groups == group] = (X @ slopes + level - y[:, None])[groups == group, 0] ** 2
        return np.average(errors, weights=weights)

    for ridge in (0, 0.5):
        fitted = op.fit(op.Linear(intercept), data, samples=len(y), ridge=ridge)
        assert fitted.leave_one_out == pytest.approx(by_refits(ridge), rel=1e-4)
    best = op.fit(op.Linear(intercept), data, samples=len(y), ridge="best")
    assert by_refits(best.ridge) <= min(map(by_refits, np.geomspace(1e-2, 1e4, 13))) * (1 + 1e-3)


def test_the_best_ridge_is_not_fooled_by_groups_of_near_equal_rows():
    rng, groups = np.random.default_rng(0), np.arange(800) // 8
    X, y = gaussian_table(rng, 100, 20, 1.0)
    data = op.Data(
        X[groups] + 0.01 * rng.standard_normal((800, 20)), y[groups] + 0.01 * rng.standard_normal(800), groups
    )
    result = op.measure(op.Linear(), data, samples=200, ridge=[0, 1, 3, 10, 30, "best"], rounds=20).test
    assert result.sel(ridge="best") < 1.15 * result.min() < result.sel(ridge="0") / 2


def test_one_common_row_is_honest_while_a_few_copies_beside_it_are_not():
    X, y = gaussian_table(np.random.default_rng(0), 1000, 6, 0.1)
    X[:300], y[:300] = 0, 0
    assert op.Data(X, y).splitter.group_count == 1000
    X[300:320], y[300:320] = X[320:340], y[320:340]
    assert op.Data(X, y).splitter.group_count == 980
    assert op.Data(X, y, copies=False).splitter.group_count == 1000
    assert op.Data(X, y, copies=True).splitter.group_count == 681


def test_an_oversampled_class_is_copies():
    X, _ = gaussian_table(np.random.default_rng(0), 500, 6, 0.1)
    rows = np.r_[np.arange(500), np.repeat(np.arange(15), 30)]
    assert op.Data(X[rows], rows < 15).splitter.group_count == 500


def test_capacity_is_a_rank():
    rng = np.random.default_rng(0)
    answers = op.Data(pd.DataFrame(rng.choice(["yes", "no"], (400, 30))), rng.random(400))
    result = op.measure(op.Linear(), answers, samples=[31, 61], width=[10, 60], rounds=3)
    assert result.capacity.values.tolist() == [6, 31]
    assert result.status.sel(width=60).values.tolist() == ["heavy_tailed", "ok"]
    bits = op.Data(rng.integers(0, 2, (400, 8)), rng.random(400))
    for student, source, features, capacity in [
        (op.RandomFeatures(lambda h: h + h * h), op.Teacher(), 10, 65),
        (op.RandomFeatures("square"), op.Teacher(), 10, 55),
        (op.RandomFeatures(lambda h: h**3 + h + 1), op.Teacher(inputs="sphere"), 5, 36),
        (op.RandomFeatures("linear"), op.Teacher(input_variances=[1, 0, 1, 1]), 4, 3),
        (op.RandomFeatures(lambda h: h + h * h), bits, None, 1 + 8 + 28),
        (op.RandomFeatures(), op.Data(rng.integers(0, 2, (400, 3)), rng.random(400)), None, 8),
    ]:
        sizes = {"samples": 150, "features": features, "width": 300}
        assert op.measure(student, source, **sizes, rounds=2).capacity == capacity
        assert op.fit(student, source, **sizes).rank + (features is None) == capacity
