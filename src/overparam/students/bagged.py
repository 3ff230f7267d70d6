"""Bagging: the mean of several fits of a student, each to a bootstrap sample of its training rows (Breiman, 1996)."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from overparam.numerics import Array
from overparam.problem.grid import Grid
from overparam.problem.rounds import Outcome, Sample
from overparam.sources.losses import LEAST_PROBABILITY
from overparam.sources.source import Demands, Source
from overparam.students.estimator import Estimator
from overparam.students.trained import Job, TrainedStudent


class Bagged(TrainedStudent):
    """What scikit-learn's `BaggingRegressor` and `BaggingClassifier` do, but with the user's own columns."""

    takes = ()
    has_random_weights = takes_matrix = runs_on_device = False

    def __init__(self, member: Estimator, members: int) -> None:
        super().__init__(intercept=False)
        self._member, self._members, self.is_classifier = member, members, member.is_classifier

    def prepared(self, source: Source) -> Self:
        return self._of(self._member.prepared(source))

    def tried(self, source: Source, samples: int) -> Self:
        return self._of(self._member.tried(source, samples))

    def _of(self, member: Estimator) -> Self:
        bound = copy.copy(self)
        bound._member = member
        return bound

    @property
    def responses(self) -> tuple[str, ...]:
        return ("predict_proba",) if self.is_classifier else self._member.responses

    def axes(self, features: Any, width: Any, ridge: Any, whole: bool) -> dict[str, Any]:
        return self._member.axes(features, width, ridge, whole)

    def settings(self, grid: Grid, points: Array) -> list[Any]:
        return self._member.settings(grid, points)

    def demands(self, source: Source, grid: Grid) -> Demands:
        return self._member.demands(source, grid)

    def train(self, jobs: Sequence[Job]) -> list[Outcome]:
        return [self._train(job) for job in jobs]

    def _train(self, job: Job) -> Outcome:
        """Each member is asked about the whole training set too, as if it were more test rows."""
        assert job.train.rows is not None and job.test.rows is not None
        rows = np.concatenate([job.train.rows, job.test.rows])
        asked = Sample(np.empty((len(rows), 0)), np.hstack([job.train.labels, job.test.labels]), rows)
        total = np.zeros(asked.labels.shape)
        for member in range(self._members):
            stream = job.own / "member" / member
            (outcome,) = self._member.train(
                [replace(job, own=stream, train=self._resampled(job.train, stream), test=asked)]
            )
            total += outcome.predictions
        fitted, predictions = np.hsplit(total / self._members, [len(job.train.rows)])
        return Outcome(fitted, predictions, least_probability=LEAST_PROBABILITY if self.is_classifier else None)

    def _resampled(self, sample: Sample, stream: Any) -> Sample:
        chosen = stream.generator().integers(0, len(sample.inputs), len(sample.inputs))
        if self.is_classifier:  # a class that the bootstrap missed is put back
            codes = sample.labels.argmax(axis=0)
            chosen = np.concatenate([chosen, np.flatnonzero(~np.isin(codes, codes[chosen]))])
        chosen.sort()  # which keeps rows in time order
        rows, weights, groups = (
            None if part is None else part[chosen] for part in (sample.rows, sample.weights, sample.groups)
        )
        return Sample(sample.inputs[chosen], sample.labels[:, chosen], rows, weights, groups)

    def describe(self) -> dict[str, Any]:
        return {"members": self._members, **self._member.describe()}

    def __repr__(self) -> str:
        return f"bagged {self._member!r}"
