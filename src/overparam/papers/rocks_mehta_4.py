"""Poorly sampled directions lead to overfitting (Rocks and Mehta, Fig. 4).

Left: the spread of the training rows along the weakest direction of ZᵀZ, over that of test rows. Right: the labels
along that direction in single fits at αp = 1/8, 1 and 8. Top: linear regression. Bottom: ReLU features at αf = 1/4.
Linear teacher, signal 10 times the noise, ridge 10⁻⁶.
"""

import overparam as op
from overparam.papers.checks import Claim, least_at, peaks_at_threshold, within
from overparam.papers.reproduction import Effort, Reproduction, panels, scatter_numbers, unit_teacher


def make(effort: Effort) -> Reproduction:
    models = {
        "linear": (op.Linear(), "features", {}),
        "relu": (op.RandomFeatures("relu"), "width", {"features": effort.samples // 4}),
    }
    titles = ["(a) Linear regression", "(a-i) αp = 1/8", "(a-ii) αp = 1", "(a-iii) αp = 8"]
    figure, axes = panels(2, 4, *titles, "(b) Random features", *(title.replace("(a", "(b") for title in titles[1:]))
    numbers, claims = {}, []
    for row, (name, (student, size, fixed)) in zip((axes[:4], axes[4:]), models.items(), strict=True):
        problem, setting = (student, unit_teacher()), {"samples": effort.samples, "ridge": 1e-6, **fixed}
        exact = op.theory(*problem, **setting, **{size: effort.fine_sizes()}, include="weakest_direction")
        sizes = effort.sizes(1 / 8, 1 / 4, 1 / 2, 3 / 4, 5 / 4, 2, 4, 8)
        measured = effort.measure(*problem, **setting, **{size: sizes}, include="weakest_direction")
        op.plot(exact, measured, x="alpha_p", y="spread_ratio", ax=row[0])
        numbers |= {f"{name}-theory": exact, f"{name}-measured": measured}
        for panel, parameters in zip(row[1:], effort.sizes(1 / 8, 1, 8), strict=True):
            direction = op.fit(*problem, **setting, **{size: parameters}, seed=effort.seed).weakest_direction
            op.plot(direction, ax=panel)
            numbers[f"{name}-scatter-{parameters}"] = scatter_numbers(direction)
        statement = f"{student!r}: the error diverges where small eigenvalues leave directions poorly sampled."
        closing = least_at(exact.spread_ratio, "inside") & within(
            exact.smallest_eigenvalue.sel({size: effort.samples}), high=1e-9
        )
        claims.append(Claim("Rocks and Mehta, I.3", statement, peaks_at_threshold(exact.test) & closing))

    spread = numbers["linear-measured"].spread_ratio
    for quoted, ratio, found in ((0.7, "1/8", spread[0]), (1.9, "8", spread[-1])):
        statement = f"In linear regression at αf = {ratio}, σ_train/σ_test along the weakest direction is {quoted}."
        claims.append(Claim("Rocks and Mehta, V.2", statement, within(found, quoted - 0.1, quoted + 0.1)))
    return Reproduction(figure, numbers, claims)
