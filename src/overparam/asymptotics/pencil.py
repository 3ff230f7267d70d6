"""The linear pencil method: limiting traces and log-determinants of block matrices with Gaussian blocks.

For L = L₀ + L̃, with L₀ made of multiples of identities and L̃ of Gaussian blocks, the normalised block traces 𝒢
of L⁻¹ tend to a root of the matrix Dyson equation 𝒢 = (L₀ − E[L̃𝒢L̃])⁻¹. This shares no step with `theory`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from overparam.asymptotics.pencil_blocks import Block, Randomness
from overparam.errors import ConvergenceError, InputError, unknown
from overparam.numerics import Array


class Pencil:
    """A square block matrix. `sizes` has the size of each block row; only their ratios need be finite.

    Each of `blocks` is a number or a `Symbol` (a multiple of the identity), a `Gaussian`, or a sum of multiples
    of those.

    >>> import overparam as op
    >>> X, z = op.Gaussian(variance=1 / 200), op.Symbol("z")
    >>> wishart = op.Pencil([[-z, X.T], [X, -1]], sizes=[100, 200])  # block (0, 0) of the inverse is (XᵀX − z)⁻¹
    >>> round(float(wishart.solve(z=-1).traces[0, 0]), 6)  # Marchenko and Pastur: (√17 − 3)/2
    0.561553
    """

    def __init__(self, blocks: Sequence[Sequence[Any]], sizes: Sequence[float]) -> None:
        self.sizes = np.asarray(sizes, dtype=float)
        count = len(self.sizes)
        if len(blocks) != count or any(len(row) != count for row in blocks) or not np.all(self.sizes > 0):
            raise InputError(f"blocks must be {count} rows of {count}, for {count} positive sizes.")
        self._places: dict[Any, Array] = {None: np.zeros((count, count), complex)}
        self._shapes: dict[Randomness, tuple[float, float]] = {}
        for i, row in enumerate(blocks):
            for j, block in enumerate(row):
                for key, factor in Block.of(block).terms.items():
                    self._check_shape(key, i, j)
                    self._places.setdefault(key, np.zeros((count, count), complex))[i, j] = factor
        self.symbols = [key for key in self._places if isinstance(key, str)]
        # E[L̃𝒢L̃] as a matrix that acts on 𝒢's entries: A·Aᵀ averages to variance × columns, and Aᵀ·A to × rows.
        self._self_energy = np.zeros((count**2, count**2), complex)
        for matrix, (rows, columns) in self._shapes.items():
            plain, turned = (self._places.get((matrix, flag), np.zeros((count, count))) for flag in (False, True))
            self._self_energy += matrix.variance * (
                columns * np.kron(plain, turned.T) + rows * np.kron(turned, plain.T)
            )

    def _check_shape(self, key: Any, i: int, j: int) -> None:
        shape = (self.sizes[i], self.sizes[j])
        if not isinstance(key, tuple):
            if shape[0] != shape[1]:
                raise InputError(f"Block ({i}, {j}) is {shape[0]:g} × {shape[1]:g}, so it cannot hold an identity.")
        elif self._shapes.setdefault(key[0], own := shape[::-1] if key[1] else shape) != own:
            raise InputError(f"The Gaussian in block ({i}, {j}) has another shape elsewhere. Is a .T missing?")

    def _constant_part(self, values: Mapping[str, complex]) -> Array:
        for name in set(values) - set(self.symbols):
            raise unknown("symbol", name, self.symbols)
        return self._places[None] + sum(value * self._places[name] for name, value in values.items())

    def solve(self, **values: complex) -> "PencilSolution":
        """The limit at these values of the symbols; one that is left out is 0.

        Of the equation's roots, this is the one reached by turning the Gaussian blocks up from zero. A spectral
        parameter on or between eigenvalues needs a small imaginary part, such as z = x + 1e-9j.
        """
        constant = self._constant_part(values)
        if np.linalg.matrix_rank(constant, tol=1e-200) < len(constant):
            raise InputError("The pencil is singular without its Gaussian blocks. Add a small ridge to its diagonal.")
        traces, strength, step = np.linalg.inv(constant), 0.0, 0.25
        for _ in range(5000):
            if strength == 1:
                is_real = not (constant.imag.any() or self._self_energy.imag.any())
                return PencilSolution(self, traces.real if is_real else traces)
            target = min(1.0, strength + step)
            if (moved := self._advance(constant, traces, strength, target)) is not None:
                traces, strength, step = moved, target, 2 * step
            elif (step := step / 3) < 1e-14 * strength:
                break
        raise ConvergenceError(
            "The Dyson equation has no root that connects to the pencil without its Gaussian blocks: the pencil "
            "turns singular on the way. Give the spectral parameter a small imaginary part."
        )

    def _linearised(self, traces: Array, strength: float, change: Array) -> Array:
        """The δ𝒢 with δ𝒢 − strength·𝒢·E[L̃ δ𝒢 L̃]·𝒢 = change."""
        scale = np.abs(traces).ravel() + 1e-8 * np.sqrt(np.outer(*[np.abs(traces).max(axis=1)] * 2)).ravel()
        operator = np.eye(traces.size) - strength * np.kron(traces, traces.T) @ self._self_energy
        return (scale * np.linalg.solve(operator * scale / scale[:, None], change.ravel() / scale)).reshape(
            traces.shape
        )

    def _energy(self, traces: Array) -> Array:
        return (self._self_energy @ traces.ravel()).reshape(traces.shape)

    def _advance(self, constant: Array, traces: Array, strength: float, target: float) -> Array | None:
        """The root at the `target` strength, or None if the step is too long to be sure that it is the same root."""
        try:
            rate = self._linearised(traces, strength, traces @ self._energy(traces) @ traces)
            moved = predicted = traces + (target - strength) * rate
            for _ in range(8):
                image = np.linalg.inv(constant - target * self._energy(moved))
                moved = moved + (change := self._linearised(image, target, image - moved))
                size = np.abs(moved) + np.abs(traces) + 1e-6 * np.sqrt(np.outer(*[np.abs(moved).max(axis=1)] * 2))
                if np.all(np.abs(change) <= 1e-9 * size):
                    stride, correction = (
                        np.max(np.abs(part) / size) for part in (predicted - traces, moved - predicted)
                    )
                    return moved if stride < 0.3 and correction <= 0.2 * stride + 1e-7 else None
        except np.linalg.LinAlgError:
            pass
        return None

    def sample(self, seed: int = 0, **values: complex) -> Array:
        """One finite matrix, to check a derivation against. One seed gives the same Gaussian blocks at any values."""
        if np.any(self.sizes % 1):
            raise InputError("A finite matrix needs whole sizes.")
        rng, sizes, constant = np.random.default_rng(seed), self.sizes.astype(int), self._constant_part(values)
        blocks = [[constant[i, j] * np.eye(m, n) for j, n in enumerate(sizes)] for i, m in enumerate(sizes)]
        for matrix, shape in self._shapes.items():
            drawn = rng.normal(0, np.sqrt(matrix.variance), tuple(map(int, shape)))
            for turned, entries in ((False, drawn), (True, drawn.T)):
                for i, j in np.argwhere(factors := self._places.get((matrix, turned), np.zeros((0, 0)))):
                    blocks[i][j] += factors[i, j] * entries
        whole = np.block(blocks)
        return whole if whole.imag.any() else whole.real


@dataclass(frozen=True)
class PencilSolution:
    """`traces[i, j]` is the trace of block (i, j) of the inverse, over its size; 0 where the block is not square."""

    pencil: Pencil
    traces: Array

    def log_det_derivative(self, first: str, second: str | None = None) -> complex:
        """The derivative of log det L by one symbol, or by two: d log det L = tr L⁻¹·dL. It grows with the sizes."""
        for name in (first, second or first):
            if name not in self.pencil.symbols:
                raise unknown("symbol", name, self.pencil.symbols)
        traces, places = self.traces, self.pencil._places
        if second is not None:
            traces = self.pencil._linearised(traces, 1.0, -traces @ places[second] @ traces)
        value = complex(self.pencil.sizes @ np.diagonal(traces @ places[first]))
        return value if value.imag or np.iscomplexobj(self.traces) else value.real
