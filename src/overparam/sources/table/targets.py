"""A table's targets: as the user gave them, and as the columns of numbers that are scored."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from overparam.errors import InputError
from overparam.numerics import Array
from overparam.sources.table.frames import as_numbers, is_text

MOST_CLASSES = 100
"""Each is a column of labels, and of every prediction."""


@dataclass(frozen=True)
class Targets:
    """What is to be predicted.

    Attributes:
        frame: The columns.
        own: The same in the user's own shape and type.
        labels: (rows, outputs): the numbers, or one-hot over `classes`.
    """

    frame: pd.DataFrame
    own: Any
    labels: Array
    classes: Array | None = None

    @classmethod
    def of(cls, frame: pd.DataFrame, is_flat: bool, is_pandas: bool) -> "Targets":
        """Text, categories and booleans are class labels."""
        columns = [column for _, column in frame.items()]
        own = columns[0] if is_flat else frame
        own = own if is_pandas else own.to_numpy()
        if len(columns) == 1 and (is_text(columns[0]) or columns[0].dtype.kind == "b"):
            labels, classes = _one_hot(columns[0], "text")
            return cls(frame, own, labels, classes)
        if text := [column.name for column in columns if is_text(column)]:
            raise InputError(f"The target {text[0]!r} is text. Give one column of class labels, or only numbers.")
        labels = np.column_stack([as_numbers(column) for column in columns])
        if any(column.dtype.kind in "mM" for column in columns):  # errors are in days, so predictions must be too
            own = labels[:, 0] if is_flat else labels
        return cls(frame, own, labels)

    def as_classes(self, wanted_by: str) -> "Targets":
        """Whole numbers as the labels of classes."""
        if self.classes is not None:
            return self
        if self.labels.shape[1] > 1:
            raise InputError(f"{wanted_by} needs one column of class labels, but y has {self.labels.shape[1]}.")
        values = len(np.unique(self.labels))
        if np.any(self.labels % 1) or _are_too_many(values, len(self.labels)):
            raise InputError(
                f"{wanted_by} needs class labels, but the target is a quantity, with {values:,} different values. "
                "Use a regressor and the squared loss, or give the target as classes."
            )
        labels, classes = _one_hot(self.frame.iloc[:, 0], "numbers")
        return replace(self, labels=labels, classes=classes)

    @property
    def codes(self) -> Array:
        """Each row's class, as its place in `classes`."""
        return self.labels.argmax(axis=1)

    def rows_of_classes(self, codes: Array) -> Array:
        """For each code, a row that has that class."""
        return self.labels.argmax(axis=0)[codes]

    def take(self, rows: Array) -> Any:
        """A copy of the user's own labels for these rows."""
        return self.own.take(rows, axis=0)


def _are_too_many(classes: int, rows: int) -> bool:
    """Labels that never repeat are names, unless the table is too small to tell."""
    return classes > MOST_CLASSES or classes == rows > 20


def _one_hot(column: pd.Series, kind: str) -> tuple[Array, Array]:
    codes, classes = pd.factorize(column, sort=True)
    if _are_too_many(len(classes), len(codes)):
        raise InputError(
            f"The target {column.name!r} is {kind} with {len(classes):,} different values, such as "
            f"{classes[0]!r}. Give numbers, or class labels that repeat, in at most {MOST_CLASSES} classes."
        )
    return np.eye(len(classes))[codes], np.asarray(classes)
