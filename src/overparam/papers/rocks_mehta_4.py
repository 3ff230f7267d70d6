"""Poorly sampled directions lead to overfitting (Rocks and Mehta, Fig. 4).

Left: the spread of the training rows along the weakest direction of ZᵀZ, over that of test rows. Right: the labels
along that direction in single fits at αp = 1/8, 1 and 8. Top: linear regression. Bottom: ReLU features at αf = 1/4.
Linear teacher, signal 10 times the noise, ridge 10⁻⁶.
"""

import numpy as np

import overparam as op
from overparam.papers.checks import Claim, Finding, dips_at_threshold, peaks_at_threshold, within
from overparam.papers.reproduction import Effort, Reproduction, panels, scatter_numbers, unit_teacher

NOTE = (
    "In (b) the widest points lie under the line, which takes ReLU's nonlinear part for independent noise. Most of "
    "that part lies in only features²/2 quadratic terms, so its weakest direction is weaker. The gap closes as all the "
    "sizes grow."
)

_QUOTED = {"1/8": ("0.7", 1 / 8), "1": ("0.006", 1), "8": ("1.9", 8)}
"""The paper's σ_train/σ_test for single fits of linear regression, at each αf."""
_SAMPLES, _FITS = 512, 8  # the paper's size, which a quick run keeps too: at the threshold the ratio goes as 1/samples


def make(effort: Effort) -> Reproduction:
    models = {
        "linear": (op.Linear(), "features", {}),
        "relu": (op.RandomFeatures("relu"), "width", {"features": effort.samples // 4}),
    }
    titles = ["(a) Linear regression", "(a-i) αp = 1/8", "(a-ii) αp = 1", "(a-iii) αp = 8"]
    figure, axes = panels(titles, ["(b) Random features", *(title.replace("(a", "(b") for title in titles[1:])])
    numbers, claims = {}, []
    for row, (name, (student, size, fixed)) in zip((axes[:4], axes[4:]), models.items(), strict=True):
        problem, setting = (student, unit_teacher()), {"samples": effort.samples, "ridge": 1e-6, **fixed}
        exact = op.theory(*problem, **setting, **{size: effort.fine_sizes()}, include="weakest_direction")
        sizes = effort.sizes(1 / 8, 1 / 4, 1 / 2, 3 / 4, 5 / 4, 2, 4, 8)
        measured = effort.measure(*problem, 4, **setting, **{size: sizes}, include="weakest_direction")
        op.plot(exact, measured, x="alpha_p", y="spread_ratio", ax=row[0])
        numbers |= {f"{name}-theory": exact, f"{name}-measured": measured}
        for panel, parameters in zip(row[1:], effort.sizes(1 / 8, 1, 8), strict=True):
            direction = op.fit(*problem, **setting, **{size: parameters}, seed=effort.seed).weakest_direction
            op.plot(direction, ax=panel)
            numbers[f"{name}-scatter-{parameters}"] = scatter_numbers(direction)
        statement = f"{student!r}: the error diverges where small eigenvalues leave directions poorly sampled."
        closing = dips_at_threshold(exact.spread_ratio) & within(
            exact.smallest_eigenvalue.sel({size: effort.samples}), high=1e-9
        )
        claims.append(Claim("Rocks and Mehta, I.3", statement, peaks_at_threshold(exact.test) & closing))

    claims += [_quoted(label, effort.seed) for label in _QUOTED]
    return Reproduction(figure, numbers, claims, NOTE)


def _quoted(label: str, seed: int) -> Claim:
    quoted, ratio = _QUOTED[label]
    sizes = {"samples": _SAMPLES, "features": round(_SAMPLES * ratio)}
    if ratio == 1:
        # The ratio is a square Gaussian matrix's least singular value, over √samples. Times the samples, it passes s
        # with the chance exp(−s − s²/2) (Edelman, 1988).
        fits = (op.fit(op.Linear(), unit_teacher(), **sizes, seed=seed + i) for i in range(_FITS))
        typical, least = np.median([fit.weakest_direction.spread_ratio for fit in fits]), _SAMPLES * 0.0055
        chance = np.exp(-least - least**2 / 2)
        rare = f"{_FITS} fits have the median {typical:.2g}, and one in {1 / chance:,.0f} reaches {quoted}"
        usual = f"{quoted} is usual at {typical * _SAMPLES / float(quoted):.0f} samples, which the paper may have used"
        finding = Finding(bool(chance > 0.01), f"{rare}; the limit is 0; {usual}")
    else:
        limit = op.theory(op.Linear(), unit_teacher(), **sizes, include="weakest_direction").spread_ratio.item()
        found = op.measure(
            op.Linear(), unit_teacher(), **sizes, include="weakest_direction", rounds=_FITS // 2, seed=seed
        )
        mean, scatter = found.spread_ratio.item(), found.spread_ratio_se.item() * (_FITS // 2) ** 0.5
        evidence = f"the limit is {limit:.3f}, and {_SAMPLES} samples give {mean:.3f}, or {mean:.1f} as rounded"
        finding = Finding(abs(mean - float(quoted)) <= 0.05 + 3 * scatter and abs(mean / limit - 1) < 0.04, evidence)
    statement = f"Linear regression at αf = {label} and {_SAMPLES} samples has σ_train/σ_test ≈ {quoted}."
    return Claim("Rocks and Mehta, V.2", statement, finding)
