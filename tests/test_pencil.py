import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import overparam as op


def wishart(features, samples):
    X, z = op.Gaussian(1 / features), op.Symbol("z")
    return op.Pencil([[-z, X.T], [X, -1]], [features, samples])


@given(st.floats(0.1, 10), st.floats(0.01, 0.99))
def test_the_pencil_gives_marchenko_pastur(a, place):
    low, high = (1 - a**-0.5) ** 2, (1 + a**-0.5) ** 2
    x = low + place * (high - low)
    density = wishart(a, 1).solve(z=x + 1e-11j).traces[0, 0].imag / np.pi
    assert density == pytest.approx(np.sqrt((high - x) * (x - low)) / (2 * np.pi * x), rel=1e-6)


def random_features(samples, features, width, ridge, noise):
    """log det of [[1 + sH, Z], [Zᵀ, −λ − tQ]], with H the labels' covariance and Q the features'."""
    tail = op.Activation("relu").nonlinearity
    X, W, N = op.Gaussian(1 / features), op.Gaussian(1 / width), op.Gaussian(tail / width)
    s, t, u = op.Symbol("s"), op.Symbol("t"), op.Symbol("u")
    blocks = [
        [1 + noise * s, N, X, 0, 0, 0],
        [N.T, -ridge - tail / width * t, 0, W.T, 0, 0],
        [X.T, 0, 0, 0, -1, 0],
        [0, W, 0, 0, 0, -1],
        [0, 0, -1, 0, s, 1 + u],
        [0, 0, 0, -1, 1 + u, -t / features],
    ]
    return op.Pencil(blocks, [samples, width, *[features] * 4])


@given(st.integers(20, 2000), st.integers(20, 2000), st.floats(-6, 2))
def test_the_pencil_gives_the_random_features_test_error(features, width, power):
    solution = random_features(200, features, width, 10**power, 0.1).solve()
    test = 1.1 - solution.log_det_derivative("u") / features + solution.log_det_derivative("s", "t")
    exact = op.theory(op.RandomFeatures(), op.Teacher(), samples=200, features=features, width=width, ridge=10**power)
    assert test == pytest.approx(float(exact.test), rel=1e-8)


def mixed_difference(log_det, step=1e-4):
    return sum(a * b * log_det(a * step, b * step) for a in (-1, 1) for b in (-1, 1)) / (4 * step**2)


def test_the_log_determinant_identity_on_finite_matrices():
    rng, ridge = np.random.default_rng(0), 0.7
    Z, H, Q = rng.standard_normal((5, 8)), np.cov(rng.standard_normal((5, 9))), np.cov(rng.standard_normal((8, 9)))
    u, R = 1j * np.sqrt(ridge), np.linalg.inv(Z @ Z.T + ridge * np.eye(5))

    def log_det(s, t):
        return np.linalg.slogdet(np.block([[s * H + u * np.eye(5), Z], [Z.T, t * Q + u * np.eye(8)]]))[1]

    assert mixed_difference(log_det) == pytest.approx(-np.trace(H @ R @ Z @ Q @ Z.T @ R), rel=1e-5)


def test_a_sampled_pencil_is_near_its_limit():
    pencil = random_features(150, 80, 220, 0.3, 0.1)
    sampled = mixed_difference(lambda s, t: np.linalg.slogdet(pencil.sample(s=s, t=t))[1], 1e-3)
    assert sampled == pytest.approx(pencil.solve().log_det_derivative("s", "t"), rel=5 / 80)


def test_a_symmetric_block_gives_the_semicircle():
    A = op.Gaussian(1 / 2)
    trace = op.Pencil([[A + A.T - op.Symbol("z")]], [1]).solve(z=1 + 1e-12j).traces[0, 0]
    assert trace == pytest.approx((-1 + 1j * np.sqrt(3)) / 2)


def test_no_root_is_an_error_and_never_a_last_iterate():
    with pytest.raises(op.ConvergenceError, match="imaginary part"):
        wishart(1, 2).solve(z=2.0)


def test_a_malformed_pencil_is_refused():
    X = op.Gaussian()
    for call, message in [
        (lambda: op.Pencil([[1, X], [X, 1]], [2, 3]), r"Is a \.T missing"),
        (lambda: op.Pencil([[1, 1], [1, 1]], [2, 3]), "cannot hold an identity"),
        (lambda: X @ X.T, "linear"),
        (lambda: wishart(1, 2).solve(), "singular"),
        (lambda: wishart(1, 2).solve(x=1), "symbol='x'"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
