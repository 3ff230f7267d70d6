"""A target in dollars or in microns, brought to the size that a network's start and learning rate are made for."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from overparam.networks.copies import as_inputs
from overparam.numerics import Array


def are_unwieldy(mean: float, spread: float) -> bool:
    """Within a factor of ten of 1, the usual steps reach a target, and the loss is left exactly as it is stated."""
    return bool(max(mean, spread) > 10 or 0 < spread < 0.1)


@dataclass(frozen=True)
class Units:
    """y = centre + scale·(the module's output), for (outputs, rows). One scale keeps their shares of the loss."""

    centre: Array | float = 0.0
    scale: float = 1.0

    @classmethod
    def of(cls, labels: Array | None) -> "Units":
        if labels is None:
            return cls()
        return cls(labels.mean(axis=1, keepdims=True), float(np.sqrt(labels.var(axis=1).mean())) or 1.0)

    @property
    def are_plain(self) -> bool:
        return not np.ndim(self.centre)

    def standard(self, labels: Array) -> Array:
        return (labels - self.centre) / self.scale

    def own(self, outputs: Array) -> Array:
        return self.centre + self.scale * outputs


class InUnits(nn.Module):
    """A module that was trained on a standardised target, with its outputs in the target's own units."""

    centre: torch.Tensor

    def __init__(self, module: nn.Module, units: Units) -> None:
        super().__init__()
        self.module, self.scale = module, units.scale
        self.register_buffer("centre", as_inputs(np.ravel(units.centre), module))

    def forward(self, rows: Tensor) -> Tensor:
        return self.centre + self.scale * self.module(rows)
