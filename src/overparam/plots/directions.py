"""A fit's labels along its weakest direction."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from overparam.errors import InputError
from overparam.plots import style
from overparam.students.single_fit import Direction


def plot_direction(direction: Direction, ax: Any) -> Figure:
    """Training and test rows, with the slope that the fit learned and the one that the test rows follow."""
    if direction.train_labels.ndim > 1:
        raise InputError("The weakest direction is drawn for one output, but this fit has several.")
    figure, (axes, *_) = style.new_panels(1, ax)
    tests = slice(max(len(direction.train_labels), 300))
    blue, orange = style.COLOURS[0], style.COLOURS[4]
    axes.scatter(
        direction.test_projections[tests],
        direction.test_labels[tests],
        7,
        blue,
        marker="o",
        alpha=0.45,
        linewidths=0,
        label="test rows",
    )
    axes.scatter(
        direction.train_projections,
        direction.train_labels,
        7,
        orange,
        marker="s",
        alpha=0.7,
        linewidths=0,
        label="training rows",
    )
    centre = (0, float(np.mean(direction.train_labels)))
    axes.axline(centre, slope=float(direction.true_slope), color=blue, label=f"true slope {direction.true_slope:.3g}")
    axes.axline(
        centre,
        slope=float(direction.learned_slope),
        color=style.COLOURS[1],
        linestyle="--",
        label=f"learned slope {direction.learned_slope:.3g}",
    )
    low, high = axes.get_ylim()
    axes.set(xlabel="projection on the weakest direction", ylabel="label", ylim=(low, high + 0.3 * (high - low)))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(
        fontsize=8, ncols=2, loc="upper center", markerscale=2, framealpha=0.9, edgecolor="none", columnspacing=1
    )
    return figure
