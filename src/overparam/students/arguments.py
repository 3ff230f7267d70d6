"""From a call's arguments to its student and its grid, and the record of what made a result."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from overparam.errors import InputError
from overparam.problem.grid import Grid, parse_axis
from overparam.sources.source import Source
from overparam.students.ridge import BuiltIn
from overparam.students.student import Student

_WHO_STOPS = "Built-in students with the squared loss have `training_time`, and a `Network` has `steps`."


def as_student(student: Any, params: Any = None) -> Student:
    """Anything with `fit` and `predict` is wrapped. This is the one place that asks what a student is."""
    if not isinstance(student, Student):
        if not (hasattr(student, "fit") and (hasattr(student, "predict") or isinstance(student, type))):
            raise InputError(
                f"student={student!r}, but it must be a student such as RandomFeatures('relu'), or an estimator with "
                "`fit` and `predict`."
            )
        from overparam.students.estimator import Estimator

        return Estimator(student, params)
    return student.sweeping(params)


def as_source(source: Any) -> Source:
    if not isinstance(source, Source):
        raise InputError(f"source is a {type(source).__name__}, but it must be a Teacher(...) or a Data(X, y).")
    return source


def built_in_student(student: Any, source: Any, verb: str) -> BuiltIn:
    as_source(source)
    if not as_student(student).layers_for_theory:
        raise InputError(
            f"Here `{verb}` takes Linear, RandomFeatures, NeuralTangent or Kernel. For any other, use `measure`."
        )
    if verb != "theory" and (student.loss == "log" or source.has_signs):
        raise InputError(f"`{verb}` is for the squared loss, on labels that are no signs. Use `measure` or `theory`.")
    return student


def parse_grid(
    student: Student,
    source: Source,
    samples: Any,
    features: Any,
    width: Any,
    ridge: Any,
    whole: bool,
    training: Mapping[str, Any] | None = None,
) -> Grid:
    """The grid of a call. `whole` refuses fractional sizes. `training` holds any of its `TRAINING` axes."""
    axes = source.size_axes(samples, features, whole, student.takes_matrix)
    axes |= student.axes(axes["features"], width, ridge, whole)
    for name, given in (training or {}).items():
        if name not in ("label_noise", student.stops_by):
            other = f"It has `{student.stops_by}`." if student.stops_by else _WHO_STOPS
            raise InputError(f"{student!r} has no `{name}`. {other}")
        axes[name] = parse_axis(name, given, whole=True)
    grid = Grid.of(axes | dict(source.label_axes))
    student.check_sizes(source, grid)
    if "width" not in grid.axes:
        return grid
    if student.width_counts_columns and np.any(beyond := grid["width"] > grid["features"]):
        wide, narrow = (np.broadcast_to(grid[name], beyond.shape)[beyond][0] for name in ("width", "features"))
        raise InputError(
            f"width={wide:g}, but a linear student sees at most the {narrow:g} input columns. Give "
            f"width <= {narrow:g}, or use RandomFeatures, which can be any width."
        )
    capacity = student.capacity(source, grid.axes["features"].variable, grid.axes["width"].variable)
    return Grid({**grid.axes, "capacity": xr.DataArray(capacity)}, grid.sizes)


def describe(student: Student, source: Source) -> dict[str, Any]:
    return {"kind": student.kind, **student.describe(), "intercept": student.has_intercept(source)}


def record(verb: str, student: Student, source: Source, **options: Any) -> dict[str, Any]:
    """What made a result, in a form that JSON can hold."""
    return {
        "verb": verb,
        "student": describe(student, source),
        "source": {"kind": type(source).__name__, **source.describe()},
        **options,
    }
