"""A finished run, and the results that are functions of its ledgers."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from overparam.errors import FitError, Note
from overparam.experiments.checkpoint import Checkpoint
from overparam.experiments.ledger import Ledger
from overparam.experiments.planning import Entry, Plan, make_plan
from overparam.experiments.resuming import resume
from overparam.experiments.runner import Runner
from overparam.experiments.stopping import Stopping
from overparam.experiments.uncertainty import Estimates, estimate, widened_for_few_rounds, with_rounding
from overparam.numerics import Array
from overparam.problem.grid import distinct_combinations
from overparam.problem.quantities import GROUPS, quantity
from overparam.problem.status import Status, worst
from overparam.problem.streams import Stream
from overparam.sources.source import ENOUGH_ROUNDS, Question, Source, Term
from overparam.students.arguments import describe
from overparam.students.student import NO_ERROR_OF_ERROR


@dataclass(frozen=True)
class Settings:
    """How a run is made. `device` is PyTorch's name for it, or None, and `device_name` is the user's."""

    stopping: Stopping = field(default_factory=Stopping)
    seed: int = 0
    workers: Any = None
    device: str | None = None
    device_name: str = "cpu"
    checkpoint: Path | None = None


class Measurement:
    """The points of all the entrants' grids are numbered end to end, from each entrant's place in `starts`."""

    def __init__(
        self, plan: Plan, ledgers: Sequence[Ledger], caps: Sequence[Array], stopping: Stopping, made_by: dict[str, Any]
    ) -> None:
        self.plan, self._ledgers, self._caps, self._stopping = plan, ledgers, caps, stopping
        self.made_by, self.is_superseded = made_by, False
        self._fewest_rounds = min(2, stopping.rounds or 2)  # a diagnosis asks for a single cross-validation
        self.starts, self._experiment_of, self._place_of = point_numbers(plan)

    def __len__(self) -> int:
        return len(self._place_of)

    def _each(self) -> list[tuple[int, Array]]:
        """Each experiment that has anything to show, with the numbers of its points."""
        return [
            (number, start + places)
            for start, entrant in zip(self.starts, self.plan.entrants, strict=False)
            for number, places in zip(entrant.experiments, entrant.places, strict=True)
            if self._ledgers[number].rounds.min() >= self._fewest_rounds
        ]

    def summarise(self) -> tuple[dict[str, Array], Array]:
        """The variables at every point, NaN where a student lacks one, and each point's `Status`."""
        kinds: dict[str, dict[str, Array]] = {"": {}, "_se": {}, "_mc_se": {}}
        by_row = {name: np.full((len(self), len(self.plan.source.row_labels)), np.nan) for name in self._row_names}
        status, rounds = np.full(len(self), Status.unfinished), np.zeros(len(self), int)
        for number, points in self._each():
            ledger = self._ledgers[number]
            term = Term(self.plan.experiments[number].sampler, ledger, np.arange(len(points)))
            found = self._estimates(number, term)
            for name in dict.fromkeys([*self.plan.experiments[number].sampler.promised, *found]):
                columns = [kept.setdefault(name, np.full(len(self), np.nan)) for kept in kinds.values()]
                for column, values in zip(columns, vars(found[name]).values() if name in found else (), strict=False):
                    column[points] = values
            for name, values in ledger.by_row().items():
                by_row[name][points] = values
            status[points], rounds[points] = self._judge(number, term, found), ledger.rounds
        if not self.plan.experiments[0].sampler.is_finite:
            del kinds["_mc_se"]
        variables = {f"{name}{suffix}": values for suffix, kept in kinds.items() for name, values in kept.items()}
        return {**variables, "rounds": rounds, **self._parameter_counts(), **by_row}, status

    @property
    def _row_names(self) -> tuple[str, ...]:
        return GROUPS["rows"] if "rows" in self.plan.question.include else ()

    def _estimates(self, number: int, term: Term) -> dict[str, Estimates]:
        experiment, ledger = self.plan.experiments[number], self._ledgers[number]
        zeros = np.zeros(len(experiment))
        found = {name: estimate(name, [term]) for name in ledger.names if quantity(name).is_reported}
        if (rounding := experiment.fitter.rounding()).any():
            found = {name: with_rounding(one, rounding) for name, one in found.items()}
        found = {name: self._widened(one, term) for name, one in found.items()}
        for name, (where, values) in experiment.fitter.exact_values(ledger.means).items():
            rest = found.get(name, Estimates(zeros, zeros, zeros))
            found[name] = Estimates(np.where(where, values, rest.value), *np.where(where, 0, [rest.se, rest.mc_se]))
        return found

    def _widened(self, found: Estimates, term: Term) -> Estimates:
        """The stopping rule answers for the few rounds that it may choose. A user's own get plain errors."""
        if self._stopping.rounds is not None or term.sampler.fewest_rounds == ENOUGH_ROUNDS:
            return found
        return widened_for_few_rounds(found, term.ledger.rounds[term.points])

    def _parameter_counts(self) -> dict[str, Array]:
        entrants = self.plan.entrants
        if not any(entrant.student.counts_parameters for entrant in entrants):
            return {}
        counts = [
            one.student.parameters(one.grid.flat("features"), one.grid.flat("width"))
            if "width" in one.grid.axes
            else np.full(one.grid.size, np.nan)
            for one in entrants
        ]
        return {"parameters": np.concatenate(counts)}

    def _judge(self, number: int, term: Term, found: dict[str, Estimates]) -> Array:
        experiment, ledger = self.plan.experiments[number], self._ledgers[number]
        shortfall = self._stopping.rounds_needed(experiment, ledger) / ledger.rounds
        allowed = np.where(ledger.rounds < self._caps[number], 2, 1)  # a pilot's plan is only an aim
        scored = [one for name, one in found.items() if quantity(name).is_loss or name in self.plan.question.scorers]
        with np.errstate(all="ignore"):
            doubts: dict[Status, Any] = {
                Status.capped: (shortfall > allowed) & (self._stopping.rounds is None),
                Status.few_fits: self.plan.question.loss == "log" and _is_overcorrected(found),
                Status.heavy_tailed: (experiment.fitter.distance_from_threshold() <= NO_ERROR_OF_ERROR)
                | ((shortfall > 1) & ledger.one_round_rules()),
                Status.out_of_range: ~np.isfinite([(one.value, one.se) for one in scored]).all(axis=(0, 1)),
                Status.unfinished: ledger.means.get("unfinished", 0) > 0,
                Status.diverged: ledger.means.get("diverged", 0) > 0,
                Status.superseded: self.is_superseded,
            }
            for status, applies in experiment.sampler.doubts(term).items():
                doubts[status] = doubts.get(status, False) | applies
        return worst(doubts, len(experiment))

    def compared(self) -> list[str]:
        """The quantities that have paired differences: the test error, the error rate, and the scores."""
        rate = ["error_rate"] if any("error_rate" in ledger.means for ledger in self._ledgers) else []
        return ["test", *rate, *self.plan.question.scorers]

    def difference(self, name: str, after: Array, before: Array, factor: Array | float = 1.0) -> Estimates:
        """`name` at the points `after`, less `factor` times it at those `before`, paired by round and by block."""
        columns, factors = np.full((3, len(after)), np.nan), np.broadcast_to(factor, len(after))
        for pairs in distinct_combinations(self._experiment_of[after], self._experiment_of[before]):
            terms = [self.term(after[pairs], 1.0), self.term(before[pairs], -factors[pairs])]
            rounds = [term.ledger.rounds[term.points] for term in terms]
            if (
                np.array_equal(rounds[0], rounds[1]) and rounds[0].min() >= self._fewest_rounds
            ):  # as they are unless the run was cut short
                columns[:, pairs] = list(vars(self._widened(estimate(name, terms), terms[0])).values())
        return Estimates(*columns)

    def term(self, points: Array, factor: Array | float) -> Term:
        """These points, which are of one experiment, as a part of a sum."""
        number = self._experiment_of[points[0]]
        return Term(self.plan.experiments[number].sampler, self._ledgers[number], self._place_of[points], factor)


def _is_overcorrected(found: dict[str, Estimates]) -> Array | bool:
    """The jackknife extrapolates in 1/fits along a straight line. That overshoots once the variance is nearly all."""
    return "variance" in found and found["variance"].value > 0.95 * found["test"].value


def point_numbers(plan: Plan) -> tuple[Array, Array, Array]:
    """Where each entrant's points start; and for each point, its experiment and its place in that."""
    starts = np.cumsum([0, *(entrant.grid.size for entrant in plan.entrants)])
    experiment_of, place_of = np.zeros((2, starts[-1]), int)
    for start, entrant in zip(starts, plan.entrants, strict=False):
        for number, places in zip(entrant.experiments, entrant.places, strict=True):
            experiment_of[start + places], place_of[start + places] = number, np.arange(len(places))
    return starts, experiment_of, place_of


Pairs = Callable[[Plan], tuple[Array, Array]]
"""From a plan to the numbers of the points that are to be compared, and of those that they are compared with."""


def run(
    entries: Sequence[Entry],
    source: Source,
    question: Question,
    settings: Settings,
    pairs: Pairs | None = None,
    names: Sequence[str] | None = None,
) -> Measurement:
    """Plan and run a measurement. The students have `names` if they are being compared.

    If a user's model raises an error, the `FitError` that reports it holds the measurement so far as its `result`.
    """
    with ExitStack() as stack:
        checkpoint = stack.enter_context(closing(Checkpoint(settings.checkpoint))) if settings.checkpoint else None
        draws_format = checkpoint.stored.draws if checkpoint and checkpoint.stored else None
        options: dict[str, Any] = {"device": settings.device, "draws_format": draws_format}
        plan = make_plan(entries, source, question, is_paired=pairs is not None, **options)
        ties, made_by = _ties(plan, *pairs(plan)) if pairs else None, _record(plan, settings, names)
        runner = Runner(plan.experiments, Stream(settings.seed, settings.device), settings.workers)
        if checkpoint:
            resume(checkpoint, plan, made_by, runner)
        for note in plan.notes:
            warnings.warn(note, Note, stacklevel=4)
        try:
            runner.measure(settings.stopping, ties, checkpoint)
        except FitError as error:
            kept = [
                max(both, key=lambda one: one.rounds.min()) for both in zip(runner.ledgers, runner.pilots, strict=True)
            ]
            if any(ledger.rounds.min() >= 2 for ledger in kept):
                error.result = Measurement(plan, kept, runner.caps, Stopping(settings.stopping.rtol), made_by)
            raise
    measurement = Measurement(plan, runner.ledgers, runner.caps, settings.stopping, made_by)
    if checkpoint and checkpoint.refusal:
        measurement.is_superseded = True
        warnings.warn(f"checkpoint {checkpoint.path} {checkpoint.refusal}", Note, stacklevel=4)
    return measurement


def _ties(plan: Plan, after: Array, before: Array) -> Array:
    """For the experiments' points, end to end, a label that is the same for all that a chain of pairs joins."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    _, experiment_of, place_of = point_numbers(plan)
    links = coo_array((np.ones(len(after)), (after, before)), shape=(len(place_of), len(place_of)))
    return connected_components(links, directed=False)[1][np.lexsort((place_of, experiment_of))]


def _record(plan: Plan, settings: Settings, names: Sequence[str] | None) -> dict[str, Any]:
    """What made the measurement, in a form that JSON can hold."""
    source, question = plan.source, plan.question
    students = [describe(entrant.student, source) for entrant in plan.entrants]
    who = {"students": dict(zip(names, students, strict=True))} if names else {"student": students[0]}
    return {
        "verb": "compare" if names else "measure",
        **who,
        "source": {"kind": type(source).__name__, **source.describe()},
        "include": question.include,
        "loss": question.loss,
        "scoring": list(question.scorers),
        "seed": settings.seed,
        "device": settings.device_name,
        **({"notes": plan.notes} if plan.notes else {}),
    }
