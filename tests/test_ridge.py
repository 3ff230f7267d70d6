"""Every route through the ridge solver against a plain SVD."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import svd_ridge

import overparam as op
from overparam.numerics import columns
from overparam.numerics.columns import Columns
from overparam.numerics.intercept import RowBasis
from overparam.numerics.path import WidthPath
from overparam.numerics.regression import kernel_regression

ROWS = 24
WIDTHS = [1, 9, 22, 23, 24, 25, 60, 300, 700]


def features_of(kind, rng):
    """Training and test features, one after the other."""
    X = rng.standard_normal((ROWS + 40, {"smooth": 3, "low rank": 5}.get(kind, 8)))
    if kind == "repeated rows":
        X[1:4] = X[0]
    hidden = X @ rng.standard_normal((X.shape[1], WIDTHS[-1]))
    if kind == "graded":
        return np.tanh(hidden) * np.maximum(0.5 ** np.arange(WIDTHS[-1]), 1e-8)
    return {"smooth": np.tanh(hidden / 20), "low rank": hidden}.get(kind, np.maximum(hidden, 0))


def as_columns(Z):
    return Columns(lambda span: np.ascontiguousarray(Z.T[span]), *Z.shape)


@pytest.mark.parametrize("kind", ["relu", "smooth", "graded", "low rank", "repeated rows"])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize(
    "ridges",
    [[0.0], [1e-12], [1e-6, 1.0, 1e12], list(np.geomspace(1e-3, 1e3, 7)), [0, *np.geomspace(1e-10, 1e4, 15)]],
    ids=len,
)
@pytest.mark.parametrize(("outputs", "batch"), [(1, 2**23), (40, 2**23), (40, 100)])
def test_every_route_equals_a_plain_svd(kind, intercept, ridges, outputs, batch, monkeypatch):
    monkeypatch.setattr(columns, "BATCH", batch)
    rng = np.random.default_rng(1)
    Z, y = features_of(kind, rng), 3 + rng.standard_normal((ROWS, outputs))
    train, test = Z[:ROWS], Z[ROWS:]
    path, probe = WidthPath(as_columns(train), y.T.copy(), RowBasis(intercept), WIDTHS), as_columns(test)
    for width in WIDTHS:
        fits = path.at(width, 4.0, probe).fit(np.array(ridges))
        for i, ridge in enumerate(ridges):
            weights, offset = svd_ridge(train[:, :width] / 2, y, ridge, intercept)
            predictions = test[:, :width] / 2 @ weights + offset
            np.testing.assert_allclose(fits.predictions[i].T, predictions, atol=2e-6 * np.abs(predictions).max())
            np.testing.assert_allclose(fits.residuals[i].T, y - train[:, :width] / 2 @ weights - offset, atol=1e-5)
            np.testing.assert_allclose(fits.weight_norm2[i], np.sum(weights**2, axis=0), rtol=1e-5)


@pytest.mark.parametrize("kind", ["relu", "low rank", "repeated rows"])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("ridge", [0.0, 0.3])
def test_a_kernel_gives_the_fit_of_its_features(kind, intercept, ridge):
    rng = np.random.default_rng(2)
    Z, y = features_of(kind, rng), rng.standard_normal((ROWS, 2))
    train, test = Z[:ROWS], Z[ROWS:]
    fits = kernel_regression(train @ train.T, train @ test.T, y.T, RowBasis(intercept), 1.0).fit(np.array([ridge]))
    weights, offset = svd_ridge(train, y, ridge, intercept)
    np.testing.assert_allclose(fits.predictions[0].T, test @ weights + offset, atol=1e-8)


def refit_error(X, y, ridge, intercept):
    errors = []
    for i in range(len(X)):
        weights, offset = svd_ridge(np.delete(X, i, 0), np.delete(y, i, 0)[:, None], ridge, intercept)
        errors.append(X[i] @ weights + offset - y[i])
    return np.mean(np.square(errors))


@given(st.integers(4, 14), st.integers(1, 25), st.sampled_from([0, 1e-3, 1, 50]), st.booleans(), st.booleans())
def test_leave_one_out_equals_explicit_refits(rows, width, ridge, intercept, lone):
    rng = np.random.default_rng([rows, width])
    X, y = rng.standard_normal((rows, width)), rng.standard_normal(rows)
    if lone:  # a column that only one row uses
        X[1:, 0] = 0
    fitted = op.fit(op.Linear(intercept), op.Data(X, y, scale="none"), samples=rows, ridge=ridge)
    assert fitted.leave_one_out == pytest.approx(refit_error(X, y, ridge, intercept), rel=1e-6)


@pytest.mark.parametrize("width", [5, 19, 60])
def test_the_chosen_ridge_has_the_least_refit_error(width):
    rng = np.random.default_rng(width)
    X = rng.standard_normal((20, width))
    y = X[:, :3].sum(axis=1) + rng.standard_normal(20)
    fitted = op.fit(op.Linear(), op.Data(X, y, scale="none"), samples=20, ridge="best")
    least = min(refit_error(X, y, ridge, True) for ridge in [0, *np.geomspace(1e-3, 1e4, 50)])
    assert refit_error(X, y, fitted.ridge, True) <= least * (1 + 1e-4)
