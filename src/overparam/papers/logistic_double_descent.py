"""Double descent with the logistic loss.

ReLU features with the ridge 10⁻⁴ classify the sign of a noisy linear teacher. The threshold is where the training set
becomes separable, at well under half as many features as samples. The split is that of the log loss, about the mean
logit (Heskes, 1998; Pfau, 2013).
"""

import numpy as np

import overparam as op
from overparam.papers.agreement import LIMIT_TERM, follows
from overparam.papers.checks import above_threshold, below_threshold, own, peaks_at_threshold, within
from overparam.papers.reproduction import Effort, Reproduction, panels


def make(effort: Effort) -> Reproduction:
    problem = op.RandomFeatures("relu", loss="log"), op.Teacher(noise=0.1, labels="sign")
    sizes = {"samples": effort.samples, "features": effort.samples // 4, "ridge": 1e-4}
    exact = op.theory(*problem, **sizes, width=effort.fine_sizes(41 if effort.quick else 161) / 2)
    widths = effort.sizes(1 / 16, 1 / 8, 3 / 16, 1 / 4, 5 / 16, 3 / 8, 1 / 2, 3 / 4, 1, 2, 4)
    measured = effort.measure(*problem, 40, **sizes, width=widths)

    figure, axes = panels(["(a) Log loss", "(b) Bias and variance"], ["(c) Error rate", "(d) Separability"])
    for panel, y in zip(axes, (["train", "test"], ["bias2_plus_noise", "variance"], "error_rate"), strict=False):
        op.plot(exact, measured, y=y, ax=panel)
    op.plot(measured, y="separable", ax=axes[3])

    there, clear = op.theory(*problem, **sizes, width=widths), abs(np.log(measured.capacity / measured.samples)) > 0.3
    far = measured.where(clear, drop=True)
    claims = [
        own("The log loss peaks where the training set becomes separable.", peaks_at_threshold(exact.test)),
        own(
            "Training sets are separable past the theory's threshold, and not before it.",
            within(below_threshold(far).separable.rename("the share before it"), high=0.1)
            & within(above_threshold(far).separable.rename("the share past it"), low=0.9),
        ),
        own(
            "The theory of the logistic loss follows its measurement.",
            follows(measured, there, ["test", "error_rate"], LIMIT_TERM),
        ),
    ]
    return Reproduction(figure, {"theory": exact, "measured": measured}, claims)
