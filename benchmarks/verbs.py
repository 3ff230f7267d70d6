"""Every verb on every student, small and large, beside the plainest way to make as many fits."""

import numpy as np
from threadpoolctl import threadpool_limits

import overparam as op
from benchmarks.harness import case, compare, report, seconds, synthetic_table, timed
from benchmarks.plain_loop import fit

STUDENTS = [op.Linear(), op.RandomFeatures(), op.NeuralTangent()]


def plain_fit(samples, width):
    """The baseline: one draw of that many features, and one solve."""
    rng = np.random.default_rng(0)
    return timed(lambda: fit(rng.standard_normal((samples, width)), rng.standard_normal(samples), 0.1), 2)[0]


@case
def verbs():
    """time of each call, in plain fits of its size: under 1× is cheaper than one"""
    for samples in (64, 1024):
        data, unit = op.Data(*synthetic_table(5 * samples, samples // 4)), plain_fit(samples, 2 * samples)
        for student in STUDENTS:
            width = {} if isinstance(student, op.Linear) else {"width": 2 * samples}
            sizes = {"samples": samples, "features": 2 * samples if not width else samples // 4, **width}
            calls = {
                "theory": (op.theory, op.Teacher(), sizes),
                "spectrum": (op.spectrum, op.Teacher(), sizes),
                "fit": (op.fit, op.Teacher(), sizes),
                "measure, 2 rounds": (op.measure, op.Teacher("tanh"), {**sizes, "rounds": 2, "workers": 1}),
                "measure on data, 2 rounds": (
                    op.measure,
                    data,
                    {"samples": samples, **width, "rounds": 2, "workers": 1},
                ),
                "forecast, checked": (op.theory, data, {"samples": samples, **width, "ridge": 0.1}),
                **({"diagnose": (op.diagnose, data, {})} if samples < 100 else {}),
            }
            for name, (verb, source, options) in calls.items():
                if (verb, student) != (op.spectrum, STUDENTS[2]):
                    elapsed, _ = timed(
                        lambda v=verb, s=student, d=source, o=options: v(s, d, **o), 1 if source is data else 2
                    )
                    report(
                        f"{name}: {student.kind}, {samples:,} samples", f"{elapsed / unit:,.2f}× ({seconds(elapsed)})"
                    )
    curve = op.theory(STUDENTS[1], op.Teacher(), samples=512, features=128, width=op.geomspace(64, 4096, 200))
    report("plot, drawn", seconds(timed(lambda: op.plot(curve).canvas.draw(), 2)[0]))


@case
def shapes():
    """fits a second at unusual shapes on one thread, beside one plain solve for each fit"""
    relu, teacher = STUDENTS[1], op.Teacher("tanh")
    jobs = {
        "tall: 20,000 × 100": (teacher, {"samples": 20_000, "features": 20, "width": 100}, 2 * 208),
        "wide: 100 × 100,000": (teacher, {"samples": 100, "features": 20, "width": 100_000}, 2 * 228),
        "200 ridges: 400 × 800": (
            teacher,
            {"samples": 400, "features": 100, "width": 800, "ridge": np.geomspace(1e-4, 10, 200)},
            400 * 256,
        ),
        "100 outputs: 400 × 800": (op.Data(*synthetic_table(3000, 40, 100)), {"samples": 400, "width": 800}, 4 * 100),
    }
    with threadpool_limits(1):
        for name, (source, sizes, fits) in jobs.items():
            ours, _ = timed(lambda d=source, s=sizes: op.measure(relu, d, **s, rounds=2, workers=1))
            compare(name, ours, 2 * fits * plain_fit(sizes["samples"], sizes["width"]))
