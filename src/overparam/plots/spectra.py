"""Laws of eigenvalues, over histograms of sampled ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from overparam.numerics import Array
from overparam.plots import style
from overparam.plots.series import name_series, split


def plot_spectra(laws: Sequence[xr.Dataset], samples: Sequence[Array], ax: Any) -> Figure:
    """`samples` are arrays of eigenvalues, which are pooled. Zeros and the outlier are named, not drawn."""
    series = [one for law in laws for one in split(law.drop_dims("bulk"), "x")]
    labels, title = name_series(series) if series else ([], "")
    figure, (axes, *_) = style.new_panels(1, ax)
    pooled = np.concatenate([np.ravel(values) for values in samples] or [np.empty(0)])
    shown = pooled[np.abs(pooled) > 1e-13 * np.abs(pooled).max(initial=0)]
    zeros = 1 - len(shown) / max(len(pooled), 1)
    if laws:
        top = max(float(law.bulk_high.max()) for law in laws)
        low = max(min(float(law.bulk_low.min()) for law in laws), 1e-5 * top)
        shown = shown[shown < 1.5 * top]
    else:
        low, top = shown.min(), shown.max()
    # On a logarithmic axis x·ρ(x) is drawn, so that areas are still shares of the eigenvalues.
    logarithmic = low > 0 and top > 40 * low
    if len(shown):
        count = int(np.clip(1.5 * np.sqrt(len(shown)), 15, 80))
        ends = (max(shown.min(), low / 1.5) if logarithmic else shown.min(), shown.max())
        edges = np.geomspace(*ends, count + 1) if logarithmic else np.linspace(*ends, count + 1)
        heights = np.histogram(shown, edges)[0] / len(pooled) / np.diff(np.log(edges) if logarithmic else edges)
        name = "sampled" + (f"; {zeros:.1%} at zero" if zeros and not laws else "")
        axes.stairs(heights, edges, fill=True, color=style.COLOURS[5], label=name)
    for one, label, colour in zip(
        series, labels, ["black"] if len(series) == 1 else style.colours(len(series)), strict=True
    ):
        law = one.points.sortby("x")
        notes = [label or "theory", f"{law.zero_mass:.1%} at zero" * bool(law.zero_mass > 0)]
        notes.append(f"one outlier near {law.outlier:.3g}" * bool(law.outlier > top))
        notes.append("outside the theory's range" * bool(law.status != "ok"))
        height = law.density * law.x if logarithmic else law.density
        axes.plot(law.x, height, color=colour, linewidth=1.4, label=style.literal("; ".join(filter(None, notes))))
    if logarithmic:
        axes.set(xscale="log", xlim=(low / 1.6, top * 1.6))
        style.plain_log_ticks(axes.xaxis, low, top)
    axes.set_ylim(0, 1.25 * axes.get_ylim()[1])
    axes.set(xlabel="eigenvalue", ylabel="eigenvalue × density" if logarithmic else "density")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, fontsize=9 if ax is None else 8, loc="upper left")
    if ax is None:
        style.finish_figure(figure, title, {})
    return figure
