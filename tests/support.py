"""Independent answers to test against."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.utils import _safe_indexing

import overparam as op

ERRORS = ["train", "test", "bias2", "variance", "weight_norm2"]


def reference(name):
    return list(pd.read_csv(Path(__file__).parent / "reference" / f"{name}.csv").itertuples(index=False))


def setting(row):
    """A reference row's student, teacher and grid."""
    student = op.Linear() if row.student == "linear" else op.RandomFeatures(row.activation)
    sizes = {name: getattr(row, name) for name in ("samples", "features", "width", "ridge")}
    return student, op.Teacher(row.teacher, row.signal, row.noise), sizes


def svd_ridge(Z, y, ridge, intercept=False):
    """Weights and intercept by a plain SVD. `y` is (rows, outputs)."""
    z_mean, y_mean = (Z.mean(axis=0), y.mean(axis=0)) if intercept else (0 * Z[0], 0 * y[0])
    u, s, vt = np.linalg.svd(Z - z_mean, full_matrices=False)
    kept = s > 1e-13 * np.linalg.norm(Z)
    weights = vt[kept].T @ ((s[kept] / (s[kept] ** 2 + ridge))[:, None] * (u[:, kept].T @ (y - y_mean)))
    return weights, y_mean - z_mean @ weights


def exact_linear(samples, features, width, signal, noise):
    """The ridgeless linear student's exact test error and squared bias at finite size."""
    seen = signal * width / features
    rest = noise + signal - seen
    if width < samples:
        test = rest * (1 + width / (samples - width - 1))
    else:
        test = seen * (1 - samples / width) + rest * (1 + samples / (width - samples - 1))
    return test, signal - seen + seen * max(0, 1 - samples / width) ** 2


def assert_within_errors(result, name, expected, expected_se=0.0, slack=0.0):
    """Within four standard errors, plus `slack` × expected where the expectation is only a limit."""
    allowed = 4 * np.hypot(result[f"{name}_se"], expected_se) + slack * np.abs(expected) + 1e-13
    assert np.all(np.abs(result[name] - expected) <= allowed), (name, result[name].values, np.asarray(expected))


def gaussian_table(rng, rows, columns, noise, signal=1.0):
    X = rng.standard_normal((rows, columns))
    return X, X @ np.full(columns, np.sqrt(signal / columns)) + np.sqrt(noise) * rng.standard_normal(rows)


def plain_refits(model, X, y, samples, score, fits=30):
    """The mean of `score(fitted model, test rows, their labels)` over random splits, and its standard error."""
    rng, scores = np.random.default_rng(1), []
    for _ in range(fits):
        train, test = np.split(rng.permutation(len(y)), [samples])
        fitted = clone(model, safe=False)
        fitted.fit(_safe_indexing(X, train), _safe_indexing(y, train))
        scores.append(score(fitted, _safe_indexing(X, test), _safe_indexing(y, test)))
    return np.mean(scores), np.std(scores, ddof=1) / np.sqrt(fits)


def squared_error(model, X, y):
    return np.mean((np.ravel(model.predict(X)) - np.ravel(y)) ** 2)


def brier(model, X, y):
    return np.mean((model.predict_proba(X) - (np.asarray(y)[:, None] == np.asarray(model.classes_))) ** 2)


def assert_equals_refits(result, name, refits):
    """Both are means over splits of one table, so only their Monte Carlo errors part them."""
    value, error = refits
    assert abs(result[name] - value) <= 4 * np.hypot(result[f"{name}_mc_se"], error), (float(result[name]), value)


class Spy(BaseEstimator):
    """Predicts 0, and notes what it is given. Run it with one worker."""

    seen = []  # noqa: RUF012  (shared with its copies)

    def fit(self, X, y, sample_weight=None):
        self.seen.append({"X": X, "y": y, "weights": sample_weight, "asked": []})
        return self

    def predict(self, X):
        self.seen[-1]["asked"].append(X)
        return np.zeros(X.shape[0] if hasattr(X, "shape") else len(X))
