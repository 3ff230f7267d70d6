"""The numbers that the page draws. It has no formula of its own: it only chooses among these.

They come in *blocks*, one for each activation, number of samples and number of features. A block holds every noise,
ridge and width.
"""

from collections.abc import Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

import overparam as op
from overparam.numerics import Array
from overparam.sources.source import FEWEST_ROUNDS

Stops = Mapping[str, list[Any]]

STOPS: Stops = {
    "ratio": [0.125, 0.25, 0.5, 0.75, 0.875, 1, 1.125, 1.5, 2, 4, 8],  # of the width to the samples
    "ridge": [0, 0.0001, 0.001, 0.01, 0.1, 1],
    "noise": [0, 0.03, 0.1, 0.3, 1],
    "samples": [64, 128, 256],
    "features": [8, 16, 32, 64, 128],
    "activation": ["linear", "tanh", "gelu", "relu", "sign", "abs"],
}
"""Each control's stops. A written page holds every combination, so each stop more adds its share to the time."""

START = {"ratio": 2, "ridge": 0.0001, "noise": 0.1, "samples": 128, "features": 32, "activation": "relu"}

CURVES = ("train", "test", "bias2", "variance")
_MEASURED_AHEAD = [0.125, 0.375, 0.75, 1.25, 3, 8]  # ratios
_DIGITS = 3  # finer than a screen can show
_FITS, _BINS = 8, 40  # for a histogram of eigenvalues


class Key(NamedTuple):
    activation: str
    samples: int
    features: int

    def __str__(self) -> str:
        return "-".join(map(str, self))

    def widths(self, ratios: Any) -> Array:
        return np.unique(np.rint(self.samples * np.asarray(ratios))).astype(int)

    @property
    def sizes(self) -> dict[str, Any]:
        return {"samples": self.samples, "features": self.features}


def keys(stops: Stops) -> list[Key]:
    return [Key(*setting) for setting in product(*(stops[name] for name in Key._fields))]


def block(key: Key, stops: Stops, with_measurement: bool) -> dict[str, Any]:
    """`theory` and `measured` are by ridge, then by noise. `spectra` is by ratio."""
    problem = op.RandomFeatures(key.activation), op.Teacher(noise=stops["noise"])
    sizes: dict[str, Any] = key.sizes | {"ridge": stops["ridge"]}
    near = 1 + np.array([-3, -2, -1, 1, 2, 3]) / 32
    widths = key.widths([*np.geomspace(1 / 8, 8, 37), *near, *stops["ratio"]])
    found: dict[str, Any] = {
        "theory": _by_ridge_and_noise(op.theory(*problem, **sizes, width=widths, finite=True)),
        "spectra": [_law(key, width) for width in key.widths(stops["ratio"])],
    }
    if with_measurement:
        result = op.measure(*problem, **sizes, width=key.widths(_MEASURED_AHEAD), max_rounds=FEWEST_ROUNDS, workers=1)
        found["measured"] = _by_ridge_and_noise(result)
    return found


def measure_now(key: Key, stops: Stops, ratio: float, ridge: float, noise: float, seed: int) -> dict[str, Any]:
    """Fresh points at one setting, and the eigenvalues of a few fits at its width."""
    problem = op.RandomFeatures(key.activation), op.Teacher(noise=noise)
    result = op.measure(
        *problem, **key.sizes, width=key.widths(stops["ratio"]), ridge=ridge, rtol=0.03, max_rounds=20, seed=seed
    )
    fits = (op.fit(*problem, **key.sizes, width=key.widths(ratio)[0], seed=seed * _FITS + i) for i in range(_FITS))
    values = np.concatenate([fit.eigenvalues for fit in fits])
    counts, edges = np.histogram(np.log(values[values > 0]), _BINS)
    heights = np.r_[counts, 0] / len(values) / (edges[1] - edges[0])
    return {"curves": _curves(result), "histogram": {"x": _short(np.exp(edges), 5), "y": _short(heights)}}


def _by_ridge_and_noise(result: xr.Dataset) -> list[list[dict[str, Any]]]:
    places = range(result.sizes["ridge"]), range(result.sizes["noise"])
    return [[_curves(result.isel(ridge=ridge, noise=noise)) for noise in places[1]] for ridge in places[0]]


def _curves(result: xr.Dataset) -> dict[str, Any]:
    """A point that is `capped` is only less precise than was asked for, which its bar shows."""
    names = [name for curve in CURVES for name in (curve, f"{curve}_se") if name in result]
    doubtful = np.flatnonzero(~np.isin(result.status.values, ["ok", "capped"])).tolist()
    return {"width": result.width.values.tolist(), "doubtful": doubtful} | {
        name: _short(result[name].values) for name in names
    }


def _law(key: Key, width: int) -> dict[str, Any]:
    """The height is eigenvalue × density, so that on a logarithmic axis areas are shares of the eigenvalues."""
    law = op.spectrum(op.RandomFeatures(key.activation), op.Teacher(), **key.sizes, width=width)
    x, height = law.x.values, law.x.values * law.density.values
    kept = np.unique(np.r_[0 : len(x) : 24, np.flatnonzero(height == 0)])  # the edges of each bulk stay
    outlier = law.outlier.item() if law.outlier > law.bulk_high.max() else np.nan
    zeros, outlier = _short([law.zero_mass.item(), outlier])
    return {"x": _short(x[kept], 4), "y": _short(height[kept]), "zeros": zeros, "outlier": outlier}


def _short(values: Any, digits: int = _DIGITS) -> list[float | None]:
    """JSON has no infinity."""
    return [float(f"{value:.{digits}g}") if np.isfinite(value) else None for value in values]
