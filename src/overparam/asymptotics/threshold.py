"""Rare fits near the interpolation threshold, which raise the mean error above what smooth equations give.

Δ rows from the threshold, the equations give a variance in proportion to 1/h, where h = √(Δ² + 4λTM) counts the rows
and weights that the fit leaves unused. But the smallest eigenvalues of a real random matrix fluctuate, which adds ½·log
h to the mean log-determinant. The variance is a second derivative of that in λ, and so gains the factor 1 + Δ²/h³.
Taken as 1/(1 − Δ²/h³), it is Δ/(Δ − 1) with no ridge, as the mean of an inverse Wishart matrix has it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from overparam.numerics import Array

FEWEST_UNUSED = 2
"""Under this h, a fit turns on its one smallest eigenvalue, and no expansion in 1/h holds."""


@dataclass(frozen=True)
class Nearness:
    """At each point: h, and the share by which rare fits raise the variance."""

    unused: Array
    excess: Array

    @classmethod
    def of(cls, samples: Any, rank: Any, chi: Array, ridge: Any) -> "Nearness":
        gap = np.minimum(rank, 1e100) - samples
        unused = 2 * samples * chi + gap  # M·χ + Np·r, since M·(1 − χ) = Np·(1 − r)
        least = np.maximum(np.maximum(unused, np.abs(gap)), FEWEST_UNUSED)
        gain = (gap / least) ** 2 / least
        excess = gain / (1 - gain)
        return cls(unused, excess if np.all(ridge) else np.where((ridge == 0) & (np.abs(gap) <= 1), np.inf, excess))
