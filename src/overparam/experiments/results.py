"""A measurement as a dataset: of one student, or of several side by side, with any paired differences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from overparam.errors import FitError, InputError, unknown
from overparam.experiments.measurement import Measurement, Settings, run
from overparam.experiments.planning import Entry, Plan
from overparam.numerics import Array
from overparam.problem.grid import Grid
from overparam.problem.results import build_result
from overparam.problem.ridges import BEST
from overparam.problem.status import OF_THE_SPLIT, Status, status_names
from overparam.sources.source import Question, Source


@dataclass(frozen=True)
class Study:
    """A call of `measure` or `compare`, with its arguments checked.

    Attributes:
        names: Of the students, if they are being compared.
        against: By dimension, the label of the points that the others are compared with.
        shared_axes: Those of a comparison's coordinates that its students may each take in their own way.
    """

    entries: Sequence[Entry]
    source: Source
    question: Question
    settings: Settings
    names: Sequence[str] | None = None
    against: Mapping[str, Any] | None = None
    shared_axes: Mapping[str, xr.DataArray] | None = None

    def result(self) -> xr.Dataset:
        return self.tabulate(self.run())

    def run(self) -> Measurement:
        try:
            pairs = self._pairs if self.against else None
            return run(self.entries, self.source, self.question, self.settings, pairs, self.names)
        except FitError as error:
            if isinstance(error.result, Measurement):
                error.result = self.tabulate(error.result)
                error.add_note("The rounds that had finished are in this error's `result`.")
            raise

    def layout(self, plan: Plan) -> tuple[Grid, Array]:
        """The result's grid, and the measurement's number for each of its points, in the grid's shape."""
        grids = [entrant.grid for entrant in plan.entrants]
        if not self.names:
            return grids[0], np.arange(grids[0].size).reshape(grids[0].shape)
        student = xr.DataArray(list(self.names), dims="student")
        axes: dict[str, xr.DataArray] = {"student": student}
        for name in dict.fromkeys(name for grid in grids for name in grid.axes):
            shared = (self.shared_axes or {}).get(name)
            axes[name] = _joined(name, [grid.axes.get(name) for grid in grids]) if shared is None else shared
        sizes = Grid.of({name: axis for name, axis in axes.items() if name != "capacity"}).sizes
        starts = np.cumsum([0, *(grid.size for grid in grids)])
        numbers = [
            xr.Variable(tuple(grid.sizes), start + np.arange(grid.size).reshape(grid.shape))
            .set_dims({dim: size for dim, size in sizes.items() if dim != "student"})
            .values
            for start, grid in zip(starts, grids, strict=False)
        ]
        return Grid(axes, sizes), np.stack(numbers)

    def _pairs(self, plan: Plan) -> tuple[Array, Array]:
        grid, numbers = self.layout(plan)
        chosen: list[Any] = [slice(None)] * numbers.ndim
        for dim, label in (self.against or {}).items():
            place = _place(grid, dim, label)
            chosen[list(grid.sizes).index(dim if dim in grid.sizes else f"param_{dim}")] = slice(place, place + 1)
        return numbers.ravel(), np.broadcast_to(numbers[tuple(chosen)], numbers.shape).ravel()

    def tabulate(self, measurement: Measurement) -> xr.Dataset:
        (grid, numbers), (variables, status) = self.layout(measurement.plan), measurement.summarise()
        points = numbers.ravel()
        variables = {name: values[points] for name, values in variables.items()}
        coordinates: dict[str, Any] = {}
        record = measurement.made_by | vars(self.settings.stopping)
        if "rows" in self.question.include:
            coordinates["row"] = self.source.row_labels
        if self.against:
            _, before = self._pairs(measurement.plan)
            for name in measurement.compared():
                found = measurement.difference(name, points, before)
                label = "difference" if name == "test" else f"{name}_difference"
                variables |= {label: found.value, f"{label}_se": found.se}
                if f"{name}_mc_se" in variables:
                    variables[f"{label}_mc_se"] = found.mc_se
            doubts = np.where(np.isin(status, OF_THE_SPLIT), Status.ok, status)
            either = np.maximum(doubts[points], doubts[before]).reshape(grid.shape)
            coordinates["difference_status"] = (tuple(grid.sizes), status_names(either))
            record["against"] = {dim: str(label) for dim, label in self.against.items()}
        return build_result(grid, variables, status[points], record).assign_coords(coordinates)


def _joined(name: str, axes: Sequence[xr.DataArray | None]) -> xr.DataArray:
    """One axis from each student's own: the same if all that have it agree on a sweep, and otherwise by student."""
    given = [axis for axis in axes if axis is not None]
    is_a_sweep = given[0].dims == (name,)
    if all(axis.equals(given[0]) for axis in given) and (len(given) == len(axes) or is_a_sweep):
        return given[0]
    lacking = xr.DataArray("" if given[0].dtype.kind == "U" else np.nan)
    return xr.concat(xr.broadcast(*(lacking if axis is None else axis for axis in axes)), "student")


def _place(grid: Grid, dim: str, label: Any) -> int:
    """Where `label` is along a dimension. A parameter's dimension may be named without its `param_`."""
    name = dim if dim in grid.sizes else f"param_{dim}"
    if name not in grid.sizes:
        if not grid.sizes:
            raise InputError(
                "against names a point to compare the others with, but there is only one. Sweep something."
            )
        raise unknown("against", dim, grid.sizes)
    known = [axis[name] for axis in grid.axes.values() if name in axis.coords]
    labels = grid.axes[name] if name in grid.axes else known[0] if known else xr.DataArray(range(grid.sizes[name]))
    listed = ["best" if name == "ridge" and value == BEST else value for value in labels.values.tolist()]
    for place, value in enumerate(listed):
        if value == label or str(value) == str(label):
            return place
    raise unknown(f"against[{dim!r}]", label, listed)
