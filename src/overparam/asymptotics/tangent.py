"""The neural tangent student, while its parameters far outnumber the samples.

Its first layer acts as a linear kernel plus a ridge Δ′, and its second as random features. So the modes are
learned as if at T′ = (1 + r)·T, where r² + r·D(T′)/Np = 1; without the second layer r = 0. T′ is the root of
(λ + Δ′ + rτ)·T + Σ(1 − κᵢ) = M.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from overparam.asymptotics.errors import State
from overparam.asymptotics.modes import Problem, Tangent
from overparam.asymptotics.solver import solve
from overparam.numerics import Array
from overparam.numerics.roots import rising_root

_LEAST_RIDGE = 1e-40  # a linear activation has no Δ′ to keep T finite


def tangent_state(problem: Problem, tangent: Tangent, points: int) -> State:
    modes, samples, tail = problem.modes, problem.samples, problem.tail
    ridge = np.maximum(problem.ridge + tangent.ridge, _LEAST_RIDGE)
    at: dict[str, Any] = {}

    def condition(log: Array) -> tuple[Array, Array]:
        stretched = np.exp(log)
        shares = modes.shares(stretched)
        growth = modes.count * shares.changing
        load = (modes.count * shares.learned + stretched * tail) / problem.width
        root = np.sqrt(load**2 + 4)
        r = 2 * tangent.second_layer / (load + root)
        fall = r * (growth + stretched * tail) / (problem.width * root)  # −dr/d log T′
        T, pace = stretched / (1 + r), 1 + fall / (1 + r)  # pace = d log T/d log T′
        value = ((ridge + r * tail) * T + (modes.count - samples) * shares.learned) / samples - shares.unlearned
        slope = ((ridge + r * tail) * T * pace - fall * tail * T + growth) / samples
        at.update(stretched=stretched, shares=shares, growth=growth, r=r, fall=fall, T=T, pace=pace)
        return value, slope

    guess = solve(replace(problem, tail=0.0, width=np.float64(np.inf), ridge=(ridge + tail / 2) / 1.5), points).T
    condition(rising_root(condition, np.log(guess), "the tangent model's root"))
    T, r, fall, pace, growth = (at[name] for name in ("T", "r", "fall", "pace", "growth"))
    powers, lag = modes.powers(at["stretched"], at["shares"]), fall / (1 + r) / pace  # lag = 1 − 1/pace
    chi = problem.ridge * T / samples
    spread = ((tangent.ridge + (r - fall / pace) * tail) * T + growth / pace) / samples  # g − χ
    return State(
        problem,
        points,
        chi,
        r,
        g=np.where(chi + spread > 1e-15, chi + spread, 0.0),
        inputs_share=modes.count / samples * powers.learned_square,
        weights_share=(growth * lag + tail * T * fall / pace) / samples,
        unlearned=at["shares"].unlearned,
        ensemble_power=powers.unlearned_square,
        weights_power=lag * powers.changing,
        tail_fraction=0.0,
        mean_norm2=T * powers.changing / pace,
        norm2_per_test=T * spread,
        T=T,
    )
