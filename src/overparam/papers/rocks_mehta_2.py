"""Linear regression (Rocks and Mehta, Fig. 2).

Errors, bias, variance and the smallest non-zero eigenvalue of XᵀX, in theory and measured, and the spectrum at three
sizes. Linear teacher, signal 10 times the noise, ridge 10⁻⁶; the labels have variance 1.
"""

import overparam as op
from overparam.papers.agreement import follows
from overparam.papers.checks import Claim, above_threshold, below_threshold, falls, least_at, rises, within
from overparam.papers.reproduction import Effort, Reproduction, panels, unit_teacher

SOURCE = "Rocks and Mehta, I.3"


def make(effort: Effort) -> Reproduction:
    problem = (op.Linear(), unit_teacher())
    setting = {"samples": effort.samples, "ridge": 1e-6}
    exact = op.theory(*problem, features=effort.fine_sizes(), **setting, include="weakest_direction")
    measured = effort.measure(*problem, features=effort.sizes(), **setting)
    edges = effort.measure(*problem, 3, features=effort.sizes()[::2], **setting, include="weakest_direction")
    numbers = {"theory": exact, "measured": measured, "eigenvalue": edges}

    figure, axes = panels(
        ["(a) Errors", "(b) Bias and variance", "(c) Smallest eigenvalue"],
        ["(i) αf = 1/8", "(ii) αf = 1", "(iii) αf = 8"],
    )
    op.plot(exact, measured, x="alpha_f", ax=axes[:2])
    op.plot(exact, edges, x="alpha_f", y="smallest_eigenvalue", ax=axes[2])
    for panel, features in zip(axes[3:], effort.sizes(1 / 8, 1, 8), strict=True):
        sizes = {"samples": effort.samples, "features": features}
        numbers[f"spectrum-{features}"] = law = op.spectrum(*problem, **sizes)
        op.plot(law, *effort.fits(*problem, **sizes), ax=panel)

    under, over = below_threshold(exact), above_threshold(exact)
    at_points = op.theory(*problem, features=effort.sizes(), **setting)
    claims = [
        Claim(
            SOURCE,
            "Linear regression's errors, bias and variance follow the analytic expressions.",
            follows(measured, at_points),
        ),
        Claim(
            SOURCE,
            "Below the threshold, linear regression's variance diverges while its bias stays constant.",
            rises(under.variance) & within(under.variance[-1], low=2) & within(under.bias2, high=1e-6),
        ),
        Claim(
            SOURCE,
            "Past the threshold, linear regression's error is not monotonic: variance falls and bias rises.",
            least_at(over.test, "inside") & falls(over.variance) & rises(over.bias2),
        ),
        Claim(
            SOURCE,
            "A student of the teacher's own form is biased if the samples do not span the inputs.",
            within(above_threshold(measured).bias2[-3:], low=0.1),
        ),
    ]
    return Reproduction(figure, numbers, claims)
