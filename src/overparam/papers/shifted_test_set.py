"""A shifted test set.

ReLU features at αf = 1/2, with a linear teacher, noise 0.1 and ridge 0.01. In training, half of the columns have four
times the variance of the rest. A test set that leans on the weak half is harder, and one that leans further on the
strong half is easier. Lines are the limit of large sizes.
"""

import numpy as np

import overparam as op
from overparam.papers.agreement import LIMIT_TERM, follows
from overparam.papers.checks import own, within
from overparam.papers.reproduction import Effort, Reproduction, panels


def make(effort: Effort) -> Reproduction:
    student, features = op.RandomFeatures("relu"), effort.samples // 2
    setting = {"samples": effort.samples, "features": features, "ridge": 0.01}
    ratios = {"(a) Toward the strong half": 40, "(b) No shift": 4, "(c) Toward the weak half": 1 / 4}
    figure, axes = panels([*ratios])
    numbers, errors, findings = {}, [], []
    for panel, ratio, name in zip(axes, ratios.values(), ("strong", "none", "weak"), strict=True):
        trained, tested = (np.repeat([strong, 1], features // 2) for strong in (4, ratio))
        teacher = op.Teacher(input_variances=trained, test_variances=tested)
        numbers[f"theory-{name}"] = exact = op.theory(student, teacher, **setting, width=effort.fine_sizes())
        numbers[f"measured-{name}"] = measured = effort.measure(student, teacher, 10, **setting, width=effort.sizes())
        op.plot(exact, measured, y=["test", "bias2", "variance"], ax=panel)
        panel.set_ylim(0, 2.1)
        errors.append(measured.test)
        findings.append(
            follows(measured, op.theory(student, teacher, **setting, width=effort.sizes()), ["test"], LIMIT_TERM)
        )

    easier, harder = (
        (errors[i] / errors[1]).rename(f"the error in ({part}) over that in (b)") for i, part in ((0, "a"), (2, "c"))
    )
    claims = [
        own(
            "A shift toward weak directions hurts at every width, and one toward strong directions helps.",
            within(harder, low=1) & within(easier, high=1),
        ),
        own("The limit's test error follows the measurement on a shifted test set.", findings[0] & findings[2]),
    ]
    return Reproduction(figure, numbers, claims)
