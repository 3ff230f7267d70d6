"""A teacher's rounds at one size: drawn, scored, and put together at each point's signal and noise."""

from typing import TYPE_CHECKING, Any

import numpy as np

from overparam.numerics import Array
from overparam.problem.quantities import quantity
from overparam.problem.rounds import Draw, Evidence, Predictions, Stack
from overparam.problem.status import Status
from overparam.problem.streams import Stream
from overparam.sources.source import FEWEST_ROUNDS, Question, Sampler, Term
from overparam.sources.teacher.draws import TeacherDraws
from overparam.sources.teacher.scores import errors_and_splits
from overparam.sources.teacher.tails import label_skewness

if TYPE_CHECKING:  # workers need not load xarray
    from overparam.experiments.ledger import Ledger
    from overparam.sources.teacher.teacher import Teacher

_MOST_SKEWNESS = 0.5
"""Of a run's mean. Past this, two standard errors cover the truth less than about 92% of the time."""


class TeacherSampler(Sampler):
    """`powers` (points, 2) holds each point's signal and noise. A checkpoint with earlier draws goes on as it began."""

    def __init__(
        self, teacher: "Teacher", draws: TeacherDraws, powers: Array, question: Question, has_earlier_draws: bool
    ) -> None:
        self._draws, self._powers, self.question = draws, powers, question
        self.samples, self.features, self.sphere = draws.samples, draws.features, draws.sphere
        self.sets, self.tests, self.columns = draws.sets, draws.tests, draws.columns
        self.is_isotropic = teacher.is_uniform and not (self.sphere or teacher.is_shifted or teacher.function.mu_star)
        self.is_quadratic = draws.mixture is None
        if not has_earlier_draws:
            self.can_stack = self.is_quadratic and not question.include
            self.fewest_rounds = FEWEST_ROUNDS  # a round that scatters little is a mean of many terms, so near normal
        shares = np.prod(teacher.columns(self.features), axis=0)  # of each column in the signal
        self._dimension = 1 / np.sum(shares**2)
        self._skewness = label_skewness(teacher.function, self._dimension) if teacher.function.mu_star else 0.0

    def draw(self, stream: Stream, fold: int = 0) -> Draw:
        return self._draws.draw(stream)

    def draw_stack(self, stream: Stream, count: int, mirrors: bool) -> Stack:
        return self._draws.draw_stack(stream, count, mirrors)

    def score(self, predictions: Predictions, settings: Array, points: Array, round_number: int) -> Evidence:
        found = {}
        if predictions.draw:
            found = errors_and_splits(predictions.draw, predictions.fits, self.question.include)
        # Mixed labels hold their signal and noise already, and count as the first part.
        powers = np.array([1.0, 0.0]) if self._draws.mixture else self._powers[points]
        evidence = Evidence()
        for name, parts in (found | predictions.values).items():
            values = parts[settings] if parts.ndim == 1 else np.vecdot(parts[settings], powers)
            evidence.values[name] = values + self._powers[points, 1] if quantity(name).has_test_noise else values
        return evidence

    def label_power(self, ledger: "Ledger") -> Array:
        return self._powers.sum(axis=1)

    def doubts(self, term: Term) -> dict[Status, Any]:
        """The mean of N labels has 1/√N of their skewness. Teachers beyond the inputs' dimension add little to N."""
        labels = (
            term.ledger.rounds * min(self.tests, self.sets * self.samples) * min(self._draws.teachers, self._dimension)
        )
        return {Status.heavy_tailed: (self._skewness > _MOST_SKEWNESS * np.sqrt(labels)) & (self._powers[:, 0] > 0)}
