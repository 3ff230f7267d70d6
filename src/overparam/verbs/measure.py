"""`measure`: the errors at finite size, by Monte Carlo."""

import hashlib
import json
import re
from collections.abc import Mapping
from concurrent.futures import Executor
from contextlib import closing
from importlib.util import find_spec
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from overparam.errors import InputError, needs_extra, unknown, whole_number
from overparam.experiments.checkpoint import Checkpoint
from overparam.experiments.runner import Runner
from overparam.experiments.stopping import Stopping
from overparam.experiments.summary import judge, summarise
from overparam.experiments.workers import dask_client
from overparam.numerics import Array
from overparam.problem import BEST
from overparam.problem.data import Data
from overparam.problem.grid import Grid
from overparam.problem.quantities import parse_include
from overparam.problem.results import build_result
from overparam.problem.streams import Stream
from overparam.problem.students import Student
from overparam.problem.teacher import Teacher
from overparam.verbs.arguments import as_student, parse_grid, record
from overparam.verbs.planning import experiments_for


def measure(
    student: Any,
    source: Teacher | Data,
    *,
    samples: Any = None,
    features: Any = None,
    width: Any = None,
    ridge: Any = 0,
    include: Any = (),
    params: Mapping[str, Any] | None = None,
    rtol: float = 0.01,
    rounds: int | None = None,
    max_rounds: int | None = None,
    seed: int = 0,
    workers: int | Executor | None = None,
    device: str = "cpu",
    checkpoint: str | PathLike[str] | None = None,
) -> xr.Dataset:
    """Fit `student` to many independent training sets from `source`, and average its errors.

    Args:
        student: A built-in student, a scikit-learn estimator or pipeline, or one from `overparam.networks`.
        source: A `Teacher`, or `Data`, whose training sets are disjoint sets of its rows.
        samples, features, width: Each a whole number, or a sequence, which becomes a dimension. On `Data`,
            `features` is not given, and `samples` is by default 512, or 40% of the rows if that is less.
        ridge: λ in ‖y − Zw‖² + λ‖w‖², likewise; "best" is each fit's own leave-one-out choice.
        include: More groups of quantities, as for `theory`.
        params: An estimator's own parameters to sweep. `{"max_depth": [2, 4]}` gives the dimension `param_max_depth`.
        rtol: The Monte Carlo error to aim for, relative to `test` for the test error and the variance, and
            relative to bias² + noise for the bias.
        rounds: Run exactly this many rounds instead.
        max_rounds: The most rounds for one point. By default it depends on what a round costs.
        seed: One seed gives one result, whatever `workers` is.
        workers: A number of processes, any `Executor`, or a Dask client. By default all cores, if the job is worth it.
        device: "cpu" for NumPy; "cuda" or "cuda:1" for PyTorch on a GPU; "torch" for PyTorch on the CPU.
        checkpoint: A file that keeps each finished round. The same call, or one for more precision, goes on from it.

    Returns:
        `train`, `test`, `bias2`, `variance` and `weight_norm2`, each with its standard error `<name>_se`, and
        `rounds`. On `Data`, `bias2_plus_noise` replaces `bias2`, and `baseline` is the error of the mean. Check
        the coordinate `status` before trusting a point.

    >>> import overparam as op
    >>> result = op.measure(op.Linear(), op.Teacher(noise=0.1), samples=100, features=50)
    >>> bool(abs(result.test - 0.1 * (1 + 50 / 49)) < 4 * result.test_se)
    True
    """
    student, include = as_student(student, source, params), parse_include(include)
    grid = parse_grid(student, source, samples, features, width, ridge, whole=True)
    stopping, stream = (
        _stopping(rtol, rounds, max_rounds),
        Stream(whole_number("seed", seed, 0), _device(device, student)),
    )
    if workers is not None and not isinstance(workers, Executor) and not dask_client(workers):
        workers = None if workers == -1 else whole_number("workers", workers, 1)
    places, experiments = zip(*experiments_for(student, source, grid, include, stream.device), strict=True)
    runner = Runner(experiments, stream, workers)
    made_by = record("measure", student, source, include=include, seed=stream.seed, device=device)
    if checkpoint is None:
        tallies = runner.measure(stopping, None)
    else:
        fingerprint = _fingerprint(made_by, student, source, grid)
        with closing(Checkpoint(Path(checkpoint).expanduser(), fingerprint, json.dumps(made_by))) as store:
            tallies = runner.measure(stopping, store)

    variables: dict[str, Array] = {}
    status = np.zeros(grid.size, int)
    table = source.splitter if isinstance(source, Data) else None
    chooses_ridge = any(BEST in experiment.ridges for experiment in experiments)
    for where, experiment, tally in zip(places, experiments, tallies, strict=True):
        for name, values in summarise(experiment, tally, table, chooses_ridge).items():
            variables.setdefault(name, np.empty(grid.size, values.dtype))[where] = values
        status[where] = judge(experiment, tally, stopping)
    if student.counts_parameters:
        variables["parameters"] = student.parameters(grid.flat("features"), grid.flat("width"))
    return build_result(grid, variables, status, made_by | vars(stopping))


def _device(name: Any, student: Student) -> str | None:
    """The PyTorch device that `name` asks for, or None for NumPy."""
    if name == "cpu":
        return None
    if not re.fullmatch(r"torch|cuda(:\d+)?", str(name)):
        raise unknown("device", name, ["cpu", "cuda", "cuda:1", "torch"])
    if hasattr(student, "axes"):
        raise InputError(f"device={name!r} has no meaning for a scikit-learn estimator. Leave it out.")
    if not find_spec("torch"):
        raise InputError(needs_extra(f"device={name!r}", "torch"))
    import torch

    if name != "torch" and (torch.device(name).index or 0) >= torch.cuda.device_count():
        raise InputError(f"device={name!r}, but PyTorch finds {torch.cuda.device_count()} GPUs here. Use device='cpu'.")
    return "cpu" if name == "torch" else str(name)


def _fingerprint(made_by: dict[str, Any], student: Student, source: Teacher | Data, grid: Grid) -> str:
    """A hash of all that a round depends on. It is made from values alone, so that it outlives library versions."""
    digest = hashlib.sha256()
    settings = {**made_by, "source": made_by["source"]["kind"]}  # a file may be renamed
    points = {name: grid.flat(name).tolist() for name in grid.axes}
    digest.update(json.dumps([settings, points, student.identity()], sort_keys=True).encode())
    for array in source.identity(np.unique(grid["features"])):
        digest.update(np.ascontiguousarray(array, dtype="<f8").data)
    return digest.hexdigest()


def _stopping(rtol: Any, rounds: Any, max_rounds: Any) -> Stopping:
    if not isinstance(rtol, Real) or not 0 < float(rtol) < np.inf:
        raise InputError(f"rtol={rtol!r}, but it must be a positive number, such as 0.01.")
    return Stopping(
        float(rtol),
        None if rounds is None else whole_number("rounds", rounds, 2),
        None if max_rounds is None else whole_number("max_rounds", max_rounds, 2),
    )
