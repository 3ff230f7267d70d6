"""Reading a table from a file, and giving each of its columns a role."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import pandas as pd

from overparam.errors import InputError, needs_extra, unknown
from overparam.tables.cells import Conventions, interpret
from overparam.tables.layout import find_header, lay_out, plain
from overparam.tables.records import read_delimited, read_sheets

Selection = str | int | Sequence[str | int] | None
"""Columns, by name or by position from 0."""

_ROW_NUMBER = re.compile(r"(?i:id|index|idx|row|rowid|row\.names|rownames|no\.?|#|.*[_ .]id)|.*[a-z](Id|ID)")


@dataclass(frozen=True)
class Table:
    inputs: pd.DataFrame
    targets: pd.DataFrame
    roles: dict[str, pd.DataFrame]  # the groups, times and weights, where they were asked for
    notes: list[str]


@dataclass(frozen=True)
class Reader:
    """The options of `Data.read`."""

    target: Selection
    drop: Selection
    roles: Mapping[str, Selection]  # the columns of groups, times and weights
    text: Selection
    separator: str | None
    decimal: str | None
    dayfirst: bool | None
    encoding: str | None

    def read(self, path: Path) -> Table:
        if self.decimal not in (None, ".", ","):
            raise unknown("decimal", self.decimal, ".,")
        try:
            return self._read(path)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
        except ImportError as error:
            raise InputError(needs_extra(f"Reading {path.name}", "tables")) from error
        except InputError as error:
            raise InputError(f"{path.name}: {error}") from None

    def _read(self, path: Path) -> Table:
        notes: list[str] = []
        frame, separator = self._load(path, notes)
        if not _listed(self.target):
            raise InputError(
                f"target is missing. Name the column to predict, from {', '.join(map(repr, frame.columns[:30]))}."
            )
        chosen = {"target": self.target, "drop": self.drop, "text": self.text, **self.roles}
        roles = {role: [_find(frame.columns, role, name) for name in _listed(names)] for role, names in chosen.items()}
        targets, dropped, text = (roles.pop(role) for role in ("target", "drop", "text"))
        for role, names in {"drop": dropped, **roles}.items():
            if both := set(targets) & set(names):
                raise InputError(f"{both.pop()!r} is the target, so it cannot also be in `{role}`.")
        set_apart = [name for names in roles.values() for name in names]
        groups = [name for name in roles["groups"] if name not in roles["times"] + roles["weights"]]
        frame = frame.drop(columns=[name for name in dropped if name not in set_apart])
        if separator is not None:
            labels = [
                name
                for name in frame.columns[:1]
                if name == "Unnamed: 0" and name not in targets + set_apart and frame[name].is_unique
            ]
            frame = frame.drop(columns=labels)
            notes += ["Left out the unnamed first column, which labels the rows."] * len(labels)
            frame = interpret(frame, {*text, *groups}, Conventions(separator, self.decimal, self.dayfirst))
        else:
            frame = frame.astype(dict.fromkeys(text, "category"))
        inputs = frame.drop(columns=targets + set_apart)
        for name in [name for name, column in inputs.items() if _numbers_the_rows(name, column)]:
            notes.append(f"Left out {name!r}, which numbers the rows.")
            del inputs[name]
        if inputs.shape[1] == 0:
            raise InputError(
                "no input column is left beside the target. If the columns were not told apart, give `separator`."
            )
        return Table(inputs, frame[targets], {role: frame[names] for role, names in roles.items() if names}, notes)

    def _load(self, path: Path, notes: list[str]) -> tuple[pd.DataFrame, str | None]:
        """The file's cells as text, with their separator; or, from Parquet, typed columns and None."""
        names = [name for name in _listed(self.target) if isinstance(name, str)]
        suffix = path.suffix.lower()
        if suffix not in (".parquet", ".pq", ".xlsx", ".xlsm"):
            records = read_delimited(path, self.separator, self.encoding)
            return lay_out(records, names, notes), records.separator
        try:
            if suffix in (".parquet", ".pq"):
                return pd.read_parquet(path), None
            sheets = read_sheets(path)
        except (BadZipFile, KeyError, ValueError) as error:
            raise InputError(f"it is not a readable {suffix} file ({error}).") from error
        sheet = max(sheets, key=lambda name: (find_header(sheets[name], names) is not None, len(sheets[name].rows)))
        if len(sheets) > 1:
            notes.append(f"Read the sheet {sheet!r}, of {len(sheets)}.")
        return lay_out(sheets[sheet], names, notes), ","


def _listed(selection: Selection) -> list[str | int]:
    if selection is None:
        return []
    return list(selection) if isinstance(selection, Iterable) and not isinstance(selection, str) else [selection]


def _find(columns: pd.Index, role: str, wanted: str | int) -> str:
    if not isinstance(wanted, str) and -len(columns) <= wanted < len(columns):
        return columns[wanted]
    if wanted in columns:
        return str(wanted)
    matches = [name for name in columns if plain(name) == plain(wanted)]
    if len(matches) != 1:
        raise unknown(role, wanted, columns)
    return matches[0]


def _numbers_the_rows(name: object, column: pd.Series) -> bool:
    return (
        bool(_ROW_NUMBER.fullmatch(str(name)))
        and column.dtype.kind in "if"
        and column.is_unique
        and (column % 1 == 0).all()
    )
