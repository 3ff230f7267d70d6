"""How often a forecast's interval covers the truth, over fresh tables."""

import numpy as np
from joblib import Parallel, delayed

import overparam as op
from benchmarks.harness import case, report

QUANTITIES = ("test", "bias2_plus_noise", "variance", "train")
TABLES = 100


def _table(rng, rows, columns, bend):
    X = rng.standard_normal((rows, columns)) / np.sqrt(columns)
    signal = X.sum(axis=1)
    return op.Data(X, signal + bend * np.abs(signal) + 0.5 * rng.standard_normal(rows), scale="none")


SETTINGS = {
    "least squares, 40 columns, from 80 rows": (op.Linear(), 80, 40, 0, {"samples": [400]}),
    "least squares, 10 columns, from 200 rows": (op.Linear(), 200, 10, 0.5, {"samples": [40, 1000]}),
    "ridge, 40 columns, from 150 rows": (op.Linear(), 150, 40, 0, {"samples": [60, 600], "ridge": 0.5}),
    "ReLU features, from 300 rows": (
        op.RandomFeatures(),
        300,
        8,
        1,
        {"samples": [100, 600], "width": 200, "ridge": 0.3},
    ),
    "40 ReLU features, from 300 rows": (
        op.RandomFeatures(),
        300,
        8,
        1,
        {"samples": [150, 900], "width": 40, "ridge": 1e-3},
    ),
}


def _forecast(seed, student, rows, columns, bend, sizes):
    return op.theory(student, _table(np.random.default_rng([3, seed]), rows, columns, bend), **sizes, seed=seed)


@case
def forecast_coverage():
    """of the `ok` forecasts from 100 fresh tables, the share whose interval covers refits to a table of a million"""
    for name, (student, rows, columns, bend, sizes) in SETTINGS.items():
        truth = op.measure(student, _table(np.random.default_rng(0), 10**6, columns, bend), **sizes, rounds=300)
        found = Parallel(-1)(delayed(_forecast)(seed, student, rows, columns, bend, sizes) for seed in range(TABLES))
        for place, samples in enumerate(sizes["samples"]):
            trusted = [one.isel(samples=place) for one in found if one.status[place] == "ok"]
            covered = [
                np.mean([one[f"{key}_low"] <= truth[key][place] <= one[f"{key}_high"] for one in trusted] or np.nan)
                for key in QUANTITIES
            ]
            figures = ", ".join(
                f"{key.split('_')[0]} {share:.0%}" for key, share in zip(QUANTITIES, covered, strict=True)
            )
            report(f"{name} to {samples:,}: {len(trusted)} ok", figures, "95%")
