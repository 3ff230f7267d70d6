"""`theory` beside a root finder called once for each point."""

import math

import numpy as np
from scipy.optimize import brentq
from threadpoolctl import threadpool_limits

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
    compare("a million points", ours, theirs * 1e6 / len(points), "100×")
    sizes = {"samples": 1000, **GRID, "features": 1000 * GRID["features"], "width": 1000 * GRID["width"]}
    ours, _ = timed(lambda: op.theory(RELU, TEACHER, **sizes), repeats=5)
    compare("the same at real sizes, each with its status", ours, theirs * 1e6 / len(points), "100×")
    single, _ = timed(lambda: op.theory(RELU, TEACHER, samples=512, features=128, width=300), repeats=50)
    report("one point", seconds(single), "2 ms")


@case
def quantities():
    """the cost of every `include` over that of the default, and of a density over that of an eigendecomposition"""
    sizes = {"features": np.geomspace(0.02, 50, 1000), "width": np.geomspace(0.02, 50, 1000), "ridge": 0.01}
    for name, grid in (("sizes × ridges", GRID), ("sizes alone", sizes)):
        plain, _ = timed(lambda grid=grid: op.theory(RELU, TEACHER, samples=1, **grid), repeats=3)
        full, _ = timed(lambda grid=grid: op.theory(RELU, TEACHER, samples=1, **grid, include=RELU.groups), repeats=3)
        compare(f"theory, a million points of {name}: cost of every include", plain, full, "under 5×")
    sweep = {"samples": 512, "features": 128, "width": op.geomspace(64, 4096, 20), "rounds": 3, "workers": 1}
    plain, _ = timed(lambda: op.measure(RELU, TEACHER, **sweep, ridge=1e-6))
    full, _ = timed(lambda: op.measure(RELU, TEACHER, **sweep, ridge=1e-6, include=RELU.groups))
    compare("measure, a round of Fig. 3: cost of every include", plain / 3, full / 3, "under 5×")
    with threadpool_limits(1):
        matrix = np.cov(np.random.default_rng(0).standard_normal((512, 1024)))
        theirs, _ = timed(lambda: np.linalg.eigh(matrix), repeats=5)
        for name, teacher in (("equal", TEACHER), ("128 unequal", op.Teacher(input_variances=lambda i: i**-0.5))):
            ours, _ = timed(lambda t=teacher: op.spectrum(RELU, t, samples=512, features=128, width=1024), repeats=5)
            compare(f"spectrum at 2,000 points, {name} inputs, beside eigh of 512 × 512", ours, theirs, "1×")
