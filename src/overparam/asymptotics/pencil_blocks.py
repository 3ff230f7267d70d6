"""The blocks of a linear pencil: sums of multiples of the identity, of symbols, and of Gaussian matrices."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from numbers import Number
from typing import Any

from overparam.errors import InputError


@dataclass(frozen=True, eq=False)
class Randomness:
    """One matrix of independent N(0, variance) entries."""

    variance: float


class Block:
    """A sum of terms. A term is keyed by None for the identity, by a symbol's name, or by (matrix, transposed)."""

    __array_ufunc__ = None  # so that a NumPy number times a block is a block

    def __init__(self, terms: Mapping[Hashable, Any]) -> None:
        self.terms = {key: factor for key, factor in terms.items() if factor != 0}

    @classmethod
    def of(cls, given: Any) -> "Block":
        if isinstance(given, Block):
            return given
        if not isinstance(given, Number):
            raise InputError(f"A block is {given!r}, but it must be a number, a Symbol, a Gaussian, or a sum of them.")
        return Block({None: given})

    @property
    def T(self) -> "Block":
        return Block(
            {(key[0], not key[1]) if isinstance(key, tuple) else key: value for key, value in self.terms.items()}
        )

    def __add__(self, other: Any) -> "Block":
        terms = Block.of(other).terms
        return Block({key: self.terms.get(key, 0) + terms.get(key, 0) for key in self.terms | terms})

    def __mul__(self, factor: Any) -> "Block":
        if not isinstance(factor, Number):
            raise InputError(
                "A pencil is linear, so a block takes only a number as a factor. A product needs more blocks."
            )
        return Block({key: value * factor for key, value in self.terms.items()})

    __radd__, __rmul__, __matmul__ = __add__, __mul__, __mul__

    def __neg__(self) -> "Block":
        return self * -1

    def __sub__(self, other: Any) -> "Block":
        return self + -other

    def __rsub__(self, other: Any) -> "Block":
        return -self + other

    def __truediv__(self, divisor: Any) -> "Block":
        return self * (1 / divisor)


class Gaussian(Block):
    """A matrix of independent N(0, `variance`) entries. Its shape follows from where it stands; `.T` transposes it."""

    def __init__(self, variance: float = 1.0) -> None:
        if not 0 <= variance < float("inf"):
            raise InputError(f"variance={variance!r}, but it must be finite and not negative.")
        super().__init__({(Randomness(variance), False): 1})


class Symbol(Block):
    """A named multiple of the identity, to give a value to and to differentiate by."""

    def __init__(self, name: str) -> None:
        super().__init__({name: 1})
