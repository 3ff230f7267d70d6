"""`diagnose`: is a model's error on a table bias or variance, and what would help?"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from overparam.errors import InputError
from overparam.problem.data import Data
from overparam.problem.grid import around_threshold, is_sweep
from overparam.problem.students import Linear, RandomFeatures, TwoLayer
from overparam.verbs.arguments import as_student, parse_grid
from overparam.verbs.diagnosis import Change, Diagnosis, Estimate
from overparam.verbs.fit import fit
from overparam.verbs.measure import measure
from overparam.verbs.theory import theory


def diagnose(
    student: Any,
    data: Data,
    *,
    samples: int | None = None,
    width: float | None = None,
    ridge: float | str | None = None,
    params: Mapping[str, Any] | None = None,
    seed: int = 0,
    workers: Any = None,
) -> Diagnosis:
    """Split `student`'s error on `data` into variance and the rest, and try what might lower it.

    Args:
        student: As for `measure`.
        samples: The size of a training set: by default 512, or 40% of the rows if that is less.
        width: By default all columns for `Linear`, and twice the samples for the other built-in students.
        ridge: By default 0 for `Linear`, which is least squares, and "best" for the other built-in students.
        params: Values to try for an estimator's own parameters, as changes to the estimator as it is given.
    """
    if not isinstance(data, Data):
        raise InputError("`diagnose` needs a Data(X, y). For a Teacher, `theory` gives the bias and variance outright.")
    prepared, built_in = as_student(student, data, params), isinstance(student, Linear | TwoLayer)
    samples = data.default_samples if samples is None else samples
    if isinstance(student, TwoLayer) and width is None and np.ndim(samples) == 0:
        width = 2 * samples
    ridge = ("best" if isinstance(student, TwoLayer) else 0) if ridge is None else ridge
    grid = parse_grid(as_student(student, data), data, samples, None, width, ridge, whole=True)
    if grid.size > 1:
        raise InputError(f"`diagnose` looks at one model, so {', '.join(grid.sizes)} must be a single value.")
    if not 4 <= (samples := grid["samples"].item()) <= (most := data.splitter.most_samples(2)):
        raise InputError(
            f"samples={samples}, but bias and variance need two separate training sets of at least 4 rows, and this "
            f"table's {data.rows:,} rows allow samples <= {most:,}."
        )
    setting = {"samples": samples} | ({"width": grid["width"].item(), "ridge": ridge} if "width" in grid.axes else {})
    study = _Study(student, data, setting, {"seed": seed, "workers": workers})
    sizes = sorted({samples, min(2 * samples, data.splitter.most_samples(1))})
    try:
        curves = {
            "samples": [study.sweep(samples=[size for size in samples // np.array([8, 4, 2]) if size >= 8] + sizes)]
        }
    except InputError:  # an estimator may need more rows than the smaller sizes have
        curves = {"samples": [study.sweep(samples=sizes)]}
    changes = [
        study.change(
            f"training on {sizes[-1]:,} rows" + " (twice as many)" * (sizes[-1] == 2 * samples),
            curves["samples"][0],
            samples=sizes[-1],
        )
    ]
    for name, values in (params or {}).items():
        swept = study.sweep(params={name: values if is_sweep(values) else [values]})
        curves[f"param_{name}"] = [swept]
        best = swept.isel({f"param_{name}": int(swept.test.values.argmin())})
        changes.append(study.compare(f"setting {name} = {best[f'param_{name}'].item()} (the best tried)", best))
    model = repr(prepared) + "".join(f", {name} {value}" for name, value in setting.items() if name != "samples")
    if not built_in:
        return Diagnosis(data, model + "," * (len(setting) > 1), study.point, changes, curves)
    return _with_width_and_ridge(study, model + ",", changes, curves)


class _Study:
    """Measurements of one model, and of it with one thing changed."""

    def __init__(self, student: Any, data: Data, setting: dict[str, Any], options: dict[str, Any]) -> None:
        self.student, self.data, self.setting, self.options = student, data, setting, options
        self.point = measure(student, data, **setting, rtol=max(data.useful_rtol, 0.02), max_rounds=60, **options)

    def sweep(self, **changed: Any) -> xr.Dataset:
        """A small table leaves a round few rows to test on, so it gets more rounds."""
        rounds = int(np.clip(3e4 / self.data.rows, 10, 40))
        return measure(self.student, self.data, **self.setting | changed, rounds=rounds, **self.options)

    def change(self, action: str, curve: xr.Dataset, **changed: Any) -> Change:
        """From one point of a sweep to another."""
        here = {name: self.setting[name] for name in changed}
        return self.compare(action, curve.sel(changed), curve.sel(here))

    def compare(self, action: str, after: xr.Dataset, before: xr.Dataset | None = None) -> Change:
        """Two errors on one table share most of their luck: it is taken to have a correlation of 0.9."""
        pair = (self.point if before is None else before, after)
        total = [float(result.test_se / (result.test + 1e-300)) for result in pair]
        luck = [
            np.sqrt(max(whole**2 - float(result.get("test_mc_se", 0) / (result.test + 1e-300)) ** 2, 0))
            for whole, result in zip(total, pair, strict=True)
        ]
        ratio = float((after.test + 1e-20 * after.baseline) / (pair[0].test + 1e-20 * after.baseline + 1e-300))
        error = ratio * np.sqrt(total[0] ** 2 + total[1] ** 2 - 1.8 * luck[0] * luck[1])
        test, erratic = Estimate(float(after.test), float(after.test_se)), after.status.item() == "heavy_tailed"
        return Change(action, test, Estimate(1 - ratio, error), "rounds" not in after, erratic)


def _with_width_and_ridge(
    study: _Study, model: str, changes: list[Change], curves: dict[str, list[xr.Dataset]]
) -> Diagnosis:
    student, data, (samples, width, ridge) = study.student, study.data, study.setting.values()
    tuned = study.point if ridge == "best" else study.sweep(ridge="best")
    if ridge != "best":
        changes.append(study.compare("the best ridge", tuned))
    if isinstance(student, Linear):
        widths = np.unique(np.r_[np.geomspace(1, data.features, 8).round(), width]).astype(int)
    else:
        crossing = samples / student.rank(data.features, 1)
        widths = np.unique([*around_threshold(crossing)[::2], *([width, 4 * width] if width < np.inf else [])]).astype(
            int
        )
    curves["width"] = [study.sweep(width=widths)]
    if isinstance(student, Linear):
        richer = _Study(
            RandomFeatures(), data, {"samples": samples, "width": 4 * samples, "ridge": "best"}, study.options
        )
        changes.append(
            study.compare(f"a wider model ({4 * samples:,} ReLU features, at their best ridge)", richer.point)
        )
    elif width < np.inf:
        changes.append(study.change(f"a model four times as wide ({4 * width:,})", curves["width"][0], width=4 * width))
    middle = float(tuned.best_ridge) or 1e-3 * float(np.mean(data.matrix[:1000] ** 2)) * data.features
    ridges = float(f"{middle:.0e}") * 10.0 ** np.arange(-3, 3.1, 0.5)
    curves["ridge"] = [study.sweep(ridge=ridges)]

    if len(set(data.splitter.groups[:100_000])) >= 20:
        sizes = np.unique(
            [*np.geomspace(curves["samples"][0].samples[0].item(), 2 * data.rows, 14).round(), samples, data.rows]
        )
        forecasts = _forecasts(study, {"samples": sizes.astype(int), "width": widths, "ridge": ridges})
        for name, line in forecasts.items():
            curves[name].insert(0, line)
        line = forecasts["samples"]
        for action, rows, before in (
            (f"training on all {data.rows:,} rows", data.rows, samples),
            ("doubling the table after that", 2 * data.rows, data.rows),
        ):
            if (line.status.sel(samples=[samples, data.rows, rows]) == "ok").all():
                changes.append(study.compare(action, line.sel(samples=rows), line.sel(samples=before)))
    best_ridge = Estimate(float(tuned.best_ridge), float(tuned.best_ridge_se))
    one = fit(student, data, **study.setting, seed=study.options["seed"])
    return Diagnosis(data, model, study.point, changes, curves, best_ridge, one)


def _forecasts(study: _Study, sweeps: dict[str, Any]) -> dict[str, xr.Dataset]:
    """All the sweeps in one call, so that they share their pilots and their checks."""
    points = [study.setting | {name: value} for name, values in sweeps.items() for value in values]
    columns: dict[str, Any] = {
        name: xr.DataArray(np.array([point[name] for point in points], dtype=object), dims="point")
        for name in study.setting
    }
    whole, lines, start = theory(study.student, study.data, **columns, seed=study.options["seed"]), {}, 0
    for name, values in sweeps.items():
        line = whole.isel(point=slice(start, start := start + len(values))).drop_vars(list(study.setting))
        lines[name] = line.assign_coords(study.setting | {name: ("point", values)}).swap_dims(point=name)
    return lines
