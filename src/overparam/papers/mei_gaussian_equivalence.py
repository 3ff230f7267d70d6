"""The Gaussian equivalence principle (Mei's lecture).

ReLU features, and the same features with φ swapped for its mean and linear part plus fresh noise, give the same errors
and the same spectrum. Chosen here: spheres, half as many inputs as samples, noise 0.1, ridge 10⁻³.
"""

import overparam as op
from overparam.papers.agreement import LIMIT_TERM, follows
from overparam.papers.checks import Claim
from overparam.papers.reproduction import Effort, Reproduction, panels


def make(effort: Effort) -> Reproduction:
    students = [op.RandomFeatures("relu", gaussian_equivalent=swap) for swap in (False, True)]
    teacher, sizes = op.Teacher(inputs="sphere"), {"samples": effort.samples, "features": effort.samples // 2}
    exact = op.theory(students[0], teacher, **sizes, width=effort.fine_sizes(), ridge=1e-3)
    true, swapped = (
        effort.measure(student, teacher, **sizes, width=effort.sizes(), ridge=1e-3) for student in students
    )
    law = op.spectrum(students[0], teacher, **sizes, width=2 * effort.samples)

    figure, axes = panels(
        ["(a) ReLU", "(b) Its Gaussian equivalent"], ["(c) ReLU, αp = 2", "(d) Its Gaussian equivalent, αp = 2"]
    )
    for student, measured, above, below in zip(students, (true, swapped), axes[:2], axes[2:], strict=True):
        op.plot(exact.assign_attrs(measured.attrs), measured, x="alpha_p", y=["test", "bias2", "variance"], ax=above)
        op.plot(law, *effort.fits(student, teacher, 6, **sizes, width=2 * effort.samples), ax=below)
    statement = "An activation can be swapped for its linear part plus independent noise."
    claim = Claim("Mei, Gaussian equivalence", statement, follows(true, swapped, size_term=LIMIT_TERM))
    return Reproduction(figure, {"theory": exact, "relu": true, "equivalent": swapped, "spectrum": law}, [claim])
