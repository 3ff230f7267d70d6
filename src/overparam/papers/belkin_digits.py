"""Random features on handwritten digits (after Belkin, Hsu, Ma and Mandal, in Mei's lecture).

Ridgeless ReLU features fitted to one-hot labels: the squared error, the share of digits misread, and the weights'
squared norm. The images are scikit-learn's 8 × 8 digits, or MNIST on request.
"""

import overparam as op
from overparam.papers.checks import double_descent
from overparam.papers.reproduction import Effort, Reproduction, panels


def make(effort: Effort) -> Reproduction:
    widths = [*effort.sizes(1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 7 / 8, 1, 9 / 8, 5 / 4, 3 / 2, 2, 4, 8, 16)]
    result = effort.measure(
        op.RandomFeatures("relu"), op.Data.example(effort.images), samples=effort.samples, width=widths
    )
    figure, axes = panels(1, 3, "(a) Squared error", "(b) Error rate", "(c) Weight norm")
    for panel, y in zip(axes, (["train", "test"], "error_rate", "weight_norm2"), strict=True):
        op.plot(result, y=y, ax=panel)
    claims = double_descent("Mei, double descent", result.test, f"Random features on {effort.images}")
    return Reproduction(figure, {"measured": result}, claims)
