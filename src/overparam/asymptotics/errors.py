"""The errors at the root of the equation, in forms that add only positive terms, so that no digits cancel.

With A = Σvᵢκᵢ + U + σ² and ° for T·d/dT: e = r/(r + D°/Np), g = χ + e·D°/M, bias² + σ² = A + e·A°,
test = (bias² + σ²)/g and train = χ²·test.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from overparam.asymptotics.modes import Problem
from overparam.asymptotics.solver import solve
from overparam.numerics import Array


def quotient(top: Any, bottom: Any) -> Array:
    """top/bottom, where 0/0 is 0 and the rest of x/0 is infinite: the limits that λ → 0 takes."""
    if np.all(bottom):
        return top / bottom
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(top == 0, 0.0, np.divide(top, bottom))


@dataclass(frozen=True)
class State:
    """What every quantity is made of. ° stands for T·d/dT; label powers are for unit signal."""

    problem: Problem
    points: int
    chi: Any
    r: Any
    g: Any
    inputs_share: Any  # 1 − g₀ = Σ(1 − κᵢ)²/M
    weights_share: Any  # g₀ − g = (1 − e)·D°/M
    unlearned: Any  # the mean of κᵢ
    ensemble_power: Any  # Σvᵢκᵢ²
    weights_power: Any  # −(1 − e)·A°
    tail_fraction: Any  # the tail's part of D°
    mean_norm2: Any  # ‖w‖² of the mean fit: −T·A°/(r + D°/Np)
    norm2_per_test: Any  # T·D°/(M·(r + D°/Np))
    T: Any

    @classmethod
    def at_root(cls, problem: Problem, points: int) -> "State":
        root, modes = solve(problem, points), problem.modes
        powers, tail = modes.powers(root.T, root.shares), root.T * problem.tail
        growth = modes.count * root.shares.changing + tail  # D°
        per_sample, per_feature = growth / problem.samples, growth / problem.width
        inverse = 1 / (root.r + per_feature)
        lost, stretch = per_feature * inverse, root.T * inverse
        return cls(
            problem,
            points,
            root.chi,
            root.r,
            g=root.chi + root.r * inverse * per_sample,
            inputs_share=modes.count / problem.samples * powers.learned_square,
            weights_share=lost * per_sample,
            unlearned=root.shares.unlearned,
            ensemble_power=powers.unlearned_square,
            weights_power=lost * powers.changing,
            tail_fraction=tail / growth,
            mean_norm2=stretch * powers.changing,
            norm2_per_test=stretch * per_sample,
            T=root.T,
        )

    @classmethod
    def saturated(cls, problem: Problem, points: int) -> "State":
        """The limit T → ∞, where every mode is learned in full."""
        count, samples = problem.modes.count, problem.samples
        width = np.minimum(problem.width, 1e300)
        chi, r = (samples - count) / samples, (width - count) / width
        inverses, powers = problem.modes.inverse_sums()
        norm2_per_test = quotient(inverses / samples, r)
        return cls(
            problem,
            points,
            chi,
            r,
            chi,
            count / samples,
            0.0,
            0.0,
            0.0,
            0.0,
            0.0,
            quotient(powers, r),
            norm2_per_test,
            np.inf,
        )

    @property
    def is_saturated(self) -> bool:
        return not np.ndim(self.T)

    @cached_property
    def ensemble_bias2(self) -> Array:
        """b₀, the bias of a mean over the random weights too."""
        return self.problem.signal * self.ensemble_power + self.problem.unlearnable

    @cached_property
    def bias2(self) -> Array:
        return self.ensemble_bias2 + self.problem.signal * self.weights_power

    @cached_property
    def test(self) -> Array:
        return quotient(self.bias2 + self.problem.noise, self.g)

    @cached_property
    def variance_share(self) -> Array:
        """1 − g."""
        return self.inputs_share + self.weights_share

    @cached_property
    def variance(self) -> Array:
        return self.variance_share * self.test

    @cached_property
    def weight_norm2(self) -> Array:
        return product(self.problem.signal, self.mean_norm2) + product(self.test, self.norm2_per_test)

    def errors(self) -> dict[str, Array]:
        train = (self.bias2 + self.problem.noise) * quotient(self.chi**2, self.g)
        return {"train": train, **{name: getattr(self, name) for name in ("test", "bias2", "variance", "weight_norm2")}}


def product(power: Any, factor: Any) -> Array:
    """power·factor, where no power gives 0 even if the factor is infinite."""
    return power * factor if np.all(power) else power * np.where(power == 0, 0.0, factor)
