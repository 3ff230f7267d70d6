"""Tables that declare what each column holds, and are believed: Parquet and ARFF files."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from overparam.errors import InputError
from overparam.tables.column import Column, Conventions, spread_sample
from overparam.tables.dates import Dates, is_placeholder
from overparam.tables.decoding import utf8_blocks
from overparam.tables.kinds import settle_special_numbers
from overparam.tables.numbers import is_number
from overparam.tables.objects import with_numpy_types
from overparam.tables.options import Findings, Options
from overparam.tables.unpacking import File, require_bytes, require_cells

_ARFF_TYPE = re.compile(r"""(?im)^\s*@attribute\s+("[^"]*"|'[^']*'|\S+)\s+(integer|real|numeric|date)\b(.*)$""")


def read_parquet(file: File, findings: Findings) -> pd.DataFrame:
    """An index that was saved under a name is a column. One with no name only labels the rows."""
    from pyarrow.parquet import ParquetFile

    try:
        with file.open() as stream, ParquetFile(stream) as parquet:
            about = parquet.metadata
            require_cells(about.num_rows * about.num_columns)
            require_bytes(sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups)))
            frame = parquet.read().to_pandas(date_as_object=False)
    except pa.ArrowException as error:
        raise InputError(f"it is not a readable Parquet file ({error}).") from error
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if not named and not isinstance(frame.index, pd.RangeIndex):
        findings.notes.append("Left out the saved index, which has no name and labels the rows.")
    return with_numpy_types(frame.reset_index(named) if named else frame).rename(columns=str)


def read_arff(file: File, options: Options, findings: Findings) -> pd.DataFrame:
    import arff

    text = b"".join(utf8_blocks(file, options.encoding, findings)).decode()
    # liac-arff has no dates, and would cut the fractions off an `integer`, which to Weka is any number.
    formats = {name.strip("'\""): rest for name, kind, rest in _ARFF_TYPE.findall(text) if kind.lower() == "date"}
    text = _ARFF_TYPE.sub(
        lambda line: f"@attribute {line[1]} {'string' if line[2].lower() == 'date' else 'real'}", text
    )
    try:
        content = arff.loads(text)
    except (arff.ArffException, ValueError) as error:
        raise InputError(f"it is not a readable ARFF file ({error})") from error
    frame = pd.DataFrame(content["data"], columns=[name for name, _ in content["attributes"]])
    frame = frame.astype({name: float if kind == "REAL" else "category" for name, kind in content["attributes"]})
    for name, layout in formats.items():
        frame[name] = _arff_dates(frame[name], layout, options)
    return frame


def _arff_dates(column: pd.Series, layout: str, options: Options) -> pd.Series | np.ndarray:
    """`layout` is Java's, such as dd/MM/yyyy. Dates that cannot be read stay categories, and the summary says so."""
    text = pa.chunked_array([pa.array(column.astype(object), pa.string(), from_pandas=True)])
    if dates := Dates.if_most(text, spread_sample(text)):
        dayfirst = 0 <= layout.find("d") < layout.find("M")
        read = dates.read(Conventions(options, ",", frozenset(), frozenset([dayfirst])))
        if not read.question and not len(read.strays):
            return read.values
    return column


def as_column(given: pd.Series, as_text: bool, options: Options) -> Column:
    """A declared column, with the user's gap markers and any placeholder dates as gaps."""
    if given.dtype.kind == "M" and not as_text:
        values = (given.dt.tz_convert(None) if given.dt.tz else given).to_numpy()
        if (is_gap := is_placeholder(values.astype("datetime64[s]"))).any():
            note = f"has the placeholder {values[is_gap][0].astype('datetime64[D]')}, which was read as a gap"
            return Column(np.where(is_gap, np.datetime64("NaT", "s"), values), "dates", notes=[note])
        return Column(values, "dates")
    if given.dtype.kind in "iuf" and not as_text:
        is_exact = given.dtype.kind in "iu" and not given.hasnans and not options.gap_markers
        column = Column(given.to_numpy() if is_exact else given.to_numpy(float, na_value=np.nan), "numbers")
        settle_special_numbers(column, options)
        return column
    if given.dtype.kind in "bm" and not as_text:
        return Column(given.array, "numbers")
    if isinstance(next(iter(given.dropna().iloc[:1]), None), list | dict | np.ndarray):
        given = given.map(repr, na_action="ignore")
    values = pd.Categorical(given.mask(given.isin(options.gap_markers)))
    levels = [str(level) for level in values.categories[:200]]
    is_surprise = (
        not as_text
        and sum(any(map(str.isdecimal, level[:2])) or is_number(level) for level in levels) > len(levels) / 2
    )
    return Column(values, "categories", notes=["was read as categories, as the file declares"] * is_surprise)
