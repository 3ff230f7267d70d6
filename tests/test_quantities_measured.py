import numpy as np
import pytest
import xarray as xr
from support import assert_within_errors, svd_ridge

import overparam as op
from overparam.problem.quantities import GROUPS, LABEL_PARTS
from overparam.problem.streams import Stream
from overparam.sources.teacher.draws import TeacherDraws

RELU = op.RandomFeatures("relu")
UNEQUAL = op.Teacher(input_variances=lambda i: i**-0.3, coefficient_variances=lambda i: i % 2)


@pytest.mark.parametrize(
    ("student", "teacher", "features", "widths"),
    [
        (op.RandomFeatures("tanh"), op.Teacher("tanh", inputs="sphere"), 1, [0.5, 3]),
        (op.RandomFeatures("relu", gaussian_equivalent=True), UNEQUAL, 0.5, [0.5, 3]),
        (RELU, op.Teacher("relu"), 1, [0.5, 3]),
        (op.RandomFeatures("linear"), op.Teacher(), 0.5, [0.25, 2]),
        (op.RandomFeatures("abs"), op.Teacher("abs", inputs="sphere"), 2, [0.5, 3]),
        (op.Linear(), UNEQUAL, 3, [0.5, 2]),
        (op.NeuralTangent("relu"), op.Teacher(inputs="sphere"), 1, [0.5, 2]),
        (op.NeuralTangent("gelu", "first"), UNEQUAL, 1, [1]),
    ],
    ids=repr,
)
@pytest.mark.calibration
def test_every_measured_quantity_closes_on_its_theory(student, teacher, features, widths):
    """Finite-size gaps fall as samples^(−2/3) or faster, so 8 times the size must at least halve each one."""
    gaps = []
    for samples, rounds in ((40, 60), (320, 6)):
        sizes = {"samples": samples, "features": features * samples, "width": np.multiply(widths, samples)}
        sizes |= {"ridge": 0.05, "include": student.groups}
        measured, exact = op.measure(student, teacher, **sizes, rounds=rounds), op.theory(student, teacher, **sizes)
        gaps.append({name: (abs(measured[name] - exact[name]), measured[f"{name}_se"]) for name in exact})
    for name, (gap, error) in gaps[1].items():
        before, before_error = gaps[0][name]
        growth = 8 if name == "weight_norm2" else 1
        assert np.all(gap <= growth * (before + 2 * before_error) / 2 + 5 * error + 1e-12), name
        assert np.all(gap <= 0.1 * abs(exact[name]) + 0.01 + 5 * error), name


def first_rounds(student, teacher, samples, features, width):
    """The inputs, features and W of the first fit in each of `measure`'s first two rounds."""
    for number in range(2):
        stream = Stream(0) / "round" / number
        X = TeacherDraws(teacher, samples, features).draw(stream).train[0].inputs
        if isinstance(student, op.Linear):
            yield X, X[:, :width], np.eye(features, width)
        else:
            G = student.draw(stream / "weights" / 0, features, width, False).weights.T
            yield X, 2 * np.maximum(X @ G, 0) / np.sqrt(width), G / np.sqrt(width)


@pytest.mark.parametrize("student", [RELU, op.Linear(), op.RandomFeatures(intercept=True)], ids=repr)
@pytest.mark.parametrize("width", [4, 30])  # far enough from the threshold that a round is one draw
@pytest.mark.parametrize("ridge", [0, 0.3])
def test_susceptibilities_are_finite_differences(student, width, ridge):
    samples, features, teacher, found = 12, 32, op.Teacher(), []
    for X, Z, W in first_rounds(student, teacher, samples, features, width):
        beta, noise = np.ones((features, 1)), np.ones((samples, 1))

        def fit(beta, noise, X=X, Z=Z, W=W):
            w, b = svd_ridge(Z, X @ beta + noise, ridge, bool(student.intercept))
            return X @ beta + noise - Z @ w - b, beta - W @ w

        chi = np.mean(
            [(fit(beta, noise + step[:, None])[0] - fit(beta, noise)[0])[i] for i, step in enumerate(np.eye(samples))]
        )
        kappa = np.mean(
            [(fit(beta + step[:, None], noise)[1] - fit(beta, noise)[1])[i] for i, step in enumerate(np.eye(features))]
        )
        Z = Z - Z.mean(axis=0) * bool(student.intercept)
        values = np.linalg.svd(Z, compute_uv=False) ** 2
        nu = np.trace(np.linalg.inv(Z.T @ Z + ridge * np.eye(width))) / width if ridge or width < samples else np.inf
        nu_0 = np.trace(np.linalg.pinv(Z.T @ Z, rcond=1e-12)) / width
        found.append([chi, kappa, nu, nu_0, values[values > 1e-12].min()])
    include = ["susceptibilities", "weakest_direction"]
    result = op.measure(
        student, teacher, samples=samples, features=features, width=width, ridge=ridge, include=include, rounds=2
    )
    measured = [float(result[name]) for name in ("chi", "kappa", "nu", "nu_0", "smallest_eigenvalue")]
    assert measured == pytest.approx(np.mean(found, axis=0), rel=1e-8, abs=1e-12)


def test_biases_and_averages_equal_their_definitions():
    """Against one β and one noise at a time, at a size far from the limit."""
    samples, features, width, ridge, noise = 10, 4, 14, 0.2, 0.5
    rng, found = np.random.default_rng(0), []
    for _ in range(4000):
        beta, tests = rng.standard_normal(features), rng.standard_normal((30, features)) / 2
        Gs, Xs = rng.standard_normal((2, features, width)), rng.standard_normal((2, samples, features)) / 2
        noises = np.sqrt(noise) * rng.standard_normal((3, samples))

        def fit(j, k, n, beta=beta, tests=tests, Gs=Gs, Xs=Xs, noises=noises):
            Z, Z_test = (2 * np.maximum(X @ Gs[j], 0) / np.sqrt(width) for X in (Xs[k], tests))
            w = np.linalg.solve(Z.T @ Z + ridge * np.eye(width), Z.T @ (Xs[k] @ beta + noises[n]))
            return Z_test @ w - tests @ beta, w, beta - Gs[j] @ w / np.sqrt(width)

        own, other_set = fit(0, 0, 0), fit(0, 1, 1)
        products = [np.mean(own[0] * fit(*other)[0]) for other in ((0, 0, 2), (1, 1, 1), (1, 0, 0), (1, 0, 2))]
        overlaps = [np.mean(own[1] * other_set[1]), np.mean(own[2] ** 2), np.mean(own[2] * other_set[2])]
        found.append([*products[:2], products[2] + noise, products[3] - products[1], *overlaps])
    names = ["bias2_fixed_design", "bias2_ensemble", "test_ensemble", "variance_inputs", *GROUPS["averages"][1:]]
    sizes = {"samples": samples, "features": features, "width": width, "ridge": ridge}
    result = op.measure(RELU, op.Teacher(noise=noise), **sizes, include=RELU.groups, rounds=400)
    for name, values in zip(names, np.transpose(found), strict=True):
        assert_within_errors(result, name, values.mean(), values.std() / np.sqrt(len(values)))


@pytest.mark.parametrize("ridge", [0.1, "best"])
def test_measured_parts_sum_to_their_wholes(ridge):
    include = ["conventions", "anova", "averages", "susceptibilities"] + ["label_parts"] * (ridge != "best")
    result = op.measure(
        RELU, op.Teacher("tanh"), samples=20, features=8, width=[6, 50], ridge=ridge, include=include, rounds=3
    )
    xr.testing.assert_allclose(sum(result[name] for name in GROUPS["anova"]), result.variance_ensemble)
    xr.testing.assert_allclose(result.bias2_ensemble + result.variance_weights, result.bias2)
    xr.testing.assert_allclose(result.bias2_fixed_design + result.variance_fixed_design + 0.1, result.test)
    assert (result.variance_fixed_design > 0).all()
    for whole in ("train", "bias2", "variance") * (ridge != "best"):
        xr.testing.assert_allclose(sum(result[f"{whole}_from_{part}"] for part in LABEL_PARTS), result[whole])


@pytest.mark.parametrize("layers", ["both", "first"])
@pytest.mark.parametrize("width", [2, 5, 40])
@pytest.mark.parametrize("ridge", [0, 0.1])
def test_the_tangent_kernel_equals_explicit_features(layers, width, ridge):
    student = op.NeuralTangent("tanh", layers)
    fitted = op.fit(student, op.Teacher(), samples=22, features=4, width=width, ridge=ridge)
    G = student.draw(Stream(0) / "fit" / "weights", 4, width, False).weights.T

    def gradients(X):
        first = (X[:, :, None] / np.cosh(X @ G)[:, None] ** 2).reshape(len(X), -1)
        return np.hstack([first, np.tanh(X @ G)[:, : width * (layers == "both")]]) / (
            student.activation.slope * width**0.5
        )

    weights, _ = svd_ridge(gradients(fitted.X), fitted.y[:, None], ridge)
    new = np.random.default_rng(0).standard_normal((9, 4)) / 2
    np.testing.assert_allclose(fitted.predict(new), gradients(new) @ weights[:, 0], rtol=1e-6)
    assert fitted.weight_norm2 == pytest.approx(np.sum(weights**2), rel=1e-6)


@pytest.mark.parametrize(
    "student", [op.NeuralTangent(), op.NeuralTangent("erf"), op.RandomFeatures("relu", True)], ids=repr
)
def test_infinite_width_is_the_limit_of_wide(student):
    result = op.measure(student, op.Teacher(), samples=10, features=6, width=[20_000, np.inf], ridge=0.1, rounds=2)
    assert float(result.test[0]) == pytest.approx(float(result.test[1]), rel=4 / np.sqrt(20_000))


def test_a_measured_tangent_model_peaks_where_its_parameters_meet_the_samples():
    result = op.measure(
        op.NeuralTangent("tanh"), op.Teacher(), samples=60, features=9, width=[2, 4, 6, 9, 30], rounds=10
    )
    assert (result.test.idxmax(), result.status.sel(width=6)) == (6, "heavy_tailed")


def test_responses_are_measured_on_data_too():
    include = ["susceptibilities", "weakest_direction"]
    result = op.measure(op.Linear(), op.Data.example("diabetes"), samples=100, include=include, rounds=3)
    assert (float(result.chi), float(result.kappa), float(result.nu_minus1)) == pytest.approx((0.89, 0, 0))
    assert 0 < result.smallest_eigenvalue_mc_se < result.smallest_eigenvalue_se < result.smallest_eigenvalue


@pytest.mark.parametrize("width", [15, 60])
def test_a_fits_weakest_direction_is_the_smallest_singular_vector(width):
    fitted = op.fit(op.Linear(), op.Teacher(), samples=30, features=width, ridge=0.01)
    direction, (_, singular, vectors) = fitted.weakest_direction, np.linalg.svd(fitted.X, full_matrices=False)
    assert (abs(direction.vector @ vectors[-1]), direction.eigenvalue) == pytest.approx((1, singular[-1] ** 2))
    np.testing.assert_allclose(direction.train_projections, fitted.X @ direction.vector, atol=1e-12)
    assert direction.learned_slope == pytest.approx(direction.vector @ fitted.weights)
    assert direction.true_slope == pytest.approx(direction.vector @ fitted.coefficients)
    assert direction.spread_ratio == pytest.approx(singular[-1] * np.sqrt(width / 30), rel=4 / np.sqrt(2 * 2048))
