"""A table's pilots: disjoint sets of its rows, from whose kernels the errors at any size are worked out."""

import numpy as np

from overparam.asymptotics.forecast import forecast
from overparam.asymptotics.pilot import Pilot
from overparam.errors import InputError, whole_number
from overparam.numerics import Array
from overparam.numerics.eigenbasis import Eigenbasis
from overparam.numerics.intercept import RowBasis
from overparam.numerics.memory import require_room
from overparam.numerics.regression import kernel_regression, split_off_means
from overparam.problem.streams import Stream
from overparam.sources.table.data import Data
from overparam.students.ridge import BuiltIn

FEWEST_ROWS = 20  # with fewer, a pilot's own error is a third of what it forecasts
_PILOT_ROWS, _MOST_PILOTS = 1024, 8  # their eigendecompositions then take about two seconds


class Forecaster:
    """Disjoint pilots of `size` rows, each with one row from a group, so that no row gives another away."""

    def __init__(self, student: BuiltIn, data: Data, size: int | None, stream: Stream) -> None:
        self.student, self.data, self._stream = student, data, stream
        order = stream.generator().permutation(data.rows)
        order = order[np.sort(np.unique(data.splitter.groups[order], return_index=True)[1])]
        if len(order) < FEWEST_ROWS:
            raise InputError(
                f"A forecast needs {FEWEST_ROWS} independent rows, but the table has {len(order)}. Use `measure`."
            )
        if size is not None and whole_number("pilot", size, FEWEST_ROWS) > data.rows:
            raise InputError(f"pilot={size}, but the table has {data.rows:,} rows. Give pilot <= {data.rows:,}.")
        self.size = min(len(order), int(size or (len(order) if len(order) < 2 * _PILOT_ROWS else _PILOT_ROWS)))
        count = min(len(order) // self.size, _MOST_PILOTS, max(1, int(_MOST_PILOTS * (_PILOT_ROWS / self.size) ** 3)))
        require_room((8.0 + 2 * count) * self.size**2, f"pilot={self.size:,}", "Give a smaller one.")
        self._rows = order[: count * self.size].reshape(count, -1)
        self._pilots: dict[float, list[Pilot]] = {}

    def at(self, samples: Array, widths: Array, ridges: Array) -> dict[str, Array]:
        """The linear student has a kernel for each width; the others have one, at infinite width."""
        kernels = widths if self.student.width_counts_columns else np.full(len(widths), np.inf)
        projected = (
            widths
            if self.student.layers_for_theory.activation and not self.student.layers_for_theory.is_tangent
            else np.full(len(widths), np.inf)
        )
        found: dict[str, Array] = {}
        for width in np.unique(kernels):
            if width not in self._pilots:
                self._pilots = {width: [self._pilot(rows, width) for rows in self._rows]}
            where = kernels == width
            for name, values in forecast(self._pilots[width], samples[where], projected[where], ridges[where]).items():
                found.setdefault(name, np.empty(len(widths)))[where] = values
        return found

    def _pilot(self, rows: Array, width: float) -> Pilot:
        inputs, labels, intercept = (
            self.data.matrix[rows],
            self.data.labels[rows].T,
            self.student.has_intercept(self.data),
        )
        if width < np.inf:
            features = inputs.T[: int(width)]
            basis = Eigenbasis.of_features(RowBasis(intercept).reduce(features))
        else:
            feature_map = self.student.draw(self._stream, self.data.features, 0, False)
            kernel, cross = next(feature_map.kernels(inputs, inputs[:1], [width]))
            basis = kernel_regression(
                kernel / feature_map.unit(width), cross, labels, RowBasis(intercept), 1
            ).system.eigenbasis()
        if not len(basis.values):
            raise InputError("The student's features are constant on this table, so there is nothing to forecast.")
        return Pilot(basis, split_off_means(labels, RowBasis(intercept))[0], intercept)
