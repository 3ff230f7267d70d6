"""Rounds of ridge regression on a teacher, each of which is a stack of draws that are fitted together.

A stack keeps a GPU full, and spreads Python's own time over many small fits. On the processor, large fits are made in
float32, at twice the speed. A fit whose rounding error is not far under the scatter is made again in float64.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from overparam.numerics import Array
from overparam.numerics.arrays import is_gpu, namespace, on_host
from overparam.numerics.eigenbasis import EPSILON
from overparam.numerics.memory import BATCH
from overparam.numerics.ridge import CONDITION_LIMIT
from overparam.numerics.stacked import StackedFits, StackedPath
from overparam.problem.rounds import Predictions, Stack
from overparam.sources.teacher.scores import teacher_errors
from overparam.students.feature_maps import FeatureMap
from overparam.students.ridge_fitter import RidgeFitter
from overparam.students.ridge_paths import fit_round
from overparam.students.student import NO_ERROR_OF_ERROR, NO_VARIANCE, Answer, Assignment

QUANTITIES = ("train", "test", "bias2", "variance", "weight_norm2")

# A stack has as many draws as fit in this many numbers: 16 MB on the processor, or 2 GB of a GPU.
_STACK_ON_HOST, _STACK_ON_GPU = 2**21, 2**28
_MOST_ON_HOST, _MOST_ON_GPU = 8, 128  # past which Python's share of the time is small already

_FEWEST_FOR_FLOAT32 = 64
"""Samples. With fewer, arithmetic is too small a share of the time for float32 to pay."""

_UNDER_SCATTER = 20
"""One draw's errors scatter by at least 1/d of themselves, d rows from the threshold. A fit in float32 is kept if its
rounding error is estimated at this many times less. That error falls either way, so it shrinks with more rounds too."""

_LEFT_IN_MEAN = 500
"""What it can leave in a mean is this many times less than 1/d. That shows only where a value hardly scatters."""


@dataclass(frozen=True, kw_only=True)
class StackedFitter(RidgeFitter):
    """`mirrors` says that the features have an odd and an even part, whose products cancel between x and −x."""

    device: str | None
    mirrors: bool

    @cached_property
    def draws(self) -> int:
        """In a stack. It depends on the sizes alone, so that a seed gives one result on any machine of a kind."""
        if is_gpu(self.device) and not self._has_factor.all():  # these points are fitted one draw at a time
            return 1
        room, most = (_STACK_ON_GPU, _MOST_ON_GPU) if is_gpu(self.device) else (_STACK_ON_HOST, _MOST_ON_HOST)
        sampler, rows = self.sampler, self.sampler.samples + self.sampler.tests
        each = sampler.sets * rows * (sampler.features + sampler.columns + 2 * sampler.samples)
        weights = self._widest(self.widths) * sampler.features
        return int(np.clip(min(room // each, max(room, BATCH) // max(weights, 1)), 1, most))

    @cached_property
    def _has_factor(self) -> Array:
        """At each point, whether the features can be formed, and their Gram matrix should have a Cholesky factor."""
        return (self.widths < np.inf) & (self._has_full_rank | (self.ridges > 0))

    @property
    def _has_full_rank(self) -> Array:
        return self.capacities >= np.minimum(self.widths, self.sampler.samples)

    @cached_property
    def _tries_float32(self) -> Array:
        """Not where it would seldom be accurate: at the threshold, or with linear features, which can fit exactly."""
        pays = self.student.is_nonlinear and self.device is None and self.sampler.samples >= _FEWEST_FOR_FLOAT32
        return pays & self._has_factor & self._has_full_rank & (self.distance_from_threshold() > NO_ERROR_OF_ERROR)

    @cached_property
    def _least_scatter(self) -> Array:
        return 1 / self.distance_from_threshold().clip(1, self.sampler.samples)

    def fit(self, assignments: Sequence[Assignment]) -> Iterator[Answer]:
        for number, assignment in enumerate(assignments):
            pairs = np.column_stack([self.widths, self.ridges])[assignment.points]
            _, first, settings = np.unique(pairs, axis=0, return_index=True, return_inverse=True)
            stack = self.sampler.draw_stack(assignment.stream, self.draws, self.mirrors)
            errors = self.trusted_errors(stack, self.layers(assignment), assignment.points[first])
            values = dict(zip(QUANTITIES, errors.mean(axis=0).swapaxes(0, 1), strict=True))
            yield Answer(number, np.arange(len(pairs)), settings.ravel(), Predictions(None, [], values))

    def trusted_errors(self, stack: Stack, layers: FeatureMap, points: Array) -> Array:
        """As (draws, points, quantities, signal and noise), each by the quickest of three routes that is accurate."""
        errors = np.empty((self.draws, len(points), len(QUANTITIES), 2))
        is_open = np.ones(errors.shape[:2], bool)
        if (tried := self._tries_float32[points]).any():
            errors[:, tried], rounding = self.quick_errors(stack, layers, points[tried], in_float32=True)
            is_open[:, tried] = ~(rounding < self._least_scatter[points[tried]] / _UNDER_SCATTER)
        if (tried := is_open.any(axis=0) & self._has_factor[points]).any():
            errors[:, tried], rounding = self.quick_errors(stack, layers, points[tried], in_float32=False)
            is_open[:, tried] = ~(rounding < EPSILON * CONDITION_LIMIT)
        for draw in np.flatnonzero(is_open.any(axis=1)).tolist():
            errors[draw, is_open[draw]] = self.careful_errors(stack, layers, draw, points[is_open[draw]])
        return errors

    def layers(self, assignment: Assignment) -> FeatureMap:
        """The hidden units of all the draws, in turn. A GPU's random numbers change with how many are asked for."""
        widest = self._widest(self.widths if self.device else self.widths[assignment.points])
        stream, sampler = assignment.stream / "weights", self.sampler
        return self.student.draw(stream, sampler.features, widest * self.draws, sampler.sphere)

    def quick_errors(self, stack: Stack, layers: FeatureMap, points: Array, in_float32: bool) -> tuple[Array, Array]:
        """By Cholesky factors, at rising points; and their estimated relative rounding error, as (draws, points)."""
        xp, widths = namespace(stack.train.labels), self.widths[points].astype(int).tolist()
        arrays = (stack.train.inputs, stack.train.labels, stack.test.inputs, stack.test.labels)
        inputs, labels, test_inputs, test_labels = (one.astype(np.float32) if in_float32 else one for one in arrays)
        narrow = max((width for width in widths if width < self.sampler.samples), default=0)
        signals = int(np.count_nonzero(stack.parts[:, 0]))
        features, test_features = layers.of_stacks(inputs, test_inputs)
        path = StackedPath(features, test_features, labels, signals, narrow)
        units = np.array([layers.unit(width) for width in widths])
        found = [
            _quantities(path.fit(width, float(ridge)), test_labels[..., :signals, :])
            for width, ridge in zip(widths, self.ridges[points] * units, strict=True)
        ]
        errors, rounding = (on_host(xp.stack(each, axis=1)) for each in zip(*found, strict=True))
        _, test, _, _, weight_norm2 = np.moveaxis(errors, 2, 0)
        weight_norm2 *= units[:, None]
        of_coefficients, of_means = np.moveaxis(rounding, -1, 0)
        if not in_float32:
            return errors, of_coefficients
        # A prediction is off by that share of the labels, however small its own error is, which adds the square.
        power = np.mean(stack.test.labels[..., :signals, :] ** 2)
        return errors, of_means + of_coefficients**2 * (1 + power / (test[..., 0] + EPSILON))

    def careful_errors(self, stack: Stack, layers: FeatureMap, draw: int, points: Array) -> Array:
        """Those of one draw, by the solver that copes with any matrix."""
        widths, one = self.widths[points], stack.draw(draw)
        ridges_at = {width: self.ridges[points[widths == width]] for width in np.unique(widths)}
        batches = fit_round(layers.one_of(draw, self.draws), one, ridges_at, False, False, False)
        found = [teacher_errors(one.test.labels, stack.parts, [fits])[0] for _, _, fits, _ in batches]
        return np.concatenate([np.stack([batch[name] for name in QUANTITIES], axis=1) for batch in found])

    def repeats(self) -> Array:
        """A second draw that is made anyway holds the narrower students' Gram matrices, so they are fitted too."""
        repeats, samples = super().repeats(), self.sampler.samples
        is_cheap = (
            (self.widths >= samples / 4) & (self.widths < samples) & (self.distance_from_threshold() > NO_VARIANCE)
        )
        return np.maximum(repeats, 1 + is_cheap)

    def rounding(self) -> Array:
        return self._tries_float32 * self._least_scatter / _LEFT_IN_MEAN

    def work(self) -> Array:
        return self.draws * self._arithmetic() / np.where(self._tries_float32, 2, 1) + self._overhead() / 4

    def numbers_held(self, samples: float | None = None) -> float:
        return self.draws * super().numbers_held(samples)


def _quantities(fits: StackedFits, truth: Array) -> tuple[Array, Array]:
    """Two fits with the errors e and e′ estimate the variance by ½(e − e′)², and bias² by e·e′.

    Noise has mean zero, and so has a linear fit to it. Its error is all variance.
    """
    xp, errors, apart = namespace(truth), fits.predictions - truth, fits.predictions[:, 0] - fits.predictions[:, 1]

    def mean_product(left: Array, right: Array) -> Array:
        return xp.mean(xp.astype(xp.vecdot(left, right), xp.float64), axis=-1) / left.shape[-1]

    noise = xp.mean(fits.noise_error, axis=1)
    test = xp.stack([xp.mean(mean_product(errors, errors), axis=1), noise], axis=-1)
    bias2 = xp.stack([mean_product(errors[:, 0], errors[:, 1]), xp.zeros_like(noise)], axis=-1)
    variance = xp.stack([mean_product(apart, apart) / 2, noise], axis=-1)
    found = [xp.mean(fits.train, axis=1), test, bias2, variance, xp.mean(fits.weight_norm2, axis=1)]
    return xp.stack(found, axis=1), xp.max(fits.rounding, axis=1)
