"""From a table's input columns to the one numeric matrix that the built-in students see."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from overparam.errors import InputError, unknown
from overparam.numerics import Array
from overparam.tables.cells import is_number

SCALES = ("columns", "overall", "none")
MOST_LEVELS = 50
"""A text column becomes at most this many indicators."""


def is_text(column: pd.Series) -> bool:
    return column.dtype.kind not in "biufcmM"


def as_numbers(column: pd.Series) -> Array:
    """A column that is not text as float64, with NaN for its gaps. Times are in days."""
    if column.dtype.kind == "M":
        column = column - pd.Timestamp(0, tz=column.dt.tz)
    if column.dtype.kind == "m":
        column = column / pd.Timedelta(days=1)
    if column.dtype.kind == "c":
        raise InputError(f"Column {column.name!r} is complex. Give its real and imaginary parts as two columns.")
    values = column.to_numpy(dtype=float, na_value=np.nan)
    if len(infinite := np.flatnonzero(np.isinf(values))):
        raise InputError(
            f"Column {column.name!r} is infinite at {column.index.name or 'row'} {column.index[infinite[0]]}. "
            "Mend that value, make it a gap, or leave the column out."
        )
    return values


def _as_levels(column: pd.Series) -> Array:
    return column.astype(object).where(column.notna(), "(missing)").astype(str).to_numpy(dtype=object)[:, None]


class Encoder:
    """Fills gaps with the median, turns text into indicators, and centres and scales to a mean ‖x‖² of 1.

    `scale="columns"` first gives each numeric column unit variance; indicators are never stretched.
    `scale="none"` neither centres nor scales.
    """

    def __init__(self, frame: pd.DataFrame, scale: str) -> None:
        if scale not in SCALES:
            raise unknown("scale", scale, SCALES)
        self.inputs = list(frame.columns)
        self.names: list[str] = []
        self.notes: list[str] = []
        self._medians: dict[Hashable, float] = {}
        self._levels: dict[Hashable, Any] = {}
        stretched: list[bool] = []
        for name, column in frame.items():
            if column.isna().all():
                self.notes.append(f"Left out {name!r}, which is empty.")
                continue
            new = self._fit_text(column) if is_text(column) else self._fit_numbers(column)
            self.names += new
            stretched += [scale == "columns" and not is_text(column) and column.dtype.kind != "b"] * len(new)
        if not self.names:
            raise InputError(f"X has no column to learn from. {' '.join(self.notes)}")
        if gaps := sum(frame[name].isna().sum() for name in self._medians):
            self.notes.append(f"Filled {gaps:,} gaps with their column's median.")
        self._centre, self._factor = np.zeros(len(stretched)), np.ones(len(stretched))
        self.matrix = self._unscaled(frame)
        if scale != "none":
            self._fit_scale(np.array(stretched))

    def _fit_numbers(self, column: pd.Series) -> list[str]:
        self._medians[column.name] = float(np.nanmedian(as_numbers(column)))
        return [str(column.name)]

    def _fit_text(self, column: pd.Series) -> list[str]:
        from sklearn.preprocessing import OneHotEncoder

        levels = column.dropna().unique()
        if column.dtype != "category" and sum(is_number(str(level)) for level in levels[:200]) > max(
            20, len(levels[:200]) / 2
        ):
            raise InputError(
                f"Column {column.name!r} holds numbers as text. Convert it with pandas.to_numeric, or, if they "
                "name categories, with .astype('category')."
            )
        encoder = OneHotEncoder(
            min_frequency=int(np.clip(len(column) // 20, 2, 10)) if len(levels) > 3 else None,
            max_categories=MOST_LEVELS,
            handle_unknown="infrequent_if_exist",
        ).fit(_as_levels(column))
        names = [
            name.removeprefix("x0_").replace("infrequent_sklearn", "(rare)") for name in encoder.get_feature_names_out()
        ]
        if len(names) == 1:
            reason = "has one value" if len(levels) == 1 else f"has {len(levels):,} values, none of them common"
            self.notes.append(f"Left out {column.name!r}, which {reason}.")
            return []
        self._levels[column.name] = encoder
        return [f"{column.name}={name}" for name in names]

    def _fit_scale(self, stretched: Array) -> None:
        self._centre = self.matrix.mean(axis=0)
        self.matrix -= self._centre
        spread = np.sqrt(np.einsum("ij,ij->j", self.matrix, self.matrix) / len(self.matrix))
        varies = np.ptp(self.matrix, axis=0) > 1e-15 * np.abs(self._centre)  # never stretch rounding error
        self._factor = varies / np.where(stretched & varies, spread, 1.0)
        self._factor /= np.linalg.norm(spread * self._factor) or 1.0
        self.matrix *= self._factor

    def _unscaled(self, frame: pd.DataFrame) -> Array:
        matrix = np.empty((len(frame), len(self.names)))
        start = 0
        for name in self.inputs:
            if name in self._levels:
                block = self._levels[name].transform(_as_levels(frame[name])).toarray()
            elif name in self._medians:
                values = as_numbers(frame[name])
                block = np.where(np.isnan(values), self._medians[name], values)[:, None]
            else:
                continue
            matrix[:, start : start + block.shape[1]] = block
            start += block.shape[1]
        return matrix

    def transform(self, frame: pd.DataFrame) -> Array:
        """Encode new rows as the fitted ones were."""
        return (self._unscaled(frame) - self._centre) * self._factor
