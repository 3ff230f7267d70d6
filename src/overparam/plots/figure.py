"""`plot`: choose the kind of picture that suits the results."""

from collections.abc import Sequence
from typing import Any

import xarray as xr
from matplotlib.figure import Figure

from overparam.errors import InputError, unknown
from overparam.plots.comparisons import plot_comparison
from overparam.plots.curves import plot_curves
from overparam.plots.directions import plot_direction
from overparam.plots.heat_maps import plot_heat_maps
from overparam.plots.series import default_x, swept
from overparam.plots.spectra import plot_spectra
from overparam.plots.stacks import STACKS, plot_stacks
from overparam.problem.grid import SIZES
from overparam.problem.quantities import GROUPS
from overparam.problem.results import record_of
from overparam.students.single_fit import Direction

_USUAL = ("train", "test", "bias2", "bias2_plus_noise", "variance")


def plot(
    *results: Any, x: str | tuple[str, str] | None = None, y: str | Sequence[str] | None = None, ax: Any = None
) -> Figure:
    """Draw results together, and return the matplotlib figure.

    - Results of `theory` and `measure` give curves: lines, and points with bars of two standard errors. Points
      whose `status` is in doubt are hollow. A high peak makes the axis logarithmic or, beside values near zero, runs
      off its top.
    - A result of `compare` in which only the student varies gives each one's error and its paired difference.
    - Two swept sizes give heat maps.
    - A `spectrum` gives its density, over a histogram of the eigenvalues of any fits.
    - A fit's `weakest_direction` gives the labels along it.

    Args:
        x: The coordinate to plot against, such as "width" or "alpha_p"; other dimensions give separate curves.
            A pair of them gives heat maps.
        y: One quantity, several, or the name of an `include` group; "anova" and "label_parts" are stacked. By
            default the training and test errors, the bias and the variance.
        ax: Axes to draw on: one, or one for each quantity. By default a new figure is made.
    """
    if len(results) == 1 and isinstance(results[0], Direction):
        return plot_direction(results[0], ax)
    laws = [result for result in results if isinstance(result, xr.Dataset) and "density" in result]
    samples = [result for result in results if hasattr(result, "eigenvalues")]
    if results and len(laws) + len(samples) == len(results):
        return plot_spectra(laws, samples, ax)
    if (
        not results
        or laws
        or not all(isinstance(result, xr.Dataset) and "status" in result.coords for result in results)
    ):
        raise InputError(
            "Give `plot` results of `theory` and `measure`, with y= for a quantity; or a spectrum and fits."
        )
    results = tuple(result.drop_dims("row", errors="ignore") for result in results)
    if len(results) == 1 and "student" in results[0].dims and swept(results[0]) in ([], ["student"]):
        scores = record_of(results[0]).get("scoring", [])
        usual = ["test", "difference", *(name for score in scores for name in (score, f"{score}_difference"))]
        return plot_comparison(
            results[0], _quantities(results, y or [name for name in usual if name in results[0]]), ax
        )
    quantities = _quantities(results, y)
    if x is None and not (isinstance(y, str) and y in STACKS):
        x = _heat_map_axes(results)
    if x is not None and not isinstance(x, str):
        return plot_heat_maps(results, (x[0], x[1]), quantities, ax)
    if isinstance(y, str) and y in STACKS:
        return plot_stacks(results, x or default_x(results), y, ax)
    return plot_curves(results, x or default_x(results), quantities, y is None, ax)


def _quantities(results: Sequence[xr.Dataset], y: str | Sequence[str] | None) -> list[str]:
    known = [str(name) for result in results for name in result.data_vars if result[name].notnull().any()]
    if y is None:
        return [name for name in _USUAL if name in known] or known[:3]
    if isinstance(y, str) and y in GROUPS:
        if not (present := [name for name in GROUPS[y] if all(name in result for result in results)]):
            raise InputError(f"y={y!r} needs results that were made with include={y!r}.")
        return present
    quantities = [y] if isinstance(y, str) else list(y)
    for name in quantities or [""]:
        if name not in known:
            raise unknown("y", name, dict.fromkeys(name for name in known if not name.endswith("_se")))
    return quantities


def _heat_map_axes(results: Sequence[xr.Dataset]) -> tuple[str, str] | None:
    """Two dimensions, if every result sweeps both over more values than would make clear separate curves."""
    for result in results:
        dims = swept(result)
        if len(dims) != 2 or any(dim not in result.coords or result[dim].dtype.kind not in "if" for dim in dims):
            return None
        if min(result.sizes[dim] for dim in dims) <= (3 if set(dims) <= {*SIZES, "training_time", "steps"} else 10):
            return None
    return dims[0], dims[1]
