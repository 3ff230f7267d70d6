"""Draws from a table: the rows of a split, as the arrays that a student fits."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from overparam.numerics import Array
from overparam.numerics.arrays import on_device
from overparam.numerics.eigenbasis import Eigenbasis
from overparam.numerics.threads import one_thread
from overparam.problem.rounds import Draw, Sample
from overparam.problem.streams import Stream
from overparam.sources.table.splits import Layout, Splitter
from overparam.sources.table.tails import Noise

USUAL_TESTS = 2048
"""Test rows in a draw from a large table. With more, the scatter between training sets would rule."""

_ROUGH_FIT = 512  # rows, for ordering the others by how hard they look


@dataclass(frozen=True)
class TableRows:
    """What every size's draws share. It holds only arrays, so that a worker need not load pandas.

    Attributes:
        inputs: The built-in students' matrix, or one with no columns.
        by_difficulty: The rows, in an order along which their errors tend to rise.
        noise: What a linear fit shows of it, if the table is small enough for that to matter.
    """

    inputs: Array
    labels: Array
    weights: Array | None
    splitter: Splitter
    by_difficulty: Array
    noise: Noise | None = None

    @cached_property
    def input_power(self) -> float:
        return float(np.einsum("ij,ij->", self.inputs, self.inputs) / len(self.inputs)) or 1.0

    def draw(self, layout: Layout, tests: int, stream: Stream, fold: int) -> Draw:
        """A split's training sets, and up to `tests` of its other rows."""
        rng = (stream / "split").generator()
        train, free = self.splitter.split(layout, rng, fold)
        test = self.by_difficulty[free[self.by_difficulty]]
        if len(test) > tests:  # one row from each stratum: every row is as likely, and the mean is steadier
            test = test[((np.arange(tests) + rng.random(tests)) * (len(test) / tests)).astype(int)]
        weight = len(test) if self.weights is None else self.weights[test].sum()
        samples = [self.sample(rows, stream.device, to_train=True) for rows in train]
        return Draw(samples, self.sample(test, stream.device), weight=float(weight))

    def sample(self, rows: Array, device: str | None = None, to_train: bool = False) -> Sample:
        inputs, labels = self.inputs[rows], np.ascontiguousarray(self.labels[rows].T)
        weights, groups = None if self.weights is None else self.weights[rows], None
        if to_train and self.splitter.group_count < self.splitter.rows:
            distinct, numbers = np.unique(self.splitter.groups[rows], return_inverse=True)
            groups = numbers if 1 < len(distinct) < len(rows) else None
        return Sample(on_device(inputs, device), on_device(labels, device), rows, weights, groups)


def by_difficulty(inputs: Array, labels: Array) -> Array:
    """The rows in order of how hard they look: by a linear fit's error and, a tenth as much, by how far out they lie.

    The order only steadies an estimate. It cannot bias it.
    """
    if len(inputs) <= USUAL_TESTS:
        return np.arange(len(inputs))
    some = slice(None, None, len(inputs) // _ROUGH_FIT)
    centre, level = inputs[some].mean(axis=0), labels[some].mean(axis=0)
    with one_thread(), np.errstate(all="ignore"):  # rounding must not reorder the rows
        if not inputs.shape[1]:
            return np.argsort(np.mean((labels - level) ** 2, axis=1), kind="stable")
        basis = Eigenbasis.of_features((inputs[some] - centre).T)
        ridge = np.array([[basis.values.sum() / _ROUGH_FIT]])
        weights = basis.solve((labels[some] - level).T, ridge).coefficients[0].T
        errors = np.mean((inputs @ weights + (level - centre @ weights) - labels) ** 2, axis=1)
        lengths = np.vecdot(inputs, inputs) - 2 * inputs @ centre + centre @ centre
        return np.argsort(errors * lengths.mean() + 0.1 * lengths * errors.mean(), kind="stable")
