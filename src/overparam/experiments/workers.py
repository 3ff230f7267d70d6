"""Where rounds run. BLAS has one thread everywhere, so that the result does not depend on the choice."""

import os
import uuid
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from functools import cached_property
from itertools import islice
from typing import Any

from overparam.experiments.experiment import Experiment
from overparam.numerics.threads import one_thread
from overparam.problem.rounds import Round

Task = tuple[int, Sequence[Round]]
"""An experiment's number, and some of its rounds."""

_RECEIVED: dict[str, Sequence[Experiment]] = {}


def _run(experiment: Experiment, rounds: Sequence[Round]) -> list[Any]:
    with one_thread():
        return experiment.run(rounds)


def _run_on_cluster(experiments: "Parcel", number: int, rounds: Sequence[Round]) -> list[Any]:
    one_thread()  # for good: a worker's threads would undo each other's limit
    return _run(experiments.content[number], rounds)


def _run_if_received(token: str, content: bytes | None, number: int, rounds: Sequence[Round]) -> list[Any] | None:
    """None asks for the task again, with the experiments enclosed."""
    if content is not None and token not in _RECEIVED:
        import cloudpickle

        _RECEIVED.clear()
        _RECEIVED[token] = cloudpickle.loads(content)  # made by `Workers`, in this run
    experiments = _RECEIVED.get(token)
    return None if experiments is None else _run(experiments[number], rounds)


def _take_own_queue(device: str) -> None:
    if device.startswith("cuda"):
        import torch

        torch.cuda.set_stream(torch.cuda.Stream(device))


class Parcel:
    """Keeps Dask from scattering a list item by item."""

    def __init__(self, content: Sequence[Experiment]) -> None:
        self.content = content


def dask_client(workers: object) -> Any:
    """The Dask client that `workers` is, or whose executor it is; else None."""
    client = getattr(workers, "_client", workers)
    return client if hasattr(client, "scatter") and hasattr(client, "get_executor") else None


class Workers:
    """Runs tasks, and gives their evidence in the order of the tasks. A table reaches each worker once."""

    def __init__(self, experiments: Sequence[Experiment], device: str | None) -> None:
        self._device = device
        self._experiments, self._token, self._scattered = experiments, uuid.uuid4().hex, None

    def run(self, tasks: Iterable[Task], workers: Any) -> Iterator[list[Any]]:
        if client := dask_client(workers):
            return self._on_dask(iter(tasks), client)
        if isinstance(workers, Executor):
            return self._on_executor(iter(tasks), workers)
        if workers == 1:
            return (_run(self._experiments[number], rounds) for number, rounds in tasks)
        if self._device:
            return self._on_device(tasks, workers)
        from joblib import Parallel, delayed, parallel_config

        with parallel_config("loky", inner_max_num_threads=1):  # large arrays are shared by memory mapping
            parallel = Parallel(workers, return_as="generator", batch_size=1)
        return parallel(delayed(_run)(self._experiments[number], rounds) for number, rounds in tasks)

    def _on_device(self, tasks: Iterable[Task], threads: int) -> Iterator[list[Any]]:
        """A batch of rounds in flight at once, so that the device works on some while the host sums up others."""
        with (
            one_thread(),
            ThreadPoolExecutor(threads, initializer=_take_own_queue, initargs=(str(self._device),)) as pool,
        ):
            yield from pool.map(lambda task: _run(self._experiments[task[0]], task[1]), tasks)

    def _on_dask(self, tasks: Iterator[Task], client: Any) -> Iterator[list[Any]]:
        if self._scattered is None:
            client.wait_for_workers(1)
            self._scattered = client.scatter(Parcel(self._experiments), broadcast=True, hash=False)
        window, pending = max(64, 4 * sum(client.nthreads().values())), deque[Any]()
        try:
            with one_thread():
                while True:
                    for task in islice(tasks, window - len(pending)):
                        pending.append(client.submit(_run_on_cluster, self._scattered, *task, pure=False))
                    if not pending:
                        return
                    yield pending.popleft().result()
        finally:
            client.cancel(list(pending))

    @cached_property
    def _content(self) -> bytes:
        import cloudpickle

        return cloudpickle.dumps(self._experiments)

    def _on_executor(self, tasks: Iterator[Task], executor: Executor) -> Iterator[list[Any]]:
        window = getattr(executor, "_max_workers", None) or os.cpu_count() or 1
        numbered, given = enumerate(tasks), 0
        running: dict[Future[Any], tuple[int, Task]] = {}
        finished: dict[int, list[Any]] = {}
        try:
            with one_thread():  # threads would otherwise undo each other's limit
                while True:
                    for order, task in islice(numbered, window - len(running)):
                        running[executor.submit(_run_if_received, self._token, None, *task)] = order, task
                    if not running:
                        return
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        order, task = running.pop(future)
                        if (evidence := future.result()) is None:
                            running[executor.submit(_run_if_received, self._token, self._content, *task)] = order, task
                        else:
                            finished[order] = evidence
                    while given in finished:
                        yield finished.pop(given)
                        given += 1
        finally:
            _RECEIVED.pop(self._token, None)
            for future in running:
                future.cancel()
