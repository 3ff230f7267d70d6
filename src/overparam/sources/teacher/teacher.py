"""The teacher: a known rule that labels random inputs."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
import xarray as xr

from overparam.errors import InputError, unknown
from overparam.numerics import Array
from overparam.numerics.memory import require_room
from overparam.problem.activations import Activation
from overparam.problem.grid import Grid, distinct_combinations, parse_axis
from overparam.problem.quantities import Need, splits_variance
from overparam.problem.rounds import Draw
from overparam.problem.streams import Stream
from overparam.sources.source import Demands, Question, Sampler, Source
from overparam.sources.teacher.classes import SETS_FOR_LOG_LOSS, SignSampler
from overparam.sources.teacher.draws import Mixture, TeacherDraws
from overparam.sources.teacher.sampler import TeacherSampler

Profile = Array | Callable[[Any], Any] | None


class Teacher(Source):
    """Labels y = √signal · (f(x·β) − ⟨f⟩)/⟨f′⟩ + ε, for random inputs x with mean ‖x‖² = 1.

    Args:
        function: f, as for `Activation`.
        signal: The variance of the labels' linear part. A sequence becomes a dimension of the result.
        noise: The variance of ε. A sequence becomes a dimension too.
        input_variances: The relative variance of each input column: an array, or a function of the column
            number 1, 2, …. Equal by default.
        coefficient_variances: The relative variance of each entry of β, likewise. Zeros make a sparse teacher.
        inputs: "gaussian", or "sphere" to put the inputs, and a student's random weights, on spheres.
        test_variances: The relative variance of each column of the test inputs, if it is not that in training. Their
            mean ‖x‖² is 1 too, and the rule that labels them is the same.
        labels: "numbers", or "sign" for two classes: the sign of y. A classifier gets them as 0 and 1, and any other
            student as −1 and 1.

    >>> Teacher("tanh", noise=0.5)
    Teacher(function='tanh', signal=1.0, noise=0.5)
    """

    fits_intercept = False
    lacks = frozenset({Need.TABLE})

    def __init__(
        self,
        function: Any = "linear",
        signal: Any = 1.0,
        noise: Any = 0.1,
        input_variances: Any = None,
        coefficient_variances: Any = None,
        inputs: str = "gaussian",
        *,
        test_variances: Any = None,
        labels: str = "numbers",
    ) -> None:
        if labels not in ("numbers", "sign"):
            raise unknown("labels", labels, ("numbers", "sign"))
        self.labels = labels
        if labels == "sign":
            self.lacks = frozenset({Need.TABLE, Need.TEACHER})
        if inputs not in ("gaussian", "sphere"):
            raise unknown("inputs", inputs, ("gaussian", "sphere"))
        self.function = Activation(function, argument="function")
        self.axes = {"signal": parse_axis("signal", signal), "noise": parse_axis("noise", noise)}
        self.input_variances = _profile("input_variances", input_variances)
        self.coefficient_variances = _profile("coefficient_variances", coefficient_variances)
        self.test_variances = _profile("test_variances", test_variances)
        self.inputs = inputs

    @property
    def signal(self) -> Any:
        return self.axes["signal"].values.tolist()

    @property
    def noise(self) -> Any:
        return self.axes["noise"].values.tolist()

    @property
    def is_uniform(self) -> bool:
        """Whether all input columns are alike."""
        return self.input_variances is None and self.coefficient_variances is None

    def columns(self, features: float) -> tuple[Array, Array]:
        """The variance of each input column, and of its coefficient, scaled so that x·β has variance 1."""
        inputs = _evaluate("input_variances", self.input_variances, features)
        coefficients = _evaluate("coefficient_variances", self.coefficient_variances, features)
        inputs = inputs / inputs.sum()
        if inputs @ coefficients == 0:
            raise InputError("coefficient_variances is zero wherever input_variances is not, so there is no signal.")
        return inputs, coefficients / (inputs @ coefficients)

    @property
    def is_shifted(self) -> bool:
        return self.test_variances is not None

    def test_columns(self, features: float) -> Array:
        """The variance of each column of the test inputs."""
        name = "test_variances" if self.is_shifted else "input_variances"
        variances = _evaluate(name, getattr(self, name), features)
        return variances / variances.sum()

    @property
    def has_signs(self) -> bool:
        return self.labels == "sign"

    @property
    def on_sphere(self) -> bool:
        return self.inputs == "sphere"

    @property
    def label_axes(self) -> Mapping[str, xr.DataArray]:
        return self.axes

    def size_axes(self, samples: Any, features: Any, whole: bool, takes_matrix: bool) -> dict[str, xr.DataArray]:
        return {"samples": parse_axis("samples", samples, whole), "features": parse_axis("features", features, whole)}

    def most_samples(self, sets: int) -> float:
        return np.inf

    def input_rank(self, features: Any, width: Any, intercept: bool) -> Any:
        """`width`, less the columns that have no variance."""
        rank = width
        for count in np.unique(features) if self.input_variances is not None else ():
            if len(still := np.flatnonzero(self.columns(count)[0] == 0)):
                rank = rank - (features == count) * width.copy(data=np.searchsorted(still, width.values))
        return rank

    def with_classes(self, wanted_by: str) -> Self:
        if self.labels != "sign":
            raise InputError(
                f"{wanted_by} needs class labels, but a Teacher's labels are numbers, unless it has labels='sign'."
            )
        one_hot = copy.copy(self)
        one_hot.outputs = 2
        return one_hot

    @property
    def label_sizes(self) -> tuple[float, float]:
        power = self.axes["signal"].max() * (1 + self.function.nonlinear_power) + self.axes["noise"].max()
        return 0.0, 1.0 if self.labels == "sign" else float(power) ** 0.5

    def check(self, question: Question, responses: Sequence[str], student: str, samples: int) -> None:
        if question.scorers:
            raise InputError("scoring has no meaning on a Teacher, whose test rows carry no noise. Leave it out.")
        if question.include and self.labels == "sign":
            raise InputError(f"include={question.include[0]!r} has no meaning on a teacher's signs. Leave it out.")

    def samplers(self, grid: Grid, demands: Demands, question: Question) -> Iterator[tuple[Array, Sampler]]:
        samples, features, signal, noise = (grid.flat(name) for name in ("samples", "features", "signal", "noise"))
        require_room(8.0 * features.max(), f"A teacher with features={features.max():,}", "`theory` takes any size.")
        if self.labels == "sign":
            swapped, sets = grid.flat("label_noise", 0.0), SETS_FOR_LOG_LOSS if question.loss == "log" else 2
            for where in distinct_combinations(samples, features, signal, noise, swapped):
                first = where[0]
                whole = Mixture(signal[first], noise[first])
                draws = TeacherDraws(self, int(samples[first]), int(features[first]), whole, sets=sets)
                yield where, SignSampler(draws, question, self.outputs == 2, float(swapped[first]))
            return
        # A fit that is not linear in its labels needs draws of its own for each signal and noise.
        mixed = ~demands.is_linear
        seen = demands.columns_seen if "label_parts" in question.include else np.zeros(grid.size)
        powers = np.column_stack([signal, noise])
        keys = (samples, features, seen, mixed, np.where(mixed, signal, 0), np.where(mixed, noise, 0))
        for where in distinct_combinations(*keys):
            first, mixture = where[0], None
            if mixed[first]:
                mixture = Mixture(signal[first], noise[first], demands.problems, splits_variance(question.include))
            draws = TeacherDraws(self, int(samples[first]), int(features[first]), mixture, int(seen[first]) or None)
            yield where, TeacherSampler(self, draws, powers[where], question, demands.draws_format in (1, 2))

    def one_draw(self, point: Mapping[str, Any], stream: Stream, tests: int) -> tuple[Draw, Array | float]:
        draws = TeacherDraws(self, point["samples"], point["features"], Mixture(point["signal"], point["noise"]))
        noise = np.sqrt(point["noise"]) * (stream / "test noise").generator().standard_normal(tests)
        return draws.draw_plain(stream, tests), noise

    def encode(self, X: Any) -> Array:
        return np.atleast_2d(np.asarray(X, dtype=float))

    def describe(self) -> dict[str, Any]:
        described = {"function": self.function.name, "signal": self.signal, "noise": self.noise}
        for name in ("input_variances", "coefficient_variances", "test_variances"):
            if (profile := getattr(self, name)) is not None:
                described[name] = getattr(profile, "__name__", "function") if callable(profile) else profile.tolist()
        described |= {"labels": self.labels} if self.labels == "sign" else {}
        return described if self.inputs == "gaussian" else {**described, "inputs": self.inputs}

    def identity(self, features: Array) -> list[Any]:
        """Arrays that tell this teacher from any other at these sizes."""
        return [
            self.function.identity(),
            [self.inputs == "sphere"],
            *(part for count in features for part in self.columns(count)),
            *(self.test_columns(count) for count in features if self.is_shifted),
        ]

    def __repr__(self) -> str:
        return f"Teacher({', '.join(f'{name}={value!r}' for name, value in self.describe().items())})"


def _profile(name: str, given: Any) -> Profile:
    return given if given is None or callable(given) else _variances(name, given)


def _variances(name: str, given: Any) -> Array:
    problem = InputError(f"{name} must be one finite variance for each column, none negative and not all zero.")
    try:
        values = np.array(given, dtype=float)
    except (TypeError, ValueError):
        raise problem from None
    if values.ndim != 1 or not np.isfinite(values).all() or (values < 0).any() or not values.any():
        raise problem
    return values


def _evaluate(name: str, profile: Profile, features: float) -> Array:
    if features % 1:
        raise InputError(f"features={features:g}, but a teacher with a profile needs a whole number of them.")
    features = int(features)
    if profile is None:
        return np.ones(features)
    if callable(profile):
        return _variances(name, [profile(column) for column in np.arange(1.0, features + 1)])
    if len(profile) != features:
        raise InputError(
            f"{name} has {len(profile):,} entries, but features={features:,}. Give features={len(profile)}, "
            "or a function of the column number."
        )
    return profile
