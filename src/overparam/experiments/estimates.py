"""From one round's fits to unbiased estimates."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from overparam.experiments.decompositions import conventions_and_anova, label_parts
from overparam.experiments.draws import Draw
from overparam.experiments.table_luck import TEST_ROWS, TRAINING_ROWS, block_shares
from overparam.numerics import Array
from overparam.numerics.arrays import on_host
from overparam.numerics.regression import Fits
from overparam.problem.quantities import GROUPS, splits_variance

NORM_SPREAD = "weight_norm2_spread"
"""The variance of ‖w‖² between a round's training sets. It feeds a standard error and is not reported."""


@dataclass
class Estimates:
    """By name, a value for each ridge or point, and on a table the blocks' shares in it.

    A value that is linear in the labels' power has a last axis of two: for unit signal, and for unit noise.
    """

    values: dict[str, Array] = field(default_factory=dict)
    shares: dict[str, Array] = field(default_factory=dict)


def split_error(errors: Array) -> tuple[Array, Array]:
    """The squared bias and the variance at each test row, from the errors of independent fits on axis 0.

    The bias is the mean product of distinct fits. The square of their mean would hold variance/fits as well.
    """
    mean = errors.mean(axis=0)
    deviations = errors - mean
    variance = np.einsum("k...,k...->...", deviations, deviations) / (len(errors) - 1)
    return mean * mean - variance / len(errors), variance


def estimate(draw: Draw, fits: Sequence[Sequence[Fits]], include: Sequence[str]) -> Estimates:
    """From the fits [random weights][training set]."""
    return _on_teacher(draw, fits, include) if draw.truth else _on_table(draw, fits[0])


def _on_teacher(draw: Draw, fits: Sequence[Sequence[Fits]], include: Sequence[str]) -> Estimates:
    """The test error here is against the noise-free labels."""
    assert draw.truth
    errors = np.array([[fit.predictions for fit in column] for column in zip(*fits, strict=True)])
    errors -= on_host(draw.test.labels)
    bias2, variance = (part.mean(axis=(0, -1)) for part in split_error(errors))
    flat = [fit for row in fits for fit in row]
    train = np.mean([np.vecdot(fit.residuals, fit.residuals) / fit.residuals.shape[-1] for fit in flat], axis=0)
    norm2 = np.mean([fit.weight_norm2 for fit in flat], axis=0)
    by_column = {"train": train, "test": bias2 + variance, "bias2": bias2, "variance": variance, "weight_norm2": norm2}
    values = {name: value @ draw.parts for name, value in by_column.items()}
    # Noise has mean zero, and so has a linear fit to it.
    values["bias2"][:, 1], values["variance"][:, 1] = 0, values["test"][:, 1]
    if splits_variance(include):
        wanted = [name for group in ("conventions", "anova") if group in include for name in GROUPS[group]]
        found = conventions_and_anova(draw, draw.truth, fits)
        values |= {name: found[name] for name in wanted}
    if "label_parts" in include:
        values |= label_parts(draw.truth, by_column, values)
    return Estimates(values)


def _on_table(draw: Draw, fits: Sequence[Fits]) -> Estimates:
    assert draw.blocks is not None and draw.test.rows is not None
    estimates, blocks = Estimates(), draw.blocks

    def add(name: str, by_row: Array, rows: Array) -> None:
        estimates.values[name] = by_row.mean(axis=1)
        estimates.shares[name] = block_shares(by_row, blocks[rows])

    truth, rows = on_host(draw.test.labels), draw.test.rows
    predictions = np.stack([fit.predictions for fit in fits])
    errors = predictions - truth
    residuals = np.concatenate([fit.residuals for fit in fits], axis=-1)
    trained = np.concatenate([sample.rows for sample in draw.train])
    for name, used in ((TEST_ROWS, rows), (TRAINING_ROWS, trained)):
        estimates.shares[name] = np.repeat(block_shares(np.ones((1, len(used))), blocks[used]), len(residuals), axis=0)
    add("train", np.mean(residuals**2, axis=1), trained)
    add("test", np.mean(errors**2, axis=(0, 2)), rows)
    if len(fits) > 1:
        for name, part in zip(("bias2_plus_noise", "variance"), split_error(errors), strict=True):
            add(name, part.mean(axis=1), rows)
    norms = np.array([fit.weight_norm2.mean(axis=1) for fit in fits])
    estimates.values["weight_norm2"] = norms.mean(axis=0)
    if len(fits) > 1:
        estimates.values[NORM_SPREAD] = norms.var(axis=0, ddof=1)
    means = np.array([on_host(sample.labels).mean(axis=1, keepdims=True) for sample in draw.train])
    add("baseline", np.tile(np.mean((truth - means) ** 2, axis=(0, 1)), (norms.shape[1], 1)), rows)
    if draw.classes:
        add("error_rate", np.mean(predictions.argmax(axis=2) != truth.argmax(axis=0), axis=0), rows)
    return estimates


def typical_ridge(fits: list[Fits]) -> Array:
    """The median of the ridges that the fits used. A mean would follow the few that choose ∞."""
    ridges = np.sort(np.concatenate([fit.ridges for fit in fits], axis=1), axis=1)
    low, high = ridges[:, (ridges.shape[1] - 1) // 2], ridges[:, ridges.shape[1] // 2]
    return np.where(low == high, low, np.sqrt(low * high))
