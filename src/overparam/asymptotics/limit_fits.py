"""Two fits at once in the limit of large sizes, where the two equations are of numbers and solve in closed form.

With W put into E, and `rows` and `units` for M·ρ and Np·u:

    E = (b₀ + σ² + units·weights_power) / (1 − rows·(inputs_share + units·weights_share))
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from overparam.asymptotics.errors import State, product, quotient
from overparam.asymptotics.two_fits import TwoFits
from overparam.numerics import Array


@dataclass(frozen=True)
class _Terms:
    """Those of the equation above, on one law of inputs. Label powers are for unit signal."""

    linear: Any  # what the mean fit leaves of the linear signal in the columns that the student sees
    unlearnable: Any
    weights_power: Any
    inputs_share: Any
    weights_share: Any

    def sources(self, state: State, units: bool) -> Array:
        linear, problem = self.linear + self.weights_power if units else self.linear, state.problem
        parts = product(problem.signal, linear), problem.signal * self.unlearnable, problem.noise
        return np.array([np.broadcast_to(part, state.points) for part in parts])

    def feedback(self, units: bool) -> Any:
        return self.inputs_share + self.weights_share if units else self.inputs_share


class LimitFits(TwoFits):
    def __init__(self, state: State) -> None:
        self._state, problem = state, state.problem
        self.noise = problem.noise
        linear, rest = state.ensemble_power + problem.modes.idle_power, problem.nonlinear_power
        self._terms = _Terms(
            linear, rest + problem.modes.unseen_power, state.weights_power, state.inputs_share, state.weights_share
        )

    def product(self, rows: Any, units: bool, times_trained: int = 0) -> Array:
        state, terms = self._state, self._terms
        # The denominator as a sum of positive terms, which keeps its digits at the threshold.
        spare = (state.g if units else state.g + state.weights_share) + (1 - rows) * terms.feedback(units)
        return product(terms.sources(state, units), quotient(self._kept_on_training_rows(times_trained), spare))

    def _kept_on_training_rows(self, times_trained: int) -> Any:
        return self._state.chi**times_trained

    def _learned_at(self) -> tuple[Array, Array]:
        """The T at which each of the two fits learns the modes."""
        state = self._state
        T = state.T * (1 + state.r) if state.problem.tangent else state.T
        return T, T

    def on_test_rows(self, rows: Any, units: bool) -> Array:
        """Shifted test inputs change how E and W are read out, but not E and W."""
        if not self._state.problem.shift:
            return self.product(rows, units)
        terms = self._shifted_terms
        feedback = product(rows, terms.feedback(units))
        return terms.sources(self._state, units) + product(feedback, product(feedback != 0, self.product(rows, units)))

    @property
    def weight_norm2(self) -> Array:
        return self._state.weight_norm2

    @cached_property
    def _shifted_terms(self) -> _Terms:
        """With η′ᵢ and v′ᵢ on the test inputs, and γ the teacher's slope there over its slope in training:

        bias = Σ v′ᵢ·(γ − 1 + κᵢ)² + U′        Q′ = Σ (η′ᵢ/ηᵢ)·(1 − κᵢ)²        Y′ = Σ η′ᵢ·κᵢ² + τ
        """
        state, problem = self._state, self._state.problem
        assert problem.shift
        shift = problem.shift.columns
        ridges = [np.broadcast_to(1 / T, state.points)[:, None] for T in self._learned_at()]  # the effective ones
        seen = np.clip(np.reshape(problem.shift.seen, (-1, 1)) - np.arange(len(shift.eigenvalues)), 0, 1)
        inverses = [quotient(shift.eigenvalues > 0, ridge + shift.eigenvalues) for ridge in ridges]
        one, other = (np.where(shift.eigenvalues > 0, a * b, 1.0) for a, b in zip(ridges, inverses, strict=True))  # κᵢ
        linear = (seen * one * other) @ shift.test_powers
        missed = (shift.slope - 1 + one) * (shift.slope - 1 + other)
        whole = (seen * missed + (1 - seen) * shift.slope**2) @ shift.test_powers
        leak, test_leak = ((seen * one * other) @ part + problem.tail for part in (shift.eigenvalues, shift.variances))
        if state.is_saturated:  # Y = 0, so u·W cannot be had from the state's own Y·u·W
            weights = [product(test_leak / problem.width, part) for part in (state.mean_norm2, state.norm2_per_test)]
        else:
            weights = [
                part * quotient(test_leak * (leak != 0), leak) for part in (state.weights_power, state.weights_share)
            ]
        inputs_share = (seen * inverses[0] * inverses[1]) @ (shift.eigenvalues * shift.variances) / problem.samples
        return _Terms(linear, whole - linear + shift.nonlinear_power, weights[0], inputs_share, weights[1])
