"""From the fits to a table's draw to evidence: each quantity at every row, summed by block and by fit."""

import numpy as np

from overparam.numerics import Array
from overparam.numerics.arrays import on_host
from overparam.problem.rounds import TEST_ROWS, TIMES_TESTED, TRAINING_ROWS, Evidence, Predictions, Sample
from overparam.sources.losses import LEAST_PROBABILITY, LogLoss, Loss, SquaredLoss
from overparam.sources.source import Question


class RowMeans:
    """Weighted means over a sample's rows, whole and as a share for each block."""

    def __init__(self, sample: Sample, blocks: Array, count: int) -> None:
        assert sample.rows is not None
        weights = np.ones(len(sample.rows)) if sample.weights is None else sample.weights
        self._weights, self._total, self._blocks, self._count = weights, weights.sum(), blocks[sample.rows], count
        self.usage = np.bincount(self._blocks, weights, count) / self._total

    def of(self, values: Array) -> Array:
        return values @ self._weights / self._total

    def shares(self, values: Array) -> Array:
        """What each block's rows add to the mean of `values` (settings, rows), as (settings, blocks)."""
        places = self._blocks + self._count * np.arange(len(values))[:, None]
        sums = np.bincount(places.ravel(), (values * self._weights).ravel(), self._count * len(values))
        return sums.reshape(-1, self._count) / self._total


def table_evidence(
    predictions: Predictions, question: Question, has_classes: bool, blocks: Array, block_count: int
) -> Evidence:
    """With a first axis of settings. `blocks` is the block of each row of the table."""
    draw, fits, outcomes = predictions.draw, predictions.fits[0], predictions.outcomes
    assert draw is not None and draw.test.rows is not None
    evidence, loss = Evidence(), _loss(question, predictions)
    tested, *trained = (RowMeans(sample, blocks, block_count) for sample in (draw.test, *draw.train))
    evidence.splits = np.array([[*(means.usage for means in trained), tested.usage]])
    evidence.usage = {TEST_ROWS: tested.usage, TRAINING_ROWS: evidence.splits[0, :-1].mean(axis=0)}

    def add(name: str, by_row: Array) -> None:
        """From (fits or 1, settings, test rows)."""
        mean = by_row.mean(axis=0)
        evidence.values[name], evidence.shares[name] = tested.of(mean), tested.shares(mean)
        evidence.by_fit[name] = tested.of(by_row).T[:, None]
        if "rows" in question.include and name in ("test", "variance", "bias2_plus_noise"):
            evidence.rows[f"row_{name}"] = np.zeros((len(mean), len(blocks)))
            evidence.rows[f"row_{name}"][:, draw.test.rows] = mean

    labels = [on_host(sample.labels) for sample in draw.train]
    own = [loss.of_residuals(fit.residuals, y) for fit, y in zip(fits, labels, strict=True)]
    shares = np.array([means.shares(by_row) for means, by_row in zip(trained, own, strict=True)])
    evidence.shares["train"], evidence.by_fit["train"] = shares.mean(axis=0), shares.sum(axis=-1).T[:, None]
    evidence.values["train"] = evidence.shares["train"].sum(axis=-1)

    truth, predicted = on_host(draw.test.labels), np.stack([fit.predictions for fit in fits])
    losses = loss.of(predicted, truth)
    add("test", losses)
    if len(fits) > 1:
        for name, part in zip(
            ("bias2_plus_noise", "variance"), loss.split(predicted, truth, losses.mean(axis=0)), strict=True
        ):
            add(name, part[None])
    if fits[0].weight_norm2 is not None:
        norms = np.array([fit.weight_norm2 for fit in fits]).mean(axis=2)
        evidence.values["weight_norm2"] = norms.mean(axis=0)
        if len(fits) > 1:
            evidence.values["weight_norm2_spread"] = norms.var(axis=0, ddof=1)

    guesses = np.array([means.of(y) for y, means in zip(labels, trained, strict=True)])[:, None, :, None]
    add("baseline", loss.of(np.broadcast_to(guesses, (*guesses.shape[:-1], truth.shape[1])), truth))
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


def _loss(question: Question, predictions: Predictions) -> Loss:
    if question.loss == "squared":
        return SquaredLoss()
    least = predictions.outcomes[0].least_probability if predictions.outcomes else None
    return LogLoss(least or LEAST_PROBABILITY)
