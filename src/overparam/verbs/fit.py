"""`fit`: one fit, to look inside."""

from typing import Any

import numpy as np

from overparam.errors import InputError, whole_number
from overparam.experiments.single_fit import Fit, require_room_for_fit
from overparam.experiments.teacher_draws import TeacherSampler
from overparam.numerics import Array
from overparam.problem.data import Data
from overparam.problem.streams import Stream
from overparam.problem.students import Student
from overparam.problem.teacher import Teacher
from overparam.problem.training import Sample
from overparam.verbs.arguments import built_in_student, has_intercept, parse_grid, require_spare_row

_TESTS = 4096


def fit(
    student: Student,
    source: Teacher | Data,
    *,
    samples: int | None = None,
    features: int | None = None,
    width: float | None = None,
    ridge: float | str = 0,
    seed: int = 0,
) -> Fit:
    """Fit `student` once, to a random training set from `source`. On `Data`, `samples` may be all the rows.

    >>> import overparam as op
    >>> fitted = op.fit(op.RandomFeatures("relu"), op.Teacher(), samples=40, features=10, width=100)
    >>> fitted.rank, fitted.weights.shape, fitted.train < 1e-20
    (40, (100,), True)
    """
    student = built_in_student(student, source, "fit")
    grid = parse_grid(student, source, samples, features, width, ridge, whole=True)
    if grid.size > 1:
        raise InputError(
            f"`fit` makes one fit, so {', '.join(grid.sizes)} must be a single value. `measure` takes several."
        )
    require_spare_row(student, source, grid)
    point = {name: grid[name].item() for name in grid.axes}
    rows, columns, units = point["samples"], point["features"], point["width"]
    finite = int(units) if units < np.inf else 0
    require_room_for_fit(student, rows, columns, units)
    stream = Stream(whole_number("seed", seed, 0)) / "fit"
    sphere = isinstance(source, Teacher) and source.inputs == "sphere"
    feature_map = student.draw(stream / "weights", columns, finite, sphere)
    settings = (feature_map, units, point["ridge"], has_intercept(student, source))
    if isinstance(source, Data):
        if rows > source.rows:
            raise InputError(
                f"samples={rows}, but the table has {source.rows:,} rows. Give samples <= {source.rows:,}."
            )
        order = source.splitter.distinct_first(np.arange(source.rows), stream.generator())
        chosen, groups = np.sort(order[:rows]), source.splitter.groups
        held_out = order[~np.isin(groups[order], groups[chosen])][:_TESTS]
        train, test = (
            Sample(source.matrix[part], np.ascontiguousarray(source.labels[part].T)) for part in (chosen, held_out)
        )
        return Fit(*settings, train, test, source.encode)

    def as_inputs(X: Any) -> Array:
        inputs = np.atleast_2d(np.asarray(X, dtype=float))
        if inputs.shape[1:] != (columns,):
            raise InputError(f"X has shape {np.shape(X)}, but the fit takes rows of {columns:,} numbers.")
        return inputs

    draw = TeacherSampler(source, rows, columns, (point["signal"], point["noise"]), problems=1).draw_plain(
        stream, _TESTS
    )
    fitted = Fit(*settings, draw.train[0], draw.test, as_inputs)
    fitted.truth = draw.truth
    fitted.test_noise = np.sqrt(point["noise"]) * (stream / "test noise").generator().standard_normal(_TESTS)
    return fitted
