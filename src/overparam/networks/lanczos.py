"""Lanczos's method from many vectors at once, and the bounds that it gives on vᵀf(H)v (Golub and Meurant, 2010).

After m steps, the tridiagonal matrix T gives Gauss's rule for that form. With one more row, chosen to put a node at a
point a below the spectrum, it gives Radau's rule. For 1/(x + λ) and for log(x + λ) the truth lies between the two.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from scipy.linalg import eigh_tridiagonal
from torch import Tensor

from overparam.numerics import Array


@dataclass(frozen=True)
class Rule:
    """vᵀf(H)v ≈ Σ weights·f(nodes). Each node lies within its `residual` of an eigenvalue."""

    nodes: Array
    weights: Array
    residuals: Array


class Lanczos:
    """Only three vectors are kept for each start. Their loss of orthogonality repeats nodes, but spoils no sum."""

    def __init__(self, product: Callable[[Tensor], Tensor], starts: Tensor) -> None:
        lengths = torch.linalg.vector_norm(starts, dim=1, keepdim=True)
        self._product, self.sizes = product, lengths[:, 0].double().cpu().numpy() ** 2
        self._current, self._before = starts / lengths.clamp(min=1e-30), torch.zeros_like(starts)
        self._last = torch.zeros_like(lengths)
        self._diagonal, self._beside = np.zeros((2, 0, len(starts)))  # (steps, starts), and 0 past a start's own count
        self._counts, self.rounding = np.zeros(len(starts), int), torch.finfo(starts.dtype).eps

    @property
    def steps(self) -> int:
        return len(self._diagonal)

    @property
    def top(self) -> float:
        """About the size of the largest eigenvalue."""
        return float(np.max(abs(self._diagonal) + self._beside))

    def advance(self, steps: int, chosen: slice = slice(None)) -> None:
        """Take that many more steps from the `chosen` starts."""
        current, before, last, found = self._current[chosen], self._before[chosen], self._last[chosen], []
        for _ in range(steps):
            image = self._product(current)
            own = torch.linalg.vecdot(image, current)[:, None]
            image = image.addcmul(current, own, value=-1).addcmul_(before, last, value=-1)
            length = torch.linalg.vector_norm(image, dim=1, keepdim=True)
            last = length * (length > 10 * self.rounding * (own.abs() + last))  # or else the space is exhausted
            before, current = current, image.mul_(torch.where(last > 0, 1 / length, 0))
            found.append(torch.cat([own, last], dim=1))
        self._before[chosen], self._current[chosen], self._last[chosen] = before, current, last
        places = self._counts[chosen] + np.arange(steps)[:, None], np.arange(len(self.sizes))[chosen]
        self._counts[chosen] += steps
        more = ((0, self._counts.max() - self.steps), (0, 0))
        self._diagonal, self._beside = np.pad(self._diagonal, more), np.pad(self._beside, more)
        self._diagonal[places], self._beside[places] = torch.stack(found).double().cpu().numpy().transpose(2, 0, 1)

    def _matrix(self, start: int) -> tuple[Array, Array]:
        """Its diagonal, and the entries beside it, of which the last lies outside it."""
        beside = self._beside[: self._counts[start], start]
        length = int(np.argmin(beside)) + 1 if not beside.all() else len(beside)
        return self._diagonal[:length, start], beside[:length]

    def least(self, starts: range) -> tuple[float, float]:
        """The least node from these starts, and its residual."""
        found = []
        for diagonal, beside in map(self._matrix, starts):
            node, vector = eigh_tridiagonal(diagonal, beside[:-1], select="i", select_range=(0, 0))
            found.append((node[0], abs(beside[-1] * vector[-1, 0])))
        return min(found)

    def inverse(self, ridge: float, floor: float) -> tuple[Array, Array, Array]:
        """For each start: Gauss's and Radau's values of vᵀ(H + λ)⁻¹v, and the ‖r‖² of conjugate gradients.

        Both are continued fractions in the pivots of T + λ, and Radau's takes those of T − a too, at a = `floor`.
        """
        gauss, residual, coupling = np.zeros(len(self.sizes)), self.sizes.copy(), np.zeros(len(self.sizes))
        pivot, lower_pivot = np.ones((2, len(self.sizes)))
        with np.errstate(all="ignore"):
            for step, (diagonal, beside) in enumerate(zip(self._diagonal, self._beside, strict=True)):
                live = (residual > 0) & (step < self._counts)
                pivot = np.where(live, diagonal + ridge - coupling / pivot, pivot)
                lower_pivot = np.where(live, diagonal - floor - coupling / lower_pivot, lower_pivot)
                gauss, coupling = np.where(live, gauss + residual / pivot, gauss), np.where(live, beside**2, coupling)
                residual = np.where(live, residual * coupling / pivot**2, residual)
            last = np.maximum(coupling / lower_pivot - coupling / pivot, 0) + floor + ridge
            return gauss, gauss + np.where(residual > 0, residual / last, 0), residual

    def rule(self, start: int, floor: float | None = None) -> Rule:
        """Gauss's or, with a `floor`, Radau's."""
        diagonal, beside = self._matrix(start)
        if floor is not None and beside[-1]:
            pivot = diagonal[0] - floor
            for own, coupling in zip(diagonal[1:], beside[:-1] ** 2, strict=True):
                pivot = own - floor - coupling / pivot
            diagonal, beside = np.append(diagonal, floor + beside[-1] ** 2 / pivot), np.append(beside, 0)
        try:
            nodes, vectors = eigh_tridiagonal(diagonal, beside[:-1])
        except np.linalg.LinAlgError:  # repeated nodes can defeat the quick methods, but not the QR iteration
            nodes, vectors = eigh_tridiagonal(diagonal, beside[:-1], lapack_driver="stev")
        return Rule(nodes, self.sizes[start] * vectors[0] ** 2, abs(beside[-1] * vectors[-1]))
