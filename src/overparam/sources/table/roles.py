"""The columns that are neither inputs nor targets: groups, times and weights."""

from typing import Any

import numpy as np
import pandas as pd

from overparam.errors import InputError
from overparam.numerics import Array
from overparam.sources.table.frames import as_frame, as_numbers, is_text


def one_for_each_row(argument: str, given: Any, rows: int) -> pd.DataFrame:
    if isinstance(given, str) or not hasattr(given, "__len__"):
        hint = f", such as X[{given!r}]" if isinstance(given, str) else ""
        raise InputError(f"X has {rows:,} rows, but {argument} is a single value. Give one entry for each row{hint}.")
    frame = as_frame(argument, given)
    if len(frame) != rows:
        raise InputError(f"X has {rows:,} rows, but {argument} has {len(frame):,}. Give one entry for each row.")
    return frame


def group_numbers(groups: pd.DataFrame) -> Array:
    if groups.isna().any(axis=None):
        raise InputError("groups has gaps. Give every row a group; a row on its own can have a new label.")
    return groups.groupby(list(groups.columns), sort=False, observed=True).ngroup().to_numpy()


def time_ranks(times: pd.DataFrame) -> Array:
    """Each row's moment, counted from 0. Several columns, such as year, month and day, are ordered by the first."""
    if times.isna().any(axis=None):
        raise InputError("times has gaps. Give every row a time, or leave those rows out.")
    ordered = pd.DataFrame({place: _in_order(column) for place, (_, column) in enumerate(times.items())})
    ranks = ordered.groupby(list(ordered.columns), observed=True).ngroup().to_numpy()
    if not ranks.any():
        raise InputError("times is the same for every row, so no row is later than another. Leave it out.")
    return ranks


def _in_order(column: pd.Series) -> pd.Series:
    """Text sorts by its letters, which puts April first and 10 before 9. So it must spell dates in the ISO way."""
    if not is_text(column) or getattr(column.dtype, "ordered", False) or isinstance(column.dtype, pd.PeriodDtype):
        return column
    dates = pd.to_datetime(column.astype(object).astype(str), format="ISO8601", utc=True, errors="coerce")
    if dates.isna().any():
        raise InputError(
            f"times holds {column[dates.isna().to_numpy()].iloc[0]!r}, whose place in time is not known. Give "
            "numbers, dates, ordered categories, or text such as 2024-01-31."
        )
    return dates


def weight_values(weights: pd.DataFrame) -> Array:
    column = weights.iloc[:, 0]
    values = np.full(1, np.nan) if weights.shape[1] > 1 or is_text(column) else as_numbers(column)
    if not np.all(values >= 0):
        raise InputError("weights must be one number for each row, with no gaps and none negative.")
    return values
