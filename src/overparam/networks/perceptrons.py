"""A ready multi-layer perceptron."""

from collections.abc import Callable
from itertools import pairwise

from torch import Tensor, nn


class _Scale(nn.Module):
    def __init__(self, factor: float) -> None:
        super().__init__()
        self.factor = factor

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs * self.factor


def perceptron(
    features: int,
    width: int,
    outputs: int,
    *,
    depth: int = 1,
    activation: Callable[[], nn.Module] = nn.ReLU,
    bias: bool = True,
    lazy: bool = False,
) -> nn.Module:
    """`depth` hidden layers of `width` units, started for inputs of mean ‖x‖² = 1. Use `functools.partial` for options.

    With `lazy`, every weight starts standard normal and each layer's input is divided by √width instead. That is the
    tangent parametrisation, in which a wide network stays near its linearisation.
    """
    layers: list[nn.Module] = []
    for number, (fan_in, fan_out) in enumerate(pairwise([features, *[width] * depth, outputs])):
        spread = (2 / fan_in if number < depth else 1 / fan_in) ** 0.5 if number else 1.0
        linear = nn.Linear(fan_in, fan_out, bias)
        nn.init.normal_(linear.weight, std=1 if lazy else spread)
        if bias:
            nn.init.zeros_(linear.bias)
        layers += [activation(), *[_Scale(spread)] * lazy, linear] if number else [linear]
    return nn.Sequential(*layers)
