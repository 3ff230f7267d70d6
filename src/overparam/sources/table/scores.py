"""From the fits to a table's draw to evidence: each quantity at every row, summed by block and by fit."""

from collections.abc import Sequence

import numpy as np

from overparam.numerics import Array
from overparam.numerics.arrays import on_host
from overparam.problem.quantities import GROUPS
from overparam.problem.rounds import TEST_ROWS, TIMES_TESTED, TRAINING_ROWS, Evidence, Predictions, Sample
from overparam.sources.losses import LogLoss, loss_of
from overparam.sources.source import Question


class RowMeans:
    """Weighted means over the rows of some samples of one size, whole and as a share for each block.

    Attributes:
        usage: (samples, blocks): each block's share of each sample.
    """

    def __init__(self, samples: Sequence[Sample], blocks: Array, count: int) -> None:
        self._blocks, self._count = blocks[np.array([sample.rows for sample in samples])], count
        self._weights = None if samples[0].weights is None else np.array([sample.weights for sample in samples])
        self._totals = self._blocks.shape[1] if self._weights is None else self._weights.sum(axis=1)[:, None, None]
        self.usage = self.shares(np.ones((len(samples), 1, self._blocks.shape[1])))[:, 0]

    def _weighted(self, values: Array) -> Array:
        return values if self._weights is None else values * self._weights[:, None]

    def of(self, values: Array) -> Array:
        """The mean of `values` (samples or fits, ·, rows) over the rows."""
        return (self._weighted(values).sum(axis=-1, keepdims=True) / self._totals)[..., 0]

    def shares(self, values: Array) -> Array:
        """What each block's rows add to that mean, as (samples, ·, blocks)."""
        starts = self._count * np.arange(values.shape[0] * values.shape[1]).reshape(len(values), -1, 1)
        sums = np.bincount(
            (self._blocks[:, None] + starts).ravel(), self._weighted(values).ravel(), starts.size * self._count
        )
        return sums.reshape(len(values), -1, self._count) / self._totals


def table_evidence(
    predictions: Predictions, question: Question, has_classes: bool, blocks: Array, block_count: int
) -> Evidence:
    """With a first axis of settings. `blocks` is the block of each row of the table."""
    draw, fits, outcomes = predictions.draw, predictions.fits[0], predictions.outcomes
    assert draw is not None and draw.test.rows is not None
    evidence, loss = Evidence(), loss_of(question.loss, predictions)
    tested, trained = RowMeans([draw.test], blocks, block_count), RowMeans(draw.train, blocks, block_count)
    evidence.splits = np.concatenate([trained.usage, tested.usage])[None]
    evidence.usage = {TEST_ROWS: tested.usage[0], TRAINING_ROWS: _mean(trained.usage)}

    def add(name: str, by_row: Array, means: RowMeans = tested) -> None:
        """From (fits or 1, settings, rows)."""
        by_fit, mean = means.of(by_row), by_row if means is trained else _mean(by_row)[None]
        evidence.values[name], evidence.shares[name] = _mean(by_fit), _mean(means.shares(mean))
        evidence.by_fit[name] = by_fit.T[:, None]
        if "rows" in question.include and f"row_{name}" in GROUPS["rows"]:
            evidence.rows[f"row_{name}"] = np.zeros((mean.shape[1], len(blocks)))
            evidence.rows[f"row_{name}"][:, draw.test.rows] = mean[0]

    labels, truth = np.array([on_host(sample.labels) for sample in draw.train]), on_host(draw.test.labels)
    add("train", np.array([loss.on_training_rows(fit, y) for fit, y in zip(fits, labels, strict=True)]), trained)
    predicted = np.array([fit.predictions for fit in fits])
    losses = loss.of(predicted, truth)
    add("test", losses)
    if len(fits) > 1:
        bias, variance = loss.split(predicted, truth, _mean(losses))
        add("bias2_plus_noise", bias[None])
        add("variance", variance[None])
    if fits[0].weight_norm2 is not None:
        norms = np.array([fit.weight_norm2 for fit in fits]).mean(axis=2)
        evidence.values["weight_norm2"], evidence.by_fit["weight_norm2"] = _mean(norms), norms.T[:, None]
        if len(fits) > 1:
            evidence.values["weight_norm2_spread"] = np.sum((norms - _mean(norms)) ** 2, axis=0) / (len(fits) - 1)

    add("baseline", loss.of(np.repeat(trained.of(labels)[:, None, :, None], truth.shape[1], axis=-1), truth))
    for kept in (evidence.values, evidence.shares, evidence.by_fit):  # the baseline is the same at every setting
        kept["baseline"] = np.repeat(kept["baseline"], predicted.shape[1], axis=0)
    if has_classes:
        decides = outcomes and outcomes[0].decisions is not None
        chosen = np.array([[one.decisions] for one in outcomes]) if decides else predicted.argmax(axis=2)
        add("error_rate", (chosen != truth.argmax(axis=0)).astype(float))
    if isinstance(loss, LogLoss):
        evidence.values["clipped"] = loss.is_cut_off(losses).mean(axis=(0, 2))
    if "rows" in question.include:
        evidence.usage[TIMES_TESTED] = np.bincount(draw.test.rows, minlength=len(blocks)).astype(float)
    return evidence


def _mean(values: Array) -> Array:
    """Over the first axis. NumPy's own takes several times as long on arrays this small."""
    return values[0] if len(values) == 1 else values.sum(axis=0) / len(values)
