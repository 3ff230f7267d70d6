"""How many rounds each point gets.

A pilot fixes the number, and is then thrown away. Stopping when the running error looked small would bias the
mean, since a run of low values also has a low spread.
"""

from dataclasses import dataclass

import numpy as np

from overparam.experiments.experiment import WILD, Experiment
from overparam.experiments.tally import Tally
from overparam.numerics import Array

PILOT_ROUNDS = 4
FEWEST_ROUNDS = 20
"""With fewer, two standard errors would cover the truth less than 94% of the time."""

_WORK_A_POINT = 8e10


@dataclass(frozen=True)
class Stopping:
    rtol: float
    rounds: int | None
    max_rounds: int | None

    def most_rounds(self, experiment: Experiment) -> Array:
        """By default, as many as fit a fixed amount of arithmetic; few where no number of them would do."""
        if self.max_rounds is not None:
            return np.full(len(experiment.widths), self.max_rounds)
        affordable = np.clip(_WORK_A_POINT / experiment.work(), 2 * FEWEST_ROUNDS, 10_000).astype(int)
        return np.where(experiment.distance_from_threshold() <= WILD, FEWEST_ROUNDS, affordable)

    def rounds_needed(self, tally: Tally) -> Array:
        """How many rounds would meet `rtol`, at the spread seen so far."""
        test = tally.means["test"]
        scales = {"test": test}
        if "variance" in tally.means:
            bias = "bias2" if "bias2" in tally.means else "bias2_plus_noise"
            scales |= {"variance": test, bias: test - tally.means["variance"]}
        # An exact fit leaves errors of about 10⁻³⁰, whose relative scatter is only rounding.
        floor = 1e-14 * tally.means.get("baseline", tally.means["weight_norm2"] / 1e4) + 1e-150
        return np.max(
            [(tally.spread(name) / np.maximum(self.rtol * scale, floor)) ** 2 for name, scale in scales.items()], axis=0
        )

    def longer_pilot(self, pilot: Tally, most: Array) -> Array:
        """A point that will take many rounds is worth a surer estimate of how many."""
        needed = self.rounds_needed(pilot)
        longer = np.minimum(np.maximum(np.minimum(needed / 2, 12), needed / 6), most / 4)
        return np.where(needed < 5 * most, longer, 0).clip(PILOT_ROUNDS, 100).astype(int)

    def plan(self, pilot: Tally, most: Array) -> Array:
        margin = 1 + 1.5 * np.sqrt(2 / (pilot.rounds - 1))  # in standard errors of the pilot's variance
        return np.minimum(np.maximum(np.ceil(margin * self.rounds_needed(pilot)), FEWEST_ROUNDS), most).astype(int)
