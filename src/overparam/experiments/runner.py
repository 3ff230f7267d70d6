"""Running rounds: a pilot, then the rounds that count, always entered in the ledger in order."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np

from overparam.experiments.checkpoint import Checkpoint, Rounds
from overparam.experiments.experiment import Experiment
from overparam.experiments.ledger import Ledger
from overparam.experiments.progress import progress_bar
from overparam.experiments.stopping import Stopping
from overparam.experiments.workers import Task, Threads, Workers
from overparam.numerics import Array
from overparam.numerics.memory import free_numbers, require_room
from overparam.problem.rounds import Evidence, Round
from overparam.problem.streams import Stream

_TASK_WORK = 2e9  # operations: enough to dwarf the cost of sending a task
_PARALLEL_WORK = 3e10  # operations: enough to pay for starting processes, beside one thread
_THREADED_WORK = 1e12  # the same beside threads, which lose a little to Python's lock
_MOST_THREADS = 3  # SciPy's LAPACK holds that lock, for over a third of the time
_PROCESS_NUMBERS = 2e7  # what a worker holds before it has any work: 160 MB
_ROUNDS_ON_A_DEVICE = 3  # enough in flight to keep it busy while the host sums up
_WINDOW = 2048  # batches planned at a time, so that the plan's memory is bounded too


@dataclass(frozen=True)
class _Batch:
    """Rounds of one experiment that go to a worker together."""

    experiment: int
    rounds: Rounds
    work: float


class Runner:
    """`workers` is a count, an executor, or None to use as many cores as the job and the memory warrant.

    Attributes:
        ledgers: For each experiment, the rounds that count. They fill in as the run goes on.
        pilots: Likewise, the rounds that only fix how many those are.
        caps: The most rounds that each point could have had.
    """

    def __init__(self, experiments: Sequence[Experiment], stream: Stream, workers: Any) -> None:
        self._experiments, self._stream, self._workers = experiments, stream, workers
        largest = max(experiments, key=lambda experiment: experiment.numbers_held())
        self._held = largest.numbers_held()
        is_local = workers is None or isinstance(workers, int)  # another machine's memory is not known here
        if is_local and self._held > free_numbers(stream.device):
            require_room(self._held, *largest.fitter.memory_advice(stream.device), stream.device)
        if (kept := 2 * sum(len(one) * one.sampler.numbers_scored for one in experiments)) > _PROCESS_NUMBERS:
            require_room(2 * kept, "The evidence for this many points and rows", "Give fewer points.")
        self._pool, self._began, self._work = Workers(experiments, stream.device), time.monotonic(), 0.0
        self.ledgers, self.pilots = ([Ledger(len(one)) for one in experiments] for _ in range(2))
        self.caps: list[Array] = []

    def measure(self, stopping: Stopping, ties: Array | None, checkpoint: Checkpoint | None) -> None:
        """`ties` labels the points of all the experiments, end to end. Those with one label get the same rounds."""
        experiments = self._experiments
        self.caps = [stopping.most_rounds(one) for one in experiments]
        if stopping.rounds is not None:
            self._extend("round", [np.full(len(one), stopping.rounds) for one in experiments], checkpoint)
            return
        keeps = [one.sampler.steady_rounds is not None for one in experiments]
        if ties is not None:
            self.caps = self._level(np.minimum, [stopping.affordable(one) for one in experiments], ties)
        if not any(keeps) and all(
            cap.max() <= stopping.fewest_rounds(one) for one, cap in zip(experiments, self.caps, strict=True)
        ):
            self._extend("round", self.caps, checkpoint)  # a pilot would have nothing to decide
            return
        first = [stopping.first_rounds(one) for one in experiments]
        self._extend("pilot", [0 * some if kept else some for some, kept in zip(first, keeps, strict=True)], checkpoint)
        longer = [
            pilot.rounds if kept else stopping.longer_pilot(one, pilot)
            for one, pilot, kept in zip(experiments, self.pilots, keeps, strict=True)
        ]
        self._extend("pilot", longer, checkpoint)
        self._extend("round", [some if kept else 0 * some for some, kept in zip(first, keeps, strict=True)], checkpoint)
        plans = [
            stopping.plan(one, ledger if kept else pilot)
            for one, ledger, pilot, kept in zip(experiments, self.ledgers, self.pilots, keeps, strict=True)
        ]
        if ties is not None:
            plans = list(map(np.minimum, self._level(np.maximum, plans, ties), self.caps))
        self._extend("round", plans, checkpoint)

    def _level(self, choose: np.ufunc, counts: list[Array], ties: Array) -> list[Array]:
        """Give all the points with one label the least, or the greatest, of their `counts`."""
        flat = np.concatenate(counts)
        levels = np.zeros(ties.max() + 1, int)
        levels[ties] = flat
        choose.at(levels, ties, flat)
        return np.split(levels[ties], np.cumsum([len(some) for some in counts])[:-1])

    def repeat(self, experiment: int, phase: str, rounds: Rounds) -> list[Evidence]:
        """Run these rounds as one batch, and enter them nowhere."""
        workers = 1 if self._workers is None or isinstance(self._workers, int) else self._workers
        (evidence,) = self._pool.run([self._task(experiment, phase, rounds)], workers)
        return evidence

    def _task(self, experiment: int, phase: str, rounds: Rounds) -> Task:
        return experiment, [Round(number, self._stream / phase / number, points) for number, points in rounds]

    def _extend(self, phase: str, plans: list[Array], checkpoint: Checkpoint | None) -> None:
        """Run rounds until each point has had as many as planned."""
        ledgers = self.pilots if phase == "pilot" else self.ledgers
        spans = [(ledger.rounds.copy(), plan) for ledger, plan in zip(ledgers, plans, strict=True)]
        total = sum(
            (plan - start) @ one.fitter.work() for one, (start, plan) in zip(self._experiments, spans, strict=True)
        )
        self._work += total
        batches = (batch for number, span in enumerate(spans) for batch in self._batches(number, *span))
        with progress_bar("Measuring" if phase == "round" else "Pilot", total, self._began) as advance:
            while window := list(islice(batches, _WINDOW)):
                for batch, found in zip(window, self._evidence(window, phase, checkpoint), strict=True):
                    for (_, points), evidence in zip(batch.rounds, found, strict=True):
                        ledgers[batch.experiment].add(points, evidence)
                    advance(batch.work)

    def _evidence(self, batches: list[_Batch], phase: str, checkpoint: Checkpoint | None) -> Iterator[list[Evidence]]:
        """Each batch's evidence. Only what the checkpoint lacks is run."""
        if checkpoint is None:
            yield from self._run([self._task(batch.experiment, phase, batch.rounds) for batch in batches])
            return
        left = [checkpoint.missing(batch.experiment, phase, batch.rounds) for batch in batches]
        new = [
            self._task(batch.experiment, phase, rounds) for batch, rounds in zip(batches, left, strict=True) if rounds
        ]
        results = self._run(new)
        for batch, rounds in zip(batches, left, strict=True):
            if rounds:
                checkpoint.save(batch.experiment, phase, rounds, next(results))
            yield [checkpoint.load(batch.experiment, phase, *one) for one in batch.rounds]
        next(results, None)

    def _run(self, tasks: list[Task]) -> Iterator[list[Evidence]]:
        """A round whose every fold is worth a task is shared out among the workers, and pooled here."""
        if not tasks:
            return
        is_large = [
            one.fitter.rounds_together == 1 and one.fitter.work().sum() >= one.sampler.folds * _TASK_WORK / 2
            for one in self._experiments
        ]
        pieces = [
            [(number, [rounds[0]._replace(fold=fold)]) for fold in range(folds)]
            if (folds := self._experiments[number].sampler.folds) > 1 and is_large[number] and len(rounds) == 1
            else [(number, rounds)]
            for number, rounds in tasks
        ]
        results = self._pool.run(list(chain.from_iterable(pieces)), self._choose_workers())
        for (number, rounds), own in zip(tasks, pieces, strict=True):
            if len(own) == 1:
                yield next(results)
            else:
                parts: list[Any] = [part for (of_fold,) in islice(results, len(own)) for part in of_fold]
                yield [self._experiments[number].pool(rounds[0], parts)]
        next(results, None)  # lets the pool finish

    def _batches(self, index: int, start: Array, plan: Array) -> Iterator[_Batch]:
        """An experiment's rounds from `start` to `plan`. How they are cut never depends on the workers."""
        experiment, rounds, gathered = self._experiments[index], [], 0.0
        work, together = experiment.fitter.work(), experiment.fitter.rounds_together
        # Sending back a number of evidence costs about as much as a thousand operations, and it takes room as well.
        bulk, changes = work + 1e3 * experiment.sampler.numbers_scored, {*start.tolist(), *plan.tolist()}
        size = 0.0
        for number in range(start.min(), plan.max()):
            if number in changes:
                points = np.flatnonzero((start <= number) & (number < plan))
            if len(points):
                rounds.append((number, points))
                gathered, size = gathered + work[points].sum(), size + bulk[points].sum()
            if size >= _TASK_WORK and len(rounds) >= together:
                yield _Batch(index, rounds, gathered)
                rounds, gathered, size = [], 0.0, 0.0
        if rounds:
            yield _Batch(index, rounds, gathered)

    def _choose_workers(self) -> Any:
        if self._workers is not None and not isinstance(self._workers, int):
            return self._workers
        device, fitters = self._stream.device, [one.fitter for one in self._experiments]
        suits_threads = all(one.suits_threads for one in fitters)
        if self._workers is None and self._work < (2 * _TASK_WORK if suits_threads else _PARALLEL_WORK):
            return 1
        from joblib import cpu_count

        room = max(1, int(free_numbers(device) / (self._held + _PROCESS_NUMBERS)))
        if device and not any(one.student.runs_user_code for one in fitters):
            return Threads(min(self._workers or min(cpu_count(), _ROUNDS_ON_A_DEVICE), room))
        if self._workers or device:  # a network is seeded through one generator a process, so threads would take turns
            return min(self._workers or 1, room)
        if suits_threads and self._work < _THREADED_WORK / max(1, cpu_count() - _MOST_THREADS + 1):
            return Threads(min(cpu_count(), _MOST_THREADS, room))
        return min(cpu_count(), room)
