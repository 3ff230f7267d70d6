"""Reading a table from a file, and giving each of its columns a role."""

import csv
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from overparam.errors import InputError
from overparam.tables import unpacking
from overparam.tables.column import Column
from overparam.tables.declared import as_column, read_arff, read_parquet
from overparam.tables.delimited import Delimited
from overparam.tables.identifiers import names_an_identifier, why_no_input
from overparam.tables.options import Findings, Options, listed
from overparam.tables.sheets import MOST_LISTED, Draft, read_sheet, text_columns
from overparam.tables.workbooks import read_workbook

_ROLES = ("groups", "times", "weights")


@dataclass(frozen=True)
class Table:
    inputs: pd.DataFrame
    targets: pd.DataFrame
    roles: dict[str, pd.DataFrame]  # the groups, times and weights, where they were asked for
    notes: list[str]


def read_table(path: Path, options: Options) -> Table:
    findings = Findings()
    try:
        draft = _read_draft(unpacking.unpack(path, options.sheet, findings), options, findings)
        frame, chosen = _without_strays(draft, options, findings), draft.chosen
        del draft
        pa.default_memory_pool().release_unused()  # or Arrow would keep the room that the text took
        return _give_roles(frame, chosen, findings)
    except (*unpacking.DAMAGE, csv.Error) as error:
        raise InputError(f"{path.name}: it is damaged, or is not what its name says ({error}).") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except InputError as error:
        hints = [note for note in findings.notes if "`encoding`" in note and "is not known" in str(error)]
        raise InputError(" ".join([f"{path.name}: {error}", *hints])) from None


def _read_draft(file: unpacking.File, options: Options, findings: Findings) -> Draft:
    if file.suffix in unpacking.WORKBOOKS:
        sheet, unsaved = read_workbook(file, options, findings)
        return read_sheet(sheet, options, findings, unsaved)
    if file.suffix not in unpacking.PARQUET + unpacking.ARFF:
        return read_sheet(Delimited(file, options, findings), options, findings)
    frame = read_arff(file, options, findings) if file.suffix in unpacking.ARFF else read_parquet(file, findings)
    chosen, cells = options.choose(list(frame.columns)), dict(frame.items())
    columns = {name: as_column(given, name in text_columns(chosen), options) for name, given in cells.items()}
    return Draft(columns, cells, frame.index, np.ones(len(frame), bool), chosen)


def _without_strays(draft: Draft, options: Options, findings: Findings) -> pd.DataFrame:
    """The samples, in the columns that are not dropped. Every stray cell and open question among them is a problem."""
    dropped = set(draft.chosen["drop"]).difference(*(draft.chosen[role] for role in _ROLES))
    columns = {name: column for name, column in draft.columns.items() if name not in dropped}
    kept, noted = draft.is_sample.copy(), defaultdict(list)
    for name, column in columns.items():
        strays = column.strays[draft.is_sample[column.strays]]
        if len(strays) and options.skip_broken:
            kept[strays] = False
            findings.note_lines(draft.index[strays].tolist(), f"broken in the column {name!r}")
        elif len(strays):
            findings.problems.append(_describe_strays(draft, name, column, strays))
        if column.question:
            row, words = column.question
            findings.problems.append(f"{_describe_cell(draft, name, row)} in the column {name!r}, {words}.")
        for note in column.notes:
            noted[note].append(repr(name))
    findings.refuse_any_problems()
    findings.notes += [f"{'Each of ' * (len(names) > 1)}{listed(names, 50)} {note}." for note, names in noted.items()]
    if dropped:
        findings.notes.append(f"Left out {listed(map(repr, sorted(dropped)), 50)}, as asked.")
    if not kept.any():
        raise InputError("no row is left that is a sample.")
    rows = slice(None) if kept.all() else kept
    values = {name: column.values[rows] for name, column in columns.items()}
    for name, column in values.items():
        if isinstance(column, pd.Categorical) and not kept.all():
            values[name] = column.remove_unused_categories()
    return pd.DataFrame(values, draft.index[rows], copy=False)


def _describe_cell(draft: Draft, name: str, row: int) -> str:
    cells = draft.cells[name]
    text = str(cells.iloc[row] if isinstance(cells, pd.Series) else cells[int(row)]).strip()
    return f"{draft.index.name or 'row'} {draft.index[row]} has {text[:60]!r}"


def _describe_strays(draft: Draft, name: str, column: Column, strays: np.ndarray) -> str:
    cells = ", ".join(_describe_cell(draft, name, row) for row in strays[:MOST_LISTED])
    more = f" and {len(strays) - MOST_LISTED:,} more" if len(strays) > MOST_LISTED else ""
    share = len(strays) / draft.is_sample.sum()
    return (
        f"{cells}{more} in the column {name!r}, which holds {column.kind}"
        + (f" but for {share:.0%} of its cells. " if share > 0.1 else ". ")
        + "Mend each, or name it in `gaps`; leave such rows out with `skip_broken`; or name the column in `drop`, or "
        "in `text` if it holds categories."
    )


def _give_roles(frame: pd.DataFrame, chosen: dict[str, list[str]], findings: Findings) -> Table:
    set_apart = {name for role in ("target", *_ROLES) for name in chosen[role]}
    inputs = {name: column for name, column in frame.items() if name not in set_apart}
    wanted, has_header = {*chosen["keep"], *chosen["text"]}, frame.columns[0] != "0"
    left_out = {
        name: why
        for name, column in inputs.items()
        if name not in wanted and (why := why_no_input(name, column, name == frame.columns[0], has_header))
    }
    if len(left_out) == len(inputs):  # then a count is the input, unless its name says otherwise
        left_out = {name: why for name, why in left_out.items() if names_an_identifier(name)}
    if len(left_out) == len(inputs):
        reasons = "".join(f" {name!r} {why}: name it in `keep` if it is an input." for name, why in left_out.items())
        hint = reasons or " If the columns were not told apart, give `separator`."
        raise InputError(f"no input column is left beside the target.{hint}")
    findings.notes += [f"Left out {name!r}, which {why}. `keep` makes it an input." for name, why in left_out.items()]
    kept = pd.DataFrame({name: column.values for name, column in inputs.items() if name not in left_out}, frame.index)
    return Table(
        kept, frame[chosen["target"]], {role: frame[chosen[role]] for role in _ROLES if chosen[role]}, findings.notes
    )
