"""Means of functions of a standard normal variable, and the kernels that follow from them."""

from collections.abc import Callable

import numpy as np

from overparam.errors import InputError
from overparam.numerics import Array
from overparam.numerics.arrays import namespace

Function = Callable[[Array], Array]

REACH = 14.0
"""The normal density is under 10⁻⁴² beyond this."""


def density(h: Array) -> Array:
    return namespace(h).exp(-h * h / 2) / (2 * np.pi) ** 0.5


def gaussian_mean(function: Function, absolute: float = 1e-200) -> Array:
    """⟨function⟩, by adaptive quadrature, which finds kinks and steps wherever they are.

    `function` takes n points and gives n values, or (values, n) for several means at once.
    """
    from scipy.integrate import cubature

    def integrand(points: Array) -> Array:
        return np.atleast_2d(function(points[:, 0]) * density(points[:, 0])).T

    cuts = [np.array([cut]) for cut in (-4.0, 0.0, 4.0)]
    result = cubature(integrand, [-REACH], [REACH], rtol=1e-13, atol=absolute, points=cuts, max_subdivisions=2000)
    ends = np.abs(integrand(np.array([[-REACH], [REACH]]))).sum(axis=0)
    if not np.all(result.error + ends <= 1e-7 * np.abs(result.estimate).max() + absolute):
        raise InputError("its mean over a normal input does not converge")
    return result.estimate


def rough_gaussian_mean(function: Function) -> float:
    """⟨function⟩ by the midpoint rule, for a function too noisy for adaptive quadrature."""
    step = 2.0**-13
    h = np.arange(-9 + step / 2, 9, step)
    return float(function(h) @ density(h) * step)


def series_kernel(function: Function, left_norms: Array, right_norms: Array, cosines: Array) -> Array:
    """E φ(g·x)·φ(g·x′) over standard normal g, as Σₖ cₖ(‖x‖)·cₖ(‖x′‖)·cosᵏ (Mehler's formula).

    cₖ(r) is the k-th Hermite coefficient of h ↦ φ(r·h).
    """
    nodes, weights = np.polynomial.legendre.leggauss(16)
    edges = np.linspace(-10, 10, 81)[:-1, None]
    h = (edges + (nodes + 1) / 8).ravel()
    root = np.sqrt(np.tile(weights / 8, len(edges)) * density(h))
    left, right = (function(np.outer(norms, h)) * root for norms in (left_norms, right_norms))
    # The series is slowest for parallel rows, which have a direct form.
    parallel = np.nonzero(np.abs(cosines) > 1 - 1e-12)
    others = cosines.copy()
    others[parallel] = 0
    largest = np.abs(others).max()
    left_rest, right_rest = np.vecdot(left, left), np.vecdot(right, right)
    size = np.sqrt(left_rest.max() * right_rest.max())

    kernel, power = np.zeros_like(others), np.ones_like(others)
    before, hermite = np.zeros_like(h), root
    for k in range(400):
        a, b = left @ hermite, right @ hermite
        kernel += np.outer(a, b) * power
        left_rest, right_rest = left_rest - a * a, right_rest - b * b
        bound = np.sqrt(abs(left_rest.max() * right_rest.max())) * largest ** (k + 1)
        if bound <= 1e-14 * size:
            break
        power *= others
        before, hermite = hermite, (h * hermite - np.sqrt(k) * before) / np.sqrt(k + 1)
    if bound > 1e-8 * size:
        raise InputError(
            "width=inf needs this activation's kernel, whose series does not converge on rows so nearly "
            "parallel. Use a finite width, or an activation with a closed form, such as 'relu' or 'erf'."
        )
    for i, j in zip(*parallel, strict=True):
        kernel[i, j] = left[i] @ right[j, :: int(np.sign(cosines[i, j]))]
    return kernel
