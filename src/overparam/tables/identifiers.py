"""Columns that only tell the rows apart. As inputs they are useless at best, and leak the target if it is sorted."""

import re

import numpy as np
import pandas as pd

_IDENTIFIER = re.compile(r"(?i:(.*[\W_])?(id|uuid|guid)|index|idx|row|rowid|row\.?names|no\.?|#)|.*[a-z](Id|ID)")
_COUNTER = re.compile(
    r"(?i)(.*[\W_])?(no|nr|num|number|nummer|serial|sno|s/n|obs|observation|case|record|[n]?[º°№])\.?"
)
_UNNAMED = re.compile(r"Unnamed: \d+(\.\d+)?|\.\.\.1|__index_level_\d+__")
_QUANTITY = re.compile(
    r"(?i)(.*[\W_])?([a-z]\d*|(time|day|week|month|quarter|year|hour|minute|second|period|step|epoch|iteration|cycle"
    r"|age|dose|size|depth|rank|level)s?)([\W_].*)?"
)
"""Names under which 1, 2, 3, … is a measurement."""

_ENOUGH_ROWS = 10
"""In fewer rows, any column may count up, or have no value twice."""


def names_an_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(name))


def why_no_input(name: str, column: pd.Series, is_first: bool, has_header: bool) -> str | None:
    """What makes a column an identifier, in words, or None."""
    is_unnamed = bool(_UNNAMED.fullmatch(name))
    if column.dtype == "category":
        is_distinct = len(column.cat.categories) == len(column)
        if is_distinct and (names_an_identifier(name) or (is_unnamed and is_first)):
            return "labels the rows"
        are_codes = is_distinct and len(column) > 2 * _ENOUGH_ROWS and _are_codes(column.iloc[:1000].astype(str))
        return "has another code in each row" if are_codes else None
    values = column.to_numpy()
    if values.dtype.kind not in "iuf" or np.any(values[:_ENOUGH_ROWS] % 1 != 0):
        return None
    if names_an_identifier(name) or (is_unnamed and is_first):
        # Tables that were joined end to end start their count again.
        is_label = np.all(values % 1 == 0) and (_share_counting(values) > 0.8 or column.is_unique)
        return "numbers the rows" if is_label else None
    if _COUNTER.fullmatch(name):
        return "numbers the rows" if _share_counting(values) > 0.8 and column.is_unique else None
    is_suspect = is_first and len(values) >= _ENOUGH_ROWS and values[0] in (0, 1)
    is_quantity = has_header and _QUANTITY.fullmatch(name)
    return "numbers the rows" if is_suspect and not is_quantity and _share_counting(values) == 1 else None


def _share_counting(values: np.ndarray) -> float:
    return float(np.mean(np.diff(values) == 1)) if len(values) > 1 else 0.0


def _are_codes(texts: pd.Series) -> bool:
    """Such as 7590-VHVEG. Names and sentences stay, for a model that reads text."""
    return bool((texts.str.fullmatch(r"[\w.:/#-]{1,40}") & texts.str.contains(r"\d")).mean() > 0.9)
