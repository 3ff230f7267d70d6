"""Whether a measurement agrees with a theory: closely enough to tell, and no more closely than its sizes allow."""

from collections.abc import Sequence
from functools import reduce
from operator import and_
from typing import Any

import numpy as np
import xarray as xr

import overparam as op
from overparam.papers.checks import Finding

ERRORS = ("train", "test", "bias2", "variance")

_ACCURACY, _NEAR_THRESHOLD = 0.025, 1.5
"""The finite theory's stated accuracy is 2.5% + 1.5/d of a value, d rows from the threshold."""

LIMIT_TERM = 3
"""A limit's usual miss, times the features. The rows' squared lengths alone have the variance 2/features."""

_POWER = 0.07
"""A quantity is checked only if some point allows it less than this share, so that a theory 10% off would fail."""

_ZERO = 1e-6  # of the test error: what is left of a value that vanishes with the ridge
_LARGE = 10_000  # times the sizes in hand, at which the finite theory has reached its limit


def follows(measured: xr.Dataset, expected: xr.Dataset, names: Sequence[str] = ERRORS, size_term: float = 0) -> Finding:
    """At each point that is `ok`, each quantity is within three standard errors and the finite theory's accuracy.

    A limit with no finite theory behind it is allowed `size_term`/features more, for the terms that it leaves out.
    """
    trusted = (measured.status == "ok").variable
    if "status" in expected.coords:
        trusted = trusted & (expected.status == "ok").variable
    rows = abs(measured.get("capacity", np.inf) - measured.samples) + measured.samples * np.sqrt(measured.ridge)
    share = (_ACCURACY + _NEAR_THRESHOLD / rows.clip(min=1) + size_term / measured.features).variable
    findings = [_follows(name, measured, expected, share, trusted) for name in names]
    if all(finding.holds is None for finding in findings):
        return Finding(None, f"at these sizes nothing can be told to {_POWER:.0%}")
    return reduce(and_, findings)


def _follows(
    name: str, measured: xr.Dataset, expected: xr.Dataset, share: xr.Variable, trusted: xr.Variable
) -> Finding:
    ours, theirs, zero = measured[name].variable, expected[name].variable, _ZERO * measured.test.variable
    errors = np.hypot(
        measured[f"{name}_se"].variable, expected[f"{name}_se"].variable if f"{name}_se" in expected else 0
    )
    miss, allowed = abs(ours - theirs), 3 * errors + share * abs(theirs) + zero
    if (beyond := trusted & ~(miss <= allowed)).any():
        worst = float((miss / (abs(theirs) + zero)).where(beyond).max())
        return Finding(
            False, f"{name} misses by up to {worst:.1%} at {int(beyond.sum())} of {int(trusted.sum())} points"
        )
    if not (sharp := trusted & (allowed < _POWER * abs(theirs))).any():
        return Finding(None, f"{name} cannot be told to {_POWER:.0%} at any point")
    worst = float((miss / (abs(theirs) + zero)).where(sharp).max())
    return Finding(
        True, f"{name} is within {worst:.1%} at the {int(sharp.sum())} sharpest of {int(trusted.sum())} points"
    )


def finite_size_gap(student: Any, teacher: op.Teacher, **grid: Any) -> xr.Dataset:
    """What the sizes in hand add to each error, by the finite theory alone. Add it to a limit that is to be checked."""
    larger = {name: np.multiply(grid[name], _LARGE) for name in ("samples", "features", "width")}
    here, there = (op.theory(student, teacher, **sizes, finite=True) for sizes in (grid, grid | larger))
    return xr.Dataset({name: here[name] - there[name].variable for name in ERRORS})


def limit_at_these_sizes(student: Any, teacher: op.Teacher, **grid: Any) -> xr.Dataset:
    gap, limit = finite_size_gap(student, teacher, **grid), op.theory(student, teacher, **grid)
    return xr.Dataset({name: gap[name] + limit[name].variable for name in ERRORS})
