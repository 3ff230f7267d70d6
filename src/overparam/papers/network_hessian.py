"""A network's spectrum and susceptibilities through the threshold (the experiments that Rocks and Mehta propose).

One hidden layer of tanh units, trained by Adam to tell even digits from odd, with ridge 10⁻³. Above: the Hessian's
eigenvalues at three widths. Below: the gap, ν and χ of the Gauss-Newton matrix, as medians of three starts. Chosen
here: 400 samples, learning rate 0.03, 3,000 steps.
"""

from functools import partial

import numpy as np
import xarray as xr
from torch import nn

import overparam as op
from overparam.networks import Network, curvature, perceptron
from overparam.papers.checks import Claim, falls, least_at, peaks_at_threshold
from overparam.papers.reproduction import Effort, Reproduction, panels

RIDGE = 1e-3


def make(effort: Effort) -> Reproduction:
    data, (samples, steps, starts) = op.Data.example(effort.images), (200, 300, 1) if effort.quick else (400, 3000, 3)
    rows = np.random.default_rng(effort.seed).permutation(data.rows)[:samples]
    # The leading principal components give both kinds of image one size, and drop pixels that never vary.
    X = data.matrix[rows] @ np.linalg.svd(data.matrix[:2000], full_matrices=False)[2][:24].T
    y = data.labels[rows] @ np.resize([1.0, -1.0], 10)
    student = Network(partial(perceptron, activation=nn.Tanh), learning_rate=0.03, steps=steps)
    widths = sorted({max(1, round(samples / 26 * ratio)) for ratio in (0.125, 0.25, 0.5, 0.75, 1, 1.5, 2, 4, 8)})
    shown = [widths[1], min(widths, key=lambda width: abs(26 * width - samples)), widths[-2]]

    figure, axes = panels(
        2,
        3,
        *(f"({letter}) Hessian at width {width}" for letter, width in zip("abc", shown, strict=True)),
        "(d) Gap",
        "(e) ν₀",
        "(f) χ",
        footer="Dashed upright line: as many parameters as samples.",
    )
    numbers, medians = {}, []
    for width in widths:
        modules = [student.fit(X, y, width=width, ridge=RIDGE, seed=starts * effort.seed + i) for i in range(starts)]
        found = [curvature(module, X, y, RIDGE, kind="gauss_newton").drop_dims("eigenvalue") for module in modules]
        medians.append(xr.concat(found, "start").median("start"))
        if width in shown:
            numbers[f"hessian-{width}"] = hessian = curvature(modules[0], X, y, RIDGE)
            op.plot(hessian, ax=axes[shown.index(width)])
    result = xr.concat(
        medians, xr.DataArray(widths, dims="width", name="width"), coords=["parameters"], compat="equals"
    )
    result = result.assign_coords(capacity=result.parameters, samples=samples)
    for panel, y in zip(axes[3:], ("gap", "nu_0", "chi"), strict=True):
        op.plot(result, x="width", y=y, ax=panel)
    for panel in axes[3:5]:
        panel.set(yscale="log", ylabel=panel.get_title("left")[4:])
        for shade in list(panel.collections):
            shade.remove()
        panel.autoscale(axis="y")

    source = "Rocks and Mehta, VI (a conjecture)"
    claims = [
        Claim(source, "A network's gap closes at the threshold, and opens again.", least_at(result.gap, "inside")),
        Claim(source, "A network's ν₀ peaks at the threshold.", peaks_at_threshold(result.nu_0)),
        Claim(source, "A network's χ falls as it nears interpolation.", falls(result.chi.sel(width=slice(shown[1])))),
    ]
    return Reproduction(figure, numbers | {"responses": result}, claims)
