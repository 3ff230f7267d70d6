"""Rounds from a table: disjoint training sets, never a bootstrap, whose repeats would move the threshold."""

import numpy as np

from overparam.experiments.draws import Draw, Sample
from overparam.experiments.table_luck import assign_blocks
from overparam.numerics import Array
from overparam.numerics.eigenbasis import Eigenbasis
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
        self._by_difficulty = _by_difficulty(inputs, labels)

    def draw(self, stream: Stream) -> Draw:
        rng = (stream / "split").generator()
        train, free = self._splitter.split(rng, self.sets, self.samples)
        test = self._by_difficulty[free[self._by_difficulty]]
        if len(test) > self.tests:  # one row from each stratum: every row is as likely, and the mean is steadier
            test = test[((np.arange(self.tests) + rng.random(self.tests)) * (len(test) / self.tests)).astype(int)]
        parts = np.tile([1 / self.columns, 0], (self.columns, 1))
        return Draw([self._sample(rows) for rows in train], self._sample(test), parts)

    def _sample(self, rows: Array) -> Sample:
        return Sample(self._inputs[rows], np.ascontiguousarray(self._labels[rows].T), self._blocks[rows])


def _by_difficulty(inputs: Array, labels: Array) -> Array:
    """The rows in order of how hard they look: by a linear fit's error, and by how far out they lie."""
    if len(inputs) <= 2048:
        return np.arange(len(inputs))
    some = slice(None, None, len(inputs) // 512)
    centre, level = inputs[some].mean(axis=0), labels[some].mean(axis=0)
    basis = Eigenbasis.of_features((inputs[some] - centre).T)
    weights = basis.solve((labels[some] - level).T, np.array([[basis.values.sum() / 512]])).coefficients[0].T
    errors = np.mean((inputs @ weights + (level - centre @ weights) - labels) ** 2, axis=1)
    lengths = np.vecdot(inputs, inputs) - 2 * inputs @ centre + centre @ centre
    return np.argsort(errors * lengths.mean() + 0.1 * lengths * errors.mean(), kind="stable")
