"""From a table's input columns to one matrix of numbers, for a student that cannot take them as they are."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from overparam.errors import InputError
from overparam.numerics import Array
from overparam.sources.table.frames import as_numbers, is_text, plain_numbers
from overparam.tables.numbers import is_number

SCALES = ("columns", "overall", "none")
MOST_LEVELS = 50
"""A text column becomes at most this many indicators."""


def refuse_numbers_as_text(column: pd.Series, codes_too: bool) -> None:
    """A column of measurements with a stray word in it must not pass for categories.

    Text that is all whole numbers is believed to be codes, such as postcodes. With a word among them it may be either,
    which only a model that needs it encoded has to ask about.
    """
    if column.dtype == "category":
        return
    levels = [str(level) for level in column.dropna().unique()[:200]]
    codes_too &= not all(level.isdecimal() for level in map(str, column.dropna().unique()))
    numbers = sum(is_number(level) and (codes_too or not level.isdecimal()) for level in levels)
    if numbers > max(20, len(levels) / 2):  # under 20 different numbers serve well enough as categories
        raise InputError(
            f"Column {column.name!r} holds numbers as text. Convert it with pandas.to_numeric, or, if they "
            "name categories, with .astype('category')."
        )


def _as_levels(column: pd.Series) -> Array:
    return column.astype(object).where(column.notna(), "(missing)").astype(str).to_numpy(dtype=object)[:, None]


class Encoder:
    """Turns text into indicators and times into days, and fills gaps in numbers with their column's median.

    Attributes:
        inputs: The names of the columns that it takes.
        names: The names of those that it gives.
        stretchable: Which of those hold a quantity, and not a yes or no.
        left_out: Which columns it leaves out, and why, in words.
        gaps: How many gaps it filled.
    """

    def __init__(self, frame: pd.DataFrame, fills_gaps: bool = True) -> None:
        self.inputs, self._fills_gaps = list(frame.columns), fills_gaps
        self.names: list[str] = []
        self.left_out: list[str] = []
        self._levels: dict[Hashable, tuple[int, Any]] = {}  # where a text column's indicators start, and their maker
        self._numbers: dict[Hashable, int] = {}  # where each other column goes
        stretchable: list[bool] = []
        gaps = frame.isna().sum().to_numpy()
        for name, dtype, missing in zip(self.inputs, frame.dtypes, gaps, strict=True):
            if missing == len(frame):
                self.left_out.append(f"{name!r}, which is empty")
            elif dtype.kind in "biufcmM":
                self._numbers[name] = len(self.names)
                self.names.append(str(name))
            else:
                self._fit_text(frame[name])
            stretchable += [dtype.kind in "iufcmM"] * (len(self.names) - len(stretchable))
        self.stretchable = np.array(stretchable, bool)
        self._frame = frame
        self.gaps = sum(int(missing) for name, missing in zip(self.inputs, gaps, strict=True) if name in self._numbers)

    def _fit_text(self, column: pd.Series) -> None:
        from sklearn.preprocessing import OneHotEncoder

        refuse_numbers_as_text(column, codes_too=True)
        levels = column.nunique()
        # A level needs 10 rows to be worth an indicator of its own, or a twentieth of a small table.
        encoder = OneHotEncoder(
            min_frequency=int(np.clip(len(column) // 20, 2, 10)) if levels > 3 else None,
            max_categories=MOST_LEVELS,
            handle_unknown="infrequent_if_exist",
        )
        encoder.set_output(transform="default").fit(_as_levels(column))  # whatever `sklearn.set_config` says
        names = [
            name.removeprefix("x0_").replace("infrequent_sklearn", "(rare)") for name in encoder.get_feature_names_out()
        ]
        if len(names) == 1:
            reason = "has one value" if levels == 1 else f"has {levels:,} values, none of them common"
            self.left_out.append(f"{column.name!r}, which {reason}")
            return
        self._levels[column.name] = len(self.names), encoder
        self.names += [f"{column.name}={name}" for name in names]

    def _number_block(self, frame: pd.DataFrame) -> Array:
        columns = frame[list(self._numbers)]
        if plain_numbers(columns).all() and not np.isinf(block := columns.to_numpy(float, na_value=np.nan)).any():
            return block
        return np.column_stack([as_numbers(column) for _, column in columns.items()])

    def transform(self, frame: pd.DataFrame) -> Array:
        if not self.names:
            reasons = "; ".join(self.left_out[:5])
            raise InputError(f"X has no column that can be encoded as numbers. Left out {reasons}.")
        matrix, numbers = np.empty((len(frame), len(self.names))), self._number_block(frame)
        places = list(self._numbers.values())
        matrix[:, places if self._levels else slice(None)] = numbers
        if self._fills_gaps:
            names = list(self._numbers)
            for column in np.flatnonzero(np.isnan(numbers).any(axis=0)):
                matrix[np.isnan(numbers[:, column]), places[column]] = np.nanmedian(
                    as_numbers(self._frame[names[column]])
                )
        for name, (start, encoder) in self._levels.items():
            block = encoder.transform(_as_levels(frame[name])).toarray()
            matrix[:, start : start + block.shape[1]] = block
        return matrix


class ScaledMatrix:
    """What the built-in students see: the encoded columns, centred and scaled to a mean ‖x‖² of 1, as a teacher's are.

    `scale="columns"` first gives each quantity unit variance; indicators are never stretched. `scale="none"` neither
    centres nor scales.
    """

    def __init__(self, encoder: Encoder, frame: pd.DataFrame, scale: str) -> None:
        self._encoder, self.values = encoder, encoder.transform(frame)
        self._centre, self._factor = np.zeros(len(encoder.names)), np.ones(len(encoder.names))
        if scale == "none":
            return
        self._centre = self.values.mean(axis=0)
        self.values -= self._centre
        spread = np.sqrt(np.einsum("ij,ij->j", self.values, self.values) / len(self.values))
        varies = np.ptp(self.values, axis=0) > 1e-15 * np.abs(self._centre)  # never stretch rounding error
        self._factor = varies / np.where(encoder.stretchable & varies & (scale == "columns"), spread, 1.0)
        self._factor /= np.linalg.norm(spread * self._factor) or 1.0
        self.values *= self._factor

    def transform(self, frame: pd.DataFrame) -> Array:
        """Encode new rows as the table's were."""
        return (self._encoder.transform(frame) - self._centre) * self._factor


def text_columns(frame: pd.DataFrame) -> list[Hashable]:
    return [name for name in frame.columns[~plain_numbers(frame)] if is_text(frame[name])]
