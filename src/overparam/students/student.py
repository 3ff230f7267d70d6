"""The protocol of a student: its axes, its capacity, how it fits a round, and its modes if it has any."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from overparam.errors import InputError, unknown
from overparam.numerics import Array
from overparam.problem.activations import Activation
from overparam.problem.kernels import KernelFunction
from overparam.problem.quantities import GROUPS, splits_variance
from overparam.problem.rounds import Draw, Predictions
from overparam.problem.streams import Stream
from overparam.sources.source import LOSSES, Demands, Question, Sampler, Source

if TYPE_CHECKING:  # a worker process need not load xarray
    import xarray as xr

    from overparam.problem.grid import Grid

NO_VARIANCE, NO_ERROR_OF_ERROR = 3, 7
"""Within 3 rows of the interpolation threshold the test error has no finite variance, and within 7 its standard error
has none: the moments of an inverse Wishart matrix run out there."""

_WORK_A_POINT = 8e10  # operations: a few seconds of one core


@dataclass(frozen=True)
class Layers:
    """What the theory needs to know of a student to find its modes.

    Attributes:
        activation: That of its hidden layer. With none, the student fits the input columns themselves.
        first_layer_ridge: Δ′, if it is a tangent model, whose first layer learns.
        second_layer: Whether the second layer does.
        is_gaussian_equivalent: Whether noise takes the place of the activation's nonlinear part.
        kernel: If it has one in place of layers.
    """

    activation: Activation | None = None
    first_layer_ridge: float | None = None
    second_layer: bool = True
    is_gaussian_equivalent: bool = False
    kernel: KernelFunction | None = None

    @property
    def is_tangent(self) -> bool:
        return self.first_layer_ridge is not None


@dataclass(frozen=True)
class Averaging:
    """How many fits are averaged, and the share of the training rows that each is given."""

    members: int = 1
    share: float = 1.0

    def rows(self, samples: Any, are_ratios: Any = False) -> Any:
        """For one member. A whole number of rows gives a whole number."""
        if self.share == 1:
            return samples
        is_whole = (samples % 1 == 0) & np.logical_not(are_ratios)
        return np.where(is_whole, np.maximum(np.rint(self.share * samples), 1), self.share * samples)


class Student(ABC):
    """What the engines and the verbs may ask of any model. `intercept=None` means none on a teacher, and one on data.

    Attributes:
        takes: Which of the arguments `width`, `ridge` and `params` it has.
        stops_by: Which of `training_time` and `steps` it has, if either.
        groups: What `include` may ask of it. A table adds "rows", for any student.
        loss: The loss that it is measured in unless another is asked for.
        layers_for_theory: If the theory covers it, what that needs.
        averaging: If it is an ensemble, of how many fits of its `member`.
        has_random_weights: Whether its fits can share a random start, and so have a variance that is due to it.
        takes_matrix: Whether it takes a table as one matrix of numbers, and not as the user's own columns.
        width_counts_columns: Whether its width is a number of input columns, so that there is a largest.
        counts_parameters: Whether results say how many it has.
        is_classifier: Whether it takes its labels to be classes.
        runs_user_code: Whether its fits can change while all that `identity` sees stays the same.
        runs_on_device: Whether it can run on PyTorch's arrays.
        notes: Where it is not given quite what the user has, in words.
    """

    takes: tuple[str, ...] = ("width", "ridge")
    groups: tuple[str, ...] = tuple(group for group in GROUPS if group != "rows")
    stops_by: str | None = None
    loss = "squared"
    layers_for_theory: Layers | None = None
    averaging = Averaging()
    has_random_weights = False
    takes_matrix = True
    width_counts_columns = False
    counts_parameters = False
    is_classifier = False
    runs_user_code = False
    runs_on_device = True
    notes: Sequence[str] = ()

    def __init__(self, intercept: bool | None) -> None:
        if intercept not in (None, True, False):
            raise InputError(f"intercept={intercept!r}, but it must be True, False or None.")
        self.intercept = intercept

    def _take_loss(self, loss: str) -> None:
        """The logistic loss makes it a classifier."""
        if loss not in LOSSES:
            raise unknown("loss", loss, LOSSES)
        self.loss, self.is_classifier = loss, loss == "log"

    @property
    def member(self) -> "Student":
        return self

    def sweeping(self, params: Mapping[str, Any] | None) -> "Student":
        """This student, with these values to try for parameters of its own."""
        if params is not None:
            raise InputError(f"params is for a scikit-learn estimator. Sweep {self!r} with width= and ridge=.")
        return self

    def has_parameter(self, name: str) -> bool:
        return False

    @property
    def family(self) -> str:
        """ "linear" or "boosting" if it is one of those, so that a diagnosis need not try it again."""
        return "linear" if self.width_counts_columns else ""

    def prepared(self, source: Source) -> Self:
        """This student, with whatever it needs to know of the source. Nothing is fitted."""
        return self

    def check(self, source: Source, question: Question) -> None:
        """Refuse what has no meaning for this student."""
        if question.loss == "log" and "predict_proba" not in self.responses:
            raise InputError(
                f"loss='log' needs probabilities, which {self!r} does not give. Use a classifier, such as "
                "Linear(loss='log') or LogisticRegression, or the squared loss."
            )

    def check_sizes(self, source: Source, grid: "Grid") -> None:  # noqa: B027  (most have nothing to refuse)
        """Refuse a grid that it cannot take, in any verb."""

    def tried(self, source: Source, samples: int) -> Self:
        """This student, once any trial fits to about that many rows have shown what it can take."""
        return self

    def has_intercept(self, source: Source) -> bool:
        return source.fits_intercept if self.intercept is None else bool(self.intercept)

    @property
    def responses(self) -> tuple[str, ...]:
        """The methods of a scikit-learn classifier, beside `predict`, that its predictions can stand in for."""
        return ("predict_proba",) if self.loss == "log" else ("decision_function",)

    def axes(self, features: "xr.DataArray", width: Any, ridge: Any, whole: bool) -> dict[str, "xr.DataArray"]:
        """Its own axes of the grid, from the user's arguments. `whole` refuses a fractional width."""
        from overparam.problem.grid import parse_axis

        is_all_columns = width is None and self.width_counts_columns
        return {
            "width": features if is_all_columns else parse_axis("width", width, whole),
            "ridge": parse_axis("ridge", ridge),
        }

    def parameters(self, features: Any, width: Any) -> Any:
        """How many weights are fitted."""
        return width

    def rank(self, features: Any, width: Any) -> Any:
        """The most rows that those weights could fit exactly, if nothing about the inputs stood in the way."""
        return self.parameters(features, width)

    def capacity(self, source: Source, features: "xr.Variable", width: "xr.Variable") -> Any:
        """How many of this source's rows it can fit exactly: where this meets `samples` is the threshold.

        Under the log loss it is how many it can separate. That depends on their labels, so the verbs fill it in.
        """
        capacity = self.interpolation_capacity(source, features, width)
        return capacity * np.nan if self.loss == "log" else capacity

    def interpolation_capacity(self, source: Source, features: "xr.Variable", width: "xr.Variable") -> Any:
        return self.rank(features, width) + self.has_intercept(source)

    @abstractmethod
    def demands(self, source: Source, grid: "Grid") -> Demands:
        """What it needs of its draws. It refuses here a grid that it cannot fit."""

    @abstractmethod
    def fitter(
        self, source: Source, sampler: Sampler, grid: "Grid", points: Array, is_paired: bool, device: str | None
    ) -> "Fitter":
        """What fits these points of the grid. If it `is_paired` with others, it must use the sampler's very draws."""

    @property
    def kind(self) -> str:
        return type(self).__name__

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """Its settings, in a form that JSON can hold."""

    def identity(self) -> Any:
        """Whatever else tells it from another student, in a form that JSON can hold, for a checkpoint to hash."""
        return None

    def __repr__(self) -> str:
        return f"{self.kind}({', '.join(f'{name}={value!r}' for name, value in self.describe().items())})"


class Assignment(NamedTuple):
    """One draw, to be fitted at some points."""

    stream: Stream
    fold: int
    points: Array
    member: tuple[int, ...] = ()  # its number in each ensemble that it is part of
    draw: Draw | None = None  # its share of the stream's draw, if an ensemble has made that already

    @property
    def own_stream(self) -> Stream:
        """For the student's own randomness."""
        stream = self.stream / "fold" / self.fold if self.fold else self.stream
        for number in self.member:
            stream = stream / "member" / number
        return stream


class Answer(NamedTuple):
    """Predictions for some of an assignment's points."""

    assignment: int
    places: Array  # among its points
    settings: Array  # for each of those, its place in the batch of `predictions`
    predictions: Predictions


@dataclass(frozen=True)
class Fitter(ABC):
    """Fits one student at the points that share a sampler. It is sent to the workers. Arrays have an entry a point."""

    student: Student
    sampler: Sampler
    ridges: Array

    @abstractmethod
    def fit(self, assignments: Sequence[Assignment]) -> Iterator[Answer]:
        """Answers that cover every point of every assignment once."""

    def draw(self, assignment: Assignment) -> Draw:
        return assignment.draw or self.sampler.draw(assignment.stream, assignment.fold)

    def as_member(self) -> "Fitter":
        """One whose fits an ensemble can average: with a residual for each row, and no ridge chosen for itself."""
        return self

    @abstractmethod
    def work(self) -> Array:
        """Roughly the floating-point operations that each point alone takes in a round."""

    @abstractmethod
    def numbers_held(self) -> float:
        """Roughly how many numbers one round keeps in memory at once."""

    @property
    def rounds_together(self) -> int:
        """How many rounds it is quicker to run at once than one by one."""
        return 1

    @property
    def suits_threads(self) -> bool:
        """Whether most of its time goes to large matrix products, during which other threads can run."""
        return False

    def repeats(self) -> Array:
        """How many times a round is drawn, and averaged, for each point."""
        return np.ones(len(self.ridges), int)

    def affordable_rounds(self) -> Array:
        """The default for `max_rounds`: as many as fit a fixed amount of arithmetic, and twice the fewest at least."""
        return np.clip(_WORK_A_POINT / self.work(), 40, 10_000).astype(int)

    def distance_from_threshold(self) -> Array:
        return np.full(len(self.ridges), np.inf)

    def rounding(self) -> Array:
        """The relative error that its arithmetic leaves in a mean, if that is more than float64's."""
        return np.zeros(len(self.ridges))

    def exact_values(self, means: Mapping[str, Array]) -> dict[str, tuple[Array, Array]]:
        """Values that no mean over rounds can give: by name, where they hold and what they are."""
        if "nu" not in means:
            return {}
        # Weights that the data leave free respond without limit at ridge 0, and ϕ = −ν·κ.
        unbounded = (self.ridges == 0) & (means["nu_minus1"] > 0)
        exact = {"nu": (unbounded, np.full(len(unbounded), np.inf))}
        if "phi" in means:
            exact["phi"] = unbounded & (means["kappa"] != 0), np.where(means["kappa"] < 0, np.inf, -np.inf)
        return exact

    def memory_advice(self, device: str | None) -> tuple[str, str]:
        """The job that would not fit, and what would."""
        sizes = f"samples={self.sampler.samples:,} and features={self.sampler.features:,}"
        return f"One round at {sizes}", "Make them smaller."

    @property
    def weight_draws(self) -> int:
        """How often a draw's random weights are drawn. Telling their part of the variance apart takes two."""
        return 2 if self.student.has_random_weights and splits_variance(self.sampler.question.include) else 1
