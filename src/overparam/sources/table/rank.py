"""How many dimensions a table's columns, or features made from them, span."""

import numpy as np

from overparam.numerics import Array
from overparam.numerics.eigenbasis import EPSILON

_SPARE_ROWS = 100
"""A first look at this many more rows than twice the columns settles the usual case, in which the rank is full."""


class LeadingRanks:
    """The rank of the first columns of `matrix` (rows, columns), beyond the constant if there is an `intercept`.

    Where the table's `distinct` rows are what limits it, more rows like them would span more. So the columns are then
    taken to be independent.
    """

    def __init__(self, matrix: Array, intercept: bool, distinct: int) -> None:
        self._most, self._known = distinct - intercept, dict[int, int]()
        self._triangle: Array | None = None
        columns = matrix.shape[1]
        for rows in (matrix[:: max(1, len(matrix) // (2 * columns + _SPARE_ROWS))], matrix):
            lengths = np.linalg.norm(rows, axis=0)
            scaled = (rows - rows.mean(axis=0) if intercept else rows) / np.where(lengths > 0, lengths, 1)
            self._tolerance = EPSILON * max(scaled.shape) * 10  # the columns have unit length, or less once centred
            self._triangle = np.asarray(np.linalg.qr(scaled, mode="r")) if len(rows) > columns else scaled
            if self._rank(columns) >= min(columns, self._most):
                self._triangle = None
                return

    def __call__(self, width: float) -> float:
        if self._triangle is None:
            return width
        if int(width) not in self._known:
            self._known[int(width)] = self._rank(int(width))
        return self._known[int(width)]

    def _rank(self, width: int) -> int:
        assert self._triangle is not None
        return int(np.linalg.matrix_rank(self._triangle[:, :width], tol=self._tolerance)) if width else 0
