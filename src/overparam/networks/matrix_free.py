"""Traces of a curvature that is too large to form, from random probes.

A few directions often hold most of a trace, and random probes alone would then misjudge both it and their own error.
So the strongest directions are found first and summed exactly, as in Hutch++ (Meyer, Musco, Musco and Woodruff, 2021).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from overparam.networks.lanczos import Quadrature, curvature_product
from overparam.networks.loss import Loss
from overparam.numerics import Array
from overparam.problem.streams import Stream

_STRONGEST = 3


@dataclass(frozen=True)
class _Trace:
    """Quadrature rules whose sum over `exact`, plus their mean over `random`, estimates a trace."""

    exact: list[Quadrature]
    random: list[Quadrature]

    def of(self, form: Callable[[Quadrature], float]) -> tuple[float, float]:
        """The estimate, and its standard error."""
        values = np.array([form(rule) for rule in self.random])
        return sum(map(form, self.exact)) + values.mean(), values.std(ddof=1) / np.sqrt(len(values))

    def of_inverse(self, ridge: float) -> tuple[float, float, float]:
        """The same for (H + ridge)⁻¹, and how far the second half of the Lanczos steps moved it."""
        value, error = self.of(lambda rule: rule.inverse(ridge))
        return value, error, abs(value - self.of(lambda rule: (rule.coarse or rule).inverse(ridge))[0])


def estimate_responses(
    loss: Loss, ridge: float, fresh: Array | None, stream: Stream, probes: int, steps: int
) -> tuple[dict[str, Any], bool]:
    """The quantities by name, and whether the Lanczos steps were enough."""
    product, labels = curvature_product(loss), loss.labels.numel()

    def signs(role: str, probe: int, size: int) -> Tensor:
        return torch.tensor(np.sign((stream / role / probe).normal(size))).to(loss.labels)

    def trace(role: str, size: int, sharpen: Callable[[Tensor], Tensor], lift: Callable[[Tensor], Tensor]) -> _Trace:
        """Over a space of this `size`, which `lift` maps into the weights'."""
        strongest = torch.stack([signs(f"strongest {role}", i, size) for i in range(min(_STRONGEST, size))])
        for _ in range(3):
            strongest = torch.linalg.qr(torch.stack(list(map(sharpen, strongest))).T).Q.T.contiguous()
        others = (vector - (strongest @ vector) @ strongest for vector in (signs(role, i, size) for i in range(probes)))
        return _Trace(*([Quadrature.of(product, lift(one), steps) for one in group] for group in (strongest, others)))

    def pull_back(vector: Tensor) -> Tensor:
        return loss.pull_back(vector.view(1, *loss.labels.shape))[0]

    weights = trace("weights", loss.count, product, lambda vector: vector)
    by_label = trace("labels", labels, lambda vector: loss.push_forward(pull_back(vector)).flatten(), pull_back)
    forms = {"nu": (0.0, 1 / loss.count, weights), "chi": (1.0, -1 / labels, by_label)}
    if fresh is not None:  # 4·aᵀMb = (a + b)ᵀM(a + b) − (a − b)ᵀM(a − b)
        rules = []
        for direction in (signs("inputs", i, loss.inputs.shape[1]) for i in range(probes)):
            left, right = loss.linear_part(fresh, direction[None])[0], pull_back(loss.inputs @ direction)
            balance = (right.norm() / left.norm()) ** 0.5
            plus, minus = (Quadrature.of(product, left * balance + sign * right / balance, steps) for sign in (1, -1))
            rules.append(plus - minus)
        forms["kappa"] = (1.0, -1 / (4 * loss.inputs.shape[1]), _Trace([], rules))

    nodes = np.concatenate([rule.nodes for rule in weights.exact + weights.random])
    shares = np.concatenate(
        [rule.weights for rule in weights.exact] + [rule.weights / probes for rule in weights.random]
    )
    found: dict[str, Any] = {"eigenvalues": np.sort(nodes), "share": shares[np.argsort(nodes)] / shares.sum()}
    found["trace"], found["trace_se"] = weights.of(lambda rule: float(rule.weights @ rule.nodes))
    converged = True
    for name, (offset, factor, estimate) in forms.items():
        value, scatter, drift = (factor * part for part in estimate.of_inverse(ridge))
        found |= {name: offset + value, f"{name}_se": np.hypot(scatter, drift)}
        converged &= abs(drift) <= abs(scatter) + 0.02 * abs(offset + value)
    found["nu_minus1"] = max(0, 1 - labels / loss.count) * (loss.kind == "gauss_newton")
    return found, bool(converged)
