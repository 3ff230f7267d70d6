"""One draw of a student's features: the map from inputs to what the ridge solver sees."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from overparam.numerics import Array
from overparam.numerics.arrays import beside, contiguous, is_numpy, like, namespace
from overparam.numerics.columns import Columns, spans
from overparam.numerics.gaussian import Function
from overparam.problem.activations import Activation
from overparam.problem.streams import Stream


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

    def linear_part(self, inputs: Array) -> Columns:
        """The unscaled W of z ≈ Wᵀx, with a row for each column of `inputs`."""
        raise NotImplementedError

    def of_stacks(self, *stacks: Array) -> list[Callable[[slice], Array]]:
        """For each stack of inputs (draws, sets, rows, columns), the map from a span to its features, on the last axis.

        The draws take this map's hidden units in turn, so that each has a layer of its own.
        """
        raise NotImplementedError

    def one_of(self, draw: int, draws: int) -> "FeatureMap":
        """The map that `of_stacks` gives to one of its draws."""
        return self


@dataclass(frozen=True)
class InputColumns(FeatureMap):
    """z = the leading entries of x."""

    features: int
    width: int

    def columns(self, inputs: Array, role: int) -> Columns:
        return Columns(lambda span: contiguous(inputs.T[span]), len(inputs), self.width)

    def linear_part(self, inputs: Array) -> Columns:
        return Columns(
            lambda span: beside(np.eye(span.stop - span.start, self.features, span.start), inputs),
            self.features,
            self.width,
        )

    def of_stacks(self, *stacks: Array) -> list[Callable[[slice], Array]]:
        return [partial(lambda inputs, span: inputs[..., span], inputs) for inputs in stacks]


@dataclass(frozen=True)
class HiddenLayer(FeatureMap):
    """z = φ(Gᵀx)/(⟨φ′⟩·√width), with Gᵀ as `weights`."""

    activation: Activation
    weights: Array

    def columns(self, inputs: Array, role: int) -> Columns:
        return Columns(lambda span: self._hidden(self.activation, span, inputs), len(inputs), len(self.weights))

    def unit(self, width: float) -> float:
        return self.activation.scale**2 * (1 if width == np.inf else width)

    def kernels(self, train: Array, test: Array, widths: Sequence[float]) -> Iterator[tuple[Array, Array]]:
        yield self.activation.kernel(train, train), self.activation.kernel(train, test)

    def linear_part(self, inputs: Array) -> Columns:
        return Columns(lambda span: self.activation.slope * self.weights[span], *self.weights.shape[::-1])

    def of_stacks(self, *stacks: Array) -> list[Callable[[slice], Array]]:
        draws, *_, columns = stacks[0].shape
        by_draw = like(self.weights, stacks[0]).reshape(-1, draws, columns).swapaxes(0, 1)

        def features(inputs: Array, span: slice) -> Array:
            values = inputs.reshape(draws, -1, columns) @ by_draw[:, span].mT
            return _applied(self.activation, values.reshape(-1, values.shape[-1])).reshape(*inputs.shape[:-1], -1)

        return [partial(features, inputs) for inputs in stacks]

    def one_of(self, draw: int, draws: int) -> "HiddenLayer":
        return replace(self, weights=self.weights[draw::draws])

    def _hidden(self, function: Function, span: slice, inputs: Array) -> Array:
        return _applied(function, self.weights[span] @ inputs.T)


def _applied(function: Function, values: Array) -> Array:
    """`function` of a matrix that is not needed again. NumPy takes it in pieces, to keep temporaries in the cache."""
    if not is_numpy(values):
        return function(values)
    step = max(1, 2**15 // values.shape[1])
    for start in range(0, len(values), step):
        values[start : start + step] = function(values[start : start + step])
    return values


@dataclass(frozen=True)
class NoisyLinearLayer(HiddenLayer):
    """The Gaussian equivalent: ⟨φ⟩ + ⟨φ′⟩·Gᵀx + μ⋆·noise in place of φ(Gᵀx)."""

    noise: Stream

    def columns(self, inputs: Array, role: int) -> Columns:
        activation, run = self.activation, 64

        def make(span: slice) -> Array:
            # A feature's noise must not depend on how the features are cut into spans, so it comes in fixed runs.
            runs = range(span.start // run, -(-span.stop // run))
            noise = namespace(inputs).concat([(self.noise / role / i).normal(run, len(inputs)) for i in runs])
            noise = noise[span.start % run :][: span.stop - span.start]
            return activation.mean + activation.slope * (self.weights[span] @ inputs.T) + activation.mu_star * noise

        return Columns(make, len(inputs), len(self.weights))

    def kernels(self, train: Array, test: Array, widths: Sequence[float]) -> Iterator[tuple[Array, Array]]:
        own, cross = (self.activation.mean**2 + self.activation.slope**2 * train @ other.T for other in (train, test))
        yield own + self.activation.mu_star**2 * beside(np.eye(len(train)), own), cross


@dataclass(frozen=True)
class TangentLayers(HiddenLayer):
    """For each hidden unit, x·φ′(g·x) and, with the `second` layer, φ(g·x)."""

    second: bool

    def count(self, width: float) -> float:
        return width * (self.weights.shape[1] + self.second)

    def needs_kernel(self, width: float, rows: int) -> bool:
        return self.count(width) > rows

    def columns(self, inputs: Array, role: int) -> Columns:
        each = int(self.count(1))

        def make(span: slice) -> Array:
            units = slice(span.start // each, -(-span.stop // each))
            blocks = [self._hidden(self.activation.derivative, units, inputs)[:, None] * inputs.T]
            if self.second:
                blocks.append(self._hidden(self.activation, units, inputs)[:, None])
            return (
                namespace(inputs)
                .concat(blocks, axis=1)
                .reshape(-1, len(inputs))[span.start % each :][: span.stop - span.start]
            )

        return Columns(make, len(inputs), each * len(self.weights))

    def kernels(self, train: Array, test: Array, widths: Sequence[float]) -> Iterator[tuple[Array, Array]]:
        both = namespace(train).concat([train, test])
        inner = train @ both.T
        functions: list[Function] = [self.activation.derivative, *[self.activation] * self.second]
        sums, done = [namespace(inner).zeros_like(inner) for _ in functions], 0
        for width in widths:
            if width == np.inf:
                sums = [
                    self.activation.kernel(train, both, of_derivative) for of_derivative in (True, False)[: len(sums)]
                ]
            else:
                for span in spans(done, int(width), len(both)):
                    for total, function in zip(sums, functions, strict=True):
                        hidden = self._hidden(function, span, both)
                        own = hidden[:, : len(train)]
                        total[:, : len(train)] += own.T @ own
                        total[:, len(train) :] += own.T @ hidden[:, len(train) :]
                done = int(width)
            kernel = sum(sums[1:], inner * sums[0])
            yield kernel[:, : len(train)], kernel[:, len(train) :]
