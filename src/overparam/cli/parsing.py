"""From the words on a command line to the library's objects."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from overparam.cli.options import RunOptions, TableOptions, TeacherOptions
from overparam.errors import InputError, needs_extra
from overparam.problem.grid import SIZES, geomspace
from overparam.sources.table.data import Data
from overparam.sources.table.examples import EXAMPLES
from overparam.sources.teacher.teacher import Teacher


def values(name: str, text: str | None, default: Any = None, whole: bool = False) -> Any:
    """A number, or a list from `64,128` and from geometric ranges such as `64:4096:20`."""
    if text is None:
        return default
    found: list[Any] = []
    try:
        for part in text.split(","):
            if ":" in part:
                start, stop, count = map(float, part.split(":"))
                if not (0 < start < np.inf and 0 < stop < np.inf and 1 <= count <= 1e6 and count % 1 == 0):
                    raise ValueError
                found += (geomspace if whole or name in SIZES else np.geomspace)(start, stop, int(count)).tolist()
            else:
                found.append("best" if name == "ridge" and part.strip() == "best" else float(part))
    except ValueError:
        raise InputError(
            f"--{name} {text!r} is not understood. Give a number, a list such as 64,128, or a range of positive "
            "numbers such as 64:4096:20."
        ) from None
    return found[0] if len(found) == 1 else found


def refuse_given(options: object, reason: str, allowed: tuple[str, ...] = ()) -> None:
    """An option that would have no effect is a mistake, not something to pass over."""
    for name, value in vars(options).items():
        if value is not None and name not in allowed:
            raise InputError(f"--{name.replace('_', '-')} {reason}")


def question_of(run: RunOptions) -> dict[str, Any]:
    include = [group.replace("-", "_") for group in listed(run.include)]
    return {"include": include, "loss": run.loss, "scoring": listed(run.scoring) or None}


@contextmanager
def open_workers(run: RunOptions) -> Iterator[Any]:
    """What to pass as `workers`: the count, or a client of the Dask scheduler."""
    if run.scheduler is None:
        yield run.workers
        return
    if run.workers is not None:
        raise InputError("--workers and --scheduler cannot go together.")
    if not find_spec("distributed"):
        raise InputError(needs_extra("--scheduler", "dask"))
    from distributed import Client

    try:
        client = Client(run.scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {run.scheduler}: no Dask scheduler answers there ({error}).") from error
    with client:
        yield client


def make_teacher(options: TeacherOptions) -> Teacher:
    return Teacher(
        options.teacher or "linear",
        values("signal", options.signal, 1.0),
        values("noise", options.noise, 0.1),
        None if options.input_decay is None else _power_law(options.input_decay),
        None if options.coefficient_decay is None else _power_law(options.coefficient_decay),
        options.inputs or "gaussian",
        test_variances=None if options.test_decay is None else _power_law(options.test_decay),
        labels=options.labels or "numbers",
    )


def _power_law(decay: float) -> Any:
    def profile(column: float) -> float:
        return column**-decay

    profile.__name__ = f"i ** {-decay:g}"
    return profile


def make_data(file: Path, options: TableOptions) -> Data:
    if str(file) in EXAMPLES and not file.is_file():
        refuse_given(options, f"has no meaning for the example {file}.", allowed=("scale",))
        return Data.example(str(file), options.scale)
    return Data.read(
        file,
        options.target,
        listed(options.drop),
        options.groups,
        options.scale or "columns",
        times=listed(options.times),
        weights=options.weights,
        copies=options.copies,
        text=listed(options.text),
        keep=listed(options.keep),
        gaps=options.gaps or (),
        skip_broken=bool(options.skip_broken),
        sheet=options.sheet,
        header=options.header,
        separator="\t" if options.separator == r"\t" else options.separator,
        decimal=options.decimal,
        dayfirst=options.dayfirst,
        yearfirst=bool(options.yearfirst),
        encoding=options.encoding,
    )


def listed(given: list[str] | None) -> list[str]:
    """The words of an option that may be repeated, and may hold several with commas between them."""
    return [word for words in given or [] for word in words.split(",")]
