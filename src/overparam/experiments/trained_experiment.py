"""Rounds of a student that is trained by code of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from overparam.experiments.draws import Draw
from overparam.experiments.estimates import Estimates, estimate
from overparam.experiments.experiment import Experiment, Round
from overparam.numerics import Array
from overparam.numerics.regression import Fits
from overparam.problem.streams import Stream
from overparam.problem.training import Job, Outcome, Sample, TrainedStudent

_WORK_A_FIT = 1e9  # unknown, so taken to be worth a process


@dataclass(frozen=True)
class TrainedExperiment(Experiment):
    student: TrainedStudent
    settings: Sequence[Mapping[str, Any]]

    @property
    def _layout(self) -> tuple[int, int, int]:
        """A round's fits: by start, by training set, and by problem. A table's columns are one problem."""
        return self._weight_draws, self.sampler.sets, 1 if self.sampler.joint else self.sampler.columns

    @property
    def rounds_together(self) -> int:
        return max(1, self.student.together // int(np.prod(self._layout)))

    def run(self, rounds: Sequence[Round]) -> list[Estimates]:
        # The student moves its own inputs to the device.
        draws = [self.sampler.draw(Stream(stream.seed, None, stream.key)) for stream, _ in rounds]
        results, each = [Estimates() for _ in rounds], int(np.prod(self._layout))
        for point in np.unique(np.concatenate([points for _, points in rounds])):
            taking_part = [i for i, (_, points) in enumerate(rounds) if point in points]
            outcomes = self.student.train(
                [job for i in taking_part for job in self._jobs(point, rounds[i][0], draws[i])]
            )
            for order, i in enumerate(taking_part):
                found, points = self._estimate(draws[i], outcomes[order * each : (order + 1) * each]), rounds[i][1]
                self._gather(results[i], points, np.flatnonzero(points == point), found, np.zeros(1, int))
        return results

    def _jobs(self, point: int, stream: Stream, draw: Draw) -> list[Job]:
        def problem(sample: Sample, column: int) -> Sample:
            return sample if self.sampler.joint else Sample(sample.inputs, sample.labels[[column]])

        return [
            # Responses cost more than a fit, so only a round's first fit is asked for them.
            Job(
                self.settings[point],
                stream / "weights" / j,
                stream / "fit" / j / k / c,
                problem(draw.train[k], c),
                problem(draw.test, c),
                self.include * (j == k == c == 0),
            )
            for j, k, c in product(*map(range, self._layout))
        ]

    def _estimate(self, draw: Draw, outcomes: Sequence[Outcome]) -> Estimates:
        starts, sets, problems = self._layout

        def fits(j: int, k: int) -> Fits:
            own = outcomes[(j * sets + k) * problems :][:problems]
            predictions, fitted = (np.vstack([getattr(one, name) for one in own]) for name in ("predictions", "fitted"))
            norms = np.resize([one.extras.get("weight_norm2", 0.0) for one in own], (1, len(fitted)))
            return Fits(predictions[None], (draw.train[k].labels - fitted)[None], norms, np.zeros_like(norms))

        found = estimate(draw, [[fits(j, k) for k in range(sets)] for j in range(starts)], self.include)
        if "weight_norm2" not in outcomes[0].extras:
            found.values = {name: value for name, value in found.values.items() if not name.startswith("weight_norm2")}
        for name in outcomes[0].extras:
            found.values.setdefault(
                name, np.array([np.mean([one.extras[name] for one in outcomes if name in one.extras])])
            )
        return found

    def work(self) -> Array:
        return np.full(len(self), _WORK_A_FIT * np.prod(self._layout))

    def affordable_rounds(self) -> Array:
        return np.full(len(self), self.student.most_rounds)

    def numbers_held(self) -> float:
        sampler = self.sampler
        return 3.0 * self.rounds_together * sampler.sets * (sampler.samples + sampler.tests) * sampler.features
