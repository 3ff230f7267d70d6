"""An ensemble removes the peak.

ReLU features at αf = 1/4, with a linear teacher, noise 0.1 and ridge 10⁻³: one fit, and the means of 4, 16 and a
million with their own random weights. The peak is variance that is due to the weights, so it falls as 1 over the
members. Lines are the theory at these sizes.
"""

import overparam as op
from overparam.papers.agreement import follows
from overparam.papers.checks import own, peaks_at_threshold
from overparam.papers.reproduction import Effort, Reproduction, on_log_axes, panels


def make(effort: Effort) -> Reproduction:
    samples, teacher = effort.samples // 2, op.Teacher()
    setting = {"samples": samples, "features": samples // 4, "ridge": 1e-3}
    fine, widths = effort.fine_sizes() / 2, effort.sizes(1 / 16, 1 / 8, 1 / 4, 3 / 8, 3 / 4, 3 / 2, 4)
    students = {members: op.Ensemble(op.RandomFeatures("relu"), members) for members in (1, 4, 16, 10**6)}
    exact = {members: op.theory(one, teacher, **setting, width=fine, finite=True) for members, one in students.items()}
    measured = {
        members: effort.measure(students[members], teacher, 10, **setting, width=widths) for members in (1, 4, 16)
    }

    figure, axes = panels(["(a) Test error", "(b) Variance"])
    op.plot(*exact.values(), *measured.values(), y=["test", "variance"], ax=axes)
    on_log_axes(axes, 0.01, 30)

    there = op.theory(students[16], teacher, **setting, width=widths, finite=True)
    claims = [
        own(
            "One fit peaks at the threshold, and the mean of very many does not.",
            peaks_at_threshold(exact[1].test) & ~peaks_at_threshold(exact[10**6].test),
        ),
        own(
            "The theory of an ensemble follows its measurement.",
            effort.at_full_size(lambda: follows(measured[16], there)),
        ),
    ]
    numbers = {
        f"{kind}-{members}": one
        for kind, by in (("theory", exact), ("measured", measured))
        for members, one in by.items()
    }
    return Reproduction(figure, numbers, claims)
