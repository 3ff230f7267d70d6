"""Colours, names and scales that all pictures share."""

import io
import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure

from overparam.numerics import Array
from overparam.problem.quantities import quantity

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's palette, which colour-blind readers can tell apart."""
MARKERS = "s^DvPXo"
GREY = "#555555"
QUANTITY_STYLES = {"train": 0, "test": 6, "bias2": 2, "bias2_plus_noise": 2, "variance": 1}

_COORDINATES = {
    "alpha_f": "features / samples",
    "alpha_p": "width / samples",
    "psi1": "ψ₁ = width / features",
    "psi2": "ψ₂ = samples / features",
}


def name_of(variable: str) -> str:
    return _COORDINATES.get(variable) or str(quantity(variable))


def literal(text: str) -> str:
    """`text` as matplotlib will show it letter for letter, never as mathematics."""
    return text.replace("$", r"\$")


def colours(count: int) -> list[Any]:
    return list(COLOURS[:count]) if count <= len(COLOURS) else list(colormaps["viridis"](np.linspace(0, 0.9, count)))


class _NotebookFigure(Figure):
    """A notebook shows a cell's value and then every open figure. This one is shown once."""

    def _ipython_display_(self) -> None:
        from IPython.display import Image, display
        from matplotlib import pyplot

        self.savefig(picture := io.BytesIO(), format="png")
        pyplot.close(self)
        display(Image(picture.getvalue()))


def new_panels(count: int, ax: Any, columns: int = 2) -> tuple[Figure, list[Axes]]:
    """`count` panels on a new figure, or the user's own axes."""
    if ax is not None:
        given = list(np.ravel(ax))
        return given[0].figure, given
    from matplotlib import pyplot

    columns = min(count, columns)
    rows = -(-count // columns)
    kind = _NotebookFigure if "inline" in pyplot.get_backend() else Figure
    figure = pyplot.figure(FigureClass=kind, figsize=(max(5.2 * columns, 6.8), 0.9 + 3.5 * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(count)]


def narrow_panel() -> tuple[Figure, Axes]:
    """One panel whose text can still be read when a phone shrinks it to its screen."""
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(4.8, 3.9), layout="constrained")


def finish_figure(figure: Figure, title: str, key: Mapping[str, Any]) -> None:
    """A title above the panels, and one legend below them."""
    width = figure.get_figwidth()
    if key:
        columns = min(len(key), int(width / 2.5))
        figure.legend(key.values(), key, loc="outside lower center", ncols=columns, frameon=False, fontsize=9)
    figure.suptitle(literal(textwrap.fill(title, int(12 * width))), fontsize=10)


def panel_legend(axes: Axes, entries: Mapping[str, Any]) -> None:
    if entries:
        axes.legend(entries.values(), entries, fontsize=8, framealpha=0.85, edgecolor="none", handlelength=1.6)


def with_note(label: str, note: str) -> str:
    return f"{label}{' ' if len(label) < 15 else chr(10)}({note})" if note else label


def usual_level(name: str, values: Array) -> float:
    """The height of a curve away from its peak, where its lower values lie and, as a rule, its ends."""
    finite = values[np.isfinite(values)]
    if not len(finite) or not quantity(name).peaks:
        return float(np.quantile(finite, 0.9)) if len(finite) else 0.0
    ends = finite[[0, -1]]
    return float(np.max(ends[ends < 10 * np.median(finite)], initial=np.quantile(finite, 0.3)))


def plain_log_ticks(axis: Axis, low: float, high: float) -> None:
    """Label a logarithmic axis with plain numbers where they are short."""
    if low >= 1e-3 and high <= 1e5:
        axis.set_major_locator(
            ticker.LogLocator(subs=(1, 2, 5) if high / low < 150 or (high < 1e3 and high / low < 300) else (1,))
        )
        axis.set_major_formatter(ticker.FormatStrFormatter("%g"))
        if high / low > 4:
            axis.set_minor_formatter(ticker.NullFormatter())


def scale_axis(axes: Axes, which: str, values: Array) -> None:
    """Logarithmic if the values span a wide range and are not evenly spaced. A zero stays in view."""
    distinct = np.unique(values[np.isfinite(values)])
    positive = distinct[distinct > 0]
    if (
        len(positive) < 2
        or positive[-1] < 8 * positive[0]
        or (len(distinct) > 3 and np.ptp(np.diff(distinct, 2)) < 1e-9 * distinct[-1])
    ):
        return
    if len(positive) < len(distinct):
        getattr(axes, f"set_{which}scale")("symlog", linthresh=10 ** np.floor(np.log10(positive[0])), linscale=0.7)
    else:
        getattr(axes, f"set_{which}scale")("log")
        plain_log_ticks(getattr(axes, f"{which}axis"), positive[0], positive[-1])


def scale_y(axes: Axes, values: Array, usual: float) -> str:
    """Linear up to the `usual` level, and compressed above it if a peak would flatten the rest.

    Returns what the axis label should add.
    """
    finite = values[np.isfinite(values)]
    if not len(finite) or finite.max() <= 0:
        return ""
    top, bottom = finite.max(), min(finite.min(), 0)
    if top >= 1e5 or top < 1e-3:
        axes.yaxis.set_major_formatter(ticker.FuncFormatter(lambda value, _: short(value)))
    if not 0 < usual < top / 4:
        axes.set_ylim(bottom - 0.03 * (top - bottom), top + 0.06 * (top - bottom))
        return ""
    ticks = list(ticker.MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]).tick_values(0, usual))
    knee = float(ticks[-1])

    def squeeze(value: Any) -> Array:  # has no kink at the knee, which would show in every curve
        return np.minimum(value / knee, 1) + np.log1p(2 * np.log(np.maximum(value / knee, 1))) / 2

    def stretch(height: Array) -> Array:
        return knee * np.minimum(height, 1) * np.exp(np.expm1(2 * np.clip(height - 1, 0, 3)) / 2)

    ceiling = float(stretch(squeeze(np.maximum(top, 1.2 * knee)) + 0.06))
    axes.set_yscale("function", functions=(squeeze, stretch))
    for tick in np.outer(10.0 ** np.arange(np.floor(np.log10(knee)), np.log10(ceiling)), [1, 2, 5]).ravel():
        is_round = tick < 6 * knee or np.log10(tick) % 1 < 1e-9
        if is_round and tick < ceiling and squeeze(tick) > squeeze(ticks[-1]) + 0.16:
            ticks.append(tick)
    axes.set_yticks(ticks, [short(tick) for tick in ticks])
    axes.set_ylim(-0.04 * knee, ceiling)
    # A mesh, since a legend would take a patch for data, and avoid the emptiest part of the panel.
    corners = np.array([[(0, knee), (1, knee)], [(0, ceiling), (1, ceiling)]])
    shade = QuadMesh(corners, transform=axes.get_yaxis_transform(), facecolors="#F5F5F5", zorder=0)
    axes.add_collection(shade, autolim=False)
    return "compressed in the shade"


def short(value: float) -> str:
    """A tick label: a plain number, or a power of ten."""
    if value == 0 or 1e-3 <= abs(value) < 1e5:
        return f"{value:g}"
    mantissa, exponent = f"{value:.2e}".split("e")
    factor = "" if float(mantissa) == 1 else f"{float(mantissa):g}×"
    return f"{factor}10{str(int(exponent)).translate(str.maketrans('-0123456789', '⁻⁰¹²³⁴⁵⁶⁷⁸⁹'))}"
