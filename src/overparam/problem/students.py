"""The built-in students: ridge regression on features of the inputs."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from overparam.errors import InputError
from overparam.numerics import Array
from overparam.problem.activations import Activation
from overparam.problem.feature_maps import FeatureMap, HiddenLayer, InputColumns
from overparam.problem.streams import Stream


class Student(ABC):
    """What the verbs need to know of a model. `intercept=None` means none on a teacher, and one on data."""

    def __init__(self, intercept: bool | None) -> None:
        if intercept not in (None, True, False):
            raise InputError(f"intercept={intercept!r}, but it must be True, False or None.")
        self.intercept = intercept

    def parameters(self, features: Any, width: Any) -> Any:
        """How many weights are fitted."""
        return width

    def rank(self, features: Any, width: Any) -> Any:
        """How many rows the student can fit exactly: where this meets `samples` is the threshold."""
        return self.parameters(features, width)

    @abstractmethod
    def draw(self, stream: Stream, features: int, width: int, sphere: bool) -> FeatureMap:
        """Draw the features for every finite width up to `width`."""

    def describe(self) -> dict[str, Any]:
        return {} if self.intercept is None else {"intercept": bool(self.intercept)}

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.describe().items())
        return f"{type(self).__name__}({arguments})"


class Linear(Student):
    """Linear regression on the first `width` input columns, or on all of them by default."""

    def __init__(self, intercept: bool | None = None) -> None:
        super().__init__(intercept)

    def draw(self, stream: Stream, features: int, width: int, sphere: bool) -> FeatureMap:
        return InputColumns(width)


class RandomFeatures(Student):
    """A two-layer network whose first layer is random and fixed: z = φ(Gᵀx)/(⟨φ′⟩·√width).

    `width=math.inf` is its kernel limit.
    """

    def __init__(self, activation: Any = "relu", *, intercept: bool | None = None) -> None:
        super().__init__(intercept)
        self.activation = Activation(activation)

    def rank(self, features: Any, width: Any) -> Any:
        return width if self.activation.mu_star else np.minimum(features, width)

    def draw(self, stream: Stream, features: int, width: int, sphere: bool) -> FeatureMap:
        return HiddenLayer(self.activation, _random_weights(stream, features, width, sphere))

    def describe(self) -> dict[str, Any]:
        return {"activation": self.activation.name, **super().describe()}


def _random_weights(stream: Stream, features: int, width: int, sphere: bool) -> Array:
    """One row for each hidden unit, so that the leading units are the same whatever the width."""
    weights = stream.generator().standard_normal((width, features))
    return weights * (np.sqrt(features) / np.linalg.norm(weights, axis=1, keepdims=True)) if sphere else weights
