"""The limiting law of the eigenvalues of ZᵀZ, from the theory's equation at complex λ = −x + i0."""

from dataclasses import dataclass

import numpy as np

from overparam.asymptotics.edges import critical_values
from overparam.asymptotics.modes import Problem
from overparam.errors import ConvergenceError
from overparam.numerics import Array


@dataclass(frozen=True)
class Law:
    """The continuous part of the law for a problem of one point. `bulks` has each one's low and high edge."""

    problem: Problem
    bulks: Array

    @classmethod
    def of(cls, problem: Problem, lowest_edge: float) -> "Law":
        values = critical_values(problem)
        edges = np.r_[lowest_edge, values[values > lowest_edge * (1 + 1e-9) + 1e-14 * values[-1]]]
        middles = (edges[:-1] + edges[1:]) / 2
        z = _descend(problem, middles)
        filled = np.r_[False, np.abs(z.imag) > 1e-7 * np.abs(z), False]
        return cls(problem, edges[np.diff(filled)].reshape(-1, 2))

    def sample_points(self, count: int) -> Array:
        """About `count` points that crowd towards the edges, where the density changes fastest."""
        points = []
        for low, high in self.bulks:
            share = (1 - np.cos(np.linspace(0, np.pi, max(count // len(self.bulks), 24)))) / 2
            # Near the threshold the density has a spike at its low edge, which even spacing in x would step over.
            power = np.clip(np.log10(high / max(low, 1e-300)), 1, 4)
            inner = low + (high - low) * share**power
            points.append(inner[inner > 0])
        return np.unique(np.concatenate(points))

    def density(self, x: Array) -> Array:
        """ρ(x) = −Im ν/π, with ν = (1 − D/Np)/λ."""
        edges = self.bulks.ravel()
        inside = np.flatnonzero((np.searchsorted(edges, x) % 2 == 1) & ~np.isin(x, edges))
        density = np.zeros(len(x))
        if len(inside):
            order = inside[np.argsort(x[inside])]
            freedom = self.problem.freedom(self._roots(x[order]))[0]
            density[order] = np.abs(freedom.imag) / (np.pi * x[order] * self.problem.parameters)
        return density

    def _roots(self, x: Array) -> Array:
        """Follow some of the rising `x` down to the real axis, and start the others from their neighbours."""
        leaders = np.unique(np.r_[0 : len(x) : 24, len(x) - 1])
        z = np.interp(x, x[leaders], _descend(self.problem, x[leaders]))
        z, found = _newton(self.problem, z, -x, 4)
        found &= z.imag > 1e-6 * np.abs(z)  # a real root inside a bulk is another branch
        if not found.all():
            z[~found] = _descend(self.problem, x[~found])
        return z


def _newton(problem: Problem, z: Array, ridge: Array, steps: int) -> tuple[Array, Array]:
    """Steps towards M·z·χ·r = λ in z = 1/T, and whether each point has reached the physical root."""
    samples, width = problem.samples, problem.width
    with np.errstate(all="ignore"):
        for _ in range(steps):
            freedom, growth = problem.freedom(z)
            chi, r = 1 - freedom / samples, 1 - freedom / width
            miss = samples * z * chi * r - ridge
            step = miss / (samples * chi * r + growth * (r + chi * samples / width))
            z = z - step
        size = np.abs(samples * z) * (1 + np.abs(freedom) / samples) * (1 + np.abs(freedom) / width)
        converged = (np.abs(step) < 1e-7 * np.abs(z)) | (np.abs(miss) < 1e-14 * size)
        # T, χ/λ and r/λ are transforms of positive measures, so their imaginary parts are not positive.
        parts = np.array([1 / z, chi / ridge, r / ridge])
        return z, converged & np.all(parts.imag <= 1e-6 * np.abs(parts), axis=0)


def _descend(problem: Problem, x: Array, shrink: float = 0.2) -> Array:
    """The root at λ = −x + i0, followed down from far above the real axis, where it is plain which one it is."""
    trace = problem.tail + problem.modes.count * problem.modes.mean_eigenvalue
    height = np.maximum(x, 10 * trace * (1 + problem.samples) * (1 + problem.samples / problem.width))
    z = (1j * height - x + trace) / problem.samples
    while np.any(height > 1e-10 * x):
        z, _ = _newton(problem, z, 1j * height - x, 2)
        height = np.where(height > 1e-10 * x, height * np.where(height > 1e-4 * x, shrink, shrink**2), height)
    z, found = _newton(problem, z, -x + 0j, 8)
    if not found.all():
        if shrink > 0.9:
            raise ConvergenceError(f"The density's equation did not converge at x={x[~found][0]:g}.")
        z[~found] = _descend(problem, x[~found], shrink**0.25)
    return z
