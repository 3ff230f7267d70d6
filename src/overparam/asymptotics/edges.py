"""The edges of the spectrum of ZᵀZ: the values of −λ at the real critical points of λ(T) = M·χ·r/T.

With a = Σ(1 − κᵢ)², those are where (M − a)(Np − a) = D°².
"""

from typing import Any

import numpy as np
from scipy.special import expit

from overparam.asymptotics.errors import State
from overparam.asymptotics.modes import KnownModes, Problem
from overparam.numerics import Array
from overparam.numerics.roots import rising_root

_WIDEST = 1e40  # stands for an infinite width


def lowest_edge(ridgeless: State) -> dict[str, Array]:
    """The smallest non-zero eigenvalue, and σ_train/σ_test along its eigenvector, which is |χ| there.

    The critical point lies beyond the root for λ = 0: at a larger T or, if that root is infinite, at a negative one.
    """
    problem, modes, saturated = ridgeless.problem, ridgeless.problem.modes, ridgeless.is_saturated
    assert isinstance(modes, KnownModes)
    width = np.minimum(problem.width, _WIDEST * problem.samples)
    limit, apart = np.minimum(problem.samples, width), np.abs(width - problem.samples)
    excess = modes.count - limit
    found: dict[str, Any] = {}

    def condition(s: Array) -> tuple[Array, Array]:
        """(a + p)/n − 1, which rises with s, for p the root of p(p + |Np − M|) = D°²."""
        T = -(1 + np.exp(-s)) / modes.least_eigenvalue if saturated else np.exp(s)
        shares = modes.shares(T)
        square, bend = modes.bends(T, shares)
        growth = modes.count * shares.changing + T * problem.tail
        root = np.sqrt(apart**2 + 4 * growth**2)
        spare = 2 * growth**2 / (apart + root)
        value = (spare + excess * square) / limit - (shares.unlearned + shares.changing)
        slope = 2 * (modes.count * bend + growth * (growth - 2 * modes.count * bend) / root) / limit
        found.update(T=T, growth=growth, spare=spare)
        return np.log1p(np.maximum(value, -0.999)), slope / np.maximum(1 + value, 0.001) * (
            -expit(-s) if saturated else 1
        )

    closed = np.broadcast_to((ridgeless.chi == 0) & (saturated | (ridgeless.r == 0)), ridgeless.points)
    if saturated:
        closed = closed | (ridgeless.r == 0)
        limit, excess = limit + closed, excess - closed  # any problem with a root will do where the gap is closed
        start = np.log(np.sqrt(limit / modes.count) - 1 + 1e-12)
    else:
        start = np.log(ridgeless.T) + 0.5 * np.log1p(np.sqrt(apart / limit))
    condition(rising_root(condition, np.broadcast_to(start, ridgeless.points), "the spectrum's lowest edge"))
    near, far = np.sqrt(found["spare"]), np.sqrt(found["spare"] + apart)
    between = near + far if saturated else apart / (near + far)
    chi = np.where(problem.samples <= width, near, far) * between / problem.samples
    return {
        "smallest_eigenvalue": np.where(closed, 0.0, found["growth"] / found["T"] * between**2 / width),
        "spread_ratio": np.where(closed, 0.0, np.where(chi > _WIDEST**0.4, np.inf, chi)),
    }


def critical_values(problem: Problem) -> Array:
    """Every positive value of −λ at a real critical point, rising, for a problem of one point."""
    poles = np.r_[-problem.distinct_eigenvalues[0][::-1], 0.0]  # of D, in z = 1/T
    reach = 40.0 if len(poles) < 8 else 12.0
    s = np.linspace(-reach, reach, int(np.clip(4000 / len(poles), 30, 3000)))
    scale = problem.tail / problem.samples - poles[0] + 1 / problem.samples

    def z_at(interval: Any, s: Array) -> Array:
        left, right = poles[np.maximum(interval - 1, 0)], poles[np.minimum(interval, len(poles) - 1)]
        outside = np.where(interval == 0, left - scale * np.exp(-s), right + scale * np.exp(s))
        return np.where(left == right, outside, left * expit(-s) + right * expit(s))

    def at(z: Array) -> tuple[Array, Array]:
        """−λ, and a quantity with the sign of its slope in z."""
        with np.errstate(all="ignore"):
            freedom, growth = problem.freedom(z)
            chi, r = 1 - freedom / problem.samples, 1 - freedom / problem.width
            return -problem.samples * z * chi * r, chi * r + growth * (r / problem.samples + chi / problem.width)

    intervals = np.arange(len(poles) + 1)
    pieces = np.array_split(z_at(intervals[:, None], s), 1 + len(s) * len(poles) ** 2 // 2**15)  # for the cache
    slopes = np.concatenate([at(z.ravel())[1].reshape(z.shape) for z in pieces if z.size])
    interval, step = np.nonzero(np.sign(slopes[:, :-1]) * np.sign(slopes[:, 1:]) < 0)
    low, high, rising = s[step], s[step + 1], slopes[interval, step] < 0
    for _ in range(26):  # the value at a critical point has twice the digits of its place
        middle = (low + high) / 2
        beyond = (at(z_at(interval, middle))[1] < 0) == rising
        low, high = np.where(beyond, middle, low), np.where(beyond, high, middle)
    values = at(z_at(interval, low))[0]
    # Right beside a pole rounding can flip the slope's sign, but the value there is far above any eigenvalue.
    rows = problem.samples + problem.modes.count
    ceiling = 100 * (problem.tail - poles[0] * rows) * (1 + rows / problem.width)
    return np.unique(values[(values > 0) & (values < ceiling)])
