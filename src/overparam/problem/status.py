"""Whether a point of a result can be trusted, and if not, why."""

from collections.abc import Mapping
from enum import IntEnum
from typing import Any

import numpy as np

from overparam.numerics import Array


class Status(IntEnum):
    """Whether a point can be trusted. Where several doubts apply, the highest is shown."""

    ok = 0
    capped = 1
    no_disjoint_sets = 2
    few_fits = 3
    heavy_tailed = 4
    clipped = 5
    out_of_range = 6
    unfinished = 7
    diverged = 8
    superseded = 9
    outside_theory = 10
    failed_check = 11
    beyond_pilot = 12


OF_THE_SPLIT = (Status.no_disjoint_sets, Status.few_fits)
"""These doubt the bias and the variance, and leave the test error and the scores sound."""

DOUBTS = {
    Status.capped: "the rounds ran out before the precision asked for was met; allow more of them.",
    Status.no_disjoint_sets: "too few rows for two disjoint training sets, so there is no bias or variance.",
    Status.few_fits: "so large a variance of the log loss needs more fits, so the bias is too low. `test` is sound.",
    Status.heavy_tailed: "a few rows or rare fits rule the mean, so the value and its error are rough.",
    Status.clipped: "the model gave a true class no chance at all, so the log loss depends on where it is cut off.",
    Status.out_of_range: "a number is undefined, or too large or too small for floating point. Rescale the columns.",
    Status.unfinished: "training had not settled when its steps ran out, or the run was cut short before this point.",
    Status.diverged: "training blew up; lower the learning rate.",
    Status.superseded: "an earlier release measured these rounds in a way that has since been corrected.",
    Status.outside_theory: "the theory does not hold at these sizes.",
    Status.failed_check: "refits did not confirm the forecast.",
    Status.beyond_pilot: "the forecast needs a larger pilot.",
}
"""What each status means, for users."""


def worst(doubts: Mapping[Status, Any], points: int) -> Array:
    """Each point's status, from where each doubt applies."""
    status = np.full(points, Status.ok)
    for doubt in sorted(doubts):
        status = np.where(doubts[doubt], doubt, status)
    return status


def status_names(status: Array) -> Array:
    """The text of each status, in a type no wider than the longest that occurs."""
    if not status.any():
        return np.full(status.shape, "ok")
    return np.array([Status(code).name if np.any(status == code) else "" for code in range(status.max() + 1)])[status]
