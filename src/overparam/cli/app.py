"""The `overparam` command."""

import atexit
import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from cyclopts import App, CycloptsError, Parameter

from overparam import __version__
from overparam.cli.commands import compare, curve, explore, report, reproduce, spectrum
from overparam.errors import ConvergenceError, InputError, Note

app = App(
    name="overparam",
    help="Double descent, bias and variance: exact theory and fast experiments.",
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=(), allow_leading_hyphen=False),
    result_action="return_none",
)
for command in (curve, compare, report, spectrum, reproduce, explore):
    app.command(command)


@contextmanager
def _notes_as_lines() -> Iterator[None]:
    """The library's notes are warnings. Here each is one plain line, with no place in the code, and is said once."""
    said, show = set(), warnings.showwarning

    def say(message: Warning | str, category: type[Warning], *rest: Any, **options: Any) -> None:
        if category is not Note:
            show(message, category, *rest, **options)
        elif str(message) not in said:
            from overparam.cli.output import note

            said.add(str(message))
            note(str(message))

    with warnings.catch_warnings(action="always", category=Note):
        warnings.showwarning = say
        yield


def _take_over_the_process() -> None:
    """Settings for a process that does nothing else."""
    for threshold in ("MMAP", "TRIM"):  # lets workers keep their arrays' memory from one round to the next
        os.environ.setdefault(f"MALLOC_{threshold}_THRESHOLD_", str(2**28))
    # The imports make half a million lasting objects. Searching them for garbage, as they come and again at the exit,
    # takes half a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that workers and files are tidied away
    for stream in (sys.stdout, sys.stderr):  # a pipe on Windows has a code page with no Greek letters
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. A user's mistake is one message and exit status 2."""
    os.environ["MPLBACKEND"] = "agg"
    if arguments is None:
        _take_over_the_process()
    warnings.filterwarnings("ignore", "A worker stopped")  # joblib replaces a worker that has grown, and loses nothing
    try:
        with _notes_as_lines():
            app(arguments, print_error=False, exit_on_error=False)
    except (InputError, CycloptsError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # the reader, such as `head`, has left
    except (OSError, ConvergenceError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
