"""The theory in Mei and Montanari's notation."""

from typing import Any

import xarray as xr

from overparam.problem.grid import parse_axis
from overparam.sources.teacher.teacher import Teacher
from overparam.students.ridge import RandomFeatures
from overparam.verbs.theory import theory


def mei_montanari(
    psi1: Any, psi2: Any, penalty: Any = 0, signal: Any = 1.0, noise: Any = 0.0, activation: Any = "relu"
) -> xr.Dataset:
    """The bias B, variance V and risk ‖β₁‖²·B + τ²·V of random-feature regression on a linear teacher.

    Each of the first five arguments is a number or a sequence, as for `theory`.

    Args:
        psi1: ψ₁ = width/features.
        psi2: ψ₂ = samples/features.
        penalty: Their λ. The coordinate `ridge` of the result, ψ₂·λ/μ₁², is what the other calls take.
        signal: ‖β₁‖².
        noise: τ².

    Returns:
        `B`, `V` and `risk`. The risk leaves out the test label's noise: it is `theory`'s test − noise.

    >>> import overparam as op
    >>> result = op.mei_montanari(psi1=6, psi2=3, penalty=3e-4, noise=0.2)
    >>> round(result.ridge.item(), 6), bool(abs(result.risk - result.B - 0.2 * result.V) < 1e-12)
    (0.0036, True)
    """
    student = RandomFeatures(activation)
    given = {"psi1": psi1, "psi2": psi2, "penalty": penalty, "signal": signal, "noise": noise}
    axes = {name: parse_axis(name, value) for name, value in given.items()}
    ridge = axes["psi2"] * axes["penalty"] / student.activation.scale**2
    sizes: dict[str, Any] = {"samples": axes["psi2"], "features": 1, "width": axes["psi1"], "ridge": ridge}
    unit = theory(student, Teacher(signal=1, noise=1), **sizes, include="conventions")
    B, V = (unit[name].drop_vars(["signal", "noise"]) for name in ("bias2_fixed_design", "variance_fixed_design"))
    risk = B.where(axes["signal"] > 0, 0) * axes["signal"] + V.where(axes["noise"] > 0, 0) * axes["noise"]
    result = xr.Dataset({"B": B, "V": V, "risk": risk}, attrs=unit.attrs)
    result = result.assign_coords(
        status=xr.full_like(result.status, "ok", "<U2").variable
    )  # these sizes are only ratios
    return result.assign_coords({name: axis.variable for name, axis in axes.items()})
