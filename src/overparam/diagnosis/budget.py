"""Keeping a diagnosis within a number of seconds, by the size of table that it takes and the changes that it tries."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from overparam.errors import InputError
from overparam.experiments.measurement import Settings
from overparam.experiments.planning import Entry
from overparam.forecasts.learning_curve import Measured
from overparam.problem.streams import Stream
from overparam.sources.source import Question
from overparam.sources.table.data import Data

_FIRST_TRIAL, _FEWEST_ROWS = 2000, 200  # rows
_GROWTH = 4  # from one timed trial to the next

_TRIALS_A_VERDICT = 30
"""A trial is two fits to half of the rows. A verdict takes 54 fits, which between them have 21 times the rows."""

_FOR_THE_VERDICT = 0.5  # of the time. The rest is for changes to try, and for a guess at the cost that proves low.
_STARTING_WORKERS = 3.0  # seconds


class Budget:
    def __init__(self, seconds: float | None) -> None:
        self._deadline = np.inf if seconds is None else time.monotonic() + seconds

    @property
    def left(self) -> float:
        return self._deadline - time.monotonic()

    def affordable_part(
        self, entries: Sequence[Entry], data: Data, question: Question, settings: Settings, cores: int
    ) -> Data:
        """The table, or as large a random part of it as a verdict on these models can be reached for in time.

        Ever larger parts are timed. The cost is taken to grow as between the last two, but at least in proportion.
        """
        if self.left == np.inf:
            return data
        stream, rows, last = Stream(settings.seed) / "part", min(_FIRST_TRIAL, data.rows), 0.0
        while True:
            part = data if rows >= data.rows else data.part(rows, stream)
            if not last:  # the first fit of all pays for imports
                self._trial(entries, part, question, settings)
            seconds = self._trial(entries, part, question, settings)
            power = max(1.0, np.log(seconds / last) / np.log(_GROWTH)) if last else 1.0
            allowed = _FOR_THE_VERDICT * max(self.left - _STARTING_WORKERS * (cores > 1), 0) * cores / _TRIALS_A_VERDICT
            affordable = rows * (allowed / seconds) ** (1 / power)
            if rows >= data.rows or affordable < 2 * rows:
                break
            rows, last = int(min(rows * _GROWTH, affordable, data.rows)), seconds
        return data if affordable >= data.rows else data.part(int(max(affordable, _FEWEST_ROWS)), stream)

    def _trial(self, entries: Sequence[Entry], part: Data, question: Question, settings: Settings) -> float:
        began, halved = time.monotonic(), part.in_folds(2)
        for entry in entries:
            try:
                Measured.of(
                    replace(entry, samples=halved.most_samples(1)),
                    halved,
                    Question(loss=question.loss),
                    replace(settings, workers=1),
                    1,
                )
            except InputError:  # which the real run will raise again, if it is not for want of rows
                continue
        return max(time.monotonic() - began, 1e-3)
