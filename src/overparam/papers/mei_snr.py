"""The risk against width at high and low signal-to-noise (Mei's lecture).

ReLU features at ψ₂ = 10 with ‖β₁‖² = 1, for signal-to-noise 5 and 1/5; the penalties are chosen here. The third
panel is a setting in which the best width is finite, against the slides' claim.
"""

import numpy as np

import overparam as op
from overparam.papers.checks import Claim, least_at
from overparam.papers.reproduction import Effort, Reproduction, panels

PENALTIES = [0, 1e-4, 1e-3, 1e-2, 1e-1]
SETTINGS = {
    "(a) ψ₂ = 10, signal-to-noise 5": (10, 0.2, PENALTIES),
    "(b) ψ₂ = 10, signal-to-noise 1/5": (10, 5, PENALTIES),
    "(c) ψ₂ = 3, signal-to-noise 1/5, λ = 10⁻³": (3, 5, [1e-3]),
}


def make(effort: Effort) -> Reproduction:
    figure, axes = panels([*SETTINGS])
    numbers, claims = {}, []
    for panel, (title, (psi2, noise, penalties)) in zip(axes, SETTINGS.items(), strict=True):
        result = op.mei_montanari([*psi2 * np.geomspace(0.01, 100, 241), np.inf], psi2, penalties, noise=noise)
        op.plot(result, x="psi1", y="risk", ax=panel)
        numbers[title[1]] = result
        findings = [least_at(result.risk.sel(penalty=penalty), "end") for penalty in penalties]
        worst = min(findings, key=lambda finding: bool(finding.holds))
        statement = f"For any λ the least risk is at infinite width, for {title[4:]}."
        claims.append(Claim("Mei, further insights", statement, worst))
    return Reproduction(figure, numbers, claims)
