"""Traces of a curvature that is too large to form, from random probes, each with an error that covers Lanczos's too.

Where J has fewer rows than columns, JᵀJ has known zeros, and the rest of its spectrum is that of JJᵀ, which is probed
in its place. A few directions often hold most of a trace, so the strongest are found first and summed exactly, as in
Hutch++ (Meyer, Musco, Musco and Woodruff, 2021).

A Gauss-Newton matrix has no eigenvalue below 0, which is what Radau's bound needs. Nothing is known of a Hessian's. But
a probe has a part of about 1 along every eigenvector, and conjugate gradients cannot shrink it along one that lies far
below all of the nodes. So once the whole residual is well under 1, there is no such eigenvalue.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.special import ndtr, stdtrit
from torch import Tensor

from overparam.networks.lanczos import Lanczos, Rule
from overparam.networks.loss import Loss
from overparam.numerics import Array
from overparam.problem.streams import Stream

_STRONGEST = 3
_SCOUTS = 4  # probes. All of them lack a given eigenvector, to the residual below, once in 5,000 times.
_SMALL_RESIDUAL = 0.01  # in ‖r‖², over the probes. An eigenvector that is being missed would leave 0.1 or more.
_SINGLE_RIDGE = 1e-4  # of the largest eigenvalue. With such a ridge, float32 moves no inverse by over 0.1%.
_ZERO = 1e-10  # of the largest eigenvalue
_WORK, _FEWEST_STEPS, _MOST_STEPS = 3e12, 60, 2000  # operations, about a minute of one core; and the steps that it buys


@dataclass(frozen=True)
class Estimate:
    """A value, the standard error of its probes, and half of the range that Lanczos's method leaves open."""

    value: float
    scatter: float
    open: float = 0.0

    def times(self, factor: float, plus: float = 0.0) -> "Estimate":
        return Estimate(plus + factor * self.value, abs(factor) * self.scatter, abs(factor) * self.open)

    def is_within(self, of_scatter: float, of_value: float) -> bool:
        return bool(self.open <= max(of_scatter * self.scatter, of_value * abs(self.value)))


def _mean(values: Array, others: Array) -> Estimate:
    """From each probe's two bounds. The error is widened by Student's t, so that three of it mean what they should."""
    middles, count = (values + others) / 2, len(values)
    scatter = np.std(middles, ddof=1) / np.sqrt(count) * stdtrit(count - 1, ndtr(3)) / 3
    return Estimate(middles.mean(), scatter, np.mean(abs(others - values)) / 2)


class Probing:
    """Starts are laid end to end: the strongest directions, the probes of the trace, and then those of χ and of κ."""

    def __init__(self, loss: Loss, ridge: float, fresh: Array | None, stream: Stream, probes: int) -> None:
        self._ridge, self._stream, self._probes = ridge, stream, probes
        self._is_dual = loss.is_dual
        self._size = loss.constraints if self._is_dual else loss.count
        self._loss = loss.in_single_precision()
        strongest, top = self._strongest()
        if ridge < _SINGLE_RIDGE * top:
            self._loss, strongest = loss, torch.linalg.qr(strongest.T.to(loss.labels)).Q.T
        loss, self._exact = self._loss, len(strongest)
        others = self._signs("trace", probes, self._size)
        others -= others @ strongest.T @ strongest
        others *= (self._size - self._exact) ** 0.5 / others.norm(dim=1, keepdim=True).clamp(min=1e-30)
        starts = {"trace": torch.cat([strongest, others])}
        if loss.kind == "hessian":
            starts["chi"] = loss.pull_back(self._signs("labels", probes, loss.constraints))
        if fresh is not None:  # 4·aᵀMb = (a + b)ᵀM(a + b) − (a − b)ᵀM(a − b)
            directions = self._signs("inputs", probes, loss.inputs.shape[1])
            left, right = loss.linear_part(fresh, directions), directions @ loss.inputs.T
            left, right = (loss.push_forward(left), right) if self._is_dual else (left, loss.pull_back(right))
            balance = (right.norm(dim=1, keepdim=True) / left.norm(dim=1, keepdim=True).clamp(min=1e-30)) ** 0.5
            starts["kappa"] = torch.cat([left * balance + sign * right / balance for sign in (1, -1)])
        edges = np.cumsum([0, *map(len, starts.values())])
        self._of = {name: range(edges[place], edges[place + 1]) for place, name in enumerate(starts)}
        self._scouts = slice(self._exact, self._exact + min(probes, _SCOUTS))
        self._lanczos = Lanczos(self._product, torch.cat(list(starts.values())))

    def _product(self, vectors: Tensor) -> Tensor:
        return self._loss.push_forward(self._loss.pull_back(vectors)) if self._is_dual else self._loss.product(vectors)

    def _signs(self, role: str, count: int, size: int) -> Tensor:
        signs = 2 * (self._stream / role).generator().integers(0, 2, (count, size), np.int8) - 1
        return torch.tensor(signs).to(self._loss.labels)

    def _strongest(self) -> tuple[Tensor, float]:
        vectors = self._signs("strongest", min(_STRONGEST, self._size), self._size)
        for _ in range(3):
            vectors, triangle = torch.linalg.qr(self._product(vectors).T)
            vectors = vectors.T.contiguous()
        return vectors, float(triangle.abs().max())

    def run(self, most_steps: int | None) -> tuple[dict[str, Any], str]:
        """Take steps until Lanczos's error is small beside the probes'. Returns the quantities, and their status."""
        lanczos, loss = self._lanczos, self._loss
        each = 12 * len(lanczos.sizes) * len(loss.inputs) * max(loss.count, loss.numbers_a_row)
        most_steps = most_steps or int(np.clip(_WORK / each, _FEWEST_STEPS, _MOST_STEPS))
        chosen = slice(None)
        while True:
            lanczos.advance(min(max(8, lanczos.steps // 4), most_steps - lanczos.steps), chosen)
            least, residual = lanczos.least(self._of["trace"])
            is_saddle = loss.kind == "hessian" and least + self._ridge < -1e-8 * lanczos.top
            floor, is_bounded = self._floor(least)
            responses = self._responses(floor)
            is_narrow = all(one.is_within(0.5, 1e-3) for one in responses.values())
            # Once the values stand, or are of no use, only the floor is open, and a few probes can settle that.
            is_sharp, chosen = is_narrow and is_bounded, self._scouts if is_narrow or is_saddle else slice(None)
            is_singular = abs(least + self._ridge) <= _ZERO * lanczos.top  # so that no number of steps would do
            if is_sharp or is_singular or lanczos.steps >= most_steps or (is_saddle and residual < 0.1 * abs(least)):
                break
        is_usable = is_bounded and all(one.is_within(1, 0.02) for one in responses.values())
        found = self._spectrum(floor, is_bounded)
        for name, one in responses.items():
            found |= {
                name: one.value,
                f"{name}_se": np.hypot(one.scatter, one.open) + _ZERO * abs(one.value) if is_bounded else np.inf,
            }
        return found, "not_a_minimum" if is_saddle else "ok" if is_usable else "capped"

    def _floor(self, least: float) -> tuple[float, bool]:
        """A point below the spectrum, and whether it surely is one."""
        ridge, lanczos = self._ridge, self._lanczos
        floor = (least + ridge) / 2 - ridge
        residuals = lanczos.inverse(ridge, floor)[2][self._scouts]
        if least + ridge > _ZERO * lanczos.top and residuals.mean() < _SMALL_RESIDUAL:
            return floor if self._loss.kind == "hessian" else max(floor, -0.01 * ridge), True
        is_known = self._loss.kind == "gauss_newton" and ridge > _ZERO * lanczos.top
        return -0.01 * ridge if is_known else floor, is_known  # a little below 0, for rounding

    def _trace(self, lower: Array, upper: Array) -> Estimate:
        """Over the strongest directions exactly, and over the rest by its probes."""
        exact, probed = slice(self._exact), slice(self._exact, self._exact + self._probes)
        rest = _mean(lower[probed], upper[probed])
        total, gap = np.sum(lower[exact] + upper[exact]) / 2, np.sum(abs(upper[exact] - lower[exact])) / 2
        rounding = 10 * self._lanczos.rounding * abs(total + rest.value)
        return Estimate(total + rest.value, rest.scatter + rounding, rest.open + gap)

    def _responses(self, floor: float) -> dict[str, Estimate]:
        loss, ridge, lanczos = self._loss, self._ridge, self._lanczos
        with np.errstate(all="ignore"):
            lower, upper, _ = lanczos.inverse(ridge, floor)
            trace = self._trace(lower, upper)
            # The probes may all have had too little of the one weakest direction, and their scatter would not show it.
            weakest = np.sqrt(2 / self._probes) * max(
                1 / (lanczos.least(self._of["trace"])[0] + ridge) - trace.value / self._size, 0
            )
            rounding = lanczos.rounding * lanczos.top / (floor + ridge) * abs(trace.value)
            trace = Estimate(trace.value, max(trace.scatter, weakest) + abs(rounding), trace.open)
            zeros = loss.count - self._size
            found = {"nu": trace.times(1 / loss.count, zeros / (ridge * loss.count) if ridge else 0)}
            if loss.kind == "hessian":
                found["chi"] = _mean(lower[self._of["chi"]], upper[self._of["chi"]]).times(-1 / loss.constraints, 1)
            else:  # tr J(JᵀJ + λ)⁻¹Jᵀ = size − λ·trace
                found["chi"] = trace.times(ridge / loss.constraints, 1 - self._size / loss.constraints)
            if "kappa" in self._of:
                (low, other_low), (high, other_high) = (np.split(part[self._of["kappa"]], 2) for part in (lower, upper))
                found["kappa"] = _mean(low - other_high, high - other_low).times(-1 / (4 * loss.inputs.shape[1]), 1)
        return found

    def _spectrum(self, floor: float, is_bounded: bool) -> dict[str, Any]:
        rules, zeros = [self._lanczos.rule(start) for start in self._of["trace"]], self._loss.count - self._size
        found: dict[str, Any] = {"nu_minus1": zeros / self._loss.count}
        for name, size in (("smallest_eigenvalue", np.positive), ("gap", np.abs), ("largest_eigenvalue", np.negative)):
            value, found[f"{name}_se"] = self._extreme(rules, size)
            found[name] = abs(value) if name == "gap" else value
        first_moments = np.array([one.weights @ one.nodes for one in rules])
        trace = self._trace(first_moments, first_moments)
        # A probe's variance is at most 2·‖H − mean‖², which is steadier than the scatter of a few of them.
        spreads = [one.weights @ (one.nodes - trace.value / self._size) ** 2 for one in rules[self._exact :]]
        found |= {"trace": trace.value, "trace_se": max(trace.scatter, np.sqrt(2 * np.mean(spreads) / self._probes))}
        found |= self._width(rules, floor) if is_bounded else {"minimum_width": np.nan, "minimum_width_se": np.nan}
        nodes = np.concatenate([one.nodes for one in rules] + [np.zeros(int(zeros > 0))])
        shares = [one.weights / (1 if place < self._exact else self._probes) for place, one in enumerate(rules)]
        share = np.concatenate([*shares, np.full(int(zeros > 0), zeros)])
        return found | {"eigenvalues": np.sort(nodes), "share": share[np.argsort(nodes)] / share.sum()}

    def _extreme(self, rules: list[Rule], size: np.ufunc) -> tuple[float, float]:
        """The node that is not zero and has the least `size`, and its error.

        A small residual shows that an eigenvalue is near a node, but not that none lies beyond it. That every start has
        found the same node does. And what cannot be told from zero may hide an eigenvalue that is nearer to it.
        """
        rounding = 100 * self._lanczos.rounding * self._lanczos.top
        zero, best = max(_ZERO * self._lanczos.top, rounding), []
        for one in rules:
            if len(live := np.flatnonzero(abs(one.nodes) > zero)):
                place = live[np.argmin(size(one.nodes[live]))]
                best.append((size(one.nodes[place]), one.nodes[place], one.residuals[place]))
        if not best:
            return 0.0, zero
        least, value, residual = min(best)
        may_hide = least > 0 and any(np.any(abs(one.nodes) <= zero) for one in rules)
        error = max(residual, np.median([own for own, _, _ in best]) - least, least / 2 * may_hide)
        if abs(value) < 3 * error:  # it may be on its way to a zero, and then the answer is the next node that is not
            clear = np.concatenate([size(one.nodes[abs(one.nodes) > zero + 3 * one.residuals]) for one in rules])
            error = max(error, (clear.min() - least) / 2) if len(clear) else error
        return value, error + rounding

    def _width(self, rules: list[Rule], floor: float) -> dict[str, float]:
        """exp(−½·mean log(eigenvalue + λ))."""
        count, ridge, radau = (
            self._loss.count,
            self._ridge,
            [self._lanczos.rule(start, floor) for start in self._of["trace"]],
        )
        if count > self._size and not ridge:
            return {"minimum_width": np.inf, "minimum_width_se": 0.0}
        logs = (
            np.array([one.weights @ np.log(np.maximum(one.nodes, floor) + ridge) for one in own])
            for own in (rules, radau)
        )
        mean = self._trace(*logs).times(-0.5 / count, -0.5 * (1 - self._size / count) * np.log(ridge or 1))
        width = np.exp(mean.value)
        return {"minimum_width": width, "minimum_width_se": width * np.hypot(mean.scatter, mean.open)}
