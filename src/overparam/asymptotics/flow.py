"""Gradient flow from zero, stopped at a time t, in the limit of large sizes.

The Laplace transform of the weights w(t) is (the ridge fit at λ + s)/s. So w(t) = Σₖ cₖ·(the ridge fit at λ + sₖ), for
the nodes sₖ of a contour round the negative axis, and an error is Σₖₗ cₖcₗ·(the product of the errors of two such
fits). Their ridges are complex, and nothing is conjugated.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from overparam.asymptotics import two_fits
from overparam.asymptotics.errors import State
from overparam.asymptotics.evaluate import evaluate
from overparam.asymptotics.limit_fits import LimitFits
from overparam.asymptotics.modes import ModeTable, PerPoint, Problem
from overparam.errors import ConvergenceError
from overparam.numerics import Array

_NODES = 24  # gives about 12 digits
_ARC_STEPS = 8  # of at most 20° each, over which Newton's method stays on its branch
_PIECE = 2**12  # modes × points at once; each takes 288 pairs of nodes
_TIMES = 1e-30, 1e30  # outside these nothing changes that 12 digits could show


def _talbot() -> tuple[Array, Array]:
    """The nodes for t = 1 and their weights cₖ, on Talbot's contour as Weideman tuned it: the upper half first."""
    angle = (np.arange(_NODES // 2) + 0.5) * 2 * np.pi / _NODES
    cotangent = 1 / np.tan(0.6407 * angle)
    z = _NODES * (0.5017 * angle * cotangent - 0.6122 + 0.2645j * angle)
    slope = _NODES * (0.5017 * (cotangent - 0.6407 * angle * (1 + cotangent**2)) + 0.2645j)
    weights = np.exp(z) * slope / (1j * _NODES * z)
    return np.r_[z, z.conj()], np.r_[weights, weights.conj()]


def flow_errors(problem: Problem, times: Array, include: tuple[str, ...]) -> dict[str, Array]:
    """The five usual quantities, and the groups in `include`, at each of the problem's points."""
    step, pieces = max(1, _PIECE // problem.cost), []
    for start in range(0, len(times), step):
        span = slice(start, start + step)
        fits = FlowFits(problem[span], np.clip(times[span], *_TIMES))
        pieces.append(two_fits.errors(fits, problem.members, problem[span].share, include))
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


@dataclass(frozen=True)
class _Roots(PerPoint):
    """The equation's root at complex ridges. A tangent student's modes are learned at T·(1 + r), which is `T` here."""

    ridge: Array
    T: Array
    chi: Array
    r: Array

    @classmethod
    def along_arcs(cls, problem: Problem, ridges: Array) -> "_Roots":
        """Each is continued from the positive ridge of the same size."""
        start = evaluate(replace(problem, ridge=abs(ridges)), len(ridges), lambda one: {"T": one.T, "r": one.r})
        T = start["T"] * (1 + start["r"] * bool(problem.tangent))
        roots, table = cls(abs(ridges), T + 0j, 0 * T, start["r"] + 0j), problem.modes.table()
        for turn in np.linspace(0, 1, _ARC_STEPS + 1)[1:]:
            roots = replace(roots, ridge=abs(ridges) * np.exp(1j * turn * np.angle(ridges)))
            for _ in range(30):
                roots, step = roots._improved(problem, table)
                if np.all(abs(step) < (1e-12 if turn == 1 else 1e-3)):
                    break
            if not np.all(abs(step) < 1e-3 * (1e-5 if turn == 1 else 1)):
                raise ConvergenceError("The theory's equation did not converge at this training time.")
        return roots._improved(problem, table)[0]

    def _improved(self, problem: Problem, table: ModeTable) -> tuple["_Roots", Array]:
        """One step of Newton's method in log T, with χ and r as they were before it."""
        T, samples, width = self.T, problem.samples, np.minimum(problem.width, 1e100)
        left = table.unlearned(T)
        used, tail = table.total(table.eigenvalues * T[:, None] * left), T * problem.tail
        growth = table.total(table.eigenvalues * T[:, None] * left**2)
        # n − Σ(1 − κ), from the κ's where the modes are all but used up.
        unlearned = table.total(left)
        spare = [
            np.where(abs(unlearned) < abs(used), n - problem.modes.count + unlearned, n - used)
            for n in (samples, width)
        ]
        if problem.tangent:  # see `tangent`
            load, r = (used + tail) / width, self.r
            for _ in range(4 * problem.tangent.second_layer):
                r = r - (r * r + r * load - 1) / (2 * r + load)
            fall = r * (growth + tail) / (width * (2 * r + load)) if problem.tangent.second_layer else 0
            own, held = T / (1 + r), self.ridge + problem.tangent.ridge + r * problem.tail
            step = (spare[0] - held * own) / (held * own * (1 + fall / (1 + r)) - fall * problem.tail * own + growth)
            chi = self.ridge * own / samples
        else:  # χ·r = λT/M. The smaller of the two is taken from that product, which loses no digits.
            chi, r, both = (spare[0] - tail) / samples, (spare[1] - tail) / width, self.ridge * T / samples
            step = (chi * r - both) / ((growth + tail) * (r / samples + chi / width) + both)
            is_wide = abs(chi) < abs(r)
            larger = np.where(is_wide, r, chi)
            chi, r = np.where(is_wide, both / larger, chi), np.where(is_wide, r, both / larger)
        return _Roots(self.ridge, T * np.exp(step / np.maximum(1, abs(step))), chi, r), step


class _Pair(LimitFits):
    """Two fits at different ridges. The squares in one fit's `State` become products, and its slopes differences."""

    def __init__(self, problem: Problem, one: _Roots, other: _Roots) -> None:
        table, samples, width = problem.modes.table(), problem.samples, np.minimum(problem.width, 1e100)
        first, T12 = table.unlearned(one.T), one.T * other.T
        both = first * table.unlearned(other.T)
        Q, Y0 = T12 * table.total(table.eigenvalues**2 * both), table.total(table.eigenvalues * both)
        Y, w0 = Y0 + problem.tail, table.power(table.eigenvalues * both)
        if problem.tangent:
            T1, T2 = one.T / (1 + one.r), other.T / (1 + other.r)
            load = one.T * (table.total(table.eigenvalues * first) + problem.tail) / width
            r_slope = -other.r * Y / (width * (one.r + other.r + load)) if problem.tangent.second_layer else 0
            stretch = (1 + one.r) / (1 - T2 * r_slope)  # the difference in T·(1 + r), over that in T
            spread = (
                T1 * (problem.tangent.ridge + (one.r + T2 * r_slope * stretch) * problem.tail + Y0 * stretch) / samples
            )
            g, weights_power = one.chi + spread, (other.T - T2 * stretch) * w0
            weights_share, mean_norm2, per_test = 1 - g - Q / samples, T1 * T2 * w0 * stretch, T2 * spread
        else:
            gain = T12 / (one.r + one.T * Y / width)  # T₁T₂/(1 − Q/Np), since Q = D₁ − T₁Y
            mean_norm2, per_test = gain * w0, gain * Y / samples
            weights_power, weights_share = Y / width * mean_norm2, Y / width * per_test
            g = one.chi + other.r * per_test / other.T
        self._roots = one, other
        super().__init__(
            State(
                problem,
                len(T12),
                one.chi,
                one.r,
                g,
                inputs_share=Q / samples,
                weights_share=weights_share,
                unlearned=None,
                ensemble_power=table.power(both),
                weights_power=weights_power,
                tail_fraction=None,
                mean_norm2=mean_norm2,
                norm2_per_test=per_test,
                T=one.T,
            )
        )

    def _kept_on_training_rows(self, times_trained: int) -> Any:
        return np.prod([roots.chi for roots in self._roots[:times_trained]], axis=0)

    def _learned_at(self) -> tuple[Array, Array]:
        return self._roots[0].T, self._roots[1].T


class FlowFits(two_fits.TwoFits):
    def __init__(self, problem: Problem, times: Array) -> None:
        (nodes, weights), half = _talbot(), _NODES // 2
        self.noise, self._points = problem.noise, len(times)
        ridges = np.reshape(problem.ridge, (-1, 1)) + nodes[:half] / times[:, None]
        upper = _Roots.along_arcs(problem[np.repeat(np.arange(len(times)), half)], ridges.ravel())
        # The lower half of the contour mirrors the upper. So does the sum over it, which is why it is left out.
        every = _Roots(*(np.r_[part, part.conj()] for part in vars(upper).values()))
        self._point, one, other = np.indices((len(times), half, _NODES)).reshape(3, -1)
        mirrored = self._point * half + other % half + (other >= half) * len(upper.T)
        self._pair = _Pair(problem[self._point], upper[self._point * half + one], every[mirrored])
        self._weights = 2 * np.outer(weights[:half], weights).ravel()

    def _summed(self, by_pair: Array) -> Array:
        return (by_pair.reshape(*by_pair.shape[:-1], self._points, -1) @ self._weights).real

    def _at_pairs(self, rows: Any) -> Any:
        return rows[self._point] if np.ndim(rows) else rows

    def product(self, rows: Any, units: bool, times_trained: int = 0) -> Array:
        return self._summed(self._pair.product(self._at_pairs(rows), units, times_trained))

    def on_test_rows(self, rows: Any, units: bool) -> Array:
        return self._summed(self._pair.on_test_rows(self._at_pairs(rows), units))

    @property
    def weight_norm2(self) -> Array:
        return np.maximum(self._summed(self._pair.weight_norm2), 0)
