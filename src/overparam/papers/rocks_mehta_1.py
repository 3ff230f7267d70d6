"""Double descent (Rocks and Mehta, Fig. 1).

Measured training and test errors of linear regression, and of ReLU features with a quarter as many inputs as
samples, beside a sketch of the second model. Linear teacher, signal 10 times the noise, ridge 10⁻⁶; the labels have
variance 1.
"""

import numpy as np
from matplotlib.axes import Axes

import overparam as op
from overparam.papers.checks import Claim, interpolates, peaks_at_threshold
from overparam.papers.reproduction import Effort, Reproduction, panels, unit_teacher
from overparam.plots.style import COLOURS, GREY


def make(effort: Effort) -> Reproduction:
    setting = {"samples": effort.samples, "ridge": 1e-6}
    sizes = sorted([*effort.sizes(), effort.samples])
    linear = effort.measure(op.Linear(), unit_teacher(), features=sizes, **setting)
    relu = effort.measure(
        op.RandomFeatures("relu"), unit_teacher(), features=effort.samples // 4, width=sizes, **setting
    )

    figure, (a, b, c) = panels(["(a) Linear regression", "(b) Random nonlinear features", "(c) The model of (b)"])
    op.plot(linear, x="alpha_p", y=["train", "test"], ax=a)
    op.plot(relu, x="alpha_p", y=["train", "test"], ax=b)
    _sketch(c)
    claims = [
        Claim(
            "Rocks and Mehta, I.3",
            f"{model} passes, at the threshold, into a regime with no training error.",
            interpolates(result) & peaks_at_threshold(result.test),
        )
        for model, result in (("Linear regression", linear), ("The random-features model", relu))
    ]
    return Reproduction(figure, {"linear": linear, "relu": relu}, claims)


def _sketch(axes: Axes) -> None:
    """Three layers of units, joined first by random weights and then by fitted ones."""
    layers = {"inputs\nx": 3, "hidden units\nz = φ(Wᵀx)": 6, "prediction\nŷ = w·z": 1}
    heights = [np.arange(count) - (count - 1) / 2 for count in layers.values()]
    for place, (name, colour) in enumerate({"W: random, fixed": GREY, "w: fitted": COLOURS[1]}.items()):
        ends = np.array(np.meshgrid(*heights[place : place + 2])).reshape(2, -1)
        axes.plot([place, place + 1], ends, color=colour, linewidth=0.8)
        axes.text(place + 0.5, 3.1, name, color=colour, ha="center")
    for place, (name, height) in enumerate(zip(layers, heights, strict=True)):
        axes.scatter(np.full(len(height), place), height, 330, "white", edgecolors="black", zorder=3)
        axes.text(place, -3.2, name, ha="center", va="top")
    axes.set(xlim=(-0.4, 2.4), ylim=(-4.3, 3.7))
    axes.set_axis_off()
