import numpy as np
import pytest
import xarray as xr
from hypothesis import assume, given
from hypothesis import strategies as st
from support import reference

import overparam as op
from overparam.problem.quantities import GROUPS, LABEL_PARTS

RELU = op.RandomFeatures("relu")
STUDENTS = [RELU, *map(op.RandomFeatures, ("tanh", "linear", "abs")), op.Linear()]
TANGENTS = [op.NeuralTangent(), op.NeuralTangent("tanh", "first"), op.NeuralTangent("abs"), op.NeuralTangent("linear")]
ratios = st.floats(0.05, 20)


def everything(student, teacher, features, width, **sizes):
    width = None if isinstance(student, op.Linear) else width
    return op.theory(student, teacher, samples=1, features=features, width=width, include=student.groups, **sizes)


@pytest.mark.parametrize("student", STUDENTS + TANGENTS, ids=repr)
def test_parts_sum_to_their_wholes_and_nothing_is_nan(student):
    sizes = np.r_[np.geomspace(1e-6, 1e6, 7), 0.5, 2]
    teacher = op.Teacher("tanh", signal=[0, 2], noise=[0, 0.3])
    result = everything(student, teacher, sizes, [*sizes, np.inf], ridge=[0, 1e-9, 0.1, 1e6])
    for name, values in result.items():
        assert ((-values if name == "phi" else values) >= 0).all(), name
    sums = [
        (result.bias2_fixed_design + result.variance_fixed_design + result.noise, result.test),
        (result.bias2_ensemble + result.variance_ensemble + result.noise, result.test),
        (sum(result[name] for name in GROUPS["anova"]), result.variance_ensemble),
        *((sum(result[f"{w}_from_{part}"] for part in LABEL_PARTS), result[w]) for w in ("train", "bias2", "variance")),
    ]
    for parts, whole in sums:
        xr.testing.assert_allclose(parts.transpose(*whole.dims), whole, rtol=1e-8, atol=1e-30)


@given(st.sampled_from(STUDENTS), st.sampled_from([0.5, 1, 2]), st.sampled_from([0.25, 0.5, 1, 2]))
def test_ridge_zero_is_the_limit_of_every_quantity(student, features, width):
    assume(not (student is STUDENTS[2] and features == width == 1))  # two thresholds cross, and the limits differ
    result = everything(student, op.Teacher("tanh"), features, width, ridge=[0, 1e-30])
    for name, (limit, near) in result.items():
        assert abs(near) > 1e8 if np.isinf(limit) else float(near) == pytest.approx(float(limit), abs=1e-8), name


@given(ratios, ratios.filter(lambda width: abs(width - 1) > 0.01))
def test_susceptibilities_and_averages_follow_equations_48_to_59(af, ap):
    ridge, tail, signal, noise = 1e-11, 1 - 2 / np.pi, 1.5, 0.2
    result = everything(RELU, op.Teacher("tanh", signal, noise), af, ap, ridge=ridge)
    b = min(ap, 1) - (1 + tail) * af
    t = (b + np.sqrt(b**2 + 4 * tail * af * min(ap, 1))) / (2 * tail)
    chi, nu = (1 - ap, t / (1 - ap)) if ap < 1 else (ridge * ap * t / (ap - 1), (ap - 1) / (ap * ridge) + t / (ap - 1))
    kappa = 1 / (1 + chi * nu / af)
    omega, unlearnable = chi * kappa / af, signal * op.Activation("tanh").nonlinearity
    q = af / ap * omega**2 * nu**2
    expected = {
        "chi": chi,
        "nu": nu,
        "kappa": kappa,
        "omega": omega,
        "phi": -nu * kappa,
        "nu_minus1": max(0, 1 - 1 / ap),
        "nu_0": t / abs(ap - 1),
        "weight_overlap": signal * q / (1 - q),
        "coefficient_error_overlap": signal * kappa**2 / (1 - q),
        "weight_square": result.weight_norm2 / ap,
        "coefficient_error_square": result.test - tail * result.weight_square - unlearnable - noise,
        "bias2": result.coefficient_error_overlap + tail * result.weight_overlap + unlearnable,
    }
    for name, value in expected.items():
        assert float(result[name]) == pytest.approx(float(value), rel=1e-5), name


@given(st.sampled_from(STUDENTS), ratios, ratios)
def test_nu_expands_in_its_two_coefficients(student, features, width):
    if min(abs(features - 1), abs(width - 1), abs(width - features)) > 0.05:
        result = everything(student, op.Teacher(), features, width, ridge=1e-8)
        assert float(result.nu - result.nu_minus1 / 1e-8) == pytest.approx(float(result.nu_0), rel=1e-3)


@given(ratios, ratios, st.floats(1e-4, 1), st.sampled_from(["relu", "tanh"]))
def test_mei_and_montanaris_polynomials(p1, p2, penalty, name):
    activation = op.Activation(name)
    z, xi = activation.zeta**2, np.sqrt(p1 * p2 * penalty) / activation.mu_star
    # On the imaginary axis ν₁ and ν₂ are imaginary, and these are their sizes.
    v1 = v2 = 1.0
    for _ in range(200_000):
        before = v1 * v2
        v1 = p1 / (xi + v2 + z * v2 / (1 + z * v1 * v2))
        v2 = p2 / (xi + v1 + z * v1 / (1 + z * v1 * v2))
        if abs(v1 * v2 / before - 1) < 1e-14:
            break
    c = -v1 * v2
    E0 = -(c**5) * z**3 + 3 * c**4 * z**2 + (p1 * p2 - p2 - p1 + 1) * c**3 * z**3 - 2 * c**3 * z**2 - 3 * c**3 * z
    E0 += (p1 + p2 - 3 * p1 * p2 + 1) * c**2 * z**2 + 2 * c**2 * z + c**2 + 3 * p1 * p2 * c * z - p1 * p2
    E1 = p2 * c**3 * z**2 - p2 * c**2 * z + p1 * p2 * c * z - p1 * p2
    E2 = c**5 * z**3 - 3 * c**4 * z**2 + (p1 - 1) * c**3 * z**3 + 2 * c**3 * z**2 + 3 * c**3 * z
    E2 -= (p1 + 1) * c**2 * z**2 + 2 * c**2 * z + c**2
    result = op.mei_montanari(p1, p2, penalty, signal=2, noise=0.5, activation=name)
    expected = (E1 / E0, E2 / E0, 2 * E1 / E0 + 0.5 * E2 / E0)
    assert (float(result.B), float(result.V), float(result.risk)) == pytest.approx(expected, rel=1e-7)


def test_mei_montanari_sweeps_and_converts_the_ridge():
    result = op.mei_montanari(psi1=[1, 3, np.inf], psi2=3, penalty=[0, 0.01], noise=[0, 1])
    exact = op.theory(RELU, op.Teacher(noise=1), samples=300, features=100, width=100, ridge=result.ridge[1].item())
    assert float(result.risk.sel(psi1=1, penalty=0.01, noise=1)) == pytest.approx(float(exact.test) - 1)
    assert result.risk.sel(psi1=3, penalty=0, noise=0) == np.inf


def test_the_tangent_model_equals_its_reference():
    for row in reference("neural_tangent"):
        sizes = {name: getattr(row, name) for name in ("samples", "features", "width", "ridge")}
        result = op.theory(op.NeuralTangent("relu"), op.Teacher("linear", row.signal, row.noise), **sizes)
        for name in ("train", "test", "bias2", "variance"):
            assert float(result[name]) == pytest.approx(getattr(row, name), rel=1e-11, abs=0)


def test_the_first_layer_alone_is_linear_regression_with_a_ridge():
    sizes = {"samples": 100, "features": [30, 300]}
    tangent = op.theory(op.NeuralTangent(lambda h: np.maximum(h, 0), "first"), op.Teacher(), **sizes, width=50)
    np.testing.assert_allclose(tangent.test, op.theory(op.Linear(), op.Teacher(), **sizes, ridge=1).test, rtol=1e-7)


def test_a_tangent_model_with_few_parameters_is_flagged():
    result = op.theory(op.NeuralTangent(), op.Teacher(), samples=512, features=128, width=[4, 128])
    assert result.status.values.tolist() == ["outside_theory", "ok"]


def test_what_has_no_meaning_names_what_does():
    sizes = {"samples": 20, "features": 5, "width": 8}
    data = op.Data(np.eye(60), np.arange(60))
    for call, message in [
        (lambda: op.theory(RELU, op.Teacher(), **sizes, include="annova"), "Did you mean 'anova'"),
        (lambda: op.theory(op.NeuralTangent(), op.Teacher(), **sizes, include="averages"), "These do: 'conventions'"),
        (lambda: op.measure(RELU, data, width=8, include="anova"), "These do: 'susceptibilities', 'weakest_direction'"),
        (lambda: op.measure(RELU, op.Teacher(), **sizes, ridge="best", include="label_parts"), "ridge='best'"),
        (lambda: op.spectrum(op.NeuralTangent(), op.Teacher(), **sizes), "Linear or RandomFeatures"),
        (lambda: op.NeuralTangent("sign"), "has a step"),
        (lambda: op.NeuralTangent(layers="second"), "'both', 'first'"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
