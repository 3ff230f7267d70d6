"""The two ridges that are not ordinary numbers. Both travel in arrays of floats, and users never see these codes."""

import numpy as np

from overparam.numerics import Array

BEST = -1.0
"""ridge="best". A ridge is never negative, so this code is free, and it sorts before every number."""

ENDLESS = 1e100
"""An infinite ridge, which is best when there is nothing to learn. It is finite so that the formulas need no limit."""


def as_labels(ridges: Array) -> Array:
    """`ridges` as a result's coordinate: the numbers, or text if "best" is among them."""
    if not np.any(ridges == BEST):
        return ridges
    return np.where(ridges == BEST, "best", np.where(np.isnan(ridges), "", np.char.mod("%.15g", ridges)))


def with_infinity(ridges: Array) -> Array:
    """Ridges that a search found, as users see them."""
    return np.where(ridges == ENDLESS, np.inf, ridges)


def no_minimum(cause: str) -> str:
    """The message for the logistic loss at ridge 0, where the weights would grow for ever."""
    return (
        f"{cause}, so the logistic loss has no minimum at ridge=0. Any positive ridge has one: try ridge=0.001 for a "
        "fit that is all but unpenalised, ridge=1 for scikit-learn's default, or ridge='best'."
    )
