"""Building a user's module from a seed, and handling it without side effects."""

import copy
import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from overparam.errors import InputError
from overparam.numerics.threads import seeded_torch
from overparam.problem.streams import Stream
from overparam.sources.source import Source
from overparam.students.student import Student

Build = Callable[[int, int, int], nn.Module]
"""From the numbers of features, of hidden units and of outputs, to a fresh module."""


def seeded(stream: Stream) -> AbstractContextManager[None]:
    return seeded_torch(stream.integer(), stream.device)


def trainable(module: nn.Module) -> dict[str, Tensor]:
    return {name: parameter for name, parameter in module.named_parameters() if parameter.requires_grad}


def frozen_copy(module: nn.Module) -> nn.Module:
    """A float64 copy in evaluation mode: dropout is off, and batch norm uses its running statistics."""
    if not isinstance(module, nn.Module) or not trainable(module):
        raise InputError("module must be a torch.nn.Module with at least one parameter that requires a gradient.")
    return copy.deepcopy(module).double().eval()


def as_inputs(values: Any, module: nn.Module) -> Tensor:
    """`values` on the module's device and in its precision. Integers stay as they are if it has an embedding."""
    like = next(module.parameters())
    tensor = values.detach() if isinstance(values, Tensor) else torch.tensor(np.array(values))
    embeds = any(isinstance(part, nn.Embedding) for part in module.modules())
    return tensor.to(like.device, tensor.dtype if embeds and not tensor.is_floating_point() else like.dtype)


def as_rows(outputs: Tensor) -> Tensor:
    """A module's outputs as (rows, outputs). A flat vector is one output."""
    return outputs.reshape(len(outputs), -1)


class ModuleStudent(Student):
    """A student that is defined by `build(features, width, outputs)`."""

    counts_parameters = has_random_weights = runs_user_code = True

    def __init__(self, build: Build) -> None:
        Student.__init__(self, intercept=False)
        if isinstance(build, nn.Module) or not callable(build):
            raise InputError(
                "build must be a function of (features, width, outputs) that returns a fresh module, such as "
                "`perceptron`, so that each fit can start anew."
            )
        self._build, self.outputs = build, 1
        self._counts: dict[tuple[int, int], int] = {}

    def prepared(self, source: Source) -> Self:
        return self._with_outputs(source.outputs)

    def _with_outputs(self, outputs: int) -> Self:
        bound = copy.copy(self)
        bound.outputs, bound._counts = outputs, {}
        return bound

    def start(self, stream: Stream, features: int, width: int) -> nn.Module:
        with seeded(stream / width):
            module = self._build(features, width, self.outputs)
        if not isinstance(module, nn.Module) or not trainable(module):
            raise InputError(
                f"build returned {type(module).__name__}, but it must return a module with parameters to train."
            )
        return copy.deepcopy(module).to(stream.device or "cpu")  # in case build hands out one module every time

    def _count(self, features: int, width: float) -> int:
        """The module's parameters, once its output has been seen to have the right shape."""
        if width == np.inf:
            raise InputError("width=inf, but a module has a finite width. NeuralTangent has the limit for two layers.")
        if (key := (int(features), int(width))) not in self._counts:
            module = self.start(Stream(0), *key).eval()
            try:
                with torch.no_grad():
                    shape = tuple(module(as_inputs(np.zeros((3, key[0])), module)).shape)
            except (AttributeError, RuntimeError) as error:
                raise InputError(
                    f"The module from build{(*key, self.outputs)} fails on rows of {key[0]} numbers: {error}"
                ) from error
            if shape != (3, self.outputs) and (shape, self.outputs) != ((3,), 1):
                raise InputError(
                    f"The module from build{(*key, self.outputs)} gives an output of shape {shape} for 3 rows, but it "
                    f"must give {(3, self.outputs)}: one row for each input, and one column for each output."
                )
            self._counts[key] = sum(parameter.numel() for parameter in trainable(module).values())
        return self._counts[key]

    def parameters(self, features: Any, width: Any) -> Any:
        counts = np.frompyfunc(self._count, 2, 1)(features, width)  # a ufunc, so that it keeps named dimensions
        return counts if isinstance(counts, int) else counts.astype(int)

    def rank(self, features: Any, width: Any) -> Any:
        return self.parameters(features, width) / self.outputs

    def describe(self) -> dict[str, Any]:
        named = getattr(self._build, "func", self._build)
        return {"build": getattr(named, "__name__", type(named).__name__)}

    def identity(self) -> Any:
        """What each module makes of fixed inputs, which changes with its layers and with its start."""
        digest = hashlib.sha256()
        for features, width in sorted(self._counts):
            module = frozen_copy(self.start(Stream(0), features, width))
            digest.update(module(as_inputs(Stream(0).normal(3, features), module)).detach().numpy().round(9).tobytes())
            digest.update(repr(module).encode())
        return digest.hexdigest()
