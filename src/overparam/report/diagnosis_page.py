"""A diagnosis as one HTML page, or as JSON."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from overparam.diagnosis.findings import Diagnosis, is_exact
from overparam.files import replacing
from overparam.plots import style
from overparam.plots.figure import plot
from overparam.plots.learning_curves import plot_learning_curve
from overparam.report.pages import embed_figure, write_page

SUFFIXES = (".html", ".htm", ".json")


class Picture(NamedTuple):
    title: str
    image: str
    caption: str


def write_report(diagnosis: Diagnosis, path: str | Path) -> None:
    """Write the verdict, the actions and the curves as one self-contained page or, to a `.json` file, their numbers."""
    if (path := Path(path)).suffix.lower() == ".json":
        with replacing(path) as temporary:
            temporary.write_text(json.dumps(_finite(diagnosis.as_dict()), indent=1))
        return
    pictures = {
        "curve": _learning_curve(diagnosis),
        "sweeps": list(_sweeps(diagnosis)),
        "last": list(_of_threshold(diagnosis)),
    }
    write_page("diagnosis.html", path, diagnosis=diagnosis, data=diagnosis.data, units=diagnosis.units, **pictures)


def _finite(value: Any) -> Any:
    """JSON has no infinity or NaN."""
    if isinstance(value, dict):
        return {name: _finite(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not np.isfinite(value) else value


def _learning_curve(diagnosis: Diagnosis) -> Picture | None:
    if is_exact(diagnosis.point):
        return None
    *forecasts, measured = diagnosis.curves["samples"]
    forecast, units = next(iter(forecasts), None), diagnosis.units

    def shown(loss: np.ndarray) -> np.ndarray:
        return np.maximum(loss, 0) ** (0.5 if units.is_rooted else 1)

    figure = plot_learning_curve(measured, forecast, int(diagnosis.point.samples), units.shown, shown)
    caption = (
        f"The {units.shown} at each size of training set, with bars of two standard errors. "
        "Variance is the gap between the error on new rows and bias and noise alone."
    )
    if forecast is not None and (forecast.status == "ok").any():
        caption += " The dashed line and its band are the forecast."
    return Picture("The learning curve", embed_figure(figure), caption)


def _panel(*results: Any, **options: Any) -> str:
    figure, axes = style.narrow_panel()
    plot(*results, ax=axes, **options)
    return embed_figure(figure)


def _sweeps(diagnosis: Diagnosis) -> Iterator[Picture]:
    for name, (result, *_) in diagnosis.curves.items():
        if name.startswith("param_"):
            caption = f"The {diagnosis.units.loss} on new rows and on the training rows, for each value that was tried."
            yield Picture(
                f"Against {name.removeprefix('param_')}", _panel(result, x=name, y=["test", "train"]), caption
            )


def _of_threshold(diagnosis: Diagnosis) -> Iterator[Picture]:
    for name, setting in (("width", ", with no ridge"), ("ridge", "")):
        for result in diagnosis.curves.get(name, ()):
            caption = (
                f"The squared error and its variance at each {name}{setting}, "
                f"for training sets of {int(result.samples):,} rows."
            )
            if name == "width" and result.capacity.min() <= result.samples <= result.capacity.max():
                caption += " At the dashed line the model can just fit every training row."
            yield Picture(f"Against the {name}", _panel(result, x=name, y=["test", "variance"]), caption)
    if (fit := diagnosis.fit) is not None and fit.rank > 1:
        caption = (
            f"The eigenvalues of ZᵀZ for one training set of {len(fit.X):,} rows. "
            "The small ones are where variance comes from"
        )
        damped = f", unless they are under the ridge, which is {fit.ridge:.2g}." if fit.ridge else "."
        yield Picture("The spectrum", _panel(fit), caption + damped)
