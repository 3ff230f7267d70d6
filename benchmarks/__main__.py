"""Run the benchmarks, each in a process of its own so that its peak memory is its own."""

import argparse
import sys
from importlib import import_module

from benchmarks.harness import CASES, report, seconds, watch

for module in (
    "precision",
    "theory",
    "finite",
    "training",
    "peers",
    "scale",
    "gpu",
    "networks",
    "verbs",
    "reading",
    "commands",
    "coverage",
    "forecast_coverage",
    "diagnosis",
):
    import_module(f"benchmarks.{module}")

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"all by default: {', '.join(CASES)}")
    parser.add_argument("--here", action="store_true", help="run in this process, as a profiler needs")
    arguments = parser.parse_args()
    if strangers := set(arguments.names) - set(CASES):
        parser.error(f"no benchmark is named {strangers.pop()}; choose from {', '.join(CASES)}")
    for name in arguments.names or CASES:
        if arguments.here:
            CASES[name]()
        else:
            print(f"{name}: {CASES[name].__doc__}", flush=True)
            elapsed, peak = watch([sys.executable, "-m", "benchmarks", "--here", name])
            report("(all of the above, baselines included)", f"{seconds(elapsed)}, {peak:.2f} GB")
