"""Populations to draw fresh tables from, and their true errors by plain refits. Nothing here uses overparam."""

from dataclasses import dataclass

import numpy as np

COLUMNS = 6
SLOPES = np.linspace(1.5, 0.2, COLUMNS) / 2


@dataclass(frozen=True)
class Population:
    """`draw(rng, rows)` gives X, y, the mean and the variance of y given X, and groups or None."""

    draw: object
    is_light_tailed: bool = True
    has_classes: bool = False


def _signal(X):
    return X @ SLOPES + 0.5 * np.tanh(X[:, 0] * X[:, 1])


def _with_noise(noise, inputs=lambda rng, shape: rng.standard_normal(shape)):
    """`noise(rng, X)` gives a draw of it for each row, and its variance there."""

    def draw(rng, rows):
        X = inputs(rng, (rows, COLUMNS))
        values, variance = noise(rng, X)
        return X, _signal(X) + values, _signal(X), variance + 0 * values, None

    return draw


def _normal(spread):
    return lambda rng, X: (spread(X) * rng.standard_normal(len(X)), spread(X) ** 2)


def _grouped(size):
    def draw(rng, rows):
        groups = np.arange(rows) // size
        centres, shifts = rng.standard_normal((groups[-1] + 1, COLUMNS)), rng.standard_normal(groups[-1] + 1)
        X = 0.7 * centres[groups] + 0.7 * rng.standard_normal((rows, COLUMNS))
        y = _signal(X) + 0.5 * shifts[groups] + 0.5 * rng.standard_normal(rows)
        return X, y, _signal(X), np.full(rows, 0.5), groups

    return draw


def _log_normal(rng, rows):
    X = rng.standard_normal((rows, COLUMNS))
    median = np.exp(X @ SLOPES / 2)
    mean = median * np.exp(0.8**2 / 2)
    return X, median * np.exp(0.8 * rng.standard_normal(rows)), mean, mean**2 * np.expm1(0.8**2), None


def _imbalanced(rng, rows):
    X = rng.standard_normal((rows, COLUMNS))
    chance = 1 / (1 + np.exp(3.2 - 1.2 * _signal(X)))  # 9% on average
    return X, (rng.random(rows) < chance).astype(float), chance, chance * (1 - chance), None


POPULATIONS = {
    "Gaussian": Population(_with_noise(_normal(lambda X: 0.7))),
    "heteroscedastic": Population(_with_noise(_normal(lambda X: 0.3 + 0.5 * np.abs(X[:, 0])))),
    "skewed inputs": Population(
        _with_noise(_normal(lambda X: 0.7), lambda rng, shape: rng.exponential(size=shape) - 1)
    ),
    "skewed noise": Population(_with_noise(lambda rng, X: (0.35 * (rng.gamma(4, size=len(X)) - 4), 0.49))),
    "grouped": Population(_grouped(10)),
    "ten groups": Population(_grouped(50)),
    "imbalanced": Population(_imbalanced, has_classes=True),
    "Student-t(5)": Population(_with_noise(lambda rng, X: (0.7 * rng.standard_t(5, len(X)), 0.49 * 5 / 3)), False),
    "Student-t(3)": Population(_with_noise(lambda rng, X: (0.7 * rng.standard_t(3, len(X)), 0.49 * 3)), False),
    "log-normal": Population(_log_normal, False),
}


def least_squares(ridge):
    """A function from training rows to the fitted function and its ‖w‖²."""

    def fit(X, y):
        centre, level = X.mean(axis=0), y.mean()
        weights = np.linalg.solve((X - centre).T @ (X - centre) + ridge * np.eye(COLUMNS), (X - centre).T @ (y - level))
        return lambda rows: (rows - centre) @ weights + level, weights @ weights

    return fit


def tree(**options):
    from sklearn.tree import DecisionTreeRegressor

    return lambda X, y: (DecisionTreeRegressor(**options).fit(X, y).predict, np.nan)


def true_errors(population, fits, sizes, pairs):
    """By the name of a fit and the size, each quantity's mean over `pairs` of fits to fresh training sets.

    All fits and sizes share their rows, so that differences are surer than the values. Test noise is added exactly.
    """
    rng, sums = np.random.default_rng(12345), {}
    for _ in range(pairs):
        X_test, _, mean, noise, _ = population.draw(rng, 1200)
        sets = [population.draw(rng, max(sizes))[:2] for _ in range(2)]
        for name, fit in fits.items():
            for size in sizes:
                errors, found = [], dict.fromkeys(["train", "baseline", "weight_norm2", "error_rate"], 0.0)
                for X, y in ((X[:size], y[:size]) for X, y in sets):
                    predict, norm2 = fit(X, y)
                    fitted, predicted = np.split(predict(np.vstack([X, X_test])), [size])
                    errors.append(predicted - mean)
                    found["train"] += np.mean((fitted - y) ** 2) / 2
                    found["baseline"] += np.mean((y.mean() - mean) ** 2 + noise) / 2
                    found["error_rate"] += np.mean(np.where(predicted > 0.5, 1 - mean, mean)) / 2
                    found["weight_norm2"] += norm2 / 2
                found["bias2_plus_noise"] = np.mean(errors[0] * errors[1] + noise)
                found["variance"] = np.mean((errors[0] - errors[1]) ** 2) / 2
                found["test"] = found["bias2_plus_noise"] + found["variance"]
                for quantity, value in found.items():
                    sums[name, size, quantity] = sums.get((name, size, quantity), 0.0) + value / pairs
    return sums
