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


@dataclass(frozen=True)
class Stopping:
    rtol: float
    rounds: int | None
    max_rounds: int | None

    def most_rounds(self, experiment: Experiment) -> Array:
        """By default, few go where no number of them would do."""
        if self.max_rounds is not None:
            return np.full(len(experiment), self.max_rounds)
        return np.where(experiment.distance_from_threshold() <= WILD, FEWEST_ROUNDS, experiment.affordable_rounds())

    def rounds_needed(self, experiment: Experiment, tally: Tally) -> Array:
        """How many rounds would meet `rtol`, at the spread seen so far; none where a fit diverged."""
        test = tally.means["test"]
        scales = {"test": test}
        if "variance" in tally.means:
            bias = "bias2" if "bias2" in tally.means else "bias2_plus_noise"
            scales |= {"variance": test, bias: test - tally.means["variance"]}
        # An exact fit leaves errors of about 10⁻³⁰, whose relative scatter is only rounding.
        floor = 1e-14 * tally.means.get("baseline", experiment.powers.sum(axis=1)) + 1e-150
        needs = [(tally.spread(name) / np.maximum(self.rtol * scale, floor)) ** 2 for name, scale in scales.items()]
        return np.nan_to_num(np.max(needs, axis=0), posinf=1e300)

    def longer_pilot(self, experiment: Experiment, pilot: Tally) -> Array:
        """A point that will take many rounds is worth a surer estimate of how many."""
        needed, most = self.rounds_needed(experiment, pilot), self.most_rounds(experiment)
        longer = np.minimum(np.maximum(np.minimum(needed / 2, 12), needed / 6), most / 4)
        return np.where(needed < 5 * most, longer, 0).clip(PILOT_ROUNDS, 100).astype(int)

    def plan(self, experiment: Experiment, pilot: Tally) -> Array:
        margin = 1 + 1.5 * np.sqrt(2 / (pilot.rounds - 1))  # in standard errors of the pilot's variance
        wanted = np.maximum(np.ceil(margin * self.rounds_needed(experiment, pilot)), FEWEST_ROUNDS)
        return np.minimum(wanted, self.most_rounds(experiment)).astype(int)
