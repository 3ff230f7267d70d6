"""A student and a teacher in d dimensions, degree by degree and shell by shell. None of it depends on M, Np or λ.

A row has length b and a hidden unit a. A unit's output is φ(√d·a·b·t), and c_ℓ[i, j] is its coefficient of degree ℓ for
the i-th shell of units and the j-th of rows. τ[i, j] is the power of all higher degrees, which act as noise.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from overparam.asymptotics.modes import Spectrum
from overparam.numerics import Array
from overparam.numerics.harmonics import HIGHEST_DEGREE, Harmonics, harmonic_counts
from overparam.numerics.lengths import UNIT_SPHERE, Shells, normal_lengths, weighted_lengths
from overparam.sources.teacher.teacher import Teacher
from overparam.students.student import Layers

_DEGREES = (4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, HIGHEST_DEGREE - 1)
_SPARE_HARMONICS = 15
"""The degrees that are kept hold this many times as many harmonics as a fit can learn. More change nothing by 10⁻⁴."""

_TEACHER_SHELLS = 24  # they are averaged over before the equations are solved, so many cost little

_ABSENT = 1e-24  # a degree with less than this share of the power holds only rounding error
_REACH = 1e14
"""The largest T, for a kernel of size 1, at which the modes being learned stand clear of rounding error."""


def degree_needed(dimension: float, most_learned: Array) -> Array:
    """The highest degree to keep, for fits that can learn at most these numbers of modes."""
    with np.errstate(over="ignore"):
        held = np.cumsum(harmonic_counts(dimension, _DEGREES[-1]))[list(_DEGREES)]
    return np.take(_DEGREES, np.searchsorted(held, _SPARE_HARMONICS * most_learned), mode="clip")


def _shell_count(dimension: float) -> int:
    """Lengths scatter by 1/√(2d). More shells than these change no error by 10⁻³, or under 7 features by 10⁻²."""
    return 6 if dimension >= 40 else 8 if dimension >= 15 else 12 if dimension >= 7 else 16


@dataclass(frozen=True)
class Features:
    """A student's side. A kernel is written as infinitely many units.

    Attributes:
        coefficients: c_ℓ, as (degrees, shells of units, shells of rows).
        tail: τ.
        chances: Of each shell of units.
        reach: The largest T for which they can be trusted.
    """

    coefficients: Array
    tail: Array
    chances: Array
    reach: float


@dataclass(frozen=True)
class Expansion:
    """Label powers are for unit signal, with a first axis of two: the labels' linear part, and what the rest adds.

    Attributes:
        degrees, counts: The ℓ that the student has, and N_ℓ.
        chances: Of each shell of rows.
        label_powers: F_ℓ[j, j′], the covariance between two shells of the labels' part of degree ℓ.
        label_tail: U[j], the power of their other degrees.
    """

    dimension: float
    degrees: Array
    counts: Array
    chances: Array
    features: Features
    label_powers: Array
    label_tail: Array

    @classmethod
    def of(cls, layers: Layers, teacher: Teacher, dimension: float, degree: int, is_endless: bool) -> "Expansion":
        """`is_endless` is for infinite width, where the weights are normal even if the inputs are on a sphere."""
        harmonics, normal = Harmonics(dimension, degree), normal_lengths(dimension, _shell_count(dimension))
        rows = UNIT_SPHERE if teacher.on_sphere else normal
        units = normal if is_endless else rows
        if layers.kernel:
            features = _of_kernel(layers, harmonics, dimension, rows)
        elif layers.is_tangent:
            features = _of_tangent(layers, dimension, degree, units, rows)
        else:
            features = _of_hidden_layer(layers, harmonics, _projections(harmonics, dimension, units, rows), units)
        powers, tail = _of_labels(teacher, harmonics, dimension, rows)
        # Most activations lack every other degree. The labels' part there cannot be learned, and joins their tail.
        sizes = harmonics.counts * (features.chances @ features.coefficients**2 @ rows.chances)
        kept = sizes >= sizes.sum() * _ABSENT
        tail = tail + powers[:, ~kept].diagonal(axis1=2, axis2=3).sum(axis=1)
        features = replace(features, coefficients=features.coefficients[kept])
        return cls(
            dimension, np.flatnonzero(kept), harmonics.counts[kept], rows.chances, features, powers[:, kept], tail
        )

    @cached_property
    def spectrum(self) -> Spectrum:
        """The eigenvalues of the infinite-width kernel, each N_ℓ times. Only the eigenvalues are of use."""
        features = self.features
        weighted = np.sqrt(features.chances)[:, None] * features.coefficients * np.sqrt(self.chances)
        values = np.linalg.svd(weighted, compute_uv=False) ** 2
        return Spectrum(values.ravel(), np.zeros(values.size), np.repeat(self.counts, values.shape[1]))

    @property
    def mean_tail(self) -> float:
        return float(self.features.chances @ self.features.tail @ self.chances)

    @cached_property
    def _at_reach(self) -> tuple[float, float]:
        """D and D° at the largest T."""
        ratios, tail = self.features.reach * self.spectrum.eigenvalues, self.features.reach * self.mean_tail
        learned = self.spectrum.counts * ratios / (1 + ratios)
        return learned.sum() + tail, np.sum(learned / (1 + ratios)) + tail

    @property
    def fades_out(self) -> bool:
        """Whether the modes sink into rounding error, as a smooth function's do. A polynomial's just end."""
        return self._at_reach[1] > 0.05

    @property
    def rank(self) -> float:
        """How many modes stand clear of rounding error."""
        return self._at_reach[0] if self.fades_out else round(self._at_reach[0])

    @property
    def size(self) -> int:
        """How many numbers one point's matrices hold."""
        return len(self.counts) * (len(self.chances) + len(self.features.chances)) ** 2

    def useful_ridges(self, samples: Array) -> Array:
        """Ridges at which to look for the best: from one that changes next to nothing, to one that fits nothing."""
        top = np.log10(samples.max() * (self.spectrum.eigenvalues.max() + self.mean_tail))
        return 10 ** np.arange(np.floor(np.log10(max(self.mean_tail, 1e-10))) - 4, top + 4)


def _projections(harmonics: Harmonics, dimension: float, units: Shells, rows: Shells) -> Array:
    """√d·a·b·t, as (units, rows, cosines)."""
    return dimension**0.5 * np.outer(units.radii, rows.radii)[..., None] * harmonics.cosines


def _of_hidden_layer(layers: Layers, harmonics: Harmonics, projections: Array, units: Shells) -> Features:
    activation = layers.activation
    assert activation
    if layers.is_gaussian_equivalent:
        values, noise = (activation.mean + activation.slope * projections), activation.nonlinear_power
    else:
        values, noise = activation(projections), 0.0
    values = values / activation.scale
    coefficients = harmonics.coefficients(values)
    return Features(coefficients, harmonics.remainder(values, coefficients) + noise, units.chances, _REACH)


def _of_tangent(layers: Layers, dimension: float, degree: int, units: Shells, rows: Shells) -> Features:
    """The kernel E φ·φ + (x·x′)·E φ′·φ′, in which x·x′ = b·b′·t."""
    activation, harmonics = layers.activation, Harmonics(dimension, degree + 1)
    assert activation

    def kernel_of(function: Callable[[Array], Array]) -> tuple[Array, Array]:
        values = function(_projections(harmonics, dimension, units, rows)) / activation.scale
        coefficients = harmonics.coefficients(values)
        return coefficients.mT * units.chances @ coefficients, units.chances @ (values**2 @ harmonics.chances)

    slopes, own_slopes = kernel_of(activation.derivative)
    kernel, own = harmonics.times_cosine(slopes) * np.outer(rows.radii, rows.radii), own_slopes * rows.radii**2
    if layers.second_layer:
        outputs, own_outputs = kernel_of(activation)
        kernel, own = kernel + outputs[:-1], own + own_outputs
    return _as_units(kernel, own, harmonics.counts[:-1], rows)


def _of_kernel(layers: Layers, harmonics: Harmonics, dimension: float, rows: Shells) -> Features:
    assert layers.kernel
    values = layers.kernel.between_shells(rows.radii, np.r_[harmonics.cosines, 1], dimension)
    return _as_units(harmonics.coefficients(values[..., :-1]), values[..., -1].diagonal(), harmonics.counts, rows)


def _as_units(kernel: Array, own: Array, counts: Array, rows: Shells) -> Features:
    """Units whose kernel has the coefficients K_ℓ[j, j′], and the value `own` between a row and itself."""
    roots, count = np.sqrt(rows.chances), len(own)
    values, vectors = np.linalg.eigh(kernel * np.outer(roots, roots))
    # The quadrature leaves rounding error in each degree, which would pass for modes.
    rounding = 1 / _REACH / 100 * (own @ rows.chances)
    values = np.where(values > rounding / np.sqrt(counts)[:, None], values, 0)
    coefficients = np.sqrt(count * values)[..., None] * vectors.mT / roots
    tail = own - counts @ np.mean(coefficients**2, axis=1)
    tail = np.where(tail * rows.chances > rounding * np.sqrt(counts).sum(), tail, 0)
    return Features(coefficients, np.tile(tail, (count, 1)), np.full(count, 1 / count), _REACH / own.mean())


def _of_labels(teacher: Teacher, harmonics: Harmonics, dimension: float, rows: Shells) -> tuple[Array, Array]:
    """The teacher is one unit, with a = ‖β‖/√d. The student has no special direction, so only that matters."""
    function = teacher.function
    if teacher.coefficient_variances is None:
        lengths = normal_lengths(dimension, _TEACHER_SHELLS)
    else:
        lengths = weighted_lengths(np.prod(teacher.columns(dimension), axis=0), _TEACHER_SHELLS)
    projections = _projections(harmonics, dimension, lengths, rows)
    values = np.array([function.linear_power * projections, (function(projections) - function.mean) / function.scale])
    coefficients = harmonics.coefficients(values)
    powers = harmonics.counts[:, None, None, None] * (coefficients.mT * lengths.chances @ coefficients)
    parts = np.array([[1, 0], [-1, 1] if function.mu_star else [0, 0]])  # from the linear part and the whole
    tails = lengths.chances @ harmonics.remainder(values, coefficients)
    return np.tensordot(parts, powers, (1, 1)), parts @ tails
