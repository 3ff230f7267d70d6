import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from support import gaussian_table

import overparam as op


def fit_all(X, y, student=None, scale="none", **options):
    return op.fit(
        student or op.Linear(), op.Data(np.array(X, float), np.array(y, float), scale=scale), samples=len(y), **options
    )


def test_a_tiny_column_is_not_dropped():
    signs = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    np.testing.assert_allclose(fit_all(signs * [1, 1e-7], signs.sum(axis=1)).weights, [1, 1e7])


@pytest.mark.parametrize("shift", [2, 1e4])
def test_columns_that_differ_by_a_constant_share_their_weight(shift):
    x = np.random.default_rng(0).standard_normal(10)
    fitted = fit_all(np.c_[x, x + shift], x)
    np.testing.assert_allclose([*fitted.weights, fitted.intercept], [0.5, 0.5, -shift / 2])


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("width", [None, 20, np.inf])
def test_equal_rows_with_different_labels_predict_the_mean(intercept, width):
    student = op.RandomFeatures(intercept=intercept) if width else op.Linear(intercept)
    assert fit_all([[1, 2], [1, 2]], [0, 2], student, width=width).predict([[1, 2]]) == pytest.approx(1)


@pytest.mark.parametrize("scale", ["columns", "overall", "none"])
@pytest.mark.parametrize("activation", ["relu", "tanh", "sign"])
@pytest.mark.parametrize("ridge", [0, "best"])
def test_a_zero_row_and_a_constant_column_stay_finite(scale, activation, ridge):
    X = [[0, 0, 0], [1, 0, -1], [-1, 0, 1], [2, 0, 1], [-2, 0, -1]]
    for width in (3, np.inf):
        fitted = fit_all(X, [1, 2, 3, 4, 5], op.RandomFeatures(activation), scale, width=width, ridge=ridge)
        assert np.isfinite([*fitted.predict(X), *fitted.eigenvalues, fitted.leave_one_out]).all()


@pytest.mark.parametrize(("ridge", "error"), [(0, 9), (1, 3.875), (10, 3.83871)])
def test_leave_one_out_error_of_four_points(ridge, error):
    fitted = fit_all([[0, 0], [0, 1], [1, 0], [1, 1]], [0, -1, 1, 3], ridge=ridge)
    assert fitted.leave_one_out == pytest.approx(error, rel=1e-6)


def test_ridge_is_scikit_learns_alpha():
    X, y = gaussian_table(np.random.default_rng(0), 50, 80, 0.1)
    data = op.Data(pd.DataFrame(X).add_prefix("x"), np.c_[y, X[:, 0]])
    fitted, theirs = (op.fit(op.Linear(), data, samples=50, ridge=0.3), Ridge(0.3).fit(data.matrix, data.labels))
    np.testing.assert_allclose(fitted.weights, theirs.coef_.T)
    np.testing.assert_allclose(fitted.predict(data.X.iloc[:5, ::-1]), theirs.predict(data.matrix[:5]))
    np.testing.assert_allclose(fitted.eigenvalues, np.linalg.eigvalsh(data.matrix.T @ data.matrix), atol=1e-12)
    assert fitted.rank == 49


def test_a_noiseless_teacher_is_recovered():
    fitted = op.fit(op.Linear(), op.Teacher(signal=3, noise=0), samples=30, features=10)
    np.testing.assert_allclose(fitted.weights, fitted.coefficients)
