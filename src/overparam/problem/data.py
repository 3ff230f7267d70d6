"""A user's own table of inputs and targets."""

from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from overparam.errors import InputError
from overparam.numerics import Array
from overparam.problem.cautions import find_cautions
from overparam.problem.copies import copied_rows, merge_groups
from overparam.problem.encoding import Encoder, as_numbers, is_text
from overparam.problem.examples import load_example
from overparam.problem.splits import Splitter
from overparam.tables.reader import Reader, Selection

MOST_CLASSES = 100


class Data:
    """Inputs `X` and targets `y`, as arrays or data frames, matched by position.

    Args:
        X: One row for each sample. It may have gaps and text.
        y: One column, or several for several outputs. Text, categories and booleans are class labels.
            Rows with no target are left out.
        groups: A label for each row. Rows of one group stay on one side of every split.
        scale: "columns" gives every numeric column the same variance; "overall" keeps their proportions, as
            images and spectra need; "none" leaves numbers as they are.

    Attributes:
        X, y: The inputs and targets as data frames.
        matrix: The numbers that the built-in students see, with `feature_names` for its columns.
        labels: What they fit: (rows, outputs), one-hot over `classes` for class labels.
        notes: What was filled in, left out or noticed, in words.
    """

    def __init__(self, X: Any, y: Any, groups: Any = None, scale: str = "columns") -> None:
        inputs, targets = as_frame("X", X), as_frame("y", y)
        for name, other in (("y", targets), ("groups", groups)):
            if other is not None and (np.ndim(other) == 0 or len(other) != len(inputs)):
                size = "is a single value" if np.ndim(other) == 0 else f"has {len(other):,}"
                raise InputError(f"X has {len(inputs):,} rows, but {name} {size}. Give one entry for each row.")
        self.name, self.scale = "data", scale
        self.notes: list[str] = []
        labelled = targets.notna().all(axis=1).to_numpy()
        if not labelled.all():
            self.notes.append(f"Left out {np.sum(~labelled):,} rows with no target.")
            inputs, targets = inputs[labelled], targets[labelled]
        if len(inputs) < 2:
            raise InputError(f"The table has {len(inputs)} rows with a target. Give at least 2.")
        self.X, self.y = inputs, targets
        self.from_array = not hasattr(X, "columns") and not isinstance(X, dict | pd.Series)
        self.is_numeric = all(column.dtype.kind in "biuf" and column.notna().all() for _, column in inputs.items())
        self.labels, self.classes = _encode_targets(targets)
        self._encoder = Encoder(inputs, scale)
        self.matrix, self.feature_names = self._encoder.matrix, self._encoder.names
        self.notes += self._encoder.notes
        self.groups = None if groups is None else _group_numbers(groups, labelled)
        self.splitter = self._splitter()

    def _splitter(self) -> Splitter:
        groups, copies = self.groups, copied_rows(self.X, self.labels)
        if copies is not None:
            self.notes.append(
                f"{self.rows - copies.max() - 1:,} rows repeat an earlier one. Copies stay on one side of every split."
            )
            groups = copies if groups is None else merge_groups(groups, copies)
        return Splitter(self.rows, groups, copies)

    @classmethod
    def read(
        cls,
        path: str | PathLike[str],
        target: Selection = None,
        drop: Selection = (),
        groups: Selection = None,
        scale: str = "columns",
        *,
        text: Selection = (),
        separator: str | None = None,
        decimal: str | None = None,
        dayfirst: bool | None = None,
        encoding: str | None = None,
    ) -> "Data":
        """Read a CSV file or one of its kin, an xlsx workbook, or a Parquet file.

        Args:
            target: The column to predict, by name or by position from 0; or several.
            drop: Columns to leave out.
            groups: The column whose equal values mark rows that belong together.
            scale: As for `Data`.
            text: Columns that hold categories, although they look like numbers.
            separator, decimal, dayfirst, encoding: Needed only where the file does not make them plain.
        """
        path = Path(path).expanduser()
        table = Reader(target, drop, groups, text, separator, decimal, dayfirst, encoding).read(path)
        data = cls(table.inputs, table.targets, table.groups, scale)
        data.name, data.notes = path.name, table.notes + data.notes
        return data

    @classmethod
    def example(cls, name: str, scale: str | None = None) -> "Data":
        """ "diabetes", "digits", or "mnist", which is fetched from OpenML once. Images are scaled overall."""
        inputs, targets, usual_scale = load_example(name)
        data = cls(inputs, targets, scale=scale or usual_scale)
        data.name = name
        return data

    @property
    def rows(self) -> int:
        return len(self.matrix)

    @property
    def features(self) -> int:
        """How many columns the built-in students see."""
        return self.matrix.shape[1]

    @property
    def default_samples(self) -> int:
        return max(1, min(512, int(0.4 * self.rows), self.splitter.most_samples(2) or self.splitter.most_samples(1)))

    @property
    def useful_rtol(self) -> float:
        """A precision past which rounds add little: about a third of the error that the table's luck leaves."""
        return max(0.01, 0.5 / self.rows**0.5)

    def encode(self, X: Any) -> Array:
        """New rows, as the built-in students would see them."""
        frame, names = as_frame("X", X), self._encoder.inputs
        if isinstance(X, pd.DataFrame) and set(names) <= set(frame.columns):
            return self._encoder.transform(frame)
        if frame.shape[1] != len(names) or (isinstance(X, pd.DataFrame) and isinstance(names[0], str)):
            raise InputError(f"X must have the table's {len(names):,} input columns, in rows: {names[:8]}.")
        return self._encoder.transform(frame.set_axis(names, axis=1))

    def describe(self) -> dict[str, Any]:
        targets = [str(name) for name in self.y.columns]
        return {"name": self.name, "rows": self.rows, "inputs": self.X.shape[1], "target": targets, "scale": self.scale}

    def identity(self, features: Array) -> list[Array]:
        """Arrays that tell this table from any other."""
        return [self.matrix, self.labels, self.splitter.groups]

    def __len__(self) -> int:
        return self.rows

    @cached_property
    def cautions(self) -> list[str]:
        """Columns that give the target away, and signs that the rows are grouped or ordered in time, in words."""
        return find_cautions(self.X, self.labels, self.groups is not None)

    @property
    def kinds(self) -> dict[str, list[str]]:
        """The names of the input columns that hold numbers, categories and dates."""
        kinds: dict[str, list[str]] = {}
        for name, column in self.X.items():
            kind = "categories" if is_text(column) else "dates" if column.dtype.kind in "mM" else "numbers"
            kinds.setdefault(kind, []).append(str(name))
        return kinds

    @property
    def summary(self) -> str:
        classes = "" if self.classes is None else f" ({len(self.classes)} classes)"
        kinds = ", ".join(f"{len(names):,} of {kind}" for kind, names in self.kinds.items())
        inputs = f"{self.X.shape[1]:,} input columns ({kinds}) encoded as {self.features:,}"
        return f"{self.name}: {self.rows:,} rows, {inputs}; target {', '.join(map(repr, self.y.columns))}{classes}."

    def __repr__(self) -> str:
        return "\n".join([self.summary, *self.notes])


def as_frame(argument: str, given: Any) -> pd.DataFrame:
    """An array, a series, a frame or a sparse matrix as a frame of its own. A flat array is one column."""
    if hasattr(given, "toarray"):
        given = given.toarray()
    elif hasattr(given, "columns") and not isinstance(given, pd.DataFrame):
        given = {name: np.asarray(given[name]) for name in given.columns}
    elif hasattr(given, "__array__") and not hasattr(given, "isna") and not isinstance(given, np.ndarray):
        given = np.asarray(given)
    try:
        frame = pd.DataFrame(given, copy=True).infer_objects()
    except (TypeError, ValueError):
        raise InputError(f"{argument} must be an array or a data frame with one row for each sample.") from None
    if 0 in frame.shape:
        raise InputError(f"{argument} has shape {frame.shape}. Give at least one row and one column.")
    if frame.columns.has_duplicates:
        raise InputError(
            f"{argument} has two columns named {frame.columns[frame.columns.duplicated()][0]!r}. Rename one."
        )
    return frame


def _encode_targets(targets: pd.DataFrame) -> tuple[Array, Array | None]:
    columns = [column for _, column in targets.items()]
    if len(columns) == 1 and (is_text(columns[0]) or columns[0].dtype.kind == "b"):
        codes, classes = pd.factorize(columns[0], sort=True)
        if len(classes) > MOST_CLASSES or len(classes) == len(codes) > 20:
            raise InputError(
                f"The target {columns[0].name!r} is text with {len(classes):,} different values, such as "
                f"{classes[0]!r}. Give numbers, or class labels that repeat, in at most {MOST_CLASSES} classes."
            )
        return np.eye(len(classes))[codes], np.asarray(classes)
    if text := [column.name for column in columns if is_text(column)]:
        raise InputError(f"The target {text[0]!r} is text. Give one column of class labels, or only numbers.")
    return np.column_stack([as_numbers(column) for column in columns]), None


def _group_numbers(groups: Any, kept: Array) -> Array:
    frame = as_frame("groups", groups)[kept]
    if frame.isna().any(axis=None):
        raise InputError("groups has gaps. Give every row a group; a row on its own can have a new label.")
    return frame.groupby(list(frame.columns), sort=False, observed=True).ngroup().to_numpy()
