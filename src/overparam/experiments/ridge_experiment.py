"""Rounds of a student that is ridge regression on features of its inputs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from overparam.experiments.decompositions import averages
from overparam.experiments.estimates import Estimates, estimate, typical_ridge
from overparam.experiments.experiment import WILD, Experiment, Round
from overparam.experiments.fitting import fit_round
from overparam.experiments.responses import susceptibilities, weakest_direction
from overparam.numerics import Array
from overparam.numerics.memory import BATCH, free_numbers
from overparam.problem import BEST
from overparam.problem.quantities import GROUPS
from overparam.problem.streams import Stream
from overparam.problem.students import RidgeStudent


@dataclass(frozen=True)
class RidgeExperiment(Experiment):
    student: RidgeStudent
    intercept: bool
    widths: Array

    def run(self, rounds: Sequence[Round]) -> list[Estimates]:
        draws, results = self._draws(), []
        for stream, points in rounds:
            results.append(result := self._run_once(stream, points))
            for done in range(1, draws[points].max()):
                again = draws[points] > done
                for name, values in self._run_once(stream / "again" / done, points[again]).values.items():
                    result.values[name][again] += (values - result.values[name][again]) / (done + 1)
        return results

    def distance_from_threshold(self) -> Array:
        """|rank − samples|, widened by a ridge, which acts as about samples·√ridge more rows would."""
        samples, rank = self.sampler.samples, self.student.rank(self.sampler.features, self.widths)
        ridges = np.where(self.ridges == BEST, np.inf, self.ridges / self.sampler.input_power)
        return np.floor(np.abs(rank + self.intercept - samples) + samples * np.sqrt(ridges))

    def _draws(self) -> Array:
        """Near the threshold a teacher's fits scatter far more, so a round averages several draws of those points."""
        samples, distance = self.sampler.samples, self.distance_from_threshold()
        cheap = (distance < 0.55 * samples) & (self.widths < samples)
        return 1 + np.where(distance < samples / 7, 2, cheap) * (distance > WILD) * (not self.sampler.joint)

    def _run_once(self, stream: Stream, points: Array) -> Estimates:
        widths, ridges = self.widths[points], self.ridges[points]
        at_width = {width: np.flatnonzero(widths == width) for width in np.unique(widths)}
        result = Estimates()
        for width, batch, found in self._estimates(
            stream, {key: np.unique(ridges[at]) for key, at in at_width.items()}
        ):
            where = at_width[width][(ridges[at_width[width]] >= batch[0]) & (ridges[at_width[width]] <= batch[-1])]
            self._gather(result, points, where, found, np.searchsorted(batch, ridges[where]))
        return result

    def _estimates(self, stream: Stream, ridges_at: dict[float, Array]) -> Iterator[tuple[float, Array, Estimates]]:
        sampler, include = self.sampler, self.include
        draw = sampler.draw(stream)
        widest = int(max((width for width in ridges_at if width < np.inf), default=0))
        streams = (stream / "weights" / j for j in range(self._weight_draws))
        maps = [self.student.draw(own, sampler.features, widest, sampler.sphere) for own in streams]
        paths = [fit_round(features, draw, ridges_at, self.intercept, sampler.joint) for features in maps]
        linear_part = maps[0].linear_part(draw.test.inputs) if {"averages", "susceptibilities"} & set(include) else None
        for batches in zip(*paths, strict=True):
            width, ridges, fits, regressions = batches[0]
            found = estimate(draw, [batch[2] for batch in batches], include)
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

    def _sides(self, samples: float) -> tuple[Array, Array]:
        """At each point, the number of hidden units and the side of the Gram matrix."""
        count = np.where(self.widths < np.inf, self.widths, samples).astype(float)
        return count, self.student.gram_side(self.sampler.features, count, samples)

    def work(self) -> Array:
        sampler, (count, side) = self.sampler, self._sides(self.sampler.samples)
        rows = sampler.samples + sampler.tests
        shared = count * (sampler.samples * side + 2 * rows * (sampler.features + sampler.columns + 30))
        own = side**3 * np.where(self.ridges == BEST, 12, 1) + 4 * rows * side * sampler.columns
        return self._weight_draws * sampler.sets * (shared + own + 1e7) * self._draws()

    def numbers_held(self, samples: float | None = None) -> float:
        sampler = self.sampler
        samples = samples or sampler.samples
        count, side = self._sides(samples)
        rows, width, square = float(samples + sampler.tests), count.max(), side.max()
        narrow = side[side < samples].max(initial=0)
        squares = (square + narrow) * max(rows, square) * self.student.kernel_copies(self.widths.max())
        each_set = rows * (sampler.features + 4 * sampler.columns) + squares + min(rows * width, 2 * BATCH)
        weights = width * (sampler.features + sampler.columns)
        return self._weight_draws * (sampler.sets * each_set + weights) + 4 * square**2

    def memory_advice(self) -> tuple[str, str]:
        sampler, free = self.sampler, free_numbers()
        job = f"One round at samples={sampler.samples:,}, features={sampler.features:,} and width={self.widths.max():,}"
        sizes = (float(f"{sampler.samples * 0.9**step:.2g}") for step in range(1, int(9 * np.log(sampler.samples))))
        if fitting := next((size for size in sizes if self.numbers_held(size) < 0.9 * free), None):
            return job, f"samples={fitting:,.0f} would fit. `theory` takes any size."
        most = 0.5 * free / (sampler.features + sampler.columns)
        return (
            job,
            f"The weights alone are too many: width={float(f'{most:.1g}'):,.0f} would fit, and so may width=inf.",
        )
