"""Laws of eigenvalues, over histograms of sampled ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from overparam.errors import InputError
from overparam.numerics import Array
from overparam.plots import style
from overparam.plots.series import name_series, split


def plot_spectra(laws: Sequence[xr.Dataset], samples: Sequence[Any], ax: Any) -> Figure:
    """The `eigenvalues` of `samples` are pooled, each with its `share` if it has one. Zeros are a spike."""
    series = [one for law in laws for one in split(law.drop_dims("bulk"), "x")]
    labels, title = name_series(series) if series else ([], "")
    figure, (axes, *_) = style.new_panels(1, ax)
    values = np.concatenate([np.empty(0), *(np.ravel(sample.eigenvalues) for sample in samples)])
    shares = np.concatenate([np.empty(0), *(_shares(sample) / len(samples) for sample in samples)])
    sizes = np.abs(values)
    shown = sizes > 1e-13 * sizes.max(initial=0)
    name, at_zero = "sampled" if laws else "eigenvalues", float(shares[~shown].sum())
    if laws:
        top = max(float(law.bulk_high.max()) for law in laws)
        low = max(min(float(law.bulk_low.min()) for law in laws), 1e-5 * top)
        shown &= sizes < 1.5 * top  # the outlier is named too
    elif shown.any():
        low, top = sizes[shown].min(), sizes.max()
    else:
        raise InputError("Every eigenvalue is zero, so there is no spectrum to draw.")
    # On a logarithmic axis x·ρ(x) is drawn, so that areas are still shares of the eigenvalues.
    logarithmic = top > 40 * low
    if shown.any():
        count, ends = (
            int(np.clip(1.5 * np.sqrt(shown.sum()), 15, 80)),
            (max(sizes[shown].min(), low / 1.5), sizes[shown].max() * (1 + 1e-9)),
        )
        edges = np.geomspace(*ends, count + 1) if logarithmic else np.linspace(*ends, count + 1)
        for side, look in (
            (values > 0, {"label": name, "fill": True}),
            (values < 0, {"label": "negative ones, by size"}),
        ):
            if (chosen := shown & side).any():
                heights = np.histogram(sizes[chosen], edges, weights=shares[chosen])[0]
                colour = style.COLOURS[5 if "fill" in look else 1]
                axes.stairs(heights / np.diff(np.log(edges) if logarithmic else edges), edges, color=colour, **look)
    for one, label, colour in zip(
        series, labels, ["black"] if len(series) == 1 else style.colours(len(series)), strict=True
    ):
        law = one.points.sortby("x")
        notes = [label or "theory"]
        notes.append(f"one outlier near {law.outlier:.3g}" * bool(law.outlier > top))
        notes.append("outside the theory's range" * bool(law.status != "ok"))
        height = law.density * law.x if logarithmic else law.density
        axes.plot(law.x, height, color=colour, linewidth=1.4, label=style.literal("; ".join(filter(None, notes))))
    if logarithmic:
        axes.set(xscale="log", xlim=(low / 1.6, top * 1.6))
        style.plain_log_ticks(axes.xaxis, low, top)
    axes.set_ylim(0, 1.25 * axes.get_ylim()[1])
    if zeros := [share for share in [float(one.points.zero_mass) for one in series] or [at_zero] if share > 0]:
        _draw_spike(axes, zeros, low, top, logarithmic)
    axes.set(xlabel="eigenvalue", ylabel="eigenvalue × density" if logarithmic else "density")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, fontsize=9 if ax is None else 8, loc="upper left")
    if ax is None:
        style.finish_figure(figure, title, {})
    return figure


def _draw_spike(axes: Axes, shares: list[float], low: float, top: float, logarithmic: bool) -> None:
    """An arrow at zero, with the gap between it and the rest in view. A logarithmic axis gets a linear stub for it."""
    if logarithmic:
        stub = 10 ** np.floor(np.log10(low / 1.6))
        axes.set_xscale("symlog", linthresh=stub, linscale=0.12 * np.log10(top / stub))
        axes.set_xlim(-0.3 * stub, 1.6 * top)
        decades = np.arange(np.log10(stub), np.log10(1.6 * top))
        axes.set_xticks([0, *10 ** decades[:: -(-len(decades) // 5)]])
        axes.xaxis.set_major_formatter(lambda value, _: style.short(value))
    else:
        axes.set_xlim(-0.04 * top, 1.04 * top)
    label = f"{', '.join(dict.fromkeys(f'{share:.1%}' for share in shares))} at zero"
    look = {"color": style.COLOURS[3], "linewidth": 2.2, "marker": "^", "markevery": [1], "label": label}
    axes.plot([0, 0], [0, 0.72], transform=axes.get_xaxis_transform(), **look)  # type: ignore[arg-type]


def _shares(sample: Any) -> Array:
    count = np.size(sample.eigenvalues)
    return np.ravel(getattr(sample, "share", np.full(count, 1 / count)))
