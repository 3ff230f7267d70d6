"""Rounds from a teacher, arranged to leave as little sampling noise as possible and no bias.

Training inputs are independent, as in the model. Test inputs and coefficients enter only through averages, so
each needs only the right distribution on its own: together they form orthogonal frames with stratified lengths.
"""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import gammaincinv

from overparam.experiments.draws import Draw, Sample
from overparam.numerics import Array
from overparam.numerics.memory import BATCH
from overparam.problem.streams import Stream

if TYPE_CHECKING:  # workers need not load xarray
    from overparam.problem.teacher import Teacher


def even_directions(rng: np.random.Generator, count: int, dimension: int) -> Array:
    """`count` uniformly random unit vectors, as rows, orthogonal in runs of `dimension`."""
    size = min(count, dimension)
    q, r = np.linalg.qr(rng.standard_normal((-(-count // size), dimension, size)))
    return (q * np.sign(np.diagonal(r, axis1=1, axis2=2))[:, None]).mT.reshape(-1, dimension)[:count]


def even_normals(rng: np.random.Generator, count: int, dimension: int) -> Array:
    """`count` standard normal vectors, with even directions and one length from each quantile."""
    quantiles = (rng.permutation(count) + rng.random(count)) / count
    return even_directions(rng, count, dimension) * np.sqrt(2 * gammaincinv(dimension / 2, quantiles))[:, None]


class TeacherSampler:
    """Draws for fits that are linear in their labels, or for those that are not.

    A linear fit takes unit signal and unit noise as separate columns, which serve every signal and noise and
    keep the noise out of the bias. Other fits need `powers`, the (signal, noise) to mix into each column.
    """

    joint = classes = False

    def __init__(self, teacher: "Teacher", samples: int, features: int, powers: tuple[float, float] | None) -> None:
        self.samples, self.features, self.powers = samples, features, powers
        self.sphere = teacher.inputs == "sphere"
        self._function = teacher.function
        self._input_scales, self._coefficient_scales = np.sqrt(teacher.columns(features))
        self.sets, self.tests = 2, 256
        most = max(1, BATCH // (4 * samples))
        # A linear teacher's errors are quadratic in β, so one whole frame of equal lengths averages them exactly.
        self._quadratic = powers is None and not teacher.function.mu_star
        self._signals = min(most, 32 if powers else min(features, 128) if self._quadratic else 128)
        self._noises = 0 if powers else min(most, samples, 128)
        self.columns = self._signals + self._noises

    def draw(self, stream: Stream) -> Draw:
        coefficients = self.coefficients(stream / "coefficients")
        train = [self._training_set(stream / "train" / k, coefficients) for k in range(self.sets)]
        inputs = self._inputs(even_normals((stream / "test").generator(), self.tests, self.features))
        truth = np.vstack([self.truth(coefficients, inputs), np.zeros((self._noises, self.tests))])
        parts = np.zeros((self.columns, 2))
        parts[: self._signals, 0], parts[self._signals :, 1] = 1 / self._signals, 1 / max(self._noises, 1)
        return Draw(train, Sample(inputs, truth), parts)

    def draw_one(self, stream: Stream, tests: int) -> tuple[Array, Sample, Sample]:
        """One plain problem: its β, a training set, and a test set with noise-free labels."""
        coefficients = (stream / "coefficients").generator().standard_normal(
            (1, self.features)
        ) * self._coefficient_scales
        inputs = self._inputs((stream / "test").generator().standard_normal((tests, self.features)))
        return (
            coefficients[0],
            self._training_set(stream / "train", coefficients),
            Sample(inputs, self.truth(coefficients, inputs)),
        )

    def coefficients(self, stream: Stream) -> Array:
        rng, shape = stream.generator(), (self._signals, self.features)
        unit = even_directions(rng, *shape) * np.sqrt(self.features) if self._quadratic else even_normals(rng, *shape)
        return unit * self._coefficient_scales

    def truth(self, coefficients: Array, inputs: Array) -> Array:
        size = np.sqrt(self.powers[0]) if self.powers else 1.0
        return (self._function(coefficients @ inputs.T) - self._function.mean) * (size / self._function.scale)

    def _inputs(self, normals: Array) -> Array:
        if self.sphere:
            normals *= np.sqrt(self.features) / np.linalg.norm(normals, axis=1, keepdims=True)
        normals *= self._input_scales
        return normals

    def _training_set(self, stream: Stream, coefficients: Array) -> Sample:
        rng = stream.generator()
        inputs = self._inputs(rng.standard_normal((self.samples, self.features)))
        truth = self.truth(coefficients, inputs)
        if self.powers:
            return Sample(inputs, truth + np.sqrt(self.powers[1]) * rng.standard_normal(truth.shape))
        # Only the noise's mean covariance matters. Dealing the rows out to the columns gets its diagonal exactly
        # right, and the rest too once there is a column for each row.
        noise, rows = np.zeros((self._noises, self.samples)), np.arange(self.samples)
        noise[rows % self._noises, rows] = np.sqrt(self._noises) * rng.choice([-1, 1], self.samples)
        return Sample(inputs, np.vstack([truth, noise]))
