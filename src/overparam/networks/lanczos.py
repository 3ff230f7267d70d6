"""Curvature without its matrix: Gauss quadrature on Lanczos's method, over products from curvlinops."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np
import torch
from scipy.linalg import eigh_tridiagonal
from torch import Tensor, nn

from overparam.errors import InputError, needs_extra
from overparam.networks.loss import Loss
from overparam.networks.modules import as_rows, trainable
from overparam.numerics import Array


class _AsRows(nn.Module):
    def forward(self, outputs: Tensor) -> Tensor:
        return as_rows(outputs)


def curvature_product(loss: Loss) -> Callable[[Tensor], Tensor]:
    """The product of the loss's curvature with a vector."""
    if not find_spec("curvlinops"):
        raise InputError(needs_extra(f"The curvature of {loss.count:,} parameters", "torch"))
    from curvlinops import GGNLinearOperator, HessianLinearOperator

    kind = HessianLinearOperator if loss.kind == "hessian" else GGNLinearOperator
    operator = kind(
        nn.Sequential(loss.module, _AsRows()),
        nn.MSELoss(reduction="sum"),
        list(trainable(loss.module).values()),
        list(loss.batches()),
        check_deterministic=False,  # `Loss` has
        num_data=len(loss.inputs),
    )

    def product(vector: Tensor) -> Tensor:
        with torch.enable_grad():
            return (operator @ vector).detach() / 2

    return product


@dataclass(frozen=True)
class Quadrature:
    """Nodes and weights with vᵀf(H)v ≈ Σ weight·f(node), and the rule of half the steps, to judge convergence by."""

    nodes: Array
    weights: Array
    coarse: "Quadrature | None" = None

    @classmethod
    def of(cls, product: Callable[[Tensor], Tensor], vector: Tensor, steps: int) -> "Quadrature":
        """Only three vectors are kept. Their loss of orthogonality repeats nodes, but does not spoil the sums."""
        size = float(vector @ vector)
        current, before, diagonal, beside = vector / (size**0.5 or 1), 0 * vector, [], [0.0]
        for _ in range(steps):
            image = product(current)
            diagonal.append(float(image @ current))
            image.sub_(current, alpha=diagonal[-1]).sub_(before, alpha=beside[-1])
            beside.append(float(image.norm()))
            if exhausted := beside[-1] <= 1e-10 * np.abs(diagonal).max():
                break
            before, current = current, image.div_(beside[-1])

        def rule(length: int) -> tuple[Array, Array]:
            nodes, vectors = eigh_tridiagonal(diagonal[:length], beside[1:length])
            return nodes, size * vectors[0] ** 2

        return cls(*rule(len(diagonal)), cls(*rule(len(diagonal) if exhausted else max(1, len(diagonal) // 2))))

    def __sub__(self, other: "Quadrature") -> "Quadrature":
        coarse = self.coarse - other.coarse if self.coarse and other.coarse else None
        return Quadrature(np.r_[self.nodes, other.nodes], np.r_[self.weights, -other.weights], coarse)

    def inverse(self, ridge: float) -> float:
        """vᵀ(H + ridge)⁻¹v, with the pseudo-inverse at ridge 0."""
        shifted = self.nodes + ridge
        kept = np.abs(shifted) > 1e-10 * np.abs(shifted).max()
        return float(np.sum(self.weights[kept] / shifted[kept]))
