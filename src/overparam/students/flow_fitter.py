"""Rounds of a built-in student that is trained by gradient flow from zero, and stopped at a time t.

    w(t) = (1 − e^(−(ZᵀZ + λ)t))·(ZᵀZ + λ)⁻¹Zᵀy

That is a filter on the eigenvalues, so one decomposition serves every time and every ridge.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from overparam.numerics import Array
from overparam.numerics.arrays import on_host
from overparam.numerics.regression import Regression
from overparam.problem.rounds import Draw, Predictions
from overparam.students.ridge_fitter import RidgeFitter
from overparam.students.ridge_paths import regressions_by_width, settings_at_once
from overparam.students.student import Answer, Assignment

_DECOMPOSITION_WORK = 4  # over a least-squares fit's


@dataclass(frozen=True, kw_only=True)
class FlowFitter(RidgeFitter):
    times: Array

    def fit(self, assignments: Sequence[Assignment]) -> Iterator[Answer]:
        for number, assignment in enumerate(assignments):
            draw, widths = self.draw(assignment), self.widths[assignment.points]
            paths = [
                regressions_by_width(features, draw, np.unique(widths), self.intercept)
                for features in self.feature_maps(assignment)
            ]
            for by_weights in zip(*paths, strict=True):
                places = np.flatnonzero(widths == by_weights[0][0])
                pairs = np.column_stack([self.ridges, self.times])[assignment.points[places]]
                pairs, settings = np.unique(pairs, axis=0, return_inverse=True)
                for batch, predictions in self._batches(draw, [regressions for _, regressions in by_weights], pairs):
                    here = (settings.ravel() >= batch.start) & (settings.ravel() < batch.stop)
                    yield Answer(number, places[here], settings.ravel()[here] - batch.start, predictions)

    def _batches(
        self, draw: Draw, regressions: list[Sequence[Regression]], pairs: Array
    ) -> Iterator[tuple[slice, Predictions]]:
        """`pairs` holds a ridge and a time in each row."""
        if self._needs_no_predictions:
            yield slice(0, len(pairs)), Predictions(None, [], _errors_from_filters(draw, regressions[0], *pairs.T))
            return
        for start in range(0, len(pairs), step := settings_at_once(draw)):
            batch = slice(start, start + step)
            yield batch, Predictions(draw, [[one.flow(*pairs[batch].T) for one in by_set] for by_set in regressions])

    @property
    def _needs_no_predictions(self) -> bool:
        return self.sampler.is_quadratic and not (self.sampler.question.include or self.intercept or self.is_member)

    @property
    def acting_ridges(self) -> Array:
        """Stopping at t holds a fit back about as a ridge of 1/t would."""
        return self.ridges + 1 / np.maximum(self.times, 1e-100)

    def work(self) -> Array:
        return _DECOMPOSITION_WORK * super().work()


def _errors_from_filters(
    draw: Draw, regressions: Sequence[Regression], ridges: Array, times: Array
) -> dict[str, Array]:
    """A teacher's errors, for unit signal and for unit noise, without making a prediction at each time.

    Let A hold the labels' coordinates along the modes, and P the modes' values on the test rows. A fit with the gains f
    predicts A·diag(f)·P. So the mean product of two fits' errors is a quadratic form in their gains f and g:

        ⟨y − A₁·diag(f)·P₁, y − A₂·diag(g)·P₂⟩,      whose square term is fᵀ(A₁ᵀA₂ ∘ P₁P₂ᵀ)g

    Its rounding error is about 10⁻¹⁵ of the labels' power.
    """
    assert draw.truth
    truth, parts = on_host(draw.test.labels), draw.truth.parts
    fits, train, norm2 = [], [], []
    for regression in regressions:
        basis = regression.system.eigenbasis()
        inside, outside, values = map(on_host, (*basis.split(regression.system.labels), basis.values))
        gains, left = basis.flow_filter(ridges * regression.unit, times / regression.unit)
        powers = (inside**2).T @ parts
        train.append((left**2 @ powers + np.vecdot(outside, outside) @ parts) / outside.shape[1])
        norm2.append(regression.unit * (gains**2 * values) @ powers)
        on_test = on_host(regression.on_test(*regression.directions(slice(None))))[0] * np.sqrt(values)[:, None]
        fits.append((inside, on_test, gains))

    def product(one: int, other: int, part: int) -> Array:
        chosen = np.flatnonzero(parts[:, part])
        scale = np.sqrt(parts[chosen, part])[:, None]
        (A1, P1, f), (A2, P2, g), y = fits[one], fits[other], truth[chosen] * scale
        A1, A2 = A1[chosen] * scale, A2[chosen] * scale
        square = np.vecdot(f @ ((A1.T @ A2) * overlaps[one, other]), g)
        return (np.vdot(y, y) - f @ np.vecdot(A1.T @ y, P1) - g @ np.vecdot(A2.T @ y, P2) + square) / y.shape[1]

    overlaps = {(one, other): fits[one][1] @ fits[other][1].T for one, other in ((0, 0), (1, 1), (0, 1))}
    test = np.column_stack([np.maximum(product(0, 0, part) + product(1, 1, part), 0) / 2 for part in (0, 1)])
    bias2 = np.column_stack([product(0, 1, 0), np.zeros(len(times))])  # a fit to noise has mean 0
    found = {"train": np.mean(train, axis=0), "test": test, "bias2": bias2, "variance": test - bias2}
    return found | {"weight_norm2": np.mean(norm2, axis=0)}
