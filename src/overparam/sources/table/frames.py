"""Whatever a user holds columns in, as a pandas frame."""

from typing import Any

import numpy as np
import pandas as pd

from overparam.errors import InputError
from overparam.numerics import Array
from overparam.tables.objects import with_numpy_types


def as_frame(argument: str, given: Any) -> pd.DataFrame:
    """An array, a series, or a frame of pandas, polars or Arrow, as a frame of its own. A flat array is one column."""
    if hasattr(given, "toarray"):
        given = given.toarray()
    elif is_foreign_frame(given):
        names = getattr(given, "column_names", None) or given.columns
        given = {name: _foreign_column(given[name]) for name in names}
    elif hasattr(given, "__array__") and not hasattr(given, "isna") and not isinstance(given, np.ndarray):
        given = _foreign_column(given)
    try:
        frame = with_numpy_types(pd.DataFrame(given, copy=True).infer_objects())
    except (TypeError, ValueError):
        raise InputError(f"{argument} must be an array or a data frame with one row for each sample.") from None
    if 0 in frame.shape:
        raise InputError(f"{argument} has shape {frame.shape}. Give at least one row and one column.")
    if frame.columns.has_duplicates:
        raise InputError(
            f"{argument} has two columns named {frame.columns[frame.columns.duplicated()][0]!r}. Rename one."
        )
    return frame


def is_foreign_frame(given: Any) -> bool:
    return hasattr(given, "columns") and not isinstance(given, pd.DataFrame)


def _foreign_column(column: Any) -> Any:
    """NumPy has no type for categories, so those that polars or Arrow declare are declared again."""
    kind = str(getattr(column, "dtype", None) or getattr(column, "type", ""))
    values = np.asarray(column)
    return pd.Categorical(values) if kind.startswith(("Categorical", "Enum", "dictionary")) else values


def is_text(column: pd.Series) -> bool:
    return column.dtype.kind not in "biufcmM"


def plain_numbers(frame: pd.DataFrame) -> Array:
    """Which columns are real numbers or booleans, and so can be handled together as one array."""
    return np.array([dtype.kind in "biuf" for dtype in frame.dtypes])


def as_numbers(column: pd.Series) -> Array:
    """A column that is not text as float64, with NaN for its gaps. Times are in days."""
    if column.dtype.kind == "M":
        column = column - pd.Timestamp(0, tz=column.dt.tz).as_unit(column.dt.unit)
    if column.dtype.kind == "m":
        column = column / pd.Timedelta(days=1).as_unit(column.dt.unit)
    if column.dtype.kind == "c":
        raise InputError(f"Column {column.name!r} is complex. Give its real and imaginary parts as two columns.")
    values = column.to_numpy(dtype=float, na_value=np.nan)
    if len(infinite := np.flatnonzero(np.isinf(values))):
        raise InputError(
            f"Column {column.name!r} is infinite at {column.index.name or 'row'} {column.index[infinite[0]]}. "
            "Mend that value, make it a gap, or leave the column out."
        )
    return values
