"""Quantities against one swept value: theory as lines, measurement as points with error bars."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from overparam.numerics import Array
from overparam.plots import style
from overparam.plots.series import Series, name_series, split, threshold, threshold_name
from overparam.problem.quantities import quantity as record
from overparam.problem.results import record_of

_LIMIT, _FINITE = "theory, in the limit of large sizes", "theory, at these sizes"
_ORDINARY = (
    "theory",
    _LIMIT,
    _FINITE,
    "measured ± 2 standard errors",
    "measured, above the axis",
    "interpolation threshold",
    "separability threshold",
)
_ASIDE: dict[str, Any] = {"linestyle": (0, (5, 3)), "linewidth": 0.9}
_DOUBTFUL = {True: "in doubt", False: "line in doubt"}


def plot_curves(results: Sequence[xr.Dataset], x: str, quantities: list[str], paired: bool, ax: Any) -> Figure:
    """`paired` puts the errors on one panel and their parts on another, as Rocks and Mehta do."""
    series = [one for result in results for one in split(result, x)]
    labels, title = name_series(series)
    distinct = list(dict.fromkeys(labels))
    if ax is not None and np.size(ax) == 1:
        groups = [quantities]
    elif len(distinct) == 1 and paired and np.size(ax) in (1, 2):
        groups = [group for group in (quantities[:2], quantities[2:]) if group]
    elif len(distinct) == 1 and ax is None and _alike(quantities):
        groups = [quantities]
    else:
        groups = [[quantity] for quantity in quantities]
    figure, panels = style.new_panels(len(groups), ax, columns=2 if len(groups) in (2, 4) else 3)
    key: dict[str, Line2D] = {}
    doubts: dict[bool, set[str]] = {True: set(), False: set()}
    for axes, group in zip(panels, groups, strict=False):
        panel = _Panel(axes, x, doubts, any(record_of(result).get("finite") for result in results))
        for quantity in group:
            for one, label in zip(series, labels, strict=True):
                if quantity in one.points:
                    panel.draw(one, quantity, *_look(quantity, group, label, distinct))
        panel.finish(series, group)
        key |= panel.key
        if ax is not None:  # someone else's figure has no room for the whole key: only what is out of the ordinary
            unusual = {text: mark for text, mark in panel.key.items() if text not in _ORDINARY}
            names = panel.names if len(panel.names) > 1 else {}
            style.panel_legend(axes, names | dict(zip(_with_doubts(unusual, doubts), unusual.values(), strict=True)))
            style.remember_key(axes, {text: mark for text, mark in panel.key.items() if text in _ORDINARY})
        elif len(group) > 1:
            axes.legend(panel.names.values(), panel.names, frameon=False)
        elif len(distinct) > 1:
            key = panel.names | key
    if ax is None:
        style.finish_figure(figure, title, dict(zip(_with_doubts(key, doubts), key.values(), strict=True)))
    return figure


def _with_doubts(key: dict[str, Line2D], doubts: dict[bool, set[str]]) -> list[str]:
    """The key's texts, with the reasons to doubt spelled out."""
    reasons = {_DOUBTFUL[measured]: " or ".join(sorted(found)).replace("_", " ") for measured, found in doubts.items()}
    return [f"{text}: {reasons[text]}" if text in reasons else text for text in key]


def _alike(quantities: list[str]) -> bool:
    """Whether the quantities are all in the units of an error."""
    return all(record(name).is_loss for name in quantities)


def _look(quantity: str, group: list[str], label: str, labels: list[str]) -> tuple[str, Any, str]:
    """A curve's name, colour and marker. Colour goes to the series if there are several, else to the quantity."""
    usual = all(name in style.QUANTITY_STYLES for name in group)
    number = style.QUANTITY_STYLES[quantity] if usual else group.index(quantity)
    if len(labels) == 1:
        return style.name_of(quantity), style.COLOURS[number % 7], style.MARKERS[number % 7]
    if len(group) == 1:
        number = labels.index(label)
        return label, style.colours(len(labels))[number], style.MARKERS[number % 7]
    both = labels.index(label) * len(group) + group.index(quantity)
    return (
        f"{style.name_of(quantity)}, {label}",
        style.colours(len(labels) * len(group))[both],
        style.MARKERS[number % 7],
    )


class _Panel:
    """One set of axes. `names` is the legend of its curves, and `key` that of its kinds of mark.

    If it `has_finite` theory, the limit steps back to a thin dashed line, since the gap between them shows its miss.
    """

    def __init__(self, axes: Axes, x: str, doubts: dict[bool, set[str]], has_finite: bool) -> None:
        self.axes, self.x, self.doubts, self._has_finite = axes, x, doubts, has_finite
        self.names: dict[str, Line2D] = {}
        self.key: dict[str, Line2D] = {}
        self._places: list[Array] = []
        self._values: list[Array] = []
        self._levels: list[float] = []
        self._measured: list[tuple[Array, Array, Any]] = []

    def draw(self, series: Series, quantity: str, name: str, colour: Any, marker: str) -> None:
        points = series.points
        place, value, status = (
            np.atleast_1d(part.values) for part in xr.broadcast(points[self.x], points[quantity], points.status)
        )
        error = np.atleast_1d(points[f"{quantity}_se"].values) if f"{quantity}_se" in points else np.zeros(len(value))
        if place.dtype.kind in "if":
            order = np.argsort(place)
            place, value, status, error = place[order], value[order], status[order], error[order]
            self._places.append(place)
            for limit in value[(place == np.inf) & np.isfinite(value)]:
                self.axes.axhline(limit, color=colour, linewidth=1, linestyle="-.")
                self.key[f"infinite {style.name_of(self.x)}" if self.x == "training_time" else "infinite width"] = (
                    Line2D([], [], color=style.GREY, linewidth=1, linestyle="-.")
                )
        else:
            place = np.array([style.literal(str(label)) for label in place])
        trusted = (status == "ok") | (status == "no_disjoint_sets")
        made_by = record_of(points)
        is_aside = self._has_finite and made_by.get("finite") is False
        self.doubts[series.measured] |= set() if is_aside else set(status[~trusted])
        if series.measured:
            self._draw_points(place, value, error, trusted, colour, marker)
        elif is_aside:
            self.axes.plot(place, value, color=colour, **_ASIDE)
            self.key["the limit of large sizes"] = Line2D([], [], color=style.GREY, **_ASIDE)
        else:
            self._draw_line(place, value, error, trusted, colour)
            if made_by and np.any(trusted & (place != np.inf)):
                theory = {True: _FINITE, False: _LIMIT}.get(made_by.get("finite", ""), "theory")
                self.key["forecast ± 2 standard errors" if "pilot" in made_by else theory] = Line2D(
                    [], [], color=style.GREY
                )
        name = style.literal(name)
        handle = self.names.setdefault(name, Line2D([], [], color=colour, linestyle="", markersize=4.5))
        handle.set(**({"marker": marker} if series.measured else {"linestyle": "-"}))
        shown = np.isfinite(value)
        # At the peak a bias is swamped by its own error, and should not set the scale.
        self._values.append(value[shown & (trusted | (value > 2 * error) | (not quantity.startswith("bias2")))])
        self._values.append((value + 2 * error)[shown & trusted])
        self._levels.append(style.usual_level(quantity, value))

    def _draw_points(self, place: Array, value: Array, error: Array, trusted: Array, colour: Any, marker: str) -> None:
        self._measured.append((place, value, colour))
        bars = np.where(trusted | (value > 2 * error), 2 * error, np.nan)  # a bar across the whole panel says nothing
        for chosen, face, meaning in (
            (trusted, colour, "measured ± 2 standard errors"),
            (~trusted, "white", _DOUBTFUL[True]),
        ):
            if chosen.any():
                self.axes.errorbar(
                    place[chosen], value[chosen], bars[chosen], fmt=marker, color=colour, markerfacecolor=face,
                    markersize=4.5, elinewidth=0.9, capsize=1.5, zorder=3,
                )  # fmt: skip
                shade = style.GREY if face is colour else face
                self.key[meaning] = Line2D(
                    [], [], color=style.GREY, marker="o", markerfacecolor=shade, linestyle="", markersize=4.5
                )

    def _draw_line(self, place: Array, value: Array, error: Array, trusted: Array, colour: Any) -> None:
        finite = np.isfinite(value)
        drawn = np.where(value == np.inf, 1e6 * np.abs(value[finite]).max(initial=1), value)  # runs off the top
        look: dict[str, Any] = {"color": colour, "linewidth": 1.5, "marker": "_" if len(place) == 1 else ""}
        if trusted.any():
            self.axes.plot(place, np.where(trusted, drawn, np.nan), **look)
        if not trusted.all():
            self.axes.plot(place, drawn, ":", **look)
            self.key[_DOUBTFUL[False]] = Line2D([], [], color=style.GREY, linestyle=":")
        if np.any(error > 0):
            self.axes.fill_between(place, value - 2 * error, value + 2 * error, color=colour, alpha=0.12, linewidth=0)

    def finish(self, series: Sequence[Series], group: list[str]) -> None:
        axes = self.axes
        for place in {round(place, 9) for one in series if (place := threshold(one.points, self.x))}:
            line = axes.axvline(place, color=style.GREY, linestyle="--", linewidth=0.9)
            self.key[threshold_name(series[0].points)] = line
        reference = self._reference(series, group)
        if self._places:
            style.scale_axis(axes, "x", np.concatenate(self._places))
        usual = reference.get("predicting the mean") or max(self._levels, default=0)
        values = np.concatenate([*self._values, list(reference.values())])
        style.scale_y(axes, values, usual)
        self._mark_what_is_cut_off()
        axes.set_xlabel(style.literal(style.name_of(self.x)))
        loss = "log loss" if record_of(series[0].points).get("loss") == "log" else "squared error"
        label = style.name_of(group[0]) if len(group) == 1 else loss if _alike(group) else "value"
        axes.set_ylabel(label)
        axes.spines[["top", "right"]].set_visible(False)

    def _mark_what_is_cut_off(self) -> None:
        """A measured point above the top of the axis gets an arrowhead there."""
        top, at_top = self.axes.get_ylim()[1], self.axes.get_xaxis_transform()
        look: dict[str, Any] = {"marker": 10, "markersize": 6, "linestyle": "", "clip_on": False}  # a caret, upward
        for place, value, colour in self._measured:
            if (above := value > top).any():
                self.axes.plot(place[above], np.full(above.sum(), 0.975), color=colour, transform=at_top, **look)
                self.key["measured, above the axis"] = Line2D([], [], color=style.GREY, **look)

    def _reference(self, series: Sequence[Series], group: list[str]) -> dict[str, float]:
        """Draw the level that gives these quantities their scale: a teacher's noise, or a table's baseline."""
        levels = {}
        noises = {one.settings.get("noise") for one in series}
        if {"bias2", "variance"} <= set(group) and len(noises) == 1 and None not in noises:
            levels["noise"] = float(series[0].points.noise)
        baselines = [float(one.points.baseline.median()) for one in series if "baseline" in one.points]
        if baselines and {"test", "variance"} & set(group) and max(baselines) < 1.2 * min(baselines):
            levels["predicting the mean"] = float(np.mean(baselines))
        for name, level in levels.items():
            (self.names if name == "noise" else self.key)[name] = self.axes.axhline(
                level, color=style.GREY, linestyle=":", linewidth=1
            )
        return levels
