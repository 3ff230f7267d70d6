"""Measurements of one model on a table, and of it with one thing changed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from overparam.diagnosis.findings import Change, Diagnosis, Estimate
from overparam.errors import InputError
from overparam.experiments.measurement import Measurement, Settings
from overparam.experiments.planning import Entry
from overparam.experiments.results import Study
from overparam.experiments.stopping import Stopping
from overparam.experiments.uncertainty import estimate
from overparam.forecasts.checked import can_forecast, forecast_on_table
from overparam.problem.grid import around_threshold, is_sweep
from overparam.problem.ridges import BEST
from overparam.problem.streams import Stream
from overparam.sources.source import Question
from overparam.sources.table.data import Data
from overparam.students.arguments import parse_grid
from overparam.students.ridge import BuiltIn, RandomFeatures
from overparam.students.single_fit import fit_once
from overparam.students.student import Student


@dataclass(frozen=True)
class _Sweep:
    """One argument swept, or none. Sweeps with one seed and as many rounds have the same draws, and can be paired."""

    measurement: Measurement
    result: xr.Dataset

    def place(self, **label: Any) -> int:
        return next((self.result[name].values.tolist().index(value) for name, value in label.items()), 0)


class _Trials:
    """The model at its `setting`, and changes to it."""

    def __init__(self, student: Student, data: Data, setting: dict[str, Any], settings: Settings) -> None:
        self.student, self.data, self.setting, self.settings = student, data, setting, settings
        self.point = self._run(student, setting, Stopping(max(data.useful_rtol, 0.02), max_rounds=60)).result
        samples = setting["samples"]
        self.sizes = sorted({samples, min(2 * samples, data.most_samples(1))})
        try:
            self.by_size = self.sweep(
                samples=[size for size in samples // np.array([8, 4, 2]) if size >= 8] + self.sizes
            )
        except InputError:  # an estimator may need more rows than the smaller sizes have
            self.by_size = self.sweep(samples=self.sizes)

    def _run(self, student: Student, setting: dict[str, Any], stopping: Stopping) -> _Sweep:
        study = Study([Entry(student, **setting)], self.data, Question(), replace(self.settings, stopping=stopping))
        return _Sweep(measurement := study.run(), study.tabulate(measurement))

    def sweep(self, student: Student | None = None, **changed: Any) -> _Sweep:
        """A small table leaves a round few rows to test on, so it gets more rounds."""
        rounds = int(np.clip(3e4 / self.data.rows, 10, 40))
        return self._run(student or self.student, self.setting | changed, Stopping(rounds=rounds))

    def change(self, action: str, sweep: _Sweep, place: int = 0) -> Change:
        """From the model as it stands to one point of a sweep.

        The gain is 1 − after/before. To first order its error is that of the paired difference after − ratio·before,
        over before.
        """
        here = self.by_size.place(samples=self.setting["samples"])
        after, before = (one.result.test.values.ravel()[at] for one, at in ((sweep, place), (self.by_size, here)))
        rounding = 1e-20 * float(self.point.baseline) + 1e-300  # two exact fits are equal
        ratio = (after + rounding) / (before + rounding)
        terms = [
            sweep.measurement.term(np.array([place]), 1.0),
            self.by_size.measurement.term(np.array([here]), -ratio),
        ]
        gain = Estimate(1 - ratio, estimate("test", terms).se.item() / (before + rounding))
        test = Estimate(after, sweep.result.test_se.values.ravel()[place])
        return Change(action, test, gain, erratic=sweep.result.status.values.ravel()[place] == "heavy_tailed")


def diagnose_model(
    student: Student, data: Data, setting: dict[str, Any], params: Mapping[str, Any], settings: Settings
) -> Diagnosis:
    """`setting` holds the samples and, if the student has them, its width and ridge."""
    trials, samples = _Trials(student, data, setting, settings), setting["samples"]
    curves, more = {"samples": [trials.by_size.result]}, trials.sizes[-1]
    action = f"training on {more:,} rows" + (" (twice as many)" if more == 2 * samples else "")
    changes = [trials.change(action, trials.by_size, trials.by_size.place(samples=more))]
    for name, values in params.items():
        swept = trials.sweep(student.sweeping({name: values if is_sweep(values) else [values]}))
        curves[f"param_{name}"], best = [swept.result], int(swept.result.test.values.argmin())
        value = swept.result[f"param_{name}"].values[best]
        changes.append(trials.change(f"setting {name} = {value} (the best tried)", swept, best))
    model = repr(student) + "".join(f", {name} {value}" for name, value in setting.items() if name != "samples")
    if not student.layers_for_theory:
        return Diagnosis(data, model + ("," if len(setting) > 1 else ""), trials.point, changes, curves)
    return _with_width_and_ridge(trials, model + ",", changes, curves)


def _with_width_and_ridge(
    trials: _Trials, model: str, changes: list[Change], curves: dict[str, list[xr.Dataset]]
) -> Diagnosis:
    student: Any = trials.student
    data, (samples, width, ridge), tuned = trials.data, trials.setting.values(), trials.point
    if ridge != "best":
        changes.append(trials.change("the best ridge", sweep := trials.sweep(ridge="best")))
        tuned = sweep.result
    if student.width_counts_columns:
        widths = np.unique(np.r_[np.geomspace(1, data.features, 8).round(), width]).astype(int)
        richer = trials.sweep(RandomFeatures(), width=4 * samples, ridge="best")
        changes.append(trials.change(f"a wider model ({4 * samples:,} ReLU features, at their best ridge)", richer))
    else:
        crossing = samples / student.rank(data.features, 1)
        wider = [width, 4 * width] if width < np.inf else []
        widths = np.unique([*around_threshold(crossing)[::2], *wider]).astype(int)
    by_width = trials.sweep(width=widths)
    curves["width"] = [by_width.result]
    if not student.width_counts_columns and width < np.inf:
        action = f"a model four times as wide ({4 * width:,})"
        changes.append(trials.change(action, by_width, by_width.place(width=4 * width)))
    middle = float(tuned.best_ridge) or 1e-3 * float(np.mean(data.matrix[:1000] ** 2)) * data.features
    ridges = float(f"{middle:.0e}") * 10.0 ** np.arange(-3, 3.1, 0.5)
    curves["ridge"] = [trials.sweep(ridge=ridges).result]

    if can_forecast(data):
        smallest = curves["samples"][0].samples[0].item()
        sizes = np.unique([*np.geomspace(smallest, 2 * data.rows, 14).round(), samples, data.rows]).astype(int)
        forecasts = _forecasts(student, trials, {"samples": sizes, "width": widths, "ridge": ridges})
        for name, line in forecasts.items():
            curves[name].insert(0, line)
        line = forecasts["samples"]
        for action, rows, before in (
            (f"training on all {data.rows:,} rows", data.rows, samples),
            ("doubling the table after that", 2 * data.rows, data.rows),
        ):
            if (line.status.sel(samples=[samples, data.rows, rows]) == "ok").all():
                changes.append(_forecast_change(action, line.sel(samples=rows), line.sel(samples=before)))
    point = {"samples": samples, "features": data.features, "width": width, "ridge": BEST if ridge == "best" else ridge}
    one = fit_once(student, data, point, Stream(trials.settings.seed) / "fit")
    best_ridge = Estimate(float(tuned.best_ridge), float(tuned.best_ridge_se))
    return Diagnosis(data, model, trials.point, changes, curves, best_ridge, one)


def _forecast_change(action: str, after: xr.Dataset, before: xr.Dataset) -> Change:
    """More rows remove variance above all, so the gain is as uncertain, in proportion, as the variance's share is."""
    floor = 1e-20 * float(before.baseline) + 1e-300
    gain = 1 - float((after.test + floor) / (before.test + floor))
    share_error = np.hypot(before.variance_se / (before.variance + floor), before.test_se / (before.test + floor))
    test = Estimate(float(after.test), float(after.test_se))
    return Change(action, test, Estimate(gain, abs(gain) * float(share_error)), forecast=True)


def _forecasts(student: BuiltIn, trials: _Trials, sweeps: dict[str, Any]) -> dict[str, xr.Dataset]:
    """All the sweeps in one call, so that they share their pilots and their checks."""
    setting = trials.setting
    points = [setting | {name: value} for name, values in sweeps.items() for value in values]
    columns: dict[str, Any] = {
        name: xr.DataArray(np.array([point[name] for point in points], dtype=object), dims="point") for name in setting
    }
    grid = parse_grid(student, trials.data, features=None, **columns, whole=False)
    whole, lines, start = forecast_on_table(student, trials.data, grid, None, trials.settings.seed), {}, 0
    for name, values in sweeps.items():
        line = whole.isel(point=slice(start, start := start + len(values))).drop_vars(list(setting))
        lines[name] = line.assign_coords(setting | {name: ("point", values)}).swap_dims(point=name)
    return lines
