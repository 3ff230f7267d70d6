"""The commands, as a user runs them."""

from benchmarks.harness import case, command


@case
def commands():
    """wall time and peak memory, start-up included"""
    command("--help", "0.3 s")
    command("curve", "10 s, 1 GB")
    command("curve diabetes")
