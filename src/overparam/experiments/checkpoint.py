"""Finished rounds on disk, so that a run can go on after any interruption.

A checkpoint is a SQLite file, whose transactions survive a kill or a full disk. It holds each round's estimates, not
their sums: a run replays them in order, and so ends exactly where an unbroken one would.
"""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from overparam.errors import InputError
from overparam.experiments.estimates import Estimates
from overparam.numerics import Array

FORMAT_VERSION = 1
_APPLICATION = 0x4F565052  # marks the file as ours

Rounds = list[tuple[int, Array]]
"""Each round's number, and its points."""


class Checkpoint:
    """`fingerprint` stands for everything that a round's estimates depend on."""

    def __init__(self, path: Path, fingerprint: str, description: str) -> None:
        self._path = path
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"checkpoint {path} cannot be written. Name a file in a folder that exists.")
        try:
            self._database = sqlite3.connect(path, timeout=60, isolation_level=None)
            self._open(fingerprint, description)
        except sqlite3.Error as error:
            if error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                raise OSError(f"The checkpoint {path} could not be written ({error}).") from error
            raise InputError(
                f"checkpoint {path} cannot be used ({error}). It is untouched; name another file."
            ) from error

    def _open(self, fingerprint: str, description: str) -> None:
        run = self._database.execute
        if not run("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            with self._transaction():
                run(f"PRAGMA application_id = {_APPLICATION}")
                run(f"PRAGMA user_version = {FORMAT_VERSION}")
                run("CREATE TABLE run (fingerprint TEXT, description TEXT)")
                run("INSERT INTO run VALUES (?, ?)", (fingerprint, description))
                run("CREATE TABLE rounds (experiment, phase, number, points, layout, numbers)")
                run("CREATE INDEX by_round ON rounds (experiment, phase, number)")
        elif run("PRAGMA application_id").fetchone()[0] != _APPLICATION:
            raise InputError(f"checkpoint {self._path} is another program's file. It is untouched; name another.")
        elif run("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
            raise InputError(
                f"checkpoint {self._path} was written by a later overparam. Upgrade, or name another file."
            )
        elif (stored := run("SELECT * FROM run").fetchone())[0] != fingerprint:
            raise InputError(
                f"checkpoint {self._path} belongs to other data or arguments; only rtol, rounds, max_rounds and "
                f"workers may change. It is untouched; name another file. It was made by: {stored[1]}"
            )

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._database.execute("BEGIN IMMEDIATE")
        with self._database:
            yield

    def close(self) -> None:
        self._database.close()

    def _stored(self, columns: str, *key: int | str) -> sqlite3.Cursor:
        query = f"SELECT {columns} FROM rounds WHERE (experiment, phase, number) = (?, ?, ?) ORDER BY rowid"
        return self._database.execute(query, key)

    def missing(self, experiment: int, phase: str, rounds: Rounds) -> Rounds:
        """What is left of `rounds` without the points that have had them."""
        left = []
        for number, points in rounds:
            done = b"".join(row[0] for row in self._stored("points", experiment, phase, number))
            left.append((number, np.setdiff1d(points, np.frombuffer(done, "<i8"))))
        return [(number, points) for number, points in left if len(points)]

    def save(self, experiment: int, phase: str, rounds: Rounds, found: Sequence[Estimates]) -> None:
        rows = []
        for (number, points), estimates in zip(rounds, found, strict=True):
            layout = {"values": list(estimates.values), "shares": list(estimates.shares)}
            numbers = np.column_stack([*estimates.values.values(), *estimates.shares.values()]).astype("<f8")
            rows.append(
                (experiment, phase, number, points.astype("<i8").tobytes(), json.dumps(layout), numbers.tobytes())
            )
        try:
            with self._transaction():
                self._database.executemany("INSERT INTO rounds VALUES (?, ?, ?, ?, ?, ?)", rows)
        except sqlite3.Error as error:
            raise OSError(
                f"The checkpoint {self._path} could not be written ({error}). The rounds in it are safe: make room, "
                "and repeat the call."
            ) from error

    def load(self, experiment: int, phase: str, number: int, points: Array) -> Estimates:
        estimates = Estimates()
        for stored, layout_text, content in self._stored("points, layout, numbers", experiment, phase, number):
            own, layout = np.frombuffer(stored, "<i8"), json.loads(layout_text)
            _, where, rows = np.intersect1d(points, own, return_indices=True)
            values, shares = np.hsplit(
                np.frombuffer(content, "<f8").reshape(len(own), -1)[rows], [len(layout["values"])]
            )
            for name, column in zip(layout["values"], values.T, strict=True):
                estimates.values.setdefault(name, np.zeros(len(points)))[where] = column
            for name, block in zip(layout["shares"], np.hsplit(shares, len(layout["shares"]) or 1), strict=False):
                estimates.shares.setdefault(name, np.zeros((len(points), block.shape[1])))[where] = block
        return estimates
