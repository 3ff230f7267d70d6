"""The risk of random features (Mei's lecture, after Mei and Montanari).

ReLU features on spheres at ψ₂ = 3, with their λ = 0+ and 3·10⁻⁴. The slides give no noise level: here ‖β₁‖² = 1 and
τ² = 0, so that the risk is the test error.
"""

import numpy as np

import overparam as op
from overparam.papers.checks import Claim, agrees, double_descent
from overparam.papers.reproduction import Effort, Reproduction, panels


def make(effort: Effort) -> Reproduction:
    problem, features = (op.RandomFeatures("relu"), op.Teacher(noise=0, inputs="sphere")), effort.samples // 3
    figure, axes = panels(1, 2, "(a) λ = 0+", "(b) λ = 3·10⁻⁴")
    numbers, claims = {}, []
    for panel, penalty in zip(axes, (0, 3e-4), strict=True):
        theirs = op.mei_montanari(psi1=[*np.arange(1, 301) / 20, 100, np.inf], psi2=3, penalty=penalty)
        setting = {"samples": 3 * features, "features": features, "ridge": theirs.ridge.item()}
        widths = features * np.array([1, 2, 4, 5, 6, 8, 10, 12, 15])
        measured = effort.measure(*problem, width=widths, **setting)
        op.plot(
            op.theory(*problem, width=features * theirs.psi1.values[:-2], **setting),
            measured,
            x="alpha_p",
            y="test",
            ax=panel,
        )
        numbers |= {f"theory-{penalty:g}": theirs, f"measured-{penalty:g}": measured}
        claims += double_descent("Mei, random features", theirs.risk, f"Random features at λ = {penalty:g}")
        formula = agrees(measured, op.theory(*problem, width=widths, **setting), "test", 40 / effort.samples)
        claims.append(Claim("Mei, theorem", f"At λ = {penalty:g} the risk is ‖β₁‖²·B + τ²·V.", formula))
    return Reproduction(figure, numbers, claims)
