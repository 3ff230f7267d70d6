"""The finite theory and the limit's status beside measurement, over random settings; and their speed."""

import os

import numpy as np
import xarray as xr
from joblib import Parallel, delayed

import overparam as op
from benchmarks.harness import case, compare, report, seconds, timed
from benchmarks.random_settings import with_finite_theory, without_finite_theory

SEED = int(os.environ.get("OVERPARAM_SEED", "100"))  # the statuses' rules were fitted on other seeds
PARTS = ("test", "bias2", "variance")
RELU = op.RandomFeatures("relu")


def _one(make, number, finite):
    student, teacher, sizes = make(np.random.default_rng([SEED, number]))
    measured = op.measure(student, teacher, **sizes, rtol=0.004, max_rounds=100, workers=1)
    gap = abs(sizes.get("width", np.inf) - student.averaging.rows(sizes["samples"]))
    exact = op.theory(student, teacher, **sizes, finite=True) if finite else None
    return measured, exact, op.theory(student, teacher, **sizes), gap


def _sweep(make, count, finite):
    found = Parallel(-1)(delayed(_one)(make, number, finite) for number in range(count))
    *results, gaps = zip(*found, strict=True)
    columns = [
        xr.Dataset(
            {
                name: ("setting", [one[name].item() for one in side])
                for name in [*side[0].data_vars, "status", "features"]
            }
        )
        for side in results
        if side[0] is not None
    ]
    return *columns, np.array(gaps, float)


def _limit_status(limit, truth, against):
    """A measurement's two standard errors count in the limit's favour when it is `ok`."""
    with np.errstate(invalid="ignore"):
        misses = np.max([abs(limit[name] - truth[name]) / truth.test for name in PARTS], axis=0)
        sure = np.max([(abs(limit[n] - truth[n]) - 2 * truth.get(f"{n}_se", 0)) / truth.test for n in PARTS], axis=0)
    is_ok = (limit.status == "ok").values
    report(f"the limit against {against}: points that are ok", f"{is_ok.sum()} of {len(is_ok)}")
    report("  the worst miss among them", f"{sure[is_ok].max():.1%}", "10%")
    report("  points within 2% that are ok", f"{is_ok[misses < 0.02].mean():.0%} of {np.sum(misses < 0.02)}", "80%")
    report("  the miss at the others: median, worst", f"{np.nanmedian(misses[~is_ok]):.0%}, {np.nanmax(misses):.0%}")


@case
def finite_truth():
    """the finite theory, and the limit's status, over 200 random settings with 4 to 200 features"""
    measured, exact, limit, gaps = _sweep(with_finite_theory, 200, finite=True)
    miss, error = (abs(exact.test / measured.test - 1)).values, (measured.test_se / measured.test).values
    with np.errstate(divide="ignore"):
        is_within = (miss <= 0.025 + 1.5 / gaps + 2 * error) | (gaps <= 1)
    is_ok = (exact.status == "ok").values
    report("the finite theory's miss in the test error: median", f"{np.median(miss):.2%}", "1%")
    for name, chosen in (("all points", is_ok | True), ("ok points", is_ok)):
        report(
            f"  {name} within 2.5% + 1.5/|width − samples| + 2 errors", f"{is_within[chosen].sum()} of {chosen.sum()}"
        )
    for low, high in ((4, 7), (8, 15), (16, 63), (64, 200)):
        here = ((exact.features >= low) & (exact.features <= high)).values
        figures = f"{np.median(miss[here]):.1%}, {miss[here & is_ok].max():.1%}, {miss[here].max():.1%}"
        report(f"  {low} to {high} features, {is_ok[here].sum()} of {here.sum()} ok: median, worst ok, worst", figures)
    _limit_status(limit, exact, "the finite theory")
    _limit_status(limit, measured, "measurement")


@case
def limit_truth():
    """the limit's status where there is no finite theory, over 300 random settings"""
    measured, limit, _ = _sweep(without_finite_theory, 300, finite=False)
    _limit_status(limit, measured, "measurement")


@case
def finite_speed():
    """finite curves, and the best ridge on a long spectrum"""
    widths, teacher = op.geomspace(16, 8192, 200), op.Teacher("tanh")
    for features, ridge in ((128, 1e-6), (20, 1e-6), (8, 1e-6), (4, 1e-6), (128, "best")):
        sizes = {"samples": 512, "features": features, "width": widths, "ridge": ridge}
        took, _ = timed(lambda sizes=sizes: op.theory(RELU, teacher, **sizes, finite=True), repeats=3)
        report(f"200 widths at {features} features, ridge {ridge}", seconds(took), "0.3 s" * (ridge != "best"))
    long = op.Teacher(input_variances=np.arange(1.0, 1e6 + 1) ** -1.2)
    plain, best = (
        timed(lambda ridge=ridge: op.theory(op.Linear(), long, samples=1000, features=10**6, ridge=ridge), repeats=3)[0]
        for ridge in (1e-3, "best")
    )
    compare("a million modes: the cost of ridge='best' over a plain point", plain, best, "under 20×")
