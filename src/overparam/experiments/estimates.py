"""From one round's fits to unbiased estimates."""

from dataclasses import dataclass, field

import numpy as np

from overparam.experiments.draws import Draw
from overparam.experiments.table_luck import block_shares
from overparam.numerics import Array
from overparam.numerics.regression import Fits

NORM_SPREAD = "weight_norm2_spread"
"""The variance of ‖w‖² between a round's training sets. It feeds a standard error and is not reported."""


@dataclass
class Estimates:
    """By name, values (ridges, 2) for unit signal and for unit noise, and on a table (ridges, blocks) shares."""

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


def estimate_on_teacher(draw: Draw, fits: list[Fits]) -> Estimates:
    """The test error here is against the noise-free labels."""
    errors = np.stack([fit.predictions for fit in fits]) - draw.test.labels
    bias2, variance = (part.mean(axis=-1) @ draw.parts for part in split_error(errors))
    test = bias2 + variance
    bias2[:, 1], variance[:, 1] = 0, test[:, 1]  # noise has mean zero, and so has a linear fit to it
    squares = np.mean([np.vecdot(fit.residuals, fit.residuals) for fit in fits], axis=0)
    train = squares @ draw.parts / fits[0].residuals.shape[-1]
    norm2 = np.mean([fit.weight_norm2 for fit in fits], axis=0) @ draw.parts
    return Estimates({"train": train, "test": test, "bias2": bias2, "variance": variance, "weight_norm2": norm2})


def estimate_on_table(draw: Draw, fits: list[Fits], classes: bool) -> Estimates:
    estimates = Estimates()

    def add(name: str, by_row: Array, blocks: Array | None) -> None:
        assert blocks is not None
        estimates.values[name] = np.outer(by_row.mean(axis=1), [1, 0])
        estimates.shares[name] = block_shares(by_row, blocks)

    truth, blocks = draw.test.labels, draw.test.blocks
    predictions = np.stack([fit.predictions for fit in fits])
    errors = predictions - truth
    residuals = np.concatenate([fit.residuals for fit in fits], axis=-1)
    add("train", np.mean(residuals**2, axis=1), np.concatenate([sample.blocks for sample in draw.train]))
    add("test", np.mean(errors**2, axis=(0, 2)), blocks)
    if len(fits) > 1:
        for name, part in zip(("bias2_plus_noise", "variance"), split_error(errors), strict=True):
            add(name, part.mean(axis=1), blocks)
    norms = np.array([fit.weight_norm2.mean(axis=1) for fit in fits])
    estimates.values["weight_norm2"] = np.outer(norms.mean(axis=0), [1, 0])
    if len(fits) > 1:
        estimates.values[NORM_SPREAD] = np.outer(norms.var(axis=0, ddof=1), [1, 0])
    means = np.array([sample.labels.mean(axis=1, keepdims=True) for sample in draw.train])
    add("baseline", np.tile(np.mean((truth - means) ** 2, axis=(0, 1)), (norms.shape[1], 1)), blocks)
    if classes:
        add("error_rate", np.mean(predictions.argmax(axis=2) != truth.argmax(axis=0), axis=0), blocks)
    return estimates


def typical_ridge(fits: list[Fits]) -> Array:
    """The median of the ridges that the fits used, as (ridges, 2). A mean would follow the few that choose ∞."""
    ridges = np.sort(np.concatenate([fit.ridges for fit in fits], axis=1), axis=1)
    low, high = ridges[:, (ridges.shape[1] - 1) // 2], ridges[:, ridges.shape[1] // 2]
    return np.outer(np.where(low == high, low, np.sqrt(low * high)), [1, 0])
