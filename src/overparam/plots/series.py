"""Cutting results into one-dimensional series, and naming each by what sets it apart."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import xarray as xr

from overparam.errors import InputError, unknown
from overparam.problem.results import record_of

SETTINGS = ("samples", "features", "width", "ridge", "training_time", "steps", "label_noise", "signal", "noise")
_SHORT = {"training_time": "training time", "label_noise": "label noise", "psi1": "ψ₁", "psi2": "ψ₂"}


@dataclass(frozen=True)
class Series:
    points: xr.Dataset
    measured: bool
    settings: dict[str, str]  # what is constant along it


def swept(result: xr.Dataset) -> list[str]:
    """The dimensions longer than one, the likeliest x axis first."""
    order = ["width", "features", "samples", "any other", "ridge", "signal", "noise", "student"]
    dims = [str(dim) for dim, size in result.sizes.items() if size > 1 and dim != "row"]
    return sorted(dims, key=lambda dim: order.index(dim if dim in order else "any other"))


def default_x(results: Sequence[xr.Dataset]) -> str:
    result = max(results, key=lambda result: len(swept(result)))
    if not (dims := swept(result)):
        raise InputError("There is no curve to plot in a single point. Give a sequence for a size or for the ridge.")
    along = [name for name in ("width", *SETTINGS) if name in result.coords and result[name].dims == (dims[0],)]
    return dims[0] if dims[0] in result.coords or not along else along[0]


def split(result: xr.Dataset, x: str) -> list[Series]:
    if x not in result.variables and x not in result.dims:
        raise unknown("x", x, [name for name in result.coords if name != "status"])
    along = [dim for dim in swept(result) if dim in result[x].dims][:1]
    others = [dim for dim in result.dims if dim not in along]
    if np.prod([result.sizes[dim] for dim in others]) > 40:
        raise InputError(
            f"That is too many curves for one plot. Choose some values of {others} with .sel(), "
            "or let x name two dimensions."
        )
    record = record_of(result)
    # A result in Mei and Montanari's notation is described in it.
    settings_shown = ("psi1", "psi2", "penalty", "signal", "noise") if "psi1" in result.coords else SETTINGS
    found = []
    for index in product(*(range(result.sizes[dim]) for dim in others)):
        points = result.isel(dict(zip(others, index, strict=True)))
        names = [
            name
            for name in map(str, points.coords)
            if name in (*settings_shown, *others, "student") or name.startswith("param_")
        ]
        settings = {name: _text(points[name].item()) for name in names if not points[name].ndim and name != x}
        settings = {name: text for name, text in settings.items() if text not in ("nan", "")}  # a student may lack one
        found.append(Series(points, "rounds" in result, {**describe(record), **settings}))
    return found


def describe(record: dict[str, Any]) -> dict[str, str]:
    """The student and the source of a result, in words."""
    if not record:
        return {}
    student, source = record.get("student", {"kind": ""}), record["source"]  # a comparison names each by its coordinate
    averaging = {key: str(student[key]) for key in ("members", "share") if key in student}
    details = [
        f"{value}" if key in ("activation", "build", "optimizer", "kernel") else f"{key}={value}"
        for key, value in student.items()
        if key not in ("kind", "intercept", "estimator")
    ]
    name = student["kind"] + (f"({', '.join(details)})" if details else "")
    named = {"student": student["student"], **averaging} if "members" in student else {"student": name}
    if source["kind"] == "Data":
        return {**named, "source": f"{source['name']}, target {', '.join(source['target'][:3])}"}
    special = [key.replace("_", " ") for key in ("input_variances", "coefficient_variances") if key in source]
    extra = [f"unequal {' and '.join(special)}"] * bool(special) + ["on spheres"] * ("inputs" in source)
    extra += ["signs"] * ("labels" in source)
    extra += ["shifted test inputs"] * ("test_variances" in source)
    return {**named, "source": ", ".join([f"{source['function']} teacher", *extra])}


def _text(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _join(settings: dict[str, str]) -> str:
    return ", ".join(
        value if name in ("student", "source") else f"{_SHORT.get(name, name).removeprefix('param_')} {value}"
        for name, value in settings.items()
        if value
    )


def name_series(series: Sequence[Series]) -> tuple[list[str], str]:
    """A label for each series, from the settings that differ, and a title from those that all share."""
    names = dict.fromkeys(name for one in series for name in one.settings)
    differing = {name for name in names if len({one.settings[name] for one in series if name in one.settings}) > 1}
    labels = [_join({name: value for name, value in one.settings.items() if name in differing}) for one in series]
    shared = {name: value for name, value in series[0].settings.items() if name not in differing}
    return labels, _join(shared)


def threshold_name(result: xr.Dataset) -> str:
    is_logistic = "separable" in result or ("error_rate" in result and "rounds" not in result)
    return "separability threshold" if is_logistic else "interpolation threshold"


def threshold(points: xr.Dataset, x: str) -> float | None:
    """The x at which the student can just fit, or separate, every sample, if the series reaches it."""
    if "capacity" not in points.variables or not points[x].ndim or points[x].dtype.kind not in "if":
        return None
    ratio, place = (np.asarray(part, float) for part in xr.broadcast(points.capacity / points.samples, points[x]))
    usable = np.isfinite(ratio) & (place > 0) & np.isfinite(place)
    ratio, place = ratio[usable], place[usable]
    if not len(ratio) or not ratio.min() <= 1 <= ratio.max() or ratio.min() == ratio.max():
        return None
    order = np.argsort(ratio)
    return float(np.exp(np.interp(0, np.log(ratio[order]), np.log(place[order]))))
