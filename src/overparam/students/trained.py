"""Students that are trained one fit at a time, by code of their own."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import TYPE_CHECKING, Any

import numpy as np

from overparam.errors import InputError
from overparam.numerics import Array
from overparam.numerics.arrays import is_gpu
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

_MORE_ON_A_GPU = 8
"""Times as many fits are trained at once there, where a step takes about as long for them all as for one."""


@dataclass(frozen=True)
class Job:
    """One fit. Jobs that share `start` share the student's own randomness, as random features share G."""

    setting: Any  # the student's own account of the point
    start: Stream
    own: Stream  # for what it does not share, such as the order of its batches
    train: Sample
    test: Sample
    include: tuple[str, ...] = ()
    stops: tuple[int, ...] = ()  # the rising steps at which it is to be measured, if the grid has that axis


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
        """Make these fits, which all have one setting and one size. With `stops`, give them all at each in turn."""

    def numbers_held(self, rows: int, settings: Sequence[Any]) -> float:
        """By the largest of these fits itself, as far as that is known."""
        return 0.0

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
        settings = self.settings(grid, points)
        together = self.together * (_MORE_ON_A_GPU if is_gpu(device) else 1)
        if "steps" not in grid.axes:
            return TrainedFitter(self, sampler, ridges, together, settings, np.arange(len(points)))
        runs = np.unique(np.column_stack([grid.flat("width")[points], ridges]), axis=0, return_inverse=True)[1]
        return TrainedFitter(self, sampler, ridges, together, settings, runs.ravel(), grid.flat("steps")[points])


@dataclass(frozen=True)
class TrainedFitter(Fitter):
    """Points that have the same number in `runs` are read off one training run, each at its own `steps`."""

    student: TrainedStudent
    together: int
    settings: Sequence[Any]
    runs: Array
    steps: Array | None = None

    @property
    def _shape(self) -> tuple[int, int, int]:
        """A draw's fits: by start, by training set, and by problem. A table's columns are one problem."""
        return self.weight_draws, self.sampler.sets, 1 if self.sampler.joint else self.sampler.columns

    @property
    def _fits_a_draw(self) -> int:
        return int(np.prod(self._shape))

    @property
    def rounds_together(self) -> int:
        return max(1, self.together // (self._fits_a_draw * self.sampler.folds))

    def fit(self, assignments: Sequence[Assignment]) -> Iterator[Answer]:
        step, each = max(1, self.together // self._fits_a_draw), self._fits_a_draw
        for first in range(0, len(assignments), step):
            batch = dict(enumerate(assignments[first : first + step], start=first))
            draws = {i: self.draw(one) for i, one in batch.items()}
            asked = np.unique(np.concatenate([one.points for one in batch.values()]))
            for run in np.unique(self.runs[asked]):
                points = asked[self.runs[asked] == run]
                stops = () if self.steps is None else tuple(np.unique(self.steps[points]).tolist())
                taking_part = [i for i, one in batch.items() if run in self.runs[one.points]]
                jobs = [job for i in taking_part for job in self._jobs(points[0], stops, batch[i].own_stream, draws[i])]
                outcomes = iter(self.student.train(jobs))
                for stop, i in product(stops or [None], taking_part):
                    own, is_here = list(islice(outcomes, each)), self.runs[batch[i].points] == run
                    if self.steps is not None:
                        is_here &= self.steps[batch[i].points] == stop
                    if len(places := np.flatnonzero(is_here)):
                        yield Answer(i, places, np.zeros(len(places), int), self._predictions(draws[i], own))

    def draw(self, assignment: Assignment) -> Draw:
        """On the host, since the student moves its own inputs to the device."""
        return super().draw(assignment._replace(stream=assignment.stream.on_host()))

    def _jobs(self, point: int, stops: tuple[int, ...], stream: Stream, draw: Draw) -> list[Job]:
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
                stops=stops,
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
            return Fits(
                predictions[None],
                (draw.train[k].labels - fitted)[None],
                norm2,
                fitted=fitted[None] if own[0].least_probability else None,
            )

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
        rows = sampler.samples + sampler.tests
        return 3.0 * self.rounds_together * sampler.sets * rows * columns + self.student.numbers_held(
            rows, self.settings
        )
