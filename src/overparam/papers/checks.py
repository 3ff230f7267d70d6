"""Claims, and the checks that decide them from results. A check gives its verdict with the numbers behind it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import xarray as xr


@dataclass(frozen=True)
class Finding:
    """`holds` is None if the numbers at hand are too few or too rough to tell."""

    holds: bool | None
    evidence: str

    def __and__(self, other: "Finding") -> "Finding":
        both = (self.holds, other.holds)
        return Finding(False if False in both else None if None in both else True, f"{self.evidence}; {other.evidence}")

    def __invert__(self) -> "Finding":
        return Finding(None if self.holds is None else not self.holds, self.evidence)


class Kind(StrEnum):
    claim = "claim"  # that a source makes
    question = "question"  # that a source asks, or a conjecture of its that it leaves to be tested
    own = "own"  # this project's


@dataclass(frozen=True)
class Claim:
    source: str
    statement: str
    finding: Finding
    kind: Kind = Kind.claim

    @property
    def verdict(self) -> str:
        if self.finding.holds is None:
            return "not checked"
        return (("does not hold", "holds"), ("no", "yes"))[self.kind == Kind.question][self.finding.holds]


def own(statement: str, finding: Finding) -> Claim:
    """A claim that neither paper makes."""
    return Claim("This project", statement, finding, Kind.own)


def _along(curve: xr.DataArray) -> tuple[str, np.ndarray, np.ndarray]:
    (dim,) = curve.dims
    ordered = curve.sortby(dim)
    return str(dim), ordered[dim].values, ordered.values


def _load(curve: xr.DataArray, dim: str, place: float) -> float:
    """The capacity over the samples there, which is 1 at the threshold."""
    return float((curve.capacity / curve.samples).sel({dim: place}))


def _is_at_threshold(load: float) -> bool:
    return 0.8 <= load <= 1.25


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
    load = _load(curve, dim, places[top])
    before, after = values[:top].min(), values[top + 1 :].min()
    holds = bool(_is_at_threshold(load) and values[top] >= 1.25 * max(before, after))
    dips = f"between lows of {before:.3g} and {after:.3g}"
    return Finding(holds, f"{curve.name} peaks at {values[top]:.3g}, at {load:.3g} × the threshold, {dips}")


def dips_at_threshold(curve: xr.DataArray) -> Finding:
    """The least value is within a fifth of the threshold, and under half of the highest on each side of it."""
    dim, places, values = _along(curve)
    least = int(np.argmin(values))
    load = _load(curve, dim, places[least])
    before, after = values[: least + 1].max(), values[least:].max()
    holds = bool(_is_at_threshold(load) and values[least] < min(before, after) / 2)
    highs = f"between highs of {before:.3g} and {after:.3g}"
    return Finding(holds, f"{curve.name} is least, {values[least]:.3g}, at {load:.3g} × the threshold, {highs}")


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


def double_descent(source: str, curve: xr.DataArray, model: str, is_asked: bool = False) -> list[Claim]:
    """The three marks of the double-descent curve in Mei's lecture. Of some models it only asks about the last two."""
    wide = curve.where(curve.capacity > curve.samples, drop=True)
    claims = [Claim(source, f"{model}: the error peaks at the interpolation threshold.", peaks_at_threshold(curve))]
    for statement, question, finding in (
        ("past the threshold the error only falls.", "does the error only fall past the threshold?", falls(wide)),
        (
            "the error is least at the greatest width.",
            "is the error least at the greatest width?",
            least_at(curve, "end"),
        ),
    ):
        kind = Kind.question if is_asked else Kind.claim
        claims.append(Claim(source, f"{model}: {question if is_asked else statement}", finding, kind))
    return claims
