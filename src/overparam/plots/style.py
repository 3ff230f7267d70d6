"""Colours, names and scales that all pictures share."""

import io
import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from overparam.numerics import Array
from overparam.problem.quantities import quantity

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's palette, which colour-blind readers can tell apart."""
MARKERS = "s^DvPXo"
GREY = "#555555"
QUANTITY_STYLES = {"train": 0, "test": 6, "bias2": 2, "bias2_plus_noise": 2, "variance": 1}

_PEAK = 4  # times the usual level, past which a linear axis that held it all would hide the rest
_MOST_BELOW = 1000  # times under that level, past which a logarithmic one would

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


def remember_key(axes: Axes, key: Mapping[str, Any]) -> None:
    """For whoever owns the figure, and draws one key for all its panels."""
    vars(axes).setdefault("overparam_key", {}).update(key)


def key_of(figure: Figure) -> dict[str, Any]:
    """The kinds of mark that have been drawn on the user's own axes, and that their legends leave out."""
    return {text: mark for axes in figure.axes for text, mark in getattr(axes, "overparam_key", {}).items()}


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


def scale_y(axes: Axes, values: Array, usual: float, may_be_logarithmic: bool = True) -> None:
    """Linear, unless a peak far above the `usual` level would flatten the rest.

    Then it is logarithmic or, if some values are all but zero, cut off so that the peak runs off the top.
    """
    finite = values[np.isfinite(values)]
    if not len(finite) or finite.max() <= 0:
        return
    top, low = finite.max(), finite.min()
    has_peak = 0 < usual < top / _PEAK
    if has_peak and may_be_logarithmic and low > usual / _MOST_BELOW:
        axes.set(yscale="log", ylim=(low / 1.3, top * 1.5))
        plain_log_ticks(axes.yaxis, low, top)
        return
    if has_peak:  # leave no empty band between the last value in view and the top
        top, low = min(_PEAK * usual, 1.3 * finite[finite <= _PEAK * usual].max(initial=usual)), max(low, -usual)
    bottom = min(low, 0)
    if top >= 1e5 or top < 1e-3:
        axes.yaxis.set_major_formatter(ticker.FuncFormatter(lambda value, _: short(value)))
    axes.set_ylim(bottom - 0.03 * (top - bottom), top + 0.06 * (top - bottom))


def short(value: float) -> str:
    """A tick label: a plain number, or a power of ten."""
    if value == 0 or 1e-3 <= abs(value) < 1e5:
        return f"{value:g}"
    mantissa, exponent = f"{value:.2e}".split("e")
    factor = "" if float(mantissa) == 1 else f"{float(mantissa):g}×"
    return f"{factor}10{str(int(exponent)).translate(str.maketrans('-0123456789', '⁻⁰¹²³⁴⁵⁶⁷⁸⁹'))}"
