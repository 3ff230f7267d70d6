"""Sliders for a lecture: the errors and the spectrum of random features, redrawn as they move."""

from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.widgets import Button, Slider

import overparam as op

ACTIVATIONS = ("linear", "tanh", "erf", "sigmoid", "softplus", "silu", "gelu", "relu", "sign", "abs")
_SIZES = op.geomspace(8, 4096, 37).tolist()
CHOICES: dict[str, tuple[list[Any], Any]] = {
    "samples": (_SIZES[4:29], 256),
    "features": (_SIZES[:33], 64),
    "width": (_SIZES, 512),
    "noise": ([0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5], 0.1),
    "ridge": ([0, *(float(f"{factor}e{power}") for power in range(-6, 2) for factor in (1, 3))], 1e-6),
    "activation": (list(ACTIVATIONS), "relu"),
}
"""Each slider's stops, and the one it starts at."""

_CURVES = ["train", "test", "bias2", "variance"]


class Explorer:
    """A matplotlib figure with its widgets. Keep a reference to it, or they stop responding."""

    def __init__(self) -> None:
        self.figure = pyplot.figure("overparam", figsize=(12, 7))
        self.errors = self.figure.add_axes((0.07, 0.38, 0.5, 0.56))
        self.spectrum = self.figure.add_axes((0.66, 0.38, 0.32, 0.56))
        self.sliders: dict[str, Slider] = {}
        for row, (name, (stops, start)) in enumerate(CHOICES.items()):
            place = self.figure.add_axes((0.1, 0.255 - 0.045 * row, 0.55, 0.03))
            self.sliders[name] = Slider(
                place, name, 0, len(stops) - 1, valinit=stops.index(start), valstep=1, initcolor="none"
            )
            self.sliders[name].on_changed(lambda _, name=name: self._moved(name))
        self.button = Button(self.figure.add_axes((0.78, 0.11, 0.17, 0.08)), "Add measured points")
        self.button.on_clicked(lambda _: self._measure())
        self._presses = 0
        self._points: list[Any] = []
        self._fits: list[Any] = []
        self._moved("samples")

    @property
    def settings(self) -> dict[str, Any]:
        return {name: CHOICES[name][0][int(slider.val)] for name, slider in self.sliders.items()}

    def _problem(self) -> tuple[tuple[op.RandomFeatures, op.Teacher], dict[str, Any]]:
        settings = self.settings
        return (op.RandomFeatures(settings.pop("activation")), op.Teacher(noise=settings.pop("noise"))), settings

    def _moved(self, name: str) -> None:
        """Measurements belong to one setting, so those that this slider outdates are dropped."""
        for slider, value in zip(self.sliders.values(), self.settings.values(), strict=True):
            slider.valtext.set_text(f"{value:g}" if isinstance(value, float) else str(value))
        if name != "width":
            self._points, self._presses = [], 0
        self._draw_errors()
        if name not in ("noise", "ridge"):
            self._fits = []
            self._draw_spectrum()
        self.figure.canvas.draw_idle()

    def _measure(self) -> None:
        """Each press adds points at new widths, and more sampled eigenvalues."""
        problem, settings = self._problem()
        widths = op.geomspace(_SIZES[0], _SIZES[-1], 28)[self._presses % 3 :: 3]
        self._points = [
            *self._points[-2:],
            op.measure(*problem, **{**settings, "width": widths}, rounds=8, seed=self._presses, workers=1),
        ]
        self._fits += [op.fit(*problem, **settings, seed=len(self._fits) + i) for i in range(3)]
        self._presses += 1
        self._draw_errors()
        self._draw_spectrum()
        self.figure.canvas.draw_idle()

    def _draw_errors(self) -> None:
        problem, settings = self._problem()
        widths = np.union1d(op.geomspace(_SIZES[0], _SIZES[-1], 250), [settings["samples"]])
        self.errors.clear()
        op.plot(op.theory(*problem, **{**settings, "width": widths}), *self._points, y=_CURVES, ax=self.errors)
        self.errors.axvline(settings["width"], color="#E69F00", alpha=0.4, linewidth=4, zorder=0)
        self.errors.set_title("Errors against width, for signal 1", loc="left", fontsize=11)

    def _draw_spectrum(self) -> None:
        problem, settings = self._problem()
        del settings["ridge"]
        self.spectrum.clear()
        op.plot(op.spectrum(*problem, **settings), *self._fits, ax=self.spectrum)
        self.spectrum.set_title(f"Spectrum of ZᵀZ at width {settings['width']}", loc="left", fontsize=11)
