"""One draw of a student's features: the map from inputs to what the ridge solver sees."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from overparam.numerics import Array
from overparam.numerics.columns import Columns
from overparam.problem.activations import Activation


class FeatureMap(ABC):
    """Features that nest: a narrower student has the leading ones, up to a common factor."""

    @abstractmethod
    def columns(self, inputs: Array, role: int) -> Columns:
        """The unscaled features of `inputs` (rows, columns). `role` tells a round's sets of inputs apart."""

    def count(self, width: float) -> float:
        """How many features the student has at `width`."""
        return width

    def unit(self, width: float) -> float:
        """The unscaled Gram matrix or kernel at `width`, over the true one."""
        return 1.0

    def needs_kernel(self, width: float, rows: int) -> bool:
        """Whether there are too many features to form."""
        return width == np.inf

    def kernels(self, train: Array, test: Array, widths: Sequence[float]) -> Iterator[tuple[Array, Array]]:
        """At each of the rising `widths` that need them, the unscaled kernels train × train and train × test."""
        raise NotImplementedError


@dataclass(frozen=True)
class InputColumns(FeatureMap):
    """z = the leading entries of x."""

    width: int

    def columns(self, inputs: Array, role: int) -> Columns:
        return Columns(lambda span: np.ascontiguousarray(inputs.T[span]), len(inputs), self.width)


@dataclass(frozen=True)
class HiddenLayer(FeatureMap):
    """z = φ(Gᵀx)/(⟨φ′⟩·√width), with Gᵀ as `weights`."""

    activation: Activation
    weights: Array

    def columns(self, inputs: Array, role: int) -> Columns:
        def make(span: slice) -> Array:
            values = self.weights[span] @ inputs.T
            for piece in np.array_split(values, 1 + values.size // 2**15):  # keeps temporaries in the cache
                piece[:] = self.activation(piece)
            return values

        return Columns(make, len(inputs), len(self.weights))

    def unit(self, width: float) -> float:
        return self.activation.scale**2 * (1 if width == np.inf else width)

    def kernels(self, train: Array, test: Array, widths: Sequence[float]) -> Iterator[tuple[Array, Array]]:
        yield self.activation.kernel(train, train), self.activation.kernel(train, test)
