"""The grid points that share their draws, and how one round of them is run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from overparam.errors import FitError
from overparam.numerics import Array
from overparam.problem.quantities import Reduction, quantity
from overparam.problem.rounds import TIMES_TESTED, Evidence, Round
from overparam.sources.source import Sampler
from overparam.students.student import Assignment, Fitter


class Part(NamedTuple):
    """One draw's evidence, for some places among its round's points."""

    places: Array
    evidence: Evidence
    fold: int
    weight: float


@dataclass(frozen=True)
class Experiment:
    """A source's sampler, and the student's fitter that takes its draws."""

    fitter: Fitter

    @property
    def sampler(self) -> Sampler:
        return self.fitter.sampler

    def __len__(self) -> int:
        return len(self.fitter.ridges)

    def numbers_held(self) -> float:
        return self.fitter.numbers_held() + self.fitter.rounds_together * len(self) * self.sampler.numbers_scored

    def run(self, rounds: Sequence[Round]) -> list[Any]:
        """Each round's `Evidence`, with one entry for each of its points. One fold of a round gives parts to `pool`."""
        repeats, parts = self.fitter.repeats(), list[list[Part]]()
        assignments, owners = [], []
        for one in rounds:
            parts.append([])
            folds = range(self.sampler.folds) if one.fold is None else [one.fold]
            for repeat in range(repeats[one.points].max()):
                places = np.flatnonzero(repeats[one.points] > repeat)
                stream = one.stream / "again" / repeat if repeat else one.stream
                assignments += [Assignment(stream, fold, one.points[places]) for fold in folds]
                owners += [(parts[-1], one.number, places)] * len(folds)
        try:
            with np.errstate(over="ignore", invalid="ignore"):  # a number that is not finite gets a status
                for answer in self.fitter.fit(assignments):
                    assignment, (own, number, places) = assignments[answer.assignment], owners[answer.assignment]
                    points, draw = assignment.points[answer.places], answer.predictions.draw
                    evidence = self.sampler.score(answer.predictions, answer.settings, points, number)
                    own.append(Part(places[answer.places], evidence, assignment.fold, draw.weight if draw else 1.0))
        except FitError as error:
            raise FitError(f"In round {rounds[0].number + 1}, {error}") from error.__cause__
        return [self.pool(one, own) if one.fold is None else own for one, own in zip(rounds, parts, strict=True)]

    def pool(self, whole: Round, parts: Sequence[Part]) -> Evidence:
        pool = _Pool(len(whole.points), self.sampler.folds)
        with np.errstate(over="ignore", invalid="ignore"):
            for part in parts:
                pool.add(*part)
            return pool.pooled()


class _Pool:
    """Puts the evidence of a round's draws together, as a mean in which each draw counts by its weight."""

    def __init__(self, points: int, folds: int) -> None:
        self._total, self._weights, self._folds = Evidence(), np.zeros(points), folds
        self._usages: dict[int, tuple[float, Evidence]] = {}

    def add(self, places: Array, evidence: Evidence, fold: int, weight: float) -> None:
        total = self._total
        self._weights[places] += weight
        self._usages.setdefault(fold, (weight, Evidence(usage=evidence.usage, splits=evidence.splits)))
        for name, values in evidence.values.items():
            if quantity(name).reduction is Reduction.MEDIAN:
                self._slot(total.values, name, (self._folds,))[places, fold] = values
            else:
                self._slot(total.values, name, ())[places] += weight * values
        for name, shares in evidence.shares.items():
            self._slot(total.shares, name, shares.shape[1:])[places] += weight * shares
        for name, rows in evidence.rows.items():
            self._slot(total.rows, name, rows.shape[1:])[places] += rows
        for name, by_fit in evidence.by_fit.items():
            self._slot(total.by_fit, name, (self._folds, by_fit.shape[-1]))[places, fold] = by_fit[:, 0]

    def _slot(self, kept: dict[str, Array], name: str, shape: tuple[int, ...]) -> Array:
        if name not in kept:
            kept[name] = np.zeros((len(self._weights), *shape))
        return kept[name]

    def pooled(self) -> Evidence:
        total, (weights, draws) = self._total, zip(*self._usages.values(), strict=True)
        for name, values in total.values.items():
            total.values[name] = np.median(values, axis=1) if values.ndim > 1 else values / self._weights
        for shares in total.shares.values():
            shares /= self._weights[:, None]
        for name in draws[0].usage:
            each = np.array([draw.usage[name] for draw in draws])
            total.usage[name] = each.sum(axis=0) if name == TIMES_TESTED else np.divide(weights, sum(weights)) @ each
        if draws[0].splits is not None:
            total.splits = np.concatenate([draw.splits for draw in draws])
        return total
