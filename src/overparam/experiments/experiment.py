"""The grid points that share their draws, and one round of them from start to finish."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from overparam.experiments.decompositions import averages
from overparam.experiments.draws import Sampler
from overparam.experiments.estimates import Estimates, estimate_on_table, estimate_on_teacher, typical_ridge
from overparam.experiments.fitting import fit_round
from overparam.experiments.responses import susceptibilities, weakest_direction
from overparam.numerics import Array
from overparam.numerics.memory import BATCH
from overparam.problem import BEST
from overparam.problem.quantities import GROUPS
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
    include: tuple[str, ...] = ()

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
        widths, ridges = self.widths[points], self.ridges[points]
        at_width = {width: np.flatnonzero(widths == width) for width in np.unique(widths)}
        ridges_at = {width: np.unique(ridges[where]) for width, where in at_width.items()}
        result = Estimates()
        for width, batch, found in self._estimates(stream, ridges_at):
            where = at_width[width][(ridges[at_width[width]] >= batch[0]) & (ridges[at_width[width]] <= batch[-1])]
            rows = np.searchsorted(batch, ridges[where])
            for name, parts in found.values.items():
                values = result.values.setdefault(name, np.zeros(len(points)))
                values[where] = parts[rows] if parts.ndim == 1 else np.vecdot(parts[rows], self.powers[points[where]])
            for name, shares in found.shares.items():
                if name not in result.shares:
                    result.shares[name] = np.zeros((len(points), shares.shape[1]))
                result.shares[name][where] = shares[rows]
        for name in {"test", "test_ensemble"} & set(result.values):
            result.values[name] += self.test_noise[points]
        return result

    @property
    def weight_draws(self) -> int:
        """Telling the random weights' part of the variance from the data's takes two draws of them."""
        return 2 if self.student.has_random_weights and {"conventions", "anova"} & set(self.include) else 1

    def _estimates(self, stream: Stream, ridges_at: dict[float, Array]) -> Iterator[tuple[float, Array, Estimates]]:
        sampler, include = self.sampler, self.include
        draw = sampler.draw(stream)
        widest = int(max((width for width in ridges_at if width < np.inf), default=0))
        maps = [
            self.student.draw(stream / "weights" / j, sampler.features, widest, sampler.sphere)
            for j in range(self.weight_draws)
        ]
        linear_part = maps[0].linear_part() if {"averages", "susceptibilities"} & set(include) else None
        for batches in zip(
            *(fit_round(features, draw, ridges_at, self.intercept, sampler.joint) for features in maps), strict=True
        ):
            width, ridges, fits, regressions = batches[0]
            if sampler.joint:
                found = estimate_on_table(draw, fits, sampler.classes)
            else:
                found = estimate_on_teacher(draw, [batch[2] for batch in batches], include)
            if ridges[0] == BEST:
                found.values["best_ridge"] = typical_ridge(fits)
            if linear_part and "susceptibilities" in include:
                used = fits[0].ridges if ridges[0] == BEST else ridges[:, None]
                responses = susceptibilities(regressions[0], used, draw.train[0].inputs, linear_part, int(width))
                found.values |= {name: responses[name].mean(axis=1) for name in GROUPS["susceptibilities"]}
            if linear_part and draw.truth and "averages" in include:
                found.values["weight_square"] = found.values["weight_norm2"] / width
                found.values |= averages(draw, draw.truth, fits, regressions, linear_part, int(width))
            if "weakest_direction" in include:
                weakest = weakest_direction(regressions[0], sampler.samples)
                found.values |= {name: np.full(len(ridges), value) for name, value in weakest.items()}
            yield width, ridges, found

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
        return self.weight_draws * sampler.sets * (shared + own + 1e7) * (1 + self._drawn_twice())

    def numbers_held(self) -> float:
        """Roughly how many numbers one round keeps in memory at once."""
        sampler, (count, side) = self.sampler, self._sides
        rows, width, square = sampler.samples + sampler.tests, count.max(), side.max()
        narrow = side[side < sampler.samples].max(initial=0)
        each_set = rows * (sampler.features + 4 * sampler.columns + square + narrow) + min(rows * width, 2 * BATCH)
        return (
            self.weight_draws * sampler.sets * each_set + 4 * square**2 + width * (sampler.features + sampler.columns)
        )
