"""Random nonlinear features (Rocks and Mehta, Fig. 3).

Errors, bias and variance of ReLU features against width at αf = 1/4, the same over both ratios, the smallest non-zero
eigenvalue of ZᵀZ, and three spectra at αf = 1/4. Linear teacher, signal 10 times the noise, ridge 10⁻⁶; the labels
have variance 1.
"""

import xarray as xr

import overparam as op
from overparam.papers.agreement import follows, limit_at_these_sizes
from overparam.papers.checks import Claim, above_threshold, below_threshold, falls, rises, within
from overparam.papers.reproduction import Effort, Reproduction, panels, unit_teacher

SOURCE = "Rocks and Mehta, I.3"
NOTE = (
    "In (iii) the sampled lower bulk is wider than the law, which takes ReLU's nonlinear part for independent noise. "
    "Most of that part lies in only features²/2 quadratic terms. The gap closes as all the sizes grow."
)


def make(effort: Effort) -> Reproduction:
    problem, features = (op.RandomFeatures("relu"), unit_teacher()), effort.samples // 4
    setting = {"samples": effort.samples, "ridge": 1e-6}
    exact = op.theory(*problem, features=features, width=effort.fine_sizes(), **setting)
    measured = effort.measure(*problem, features=features, width=effort.sizes(), **setting)
    plane = op.theory(
        *problem, features=effort.fine_sizes(61), width=effort.fine_sizes(61), include="weakest_direction", **setting
    )
    numbers = {"theory": exact, "measured": measured, "plane": plane}

    maps = {"train": "(c) Training error", "test": "(d) Test error", "bias2": "(e) Bias²", "variance": "(f) Variance"}
    maps["smallest_eigenvalue"] = "(g) Smallest eigenvalue"
    titles = list(maps.values())
    spectra = ("(i) αp = 1/8", "(ii) αp = 1", "(iii) αp = 8")
    figure, axes = panels(["(a) Errors", "(b) Bias and variance"], titles[:3], titles[3:], spectra)
    op.plot(exact, measured, x="alpha_p", ax=axes[:2])
    op.plot(plane, x=("alpha_p", "alpha_f"), y=list(maps), ax=axes[2:7])
    for panel, width in zip(axes[7:], effort.sizes(1 / 8, 1, 8), strict=True):
        sizes = {"samples": effort.samples, "features": features, "width": width}
        numbers[f"spectrum-{width}"] = law = op.spectrum(*problem, **sizes)
        op.plot(law, *effort.fits(*problem, **sizes), ax=panel)

    under, over = below_threshold(exact), above_threshold(exact)
    at_points = limit_at_these_sizes(*problem, features=features, width=effort.sizes(), **setting)
    growing = xr.DataArray(effort.fine_sizes()[121:], dims="width")
    together = op.theory(*problem, features=growing, width=growing, **setting)
    claims = [
        Claim(
            SOURCE,
            "The errors, bias and variance of random features follow the analytic expressions, as their sizes allow.",
            follows(measured, at_points),
        ),
        Claim(
            SOURCE,
            "Below the threshold, random features trade bias for a variance that diverges.",
            falls(under.bias2) & rises(under.variance) & within(under.variance[-1], low=2),
        ),
        Claim(
            SOURCE,
            "Past the threshold, the error, bias and variance of random features all fall, with no ridge to help.",
            falls(over.test) & falls(over.bias2) & falls(over.variance),
        ),
        Claim(
            SOURCE,
            "Past the threshold, bias falls if the inputs stay as many, and rises if they grow with the width.",
            falls(over.bias2) & rises(together.bias2),
        ),
    ]
    return Reproduction(figure, numbers, claims, NOTE)
