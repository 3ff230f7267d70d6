import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics.pairwise import polynomial_kernel
from support import ERRORS, assert_within_errors, reference

import overparam as op
from overparam.asymptotics.finite import expansion, fixed_point
from overparam.numerics.lengths import weighted_lengths
from overparam.problem.quantities import FROM_TWO_FITS, GROUPS

RELU = op.RandomFeatures("relu")
SPLITS = [name for group in FROM_TWO_FITS for name in GROUPS[group]]


def finite(*problem, **sizes):
    return op.theory(*problem, **sizes, finite=True)


def test_it_equals_the_reference():
    for row in reference("finite_theory"):
        sizes = {name: getattr(row, name) for name in ("samples", "features", "width", "ridge")}
        result = finite(op.RandomFeatures(row.activation), op.Teacher(row.teacher, noise=row.noise), **sizes)
        for name in ("train", "test", "bias2"):
            assert float(result[name]) == pytest.approx(getattr(row, name), rel=3e-3), (row, name)


@pytest.mark.parametrize(
    ("student", "teacher", "sizes"),
    [
        (RELU, op.Teacher("tanh"), {"features": 12, "width": [50, 600]}),
        (op.RandomFeatures("tanh"), op.Teacher("abs", inputs="sphere"), {"features": 8, "width": [50, 600]}),
        (op.RandomFeatures("abs"), op.Teacher("relu"), {"features": 15, "width": [50, np.inf]}),
        (op.RandomFeatures("gelu", gaussian_equivalent=True), op.Teacher("relu"), {"features": 20, "width": 400}),
        (RELU, op.Teacher("tanh", coefficient_variances=lambda i: i**-2.0), {"features": 30, "width": 400}),
        (op.NeuralTangent("relu"), op.Teacher("relu"), {"features": 10, "width": np.inf}),
        (op.NeuralTangent("gelu", "first"), op.Teacher("tanh"), {"features": 20, "width": np.inf}),
        (op.Kernel("rbf", 0.8), op.Teacher("abs"), {"features": 9}),
        (op.Kernel("laplace"), op.Teacher("tanh", inputs="sphere"), {"features": 5}),
        (op.Kernel(polynomial_kernel), op.Teacher("relu"), {"features": 20}),
        (op.Ensemble(RELU, 3, share=0.6), op.Teacher("relu"), {"features": 14, "width": [40, 300]}),
    ],
    ids=repr,
)
def test_every_quantity_equals_its_measurement(student, teacher, sizes):
    """To 2% of the test error, which is the theory's stated accuracy. The limit is up to several times off here."""
    sizes = {"samples": 150, "ridge": 0.02, "include": FROM_TWO_FITS, **sizes}
    exact, measured = finite(student, teacher, **sizes), op.measure(student, teacher, **sizes, rounds=12, workers=1)
    assert (exact.status == "ok").all()
    for name in [*ERRORS, *SPLITS]:
        scale = exact[name] if name in ("train", "weight_norm2") else exact.test
        assert_within_errors(measured, name, exact[name], expected_se=0.02 / 4 * scale)


def test_it_has_the_peak_where_the_quadratic_terms_are_learned():
    samples = op.geomspace(200, 20_000, 41)
    teacher, sizes = op.Teacher(noise=1), {"samples": samples, "features": 60, "width": np.inf}
    variance = finite(RELU, teacher, **sizes).variance
    assert 0.6 < float(variance.idxmax()) / (60**2 / 2) < 1.4
    assert (op.theory(RELU, teacher, **sizes).variance.diff("samples") < 0).all()


@pytest.mark.parametrize("width", [56, 72])
def test_rare_fits_near_the_threshold_are_counted(width):
    sizes = {"samples": 64, "features": 40, "width": width}
    measured = op.measure(RELU, op.Teacher(), **sizes, rounds=40, workers=1)  # of eight draws each
    exact = finite(RELU, op.Teacher(), **sizes)
    assert measured.test_se < 0.01 * measured.test  # without them the theory is an eighth too low
    for name in ("test", "weight_norm2"):
        assert_within_errors(measured, name, exact[name], slack=0.025)


@pytest.mark.parametrize(
    "student",
    [RELU, op.RandomFeatures("tanh"), op.NeuralTangent("gelu"), op.Kernel(), op.Ensemble(RELU, 4, 0.7)],
    ids=repr,
)
def test_it_tends_to_the_limit(student):
    width = {"Kernel": None, "NeuralTangent": np.inf}.get(student.kind, [5e5, 3e6, np.inf])
    sizes = {"samples": 1e6, "features": 4e5, "width": width, "ridge": [0, 0.1, "best"], "include": "anova"}
    ours, limit = finite(student, op.Teacher("tanh"), **sizes), op.theory(student, op.Teacher("tanh"), **sizes)
    xr.testing.assert_allclose(ours, limit, rtol=2e-3, atol=1e-5)


@pytest.mark.parametrize("activation", ["relu", "tanh", "linear", "square", "sign"])
def test_extreme_sizes_and_ridges_give_no_nan_or_negative(activation):
    sizes = {"samples": [2, 21, 1e5], "features": [6, 21, 1e6], "width": [1, 20, 21, 1e7, np.inf]}
    teacher = op.Teacher("relu", signal=[0, 1], noise=0.1)
    result = finite(
        op.RandomFeatures(activation), teacher, **sizes, ridge=[0, 1e-30, 1e-12, 1e100], include=FROM_TWO_FITS
    )
    assert all((result[name] >= 0).all() for name in ERRORS)
    assert not any(result[name].isnull().any() for name in SPLITS)


def test_with_no_ridge_the_threshold_is_infinite_but_its_bias_is_not():
    result = finite(RELU, op.Teacher(), samples=50, features=20, width=[48, 49, 50, 51, 52], ridge=[0, 1e-13])
    none, tiny = result.sel(ridge=0), result.sel(ridge=1e-13)
    assert np.isinf(none.test).values.tolist() == [False, True, True, True, False]
    assert tiny.status.values.tolist() == ["ok", *["outside_theory"] * 3, "ok"]
    np.testing.assert_allclose(none.bias2, tiny.bias2, rtol=1e-5)
    np.testing.assert_allclose(none.test[[0, 4]], tiny.test[[0, 4]], rtol=1e-5)
    assert (none.train[2:] < 1e-15).all()


def test_a_linear_activation_is_least_squares():
    result = finite(op.RandomFeatures("linear"), op.Teacher(noise=0.3), samples=[80, 400], features=60, width=90)
    np.testing.assert_allclose(result.test, 0.3 * (1 + 60 / (result.samples - 61)), rtol=0.025)


@settings(max_examples=15)
@given(st.sampled_from([RELU, op.Ensemble(RELU, 5)]), st.integers(8, 60), st.integers(5, 300), st.floats(0.01, 3))
def test_no_ridge_beats_the_best(student, features, width, noise):
    ridges = ["best", 0, *np.geomspace(1e-5, 1e3, 25)]
    result = finite(student, op.Teacher(noise=noise), samples=100, features=features, width=width, ridge=ridges)
    assert result.test.sel(ridge="best") <= result.test.min() * (1 + 1e-5)


def test_a_grid_equals_its_points():
    grid = {"samples": [30, 3000], "features": [7, 50], "width": [20, 900, np.inf], "ridge": [0, 0.1]}
    whole, rng = finite(RELU, op.Teacher("tanh"), **grid), np.random.default_rng(0)
    for _ in range(6):
        point = {name: rng.choice(values) for name, values in grid.items()}
        xr.testing.assert_allclose(whole.sel(point), finite(RELU, op.Teacher("tanh"), **point), rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize("student", [RELU, op.RandomFeatures("tanh"), op.Kernel("laplace")], ids=repr)
def test_more_degrees_and_shells_change_nothing(student, monkeypatch):
    sizes = {
        "samples": 300,
        "features": [4, 7, 15, 40],
        "width": 900 if student.kind != "Kernel" else None,
        "ridge": 1e-3,
    }
    usual, shells = finite(student, op.Teacher("abs"), **sizes), expansion._shell_count
    monkeypatch.setattr(expansion, "_SPARE_HARMONICS", 200)
    monkeypatch.setattr(expansion, "_shell_count", lambda dimension: 2 * shells(dimension))
    xr.testing.assert_allclose(
        usual[["test", "bias2"]], finite(student, op.Teacher("abs"), **sizes)[["test", "bias2"]], rtol=3e-3
    )


def test_the_length_of_weighted_coefficients_has_the_right_law():
    variances = np.arange(1.0, 41) ** -1.5
    variances /= variances.sum()
    radii, chances = weighted_lengths(variances, 24)
    lengths = np.sqrt(np.random.default_rng(0).standard_normal((200_000, 40)) ** 2 @ variances)
    for function in (np.abs, np.tanh, lambda a: a**6):
        assert abs(chances @ function(radii) - function(lengths).mean()) < 4 * stats.sem(function(lengths))


def test_modes_that_sink_into_rounding_error_are_not_trusted():
    result = finite(op.Kernel("rbf", 5), op.Teacher(), samples=2000, features=3, ridge=[0, 1e-3])
    assert result.status.values.tolist() == ["out_of_range", "ok"]


def test_a_solver_that_does_not_converge_says_so(monkeypatch):
    monkeypatch.setattr(fixed_point, "_MOST_STEPS", 1)
    with pytest.raises(op.ConvergenceError, match="samples=100, width=30"):
        finite(RELU, op.Teacher(), samples=100, features=5, width=30)


@pytest.mark.parametrize(
    ("student", "source", "changes"),
    [
        (op.Linear(), op.Teacher(), {"width": 5}),
        (op.NeuralTangent(), op.Teacher(), {}),
        (op.RandomFeatures(intercept=True), op.Teacher(), {}),
        (RELU, op.Teacher(input_variances=lambda i: 1 / i), {}),
        (RELU, op.Teacher(test_variances=lambda i: 1 / i), {}),
        (RELU, op.Teacher(), {"samples": 1}),
        (RELU, op.Teacher(), {"features": 2}),
        (RELU, op.Data.example("diabetes"), {"features": None}),
    ],
)
def test_other_pairings_are_told_which_ones_work(student, source, changes):
    with pytest.raises(op.InputError, match="covers RandomFeatures, Kernel, NeuralTangent at width=inf"):
        finite(student, source, **{"samples": 50, "features": 10, "width": 30, **changes})


def test_other_groups_are_told_which_ones_work():
    with pytest.raises(op.InputError, match="These do: 'conventions', 'anova', 'label_parts'"):
        finite(RELU, op.Teacher(), samples=50, features=10, width=30, include="averages")
