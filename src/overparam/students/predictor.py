"""What a fit needs to keep in order to predict."""

from dataclasses import dataclass

import numpy as np

from overparam.numerics import Array
from overparam.numerics.memory import BATCH
from overparam.students.feature_maps import FeatureMap


@dataclass(frozen=True)
class Predictor:
    """`coefficients` (outputs, ·) weigh the unscaled features or, given `anchors`, the kernel with those rows."""

    features: FeatureMap
    width: float
    coefficients: Array
    offsets: Array  # (outputs, 1)
    anchors: Array | None = None

    def __call__(self, inputs: Array) -> Array:
        """Predictions (outputs, rows), made a batch of rows at a time."""
        count = self.coefficients.shape[1]
        step = max(1 if self.anchors is None else count, BATCH // count)
        batches = [
            self.coefficients @ self._basis(inputs[start : start + step]) for start in range(0, len(inputs), step)
        ]
        return np.concatenate(batches, axis=1) + self.offsets

    def _basis(self, inputs: Array) -> Array:
        if self.anchors is None:
            return self.features.columns(inputs, 0).make(slice(0, self.coefficients.shape[1]))
        return next(self.features.kernels(self.anchors, inputs, [self.width]))[1]
