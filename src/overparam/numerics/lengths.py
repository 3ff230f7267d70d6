"""The length of a normal vector, as a few values with their chances."""

from functools import cache, reduce
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh_tridiagonal

from overparam.numerics import Array

_NODES = 200
_BELOW, _ABOVE = 9.0, 12.0  # how far from √d a χ-distributed length can lie with a chance over 10⁻³⁰
_DISTINCT = 12
"""Variances that are told apart. Each of the rest holds under a twelfth of the sum, so two moments describe them."""


class Shells(NamedTuple):
    """A Gauss rule: a mean over its n radii is exact for a polynomial in the length of degree under 2n."""

    radii: Array
    chances: Array


UNIT_SPHERE = Shells(np.ones(1), np.ones(1))


@cache
def normal_lengths(dimension: float, count: int) -> Shells:
    """For `dimension` entries of variance 1/`dimension`: the law of √(χ²_d/d)."""
    nodes, weights = _legendre()
    low, high = max(0.0, dimension**0.5 - _BELOW), dimension**0.5 + _ABOVE
    radii = (low + (high - low) * (nodes + 1) / 2) / dimension**0.5
    log_density = (dimension - 1) * np.log(radii) - dimension * (radii**2 - 1) / 2
    return _gauss_rule(Shells(radii, weights * np.exp(log_density - log_density.max())), count)


def weighted_lengths(variances: Array, count: int) -> Shells:
    """For entries with these `variances`, which sum to 1. Squared lengths add, one group of entries at a time."""
    values, repeats = (part[::-1] for part in np.unique(variances[variances > 0], return_counts=True))
    groups = list(zip((values * repeats)[:_DISTINCT], repeats, strict=False))
    if len(rest := values[_DISTINCT:]):
        total = rest @ repeats[_DISTINCT:]
        groups.append((total, total**2 / (rest**2 @ repeats[_DISTINCT:])))

    def group(total: float, dimension: float) -> Shells:
        unit = normal_lengths(float(dimension), count)
        return Shells(total**0.5 * unit.radii, unit.chances)

    def joined(one: Shells, other: Shells) -> Shells:
        radii, chances = np.hypot.outer(one.radii, other.radii), np.outer(one.chances, other.chances)
        return _gauss_rule(Shells(radii.ravel(), chances.ravel()), count)

    return reduce(joined, (group(*one) for one in groups))


@cache
def _legendre() -> tuple[Array, Array]:
    return np.polynomial.legendre.leggauss(_NODES)


def _gauss_rule(fine: Shells, count: int) -> Shells:
    """By the Lanczos recurrence and its tridiagonal matrix's eigenpairs (Golub and Welsch, 1969)."""
    basis, diagonal, beside = [np.sqrt(fine.chances / fine.chances.sum())], [], []
    for _ in range(count):
        step, known = fine.radii * basis[-1], np.array(basis)
        diagonal.append(step @ basis[-1])
        for _ in range(2):  # once is not enough to keep them orthogonal in floating point
            step = step - known @ step @ known
        beside.append(np.linalg.norm(step))
        basis.append(step / beside[-1])
    radii, vectors = eigh_tridiagonal(np.array(diagonal), np.array(beside[:-1]))
    return Shells(radii, vectors[0] ** 2)
