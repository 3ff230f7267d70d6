"""Errors from two fits at once, for one student or an ensemble of them, in the limit or at finite size.

Take two fits to one teacher. Let ρ be the share of their rows that they have in common, over M, and u that of their
random units, over Np. The mean product E of their errors on a noisy test label, and W of their weights, solve

    E = e₀ + σ² + Q·ρ·E + Y·u·W        W = T²·(w₀ + Y·ρ·E) + Q·u·W

A fit with itself gives the test error, and ρ = 0 gives bias² + σ². Two of an ensemble's K members share no units, and
of their rows only the `share` that chance gives them. So its products are 1/K of a member's, and the rest such a
pair's.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection
from functools import cache
from typing import Any

import numpy as np

from overparam.asymptotics.errors import product
from overparam.numerics import Array
from overparam.problem.decompositions import conventions_and_anova
from overparam.problem.quantities import GROUPS, LABEL_PARTS


class TwoFits(ABC):
    """Each product is (3, points): due to the labels' linear part, to the rest of the signal, and to the noise.

    `rows` is the share of their rows that the fits have in common, and `units` whether they have the same units.
    """

    noise: Any

    @abstractmethod
    def product(self, rows: Any, units: bool, times_trained: int = 0) -> Array:
        """On a row like the training rows. Each fit that was trained on it keeps the share χ of its error there."""

    def on_test_rows(self, rows: Any, units: bool) -> Array:
        return self.product(rows, units)

    @property
    @abstractmethod
    def weight_norm2(self) -> Array: ...


def test_error(fits: TwoFits, members: int, share: Any) -> Array:
    return _of_ensemble(fits, members, share, True, True).sum(axis=0)


def errors(fits: TwoFits, members: int, share: Any, include: Collection[str]) -> dict[str, Array]:
    """The five usual quantities, and the groups in `include`. `weight_norm2` is one member's."""

    @cache
    def against_truth(weights: bool, inputs: bool) -> Array:
        """A product less the test label's own noise."""
        parts = _of_ensemble(fits, members, share, inputs, weights)
        return np.array([parts[0], parts[1], np.maximum(parts[2] - fits.noise, 0) if inputs else 0 * parts[2]])

    bias2, whole = against_truth(True, False), against_truth(True, True)
    parts = {"train": _training_error(fits, members, share), "bias2": bias2, "variance": whole - bias2}
    train, bias2, variance = (np.maximum(part.sum(axis=0), 0) for part in parts.values())
    found = {"train": train, "test": bias2 + variance + fits.noise, "bias2": bias2, "variance": variance}
    found["weight_norm2"] = fits.weight_norm2
    if wanted := [name for group in ("conventions", "anova") if group in include for name in GROUPS[group]]:
        # Part by part. At the threshold, ∞ − ∞ is then a product less itself: what the fits share adds nothing.
        with np.errstate(invalid="ignore"):
            split = conventions_and_anova(
                lambda weights, inputs, noise: np.where([[True], [True], [noise]], against_truth(weights, inputs), 0)
            )
        sums = {name: np.maximum(np.nansum(split[name], axis=0), 0) for name in wanted}
        found |= {name: value + fits.noise * (name == "test_ensemble") for name, value in sums.items()}
    if "label_parts" in include:
        found |= {f"{name}_from_{part}": parts[name][i] for name in parts for i, part in enumerate(LABEL_PARTS)}
    return found


def _of_ensemble(fits: TwoFits, members: int, share: Any, same_rows: bool, same_units: bool) -> Array:
    own = fits.on_test_rows(float(same_rows), same_units)
    return own if members == 1 else (own + (members - 1) * fits.on_test_rows(share * same_rows, False)) / members


def _training_error(fits: TwoFits, members: int, share: Any) -> Array:
    """Over all the rows, each of which a member was trained on with the chance `share`."""
    own = share * fits.product(1.0, True, 2)
    if np.any(share < 1):
        own = own + product(1 - share, fits.product(1.0, True))
    if members == 1:
        return own
    chances = ((1 - share) ** 2, 2 * share * (1 - share), share**2)
    pair = sum(product(chance, fits.product(share, False, times)) for times, chance in enumerate(chances))
    return (own + (members - 1) * pair) / members
