"""Extending a learning curve past the rows in hand.

Variance and bias fall at their own rates, so each gets a power law with a floor of its own. With m the training rows
over the most that were measured,

    part(m) = size × (floor + (1 − floor)·m^(−rate))          test(m) = variance(m) + (bias² + noise)(m)

A few noisy sizes cannot pin those down: a best fit would jump between no floor and all floor. So every floor and rate on
a grid is weighted by how well it fits, and the forecast is their mean, with their spread as its error. It is a ratio to
the error at the largest size, since all sizes were tested on the same rows and share that part of their error.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from overparam.numerics import Array
from overparam.problem.status import Status

FARTHEST = 10
"""Times the rows in hand. The forecasts have been tested up to there."""

P = dict(rv=(0.15, 1.1), rb=(0.15, 0.9), fv=1.0, fb=1.0, nv=0.7, nb=0.5, nt=0.8, mis=0.02, m0=0.02, m1=0.25, wide=1.0)
_GRID = 12
_FEWEST_SIZES = 3


@dataclass(frozen=True)
class Trend:
    """A learning curve, whose largest size is `samples` rows from a table of `rows`, with the error `test` ± `test_se`.

    Attributes:
        parts: (laws, 2, 3): the size, floor and rate of the variance and of the bias, under each law.
        weights: How well each law fits.
        doubt: If the curve cannot be extended, why.
    """

    curve: xr.Dataset
    rows: int
    parts: Array
    weights: Array
    doubt: str = ""

    @classmethod
    def of(cls, curve: xr.Dataset, rows: int) -> "Trend":
        """`curve` has `test`, `variance` and `bias2_plus_noise`, with their errors, along rising `samples`."""
        top, split = curve.isel(samples=-1), curve.isel(samples=np.flatnonzero(np.isfinite(curve.variance.values)))
        if split.sizes["samples"] < _FEWEST_SIZES or not float(top.test) > 0:
            return cls(
                curve,
                rows,
                np.array([[[0, 1, 0], [1.0, 1, 0]]]),
                np.ones(1),
                "it has too few rows for a learning curve",
            )
        sizes = split.samples.values / float(top.samples)
        (variances, of_variance), (biases, of_bias) = (
            _laws(sizes, split[name].values, split[f"{name}_se"].values * noise, split.test.values, rates, f)
            for name, noise, rates, f in (
                ("variance", P["nv"], P["rv"], P["fv"]),
                ("bias2_plus_noise", P["nb"], P["rb"], P["fb"]),
            )
        )
        share = float(split.variance[-1] / split.test[-1])
        noise = np.hypot(P["nt"] * np.sqrt(3 * max(share, 0)) * float(top.test_se / top.test), 0.005)
        misfit = (
            of_variance[:, None]
            + of_bias
            + (np.log((variances[:, None, 0] + biases[:, 0]) / float(top.test)) / noise) ** 2
        )
        weights = np.exp((misfit.min() - misfit) / 2).ravel()
        parts = np.stack(np.broadcast_arrays(variances[:, None], biases[None]), axis=2).reshape(-1, 2, 3)
        kept = weights > 1e-4
        return cls(curve, rows, parts[kept], weights[kept] / weights[kept].sum())

    @property
    def samples(self) -> int:
        return int(self.curve.samples[-1])

    @property
    def test(self) -> float:
        return float(self.curve.test[-1])

    def ratio(self, samples: Array) -> tuple[Array, Array]:
        """The error at these sizes over that at the largest measured one, and its standard error."""
        size, floor, rate = self.parts.T[..., None]
        multiples = samples / self.samples
        ratios = np.sum(size * (floor + (1 - floor) * multiples**-rate), axis=0) / size.sum(axis=0)
        mean = self.weights @ ratios
        spread = np.sqrt(self.weights @ (ratios - mean) ** 2)
        return mean, np.sqrt(
            (P["wide"] * spread) ** 2 + (P["m1"] * (1 - mean)) ** 2 + (P["m0"] * np.log2(multiples) * mean) ** 2
        )

    def at(self, samples: Array) -> tuple[dict[str, Array], Array]:
        ratio, error = self.ratio(samples)
        relative = np.hypot(error / ratio, float(self.curve.test_se[-1]) / self.test)
        test = self.test * ratio
        status = np.where(
            samples > FARTHEST * self.rows, Status.beyond_pilot, Status.failed_check if self.doubt else Status.ok
        )
        return {
            "test": test,
            "test_se": relative * test,
            "test_low": test * np.exp(-2 * relative),
            "test_high": test * np.exp(2 * relative),
        }, status


def _laws(sizes, values, errors, totals, rates, f):
    floor, rate = (
        part.ravel() for part in np.meshgrid(((np.arange(_GRID) + 0.5) / _GRID) ** f, np.linspace(*rates, _GRID))
    )
    values = np.maximum(values, np.maximum(errors / 2, 1e-6 * totals))
    noise = np.hypot(errors / values, P["mis"] * np.log2(sizes))
    logs = np.log(values) - np.log(floor[:, None] + (1 - floor[:, None]) * sizes ** -rate[:, None])
    size = np.average(logs, axis=1, weights=noise**-2)
    return np.column_stack([np.exp(size), floor, rate]), np.sum(((logs - size[:, None]) / noise) ** 2, axis=1)
