"""Random streams, keyed by what they are for, so that results do not depend on who draws them or when."""

from dataclasses import dataclass
from typing import Any
from zlib import crc32

import numpy as np


@dataclass(frozen=True)
class Stream:
    """A seed and a path of roles and numbers, such as `Stream(0) / "round" / 3 / "weights"`.

    `device` is the PyTorch device on which large draws are made, or None for NumPy.
    """

    seed: int
    device: str | None = None
    key: tuple[int, ...] = ()

    def __truediv__(self, part: str | int) -> "Stream":
        return Stream(self.seed, self.device, (*self.key, crc32(part.encode()) if isinstance(part, str) else part))

    def on_host(self) -> "Stream":
        """The same stream, with its draws made by NumPy."""
        return Stream(self.seed, None, self.key)

    def generator(self) -> np.random.Generator:
        return np.random.Generator(np.random.SFC64(np.random.SeedSequence(self.seed, spawn_key=self.key)))

    def integer(self) -> int:
        """A seed for another library's generator."""
        return int(np.random.SeedSequence(self.seed, spawn_key=self.key).generate_state(1)[0])

    def normal(self, *shape: int) -> Any:
        if self.device is None:
            return self.generator().standard_normal(shape)
        import torch

        generator = torch.Generator(self.device).manual_seed(int(self.generator().integers(2**63)))
        return torch.randn(shape, generator=generator, dtype=torch.float64, device=self.device)
