"""A table's inputs, kept as the user gave them: columns, a sparse matrix, or images."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from overparam.errors import InputError
from overparam.numerics import Array
from overparam.numerics.memory import require_room
from overparam.sources.table.encoding import refuse_numbers_as_text, text_columns
from overparam.sources.table.forms import Categories, Dense, Flat, Form, Numbers, PandasFrame, flatten
from overparam.sources.table.frames import as_frame, as_numbers, is_foreign_frame, is_text, plain_numbers

_CACHED = 2**16
"""Numbers that are hashed at once. Hashing takes several passes, which are quick while these stay in the cache."""

_LONG_TEXT = 40
"""Characters. Two texts as long as a sentence are not equal by chance."""


class Inputs(ABC):
    """`own` is a copy of what the user gave, less any rows that were left out. `index` is their name for each row."""

    own: Any
    index: pd.Index

    def __len__(self) -> int:
        return len(self.index)

    def take(self, rows: Array) -> Any:
        """A copy of these rows, of the user's own type."""
        return self.own[rows]

    def keep(self, kept: Array) -> None:
        """Leave out the rows that are not `kept`."""
        self.own, self.index = self.take(np.flatnonzero(kept)), self.index[kept]

    def check(self) -> None:  # noqa: B027
        """Refuse what is surely a mistake, whichever model is to see it."""

    @property
    def kinds(self) -> dict[str, list[str]]:
        """The names of the columns that hold numbers, categories and dates."""
        return {}

    @property
    def shown(self) -> Any:
        """What `Data.X` is."""
        return self.own

    @property
    def columns(self) -> int:
        return int(np.prod(self.own.shape[1:]))

    @property
    def table(self) -> pd.DataFrame | None:
        """The columns, if the user gave such, so that it costs little to look at them one by one."""
        return None

    @abstractmethod
    def as_frame(self, X: Any) -> pd.DataFrame:
        """Rows of the user's own type as a frame, for an encoder."""

    @property
    def frame(self) -> pd.DataFrame:
        require_room(
            4.0 * len(self) * self.columns,
            f"{self.description} as one dense matrix, which is what a built-in student takes,",
            "Use an estimator that takes X as it is.",
        )
        return self.as_frame(self.own)

    @property
    @abstractmethod
    def description(self) -> str: ...

    @abstractmethod
    def forms(self) -> list[Form]:
        """The ways to hand rows to a model, from the least changed to the most."""

    def awkward_rows(self) -> Array:
        """A few rows that have, between them, every kind of value that a model might refuse."""
        return np.empty(0, int)

    @abstractmethod
    def row_hashes(self) -> Array:
        """A number for each row, the same for equal rows."""

    @abstractmethod
    def chances_of_meeting(self) -> Iterator[float]:
        """For each column, how likely two random rows are to agree in it."""


def as_inputs(X: Any) -> Inputs:
    if isinstance(X, Inputs):
        return X
    if hasattr(X, "tocsr"):
        return Sparse(X)
    first = X[0] if isinstance(X, list | tuple) and X else None
    if getattr(X, "ndim", 0) > 2 or getattr(first, "ndim", 0) > 1:
        return Images(np.array(X) if first is not None else np.asarray(X).copy())
    return Columns(X)


class Columns(Inputs):
    """A frame, a matrix, or a single column, such as one of raw texts. Only a private frame needs no `copy`."""

    def __init__(self, X: Any, copy: bool = True) -> None:
        self._frame = frame = as_frame("X", X) if copy else X
        self.index = frame.index
        is_flat = frame.shape[1] == 1 and not hasattr(X, "columns") and not isinstance(X, dict) and np.ndim(X) == 1
        is_list = isinstance(X, list | tuple)
        if is_flat and is_text(frame.iloc[:, 0]):  # a vectoriser takes texts as a flat sequence
            self.own = list(X) if is_list else frame.iloc[:, 0] if hasattr(X, "iloc") else np.array(X)
        elif is_list and isinstance(X[0], dict):
            self.own = list(X)
        elif is_foreign_frame(X):
            self.own = X[:]
        elif hasattr(X, "iloc") or isinstance(X, dict):
            self.own = frame
        else:
            self.own = frame.to_numpy()
        for name in text_columns(frame):
            if isinstance(next(iter(frame[name].dropna().iloc[:1]), None), list | dict | set | np.ndarray):
                self._frame = self._frame.copy()
                self._frame[name] = frame[name].map(repr)  # so that cells can be compared

    def check(self) -> None:
        frame, plain = self._frame, plain_numbers(self._frame)
        infinite = frame.columns[plain][np.isinf(frame.loc[:, plain].to_numpy(float, na_value=np.nan)).any(axis=0)]
        for name in (*infinite, *frame.columns[~plain]):
            if is_text(frame[name]):
                refuse_numbers_as_text(frame[name], codes_too=False)
            else:
                as_numbers(frame[name])

    def take(self, rows: Array) -> Any:
        if isinstance(self.own, list):
            return [self.own[row] for row in rows]
        return self.own.take(rows) if hasattr(self.own, "iloc") or hasattr(self.own, "num_rows") else self.own[rows]

    def keep(self, kept: Array) -> None:
        super().keep(kept)
        self._frame = self._frame[kept]

    @property
    def shown(self) -> pd.DataFrame:
        return self._frame

    table = frame = shown

    @property
    def columns(self) -> int:
        return self._frame.shape[1]

    def as_frame(self, X: Any) -> pd.DataFrame:
        frame, names = as_frame("X", X), list(self._frame.columns)
        is_named = hasattr(X, "columns") or (isinstance(X, list) and isinstance(X[0], dict))
        if is_named and set(names) <= set(frame.columns):
            return frame[names]
        if frame.shape[1] != len(names) or (is_named and isinstance(names[0], str)):
            raise InputError(f"X must have the table's {len(names):,} input columns, in rows: {names[:8]}.")
        return frame.set_axis(names, axis=1)

    @property
    def kinds(self) -> dict[str, list[str]]:
        kinds: dict[str, list[str]] = {}
        for name, dtype in self._frame.dtypes.items():
            kind = "numbers" if dtype.kind in "biufc" else "dates" if dtype.kind in "mM" else "categories"
            kinds.setdefault(kind, []).append(str(name))
        return kinds

    @property
    def description(self) -> str:
        kinds = ", ".join(f"{len(names):,} of {kind}" for kind, names in self.kinds.items())
        return f"{self.columns:,} input columns ({kinds})"

    def forms(self) -> list[Form]:
        frame, found = self._frame, [Form()]
        if is_foreign_frame(self.own):
            found.append(PandasFrame(self.as_frame))
        text, dates = text_columns(frame), self.kinds.get("dates", [])
        if dates or any(frame[name].dtype != "category" for name in text):
            found.append(Categories(self.as_frame, frame))
        if text or dates:
            found.append(Numbers(self.as_frame, frame, fills_gaps=False))
        if frame.drop(columns=text).isna().any(axis=None):
            found.append(Numbers(self.as_frame, frame, fills_gaps=True))
        return found

    def awkward_rows(self) -> Array:
        gaps = self._frame.isna().to_numpy()
        return np.unique(gaps.argmax(axis=0)[gaps.any(axis=0)])

    def row_hashes(self) -> Array:
        plain = plain_numbers(self._frame)
        hashes = _hash_rows(self._frame.loc[:, plain].to_numpy(float, na_value=np.nan))
        if not plain.all():
            hashes += pd.util.hash_pandas_object(self._frame.loc[:, ~plain], index=False).to_numpy()
        return hashes

    def chances_of_meeting(self) -> Iterator[float]:
        for _, column in self._frame.items():
            is_long = is_text(column) and column.head(1000).map(str).map(len).astype(float).median() > _LONG_TEXT
            yield 0.0 if is_long and column.nunique() > len(column) / 20 else _chance_of_meeting(column)


class Sparse(Inputs):
    def __init__(self, X: Any) -> None:
        if X.ndim != 2 or 0 in X.shape:
            raise InputError(f"X has shape {X.shape}. Give at least one row and one column.")
        self.own, self.index = X.tocsr(copy=True), pd.RangeIndex(X.shape[0])

    def as_frame(self, X: Any) -> pd.DataFrame:
        return as_frame("X", X)

    @property
    def description(self) -> str:
        return f"{self.columns:,} input columns (sparse)"

    def forms(self) -> list[Form]:
        return [Form(), Dense()]

    def row_hashes(self) -> Array:
        entries = pd.util.hash_array(self.own.data + 0.0) * _multipliers(self.columns)[self.own.indices]
        return np.diff(np.r_[np.uint64(0), np.cumsum(entries * (self.own.data != 0))][self.own.indptr])

    def chances_of_meeting(self) -> Iterator[float]:
        filled = np.bincount(self.own.indices) / len(self)
        yield float(np.prod(filled**2 + (1 - filled) ** 2))  # an upper bound: entries that are not 0 may differ


class Images(Inputs):
    """An array with more than one axis for each row."""

    def __init__(self, X: Array) -> None:
        if X.dtype.kind not in "biuf" or not X.size:
            raise InputError(f"X must be numbers, and at least one for each row, if it has the shape {X.shape}.")
        self.own, self.index = X, pd.RangeIndex(len(X))

    def as_frame(self, X: Any) -> pd.DataFrame:
        return as_frame("X", flatten(X))

    @property
    def description(self) -> str:
        return f"inputs of shape {' × '.join(map(str, self.own.shape[1:]))}"

    def forms(self) -> list[Form]:
        return [Form(), Flat()]

    def row_hashes(self) -> Array:
        return _hash_rows(flatten(self.own))

    def chances_of_meeting(self) -> Iterator[float]:
        return map(_chance_of_meeting, flatten(self.own).T)


def _chance_of_meeting(column: Any) -> float:
    counts = np.bincount(pd.factorize(column, use_na_sentinel=False)[0]).astype(float)
    return float(counts @ (counts - 1) / (len(column) * (len(column) - 1)))


def _multipliers(count: int) -> Array:
    """An odd number for each column, so that a row's hash depends on where each value stands."""
    return pd.util.hash_array(np.arange(1, count + 1, dtype=np.uint64)) | np.uint64(1)


def _hash_rows(matrix: Array) -> Array:
    multipliers, step = _multipliers(matrix.shape[1]), max(1, _CACHED // max(matrix.shape[1], 1))
    blocks = (
        np.add(matrix[start : start + step], 0.0, dtype=float, order="C") for start in range(0, len(matrix), step)
    )  # −0 is 0
    return np.concatenate([pd.util.hash_array(block.ravel()).reshape(block.shape) @ multipliers for block in blocks])
