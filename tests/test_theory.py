import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from support import ERRORS, reference, setting

import overparam as op

STUDENTS = [op.RandomFeatures(name) for name in ("relu", "tanh", "linear", "abs")]


def test_theory_equals_the_90_digit_reference():
    for row in reference("theory"):
        student, teacher, sizes = setting(row)
        result = op.theory(student, teacher, **sizes, include=["susceptibilities", "conventions", "anova"])
        for name in row._fields[row._fields.index("train") :]:
            assert float(result[name]) == pytest.approx(getattr(row, name), rel=1e-11, abs=0), (row, name)


@pytest.mark.parametrize("function", ["linear", "tanh"])
def test_linear_regression_follows_equations_31_to_46(function):
    a = np.array([0.01, 0.3, 0.999, 1.001, 2.5, 100])
    signal, noise = 1.7, 0.3
    nonlinear = signal * op.Activation(function).nonlinearity
    rest = noise + nonlinear
    result = op.theory(op.Linear(), op.Teacher(function, signal, noise), samples=1, features=a)
    expected = {
        "train": np.where(a < 1, rest * (1 - a), 0),
        "test": np.where(a < 1, rest / (1 - a), signal * (a - 1) / a + rest * a / (a - 1)),
        "bias2": np.where(a < 1, 0, signal * (a - 1) ** 2 / a**2) + nonlinear,
        "variance": np.where(a < 1, rest * a / (1 - a), signal * (a - 1) / a**2 + rest / (a - 1)),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(result[name], values, rtol=1e-11)


@pytest.mark.parametrize("student", [*STUDENTS, op.Linear()], ids=repr)
@pytest.mark.parametrize("function", ["linear", "tanh", "abs"])
def test_extreme_ratios_and_ridges_give_no_nan_or_negative(student, function):
    ratios = np.r_[np.geomspace(1e-6, 1e6, 13), 1 - 1e-8, 1 + 1e-8]
    width = None if isinstance(student, op.Linear) else [*ratios, np.inf]
    ridges = [0, 5e-324, 1e-90, 1e-30, 1e-12, 1e-3, 1, 1e6, 1e100]
    teacher = op.Teacher(function, signal=[0, 1], noise=[0, 0.1])
    result = op.theory(student, teacher, samples=1, features=ratios, width=width, ridge=ridges)
    assert all((result[name] >= 0).all() for name in ERRORS)
    xr.testing.assert_allclose(result.test, result.bias2 + result.variance + result.noise, rtol=1e-10, atol=1e-30)


@given(st.sampled_from(STUDENTS), st.floats(0.05, 20), st.floats(0.05, 20))
def test_ridge_zero_and_infinite_width_are_limits(student, features, width):
    result = op.theory(student, op.Teacher(), samples=1, features=features, width=[1e13, np.inf], ridge=0.01)
    for name in ERRORS:
        np.testing.assert_allclose(result[name][0], result[name][1], rtol=1e-8, atol=1e-11)
    if min(abs(features - 1), abs(width - 1), abs(width - features)) > 0.01:
        result = op.theory(student, op.Teacher(), samples=1, features=features, width=width, ridge=[1e-13, 0])
        for name in ERRORS:
            np.testing.assert_allclose(result[name][0], result[name][1], rtol=1e-5, atol=1e-9)


def test_a_noiseless_fit_at_the_threshold_is_exact():
    result = op.theory(op.Linear(), op.Teacher(noise=0), samples=50, features=50)
    assert [float(result[name]) for name in ERRORS] == pytest.approx([0, 0, 0, 0, 50])


def plain_theory(eigenvalues, powers, tail, rest, samples, width, ridge):
    """The formulas as they are written, with a bracketing root finder. `rest` is U + σ²."""

    def freedom(T):
        return np.sum(T * eigenvalues / (1 + T * eigenvalues)) + T * tail

    top = brentq(lambda T: freedom(T) - min(samples, width), 0, 1e15) if tail else 1e15
    T = brentq(
        lambda T: (1 - freedom(T) / samples) * (1 - freedom(T) / width) - ridge * T / samples, 0, top, xtol=1e-14
    )
    kappa = 1 / (1 + T * eigenvalues)
    growth, chi, r = np.sum(kappa * (1 - kappa)) + T * tail, 1 - freedom(T) / samples, 1 - freedom(T) / width
    e = r / (r + growth / width)
    unexplained = powers @ kappa + rest - e * powers @ (kappa * (1 - kappa))
    return unexplained, unexplained / (chi + e * growth / samples)


@given(st.floats(0, 2), st.floats(-1, 2), st.integers(5, 200), st.integers(5, 60), st.floats(1e-4, 10), st.booleans())
def test_unequal_inputs_follow_the_plain_formulas(decay, weight_decay, samples, width, ridge, linear):
    columns = np.arange(1.0, 61)
    eigenvalues, powers = columns**-decay, columns ** (-decay - weight_decay)
    eigenvalues, powers = eigenvalues / eigenvalues.sum(), powers / powers.sum()
    teacher = op.Teacher(input_variances=lambda i: i**-decay, coefficient_variances=columns**-weight_decay)
    student = op.Linear() if linear else op.RandomFeatures("relu")
    result = op.theory(student, teacher, samples=samples, features=60, width=width, ridge=ridge)
    if linear:
        expected = plain_theory(
            eigenvalues[:width], powers[:width], 0, 0.1 + powers[width:].sum(), samples, np.inf, ridge
        )
    else:
        expected = plain_theory(eigenvalues, powers, 1 - 2 / np.pi, 0.1, samples, width, ridge)
    assert (float(result.bias2) + 0.1, float(result.test)) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("student", [*STUDENTS, op.Linear()], ids=repr)
def test_a_flat_profile_is_equal_inputs(student):
    sizes = {"samples": [10, 20, 90], "features": [30, 40], "width": [5, 20, 30], "ridge": [0, 0.1, "best"]}
    flat = op.theory(student, op.Teacher(input_variances=lambda i: 2), **sizes)
    xr.testing.assert_allclose(flat, op.theory(student, op.Teacher(), **sizes), rtol=1e-5)


def test_best_ridge_has_its_closed_form_at_infinite_width():
    noise = np.array([0, 0.1, 0.36, 0.37, 1, 50])
    result = op.theory(STUDENTS[0], op.Teacher(noise=noise), samples=300, features=100, width=np.inf, ridge="best")
    np.testing.assert_allclose(result.best_ridge, np.maximum(0, noise - (1 - 2 / np.pi)), rtol=1e-4)


@given(st.sampled_from(STUDENTS), st.floats(0.01, 100), st.floats(0.01, 100), st.floats(0, 10))
def test_no_ridge_beats_the_best(student, features, width, noise):
    ridges = ["best", 0, *np.geomspace(1e-8, 1e5, 60)]
    result = op.theory(student, op.Teacher(noise=noise), samples=1, features=features, width=width, ridge=ridges)
    assert result.test.sel(ridge="best") <= result.test.min() * (1 + 1e-12)


def test_with_nothing_to_learn_the_best_ridge_is_infinite():
    result = op.theory(op.Linear(), op.Teacher(signal=0), samples=50, features=20, ridge="best")
    assert (float(result.best_ridge), float(result.test)) == pytest.approx((np.inf, 0.1))


def test_a_large_grid_equals_its_points():
    grid = {
        "features": np.geomspace(0.1, 10, 41),
        "width": np.geomspace(0.1, 10, 51),
        "ridge": [0, *np.geomspace(1e-9, 9, 8)],
    }
    rng = np.random.default_rng(0)
    for student in STUDENTS:
        whole = op.theory(student, op.Teacher(), samples=1, **grid)
        for _ in range(8):
            point = {name: rng.choice(whole[name]) for name in grid}
            xr.testing.assert_allclose(
                whole.sel(point), op.theory(student, op.Teacher(), samples=1, **point), rtol=1e-11
            )


def test_the_best_ridge_on_a_long_spectrum_is_that_of_all_its_modes(monkeypatch):
    teacher = op.Teacher(
        input_variances=np.arange(1.0, 30_001) ** -1.1, coefficient_variances=np.arange(1.0, 30_001) ** -0.3
    )
    sizes = {"samples": [50, 900], "features": 30_000, "width": [400, 30_000], "ridge": "best"}
    binned = op.theory(op.Linear(), teacher, **sizes)
    monkeypatch.setattr("overparam.asymptotics.best_ridge._MOST_MODES", np.inf)
    xr.testing.assert_allclose(binned, op.theory(op.Linear(), teacher, **sizes), rtol=1e-4)
