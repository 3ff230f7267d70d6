"""Training several copies of a module at once, each on its own data."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call, stack_module_state, vmap

from overparam.errors import InputError, unknown, whole_number
from overparam.networks.copies import as_rows, copy_of, trainable
from overparam.networks.criteria import CRITERIA
from overparam.problem.streams import Stream

Schedule = Callable[[float], float]
"""From the share of the steps that are done to the share of the learning rate."""

SCHEDULES: dict[str, Schedule] = {
    "constant": lambda done: 1.0,
    "cosine": lambda done: (1 + np.cos(np.pi * done)) / 2,
    "linear": lambda done: 1 - done,
    "step": lambda done: 0.1 ** ((done >= 0.5) + (done >= 0.75)),
}


@dataclass(frozen=True)
class Optimiser:
    name: str
    learning_rate: float
    steps: int
    batch_size: int | None
    momentum: float
    schedule: str | Schedule | None = None

    def __post_init__(self) -> None:
        if self.name not in ("adam", "sgd"):
            raise unknown("optimizer", self.name, ("adam", "sgd"))
        if not (0 < self.learning_rate < np.inf and 0 <= self.momentum < 1):
            raise InputError("learning_rate must be positive, and momentum from 0 up to 1.")
        whole_number("steps", self.steps, 1)
        if not (self.schedule is None or callable(self.schedule) or self.schedule in SCHEDULES):
            raise unknown("schedule", self.schedule, SCHEDULES)
        if self.batch_size is not None:
            whole_number("batch_size", self.batch_size, 1)

    def train(
        self,
        modules: Sequence[nn.Module],
        X: Tensor,
        y: Tensor,
        ridge: float,
        streams: Sequence[Stream],
        weights: Tensor | None = None,
        loss: str = "squared",
        stops: Sequence[int] = (),
    ) -> Iterator[Tensor]:
        """Train the modules in place on (copies, rows, ·) data. At each of `stops`, or at the end, they are up to date,
        and each step's mean loss so far is yielded, as (steps, copies).

        What is minimised is (Σ loss + ½·ridge·‖θ‖²)/rows. Both optimisers treat each number on its own, so copies that
        are trained together do not affect one another. With `weights` (copies, rows), each row counts by its weight,
        and their mean divides the whole, so that a learning rate keeps its meaning.
        """
        parameters, predict, write_back = _together(modules, X) or _in_turn(modules)
        for parameter in parameters:  # fused Adam pairs a weight with its gradient by their places in memory
            parameter.data = parameter.data.contiguous()
        criterion, rows, decay = CRITERIA[loss], X.shape[1], ridge / X.shape[1]
        if weights is not None:
            weights, decay = weights / weights.mean(), decay / float(weights.mean())
        optimiser: torch.optim.Optimizer
        if self.name == "adam":
            optimiser = torch.optim.Adam(parameters, self.learning_rate, weight_decay=decay, fused=True)
        else:
            optimiser = torch.optim.SGD(parameters, self.learning_rate, self.momentum, weight_decay=decay)
        schedule = self.schedule if callable(self.schedule) else SCHEDULES[self.schedule or "constant"]
        stops = stops or [self.steps]
        size, losses = min(self.batch_size or rows, rows), y.new_empty(max(stops), len(X))
        rngs, copies = [stream.generator() for stream in streams], torch.arange(len(X))[:, None]
        inputs, labels, shares = X, y, weights
        for step in range(max(stops)):
            if size < rows:
                if (turn := step % (rows // size)) == 0:  # rows that do not fill a batch sit out this pass
                    order = torch.tensor(np.array([rng.permutation(rows) for rng in rngs]))
                batch = order[:, turn * size : (turn + 1) * size]
                inputs, labels = X[copies, batch], y[copies, batch]
                shares = None if weights is None else weights[copies, batch]
            outputs = predict(inputs)
            slopes, by_row = criterion.slope(outputs.detach(), labels), criterion.of(outputs.detach(), labels)
            if shares is not None:
                slopes, by_row = slopes * shares[..., None], by_row * shares
            gradients = torch.autograd.grad(outputs, parameters, slopes / size, materialize_grads=True)
            for parameter, gradient in zip(parameters, gradients, strict=True):
                parameter.grad = gradient.contiguous()
            optimiser.param_groups[0]["lr"] = self.learning_rate * float(schedule(step / self.steps))
            optimiser.step()
            torch.mean(by_row, dim=1, out=losses[step])
            if step + 1 in stops:
                write_back()
                yield losses[: step + 1]


_Copies = tuple[list[Tensor], Callable[[Tensor], Tensor], Callable[[], None]]
"""The tensors to optimise, the map from stacked inputs to stacked outputs, and what hands the result to the modules."""


def _in_turn(modules: Sequence[nn.Module]) -> _Copies:
    def predict(inputs: Tensor) -> Tensor:
        return torch.stack([as_rows(module(rows)) for module, rows in zip(modules, inputs, strict=True)])

    return [parameter for module in modules for parameter in trainable(module).values()], predict, lambda: None


def _together(modules: Sequence[nn.Module], X: Tensor) -> _Copies | None:
    """One batched pass for all the copies, or None if the module cannot be vectorised."""
    if len(modules) == 1:
        return None
    template = copy_of(modules[0])

    def one(parameters: dict[str, Tensor], buffers: dict[str, Tensor], rows: Tensor) -> Tensor:
        return as_rows(functional_call(template, (parameters, buffers), (rows,)))

    batched = vmap(one, randomness="different")
    try:
        parameters, buffers = stack_module_state(list(modules))
        batched(parameters, {name: buffer.clone() for name, buffer in buffers.items()}, X[:, :2])
    except (RuntimeError, TypeError, ValueError):
        return None

    def write_back() -> None:
        with torch.no_grad():
            for i, module in enumerate(modules):
                for name, own in (*module.named_parameters(), *module.named_buffers()):
                    own.copy_((parameters | buffers)[name][i])

    def predict(inputs: Tensor) -> Tensor:
        return batched(parameters, buffers, inputs)

    return (
        [parameters[name] for name in trainable(template)],
        _layer_by_layer(template, parameters) or predict,
        write_back,
    )


_ELEMENTWISE = (nn.ReLU, nn.LeakyReLU, nn.Tanh, nn.Sigmoid, nn.GELU, nn.SiLU, nn.Softplus, nn.ELU, nn.Identity)


def _layer_by_layer(template: nn.Module, parameters: dict[str, Tensor]) -> Callable[[Tensor], Tensor] | None:
    """A plain chain of linear layers and activations takes stacked inputs directly, at half the overhead of `vmap`."""
    if type(template) is not nn.Sequential:
        return None
    layers = list(template.named_children())
    hooked = any(part._forward_hooks or part._forward_pre_hooks for part in template.modules())
    if (
        hooked
        or len(layers) != len(template)
        or len(list(template.named_parameters(remove_duplicate=False))) != len(parameters)
    ):
        return None
    if any(type(layer) not in (nn.Linear, *_ELEMENTWISE) for _, layer in layers):
        return None

    def predict(values: Tensor) -> Tensor:
        for name, layer in layers:
            if not isinstance(layer, nn.Linear):
                values = layer(values)
            elif layer.bias is None:
                values = values @ parameters[f"{name}.weight"].mT
            else:
                values = torch.baddbmm(parameters[f"{name}.bias"][:, None], values, parameters[f"{name}.weight"].mT)
        return values

    return predict
