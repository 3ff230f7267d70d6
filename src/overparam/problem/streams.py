"""Random streams, keyed by what they are for, so that results do not depend on who draws them or when."""

from dataclasses import dataclass
from zlib import crc32

import numpy as np


@dataclass(frozen=True)
class Stream:
    """A seed and a path of roles and numbers, such as `Stream(0) / "round" / 3 / "weights"`."""

    seed: int
    key: tuple[int, ...] = ()

    def __truediv__(self, part: str | int) -> "Stream":
        return Stream(self.seed, (*self.key, crc32(part.encode()) if isinstance(part, str) else part))

    def generator(self) -> np.random.Generator:
        return np.random.Generator(np.random.SFC64(np.random.SeedSequence(self.seed, spawn_key=self.key)))
