"""A progress bar on standard error, which appears only once a run has proved long."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec

_PATIENCE = 1.0  # seconds


@contextmanager
def progress_bar(description: str, total: float, since: float) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with each piece of work done. `since` is when the run began."""
    bar, done = None, 0.0

    def advance(amount: float) -> None:
        nonlocal bar, done
        done += amount
        if bar is None and time.monotonic() - since > _PATIENCE:
            from rich.console import Console
            from rich.progress import Progress

            console = Console(stderr=True)
            quiet = not (find_spec("ipywidgets") if console.is_jupyter else console.is_terminal)
            bar = Progress(console=console, transient=True, redirect_stdout=False, disable=quiet)
            bar.add_task(description, total=total)
            if not quiet:
                bar.start()
        if bar is not None:
            bar.update(bar.task_ids[0], completed=done)

    try:
        yield advance
    finally:
        if bar is not None and not bar.disable:
            bar.stop()
