"""The empirical tangent kernel of any module: the inner products of its outputs' gradients."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call, jacrev, vmap

from overparam.networks.copies import as_inputs, as_rows, differentiable, flat_gradient, frozen_copy, trainable
from overparam.numerics import Array
from overparam.numerics.memory import BATCH, require_room


def tangent_kernel(module: nn.Module, X: Any, other: Any = None) -> Array:
    """K(x, x′) = ∇f(x)·∇f(x′) between the rows of `X` and those of `other`, or of `X` again, in float64.

    With several outputs it has the shape (rows, outputs, other rows, outputs). The module is left as it was.
    """
    module = frozen_copy(module, X)
    left = as_inputs(X, module)
    kernel = kernel_blocks(module, left, left if other is None else as_inputs(other, module))
    return (kernel[0, :, 0] if len(kernel) == 1 else kernel.permute(1, 0, 3, 2)).cpu().numpy()


@differentiable()
def kernel_blocks(module: nn.Module, left: Tensor, right: Tensor) -> Tensor:
    """The kernel as (outputs, left rows, outputs, right rows).

    A linear layer's gradient is the outer product of its input and of the output's sensitivity to it, so its part of
    the kernel is a product of two small kernels. Other parameters need their Jacobians, which come in blocks of rows.
    """
    with torch.no_grad():
        outputs = as_rows(module(left[:1])).shape[1]
    size, device = (outputs, len(left), outputs, len(right)), None if left.is_cpu else str(left.device)
    require_room(
        3.0 * np.prod(size, dtype=float),
        f"A tangent kernel of {outputs * len(left):,} × {outputs * len(right):,}",
        "Give fewer rows.",
        device,
    )
    kernel, layers = left.new_zeros(size, dtype=torch.float64), _plain_linear_layers(module, left[:2])
    widest = max((layer.in_features + outputs * layer.out_features for layer in layers), default=0)
    for rows, columns, factors, other_factors in _block_pairs(
        lambda part: _factors(module, layers, part), left, right, widest * len(layers)
    ):
        for layer, (inputs, slopes), (other_inputs, other_slopes) in zip(layers, factors, other_factors, strict=True):
            products = inputs @ other_inputs.T + (layer.bias is not None and layer.bias.requires_grad)
            sensitivities = slopes.flatten(0, 1) @ other_slopes.flatten(0, 1).T
            kernel[:, rows, :, columns].addcmul_(
                sensitivities.view(outputs, len(inputs), outputs, -1), products[:, None]
            )
    done = {id(parameter) for layer in layers for parameter in layer.parameters()}
    rest = {name: parameter for name, parameter in trainable(module).items() if id(parameter) not in done}
    each = outputs * sum(parameter.numel() for parameter in rest.values())
    for rows, columns, jacobian, other_jacobian in _block_pairs(
        lambda part: jacobians(module, list(rest), part), left, right, each
    ):
        product = jacobian.flatten(0, 1) @ other_jacobian.flatten(0, 1).T
        kernel[:, rows, :, columns] += product.view(outputs, jacobian.shape[1], outputs, -1)
    return kernel


def _block_pairs(compute: Any, left: Tensor, right: Tensor, each: int) -> Iterator[tuple[slice, slice, Any, Any]]:
    """Every pair of blocks of rows, with `compute` of both. A row's result holds `each` numbers."""
    if not each:
        return
    step = max(1, 4 * BATCH // each)
    for rows in (slice(start, start + step) for start in range(0, len(left), step)):
        own = compute(left[rows])
        for columns in (slice(start, start + step) for start in range(0, len(right), step)):
            yield rows, columns, own, own if left is right and rows == columns else compute(right[columns])


def jacobians(module: nn.Module, names: list[str], inputs: Tensor) -> Tensor:
    """The gradient of each output at each row in the parameters `names`, as (outputs, rows, parameters)."""
    parameters = {name: parameter for name, parameter in module.named_parameters() if name in names}

    def at_row(values: dict[str, Tensor], row: Tensor) -> Tensor:
        return functional_call(module, values, (row[None],)).reshape(-1)

    try:
        with torch.no_grad(), warnings.catch_warnings(action="ignore"):  # that some operations are slow this way
            detached = {name: parameter.detach() for name, parameter in parameters.items()}
            parts = vmap(jacrev(at_row), in_dims=(None, 0))(detached, inputs).values()
        by_row = torch.cat([part.reshape(*part.shape[:2], -1) for part in parts], dim=2)
    except RuntimeError:  # the module branches on its data, or has an operation that cannot be vectorised
        rows = (module(row[None]).reshape(-1) for row in inputs)
        by_row = torch.stack(
            [torch.stack([flat_gradient(one, list(parameters.values())) for one in row]) for row in rows]
        )
    return by_row.transpose(0, 1).contiguous()


def _factors(module: nn.Module, layers: list[nn.Linear], rows: Tensor) -> list[tuple[Tensor, Tensor]]:
    """Each layer's input (rows, in) and the outputs' sensitivity to its result (outputs, rows, out)."""
    seen: dict[nn.Module, tuple[Tensor, Tensor]] = {}

    def keep(layer: nn.Module, arguments: tuple[Tensor, ...], result: Tensor) -> Tensor:
        seen[layer] = arguments[0].detach(), result
        return result.clone()  # an activation may work in place

    hooks = [layer.register_forward_hook(keep) for layer in layers]
    try:
        with torch.enable_grad():
            totals = as_rows(module(rows)).sum(dim=0).unbind()
    finally:
        for hook in hooks:
            hook.remove()
    if not layers:
        return []
    results = [seen[layer][1] for layer in layers]
    slopes = [torch.autograd.grad(total, results, retain_graph=True, materialize_grads=True) for total in totals]
    return [
        (seen[layer][0], torch.stack(parts)) for layer, parts in zip(layers, zip(*slopes, strict=True), strict=True)
    ]


def _plain_linear_layers(module: nn.Module, rows: Tensor) -> list[nn.Linear]:
    """The linear layers that are called once, on one vector a row, and whose weights are used nowhere else."""
    calls: dict[nn.Module, list[tuple[int, ...]]] = {}
    layers = [
        part
        for part in module.modules()
        if type(part) is nn.Linear and part.weight.is_leaf and part.weight.requires_grad and not part._forward_hooks
    ]
    hooks = [
        layer.register_forward_pre_hook(
            lambda layer, given: calls.setdefault(layer, []).append(tuple(given[0].shape) if given else ())
        )
        for layer in layers
    ]
    with torch.enable_grad():
        total = as_rows(module(rows))[:, 0].sum()
    for hook in hooks:
        hook.remove()
    layers = [
        layer
        for layer in layers
        if calls.get(layer) == [(len(rows), layer.in_features)] and isinstance(layer.weight, nn.Parameter)
    ]
    if not layers:
        return []
    plain = []
    for layer, (inputs, slopes) in zip(layers, _factors(module, layers, rows), strict=True):
        expected = {layer.weight: slopes[0].T @ inputs} | (
            {layer.bias: slopes[0].sum(dim=0)} if layer.bias is not None and layer.bias.requires_grad else {}
        )
        found = torch.autograd.grad(total, list(expected), retain_graph=True, materialize_grads=True)
        if all(
            torch.allclose(one, other, rtol=1e-9, atol=1e-12)
            for one, other in zip(found, expected.values(), strict=True)
        ):
            plain.append(layer)
    return plain
