"""Rounds of a built-in student with the logistic loss."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from overparam.errors import FitError
from overparam.numerics import Array
from overparam.numerics.logistic_path import LogisticPath, NoMinimumError
from overparam.numerics.regression import typical_ridge
from overparam.problem.ridges import BEST, no_minimum
from overparam.problem.rounds import Predictions
from overparam.sources.losses import LEAST_FROM_LOGITS
from overparam.students.ridge_fitter import RidgeFitter
from overparam.students.ridge_paths import regressions_by_width
from overparam.students.student import Answer, Assignment

_WORK, _SEARCH_WORK = 10, 30  # over a least-squares fit's: for Newton's steps, and for cross-validation
_FEWEST_AFFORDABLE = 150  # rounds: about what 1% takes at 512 samples


@dataclass(frozen=True)
class LogisticFitter(RidgeFitter):
    def fit(self, assignments: Sequence[Assignment]) -> Iterator[Answer]:
        for number, assignment in enumerate(assignments):
            draw, widths = self.draw(assignment), self.widths[assignment.points]
            (features,) = self.feature_maps(assignment)
            paths = [LogisticPath(one.labels, one.weights, one.groups, self.intercept) for one in draw.train]
            unweighted = replace(draw, train=[replace(one, weights=None) for one in draw.train])
            for width, regressions in regressions_by_width(features, unweighted, np.unique(widths), self.intercept):
                places = np.flatnonzero(widths == width)
                ridges, settings = np.unique(self.ridges[assignment.points[places]], return_inverse=True)
                try:
                    fits = [path.fit(regression, ridges) for path, regression in zip(paths, regressions, strict=True)]
                except NoMinimumError:
                    cause = f"a training set, or a class in it, can be separated at width={width:g}"
                    raise FitError(no_minimum(cause)) from None
                values = {"separable": np.full(len(ridges), np.mean([path.is_separable for path in paths]))}
                if self.reports_ridge:
                    values["best_ridge"] = typical_ridge(fits)
                yield Answer(number, places, settings, Predictions(draw, [fits], values, (), LEAST_FROM_LOGITS))

    def distance_from_threshold(self) -> Array:
        """A ridge bounds the loss, so it has no rare fits that rule its mean."""
        return np.full(len(self.ridges), np.inf)

    @property
    def suits_threads(self) -> bool:
        """Newton's steps are many and small."""
        return False

    def affordable_rounds(self) -> Array:
        """A round has one column of labels, where least squares has hundreds, so it scatters more."""
        return np.maximum(super().affordable_rounds(), _FEWEST_AFFORDABLE)

    def work(self) -> Array:
        logits = max(1, self.sampler.columns - 1)
        return _WORK * logits * super().work() * np.where(self.ridges == BEST, _SEARCH_WORK / _WORK, 1)

    def numbers_held(self, samples: float | None = None) -> float:
        side = self._sides(samples or self.sampler.samples)[1].max()
        problems = 1 + 5 * np.any(self.ridges == BEST)
        return super().numbers_held(samples) + (problems * self.sampler.columns + 3) * side * (
            samples or self.sampler.samples
        )
