"""Reading large files beside pandas, and taking a wide array."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import overparam as op
from benchmarks.harness import case, report, seconds, timed

# Each reader gets a process of its own. Linux keeps a process's peak memory as VmHWM.
_READ = """
import json, re, sys, time, pandas, overparam
from overparam import Data
peak = lambda: int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
read = pandas.read_csv if sys.argv[1] == "pandas" else lambda path: Data.read(path, "y")
before, times, peaks = peak(), [], []
for _ in range(4):
    start = time.perf_counter()
    read(sys.argv[2])
    times.append(time.perf_counter() - start)
    peaks.append(peak() - before)
print(json.dumps([min(times), times[0], peaks[0]]))
"""


def _million_rows():
    rng, rows = np.random.default_rng(0), 10**6
    numbers = pd.DataFrame(rng.standard_normal((rows, 10)), columns=list("abcdefghiy"))
    days = np.datetime64("2020-01-01") + rng.integers(0, 1000, rows)
    mixed = numbers.round(4).assign(a=rng.choice(["north", "south, far", "east"], rows), b=days.astype(str))
    mixed.loc[::17, "c"] = np.nan
    return {"numbers of 4 decimals": numbers.round(4), "numbers of 17 digits": numbers, "text, dates and gaps": mixed}


@case
def reading():
    """a million rows of 10 columns beside pandas.read_csv, and Data on 20,000 columns"""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name, frame in _million_rows().items():
            pyarrow.csv.write_csv(pa.table(frame), path)
            ours, theirs = (
                np.array(json.loads(subprocess.check_output([sys.executable, "-c", _READ, reader, path])))
                for reader in ("overparam", "pandas")
            )
            ratios = ", ".join(f"{ratio:.1f}×" for ratio in ours / theirs)
            report(f"{name}, in {seconds(ours[0])}: cost in time, first time, memory", ratios, "2×")
    X = np.random.default_rng(0).standard_normal((200, 20_000))
    report("Data on 200 × 20,000, and its summary", seconds(timed(lambda: repr(op.Data(X, X[:, 0])), 3)[0]), "0.5 s")
