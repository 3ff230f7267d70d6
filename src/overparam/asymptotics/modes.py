"""A problem as the theory sees it: modes with eigenvalues ηᵢ and label powers vᵢ, and a tail of tiny modes.

Every array here holds one value for each grid point, or is a scalar that stands for them all.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from overparam.numerics import Array

_BIN = 3e-3  # in the log of an eigenvalue


class PerPoint:
    """A dataclass whose one-dimensional arrays run over grid points."""

    def __getitem__(self, index: Any) -> Self:
        values = (getattr(self, name) for name in self.__match_args__)  # type: ignore[attr-defined]  # its fields
        return type(self)(
            *(one[index] if isinstance(one, PerPoint) or getattr(one, "ndim", 0) == 1 else one for one in values)
        )


@dataclass(frozen=True)
class Shares:
    """Means over the modes, with κᵢ = 1/(1 + Tηᵢ) the share of a mode that is not learned."""

    unlearned: Array  # κ
    learned: Array  # 1 − κ
    changing: Array  # κ(1 − κ)


@dataclass(frozen=True)
class Powers:
    """What the errors need besides `Shares`. Label powers are for unit signal."""

    learned_square: Array  # the mean of (1 − κ)²
    unlearned_square: Array  # Σvκ²
    changing: Array  # Σvκ(1 − κ)


@dataclass(frozen=True)
class ModeTable:
    """The modes one by one, as (points or 1, kinds). `powers` is that of all `counts` modes of a kind together."""

    eigenvalues: Array
    counts: Array
    powers: Array

    def unlearned(self, T: Array) -> Array:
        """κ, at real or complex T."""
        return 1 / (1 + T[:, None] * self.eigenvalues)

    def total(self, values: Array) -> Array:
        return np.sum(self.counts * values, axis=1)

    def power(self, values: Array) -> Array:
        """Σvᵢ·valuesᵢ, for unit signal."""
        return np.sum(self.powers * values, axis=1)


class Modes(PerPoint, ABC):
    count: Any  # how many modes have η > 0
    mean_eigenvalue: Any
    unseen_power: Any  # label power in columns that the student does not see
    idle_power: Any  # label power in columns that it sees but cannot use: η = 0

    cost: int = 1
    """How many numbers one point takes."""

    @abstractmethod
    def shares(self, T: Array) -> Shares: ...

    @abstractmethod
    def powers(self, T: Array, shares: Shares) -> Powers: ...

    def table(self) -> ModeTable:
        raise NotImplementedError

    @property
    def lost_power(self) -> Any:
        return self.unseen_power + self.idle_power

    @abstractmethod
    def inverse_sums(self) -> tuple[Array, Array]:
        """Σ1/ηᵢ and Σvᵢ/ηᵢ, which rule the limit T → ∞."""


class KnownModes(Modes):
    """Modes whose eigenvalues are known one by one, as the spectrum needs."""

    @property
    @abstractmethod
    def least_eigenvalue(self) -> Any: ...

    @property
    @abstractmethod
    def distinct_eigenvalues(self) -> tuple[Array, Array]:
        """Those of a single point, rising, and how many modes have each."""

    @abstractmethod
    def bends(self, T: Array, shares: Shares) -> tuple[Array, Array]:
        """The means of (1 − κ)² and of κ(1 − κ)²."""


@dataclass(frozen=True)
class EqualModes(KnownModes):
    """`count` modes that share one eigenvalue, and `power` between them."""

    count: Any
    mean_eigenvalue: Any
    power: Any
    unseen_power: Any
    idle_power: Any = 0.0

    def shares(self, T: Array) -> Shares:
        ratio = T * self.mean_eigenvalue
        unlearned = 1 / (1 + ratio)
        learned = ratio * unlearned
        return Shares(unlearned, learned, learned * unlearned)

    def powers(self, T: Array, shares: Shares) -> Powers:
        return Powers(shares.learned**2, self.power * shares.unlearned**2, self.power * shares.changing)

    def table(self) -> ModeTable:
        return ModeTable(*(np.reshape(part, (-1, 1)) for part in (self.mean_eigenvalue, self.count, self.power)))

    @property
    def least_eigenvalue(self) -> Any:
        return self.mean_eigenvalue

    @property
    def distinct_eigenvalues(self) -> tuple[Array, Array]:
        return np.array([self.mean_eigenvalue][: bool(self.count)]), np.array([self.count][: bool(self.count)])

    def bends(self, T: Array, shares: Shares) -> tuple[Array, Array]:
        return shares.learned**2, shares.learned * shares.changing

    def inverse_sums(self) -> tuple[Array, Array]:
        return self.count / self.mean_eigenvalue, self.power / self.mean_eigenvalue


@dataclass(frozen=True)
class Spectrum:
    """Eigenvalues and label powers, mode by mode. Each entry stands for `counts` modes that are alike."""

    eigenvalues: Array
    powers: Array
    counts: Array

    @cached_property
    def edges(self) -> Array:
        """How many modes come before each entry, and then how many there are."""
        return np.r_[0, np.cumsum(self.counts)]


@dataclass(frozen=True)
class LeadingModes(KnownModes):
    """The first `count` modes of a spectrum. A fractional count takes that much of the last one."""

    spectrum: Spectrum
    count: Any
    mean_eigenvalue: Any
    unseen_power: Any
    idle_power: Any = 0.0

    @classmethod
    def of(cls, spectrum: Spectrum, count: Any) -> "LeadingModes":
        trace = np.interp(count, spectrum.edges, np.r_[0, np.cumsum(spectrum.counts * spectrum.eigenvalues)])
        powers = spectrum.counts * spectrum.powers
        unseen = np.interp(count, spectrum.edges, np.r_[np.cumsum(powers[::-1])[::-1], 0])
        return cls(spectrum, count, trace / np.maximum(count, 1e-300), unseen)

    @property
    def cost(self) -> int:  # type: ignore[override]
        return len(self.spectrum.eigenvalues)

    def binned(self, count: float) -> "LeadingModes":
        """The first `count` modes, with those of nearly one eigenvalue put together, which errs by about 10⁻⁶."""
        own = LeadingModes.of(self.spectrum, np.float64(count))
        logs = np.log(self.spectrum.eigenvalues) / _BIN
        bins = (logs - logs.min()).astype(int)
        counts, values, powers = (
            np.bincount(bins, own._seen * part) for part in (1, self.spectrum.eigenvalues, self.spectrum.powers)
        )
        held = counts > 0
        return replace(own, spectrum=Spectrum(values[held] / counts[held], powers[held] / counts[held], counts[held]))

    @cached_property
    def _seen(self) -> Array:
        return np.clip(np.asarray(self.count)[..., None] - self.spectrum.edges[:-1], 0, self.spectrum.counts)

    def table(self) -> ModeTable:
        seen = np.atleast_2d(self._seen)
        return ModeTable(self.spectrum.eigenvalues[None], seen, seen * self.spectrum.powers)

    def _by_mode(self, T: Array) -> Shares:
        return EqualModes(1, self.spectrum.eigenvalues * (self._seen > 0), 1, 0).shares(T[:, None])

    def _mean(self, *values: Array) -> list[Array]:
        weights = self._seen / np.maximum(self.count, 1e-300)[..., None]
        return [value @ weights if weights.ndim == 1 else np.vecdot(weights, value) for value in values]

    def shares(self, T: Array) -> Shares:
        each = self._by_mode(T)
        return Shares(*self._mean(each.unlearned, each.learned, each.changing))

    def powers(self, T: Array, shares: Shares) -> Powers:
        each, seen = self._by_mode(T), self._seen * self.spectrum.powers
        return Powers(
            self._mean(each.learned**2)[0], np.vecdot(seen, each.unlearned**2), np.vecdot(seen, each.changing)
        )

    @property
    def least_eigenvalue(self) -> Any:
        return np.minimum.accumulate(self.spectrum.eigenvalues)[np.searchsorted(self.spectrum.edges, self.count) - 1]

    @property
    def distinct_eigenvalues(self) -> tuple[Array, Array]:
        values, kind = np.unique(self.spectrum.eigenvalues[self._seen > 0], return_inverse=True)
        return values, np.bincount(kind, self._seen[self._seen > 0])

    def bends(self, T: Array, shares: Shares) -> tuple[Array, Array]:
        each = self._by_mode(T)
        square, bend = self._mean(each.learned**2, each.learned * each.changing)
        return square, bend

    def inverse_sums(self) -> tuple[Array, Array]:
        inverses = self._seen / self.spectrum.eigenvalues
        return inverses.sum(axis=-1), inverses @ self.spectrum.powers


@dataclass(frozen=True)
class Tangent:
    """What a tangent student's first layer adds."""

    ridge: float  # Δ′
    second_layer: bool


@dataclass(frozen=True)
class Shift(PerPoint):
    """Test inputs that have other variances than the training inputs. Arrays have an entry for each column."""

    columns: "ShiftedColumns"
    seen: Any  # how many of them the student sees


@dataclass(frozen=True)
class ShiftedColumns:
    eigenvalues: Array  # ηᵢ, in training
    variances: Array  # η′ᵢ
    test_powers: Array  # v′ᵢ
    slope: float  # γ, the teacher's on the test inputs over that in training
    nonlinear_power: float  # of the test labels


class Overlaps(NamedTuple):
    """For unit signal. The first two are 1 over the effective number of columns in the inputs, and in the teacher."""

    inputs: Any  # Σηᵢ²
    coefficients: Any  # Σvᵢ²
    both: Any  # Σηᵢvᵢ


@dataclass(frozen=True)
class Problem(PerPoint):
    """Everything that the equation and the errors depend on."""

    modes: Modes
    tail: float  # τ, the summed eigenvalues of very many tiny modes
    samples: Any  # in an ensemble, one member's
    width: Any  # Np in the equation: infinite unless the features are a random projection of the modes
    ridge: Any
    signal: Any
    nonlinear_power: float  # of the labels, for unit signal
    noise: Any
    features: Any
    parameters: Any  # how many weights are fitted
    is_projection: bool
    tangent: Tangent | None = None
    members: int = 1
    share: Any = 1.0  # of the training rows, for each member
    shift: Shift | None = None
    overlaps: Overlaps | None = None  # unless all are 1/features
    is_tuned: Any = False  # whether the ridge was chosen as the best

    @property
    def is_one_plain_fit(self) -> bool:
        return self.members == 1 and not self.shift and bool(np.all(self.share == 1))

    @property
    def cost(self) -> int:
        """How many numbers one point takes."""
        return max(self.modes.cost, len(self.shift.columns.variances) if self.shift else 1)

    @cached_property
    def distinct_eigenvalues(self) -> tuple[Array, Array]:
        assert isinstance(self.modes, KnownModes)
        return self.modes.distinct_eigenvalues

    def freedom(self, z: Array) -> tuple[Array, Array]:
        """D and D° for a problem of one point, at real or complex z = 1/T."""
        values, counts = self.distinct_eigenvalues
        inverses, tail = 1 / (z[:, None] + values), self.tail / z
        return inverses @ (counts * values) + tail, z * (inverses**2 @ (counts * values)) + tail

    @property
    def unlearnable(self) -> Any:
        """U: the label power that no amount of data would let the student learn."""
        return self.signal * (self.nonlinear_power + self.modes.lost_power)
