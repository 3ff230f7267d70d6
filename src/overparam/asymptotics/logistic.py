"""The logistic loss on the sign of a linear teacher, in the limit of large sizes.

The student's logit f and the teacher's noisy output, of power P, are jointly normal on a test row, with q = E f² and
m = E f·y*. On a training row the logit is pulled from its value ω without that row to the f with f = ω + V·g(f), where
g = 1/(1 + e^f). The fixed point for (q, m, V) is that of Gerace, Loureiro, Krzakala, Mézard and Zdeborová (2020).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit, ndtr

from overparam.asymptotics.modes import Problem
from overparam.asymptotics.solver import solve
from overparam.errors import ConvergenceError
from overparam.numerics import Array

LEAST_RIDGE = 1e-12
"""It stands for 0, which has a minimum only where the training set cannot be separated."""

_NODES, _REACH = 300, 8.5  # of the integral over a normal variable, and how many standard deviations it spans
_ENDLESS = 1e40  # samples, at which the main equation becomes V̂·(1 − D/Np) = λT


def _pulled(start: Array, response: Array) -> Array:
    """The f with f = ω + V·g(f), by bisection: it lies between ω and ω + V, and a few of its digits are enough."""
    low, high = np.arcsinh(start), np.arcsinh(start + response)
    for _ in range(24):
        f = np.sinh(middle := (low + high) / 2)
        is_above = f - response * expit(-f) > start
        low, high = np.where(is_above, low, middle), np.where(is_above, middle, high)
    return f


@dataclass(frozen=True)
class _Rows:
    """A rule for means over rows, each taken with the sign that makes its label +1. Arrays are (points, nodes).

    The nodes are values of f, from which ω follows with no root to find. They crowd round ω = 0, where all bends are.
    """

    f: Array
    z: Array  # Φ(z) is the chance of the label +1, given ω
    weights: Array

    @classmethod
    def of(cls, q: Array, correlation: Array, response: Array) -> "_Rows":
        spread, steepness = np.sqrt(q), correlation / np.sqrt(1 - correlation**2)
        low, centre, high = _pulled(np.outer([-_REACH, 0, _REACH], spread), response)
        scale = np.minimum(1, spread / (1 + response * expit(centre) * expit(-centre)) / (1 + steepness))
        first, last = np.arcsinh((low - centre) / scale), np.arcsinh((high - centre) / scale)
        u, step = np.linspace(first, last, _NODES, retstep=True, axis=1)
        f = centre[:, None] + scale[:, None] * np.sinh(u)
        g = expit(-f)
        h = (f - response[:, None] * g) / spread[:, None]
        density = np.exp(-h * h / 2) * (1 + response[:, None] * g * (1 - g)) * np.cosh(u)
        return cls(f, steepness[:, None] * h, density * (2 * step * scale / (spread * np.sqrt(2 * np.pi)))[:, None])

    @cached_property
    def chances(self) -> Array:
        return self.weights * ndtr(self.z)

    @property
    def loss(self) -> Array:
        return np.vecdot(self.chances, np.logaddexp(0, -self.f))


class LogisticFit:
    """The fixed point at each of a problem's points."""

    def __init__(self, problem: Problem, points: int) -> None:
        self._problem = replace(problem, ridge=np.broadcast_to(np.maximum(problem.ridge, LEAST_RIDGE), points))
        self._power = np.broadcast_to(problem.signal + problem.noise, points)
        self._unknowns = self._solve(points)
        self.q, self._correlation, self._response = _from_unknowns(self._unknowns)
        _, self.weight_norm2, self._central_q, self.T = self._image(self._unknowns, slice(None))

    def _image(self, unknowns: Array, chosen: Any) -> tuple[Array, Array, Array, Array]:
        """One round of the equations: the new unknowns, ‖w‖², the q of the mean fit, and T."""
        problem, power, (q, correlation, V) = self._problem[chosen], self._power[chosen], _from_unknowns(unknowns)
        rows, samples = _Rows.of(q, correlation, V), problem.samples
        g = expit(-rows.f)
        bend = g * expit(rows.f)
        V_hat = samples * np.vecdot(rows.chances, bend / (1 + V[:, None] * bend))
        rest = power * (1 - correlation**2)  # Δ, the part of the teacher's output that the logit does not tell
        a = samples * np.vecdot(rows.weights, np.exp(-(rows.z**2) / 2) * g) / (np.sqrt(2 * np.pi * rest) * V_hat)
        b = samples * np.vecdot(rows.chances, g * g) / V_hat**2

        root = solve(replace(problem, samples=np.float64(_ENDLESS), ridge=problem.ridge / V_hat * _ENDLESS), len(q))
        T, table = root.T, problem.modes.table()
        left = table.unlearned(T)
        learned = table.eigenvalues * T[:, None] * left
        Q, Y = table.total(learned**2), table.total(table.eigenvalues * left**2) + problem.tail
        gain = T * T / (root.r + T * Y / problem.width)  # T²/(1 − Q/Np)
        signal_norm2 = gain * a * a * problem.signal * table.power(table.eigenvalues * left**2)
        norm2 = signal_norm2 + gain * Y * b
        learned_power = a * a * problem.signal * table.power(learned**2)
        q = learned_power + Y * norm2 / problem.width + Q * b
        m, V = a * problem.signal * table.power(learned), (table.total(learned) + T * problem.tail) / V_hat
        image = np.array([np.log(q), np.arctanh(m / np.sqrt(q * power)), np.log(V)])
        return image, norm2, learned_power + Y * signal_norm2 / problem.width, T

    def _solve(self, points: int) -> Array:
        """Newton's method, along ridges that fall tenfold at a time from one so large that the fit is nearly linear."""
        problem, unknowns = self._problem, np.zeros((3, points))
        ridges = np.maximum(problem.ridge, problem.samples * np.ones(points))
        self._problem = replace(problem, ridge=ridges)
        for _ in range(4):
            unknowns = self._image(unknowns, slice(None))[0]
        moving, trend = np.arange(points), np.zeros((3, points))
        while len(moving):
            before, lower = unknowns[:, moving], np.maximum(ridges[moving] / 10, problem.ridge[moving])
            fall, ridges[moving] = np.log(ridges[moving] / lower), lower
            is_last = lower == problem.ridge[moving]
            unknowns[:, moving] = self._newton(before + trend[:, moving] * fall, moving, np.where(is_last, 1e-6, 0.1))
            trend[:, moving] = (unknowns[:, moving] - before) / np.maximum(fall, 1e-3)
            moving = moving[~is_last]
        return unknowns

    def _newton(self, unknowns: Array, points: Array, tolerances: Array) -> Array:
        """The error that is left after a step is about its square."""
        moving, nudge = np.arange(len(points)), 1e-6
        for _ in range(60):
            trials = unknowns[:, None, moving] + nudge * np.eye(3, 4, 1)[:, :, None]
            misses = self._image(trials.reshape(3, -1), np.tile(points[moving], 4))[0].reshape(trials.shape) - trials
            slopes = (misses[:, 1:] - misses[:, :1]).transpose(2, 0, 1) / nudge
            step = np.linalg.solve(slopes, misses[:, :1].transpose(2, 0, 1))[..., 0].T
            size = abs(step).max(axis=0)
            unknowns[:, moving] -= step / np.maximum(size, 1)
            if not len(moving := moving[~(size < tolerances[moving])]):
                return unknowns
        raise ConvergenceError("The theory of the logistic loss did not converge at these sizes. Try a larger ridge.")

    @cached_property
    def test(self) -> Array:
        return _Rows.of(self.q, self._correlation, 0 * self.q).loss

    def errors(self) -> dict[str, Array]:
        """The central prediction, the mean logit over training sets, has the same m and a smaller q."""
        central = np.maximum(self._central_q, 1e-100)
        correlation = np.minimum(self._correlation * np.sqrt(self.q / central), 1 - 1e-14)
        bias = _Rows.of(central, correlation, 0 * central).loss
        return {
            "train": _Rows.of(self.q, self._correlation, self._response).loss,
            "test": self.test,
            "bias2_plus_noise": bias,
            "variance": self.test - bias,
            "weight_norm2": self.weight_norm2,
            "error_rate": np.arccos(self._correlation) / np.pi,
        }


def _from_unknowns(unknowns: Array) -> tuple[Array, Array, Array]:
    """q, m/√(qP) and V, from numbers that have no bounds."""
    return np.exp(unknowns[0]), np.tanh(unknowns[1]), np.exp(unknowns[2])
