"""What a change to the model would gain, with an error that is paired and that no choice has flattered."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from overparam.diagnosis.estimates import Estimate, Units
from overparam.experiments.uncertainty import estimate
from overparam.forecasts.learning_curve import Measured
from overparam.sources.table.block_effects import pooled

_WORTH_IT = 0.01  # of the error: a smaller gain is not worth anyone's trouble, however sure
_PARTS = 8  # of the table, each of which judges the choice that the others make
_DOUBTS = ("heavy_tailed", "out_of_range", "diverged")


@dataclass(frozen=True)
class Change:
    """Something that could be done.

    Attributes:
        action: What, in words.
        test: The test error after it.
        gain: The share of today's error that it would remove.
        code: The line of Python that does it.
        option: The command line's words for it, if it has any.
        forecast: Whether it was forecast, and not measured.
        erratic: Whether a few rows or rare fits rule the error after it, though not before.
        sureness: How many standard errors a gain must reach. It grows with the number of changes that were tried.
        scores: What it would add to each score that was asked for.
    """

    action: str
    test: Estimate
    gain: Estimate
    code: str = ""
    option: str = ""
    forecast: bool = False
    erratic: bool = False
    sureness: float = 2.0
    scores: Mapping[str, Estimate] = field(default_factory=dict)

    @property
    def helps(self) -> bool:
        return not self.erratic and self.gain.value > max(self.sureness * self.gain.se, _WORTH_IT)

    @property
    def harms(self) -> bool:
        """Judged by the logarithm of after/before, since a large ratio has a large error however sure it is."""
        if (ratio := 1 - self.gain.value) <= 1 + _WORTH_IT:
            return False
        return bool(self.erratic or np.log(ratio) > 2 * self.gain.se / ratio)

    @property
    def outcome(self) -> str:
        """ "helps", "harms", "makes little difference", or "cannot tell"."""
        if self.helps or self.harms:
            return "helps" if self.helps else "harms"
        is_small = abs(self.gain.value) + 2 * self.gain.se < 3 * _WORTH_IT and not self.erratic
        return "makes little difference" if is_small else "cannot tell"

    def effect(self, units: Units | None = None) -> str:
        """What it would do, in words that follow the action's."""
        loss, change = units.loss if units else "error", Estimate(-self.gain.value, self.gain.se).percent("+")
        if self.erratic and self.harms:
            return "would make the error erratic, and at times far higher"
        if self.helps or self.harms:
            after = f" ({units.shown} {units.value(self.test.value)})" if units else ""
            return f"would {'lower' if self.helps else 'raise'} the {loss} by {self.gain.percent()}{after}"
        if self.outcome == "cannot tell":
            return f"may or may not help: this table cannot tell ({change})"
        return f"would make little difference ({change})"

    def sentence(self, units: Units | None = None) -> str:
        scores = "".join(f" It changes {name} by {score}." for name, score in self.scores.items())
        return (
            f"{self.action[0].upper()}{self.action[1:]} {self.effect(units)}{', by forecast' * self.forecast}.{scores}"
        )

    def __str__(self) -> str:
        return self.sentence()


def measured_change(action: str, before: Measured, after: Measured, place: int, scorers: Iterable[str]) -> Change:
    """From the model as it stands to one point of another run, which had the same rounds and the `scorers`.

    The gain is 1 − after/before. To first order its error is that of the paired difference after − ratio·before, over
    before. If the run had several points and this is the best, the gain is lessened by what choosing it added.
    """
    old, new = before.value("test"), after.value("test", place)
    error = estimate("test", [after.term(place), before.term(factor=-new / old)]).se.item()
    new += _flattery(after, place)
    status = after.result.status.values.ravel()[place]
    scores = {}
    for name in scorers:
        found = estimate(name, [after.term(place), before.term(factor=-1.0)])
        scores[name] = Estimate(found.value.item(), found.se.item())
    test, gain = Estimate(new, after.value("test_se", place)), Estimate(1 - new / old, error / old)
    erratic = status in _DOUBTS and before.result.status.item() != status
    return Change(action, test, gain, erratic=erratic, scores=scores)


def _flattery(run: Measured, chosen: int) -> float:
    """How much too low the least of a run's test errors is, by cross-validating the choice itself.

    Each part of the table is scored at the point that does best on the other parts.
    """
    if (points := run.result.test.size) == 1:
        return 0.0
    term = run.measurement.term(np.arange(points), 1.0)
    by_part = pooled(term.ledger.by_block("test", term.points).mean(axis=0), _PARTS)  # type: ignore[union-attr]
    by_part = np.nan_to_num(by_part, nan=np.inf, posinf=np.inf)
    with np.errstate(invalid="ignore"):
        choices = np.nan_to_num(by_part.sum(axis=1, keepdims=True) - by_part, nan=np.inf).argmin(axis=0)
    return max(float(by_part[choices, np.arange(by_part.shape[1])].sum() - by_part[chosen].sum()), 0.0)
