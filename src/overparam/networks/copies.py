"""Handling a user's module without side effects: a copy of it that can be differentiated, and inputs for it."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode

from overparam.errors import InputError


def trainable(module: nn.Module) -> dict[str, Tensor]:
    return {name: parameter for name, parameter in module.named_parameters() if parameter.requires_grad}


def flat_weights(module: nn.Module) -> Tensor:
    """The trainable weights end to end, whatever their layout in memory."""
    return torch.cat([parameter.detach().flatten() for parameter in trainable(module).values()])


def is_lazy(module: nn.Module) -> bool:
    return any(map(nn.parameter.is_lazy, module.parameters()))


def copy_of(module: nn.Module) -> nn.Module:
    """`deepcopy` refuses a tensor that was computed from the weights, as `weight_norm` keeps one."""
    computed = [
        one for part in module.modules() for one in vars(part).values() if isinstance(one, Tensor) and one.grad_fn
    ]
    return copy.deepcopy(module, {id(one): one.detach().clone() for one in computed})


def in_precision(module: nn.Module, dtype: torch.dtype) -> nn.Module:
    """A copy in evaluation mode: dropout is off, and batch norm uses its running statistics."""
    module = copy_of(module).to(dtype).eval()
    for part in module.modules():
        for name, value in list(vars(part).items()):
            if isinstance(value, Tensor) and value.is_floating_point():  # `to` passes over a plain attribute
                setattr(part, name, value.to(dtype))
        if isinstance(part, nn.Embedding | nn.EmbeddingBag):
            part.sparse = False
    return module


def frozen_copy(module: nn.Module, X: Any) -> nn.Module:
    """A copy that runs on the first rows of X: in float64, unless it insists on float32, as `x.float()` does."""
    if not isinstance(module, nn.Module) or not trainable(module):
        raise InputError("module must be a torch.nn.Module with at least one parameter that requires a gradient.")
    if is_lazy(module):
        raise InputError("The module has lazy layers that have no weights yet. Run it once on some rows first.")
    for dtype in (torch.float64, torch.float32):
        frozen = in_precision(module, dtype)
        try:
            with differentiable():
                outputs = frozen(as_inputs(X[:2], frozen))
        except (IndexError, RuntimeError, TypeError, ValueError) as error:
            cause = error
            continue
        if not isinstance(outputs, Tensor) or not outputs.requires_grad or outputs.ndim == 0:
            raise InputError(
                "The module must return one tensor, with a row for each input, that depends on its weights."
            )
        return frozen
    raise InputError(f"The module fails on these rows: {cause}") from cause


@contextmanager
def differentiable() -> Iterator[None]:
    """Attention's fused kernels have no second derivative, and its fast path has none at all."""
    was_fast = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        with torch.enable_grad(), sdpa_kernel(SDPBackend.MATH), torch.backends.cudnn.flags(enabled=False):
            yield
    finally:
        torch.backends.mha.set_fastpath_enabled(was_fast)


class PlainWeightNorm(TorchFunctionMode):
    """PyTorch's fused `weight_norm` has a wrong second derivative, as `gradgradcheck` shows. This spells it out."""

    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), options: Any = None) -> Any:
        if getattr(function, "__name__", "") == "_weight_norm":
            direction, length, *dim = arguments
            return direction * (length / torch.norm_except_dim(direction, 2, *dim, **options or {}))
        return function(*arguments, **options or {})


def as_inputs(values: Any, module: nn.Module) -> Tensor:
    """`values` on the module's device and in its precision. Integers stay as they are if it has an embedding."""
    like = next(module.parameters())
    tensor = values.detach() if isinstance(values, Tensor) else torch.tensor(np.array(values))
    embeds = any(isinstance(part, nn.Embedding | nn.EmbeddingBag) for part in module.modules())
    return tensor.to(like.device, tensor.dtype if embeds and not tensor.is_floating_point() else like.dtype)


def as_rows(outputs: Tensor) -> Tensor:
    """A module's outputs as (rows, outputs). A flat vector is one output."""
    return outputs.reshape(len(outputs), -1)


def flat_gradient(of: Tensor, parameters: list[Tensor], along: Tensor | None = None, **options: bool) -> Tensor:
    """By plain autograd, with zeros for the parameters that `of` does not depend on."""
    parts = torch.autograd.grad(of, parameters, along, retain_graph=True, allow_unused=True, **options)
    return torch.cat(
        [
            (torch.zeros_like(own) if part is None else part).reshape(-1)
            for part, own in zip(parts, parameters, strict=True)
        ]
    )
