"""The susceptibilities of random features (Rocks and Mehta, Fig. 6).

For ReLU as the ridge λ vanishes: the two coefficients of ν ≈ ν₋₁/λ + ν₀, the response of the weights to a force; χ,
that of the residuals to the noise; and κ, that of the coefficients' errors to the coefficients.
"""

import overparam as op
from overparam.papers.agreement import LIMIT_TERM, follows
from overparam.papers.checks import Claim, above_threshold, below_threshold, falls, peaks_at_threshold, within
from overparam.papers.reproduction import Effort, Reproduction, panels, unit_teacher


def make(effort: Effort) -> Reproduction:
    problem, setting = (
        (op.RandomFeatures("relu"), unit_teacher()),
        {"samples": effort.samples, "include": "susceptibilities"},
    )
    plane = op.theory(*problem, features=effort.fine_sizes(61), width=effort.fine_sizes(61), **setting)
    figure, axes = panels(["(a) ν₋₁: spare weights", "(b) ν₀: overfitting"], ["(c) χ: interpolation", "(d) κ: bias"])
    op.plot(plane, x=("alpha_p", "alpha_f"), y=["nu_minus1", "nu_0", "chi", "kappa"], ax=axes)

    points = {"features": effort.samples // 2, "width": effort.sizes(1 / 4, 1 / 2, 2, 4), **setting}
    measured, exact = effort.measure(*problem, **points, rounds=6), op.theory(*problem, **points)
    line = plane.isel(features=10)
    under, over = below_threshold(line), above_threshold(line)
    claims = [
        Claim(
            "Rocks and Mehta, I.3",
            "The susceptibilities are a fitted model's responses to small perturbations.",
            follows(measured, exact, ["kappa", "nu_0"], LIMIT_TERM),
        ),
        Claim(
            "Rocks and Mehta, I.3",
            "The susceptibilities mark the transition: ν₀ diverges, χ vanishes past it, ν₋₁ before it, and κ falls.",
            peaks_at_threshold(line.nu_0)
            & within(over.chi, high=0)
            & within(under.nu_minus1, high=0)
            & falls(under.kappa),
        ),
    ]
    return Reproduction(figure, {"plane": plane, "measured": measured}, claims)
