"""Checkpoints of format 1: reading their rounds, knowing their runs again, and migrating them."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from overparam.errors import InputError
from overparam.numerics import Array
from overparam.problem.rounds import TEST_ROWS, TRAINING_ROWS, Evidence

if TYPE_CHECKING:
    from overparam.problem.grid import Grid
    from overparam.students.student import Student


def decode(layout: dict[str, list[str]], numbers: Array) -> Evidence:
    """`numbers` has a row for each point: its values, then a share for each block of each name in the layout."""
    values, shares = np.hsplit(numbers, [len(layout["values"])])
    blocks = dict(zip(layout["shares"], np.hsplit(shares, len(layout["shares"]) or 1), strict=False))
    usage = {name: blocks.pop(name)[0] for name in (TEST_ROWS, TRAINING_ROWS) if name in blocks}
    return Evidence(dict(zip(layout["values"], values.T, strict=True)), shares=blocks, usage=usage)


def migrate(database: sqlite3.Connection, fingerprint: str) -> None:
    """To format 2, within the caller's transaction. The stored rounds stay as they are, with no batch or checksum."""
    database.execute("ALTER TABLE run ADD COLUMN draws INTEGER")
    database.execute("UPDATE run SET fingerprint = ?, draws = 1", (fingerprint,))
    database.execute("ALTER TABLE rounds ADD COLUMN batch")
    database.execute("ALTER TABLE rounds ADD COLUMN checksum")
    database.execute("PRAGMA user_version = 2")


def fingerprints(made_by: dict[str, Any], student: "Student", source: Any, grid: "Grid") -> Iterator[str]:
    """Those that format 1 could have given this call: one for each way in which it might have grouped repeated rows."""
    settings = {name: made_by[name] for name in ("verb", "student", "include", "seed", "device")}
    points, identity = {name: grid.flat(name).tolist() for name in grid.axes}, student.identity()
    if "capacity" in points:  # it was a count of the weights
        rank = student.rank(grid.flat("features"), grid.flat("width"))
        points["capacity"] = (rank + 1 if student.has_intercept(source) else rank).tolist()
    if source.own_table is None:
        choices, rows = [source.identity(np.unique(grid["features"]))], None
    else:
        try:
            choices, rows = list(_table_identities(source)), _hash_of_rows(source)
        except InputError:  # inputs that cannot be encoded were refused
            return
        points["features"] = [source.features] * grid.size
    if not student.takes_matrix:
        identity = [identity, rows]
    text = json.dumps([settings | {"source": made_by["source"]["kind"]}, points, identity], sort_keys=True)
    for arrays in choices:
        digest = hashlib.sha256(text.encode())
        for array in arrays:
            digest.update(np.ascontiguousarray(array, dtype="<f8").data)
        yield digest.hexdigest()


def _table_identities(data: Any) -> Iterator[list[Array]]:
    from overparam.sources.table.copies import equal_rows, merge_groups

    repeats = merge_groups(data.groups, equal_rows(data.input_hashes, data.labels))
    for groups in (np.arange(data.rows) if data.groups is None else data.groups, repeats):
        yield [data.matrix, data.labels, groups]  # type: ignore[list-item]


def _hash_of_rows(data: Any) -> int:
    import pandas as pd

    return int(pd.util.hash_pandas_object(data.inputs.frame, index=False).sum())


def corrections(student: "Student", source: Any, grid: "Grid") -> list[str]:
    """The ways in which the rounds of format 1 may have measured something else than this call does, in words."""
    from overparam.problem.ridges import BEST

    if source.own_table is None:
        return []
    inputs, targets = source.own_table
    found = {
        "the estimator was given re-encoded columns": not student.takes_matrix and len(inputs.forms()) > 1,
        "the estimator was given recoded or reshaped labels, and its own `predict` was not used": (
            not student.takes_matrix and (targets.classes is not None or targets.own.ndim > 1)
        ),
        "the network was trained on the target in its own units": getattr(student, "standardises_target", False),
        "PyTorch was not seeded": "skorch" in str(student.identity()),
        "the best ridge was chosen by leaving out rows, not groups": (
            "ridge" in grid.axes and np.any(grid["ridge"] == BEST) and source.splitter.group_count < source.rows
        ),
        "rows that honestly repeat were kept together as copies": len(np.unique(source.input_hashes)) < source.rows,
    }
    return [reason for reason, applies in found.items() if applies]
