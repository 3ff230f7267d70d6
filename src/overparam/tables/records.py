"""From a file to rows of text cells, each with the line that it starts on."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pandas as pd

from overparam.errors import InputError

SEPARATORS = (",", ";", "\t", "|", " ")


@dataclass(frozen=True)
class Records:
    """The rows that are not blank."""

    rows: list[list[str]]
    lines: list[int]
    separator: str = ","

    @classmethod
    def of(cls, numbered: Iterator[tuple[int, list[str]]], separator: str = ",") -> "Records":
        records = cls([], [], separator)
        for line, row in numbered:
            if any(map(str.strip, row)):
                records.rows.append(row)
                records.lines.append(line)
        return records


def read_delimited(path: Path, separator: str | None, encoding: str | None) -> Records:
    from charset_normalizer import from_bytes
    from clevercsv import Detector

    decoded = from_bytes(path.read_bytes(), cp_isolation=[encoding] if encoding else None).best()
    if decoded is None:
        raise InputError(
            f"it is not text{f' in the encoding {encoding!r}' if encoding else ''}. Save it as CSV, xlsx or Parquet."
        )
    stream = io.StringIO(text := str(decoded), newline=None)
    if (nul := text.find("\0")) >= 0:
        line = text.count("\n", 0, nul) + 1
        raise InputError(f"line {line} holds a NUL character, so the file is damaged or is not text.")
    if separator is None:
        sample = "".join(islice(filter(str.strip, stream), 40))
        dialect = Detector().detect(sample[: max(sample.find("\n", 30_000), 0) or None], SEPARATORS) if sample else None
        separator = dialect.delimiter or "," if dialect else ","
        stream.seek(0)
    elif len(separator) != 1:
        raise InputError(f"separator={separator!r}, but it must be one character.")
    return Records.of(_split(stream, separator), separator)


def _split(stream: io.StringIO, separator: str) -> Iterator[tuple[int, list[str]]]:
    lines = (line.strip(" \n") + "\n" for line in stream)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line} cannot be split into fields ({error}). Look for a stray quote.") from error


def read_sheets(path: Path) -> dict[str, Records]:
    sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl")
    return {
        name: Records.of(enumerate(([str(cell) for cell in row] for row in sheet.to_numpy()), start=1))
        for name, sheet in sheets.items()
    }
