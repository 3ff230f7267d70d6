"""What the user says about a file, and what the reader says back."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from overparam.errors import InputError, unknown

Selection = str | int | Sequence[str | int] | None
"""Columns, by name or by position from 0."""


@dataclass(frozen=True)
class Options:
    """The arguments of `Data.read`. None means that the file must make it plain."""

    columns: Mapping[str, Selection]  # for each of target, drop, keep, text, groups, times and weights
    gaps: Any
    skip_broken: bool
    sheet: str | None
    header: bool | None
    separator: str | None
    decimal: str | None
    dayfirst: bool | None
    yearfirst: bool
    encoding: str | None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise unknown("decimal", self.decimal, ".,")
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise InputError(f"separator={self.separator!r}, but it must be one character, and no quote or line end.")
        if self.yearfirst and self.dayfirst:
            raise InputError("dayfirst and yearfirst cannot both be true.")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise InputError(
                f"encoding={self.encoding!r} is not known. Give one such as 'utf-8' or 'cp1252'."
            ) from None

    @property
    def gap_markers(self) -> list[str]:
        return [str(marker).strip() for marker in _as_list(self.gaps)]

    @property
    def target_names(self) -> list[str]:
        return [str(name) for name in _as_list(self.columns["target"])]

    def choose(self, names: Sequence[str]) -> dict[str, list[str]]:
        """The names of the columns that were given each role."""
        chosen = {
            role: [_find(names, role, wanted) for wanted in _as_list(given)] for role, given in self.columns.items()
        }
        if not chosen["target"]:
            raise InputError(f"target is missing. Name the column to predict, from {listed(map(repr, names), 30)}.")
        for role in ("drop", "groups", "times", "weights"):
            if both := set(chosen["target"]) & set(chosen[role]):
                raise InputError(f"{both.pop()!r} is the target, so it cannot also be in `{role}`.")
        return chosen


@dataclass
class Findings:
    """`notes` go into the table's summary. `problems` refuse it, all in one message."""

    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def note_lines(self, lines: Sequence[int], why: str) -> None:
        if len(lines):
            self.notes.append(f"Left out line{'s' * (len(lines) > 1)} {listed(map(str, sorted(lines)), 10)}: {why}.")

    def refuse_any_problems(self) -> None:
        if len(self.problems) > 1:
            raise InputError("\n- ".join([f"it has {len(self.problems)} problems.", *self.problems]))
        if self.problems:
            raise InputError(self.problems[0])


def listed(items: Iterable[str], most: int) -> str:
    items = list(items)
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def plain(name: object) -> str:
    """A column's name, with its case, stray spaces, single quotes and a comment's # ignored."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split()).lstrip("# ").strip("'")


def _as_list(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _find(names: Sequence[str], role: str, wanted: str | int) -> str:
    """An integer is a position first, and a string is a name first. Each is the other if that fails."""
    is_position = str(wanted).removeprefix("-").isdecimal() and -len(names) <= int(wanted) < len(names)
    matches = [name for name in names if name == str(wanted)] or [
        name for name in names if plain(name) == plain(wanted)
    ]
    if is_position and not (matches and isinstance(wanted, str)):
        return names[int(wanted)]
    if len(matches) != 1:
        raise unknown(role, wanted, names)
    return matches[0]
