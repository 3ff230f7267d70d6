"""Early stopping removes the peak.

ReLU features are trained by gradient flow from zero, with no ridge, on the teacher of Rocks and Mehta's Fig. 3. The
peak comes from the weakest directions, which are learned last, so it takes a long time to grow.
"""

import numpy as np

import overparam as op
from overparam.papers.agreement import LIMIT_TERM, follows
from overparam.papers.checks import falls, own, peaks_at_threshold
from overparam.papers.reproduction import Effort, Reproduction, on_log_axes, panels, unit_teacher

_TIMES = [1, 10, 100, 1e5]


def make(effort: Effort) -> Reproduction:
    problem, sizes = (
        (op.RandomFeatures("relu"), unit_teacher()),
        {"samples": effort.samples, "features": effort.samples // 4},
    )
    times = np.geomspace(0.1, 1e6, 22 if effort.quick else 57)
    plane = op.theory(*problem, **sizes, width=effort.fine_sizes(25 if effort.quick else 97), training_time=times)
    exact = op.theory(*problem, **sizes, width=plane.width.values, training_time=_TIMES)
    measured = effort.measure(*problem, **sizes, width=effort.sizes(), training_time=_TIMES, rounds=6)

    figure, axes = panels(["(a) Test error, from theory", "(b) Test error", "(c) Variance"])
    op.plot(plane, x=("width", "training_time"), y="test", ax=axes[0])
    best = plane.training_time[plane.test.argmin("training_time")].where(
        plane.test.argmin("training_time") < len(times) - 1
    )
    axes[0].plot(plane.width, best, color="#E69F00", label="the best time to stop")
    axes[0].legend(loc="lower right", fontsize=8)
    op.plot(exact, measured, x="width", y=["test", "variance"], ax=axes[1:])
    on_log_axes(axes[1:], 0.01, 30)

    there = op.theory(*problem, **sizes, width=measured.width.values, training_time=_TIMES)
    claims = [
        own("Trained for long, the error peaks at the threshold.", peaks_at_threshold(plane.test[:, -1])),
        own("Stopped at the best time, it only falls with width.", falls(plane.test.min("training_time"))),
        own(
            "Where it is ok, the limit's test error follows the measurement.",
            follows(measured, there, ["test"], LIMIT_TERM),
        ),
    ]
    return Reproduction(figure, {"plane": plane, "theory": exact, "measured": measured}, claims)
