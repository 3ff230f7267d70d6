"""An unpenalised intercept, as a change of basis.

A fit with an intercept to M rows is a fit without one to their M − 1 contrasts: their coordinates in an
orthonormal basis of the vectors that sum to zero. Plain centring would leave the kernel singular.
"""

from overparam.numerics import Array
from overparam.numerics.arrays import namespace


def to_contrasts(values: Array) -> Array:
    """Apply to the last axis the reflection that takes the constant vector to the first row, and drop it."""
    rows = values.shape[-1]
    shifted = values[..., 1:] - values[..., :1]  # so that a constant gives exact zeros
    shifted -= shifted.sum(axis=-1, keepdims=True) / (rows + rows**0.5)
    return shifted


def from_contrasts(contrasts: Array) -> Array:
    """The centred values that have these contrasts."""
    root = (contrasts.shape[-1] + 1) ** 0.5
    total = contrasts.sum(axis=-1, keepdims=True)
    values = namespace(contrasts).concat([-total / root, contrasts], axis=-1)
    values[..., 1:] -= total / (root * root + root)
    return values
