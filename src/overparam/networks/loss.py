"""A module's loss on a set of rows, and products with its derivatives, by plain autograd.

J is the Jacobian of the outputs at every row, times the root S of the loss's second derivative in them. So JᵀJ is the
Gauss-Newton matrix for either loss. Products take a block of vectors, as rows.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from overparam.errors import InputError, unknown
from overparam.networks.copies import (
    PlainWeightNorm,
    as_inputs,
    as_rows,
    flat_gradient,
    frozen_copy,
    in_precision,
    trainable,
)
from overparam.networks.criteria import CRITERIA, Criterion
from overparam.networks.kernels import jacobians, kernel_blocks

KINDS = ("hessian", "gauss_newton")

_GRAPH = (
    2**23
)  # numbers that one batch's graph may hold. Graphs are kept between products if all fit in four times this.
_MOST_TOGETHER = 32  # vectors; more save no overhead that matters, and spill the cache
_CACHED = 2**22  # numbers in the graph, times the vectors that go through it together


class Loss:
    """Summed over the rows, for a copy of a module. `kind` says which matrix stands for its curvature."""

    def __init__(self, module: nn.Module, inputs: Tensor, labels: Tensor, criterion: Criterion, kind: str) -> None:
        self.module, self.inputs, self.labels, self.criterion, self.kind = module, inputs, labels, criterion, kind
        self.parameters = list(trainable(module).values())
        self.count = sum(parameter.numel() for parameter in self.parameters)
        self._kept: list[_Batch] = []

    @classmethod
    def of(cls, module: nn.Module, X: Any, y: Any, kind: str = "hessian", loss: str = "squared") -> "Loss":
        """With no `y`, `X` yields (inputs, labels) batches, which are read once."""
        for name, given, known in (("kind", kind, KINDS), ("loss", loss, CRITERIA)):
            if given not in known:
                raise unknown(name, given, known)
        if y is None:
            if not isinstance(X, Iterable) or hasattr(X, "shape"):
                raise InputError("y is missing. Give X and y as arrays, or X as a loader of (inputs, labels) batches.")
            with torch.random.fork_rng([]):  # a shuffling loader draws from the caller's generator
                batches = list(X)
            X, y = (torch.cat([torch.as_tensor(batch[part]) for batch in batches]) for part in (0, 1))
        module = frozen_copy(module, X)
        inputs = as_inputs(X, module)
        with torch.no_grad():
            first, again, alone = (as_rows(module(rows)) for rows in (inputs[:4], inputs[:4], inputs[:1]))
        labels = CRITERIA[loss].labels(y, first.shape[1]).to(first)
        if len(inputs) != len(labels) or not (inputs.isfinite().all() and labels.isfinite().all()):
            raise InputError(
                f"X and y must be finite, and have as many rows: they have {len(inputs)} and {len(labels)}."
            )
        if not first.isfinite().all():
            raise InputError("The module's outputs are not finite, so its loss has no curvature.")
        if not (
            torch.equal(first, again) and torch.allclose(first[:1], alone, atol=1e3 * torch.finfo(first.dtype).eps)
        ):
            raise InputError(
                "In evaluation mode the module must give each row one output, whatever its batch, but it does not."
            )
        return cls(module, inputs, labels, CRITERIA[loss], kind)

    def in_single_precision(self) -> "Loss":
        """This loss itself, if its module insists on another precision."""
        module = in_precision(self.module, torch.float32)
        inputs = as_inputs(self.inputs, module)
        try:
            module(inputs[:1])
        except RuntimeError:
            return self
        return Loss(module, inputs, self.labels.float(), self.criterion, self.kind)

    @cached_property
    def ranks(self) -> int:
        """The rows of J for each row of data: its outputs, less one for a softmax."""
        roots = self.criterion.roots(self.labels[:1])
        return self.labels.shape[1] if roots is None else roots.shape[1]

    @property
    def constraints(self) -> int:
        """The rows of J."""
        return len(self.inputs) * self.ranks

    @property
    def is_dual(self) -> bool:
        """Whether JJᵀ is the smaller matrix with this curvature's spectrum, but for its zeros."""
        return self.kind == "gauss_newton" and self.constraints < self.count

    @cached_property
    def numbers_a_row(self) -> int:
        """How many the graph of the outputs holds."""

        def held(rows: int) -> int:
            sizes: list[int] = []
            with torch.autograd.graph.saved_tensors_hooks(lambda one: sizes.append(one.numel()), lambda _: self.inputs):
                self.module(self.inputs[[0] * rows])
            return sum(sizes)

        return max(held(3) - held(2), 1)

    def batches(self) -> Iterator["_Batch"]:
        if self._kept:
            yield from self._kept
            return
        size, made = max(1, _GRAPH // self.numbers_a_row), []
        for start in range(0, len(self.inputs), size):
            batch = _Batch(self, slice(start, start + size))
            made += [batch] * (len(self.inputs) <= 4 * size)
            yield batch
        self._kept = made

    def forget(self) -> None:
        """Drop the graphs, as must be done once the weights change."""
        self._kept = []

    def value_and_gradient(self) -> tuple[float, Tensor]:
        value, gradient = 0.0, self.labels.new_zeros(self.count)
        for batch in self.batches():
            value, gradient = value + batch.value.item(), gradient + flat_gradient(batch.value, self.parameters)
        return value, gradient

    def pull_back(self, vectors: Tensor) -> Tensor:
        """Jᵀu."""
        by_row = vectors.reshape(len(vectors), len(self.inputs), self.ranks)
        return _summed(batch.pull_back(by_row[:, batch.rows]) for batch in self.batches())

    def push_forward(self, vectors: Tensor) -> Tensor:
        """Jv."""
        return torch.cat([batch.push_forward(vectors) for batch in self.batches()], dim=1).flatten(1)

    def product(self, vectors: Tensor) -> Tensor:
        """With the curvature of this `kind`."""
        if self.kind == "hessian":
            return _summed(batch.hessian_product(vectors) for batch in self.batches())
        return _summed(batch.pull_back(batch.push_forward(vectors)) for batch in self.batches())

    def hessian(self) -> Tensor:
        total = self.product(torch.eye(self.count).to(self.labels)).double()
        return (total + total.T) / 2

    def gauss_newton(self) -> Tensor:
        """JᵀJ."""
        total = self.labels.new_zeros((self.count, self.count), dtype=torch.float64)
        step, roots = max(1, _GRAPH // (self.count * self.labels.shape[1])), self._roots()
        for start in range(0, len(self.inputs), step):
            jacobian = jacobians(self.module, list(trainable(self.module)), self.inputs[start : start + step])
            if roots is not None:
                jacobian = roots[start : start + step] @ jacobian.transpose(0, 1)
            flat = jacobian.flatten(0, 1).double()
            total.addmm_(flat.T, flat)
        return total

    def kernel(self) -> Tensor:
        """JJᵀ."""
        blocks, roots = kernel_blocks(self.module, self.inputs, self.inputs), self._roots()
        if roots is not None:
            blocks = torch.einsum("aibj,jsb->aisj", blocks, roots.double())
            blocks = torch.einsum("ira,aisj->risj", roots.double(), blocks)
        return blocks.reshape(self.constraints, self.constraints)

    def _roots(self) -> Tensor | None:
        roots = [batch.roots for batch in self.batches()]
        return None if roots[0] is None else torch.cat(roots)  # type: ignore[arg-type]

    def linear_part(self, rows: Any, directions: Tensor) -> Tensor:
        """How the mean slope along each of `directions`, over `rows`, moves with the weights: (directions, parameters).

        For Gaussian inputs the mean slope is the coefficient of the function's linear part (Stein's lemma).
        """
        inputs = as_inputs(rows, self.module).clone().requires_grad_()
        slopes = torch.autograd.grad(self.module(inputs).mean(), inputs, create_graph=True)[0].sum(dim=0)
        return torch.stack([flat_gradient(slopes, self.parameters, direction) for direction in directions])


class _Batch:
    """Some rows' outputs, with the graphs that products go back through."""

    def __init__(self, loss: Loss, rows: slice) -> None:
        self.rows, self._parameters = rows, loss.parameters
        with PlainWeightNorm():
            self._outputs = as_rows(loss.module(loss.inputs[rows]))
        self._criterion, self._together = (
            loss.criterion,
            min(_MOST_TOGETHER, _CACHED // (loss.numbers_a_row * len(self._outputs))),
        )
        self.value = loss.criterion.of(self._outputs, loss.labels[rows]).sum()

    @cached_property
    def roots(self) -> Tensor | None:
        return self._criterion.roots(self._outputs.detach())

    @cached_property
    def _gradient(self) -> Tensor:
        return flat_gradient(self.value, self._parameters, create_graph=True)

    @cached_property
    def _pulled(self) -> tuple[Tensor, Tensor]:
        """Jᵀu is linear in u, so its own gradient in u is J."""
        u = torch.zeros_like(self._outputs, requires_grad=True)
        return u, flat_gradient(self._outputs, self._parameters, u, create_graph=True)

    def hessian_product(self, vectors: Tensor) -> Tensor:
        return self._each(lambda vector: flat_gradient(self._gradient, self._parameters, vector), vectors, "_gradient")

    def pull_back(self, vectors: Tensor) -> Tensor:
        cotangents = vectors if self.roots is None else torch.einsum("vir,iro->vio", vectors, self.roots)
        return self._each(lambda vector: flat_gradient(self._outputs, self._parameters, vector), cotangents, "_outputs")

    def push_forward(self, vectors: Tensor) -> Tensor:
        def one(vector: Tensor) -> Tensor:
            return torch.autograd.grad(self._pulled[1], self._pulled[0], vector, retain_graph=True)[0]

        moves = self._each(one, vectors, "_pulled")
        return moves if self.roots is None else torch.einsum("vio,iro->vir", moves, self.roots)

    def _each(self, back: Callable[[Tensor], Tensor], vectors: Tensor, graph: str) -> Tensor:
        """Small graphs take many vectors at once, if all their operations can. The `graph` is made outside of that."""
        getattr(self, graph)
        if self._together > 2 and len(vectors) > 1:
            try:
                with warnings.catch_warnings(action="ignore"):  # that some operations gain nothing by it
                    return torch.vmap(back, chunk_size=self._together)(vectors)
            except RuntimeError:
                self._together = 1
        try:
            return torch.stack([back(vector) for vector in vectors])
        except RuntimeError as error:
            raise InputError(
                f"Autograd has no second derivative of this module ({error}). kind='gauss_newton' with method='exact' "
                "needs only the first."
            ) from error


def _summed(parts: Iterator[Tensor]) -> Tensor:
    total = next(parts)
    for part in parts:
        total = total + part
    return total
