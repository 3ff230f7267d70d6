"""The risk of random features (Mei's lecture, after Mei and Montanari).

ReLU features on spheres at ψ₂ = 3, with their λ = 0+ and 3·10⁻⁴, and ‖β₁‖² = 1. The slides give no noise level: here
τ² is 0, which shows B alone, and 1/2. The test error is the risk plus τ².
"""

import numpy as np
import xarray as xr

import overparam as op
from overparam.papers.agreement import finite_size_gap, follows
from overparam.papers.checks import Claim, double_descent
from overparam.papers.reproduction import Effort, Reproduction, panels

NOISES = [0, 0.5]


def make(effort: Effort) -> Reproduction:
    problem, features = (op.RandomFeatures("relu"), op.Teacher(noise=NOISES, inputs="sphere")), effort.samples // 3
    figure, axes = panels(["(a) λ = 0+", "(b) λ = 3·10⁻⁴"])
    numbers, claims = {}, []
    for panel, penalty in zip(axes, (0, 3e-4), strict=True):
        theirs = op.mei_montanari(psi1=[*np.arange(1, 301) / 20, 100, np.inf], psi2=3, penalty=penalty)
        setting = {"samples": 3 * features, "features": features, "ridge": theirs.ridge.item()}
        # Without a penalty the peak is infinite, so the nearest points are beside it.
        widths = np.rint(features * np.array([1, 2, *([3] if penalty else [2.75, 3.25]), 4, 6, 10, 15])).astype(int)
        measured = effort.measure(*problem, width=widths, **setting)
        exact = op.theory(*problem, width=features * theirs.psi1.values[:-2], **setting)
        op.plot(exact, measured, x="alpha_p", y="test", ax=panel)
        panel.set(xscale="linear", xlim=(0, 5.1))
        numbers |= {f"theory-{penalty:g}": theirs, f"measured-{penalty:g}": measured}
        claims += double_descent("Mei, random features", theirs.risk, f"Random features at λ = {penalty:g}")

        terms = op.mei_montanari(psi1=xr.DataArray(widths / features, dims="width"), psi2=3, penalty=penalty)
        gap = finite_size_gap(*problem, width=widths, **setting).test
        expected = (gap + terms.B.variable + gap.noise * (terms.V.variable + 1)).drop_vars("status", errors="ignore")
        clean, noisy = (
            follows(measured.sel(noise=one), expected.sel(noise=one).to_dataset(name="test"), ["test"])
            for one in NOISES
        )
        statement = f"At λ = {penalty:g} the risk is ‖β₁‖²·B + τ²·V, without noise and with it, through the peak."
        claims.append(Claim("Mei, theorem", statement, clean & noisy))
    return Reproduction(figure, numbers, claims)
