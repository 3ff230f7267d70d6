"""The built-in students: ridge regression on features of the inputs."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from overparam.errors import InputError, unknown
from overparam.numerics import Array
from overparam.numerics.arrays import namespace
from overparam.problem.activations import Activation
from overparam.problem.feature_maps import FeatureMap, HiddenLayer, InputColumns, NoisyLinearLayer, TangentLayers
from overparam.problem.quantities import GROUPS
from overparam.problem.streams import Stream


class Student(ABC):
    """What the verbs need to know of any model. `intercept=None` means none on a teacher, and one on data."""

    groups: tuple[str, ...] = tuple(GROUPS)  # what `include` may ask for
    has_random_weights = False
    counts_parameters = False  # whether results say how many there are

    def __init__(self, intercept: bool | None) -> None:
        if intercept not in (None, True, False):
            raise InputError(f"intercept={intercept!r}, but it must be True, False or None.")
        self.intercept = intercept

    def prepared(self, source: Any) -> Self:
        """This student, with whatever it needs to know of the source."""
        return self

    def parameters(self, features: Any, width: Any) -> Any:
        """How many weights are fitted."""
        return width

    def rank(self, features: Any, width: Any) -> Any:
        """How many rows the student can fit exactly: where this meets `samples` is the threshold."""
        return self.parameters(features, width)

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


class RidgeStudent(Student):
    """Ridge regression on features of the inputs."""

    is_nonlinear = False

    @abstractmethod
    def draw(self, stream: Stream, features: int, width: int, sphere: bool) -> FeatureMap:
        """Draw the features for every finite width up to `width`."""

    def gram_side(self, features: int, width: Array, samples: float) -> Array:
        """The side of the matrix that a fit factorises."""
        return np.minimum(self.parameters(features, width), samples)

    def kernel_copies(self, width: float) -> int:
        """How many matrices of that size making it takes."""
        return 5 if width == np.inf else 1

    def describe(self) -> dict[str, Any]:
        return {} if self.intercept is None else {"intercept": bool(self.intercept)}


class Linear(RidgeStudent):
    """Linear regression on the first `width` input columns, or on all of them by default."""

    def __init__(self, intercept: bool | None = None) -> None:
        super().__init__(intercept)

    def draw(self, stream: Stream, features: int, width: int, sphere: bool) -> FeatureMap:
        return InputColumns(features, width)


class TwoLayer(RidgeStudent):
    """A student made from a hidden layer φ(Gᵀx) with standard normal weights G."""

    has_random_weights = True

    def __init__(self, activation: Any, intercept: bool | None) -> None:
        super().__init__(intercept)
        self.activation = Activation(activation)
        self.is_nonlinear = bool(self.activation.mu_star)

    def rank(self, features: Any, width: Any) -> Any:
        parameters = self.parameters(features, width)
        return parameters if self.activation.mu_star else np.minimum(features, parameters)

    def describe(self) -> dict[str, Any]:
        return {"activation": self.activation.name, **super().describe()}

    def identity(self) -> Any:
        return self.activation.identity()


class RandomFeatures(TwoLayer):
    """A two-layer network whose first layer is random and fixed: z = φ(Gᵀx)/(⟨φ′⟩·√width).

    `width=math.inf` is its kernel limit. `gaussian_equivalent` swaps φ for its mean and its linear part, plus fresh
    noise as strong as the rest of it.
    """

    def __init__(
        self, activation: Any = "relu", gaussian_equivalent: bool = False, *, intercept: bool | None = None
    ) -> None:
        super().__init__(activation, intercept)
        self.gaussian_equivalent = bool(gaussian_equivalent)
        self.is_nonlinear &= not gaussian_equivalent

    def draw(self, stream: Stream, features: int, width: int, sphere: bool) -> FeatureMap:
        weights = _random_weights(stream, features, width, sphere)
        if self.gaussian_equivalent:
            return NoisyLinearLayer(self.activation, weights, stream / "noise")
        return HiddenLayer(self.activation, weights)

    def describe(self) -> dict[str, Any]:
        return super().describe() | ({"gaussian_equivalent": True} if self.gaussian_equivalent else {})


class NeuralTangent(TwoLayer):
    """A two-layer network, linearised about its random start, in `layers`: "both", or the "first" alone.

    Its kernel is [φ(Gᵀx)·φ(Gᵀx′) + (x·x′)·φ′(Gᵀx)·φ′(Gᵀx′)]/(width·⟨φ′⟩²): the second layer's term, then the first's.
    """

    groups = ("conventions", "anova", "label_parts")

    def __init__(self, activation: Any = "relu", layers: str = "both", *, intercept: bool | None = None) -> None:
        super().__init__(activation, intercept)
        if layers not in ("both", "first"):
            raise unknown("layers", layers, ("both", "first"))
        self.layers = layers
        self.first_layer_ridge = self.activation.derivative_variance() / self.activation.scale**2  # Δ′

    def parameters(self, features: Any, width: Any) -> Any:
        return width * (features + (self.layers == "both"))

    def rank(self, features: Any, width: Any) -> Any:
        # If φ(h) = h·φ′(h), as for ReLU, the second layer's features are combinations of the first's.
        return (
            width * features if self.is_nonlinear and self.activation.is_homogeneous else super().rank(features, width)
        )

    def draw(self, stream: Stream, features: int, width: int, sphere: bool) -> FeatureMap:
        weights = _random_weights(stream, features, width, sphere)
        return TangentLayers(self.activation, weights, self.layers == "both")

    def kernel_copies(self, width: float) -> int:
        return 6

    def describe(self) -> dict[str, Any]:
        return super().describe() | ({} if self.layers == "both" else {"layers": self.layers})


def _random_weights(stream: Stream, features: int, width: int, sphere: bool) -> Array:
    """One row for each hidden unit, so that the leading units are the same whatever the width."""
    weights = stream.normal(width, features)
    return onto_sphere(weights) if sphere else weights


def onto_sphere(rows: Array) -> Array:
    """Standard normal rows, scaled to the length that they have on average."""
    return rows * (rows.shape[1] ** 0.5 / namespace(rows).linalg.vector_norm(rows, axis=1, keepdims=True))
