"""Double descent in a network with noisy labels (after Mei's opening experiments, and Rocks and Mehta's Sec. VI).

One hidden layer of tanh units is trained with cross-entropy on 400 digits, a fifth of them wrongly labelled. It sees
their 12 leading principal components, so that a hidden unit is a small step in capacity. Above: Adam, with a cosine
schedule and the ridge 0.003. The split is that of the probabilities' squared error, which four training sets give with
no bias. Below: the Hessian at true minima of the same loss, from three starts on one training set.
"""

from functools import partial

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from torch import nn

import overparam as op
from overparam.networks import Network, minima, perceptron
from overparam.papers.checks import Claim, Finding, Kind, falls, own, peaks_near, rises, within
from overparam.papers.reproduction import Effort, Reproduction, panels
from overparam.plots.style import COLOURS, GREY

RIDGE, NOISE, COMPONENTS = 3e-3, 0.2, 12


def make(effort: Effort) -> Reproduction:
    images = op.Data.example(effort.images)
    X = images.matrix @ np.linalg.svd(images.matrix[:2000], full_matrices=False)[2][:COMPONENTS].T
    data = op.Data(X, images.y, scale="overall")
    samples, steps, widths = (
        (60, 120, [2, 4, 16]) if effort.quick else (400, 4000, [3, 4, 6, 8, 11, 14, 18, 24, 48, 96])
    )
    network = partial(
        Network, partial(perceptron, activation=nn.Tanh), loss="log", learning_rate=0.05, schedule="cosine"
    )
    options = {"samples": samples, "width": widths, "ridge": RIDGE, "label_noise": NOISE, "loss": "squared"}
    result = effort.measure(network(steps=steps), data, **options, rounds=2 if effort.quick else 4)
    threshold = float((result.width * result.samples / result.capacity)[0])

    rng = np.random.default_rng(effort.seed)
    rows = rng.permutation(data.rows)[:samples]
    y = (data.labels[rows].argmax(axis=1) + rng.integers(1, 10, samples) * (np.arange(samples) < NOISE * samples)) % 10
    probed, count = ([2, 6], 2) if effort.quick else ([4, 8, 14, 24, 36], 3)
    found = {
        width: minima(
            network(steps=steps // 8), data.matrix[rows], y, width=width, ridge=RIDGE, count=count, seed=effort.seed
        )
        for width in probed
    }
    shapes = xr.concat(
        [one.drop_dims("eigenvalue") for one in found.values()], xr.DataArray(probed, dims="width", name="width"),
        coords=["status", "parameters"], compat="equals",
    )  # fmt: skip

    figure, axes = panels(
        ["(a) Error rate", "(b) Bias and variance", "(c) Fits that have every training label right"],
        ["(d) The Hessian's spectrum at each minimum", "(e) Its largest eigenvalue", "(f) The width of the minimum"],
    )
    for panel, name in zip(axes, ("error_rate", ["bias2_plus_noise", "variance"], "interpolated"), strict=False):
        op.plot(result, y=name, ax=panel)
    _draw_minima(axes[3:], found, shapes, threshold)

    typical, mei = shapes.median("minimum"), "Mei, opening experiments"
    past = {"width": slice(threshold / 1.5, None)}
    settled = within((shapes.status == "ok").mean().rename("the share that are"), low=1)
    judged = effort.at_full_size
    claims = [
        Claim(
            mei,
            "A network's error rate peaks where it first fits its noisy labels.",
            judged(lambda: _peaks_clearly(result, threshold)),
        ),
        Claim(mei, "The peak is one of variance.", judged(lambda: peaks_near(result.variance, [threshold]))),
        Claim(
            mei,
            "Well past the threshold the training error vanishes: every fit has every training label right.",
            judged(lambda: within(result.interpolated.sel(width=slice(2 * threshold, None)), low=1)),
        ),
        Claim(
            "Rocks and Mehta, VI",
            "From the threshold on, do wider minima go with lower error?",
            judged(
                lambda: (
                    rises(typical.minimum_width.sel(past)) & falls(result.error_rate.sel(width=slice(threshold, None)))
                )
            ),
            Kind.question,
        ),
        own("The minima are true ones: no gradient, and no direction down.", settled),
        own(
            "A network's minima are sharpest near the threshold.",
            judged(lambda: peaks_near(typical.largest_eigenvalue, [threshold])),
        ),
    ]
    spectra = {f"minima-{width}": one[["eigenvalues"]] for width, one in found.items()}
    return Reproduction(
        figure, {"measured": result, "minima": shapes, **spectra}, claims, "Below: a point or a line for each minimum."
    )


def _peaks_clearly(result: xr.Dataset, threshold: float) -> Finding:
    """Within a factor of 1.5 of the threshold, an `ok` error rate is three errors above its lows on both sides."""
    rate, error = result.error_rate, result.error_rate_mc_se
    near = abs(np.log(result.width / threshold)) < np.log(1.5)
    sides = [rate.where(side & ~near, drop=True) for side in (result.width < threshold, result.width > threshold)]
    if not all(map(len, sides)) or not near.any():
        return Finding(False, "the widths do not reach both sides of the threshold")
    top, lows = rate.where(near).idxmax(), [side.idxmin() for side in sides]
    holds = result.status.loc[top].item() == "ok" and all(
        rate.loc[top] - rate.loc[low] > 3 * np.hypot(error.loc[top], error.loc[low]) for low in lows
    )
    places = ", ".join(
        f"{rate.loc[width]:.1%} at width {width:g}" for width in (lows[0].item(), top.item(), lows[1].item())
    )
    return Finding(holds, f"error_rate is {places}; the threshold is at {threshold:.3g}")


def _draw_minima(axes: list[Axes], found: dict[int, xr.Dataset], shapes: xr.Dataset, threshold: float) -> None:
    for colour, (width, one) in zip(COLOURS, found.items(), strict=False):
        share = np.linspace(0, 1, one.sizes["eigenvalue"])
        axes[0].plot(share, one.eigenvalues.T + RIDGE, color=colour, linewidth=1)[0].set_label(f"width {width}")
    axes[0].set(yscale="log", xlabel="share of the eigenvalues that are smaller", ylabel="eigenvalue + ridge")
    axes[0].legend(frameon=False, fontsize=8)
    labels = {"largest_eigenvalue": "largest eigenvalue", "minimum_width": "geometric mean of 1/√(eigenvalue + ridge)"}
    for panel, (name, label) in zip(axes[1:], labels.items(), strict=True):
        panel.loglog(shapes.width, shapes[name], "o", color=COLOURS[0], markersize=4.5)
        panel.axvline(threshold, color=GREY, linestyle="--", linewidth=0.9)
        panel.set(xlabel="width", ylabel=label)
        panel.set_xticks(shapes.width, map(str, found))
        panel.set_xticks([], minor=True)
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
