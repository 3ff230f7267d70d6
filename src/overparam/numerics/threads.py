"""Pinning BLAS, OpenMP and PyTorch to one thread, on which their results are the same from one run to the next."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController

from overparam.numerics.arrays import is_gpu

_TORCH_STATE = threading.RLock()


@lru_cache(1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Finding the pools is slow, so it is redone only when an import may have brought a new one."""
    return ThreadpoolController()


def one_thread() -> Any:
    """Sets the limit at once. As a context manager it also puts the old one back."""
    return _thread_pools(len(sys.modules)).limit(limits=1)


@contextmanager
def seeded_torch(seed: int, device: str | None) -> Iterator[None]:
    """Seed PyTorch's global generator and give it one thread, then put both back."""
    import torch

    devices = [torch.device(device).index or 0] if is_gpu(device) else []
    with _TORCH_STATE, torch.random.fork_rng(devices), torch.enable_grad():
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        torch.default_generator.manual_seed(seed)
        for index in devices:
            torch.cuda.default_generators[index].manual_seed(seed)
        try:
            yield
        finally:
            torch.set_num_threads(threads)
