"""Roots of many rising functions at once."""

from collections.abc import Callable

import numpy as np

from overparam.errors import ConvergenceError
from overparam.numerics import Array


def rising_root(value_and_slope: Callable[[Array], tuple[Array, Array]], start: Array, what: str) -> Array:
    """Newton's method in steps of limited size, which bisects instead of leaving the bracket found so far."""
    x, low, high = start, np.full(len(start), -np.inf), np.full(len(start), np.inf)
    for count in range(300):
        value, slope = value_and_slope(x)
        step = np.clip(-value / (slope + 1e-300), -4, 4)
        done = np.abs(step) < 1e-8  # the error left is the square of this
        if count < 4:  # a good start needs no bracket
            x = x + step
        else:
            low, high = np.where(value < 0, x, low), np.where(value > 0, x, high)
            done |= high - low < 1e-12
            inside = (x + step > low) & (x + step < high) | done
            with np.errstate(invalid="ignore"):
                x = np.where(inside, np.clip(x + step, low, high), (low + high) / 2)
        if done.all():
            return x
    raise ConvergenceError(f"The search for {what} did not converge at these sizes.")
