"""Rounds of an ensemble: each member is fitted by its own student's fitter, and their predictions are averaged."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from overparam.numerics import Array
from overparam.numerics.arrays import namespace, on_host
from overparam.numerics.memory import BATCH
from overparam.numerics.regression import CANDIDATE_RIDGES, Fits, typical_ridge
from overparam.problem.ridges import BEST
from overparam.problem.rounds import Draw, Predictions, Sample
from overparam.sources.losses import LEAST_PROBABILITY
from overparam.students.student import Answer, Assignment, Fitter

if TYPE_CHECKING:
    from overparam.students.ensemble import Ensemble

_SUMS = 4 * BATCH  # numbers in the running sums at once. More points than that are fitted in several passes.
_FEWEST_AFFORDABLE = 40


@dataclass(frozen=True)
class EnsembleFitter(Fitter):
    """`class_rows` is how many rows of each class a member must be given."""

    student: "Ensemble"
    member: Fitter
    class_rows: int

    def fit(self, assignments: Sequence[Assignment]) -> Iterator[Answer]:
        for number, assignment in enumerate(assignments):
            draw, passes = self.draw(assignment), np.cumsum(self._numbers_a_point()[assignment.points]) // _SUMS
            for one in np.unique(passes):
                places = np.flatnonzero(passes == one)
                for answer in self._averaged(assignment._replace(points=assignment.points[places]), draw):
                    yield answer._replace(assignment=number, places=places[answer.places])

    def draw(self, assignment: Assignment) -> Draw:
        return replace(self.member, sampler=self.sampler).draw(assignment)

    def _averaged(self, assignment: Assignment, draw: Draw) -> Iterator[Answer]:
        members, sums = self.student.averaging.members, dict[bytes, _Sum]()
        for first in range(0, members, step := self.member.rounds_together):
            batch = [
                assignment._replace(member=(*assignment.member, k)) for k in range(first, min(first + step, members))
            ]
            shares = [_Share(draw, self._chosen(one, draw)) for one in batch]
            given = [one._replace(draw=share.draw()) for one, share in zip(batch, shares, strict=True)]
            for answer in self.member.fit(given):
                fits = [shares[answer.assignment].on_all_rows(by_set) for by_set in answer.predictions.fits]
                sums.setdefault(answer.places.tobytes(), _Sum(answer)).add(fits, answer.predictions.values, 1 / members)
        for total in sums.values():
            yield total.first._replace(predictions=self._predictions(draw, total))

    def _chosen(self, member: Assignment, draw: Draw) -> list[Array | None]:
        return [
            self.student.chosen_rows((member.own_stream / "rows" / k).generator(), sample, self.class_rows)
            for k, sample in enumerate(draw.train)
        ]

    def _predictions(self, draw: Draw, total: "_Sum") -> Predictions:
        fits, values = [[Fits(**sums) for sums in by_set] for by_set in total.fits], total.values
        if fits[0][0].left_out is not None:
            fits = [[self._at_best_ridge(*pair) for pair in zip(by_set, draw.train, strict=True)] for by_set in fits]
            values = values | {"best_ridge": typical_ridge(fits[0])}
        least = total.first.predictions.least_probability or LEAST_PROBABILITY
        return Predictions(draw, fits, values, least_probability=least if self.student.is_classifier else None)

    def _at_best_ridge(self, fits: Fits, sample: Sample) -> Fits:
        """The mean of the members' leave-one-out residuals is the ensemble's own."""
        assert fits.left_out is not None and fits.weight_norm2 is not None and fits.ridges is not None
        errors = np.average(fits.left_out**2, axis=-1, weights=sample.weights)
        best = np.argmin(errors.mean(axis=1, keepdims=True) if self.sampler.joint else errors, axis=0)
        parts = (fits.predictions, fits.residuals, fits.weight_norm2, fits.ridges)
        return Fits(*(part[best, np.arange(part.shape[1])][None] for part in parts))

    def _numbers_a_point(self) -> Array:
        sampler, ridges = self.sampler, np.where(self.ridges == BEST, 2 * len(CANDIDATE_RIDGES), 1)
        return ridges * self.weight_draws * sampler.sets * sampler.columns * (sampler.samples + sampler.tests)

    def numbers_held(self) -> float:
        each = self._numbers_a_point()
        return self.member.numbers_held() + min(each.sum(), _SUMS) + 2.0 * each.max()

    def work(self) -> Array:
        return self.student.averaging.members * self.member.work()

    def affordable_rounds(self) -> Array:
        return np.maximum(self.member.affordable_rounds() // self.student.averaging.members, _FEWEST_AFFORDABLE)

    def distance_from_threshold(self) -> Array:
        return self.member.distance_from_threshold()

    def exact_values(self, means: Mapping[str, Array]) -> dict[str, tuple[Array, Array]]:
        return self.member.exact_values(means)


class _Share:
    """One member's part of a draw. `chosen` holds its places in each training set, or None for all of them."""

    def __init__(self, whole: Draw, chosen: Sequence[Array | None]) -> None:
        self._whole, self._chosen = whole, chosen
        self._others = [
            np.empty(0, int) if own is None else np.setdiff1d(np.arange(sample.labels.shape[1]), own)
            for sample, own in zip(whole.train, chosen, strict=True)
        ]

    def draw(self) -> Draw:
        """Its test rows are the draw's, and then the rows of each training set that it was not given."""
        whole = self._whole
        if all(own is None for own in self._chosen):
            return whole
        asked = [whole.test, *map(_part, whole.train, self._others)]
        xp, rows = namespace(whole.test.inputs), [one.rows for one in asked if one.rows is not None]
        inputs, labels = xp.concat([one.inputs for one in asked]), xp.concat([one.labels for one in asked], axis=1)
        test = Sample(inputs, labels, np.concatenate(rows) if rows else None)
        return replace(whole, train=list(map(_part, whole.train, self._chosen)), test=test)

    def on_all_rows(self, fits: Sequence[Fits]) -> list[dict[str, Array]]:
        """The fields of its fit to each training set, as if it had been given the whole draw."""
        edges, found = np.cumsum([self._whole.test.labels.shape[1], *map(len, self._others)]), []
        for k, (fit, own, others) in enumerate(zip(fits, self._chosen, self._others, strict=True)):
            fields = {"predictions": fit.predictions[..., : edges[0]], "weight_norm2": fit.weight_norm2}
            fields |= {"ridges": fit.ridges, "residuals": fit.residuals, "left_out": fit.left_out}
            for name in ("residuals", "left_out") if own is not None else ():
                if (given := fields[name]) is not None:
                    labels = on_host(self._whole.train[k].labels)
                    fields[name] = errors = np.empty((len(given), *labels.shape))
                    errors[..., own] = given
                    errors[..., others] = labels[:, others] - fit.predictions[..., edges[k] : edges[k + 1]]
            found.append({name: values for name, values in fields.items() if values is not None})
        return found


def _part(sample: Sample, places: Array | None) -> Sample:
    if places is None:
        return sample
    by_row = {
        name: part[places] for name in ("rows", "weights", "groups") if (part := getattr(sample, name)) is not None
    }
    return replace(sample, inputs=sample.inputs[places], labels=sample.labels[:, places], **by_row)


class _Sum:
    """The running mean of the members' answers for some points."""

    def __init__(self, first: Answer) -> None:
        # Only its places and its least probability are wanted, so the rest need not stay in memory.
        self.first = first._replace(
            predictions=Predictions(None, [], least_probability=first.predictions.least_probability)
        )
        self.fits: list[list[dict[str, Any]]] = [[{} for _ in by_set] for by_set in first.predictions.fits]
        self.values: dict[str, Array] = {}

    def add(self, fits: Sequence[Sequence[Mapping[str, Array]]], values: Mapping[str, Array], weight: float) -> None:
        totals = [self.values, *(total for by_set in self.fits for total in by_set)]
        for total, own in zip(totals, [values, *(fit for by_set in fits for fit in by_set)], strict=True):
            for name, part in own.items():
                total[name] = total.get(name, 0) + weight * part
