"""The theory over a whole grid, in pieces small enough to stay in the processor's cache."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from overparam.asymptotics.errors import State
from overparam.asymptotics.modes import Problem
from overparam.asymptotics.solver import is_saturated
from overparam.asymptotics.tangent import tangent_state
from overparam.numerics import Array

_PIECE = 16384
_NEGLIGIBLE_RIDGE = 1e-100  # below this T could overflow

Quantities = Callable[[State], dict[str, Array]]


def evaluate(problem: Problem, points: int, quantities: Quantities) -> dict[str, Array]:
    """`quantities` at each of the problem's points."""
    results: dict[str, Array] = {}

    def store(where: slice | Array, state: State) -> None:
        for name, values in quantities(state).items():
            if name not in results:
                results[name] = np.empty(points)
            results[name][where] = values

    step = max(_PIECE // problem.cost, 4)
    for start in range(0, points, step):
        span = slice(start, min(start + step, points))
        piece, size = problem[span], span.stop - start
        piece = replace(piece, ridge=piece.ridge * (piece.ridge >= _NEGLIGIBLE_RIDGE))
        if piece.tangent:
            store(span, tangent_state(piece, piece.tangent, size))
            continue
        if problem.tail or not (saturated := np.broadcast_to(is_saturated(piece), size)).any():
            store(span, State.at_root(piece, size))
            continue
        store(start + np.flatnonzero(saturated), State.saturated(piece[saturated], int(saturated.sum())))
        if len(rest := np.flatnonzero(~saturated)):
            store(start + rest, State.at_root(piece[rest], len(rest)))
    return results
