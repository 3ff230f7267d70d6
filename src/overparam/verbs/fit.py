"""`fit`: one fit, to look inside."""

from overparam.errors import InputError, whole_number
from overparam.problem.streams import Stream
from overparam.sources.source import Source
from overparam.students.arguments import built_in_student, parse_grid
from overparam.students.single_fit import Fit, fit_once
from overparam.students.student import Student


def fit(
    student: Student,
    source: Source,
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
    student.require_spare_rows(source, grid)
    point = {name: grid[name].item() for name in grid.axes}
    return fit_once(student, source, point, Stream(whole_number("seed", seed, 0)) / "fit")
