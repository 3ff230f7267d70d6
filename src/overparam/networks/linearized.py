"""The tangent model of any module, as a student."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from overparam.networks.copies import as_inputs, frozen_copy
from overparam.networks.kernels import kernel_blocks
from overparam.networks.modules import Build, ModuleStudent, seeded
from overparam.networks.perceptrons import perceptron
from overparam.numerics import Array
from overparam.numerics.arrays import is_numpy
from overparam.numerics.columns import Columns
from overparam.problem.streams import Stream
from overparam.students.feature_maps import FeatureMap
from overparam.students.ridge import RidgeStudent


class Linearized(ModuleStudent, RidgeStudent):
    """Ridge regression on the gradients of a module at its start: ŷ(x) = θ·∇f(x), fitted through their kernel.

    `build(features, width, outputs)` returns a fresh module. Several outputs share their weights, so the kernel is
    over every (output, row) pair, and ridge="best" leaves out one such pair at a time.
    """

    groups = ("conventions", "anova", "label_parts", "weakest_direction")

    def __init__(self, build: Build = perceptron) -> None:
        ModuleStudent.__init__(self, build)

    def draw(self, stream: Stream, features: int, width: int, sphere: bool) -> FeatureMap:
        return _Gradients(self, stream)

    def gram_side(self, features: int, width: Array, samples: float) -> Array:
        return np.full(len(width), samples * self.outputs)

    def kernel_copies(self, width: float) -> int:
        return 3 * self.outputs


@dataclass(frozen=True)
class _Gradients(FeatureMap):
    student: Linearized
    stream: Stream

    def needs_kernel(self, width: float, rows: int) -> bool:
        return True

    def columns(self, inputs: Array, role: int) -> Columns:
        return Columns(lambda span: inputs.T[:0], len(inputs), 0)

    def kernels(self, train: Array, test: Array, widths: Sequence[float]) -> Iterator[tuple[Array, Array]]:
        for width in widths:
            module = frozen_copy(self.student.start(self.stream, train.shape[1], int(width)), train)
            rows, others = as_inputs(train, module), as_inputs(test, module)
            with seeded(self.stream):
                own, cross = (kernel_blocks(module, rows, right).flatten(2).flatten(0, 1) for right in (rows, others))
            yield (own.numpy(), cross.numpy()) if is_numpy(train) else (own, cross)  # type: ignore[misc]
