from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import xarray as xr
from support import ERRORS, assert_within_errors, exact_linear, reference, setting, svd_ridge

import overparam as op

RELU = op.RandomFeatures("relu")


@pytest.mark.parametrize("row", reference("finite_size"), ids=lambda row: f"{row.student}-{row.width}")
@pytest.mark.calibration
def test_measure_agrees_with_the_plain_loop(row):
    student, teacher, sizes = setting(row)
    result = op.measure(student, teacher, **sizes, rounds=300)
    for name in ("train", "test", "bias2"):
        assert_within_errors(result, name, getattr(row, name), getattr(row, f"{name}_se"))


FLAT = {"input_variances": lambda i: 1}
"""The same inputs as the default, but drawn in full: it keeps the linear student off its bidiagonal shortcut."""


@pytest.mark.parametrize("inputs", [{}, FLAT], ids=["bidiagonal", "full"])
def test_measure_agrees_with_the_exact_formulas(inputs):
    widths = [5, 20, 45, 150]
    result = op.measure(
        op.Linear(),
        op.Teacher(signal=[0.5, 2], noise=[0, 0.3], **inputs),
        samples=32,
        features=150,
        width=widths,
        rounds=60 if inputs else 300,  # a round of full matrices is a stack of eight
    )
    for width in widths:
        test, bias2 = exact_linear(32, 150, width, result.signal, result.noise)
        assert_within_errors(result.sel(width=width), "test", test)
        assert_within_errors(result.sel(width=width), "bias2", bias2)
    xr.testing.assert_allclose(result.test, result.bias2 + result.variance + result.noise)


def test_the_bidiagonal_shortcut_agrees_with_full_matrices_at_any_ridge():
    sizes = {"samples": 12, "features": 30, "width": [1, 7, 12, 30], "ridge": [0.01, 3], "rounds": 300}
    short, full = (op.measure(op.Linear(), op.Teacher(**inputs), **sizes) for inputs in ({}, FLAT))
    for name in ERRORS:
        assert_within_errors(short, name, full[name], full[f"{name}_se"])


@pytest.mark.parametrize("inputs", [{}, FLAT], ids=["bidiagonal", "full"])
@pytest.mark.calibration
def test_two_standard_errors_cover_the_truth_under_the_default_rule(inputs):
    widths = [4, 14, 64]
    test, bias2 = np.transpose([exact_linear(32, 64, width, 1, 0.1) for width in widths])
    truth = {"test": test, "variance": test - bias2 - 0.1} | ({"bias2": bias2} if inputs else {})  # else it is exact
    covered = []
    for seed in range(150):
        result = op.measure(
            op.Linear(), op.Teacher(**inputs), samples=32, features=64, width=widths, seed=seed, rtol=0.02
        )
        covered += [
            abs(result[name].values - value) <= 2 * result[f"{name}_se"].values for name, value in truth.items()
        ]
    assert 0.92 <= np.mean(covered) <= 0.98


def plain_rounds(teacher, activation, samples, features, width, choose, intercept, rounds):
    """(train, test, bias2, weight_norm2) from single draws. `choose` gives the ridge for a training set."""
    rng, found = np.random.default_rng(0), []
    variances, coefficients = teacher.columns(features)
    f = teacher.function

    def draw(rows):
        X = rng.standard_normal((rows, features))
        if teacher.inputs == "sphere":
            X *= np.sqrt(features) / np.linalg.norm(X, axis=1, keepdims=True)
        X *= np.sqrt(variances)
        return activation(X @ G) / (activation.scale * np.sqrt(width)), np.sqrt(teacher.signal) * (
            f(X @ beta) - f.mean
        ) / f.scale

    for _ in range(rounds):
        beta, G = (rng.standard_normal(features) * np.sqrt(coefficients), rng.standard_normal((features, width)))
        if teacher.inputs == "sphere":
            G *= np.sqrt(features) / np.linalg.norm(G, axis=0)
        (Z_test, truth), errors = draw(100), []
        for Z, clean in (draw(samples), draw(samples)):
            y = (clean + np.sqrt(teacher.noise) * rng.standard_normal(samples))[:, None]
            w, b = svd_ridge(Z, y, choose(Z, y), intercept)
            errors.append((Z_test @ w + b)[:, 0] - truth)
        found.append(
            [
                np.mean((Z @ w + b - y) ** 2),
                np.mean(np.square(errors)) + teacher.noise,
                np.mean(errors[0] * errors[1]),
                np.sum(w**2),
            ]
        )
    return np.mean(found, axis=0), np.std(found, axis=0) / np.sqrt(rounds)


def leave_one_out_choice(Z, y):
    d, U = np.linalg.eigh(Z @ Z.T)
    ridges = np.geomspace(1e-6, 1e5, 200)[:, None]
    residuals = (U.T @ y[:, 0] / (d + ridges)) @ U.T / (1 / (d + ridges) @ U.T**2)
    return ridges[np.argmin(np.mean(residuals**2, axis=1)), 0]


@pytest.mark.parametrize(
    ("teacher", "activation", "ridge", "intercept"),
    [
        (
            op.Teacher("relu", 2, 0.5, input_variances=lambda i: 1 / i, coefficient_variances=[1, 0, 3, 0, 1]),
            "gelu",
            0.1,
            True,
        ),
        (op.Teacher("abs", inputs="sphere"), "abs", 0.01, False),
        (op.Teacher("tanh", 2, 1), "relu", "best", False),
    ],
)
def test_variance_reduction_adds_no_bias_even_at_tiny_sizes(teacher, activation, ridge, intercept):
    student = op.RandomFeatures(activation, intercept=intercept)
    choose = leave_one_out_choice if ridge == "best" else lambda Z, y: ridge
    means, errors = plain_rounds(teacher, student.activation, 12, 5, 40, choose, intercept, 2500)
    result = op.measure(student, teacher, samples=12, features=5, width=40, ridge=ridge, rounds=300)
    for name, mean, error in zip(["train", "test", "bias2", "weight_norm2"], means, errors, strict=True):
        assert_within_errors(result, name, mean, error)


def test_measurement_closes_on_theory_as_sizes_grow():
    samples = xr.DataArray([64, 512], dims="size")
    sizes = {
        "samples": samples,
        "features": samples // 2,
        "width": samples * xr.DataArray([0.5, 3, np.inf], dims="ratio"),
    }
    measured = op.measure(RELU, op.Teacher(), **sizes, ridge=0.05, rounds=8)
    gap = abs(measured.test / op.theory(RELU, op.Teacher(), **sizes, ridge=0.05).test - 1).max("ratio")
    assert gap[1] < gap[0] / 3


@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_infinite_width_is_the_limit_of_wide(activation):
    result = op.measure(
        op.RandomFeatures(activation), op.Teacher(), samples=10, features=6, width=[20_000, np.inf], ridge=0.1, rounds=4
    )
    for name in ("train", "test", "weight_norm2"):  # the draws are shared, so only the kernel's 1/√width differs
        assert float(result[name][0]) == pytest.approx(float(result[name][1]), rel=4 / np.sqrt(20_000))


def test_a_point_does_not_depend_on_the_rest_of_the_grid():
    sizes = {"samples": 30, "features": 10, "rounds": 3}
    whole = op.measure(RELU, op.Teacher(noise=[0.1, 1]), width=[90, 12, 40], ridge=np.geomspace(1e-4, 1e3, 15), **sizes)
    for width in (12, 90):
        alone = op.measure(RELU, op.Teacher(noise=1), width=width, ridge=1e3, **sizes)
        xr.testing.assert_allclose(whole.sel(width=width, ridge=1e3, noise=1), alone, rtol=1e-6)


def test_one_seed_gives_one_result_whatever_the_workers():
    def run(**options):
        return op.measure(
            op.RandomFeatures(lambda h: np.sin(h)), op.Teacher(), samples=150, features=20, width=[40, 300], **options
        )

    alone = run(workers=1)
    xr.testing.assert_identical(alone, run(workers=2))
    with ThreadPoolExecutor(2) as threads:
        xr.testing.assert_identical(alone, run(workers=threads))
    assert not np.any(alone.test == run(workers=1, seed=1).test)


def test_rounds_go_where_they_are_needed_and_meet_the_tolerance():
    result = op.measure(RELU, op.Teacher(), samples=48, features=12, width=[30, 400], rtol=0.005)
    assert result.rounds[0] > 2 * result.rounds[1]
    assert (result.status == "ok").all()
    assert (result.test_se < 1.5 * 0.005 * result.test).all()


def test_status_says_why_a_point_is_doubtful():
    result = op.measure(
        op.Linear(), op.Teacher(), samples=40, features=[10, 35, 40], ridge=[0, 1], rtol=1e-4, max_rounds=30
    )
    assert result.status.values.tolist() == [["capped"] * 2, ["heavy_tailed", "capped"], ["heavy_tailed", "capped"]]
    assert (result.rounds == 30).all()


def test_an_exact_fit_needs_no_extra_rounds():
    result = op.measure(op.Linear(), op.Teacher(noise=0, **FLAT), samples=40, features=10)
    assert (result.status.item(), int(result.rounds)) == ("ok", 6)
    assert result.test < 1e-20


def test_leave_one_out_finds_nearly_the_best_ridge():
    problem = (op.Linear(), op.Teacher(noise=0.5))
    sizes = {"samples": 200, "features": 200, "ridge": "best"}
    measured, exact = op.measure(*problem, **sizes, rounds=10), op.theory(*problem, **sizes)
    assert_within_errors(measured, "test", exact.test, slack=0.03)  # choosing from the data costs about 5/samples
    assert_within_errors(measured, "best_ridge", exact.best_ridge, slack=0.03)
