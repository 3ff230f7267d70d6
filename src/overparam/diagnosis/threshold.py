"""For a built-in student: its errors through the threshold and along the ridge, and one fit's spectrum."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from overparam.experiments.measurement import Settings
from overparam.experiments.planning import Entry
from overparam.experiments.results import Study
from overparam.experiments.stopping import Stopping
from overparam.problem.grid import around_threshold
from overparam.problem.streams import Stream
from overparam.sources.source import Question
from overparam.sources.table.data import Data
from overparam.students.arguments import parse_grid
from overparam.students.single_fit import Fit, fit_once

_SAMPLES = 256  # at most: the sweep reaches widths of five times this, and is only a picture
_SPECTRUM_SAMPLES = 2048
_ROUNDS = 6


@dataclass(frozen=True)
class Threshold:
    curves: dict[str, list[xr.Dataset]]
    fit: Fit


def threshold_study(entry: Entry, data: Data, settings: Settings) -> Threshold | None:
    student: Any = entry.student
    if not student.layers_for_theory or student.loss == "log":
        return None
    small = replace(entry, samples=min(entry.samples, _SAMPLES, data.most_samples(2)))

    def sweep(**changed: Any) -> xr.Dataset:
        return Study(
            [replace(small, **changed)], data, Question(), replace(settings, stopping=Stopping(rounds=_ROUNDS))
        ).result()

    if "width" not in student.takes:
        widths = np.empty(0)
    elif student.width_counts_columns:
        widths = np.unique(np.geomspace(1, data.features, 8).round()).astype(int)
    else:
        widths = around_threshold(small.samples / student.rank(data.features, 1))[::2]
    curves = {"width": [sweep(width=widths, ridge=0)]} if len(widths) > 1 else {}
    middle = float(sweep(ridge="best").best_ridge) or 1e-3 * float(np.mean(data.matrix[:1000] ** 2)) * data.features
    curves["ridge"] = [sweep(ridge=float(f"{middle:.0e}") * 10.0 ** np.arange(-3, 3.1, 0.5))]
    grid = parse_grid(student, data, min(entry.samples, _SPECTRUM_SAMPLES), None, entry.width, entry.ridge, whole=True)
    fit = fit_once(student, data, {name: grid[name].item() for name in grid.axes}, Stream(settings.seed) / "fit")
    return Threshold(curves, fit)
