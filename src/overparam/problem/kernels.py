"""Kernel functions k(x, x′): by name, or the user's own."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from overparam.errors import InputError, unknown
from overparam.numerics import Array
from overparam.numerics.arrays import beside, namespace, on_host
from overparam.problem.streams import Stream

BY_DISTANCE: dict[str, Callable[[Array], Array]] = {
    "rbf": lambda squares: namespace(squares).exp(-squares / 2),
    "laplace": lambda squares: namespace(squares).exp(-(squares**0.5)),
}
"""Each as a function of ‖x − x′‖²/length²."""

_ROUNDING = 1e-6  # in proportion. It lets a kernel that works in single precision through.
_STEP = 1e-4  # in the cosine, for a slope with about eight digits


class KernelFunction:
    """Gives the matrix of k(x, x′) for the rows x of one matrix and x′ of another."""

    def __init__(self, given: Any, length: Any) -> None:
        if isinstance(length, bool) or not isinstance(length, Real) or not 1e-100 < float(length) < 1e100:
            raise InputError(f"length={length!r}, but it must be one positive number. `compare` takes several kernels.")
        self.length, self._own = float(length), given if callable(given) else None
        self.name = getattr(given, "__name__", type(given).__name__) if self._own else str(given).strip().lower()
        if not self._own and self.name not in BY_DISTANCE:
            raise unknown("kernel", given, BY_DISTANCE)

    @property
    def is_users_own(self) -> bool:
        return self._own is not None

    def __call__(self, left: Array, right: Array) -> Array:
        if self._own:
            values = self._own(on_host(left) / self.length, on_host(right) / self.length)
            return beside(np.array(values, dtype=float), left)
        xp, centre = namespace(left), left.mean(axis=0)  # far from the origin, a distance would lose its digits
        left, right = (left - centre) / self.length, (right - centre) / self.length
        sums = xp.vecdot(left, left)[:, None] + xp.vecdot(right, right)
        squares = sums - 2 * (left @ right.T)
        # A square root would turn a rounding error of 10⁻¹⁶ between equal rows into one of 10⁻⁸.
        return BY_DISTANCE[self.name](squares * (squares > 1e-14 * sums))

    def check(self, rows: Array) -> None:
        """Refuse a function that is plainly no kernel on these few rows."""
        wanted = "It must take matrices of m and n rows, and give the m × n values of a positive semi-definite kernel."
        try:
            own, cross = self(rows, rows), self(rows, rows[:-1])
        except Exception as error:  # it is the user's code
            raise InputError(f"kernel={self.name} failed: {type(error).__name__}: {error}. {wanted}") from error
        if cross.shape != (len(rows), len(rows) - 1) or own.shape != (len(rows), len(rows)):
            raise InputError(f"kernel={self.name} gives shape {cross.shape} for {len(rows)} and one fewer. {wanted}")
        if not np.isfinite(own).all() or not own.any():
            raise InputError(f"kernel={self.name} gives NaN, infinity or nothing but zeros. {wanted}")
        slack = _ROUNDING * np.abs(own).max() * len(rows)
        if np.abs(own - own.T).max() > slack or np.linalg.eigvalsh(own)[0] < -slack:
            raise InputError(f"kernel={self.name} is not symmetric, or has negative eigenvalues. {wanted}")

    def probe_rows(self, dimension: float) -> Array:
        """A few fixed rows like a teacher's."""
        return Stream(0).normal(8, _columns(dimension)) / _columns(dimension) ** 0.5

    def has_no_special_direction(self, dimension: float) -> bool:
        """Whether it depends only on the two lengths and the angle between them, as the theory needs."""
        if not self._own:
            return True
        rows = self.probe_rows(dimension)
        self.check(rows)
        turned = np.zeros(rows.shape)
        turned[:, : len(rows)] = np.linalg.qr(rows.T).R.T  # the same lengths and angles, along the first axes
        before = self(rows, rows)
        return bool(np.abs(self(turned, turned) - before).max() <= _ROUNDING * np.abs(before).max())

    def between_shells(self, radii: Array, cosines: Array, dimension: float) -> Array:
        """k for rows of any two of these lengths, at each of these cosines, as (radii, radii, cosines)."""
        if not self._own:
            squares = np.subtract.outer(radii, radii)[..., None] ** 2
            squares = squares + 2 * np.outer(radii, radii)[..., None] * (1 - cosines)
            return BY_DISTANCE[self.name](squares / self.length**2)
        left, directions = np.zeros((len(radii), _columns(dimension))), np.zeros((len(cosines), _columns(dimension)))
        left[:, 0], directions[:, 0], directions[:, 1] = radii, cosines, np.sqrt(1 - cosines**2)
        return np.stack([self(left, radius * directions) for radius in radii], axis=1)

    def slope_and_tail(self, dimension: float) -> tuple[float, float]:
        """In many dimensions rows are all but orthogonal, so k acts as constant + slope·x·x′, plus a ridge: its tail.

        That is El Karoui's "The spectrum of kernel random matrices" (2010).
        """
        below, level, above, own = self.between_shells(np.ones(1), np.array([-_STEP, 0, _STEP, 1]), dimension)[0, 0]
        slope = (above - below) / (2 * _STEP)
        tail = own - level - slope
        # Rounding error, and the cubic term that a finite difference sees, are no modes.
        return float(slope * (slope > 1e-7 * (own - level))), float(tail * (tail > 1e-11 * own))


def _columns(dimension: float) -> int:
    """An angle needs two."""
    return max(round(dimension), 2)
