"""`compare`: several students on the very same draws."""

import math
from collections.abc import Mapping
from concurrent.futures import Executor
from os import PathLike
from typing import Any

import xarray as xr

from overparam.experiments.comparison import comparison
from overparam.problem.grid import training_axes
from overparam.sources.source import Source
from overparam.students.arguments import as_source
from overparam.verbs.options import parse_against, parse_settings


def compare(
    students: Mapping[str, Any],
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
    rtol: float = 0.01,
    rounds: int | None = None,
    max_rounds: int | None = None,
    seed: int = 0,
    workers: int | Executor | None = None,
    device: str = "cpu",
    checkpoint: str | PathLike[str] | None = None,
) -> xr.Dataset:
    """Which student is better, and by how much? All are trained and tested on the same rows, so most luck cancels.

    The arguments are those of `measure`, but for these.

    Args:
        students: Your name for each, which labels the dimension `student`.
        samples: On `Data`, by default as many as there can be: 80% of the rows, in five-fold cross-validation. That
            leaves no room for bias and variance, which need 40% at most.
        width, ridge: Each student takes those that it has. `Linear` sees as many columns as the width, or all if there
            are fewer. A dict gives each student that it names one value of its own.
        training_time, steps: Each student takes the one that it has.
        params: Each estimator takes those that it has.
        against: By default the first student.

    Returns:
        What `measure` does, with NaN where a student lacks a quantity; and `difference`, which is `test` less the first
        student's, with a paired `difference_se`. The error rate and each score get a `<name>_difference` likewise.

    >>> import overparam as op
    >>> from sklearn.dummy import DummyRegressor
    >>> result = op.compare({"mean": DummyRegressor(), "linear": op.Linear()}, op.Data.example("diabetes"))
    >>> linear = result.sel(student="linear")
    >>> int(result.samples), bool(linear.difference < -5 * linear.difference_se)
    (353, True)
    """
    training = training_axes(training_time=training_time, steps=steps, label_noise=label_noise)
    return comparison(
        students,
        as_source(source),
        {
            "samples": samples,
            "features": features,
            "width": width,
            "ridge": ridge,
            "params": params,
            "training": training,
        },
        {"include": include, "loss": loss, "scoring": scoring},
        parse_settings(rtol, rounds, max_rounds, seed, workers, device, checkpoint),
        parse_against(against),
    ).result()
