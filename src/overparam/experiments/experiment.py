"""The grid points that share their draws, and what the runner needs to know of them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from overparam.experiments.draws import Sampler
from overparam.experiments.estimates import Estimates
from overparam.numerics import Array
from overparam.problem.quantities import splits_variance
from overparam.problem.streams import Stream
from overparam.problem.students import Student

WILD, UNRULY = 3, 7
"""This near the threshold, the test error has no finite variance; and this near, its standard error has none."""

Round = tuple[Stream, Array]
"""A round's random stream, and the points that take part."""

_WORK_A_POINT = 8e10


@dataclass(frozen=True)
class Experiment(ABC):
    """Arrays have one entry for each point."""

    sampler: Sampler
    include: tuple[str, ...]
    ridges: Array
    powers: Array  # (points, 2): the weights of the parts of a `Draw`
    test_noise: Array  # the noise of a test label, which needs no sampling
    student: Student

    def __len__(self) -> int:
        return len(self.ridges)

    @abstractmethod
    def run(self, rounds: Sequence[Round]) -> list[Estimates]:
        """Each round's estimates, with one entry for each of its points."""

    @abstractmethod
    def work(self) -> Array:
        """Roughly the floating-point operations that each point alone takes in a round."""

    @abstractmethod
    def numbers_held(self) -> float:
        """Roughly how many numbers one round keeps in memory at once."""

    @property
    def rounds_together(self) -> int:
        """How many rounds it is quicker to run at once than one by one."""
        return 1

    def affordable_rounds(self) -> Array:
        """The default for `max_rounds`: as many as fit a fixed amount of arithmetic."""
        return np.clip(_WORK_A_POINT / self.work(), 40, 10_000).astype(int)

    def distance_from_threshold(self) -> Array:
        return np.full(len(self), np.inf)

    def memory_advice(self) -> tuple[str, str]:
        """The job that would not fit, and what would."""
        sizes = f"samples={self.sampler.samples:,} and features={self.sampler.features:,}"
        return f"One round at {sizes}", "Make them smaller."

    @property
    def _weight_draws(self) -> int:
        return 1 + (self.student.has_random_weights and splits_variance(self.include))

    def _gather(self, result: Estimates, points: Array, where: Array, found: Estimates, rows: Array) -> None:
        """Put `found`'s `rows` at the places `where` among a round's `points`, at those points' signal and noise."""
        chosen = points[where]
        for name, parts in found.values.items():
            values = parts[rows] if parts.ndim == 1 else np.vecdot(parts[rows], self.powers[chosen])
            noise = self.test_noise[chosen] if name in ("test", "test_ensemble") else 0
            result.values.setdefault(name, np.zeros(len(points)))[where] = values + noise
        for name, shares in found.shares.items():
            if name not in result.shares:
                result.shares[name] = np.zeros((len(points), shares.shape[1]))
            result.shares[name][where] = shares[rows]
