"""Columns of a data frame that hold Python objects."""

import numpy as np
import pandas as pd
import pyarrow as pa


def with_numpy_types(frame: pd.DataFrame) -> pd.DataFrame:
    """Numbers and dates that are held as Python objects, or as Arrow's decimals and dates, as NumPy's own."""
    converted = {}
    for place, dtype in enumerate(frame.dtypes):
        if dtype == np.dtype(object) or isinstance(dtype, pd.ArrowDtype):
            column = frame.iloc[:, place]
            if (values := _as_numpy(column)) is not column:
                converted[place] = values
    if converted:
        frame = frame.copy(deep=False)
        for place, values in converted.items():
            frame.isetitem(place, values)
    return frame


def _as_numpy(column: pd.Series) -> pd.Series:
    filled = column.dropna()
    kind = pd.api.types.infer_dtype(filled.to_numpy(object)) if len(filled) and column.dtype.kind not in "biuf" else ""
    if kind in ("integer", "floating", "mixed-integer-float", "decimal"):
        return column.astype(object).where(column.notna(), np.nan).astype(float)
    if kind in ("date", "datetime", "timedelta", "time"):
        values = pa.array(column.astype(object), from_pandas=True)
        if kind == "time":
            values = values.cast(pa.time64("us")).cast(pa.int64()).cast(pa.duration("us"))
        return values.to_pandas(date_as_object=False).set_axis(column.index)
    return column
