"""Double descent in a linearised network (Mei's lecture).

The two-layer ReLU tangent model, ridge 10⁻⁶. Its threshold is at a few hidden units, since each brings a weight for
every input; the theory is for many more parameters than samples. Chosen here: spheres, αf = 1/8, noise 0.1.
"""

import overparam as op
from overparam.papers.checks import Claim, above_threshold, falls, peaks_at_threshold
from overparam.papers.reproduction import Effort, Reproduction, panels


def make(effort: Effort) -> Reproduction:
    problem = (op.NeuralTangent("relu"), op.Teacher(inputs="sphere"))
    sizes = {"samples": effort.samples, "features": effort.samples // 8}
    exact = op.theory(*problem, **sizes, width=op.geomspace(2, 1024, 100), ridge=1e-6)
    measured = effort.measure(*problem, **sizes, width=[2, 3, 4, 6, 7, 8, 9, 10, 12, 16, 32, 64, 256, 1024], ridge=1e-6)

    figure, axes = panels(1, 2, "(a) Errors", "(b) Bias and variance")
    op.plot(exact, measured, ax=axes)
    source = "Mei, conclusion"
    claims = [
        Claim(source, "Double descent appears in linearised networks too.", peaks_at_threshold(measured.test)),
        Claim(
            source,
            "The number of parameters does not control the test error: past the threshold, more of them lower it.",
            falls(above_threshold(measured).test),
        ),
    ]
    return Reproduction(figure, {"theory": exact, "measured": measured}, claims)
