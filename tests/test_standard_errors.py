"""Standard errors and statuses are claims: a quick part of the coverage benchmark, and numbers out of range."""

import numpy as np
import pandas as pd
import pytest
from support import gaussian_table

import overparam as op
from benchmarks.coverage import misses, summarise, truths
from benchmarks.populations import POPULATIONS


def least_coverage(count, rate=0.9):
    """Three standard errors under a true `rate`, among `count` tables."""
    return rate - 3 * np.sqrt(rate * (1 - rate) / count)


@pytest.mark.calibration
@pytest.mark.parametrize("name", ["heteroscedastic", "grouped", "imbalanced"])
def test_two_errors_cover_each_quantity_and_each_difference(name):
    tables, truth = 24, truths(POPULATIONS[name], pairs=150)
    cells = summarise(pd.concat(misses(POPULATIONS[name], truth, seed, is_quick=True) for seed in range(tables)))
    assert cells.ok.min() >= least_coverage(tables)
    assert cells.covered.min() >= least_coverage(tables)
    assert cells.covered.mean() >= 0.9
    # A scatter from this many tables is itself uncertain by 1/√(2·tables) of itself.
    slack = 1.5 * (1 + 3 / np.sqrt(2 * tables))
    assert cells.stated.filter(like="less").between(1 / slack, slack).all()


@pytest.mark.parametrize("samples", [150, pytest.param(400, marks=pytest.mark.calibration)])
def test_the_error_of_a_small_ridges_gain_is_its_true_scatter(samples):
    rng, found = np.random.default_rng(0), []
    for seed in range(60):
        data = op.Data(*gaussian_table(rng, 500, 10, 0.25), scale="none")
        result = op.measure(
            op.Linear(), data, samples=samples, ridge=[0, 1], against={"ridge": 0}, rounds=10, seed=seed
        )
        found.append((float(result.difference[1]), float(result.difference_se[1])))
    gains, errors = np.transpose(found)
    assert 1 / 1.5 < np.sqrt(np.mean(errors**2)) / gains.std(ddof=1) < 1.5


@pytest.mark.parametrize(
    ("noise", "variance"),
    [(lambda rng: rng.standard_t(3, 500), 3), (lambda rng: rng.lognormal(size=500) - np.exp(0.5), np.e * (np.e - 1))],
    ids=["Student-t(3)", "log-normal"],
)
def test_long_tails_are_covered_or_flagged(noise, variance):
    rng, outcomes = np.random.default_rng(0), []
    for _ in range(100):
        result = op.measure(op.Linear(), op.Data(rng.standard_normal((500, 2)), noise(rng)), rounds=10)
        truth = variance * (1 + 1 / 200) * (1 + 2 / 196)
        outcomes.append((result.status == "ok", abs(result.test - truth) <= 2 * result.test_se))
    is_ok, is_covered = np.transpose(outcomes)
    assert np.mean(is_ok & ~is_covered) <= 1 - least_coverage(100, 0.95)
    assert np.mean(~is_ok) > 0.2


def test_a_teacher_with_long_tails_is_never_ok():
    sizes = {"samples": 60, "features": 20, "rounds": 20}
    assert op.measure(op.Linear(), op.Teacher(np.exp), **sizes).status == "heavy_tailed"
    assert all(op.measure(op.Linear(), op.Teacher(name), **sizes).status == "ok" for name in ("relu", "sign", "square"))


@pytest.mark.parametrize("scale", [1e-200, 1e-100, 1e100, 1e200])
@pytest.mark.parametrize("ridge", [0, "best"])
def test_a_target_past_floating_point_is_never_ok(scale, ridge):
    X, y = gaussian_table(np.random.default_rng(0), 100, 3, 0.1)
    assert op.measure(op.Linear(), op.Data(X, y * scale), ridge=ridge).status == "out_of_range"


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_a_targets_units_change_nothing_else(scale):
    X, y = gaussian_table(np.random.default_rng(0), 200, 3, 0.1)
    plain, scaled = (op.measure(op.Linear(), op.Data(X, y * size), rounds=9) for size in (1, scale))
    for name in ("test", "test_se", "variance_se", "train_se"):
        assert float(scaled[name]) == pytest.approx(float(plain[name]) * scale**2, rel=1e-6, abs=0)
    assert scaled.status == plain.status


@pytest.mark.parametrize("size", [10, 60, 100, 1000])
@pytest.mark.parametrize("ridge", [0, 1, "best"])
def test_features_that_overflow_are_never_ok(size, ridge):
    X, y = gaussian_table(np.random.default_rng(0), 200, 3, 0.1)
    result = op.measure(
        op.RandomFeatures(np.exp), op.Data(X * size, y, scale="none"), width=[20, 200], ridge=ridge, rounds=9
    )
    assert (result.status != "ok").all()


@pytest.mark.calibration
def test_a_forecast_from_few_spare_rows_covers_the_truth():
    rng, covered = np.random.default_rng(0), []
    for _ in range(40):
        result = op.theory(op.Linear(), op.Data(*gaussian_table(rng, 80, 40, 0.25)), samples=400)
        truth = {"test": 0.25 * (1 + 1 / 400) * (1 + 40 / 358)}
        truth["variance"] = truth["test"] - 0.25
        covered.append([result[f"{name}_low"] <= value <= result[f"{name}_high"] for name, value in truth.items()])
        # Its variance is that of a χ² of 39 degrees of freedom, not of 80.
        assert result.test_se / result.test > 0.7 * np.sqrt(2 / 39)
    assert np.mean(covered, axis=0).min() >= least_coverage(40, 0.95)
