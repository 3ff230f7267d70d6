"""Functions of the cosine t between two directions, as sums over the degrees of spherical harmonics.

In d dimensions, with P_ℓ the Gegenbauer polynomials scaled to P_ℓ(1) = 1, and N_ℓ the number of harmonics of degree ℓ:

    f(t) = Σ N_ℓ·c_ℓ·P_ℓ(t)        c_ℓ = E f(t)·P_ℓ(t)

The mean is over random directions, for which t has a density in proportion to (1 − t²)^((d − 3)/2).
"""

import numpy as np
from scipy.linalg import eigh_tridiagonal

from overparam.numerics import Array
from overparam.numerics.gaussian import REACH

_PANELS, _ORDER = 64, 16
"""Of the quadrature in the angle. An even number of panels puts an edge at t = 0, where the built-in kinks are."""

HIGHEST_DEGREE = 192
"""P_ℓ² has about ℓ waves, and a panel integrates three of them to rounding error."""

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(_ORDER)


def harmonic_counts(dimension: float, degree: int) -> Array:
    """N₀ = 1 and N_ℓ = (2ℓ + d − 2)/ℓ · C(ℓ + d − 3, ℓ − 1), up to `degree`."""
    degrees = np.arange(1.0, degree + 1)
    binomials = np.cumprod(np.r_[1, (degrees[1:] + dimension - 3) / (degrees[1:] - 1)])
    return np.r_[1, (2 * degrees + dimension - 2) / degrees * binomials]


def for_fourth_powers(dimension: float, degree: int) -> tuple[Array, Array]:
    """N_ℓ·P_ℓ at the fewest cosines, and their chances, that give the mean of a sum's fourth power exactly.

    They are a Gauss rule, and so come from the eigenvectors of the recurrence's matrix.
    """
    ell, d = np.arange(1.0, 2 * degree + 1), dimension
    beside = np.sqrt(ell * (ell + d - 3) / ((2 * ell + d - 2) * (2 * ell + d - 4)))
    vectors = eigh_tridiagonal(np.zeros(len(ell) + 1), beside)[1]
    return np.sqrt(harmonic_counts(d, degree))[:, None] * vectors[: degree + 1] / vectors[0], vectors[0] ** 2


class Harmonics:
    """Those of degree 0 to `degree`.

    Attributes:
        cosines, chances: A quadrature for the mean over t.
        counts: N_ℓ.
    """

    def __init__(self, dimension: float, degree: int) -> None:
        # In the angle from the equator the density is smooth, and so is a kernel with a cusp at t = 1.
        reach = min(np.pi / 2, REACH / dimension**0.5)
        angles = reach * (((2 * np.arange(_PANELS)[:, None] + 1 + _NODES) / _PANELS).ravel() - 1)
        self.cosines = t = np.sin(angles)
        weights = np.tile(_WEIGHTS, _PANELS) * np.exp((dimension - 2) / 2 * np.log1p(-t * t))
        self.chances, self.counts = weights / weights.sum(), harmonic_counts(dimension, degree)
        # (ℓ + d − 2)·P_ℓ₊₁ = (2ℓ + d − 2)·t·P_ℓ − ℓ·P_ℓ₋₁
        polynomials = [np.ones_like(t), t]
        for ell in range(1, degree):
            step = (2 * ell + dimension - 2) * t * polynomials[-1] - ell * polynomials[-2]
            polynomials.append(step / (ell + dimension - 2))
        self._polynomials, self._dimension = np.array(polynomials), dimension

    def coefficients(self, values: Array) -> Array:
        """c_ℓ, as (degrees, ...), of functions with these `values` (..., cosines)."""
        return np.moveaxis(values @ (self._polynomials * self.chances).T, -1, 0)

    def remainder(self, values: Array, coefficients: Array) -> Array:
        """The mean square of what the degrees leave of each function. Subtracting their powers would lose digits."""
        return (values - (np.moveaxis(coefficients, 0, -1) * self.counts) @ self._polynomials) ** 2 @ self.chances

    def times_cosine(self, coefficients: Array) -> Array:
        """Those of t·f(t), up to one degree less, from those (degrees, ·, ·) of f. It is the recurrence again."""
        ell, d = np.arange(len(coefficients) - 1)[:, None, None], self._dimension
        lower = np.roll(coefficients, 1, axis=0)[:-1]
        return ((ell + d - 2) * coefficients[1:] + ell * lower) / (2 * ell + d - 2)
