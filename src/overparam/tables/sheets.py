"""From a sheet of text cells to typed columns, with only the rows that are samples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from overparam.tables.column import GAPS, Column, Text, is_filled, without_gaps
from overparam.tables.header import find_header
from overparam.tables.kinds import read_columns
from overparam.tables.options import Findings, Options, listed
from overparam.tables.remarks import find_remarks, is_remark
from overparam.tables.rows import Body, Row, Sheet
from overparam.tables.totals import find_totals

MOST_LISTED = 100
"""Broken rows in one message. More than that share a cause."""


@dataclass(frozen=True)
class Draft:
    """A table whose columns are typed, but may still have stray cells.

    Attributes:
        cells: Each column as the file spells it, for messages.
        index: Each row's line, or its label.
        is_sample: Which rows are samples.
        chosen: The names of the columns in each role.
    """

    columns: dict[str, Column]
    cells: Mapping[str, Text | pd.Series]
    index: pd.Index
    is_sample: np.ndarray
    chosen: dict[str, list[str]]


def text_columns(chosen: Mapping[str, list[str]]) -> set[str]:
    """Groups are labels, even if they look like numbers."""
    return set(chosen["text"]) | (set(chosen["groups"]) - {*chosen["times"], *chosen["weights"]})


def read_sheet(sheet: Sheet, options: Options, findings: Findings, unsaved: Sequence[tuple[int, int]] = ()) -> Draft:
    """`unsaved` has the line and the place in it of each formula that has no value."""
    header = find_header(sheet.head, options, findings)
    body = sheet.body(header.first_line, len(header.names))
    used = [place for place, name in enumerate(header.names) if name or (name == "" and _is_filled(body, place).any())]
    names = {place: header.names[place] or f"Unnamed: {count}" for count, place in enumerate(used)}
    chosen = options.choose(list(names.values()))
    cells = {name: body.columns[place] for place, name in names.items()}
    columns = read_columns(cells, text_columns(chosen), sheet.separator, options)

    is_sample = ~find_remarks(body, header.names, columns, findings)
    totals = find_totals(body, columns, is_sample)
    findings.note_lines(body.lines[totals].tolist(), "totals or averages of the other rows")
    is_sample[totals] = False
    past_header = [place for place, name in enumerate(header.names) if name is None]
    overlong = np.flatnonzero(is_sample & np.any([_is_filled(body, place) for place in past_header], axis=0))
    is_sample[overlong] = False
    _report_misfits(
        body, [body.row(row) for row in overlong.tolist()], len(header.names) - len(past_header), options, findings
    )

    sample_lines = set(body.lines[is_sample].tolist()) if unsaved else set()
    with_formulas = {names[place] for line, place in unsaved if place in names and line in sample_lines}
    if with_formulas := with_formulas - set(chosen["drop"]):
        findings.problems.append(
            f"the formulas in {listed(map(repr, sorted(with_formulas)), 50)} have no saved values. Open the workbook "
            "in a spreadsheet program and save it, or leave the column out with `drop`."
        )
    return Draft(columns, cells, pd.Index(body.lines, name="line"), is_sample, chosen)


def _is_filled(body: Body, place: int) -> np.ndarray:
    return is_filled(without_gaps(body.columns[place], GAPS))


def _report_misfits(body: Body, overlong: list[Row], width: int, options: Options, findings: Findings) -> None:
    """A row of another width is a remark, or it is broken. Its cells are never moved to fit."""
    last_line = body.lines[-1] if len(body.lines) else np.inf
    remarks = {row.line for row in body.misfits if is_remark(row, width, row.line > last_line)}
    findings.note_lines(list(remarks), "words, with no sample")
    broken = sorted(row for row in body.misfits + overlong if row.line not in remarks)
    if options.skip_broken:
        findings.note_lines([row.line for row in broken], "broken")
    elif broken:
        faults = (
            f"line {row.line} has {'a stray quote' if row.has_stray_quote else f'{len(row.cells)} fields'}"
            for row in broken
        )
        findings.problems.append(
            f"{listed(faults, MOST_LISTED)}, but the table has {width} columns. Mend each, or quote the field that "
            "holds the separator; or leave such rows out with `skip_broken`."
        )
