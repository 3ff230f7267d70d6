"""The names in a result, and the `xarray.Dataset` that holds them."""

import json
from collections.abc import Mapping
from typing import Any

import xarray as xr

from overparam import __version__
from overparam.numerics import Array
from overparam.problem.grid import Grid
from overparam.problem.quantities import Reduction, quantity
from overparam.problem.ridges import as_labels
from overparam.problem.status import status_names

FORMAT_VERSION = 1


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
    if "ridge" in axes:
        coordinates["ridge"] = (axes["ridge"].dims, as_labels(axes["ridge"].values))
    coordinates["status"] = (dims, status_names(status.reshape(grid.shape)))
    text = json.dumps({"format": FORMAT_VERSION, "version": __version__, **record})
    shaped = {
        name: ((*dims, "row"), values.reshape(*grid.shape, -1))
        if quantity(name).reduction is Reduction.MEAN_BY_ROW
        else (dims, values.reshape(grid.shape))
        for name, values in variables.items()
    }
    return xr.Dataset(shaped, coordinates, {"overparam": text})


def record_of(result: xr.Dataset) -> dict[str, Any]:
    """What made a result: its verb, student, source and options."""
    return json.loads(result.attrs.get("overparam", "{}"))
