"""The checks and the grid that all verbs share."""

from typing import Any

import numpy as np
import xarray as xr

from overparam.errors import InputError
from overparam.problem import BEST
from overparam.problem.data import Data
from overparam.problem.grid import Grid, parse_axis
from overparam.problem.students import Linear, Student, TwoLayer
from overparam.problem.teacher import Teacher


def as_student(student: Any, source: Any, params: Any = None) -> Student:
    """The student, ready for this source. Anything with `fit` and `predict` is wrapped."""
    if not isinstance(source, Teacher | Data):
        raise InputError(f"source is a {type(source).__name__}, but it must be a Teacher(...) or a Data(X, y).")
    if (
        not isinstance(student, Student)
        and hasattr(student, "fit")
        and (hasattr(student, "predict") or isinstance(student, type))
    ):
        from overparam.problem.foreign import Foreign

        return Foreign(student, params).prepared(source)
    if not isinstance(student, Student):
        raise InputError(
            f"student={student!r}, but it must be a student such as RandomFeatures('relu'), or a regressor."
        )
    if params is not None:
        raise InputError(f"params is for a scikit-learn estimator. Sweep {student!r} with width= and ridge=.")
    return student.prepared(source)


def built_in_student(student: Any, source: Any, verb: str) -> Linear | TwoLayer:
    as_student(student, source)
    if not isinstance(student, Linear | TwoLayer):
        raise InputError(
            f"`{verb}` takes Linear, RandomFeatures or NeuralTangent. For any other student, use `measure`."
        )
    return student


def parse_grid(
    student: Student, source: Teacher | Data, samples: Any, features: Any, width: Any, ridge: Any, whole: bool
) -> Grid:
    """The grid of a call. `whole` refuses fractional sizes."""
    if isinstance(source, Data):
        if features is not None:
            raise InputError(f"features is set by the table, which has {source.features:,}. Leave it out.")
        samples, features = source.default_samples if samples is None else samples, source.features
    axes = {"samples": parse_axis("samples", samples, whole), "features": parse_axis("features", features, whole)}
    labels = source.axes if isinstance(source, Teacher) else {}
    if own_axes := getattr(student, "axes", None):
        if width is not None or np.ndim(ridge) or ridge != 0:
            raise InputError(
                f"{student!r} has no width or ridge here. Sweep its own parameters: params={{'name': [...]}}."
            )
        return Grid.of(axes | own_axes() | labels)
    axes["width"] = (
        axes["features"] if width is None and isinstance(student, Linear) else parse_axis("width", width, whole)
    )
    grid = Grid.of(axes | {"ridge": parse_axis("ridge", ridge)} | labels)
    if isinstance(student, Linear) and np.any(beyond := grid["width"] > grid["features"]):
        wide, narrow = (np.broadcast_to(grid[name], beyond.shape)[beyond][0] for name in ("width", "features"))
        raise InputError(
            f"width={wide:g}, but a linear student sees at most the {narrow:g} input columns. Give "
            f"width <= {narrow:g}, or use RandomFeatures, which can be any width."
        )
    rank = student.rank(axes["features"].variable, axes["width"].variable)
    capacity = xr.DataArray(rank + 1 if has_intercept(student, source) else rank)
    return Grid({**grid.axes, "capacity": capacity}, grid.sizes)


def has_intercept(student: Student, source: Teacher | Data) -> bool:
    return isinstance(source, Data) if student.intercept is None else bool(student.intercept)


def require_spare_row(student: Student, source: Teacher | Data, grid: Grid) -> None:
    """An intercept uses up one row, and leaving one out uses up another."""
    if (samples := grid["samples"].min()) < (
        fewest := 1 + has_intercept(student, source) + np.any(grid["ridge"] == BEST)
    ):
        raise InputError(
            f"samples={samples}, but an intercept and ridge='best' each take a row. Give samples >= {fewest}."
        )


def record(verb: str, student: Student, source: Teacher | Data, **options: Any) -> dict[str, Any]:
    """What made a result, in a form that JSON can hold."""
    return {
        "verb": verb,
        "student": {"kind": student.kind, **student.describe(), "intercept": has_intercept(student, source)},
        "source": {"kind": type(source).__name__, **source.describe()},
        **options,
    }
