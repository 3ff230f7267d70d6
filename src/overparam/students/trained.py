"""Students that are trained one fit at a time, by code of their own."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from overparam.errors import InputError
from overparam.numerics import Array
from overparam.numerics.regression import Fits
from overparam.problem.ridges import BEST
from overparam.problem.rounds import Draw, Outcome, Predictions, Sample
from overparam.problem.streams import Stream
from overparam.sources.source import Demands, Sampler, Source
from overparam.students.student import Answer, Assignment, Fitter, Student

if TYPE_CHECKING:
    from overparam.problem.grid import Grid

_WORK_A_FIT = 1e9
"""Operations, for each thousand rows or fewer. The true cost is unknown, so a fit is taken to be worth a process."""


@dataclass(frozen=True)
class Job:
    """One fit. Jobs that share `start` share the student's own randomness, as random features share G."""

    setting: Any  # the student's own account of the point
    start: Stream
    own: Stream  # for what it does not share, such as the order of its batches
    train: Sample
    test: Sample
    include: tuple[str, ...] = ()


class TrainedStudent(Student):
    """A student with a `train` method.

    Attributes:
        together: How many fits it likes to train at once.
        most_rounds: The default for `max_rounds`.
    """

    groups: tuple[str, ...] = ("conventions", "anova")
    has_random_weights = runs_user_code = True
    together = 1
    most_rounds = 100

    @abstractmethod
    def train(self, jobs: Sequence[Job]) -> list[Outcome]:
        """Make these fits, which all have one setting and one size."""

    def settings(self, grid: "Grid", points: Array) -> list[Any]:
        """For each of these points, what a `Job` is to carry."""
        pairs = zip(grid.flat("width")[points], grid.flat("ridge")[points], strict=True)
        return [{"width": int(width), "ridge": float(ridge)} for width, ridge in pairs]

    def demands(self, source: Source, grid: "Grid") -> Demands:
        if "ridge" in grid.axes and np.any(grid["ridge"] == BEST):
            raise InputError(
                "ridge='best' needs an exact leave-one-out error, which a trained network lacks. Sweep numbers."
            )
        return Demands(np.zeros(grid.size, bool), 1, grid.flat("features"), self.takes_matrix)

    def fitter(
        self, source: Source, sampler: Sampler, grid: "Grid", points: Array, is_paired: bool, device: str | None
    ) -> Fitter:
        ridges = grid.flat("ridge")[points] if "ridge" in grid.axes else np.zeros(len(points))
        return TrainedFitter(self, sampler, ridges, self.settings(grid, points))


@dataclass(frozen=True)
class TrainedFitter(Fitter):
    student: TrainedStudent
    settings: Sequence[Any]

    @property
    def _shape(self) -> tuple[int, int, int]:
        """A draw's fits: by start, by training set, and by problem. A table's columns are one problem."""
        return self.weight_draws, self.sampler.sets, 1 if self.sampler.joint else self.sampler.columns

    @property
    def _fits_a_draw(self) -> int:
        return int(np.prod(self._shape))

    @property
    def rounds_together(self) -> int:
        return max(1, self.student.together // (self._fits_a_draw * self.sampler.folds))

    def fit(self, assignments: Sequence[Assignment]) -> Iterator[Answer]:
        step, each = max(1, self.student.together // self._fits_a_draw), self._fits_a_draw
        for first in range(0, len(assignments), step):
            batch = dict(enumerate(assignments[first : first + step], start=first))
            draws = {i: self.draw(one) for i, one in batch.items()}
            for point in np.unique(np.concatenate([one.points for one in batch.values()])):
                taking_part = [i for i, one in batch.items() if point in one.points]
                jobs = [job for i in taking_part for job in self._jobs(point, batch[i].own_stream, draws[i])]
                outcomes = self.student.train(jobs)
                for order, i in enumerate(taking_part):
                    predictions = self._predictions(draws[i], outcomes[order * each : (order + 1) * each])
                    yield Answer(i, np.flatnonzero(batch[i].points == point), np.zeros(1, int), predictions)

    def draw(self, assignment: Assignment) -> Draw:
        """On the host, since the student moves its own inputs to the device."""
        return super().draw(assignment._replace(stream=assignment.stream.on_host()))

    def _jobs(self, point: int, stream: Stream, draw: Draw) -> list[Job]:
        def problem(sample: Sample, column: int) -> Sample:
            return sample if self.sampler.joint else Sample(sample.inputs, sample.labels[[column]])

        return [
            Job(
                setting=self.settings[point],
                start=stream / "weights" / start,
                own=stream / "fit" / start / k / column,
                train=problem(draw.train[k], column),
                test=problem(draw.test, column),
                # Responses cost more than a fit, so only a draw's first fit is asked for them.
                include=self.sampler.question.include if start == k == column == 0 else (),
            )
            for start, k, column in product(*map(range, self._shape))
        ]

    def _predictions(self, draw: Draw, outcomes: Sequence[Outcome]) -> Predictions:
        starts, sets, problems = self._shape

        def fits(start: int, k: int) -> Fits:
            own = outcomes[(start * sets + k) * problems :][:problems]
            predictions, fitted = (np.vstack([getattr(one, name) for one in own]) for name in ("predictions", "fitted"))
            norms = [one.extras["weight_norm2"] for one in own if "weight_norm2" in one.extras]
            norm2 = np.resize(norms, (1, len(fitted))) if norms else None
            return Fits(predictions[None], (draw.train[k].labels - fitted)[None], norm2)

        values = {
            name: np.array([np.mean([one.extras[name] for one in outcomes if name in one.extras])])
            for name in outcomes[0].extras
            if name != "weight_norm2"
        }
        return Predictions(
            draw,
            [[fits(start, k) for k in range(sets)] for start in range(starts)],
            values,
            outcomes,
            outcomes[0].least_probability,
        )

    def work(self) -> Array:
        # At least two fits' worth makes each round a task of its own, so that one that fails takes no other with it.
        fits = max(2, self._fits_a_draw * self.sampler.folds)
        return np.full(len(self.ridges), _WORK_A_FIT * fits * max(1, self.sampler.samples / 1000))

    def affordable_rounds(self) -> Array:
        return np.full(len(self.ridges), self.student.most_rounds)

    def numbers_held(self) -> float:
        sampler = self.sampler
        columns = sampler.features if self.student.takes_matrix or not sampler.is_finite else sampler.columns
        return 3.0 * self.rounds_together * sampler.sets * (sampler.samples + sampler.tests) * columns
