"""The protocol of a source: all that students, engines and verbs may ask of a teacher or a table."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import wraps
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from overparam.numerics import Array
from overparam.problem.quantities import Need
from overparam.problem.rounds import Draw, Evidence, Predictions, Stack
from overparam.problem.status import Status
from overparam.problem.streams import Stream

if TYPE_CHECKING:  # a worker process need not load xarray
    import xarray as xr

    from overparam.experiments.ledger import Ledger
    from overparam.problem.grid import Grid
    from overparam.sources.table.inputs import Inputs
    from overparam.sources.table.targets import Targets

LOSSES = ("squared", "log")

ENOUGH_ROUNDS = 20
"""With fewer, two plain standard errors would cover the truth less than 94% of the time."""

FEWEST_ROUNDS = 6
"""Where Student's t makes up for that. It widens an error by a third here, and by ever more below."""


@dataclass(frozen=True)
class Question:
    """What is to be measured: more groups of quantities, the loss, and scikit-learn's scorers, or their names."""

    include: tuple[str, ...] = ()
    loss: str = "squared"
    scorers: Mapping[str, Any] = field(default_factory=dict)
    tests_every_row: bool = False  # in each round, at any size, even if the errors at each are not wanted


@dataclass(frozen=True)
class Demands:
    """What a student needs of its draws.

    Attributes:
        is_linear: At each point, whether a fit is linear in its labels, so that signal and noise can be fitted apart.
        problems: How many columns of labels it can fit for little more than the cost of one.
        columns_seen: At each point, how many of the input columns it sees.
        takes_matrix: Whether it takes a table as one matrix of numbers, and not as the user's own columns.
        class_rows: How many rows of each class a training set must have.
        draws_format: If a checkpoint is to be continued, the version of the draws with which it was begun.
    """

    is_linear: Array
    problems: int
    columns_seen: Array
    takes_matrix: bool = True
    class_rows: int = 0
    draws_format: int | None = None


@dataclass(frozen=True)
class Term:
    """Some points of one experiment, each times a factor. A sum of terms is a value, a difference or a gain."""

    sampler: "Sampler"
    ledger: "Ledger"
    points: Array
    factor: Array | float = 1.0
    worked_out: dict[Any, Any] = field(default_factory=dict, compare=False)  # what does not depend on the factor


def once_a_term(function: Callable[..., Any]) -> Any:
    """Remembers `function(term, ...)` with the term. Every quantity's error draws on the same few results."""

    @wraps(function)
    def remembering(term: Term, *arguments: Any) -> Any:
        if (key := (function, *arguments)) not in term.worked_out:
            term.worked_out[key] = function(term, *arguments)
        return term.worked_out[key]

    return remembering


@dataclass(frozen=True)
class SamplingError:
    """The part of an error that comes from which rows a table happens to hold, and that no round shrinks."""

    variance: Array
    freedom: Array | float = np.inf  # the degrees of freedom of that estimate
    skewness: Array | float = 0.0  # of the estimated quantity, over fresh tables


class Sampler(ABC):
    """Draws and scores the rounds of the grid points that can share them. It is sent to the workers.

    Attributes:
        samples, features: The size of a training set.
        sets: Training sets in a draw.
        tests: Test rows in a draw.
        columns: Columns of labels.
        folds: Draws in a round.
        joint: Whether the columns are outputs of one problem, which share a ridge, and not separate problems.
        sphere: Whether a student's random weights go on a sphere, as the inputs do.
        is_isotropic: Whether the labels are linear in inputs that are Gaussian with equal variances.
        is_quadratic: Whether the errors are quadratic in the fits, with signal and noise in separate columns.
        can_stack: Whether it has `draw_stack`, and is asked for nothing but the errors and the weights' norm.
        input_power: The mean ‖x‖².
        fewest_rounds: For a point that is far more precise than was asked for.
        steady_rounds: If one round scatters little beside the error that no round shrinks, how many are enough.
        is_finite: Whether the rows are those of one table, so that results have a sampling error.
    """

    samples: int
    features: int
    sets: int
    tests: int
    columns: int
    question: Question
    folds = 1
    joint = False
    sphere = False
    is_isotropic = is_quadratic = can_stack = False
    input_power = 1.0
    fewest_rounds = ENOUGH_ROUNDS
    steady_rounds: int | None = None
    is_finite = False

    @abstractmethod
    def draw(self, stream: Stream, fold: int = 0) -> Draw:
        """One of the draws of the round that has this stream."""

    def draw_stack(self, stream: Stream, count: int, mirrors: bool) -> Stack:
        """`count` draws at once. With `mirrors`, each test row comes with its negative."""
        raise NotImplementedError

    @abstractmethod
    def score(self, predictions: Predictions, settings: Array, points: Array, round_number: int) -> Evidence:
        """The evidence at `points`, each of which has the entry of `settings` as its place in the student's batch."""

    @abstractmethod
    def label_power(self, ledger: "Ledger") -> Array:
        """At each point, the error of a model that has learned nothing. It sets the scale of rounding errors."""

    @abstractmethod
    def doubts(self, term: Term) -> dict[Status, Any]:
        """For a term of all its ledger's points, the reasons for doubt that come from the source."""

    def sampling_error(self, name: str, terms: Sequence[Term]) -> SamplingError:
        """Of the sum of `terms` of the quantity `name`. A source that never runs out of rows has none."""
        return SamplingError(np.zeros(len(terms[0].points)))

    @property
    def numbers_scored(self) -> float:
        """How many numbers one point's evidence holds, at most."""
        return 0.0

    @property
    def promised(self) -> tuple[str, ...]:
        """The quantities that every result has, in order, even if they are NaN."""
        return ()


class Source(ABC):
    """A teacher or a table.

    Attributes:
        fits_intercept: Whether a built-in student has an intercept unless it says otherwise.
        outputs: How many numbers a student predicts for each row.
        lacks: The needs of a quantity that this kind of source cannot meet.
    """

    fits_intercept: bool
    outputs = 1
    lacks: frozenset[Need]

    @abstractmethod
    def size_axes(self, samples: Any, features: Any, whole: bool, takes_matrix: bool) -> dict[str, "xr.DataArray"]:
        """The grid's `samples` and `features`, from the user's arguments. `whole` refuses fractions."""

    @property
    def label_axes(self) -> Mapping[str, "xr.DataArray"]:
        """The axes of the grid that the source brings with it."""
        return {}

    @abstractmethod
    def most_samples(self, sets: int) -> float:
        """The largest size at which there can be `sets` disjoint training sets, and rows to test on."""

    @abstractmethod
    def input_rank(self, features: Any, width: Any, intercept: bool) -> Any:
        """The dimension that the first `width` input columns span, beyond the constant if there is an `intercept`."""

    def feature_rank(self, make_features: Any, bound: int, intercept: bool) -> float:
        """The same for the features (·, rows) that `make_features` gives for inputs, which is at most `bound`."""
        return bound

    @property
    def distinct_rows(self) -> float:
        """How many different inputs there can be."""
        return np.inf

    @abstractmethod
    def with_classes(self, wanted_by: str) -> Self:
        """This source with its labels taken as classes, or an error that says why `wanted_by` cannot have that."""

    @abstractmethod
    def check(self, question: Question, responses: Sequence[str], student: str, samples: int) -> None:
        """Refuse a size that is too large, or a scorer that has no meaning for these labels and `responses`."""

    def notes_on(self, question: Question) -> list[str]:
        """What was settled about the question that the user left open, in words."""
        return []

    @abstractmethod
    def samplers(self, grid: "Grid", demands: Demands, question: Question) -> Iterator[tuple[Array, Sampler]]:
        """The grid's points in groups that can share their draws: the positions of each group, and its sampler."""

    @abstractmethod
    def one_draw(self, point: Mapping[str, Any], stream: Stream, tests: int) -> tuple[Draw, Array | float]:
        """A single training set at this point with up to `tests` test rows, and the noise that their labels lack."""

    @abstractmethod
    def encode(self, X: Any) -> Array:
        """New rows, as the built-in students would see them."""

    @property
    def has_signs(self) -> bool:
        """Whether it is a teacher whose labels are the signs of its outputs."""
        return False

    @property
    def on_sphere(self) -> bool:
        return False

    @property
    def own_table(self) -> "tuple[Inputs, Targets] | None":
        """The inputs and targets as a user gave them, for a model that takes them so."""
        return None

    @property
    def image_shape(self) -> tuple[int, ...] | None:
        """That of one row, if it is not flat."""
        return None

    @property
    @abstractmethod
    def label_sizes(self) -> tuple[float, float]:
        """The size of the labels' mean, and their standard deviation."""

    @property
    def trainable_rows(self) -> Array:
        """Which of those a training set can hold."""
        return np.empty(0, int)

    @property
    def has_weights(self) -> bool:
        return False

    @property
    def row_labels(self) -> Array:
        """What the user calls each row."""
        return np.empty(0)

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """Its settings, in a form that JSON can hold."""

    @abstractmethod
    def identity(self, features: Array) -> list[Any]:
        """Arrays that tell this source from any other at these numbers of features, for a checkpoint to hash."""
