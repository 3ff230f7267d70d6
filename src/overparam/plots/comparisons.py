"""Students side by side: each one's error, and its paired difference from the first."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from overparam.plots import style
from overparam.plots.series import describe
from overparam.problem.results import record_of


def plot_comparison(result: xr.Dataset, quantities: list[str], ax: Any) -> Figure:
    """For a result in which only the student varies: a panel for each quantity, and a row for each student."""
    result, record = result.squeeze([dim for dim in result.dims if dim != "student"]), record_of(result)
    figure, panels = style.new_panels(len(quantities), ax)
    names, key = [style.literal(str(name)) for name in result.student.values], {}
    for axes, name in zip(panels, quantities, strict=False):
        is_difference = name.endswith("difference")
        status = (result.difference_status if is_difference else result.status).values
        trusted, rows = (status == "ok") | (status == "no_disjoint_sets"), np.arange(len(names))
        doubt = f"in doubt: {' or '.join(sorted(set(status[~trusted])))}".replace("_", " ")
        for chosen, face, meaning in ((trusted, style.COLOURS[0], "± 2 standard errors"), (~trusted, "white", doubt)):
            if chosen.any():
                look: dict[str, Any] = {
                    "color": style.COLOURS[0],
                    "markerfacecolor": face,
                    "marker": "o",
                    "linestyle": "",
                }
                bars = 2 * result[f"{name}_se"].values[chosen] if f"{name}_se" in result else None
                axes.errorbar(result[name].values[chosen], rows[chosen], xerr=bars, capsize=3, **look)
                key[meaning] = Line2D([], [], **look)
        label = style.name_of(name)
        if is_difference:
            axes.axvline(0, color=style.GREY, linewidth=0.9, linestyle="--")
            label += f", from {record.get('against', {}).get('student', 'the first')} (paired)"
        axes.set(yticks=rows, yticklabels=names, ylim=(len(names) - 0.5, -0.5), xlabel=style.literal(label))
        axes.xaxis.set_major_formatter(lambda value, _: style.short(round(value, 12)))
        axes.locator_params(axis="x", nbins=5)
        axes.spines[["top", "right"]].set_visible(False)
    if ax is None:
        figure.set_figheight(1.1 + (0.9 + 0.4 * len(names)) * -(-len(quantities) // 2))
        title = [describe(record).get("source", ""), f"samples {int(result.samples):,}"]
        style.finish_figure(figure, ", ".join(filter(None, title)), key)
    return figure
