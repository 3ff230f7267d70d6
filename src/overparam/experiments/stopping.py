"""How many rounds each point gets.

A pilot fixes the number, and is then thrown away. Stopping when the running error looked small would bias the
mean, since a run of low values also has a low spread. The exception is a round that is a whole cross-validation: it
scatters so little beside the table's own sampling error that no such bias can show, and so its first rounds are kept.
"""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from overparam.errors import InputError, whole_number
from overparam.experiments.experiment import Experiment
from overparam.experiments.ledger import Ledger
from overparam.numerics import Array
from overparam.students.student import NO_VARIANCE

PILOT_ROUNDS = 4
FEWEST_ROUNDS = 20
"""With fewer, two standard errors would cover the truth less than 94% of the time."""


@dataclass(frozen=True)
class Stopping:
    rtol: float = 0.01
    rounds: int | None = None
    max_rounds: int | None = None

    @classmethod
    def of(cls, rtol: Any, rounds: Any, max_rounds: Any) -> "Stopping":
        """From a user's arguments."""
        if not isinstance(rtol, Real) or not 0 < float(rtol) < np.inf:
            raise InputError(f"rtol={rtol!r}, but it must be a positive number, such as 0.01.")
        return cls(
            float(rtol),
            None if rounds is None else whole_number("rounds", rounds, 2),
            None if max_rounds is None else whole_number("max_rounds", max_rounds, 2),
        )

    def affordable(self, experiment: Experiment) -> Array:
        if self.max_rounds is None:
            return experiment.fitter.affordable_rounds()
        return np.full(len(experiment), self.max_rounds)

    def most_rounds(self, experiment: Experiment) -> Array:
        """By default, few go where no number of them would do."""
        is_hopeless = (experiment.fitter.distance_from_threshold() <= NO_VARIANCE) & (self.max_rounds is None)
        return np.where(is_hopeless, FEWEST_ROUNDS, self.affordable(experiment))

    def rounds_needed(self, experiment: Experiment, ledger: Ledger) -> Array:
        """How many rounds would meet `rtol`, at the spread seen so far; none where a fit diverged."""
        test = ledger.means["test"]
        scales = {"test": test}
        # An exact fit leaves errors of about 10⁻³⁰, whose relative scatter is only rounding.
        floor = 1e-14 * experiment.sampler.label_power(ledger) + 1e-150
        with np.errstate(over="ignore", invalid="ignore"):
            if "variance" in ledger.means:
                bias = "bias2" if "bias2" in ledger.means else "bias2_plus_noise"
                scales |= {"variance": test, bias: test - ledger.means["variance"]}
            needs = [(ledger.spread(name) / np.maximum(self.rtol * size, floor)) ** 2 for name, size in scales.items()]
        return np.nan_to_num(np.max(needs, axis=0), posinf=1e300)

    def first_rounds(self, experiment: Experiment) -> Array:
        """Those of the pilot, or those that are kept in its place."""
        if steady := experiment.sampler.steady_rounds:
            return np.minimum(steady, self.most_rounds(experiment))
        return np.full(len(experiment), PILOT_ROUNDS)

    def longer_pilot(self, experiment: Experiment, pilot: Ledger) -> Array:
        """A point that will take many rounds is worth a surer estimate of how many.

        The pilot grows to 12 rounds if that is under half of the need, and then to a sixth of it, but never past 100 or
        a quarter of the cap. One that needs five times the cap will get the cap whatever a longer pilot says.
        """
        needed, most = self.rounds_needed(experiment, pilot), self.most_rounds(experiment)
        longer = np.minimum(np.maximum(np.minimum(needed / 2, 12), needed / 6), most / 4)
        return np.where(needed < 5 * most, longer, 0).clip(PILOT_ROUNDS, 100).astype(int)

    def plan(self, experiment: Experiment, pilot: Ledger) -> Array:
        margin = 1 + 1.5 * np.sqrt(2 / (pilot.rounds - 1))  # in standard errors of the pilot's variance
        fewest = experiment.sampler.steady_rounds or FEWEST_ROUNDS
        wanted = np.maximum(np.ceil(margin * self.rounds_needed(experiment, pilot)), fewest)
        return np.minimum(wanted, self.most_rounds(experiment)).astype(int)
