"""Rounds from a teacher, arranged to leave as little sampling noise as possible and no bias.

Training inputs are independent, as in the model. Test inputs and coefficients enter only through averages, so
each needs only the right distribution on its own: together they form orthogonal frames with stratified lengths.
"""

from copy import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import gammaincinv

from overparam.numerics import Array
from overparam.numerics.arrays import beside, namespace, on_device, on_host, onto_sphere
from overparam.numerics.memory import BATCH
from overparam.problem.rounds import Draw, Sample, Stack, Truth
from overparam.problem.streams import Stream

if TYPE_CHECKING:  # workers need not load xarray
    from overparam.sources.teacher.teacher import Teacher

_TESTS = 256
_MOST_COLUMNS = 128
"""Test rows, and columns of signal and of noise. With more of either, the scatter between training sets rules."""
_ROWS_FOR_EACH, _FEWEST = 4, 32
"""A small training set scatters so much that, in a stack, a test row and a column of noise for every few of its rows
are enough."""
_TESTS_OF_SIGNS = 1024
"""Signs come in one column, and their loss lies in the few rows near the boundary."""


def even_directions(stream: Stream, count: int, dimension: int) -> Array:
    """`count` uniformly random unit vectors, as rows, orthogonal in runs of `dimension`."""
    size = min(count, dimension)
    normals = stream.normal(-(-count // size), dimension, size)
    xp = namespace(normals)
    q, r = xp.linalg.qr(normals)
    return (q * xp.sign(xp.linalg.diagonal(r))[:, None]).mT.reshape(-1, dimension)[:count]


def even_normals(stream: Stream, count: int, dimension: int) -> Array:
    """`count` standard normal vectors, with even directions and one length from each quantile."""
    rng = (stream / "lengths").generator()
    lengths = np.sqrt(2 * gammaincinv(dimension / 2, (rng.permutation(count) + rng.random(count)) / count))
    return even_directions(stream, count, dimension) * on_device(lengths[:, None], stream.device)


@dataclass(frozen=True)
class Mixture:
    """Labels with the signal and the noise mixed in, for a fit that is not linear in its labels.

    Attributes:
        problems: How many columns of such labels there are.
        twinned: Whether each β gets two of them, with independent noise.
    """

    signal: float
    noise: float
    problems: int = 1
    twinned: bool = False


class TeacherDraws:
    """Training sets and a test set, each with many columns of labels that are separate problems.

    Without a `mixture`, unit signal and unit noise are separate columns. That serves a fit that is linear in its
    labels at every signal and noise, and keeps the noise out of the bias. `seen` adds columns for the linear signal in
    that many inputs.
    """

    def __init__(
        self,
        teacher: "Teacher",
        samples: int,
        features: int,
        mixture: Mixture | None = None,
        seen: int | None = None,
        sets: int = 2,
    ) -> None:
        self.samples, self.features, self.mixture, self.sets = samples, features, mixture, sets
        self.tests = min(_TESTS_OF_SIGNS if teacher.labels == "sign" else _TESTS, max(16, BATCH // features))
        self.sphere = teacher.on_sphere
        self._function = teacher.function
        self._variances, coefficient_variances = teacher.columns(features)
        self._test_variances = teacher.test_columns(features)
        self._coefficient_scales = np.sqrt(coefficient_variances * (mixture.signal if mixture else 1))
        room = max(2, BATCH // (4 * max(samples, features)))  # columns of one kind
        # A linear teacher's errors are quadratic in β, so one whole frame of equal lengths averages them exactly.
        self._quadratic = mixture is None and not teacher.function.mu_star
        self._copies = 2 if mixture and mixture.twinned else 1
        wanted = mixture.problems if mixture else min(features, _MOST_COLUMNS) if self._quadratic else _MOST_COLUMNS
        self.teachers = max(1, min(room, wanted) // self._copies)  # how many β's a draw has
        self._signals = self.teachers * self._copies
        self._noises = 0 if mixture else min(room, samples, _MOST_COLUMNS)
        self._seen = None if self._quadratic and seen == features else seen
        self.columns = self._signals * (1 if self._seen is None else 2) + self._noises

    def draw(self, stream: Stream) -> Draw:
        unit, test = self._unit_coefficients(stream), even_normals(stream / "test", self.tests, self.features)
        return self._draw(stream, namespace(unit).concat([unit] * self._copies), test, self.sets)

    def draw_plain(self, stream: Stream, tests: int) -> Draw:
        """One training set for one β, and independent test rows followed by their mirror images."""
        unit, test = (
            (stream / "coefficients").normal(1, self.features),
            (stream / "test").normal(tests // 2, self.features),
        )
        return self._draw(stream, unit, np.vstack([test, -test]), 1)

    def draw_stack(self, stream: Stream, count: int, mirrors: bool) -> Stack:
        """`count` draws. With `mirrors`, the second half of a draw's test rows are the first half negated.

        Making frames is slow, so the draws share them. Each flips their columns' signs in its own way.
        """
        test = even_normals(stream / "test", self._in_frames(self.tests // (1 + mirrors)), self.features)
        xp = namespace(test)
        flips = xp.sign((stream / "flips").normal(2, count, 1, 1, self.features))
        coefficients = flips[0] * self._unit_coefficients(stream) * beside(self._coefficient_scales, test)
        tests = flips[1] * (xp.concat([test, -test]) if mirrors else test)
        normals = (stream / "train").normal(count, self.sets, self.samples, self.features)
        lean = copy(self)
        lean._noises = min(self._noises, self._enough)
        lean.columns = self._signals + lean._noises
        return Stack(
            lean._sample(normals, self._variances, coefficients, stream / "noise"),
            lean._sample(tests, self._test_variances, coefficients, None),
            lean._parts,
        )

    def _in_frames(self, most: int) -> int:
        """How many distinct test rows a stack's draw gets. Whole frames average a linear error exactly."""
        frames = min(max(1, round(self._enough / self.features)), most // self.features)
        return frames * self.features or most

    @property
    def _enough(self) -> int:
        return max(self.samples // _ROWS_FOR_EACH, _FEWEST)

    def _unit_coefficients(self, stream: Stream) -> Array:
        shape = (stream / "coefficients", self.teachers, self.features)
        return even_directions(*shape) * self.features**0.5 if self._quadratic else even_normals(*shape)

    def _draw(self, stream: Stream, unit: Array, test_normals: Array, sets: int) -> Draw:
        signals, column, parts = len(unit), np.arange(self.columns), self._parts
        coefficients = unit * beside(self._coefficient_scales, unit)
        linear = np.zeros((self.columns, self.features))
        linear[:signals] = on_host(coefficients) * self._function.linear_power
        normals = ((stream / "train" / k).normal(self.samples, self.features) for k in range(sets))
        train = [
            self._sample(one, self._variances, coefficients, stream / "noise" / k) for k, one in enumerate(normals)
        ]
        test = self._sample(test_normals, self._test_variances, coefficients, None)
        if self._seen is not None:
            linear[-signals:, : self._seen] = linear[:signals, : self._seen]
            for sample in (*train, test):
                sample.labels[-signals:] = beside(linear[-signals:], unit) @ sample.inputs.T
        partners = np.roll(column, signals // 2) if self._copies == 2 else column
        linear_part = parts[:, 0] if self._seen is None else parts[::-1, 0]
        return Draw(train, test, Truth(parts, linear, self._variances, self._test_variances, partners, linear_part))

    @property
    def _parts(self) -> Array:
        column, signals = np.arange(self.columns), self._signals
        is_signal, is_noise = column < signals, (column >= signals) & (column < signals + self._noises)
        return np.column_stack([is_signal / signals, is_noise / max(self._noises, 1)])

    def _sample(self, normals: Array, variances: Array, coefficients: Array, noise: Stream | None) -> Sample:
        """From standard normal rows, or a stack of them."""
        *stack, rows, _ = normals.shape
        inputs = (onto_sphere(normals) if self.sphere else normals) * beside(np.sqrt(variances), normals)
        labels = namespace(inputs).zeros((*stack, self.columns, rows), dtype=inputs.dtype, device=inputs.device)
        labels[..., : self._signals, :] = self._signal(coefficients @ inputs.mT)
        if noise is not None:
            self._add_noise(labels, noise)
        return Sample(inputs, labels)

    def _signal(self, projections: Array) -> Array:
        size = float(self.mixture.signal) ** 0.5 if self.mixture else 1.0
        return (self._function(projections / (size or 1)) - self._function.mean) * (size / self._function.scale)

    def _add_noise(self, labels: Array, stream: Stream) -> None:
        if self.mixture:
            labels += float(self.mixture.noise) ** 0.5 * stream.normal(*labels.shape)
            return
        # Only the noise's mean covariance matters. Dealing the rows out to the columns gets its diagonal exactly
        # right, and the rest too once there is a column for each row.
        xp = namespace(labels)
        rows = xp.arange(self.samples, device=labels.device)
        signs = xp.sign(stream.normal(*labels.shape[:-2], self.samples))
        labels[..., self._signals + rows % self._noises, rows] = self._noises**0.5 * signs
