"""A PyTorch module, trained from a seeded start, as a student."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from overparam.errors import InputError
from overparam.networks.copies import as_inputs, as_rows, differentiable, flat_weights
from overparam.networks.criteria import CRITERIA
from overparam.networks.loss import Loss
from overparam.networks.modules import Build, ModuleStudent, seeded
from overparam.networks.optimiser import Optimiser, Schedule
from overparam.networks.perceptrons import perceptron
from overparam.networks.responses import responses
from overparam.networks.units import InUnits, Units, are_unwieldy
from overparam.numerics import Array
from overparam.numerics.logistic import probabilities
from overparam.numerics.memory import BATCH
from overparam.problem.rounds import Outcome, Sample
from overparam.problem.streams import Stream
from overparam.sources.losses import LEAST_FROM_LOGITS
from overparam.sources.source import Question, Source
from overparam.students.trained import Job, TrainedStudent

if TYPE_CHECKING:
    from overparam.problem.grid import Grid


class Network(ModuleStudent, TrainedStudent):
    """A module trained to minimise ‖y − ŷ‖² + ridge·‖θ‖², or Σ −log p(y) + ½·ridge·‖θ‖², as every other student is.

    A round's fits share their start, so their spread is the standard variance. `measure` adds `parameters`;
    `distance` from the start, ‖θ − θ₀‖; and the shares of fits that `interpolated`, `diverged`, or were `unfinished`.
    A target whose mean or spread is over 10, or whose spread is under 0.1, is standardised for training.

    Args:
        build: `build(features, width, outputs)` returns a fresh module. By default it is `perceptron`. A table's images
            reach it as they are if it can take them, and otherwise as flat rows.
        loss: "squared", or "log" for the cross-entropy of its outputs as logits. Two classes have one logit.
        optimizer: "adam", or "sgd", which is plain gradient descent unless `batch_size` or `momentum` is given.
        learning_rate: For ½‖y − ŷ‖² or the cross-entropy, as a mean over the rows.
        schedule: How that falls over the steps: "cosine", "linear", "step" (tenfold at ½ and at ¾), or a function from
            the share of the steps that are done to a factor.
        steps: How many updates each fit gets, unless `measure` is given `steps`.
        batch_size: Rows a step. By default all of them.
        momentum: For "sgd".
        tolerance: A fit has interpolated if its training error is under this share of the labels' mean square or, under
            the log loss, if it has every training label right.
    """

    groups = ("susceptibilities", "conventions", "anova")
    stops_by = "steps"
    together = 16
    most_rounds = 40

    def __init__(
        self,
        build: Build = perceptron,
        *,
        loss: str = "squared",
        optimizer: str = "adam",
        learning_rate: float = 0.01,
        schedule: str | Schedule | None = None,
        steps: int = 2000,
        batch_size: int | None = None,
        momentum: float = 0.0,
        tolerance: float = 1e-3,
    ) -> None:
        super().__init__(build)
        self._take_loss(loss)
        self._optimiser = Optimiser(optimizer, learning_rate, steps, batch_size, momentum, schedule)
        self._tolerance, self.standardises_target = tolerance, False
        self._images: Array | None = None

    def describe(self) -> dict[str, Any]:
        settings = {name: getattr(value, "__name__", value) for name, value in vars(self._optimiser).items() if value}
        loss = {"loss": self.loss} if self.loss == "log" else {}
        return super().describe() | {"optimizer": settings.pop("name"), **settings, **loss}

    def identity(self) -> Any:
        return [super().identity(), self._tolerance]

    def prepared(self, source: Source) -> Self:
        bound = super().prepared(source)
        bound.standardises_target = self.loss == "squared" and are_unwieldy(*source.label_sizes)
        bound._images = source.own_table[0].own if source.own_table and source.image_shape else None
        return bound

    def fit(self, X: Any, y: Any, *, width: int, ridge: float = 0, seed: int = 0) -> nn.Module:
        """One module, trained on these rows, to look inside with `curvature`. Its logits are in the classes' order."""
        inputs, given = np.asarray(X, dtype=float), np.asarray(y)
        outputs = len(np.unique(given)) if self.loss == "log" and given[0].size == 1 else given[0].size
        student = self._bound(outputs, inputs.shape[1:] if inputs.ndim > 2 else None)
        student.parameters(inputs[0].size, width)
        module = student.start(Stream(seed), inputs[0].size, width)
        module = nn.Sequential(nn.Flatten(), module) if inputs.ndim > 2 and not student.takes_images else module
        labels = CRITERIA[self.loss].labels(given, _output_count(module, inputs)).numpy()
        sizes = np.abs(labels.mean(axis=0)).max(), np.sqrt(labels.var(axis=0).mean())
        units = Units.of(labels.T if self.loss == "squared" and are_unwieldy(*sizes) else None)
        rows, targets = (as_inputs(part[None], module) for part in (inputs, units.standard(labels.T).T))
        with seeded(Stream(seed) / "training"):
            next(self._optimiser.train([module.train()], rows, targets, ridge, [Stream(seed)], loss=self.loss))
        return (module if units.are_plain else InUnits(module, units)).eval()

    def check(self, source: Source, question: Question) -> None:
        super().check(source, question)
        if source.has_weights and "susceptibilities" in question.include:
            raise InputError("A network's susceptibilities are those of a loss with equal weights. Leave one out.")

    def settings(self, grid: "Grid", points: Array) -> list[Any]:
        """A schedule spans the longest of the grid's steps, whichever of them a round still needs."""
        steps = int(grid["steps"].max()) if "steps" in grid.axes else self._optimiser.steps
        return [setting | {"steps": steps} for setting in super().settings(grid, points)]

    def numbers_held(self, rows: int, settings: Sequence[Any]) -> float:
        """A hidden layer's values and their gradients, in float32."""
        return float(rows) * max(setting["width"] for setting in settings)

    def train(self, jobs: Sequence[Job]) -> list[Outcome]:
        rows, features = jobs[0].train.inputs.shape
        width, stops = jobs[0].setting["width"], len(jobs[0].stops) or 1
        # Large networks gain nothing from company, and would only multiply the memory.
        held = max(4 * self.parameters(features, width), rows * width * (features if self.takes_images else 1))
        step = max(1, BATCH // held // (1 if jobs[0].start.device else 16))
        by_stop = [self._train(jobs[first : first + step]) for first in range(0, len(jobs), step)]
        return [outcome for stop in range(stops) for group in by_stop for outcome in group[stop]]

    def _inputs(self, sample: Sample) -> Array:
        if self._images is None or not self.takes_images:
            return sample.inputs
        return self._images[sample.rows].reshape(len(sample.inputs), -1)

    def _train(self, jobs: Sequence[Job]) -> list[list[Outcome]]:
        """By stop, then by job."""
        first, features = jobs[0], jobs[0].train.inputs.shape[1]
        modules = [self.start(job.start, features, first.setting["width"]) for job in jobs]
        starts, outputs = (
            [flat_weights(module).double() for module in modules],
            _output_count(modules[0], first.train.inputs),
        )
        units = [Units.of(job.train.labels if self.standardises_target else None) for job in jobs]
        X = as_inputs(np.array([self._inputs(job.train) for job in jobs]), modules[0])
        labels = [own.standard(job.train.labels)[-outputs:].T for job, own in zip(jobs, units, strict=True)]
        y, weights = as_inputs(np.array(labels), modules[0]), None
        if first.train.weights is not None:
            weights = as_inputs(np.array([job.train.weights for job in jobs]), modules[0])
        optimiser, streams = replace(self._optimiser, steps=first.setting["steps"]), [job.own for job in jobs]
        with seeded(first.own):
            modules = [module.train() for module in modules]
            run = optimiser.train(modules, X, y, first.setting["ridge"], streams, weights, self.loss, first.stops)
            return [
                [self._outcome(*fit) for fit in zip(jobs, modules, units, starts, losses.cpu().numpy().T, strict=True)]
                for losses in run
            ]

    def _outcome(self, job: Job, module: nn.Module, units: Units, start: Tensor, losses: Array) -> Outcome:
        module.eval()
        with torch.no_grad():
            fitted, predictions = (
                as_rows(module(as_inputs(self._inputs(sample), module))).T.double().cpu().numpy()
                for sample in (job.train, job.test)
            )
        module.train()
        labels, weights = units.standard(job.train.labels), flat_weights(module).double()
        power, tenth = np.mean(labels**2), max(1, len(losses) // 10)
        # A run that is read off at chosen steps is meant to be caught on its way.
        diverged = not (np.isfinite(predictions).all() and (job.stops or losses[-1] <= 10 * (losses[0] + power)))
        if diverged:
            fitted, predictions, weights = np.nan * fitted, np.nan * predictions, np.nan * weights
        if self.loss == "log":
            fitted, predictions = probabilities(fitted), probabilities(predictions)
            interpolated = not diverged and np.all(fitted.argmax(axis=0) == labels.argmax(axis=0))
        else:
            interpolated = np.mean((fitted - labels) ** 2) <= self._tolerance * power
        earlier, later = np.median(losses[-2 * tenth :][:tenth]), np.median(losses[-tenth:])
        # With a ridge the training error may rise as the loss falls, so a change either way counts.
        moving = not job.stops and (len(losses) < 20 or abs(earlier - later) > 0.02 * later)
        extras = {
            "weight_norm2": float(weights @ weights),
            "distance": float(torch.linalg.vector_norm(weights - start)),
            "interpolated": float(interpolated),
            "diverged": float(diverged),
            "unfinished": float(moving and not interpolated and not diverged),
        }
        if "susceptibilities" in job.include:
            extras |= self._susceptibilities(job, None if diverged else module, labels)
        least = LEAST_FROM_LOGITS if self.loss == "log" else None
        return Outcome(units.own(fitted), units.own(predictions), extras, least_probability=least)

    def _susceptibilities(self, job: Job, module: nn.Module | None, labels: Array) -> dict[str, float]:
        """From the Gauss-Newton matrix, since a fit that stopped short of a minimum has no true response."""
        on_teacher = job.train.rows is None
        names = ("chi", "nu", "nu_minus1", "nu_0", *["kappa"] * on_teacher)
        if module is None:
            return dict.fromkeys(names, np.nan)
        with differentiable():
            y = labels.argmax(axis=0) if self.loss == "log" else labels.T
            loss = Loss.of(module, self._inputs(job.train), y, "gauss_newton", self.loss)
            found, status = responses(loss, job.setting["ridge"], job.test.inputs if on_teacher else None, job.own)
        return {name: float(found.get(name, np.nan)) if status == "ok" else np.nan for name in names}


def _output_count(module: nn.Module, inputs: Array) -> int:
    with torch.no_grad():
        return as_rows(module.eval()(as_inputs(inputs[:2], module))).shape[1]
