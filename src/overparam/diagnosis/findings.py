"""What `diagnose` finds, and the words for it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import entr

from overparam.diagnosis.changes import Change
from overparam.diagnosis.estimates import Estimate, Units, plain
from overparam.diagnosis.outlook import Outlook
from overparam.diagnosis.slices import Slice
from overparam.problem.results import record_of
from overparam.problem.status import DOUBTS, Status
from overparam.sources.table.data import Data

_EXACT = 1e-10  # of the error of guessing: an RMSE of a hundred-thousandth of the target's spread


def is_exact(point: xr.Dataset) -> bool:
    return bool(point.test <= _EXACT * point.baseline)


@dataclass(frozen=True)
class Metric:
    """One measure of the model on new rows, beside what guessing without the inputs would score, if that is known."""

    name: str
    value: str
    guessing: str = ""


@dataclass(frozen=True)
class Diagnosis:
    """What limits a model on a table, and what would help. `print` it for the words.

    Attributes:
        point: The measurement of the model as it stands, by cross-validation.
        changes: What other choices would gain, those that help first.
        curves: By the name of what is swept, a measurement and, before it, any forecast.
        variance_share: The part of the test error that is variance, measured at `variance_samples` rows.
        rows_used: How many of the table's rows the time allowed.
        noise_bound: The noise, which no model of these columns can remove, is at most this part of the loss.
        slices: Those that were asked for, or those found to hold the most bias and the most variance.
        worst_rows: For "bias" and "variance", the labels of the rows with the most, and how many times the mean it is.
        outlook: The forecast for more rows.
        not_tried: Changes that were left out, and why.
        chosen_from: The models of which this was the best, if none was given.
        fit: One fit of a built-in student, for its spectrum.
    """

    data: Data
    model: str
    point: xr.Dataset
    changes: list[Change]
    curves: dict[str, list[xr.Dataset]]
    variance_share: Estimate
    variance_samples: int
    rows_used: int
    noise_bound: float
    slices: Sequence[Slice]
    worst_rows: dict[str, list[tuple[Any, float]]]
    outlook: Outlook | None
    not_tried: Sequence[str]
    chosen_from: Sequence[str]
    best_ridge: Estimate | None = None
    fit: Any = None

    def estimate(self, name: str) -> Estimate:
        return Estimate(float(self.point[name]), float(self.point[f"{name}_se"]))

    @property
    def units(self) -> Units:
        return Units.of(record_of(self.point)["loss"], self.data.classes is not None)

    @property
    def verdict(self) -> str:
        """ "variance" if that is most of the error, "bias" if bias² + noise is over two thirds of it, else "mixed"."""
        share = self.variance_share
        if share.value - share.se > 0.5 or share.value > 0.75:
            return "variance"
        return "bias" if share.value + share.se < 1 / 3 else "mixed"

    @property
    def headline(self) -> str:
        test, share = self.estimate("test"), self.variance_share
        if is_exact(self.point):
            return "The model fits this table exactly."
        if self.verdict != "variance" and test.value > 0.98 * float(self.point.baseline):
            return "The model does no better than guessing without its inputs."
        if not 2 * share.se < 0.3:
            return "This table cannot tell whether the error is mostly bias or mostly variance."
        return {
            "variance": "The error is mostly variance: the model follows the accidents of its training rows.",
            "bias": "The error is mostly bias and noise: any training set would lead to much the same mistakes.",
            "mixed": "The error is part variance, and part bias and noise.",
        }[self.verdict]

    @property
    def best_change(self) -> Change | None:
        return next((change for change in self.changes if change.helps), None)

    @property
    def advice(self) -> str:
        if is_exact(self.point):
            return "No change can help. If that surprises you, look for columns that give the target away."
        if best := self.best_change:
            return f"The best action: {best.action}. That {best.effect(self.units)}{', by forecast' * best.forecast}."
        if not self.changes:
            return "No change was tried."
        if any(change.outcome == "cannot tell" for change in self.changes):
            return "This table cannot tell whether any of the changes tried would help."
        return "None of the changes tried helps."

    @property
    def metrics(self) -> list[Metric]:
        units, point, data = self.units, self.point, self.data
        found = [Metric(units.shown, str(units.estimate(self.estimate("test"))), units.value(float(point.baseline)))]
        if data.classes is not None:
            shares = np.average(data.labels, axis=0, weights=data.weights)
            found.insert(0, Metric("error rate", self.estimate("error_rate").percent(), f"{1 - shares.max():.1%}"))
            if "neg_log_loss" in point and units.loss != "log loss":
                score = self.estimate("neg_log_loss")
                found.append(Metric("log loss", str(Estimate(-score.value, score.se)), plain(entr(shares).sum())))
            if "roc_auc" in point:
                found.append(Metric("AUC", str(self.estimate("roc_auc")), "0.5"))
        others = [name for name in record_of(point)["scoring"] if name not in ("neg_log_loss", "roc_auc")]
        return found + [Metric(name, str(self.estimate(name))) for name in others]

    @property
    def method(self) -> str:
        """How the error was measured."""
        rows, samples = self.data.rows, int(self.point.samples)
        how = "by cross-validation" if self.data.times is None else "and tested on the latest rows"
        part = (
            f" The time allowed only {self.rows_used:,} of the table's {rows:,} rows." if self.rows_used < rows else ""
        )
        chosen = f" It was the best of: {'; '.join(self.chosen_from)}." if self.chosen_from else ""
        return f"The model is {self.model}, trained on {samples:,} rows {how}.{chosen}{part}"

    @property
    def split(self) -> list[str]:
        """What the error is made of."""
        if is_exact(self.point):
            return []
        units, share = self.units, self.variance_share
        source = ""
        if self.variance_samples < self.point.samples:
            source = (
                f" That share comes from pairs of separate training sets of {self.variance_samples:,} rows, "
                "the largest that the folds allow."
            )
        found = [
            f"On its own training rows its {units.shown} is {units.value(float(self.point.train))}.",
            f"Variance is {share.percent()} of the {units.loss}, and the rest is bias and noise.{source}",
            "One table cannot tell bias from noise, but noise alone accounts for at most "
            f"{units.shown} {units.value(self.noise_bound)}.",
        ]
        if (status := self.point.status.item()) not in ("ok", "capped"):
            found.append(f"These numbers are rough: {DOUBTS[Status[status]]}")
        return found

    @property
    def threshold(self) -> list[str]:
        """For a student that has one."""
        found = []
        if "capacity" in self.point.coords and self.point.capacity.notnull():
            found.append(_threshold(float(self.point.capacity), int(self.point.samples)))
        if self.best_ridge is not None:
            found.append(f"The best ridge, chosen by leaving rows out in turn, is {self.best_ridge}.")
        return found

    @property
    def findings(self) -> list[str]:
        metrics = "; ".join(
            f"{one.name} {one.value}" + (f" (guessing: {one.guessing})" if one.guessing else "") for one in self.metrics
        )
        return [self.method, f"On new rows: {metrics}.", *self.split, *self.threshold]

    def rows_needed(self, error: float) -> str:
        """How many rows would bring the error down to this, which is in the units shown: an RMSE for a quantity."""
        if self.outlook is None:
            return "The error is 0 already."
        return f"For {self.units.shown} {plain(error, 4)}: {self.outlook.rows_needed(self.units.as_loss(error))}."

    @property
    def notes(self) -> list[str]:
        """Where the model was not given quite what the table holds."""
        return record_of(self.point).get("notes", [])

    def slice_in_words(self, one: Slice) -> str:
        parts = (
            f"{one.bias.value:.1f} times the table's bias and noise, and {one.variance.value:.1f} times its variance"
        )
        return f"{one.where} ({one.rows:,} rows): {self.units.shown} {self.units.estimate(one.test)}, with {parts}."

    def rows_in_words(self, kind: str) -> str:
        name = "Lines of the file" if self.data.inputs.index.name == "line" else "Rows"
        rows = ", ".join(f"{label} ({times:,.0f}×)" for label, times in self.worst_rows[kind])
        return (
            f"{name} with the most {'bias and noise' if kind == 'bias' else kind}, and how many times the mean: {rows}."
        )

    def __str__(self) -> str:
        sections = [[self.headline, self.advice], self.findings]
        if self.changes or self.not_tried:
            changes = [
                f"- {change.sentence(self.units)}" + (f" Do: {change.code}" if change.helps and change.code else "")
                for change in self.changes
            ]
            sections.append(["What would help:", *changes, *(f"- Not tried: {reason}." for reason in self.not_tried)])
        if self.outlook:
            sections.append(["With more data:", *(f"- {line}" for line in self.outlook.in_words(self.units))])
        if self.worst_rows:
            lines = [
                *map(self.slice_in_words, self.slices),
                *(self.rows_in_words(kind) for kind, rows in self.worst_rows.items() if rows),
            ]
            sections.append(["Where the error lives:", *(f"- {line}" for line in lines)])
        footer = "± is two standard errors, and includes the chance of which rows the table holds."
        sections.append([*(f"Caution: {caution}" for caution in self.data.cautions), footer])
        return "\n\n".join("\n".join(section) for section in sections)

    __repr__ = __str__

    def as_dict(self) -> dict[str, Any]:
        """Its numbers and words, as plain values. Losses are not rooted, and each `se` is one standard error."""
        names = [str(name) for name in self.point.data_vars if f"{name}_se" in self.point]
        return {
            "overparam": record_of(self.point) | {"verb": "diagnose"},
            "model": self.model,
            "samples": int(self.point.samples),
            "rows_used": self.rows_used,
            "status": self.point.status.item(),
            "verdict": self.verdict,
            "headline": self.headline,
            "advice": self.advice,
            "point": {name: asdict(self.estimate(name)) for name in names},
            "variance_share": asdict(self.variance_share) | {"samples": self.variance_samples},
            "noise_bound": self.noise_bound,
            "changes": [asdict(change) | {"outcome": change.outcome} for change in self.changes],
            "not_tried": list(self.not_tried),
            "forecasts": self.outlook.as_records() if self.outlook else [],
            "slices": [asdict(one) for one in self.slices],
            "worst_rows": {
                kind: [{"row": str(row), "times_the_mean": times} for row, times in rows]
                for kind, rows in self.worst_rows.items()
            },
            "cautions": self.data.cautions,
        }


def _threshold(capacity: float, samples: int) -> str:
    load = capacity / samples
    if load == np.inf:
        return "At infinite width the model is as far past the interpolation threshold as it can be."
    if 2 / 3 <= load <= 1.5:
        place = "near the interpolation threshold, where the variance peaks unless a ridge holds it down"
    else:
        place = f"{'past' if load > 1 else 'short of'} the interpolation threshold, and clear of the peak there"
    return f"The model can fit {capacity:,.0f} rows exactly, {plain(load, 2)} times its training set. So it is {place}."
