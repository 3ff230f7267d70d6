"""Wide networks follow their linearisation (Mei's lecture).

A perceptron with one hidden layer in the tangent parametrisation, and its linearisation, both trained by gradient
descent to tell even digits from odd. The gap is the root mean square difference of their predictions on new images.
Chosen here: 200 samples, 1,000 steps, and the mean of three starts.
"""

import numpy as np
import torch
import xarray as xr

import overparam as op
from overparam.networks import lazy_training, perceptron
from overparam.papers.checks import Claim, falls
from overparam.papers.reproduction import Effort, Reproduction, panels


def make(effort: Effort) -> Reproduction:
    data, (samples, steps, starts) = op.Data.example(effort.images), (60, 200, 2) if effort.quick else (200, 1000, 3)
    rows = np.random.default_rng(effort.seed).permutation(data.rows)[: 2 * samples]
    X, y = data.matrix[rows], data.labels[rows] @ np.resize([1.0, -1.0], 10)
    widths = [16, 128, 1024] if effort.quick else [16, 64, 256, 1024]

    def path(width: int, start: int) -> xr.Dataset:
        with torch.random.fork_rng([]):
            torch.manual_seed(starts * effort.seed + start)
            module = perceptron(data.features, width, 1, lazy=True)
        return lazy_training(module, X[:samples], y[:samples], test=X[samples:], steps=steps).drop_vars("learning_rate")

    means = [xr.concat([path(width, start) for start in range(starts)], "start").mean("start") for width in widths]
    paths = xr.concat(means, xr.DataArray(widths, dims="width", name="width"))
    last = paths.isel(step=-1, drop=True)
    figure, axes = panels(
        [f"(a) Training error at width {widths[0]}", "(b) The gap through training", "(c) At the last step"]
    )
    for panel, (result, x, y) in zip(
        axes,
        (
            (paths.isel(width=0), "step", ["train_network", "train_linearized"]),
            (paths, "step", "gap"),
            (last, "width", ["gap", "distance"]),
        ),
        strict=True,
    ):
        op.plot(result.assign_coords(status="ok"), x=x, y=y, ax=panel)
    statement = (
        "The wider the network, the closer its path stays to its linearisation's, and the less its weights move."
    )
    return Reproduction(
        figure, {"paths": paths}, [Claim("Mei, tangent model", statement, falls(last.gap) & falls(last.distance))]
    )
