"""From the fits to a teacher's draw to unbiased estimates of the errors and their parts."""

from collections.abc import Sequence

import numpy as np

from overparam.numerics import Array
from overparam.numerics.arrays import on_host
from overparam.numerics.regression import Fits
from overparam.problem.decompositions import conventions_and_anova
from overparam.problem.quantities import GROUPS, splits_variance
from overparam.problem.rounds import Draw
from overparam.sources.losses import split_squared_error
from overparam.sources.teacher.decompositions import error_products, label_parts

ByName = dict[str, Array]


def teacher_errors(test_labels: Array, parts: Array, fits: Sequence[Sequence[Fits]]) -> tuple[ByName, ByName]:
    """Each quantity as (settings, 2), for unit signal and for unit noise; and as (settings, columns).

    `fits` are by weights, then training set. The test error here is against the noise-free labels.
    """
    errors = np.array([[fit.predictions for fit in column] for column in zip(*fits, strict=True)])
    errors -= on_host(test_labels)
    bias2, variance = (part.mean(axis=(0, -1)) for part in split_squared_error(errors))
    flat = [fit for row in fits for fit in row]
    train = np.mean([np.vecdot(fit.residuals, fit.residuals) / fit.residuals.shape[-1] for fit in flat], axis=0)
    by_column = {"train": train, "test": bias2 + variance, "bias2": bias2, "variance": variance}
    if flat[0].weight_norm2 is not None:
        by_column["weight_norm2"] = np.array([fit.weight_norm2 for fit in flat]).mean(axis=0)
    values = {name: value @ parts for name, value in by_column.items()}
    # Noise has mean zero, and so has a linear fit to it.
    values["bias2"][:, 1], values["variance"][:, 1] = 0, values["test"][:, 1]
    return values, by_column


def errors_and_splits(draw: Draw, fits: Sequence[Sequence[Fits]], include: Sequence[str]) -> ByName:
    """The errors, and the groups in `include` that split them further."""
    assert draw.truth
    values, by_column = teacher_errors(draw.test.labels, draw.truth.parts, fits)
    if splits_variance(include):
        wanted = [name for group in ("conventions", "anova") if group in include for name in GROUPS[group]]
        found = conventions_and_anova(error_products(draw, draw.truth, fits))
        values |= {name: found[name] for name in wanted}
    if "label_parts" in include:
        values |= label_parts(draw.truth, by_column, values)
    return values
