"""Activation functions and their Gaussian moments. A new built-in one needs only an entry in `BUILT_IN`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from overparam.errors import InputError, unknown
from overparam.numerics import Array
from overparam.numerics.arrays import beside, namespace, on_host, special
from overparam.numerics.gaussian import REACH, Function, density, gaussian_mean, rough_gaussian_mean, series_kernel

Kernel = Callable[[Array, Array, Array], Array]
"""E φ(g·x)·φ(g·x′), from the norms ‖x‖ and ‖x′‖ and the cosines between them."""


def _two_slope_kernel(negative_slope: float, left: Array, right: Array, cosines: Array) -> Array:
    """Such a function is a·h + b·|h|, and |h| has an arc-cosine kernel (Cho and Saul, 2009)."""
    odd, even = (1 + negative_slope) / 2, (1 - negative_slope) / 2
    of_abs = 2 / np.pi * (np.sqrt(1 - cosines**2) + cosines * np.arcsin(cosines))
    return np.outer(left, right) * (odd**2 * cosines + even**2 * of_abs)


def _two_slope_derivative(negative_slope: float, h: Array) -> Array:
    return namespace(h).astype(h > 0, h.dtype) * (1 - negative_slope) + negative_slope


def _two_slope_derivative_kernel(negative_slope: float, left: Array, right: Array, cosines: Array) -> Array:
    return ((1 + negative_slope) / 2) ** 2 + ((1 - negative_slope) / 2) ** 2 * _sign_kernel(left, right, cosines)


def _sign_kernel(left: Array, right: Array, cosines: Array) -> Array:
    return 2 / np.pi * np.arcsin(cosines)


def _erf_kernel(left: Array, right: Array, cosines: Array) -> Array:
    return _sign_kernel(
        left, right, np.outer(left / np.hypot(left, 0.5**0.5), right / np.hypot(right, 0.5**0.5)) * cosines
    )


@dataclass(frozen=True)
class Definition:
    function: Function
    derivative: Function | None = None
    kernel: Kernel | None = None
    derivative_kernel: Kernel | None = None


def _two_slopes(function: Function, negative_slope: float) -> Definition:
    forms = (_two_slope_derivative, _two_slope_kernel, _two_slope_derivative_kernel)
    return Definition(function, *(partial(form, negative_slope) for form in forms))


def _softplus(h: Array) -> Array:
    xp = namespace(h)
    return _relu(h) + xp.log1p(xp.exp(-abs(h)))


def _relu(h: Array) -> Array:
    return namespace(h).maximum(h, 0.0)


def _sigmoid(h: Array) -> Array:
    return special(h).expit(h)


BUILT_IN = {
    "linear": _two_slopes(lambda h: h, 1.0),
    "relu": _two_slopes(_relu, 0.0),
    "leaky_relu": _two_slopes(lambda h: namespace(h).maximum(h, 0.01 * h), 0.01),
    "abs": _two_slopes(abs, -1.0),
    "tanh": Definition(lambda h: namespace(h).tanh(h), lambda h: 1 - namespace(h).tanh(h) ** 2),
    "erf": Definition(lambda h: special(h).erf(h), lambda h: 8**0.5 * density(2**0.5 * h), _erf_kernel),
    "sigmoid": Definition(_sigmoid, lambda h: _sigmoid(h) * _sigmoid(-h)),
    "softplus": Definition(_softplus, _sigmoid),
    "gelu": Definition(lambda h: h * special(h).ndtr(h), lambda h: special(h).ndtr(h) + h * density(h)),
    "silu": Definition(lambda h: h * _sigmoid(h), lambda h: _sigmoid(h) * (1 + h * _sigmoid(-h))),
    "sign": Definition(lambda h: namespace(h).sign(h), None, _sign_kernel),
    "square": Definition(lambda h: h * h, lambda h: 2 * h),
    "cos": Definition(lambda h: namespace(h).cos(h), lambda h: -namespace(h).sin(h)),
}


class Activation:
    """A function φ of one number, with its moments over a standard normal input h.

    Give a name from `BUILT_IN`, or any function.

    Attributes:
        mean: ⟨φ⟩.
        slope: ⟨φ′⟩, computed as ⟨hφ⟩. It is 0 for an even function.
        nonlinearity: Δφ = (⟨φ²⟩ − ⟨φ⟩² − ⟨φ′⟩²)/⟨φ′⟩², infinite for an even function.
        mu1, mu_star, zeta: Mei and Montanari's μ₁ = ⟨φ′⟩, μ⋆² = μ₁²Δφ and ζ = μ₁/μ⋆.

    >>> round(Activation("relu").nonlinearity, 6)  # 1 − 2/π
    0.36338
    """

    def __init__(self, name_or_function: Any, *, argument: str = "activation") -> None:
        given = name_or_function
        self._custom: Function | None = None
        if isinstance(given, Activation):
            vars(self).update(vars(given))
        elif isinstance(given, str):
            self.name = given.strip().lower().replace(" ", "_").replace("-", "_")
            if self.name not in BUILT_IN:
                raise unknown(argument, given, BUILT_IN)
            self.mean, self.slope, self.mu_star = _built_in_moments(self.name)
        elif callable(given):
            self.name = getattr(given, "__name__", type(given).__name__)
            try:
                self._custom = _elementwise(given)
                self.mean, self.slope, self.mu_star = _moments(self._custom)
            except (ArithmeticError, TypeError, ValueError) as error:
                raise InputError(
                    f"{argument}={self.name} cannot be used: {error}. It must map each real number to a "
                    "finite one, and not be constant."
                ) from error
        else:
            raise unknown(argument, given, BUILT_IN)

    def __call__(self, h: Array) -> Array:
        return self._definition.function(h)

    def __repr__(self) -> str:
        return f"Activation({self.name!r})"

    @property
    def _definition(self) -> Definition:  # looked up, not stored, so that built-in activations pickle
        return Definition(self._custom) if self._custom else BUILT_IN[self.name]

    @property
    def mu1(self) -> float:
        return self.slope

    @property
    def zeta(self) -> float:
        return self.slope / self.mu_star if self.mu_star else np.inf

    @property
    def nonlinearity(self) -> float:
        return (self.mu_star / self.slope) ** 2 if self.slope else np.inf

    @property
    def scale(self) -> float:
        """What φ is divided by: its slope or, if it is even, its standard deviation."""
        return self.slope or self.mu_star

    @property
    def linear_power(self) -> float:
        """The variance of the linear part of φ/scale: 1, or 0 if φ is even."""
        return float(self.slope != 0)

    @property
    def nonlinear_power(self) -> float:
        """The variance of the rest of φ/scale: Δφ, or 1 if φ is even."""
        return (self.mu_star / self.scale) ** 2

    def identity(self) -> list[float]:
        """Values that tell this function from others of the same name."""
        return self(np.linspace(-4, 4, 37) + 0.01).round(12).tolist()

    @cached_property
    def degrees(self) -> tuple[int, ...]:
        """The powers of h in φ, if it is a polynomial of degree 8 at most."""
        nodes = np.cos(np.linspace(0, np.pi, 41))
        values = self(4 * nodes)
        coefficients = np.polynomial.polynomial.polyfit(nodes, values, 8)
        rounding = 1e-11 * np.abs(values).max()
        if np.abs(np.polynomial.polynomial.polyval(nodes, coefficients) - values).max() > rounding:
            return ()
        return tuple(np.flatnonzero(np.abs(coefficients) > 100 * rounding).tolist())

    @property
    def is_homogeneous(self) -> bool:
        """Whether φ(c·h) = c·φ(h) for c > 0."""
        probe = np.array([-1.3, -0.4, 0.7, 2.1])
        return bool(np.allclose(self(3 * probe), 3 * self(probe.copy()), rtol=1e-12, atol=0))

    @property
    def has_both_parities(self) -> bool:
        """Whether φ has an odd part, and an even one that is not constant."""
        probe = np.array([0.0, 0.4, 1.3, 2.1])
        return self.slope != 0 and bool(np.ptp(self(probe.copy()) + self(-probe)) > 1e-9 * abs(self.slope))

    def derivative(self, h: Array) -> Array:
        """φ′: in closed form for a built-in φ, and by central differences for any other."""
        closed_form = self._definition.derivative
        return closed_form(h) if closed_form else (self(h + 1e-6) - self(h - 1e-6)) / 2e-6

    def derivative_variance(self) -> float:
        # A step has a slope ⟨hφ⟩ that its derivative, zero almost everywhere, does not show.
        if abs(rough_gaussian_mean(self.derivative) - self.slope) > 1e-4 * np.hypot(self.slope, self.mu_star):
            raise InputError(
                f"activation={self.name} has a step, so it has no tangent model. Use a continuous one, such as "
                "'relu' or 'tanh', or use RandomFeatures."
            )

        def square(h: Array) -> Array:
            return (self.derivative(h) - self.slope) ** 2

        if not self.mu_star:
            return 0.0
        return rough_gaussian_mean(square) if self._custom else float(gaussian_mean(square)[0])

    def kernel(self, left: Array, right: Array, of_derivative: bool = False) -> Array:
        """E φ(g·x)·φ(g·x′), or the same of φ′, over standard normal g, for rows x of `left` and x′ of `right`."""
        like, left, right = left, on_host(left), on_host(right)
        left_norms, right_norms = np.linalg.norm(left, axis=1), np.linalg.norm(right, axis=1)
        lengths = np.outer(left_norms, right_norms)
        cosines = left @ right.T / np.where(lengths > 0, lengths, 1)
        # arcsin would turn a rounding error of 10⁻¹⁶ between equal rows into one of 10⁻⁸.
        cosines = np.where(np.abs(cosines) > 1 - 1e-14, np.sign(cosines), cosines)
        if of_derivative:
            kernel = self._definition.derivative_kernel or partial(series_kernel, self.derivative)
        else:
            kernel = self._definition.kernel or partial(series_kernel, self)
        return beside(kernel(left_norms, right_norms, cosines), like)


def _as_floats(function: Callable[[Array], Any], h: Array) -> Array:
    """A user's function is taken to be written for NumPy, and to need float64."""
    return beside(np.asarray(function(np.asarray(on_host(h), dtype=float)), dtype=float), h)


def _elementwise(function: Callable[[Any], Any]) -> Function:
    """`function` over arrays, also if it was written for one number at a time."""
    probe = np.linspace(-REACH, REACH, 1000).reshape(2, -1)
    with np.errstate(all="ignore"):
        try:
            takes_arrays = np.shape(function(probe.copy())) == probe.shape
        except (TypeError, ValueError):
            takes_arrays = False
        over_arrays = partial(_as_floats, function if takes_arrays else np.vectorize(function, otypes=[float]))
        if not np.isfinite(over_arrays(probe)).all():
            raise InputError("it gives NaN or infinity")
    return over_arrays


def _moments(function: Function) -> tuple[float, float, float]:
    """⟨φ⟩, ⟨hφ⟩, and the standard deviation of what is left of φ without those two parts."""
    (square,) = gaussian_mean(lambda h: function(h.copy()) ** 2)
    rounding = 1e-14 * np.sqrt(square)
    mean, slope = gaussian_mean(lambda h: function(h.copy()) * np.array([np.ones_like(h), h]), rounding)
    (rest,) = gaussian_mean(lambda h: (function(h.copy()) - mean - slope * h) ** 2, 1e-16 * square)
    spread = np.sqrt(rest + slope**2)
    if spread <= 100 * rounding:
        raise InputError("it is constant")
    return (
        float(mean) if abs(mean) > rounding else 0.0,
        float(slope) if abs(slope) > 1e-8 * spread else 0.0,
        float(np.sqrt(rest)) if np.sqrt(rest) > 10 * rounding else 0.0,
    )


@cache
def _built_in_moments(name: str) -> tuple[float, float, float]:
    return _moments(BUILT_IN[name].function)
