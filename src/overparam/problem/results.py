"""The names in a result, and the `xarray.Dataset` that holds them."""

import json
from collections.abc import Mapping
from enum import IntEnum
from typing import Any

import numpy as np
import xarray as xr

from overparam import __version__
from overparam.numerics import Array
from overparam.problem import BEST
from overparam.problem.grid import Grid

FORMAT_VERSION = 1


class Status(IntEnum):
    """Whether a point can be trusted. Where several doubts apply, the highest is shown."""

    ok = 0
    capped = 1  # the rounds ran out before the precision asked for
    no_disjoint_sets = 2  # too few rows for bias and variance
    heavy_tailed = 3  # rare fits rule the mean, so its standard error means little
    unfinished = 4  # a network's loss was still falling when its steps ran out
    diverged = 5  # a network's training blew up
    outside_theory = 6  # the sizes are far from the limit that the theory describes
    failed_check = 7  # refits disagreed with the forecast, or were too noisy to confirm it
    beyond_pilot = 8  # the forecast needs more degrees of freedom than the pilot has rows


def build_result(grid: Grid, variables: Mapping[str, Array], status: Array, record: Mapping[str, Any]) -> xr.Dataset:
    """`variables` and `status` hold one value for each point of the grid. `record` says what made them."""
    dims = tuple(grid.sizes)
    axes = {name: axis.variable for name, axis in grid.axes.items()}
    coordinates: dict[Any, Any] = {
        name: label.variable for axis in grid.axes.values() for name, label in axis.coords.items()
    }
    coordinates |= axes
    coordinates["alpha_f"] = axes["features"] / axes["samples"]
    if "width" in axes:
        coordinates["alpha_p"] = axes["width"] / axes["samples"]
    coordinates = {name: axis.transpose(*dims, missing_dims="ignore") for name, axis in coordinates.items()}
    if "ridge" in axes and (axes["ridge"].values == BEST).any():
        ridges = axes["ridge"].values
        coordinates["ridge"] = (axes["ridge"].dims, np.where(ridges == BEST, "best", np.char.mod("%.15g", ridges)))
    present = [Status(code).name if np.any(status == code) else "" for code in range(status.max() + 1)]
    coordinates["status"] = (
        dims,
        np.array(present)[status.reshape(grid.shape)] if status.any() else np.full(grid.shape, "ok"),
    )
    text = json.dumps({"format": FORMAT_VERSION, "version": __version__, **record})
    shaped = {name: (dims, values.reshape(grid.shape)) for name, values in variables.items()}
    return xr.Dataset(shaped, coordinates, {"overparam": text})


def record_of(result: xr.Dataset) -> dict[str, Any]:
    """What made a result: its verb, student, source and options."""
    return json.loads(result.attrs.get("overparam", "{}"))
