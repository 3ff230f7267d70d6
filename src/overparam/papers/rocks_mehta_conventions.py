"""The rival definitions of bias (Rocks and Mehta, Sec. V.6).

One test error, split three ways, for ReLU features at αf = 1/4: averaging fits over training sets (the standard),
over the noise alone (fixed design), and over the random weights too (ensemble). Linear teacher, signal 10 times the
noise, ridge 10⁻⁶.
"""

import overparam as op
from overparam.papers.checks import Claim, above_threshold, falls, peaks_at_threshold, within
from overparam.papers.reproduction import Effort, Reproduction, panels, unit_teacher


def make(effort: Effort) -> Reproduction:
    problem = (op.RandomFeatures("relu"), unit_teacher())
    setting = {
        "samples": effort.samples,
        "features": effort.samples // 4,
        "ridge": 1e-6,
        "include": ["conventions", "anova"],
    }
    exact = op.theory(*problem, width=effort.fine_sizes(), **setting)
    measured = effort.measure(*problem, 4, width=effort.sizes(), **setting)

    figure, axes = panels(
        ["(a) Standard", "(b) Fixed design"], ["(c) Ensemble", "(d) The ensemble's variance, by source"]
    )
    for panel, suffix in zip(axes, ("", "_fixed_design", "_ensemble"), strict=False):
        op.plot(exact, measured, x="alpha_p", y=[f"bias2{suffix}", f"variance{suffix}"], ax=panel)
    op.plot(exact, measured, x="alpha_p", y="anova", ax=axes[3])

    ensemble = above_threshold(exact).bias2_ensemble
    claim = Claim(
        "Rocks and Mehta, I.3",
        "Only the standard bias always falls with width: the fixed-design one diverges, and the ensemble's stalls.",
        falls(exact.bias2)
        & peaks_at_threshold(exact.bias2_fixed_design)
        & within(
            (ensemble[-1] / ensemble[0]).rename("the ensemble's, widest over narrowest past the threshold,"), 0.99, 1.01
        ),
    )
    return Reproduction(figure, {"theory": exact, "measured": measured}, [claim])
