import numpy as np
import pytest
import xarray as xr
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import laplacian_kernel, linear_kernel, rbf_kernel
from support import ERRORS, assert_within_errors

import overparam as op
from overparam.cli.app import main

DIABETES = op.Data.example("diabetes")


@pytest.mark.parametrize(
    ("student", "formula"),
    [
        (op.Kernel("rbf", 0.7), lambda A, B: np.exp(-cdist(A, B, "sqeuclidean") / (2 * 0.7**2))),
        (op.Kernel("laplace", 2), lambda A, B: np.exp(-cdist(A, B) / 2)),
        (op.Kernel(laplacian_kernel, 3), lambda A, B: laplacian_kernel(A / 3, B / 3)),
    ],
)
def test_a_fit_equals_scikit_learns(student, formula):
    fitted = op.fit(student, op.Teacher("tanh"), samples=60, features=5, ridge=0.03)
    plain, new = KernelRidge(0.03, kernel="precomputed").fit(formula(fitted.X, fitted.X), fitted.y), fitted.X[:9] + 0.1
    np.testing.assert_allclose(fitted.predict(new), plain.predict(formula(new, fitted.X)), rtol=1e-9)


def test_distances_keep_their_digits_far_from_the_origin():
    rows = np.random.default_rng(0).standard_normal((20, 3))
    np.testing.assert_allclose(
        op.Kernel("laplace").function(rows + 1e7, rows + 1e7), np.exp(-cdist(rows, rows)), rtol=1e-7
    )


@pytest.mark.parametrize("teacher", [op.Teacher("tanh"), op.Teacher(input_variances=lambda i: i**-0.3)], ids=repr)
def test_the_limit_is_near_a_large_measurement(teacher):
    sizes = {"samples": 500, "features": 600, "ridge": [0, 0.5]}
    exact, measured = op.theory(op.Kernel(), teacher, **sizes), op.measure(op.Kernel(), teacher, **sizes, rounds=4)
    assert "width" not in exact.coords
    assert "width" not in measured.coords
    for name in ERRORS:
        assert_within_errors(measured, name, exact[name], slack=0.03)


def test_a_function_has_the_theory_of_the_kernel_that_it_is():
    sizes = {"samples": [10, 100], "features": [8, 30], "ridge": [0, 0.1]}
    own = op.Kernel(lambda A, B: rbf_kernel(A, B, gamma=0.5), 2)
    for finite in (True, False):
        ours, named = (op.theory(one, op.Teacher("relu"), **sizes, finite=finite) for one in (own, op.Kernel("rbf", 2)))
        xr.testing.assert_allclose(ours, named, rtol=1e-4, atol=1e-9)
    linear, plain = (op.theory(one, op.Teacher(), **sizes)[ERRORS] for one in (op.Kernel(linear_kernel), op.Linear()))
    for name in ERRORS:
        np.testing.assert_allclose(linear[name], plain[name], rtol=1e-6, atol=1e-12)


def test_a_forecast_is_near_refits():
    sizes = {"samples": 150, "ridge": [0.3, "best"]}
    forecast, refits = op.theory(op.Kernel(), DIABETES, **sizes), op.measure(op.Kernel(), DIABETES, **sizes, rounds=60)
    assert (forecast.status == "ok").all()
    np.testing.assert_allclose(forecast.test, refits.test, rtol=0.08)


def test_it_can_be_compared_and_diagnosed():
    students = {"features": op.RandomFeatures(), "rbf": op.Kernel()}
    result = op.compare(students, DIABETES, samples=100, width=[20, 300], ridge=0.3, rounds=4)
    alone = op.measure(op.Kernel(), DIABETES, samples=100, ridge=0.3, rounds=4)
    np.testing.assert_allclose(result.test.sel(student="rbf"), float(alone.test))
    assert op.diagnose(op.Kernel(), DIABETES, workers=1).point.test < 0.6 * alone.baseline


def test_the_command_draws_a_learning_curve(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    command = "curve --student kernel --kernel laplace --length 2 --features 8 --samples 20,80 --rounds 8"
    main([*command.split(), "--out", "a.nc"])
    result = xr.load_dataset("a.nc")
    assert_within_errors(result, "test", result.test_theory, slack=0.025)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: op.Kernel("gauss"), "rbf"),
        (lambda: op.Kernel(length=0), "positive"),
        (lambda: op.Kernel(length=[1, 2]), "one positive"),
        (lambda: op.measure(op.Kernel(), DIABETES, width=5), "no width"),
        (lambda: op.measure(op.Kernel(lambda A, B: A.sum()), DIABETES), "shape"),
        (lambda: op.measure(op.Kernel(lambda a: a), DIABETES), "failed: TypeError"),
        (lambda: op.measure(op.Kernel(cdist), DIABETES), "negative eigenvalues"),
        (lambda: op.theory(op.Kernel(laplacian_kernel), op.Teacher(), samples=9, features=5), "rotated"),
        (lambda: op.spectrum(op.Kernel(), op.Teacher(), samples=9, features=5), "has a law for"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(op.InputError, match=message):
        call()
