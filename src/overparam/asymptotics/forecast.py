"""The errors on a table at any size, from the kernels of a few pilots."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from overparam.asymptotics.best_ridge import least_error_ridge
from overparam.asymptotics.errors import State
from overparam.asymptotics.evaluate import evaluate
from overparam.asymptotics.modes import Problem
from overparam.asymptotics.pilot import Pilot, PilotModes
from overparam.numerics import Array
from overparam.problem.ridges import BEST, with_infinity

ERRORS = ("train", "test", "bias2_plus_noise", "variance", "weight_norm2")
SAFE_SHARE = 0.6
"""Of a pilot's rows, how many degrees of freedom a forecast far past its size can use before it runs low."""


def forecast(pilots: Sequence[Pilot], samples: Array, widths: Array, ridges: Array) -> dict[str, Array]:
    """The mean of the pilots' forecasts at each point, which is NaN where they hold no answer.

    `widths` is infinite unless the features are a random projection of the kernel's. Beside the errors come
    `best_ridge`; `relative_se`; and `freedom`, the degrees of freedom that the fit uses.
    """
    intercept, points = pilots[0].intercept, len(samples)
    fixed: dict[str, Any] = {
        "tail": 0.0,
        "signal": 1.0,
        "nonlinear_power": 0.0,
        "noise": 0.0,
        "features": np.nan,
        "is_projection": True,
    }
    problems = [
        Problem(
            PilotModes.of(pilot), samples=samples - intercept, width=widths, parameters=widths, ridge=ridges, **fixed
        )
        for pilot in pilots
    ]
    ridges, chosen = ridges.copy(), np.flatnonzero(ridges == BEST)

    def test(trial: Array, indices: Array) -> Array:
        """The search keeps to the ridges that the pilots can speak for."""
        total = 0.0
        for pilot, problem in zip(pilots[:2], problems, strict=False):
            found = evaluate(replace(problem[chosen[indices]], ridge=trial), len(indices), _quantities)
            rows = pilot.labels.shape[1]
            reach = rows * np.where(samples[chosen[indices]] > rows + 1, 0.9 * SAFE_SHARE, 1)
            overreach = np.maximum(found["freedom"] / reach - 1, 0)
            total = total + np.minimum(found["test"], 1e200) * _in_batches(pilot, found["T"])[0] * (1 + 1e6 * overreach)
        return np.asarray(total)

    ridges[chosen] = least_error_ridge(test, len(chosen), precision=1e-3)
    each = []
    for pilot, problem in zip(pilots, problems, strict=True):
        found = evaluate(replace(problem, ridge=ridges), points, _quantities)
        factor, found["relative_se"] = _in_batches(pilot, found.pop("T"))
        for name in ("test", "bias2_plus_noise", "variance"):
            found[name] = found[name] * factor
        # Estimating an intercept takes a row's worth from the training error, and adds one to the variance.
        found["train"] *= 1 - intercept / samples
        if intercept:
            found["variance"] += found["test"] / samples
            found["test"] *= 1 + 1 / samples
        beyond = found["freedom"] > pilot.labels.shape[1] * (1 + 1e-9)
        each.append({name: np.where(beyond & (name != "freedom"), np.nan, values) for name, values in found.items()})
    mean = {name: np.mean([found[name] for found in each], axis=0) for name in each[0]}
    mean["relative_se"] /= np.sqrt(len(pilots))
    return {**mean, "best_ridge": with_infinity(ridges)}


def _quantities(state: State) -> dict[str, Array]:
    errors = state.errors()
    errors["bias2_plus_noise"] = errors.pop("bias2")
    return {**errors, "T": state.T, "freedom": state.problem.samples * (1 - state.chi)}


def _in_batches(pilot: Pilot, T: Array) -> Array:
    pieces = np.array_split(T, 1 + len(T) * pilot.labels.size // 2**21)
    return np.concatenate([pilot.by_row(pilot.probe_ridge(piece)) for piece in pieces], axis=1)
