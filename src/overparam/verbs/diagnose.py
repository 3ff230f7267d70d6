"""`diagnose`: is a model's error on a table bias or variance, and what would help?"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from overparam.diagnosis.findings import Diagnosis
from overparam.diagnosis.study import diagnose_model
from overparam.errors import InputError
from overparam.sources.table.data import Data
from overparam.students.arguments import as_student, parse_grid
from overparam.verbs.options import parse_settings


def diagnose(
    student: Any,
    data: Data,
    *,
    samples: int | None = None,
    width: float | None = None,
    ridge: float | str | None = None,
    params: Mapping[str, Any] | None = None,
    seed: int = 0,
    workers: Any = None,
) -> Diagnosis:
    """Split `student`'s error on `data` into variance and the rest, and try what might lower it.

    Args:
        student: As for `measure`.
        samples: The size of a training set: by default 512, or 40% of the rows if that is less.
        width: By default all columns for `Linear`, and twice the samples for the other built-in students.
        ridge: By default 0 for `Linear`, which is least squares, and "best" for the other built-in students.
        params: Values to try for an estimator's own parameters, as changes to the estimator as it is given.
    """
    if not isinstance(data, Data):
        raise InputError("`diagnose` needs a Data(X, y). For a Teacher, `theory` gives the bias and variance outright.")
    student = as_student(student)
    student.sweeping(params)  # which refuses what it cannot take, before any work
    samples = data.default_samples if samples is None else samples
    has_hidden_layer = student.layers_for_theory and student.layers_for_theory.activation
    if has_hidden_layer and width is None and np.ndim(samples) == 0:
        width = 2 * samples
    ridge = ("best" if has_hidden_layer else 0) if ridge is None else ridge
    grid = parse_grid(student.prepared(data), data, samples, None, width, ridge, whole=True)
    if grid.size > 1:
        raise InputError(f"`diagnose` looks at one model, so {', '.join(grid.sizes)} must be a single value.")
    if not 4 <= (samples := grid["samples"].item()) <= (most := data.splitter.most_samples(2)):
        raise InputError(
            f"samples={samples}, but bias and variance need two separate training sets of at least 4 rows, and this "
            f"table's {data.rows:,} rows allow samples <= {most:,}."
        )
    setting = {"samples": samples} | ({"width": grid["width"].item(), "ridge": ridge} if "width" in grid.axes else {})
    return diagnose_model(student, data, setting, params or {}, parse_settings(seed=seed, workers=workers))
