"""How many rows a student can separate, on the sign of a linear teacher: the logistic loss's threshold.

With n independent normal features, M rows are separable if n/M > min over t of E(Z − t·YV)₊² (Candès and Sur, 2020). Z
is standard normal, Y is the label, and V is the best linear predictor from the features, at unit variance. With labels
that are pure chance this is Cover's M = 2n.
"""

from dataclasses import replace

import numpy as np

from overparam.asymptotics.evaluate import evaluate
from overparam.asymptotics.modes import Problem
from overparam.numerics import Array


def separable_rows(problem: Problem, points: int) -> Array:
    rank = np.broadcast_to(problem.width if problem.tail else np.minimum(problem.width, problem.modes.count), points)
    # What least squares leaves of the signal, given endless rows, is what no combination of the features can tell.
    endless = replace(problem, samples=np.float64(1e40), ridge=np.float64(0), width=np.minimum(problem.width, 1e30))
    untold = evaluate(endless, points, lambda state: {"bias2": state.bias2})["bias2"] + problem.noise
    with np.errstate(divide="ignore"):
        return rank / _features_a_row(np.clip(untold / (problem.signal + problem.noise), 0, 1))


def _features_a_row(untold: Array) -> Array:
    """YV = ρ·|A| + √(1 − ρ²)·B for standard normal A and B, and B joins Z. So, with c = t·ρ/√(1 + t²(1 − ρ²)),

    E(Z − t·YV)₊² = (1 + t²(1 − ρ²))·E(Z − c·|A|)₊²,        E(Z − c·|A|)₊² = ((1 + c²)·arccot c − c)/π
    """
    low, high = np.full(len(untold), -20.0), np.full(len(untold), 12.0)  # log t

    def mean_square(log_t: Array) -> Array:
        t = np.exp(log_t)
        c = t * np.sqrt((1 - untold) / (1 + t * t * untold))
        return (1 + t * t * untold) * ((1 + c * c) * np.arctan2(1, c) - c) / np.pi

    for _ in range(50):  # it is convex in t, so a third of the range can go each time
        left, right = (2 * low + high) / 3, (low + 2 * high) / 3
        falls = mean_square(left) > mean_square(right)
        low, high = np.where(falls, left, low), np.where(falls, high, right)
    return mean_square(low) * (untold > 1e-14)
