"""Claims, and the checks that decide them from results. A check gives its verdict with the numbers behind it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr


@dataclass(frozen=True)
class Finding:
    holds: bool
    evidence: str

    def __and__(self, other: "Finding") -> "Finding":
        return Finding(self.holds and other.holds, f"{self.evidence}; {other.evidence}")

    def __invert__(self) -> "Finding":
        return Finding(not self.holds, self.evidence)


@dataclass(frozen=True)
class Claim:
    source: str
    statement: str
    finding: Finding


def _along(curve: xr.DataArray) -> tuple[str, np.ndarray, np.ndarray]:
    (dim,) = curve.dims
    ordered = curve.sortby(dim)
    return str(dim), ordered[dim].values, ordered.values


def below_threshold(result: xr.Dataset) -> xr.Dataset:
    return result.where(result.capacity < result.samples, drop=True)


def above_threshold(result: xr.Dataset) -> xr.Dataset:
    return result.where(result.capacity > result.samples, drop=True)


def peaks_at_threshold(curve: xr.DataArray) -> Finding:
    """The highest local maximum is within a fifth of the threshold, and a quarter above the dips on both sides."""
    dim, places, values = _along(curve)
    summits = np.flatnonzero((values[1:-1] > values[:-2]) & (values[1:-1] >= values[2:])) + 1
    if not len(summits):
        return Finding(False, f"{curve.name} has no peak")
    top = summits[np.argmax(values[summits])]
    load = float((curve.capacity / curve.samples).sel({dim: places[top]}))
    before, after = values[:top].min(), values[top + 1 :].min()
    holds = bool(0.8 <= load <= 1.25 and values[top] >= 1.25 * max(before, after))
    dips = f"between lows of {before:.3g} and {after:.3g}"
    return Finding(holds, f"{curve.name} peaks at {values[top]:.3g}, at {load:.3g} × the threshold, {dips}")


def falls(curve: xr.DataArray, slack: float = 1e-9) -> Finding:
    """No step rises by more than `slack`, in proportion, and the end is below the start."""
    dim, places, values = _along(curve)
    rises = np.flatnonzero(values[1:] > values[:-1] * (1 + slack))
    if len(rises):
        return Finding(False, f"{curve.name} rises from {values[rises[0]]:.4g} at {dim} {places[rises[0]]:.4g}")
    return Finding(
        bool(values[-1] < values[0]), f"{curve.name} goes from {values[0]:.3g} to {values[-1]:.3g} without rising"
    )


def rises(curve: xr.DataArray) -> Finding:
    _, _, values = _along(curve)
    steady = bool(np.all(np.diff(values) >= 0) and values[-1] > values[0])
    return Finding(
        steady,
        f"{curve.name} goes from {values[0]:.3g} to {values[-1]:.3g}, {'never' if steady else 'at times'} falling",
    )


def least_at(curve: xr.DataArray, place: str) -> Finding:
    """The least value is at the "start", at the "end", or "inside"."""
    dim, places, values = _along(curve)
    least = int(np.argmin(values))
    found = "start" if least == 0 else "end" if least == len(values) - 1 else "inside"
    ends = f"{values[0]:.4g} at {places[0]:.4g} and {values[-1]:.4g} at {places[-1]:.4g}"
    return Finding(found == place, f"{curve.name} is least, {values[least]:.4g}, at {dim} {places[least]:.4g} ({ends})")


def within(values: xr.DataArray, low: float = -np.inf, high: float = np.inf) -> Finding:
    least, most = float(values.min(skipna=False)), float(values.max(skipna=False))
    span = f"{least:.3g}" if f"{least:.3g}" == f"{most:.3g}" else f"from {least:.3g} to {most:.3g}"
    return Finding(low <= least and most <= high, f"{values.name} is {span}")


def agrees(measured: xr.Dataset, expected: xr.Dataset, name: str, allowance: float) -> Finding:
    """Each trusted point is within three standard errors, plus `allowance` in proportion, of the expected one."""
    trusted = measured.status.variable == "ok"
    ours, theirs = measured[name].variable, expected[name].variable
    errors = np.hypot(
        measured[f"{name}_se"].variable, expected[f"{name}_se"].variable if f"{name}_se" in expected else 0
    )
    close = (abs(ours - theirs) <= 3 * errors + allowance * abs(theirs)) | ~trusted
    worst = float((abs(ours - theirs) / abs(theirs)).where(trusted).max())
    return Finding(
        bool(close.all() and trusted.any()), f"{name} differs by at most {worst:.1%} at {int(trusted.sum())} points"
    )


def follows(measured: xr.Dataset, expected: xr.Dataset, allowance: float) -> Finding:
    """The test error, bias² and variance are within three standard errors, plus `allowance` of the test error."""
    trusted = (measured.status == "ok").variable & (expected.status == "ok").variable
    misses = [abs(measured[name] - expected[name].variable).rename(name) for name in ("test", "bias2", "variance")]
    beyond = [(miss - 3 * measured[f"{miss.name}_se"]).where(trusted) / measured.test for miss in misses]
    worst = max(float((miss / measured.test).where(trusted).max()) for miss in misses)
    evidence = (
        f"test, bias2 and variance differ by at most {worst:.1%} of the test error, at {int(trusted.sum())} points"
    )
    return Finding(bool(np.max([part.max() for part in beyond]) <= allowance), evidence)


def peaks_near(curve: xr.DataArray, places: Sequence[float]) -> Finding:
    """It has one local maximum for each of `places`, within a factor of 1.5 of it."""
    dim, along, values = _along(curve)
    summits = along[1:-1][(values[1:-1] > values[:-2]) & (values[1:-1] >= values[2:])]
    holds = len(summits) == len(places) and bool(np.all(np.abs(np.log(summits / np.array(places))) < np.log(1.5)))
    found = f"at {dim} {' and '.join(f'{place:.4g}' for place in summits)}" if len(summits) else "nowhere"
    return Finding(holds, f"{curve.name} peaks {found}")


def interpolates(result: xr.Dataset) -> Finding:
    """The training error is clear of zero below the threshold, and all but zero above it."""
    below, above = below_threshold(result).train, above_threshold(result).train
    return within(below.rename("train below it"), low=1e-3) & within(above.rename("train above it"), high=1e-5)


def double_descent(source: str, curve: xr.DataArray, model: str) -> list[Claim]:
    """The three marks of the double-descent curve that Mei's lecture ticks off."""
    wide = curve.where(curve.capacity > curve.samples, drop=True)
    return [
        Claim(source, f"{model}: the error peaks at the interpolation threshold.", peaks_at_threshold(curve)),
        Claim(source, f"{model}: past the threshold the error only falls.", falls(wide)),
        Claim(source, f"{model}: the error is least at the greatest width.", least_at(curve, "end")),
    ]
