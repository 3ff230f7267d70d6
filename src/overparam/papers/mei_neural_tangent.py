"""Double descent in a linearised network (Mei's lecture).

The two-layer ReLU tangent model, ridge 10⁻⁶. Its threshold is at a few hidden units, since each brings a weight for
every input; the theory is for many more parameters than samples. Chosen here: spheres, αf = 1/8, noise 0.1.
"""

import numpy as np
import xarray as xr

import overparam as op
from overparam.papers.agreement import ERRORS, finite_size_gap, follows
from overparam.papers.checks import Claim, above_threshold, falls, peaks_at_threshold
from overparam.papers.reproduction import Effort, Reproduction, panels

NOTE = (
    "The limit holds only for many hidden units, and takes the quadratic terms for noise, so it runs low in variance."
)


def make(effort: Effort) -> Reproduction:
    problem = (op.NeuralTangent("relu"), op.Teacher(inputs="sphere"))
    sizes = {"samples": effort.samples, "features": effort.samples // 8}
    exact = op.theory(*problem, **sizes, width=op.geomspace(64, 1024, 60), ridge=1e-6)
    measured = effort.measure(
        *problem, 6, **sizes, width=[2, 3, 4, 6, 7, 8, 9, 10, 12, 16, 32, 64, 256, 1024], ridge=1e-6
    )

    figure, axes = panels(["(a) Errors", "(b) Bias and variance"])
    endless = effort.measure(*problem, **sizes, width=[np.inf], ridge=1e-6)
    kernel = op.theory(*problem, **sizes, width=[np.inf], ridge=1e-6, finite=True)
    op.plot(exact, kernel, measured, ax=axes)
    wide, gap = measured.sel(width=[256, 1024]), finite_size_gap(*problem, **sizes, width=np.inf, ridge=1e-6)
    limit = op.theory(*problem, **sizes, width=wide.width.values, ridge=1e-6)
    expected = xr.Dataset({"test": limit.test.variable + gap.test.variable})
    source = "Mei, conclusion"
    claims = [
        Claim(
            source,
            "Far past the threshold, and at infinite width, its errors are those of the theory.",
            follows(endless, kernel, ERRORS[1:]) & follows(wide, expected, ["test"]),
        ),
        Claim(source, "Double descent appears in linearised networks too.", peaks_at_threshold(measured.test)),
        Claim(
            source,
            "The number of parameters does not control the test error: past the threshold, more of them lower it.",
            falls(above_threshold(measured).test),
        ),
    ]
    return Reproduction(figure, {"theory": exact, "measured": measured, "kernel": endless}, claims, NOTE)
