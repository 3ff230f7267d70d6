"""Local worker processes that end with the one that started them."""

import os
import threading
import time
from typing import Any

import psutil


def process_pool(count: int, return_as: str = "generator", threads: int | None = None) -> Any:
    """joblib's `Parallel`, with one task at a time for each worker. `threads` limits each worker's BLAS."""
    from joblib import Parallel, parallel_config

    with parallel_config("loky", inner_max_num_threads=threads, initializer=_end_with, initargs=(os.getpid(),)):
        return Parallel(count, return_as=return_as, batch_size=1)


def _end_with(parent: int) -> None:
    """Make this worker end when the process that started it does, even if that is killed without warning."""

    def watch() -> None:
        try:
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        finally:
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
