"""`measure`: the errors at finite size, by Monte Carlo."""

import math
from collections.abc import Mapping
from concurrent.futures import Executor
from os import PathLike
from typing import Any

import xarray as xr

from overparam.experiments.planning import Entry, parse_question
from overparam.experiments.results import Study
from overparam.problem.grid import training_axes
from overparam.sources.source import Source
from overparam.students.arguments import as_source, as_student
from overparam.verbs.options import parse_against, parse_settings


def measure(
    student: Any,
    source: Source,
    *,
    samples: Any = None,
    features: Any = None,
    width: Any = None,
    ridge: Any = 0,
    training_time: Any = math.inf,
    steps: Any = None,
    label_noise: Any = 0,
    include: Any = (),
    params: Mapping[str, Any] | None = None,
    loss: str | None = None,
    scoring: Any = None,
    against: Mapping[str, Any] | None = None,
    rtol: float | str = 0.01,
    rounds: int | None = None,
    max_rounds: int | None = None,
    seed: int = 0,
    workers: int | Executor | None = None,
    device: str = "cpu",
    checkpoint: str | PathLike[str] | None = None,
) -> xr.Dataset:
    """Fit `student` to many independent training sets from `source`, and average its errors.

    Args:
        student: A built-in student, one from `overparam.networks`, or any estimator or pipeline with scikit-learn's
            `fit` and `predict`.
        source: A `Teacher`, or `Data`, whose training sets are disjoint sets of its rows.
        samples, features, width: Each a whole number, or a sequence, which becomes a dimension. On `Data`,
            `features` is not given, and `samples` is by default 512, or 40% of the rows if that is less.
        ridge: λ in ‖y − Zw‖² + λ‖w‖², likewise; "best" is each fit's own choice, by leaving out a row or a group.
        training_time: For a built-in student, when its gradient flow from zero, dw/dt = Zᵀ(y − Zw) − λw, is stopped.
        steps: For a `Network`, after how many updates it is measured. A sequence is read off one run.
        label_noise: The share of the training rows whose class is swapped for another at random. Test rows keep theirs.
        include: More groups of quantities, as for `theory`; or, on `Data`, "rows" for the errors at every row.
        params: An estimator's own parameters to sweep. `{"max_depth": [2, 4]}` gives the dimension `param_max_depth`.
        loss: That of `train`, `test` and their split: "squared", or "log" for a classifier. By default the student's
            own.
        scoring: On `Data`, the name of a scikit-learn scorer, several, or a dict of scorers. Each adds a variable.
        against: The points to compare the others with, as a value for some dimensions: `{"samples": 100}`. It adds
            `difference`, which is `test` less theirs, with a standard error that is paired.
        rtol: The Monte Carlo error to aim for, relative to `test` for the test error and the variance, and
            relative to bias² + noise for the bias. "curve" asks only for what a curve needs: 2% of `test` at the best
            point, and up to 10% at points that are worse.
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

    Raises:
        FitError: If an estimator raises an error. Its `result` holds the rounds that had finished.

    >>> import overparam as op
    >>> result = op.measure(op.Linear(), op.Teacher(noise=0.1), samples=100, features=50)
    >>> bool(abs(result.test - 0.1 * (1 + 50 / 49)) < 4 * result.test_se)
    True
    """
    source, student = as_source(source), as_student(student, params)
    training = training_axes(training_time=training_time, steps=steps, label_noise=label_noise)
    study = Study(
        [Entry(student, samples, features, width, ridge, training)],
        source,
        parse_question([student], include, loss, scoring),
        parse_settings(rtol, rounds, max_rounds, seed, workers, device, checkpoint),
        against=parse_against(against),
    )
    measurement = study.run()
    result = study.tabulate(measurement)
    if student.loss == "log" and "width" in result.coords:
        from overparam.verbs.separability import with_separable_capacity

        return with_separable_capacity(result, student, source, measurement.plan.entrants[0].grid)
    return result
