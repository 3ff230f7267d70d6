"""Where rounds run. BLAS has one thread everywhere, so that the result does not depend on the choice."""

import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import Any

import cloudpickle

from overparam.experiments.experiment import Experiment
from overparam.experiments.processes import process_pool
from overparam.numerics.arrays import is_gpu
from overparam.numerics.memory import keep_freed_memory
from overparam.numerics.threads import one_thread
from overparam.problem.rounds import Round

Task = tuple[int, Sequence[Round]]
"""An experiment's number, and some of its rounds."""

_MOST_DEATHS = 3
"""Of local workers, with no round finished in between. A round that kills its worker would otherwise run for ever."""

_TASKS_AHEAD = 256
"""Handed to an executor or a cluster before the first is waited for: enough to keep a large one busy."""


@dataclass(frozen=True)
class Threads:
    """Workers in this process. They start at once, and suit work that is done outside Python."""

    count: int


def is_dask_client(workers: object) -> bool:
    return hasattr(workers, "scatter") and hasattr(workers, "submit")


class Workers:
    """Runs tasks, and gives their evidence in the order of the tasks."""

    def __init__(self, experiments: Sequence[Experiment], device: str | None) -> None:
        self._experiments, self._device = experiments, device
        self._on_cluster: Any = None

    def run(self, tasks: Sequence[Task], workers: Any) -> Iterator[list[Any]]:
        """`workers` is a count of processes, `Threads`, an executor, or a Dask client."""
        if workers in (1, Threads(1)):
            return (_run(self._experiments[number], rounds) for number, rounds in tasks)
        if isinstance(workers, int):
            return self._in_processes(tasks, workers)
        if isinstance(workers, Threads):
            return self._in_threads(tasks, workers.count)
        return self._on_executor(tasks, workers) if isinstance(workers, Executor) else self._on_dask(tasks, workers)

    def _in_processes(self, tasks: Sequence[Task], count: int) -> Iterator[list[Any]]:
        """joblib shares large arrays by memory mapping. It gives up when a worker dies, so then it is started again."""
        from joblib import delayed

        done = deaths = 0
        while done < len(tasks):
            try:
                calls = (delayed(_run)(self._experiments[number], rounds) for number, rounds in tasks[done:])
                for evidence in process_pool(count, threads=1)(calls):
                    done, deaths = done + 1, 0
                    yield evidence
            except BrokenExecutor as error:
                if type(error).__name__ != "TerminatedWorkerError":  # the others are errors of unpickling
                    raise
                if (deaths := deaths + 1) == _MOST_DEATHS:
                    raise ChildProcessError(
                        f"A worker process died {deaths} times in a row. It has probably run out of memory, or the "
                        "model crashes. Try fewer workers."
                    ) from error

    def _in_threads(self, tasks: Sequence[Task], count: int) -> Iterator[list[Any]]:
        if is_gpu(self._device):
            _load_linear_algebra(self._device)
        with ThreadPoolExecutor(count, initializer=_take_own_queue, initargs=(self._device,)) as pool:
            yield from self._on_executor(tasks, pool)

    def _on_executor(self, tasks: Sequence[Task], executor: Executor) -> Iterator[list[Any]]:
        """A standard executor cannot keep anything for its workers, nor pickle a lambda. So each task has it all."""
        if isinstance(executor, ThreadPoolExecutor):
            return _in_order(lambda number, rounds: executor.submit(_run, self._experiments[number], rounds), tasks)
        return _in_order(lambda number, rounds: executor.submit(_run_packed, self._packed[number], rounds), tasks)

    @cached_property
    def _packed(self) -> list[bytes]:
        return [cloudpickle.dumps(experiment) for experiment in self._experiments]

    def _on_dask(self, tasks: Sequence[Task], client: Any) -> Iterator[list[Any]]:
        """The experiments are the result of a task, which Dask can make again. Scattered data dies with its worker."""
        if self._on_cluster is None:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                self._on_cluster = client.submit(cloudpickle.loads, cloudpickle.dumps(self._experiments), pure=False)
        ahead = max(_TASKS_AHEAD, 4 * sum(client.nthreads().values()))
        return _in_order(partial(client.submit, _run_on_cluster, self._on_cluster, pure=False), tasks, ahead)


def _in_order(submit: Callable[..., Any], tasks: Sequence[Task], ahead: int = _TASKS_AHEAD) -> Iterator[list[Any]]:
    waiting, pending = iter(tasks), deque[Any]()
    with one_thread():  # threads of this process would otherwise undo each other's limit
        try:
            pending.extend(submit(*task) for task in islice(waiting, ahead))
            while pending:
                yield pending.popleft().result()
                pending.extend(submit(*task) for task in islice(waiting, 1))
        finally:
            for future in pending:
                future.cancel()


def _run(experiment: Experiment, rounds: Sequence[Round]) -> list[Any]:
    keep_freed_memory()
    with one_thread():
        return experiment.run(rounds)


def _run_packed(experiment: bytes, rounds: Sequence[Round]) -> list[Any]:
    return _run_on_cluster([cloudpickle.loads(experiment)], 0, rounds)  # made by `Workers`, in this run


def _run_on_cluster(experiments: Sequence[Experiment], number: int, rounds: Sequence[Round]) -> list[Any]:
    one_thread()  # for good: a worker's threads would undo each other's limit
    return _run(experiments[number], rounds)


def _load_linear_algebra(device: str) -> None:
    """PyTorch loads it at its first use, and fails if two threads are the first at once (its issue 90613)."""
    import torch

    torch.linalg.cholesky(torch.ones(1, 1, device=device))
    torch.cuda.synchronize(device)  # the threads' own queues do not wait for what this one has been given


def _take_own_queue(device: str | None) -> None:
    if is_gpu(device):
        import torch

        torch.cuda.set_stream(torch.cuda.Stream(device))
