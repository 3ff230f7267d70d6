"""The learning curve of an RBF kernel.

Length 1 and ridge 0.05, on 15 inputs, with a ReLU teacher and noise 0.05. The kernel learns the teacher's linear part
first, and its quadratic part once the samples pass about 15²/2. The limit never learns the second, and so levels off.
"""

import numpy as np

import overparam as op
from overparam.papers.agreement import follows
from overparam.papers.checks import falls, own, within
from overparam.papers.reproduction import Effort, Reproduction, panels


def make(effort: Effort) -> Reproduction:
    problem, setting = (op.Kernel("rbf"), op.Teacher("relu", noise=0.05)), {"features": 15, "ridge": 0.05}
    samples = op.geomspace(8, 1024, 8)
    limit, exact = (
        op.theory(*problem, **setting, samples=np.geomspace(6, 4000, 150), finite=on) for on in (False, True)
    )
    measured = effort.measure(*problem, **setting, samples=samples)

    figure, axes = panels(["(a) Errors", "(b) Bias and variance"])
    op.plot(limit, exact, measured, ax=axes)

    nonlinear = op.Activation("relu").nonlinearity
    there = op.theory(*problem, **setting, samples=samples, finite=True)
    left = [
        (result.bias2[-1] / nonlinear).rename(f"the last {name} bias², over the teacher's nonlinear power,")
        for name, result in (("measured", measured), ("limiting", limit))
    ]
    claims = [
        own(
            "The finite theory gives an RBF kernel's learning curve.",
            follows(measured, there) & falls(exact.test),
        ),
        own(
            "The kernel learns most of what the limit calls unlearnable.",
            within(left[0], high=0.5) & within(left[1], low=1),
        ),
    ]
    return Reproduction(figure, {"limit": limit, "finite": exact, "measured": measured}, claims)
