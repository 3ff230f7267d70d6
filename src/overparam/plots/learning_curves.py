"""A model's learning curve, narrow enough for a phone: what was measured, the forecast, and where you are."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from overparam.numerics import Array
from overparam.plots import style

_SHOWN = {"test": "on new rows", "bias2_plus_noise": "bias and noise alone", "train": "on its training rows"}


def plot_learning_curve(
    measured: xr.Dataset, forecast: xr.Dataset | None, samples: int, label: str, shown: Callable[[Array], Array]
) -> Figure:
    """`shown` turns a loss into the units of `label`. `samples` is the size of the model in hand."""
    figure, axes = style.narrow_panel()
    for name, meaning in _SHOWN.items():
        value, error, number = measured[name].values, 2 * measured[f"{name}_se"].values, style.QUANTITY_STYLES[name]
        bars = np.abs(shown(np.array([value - error, value + error])) - shown(value))
        look: dict[str, Any] = {
            "color": style.COLOURS[number],
            "marker": style.MARKERS[number],
            "markersize": 4.5,
            "linewidth": 1,
        }
        axes.errorbar(measured.samples, shown(value), bars, capsize=1.5, label=meaning, **look)
    sizes = measured.samples.values
    if forecast is not None and (forecast.status == "ok").any():
        line, colour = forecast.where(forecast.status == "ok"), style.COLOURS[style.QUANTITY_STYLES["test"]]
        axes.plot(line.samples, shown(line.test.values), "--", color=colour, linewidth=1.3, label="forecast")
        band = shown(line.test_low.values), shown(line.test_high.values)
        axes.fill_between(line.samples, *band, color=colour, alpha=0.12, linewidth=0)
        sizes = np.concatenate([sizes, line.samples])
    axes.axvline(samples, color=style.COLOURS[1], linewidth=1.2)
    axes.annotate(
        "you are here",
        (samples, 1),
        xycoords=("data", "axes fraction"),
        ha="center",
        va="bottom",
        color=style.COLOURS[1],
    )
    guessing = shown(measured.baseline.values[-1:]).item()
    errors = shown(measured.test.values)
    top = min(
        1.25 * np.nanmax(errors), 3 * max(errors[-1], guessing)
    )  # a peak at a small size must not flatten the rest
    if guessing < top:
        axes.axhline(guessing, color=style.GREY, linestyle=":", linewidth=1, label="guessing")
    axes.set(xscale="log", xlabel="training rows", ylabel=label, ylim=(0, top) if top > 0 else None)
    style.plain_log_ticks(axes.xaxis, sizes.min(), sizes.max())
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(
            lambda value, _: (
                f"{value:,g}" if abs(value) < 1e5 else f"{value:,.0f}" if abs(value) < 1e9 else style.short(value)
            )
        )
    axes.tick_params(which="minor", labelbottom=False)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=9)
    return figure
