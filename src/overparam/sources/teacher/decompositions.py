"""Measured splits of a teacher's error, each from products of distinct fits, so that it is unbiased.

`fits[j][k]` is the fit with the j-th random weights to the k-th training set. Every value is (ridges, 2): for unit
signal and for unit noise.
"""

from collections.abc import Sequence

import numpy as np

from overparam.numerics import Array
from overparam.numerics.arrays import on_host
from overparam.numerics.regression import Fits
from overparam.problem.decompositions import Product
from overparam.problem.rounds import Draw, Truth

SIGNAL, NOISE = np.eye(2)


def error_products(draw: Draw, truth: Truth, fits: Sequence[Sequence[Fits]]) -> Product:
    """Between pairs of the fits that share just what is asked."""
    errors = np.array([[fit.predictions for fit in row] for row in fits]) - on_host(draw.test.labels)
    if len(errors) == 1:  # a student with no random weights is the same at every draw of them
        errors = errors[[0, 0]]

    def product(same_weights: bool, same_inputs: bool, same_noise: bool) -> Array:
        shifts = (not same_weights, not same_inputs)
        others = np.roll(errors, shifts, axis=(0, 1)) if any(shifts) else errors
        if same_inputs and not same_noise and np.any(truth.partners != np.arange(len(truth.partners))):
            others = others[..., truth.partners, :]
        parts = np.vecdot(errors, others).mean(axis=(0, 1)) @ truth.parts / errors.shape[-1]
        return parts if same_noise else parts * SIGNAL

    return product


def label_parts(truth: Truth, by_column: dict[str, Array], wholes: dict[str, Array]) -> dict[str, Array]:
    """The unlearnable part is what the linear signal leaves of the whole signal's, so that the parts add up."""
    parts = {}
    for name in ("train", "bias2", "variance"):
        linear = np.outer(by_column[name] @ truth.linear_part, SIGNAL)
        rest = wholes[name] * SIGNAL - linear
        parts[f"{name}_from_linear"] = linear
        parts[f"{name}_from_unlearnable"] = np.where(np.abs(rest) > 1e-13 * np.abs(linear), rest, 0)
        parts[f"{name}_from_noise"] = wholes[name] * NOISE
    return parts
