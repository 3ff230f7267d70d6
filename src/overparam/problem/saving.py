"""Results and pictures as files."""

import io
import json
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from overparam.files import replacing
from overparam.problem.results import record_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RESULT_SUFFIXES = (".csv", ".json", ".nc")
PICTURE_SUFFIXES = (".png", ".pdf", ".svg")


def as_rows(result: xr.Dataset, order: list[str] | None = None) -> pd.DataFrame:
    """One row for each point, with the coordinates first."""
    frame = (result if result.dims else result.expand_dims("point")).to_dataframe(order or None).reset_index()
    return frame[[*result.coords, *result.data_vars]]


def _as_netcdf(result: xr.Dataset) -> bytes:
    """HDF5 can crash the process when a write to disk fails, so the file is made in memory."""
    import h5netcdf

    buffer = io.BytesIO()
    with h5netcdf.File(buffer, "w") as file:
        result.dump_to_store(xr.backends.H5NetCDFStore(file, mode="w"))
    return buffer.getvalue()


def save_result(result: xr.Dataset, path: Path) -> None:
    with replacing(path) as temporary:
        if path.suffix.lower() == ".nc":
            temporary.write_bytes(_as_netcdf(result))
        elif path.suffix.lower() == ".csv":
            as_rows(result).to_csv(temporary, index=False)
        else:  # JSON has no infinity or NaN
            rows = as_rows(result)
            cells = rows.astype(object).where(rows.notna(), None).replace({np.inf: "inf", -np.inf: "-inf"})
            content = {"overparam": record_of(result), "points": cells.to_dict("records")}
            temporary.write_text(json.dumps(content, indent=1))


def save_picture(figure: "Figure", path: Path, dpi: int = 150) -> None:
    with replacing(path) as temporary:
        figure.savefig(temporary, dpi=dpi)
