"""A table's rounds at one size: drawn, scored, and given their sampling errors."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from overparam.numerics import Array
from overparam.problem.rounds import Draw, Evidence, Predictions
from overparam.problem.status import Status
from overparam.problem.streams import Stream
from overparam.sources.label_noise import with_swapped_labels
from overparam.sources.source import Question, Sampler, SamplingError, Term
from overparam.sources.table.draws import USUAL_TESTS, TableRows
from overparam.sources.table.sampling_error import sampling_error, tails_of
from overparam.sources.table.scores import table_evidence
from overparam.sources.table.splits import BLOCKS, Layout

if TYPE_CHECKING:  # workers need not load scikit-learn or pandas
    from overparam.experiments.ledger import Ledger
    from overparam.sources.table.scorers import Scorers

_FORMAT_1_BLOCKS = 128

_STEADY_TESTS = 40_000
"""Cross-validation scatters little, and the less the larger the table. It is repeated until it has tested this many
rows, but at least twice, to show its scatter, and at most ten times."""


class TableSampler(Sampler):
    joint = is_finite = True
    promised = ("train", "test", "bias2_plus_noise", "variance")

    def __init__(
        self,
        table: TableRows,
        layout: Layout,
        features: int,
        question: Question,
        has_classes: bool,
        scorers: "Scorers | None",
        label_noise: float = 0.0,
    ) -> None:
        self._label_noise = label_noise
        self.table, self.layout, self.question = table, layout, question
        self._has_classes, self._scorers = has_classes, scorers
        self.samples, self.sets, self.folds = layout.samples, layout.sets, layout.folds
        self.features, self.columns, self.input_power = features, table.labels.shape[1], table.input_power
        splitter, spare = table.splitter, table.splitter.rows - layout.sets * layout.samples
        self._tests_all = self.folds > 1 or "rows" in question.include
        self.tests = splitter.rows // self.folds if self._tests_all else min(max(USUAL_TESTS, self.samples // 2), spare)
        self.blocks = splitter.blocks(_FORMAT_1_BLOCKS if layout.is_format_1 else BLOCKS).astype(np.int16)
        self.block_count = _FORMAT_1_BLOCKS if layout.is_format_1 else int(self.blocks.max()) + 1
        if self.sets == 1 and not layout.is_format_1:
            self.steady_rounds = int(np.clip(np.ceil(_STEADY_TESTS / splitter.rows), 2, 10))
            if self.samples == len(splitter.trainable):  # all of the past, so only a model's own randomness is left
                self.steady_rounds = 2

    def draw(self, stream: Stream, fold: int = 0) -> Draw:
        draw = self.table.draw(self.layout, len(self.blocks) if self._tests_all else self.tests, stream, fold)
        return with_swapped_labels(draw, self._label_noise, stream / "swaps" / fold)

    def score(self, predictions: Predictions, settings: Array, points: Array, round_number: int) -> Evidence:
        evidence = table_evidence(predictions, self.question, self._has_classes, self.blocks, self.block_count)
        if self._scorers:
            self._scorers.add(evidence, predictions, self.blocks, round_number * self.folds)
        evidence.values |= predictions.values
        evidence.by_fit |= {name: values[:, None, None] for name, values in predictions.values.items()}
        for kept in evidence.by_point.values():
            kept |= {name: values[settings] for name, values in kept.items()}
        return evidence

    @property
    def used_share(self) -> float:
        """u, the share of the table in one training set."""
        return self.samples / len(self.blocks)

    def block_shares(self, as_training_rows: bool) -> Array:
        """Each block's share of the rows that can be trained on, or of those that can be tested."""
        return self._block_shares[as_training_rows]

    @cached_property
    def _block_shares(self) -> tuple[Array, Array]:
        splitter = self.table.splitter
        weights = np.ones(splitter.rows) if self.table.weights is None else self.table.weights
        trainable = np.zeros(splitter.rows, bool)
        trainable[splitter.trainable] = True
        sides = (~trainable if splitter.in_time else trainable, trainable)
        test, train = (np.bincount(self.blocks, weights * side, self.block_count) for side in sides)
        return test / test.sum(), train / train.sum()

    @cached_property
    def rare_class_by_block(self) -> Array:
        """How far the rarest class's share of each block lies from its share of the table."""
        is_rare = self.table.labels[:, self.table.labels.sum(axis=0).argmin()]
        rows = np.bincount(self.blocks, minlength=self.block_count)
        return np.bincount(self.blocks, is_rare - is_rare.mean(), self.block_count) / np.maximum(rows, 1)

    @cached_property
    def has_bounded_labels(self) -> bool:
        return self._has_classes or len(np.unique(self.table.labels[:10_000])) <= 2

    def label_power(self, ledger: "Ledger") -> Array:
        return ledger.means["baseline"]

    def sampling_error(self, name: str, terms: Sequence[Term]) -> SamplingError:
        return sampling_error(name, terms)

    def doubts(self, term: Term) -> dict[Status, Any]:
        ledger, spread = term.ledger, np.ptp(self.table.labels)
        return {
            Status.no_disjoint_sets: "variance" not in ledger.means,
            Status.heavy_tailed: tails_of(term, "test").is_heavy,
            Status.clipped: ledger.means.get("clipped", 0) > 0,
            # A standard error needs the labels' fourth power, which would vanish.
            Status.out_of_range: 0 < spread < np.finfo(float).tiny ** 0.25 * 1e8,
        }

    @property
    def numbers_scored(self) -> float:
        """Three quantities at each row if those are asked for, and about eight in each block."""
        return 3.0 * len(self.blocks) * ("rows" in self.question.include) + 8.0 * self.block_count
