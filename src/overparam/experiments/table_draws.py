"""Rounds from a table: disjoint training sets, never a bootstrap, whose repeats would move the threshold."""

import numpy as np

from overparam.experiments.draws import Draw, Sample
from overparam.experiments.table_luck import assign_blocks
from overparam.numerics import Array
from overparam.problem.splits import Splitter
from overparam.problem.streams import Stream


class TableSampler:
    sphere = False
    joint = True

    def __init__(self, inputs: Array, labels: Array, classes: bool, splitter: Splitter, samples: int) -> None:
        splitter.require(samples)
        self._inputs, self._labels, self._splitter = inputs, labels, splitter
        self._blocks = assign_blocks(splitter.groups)
        self.samples, self.features = samples, inputs.shape[1]
        self.columns, self.classes = labels.shape[1], classes
        self.sets = max(sets for sets in range(1, 5) if splitter.most_samples(sets) >= samples)
        self.tests = min(2048, splitter.rows - self.sets * samples)

    def draw(self, stream: Stream) -> Draw:
        train, test = self._splitter.split((stream / "split").generator(), self.sets, self.samples, self.tests)
        parts = np.tile([1 / self.columns, 0], (self.columns, 1))
        return Draw([self._sample(rows) for rows in train], self._sample(test), parts)

    def _sample(self, rows: Array) -> Sample:
        return Sample(self._inputs[rows], np.ascontiguousarray(self._labels[rows].T), self._blocks[rows])
