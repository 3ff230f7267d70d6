"""`spectrum`: the limiting law of the eigenvalues of ZᵀZ."""

from typing import Any

import numpy as np
import xarray as xr

from overparam.asymptotics.density import Law
from overparam.asymptotics.quantities import quantities
from overparam.asymptotics.teachers import problems
from overparam.asymptotics.validity import spectrum_status
from overparam.errors import InputError
from overparam.numerics import Array
from overparam.problem.grid import Grid
from overparam.problem.results import build_result
from overparam.sources.teacher.teacher import Teacher
from overparam.students.arguments import as_student, built_in_student, parse_grid, record
from overparam.students.student import Student

_POINTS = 2000
_MOST_LAWS = 2000


def spectrum(
    student: Student, teacher: Teacher, *, samples: Any = None, features: Any = None, width: Any = None, x: Any = None
) -> xr.Dataset:
    """The law that the eigenvalues of ZᵀZ follow at large sizes. Of the teacher, only its inputs matter.

    Args:
        student: `Linear` or `RandomFeatures`.
        samples, features, width: As for `theory`.
        x: Where to give the density. By default about 2,000 points that cover the bulks.

    Returns:
        `density` over `x`, which integrates to 1 − `zero_mass`; `bulk_low` and `bulk_high` over `bulk`, padded
        with NaN where a point has fewer bulks than another; and `outlier`, the one eigenvalue that an
        activation's mean adds, or NaN if there is none.

    >>> import overparam as op
    >>> law = op.spectrum(op.Linear(), op.Teacher(), samples=400, features=100)
    >>> round(law.bulk_low.item(), 9), round(law.bulk_high.item(), 9)  # Marchenko and Pastur
    (1.0, 9.0)
    """
    layers = as_student(student).layers_for_theory
    if not layers or layers.is_tangent or layers.kernel or not isinstance(teacher, Teacher):
        raise InputError(
            "`spectrum` has a law for Linear or RandomFeatures on a Teacher. For any other pairing, "
            "`fit(...).eigenvalues` gives the eigenvalues of one training set."
        )
    student = built_in_student(student, teacher, "spectrum")
    inputs = Teacher(input_variances=teacher.input_variances, inputs=teacher.inputs)
    grid = parse_grid(student, inputs, samples, features, width, 0, whole=False)
    if np.any(grid["width"] == np.inf):
        raise InputError("At width=inf all but a vanishing share of the eigenvalues are zero. Give a finite width.")
    if grid.size > _MOST_LAWS:
        raise InputError(
            f"{grid.size:,} spectra are more than the {_MOST_LAWS:,} of one call. Give fewer sizes; "
            "`theory(..., include='weakest_direction')` gives the lowest edge on any grid."
        )
    given = None if x is None else _places(x)
    laws: dict[int, Law] = {}
    zero_mass = np.empty(grid.size)
    for where, problem in problems(student, inputs, grid):
        found = quantities(problem, len(where), ("susceptibilities", "weakest_direction"))
        zero_mass[where] = found["nu_minus1"]
        laws |= {point: Law.of(problem[i], found["smallest_eigenvalue"][i]) for i, point in enumerate(where)}
    ordered = [laws[point] for point in range(grid.size)]
    if not all(len(law.bulks) for law in ordered):
        raise InputError("At sizes so far apart a bulk is narrower than rounding error. Bring them closer together.")
    count = max(_POINTS // grid.size, 400)
    places = given if given is not None else np.unique(np.concatenate([law.sample_points(count) for law in ordered]))
    if given is None and len(places) > 10 * _POINTS:
        places = places[np.linspace(0, len(places) - 1, 10 * _POINTS).astype(int)]
    bulks = np.full((grid.size, max(len(law.bulks) for law in ordered), 2), np.nan)
    for row, law in zip(bulks, ordered, strict=True):
        row[: len(law.bulks)] = law.bulks

    activation, mean = layers.activation, np.nan
    if activation and activation.mean and not student.has_intercept(inputs):
        mean = activation.mean / activation.scale
    sizes = Grid({name: axis for name, axis in grid.axes.items() if name not in ("ridge", *inputs.axes)}, grid.sizes)
    variables = {"zero_mass": zero_mass, "outlier": grid.flat("samples") * mean**2}
    result = build_result(sizes, variables, spectrum_status(student, inputs, grid), record("spectrum", student, inputs))
    dims = tuple(grid.sizes)
    return result.assign(
        density=((*dims, "x"), np.reshape([law.density(places) for law in ordered], (*grid.shape, -1))),
        bulk_low=((*dims, "bulk"), bulks[..., 0].reshape(*grid.shape, -1)),
        bulk_high=((*dims, "bulk"), bulks[..., 1].reshape(*grid.shape, -1)),
    ).assign_coords(x=places, bulk=np.arange(bulks.shape[1]))


def _places(x: Any) -> Array:
    try:
        places = np.atleast_1d(np.asarray(x, dtype=float))
    except (TypeError, ValueError):
        places = np.empty(0)
    if places.ndim != 1 or not len(places) or not np.isfinite(places).all():
        raise InputError("x must be a finite number, or a flat sequence of them.")
    return places
