"""Rounds from a table: disjoint training sets, never a bootstrap, whose repeats would move the threshold."""

import numpy as np

from overparam.experiments.draws import Draw
from overparam.experiments.table_luck import assign_blocks
from overparam.numerics import Array
from overparam.numerics.arrays import on_device
from overparam.numerics.eigenbasis import Eigenbasis
from overparam.numerics.threads import one_thread
from overparam.problem.splits import Splitter
from overparam.problem.streams import Stream
from overparam.problem.training import Sample

_MOST_SETS = 4


class TableRows:
    """What every size's rounds share. It holds only arrays, so that a worker need not load pandas."""

    def __init__(self, inputs: Array, labels: Array, classes: bool, splitter: Splitter) -> None:
        self.inputs, self.labels, self.classes, self.splitter = inputs, labels, classes, splitter
        self.blocks = assign_blocks(splitter.groups)
        with one_thread():  # rounding must not reorder the rows
            self.by_difficulty = _by_difficulty(inputs, labels)
        self.power = float(np.einsum("ij,ij->", inputs, inputs) / len(inputs)) or 1.0


class TableSampler:
    sphere = False
    joint = True

    def __init__(self, table: TableRows, samples: int) -> None:
        splitter = table.splitter
        splitter.require(samples)
        self._table, self.samples, self.input_power = table, samples, table.power
        self.features, self.columns = table.inputs.shape[1], table.labels.shape[1]
        self.sets = max(sets for sets in range(1, _MOST_SETS + 1) if splitter.most_samples(sets) >= samples)
        self.tests = min(max(2048, samples // 2), splitter.rows - self.sets * samples)

    def draw(self, stream: Stream) -> Draw:
        table, rng = self._table, (stream / "split").generator()
        train, free = table.splitter.split(rng, self.sets, self.samples)
        test = table.by_difficulty[free[table.by_difficulty]]
        if len(test) > self.tests:  # one row from each stratum: every row is as likely, and the mean is steadier
            test = test[((np.arange(self.tests) + rng.random(self.tests)) * (len(test) / self.tests)).astype(int)]

        def sample(rows: Array) -> Sample:
            inputs, labels = table.inputs[rows], np.ascontiguousarray(table.labels[rows].T)
            return Sample(on_device(inputs, stream.device), on_device(labels, stream.device), rows)

        parts = np.tile([1 / self.columns, 0], (self.columns, 1))
        return Draw(list(map(sample, train)), sample(test), parts, blocks=table.blocks, classes=table.classes)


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
