"""Biased models read signal as noise (Rocks and Mehta, Fig. 5).

The bias and variance of linear regression on a tanh teacher, by the part of the labels that they come from, and the
labels along the weakest direction at the threshold, for four teachers. Signal 10 times the noise, ridge 10⁻⁶; the
labels have variance 1.
"""

import overparam as op
from overparam.papers.checks import Claim, below_threshold, peaks_at_threshold, within
from overparam.papers.reproduction import Effort, Reproduction, panels, scatter_numbers, unit_teacher

NOTE = (
    "(c) to (f) have the ridge 10⁻⁶ too. The weakest eigenvalue can be as small as that, so the ridge shrinks the "
    "learned slope, even in (d)."
)

TEACHERS = {
    "(c) Linear teacher, with noise": ("linear", True),
    "(d) Linear teacher, no noise": ("linear", False),
    "(e) tanh teacher, with noise": ("tanh", True),
    "(f) tanh teacher, no noise": ("tanh", False),
}


def make(effort: Effort) -> Reproduction:
    student, setting = op.Linear(), {"samples": effort.samples, "ridge": 1e-6}
    exact = op.theory(student, unit_teacher("tanh"), features=effort.fine_sizes(), include="label_parts", **setting)
    measured = effort.measure(
        student, unit_teacher("tanh"), 6, features=effort.sizes(), include="label_parts", **setting
    )
    numbers = {"theory": exact, "measured": measured}

    figure, axes = panels(["(a) Bias²", "(b) Variance"], list(TEACHERS)[:2], list(TEACHERS)[2:])
    parts = ["", "_from_linear", "_from_unlearnable", "_from_noise"]
    op.plot(exact, measured, x="alpha_f", y=[f"bias2{part}" for part in parts[:3]], ax=axes[0])
    op.plot(exact, measured, x="alpha_f", y=[f"variance{part}" for part in parts], ax=axes[1])
    for panel, (title, teacher) in zip(axes[2:], TEACHERS.items(), strict=True):
        fitted = op.fit(student, unit_teacher(*teacher), **setting, features=effort.samples, seed=effort.seed)
        op.plot(fitted.weakest_direction, ax=panel)
        numbers[f"scatter-{title[1]}"] = scatter_numbers(fitted.weakest_direction)

    claims = [
        Claim(
            "Rocks and Mehta, I.3",
            "A student that cannot express the teacher is biased however many samples it has.",
            within(below_threshold(measured).bias2_from_unlearnable, low=0.03),
        ),
        Claim(
            "Rocks and Mehta, I.3",
            "A biased model overfits even without noise: what it cannot learn acts as noise.",
            peaks_at_threshold(measured.variance_from_unlearnable),
        ),
    ]
    return Reproduction(figure, numbers, claims, NOTE)
