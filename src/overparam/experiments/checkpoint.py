"""Finished rounds on disk, so that a run can go on after any interruption.

A checkpoint is a SQLite file, whose transactions survive a kill or a full disk. It holds each round's evidence, not
the ledger's sums: a run replays the rounds in order, and so ends exactly where an unbroken one would.
"""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import NoReturn
from zlib import crc32

import numpy as np

from overparam.errors import InputError
from overparam.experiments import format_1
from overparam.numerics import Array
from overparam.problem.rounds import Evidence

FORMAT_VERSION = 2
DRAWS_VERSION = 3
"""Goes up when a seed starts to give other rounds. In 2 tables got new splits, and in 3 teachers got stacks."""
_APPLICATION = 0x4F565052  # marks the file as ours
_PATIENCE = 60  # seconds to wait for another process that is writing to the file

Rounds = list[tuple[int, Array]]
"""Each round's number, and its points."""


@dataclass(frozen=True)
class Header:
    """What a checkpoint says of its run.

    Attributes:
        fingerprint: Stands for everything that a round's evidence depends on.
        description: The call, in JSON.
        version: The file's format.
        draws: The `DRAWS_VERSION` with which it was begun, and with which it goes on.
    """

    fingerprint: str
    description: str
    version: int = FORMAT_VERSION
    draws: int = DRAWS_VERSION


class Checkpoint:
    """Nothing is written to the file, nor is it made, before `begin`.

    Attributes:
        stored: Its header, if it has one.
        refusal: If it is set, why no round may be added.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.refusal = path, ""
        self.stored: Header | None = None
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"checkpoint {path} cannot be written. Name a file in a folder that exists.")
        if path.exists():
            with self._errors_named():
                self._database = sqlite3.connect(path, timeout=_PATIENCE, isolation_level=None)
                self.stored = self._read_header()

    def refuse(self, reason: str) -> NoReturn:
        raise InputError(f"checkpoint {self.path} {reason} It is untouched; name another file.")

    @contextmanager
    def _errors_named(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_BUSY")):
                raise OSError(
                    f"The checkpoint {self.path} could not be written ({error}). The rounds in it are safe: make room, "
                    "and repeat the call."
                ) from error
            self.refuse(f"is damaged, or is no checkpoint ({error}).")

    def _pragma(self, name: str) -> int:
        return self._database.execute(f"PRAGMA {name}").fetchone()[0]

    def _read_header(self) -> Header | None:
        run = self._database.execute
        with self._transaction("DEFERRED"):  # so that no other process changes the file's size meanwhile
            if not run("SELECT count(*) FROM sqlite_master").fetchone()[0] and not self.path.stat().st_size:
                return None
            if self._pragma("application_id") != _APPLICATION:
                self.refuse("is another program's file.")
            if (version := self._pragma("user_version")) > FORMAT_VERSION:
                self.refuse("was written by a later overparam, which can go on with it.")
            # SQLite reads the lost end of a last page as zeros, without a word.
            if self.path.stat().st_size < self._pragma("page_count") * self._pragma("page_size"):
                self.refuse("is damaged: it has lost its end, as in a copy that was cut short.")
            if (verdict := run("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                self.refuse(f"is damaged ({' '.join(verdict.split())}).")
            fingerprint, description, *rest = run("SELECT * FROM run").fetchone()
        return Header(fingerprint, description, version, rest[0] if rest else version)

    def begin(self, fingerprint: str, description: str) -> None:
        """Start the file, or go on with it. One of an earlier format is migrated when its first new round is saved."""
        self._header = Header(fingerprint, description)
        if self.stored:
            return
        with self._errors_named():
            self.close()
            self._database = sqlite3.connect(self.path, timeout=_PATIENCE, isolation_level=None)
            with self._transaction():
                run = self._database.execute
                run(f"PRAGMA application_id = {_APPLICATION}")
                run(f"PRAGMA user_version = {FORMAT_VERSION}")
                run("CREATE TABLE run (fingerprint TEXT, description TEXT, draws INTEGER)")
                run("INSERT INTO run VALUES (?, ?, ?)", (fingerprint, description, DRAWS_VERSION))
                run("CREATE TABLE rounds (experiment, phase, number, points, layout, numbers, batch, checksum)")
                run("CREATE INDEX by_round ON rounds (experiment, phase, number)")

    @contextmanager
    def _transaction(self, kind: str = "IMMEDIATE") -> Iterator[None]:
        self._database.execute(f"BEGIN {kind}")
        with self._database:
            yield

    def close(self) -> None:
        if hasattr(self, "_database"):
            self._database.close()

    def _records(self, *key: int | str) -> Iterator[tuple[Array, str, bytes]]:
        """The points, layout and numbers of each record of a round. A damaged one is passed over, and so run again."""
        query = "SELECT * FROM rounds WHERE (experiment, phase, number) = (?, ?, ?) ORDER BY rowid"
        with self._errors_named():
            for _, _, _, points, layout, numbers, *rest in self._database.execute(query, key).fetchall():
                if not rest or rest[-1] in (None, _checksum(points, layout, numbers)):
                    yield np.frombuffer(points, "<i8"), layout, numbers

    def missing(self, experiment: int, phase: str, rounds: Rounds) -> Rounds:
        """What is left of `rounds` without the points that have had them."""
        left = []
        for number, points in rounds:
            for done, _, _ in self._records(experiment, phase, number):
                points = np.setdiff1d(points, done)
            if len(points):
                left.append((number, points))
        if left and self.refusal:
            self.refuse(self.refusal)
        return left

    def first_batch(self, experiment: int) -> tuple[str, Rounds] | None:
        """The phase and the rounds of an experiment's first batch, if it is whole. In format 1 that is one round."""
        batch = "NULL" if self._pragma("user_version") == 1 else "batch"
        query = f"SELECT phase, {batch}, number, points FROM rounds WHERE experiment = ? ORDER BY rowid"
        records = self._database.execute(query, (experiment,))
        if (first := records.fetchone()) is None:
            return None
        others = takewhile(lambda record: record[1] == first[1] is not None, records)
        rounds = [(number, np.frombuffer(points, "<i8")) for _, _, number, points in (first, *others)]
        records.close()
        return None if self.missing(experiment, first[0], rounds) else (first[0], rounds)

    def contents(self) -> Iterator[tuple[dict[str, int | str], Array, dict[str, Array]]]:
        """For every record: which round it is of, its points, and their values."""
        keys = "SELECT DISTINCT experiment, phase, number FROM rounds ORDER BY experiment, phase, number"
        for key in self._database.execute(keys).fetchall():
            for points, layout, numbers in self._records(*key):
                values = _decode(layout, numbers, len(points)).values
                yield dict(zip(("experiment", "phase", "round"), key, strict=True)), points, values

    def save(self, experiment: int, phase: str, rounds: Rounds, found: Sequence[Evidence]) -> None:
        with self._errors_named(), self._transaction():
            run = self._database.execute
            if self._pragma("user_version") < FORMAT_VERSION:
                format_1.migrate(self._database, self._header.fingerprint)
            batch = run("SELECT coalesce(max(rowid), 0) FROM rounds").fetchone()[0]
            for (number, points), evidence in zip(rounds, found, strict=True):
                content = (points.astype("<i8").tobytes(), *_encode(evidence))
                record = (experiment, phase, number, *content, batch, _checksum(*content))
                run("INSERT INTO rounds VALUES (?, ?, ?, ?, ?, ?, ?, ?)", record)

    def load(self, experiment: int, phase: str, number: int, points: Array) -> Evidence:
        """A round's evidence at `points`, which several calls may have stored a part of each."""
        whole = Evidence()
        for own, layout, numbers in self._records(experiment, phase, number):
            part = _decode(layout, numbers, len(own))
            _, places, rows = np.intersect1d(points, own, return_indices=True)
            whole.usage, whole.splits = part.usage, part.splits
            for kind, arrays in part.by_point.items():
                for name, values in arrays.items():
                    kept = whole.by_point[kind].setdefault(name, np.zeros((len(points), *values.shape[1:])))
                    kept[places] = values[rows]
        return whole


def _checksum(points: bytes, layout: str, numbers: bytes) -> int:
    return crc32(numbers, crc32(layout.encode(), crc32(points)))


def _encode(evidence: Evidence) -> tuple[str, bytes]:
    """A list of each array's kind, name and shape, and their numbers end to end."""
    kinds = evidence.by_point | {"usage": evidence.usage}
    if evidence.splits is not None:
        kinds["splits"] = {"": evidence.splits}
    arrays = [(kind, name, array) for kind, named in kinds.items() for name, array in named.items()]
    layout = json.dumps([(kind, name, array.shape) for kind, name, array in arrays])
    return layout, b"".join(array.astype("<f8").tobytes() for _, _, array in arrays)


def _decode(layout_text: str, content: bytes, points: int) -> Evidence:
    layout, numbers = json.loads(layout_text), np.frombuffer(content, "<f8")
    if isinstance(layout, dict):
        return format_1.decode(layout, numbers.reshape(points, -1))
    evidence, start = Evidence(), 0
    for kind, name, shape in layout:
        array = numbers[start : (start := start + int(np.prod(shape)))].reshape(shape)
        if kind == "splits":
            evidence.splits = array
        else:
            getattr(evidence, kind)[name] = array
    return evidence
