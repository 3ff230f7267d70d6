"""Building a user's module from a seed."""

import copy
import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from overparam.errors import InputError
from overparam.networks.copies import as_inputs, copy_of, frozen_copy, is_lazy, trainable
from overparam.numerics.memory import require_room
from overparam.numerics.threads import seeded_torch
from overparam.problem.streams import Stream
from overparam.sources.source import Source
from overparam.students.student import Student

Build = Callable[[int, int, int], nn.Module]
"""From the numbers of features, of hidden units and of outputs, to a fresh module."""

_SURELY_SMALL = 2**14  # inputs × width
_NUMBERS_A_WEIGHT = 4  # in float64's room: its value, its gradient, Adam's two moments, and copies of its start


def seeded(stream: Stream) -> AbstractContextManager[None]:
    return seeded_torch(stream.integer(), stream.device)


class _Shaped(nn.Module):
    """Hands a module its rows in the shape that it takes, whether they come flat or as images."""

    def __init__(self, module: nn.Module, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.module, self.shape = module, shape

    def forward(self, rows: Tensor) -> Tensor:
        return self.module(rows.reshape(len(rows), *self.shape))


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
        self._image_shape: tuple[int, ...] | None = None
        self._counts: dict[tuple[int, int], int] = {}
        self._shapes: dict[tuple[int, int], tuple[int, ...]] = {}  # of a row, as each module takes it

    def prepared(self, source: Source) -> Self:
        return self._bound(source.outputs, source.image_shape)

    def _bound(self, outputs: int, image_shape: tuple[int, ...] | None) -> Self:
        """Under the log loss, two classes need only one logit."""
        bound = copy.copy(self)
        bound.outputs = 1 if self.loss == "log" and outputs == 2 else outputs
        bound._image_shape, bound._counts, bound._shapes = image_shape, {}, {}
        return bound

    @property
    def takes_images(self) -> bool:
        """Once its parameters have been counted."""
        return any(len(shape) > 1 for shape in self._shapes.values())

    def start(self, stream: Stream, features: int, width: int) -> nn.Module:
        return self._built(stream, features, width, self._shapes.get((features, width), (features,)))

    def _built(self, stream: Stream, features: int, width: int, shape: tuple[int, ...]) -> nn.Module:
        with seeded(stream / width):
            module = self._build(features, width, self.outputs)
            if not isinstance(module, nn.Module) or not trainable(module):
                raise InputError(
                    f"build returned {type(module).__name__}, but it must return a module with parameters to train."
                )
            module = copy_of(module)  # in case build hands out one module every time
            module = _Shaped(module, shape) if len(shape) > 1 else module
            if is_lazy(module):
                _outputs_for_zeros(module, features)
        return module.to(stream.device or "cpu")

    def _count(self, features: int, width: float) -> int:
        """The module's parameters, once it has been seen to take images or flat rows, and to give the right shape."""
        if width == np.inf:
            raise InputError("width=inf, but a module has a finite width. NeuralTangent has the limit for two layers.")
        if (key := (int(features), int(width))) not in self._counts:
            self._require_room(*key)
            image, faults = self._image_shape, []
            for shape in [*([image, (1, *image)] if image else []), key[:1]]:  # an image may lack its axis of channels
                try:
                    module = self._built(Stream(0), *key, shape)
                    given = tuple(_outputs_for_zeros(module, key[0]).shape)
                except (AssertionError, AttributeError, IndexError, RuntimeError, ValueError) as error:
                    if isinstance(error, InputError):
                        raise
                    faults.append(f"fails on rows of {' × '.join(map(str, shape))} numbers: {error}")
                    continue
                if given in self._output_shapes():
                    break
                faults.append(
                    f"gives an output of shape {given} for 3 rows, but it must give {(3, self.outputs)}: one row for "
                    "each input, and one column for each output."
                )
            else:
                raise InputError(f"The module from build{(*key, self.outputs)} {faults[0]}")
            self._shapes[key] = shape
            self._counts[key] = sum(parameter.numel() for parameter in trainable(module).values())
        return self._counts[key]

    def _require_room(self, features: int, width: int) -> None:
        """On the meta device a module has shapes and no storage, so it can be sized before it is made."""
        if features * width < _SURELY_SMALL:
            return
        try:
            with seeded(Stream(0)), torch.device("meta"):
                count = sum(one.numel() for one in self._build(features, width, self.outputs).parameters())
        except Exception:  # it is the user's code, and need not run there
            count = width
        require_room(_NUMBERS_A_WEIGHT * float(count), f"A network of width={width:,}", "Make it narrower.")

    def _output_shapes(self) -> list[tuple[int, ...]]:
        """For three rows. One output may be flat, and a module may give two logits where one would do."""
        return [(3, self.outputs), *[(3,), (3, 1 + (self.loss == "log"))] * (self.outputs == 1)]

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
            rows = Stream(0).normal(3, features)
            module = frozen_copy(self.start(Stream(0), features, width), rows)
            digest.update(module(as_inputs(rows, module)).detach().numpy().round(9).tobytes())
            digest.update(repr(module).encode())
        return digest.hexdigest()


def _outputs_for_zeros(module: nn.Module, features: int) -> Tensor:
    was_training = module.training
    with torch.no_grad():
        outputs = module.eval()(as_inputs(np.zeros((3, features)), module))
    module.train(was_training)
    return outputs
