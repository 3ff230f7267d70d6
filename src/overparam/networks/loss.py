"""A module's squared loss on a set of rows, and products with its derivatives."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call, grad, jvp, vjp, vmap

from overparam.errors import InputError, unknown
from overparam.networks.kernels import jacobians
from overparam.networks.modules import as_inputs, as_rows, frozen_copy, trainable

KINDS = ("hessian", "gauss_newton")


@dataclass(frozen=True)
class Loss:
    """½Σ(y − ŷ)² for a float64 copy of a module. `kind` says which matrix stands for its curvature."""

    module: nn.Module
    inputs: Tensor
    labels: Tensor  # (rows, outputs)
    kind: str

    @classmethod
    def of(cls, module: nn.Module, X: Any, y: Any, kind: str) -> "Loss":
        """With no `y`, `X` yields (inputs, labels) batches, which are read once."""
        if kind not in KINDS:
            raise unknown("kind", kind, KINDS)
        module = frozen_copy(module)
        if y is None:
            if not isinstance(X, Iterable) or hasattr(X, "shape"):
                raise InputError("y is missing. Give X and y as arrays, or X as a loader of (inputs, labels) batches.")
            with torch.random.fork_rng([]):  # a shuffling loader draws from the caller's generator
                batches = list(X)
            X, y = (torch.cat([torch.as_tensor(batch[part]) for batch in batches]) for part in (0, 1))
        inputs, labels = as_inputs(X, module), as_rows(as_inputs(y, module).double())
        if len(inputs) != len(labels) or not (inputs.isfinite().all() and labels.isfinite().all()):
            raise InputError(
                f"X and y must be finite, and have as many rows: they have {len(inputs)} and {len(labels)}."
            )
        with torch.no_grad():
            first, again, alone = (as_rows(module(rows)) for rows in (inputs[:4], inputs[:4], inputs[:1]))
        if first.shape != labels[:4].shape:
            raise InputError(
                f"The module gives {first.shape[1]} outputs a row, but y has {labels.shape[1]}. One-hot any classes."
            )
        if not (torch.equal(first, again) and torch.allclose(first[:1], alone)):
            raise InputError(
                "In evaluation mode the module must give each row one output, whatever its batch, but it does not."
            )
        return cls(module, inputs, labels, kind)

    @cached_property
    def parameters(self) -> dict[str, Tensor]:
        return {name: parameter.detach() for name, parameter in trainable(self.module).items()}

    @property
    def count(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters.values())

    def batches(self, size: int = 1024) -> Iterator[tuple[Tensor, Tensor]]:
        return zip(self.inputs.split(size), self.labels.split(size), strict=True)

    def _outputs(self, weights: Tensor, inputs: Tensor) -> Tensor:
        parts = weights.split([parameter.numel() for parameter in self.parameters.values()])
        named = {name: part.view_as(own) for (name, own), part in zip(self.parameters.items(), parts, strict=True)}
        return as_rows(functional_call(self.module, named, (inputs,)))

    @property
    def _weights(self) -> Tensor:
        return torch.cat([parameter.flatten() for parameter in self.parameters.values()])

    def gauss_newton(self) -> Tensor:
        """JᵀJ."""
        total = self.labels.new_zeros((self.count, self.count))
        for inputs, _ in self.batches(max(1, 2**23 // (self.count * self.labels.shape[1]))):
            jacobian = jacobians(self.module, self.parameters, inputs).flatten(0, 1)
            total.addmm_(jacobian.T, jacobian)
        return total

    def hessian(self) -> Tensor:
        weights = self._weights
        total, directions = weights.new_zeros((self.count, self.count)), torch.eye(self.count).to(weights)
        for inputs, labels in self.batches():

            def loss(weights: Tensor, inputs: Tensor = inputs, labels: Tensor = labels) -> Tensor:
                return torch.sum((self._outputs(weights, inputs) - labels) ** 2) / 2

            with torch.no_grad():
                pull_back = vjp(grad(loss), weights)[1]
                total += vmap(pull_back, chunk_size=32)(directions)[0]
        return (total + total.T) / 2

    def pull_back(self, cotangents: Tensor) -> Tensor:
        """Jᵀu for each u of `cotangents` (vectors, rows, outputs), as (vectors, parameters)."""
        total = self.labels.new_zeros((len(cotangents), self.count))
        with torch.no_grad():
            for (inputs, _), part in zip(self.batches(), cotangents.split(1024, dim=1), strict=True):
                apply = vjp(partial(self._outputs, inputs=inputs), self._weights)[1]
                total += torch.stack([apply(one)[0] for one in part])
        return total

    def push_forward(self, direction: Tensor) -> Tensor:
        """Jv, as (rows, outputs)."""
        with torch.no_grad():
            parts = [
                jvp(partial(self._outputs, inputs=inputs), (self._weights,), (direction,))[1]
                for inputs, _ in self.batches()
            ]
        return torch.cat(parts)

    def linear_part(self, rows: Any, directions: Tensor) -> Tensor:
        """How the mean slope along each of `directions`, over `rows`, moves with the weights: (directions, parameters).

        For Gaussian inputs the mean slope is the coefficient of the function's linear part (Stein's lemma).
        """
        inputs = as_inputs(rows, self.module)

        def slope(weights: Tensor, direction: Tensor) -> Tensor:
            return jvp(lambda shift: self._outputs(weights, inputs + shift).mean(), (0 * direction,), (direction,))[1]

        with torch.no_grad():
            return torch.stack([grad(slope)(self._weights, direction) for direction in directions])
