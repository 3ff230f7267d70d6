"""Linear regression (Rocks and Mehta, Fig. 2).

Errors, bias, variance and the smallest non-zero eigenvalue of XᵀX, in theory and measured, and the spectrum at three
sizes. Linear teacher, signal 10 times the noise, ridge 10⁻⁶; the labels have variance 1.
"""

import overparam as op
from overparam.papers.checks import Claim, above_threshold, agrees, below_threshold, falls, least_at, rises, within
from overparam.papers.reproduction import Effort, Reproduction, panels, unit_teacher

SOURCE = "Rocks and Mehta, I.3"


def make(effort: Effort) -> Reproduction:
    problem = (op.Linear(), unit_teacher())
    setting = {"samples": effort.samples, "ridge": 1e-6, "include": "weakest_direction"}
    exact = op.theory(*problem, features=effort.fine_sizes(), **setting)
    measured = effort.measure(*problem, features=effort.sizes(), **setting)
    numbers = {"theory": exact, "measured": measured}

    titles = (
        "(a) Errors",
        "(b) Bias and variance",
        "(c) Smallest eigenvalue",
        "(i) αf = 1/8",
        "(ii) αf = 1",
        "(iii) αf = 8",
    )
    figure, axes = panels(2, 3, *titles)
    for panel, y in zip(axes, (["train", "test"], ["bias2", "variance"], "smallest_eigenvalue"), strict=False):
        op.plot(exact, measured, x="alpha_f", y=y, ax=panel)
    for panel, features in zip(axes[3:], effort.sizes(1 / 8, 1, 8), strict=True):
        sizes = {"samples": effort.samples, "features": features}
        numbers[f"spectrum-{features}"] = law = op.spectrum(*problem, **sizes)
        op.plot(law, *effort.fits(*problem, **sizes), ax=panel)

    under, over = below_threshold(exact), above_threshold(exact)
    at_points = op.theory(*problem, features=effort.sizes(), **setting)
    claims = [
        Claim(
            SOURCE,
            "Linear regression's errors follow the analytic expressions.",
            agrees(measured, at_points, "test", 16 / effort.samples),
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
