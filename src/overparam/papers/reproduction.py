"""What a figure's module takes and gives."""

import math
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import pyplot
from matplotlib.figure import Figure

import overparam as op
from overparam.papers.checks import Claim, Finding
from overparam.plots import style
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

    def measure(self, student: Any, source: Any, rounds: int = 10, **grid: Any) -> xr.Dataset:
        rounds = min(rounds, 6) if self.quick else rounds
        return op.measure(student, source, **grid, rounds=rounds, seed=self.seed, workers=self.workers)

    def at_full_size(self, check: Callable[[], Finding]) -> Finding:
        """For a claim that a quick run's few, small fits could get wrong either way."""
        return Finding(None, "a quick run is too small to tell") if self.quick else check()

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
    """`note` goes under the picture, for what a reader would otherwise take for a fault."""

    figure: Figure
    numbers: dict[str, xr.Dataset]
    claims: list[Claim]
    note: str = ""


def panels(*rows: Sequence[str]) -> tuple[Figure, list[Any]]:
    """A figure with a row of panels for each list of titles. Every row takes the whole width."""
    counts = [len(row) for row in rows]
    figure = pyplot.figure(figsize=(4.9 * max(counts), 3.6 * len(rows) + 0.5), layout="constrained")
    grid, axes = figure.add_gridspec(len(rows), columns := math.lcm(*counts)), []
    for number, titles in enumerate(rows):
        step = columns // len(titles)
        for place, title in enumerate(titles):
            axes.append(figure.add_subplot(grid[number, place * step : (place + 1) * step]))
            axes[-1].set_title(title, loc="left", fontsize=10)
    return figure, axes


def add_footer(figure: Figure, note: str) -> None:
    """A key to the marks that were drawn, and the `note`."""
    key, lines = style.key_of(figure), textwrap.fill(note, int(14 * figure.get_figwidth()))
    if key:
        columns = min(len(key), int(figure.get_figwidth() / 2.6))
        look = {"frameon": False, "fontsize": 9, "title_fontsize": 9, "title": lines or None}
        figure.legend(key.values(), key, loc="outside lower center", ncols=columns, **look)
    elif note:
        figure.supxlabel(lines, fontsize=9)


def on_log_axes(axes: list[Any], low: float, high: float) -> None:
    """One logarithmic scale for these panels, so that they can be read against each other."""
    for panel in axes:
        panel.set(yscale="log", ylim=(low, high))
        style.plain_log_ticks(panel.yaxis, low, high)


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
