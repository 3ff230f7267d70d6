"""`theory`: the errors from equations, without fitting."""

import math
from typing import Any

import xarray as xr

from overparam.asymptotics.classification import logistic_theory
from overparam.asymptotics.coverage import FINITE_COVERS, require_covered
from overparam.asymptotics.finite.evaluate import finite_theory
from overparam.asymptotics.limit import limit_theory
from overparam.errors import InputError
from overparam.experiments.planning import Entry, parse_question
from overparam.forecasts.forecast import forecast
from overparam.problem.grid import training_axes
from overparam.problem.quantities import parse_include, require_meaning
from overparam.problem.results import build_result
from overparam.sources.table.data import Data
from overparam.sources.teacher.teacher import Teacher
from overparam.students.arguments import as_student, built_in_student, parse_grid, record
from overparam.verbs.options import parse_settings
from overparam.verbs.separability import with_separable_capacity


def theory(
    student: Any,
    source: Teacher | Data,
    *,
    samples: Any = None,
    features: Any = None,
    width: Any = None,
    ridge: Any = 0,
    training_time: Any = math.inf,
    include: Any = (),
    finite: bool = False,
    pilot: int | None = None,
    seed: int = 0,
    loss: str | None = None,
    workers: Any = None,
) -> xr.Dataset:
    """The errors of `student` on `source` from theory: by default in the limit of large sizes at these ratios.

    Args:
        student: `Linear`, `RandomFeatures`, `NeuralTangent`, `Kernel`, or an `Ensemble` of one; or, on `Data`, any
            student that `measure` takes.
        source: A `Teacher`; or `Data`, for a forecast that is checked against a few refits.
            Any other student's forecast extends its learning curve, by default to the table's rows and at most
            to ten times as many.
        samples, features, width: Each a positive number, or a sequence, which becomes a dimension. Fractions are
            welcome: `samples=1` or `features=1` makes the others the papers' ratios. At any other sizes, `status` says
            whether the limit is within 10% of a model of those sizes.
        ridge: λ in ‖y − Zw‖² + λ‖w‖², likewise; "best" is the one of least test error.
        training_time: When gradient flow from zero, dw/dt = Zᵀ(y − Zw) − λw, is stopped.
        include: More groups of quantities: "susceptibilities", "averages", "conventions", "anova",
            "label_parts" and "weakest_direction".
        finite: On a `Teacher` with equal input variances, give the theory at these very sizes, not their limit. It
            covers random features, kernels, and the tangent student at infinite width.
        pilot: On `Data`, the rows in a pilot's kernel: by default 1,024, or all of a table under twice that.
        seed: On `Data`, chooses the pilots and the refits.
        loss, workers: On `Data`, as for `measure`.

    Returns:
        `train`, `test`, `bias2`, `variance` and `weight_norm2`, with test = bias2 + variance + noise. On `Data`,
        `bias2_plus_noise` replaces `bias2`; each has `_se`, `_low` and `_high`; and only `status` "ok" is advice.
        The logistic loss gives `bias2_plus_noise` too, and `error_rate`.
        A learning curve gives only `test`, with those three.

    >>> import overparam as op
    >>> result = op.theory(op.Linear(), op.Teacher(noise=0.1), samples=100, features=[50, 100, 200])
    >>> result.test.values.round(3).tolist()
    [0.2, inf, 0.7]
    """
    include, training = parse_include(include), training_axes(training_time=training_time)
    if finite not in (True, False):
        raise InputError(f"finite={finite!r}, but it must be True or False.")
    if isinstance(source, Data):
        if finite:
            raise InputError(
                f"finite=True has no meaning on Data, where `theory` is a forecast already. {FINITE_COVERS}"
            )
        require_meaning(include, (), "in a forecast", source.lacks)
        entry = Entry(as_student(student), samples, features, width, ridge, training)
        question = parse_question([entry.student], (), loss, None)
        return forecast(entry, source, question, pilot, parse_settings(seed=seed, workers=workers))
    student = as_student(student)
    layers = built_in_student(student.member, source, "theory").layers_for_theory
    grid = parse_grid(student, source, samples, features, width, ridge, False, training)
    if loss not in (None, student.loss):
        raise InputError(f"The theory on a Teacher is of the student's own loss, {student.loss!r}. Leave `loss` out.")
    if pilot is not None:
        raise InputError("pilot has no meaning on a Teacher, whose theory needs no rows. Leave it out.")
    require_covered(student, source, grid, include, bool(finite))
    made_by = record("theory", student, source, finite=bool(finite))
    if student.loss == "log":
        result = build_result(grid, *logistic_theory(student, layers, source, grid), made_by | {"loss": "log"})
        return with_separable_capacity(result, student, source, grid)
    variables, status = (finite_theory if finite else limit_theory)(student, layers, source, grid, include)
    return build_result(grid, variables, status, made_by)
