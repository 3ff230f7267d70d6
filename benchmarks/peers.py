"""Jobs that other libraries also do. They come from `benchmarks/requirements.txt`."""

import numpy as np
from threadpoolctl import threadpool_limits

import overparam as op
from benchmarks.harness import case, compare, synthetic_table, timed

RIDGES = np.geomspace(1e-4, 100, 20)


@case
def mlxtend():
    """a sweep of 12 widths × 20 ridges, beside bias_variance_decomp on a pipeline, for as many fits"""
    from mlxtend.evaluate import bias_variance_decomp
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline

    from overparam.estimators import RandomFeaturesTransformer

    data, widths, rounds = op.Data(*synthetic_table(20_000)), op.geomspace(64, 4096, 12), 4
    X, y = data.matrix, data.labels[:, 0]

    def one_ridge():  # each ridge costs them the same, so one is timed; our round is 4 fits, tested on 2,048 rows
        for width in widths:
            model = make_pipeline(RandomFeaturesTransformer(width, random_state=0), Ridge(0.1))
            bias_variance_decomp(model, X[:512], y[:512], X[-2048:], y[-2048:], loss="mse", num_rounds=4 * rounds)

    def ours(workers):
        return op.measure(op.RandomFeatures(), data, width=widths, ridge=RIDGES, rounds=rounds, workers=workers)

    ours(2)
    compare("3,840 fits to 512 rows, on all cores", timed(lambda: ours(2))[0], len(RIDGES) * timed(one_ridge)[0])
    with threadpool_limits(1):
        compare("the same on one thread", timed(lambda: ours(1))[0], len(RIDGES) * timed(one_ridge)[0], "100×")


@case
def ridge_paths():
    """a fit at the leave-one-out ridge, features included, beside the same features into peers that try 20 ridges"""
    from himalaya.kernel_ridge import KernelRidgeCV
    from himalaya.ridge import RidgeCV as HimalayaRidgeCV
    from sklearn.linear_model import RidgeCV
    from sklearn.pipeline import make_pipeline

    from overparam.estimators import RandomFeaturesRegressor, RandomFeaturesTransformer

    for rows, width, outputs in ((500, 4000, 1), (2000, 4000, 1), (5000, 500, 1), (1000, 2000, 50)):
        X, y = synthetic_table(rows, 30, outputs)
        ours, _ = timed(lambda w=width, X=X, y=y: RandomFeaturesRegressor(w, random_state=0).fit(X, y), repeats=3)
        peers = {
            "RidgeCV": RidgeCV(RIDGES),
            "himalaya, 5 folds": (KernelRidgeCV if width > rows else HimalayaRidgeCV)(RIDGES),
        }
        for name, peer in peers.items():
            model = make_pipeline(RandomFeaturesTransformer(width, random_state=0), peer)
            theirs, _ = timed(lambda m=model, X=X, y=y: m.fit(X, y), repeats=3 if name == "RidgeCV" else 1)
            compare(f"{rows:,} rows, width {width:,}, {outputs} outputs: {name}", ours, theirs, "2×")


@case
def freealg():
    """spectral laws at 2,000 points, beside freealg"""
    from freealg import distributions

    x, sizes = np.linspace(0.01, 12, 2000), {"samples": 1000, "features": 500}
    ours, law = timed(lambda: op.spectrum(op.Linear(), op.Teacher(), **sizes, x=x), repeats=5)
    theirs, density = timed(lambda: distributions.MarchenkoPastur(0.5).density(x / 2) / 2, repeats=5)
    np.testing.assert_allclose(law.density, density, atol=1e-4)
    compare("Marchenko-Pastur, which freealg has in closed form", ours, theirs, "2×")
    teacher = op.Teacher(input_variances=[0.4, 1.6] * 250)
    ours, law = timed(lambda: op.spectrum(op.Linear(), teacher, **sizes, x=x), repeats=5)
    theirs, density = timed(
        lambda: distributions.CompoundFreePoisson([0.4, 1.6], [0.5, 0.5], lam=0.5).density(x), repeats=2
    )
    compare("inputs of two variances, beside its compound free Poisson law", ours, theirs, "2×")
