"""Which students, teachers and quantities each theory covers."""

import numpy as np

from overparam.asymptotics.teachers import are_ratios
from overparam.errors import InputError
from overparam.problem.grid import Grid
from overparam.problem.quantities import FROM_TWO_FITS, require_meaning
from overparam.sources.teacher.teacher import Teacher
from overparam.students.student import Student

FINITE_COVERS = (
    "finite=True covers RandomFeatures, Kernel, NeuralTangent at width=inf, and an Ensemble of any of those, with no "
    "intercept, training_time or logistic loss, on a Teacher whose inputs have equal variances in training and testing."
)

_LOGISTIC_COVERS = (
    "The theory of classes covers Linear(loss='log') and RandomFeatures(loss='log') on a linear Teacher(labels='sign')."
)

_FEWEST_FEATURES = 3  # on a circle the cosine's density is unbounded, and there are too few harmonics to act as noise
_MOST_FEATURES = 1e9  # far past where the limit is as good, and short of where the harmonics' counts overflow


def require_covered(student: Student, teacher: Teacher, grid: Grid, include: tuple[str, ...], finite: bool) -> None:
    layers, groups, by = student.member.layers_for_theory, student.groups, f"for {student!r}"
    assert layers
    if layers.kernel and not all(map(layers.kernel.has_no_special_direction, np.unique(grid["features"]))):
        raise InputError(
            f"kernel={layers.kernel.name} changes when the inputs are rotated, so it has no theory on a Teacher. "
            "`measure` takes any kernel, and so does `theory` on Data."
        )
    if (student.loss == "log" or teacher.labels == "sign") and (obstacle := logistic_obstacle(student, teacher, grid)):
        raise InputError(f"There is no theory {obstacle}. {_LOGISTIC_COVERS} For the rest, use `measure`.")
    if finite and (obstacle := finite_obstacle(student, teacher, grid)):
        raise InputError(
            f"There is no finite theory {obstacle}. {FINITE_COVERS} For the rest, use `measure` or the limit."
        )
    if "training_time" in grid.axes:
        groups, by = tuple(group for group in groups if group in FROM_TWO_FITS), "with a training_time"
    elif finite:
        groups, by = tuple(group for group in groups if group in FROM_TWO_FITS), "with finite=True"
    elif teacher.is_shifted and "weakest_direction" in include:
        groups, by = tuple(group for group in groups if group != "weakest_direction"), "in the theory of a shift"
    require_meaning(include, (*groups, "rows"), by, teacher.lacks)


def logistic_obstacle(student: Student, teacher: Teacher, grid: Grid) -> str | None:
    """What keeps the theory of the logistic loss from this call, if anything does."""
    obstacles = {
        "of the squared loss on signs": student.loss != "log",
        "of the logistic loss on labels that are numbers": teacher.labels != "sign",
        "for the sign of a nonlinear teacher": teacher.function.mu_star,
        "of classes on shifted test inputs": teacher.is_shifted,
        "of an ensemble of classifiers": student.averaging != student.member.averaging,
        "for a teacher with neither signal nor noise": np.any(grid["signal"] + grid["noise"] == 0),
    }
    return next((obstacle for obstacle, applies in obstacles.items() if applies), None)


def finite_obstacle(student: Student, teacher: Teacher, grid: Grid) -> str | None:
    """What keeps the finite theory from this call, if anything does."""
    layers, features = student.member.layers_for_theory, grid["features"]
    if not layers or not (layers.activation or layers.kernel):
        return f"for {student!r}"
    if student.loss == "log" or "training_time" in grid.axes:
        return "for the logistic loss" if student.loss == "log" else "for a training_time"
    if layers.is_tangent and np.any(grid["width"] < np.inf):
        return "for a tangent student of finite width"
    if student.has_intercept(teacher):
        return "with an intercept"
    if are_ratios(grid).any():
        return "at samples=1 or features=1, which make the sizes ratios"
    if features.min() < _FEWEST_FEATURES or features.max() > _MOST_FEATURES:
        return f"for fewer than {_FEWEST_FEATURES} features, or more than {_MOST_FEATURES:,.0f}"
    if teacher.input_variances is not None or teacher.is_shifted:
        for count in np.unique(features):
            if np.ptp(np.r_[teacher.columns(count)[0], teacher.test_columns(count)]) * count > 1e-12:
                return "for unequal input variances"
    return None
