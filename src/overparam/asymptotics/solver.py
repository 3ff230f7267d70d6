"""The one equation of the theory, χ·r = λT/M, solved for T at every grid point at once.

D(T) = Σ(1 − κᵢ) + Tτ counts the degrees of freedom that the fit uses; χ = 1 − D/M and r = 1 − D/Np are the
shares of the samples and of the features that it leaves unused. With n = min(M, Np) and q = n/max(M, Np), the
smaller share s = 1 − D/n obeys s(1 − q + qs) = λT/M. So T is the root of D(T)/n + s(T) − 1. That function is
concave and rising, so Newton's method climbs to the root from any point below it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from overparam.asymptotics.modes import PerPoint, Problem, Shares
from overparam.errors import ConvergenceError
from overparam.numerics import Array

_TOLERANCE = 1e-7  # for a step, in proportion; the error left after it is the square of this
_MOST_STEPS = 1000  # far from the root a step may only double T, and 2¹⁰⁰⁰ spans the floating-point numbers


@dataclass(frozen=True)
class Root:
    T: Array
    shares: Shares
    chi: Array
    r: Array


@dataclass(frozen=True)
class _Sizes(PerPoint):
    limit: Any  # n
    ratio: Any  # q
    gap: Any  # 1 − q
    load: Any  # λ/M
    is_narrow: Any  # Np < M

    @classmethod
    def of(cls, samples: Any, width: Any, ridge: Any) -> "_Sizes":
        limit, larger = np.minimum(samples, width), np.minimum(np.maximum(samples, width), 1e300)
        return cls(limit, limit / larger, (larger - limit) / larger, ridge / samples, width < samples)

    @cached_property
    def _constants(self) -> tuple[Any, Any]:
        return self.gap**2 + 1e-300, 4 * self.ratio

    def unused(self, T: Array) -> tuple[Array, Array]:
        """s and T·ds/dT."""
        product, (floor, factor) = self.load * T, self._constants
        root = factor * product
        root += floor
        np.sqrt(root, out=root)
        share = product / (self.gap + root)
        share *= 2
        return share, np.divide(product, root, out=root)

    def chi_and_r(self, T: Array) -> tuple[Array, Array]:
        share = self.unused(T)[0]
        other = self.gap + self.ratio * share
        return np.where(self.is_narrow, other, share), np.where(self.is_narrow, share, other)


def unused_shares(samples: Any, width: Any, ridge: Any, T: Array) -> tuple[Array, Array]:
    """The χ and r that have the product λT/M, and that leave as many samples used as features."""
    return _Sizes.of(samples, width, ridge).chi_and_r(T)


@dataclass(frozen=True)
class _Equation(PerPoint):
    problem: Problem
    sizes: _Sizes
    excess: Any  # (modes − n)/n
    tail: Any  # τ/n

    @classmethod
    def of(cls, problem: Problem) -> "_Equation":
        sizes = _Sizes.of(problem.samples, problem.width, problem.ridge)
        return cls(problem, sizes, (problem.modes.count - sizes.limit) / sizes.limit, problem.tail / sizes.limit)

    def start(self) -> Array:
        """A point below the root. Equal eigenvalues overstate D, and a tangent overstates s."""
        T = np.atleast_1d(self._with_linear_share(0.0, self.sizes.load))
        share, slope = self.sizes.unused(T)
        return self._with_linear_share(share - slope, slope / T)

    def _with_linear_share(self, offset: Any, slope: Any) -> Array:
        """The root if all modes had the mean eigenvalue, and s were offset + slope·T: a quadratic."""
        eigenvalue, target, rate = self.problem.modes.mean_eigenvalue, 1 - offset, self.tail + slope
        linear = rate + (self.excess + offset) * eigenvalue
        both = np.abs(linear) + np.sqrt(linear**2 + 4 * rate * eigenvalue * target)
        with np.errstate(divide="ignore"):
            return np.where(linear >= 0, 2 * target / both, both / (2 * rate * eigenvalue))

    def climb(self, T: Array, steps: int = _MOST_STEPS) -> Array:
        """Newton's method. Points that lag behind the rest go on alone."""
        modes, modes_by_limit = self.problem.modes, 1 + self.excess
        for left in reversed(range(steps)):
            shares, (share, slope), tail = modes.shares(T), self.sizes.unused(T), self.tail * T
            # 1 − D/n − s, in a form that loses no digits whether the modes are hardly learned or all but used up.
            step = shares.unlearned - self.excess * shares.learned
            step -= np.add(share, tail, out=share)
            slope += tail
            slope += modes_by_limit * shares.changing
            step /= slope
            T = T + T * step
            moving = ~(np.abs(step, out=step) < _TOLERANCE)
            if not (count := np.count_nonzero(moving)):
                return T
            if count < len(T) // 4:
                lagging = np.flatnonzero(moving)
                T[lagging] = self[lagging].climb(T[lagging], left)
                return T
        raise ConvergenceError("The theory's equation did not converge at these sizes.")


def is_saturated(problem: Problem) -> Array:
    """Where T = ∞: there is no ridge and no tail, and the modes are too few to use up samples or features."""
    few = problem.modes.count <= np.minimum(problem.samples, problem.width)
    return (problem.ridge == 0) & (problem.tail == 0) & few


def solve(problem: Problem, points: int) -> Root:
    """The root at each of `points` points, none of them saturated."""
    equation = _Equation.of(problem)
    T = equation.climb(np.broadcast_to(equation.start(), points))
    return Root(T, problem.modes.shares(T), *equation.sizes.chi_and_r(T))
