"""What a figure's module takes and gives."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import pyplot
from matplotlib.figure import Figure

import overparam as op
from overparam.papers.checks import Claim
from overparam.problem.grid import around_threshold


@dataclass(frozen=True)
class Effort:
    """How much work to spend. `quick` shrinks the sizes, and keeps their ratios."""

    quick: bool = False
    seed: int = 0
    workers: int | None = None
    images: str = "digits"

    @property
    def samples(self) -> int:
        return 128 if self.quick else 512

    def measure(self, student: Any, source: Any, rounds: int = 20, **grid: Any) -> xr.Dataset:
        rounds = min(rounds, 6) if self.quick else rounds
        return op.measure(student, source, **grid, rounds=rounds, seed=self.seed, workers=self.workers)

    def fits(self, student: Any, source: Any, count: int = 10, **sizes: Any) -> list[Any]:
        """Independent single fits, whose spectra are drawn under a law."""
        return [op.fit(student, source, **sizes, seed=self.seed + i) for i in range(count)]

    def sizes(self, *ratios: float) -> np.ndarray:
        """Whole sizes at these ratios to the samples; by default from 1/8 to 8, beside the threshold but not on it."""
        if ratios:
            return np.rint(self.samples * np.array(ratios)).astype(int)
        return np.setdiff1d(around_threshold(self.samples), self.samples)

    def fine_sizes(self, count: int = 241) -> np.ndarray:
        """The same range in small steps, for the theory."""
        return self.samples * np.geomspace(1 / 8, 8, count)


@dataclass(frozen=True)
class Reproduction:
    figure: Figure
    numbers: dict[str, xr.Dataset]
    claims: list[Claim] = field(default_factory=list)


def panels(rows: int, columns: int, *titles: str, footer: str | None = None) -> tuple[Figure, list[Any]]:
    """A figure with one titled panel for each of `titles`, row by row."""
    figure = pyplot.figure(figsize=(4.9 * columns, 3.7 * rows), layout="constrained")
    axes = [figure.add_subplot(rows, columns, i + 1) for i in range(len(titles))]
    for one, title in zip(axes, titles, strict=True):
        one.set_title(title, loc="left", fontsize=10)
    key = "Lines: theory. Points: measured, ± 2 standard errors. Dashed upright line: the interpolation threshold."
    figure.supxlabel(footer or key, fontsize=9, color="#555555")
    return figure, axes


def on_log_axes(axes: list[Any], low: float, high: float) -> None:
    """One plain logarithmic scale for these panels, so that they can be read against each other."""
    from matplotlib.collections import QuadMesh

    for panel in axes:
        for shade in panel.findobj(QuadMesh):
            shade.remove()
        panel.set_yscale("log")
        panel.set(ylim=(low, high), ylabel="squared error")


OWN = "This project"
"""The source of a claim that neither paper makes."""

FINITE_ALLOWANCE = 0.025
"""The finite theory's stated accuracy, as a share of the test error."""

WITH_LIMIT = (
    "Solid lines: theory at these sizes. Dashed: its limit of large sizes. Points: measured, ± 2 standard errors."
)


def unit_teacher(function: str = "linear", noisy: bool = True) -> op.Teacher:
    """Rocks and Mehta's teacher: signal 10 times the noise, scaled so that the labels have variance 1."""
    variance = 1 + op.Activation(function).nonlinearity + 0.1 * noisy
    return op.Teacher(function, signal=1 / variance, noise=0.1 * noisy / variance)


def scatter_numbers(direction: Any) -> xr.Dataset:
    """The points and slopes of a weakest-direction panel."""
    count = len(direction.train_labels)
    points = {
        f"{side}_{kind}": getattr(direction, f"{side}_{kind}")[:count]
        for side in ("train", "test")
        for kind in ("projections", "labels")
    }
    slopes = {name: getattr(direction, name) for name in ("learned_slope", "true_slope", "spread_ratio")}
    return xr.Dataset({name: ("row", values) for name, values in points.items()} | slopes, {"row": np.arange(count)})
