"""True minima of a network's loss, and how they differ (Rocks and Mehta, Sec. VI)."""

from typing import Any

import numpy as np
import torch
import xarray as xr
from scipy.optimize import minimize
from torch import nn

from overparam.errors import InputError, whole_number
from overparam.networks.copies import differentiable, flat_weights
from overparam.networks.loss import Loss
from overparam.networks.network import Network
from overparam.networks.responses import curvature
from overparam.numerics import Array
from overparam.numerics.threads import one_thread

_SETTLED = 1e-4
"""A minimum is reached if its gradient is under this share of the ridge's own part of it."""


def minimise(
    module: nn.Module, X: Any, y: Any = None, ridge: float = 0, *, loss: str = "squared", steps: int = 20_000
) -> nn.Module:
    """A float64 copy of a trained module, taken on to where the gradient vanishes, by up to `steps` of L-BFGS.

    The arguments are those of `curvature`, whose `gradient_norm` says how near it came. A ReLU's kinks can stop it
    short, and the log loss needs a ridge.

    >>> line = minimise(torch.nn.Linear(1, 1, bias=False), [[1], [2]], [2, 4])
    >>> round(line.weight.item(), 6)
    2.0
    """
    objective, steps = Loss.of(module, X, y, loss=loss), whole_number("steps", steps, 1)

    def value_and_gradient(weights: Array) -> tuple[float, Array]:
        nn.utils.vector_to_parameters(torch.tensor(weights).to(objective.labels), objective.parameters)
        objective.forget()
        value, gradient = objective.value_and_gradient()
        return value + ridge / 2 * float(weights @ weights), gradient.double().cpu().numpy() + ridge * weights

    start = flat_weights(objective.module).double().cpu().numpy()
    options = {"maxiter": steps, "maxfun": 2 * steps, "ftol": 0, "gtol": 1e-8, "maxcor": 20}
    with differentiable(), one_thread():
        value_and_gradient(minimize(value_and_gradient, start, jac=True, method="L-BFGS-B", options=options).x)
    return objective.module


def minima(
    student: Network, X: Any, y: Any, *, width: int, ridge: float, count: int = 5, test: Any = None, seed: int = 0
) -> xr.Dataset:
    """Train `student` from `count` starts, take each to its minimum, and give the Hessian's spectrum at every one.

    Args:
        X, y: The training rows.
        ridge: It must be positive, since a minimum has no width along a direction that is flat.
        test: A pair (X, y) of other rows, to add the mean loss on them as `test`.

    Returns:
        What `curvature` does, over the dimension `minimum`. Its status is "unfinished" where the gradient is not 0.
    """
    if not 0 < ridge < np.inf:
        raise InputError(f"ridge={ridge!r}, but `minima` needs a positive one, such as 0.01.")
    count, found = whole_number("count", count, 1), []
    for number in range(count):
        trained = student.fit(X, y, width=width, ridge=ridge, seed=seed * count + number)
        module = minimise(trained, X, y, ridge, loss=student.loss)
        one = curvature(module, X, y, ridge, loss=student.loss)
        if one.gradient_norm > _SETTLED * ridge * float(
            nn.utils.parameters_to_vector(module.parameters()).detach().norm()
        ):
            one = one.assign_coords(status="unfinished")
        if test is not None:
            with differentiable():
                others = Loss.of(module, test[0], test[1], loss=student.loss)
                # The squared error is twice the loss that is differentiated, and is a mean over the outputs.
                scale = 2 / others.labels.numel() if student.loss == "squared" else 1 / len(others.labels)
                one["test"] = others.value_and_gradient()[0] * scale
        found.append(one.assign_coords(eigenvalue=np.arange(one.sizes["eigenvalue"])))
    joined = xr.concat(found, "minimum", coords=["status"], compat="equals", join="outer")
    return joined.drop_vars("eigenvalue")
