"""A PyTorch module, trained from a seeded start, as a student."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector

from overparam.errors import InputError
from overparam.networks.loss import Loss
from overparam.networks.modules import Build, ModuleStudent, as_inputs, as_rows, seeded, trainable
from overparam.networks.optimiser import Optimiser
from overparam.networks.perceptrons import perceptron
from overparam.networks.responses import responses
from overparam.numerics.memory import BATCH
from overparam.problem.rounds import Outcome
from overparam.problem.streams import Stream
from overparam.sources.source import Question, Source
from overparam.students.trained import Job, TrainedStudent


class Network(ModuleStudent, TrainedStudent):
    """A module trained to minimise ‖y − ŷ‖² + ridge·‖θ‖², the loss of every other student.

    A round's fits share their start, so their spread is the standard variance. `measure` adds `parameters`;
    `distance` from the start, ‖θ − θ₀‖; and the shares of fits that `interpolated`, `diverged`, or were `unfinished`.

    Args:
        build: `build(features, width, outputs)` returns a fresh module. By default it is `perceptron`.
        optimizer: "adam", or "sgd", which is plain gradient descent unless `batch_size` or `momentum` is given.
        learning_rate: For that loss divided by twice the samples.
        steps: How many updates each fit gets.
        batch_size: Rows a step. By default all of them.
        momentum: For "sgd".
        tolerance: A fit has interpolated if its training error is under this share of the labels' mean square.
    """

    groups = ("susceptibilities", "conventions", "anova")
    together = 16
    most_rounds = 40

    def __init__(
        self,
        build: Build = perceptron,
        *,
        optimizer: str = "adam",
        learning_rate: float = 0.01,
        steps: int = 2000,
        batch_size: int | None = None,
        momentum: float = 0.0,
        tolerance: float = 1e-3,
    ) -> None:
        super().__init__(build)
        self._optimiser, self._tolerance = Optimiser(optimizer, learning_rate, steps, batch_size, momentum), tolerance

    def describe(self) -> dict[str, Any]:
        settings = {name: value for name, value in vars(self._optimiser).items() if value}
        return super().describe() | {"optimizer": settings.pop("name"), **settings}

    def identity(self) -> Any:
        return [super().identity(), self._tolerance]

    def fit(self, X: Any, y: Any, *, width: int, ridge: float = 0, seed: int = 0) -> nn.Module:
        """One module, trained on these rows, to look inside with `curvature`."""
        inputs, labels = np.asarray(X, dtype=float), np.asarray(y, dtype=float).reshape(len(X), -1)
        student = self._with_outputs(labels.shape[1])
        student.parameters(inputs.shape[1], width)
        module = student.start(Stream(seed), inputs.shape[1], width).train()
        with seeded(Stream(seed) / "training"):
            self._optimiser.train(
                [module], as_inputs(inputs[None], module), as_inputs(labels[None], module), ridge, [Stream(seed)]
            )
        return module.eval()

    def check(self, source: Source, question: Question) -> None:
        super().check(source, question)
        if source.has_weights and "susceptibilities" in question.include:
            raise InputError("A network's susceptibilities are those of a loss with equal weights. Leave one out.")

    def train(self, jobs: Sequence[Job]) -> list[Outcome]:
        rows, features = jobs[0].train.inputs.shape
        width = jobs[0].setting["width"]
        # Large networks gain nothing from company, and would only multiply the memory.
        step = max(
            1, BATCH // max(4 * self.parameters(features, width), rows * width) // (1 if jobs[0].start.device else 16)
        )
        return [outcome for first in range(0, len(jobs), step) for outcome in self._train(jobs[first : first + step])]

    def _train(self, jobs: Sequence[Job]) -> list[Outcome]:
        setting, features = jobs[0].setting, jobs[0].train.inputs.shape[1]
        modules = [self.start(job.start, features, setting["width"]).train() for job in jobs]
        starts = [_weights(module) for module in modules]
        X = as_inputs(np.array([job.train.inputs for job in jobs]), modules[0])
        y = as_inputs(np.array([job.train.labels.T for job in jobs]), modules[0])
        weights = None
        if jobs[0].train.weights is not None:
            weights = as_inputs(np.array([job.train.weights for job in jobs]), modules[0])
        with seeded(jobs[0].own):
            streams = [job.own for job in jobs]
            losses = self._optimiser.train(modules, X, y, setting["ridge"], streams, weights).cpu().numpy()
            return [self._outcome(*fit) for fit in zip(jobs, modules, starts, losses.T, strict=True)]

    def _outcome(self, job: Job, module: nn.Module, start: Tensor, losses: np.ndarray) -> Outcome:
        module.eval()
        with torch.no_grad():
            fitted, predictions = (
                as_rows(module(as_inputs(sample.inputs, module))).T.double().cpu().numpy()
                for sample in (job.train, job.test)
            )
        weights, power, tenth = _weights(module), np.mean(job.train.labels**2), max(1, len(losses) // 10)
        diverged = not (np.isfinite(predictions).all() and losses[-1] <= 10 * (losses[0] + power))
        if diverged:
            fitted, predictions, weights = np.nan * fitted, np.nan * predictions, np.nan * weights
        interpolated = np.mean((fitted - job.train.labels) ** 2) <= self._tolerance * power
        earlier, later = np.median(losses[-2 * tenth :][:tenth]), np.median(losses[-tenth:])
        # With a ridge the training error may rise as the loss falls, so a change either way counts.
        moving = len(losses) < 20 or abs(earlier - later) > 0.02 * later
        extras = {
            "weight_norm2": float(weights @ weights),
            "distance": float(torch.linalg.vector_norm(weights - start)),
            "interpolated": float(interpolated),
            "diverged": float(diverged),
            "unfinished": float(moving and not interpolated and not diverged),
        }
        if "susceptibilities" in job.include:
            extras |= _susceptibilities(job, None if diverged else module)
        return Outcome(fitted, predictions, extras)


def _susceptibilities(job: Job, module: nn.Module | None) -> dict[str, float]:
    """From the Gauss-Newton matrix, since a fit that stopped short of a minimum has no true response."""
    on_teacher = job.train.rows is None
    names = ("chi", "nu", "nu_minus1", "nu_0", *["kappa"] * on_teacher)
    if module is None:
        return dict.fromkeys(names, np.nan)
    loss = Loss.of(module, job.train.inputs, job.train.labels.T, "gauss_newton")
    found = responses(loss, job.setting["ridge"], job.test.inputs if on_teacher else None, job.own)[0]
    return {name: float(found.get(name, np.nan)) for name in names}


def _weights(module: nn.Module) -> Tensor:
    return parameters_to_vector(trainable(module).values()).detach().double()
