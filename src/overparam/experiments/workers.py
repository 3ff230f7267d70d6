"""Where rounds run. BLAS has one thread everywhere, so that the result does not depend on the choice."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from functools import cache

from threadpoolctl import ThreadpoolController

from overparam.experiments.estimates import Estimates
from overparam.experiments.experiment import Experiment
from overparam.numerics import Array
from overparam.problem.streams import Stream

Round = tuple[Stream, Array]
"""A round's random stream, and the points that take part."""

Task = tuple[Experiment, Sequence[Round]]


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _run_task(task: Task) -> list[Estimates]:
    experiment, rounds = task
    with _thread_pools().limit(limits=1):
        return [experiment.run(stream, points) for stream, points in rounds]


def run_tasks(tasks: Iterable[Task], workers: int | Executor) -> Iterator[list[Estimates]]:
    """Each task's estimates, in the order given."""
    if isinstance(workers, Executor):
        with _thread_pools().limit(limits=1):  # threads would otherwise undo each other's limit
            yield from workers.map(_run_task, tasks)
    elif workers == 1:
        yield from map(_run_task, tasks)
    else:
        from joblib import Parallel, delayed, parallel_config

        with parallel_config("loky", inner_max_num_threads=1):
            parallel = Parallel(workers, return_as="generator", batch_size=1)
        yield from parallel(delayed(_run_task)(task) for task in tasks)
