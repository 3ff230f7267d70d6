"""How far a function or a kernel is from the limit's picture of it: a linear part, plus noise of a fixed power."""

from dataclasses import dataclass, replace

import numpy as np

from overparam.numerics.gaussian import density
from overparam.problem.activations import Activation
from overparam.problem.kernels import KernelFunction
from overparam.students.student import Layers

_H = np.linspace(-9, 9, 360)  # an even count keeps a kink at 0 between two points
_HERMITE = np.polynomial.hermite_e.hermevander(_H, 5).T * density(_H) * (_H[1] - _H[0])
_STEP = 0.02  # for a kernel's second differences


@dataclass(frozen=True)
class Bends:
    """Each is a power, on the scale of the linear part's. The drifts and `radial` act as 1/d of themselves.

    Attributes:
        quadratic, higher: Of the part of degree 2, and of all higher degrees.
        drift: By which the nonlinear power changes, as the lengths of rows and weights scatter.
        linear_drift: The same for the linear power.
        radial: Of the linear part's dependence on a row's length, which no linear function has.
        constant: Of the mean, which in a student is one mode more.
    """

    quadratic: float = 0.0
    higher: float = 0.0
    drift: float = 0.0
    linear_drift: float = 0.0
    radial: float = 0.0
    constant: float = 0.0

    @property
    def nonlinear(self) -> float:
        return self.quadratic + self.higher

    @classmethod
    def of_function(cls, function: Activation) -> "Bends":
        """With hₖ = ⟨f·Heₖ⟩. On inputs of variance v, a mean's derivative in v at 1 is half that of its second in h."""
        constant = (function.mean / function.scale) ** 2
        if not function.mu_star:
            return cls(constant=constant)
        values = (function(_H.copy()) - function.mean) / function.scale
        h, whole = _HERMITE @ values, _HERMITE[4] @ values**2 / 4
        quadratic = min(h[2] ** 2 / 2, function.nonlinear_power)
        linear = 2 * h[1] * h[3] + h[3] ** 2 / 2 + h[1] * h[5] / 2
        higher = function.nonlinear_power - quadratic
        return cls(quadratic, higher, abs(whole - linear - quadratic), abs(linear), h[3] ** 2 / 2, constant)

    @classmethod
    def of_kernel(cls, kernel: KernelFunction, dimension: float) -> "Bends":
        slope, tail = kernel.slope_and_tail(dimension)
        radii, cosines = 1 + _STEP * np.array([-1, 0, 1]), np.array([-_STEP, 0, _STEP, 1])
        below, level, above, own = np.moveaxis(kernel.between_shells(radii, cosines, dimension), -1, 0)
        quadratic = float(np.clip((below - 2 * level + above)[1, 1] / (2 * _STEP**2), 0, tail))
        slopes = (above - below) / (2 * _STEP) / np.outer(radii, radii)
        # A length has the variance 1/(2d), so a mean over lengths moves by a quarter of the second derivative.
        drift, linear_drift = (abs(np.diff(part.diagonal(), 2)[0]) / (4 * _STEP**2) for part in (own, slopes))
        radial = ((slopes[2, 1] - slopes[0, 1]) / (2 * _STEP * slope)) ** 2 / 2 if slope else 0.0
        return cls(quadratic, tail - quadratic, drift, linear_drift / (slope or np.inf), radial, level[1, 1])

    @classmethod
    def of_student(cls, layers: Layers, dimension: float) -> "Bends":
        if layers.kernel:
            return cls.of_kernel(layers.kernel, dimension)
        if not layers.activation:
            return cls()
        bends = cls.of_function(layers.activation)
        if layers.is_gaussian_equivalent:
            return cls(constant=bends.constant)
        if layers.first_layer_ridge is None:
            return bends
        # The first layer has k times the second's power in degree k.
        quadratic, whole = 2 * bends.quadratic, layers.first_layer_ridge
        return replace(
            bends,
            quadratic=quadratic + layers.second_layer * bends.quadratic,
            higher=max(whole - quadratic, 0) + layers.second_layer * bends.higher,
            drift=(3 + layers.second_layer) * bends.drift,
        )
