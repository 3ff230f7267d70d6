"""What `diagnose` finds, and the words for it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from overparam.sources.table.data import Data


@dataclass(frozen=True)
class Estimate:
    value: float
    se: float

    def __str__(self) -> str:
        """The value ± two standard errors, to the digits that those allow."""
        if not 0 < self.se < np.inf:
            return f"{self.value:.3g}"
        step = int(np.floor(np.log10(max(2 * self.se, 1e-4 * abs(self.value))))) - 1
        if -6 <= step < 3:
            return f"{round(self.value, -step):,.{max(0, -step)}f} ± {round(2 * self.se, -step):,.{max(0, -step)}f}"
        exponent = int(np.floor(np.log10(max(abs(self.value), 2 * self.se))))
        digits = max(0, exponent - step)
        return f"({self.value / 10.0**exponent:.{digits}f} ± {2 * self.se / 10.0**exponent:.{digits}f})e{exponent}"

    def percent(self) -> str:
        return f"{abs(self.value):.0%} ± {max(2 * self.se, 0.01):.0%}"


@dataclass(frozen=True)
class Change:
    """Something that could be done, the test error after it, and the share of today's error that it would remove."""

    action: str
    test: Estimate
    gain: Estimate
    forecast: bool = False
    erratic: bool = False  # whether rare fits rule the error after it

    @property
    def helps(self) -> bool:
        return self.gain.value > max(2 * self.gain.se, 0.01)

    def __str__(self) -> str:
        if self.erratic and self.gain.value < 0:
            effect = "make the error erratic, and at times far higher"
        elif abs(self.gain.value) > max(2 * self.gain.se, 0.01):
            effect = f"{'lower' if self.helps else 'raise'} the error by {self.gain.percent()}, to {self.test}"
        else:
            effect = f"make no clear difference ({-self.gain.value:+.0%} ± {max(2 * self.gain.se, 0.01):.0%})"
        return f"{self.action[0].upper()}{self.action[1:]} would {effect}{' (forecast)' * self.forecast}."


@dataclass(frozen=True)
class Diagnosis:
    """Whether a model's error on a table is bias or variance, and what would help. `print` it for the words.

    Attributes:
        point: The measurement of the model as it stands.
        changes: What other choices would gain: measured, or forecast where refits confirmed the forecast.
        curves: By the name of what is swept, a measurement and, if there is one, a forecast.
        fit: One fit of a built-in student, for its spectrum.
    """

    data: Data
    model: str
    point: xr.Dataset
    changes: list[Change]
    curves: dict[str, list[xr.Dataset]]
    best_ridge: Estimate | None = None
    fit: Any = None

    def estimate(self, name: str) -> Estimate:
        return Estimate(float(self.point[name]), float(self.point[f"{name}_se"]))

    @property
    def variance_share(self) -> Estimate:
        """The part of the test error that is variance. Its error takes the two parts' to be independent."""
        variance, rest = self.estimate("variance"), self.estimate("bias2_plus_noise")
        total = variance.value + rest.value + 1e-300
        return Estimate(
            min(variance.value / total, 1), np.hypot(variance.se * rest.value, rest.se * variance.value) / total / total
        )

    @property
    def verdict(self) -> str:
        """ "variance" if that is most of the error, "bias" if bias² + noise is over two thirds of it, else "mixed"."""
        share = self.variance_share
        if share.value - share.se > 0.5 or share.value > 0.75:
            return "variance"
        return "bias" if share.value + share.se < 1 / 3 else "mixed"

    @property
    def headline(self) -> str:
        if self.point.test <= 1e-20 * self.point.baseline:
            return "The model fits this table exactly."
        return {
            "variance": "The error is mostly variance: the model follows the accidents of its training rows.",
            "bias": "The error is mostly bias and noise: any training set would lead to much the same mistakes.",
            "mixed": "The error is part variance, and part bias and noise.",
        }[self.verdict]

    @property
    def findings(self) -> list[str]:
        point, samples = self.point, int(self.point.samples)
        ratio = float(point.test / (point.baseline + 1e-300))
        found = [
            f"Trained on {samples:,} rows, {self.model} has a mean squared error of {self.estimate('test')} on new "
            f"rows: {ratio:.0%} of the error of predicting the mean. "
            f"On its training rows it has {self.estimate('train')}."
        ]
        if "error_rate" in point:
            found.append(f"It gives the wrong class to {self.estimate('error_rate').percent()} of new rows.")
        found.append(
            f"Variance is {self.estimate('variance')}, or {self.variance_share.percent()} of the error. The rest, "
            f"{self.estimate('bias2_plus_noise')}, is bias² and noise together. One table cannot tell those two "
            "apart: another model, or other columns, may remove some of it."
        )
        if "capacity" in point.coords:
            found.append(self._threshold(float(point.capacity), samples))
        if self.best_ridge is not None:
            found.append(f"The best ridge, chosen by leaving one row out at a time, is {self.best_ridge}.")
        if (status := point.status.item()) not in ("ok", "capped"):
            found.append(f"These numbers are rough, as their status is {status.replace('_', ' ')}.")
        return found

    def _threshold(self, capacity: float, samples: int) -> str:
        load = capacity / samples
        if load == np.inf:
            return "At infinite width the model is as far past the interpolation threshold as it can be."
        if 2 / 3 <= load <= 1.5:
            place = "near the interpolation threshold, where the variance peaks unless a ridge holds it down"
        else:
            place = f"{'past' if load > 1 else 'short of'} the interpolation threshold, and clear of the peak there"
        return f"The model can fit {capacity:,.0f} rows exactly, {load:.2g} times its training set. So it is {place}."

    @property
    def advice(self) -> str:
        best = max(
            (change for change in self.changes if change.helps), key=lambda change: change.gain.value, default=None
        )
        if best is None:
            return "None of the changes tried clearly helps. Look to other columns, or to another kind of model."
        return f"Of the changes tried, the one that helps most is {best.action}."

    def __str__(self) -> str:
        lines = [self.headline, "", *self.findings, "", *(f"- {change}" for change in self.changes), self.advice]
        cautions = [f"Caution: {caution}" for caution in self.data.cautions]
        return "\n".join(
            [*lines, "", *cautions, "± is two standard errors, and includes the chance of which rows the table holds."]
        )

    __repr__ = __str__
