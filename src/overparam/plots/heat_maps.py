"""Quantities against two swept values."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from overparam.errors import InputError
from overparam.numerics import Array
from overparam.plots import style
from overparam.plots.series import SETTINGS, name_series, split, swept, threshold_name


def plot_heat_maps(results: tuple[xr.Dataset, ...], x: tuple[str, str], quantities: list[str], ax: Any) -> Figure:
    """One panel for each quantity of each result. `x` names the horizontal and the vertical coordinate."""
    shown = [(result, name) for result in results for name in quantities if name in result]
    figure, panels = style.new_panels(len(shown), ax, columns=2 if len(shown) in (2, 4) else 3)
    key: dict[str, Any] = {}
    for axes, (whole, name) in zip(panels, shown, strict=False):
        result = whole.squeeze()
        if len(swept(result)) != 2 or any(
            label not in result.coords or result[label].dtype.kind not in "if" for label in x
        ):
            raise InputError(f"A heat map needs two swept numbers, but x={x} and the result sweeps {swept(result)}.")
        for label in x:
            if result[label].ndim == 1:
                result = result.isel({result[label].dims[0]: np.isfinite(result[label].values)}).sortby(label)
        across, up, values = (
            result[label].broadcast_like(result.status).transpose(*result.status.dims).values for label in (*x, name)
        )
        style.scale_axis(axes, "x", across)
        style.scale_axis(axes, "y", up)
        norm = _norm(values)
        colours = colormaps["viridis"].with_extremes(over="#FFFFC8", bad="#DDDDDD")
        clipped = np.clip(values, norm.vmin, 10 * abs(norm.vmax or 1))
        corners = _corners(across, axes.xaxis), _corners(up, axes.yaxis)
        mesh = axes.pcolormesh(*corners, clipped, norm=norm, cmap=colours, rasterized=True)
        figure.colorbar(mesh, ax=axes, extend="max" if np.any(values > norm.vmax) else "neither", format="%g")
        if "capacity" in result.variables:
            load = (
                (result.capacity / result.samples).broadcast_like(result.status).transpose(*result.status.dims).values
            )
            if load.min() < 1 < load.max():
                for colour, dashes in (("white", "solid"), ("black", "dashed")):
                    axes.contour(across, up, np.log(load), [0], colors=colour, linestyles=dashes, linewidths=1.1)
                key[threshold_name(result)] = Line2D([], [], color="black", linestyle="--")
        if (doubtful := (result.status != "ok").values).any():
            size = min(30, 4000 / doubtful.size)
            axes.scatter(
                across[doubtful], up[doubtful], size, "white", edgecolors="black", linewidths=size / 40, zorder=3
            )
            reasons = " or ".join(np.unique(result.status.values[doubtful])).replace("_", " ")
            key[f"in doubt: {reasons}"] = Line2D(
                [], [], color="black", marker="o", markerfacecolor="white", linestyle=""
            )
        kind = (", measured" if "rounds" in result else ", theory") * (len(results) > 1)
        axes.set(xlabel=style.literal(style.name_of(x[0])), ylabel=style.literal(style.name_of(x[1])))
        if not axes.get_title("left"):
            axes.set_title(style.name_of(name) + kind, fontsize=10)
    if ax is None:
        first = results[0].squeeze()
        varying = [name for name in SETTINGS if name in first.coords and first[name].ndim]
        corner = first.isel(dict.fromkeys(first.dims, 0)).drop_vars(varying)
        style.finish_figure(figure, name_series(split(corner, "status"))[1], key)
    else:
        style.remember_key(panels[0], key)
    return figure


def _corners(centres: Array, axis: Any) -> Array:
    """Cell corners that lie midway between the centres on the axis's own scale."""
    scale = axis.get_transform()
    padded = np.pad(scale.transform(centres.ravel()).reshape(centres.shape), 1, "reflect", reflect_type="odd")
    middles = (padded[1:, 1:] + padded[:-1, 1:] + padded[1:, :-1] + padded[:-1, :-1]) / 4
    return scale.inverted().transform(middles.ravel()).reshape(middles.shape)


def _norm(values: Array) -> Normalize:
    """Colours that span the bulk of the values, so that a peak does not wash the rest out."""
    finite = values[np.isfinite(values)]
    if not len(finite):
        return Normalize(0, 1)
    low, usual, high = finite.min(), np.quantile(finite, 0.95), finite.max()
    top = usual if high > 2 * usual > 2 * low else high
    if np.quantile(finite, 0.1) > 1e-5 * top and top > 30 * np.quantile(finite, 0.1):
        return LogNorm(max(low, 1e-5 * top), top)
    return Normalize(min(low, 0) if low < top / 3 else low, top if top > low else low + 1)
