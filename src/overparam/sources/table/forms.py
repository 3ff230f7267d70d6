"""The forms in which rows can be handed to a model. A model gets the first one that it can take."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from overparam.numerics import Array
from overparam.numerics.memory import require_room
from overparam.sources.table.encoding import Encoder, text_columns
from overparam.sources.table.frames import as_numbers

Convert = Callable[[Any], Any]
"""From rows of the user's own type to what the model is given."""


class Form:
    """The user's own rows, unchanged. `change` says in words what another form does to them.

    A form that `learns` from the training rows must be `fitted` to them.
    """

    change = ""
    learns = False
    keeps_text = True

    def fitted(self, training_rows: Any) -> Convert:
        """The conversion for a model that is trained on these rows."""
        return self.convert

    def convert(self, X: Any) -> Any:
        return X


class Dense(Form):
    change = "X as a dense matrix"

    def convert(self, X: Any) -> Array:
        require_room(float(np.prod(X.shape, dtype=float)), "X as a dense matrix", "Use a model that takes it sparse.")
        return X.toarray()


class Flat(Form):
    change = "each row of X flattened"

    def convert(self, X: Any) -> Array:
        return flatten(X)


def flatten(X: Any) -> Array:
    return np.asarray(X).reshape(len(X), -1)


class PandasFrame(Form):
    change = "X as a pandas frame"

    def __init__(self, as_frame: Convert) -> None:
        self._as_frame = as_frame

    def convert(self, X: Any) -> pd.DataFrame:
        return self._as_frame(X)


class Categories(PandasFrame):
    """Text as pandas categories, with the levels of the whole table, and times as days."""

    def __init__(self, as_frame: Convert, frame: pd.DataFrame) -> None:
        super().__init__(as_frame)
        text = [name for name in text_columns(frame) if frame[name].dtype != "category"]
        self._levels = {name: frame[name].astype("category").dtype for name in text}
        self._dates = _dates(frame)
        self.change = _in_words({"as categories": text, "as days": self._dates})

    def convert(self, X: Any) -> pd.DataFrame:
        frame = self._as_frame(X).astype(self._levels)
        for name in self._dates:
            frame[name] = as_numbers(frame[name])
        return frame


class Numbers(PandasFrame):
    """One matrix of numbers, by an encoder that is fitted to each training set."""

    learns, keeps_text = True, False

    def __init__(self, as_frame: Convert, frame: pd.DataFrame, fills_gaps: bool) -> None:
        super().__init__(as_frame)
        self._fills_gaps, text = fills_gaps, text_columns(frame)
        gaps = [name for name in frame.columns[frame.isna().any()] if fills_gaps and name not in text]
        changes = {"as indicators": text, "as days": _dates(frame), "with gaps filled by the median": gaps}
        self.change = _in_words(changes)

    def fitted(self, training_rows: Any) -> Convert:
        encoder = Encoder(self._as_frame(training_rows), self._fills_gaps)
        return lambda X: encoder.transform(self._as_frame(X))


def _dates(frame: pd.DataFrame) -> list[Any]:
    return [name for name, dtype in frame.dtypes.items() if dtype.kind in "mM"]


def _in_words(changes: dict[str, list[Any]]) -> str:
    def listed(names: list[Any]) -> str:
        return ", ".join(map(repr, names[:5])) + (f" and {len(names) - 5:,} more columns" if len(names) > 5 else "")

    return ", and ".join(f"{listed(names)} {change}" for change, names in changes.items() if names)
