"""Whether a table's losses have so long a tail that it cannot be trusted to hold its share of the largest.

A table that lacks its extreme rows has a low mean *and* a low spread, so no standard error from the spread alone can
cover the truth. What gives it away is the shape of the tail that it does have. The excesses over a high loss follow a
generalised Pareto law, whose shape ξ is about 0.07 for squared normal noise, and ½ or more where the loss has no
finite variance, as under Student's t with 3 degrees of freedom (ξ = ⅔).

Noise whose size varies with the inputs raises ξ too, but is harmless. So the losses are first divided by their usual
size among rows that are alike in whichever input tells most about it. And since a fit's own variance blurs the tail of
the noise, the sharper view from a linear fit to the whole table is preferred, as far as the fit's losses allow it.
"""

from dataclasses import dataclass

import numpy as np

from overparam.numerics import Array

_FEWEST_BLOCKS = 32  # with fewer, ξ is uncertain by more than its whole range
_NORMAL_SHAPE = 0.07
_HEAVY_SHAPE = 0.6  # ½, and one standard error of its estimate from 500 blocks
_HEAVY_IN_ANY_CASE = 0.7  # even if the inputs explain it
_WIDENING_SLOPE, _MOST_WIDENING = 11, 4
"""Between a normal shape and a heavy one, a table may well be a heavy-tailed one that lacks its extremes. Those of
Student's t(3) miss the truth by up to 8 errors, so the error widens by this much a unit of ξ, up to 4 times."""

_BINS = 6  # of the input that tells most about the loss
_MOST_COLUMNS = 32  # that are looked at


@dataclass(frozen=True)
class Noise:
    """What a linear fit to the whole table shows of its noise.

    Attributes:
        clues: (clues, blocks): each block's rank in what the size of the noise may depend on. Those are the first input
            columns and the fit's prediction, each also as its distance from its mean, and ‖x‖.
        shape: The ξ of its losses that no clue explains.
    """

    clues: Array
    shape: float

    @classmethod
    def of(cls, inputs: Array, labels: Array, blocks: Array) -> "Noise":
        some, centred = (part - part.mean(axis=0) for part in (inputs[:, :_MOST_COLUMNS], labels))
        predictions = some @ np.linalg.lstsq(some, centred)[0]
        levels = np.column_stack([some, predictions[:, 0]])
        columns = [
            *levels.T,
            *np.abs(levels.T),
            np.linalg.norm(some, axis=1),
            np.mean((centred - predictions) ** 2, axis=1),
        ]
        means = np.array([np.bincount(blocks, column) for column in columns]) / np.maximum(np.bincount(blocks), 1)
        clues = _ranks(means[:-1]).astype(np.int16)
        return cls(clues, _unexplained_shape(means[-1:], clues).item() if means.shape[1] >= _FEWEST_BLOCKS else np.nan)

    def of_blocks(self, chosen: Array) -> "Noise":
        return self if chosen.all() else Noise(_ranks(self.clues[:, chosen]), self.shape)


@dataclass(frozen=True)
class Tails:
    """At each point: how much to widen the loss's sampling error, and whether no widening would do."""

    widening: Array
    is_heavy: Array


def judge_tails(losses: Array, noise: Noise | None) -> Tails:
    """`losses` (points, blocks) are each block's mean."""
    blocks = losses.shape[1]
    if blocks < _FEWEST_BLOCKS:
        return Tails(np.ones(len(losses)), np.zeros(len(losses), bool))
    error = 1.1 / np.sqrt(blocks // 4)  # of an estimate of ξ
    shape = unexplained = pareto_shape(losses)
    if noise is not None:
        own = _unexplained_shape(losses, noise.clues)
        unexplained = np.fmin(np.fmax(noise.shape, own - 2 * error), own + 2 * error)
    start = _NORMAL_SHAPE + 1.2 * error  # which nine normal tables in ten stay under
    allowance = 1.5 * max(error - 0.1, 0)  # under 500 blocks, chance alone would make too many normal tables heavy
    widening = np.clip(1 + _WIDENING_SLOPE * np.nan_to_num(unexplained - start), 1, _MOST_WIDENING)
    return Tails(widening, (unexplained > _HEAVY_SHAPE + allowance) | (shape > _HEAVY_IN_ANY_CASE + allowance))


def _unexplained_shape(losses: Array, clues: Array) -> Array:
    return np.minimum(pareto_shape(losses), pareto_shape(losses / _usual_size(losses, clues)))


def pareto_shape(values: Array) -> Array:
    """ξ of the highest quarter of each row of `values`, by probability-weighted moments (Hosking and Wallis, 1987).

    With a₀ the mean excess, and a₁ its mean weighted by the chance of a larger one, ξ = 2 − a₀/(a₀ − 2a₁).
    """
    count = values.shape[1] // 4
    highest = np.sort(values, axis=1)[:, -count - 1 :]
    excesses, larger = highest[:, 1:] - highest[:, :1], 1 - (np.arange(1, count + 1) - 0.35) / count
    mean, weighted = excesses.mean(axis=1), excesses @ larger / count
    return 2 - mean / np.where(mean > 2 * weighted, mean - 2 * weighted, np.nan)


def _ranks(values: Array) -> Array:
    return np.argsort(np.argsort(values, axis=1), axis=1)


def _usual_size(losses: Array, clues: Array) -> Array:
    """For each block, the typical loss in its bin of the clue that is most correlated in rank with the loss."""
    blocks = losses.shape[1]
    best = np.abs((_ranks(losses) - (blocks - 1) / 2) @ clues.T).argmax(axis=1)
    bins = clues[best].astype(int) * _BINS // blocks + _BINS * np.arange(len(losses))[:, None]
    # The mean of the roots, squared, which the tail itself hardly moves.
    sizes = np.bincount(bins.ravel(), np.sqrt(np.abs(losses)).ravel()) / np.bincount(bins.ravel())
    return np.maximum(sizes[bins] ** 2, 1e-300)
