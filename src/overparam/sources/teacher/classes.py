"""A teacher whose labels are the sign of its noisy output: its rounds, and their scores.

Test rows carry no noise. Each has the chance of either class in its place, which leaves every mean as it is.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtr

from overparam.numerics import Array
from overparam.numerics.arrays import beside, on_host
from overparam.problem.rounds import Draw, Evidence, Predictions, Sample
from overparam.problem.status import Status
from overparam.problem.streams import Stream
from overparam.sources.label_noise import with_swapped_labels
from overparam.sources.losses import loss_of
from overparam.sources.source import Question, Sampler, Term
from overparam.sources.teacher.draws import TeacherDraws

if TYPE_CHECKING:  # workers need not load xarray
    from overparam.experiments.ledger import Ledger

SETS_FOR_LOG_LOSS = 6
"""The jackknife leaves about 1/(K·(K − 1)) of a large variance in the bias, which is 3% at this K."""


class SignSampler(Sampler):
    """A classifier gets its labels `one_hot`. Any other student gets them as −1 and 1."""

    promised = ("train", "test", "bias2_plus_noise", "variance")
    joint = True

    def __init__(self, draws: TeacherDraws, question: Question, one_hot: bool, label_noise: float) -> None:
        self._draws, self.question, self._one_hot, self._label_noise = draws, question, one_hot, label_noise
        self.samples, self.features, self.sphere = draws.samples, draws.features, draws.sphere
        self.sets, self.tests, self.columns = draws.sets, draws.tests, 1 + one_hot

    def draw(self, stream: Stream, fold: int = 0) -> Draw:
        assert self._draws.mixture
        draw, noise = self._draws.draw(stream), self._draws.mixture.noise
        outputs = on_host(draw.test.labels)[0]
        test = _with_chances(draw.test, ndtr(outputs / noise**0.5) if noise else 1.0 * (outputs > 0))
        train = [_with_chances(one, 1.0 * (on_host(one.labels)[0] > 0)) for one in draw.train]
        draw = with_swapped_labels(Draw(train, test), self._label_noise, stream / "swaps")
        if self._one_hot:
            return draw
        *train, test = (replace(one, labels=one.labels[1:] - one.labels[:1]) for one in (*draw.train, draw.test))
        return Draw(train, test)

    def score(self, predictions: Predictions, settings: Array, points: Array, round_number: int) -> Evidence:
        draw, fits, loss = predictions.draw, predictions.fits[0], loss_of(self.question.loss, predictions)
        assert draw
        truth, predicted = on_host(draw.test.labels), np.array([fit.predictions for fit in fits])
        losses = loss.of(predicted, truth)
        bias, variance = loss.split(predicted, truth, losses.mean(axis=0))
        chance = truth[1] if self._one_hot else (1 + truth[0]) / 2  # of the class 1
        # The squared loss against a label's mean lacks that label's variance.
        noise = np.mean(chance * (1 - chance)) * (1 if self._one_hot else 4) * (self.question.loss == "squared")
        says_1 = predicted[:, :, 1] > predicted[:, :, 0] if self._one_hot else predicted[:, :, 0] > 0
        if predictions.outcomes and predictions.outcomes[0].decisions is not None:
            says_1 = np.array([[one.decisions] for one in predictions.outcomes]) == 1
        train = [loss.on_training_rows(fit, on_host(one.labels)) for fit, one in zip(fits, draw.train, strict=True)]
        values = {
            "train": np.mean(train, axis=(0, 2)),
            "test": losses.mean(axis=(0, 2)) + noise,
            "bias2_plus_noise": bias.mean(axis=1) + noise,
            "variance": variance.mean(axis=1),
            "error_rate": np.where(says_1, 1 - chance, chance).mean(axis=(0, 2)),
        }
        if fits[0].weight_norm2 is not None:
            values["weight_norm2"] = np.array([fit.weight_norm2 for fit in fits]).mean(axis=(0, 2))
        if self.question.loss == "log":  # the share of the loss that is owed to probabilities that were cut off
            values["clipped"] = np.mean((predicted <= loss.least_probability) * truth, axis=(0, 2, 3))
        return Evidence({name: value[settings] for name, value in (values | predictions.values).items()})

    def label_power(self, ledger: "Ledger") -> Array:
        return np.ones(len(ledger.rounds))

    def doubts(self, term: Term) -> dict[Status, Any]:
        return {Status.clipped: term.ledger.means.get("clipped", 0) > _FEW_CLIPPED}


_FEW_CLIPPED = 1e-6
"""Far from the boundary the other class has a chance that is not quite 0, and that adds nothing to the loss."""


def _with_chances(sample: Sample, chance: Array) -> Sample:
    return Sample(sample.inputs, beside(np.array([1 - chance, chance]), sample.inputs))
