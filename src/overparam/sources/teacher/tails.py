"""Whether a teacher's labels have such long tails that a run cannot have seen the rows that rule its mean."""

import numpy as np
from scipy.special import gammainccinv

from overparam.numerics.gaussian import REACH, density
from overparam.problem.activations import Activation


def label_skewness(function: Activation, dimension: float) -> float:
    """The skewness of y², for y = f(s·g) − ⟨f⟩.

    Given β, x·β is s·g, with g standard normal and s² = ‖β‖²/d, which is χ²_d/d over `dimension` d equal inputs.
    """
    # Quantiles of s² whose upper tails fall evenly in the logarithm, as far out as any run could sample.
    tails = np.geomspace(1, 1e-9, 30)
    scales = np.sqrt(2 * gammainccinv(dimension / 2, np.sqrt(tails[1:] * tails[:-1])) / dimension)
    normals = np.linspace(-REACH, REACH, 85)
    chances = np.outer(-np.diff(tails), density(normals))
    with np.errstate(all="ignore"):
        squares = (function(np.outer(scales, normals)) - function.mean) ** 2
        deviations = squares - np.average(squares, weights=chances)
        second, third = (np.average(deviations * deviations * rest, weights=chances) for rest in (1, deviations))
        # Labels of one size, such as signs, leave only rounding error in both.
        return 0.0 if second < 1e-20 * squares.max() < np.inf else float(np.nan_to_num(third / second**1.5, nan=np.inf))
