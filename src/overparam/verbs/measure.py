"""`measure`: the errors at finite size, by Monte Carlo."""

from concurrent.futures import Executor
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr

from overparam.errors import InputError, whole_number
from overparam.experiments.runner import Runner
from overparam.experiments.stopping import Stopping
from overparam.experiments.summary import judge, summarise
from overparam.numerics import Array
from overparam.problem import BEST
from overparam.problem.data import Data
from overparam.problem.quantities import parse_include
from overparam.problem.results import build_result
from overparam.problem.students import Student
from overparam.problem.teacher import Teacher
from overparam.verbs.arguments import parse_grid, record
from overparam.verbs.planning import experiments_for


def measure(
    student: Student,
    source: Teacher | Data,
    *,
    samples: Any = None,
    features: Any = None,
    width: Any = None,
    ridge: Any = 0,
    include: Any = (),
    rtol: float = 0.01,
    rounds: int | None = None,
    max_rounds: int | None = None,
    seed: int = 0,
    workers: int | Executor | None = None,
) -> xr.Dataset:
    """Fit `student` to many independent training sets from `source`, and average its errors.

    Args:
        student: `Linear`, `RandomFeatures` or `NeuralTangent`.
        source: A `Teacher`, or `Data`, whose training sets are disjoint sets of its rows.
        samples, features, width: Each a whole number, or a sequence, which becomes a dimension. On `Data`,
            `features` is not given, and `samples` is by default 512, or 40% of the rows if that is less.
        ridge: λ in ‖y − Zw‖² + λ‖w‖², likewise; "best" is each fit's own leave-one-out choice.
        include: More groups of quantities, as for `theory`.
        rtol: The Monte Carlo error to aim for, relative to `test` for the test error and the variance, and
            relative to bias² + noise for the bias.
        rounds: Run exactly this many rounds instead.
        max_rounds: The most rounds for one point. By default it depends on what a round costs.
        seed: One seed gives one result, whatever `workers` is.
        workers: A number of processes, or an `Executor`. By default all cores, if the job is worth it.

    Returns:
        `train`, `test`, `bias2`, `variance` and `weight_norm2`, each with its standard error `<name>_se`, and
        `rounds`. On `Data`, `bias2_plus_noise` replaces `bias2`, and `baseline` is the error of the mean. Check
        the coordinate `status` before trusting a point.

    >>> import overparam as op
    >>> result = op.measure(op.Linear(), op.Teacher(noise=0.1), samples=100, features=50)
    >>> bool(abs(result.test - 0.1 * (1 + 50 / 49)) < 4 * result.test_se)
    True
    """
    grid = parse_grid(student, source, samples, features, width, ridge, whole=True)
    stopping, seed = _stopping(rtol, rounds, max_rounds), whole_number("seed", seed, 0)
    if workers is not None and not isinstance(workers, Executor):
        workers = None if workers == -1 else whole_number("workers", workers, 1)
    places, experiments = zip(*experiments_for(student, source, grid, parse_include(include)), strict=True)
    tallies = Runner(experiments, workers).measure(stopping, seed)

    variables: dict[str, Array] = {}
    status = np.zeros(grid.size, int)
    table = source.splitter if isinstance(source, Data) else None
    for where, experiment, tally in zip(places, experiments, tallies, strict=True):
        for name, values in summarise(experiment, tally, table, bool(np.any(grid["ridge"] == BEST))).items():
            variables.setdefault(name, np.empty(grid.size, values.dtype))[where] = values
        status[where] = judge(experiment, tally, stopping)
    return build_result(grid, variables, status, record("measure", student, source, seed=seed, **vars(stopping)))


def _stopping(rtol: Any, rounds: Any, max_rounds: Any) -> Stopping:
    if not isinstance(rtol, Real) or not 0 < float(rtol) < np.inf:
        raise InputError(f"rtol={rtol!r}, but it must be a positive number, such as 0.01.")
    return Stopping(
        float(rtol),
        None if rounds is None else whole_number("rounds", rounds, 2),
        None if max_rounds is None else whole_number("max_rounds", max_rounds, 2),
    )
