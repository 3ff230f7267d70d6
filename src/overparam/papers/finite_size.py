"""The limit, the finite theory and measurement.

ReLU features on 40 inputs and 400 samples, with a linear teacher, noise 0.1 and ridge 10⁻³. So many samples begin to
learn the features' 820 quadratic terms, which the limit takes for noise. It therefore misses most of a wide model's
variance.
"""

import overparam as op
from overparam.papers.agreement import follows
from overparam.papers.checks import own, within
from overparam.papers.reproduction import Effort, Reproduction, on_log_axes, panels


def make(effort: Effort) -> Reproduction:
    problem, setting = (op.RandomFeatures("relu"), op.Teacher()), {"samples": 400, "features": 40, "ridge": 1e-3}
    widths = [25, 50, 100, 200, 300, 550, 800, 1600, 4000]
    limit, exact = (
        op.theory(*problem, **setting, width=op.geomspace(25, 4000, 200), finite=on) for on in (False, True)
    )
    measured = effort.measure(*problem, **setting, width=widths)

    figure, axes = panels(["(a) Test error", "(b) Bias²", "(c) Variance"])
    op.plot(limit, exact, measured, y=["test", "bias2", "variance"], ax=axes)
    on_log_axes(axes, 1e-3, 3)

    limit_there, exact_there = (op.theory(*problem, **setting, width=widths, finite=on) for on in (False, True))
    missed = (
        (limit_there.variance / measured.variance).sel(width=[4000]).rename("the limit's variance over the measured")
    )
    miss = (
        abs(limit_there.test / measured.test - 1).where(limit_there.status == "ok", 0).rename("its miss where it is ok")
    )
    claims = [
        own("The finite theory follows the measurement.", follows(measured, exact_there)),
        own(
            "The limit has under half of a wide model's variance, and says so.",
            within(missed, high=0.5) & within(miss, high=0.1),
        ),
    ]
    return Reproduction(figure, {"limit": limit, "finite": exact, "measured": measured}, claims)
