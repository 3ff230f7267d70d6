"""Pinning BLAS and OpenMP to one thread, on which their results are the same from one run to the next."""

import sys
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController


@lru_cache(1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Finding the pools is slow, so it is redone only when an import may have brought a new one."""
    return ThreadpoolController()


def one_thread() -> Any:
    """Sets the limit at once. As a context manager it also puts the old one back."""
    return _thread_pools(len(sys.modules)).limit(limits=1)
