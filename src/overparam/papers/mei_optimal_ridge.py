"""The best penalty (Mei's lecture).

ReLU features at ψ₂ = 10 with signal 1: the test error against width without a ridge and with the best one, at
signal-to-noise 1; and the risk against their λ at signal-to-noise 5 and 1/10. The widths are chosen here.
"""

import numpy as np

import overparam as op
from overparam.papers.checks import Claim, falls, least_at
from overparam.papers.reproduction import Effort, Reproduction, panels


def make(effort: Effort) -> Reproduction:
    figure, axes = panels(["(a) Against width", "(b) Signal-to-noise 5", "(c) Signal-to-noise 1/10"])
    sizes = {"samples": 1, "features": 0.1, "width": np.geomspace(0.01, 100, 241)}
    tuned = op.theory(op.RandomFeatures("relu"), op.Teacher(noise=1), **sizes, ridge=[0, "best"])
    op.plot(tuned, x="alpha_p", y="test", ax=axes[0])
    high, low = (
        op.mei_montanari([20, 100, np.inf], 10, [0, *np.geomspace(1e-5, 10, 121)], noise=noise) for noise in (0.2, 10)
    )
    op.plot(high, x="penalty", y="risk", ax=axes[1])
    op.plot(low, x="penalty", y="risk", ax=axes[2])

    source = "Mei, further insights"
    claims = [
        Claim(source, "With the best λ the error only falls with width.", falls(tuned.test.sel(ridge="best"))),
        Claim(
            source,
            "At high signal-to-noise and infinite width, λ = 0+ is best.",
            least_at(high.risk.sel(psi1=np.inf), "start"),
        ),
        Claim(source, "At low signal-to-noise, some λ > 0 is best.", least_at(low.risk.sel(psi1=np.inf), "inside")),
    ]
    return Reproduction(figure, {"width": tuned, "high": high, "low": low}, claims)
