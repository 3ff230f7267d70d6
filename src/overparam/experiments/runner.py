"""Running rounds: a pilot, then the rounds that count, always added up in order."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor

import numpy as np

from overparam.experiments.experiment import Experiment
from overparam.experiments.progress import progress_bar
from overparam.experiments.stopping import PILOT_ROUNDS, Stopping
from overparam.experiments.tally import Tally
from overparam.experiments.workers import Round, run_tasks
from overparam.numerics import Array
from overparam.numerics.memory import free_numbers, require_room
from overparam.problem.streams import Stream

_TASK_WORK = 2e9  # operations: enough to dwarf the cost of sending a task
_PARALLEL_WORK = 3e10  # operations: enough to pay for starting processes


class Runner:
    def __init__(self, experiments: Sequence[Experiment], workers: int | Executor | None) -> None:
        self._experiments, self._workers = experiments, workers
        largest = max(experiments, key=Experiment.numbers_held)
        self._held, sampler = largest.numbers_held(), largest.sampler
        require_room(
            self._held,
            f"One round at samples={sampler.samples:,}, features={sampler.features:,} "
            f"and width={largest.widths.max():,}",
            "Memory grows as samples × min(samples, width) + features × (samples + width): make those smaller. "
            "`theory` takes any size.",
        )
        self._began, self._work = time.monotonic(), 0.0

    def measure(self, stopping: Stopping, seed: int) -> list[Tally]:
        sizes = [len(experiment.widths) for experiment in self._experiments]
        if stopping.rounds is not None:
            plans = [np.full(size, stopping.rounds) for size in sizes]
        else:
            limits = [stopping.most_rounds(experiment) for experiment in self._experiments]
            pilots, stream = [Tally(size) for size in sizes], Stream(seed) / "pilot"
            self._extend(pilots, [np.full(size, PILOT_ROUNDS) for size in sizes], stream, "Pilot")
            self._extend(pilots, list(map(stopping.longer_pilot, pilots, limits)), stream, "Pilot")
            plans = list(map(stopping.plan, pilots, limits))
        tallies = [Tally(size) for size in sizes]
        self._extend(tallies, plans, Stream(seed) / "round", "Measuring")
        return tallies

    def _extend(self, tallies: list[Tally], plans: list[Array], stream: Stream, description: str) -> None:
        """Run rounds until each point has had as many as planned."""
        starts = [tally.rounds.copy() for tally in tallies]
        total = sum(
            float((plan - start) @ experiment.work())
            for experiment, start, plan in zip(self._experiments, starts, plans, strict=True)
        )
        self._work += total
        batches = [
            (experiment, tally, rounds, work)
            for experiment, tally, start, plan in zip(self._experiments, tallies, starts, plans, strict=True)
            for rounds, work in _batches(start, plan, experiment.work(), stream)
        ]
        results = run_tasks(((experiment, rounds) for experiment, _, rounds, _ in batches), self._choose_workers())
        with progress_bar(description, total, self._began) as advance:
            for (_, tally, rounds, work), estimates in zip(batches, results, strict=True):
                for (_, points), found in zip(rounds, estimates, strict=True):
                    tally.add(points, found)
                advance(work)

    def _choose_workers(self) -> int | Executor:
        if self._workers is not None:
            return self._workers
        if self._work < _PARALLEL_WORK:
            return 1
        from joblib import cpu_count

        return max(1, min(cpu_count(), int(free_numbers() / (self._held + 2e7))))


def _batches(start: Array, plan: Array, work: Array, stream: Stream) -> Iterator[tuple[list[Round], float]]:
    """The rounds still to run, gathered into tasks, with the work of each."""
    rounds: list[Round] = []
    gathered, changes = 0.0, {*start.tolist(), *plan.tolist()}
    for number in range(start.min(), plan.max()):
        if number in changes:
            points = np.flatnonzero((start <= number) & (number < plan))
        if len(points):
            rounds.append((stream / number, points))
            gathered += work[points].sum()
        if gathered >= _TASK_WORK:
            yield rounds, gathered
            rounds, gathered = [], 0.0
    if rounds:
        yield rounds, gathered
