import math
import pickle

import numpy as np
import pytest
from scipy.stats import norm

import overparam as op
from overparam.problem.activations import BUILT_IN


@pytest.mark.parametrize(
    ("name", "nonlinearity"),
    [
        ("linear", 0.0),
        ("relu", 1 - 2 / np.pi),
        ("leaky relu", (0.99 / 1.01) ** 2 * (1 - 2 / np.pi)),
        ("sign", np.pi / 2 - 1),
        ("erf", 1.5 * np.arcsin(2 / 3) - 1),
        ("tanh", 0.0747257644982),
        ("softplus", 0.0860580072022),
        ("gelu", 0.382576044097),
        (math.tanh, 0.0747257644982),
        (lambda h: h if h > 0 else 0, 1 - 2 / np.pi),
        (lambda h: 3 - 2 * h, 0.0),
    ],
)
def test_nonlinearity_has_its_known_value(name, nonlinearity):
    assert op.Activation(name).nonlinearity == pytest.approx(nonlinearity, rel=1e-11, abs=0)


@pytest.mark.parametrize("step", [-1.3, 0.3, 0.71, 2.5])
def test_a_step_is_integrated_wherever_it_is(step):
    activation = op.Activation(lambda h: h > step)
    assert (activation.mean, activation.slope) == pytest.approx((norm.sf(step), norm.pdf(step)), rel=1e-9)


def test_an_even_function_is_all_nonlinear():
    activation = op.Activation("abs")
    assert (activation.slope, activation.nonlinear_power, activation.zeta, activation.mu1) == (0, 1, 0, 0)
    assert activation.scale == pytest.approx(np.sqrt(1 - 2 / np.pi))


@pytest.mark.parametrize("name", BUILT_IN)
def test_kernel_is_the_mean_over_random_weights(name):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((5, 4)) / 2
    X = np.vstack([X, 0 * X[0], -2 * X[0]])
    activation = pickle.loads(pickle.dumps(op.Activation(name)))
    hidden = activation(X @ rng.standard_normal((4, 100_000)))
    products = hidden[:, None] * hidden
    assert np.all(np.abs(activation.kernel(X, X) - products.mean(-1)) <= 4.5 * products.std(-1) / 316 + 1e-10)


@pytest.mark.parametrize("name", ["relu", "erf"])
def test_series_kernel_equals_the_closed_form(name):
    X = np.random.default_rng(0).standard_normal((30, 10)) / 3
    closed = op.Activation(name)
    np.testing.assert_allclose(op.Activation(lambda h: closed(h)).kernel(X, X), closed.kernel(X, X), atol=1e-10)


@pytest.mark.parametrize("bad", ["rleu", np.log, np.ones_like, 3, lambda h: np.exp(h**2)])
def test_unusable_activations_are_refused(bad):
    with pytest.raises(ValueError, match="activation="):
        op.Activation(bad)
