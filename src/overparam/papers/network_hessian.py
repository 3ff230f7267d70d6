"""A network's spectrum and susceptibilities through the threshold (the experiments that Rocks and Mehta propose).

One hidden layer of tanh units, trained by Adam to tell even digits from odd, with ridge 10⁻³. Above: the Hessian's
eigenvalues at three widths. Below: the gap, ν and χ of the Gauss-Newton matrix, as medians of three starts. κ
needs known coefficients, so it is for the same network on a linear teacher. Chosen here: 400 samples, learning rate
0.03, 3,000 steps.
"""

from functools import partial

import numpy as np
import xarray as xr
from torch import nn

import overparam as op
from overparam.networks import Network, curvature, perceptron
from overparam.papers.checks import (
    Claim,
    Kind,
    above_threshold,
    below_threshold,
    dips_at_threshold,
    falls,
    peaks_at_threshold,
    rises,
    within,
)
from overparam.papers.reproduction import Effort, Reproduction, panels

RIDGE = 1e-3


def make(effort: Effort) -> Reproduction:
    data, (samples, steps, starts) = op.Data.example(effort.images), (200, 300, 1) if effort.quick else (400, 3000, 3)
    rows = np.random.default_rng(effort.seed).permutation(data.rows)[:samples]
    # The leading principal components give both kinds of image one size, and drop pixels that never vary.
    X = data.matrix[rows] @ np.linalg.svd(data.matrix[:2000], full_matrices=False)[2][:24].T
    y = data.labels[rows] @ np.resize([1.0, -1.0], 10)
    network = partial(Network, partial(perceptron, activation=nn.Tanh), learning_rate=0.03, steps=steps)
    widths = sorted({max(1, round(samples / 26 * ratio)) for ratio in (0.125, 0.25, 0.5, 0.75, 1, 1.5, 2, 4, 8)})
    shown = [widths[1], min(widths, key=lambda width: abs(26 * width - samples)), widths[-2]]

    figure, axes = panels(
        [f"({letter}) Hessian at width {width}" for letter, width in zip("abc", shown, strict=True)],
        ["(d) Gap", "(e) ν₀: overfitting", "(f) ν₋₁: spare weights"],
        ["(g) χ: interpolation", "(h) κ: bias, on a linear teacher"],
    )
    numbers, medians = {}, []
    for width in widths:
        modules = [network().fit(X, y, width=width, ridge=RIDGE, seed=starts * effort.seed + i) for i in range(starts)]
        found = [curvature(module, X, y, RIDGE, kind="gauss_newton").drop_dims("eigenvalue") for module in modules]
        medians.append(xr.concat(found, "start").median("start"))
        if width in shown:
            numbers[f"hessian-{width}"] = hessian = curvature(modules[0], X, y, RIDGE)
            op.plot(hessian, ax=axes[shown.index(width)])
    result = xr.concat(
        medians, xr.DataArray(widths, dims="width", name="width"), coords=["parameters"], compat="equals"
    )
    result = result.assign_coords(capacity=result.parameters, samples=samples)
    for panel, y in zip(axes[3:], ("gap", "nu_0", "nu_minus1", "chi"), strict=False):
        op.plot(result, x="width", y=y, ax=panel)
    for panel in axes[3:5]:
        panel.set_yscale("log")
        panel.autoscale(axis="y")
    sizes = {"samples": samples, "features": X.shape[1], "width": widths[::2], "ridge": RIDGE}
    taught = effort.measure(network(schedule="cosine"), op.Teacher(), 2, **sizes, include="susceptibilities")
    op.plot(taught, x="width", y="kappa", ax=axes[7])

    narrow, wide = below_threshold(result), above_threshold(result)
    questions = {
        "Does a network's gap close at the threshold, and open again?": lambda: dips_at_threshold(result.gap),
        "Does its ν₀ peak at the threshold?": lambda: peaks_at_threshold(result.nu_0),
        "Does its ν₋₁ rise from zero there?": lambda: within(narrow.nu_minus1, high=0.01) & rises(wide.nu_minus1),
        "Does its χ fall as it nears interpolation?": lambda: falls(narrow.chi),
        "Does its κ fall with width?": lambda: falls(taught.kappa),
    }
    claims = [
        Claim("Rocks and Mehta, VI", question, effort.at_full_size(check), Kind.question)
        for question, check in questions.items()
    ]
    return Reproduction(figure, numbers | {"responses": result, "teacher": taught}, claims)
