"""Rounds from a teacher, arranged to leave as little sampling noise as possible and no bias.

Training inputs are independent, as in the model. Test inputs and coefficients enter only through averages, so
each needs only the right distribution on its own: together they form orthogonal frames with stratified lengths.
"""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import gammaincinv

from overparam.experiments.draws import Draw, Sample, Truth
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
    keep the noise out of the bias. Other fits need `powers`, the (signal, noise) to mix into each of `problems`
    columns; `paired` gives each β two of them. `seen` adds columns for the linear signal in that many inputs.
    """

    joint = classes = False
    sets, tests = 2, 256

    def __init__(
        self,
        teacher: "Teacher",
        samples: int,
        features: int,
        powers: tuple[float, float] | None = None,
        problems: int = 32,
        paired: bool = False,
        seen: int | None = None,
    ) -> None:
        self.samples, self.features, self.powers = samples, features, powers
        self.sphere = teacher.inputs == "sphere"
        self._function = teacher.function
        self._variances, coefficient_variances = teacher.columns(features)
        self._coefficient_scales = np.sqrt(coefficient_variances * (powers[0] if powers else 1))
        most = max(2, BATCH // (4 * samples))
        # A linear teacher's errors are quadratic in β, so one whole frame of equal lengths averages them exactly.
        self._quadratic = powers is None and not teacher.function.mu_star
        self._copies = 2 if powers and paired else 1
        self._teachers = min(most, problems if powers else min(features, 128) if self._quadratic else 128)
        self._teachers = max(1, self._teachers // self._copies)
        self._signals = self._teachers * self._copies
        self._noises = 0 if powers else min(most, samples, 128)
        self._seen = None if self._quadratic and seen == features else seen
        self.columns = self._signals * (1 if self._seen is None else 2) + self._noises

    def draw(self, stream: Stream) -> Draw:
        rng, shape = (stream / "coefficients").generator(), (self._teachers, self.features)
        unit = even_directions(rng, *shape) * np.sqrt(self.features) if self._quadratic else even_normals(rng, *shape)
        test = even_normals((stream / "test").generator(), self.tests, self.features)
        return self._draw(stream, np.tile(unit, (self._copies, 1)) * self._coefficient_scales, test, self.sets)

    def draw_plain(self, stream: Stream, tests: int) -> Draw:
        """One training set for one β, and test rows that are independent of each other."""
        unit = (stream / "coefficients").generator().standard_normal((1, self.features))
        test = (stream / "test").generator().standard_normal((tests, self.features))
        return self._draw(stream, unit * self._coefficient_scales, test, 1)

    def _draw(self, stream: Stream, coefficients: Array, test_normals: Array, sets: int) -> Draw:
        signals, column = len(coefficients), np.arange(self.columns)
        linear = np.zeros((self.columns, self.features))
        linear[:signals] = coefficients * self._function.linear_power
        if self._seen is not None:
            linear[-signals:, : self._seen] = linear[:signals, : self._seen]
        is_signal, is_noise = column < signals, (column >= signals) & (column < signals + self._noises)
        parts = np.column_stack([is_signal / signals, is_noise / max(self._noises, 1)])
        partners = np.roll(column, signals // 2) if self._copies == 2 else column
        linear_part = parts[:, 0] if self._seen is None else parts[::-1, 0]

        def sample(normals: Array, rng: np.random.Generator | None) -> Sample:
            inputs, labels = self._inputs(normals), np.zeros((self.columns, len(normals)))
            labels[:signals] = self._signal(coefficients @ inputs.T)
            if self._seen is not None:
                labels[-signals:] = linear[-signals:] @ inputs.T
            if rng is not None:
                self._add_noise(labels, rng)
            return Sample(inputs, labels)

        rngs = [(stream / "train" / k).generator() for k in range(sets)]
        train = [sample(rng.standard_normal((self.samples, self.features)), rng) for rng in rngs]
        return Draw(train, sample(test_normals, None), parts, Truth(linear, self._variances, partners, linear_part))

    def _inputs(self, normals: Array) -> Array:
        if self.sphere:
            normals *= np.sqrt(self.features) / np.linalg.norm(normals, axis=1, keepdims=True)
        normals *= np.sqrt(self._variances)
        return normals

    def _signal(self, projections: Array) -> Array:
        size = np.sqrt(self.powers[0]) if self.powers else 1.0
        return (self._function(projections / (size or 1)) - self._function.mean) * (size / self._function.scale)

    def _add_noise(self, labels: Array, rng: np.random.Generator) -> None:
        if self.powers:
            labels += np.sqrt(self.powers[1]) * rng.standard_normal(labels.shape)
            return
        # Only the noise's mean covariance matters. Dealing the rows out to the columns gets its diagonal exactly
        # right, and the rest too once there is a column for each row.
        rows = np.arange(self.samples)
        labels[self._signals + rows % self._noises, rows] = np.sqrt(self._noises) * rng.choice([-1, 1], self.samples)
