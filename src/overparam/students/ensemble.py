"""The mean of several fits of one student."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from overparam.errors import InputError, whole_number
from overparam.numerics import Array
from overparam.problem.quantities import FROM_TWO_FITS
from overparam.problem.ridges import BEST
from overparam.problem.rounds import Sample
from overparam.sources.source import Demands, Question, Sampler, Source
from overparam.students.ensemble_fitter import EnsembleFitter
from overparam.students.student import Averaging, Fitter, Student

if TYPE_CHECKING:  # a worker process need not load xarray
    import xarray as xr

    from overparam.problem.grid import Grid

_AS_ITS_MEMBER = (
    "takes",
    "stops_by",
    "loss",
    "notes",
    "intercept",
    "has_random_weights",
    "takes_matrix",
    "width_counts_columns",
    "counts_parameters",
    "is_classifier",
    "runs_user_code",
    "runs_on_device",
)


class Ensemble(Student):
    """The mean of `members` fits of `student`, each with its own random weights and its own share of the training rows.

    `width`, `ridge` and `params` are each member's, and so is `weight_norm2`. `ridge="best"` is the best for the mean,
    which is less than a lone member would want. Classifiers have their probabilities averaged.

    Args:
        student: Any that `measure` takes. `theory` on a teacher needs a built-in one.
        members: How many fits.
        share: Of the training rows, drawn without replacement for each. A table's groups are kept whole.

    >>> import overparam as op
    >>> sizes = dict(samples=200, features=100, width=180)
    >>> alone = op.RandomFeatures()
    >>> tuple(round(op.theory(one, op.Teacher(), **sizes).test.item(), 2) for one in (alone, op.Ensemble(alone, 10)))
    (3.56, 0.56)
    """

    def __init__(self, student: Any, members: int, share: float = 1.0) -> None:
        from overparam.students.arguments import as_student

        if isinstance(share, bool) or not isinstance(share, Real) or not 0 < float(share) <= 1:
            raise InputError(f"share={share!r}, but it must be one number above 0 and at most 1.")
        self.averaging = Averaging(whole_number("members", members, 1), float(share))
        self._take(as_student(student))

    def _take(self, member: Student) -> None:
        self._member = member
        vars(self).update({name: getattr(member, name) for name in _AS_ITS_MEMBER})
        self.groups = tuple(group for group in member.groups if self._is_alone or group in FROM_TWO_FITS)

    def _of(self, member: Student) -> Self:
        bound = copy.copy(self)
        bound._take(member)
        return bound

    @property
    def member(self) -> Student:
        return self._member

    @property
    def _is_alone(self) -> bool:
        return self.averaging == Averaging()

    def sweeping(self, params: Mapping[str, Any] | None) -> Self:
        return self._of(self._member.sweeping(params))

    def has_parameter(self, name: str) -> bool:
        return self._member.has_parameter(name)

    def prepared(self, source: Source) -> Self:
        return self._of(self._member.prepared(source))

    def check(self, source: Source, question: Question) -> None:
        if self._is_alone or not self.is_classifier:  # even classifiers that give no probabilities can vote
            self._member.check(source, question)

    def check_sizes(self, source: Source, grid: "Grid") -> None:
        self._member.check_sizes(source, grid)
        if not self._is_alone and self.loss == "log" and np.any(grid.flat("ridge", 0.0) == BEST):
            raise InputError(
                "An ensemble's best ridge needs exact leave-one-out errors, which the logistic loss lacks."
            )

    def tried(self, source: Source, samples: int) -> Self:
        return self._of(self._member.tried(source, int(self.averaging.rows(samples))))

    def has_intercept(self, source: Source) -> bool:
        return self._member.has_intercept(source)

    @property
    def responses(self) -> tuple[str, ...]:
        """Classifiers that give no probabilities vote, and the votes' shares are the ensemble's."""
        return ("predict_proba",) if self.is_classifier and not self._is_alone else self._member.responses

    def axes(self, features: "xr.DataArray", width: Any, ridge: Any, whole: bool) -> dict[str, "xr.DataArray"]:
        return self._member.axes(features, width, ridge, whole)

    def parameters(self, features: Any, width: Any) -> Any:
        return self.averaging.members * self._member.parameters(features, width)

    def rank(self, features: Any, width: Any) -> Any:
        return self._member.rank(features, width)

    def capacity(self, source: Source, features: "xr.Variable", width: "xr.Variable") -> Any:
        """The training rows at which each member's share of them is all that it can fit exactly."""
        capacity = self._member.capacity(source, features, width)
        return capacity if self.averaging.share == 1 else capacity / self.averaging.share

    def _grid_of_member(self, source: Source, grid: "Grid") -> "Grid":
        axes = dict(grid.axes)
        axes["samples"] = axes["samples"].copy(data=np.asarray(self.averaging.rows(axes["samples"].values), int))
        if "capacity" in axes:
            axes["capacity"] = (axes["capacity"] * self.averaging.share).round()
        return replace(grid, axes=axes)

    def demands(self, source: Source, grid: "Grid") -> Demands:
        return self._member.demands(source, self._grid_of_member(source, grid))

    def fitter(
        self, source: Source, sampler: Sampler, grid: "Grid", points: Array, is_paired: bool, device: str | None
    ) -> Fitter:
        if self._is_alone:
            return self._member.fitter(source, sampler, grid, points, is_paired, device)
        # A member is asked about the training rows that it was not given, as if they were more test rows.
        sized, own_grid = copy.copy(sampler), self._grid_of_member(source, grid)
        sized.samples = int(self.averaging.rows(sampler.samples))
        sized.tests += sampler.sets * (sampler.samples - sized.samples)
        member = self._member.fitter(source, sized, own_grid, points, True, device).as_member()
        class_rows = max(1, self._member.demands(source, own_grid).class_rows) if self.is_classifier else 0
        return EnsembleFitter(self, sampler, member.ridges, member, class_rows)

    def chosen_rows(self, rng: np.random.Generator, sample: Sample, class_rows: int) -> Array | None:
        """One member's places in a training set, in order, which keeps a table's times. None is all of them."""
        rows = sample.labels.shape[1]
        if (count := int(self.averaging.rows(rows))) == rows:
            return None
        groups = np.arange(rows) if sample.groups is None else np.unique(sample.groups, return_inverse=True)[1]
        order = np.argsort(rng.permutation(groups.max() + 1)[groups], kind="stable")
        needed = _first_of_each_class(sample, order, class_rows)
        return np.sort(np.r_[needed, order[~np.isin(order, needed)]][: max(count, len(needed))])

    def describe(self) -> dict[str, Any]:
        share = {} if self.averaging.share == 1 else {"share": self.averaging.share}
        return {"student": repr(self._member), "members": self.averaging.members, **share}

    def identity(self) -> Any:
        return [self._member.describe(), self._member.identity()]

    def __repr__(self) -> str:
        return super().__repr__().replace(f"student={repr(self._member)!r}", repr(self._member))


class Bagged(Ensemble):
    """Each member has a bootstrap sample of the rows (Breiman, 1996), as in scikit-learn's `BaggingRegressor`."""

    def chosen_rows(self, rng: np.random.Generator, sample: Sample, class_rows: int) -> Array:
        rows = sample.labels.shape[1]
        chosen, needed = rng.integers(0, rows, rows), _first_of_each_class(sample, rng.permutation(rows), class_rows)
        if class_rows:  # only a class that the bootstrap left short is made up
            codes = sample.labels.argmax(axis=0)
            needed = needed[np.bincount(codes[chosen], minlength=len(sample.labels))[codes[needed]] < class_rows]
        return np.sort(np.r_[chosen, needed])


def _first_of_each_class(sample: Sample, order: Array, count: int) -> Array:
    """A classifier cannot be fitted without a few rows of every class."""
    if not count:
        return order[:0]
    codes = sample.labels.argmax(axis=0)[order]
    return np.concatenate([order[codes == code][:count] for code in np.unique(codes)])
