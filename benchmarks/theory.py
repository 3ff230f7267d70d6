"""`theory` beside a root finder called once for each point."""

import math

import numpy as np
from scipy.optimize import brentq

import overparam as op
from benchmarks.harness import case, compare, report, seconds, timed

RELU, TEACHER = op.RandomFeatures("relu"), op.Teacher()
GRID = {
    "features": np.geomspace(0.02, 50, 100),
    "width": np.geomspace(0.02, 50, 100),
    "ridge": np.geomspace(1e-6, 10, 100),
}


def brentq_point(features, width, ridge, tail=1 - 2 / math.pi, noise=0.1):
    """The five errors of ReLU features at one point, in plain floats."""

    def equation(t):
        freedom = t * (tail + features / (features + t))
        return (1 - freedom) * (1 - freedom / width) - ridge * t

    limit = min(1.0, width)
    b = limit - (1 + tail) * features
    t = brentq(equation, 0, (b + math.sqrt(b * b + 4 * tail * features * limit)) / (2 * tail))
    kappa = features / (features + t)
    freedom, growth, change = t * (tail + kappa), t * (tail + kappa**2), kappa * (1 - kappa)
    chi, r = 1 - freedom, 1 - freedom / width
    e = r / (r + growth / width)
    g, unexplained = chi + e * growth, kappa + noise - e * change
    test, norm2 = unexplained / g, t * ((kappa + noise) * growth + chi * change) / (g * (r + growth / width))
    return chi**2 * test, test, unexplained - noise, test - unexplained, norm2


@case
def theory():
    """a million-point grid, beside a loop of scipy.optimize.brentq"""
    ours, result = timed(lambda: op.theory(RELU, TEACHER, samples=1, **GRID), repeats=5)
    chosen = np.random.default_rng(0).integers(0, 100, (3, 20_000))
    points = np.transpose([values[index] for values, index in zip(GRID.values(), chosen, strict=True)]).tolist()
    theirs, errors = timed(lambda: [brentq_point(*point) for point in points], repeats=3)
    np.testing.assert_allclose(np.array(errors)[:, 1], result.test.values[tuple(chosen)], rtol=1e-5)
    compare("a million points", ours, theirs * 1e6 / len(points), "50×")
    single, _ = timed(lambda: op.theory(RELU, TEACHER, samples=512, features=128, width=300), repeats=50)
    report("one point", seconds(single))
