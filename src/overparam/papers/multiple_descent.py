"""Multiple descent in the samples.

Infinitely wide softplus features on a sphere in 32 dimensions, with a linear teacher, noise 0.5 and no ridge. The
variance peaks each time the samples just suffice to fit one degree more: near the 33 terms of degree 1 at most, and
near the 560 of degree 2 at most. The limit has only the first peak.
"""

import numpy as np

import overparam as op
from overparam.papers.agreement import ERRORS, follows
from overparam.papers.checks import own, peaks_near
from overparam.papers.reproduction import Effort, Reproduction, on_log_axes, panels

FEATURES = 32


def make(effort: Effort) -> Reproduction:
    problem = (op.RandomFeatures("softplus"), op.Teacher(noise=0.5, inputs="sphere"))
    setting, samples = {"features": FEATURES, "width": np.inf}, [20, 33, 70, 150, 350, 560, 800, 1300]
    samples = samples[:-2] if effort.quick else samples
    limit, exact = (
        op.theory(*problem, **setting, samples=np.geomspace(20, 3000, 200), finite=on) for on in (False, True)
    )
    measured = effort.measure(*problem, 10, **setting, samples=samples)

    figure, axes = panels(["(a) Test error", "(b) Variance"])
    op.plot(limit, exact, measured, y=["test", "variance"], ax=axes)
    on_log_axes(axes, 0.03, 6)

    terms = [FEATURES + 1, FEATURES * (FEATURES + 3) / 2]
    there = op.theory(*problem, **setting, samples=samples, finite=True)
    claims = [
        own("The variance peaks once for each degree that is learned.", peaks_near(exact.variance, terms)),
        own("The limit has only the first of those peaks.", peaks_near(limit.variance, terms[:1])),
        own("The finite theory follows the measurement through both.", follows(measured, there, ERRORS[1:])),
    ]
    return Reproduction(figure, {"limit": limit, "finite": exact, "measured": measured}, claims)
