"""The grid points that share their draws, and one round of them from start to finish."""

from dataclasses import dataclass

import numpy as np

from overparam.experiments.draws import Sampler
from overparam.experiments.estimates import Estimates, estimate_on_table, estimate_on_teacher, typical_ridge
from overparam.experiments.fitting import fit_round
from overparam.numerics import Array
from overparam.numerics.memory import BATCH
from overparam.problem import BEST
from overparam.problem.streams import Stream
from overparam.problem.students import Student

WILD, UNRULY = 3, 7
"""This near the threshold, the test error has no finite variance; and this near, its standard error has none."""


@dataclass(frozen=True)
class Experiment:
    """A student, a sampler, and for each point its width, ridge and weights for the parts of `Draw`."""

    student: Student
    sampler: Sampler
    intercept: bool
    widths: Array
    ridges: Array
    powers: Array  # (points, 2)
    test_noise: Array  # the noise of a test label, which needs no sampling

    def run(self, stream: Stream, points: Array) -> Estimates:
        """One round's estimates, with one entry for each of `points`."""
        result = self._run_once(stream, points)
        if (twice := self._drawn_twice()[points]).any():
            for name, values in self._run_once(stream / "again", points[twice]).values.items():
                result.values[name][twice] = (result.values[name][twice] + values) / 2
        return result

    def distance_from_threshold(self) -> Array:
        """|rank − samples|, widened by a ridge, which acts as about samples·√ridge more rows would."""
        samples, rank = self.sampler.samples, self.student.rank(self.sampler.features, self.widths)
        ridges = np.where(self.ridges == BEST, np.inf, self.ridges)
        return np.floor(np.abs(rank + self.intercept - samples) + samples * np.sqrt(ridges))

    def _drawn_twice(self) -> Array:
        """Near the threshold a teacher's fits scatter far more, so a round gives those points a second draw."""
        distance = self.distance_from_threshold()
        return (distance > WILD) & (distance < self.sampler.samples / 7) & (not self.sampler.joint)

    def _run_once(self, stream: Stream, points: Array) -> Estimates:
        sampler, widths, ridges = self.sampler, self.widths[points], self.ridges[points]
        draw = sampler.draw(stream)
        widest = int(widths[widths < np.inf].max(initial=0))
        features = self.student.draw(stream / "weights" / 0, sampler.features, widest, sampler.sphere)
        at_width = {width: np.flatnonzero(widths == width) for width in np.unique(widths)}
        ridges_at = {width: np.unique(ridges[where]) for width, where in at_width.items()}
        result = Estimates()
        for width, batch, fits in fit_round(features, draw, ridges_at, self.intercept, sampler.joint):
            found = estimate_on_table(draw, fits, sampler.classes) if sampler.joint else estimate_on_teacher(draw, fits)
            if batch[0] == BEST:
                found.values["best_ridge"] = typical_ridge(fits)
            where = at_width[width][(ridges[at_width[width]] >= batch[0]) & (ridges[at_width[width]] <= batch[-1])]
            rows = np.searchsorted(batch, ridges[where])
            for name, parts in found.values.items():
                values = result.values.setdefault(name, np.zeros(len(points)))
                values[where] = np.vecdot(parts[rows], self.powers[points[where]])
            for name, shares in found.shares.items():
                if name not in result.shares:
                    result.shares[name] = np.zeros((len(points), shares.shape[1]))
                result.shares[name][where] = shares[rows]
        result.values["test"] += self.test_noise[points]
        return result

    @property
    def _sides(self) -> tuple[Array, Array]:
        """At each point, the number of features and the side of the Gram matrix."""
        sampler = self.sampler
        count = np.where(self.widths < np.inf, self.widths, sampler.samples).astype(float)
        return count, np.minimum(self.student.parameters(np.array(sampler.features), count), sampler.samples)

    def work(self) -> Array:
        """Roughly the floating-point operations that each point alone takes in a round."""
        sampler, (count, side) = self.sampler, self._sides
        rows = sampler.samples + sampler.tests
        shared = count * (sampler.samples * side + 2 * rows * (sampler.features + sampler.columns + 30))
        own = side**3 * np.where(self.ridges == BEST, 12, 1) + 4 * rows * side * sampler.columns
        return sampler.sets * (shared + own + 1e7) * (1 + self._drawn_twice())

    def numbers_held(self) -> float:
        """Roughly how many numbers one round keeps in memory at once."""
        sampler, (count, side) = self.sampler, self._sides
        rows, width, square = sampler.samples + sampler.tests, count.max(), side.max()
        narrow = side[side < sampler.samples].max(initial=0)
        each_set = rows * (sampler.features + 4 * sampler.columns + square + narrow) + min(rows * width, 2 * BATCH)
        return sampler.sets * each_set + 4 * square**2 + width * (sampler.features + sampler.columns)
