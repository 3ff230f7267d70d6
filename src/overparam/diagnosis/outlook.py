"""Would more rows help? The forecast for a larger table, and the rows that a given error would need."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from overparam.diagnosis.changes import Change
from overparam.diagnosis.estimates import Estimate, Units, plain
from overparam.experiments.planning import Entry
from overparam.forecasts.extrapolation import FARTHEST, Trend
from overparam.problem.status import status_names
from overparam.sources.table.data import Data

MULTIPLES = (2, 5, 10)
_GOALS = (0.05, 0.2)  # shares of the loss to be rid of, for which the rows are always given


@dataclass(frozen=True)
class Outlook:
    """The forecast beyond the trend's table. A larger table is taken to be cross-validated as this one was."""

    trend: Trend

    @property
    def forecast(self) -> xr.Dataset:
        """As a line from the largest size that was measured."""
        sizes = np.rint(self.trend.samples * np.geomspace(1, FARTHEST, 25))
        variables, status = self.trend.at(sizes)
        coordinates = {"samples": sizes, "status": ("samples", status_names(status))}
        return xr.Dataset({name: ("samples", values) for name, values in variables.items()}, coordinates)

    def _change(self, multiple: int) -> Change:
        ratio, error = (part.item() for part in self.trend.ratio(np.array([multiple * self.trend.samples])))
        test = Estimate(
            self.trend.test * ratio, self.trend.at(np.array([multiple * self.trend.samples]))[0]["test_se"].item()
        )
        times = "twice" if multiple == 2 else f"{multiple} times"
        action = f"getting {times} as many rows ({multiple * self.trend.rows:,})"
        return Change(
            action,
            test,
            Estimate(1 - ratio, error),
            f"# collect {(multiple - 1) * self.trend.rows:,} more rows",
            forecast=True,
        )

    def as_change(self, samples: int) -> Change | None:
        """Doubling the table, if the model in hand is the one of that many `samples` that uses all of it."""
        return self._change(MULTIPLES[0]) if samples == self.trend.samples and not self.trend.doubt else None

    def rows_needed(self, loss: float) -> str:
        """In words, with the range that the forecast's interval allows."""
        if loss >= self.trend.test:
            return "the rows in hand are enough"
        if self.trend.doubt:
            return "this table cannot tell how many rows that would need"
        multiples = np.geomspace(1, FARTHEST, 200)
        ratio, error = self.trend.ratio(multiples * self.trend.samples)
        bounds = [self.trend.test * ratio * np.exp(sign * 2 * error / ratio) for sign in (-1, 0, 1)]
        reached = [multiples[bound <= loss] * self.trend.rows for bound in bounds]
        fewest, likely, most = (plain(rows[0], 2) if len(rows) else "" for rows in reached)
        farthest = f"{FARTHEST * self.trend.rows:,}"
        if not likely:
            return f"more than {farthest} rows" + (
                f", most likely, and at least {fewest}" if fewest else ", if any number would do"
            )
        return f"about {likely} rows ({fewest} to {most or f'over {farthest}'})"

    def in_words(self, units: Units) -> list[str]:
        if self.trend.doubt:
            return [f"This table cannot tell what more rows would do: {self.trend.doubt}."]
        lines = []
        for multiple in MULTIPLES:
            change = self._change(multiple)
            after = f"{units.shown} {units.value(change.test.value)}"
            amount = Estimate(-change.gain.value, change.gain.se).percent("+")
            lines.append(
                f"{multiple} times the rows ({multiple * self.trend.rows:,}): {after}, "
                f"which changes the {units.loss} by {amount}.{' That may be no gain at all.' * (not change.helps)}"
            )
        for goal in _GOALS:
            loss = (1 - goal) * self.trend.test
            after = f"{units.shown} {units.value(loss)}"
            lines.append(f"A {units.loss} that is {goal:.0%} lower ({after}) needs {self.rows_needed(loss)}.")
        return lines

    def as_records(self) -> list[dict[str, Any]]:
        variables, status = self.trend.at(self.trend.samples * np.array(MULTIPLES))
        names = status_names(status).tolist()
        return [
            {
                "rows": multiple * self.trend.rows,
                **{name: values[place] for name, values in variables.items()},
                "status": names[place],
            }
            for place, multiple in enumerate(MULTIPLES)
        ]


def outlook_for(entry: Entry, data: Data, curve: xr.Dataset) -> Outlook:
    trend = Trend.of(curve, data.rows)
    can_peak = "capacity" in curve.coords and entry.ridge != "best"
    if can_peak and trend.samples / 3 < float(curve.capacity.max()) < 2 * FARTHEST * trend.samples:
        doubt = "the interpolation threshold is near the sizes to be forecast, and the error peaks there"
        trend = replace(trend, doubt=doubt)
    return Outlook(trend)
