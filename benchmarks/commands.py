"""The commands, as a user runs them."""

import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.harness import case, command, synthetic_table


@case
def commands():
    """wall time and peak memory, start-up included"""
    command("--help", "0.3 s")
    command("curve", "3 s, 1 GB")
    for words in ("curve diabetes", "spectrum", "report diabetes"):
        command(words)
    command("reproduce --quick", "60 s")


@case
def curve_options():
    """`curve` with each other kind of student, and the explorer's page"""
    options = ("--student linear", "--student neural-tangent", "--student kernel", "--members 4", "--ridge best")
    for option in (*options, "--training-time 1,100", "--labels sign"):
        command(f"curve {option}")
    command("explore --out explorer.html")


@case
def report_sizes():
    """the report on tables of 13 columns, reading included"""
    with tempfile.TemporaryDirectory() as folder:
        for rows in (20_000, 200_000, 1_000_000):
            X, y = synthetic_table(rows)
            pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(
                path := Path(folder) / "table.csv", index=False, float_format="%.6g"
            )
            words, target = ("", "30 s") if rows == 20_000 else (" --budget 60", "60 s, and the reading")
            command(f"report {path} --target y{words}", target, label=f"report{words}, {rows:,} rows")


@case
def all_figures():
    """every figure at the papers' size"""
    command("reproduce", "240 s")
