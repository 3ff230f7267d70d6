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
from overparam.sources.source import ENOUGH_ROUNDS, FEWEST_ROUNDS
from overparam.students.student import NO_VARIANCE

FOR_CURVE = "curve"
"""The `rtol` that asks for as much precision as a curve needs: most where the error is least."""
_FINEST, _COARSEST = 0.02, 0.1  # about the width of a line on a plot, and of a marker on a logarithmic one

MOST_ROUNDS = 10**7
"""So many of the smallest problem take hours, and leave under a thousandth of one round's error."""

PILOT_ROUNDS = 4
_PILOT_DOUBT = 4
"""A point gets under `ENOUGH_ROUNDS` only if those are this many times its need. One short pilot in 18 is so far
off that they would then be under half of what it takes."""


@dataclass(frozen=True)
class Stopping:
    rtol: float | str = 0.01
    rounds: int | None = None
    max_rounds: int | None = None

    @classmethod
    def of(cls, rtol: Any, rounds: Any, max_rounds: Any) -> "Stopping":
        """From a user's arguments."""
        is_for_curve = isinstance(rtol, str) and rtol == FOR_CURVE
        if not (is_for_curve or (isinstance(rtol, Real) and 0 < float(rtol) < np.inf)):
            raise InputError(f"rtol={rtol!r}, but it must be a positive number, such as 0.01, or {FOR_CURVE!r}.")
        return cls(
            rtol if is_for_curve else float(rtol),
            None if rounds is None else whole_number("rounds", rounds, 2, MOST_ROUNDS),
            None if max_rounds is None else min(whole_number("max_rounds", max_rounds, 2), MOST_ROUNDS),
        )

    def affordable(self, experiment: Experiment) -> Array:
        if self.max_rounds is None:
            return experiment.fitter.affordable_rounds()
        return np.full(len(experiment), self.max_rounds)

    def fewest_rounds(self, experiment: Experiment) -> int:
        """A table's errors allow for few rounds in any case, but they are steadier with more."""
        is_rough = self.rtol == FOR_CURVE and experiment.sampler.is_finite
        return FEWEST_ROUNDS if is_rough else experiment.sampler.fewest_rounds

    def most_rounds(self, experiment: Experiment) -> Array:
        """By default, few go where no number of them would do."""
        is_hopeless = (experiment.fitter.distance_from_threshold() <= NO_VARIANCE) & (self.max_rounds is None)
        return np.where(is_hopeless, self.fewest_rounds(experiment), self.affordable(experiment))

    def rounds_needed(self, experiment: Experiment, ledger: Ledger) -> Array:
        """How many rounds would meet `rtol`, at the spread seen so far; none where a fit diverged."""
        # An exact fit leaves errors of about 10⁻³⁰, whose relative scatter is only rounding.
        floor = 1e-14 * experiment.sampler.label_power(ledger) + 1e-150
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            needs = [(ledger.spread(name) / np.maximum(aim, floor)) ** 2 for name, aim in self._aims(ledger).items()]
        return np.nan_to_num(np.max(needs, axis=0), posinf=1e300)

    def _aims(self, ledger: Ledger) -> dict[str, Array]:
        """The Monte Carlo error that is wanted in each quantity."""
        test, split = ledger.means["test"], ("variance", "bias2" if "bias2" in ledger.means else "bias2_plus_noise")
        if isinstance(self.rtol, str):
            aim = test * np.fmin(_FINEST * test / np.fmin.reduce(test), _COARSEST)
            return {name: aim for name in ("test", *split) if name in ledger.means}
        scales = {"test": test}
        if "variance" in ledger.means:
            scales |= dict(zip(split, (test, test - ledger.means["variance"]), strict=True))
        return {name: self.rtol * size for name, size in scales.items()}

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
        needed = self.rounds_needed(experiment, pilot)
        usual = np.clip(_PILOT_DOUBT * needed, self.fewest_rounds(experiment), ENOUGH_ROUNDS)
        wanted = np.ceil(np.maximum(margin * needed, experiment.sampler.steady_rounds or usual))
        return np.minimum(wanted, self.most_rounds(experiment)).astype(int)
