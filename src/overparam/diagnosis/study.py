"""The measurements behind a diagnosis: the model at its real size, its learning curve, and changes to it."""

import time
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import ndtri

from overparam.diagnosis.budget import Budget
from overparam.diagnosis.candidates import Candidate, candidates_for, families
from overparam.diagnosis.changes import Change, measured_change
from overparam.diagnosis.estimates import Estimate
from overparam.diagnosis.findings import Diagnosis, is_exact
from overparam.diagnosis.outlook import Outlook, outlook_for
from overparam.diagnosis.slices import RowErrors
from overparam.diagnosis.threshold import threshold_study
from overparam.errors import InputError, Note
from overparam.experiments.measurement import Settings
from overparam.experiments.planning import Entry
from overparam.forecasts.learning_curve import FOLDS, Measured, as_curve, is_cheap, rounds_for, smaller_sizes
from overparam.sources.source import Question
from overparam.sources.table.data import Data

_FITS = 10  # at the least, for the model and for each change; a cheap student on a small table gets three times as many
_CLASS_ROWS = 2 * FOLDS  # of the rarest class, for scores that need it in every fold


@dataclass(frozen=True)
class Request:
    """What `diagnose` was asked, beside the model and the table."""

    question: Question
    params: Mapping[str, Any]
    by: Sequence[Any]
    actions: bool
    settings: Settings
    budget: Budget


class Study:
    """`data` is the table that is measured, and `whole` the one that it may be a part of.

    With no `entry`, the usual families are measured at that many `samples`, and the best is taken.
    """

    def __init__(self, entry: Entry | None, samples: int, data: Data, whole: Data, request: Request) -> None:
        self.data, self.whole, self.request = data, whole, request
        self._rounds = rounds_for(data, samples, 3 * _FITS if is_cheap(entry, data) else _FITS)
        self._changes: list[Change] = []
        self._not_tried: list[str] = []
        self._curves: dict[str, list[xr.Dataset]] = {}
        self._rivals: dict[str, tuple[Candidate, Measured]] = {}
        self._option = ""  # what names the model on the command line, if the user did not
        began, runs = time.monotonic(), 1
        if entry is None:
            usual = families(data, samples, request.question.loss)
            self._rivals = {name: (one, self._at_full_size(one.entry)) for name, one in usual.items()}
            best = min(self._rivals, key=lambda name: np.nan_to_num(self._rivals[name][1].value("test"), nan=np.inf))
            self._tried, runs = dict(self._rivals), 2  # of which the linear one costs next to nothing
            candidate, self.model = self._rivals.pop(best)
            entry, self._option = candidate.entry, f"{candidate.option} "
        else:
            self._tried, self.model = {}, self._at_full_size(entry)
        self.entry, self._seconds = entry, (time.monotonic() - began) / runs
        self._best_ridge = _best_ridge(self.model.result)
        self._least_error = self.model.value("test") + 2 * self.model.value("test_se")

    def _at_full_size(self, entry: Entry) -> Measured:
        """For class labels, it adds the scores that people know."""
        question, data = self.request.question, self.data
        scorers = dict(question.scorers)
        if data.classes is not None and data.times is None and data.labels.sum(axis=0).min() >= _CLASS_ROWS:
            responses = entry.student.responses
            if "predict_proba" in responses and question.loss != "log":
                scorers.setdefault("neg_log_loss", "neg_log_loss")
            if "predict_proba" in responses or (responses and len(data.classes) == 2):
                scorers.setdefault("roc_auc", "roc_auc" if len(data.classes) == 2 else "roc_auc_ovr")
        question = replace(question, include=("rows",))
        try:
            return Measured.of(entry, data, replace(question, scorers=scorers), self.request.settings, self._rounds)
        except InputError:  # a fold of grouped rows may lack a class
            if scorers == question.scorers:
                raise
            return Measured.of(entry, data, question, self.request.settings, self._rounds)

    def diagnosis(self) -> Diagnosis:
        data, entry, request = self.data, self.entry, self.request
        loss_alone, settings = Question(loss=request.question.loss), request.settings
        halves, points = self.model, [self.model]
        with warnings.catch_warnings(action="ignore", category=Note):  # each has been said once
            if entry.samples > data.most_samples(2):
                half = replace(entry, samples=data.most_samples(2))
                halves = Measured.of(
                    half,
                    data,
                    replace(loss_alone, include=("rows",)),
                    settings,
                    rounds_for(data, half.samples, 2 * _FITS),
                )
            point, share = self._point(halves)
            outlook = None
            if not is_exact(point):
                points += [halves, *self._larger_sizes(), *smaller_sizes(entry, data, loss_alone, settings)]
                outlook = outlook_for(entry, data, as_curve(points))
                self._try_changes(share.value, outlook)
            threshold = threshold_study(entry, data, settings) if request.actions and request.budget.left > 10 else None
        rows = RowErrors(
            data,
            self.model.result.row_test.values,
            halves.result.row_bias2_plus_noise.values,
            halves.result.row_variance.values,
        )
        curve = [outlook.forecast, outlook.trend.curve] if outlook else [as_curve(points)]
        return Diagnosis(
            data=self.whole,
            model=_in_words(entry),
            point=point,
            changes=self._ranked(),
            curves={"samples": curve, **self._curves, **(threshold.curves if threshold else {})},
            variance_share=share,
            variance_samples=halves.samples,
            rows_used=data.rows,
            noise_bound=min(
                self._least_error, halves.value("bias2_plus_noise") + 2 * halves.value("bias2_plus_noise_se")
            ),
            slices=[] if is_exact(point) else rows.by_columns(request.by) if request.by else rows.found(),
            worst_rows={} if is_exact(point) else rows.worst_rows(),
            outlook=outlook,
            not_tried=self._not_tried,
            chosen_from=[one.action for one, _ in self._tried.values()],
            best_ridge=self._best_ridge,
            fit=threshold.fit if threshold else None,
        )

    def _point(self, halves: Measured) -> tuple[xr.Dataset, Estimate]:
        """The model's measurement, with its test error split in the proportion that two disjoint training sets show.

        Near the interpolation threshold that proportion falls fast with the size. But the noise is at least
        √(train·test), which least squares meets exactly, so the variance's share is at most what that leaves.
        """
        variance, rest = (
            Estimate(halves.value(name), halves.value(f"{name}_se")) for name in ("variance", "bias2_plus_noise")
        )
        total, point = variance.value + rest.value + 1e-300, self.model.result.drop_dims("row")
        error = np.hypot(variance.se * rest.value, rest.se * variance.value) / total / total
        share = Estimate(min(max(variance.value / total, 0), 1), error)
        if halves is self.model:
            return point, share
        test, train = self.model.value("test"), self.model.value("train")
        if self.request.question.loss == "squared" and self.data.times is None and 0 <= train < test:
            most = 1 - np.sqrt(train / test)
            if most < share.value - share.se:
                share = Estimate(most, share.se * most / share.value)
        for name, part in (("variance", share.value), ("bias2_plus_noise", 1 - share.value)):
            point[name], point[f"{name}_se"] = part * point.test, np.hypot(share.se * test, part * point.test_se)
        point = point.drop_vars(["variance_mc_se", "bias2_plus_noise_mc_se"])
        return point.assign_coords(status="ok") if point.status == "no_disjoint_sets" else point, share

    def _larger_sizes(self) -> list[Measured]:
        """If the model was asked about at less than the real size, twice that and the real size, which are changes."""
        samples, most, found = self.entry.samples, self.data.most_samples(1), []
        for size in sorted({min(2 * samples, most), most} - {samples}):
            action = f"training on {size:,} rows" + (
                " (twice as many)" if size == 2 * samples else " (all that a fold leaves)"
            )
            found.append(
                self._try(
                    Candidate(action, replace(self.entry, samples=size), f"samples={size}", f"--samples {size}", 0)
                )
            )
        return [run for run in found if run]

    def _try_changes(self, variance_share: float, outlook: Outlook) -> None:
        request = self.request
        if more_rows := outlook.as_change(self.entry.samples):
            self._changes.append(more_rows)
        for candidate, run in self._rivals.values():
            self._note(candidate, run)
        candidates = candidates_for(
            self.entry, self.data, request.question.loss, request.params, variance_share, self._tried
        )
        for candidate in candidates:
            if request.actions or candidate.parameter in request.params:
                self._try(candidate)

    def _try(self, candidate: Candidate) -> Measured | None:
        name = candidate.action.format("another value").partition(" (")[0]
        if candidate.cost * self._seconds * 1.5 > self.request.budget.left:  # the cost is only a guess
            self._not_tried.append(f"{name}, for want of time")
            return None
        try:
            run = Measured.of(candidate.entry, self.data, self.request.question, self.request.settings, self._rounds)
        except InputError as error:
            if candidate.parameter in self.request.params:
                raise
            self._not_tried.append(f"{name}, which failed ({str(error).splitlines()[0].rstrip('.')})")
            return None
        self._note(candidate, run)
        return run

    def _note(self, candidate: Candidate, run: Measured) -> None:
        if run.result.test.isnull().all():
            return
        place, texts = int(np.nanargmin(run.result.test.values)), [candidate.action, candidate.code, candidate.option]
        if name := candidate.parameter:
            value = candidate.entry.student.params[name][place]  # type: ignore[attr-defined]
            value = value.item() if isinstance(value, np.generic) else value
            texts = [text.replace("{}", repr(value) if text is candidate.code else str(value)) for text in texts]
            if name in self.request.params and run.result.test.size > 1:
                self._curves[f"param_{name}"] = [run.result]
        if texts[2] and not texts[2].startswith("--student"):
            texts[2] = self._option + texts[2]
        change = measured_change(texts[0], self.model, run, place, self.request.question.scorers)
        self._changes.append(replace(change, code=texts[1], option=texts[2]))
        if candidate.entry.student is self.entry.student:
            self._best_ridge = self._best_ridge or _best_ridge(run.result)
        if not change.erratic:
            self._least_error = min(self._least_error, change.test.value + 2 * change.test.se)

    def _ranked(self) -> list[Change]:
        """Those that help come first. Bonferroni's bound keeps the chance that any does so falsely under 2.5%."""
        sureness = max(2.0, -ndtri(0.025 / max(len(self._changes), 1)))
        changes = [replace(change, sureness=sureness) for change in self._changes]
        return sorted(changes, key=lambda change: (not change.helps, change.harms, -change.gain.value))


def _best_ridge(result: xr.Dataset) -> Estimate | None:
    return Estimate(float(result.best_ridge), float(result.best_ridge_se)) if "best_ridge" in result else None


def _in_words(entry: Entry) -> str:
    settings = [f"{name} {value}" for name in entry.student.takes if (value := vars(entry).get(name)) is not None]
    return repr(entry.student) + (f" with {' and '.join(settings)}" if settings else "")
