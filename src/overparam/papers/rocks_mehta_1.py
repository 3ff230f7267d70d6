"""Double descent (Rocks and Mehta, Fig. 1a-b).

Measured training and test errors of linear regression, and of ReLU features with a quarter as many inputs as
samples. Linear teacher, signal 10 times the noise, ridge 10⁻⁶; the labels have variance 1.
"""

import overparam as op
from overparam.papers.checks import Claim, interpolates, peaks_at_threshold
from overparam.papers.reproduction import Effort, Reproduction, panels, unit_teacher


def make(effort: Effort) -> Reproduction:
    setting = {"samples": effort.samples, "ridge": 1e-6}
    sizes = sorted([*effort.sizes(), effort.samples])
    linear = effort.measure(op.Linear(), unit_teacher(), features=sizes, **setting)
    relu = effort.measure(
        op.RandomFeatures("relu"), unit_teacher(), features=effort.samples // 4, width=sizes, **setting
    )

    figure, (a, b) = panels(1, 2, "(a) Linear regression", "(b) Random nonlinear features")
    op.plot(linear, x="alpha_p", y=["train", "test"], ax=a)
    op.plot(relu, x="alpha_p", y=["train", "test"], ax=b)
    claims = [
        Claim(
            "Rocks and Mehta, I.3",
            f"{model} passes, at the threshold, into a regime with no training error.",
            interpolates(result) & peaks_at_threshold(result.test),
        )
        for model, result in (("Linear regression", linear), ("The random-features model", relu))
    ]
    return Reproduction(figure, {"linear": linear, "relu": relu}, claims)
