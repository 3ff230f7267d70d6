"""A network's path under gradient descent, beside that of its linearisation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import xarray as xr

from overparam.errors import InputError, whole_number
from overparam.networks.copies import as_inputs, as_rows, frozen_copy, trainable
from overparam.networks.kernels import kernel_blocks
from overparam.networks.optimiser import Optimiser
from overparam.problem.grid import geomspace
from overparam.problem.streams import Stream


def lazy_training(
    module: torch.nn.Module, X: Any, y: Any, *, test: Any = None, steps: int = 1000, learning_rate: float | None = None
) -> xr.Dataset:
    """Train a copy of `module` by full-batch gradient descent, and f(θ₀) + ∇f(θ₀)·(θ − θ₀) in the same way.

    Args:
        X, y: The training rows. The loss is ‖y − ŷ‖²/(2·rows).
        test: The rows on which the two are compared; by default `X`.
        learning_rate: By default half of the largest at which the linearisation is stable.

    Returns:
        Over `step`: both training errors, `train_network` and `train_linearized`; `gap`, the root mean square
        difference of their predictions; and `distance`, ‖θ − θ₀‖/‖θ₀‖ for the network.
    """
    network, steps = frozen_copy(module, X), whole_number("steps", steps, 1)
    inputs, labels = as_inputs(X, network), as_rows(as_inputs(y, network))
    others, rows = inputs if test is None else as_inputs(test, network), len(inputs)

    def state() -> Sequence[torch.Tensor]:
        with torch.no_grad():
            weights = torch.nn.utils.parameters_to_vector(trainable(network).values())
            return as_rows(network(inputs)).T.flatten(), as_rows(network(others)).T.flatten(), weights

    fitted, predicted, start = state()
    if fitted.numel() != labels.numel() or len(labels) != rows:
        raise InputError(f"y has shape {tuple(labels.shape)}, but the module gives {(rows, fitted.numel() // rows)}.")
    kernel, cross = (kernel_blocks(network, left, inputs).flatten(2).flatten(0, 1) for left in (inputs, others))
    values, vectors = torch.linalg.eigh(kernel)
    rate = rows / float(values[-1]) if learning_rate is None else learning_rate
    misses, first, decay = (
        vectors.T @ (labels.T.flatten() - fitted),
        predicted,
        rate / rows * values.clamp(min=1e-9 * float(values[-1])),
    )
    marks, found = np.r_[0, geomspace(1, steps, 30)], []
    for done, more in zip(marks, np.diff(marks, prepend=0), strict=True):
        if more:
            descent = Optimiser("sgd", rate, int(more), None, 0.0)
            next(descent.train([network], inputs[None], labels[None], 0.0, [Stream(0)]))
        fitted, predicted, weights = state()
        left = (1 - decay) ** int(done)  # the linearisation's path has a closed form in the kernel's eigenbasis
        linearized = first + cross @ (vectors @ (misses * (1 - left) / decay)) * (rate / rows)
        train = torch.mean((fitted - labels.T.flatten()) ** 2), torch.mean((left * misses) ** 2)
        gap, distance = torch.mean((predicted - linearized) ** 2) ** 0.5, (weights - start).norm() / start.norm()
        found.append([float(value) for value in (*train, gap, distance)])
    columns = dict(zip(("train_network", "train_linearized", "gap", "distance"), np.transpose(found), strict=True))
    status = np.where(np.isfinite(found).all(axis=1), "ok", "diverged")
    coordinates = {"step": marks, "learning_rate": rate, "status": ("step", status)}
    return xr.Dataset({name: ("step", column) for name, column in columns.items()}, coordinates)
