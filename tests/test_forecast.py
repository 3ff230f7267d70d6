import numpy as np
import pytest
from scipy.optimize import brentq
from support import gaussian_table

import overparam as op

RELU = op.RandomFeatures("relu")


@pytest.fixture(scope="module")
def data():
    return op.Data(*gaussian_table(np.random.default_rng(0), 1200, 40, 0.25))


@pytest.mark.parametrize(("samples", "width", "ridge"), [(60, 20, 0), (60, 200, 0), (300, 50, 0.1), (50, np.inf, 1)])
def test_the_forecast_follows_the_plain_formulas(samples, width, ridge):
    data = op.Data(*gaussian_table(np.random.default_rng(0), 100, 10, 0.25))
    kernel, y = 4 * RELU.activation.kernel(data.matrix, data.matrix), data.labels[:, 0]
    d, U = np.linalg.eigh(kernel)
    p = (U.T @ y) ** 2

    def equation(probe):
        G = 1 / (d + probe)
        return (1 - d @ G / samples) * (1 - d @ G / width) - ridge * G.sum() / samples

    lowest = brentq(lambda probe: np.sum(d / (d + probe)) - min(samples, width), 0, 1e6)
    probe = brentq(equation, lowest, 1e6) if ridge else lowest
    G = 1 / (d + probe)
    T, D = G.sum(), d @ G
    A, growth = p @ G / T, T * (d @ G**2) / (G @ G)
    chi, r = 1 - D / samples, 1 - D / width
    e = r / (r + growth / width)
    rest = A + e * (p @ G**2 / (G @ G) - A)
    test = rest / (chi + e * growth / samples)
    dual = U @ (G * (U.T @ y))
    leverage = np.mean((dual / (U**2 @ G)) ** 2) / np.mean((dual / G.mean()) ** 2)
    result = op.theory(op.RandomFeatures(intercept=False), data, samples=samples, width=width, ridge=ridge)
    found = [float(result[name]) for name in ("train", "test", "bias2_plus_noise")]
    assert found == pytest.approx([chi**2 * test, leverage * test, leverage * rest], rel=1e-7, abs=1e-15)


@pytest.mark.parametrize(
    ("student", "widths"), [(RELU, [30, 700]), (op.Linear(), [10, 40]), (op.NeuralTangent(), [np.inf])], ids=repr
)
def test_a_trusted_forecast_is_near_refits_also_past_the_pilots_size(student, widths, data):
    sizes = {"samples": [100, 300], "width": widths, "ridge": 3.0}
    expected, refits = (
        op.theory(student, data, **sizes, pilot=150),
        op.measure(student, data, **sizes, rounds=15, seed=5),
    )
    assert (expected.status == "ok").mean() >= 0.5
    assert (abs(expected.test / refits.test - 1).where(expected.status == "ok", 0) < 0.12).all()
    assert ((expected.test_low < expected.test) & (expected.test < expected.test_high)).all()


def test_least_squares_is_forecast_far_beyond_the_table(data):
    result = op.theory(op.Linear(), data, samples=[80, 10**6])
    assert (result.status == "ok").all()
    assert np.all(abs(result.test - 0.25 * np.array([1 + 41 / 38, 1])) < 3 * result.test_se)


def test_the_forecasts_best_ridge_is_the_teachers(data):
    result = op.theory(op.Linear(), data, samples=60, ridge="best")
    assert float(result.best_ridge) == pytest.approx(0.25, rel=4 * np.sqrt(2 / 1200) + 0.1)


def test_several_outputs_are_forecast_together():
    digits, sizes = op.Data.example("digits"), {"samples": 200, "width": [50, np.inf], "ridge": "best"}
    result = op.theory(RELU, digits, **sizes, pilot=400)
    np.testing.assert_allclose(result.test, op.measure(RELU, digits, **sizes, rounds=5, seed=1).test, rtol=0.12)


def test_past_its_pilot_there_is_no_answer(data):
    result = op.theory(RELU, data, samples=400, width=[50, 1000], pilot=100)
    assert result.status[1] == "beyond_pilot"
    assert result.test.isnull().values.tolist() == [False, True]


def test_past_any_refit_a_forecast_must_stay_well_within_its_pilot(data):
    result = op.theory(RELU, data, samples=50_000, width=95, ridge=[1e-3, 1e3], pilot=100)
    assert result.status[0] == "beyond_pilot" != result.status[1]


def test_extreme_rows_fail_the_check():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((800, 40)) * (rng.random((800, 40)) < 0.05) + 0.02 * rng.standard_normal((800, 40))
    result = op.theory(op.Linear(), op.Data(X, rng.standard_normal(800)), samples=70)
    assert result.status == "failed_check"


def test_the_threshold_is_never_trusted(data):
    assert op.theory(op.Linear(), data, samples=[41, 42]).status.values.tolist() == ["failed_check"] * 2
