"""Timing, peak memory, and the rows of the report."""

import contextlib
import subprocess
import sys
import tempfile
import time

import numpy as np
import psutil

CASES = {}


def case(function):
    """Register a benchmark under its own name."""
    CASES[function.__name__.replace("_", "-")] = function
    return function


def synthetic_table(rows, columns=13, outputs=1):
    """Correlated inputs with unequal scales, and a nonlinear, noisy target."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, columns)) @ (np.eye(columns) + 0.2 * rng.standard_normal((columns, columns)))
    y = np.tanh(X @ rng.standard_normal((columns, outputs)) / np.sqrt(columns)) + 0.3 * rng.standard_normal(
        (rows, outputs)
    )
    return X, y.squeeze()


def timed(job, repeats=1):
    """The least time of `repeats` runs, and the last result."""
    least = float("inf")
    for _ in range(repeats):
        start = time.perf_counter()
        result = job()
        least = min(least, time.perf_counter() - start)
    return least, result


def report(job, figure, target=""):
    print(f"  {job:<76}{figure:>30}   {f'target {target}' if target else ''}".rstrip(), flush=True)


def seconds(value):
    return f"{value:.3g} s" if value >= 0.1 else f"{1000 * value:.3g} ms"


def compare(job, ours, theirs, target=""):
    report(job, f"{float(f'{theirs / ours:.3g}'):,g}× ({seconds(ours)} / {seconds(theirs)})", target)


def watch(arguments, **options):
    """Run a process. Returns its time and the peak memory, in GB, of it and its children together."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(arguments, **options)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, sum(part.memory_info().rss for part in [process, *process.children(recursive=True)]))
        with contextlib.suppress(psutil.TimeoutExpired):
            process.wait(0.1)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments)
    return time.perf_counter() - start, peak / 1e9


def command(words, target="", label=None):
    """Time `overparam` as a user runs it, start-up included."""
    with tempfile.TemporaryDirectory() as folder:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        elapsed, peak = watch([sys.executable, "-m", "overparam", *words.split()], cwd=folder, **quiet)
    report(f"overparam {label or words}", f"{seconds(elapsed)}, {peak:.2f} GB", target)
