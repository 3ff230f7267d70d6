"""More cores, more rounds and larger sizes."""

import tracemalloc

import overparam as op
from benchmarks.harness import case, compare, report, seconds, synthetic_table, timed

RELU, TEACHER = op.RandomFeatures("relu"), op.Teacher()
FIGURE = {"samples": 512, "features": 128, "width": op.geomspace(64, 4096, 20), "ridge": 1e-6}


@case
def workers():
    """two processes beside one, once they have started"""
    from sklearn.ensemble import RandomForestRegressor

    data = op.Data(*synthetic_table(5000))
    jobs = {
        "Fig. 3": (lambda **options: op.measure(RELU, TEACHER, **FIGURE, **options), 20, "1.8×"),
        "a random forest": (lambda **options: op.measure(RandomForestRegressor(30), data, **options), 20, "1.7×"),
    }
    for name, (job, rounds, target) in jobs.items():
        job(rounds=4, workers=2)
        one, two = (timed(lambda n=n, job=job, r=rounds: job(rounds=r, workers=n))[0] for n in (1, 2))
        compare(name, two, one, target)


@case
def memory_by_rounds():
    """peak traced memory at 100 and at 3,000 rounds"""
    import rich.progress  # noqa: F401  (a long run loads it, which is not growth)

    peaks = []
    for rounds in (2, 100, 3000):
        tracemalloc.start()
        op.measure(RELU, TEACHER, samples=16, features=4, width=64, rounds=rounds, workers=1)
        peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()
    report("a small problem", f"{peaks[1]:.2f} MB, {peaks[2]:.2f} MB")


@case
def ten_times_the_size():
    """5,120 samples, 1,280 inputs and width 40,960, on all cores; the target is 8 GB"""
    elapsed, _ = timed(
        lambda: op.measure(RELU, TEACHER, samples=5120, features=1280, width=40_960, ridge=1e-6, rounds=2)
    )
    report("two rounds", seconds(elapsed))
