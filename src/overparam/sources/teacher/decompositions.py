"""Measured splits of a teacher's error, each from products of distinct fits, so that it is unbiased.

`fits[j][k]` is the fit with the j-th random weights to the k-th training set. Every value is (ridges, 2): for unit
signal and for unit noise.
"""

from collections.abc import Sequence

import numpy as np

from overparam.numerics import Array
from overparam.numerics.arrays import on_host
from overparam.numerics.regression import Fits
from overparam.problem.rounds import Draw, Truth

SIGNAL, NOISE = np.eye(2)


def conventions_and_anova(draw: Draw, truth: Truth, fits: Sequence[Sequence[Fits]]) -> dict[str, Array]:
    """Two fits can share their weights W, their inputs X, and with those their noise. Each choice is a bias."""
    errors = np.array([[fit.predictions for fit in row] for row in fits]) - on_host(draw.test.labels)
    if len(errors) == 1:  # a student with no random weights is the same at every draw of them
        errors = errors[[0, 0]]

    def product(other_weights: bool, other_inputs: bool, other_noise: bool) -> Array:
        others = (
            np.roll(errors, (other_weights, other_inputs), axis=(0, 1)) if other_weights or other_inputs else errors
        )
        if other_noise and not other_inputs and np.any(truth.partners != np.arange(len(truth.partners))):
            others = others[..., truth.partners, :]
        parts = np.vecdot(errors, others).mean(axis=(0, 1)) @ truth.parts / errors.shape[-1]
        return parts * SIGNAL if other_noise else parts

    nothing, W = product(True, True, True), product(False, True, True)
    X, WX = product(True, False, True), product(False, False, True)
    X_noise, everything = product(True, False, False), product(False, False, False)
    return {
        "bias2_fixed_design": WX,
        "bias2_ensemble": nothing,
        "variance_fixed_design": everything - WX,
        "variance_ensemble": everything - nothing,
        "test_ensemble": X_noise,
        "variance_weights": W - nothing,
        "variance_inputs": X - nothing,
        "variance_weights_inputs": (WX - X) - (W - nothing),
        "variance_inputs_noise": X_noise - X,
        "variance_weights_inputs_noise": (everything - X_noise) - (WX - X),
    }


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
