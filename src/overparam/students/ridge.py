"""The built-in students: ridge regression on features of the inputs."""

from abc import abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import binom

from overparam.errors import InputError, unknown
from overparam.numerics import Array
from overparam.numerics.arrays import onto_sphere
from overparam.problem.activations import Activation
from overparam.problem.quantities import FROM_TWO_FITS
from overparam.problem.ridges import BEST, no_minimum
from overparam.problem.streams import Stream
from overparam.sources.source import Demands, Sampler, Source
from overparam.students.feature_maps import FeatureMap, HiddenLayer, InputColumns, NoisyLinearLayer, TangentLayers
from overparam.students.flow_fitter import FlowFitter
from overparam.students.logistic_fitter import LogisticFitter
from overparam.students.ridge_fitter import RidgeFitter
from overparam.students.stacked_fitter import StackedFitter
from overparam.students.student import Layers, Student
from overparam.students.wishart import LARGEST_SIDE, WishartFitter

if TYPE_CHECKING:  # a worker process need not load xarray
    import xarray as xr

    from overparam.problem.grid import Grid

USUAL_WIDTH = 1024
"""Hidden units, where a comparison or a diagnosis is given no width."""

_PROBLEMS = 32
"""Columns of labels in a draw, where each chooses its own ridge. Their searches then cost about one decomposition."""

_MOST_COUNTED = 1000
"""A table's polynomial features have their rank counted if there are at most this many, which takes a second."""


class RidgeStudent(Student):
    """Ridge regression on features of the inputs."""

    is_nonlinear = False
    stops_by: str | None = "training_time"

    def _take_loss(self, loss: str) -> None:
        super()._take_loss(loss)
        if loss == "log":  # none of these has a closed form for it
            self.groups, self.stops_by, self.runs_on_device = (), None, False

    @abstractmethod
    def draw(self, stream: Stream, features: int, width: int, sphere: bool) -> FeatureMap:
        """Draw the features for every finite width up to `width`."""

    def demands(self, source: Source, grid: "Grid") -> Demands:
        self.require_spare_rows(source, grid)
        seen = grid.flat("width" if self.width_counts_columns else "features")
        if self.loss == "log":
            self._require_a_minimum(source, grid)
            return Demands(np.zeros(grid.size, bool), 1, seen, class_rows=1)
        return Demands(grid.flat("ridge") != BEST, _PROBLEMS, seen)

    def _require_a_minimum(self, source: Source, grid: "Grid") -> None:
        """Any labels can be separated by as many features as rows. With fewer, only a fit can tell."""
        if np.any(grid["ridge"] == 0):
            rank = self.interpolation_capacity(source, grid.axes["features"].variable, grid.axes["width"].variable)
            if ((grid.axes["ridge"].variable == 0) & (rank >= grid.axes["samples"].variable)).any():
                raise InputError(no_minimum("A student with as many features as samples can separate them"))

    def check_sizes(self, source: Source, grid: "Grid") -> None:
        if "training_time" in grid.axes and np.any(grid["ridge"] == BEST):
            raise InputError("ridge='best' is for a fit that is trained to the end. With training_time, give numbers.")

    def require_spare_rows(self, source: Source, grid: "Grid") -> None:
        """An intercept uses up one row, and leaving one out uses up another."""
        samples, fewest = grid["samples"].min(), 1 + self.has_intercept(source) + np.any(grid["ridge"] == BEST)
        if samples < fewest:
            raise InputError(
                f"samples={samples}, but an intercept and ridge='best' each take a row. Give samples >= {fewest}."
            )

    def fitter(
        self, source: Source, sampler: Sampler, grid: "Grid", points: Array, is_paired: bool, device: str | None
    ) -> RidgeFitter:
        fitter = RidgeFitter(
            self,
            sampler,
            ridges=grid.flat("ridge")[points],
            intercept=self.has_intercept(source),
            widths=grid.flat("width", np.inf)[points],
            capacities=grid.flat("capacity", np.inf)[points],
            reports_ridge=bool(np.any(grid["ridge"] == BEST)),
            may_repeat=False,
        )
        if self.loss == "log":
            return LogisticFitter(**vars(fitter))
        if "training_time" in grid.axes:
            return FlowFitter(**vars(fitter), times=grid.flat("training_time")[points])
        return fitter if is_paired or sampler.is_finite else self._own_draws_fitter(fitter, device)

    def _own_draws_fitter(self, plain: RidgeFitter, device: str | None) -> RidgeFitter:
        """The quickest for ridge regression on a teacher, where it is free to draw as it likes."""
        return replace(plain, may_repeat=True)

    def gram_side(self, features: int, width: Array, samples: float) -> Array:
        """The side of the matrix that a fit factorises."""
        return np.minimum(self.parameters(features, width), samples)

    def kernel_copies(self, width: float) -> int:
        """How many matrices of that size making it takes."""
        return 5 if width == np.inf else 1

    def describe(self) -> dict[str, Any]:
        intercept = {} if self.intercept is None else {"intercept": bool(self.intercept)}
        return intercept | ({"loss": self.loss} if self.loss == "log" else {})


class BuiltIn(RidgeStudent):
    """A ridge student that the theory covers."""

    layers_for_theory: Layers

    def _own_draws_fitter(self, plain: RidgeFitter, device: str | None) -> RidgeFitter:
        plain, layers = super()._own_draws_fitter(plain, device), self.layers_for_theory
        if layers.is_tangent or layers.is_gaussian_equivalent or plain.intercept or not plain.sampler.can_stack:
            return plain
        mirrors = bool(layers.activation and layers.activation.has_both_parities)
        return StackedFitter(**vars(plain), device=device, mirrors=mirrors)


class Linear(BuiltIn):
    """Linear regression on the first `width` input columns, or on all of them by default.

    `loss="log"` makes it logistic regression: Σ −log p(y) + ½·ridge·‖w‖², so that scikit-learn's C is 1/ridge.
    """

    layers_for_theory = Layers()
    width_counts_columns = True

    def __init__(self, intercept: bool | None = None, *, loss: str = "squared") -> None:
        super().__init__(intercept)
        self._take_loss(loss)

    def interpolation_capacity(self, source: Source, features: "xr.Variable", width: "xr.Variable") -> Any:
        intercept = self.has_intercept(source)
        return _capped(source.input_rank(features, width, intercept) + intercept, source.distinct_rows)

    def _own_draws_fitter(self, plain: RidgeFitter, device: str | None) -> RidgeFitter:
        sampler = plain.sampler
        needs_rows = plain.intercept or sampler.question.include or BEST in plain.ridges
        is_small = min(sampler.samples, plain.widths.max()) <= LARGEST_SIDE
        if sampler.is_isotropic and is_small and not (needs_rows or device):
            return WishartFitter(**vars(plain))
        return super()._own_draws_fitter(plain, device)

    def draw(self, stream: Stream, features: int, width: int, sphere: bool) -> FeatureMap:
        return InputColumns(features, width)


class TwoLayer(BuiltIn):
    """A student made from a hidden layer φ(Gᵀx) with standard normal weights G."""

    has_random_weights = True

    def __init__(self, activation: Any, intercept: bool | None) -> None:
        super().__init__(intercept)
        self.activation = Activation(activation)
        self.is_nonlinear = bool(self.activation.mu_star)
        self.layers_for_theory = Layers(self.activation)

    def rank(self, features: Any, width: Any) -> Any:
        parameters = self.parameters(features, width)
        return parameters if self.activation.mu_star else np.minimum(features, parameters)

    def interpolation_capacity(self, source: Source, features: "xr.Variable", width: "xr.Variable") -> Any:
        """Polynomial features of degree k in d inputs span at most the C(d + k − 1, k) monomials of that degree."""
        intercept, degrees = self.has_intercept(source), self.activation.degrees
        if self.activation.mu_star and not self.is_nonlinear:  # fresh noise stands in for part of φ
            return super().interpolation_capacity(source, features, width)
        rank = self.rank(features, width)
        if degrees == (1,):
            rank = np.minimum(rank, source.input_rank(features, features, intercept))
        elif degrees:
            span = self._polynomial_span(source, features, degrees, intercept)
            is_ratio = (features <= 1) | (features % 1 > 0)
            rank = _capped(self.parameters(features, width), span.where(~is_ratio, np.inf))
        return _capped(rank + intercept, source.distinct_rows)

    def _polynomial_span(self, source: Source, features: Any, degrees: tuple[int, ...], intercept: bool) -> Any:
        inputs = source.input_rank(features, features, False)
        counted = {*degrees, 0} if intercept else set(degrees)
        if source.on_sphere:  # ‖x‖² is constant, so the monomials of one degree span those of two less
            counted = {degree for degree in counted if not counted & set(range(degree + 2, max(counted) + 1, 2))}
        span = np.rint(sum(binom(inputs + degree - 1, degree) for degree in counted)) - intercept
        if span.ndim or not 0 < span <= _MOST_COUNTED or features % 1:
            return span
        units = 2 * int(span)  # a table's columns may satisfy equations, as x² = x does for an indicator
        layer = HiddenLayer(self.activation, Stream(0).normal(units, int(features)))
        found = source.feature_rank(lambda inputs: layer.columns(inputs, 0)[:units], units, intercept)
        return span.copy(data=min(found, span.item()))

    def describe(self) -> dict[str, Any]:
        return {"activation": self.activation.name, **super().describe()}

    def identity(self) -> Any:
        return self.activation.identity()


class RandomFeatures(TwoLayer):
    """A two-layer network whose first layer is random and fixed: z = φ(Gᵀx)/(⟨φ′⟩·√width).

    `width=math.inf` is its kernel limit. `gaussian_equivalent` swaps φ for its mean and its linear part, plus fresh
    noise as strong as the rest of it. `loss="log"` makes it a classifier, as for `Linear`.
    """

    def __init__(
        self,
        activation: Any = "relu",
        gaussian_equivalent: bool = False,
        *,
        intercept: bool | None = None,
        loss: str = "squared",
    ) -> None:
        super().__init__(activation, intercept)
        self._take_loss(loss)
        self.gaussian_equivalent = bool(gaussian_equivalent)
        self.is_nonlinear &= not gaussian_equivalent
        self.layers_for_theory = Layers(self.activation, is_gaussian_equivalent=self.gaussian_equivalent)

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

    groups = FROM_TWO_FITS

    def __init__(self, activation: Any = "relu", layers: str = "both", *, intercept: bool | None = None) -> None:
        super().__init__(activation, intercept)
        if layers not in ("both", "first"):
            raise unknown("layers", layers, ("both", "first"))
        self.layers = layers
        self.first_layer_ridge = self.activation.derivative_variance() / self.activation.scale**2  # Δ′
        self.layers_for_theory = Layers(self.activation, self.first_layer_ridge, layers == "both")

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


def _capped(counts: Any, most: Any) -> Any:
    """The smaller of the two, and in whole numbers if `counts` are."""
    if np.ndim(most) == 0 and most == np.inf:
        return counts
    return np.minimum(counts, most).astype(counts.dtype)


def _random_weights(stream: Stream, features: int, width: int, sphere: bool) -> Array:
    """One row for each hidden unit, so that the leading units are the same whatever the width."""
    weights = stream.normal(width, features)
    return onto_sphere(weights) if sphere else weights
