"""Training time and the logistic loss: their speed, and their limits' statuses beside measurement."""

import os
import warnings

import numpy as np
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

import overparam as op
from benchmarks.harness import case, compare, report, synthetic_table, timed
from benchmarks.random_settings import ACTIVATIONS, log_uniform, with_finite_theory, without_finite_theory

SEED = int(os.environ.get("OVERPARAM_SEED", "101"))  # the statuses' rules were fitted on other seeds
RELU, LOGISTIC = op.RandomFeatures("relu"), op.RandomFeatures("relu", loss="log")


@case
def training_times():
    """the cost of 100 training times over that of one, on one thread"""
    sources = {"a teacher": (op.Teacher(), {"features": 128}), "a table": (op.Data(*synthetic_table(5000)), {})}
    for name, (source, sizes) in sources.items():
        sizes |= {"samples": 512, "width": [256, 512, 1024], "rounds": 4, "workers": 1}
        one, many = (
            timed(lambda t=times, s=source, z=sizes: op.measure(RELU, s, **z, training_time=t), 3)[0]
            for times in (10, np.geomspace(0.1, 1e4, 100))
        )
        compare(f"on {name}, at three widths", one, many, "under 2×")


@case
def logistic_sweep():
    """12 widths × 10 ridges, for as many fits, beside LogisticRegression in a loop, on one thread"""
    rng, ridges = np.random.default_rng(0), np.geomspace(1e-4, 10, 10)
    for samples, features in ((200, 50), (512, 128)):
        widths = op.geomspace(samples // 8, 8 * samples, 12)
        sizes = {"samples": samples, "features": features, "width": widths, "ridge": ridges}
        teacher, fits = op.Teacher(labels="sign"), 2 * 6  # two rounds of six training sets
        ours = timed(lambda z=sizes, t=teacher: op.measure(LOGISTIC, t, **z, rounds=2, workers=1), 2)[0] / fits
        X, G = (
            rng.standard_normal((samples + 1024, features)) / features**0.5,
            rng.standard_normal((features, widths[-1])),
        )
        y = X @ rng.standard_normal(features) + 0.1**0.5 * rng.standard_normal(len(X)) > 0

        def loop(X=X, G=G, y=y, samples=samples, widths=widths, **options):
            for width in widths:
                Z = 2 * np.maximum(X @ G[:, :width], 0) / width**0.5
                for ridge in ridges:
                    model = LogisticRegression(C=1 / ridge, fit_intercept=False, **options)
                    model.fit(Z[:samples], y[:samples]).predict_proba(Z[samples:])

        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            compare(
                f"{samples} samples, run to convergence", ours, timed(lambda: loop(tol=1e-8, max_iter=10**4))[0], "10×"
            )
            compare("  with its defaults, which stop short at small ridges", ours, timed(loop)[0])


def _stopped_early(rng):
    student, teacher, sizes = (with_finite_theory if rng.random() < 0.6 else without_finite_theory)(rng)
    ridge = 0 if sizes["ridge"] == "best" else sizes["ridge"]
    return student, teacher, sizes | {"ridge": ridge, "training_time": log_uniform(rng, 0.1, 1e4)}


def _classifying(rng):
    samples, features = round(log_uniform(rng, 30, 400)), round(log_uniform(rng, 8, 300))
    sizes = {"samples": samples, "features": features, "ridge": log_uniform(rng, 1e-5, 10)}
    teacher = op.Teacher(noise=log_uniform(rng, 0.01, 2), labels="sign")
    if rng.random() < 0.25:
        return op.Linear(loss="log"), teacher, sizes
    width = max(2, round(samples * log_uniform(rng, 0.05, 6)))
    return op.RandomFeatures(rng.choice(ACTIVATIONS), loss="log"), teacher, sizes | {"width": width}


def _miss(make, number):
    """The limit's worst miss as a share of the test error, the same past two standard errors, and whether it is ok."""
    student, teacher, sizes = make(np.random.default_rng([SEED, number]))
    exact = op.theory(student, teacher, **sizes)
    measured = op.measure(student, teacher, **sizes, rtol=0.01, max_rounds=40, workers=1)
    names = [name for name in ("test", "bias2", "bias2_plus_noise", "variance") if name in exact]
    misses, errors = np.array([[abs(exact[name] - measured[name]), measured[f"{name}_se"]] for name in names]).T
    return misses.max() / measured.test.item(), (misses - 2 * errors).max() / measured.test.item(), exact.status == "ok"


@case
def training_truth():
    """the limit's status with a training time, and with the logistic loss, over 150 random settings of each"""
    for name, make in (("a training time", _stopped_early), ("the logistic loss", _classifying)):
        misses, sure, is_ok = np.array(Parallel(-1)(delayed(_miss)(make, number) for number in range(150)), float).T
        is_ok = is_ok > 0
        report(f"{name}: points that are ok", f"{is_ok.sum()} of {len(is_ok)}")
        report("  their miss: median, worst", f"{np.median(misses[is_ok]):.1%}, {sure[is_ok].max():.1%}", "10%")
        report("  points within 2% that are ok", f"{is_ok[misses < 0.02].mean():.0%} of {np.sum(misses < 0.02)}")
        report("  the miss at the others: median", f"{np.median(misses[~is_ok]):.0%}")
