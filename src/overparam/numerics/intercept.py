"""An unpenalised intercept and weights on the rows, as a change of basis that leaves plain ridge regression.

Minimising Σwᵢ(yᵢ − b − zᵢ·θ)² + λ‖θ‖² is fitting √wᵢ·yᵢ by √wᵢ·zᵢ, with the direction u = √w/‖√w‖ free. The
*contrasts* are the coordinates in an orthonormal basis of the other M − 1 directions. Plain centring would keep M
coordinates, and so leave the kernel singular.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from overparam.numerics import Array
from overparam.numerics.arrays import beside, namespace


@dataclass(frozen=True)
class RowBasis:
    """How one training set's rows enter a fit. Every method acts on the last axis.

    Attributes:
        weights: Of the rows, as a NumPy array, unless they are equal.
        groups: A number for each row, if some belong together and so must be left out together.
    """

    intercept: bool
    weights: Array | None = None
    groups: Array | None = None

    @property
    def is_identity(self) -> bool:
        return not self.intercept and self.weights is None

    def mean(self, values: Array) -> Array:
        """The weighted mean over the rows."""
        if self.weights is None:
            return values.sum(axis=-1) / values.shape[-1]
        return values @ beside(self.weights / self.weights.sum(), values)

    def reduce(self, values: Array) -> Array:
        """From a value for each row to the coordinates that the solver sees.

        With an intercept this is the Householder reflection that takes u to the first row, which is then dropped.
        """
        if not self.intercept:
            return self.scale(values)
        rows = values.shape[-1]
        shifted = values[..., 1:] - values[..., :1]  # so that a constant gives exact zeros
        if self.weights is None:
            shifted -= shifted.sum(axis=-1, keepdims=True) / (rows + rows**0.5)
            return shifted
        shifted, u = shifted * beside(self._roots[1:], values), beside(self.free_direction(rows), values)
        return shifted - (shifted @ u[1:])[..., None] * u[1:] / (1 + u[0])

    def restore(self, coordinates: Array) -> Array:
        """The centred values, times √w, that have these coordinates."""
        if not self.intercept:
            return coordinates
        xp, rows = namespace(coordinates), coordinates.shape[-1] + 1
        if self.weights is None:
            along = coordinates.sum(axis=-1, keepdims=True) / rows**0.5
            return xp.concat([-along, coordinates - along / (rows**0.5 + 1)], axis=-1)
        u = beside(self.free_direction(rows), coordinates)
        along = (coordinates @ u[1:])[..., None]
        return xp.concat([-along, coordinates - along * u[1:] / (1 + u[0])], axis=-1)

    def scale(self, values: Array) -> Array:
        """Times √w."""
        return values if self.weights is None else values * beside(self._roots, values)

    def unscale(self, values: Array) -> Array:
        return values if self.weights is None else values / beside(self._roots, values)

    def free_direction(self, rows: int) -> Array:
        """u, the unit vector that an intercept fits."""
        return np.full(rows, rows**-0.5) if self.weights is None else self._roots / np.linalg.norm(self._roots)

    def repeated(self, outputs: int) -> "RowBasis":
        """For the rows of several outputs, laid end to end."""
        weights, groups = (None if part is None else np.tile(part, outputs) for part in (self.weights, self.groups))
        return RowBasis(self.intercept, weights, groups)

    @cached_property
    def _roots(self) -> Array:
        assert self.weights is not None
        return np.sqrt(self.weights)
