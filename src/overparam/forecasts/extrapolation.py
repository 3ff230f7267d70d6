"""Extending a learning curve past the rows in hand.

Variance and bias fall at their own rates, so each gets a power law with a floor of its own. With m the training rows
over the most that were measured,

    part(m) = size × (floor + (1 − floor)·m^(−rate))          test(m) = variance(m) + (bias² + noise)(m)

A few noisy sizes cannot pin those down: a best fit would jump between no floor and all floor. So every floor and rate
on a grid is weighted by how well it fits. The forecast is their mean, with their spread in its error. It is a ratio to
the error at the largest size, since all sizes were tested on the same rows and share that part of their error.

The constants were chosen on back-tests of three public tables and Friedman's function. The benchmark `forecast-truth`
checks them on others.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy.special import softmax

from overparam.numerics import Array
from overparam.problem.status import Status

FARTHEST = 10
"""Times the rows in hand. The forecasts have been tested up to there."""

_FLOORS = np.linspace(0, 1, 13) ** 4  # crowded near 0: on real tables a flexible model is seldom near its floor
_VARIANCE_RATES = np.linspace(0.15, 1.1, 12)  # from a tree's in many dimensions to the 1/rows of least squares
_BIAS_RATES = np.linspace(0.15, 0.9, 12)

_UNSHARED = 0.7  # of a size's standard error. The rest comes from test rows that all sizes have, and cancels.
_BEND = 0.05  # how far a curve may stray from any one law, for each halving of the rows
_MISS_OF_THE_GAIN, _MISS_OF_THE_ERROR = 0.1, 0.015  # what back-tests miss by for each doubling, beyond the laws' spread
_LEAST_NOISE = 0.005  # in the error at the largest size, so that no one law takes all the weight
_FEWEST_SIZES = 3  # one for each number in a law
_RISE = 3  # standard errors. A curve that goes up by more has a peak, which no law here can follow.
_PEAK = 1.5  # times the variance at a smaller size. So near a threshold the standard errors are too rough to go by.
_TOO_SHORT = "it has too few rows for a learning curve, which needs 64 or more"
_PEAKS = "its error rises with the rows somewhere, as it does near an interpolation threshold"


@dataclass(frozen=True)
class Trend:
    """A learning curve from a table of `rows`, and the laws that extend it.

    Attributes:
        laws: (laws, 2, 3): the size, floor and rate of the variance and of the bias, under each law.
        weights: How well each law fits.
        surprise: How far the smaller sizes' forecast missed the largest, beyond chance, in the logarithm. A model that
            changes its ways with the size, as one that turns on early stopping does, may miss as far at each doubling.
        doubt: If the curve cannot be extended, why.
    """

    curve: xr.Dataset
    rows: int
    laws: Array
    weights: Array
    surprise: float
    doubt: str = ""

    @classmethod
    def of(cls, curve: xr.Dataset, rows: int) -> "Trend":
        """`curve` has `train`, `test`, `variance` and `bias2_plus_noise`, with their errors, along rising `samples`."""
        top = curve.isel(samples=-1)
        split = curve.isel(samples=np.flatnonzero(np.isfinite(curve.variance_se + curve.bias2_plus_noise_se)))
        is_enough = split.sizes["samples"] >= _FEWEST_SIZES and top.test > 0 and np.all(split.test > 0)
        split = _past_any_peak(split)
        if not is_enough or not split.sizes["samples"]:
            flat = np.array([[[0.0, 1, 0], [1, 1, 0]]])
            return cls(curve, rows, flat, np.ones(1), 0.0, _PEAKS if is_enough else _TOO_SHORT)
        variances, misfit_of_variance = _laws(split, "variance", _VARIANCE_RATES, float(top.samples))
        biases, misfit_of_bias = _laws(split, "bias2_plus_noise", _BIAS_RATES, float(top.samples))
        # The largest size has no split, so there the two laws must fit as a sum. What that size does not share with
        # the others is the scatter between fits, which grows as the root of the variance's share.
        share = max(float(split.variance[-1] / split.test[-1]), 0)
        noise = np.hypot(np.sqrt(2 * share) * float(top.test_se / top.test), _LEAST_NOISE)
        misses = np.log((variances[:, None, 0] + biases[:, 0]) / float(top.test)).ravel()
        misfit = (misfit_of_variance[:, None] + misfit_of_bias).ravel()
        laws = np.stack(np.broadcast_arrays(variances[:, None], biases[None]), axis=2).reshape(-1, 2, 3)
        before = softmax(-misfit / 2)
        expected = before @ (misses - before @ misses) ** 2 + noise**2
        surprise = np.sqrt(max((before @ misses) ** 2 - expected, 0))
        weights = softmax(-(misfit + (misses / noise) ** 2 + _under_training_error(laws, curve)) / 2)
        kept = weights > 1e-4 * weights.max()  # the rest would only cost time
        return cls(curve, rows, laws[kept], weights[kept] / weights[kept].sum(), surprise, _doubt(curve))

    @property
    def samples(self) -> int:
        """The largest size that was measured."""
        return int(self.curve.samples[-1])

    @property
    def test(self) -> float:
        """The error there."""
        return float(self.curve.test[-1])

    def ratio(self, samples: Array) -> tuple[Array, Array]:
        """The error at these larger sizes over `test`, and its standard error."""
        multiples = samples / self.samples
        ratios = _ratios(self.laws, multiples)
        mean = self.weights @ ratios
        spread = self.weights @ (ratios - mean) ** 2
        miss = np.log2(multiples) * np.hypot(
            _MISS_OF_THE_GAIN * (1 - mean), np.hypot(_MISS_OF_THE_ERROR, self.surprise) * mean
        )
        return mean, np.sqrt(spread + miss**2)

    def at(self, samples: Array) -> tuple[dict[str, Array], Array]:
        """The test error with its interval, and the status. Sizes inside the measured curve are read off it."""
        sizes, errors = self.curve.samples.values, np.maximum(self.curve.test.values, np.finfo(float).tiny)
        ratio, error = self.ratio(np.maximum(samples, self.samples))
        test = ratio * np.exp(np.interp(np.log(samples), np.log(sizes), np.log(errors)))
        between = _BEND * np.abs(np.log2(np.minimum(samples, self.samples)[:, None] / sizes)).min(axis=1)
        measured = np.interp(samples, sizes, self.curve.test_se.values / errors)
        relative = np.sqrt((error / ratio) ** 2 + measured**2 + between**2)
        status = np.select(
            [samples > FARTHEST * self.rows, samples < sizes[0]],
            [Status.beyond_pilot, Status.outside_theory],
            Status.failed_check if self.doubt else Status.ok,
        )
        low, high = test * np.exp(-2 * relative), test * np.exp(2 * relative)
        return {"test": test, "test_se": relative * test, "test_low": low, "test_high": high}, status


def _past_any_peak(curve: xr.Dataset) -> xr.Dataset:
    """The sizes up to an interpolation threshold say nothing of those past it."""
    test, variance = curve.test.values, curve.variance.values
    peaks = np.flatnonzero((test > np.minimum.accumulate(test)) & (variance > _PEAK * np.minimum.accumulate(variance)))
    return curve.isel(samples=slice(peaks[-1] + 1 if len(peaks) else 0, None))


def _ratios(laws: Array, multiples: Array) -> Array:
    """(laws, multiples): the test error at these multiples of the largest size, over that at the largest size."""
    size, floor, rate = laws.T[..., None]
    return np.sum(size * (floor + (1 - floor) * multiples**-rate), axis=0) / size.sum(axis=0)


def _under_training_error(laws: Array, curve: xr.Dataset) -> Array:
    """A χ² for each law. A training error that rises with the rows is on its way to the same limit as the test error.

    So the test error will not fall below it, as far as the forecasts go.
    """
    train, test = curve.train.values, curve.test.values
    if not train[-1] > train[-2] > 0:
        return np.zeros(len(laws))
    lowest = _ratios(laws, np.array([FARTHEST]))[:, 0]
    return (np.maximum(np.log(min(train[-1] / test[-1], 1) / lowest), 0) / _BEND) ** 2


def _laws(curve: xr.Dataset, part: str, rates: Array, most_samples: float) -> tuple[Array, Array]:
    """For each floor and rate, the law (size, floor, rate) with the best size, and its χ² in the logarithm."""
    floor, rate = (values.ravel() for values in np.meshgrid(_FLOORS, rates))
    multiples, errors = curve.samples.values / most_samples, _UNSHARED * curve[f"{part}_se"].values
    values = np.maximum(curve[part].values, np.maximum(errors / 2, 1e-6 * curve.test.values))  # to have a logarithm
    noise = np.hypot(errors / values, _BEND * np.maximum(-np.log2(multiples), 0.5))
    logs = np.log(values) - np.log(floor[:, None] + (1 - floor[:, None]) * multiples ** -rate[:, None])
    size = np.average(logs, axis=1, weights=noise**-2)
    return np.column_stack([np.exp(size), floor, rate]), np.sum(((logs - size[:, None]) / noise) ** 2, axis=1)


def _doubt(curve: xr.Dataset) -> str:
    if np.atleast_1d(curve.status.values)[-1] in ("heavy_tailed", "out_of_range", "diverged", "clipped"):
        return "a few rows or rare fits rule its error"
    test, errors = curve.test.values[-_FEWEST_SIZES:], curve.test_se.values[-_FEWEST_SIZES:]
    if np.any(np.diff(test) > _RISE * errors[1:]):
        return _PEAKS
    return ""
