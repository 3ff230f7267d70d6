"""What a ridge fit shows beside its errors: its susceptibilities, its weakest direction, and its weights' averages."""

from collections.abc import Sequence

import numpy as np

from overparam.numerics import Array
from overparam.numerics.arrays import on_host
from overparam.numerics.columns import Columns
from overparam.numerics.regression import Fits, Regression
from overparam.problem.rounds import Truth


def trace_responses(values: Array, ridges: Array, rows: int, samples: int, parameters: float) -> dict[str, Array]:
    """χ and ν at `ridges` from the non-zero eigenvalues of ZᵀZ. `rows` is `samples`, less one for an intercept.

    At ridge 0 `nu` is only its finite part, ν₀: the whole is infinite if `nu_minus1` is not 0.
    """
    inverses = 1 / (values + ridges[..., None])
    free = 1 - len(values) / parameters
    return {
        "chi": (ridges * inverses.sum(axis=-1) + (rows - len(values))) / samples,
        "nu": inverses.sum(axis=-1) / parameters + free / np.where(ridges > 0, ridges, np.inf),
        "nu_minus1": np.full(ridges.shape, free),
        "nu_0": np.full(ridges.shape, np.sum(1 / values) / parameters),
    }


def susceptibilities(
    regression: Regression, ridges: Array, inputs: Array, linear_part: Columns, parameters: int
) -> dict[str, Array]:
    """At each of `ridges`, with κ = 1 − tr[W(ZᵀZ + λ)⁻¹ZᵀX]/features summed over the eigenvectors."""
    assert regression.on_probe
    basis, (samples, features) = regression.system.eigenbasis(), inputs.shape
    columns = regression.rows.reduce(inputs.T)
    learned = regression.on_probe(linear_part, *regression.directions(slice(None)))[0]
    overlaps = on_host((learned * (basis.row_vectors @ columns.T)).sum(axis=1) / basis.values**0.5) / features
    values = on_host(basis.values) / regression.unit
    found = trace_responses(values, ridges, columns.shape[1], samples, parameters)
    unreachable = 1 - overlaps.sum()
    kappa = unreachable * (abs(unreachable) > 1e-9) + ridges * (1 / (values + ridges[..., None]) @ overlaps)
    # At ridge 0, ν·κ keeps the product of ν's 1/λ with κ's λ.
    both = found["nu"] * kappa + (ridges == 0) * found["nu_minus1"] * np.sum(overlaps / values)
    return {**found, "kappa": kappa, "omega": found["chi"] * kappa * samples / features, "phi": -both}


def weakest_direction(regression: Regression, samples: int) -> dict[str, float]:
    """The smallest non-zero eigenvalue, and the spread of the training rows along it over that of test rows."""
    values = on_host(regression.system.eigenbasis().values)
    if not len(values):  # features that are all zero
        return {"smallest_eigenvalue": 0.0, "spread_ratio": 0.0}
    spread = np.mean(on_host(regression.on_test(*regression.directions(slice(1)))) ** 2)
    return {"smallest_eigenvalue": values[0] / regression.unit, "spread_ratio": np.sqrt(values[0] / samples / spread)}


def averages(
    truth: Truth, fits: Sequence[Sequence[Fits]], regressions: Sequence[Regression], linear_part: Columns, count: int
) -> dict[str, Array]:
    """Rocks and Mehta's averages (Sec. IV.1) over two fits with `count` weights each, as (ridges, 2).

    `fits` are by random weights, then training set. `regressions` and `linear_part`, their W, are the first weights'.
    """
    signals, signal_only = np.count_nonzero(truth.parts[:, 0]), np.array([1.0, 0.0])
    weights, misses = [], []
    for fit, regression in zip(fits[0][:2], regressions, strict=False):
        assert regression.weights and regression.on_probe and fit.solution
        coefficients, dual = fit.solution.coefficients, fit.solution.dual
        weights.append(on_host(regression.weights(coefficients[:, :signals], dual)))
        learned = on_host(regression.on_probe(linear_part, coefficients, dual))
        misses.append((truth.coefficients - learned) * np.sqrt(truth.input_variances))
    norm2 = np.array([fit.weight_norm2 for row in fits for fit in row]).mean(axis=0)
    return {
        "weight_square": norm2 @ truth.parts / count,
        "weight_overlap": np.outer(np.vecdot(*weights).mean(axis=1), signal_only) * regressions[0].unit / count,
        "coefficient_error_square": np.vecdot(misses, misses).mean(axis=0) @ truth.parts,
        "coefficient_error_overlap": np.vecdot(*misses) @ truth.parts * signal_only,
    }
