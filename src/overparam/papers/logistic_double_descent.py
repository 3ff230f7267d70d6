"""Double descent with the logistic loss.

ReLU features with the ridge 10⁻⁴ classify the sign of a noisy linear teacher. The threshold is where the training set
becomes separable, at well under half as many features as samples. The split is that of the log loss, about the mean
logit (Heskes, 1998; Pfau, 2013).
"""

import numpy as np

import overparam as op
from overparam.papers.checks import Claim, above_threshold, agrees, below_threshold, peaks_at_threshold, within
from overparam.papers.reproduction import OWN, Effort, Reproduction, panels

_ALLOWANCE = 0.05  # for the limit, at these sizes


def make(effort: Effort) -> Reproduction:
    problem = op.RandomFeatures("relu", loss="log"), op.Teacher(noise=0.1, labels="sign")
    sizes = {"samples": effort.samples, "features": effort.samples // 4, "ridge": 1e-4}
    exact = op.theory(*problem, **sizes, width=effort.fine_sizes(41 if effort.quick else 161) / 2)
    widths = effort.sizes(1 / 16, 1 / 8, 3 / 16, 1 / 4, 5 / 16, 3 / 8, 1 / 2, 3 / 4, 1, 2, 4)
    measured = effort.measure(*problem, **sizes, width=widths)

    footer = (
        "Lines: theory. Points: measured, ± 2 standard errors. Dashed upright line: where the rows become separable."
    )
    figure, axes = panels(
        2, 2, "(a) Log loss", "(b) Bias and variance", "(c) Error rate", "(d) Separability", footer=footer
    )
    for panel, y in zip(axes, (["train", "test"], ["bias2_plus_noise", "variance"], "error_rate"), strict=False):
        op.plot(exact, measured, y=y, ax=panel)
    op.plot(measured, y="separable", ax=axes[3])

    there, clear = op.theory(*problem, **sizes, width=widths), abs(np.log(measured.capacity / measured.samples)) > 0.3
    is_ok, far = there.status == "ok", measured.where(clear, drop=True)
    claims = [
        Claim(OWN, "The log loss peaks where the training set becomes separable.", peaks_at_threshold(exact.test)),
        Claim(
            OWN,
            "Training sets are separable past the theory's threshold, and not before it.",
            within(below_threshold(far).separable.rename("the share before it"), high=0.1)
            & within(above_threshold(far).separable.rename("the share past it"), low=0.9),
        ),
        Claim(
            OWN,
            "The theory of the logistic loss follows its measurement.",
            agrees(measured.isel(width=is_ok), there.isel(width=is_ok), "test", _ALLOWANCE)
            & agrees(measured, there, "error_rate", _ALLOWANCE),
        ),
    ]
    return Reproduction(figure, {"theory": exact, "measured": measured}, claims)
