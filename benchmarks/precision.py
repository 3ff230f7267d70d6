"""How soon `measure` reaches a given standard error, beside the plain loop."""

import numpy as np
from threadpoolctl import threadpool_limits

import overparam as op
from benchmarks.harness import case, report, timed
from benchmarks.plain_loop import one_round

ROUNDS = 150  # which leave one width's ratio uncertain by a sixth, and the median by 5%


def time_by_variance(activation, teacher, features, target, samples=512):
    """The plain loop's time × variance over ours, at each width. Both times are for the whole sweep."""
    rng, widths = np.random.default_rng(0), op.geomspace(samples // 8, 8 * samples, 20)
    student = op.RandomFeatures(activation) if activation else op.Linear()

    def plain():
        sweep = [(samples, features or width, width, 1e-6, activation, teacher) for width in widths]
        return np.array([[one_round(rng, *point) for point in sweep] for _ in range(ROUNDS)])

    def ours():
        sizes = {"features": features, "width": widths} if features else {"features": widths}
        return op.measure(student, op.Teacher(teacher), samples=samples, **sizes, ridge=1e-6, rounds=ROUNDS, workers=1)

    with threadpool_limits(1):
        (plain_time, rounds), (our_time, result) = timed(plain), timed(ours)
    for column, name in ((1, "test"), (2, "bias2")):
        with np.errstate(divide="ignore"):
            gains = (
                plain_time * rounds[..., column].var(axis=0, ddof=1) / ROUNDS / (our_time * result[f"{name}_se"] ** 2)
            )
        figures = ("exact" if gain > 1e9 else f"{gain:,.0f}×" for gain in (np.median(gains), gains.min()))
        report(f"{name} at {samples} samples: median width, worst width", ", ".join(figures), target)


@case
def precision():
    """time × variance on the 20 widths of Fig. 3, one thread each, beside the plain loop"""
    time_by_variance("relu", "linear", 128, "1,000×, 300×")


@case
def precision_other_sizes():
    """the same at other sizes"""
    for samples, features in ((100, 40), (300, 50), (400, 250), (700, 100)):
        time_by_variance("relu", "linear", features, "1,000×, 300×", samples)


@case
def precision_tanh():
    """the same for a tanh teacher"""
    time_by_variance("relu", "tanh", 128, "600×")


@case
def precision_linear():
    """the same for the linear student, with as many inputs as those widths"""
    time_by_variance(None, "linear", None, "100×")
