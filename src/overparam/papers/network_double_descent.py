"""Double descent in trained networks (after the opening experiments of Mei's lecture).

One hidden layer of ReLU units, trained on one-hot digits by full-batch Adam with no ridge. A network has ten labels to
fit for each row, so the dashed line is where its parameters number ten times the samples. The training error is taken
to vanish under 5% of the labels' variance. Chosen here: 200 samples, learning rate 0.03, 3,000 steps.
"""

import overparam as op
from overparam.networks import Network
from overparam.papers.checks import Claim, least_at, peaks_at_threshold, within
from overparam.papers.reproduction import Effort, Reproduction, panels


def make(effort: Effort) -> Reproduction:
    data, (samples, steps) = op.Data.example(effort.images), (60, 400) if effort.quick else (200, 3000)
    crossing = samples * 10 / (data.features + 11)
    widths = sorted({max(1, round(crossing * ratio)) for ratio in (0.1, 0.2, 0.35, 0.5, 0.7, 1, 1.4, 2, 3, 5, 10)})
    student = Network(learning_rate=0.03, steps=steps)
    result = effort.measure(student, data, samples=samples, width=widths, rounds=2 if effort.quick else 4)

    figure, axes = panels(2, 2, "(a) Squared error", "(b) Bias and variance", "(c) Error rate", "(d) Weight norm")
    for panel, y in zip(
        axes, (["train", "test"], ["bias2_plus_noise", "variance"], "error_rate", "weight_norm2"), strict=True
    ):
        op.plot(result, y=y, ax=panel)
    vanishes = result.width[int((result.train < 0.05 * result.baseline).values.argmax())].item()
    source = "Mei, opening experiments"
    claims = [
        Claim(
            source, "A network's error peaks where it has a parameter for each label.", peaks_at_threshold(result.test)
        ),
        Claim(
            source,
            "A network's error peaks where its training error vanishes.",
            peaks_at_threshold(result.test.assign_coords(capacity=samples * result.width / vanishes)),
        ),
        Claim(
            source,
            "Networks far wider than they need be fit their training rows, and generalise best.",
            within(result.train[-1] / result.baseline[-1].item(), high=0.01) & least_at(result.test, "end"),
        ),
    ]
    return Reproduction(figure, {"measured": result}, claims)
