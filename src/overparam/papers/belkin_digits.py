"""Random features on handwritten digits (after Belkin, Hsu, Ma and Mandal, in Mei's lecture).

Ridgeless ReLU features fitted to one-hot labels: the squared error, the share of digits misread, and the weights'
squared norm, which the slides offer as the true measure of complexity. The images are scikit-learn's 8 × 8 digits, or
MNIST on request.
"""

import overparam as op
from overparam.papers.checks import Claim, above_threshold, below_threshold, double_descent, falls, peaks_at_threshold
from overparam.papers.reproduction import Effort, Reproduction, panels
from overparam.plots.style import COLOURS


def make(effort: Effort) -> Reproduction:
    widths = [*effort.sizes(1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 7 / 8, 1, 9 / 8, 5 / 4, 3 / 2, 2, 4, 8, 16)]
    result = effort.measure(
        op.RandomFeatures("relu"), op.Data.example(effort.images), samples=effort.samples, width=widths
    )
    figure, axes = panels(["(a) Squared error", "(b) Error rate"], ["(c) Weight norm", "(d) Error against norm"])
    for panel, y in zip(axes, (["train", "test"], "error_rate", "weight_norm2"), strict=False):
        op.plot(result, y=y, ax=panel)
    for side, name, colour in ((below_threshold, "before", COLOURS[0]), (above_threshold, "past", COLOURS[1])):
        axes[3].loglog(side(result).weight_norm2, side(result).test, "o-", color=colour, label=f"{name} the threshold")
    axes[3].set(xlabel="‖w‖²", ylabel="test error")
    axes[3].legend(frameon=False)
    axes[3].spines[["top", "right"]].set_visible(False)

    wide = above_threshold(result)
    claims = [
        *double_descent("Mei, double descent", result.test, f"Random features on {effort.images}"),
        Claim(
            "Mei, partial explanations",
            "A norm of the weights measures complexity, and their number does not: it peaks and falls with the error.",
            peaks_at_threshold(result.weight_norm2) & falls(wide.weight_norm2) & falls(wide.test),
        ),
    ]
    return Reproduction(figure, {"measured": result}, claims)
