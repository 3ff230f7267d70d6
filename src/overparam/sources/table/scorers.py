"""scikit-learn's scorers as quantities.

A score such as the AUC is no mean over rows, so its standard error needs the jackknife: leaving block b out of a test
set, of which it is the share pᵦ, moves the score by about −(the block's share in it)/(1 − pᵦ).
"""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn import config_context, metrics

from overparam.errors import FitError, InputError
from overparam.numerics import Array
from overparam.problem.rounds import Evidence, Predictions, Sample
from overparam.sources.table.inputs import Inputs
from overparam.sources.table.replay import Replay
from overparam.sources.table.targets import Targets

COARSE_BLOCKS = 32
"""Each costs a call of the scorer, so the table's blocks are pooled into this many for the jackknife."""

_JACKKNIFED_DRAWS = 30
"""Only a run's first draws get it. A draw tests a fifth of a small table, so these cover each row six times."""


_OF_ONE_CLASS: dict[str, tuple[Any, dict[str, Any]]] = {
    "f1": (metrics.f1_score, {}),
    "precision": (metrics.precision_score, {}),
    "recall": (metrics.recall_score, {}),
    "jaccard": (metrics.jaccard_score, {}),
    "average_precision": (metrics.average_precision_score, {"response_method": ("decision_function", "predict_proba")}),
    "neg_brier_score": (metrics.brier_score_loss, {"response_method": "predict_proba", "greater_is_better": False}),
}
"""The named scorers that take the label 1 to be the positive class, and how to make each for another."""


class Scorers:
    """`notes` says which class was taken to be the positive one, where there are two and neither is 1."""

    def __init__(self, scorers: Mapping[str, Any], inputs: Inputs, targets: Targets) -> None:
        self._inputs, self._classes, self.notes = inputs, targets.classes, list[str]()
        self._scorers = {name: metrics.get_scorer(scorer) for name, scorer in scorers.items()}
        if self._classes is not None and len(self._classes) == 2 and 1 not in self._classes.tolist():
            rarer = self._classes.tolist()[int(targets.labels[:, 1].mean() <= 0.5)]
            for name, scorer in scorers.items():
                if isinstance(scorer, str) and scorer in _OF_ONE_CLASS:
                    metric, options = _OF_ONE_CLASS[scorer]
                    self._scorers[name] = metrics.make_scorer(metric, pos_label=rarer, **options)
                    self.notes = [f"Scores take the rarer class, {rarer!r}, to be the positive one."]
        labels = targets.labels[:, 0] if targets.labels.shape[1] == 1 else targets.labels
        self._y = labels if targets.classes is None else targets.classes[targets.codes]

    def add(self, evidence: Evidence, predictions: Predictions, blocks: Array, draw_number: int) -> None:
        """Put each score into `evidence`, for every setting. `blocks` is the block of each row of the table."""
        assert predictions.draw and predictions.draw.test.rows is not None
        test, X = predictions.draw.test, self._inputs.take(predictions.draw.test.rows)
        fits, outcomes = predictions.fits[0], predictions.outcomes
        if outcomes and outcomes[0].model is not None:
            models = [[outcome.model for outcome in outcomes]]
        else:
            by_setting = zip(*(fit.predictions for fit in fits), strict=True)
            responses = ["predict_proba" if predictions.least_probability else "decision_function"]
            models = [[self._from_scores(X, scores, responses) for scores in by_fit] for by_fit in by_setting]
        with _quietly():
            for name in self._scorers:
                scores = np.array([[self._score(name, model, test) for model in by_fit] for by_fit in models])
                evidence.values[name], evidence.by_fit[name] = scores.mean(axis=1), scores[:, None]
            if draw_number < _JACKKNIFED_DRAWS:
                wholes = {name: evidence.by_fit[name][:, 0, 0] for name in self._scorers}
                evidence.shares |= self._jackknife([by_fit[0] for by_fit in models], wholes, test, blocks[test.rows])

    def _jackknife(
        self, models: Sequence[Replay], wholes: Mapping[str, Array], test: Sample, blocks: Array
    ) -> dict[str, Array]:
        """Each coarse block's share in how far a score lies from its mean, as (settings, blocks)."""
        assert test.rows is not None
        coarse, shares = blocks % COARSE_BLOCKS, {name: np.zeros((len(models), COARSE_BLOCKS)) for name in wholes}
        usage = np.bincount(coarse, test.weights, COARSE_BLOCKS)
        for block in np.flatnonzero(usage) if np.count_nonzero(usage) > 1 else ():
            places = np.flatnonzero(coarse != block)
            X = self._inputs.take(test.rows[places])
            for name, whole in wholes.items():
                without = [self._score(name, model.on(places, X), test, places) for model in models]
                # A block that holds the only row of a class leaves some scores undefined. Other draws speak for it.
                shares[name][:, block] = np.nan_to_num((whole - without) * (1 - usage[block] / usage.sum()))
        return shares

    def _score(self, name: str, model: Replay, test: Sample, places: Array | slice = slice(None)) -> float:
        assert test.rows is not None
        options = {} if test.weights is None else {"sample_weight": test.weights[places]}
        try:
            return float(self._scorers[name](model, model.X, self._y[test.rows[places]], **options))
        except Exception as error:
            if not isinstance(places, slice):
                return np.nan
            raise FitError(f"The scorer {name!r} failed: {type(error).__name__}: {error}") from error

    def _from_scores(self, X: Any, scores: Array, responses: Sequence[str]) -> Replay:
        """A model that gave these `scores` (columns, rows). For classes it predicts the one that scores highest."""
        if self._classes is None:
            return Replay(None, X, {"predict": scores[0] if len(scores) == 1 else scores.T}, None)
        known = {
            "decision_function": scores[1] - scores[0] if len(scores) == 2 else scores.T,
            "predict_proba": scores.T,
        }
        answers = {name: answer for name, answer in known.items() if name in responses}
        return Replay(None, X, {"predict": self._classes[scores.argmax(axis=0)], **answers}, self._classes)

    def rehearse(self, test: Sample, responses: Sequence[str], student: str) -> None:
        """Refuse a scorer that fails on these test rows even if a model with these `responses` gets them all right."""
        assert test.rows is not None
        # A regressor's predictions are never whole numbers, which a score for classes would take to be labels.
        scores = test.labels + 1e-3 * np.pi if self._classes is None else test.labels
        perfect = self._from_scores(self._inputs.take(test.rows), scores, responses)
        for name, scorer in self._scorers.items():
            if not type(scorer).__module__.startswith("sklearn."):  # the user's own may need the real model
                continue
            try:
                with _quietly():
                    score = self._score(name, perfect, test)
            except FitError as error:
                cause = str(error.__cause__).replace("Replay", "The model").rstrip(".")
                kind = "a quantity" if self._classes is None else "classes"
                raise InputError(
                    f"scoring={name!r} has no meaning for {student} on this target, which is taken as {kind}: {cause}."
                ) from None
            if np.isnan(score):
                raise InputError(
                    f"scoring={name!r} is not defined on a test set of {len(test.rows):,} rows of this table, which "
                    "may lack a class. Give fewer samples, or choose another score."
                )


@contextmanager
def _quietly() -> Iterator[None]:
    """A scorer is called thousands of times, so its warnings would drown all else. An undefined score gets a status."""
    with warnings.catch_warnings(action="ignore"), config_context(skip_parameter_validation=True):
        yield
