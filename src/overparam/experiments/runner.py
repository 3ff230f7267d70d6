"""Running rounds: a pilot, then the rounds that count, always added up in order."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from overparam.experiments.checkpoint import Checkpoint
from overparam.experiments.estimates import Estimates
from overparam.experiments.experiment import Experiment
from overparam.experiments.progress import progress_bar
from overparam.experiments.stopping import PILOT_ROUNDS, Stopping
from overparam.experiments.tally import Tally
from overparam.experiments.workers import Task, Workers
from overparam.numerics import Array
from overparam.numerics.memory import free_numbers, require_room
from overparam.problem.streams import Stream

_TASK_WORK = 2e9  # operations: enough to dwarf the cost of sending a task
_ROUNDS_ON_A_DEVICE = 4
_WINDOW = 2048  # batches planned at a time
_PARALLEL_WORK = 3e10  # operations: enough to pay for starting processes


@dataclass(frozen=True)
class _Batch:
    """Rounds of one experiment that go to a worker together: each one's number, and its points."""

    experiment: int
    rounds: list[tuple[int, Array]]
    work: float


class Runner:
    """`workers` is a count, an executor, or None to use as many cores as the job and the memory warrant."""

    def __init__(self, experiments: Sequence[Experiment], stream: Stream, workers: Any) -> None:
        self._experiments, self._stream, self._workers = experiments, stream, workers
        largest = max(experiments, key=lambda experiment: experiment.numbers_held())
        self._held = largest.numbers_held()
        is_local = workers is None or isinstance(workers, int)  # another machine's memory is not known here
        if is_local and self._held > free_numbers(stream.device):
            require_room(self._held, *largest.memory_advice(), stream.device)
        self._pool, self._began, self._work = Workers(experiments, stream.device), time.monotonic(), 0.0

    def measure(self, stopping: Stopping, checkpoint: Checkpoint | None) -> list[Tally]:
        experiments = self._experiments
        if stopping.rounds is not None:
            plans = [np.full(len(experiment), stopping.rounds) for experiment in experiments]
        else:
            pilots = [Tally(len(experiment)) for experiment in experiments]
            self._extend(pilots, [np.full(len(one), PILOT_ROUNDS) for one in experiments], "pilot", checkpoint)
            self._extend(pilots, list(map(stopping.longer_pilot, experiments, pilots)), "pilot", checkpoint)
            plans = list(map(stopping.plan, experiments, pilots))
        tallies = [Tally(len(experiment)) for experiment in experiments]
        self._extend(tallies, plans, "round", checkpoint)
        return tallies

    def _extend(self, tallies: list[Tally], plans: list[Array], phase: str, checkpoint: Checkpoint | None) -> None:
        """Run rounds until each point has had as many as planned."""
        starts = [tally.rounds.copy() for tally in tallies]
        total = sum(
            (plan - start) @ one.work() for one, start, plan in zip(self._experiments, starts, plans, strict=True)
        )
        self._work += total
        batches = (batch for i, span in enumerate(zip(starts, plans, strict=True)) for batch in self._batches(i, *span))
        with progress_bar("Measuring" if phase == "round" else "Pilot", total, self._began) as advance:
            while window := list(islice(batches, _WINDOW)):
                for batch, estimates in zip(window, self._estimates(window, phase, checkpoint), strict=True):
                    for (_, points), found in zip(batch.rounds, estimates, strict=True):
                        tallies[batch.experiment].add(points, found)
                    advance(batch.work)

    def _estimates(self, batches: list[_Batch], phase: str, checkpoint: Checkpoint | None) -> Iterator[list[Estimates]]:
        """Each batch's estimates. Only what the checkpoint lacks is run."""

        def task(batch: _Batch, rounds: list[tuple[int, Array]]) -> Task:
            return batch.experiment, [(self._stream / phase / number, points) for number, points in rounds]

        if checkpoint is None:
            yield from self._pool.run((task(batch, batch.rounds) for batch in batches), self._choose_workers())
            return
        left = [checkpoint.missing(batch.experiment, phase, batch.rounds) for batch in batches]
        tasks = [task(batch, rounds) for batch, rounds in zip(batches, left, strict=True) if rounds]
        results = self._pool.run(tasks, self._choose_workers() if tasks else 1)
        for batch, rounds in zip(batches, left, strict=True):
            if rounds:
                checkpoint.save(batch.experiment, phase, rounds, next(results))
            yield [checkpoint.load(batch.experiment, phase, *one) for one in batch.rounds]
        next(results, None)  # lets the pool finish

    def _batches(self, index: int, start: Array, plan: Array) -> Iterator[_Batch]:
        """An experiment's rounds from `start` to `plan`. How they are cut never depends on the workers."""
        experiment, rounds, gathered = self._experiments[index], [], 0.0
        work, together, changes = experiment.work(), experiment.rounds_together, {*start.tolist(), *plan.tolist()}
        for number in range(start.min(), plan.max()):
            if number in changes:
                points = np.flatnonzero((start <= number) & (number < plan))
            if len(points):
                rounds.append((number, points))
                gathered += work[points].sum()
            if gathered >= _TASK_WORK and len(rounds) >= together:
                yield _Batch(index, rounds, gathered)
                rounds, gathered = [], 0.0
        if rounds:
            yield _Batch(index, rounds, gathered)

    def _choose_workers(self) -> Any:
        if self._workers is not None and not isinstance(self._workers, int):
            return self._workers
        if self._workers is None and self._work < _PARALLEL_WORK:
            return 1
        from joblib import cpu_count

        usual = min(cpu_count(), _ROUNDS_ON_A_DEVICE) if self._stream.device else cpu_count()
        return max(1, min(self._workers or usual, int(free_numbers(self._stream.device) / (self._held + 2e7))))
