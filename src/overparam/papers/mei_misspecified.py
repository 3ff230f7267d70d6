"""The misspecified linear model (Mei's lecture, after Hastie, Montanari, Rosset and Tibshirani).

Ridgeless linear regression on the first columns of five times as many inputs as samples. The signal, 5 times the
noise, lies evenly in the first k columns: half as many as the samples, or all. The slides give no sizes.
"""

import overparam as op
from overparam.papers.checks import double_descent
from overparam.papers.reproduction import Effort, Reproduction, panels


def make(effort: Effort) -> Reproduction:
    setting = {"samples": effort.samples, "features": 5 * effort.samples}
    figure, axes = panels(["(a) Signal in samples/2 columns", "(b) Signal in all columns"])
    numbers, claims = {}, []
    for panel, used in zip(axes, effort.sizes(1 / 2, 5), strict=True):
        problem = (op.Linear(), op.Teacher(noise=0.2, coefficient_variances=lambda i, used=used: i <= used))
        exact = op.theory(*problem, width=range(effort.samples // 8, 5 * effort.samples + 1, 4), **setting)
        measured = effort.measure(*problem, 6, width=effort.sizes()[:-1], **setting)
        op.plot(exact, measured, x="alpha_p", y=["test", "bias2", "variance"], ax=panel)
        numbers |= {f"theory-{used}": exact, f"measured-{used}": measured}
        model = f"Linear regression with signal in {used} of {5 * effort.samples} columns"
        claims += double_descent("Mei, misspecified model", exact.test, model, is_asked=True)
    return Reproduction(figure, numbers, claims)
