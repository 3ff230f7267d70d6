"""The errors that a user can mend, and the checks that several layers share."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Real
from typing import Any


class InputError(ValueError):
    """An argument or a file that cannot be used. The message says what would work."""


class FitError(InputError):
    """A user's model raised an error. The message names the round and the cause.

    Attributes:
        result: What the rounds that had finished show, or None if there were under two.
    """

    result: Any = None


class Note(UserWarning):
    """Something about a result that its user should know, such as that a model was given encoded columns."""


def unknown(argument: str, given: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among the `known` ones."""
    names = [str(name) for name in known]
    listed = ", ".join(map(repr, names[:30])) + (f" and {len(names) - 30:,} more" if len(names) > 30 else "")
    close = get_close_matches(str(given), names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return InputError(f"{argument}={given!r} is not known.{hint} Choose from {listed}.")


def needs_extra(what: str, extra: str) -> str:
    return f'{what} needs the `{extra}` extra. In overparam\'s folder, run: pip install ".[{extra}]"'


def whole_number(argument: str, given: Any, least: int, most: int | None = None) -> int:
    """`given` as an int, if it is a whole number from `least` up to `most`."""
    if isinstance(given, bool) or not isinstance(given, Real) or given % 1 != 0 or given < least:
        raise InputError(f"{argument}={given!r}, but it must be a whole number of at least {least}.")
    if most is not None and most < given:  # type: ignore[operator]
        raise InputError(f"{argument}={given!r}, but the most is {most:,}.")
    return int(given)  # type: ignore[call-overload]


class ConvergenceError(ArithmeticError):
    """A solver did not reach its root. No number is returned."""
