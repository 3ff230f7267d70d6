"""Rounds of a student that is ridge regression on features of its inputs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from overparam.numerics import Array
from overparam.numerics.memory import BATCH, free_numbers
from overparam.numerics.regression import typical_ridge
from overparam.problem.quantities import GROUPS
from overparam.problem.ridges import BEST
from overparam.problem.rounds import Predictions
from overparam.students.feature_maps import FeatureMap
from overparam.students.responses import averages, susceptibilities, weakest_direction
from overparam.students.ridge_paths import fit_round
from overparam.students.student import NO_VARIANCE, Answer, Assignment, Fitter

if TYPE_CHECKING:
    from overparam.students.ridge import RidgeStudent

# The test error of a fit that is d rows from the threshold scatters by about √(2/d) of itself. On a teacher a round
# therefore draws such points again: twice more within a seventh of the samples, and once more within 0.55 of them on
# the narrow side, where a fit is cheap. That about evens out time × variance along the widths of the paper's Fig. 3.
_NEAR, _FAIRLY_NEAR = 1 / 7, 0.55

# For the model of cost, in floating-point operations.
_ACTIVATION_WORK = 30  # as many as an input column more would take, for each hidden unit and row
_SEARCH_WORK = 12  # an eigendecomposition, over the side³ that a fixed ridge takes
_OVERHEAD_WORK = 1e7  # Python's own, for each fit


@dataclass(frozen=True)
class RidgeFitter(Fitter):
    """`reports_ridge` says that some point of the grid chooses its ridge, so that every point must give its own."""

    student: "RidgeStudent"
    intercept: bool
    widths: Array
    capacities: Array
    reports_ridge: bool
    may_repeat: bool
    is_member: bool = False

    def as_member(self) -> "RidgeFitter":
        return replace(self, is_member=True)

    def fit(self, assignments: Sequence[Assignment]) -> Iterator[Answer]:
        for number, assignment in enumerate(assignments):
            widths, ridges = self.widths[assignment.points], self.ridges[assignment.points]
            at_width = {width: np.flatnonzero(widths == width) for width in np.unique(widths)}
            ridges_at = {width: np.unique(ridges[places]) for width, places in at_width.items()}
            for width, batch, predictions in self._predictions(assignment, ridges_at):
                places = at_width[width]
                places = places[(ridges[places] >= batch[0]) & (ridges[places] <= batch[-1])]
                yield Answer(number, places, np.searchsorted(batch, ridges[places]), predictions)

    def feature_maps(self, assignment: Assignment) -> list[FeatureMap]:
        """One for each draw of the random weights, as wide as the assignment's points need."""
        widest, sampler = self._widest(self.widths[assignment.points]), self.sampler
        streams = (assignment.own_stream / "weights" / j for j in range(self.weight_draws))
        return [self.student.draw(own, sampler.features, widest, sampler.sphere) for own in streams]

    @staticmethod
    def _widest(widths: Array) -> int:
        """Of those that are finite."""
        return int(widths[widths < np.inf].max(initial=0))

    def _predictions(
        self, assignment: Assignment, ridges_at: dict[float, Array]
    ) -> Iterator[tuple[float, Array, Predictions]]:
        """For each width, and each rising batch of its ridges."""
        sampler, include = self.sampler, self.sampler.question.include
        draw = self.draw(assignment)
        maps = self.feature_maps(assignment)
        paths = [
            fit_round(features, draw, ridges_at, self.intercept, sampler.joint, self.is_member) for features in maps
        ]
        linear_part = maps[0].linear_part(draw.test.inputs) if {"averages", "susceptibilities"} & set(include) else None
        for batches in zip(*paths, strict=True):
            width, ridges, fits, regressions = batches[0]
            all_fits, values = [batch[2] for batch in batches], {}
            if ridges[0] == BEST:
                values["best_ridge"] = typical_ridge(fits)
            if linear_part and "susceptibilities" in include:
                used = fits[0].ridges if ridges[0] == BEST else ridges[:, None]
                responses = susceptibilities(regressions[0], used, draw.train[0].inputs, linear_part, int(width))
                values |= {name: responses[name].mean(axis=1) for name in GROUPS["susceptibilities"]}
            if linear_part and draw.truth and "averages" in include:
                values |= averages(draw.truth, all_fits, regressions, linear_part, int(width))
            if "weakest_direction" in include:
                weakest = weakest_direction(regressions[0], sampler.samples)
                values |= {name: np.full(len(ridges), value) for name, value in weakest.items()}
            yield width, ridges, Predictions(draw, all_fits, values)

    def exact_values(self, means: Mapping[str, Array]) -> dict[str, tuple[Array, Array]]:
        given = {"best_ridge": (self.ridges != BEST, self.ridges)} if self.reports_ridge else {}
        return super().exact_values(means) | given

    @property
    def acting_ridges(self) -> Array:
        return np.where(self.ridges == BEST, np.inf, self.ridges)

    def distance_from_threshold(self) -> Array:
        """|capacity − samples|, widened by a ridge, which acts as about samples·√ridge more rows would."""
        samples = self.sampler.samples
        ridges = self.acting_ridges / self.sampler.input_power
        return np.floor(np.abs(self.capacities - samples) + samples * np.sqrt(ridges))

    def repeats(self) -> Array:
        if not self.may_repeat:
            return super().repeats()
        samples, distance = self.sampler.samples, self.distance_from_threshold()
        is_cheap = (distance < _FAIRLY_NEAR * samples) & (self.widths < samples)
        return np.select([distance <= NO_VARIANCE, distance < _NEAR * samples, is_cheap], [1, 3, 2], 1)

    def _sides(self, samples: float) -> tuple[Array, Array]:
        """At each point, the number of hidden units and the side of the Gram matrix."""
        units = np.where(self.widths < np.inf, self.widths, samples).astype(float)
        return units, self.student.gram_side(self.sampler.features, units, samples)

    def work(self) -> Array:
        return self._arithmetic() + self._overhead()

    def _arithmetic(self) -> Array:
        sampler, (units, side) = self.sampler, self._sides(self.sampler.samples)
        rows = sampler.samples + sampler.tests
        products = units * (sampler.samples * side + 2 * rows * (sampler.features + sampler.columns + _ACTIVATION_WORK))
        solves = side**3 * np.where(self.ridges == BEST, _SEARCH_WORK, 1) + 4 * rows * side * sampler.columns
        return self._fits() * (products + solves)

    @property
    def suits_threads(self) -> bool:
        return bool(self._arithmetic().sum() > 10 * self._overhead().sum())

    def _overhead(self) -> Array:
        return self._fits() * _OVERHEAD_WORK

    def _fits(self) -> Array:
        return self.weight_draws * self.sampler.sets * self.sampler.folds * self.repeats()

    def numbers_held(self, samples: float | None = None) -> float:
        sampler = self.sampler
        samples = samples or sampler.samples
        units, side = self._sides(samples)
        rows, width, square = float(samples + sampler.tests), units.max(), side.max()
        narrow = side[side < samples].max(initial=0)
        squares = (square + narrow) * max(rows, square) * self.student.kernel_copies(self.widths.max())
        each_set = rows * (sampler.features + 4 * sampler.columns) + squares + min(rows * width, 2 * BATCH)
        weights = width * (sampler.features + sampler.columns)
        return self.weight_draws * (sampler.sets * each_set + weights) + 4 * square**2

    def memory_advice(self, device: str | None) -> tuple[str, str]:
        sampler, free = self.sampler, free_numbers(device)
        job = f"One round at samples={sampler.samples:,}, features={sampler.features:,} and width={self.widths.max():,}"
        steps = int(np.log(sampler.samples) / -np.log(0.9))  # sizes a tenth smaller each time, down to one row
        sizes = (float(f"{sampler.samples * 0.9**step:.2g}") for step in range(1, steps))
        if fitting := next((size for size in sizes if self.numbers_held(size) < 0.9 * free), None):
            return job, f"samples={fitting:,.0f} would fit. `theory` takes any size."
        most = 0.5 * free / (sampler.features + sampler.columns)
        return (
            job,
            f"The weights alone are too many: width={float(f'{most:.1g}'):,.0f} would fit, and so may width=inf.",
        )
