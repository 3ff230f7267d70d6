"""`plot`: choose the kind of picture that suits the results."""

from collections.abc import Sequence
from typing import Any

import xarray as xr
from matplotlib.figure import Figure

from overparam.errors import InputError, unknown
from overparam.plots.curves import plot_curves
from overparam.plots.series import default_x


def plot(*results: xr.Dataset, x: str | None = None, y: str | Sequence[str] | None = None, ax: Any = None) -> Figure:
    """Draw results together: theory as lines, measurement as points with bars of two standard errors.

    Points whose `status` is in doubt are hollow. A high peak goes on a shaded, compressed part of the axis.

    Args:
        results: From `theory` or `measure`.
        x: The coordinate to plot against, such as "width" or "alpha_p". Other dimensions give separate curves.
        y: One quantity or several. By default the training and test errors, the bias and the variance.
        ax: Axes to draw on: one, or one for each quantity. By default a new figure is made.
    """
    if not results or not all(isinstance(result, xr.Dataset) and "status" in result.coords for result in results):
        raise InputError("Give `plot` one or more results of `theory` or `measure`; choose a quantity with y=.")
    known = list(dict.fromkeys(str(name) for result in results for name in result.data_vars))
    quantities: list[str]
    if y is None:
        usual = [name for name in ("train", "test", "bias2", "bias2_plus_noise", "variance") if name in known]
        quantities = [
            name for name in usual if any(name in result and result[name].notnull().any() for result in results)
        ]
    else:
        quantities = [y] if isinstance(y, str) else list(y)
    for name in quantities or [""]:
        if name not in known:
            raise unknown("y", name, [name for name in known if not name.endswith("_se")])
    return plot_curves(results, x or default_x(results), quantities, y is None, ax)
