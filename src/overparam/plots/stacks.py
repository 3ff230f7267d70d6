"""Parts that add up to a whole, as stacked areas."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from overparam.errors import InputError
from overparam.plots import style
from overparam.plots.series import name_series, split, threshold
from overparam.problem.quantities import GROUPS, LABEL_PARTS

_ANOVA_NAMES = ("weights", "inputs", "weights × inputs", "inputs × noise", "all three")

STACKS = {
    "anova": {"variance_ensemble": dict(zip(_ANOVA_NAMES, GROUPS["anova"], strict=True))},
    "label_parts": {
        whole: {f"from {part}{' signal' * (part != 'noise')}": f"{whole}_from_{part}" for part in LABEL_PARTS}
        for whole in ("train", "bias2", "variance")
    },
}
"""For each decomposition: its wholes, and the name and variable of each one's parts."""


def plot_stacks(results: Sequence[xr.Dataset], x: str, decomposition: str, ax: Any) -> Figure:
    """Theory fills the areas, and measured points mark their tops. Without theory, measurement fills them too."""
    series = [one for result in results for one in split(result, x)]
    labels, title = name_series(series)
    if len(set(labels)) > 1:
        raise InputError(
            f"Stacked parts show one curve at a time, but there are several: {'; '.join(labels[:4])}. Use .sel()."
        )
    figure, panels = style.new_panels(len(STACKS[decomposition]), ax, columns=3)
    filled = min(series, key=lambda one: one.measured)
    key: dict[str, Any] = {}
    for axes, (whole, parts) in zip(panels, STACKS[decomposition].items(), strict=False):
        totals = []
        for one in series:
            points = one.points.isel({one.points[x].dims[0]: np.isfinite(one.points[x].values)}).sortby(x)
            tops = np.cumsum([points[name].values for name in parts.values()], axis=0)
            totals.append(tops[-1])
            tops = np.nan_to_num(tops, posinf=1e3 * tops[np.isfinite(tops)].max(initial=1))
            for bottom, top, colour, (label, name) in zip(
                [0 * tops[0], *tops], tops, style.COLOURS, parts.items(), strict=False
            ):
                if one is filled:
                    axes.fill_between(points[x], bottom, top, color=colour, alpha=0.6, linewidth=0)
                    key[label] = Patch(color=colour, alpha=0.6)
                if one.measured:
                    trusted = points.status.values == "ok"
                    for chosen, face in ((trusted, colour), (~trusted, "white")):
                        look: dict[str, Any] = {
                            "fmt": "o",
                            "color": "black",
                            "markerfacecolor": face,
                            "markersize": 4,
                            "markeredgewidth": 0.5,
                        }
                        axes.errorbar(
                            points[x][chosen], top[chosen], 2 * points[f"{name}_se"][chosen], elinewidth=0.6, **look
                        )
        if any(one.measured for one in series):
            key["measured, to the top of each part"] = Line2D([], [], color=style.GREY, marker="o", linestyle="")
        if place := threshold(filled.points, x):
            key["interpolation threshold"] = axes.axvline(place, color=style.GREY, linestyle="--", linewidth=0.9)
        style.scale_axis(axes, "x", filled.points[x].values)
        usual = max(style.usual_level(whole, total) for total in totals)
        style.scale_y(axes, np.concatenate(totals), usual, may_be_logarithmic=False)  # so that areas add up
        axes.set(xlabel=style.literal(style.name_of(x)), ylabel=style.name_of(whole))
        axes.spines[["top", "right"]].set_visible(False)
    if ax is None:
        style.finish_figure(figure, title, key)
    else:
        style.panel_legend(panels[0], {label: mark for label, mark in key.items() if isinstance(mark, Patch)})
    return figure
