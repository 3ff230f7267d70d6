"""Workbooks, which calamine opens in all their formats, as rows of text."""

import io
import re
import zipfile
from datetime import timedelta
from typing import Any

from overparam.errors import InputError, unknown
from overparam.tables.header import find_named_row
from overparam.tables.options import Findings, Options, listed
from overparam.tables.rows import HEAD_ROWS, Body, Row
from overparam.tables.unpacking import File, require_bytes, require_cells

MOST_WORKBOOK_CELLS = 5 * 10**7
"""In the rectangle that a sheet spans. Each is a Python object on its way, so fewer fit than in a text file."""

_MERGED_ROWS_IN_ODS = re.compile(rb'number-rows-spanned="(?!1")')
_SPAN = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]+)(\d+)"')
_UNSAVED_FORMULA = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


class Worksheet:
    separator = ","  # a number that is typed as text is then read as in a CSV file

    def __init__(self, book: Any, name: str, suffix: str, decimal: str) -> None:
        knows_merged = suffix != ".ods"  # calamine reads no merged ranges from those
        sheet = book.get_sheet_by_name(name, load_merged_cells=knows_merged)
        require_cells((sheet.total_height + 1) * (sheet.total_width + 1), MOST_WORKBOOK_CELLS)
        self.name = sheet.name
        cells = [[_as_text(value, decimal) for value in row] for row in sheet.to_python(skip_empty_area=False)]
        _fill_merged(cells, sheet.merged_cell_ranges if knows_merged else [])
        self.rows = [Row(line, row) for line, row in enumerate(cells, start=1) if any(map(str.strip, row))]
        self.head = self.rows[:HEAD_ROWS]

    def body(self, first_line: int, width: int) -> Body:
        return Body.of([row for row in self.rows if row.line >= first_line], width)


def read_workbook(file: File, options: Options, findings: Findings) -> tuple[Worksheet, list[tuple[int, int]]]:
    """The sheet that was named, or the longest that holds the target; and its formulas that have no saved value."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

    with file.open() as stream:
        content = io.BytesIO(stream.read())
    unsaved = _inspect_archive(content) if zipfile.is_zipfile(content) else {}
    content.seek(0)
    try:
        book = CalamineWorkbook.from_filelike(content)
        names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        is_named = options.sheet is not None and not options.sheet.lower().endswith(file.suffix)  # not a zip's file
        if is_named and options.sheet not in names:
            raise unknown("sheet", options.sheet, names)
        sheets = [
            Worksheet(book, name, file.suffix, options.decimal or ".")
            for name in names
            if not is_named or name == options.sheet
        ]
    except CalamineError as error:
        raise InputError(
            f"it is not a readable {file.suffix} workbook ({error}). If it is text, give it the ending .csv."
        ) from error
    sheet = max(sheets, key=lambda one: (find_named_row(one.head, options) is not None, len(one.rows)))
    if len(sheets) > 1:
        others = listed((repr(one.name) for one in sheets if one is not sheet), 10)
        findings.notes.append(f"Read the sheet {sheet.name!r}, and not {others}. `sheet` chooses another.")
    return sheet, unsaved.get(f"xl/worksheets/sheet{names.index(sheet.name) + 1}.xml", [])


def _inspect_archive(content: io.BytesIO) -> dict[str, list[tuple[int, int]]]:
    """Hold a zipped workbook to the limits, before calamine makes room for all that a sheet spans.

    Returns the line and column of each formula with no saved value, by sheet. calamine shows them as empty cells.
    """
    unsaved = {}
    with zipfile.ZipFile(content) as archive:
        require_bytes(sum(info.file_size for info in archive.infolist()))
        if "content.xml" in archive.namelist() and _MERGED_ROWS_IN_ODS.search(archive.read("content.xml")):
            raise InputError("it merges cells across rows, which cannot be read from .ods. Save it as .xlsx.")
        for name in filter(re.compile(r"xl/worksheets/\w+\.xml").fullmatch, archive.namelist()):
            markup = archive.read(name)
            if span := _SPAN.search(markup):
                require_cells(_column_number(span[1]) * int(span[2]), MOST_WORKBOOK_CELLS)
            found = _UNSAVED_FORMULA.findall(markup) if b"<f" in markup else []
            unsaved[name] = [(int(line), _column_number(letters) - 1) for letters, line in found]
    return unsaved


def _column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _as_text(value: Any, decimal: str) -> str:
    """A cell, spelled so that it can be read in one way only: 25.4610, since 25.461 could be in thousands."""
    if isinstance(value, float):
        text = repr(value).removesuffix(".0")
        return (text + "0" * (text[-4:-3] == ".")).replace(".", decimal)
    if isinstance(value, timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return str(value)


def _fill_merged(cells: list[list[str]], ranges: list[Any]) -> None:
    """Give every cell of a merged range its value, but for a title or a footnote, which is alone in its row."""
    for (top, left), (bottom, right) in sorted(ranges):
        if top < len(cells) and left < len(cells[top]) and sum(map(bool, cells[top])) > 1:
            for row in cells[top : bottom + 1]:
                row[left : right + 1] = [cells[top][left]] * len(row[left : right + 1])
