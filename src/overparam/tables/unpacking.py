"""From a path to a stream of unpacked bytes, and the limits on their size."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from overparam.errors import InputError, unknown
from overparam.tables.options import Findings, listed

MOST_BYTES = 2 * 10**9
"""Once unpacked. Reading takes about twice as much memory, which a laptop still has."""
MOST_CELLS = 25 * 10**7
"""As many as fill `MOST_BYTES` once they are numbers."""
BLOCK = 2**21
"""Bytes that are handled at once: few enough to stay in the processor's cache."""

TEXT = (".csv", ".tsv", ".tab", ".txt", ".dat", ".data")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
ARFF = (".arff",)

DAMAGE = (EOFError, gzip.BadGzipFile, lzma.LZMAError, zipfile.BadZipFile, zlib.error)
"""What the unpacking libraries raise."""

_COMPRESSED: dict[str, Callable[[Path], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_OTHER_FORMATS = {
    "a JSON file": ".json .jsonl .ndjson",
    "a web page or XML file": ".html .htm .xml",
    "a pickle, which could run code": ".pkl .pickle .joblib .pt .pth",
    "a NumPy file": ".npy .npz",
    "an HDF5 or NetCDF file": ".h5 .hdf5 .nc",
    "a Feather or ORC file": ".feather .arrow .orc",
    "a MATLAB file": ".mat",
    "an R file": ".rds .rda .rdata",
    "a Stata file": ".dta",
    "an SPSS file": ".sav",
    "a SAS file": ".sas7bdat .xpt",
    "a database": ".db .sqlite .duckdb .mdb .accdb",
    "an Apple Numbers file": ".numbers",
    "a PDF or Word document": ".pdf .doc .docx",
    "a tar, 7z, RAR or Zstandard archive": ".tar .tgz .7z .rar .zst",
}


@dataclass(frozen=True)
class File:
    """`suffix` says its format, and `open()` gives its unpacked bytes, as often as it is called."""

    suffix: str
    size: int
    open: Callable[[], Any]


def unpack(path: Path, member: str | None, findings: Findings) -> File:
    """`member` chooses among the files of a zip archive."""
    suffix = path.suffix.lower()
    if suffix == ".zip":
        file = _in_zip(path, member, findings)
    elif suffix in _COMPRESSED:
        file = File(Path(path.stem).suffix.lower(), _unpacked_size(path), lambda: _COMPRESSED[suffix](path))
    elif path.is_file():
        file = File(suffix, path.stat().st_size, lambda: path.open("rb"))
    else:  # a pipe can be read only once
        with path.open("rb") as stream:
            content = stream.read(MOST_BYTES + 1)
        file = File(suffix, len(content), lambda: io.BytesIO(content))
    for name, suffixes in _OTHER_FORMATS.items():
        if file.suffix in suffixes.split():
            raise InputError(f"it is {name}. Save the table as CSV, xlsx or Parquet, or load it yourself for `Data`.")
    require_bytes(file.size)
    return file


def require_bytes(count: int) -> None:
    if count > MOST_BYTES:
        raise InputError(f"it is over the limit of {MOST_BYTES / 1e9:g} GB, unpacked. Save a sample of its rows.")


def require_cells(count: float, most: int | None = None) -> None:
    if count > (most := most or MOST_CELLS):
        raise InputError(f"it spans about {count:,.0f} cells, over the limit of {most:,}. Save a part of it.")


def _unpacked_size(path: Path) -> int:
    """These formats do not record it reliably, so it is counted, up to the limit."""
    with _COMPRESSED[path.suffix.lower()](path) as stream:
        return stream.seek(MOST_BYTES + 1)


def _in_zip(path: Path, member: str | None, findings: Findings) -> File:
    with zipfile.ZipFile(path) as archive:
        files = {
            info.filename: info
            for info in archive.infolist()
            if not info.is_dir() and not PurePosixPath(info.filename).name.lower().startswith((".", "readme", "licen"))
        }
    tables = [name for name in files if name.lower().endswith(TEXT + WORKBOOKS + PARQUET + ARFF)] or list(files)
    if not tables:
        raise InputError("it holds no table.")
    if len(tables) > 1 and member is None:
        raise InputError(f"it holds several tables: {listed(map(repr, tables), 20)}. Name one in `sheet`.")
    if len(tables) > 1 and member not in files:
        raise unknown("sheet", member, tables)
    name = member if member in files else tables[0]
    if files[name].flag_bits & 1:
        raise InputError("it is locked with a password. Unpack it first.")
    findings.notes.append(f"Read {name!r} from the archive.")
    return File(PurePosixPath(name).suffix.lower(), files[name].file_size, lambda: zipfile.ZipFile(path).open(name))
