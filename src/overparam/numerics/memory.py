"""How much memory a step may take."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import psutil

from overparam.errors import InputError
from overparam.numerics.arrays import is_gpu

BATCH = 2**23
"""Numbers in one array (64 MB) past which work is done in pieces."""

_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_GROUP_FILES = {  # for each version of Linux's control groups: the limit, the use, and the name of the idle cache
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def free_numbers(device: str | None = None) -> float:
    """How many float64 numbers this process, or this GPU, has room for."""
    if is_gpu(device):
        import torch

        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return (torch.cuda.mem_get_info(device)[0] + cached) / 8
    return max(0, min([psutil.virtual_memory().available, *_room_in_groups(), *_room_under_ulimits()])) / 8


def _room_in_groups() -> Iterator[int]:
    """The bytes left in each control group that holds this process, which is how containers and SLURM set limits."""
    for folder, (limit, use, idle) in _limited_groups():
        with suppress(OSError, ValueError):
            words = (folder / "memory.stat").read_text().split()
            reclaimable = int(dict(zip(words[::2], words[1::2], strict=True)).get(idle, 0))
            yield int((folder / limit).read_text()) - int((folder / use).read_text()) + reclaimable


@cache
def _limited_groups() -> list[tuple[Path, tuple[str, str, str]]]:
    """A limit may be on the process's own group or on any above it. In a container, the top is the container's own."""
    found = []
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controller, place = line.split(":", 2)
        if files := _GROUP_FILES.get(controller):
            own = Path(place.lstrip("/"))
            for folder in (_GROUPS / controller / part for part in (own, *own.parents)):
                with suppress(OSError, ValueError):  # no such group here, or its limit is "max"
                    if int((folder / files[0]).read_text()) < psutil.virtual_memory().total:
                        found.append((folder, files))
    return found


def _room_under_ulimits() -> Iterator[int]:
    """The same for `ulimit -v` and `ulimit -d`, on systems that enforce them."""
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        for kind, use in ((psutil.RLIMIT_AS, "vms"), (psutil.RLIMIT_DATA, "data")):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield limit - getattr(process.memory_info(), use)


def require_room(numbers: float, job: str, advice: str, device: str | None = None) -> None:
    """Refuse a `job` that holds more `numbers` at once than there is room for."""
    free = free_numbers(device)
    if numbers > free:
        place = f" on {device}" if is_gpu(device) else ""
        needed = f"{8e-9 * numbers:,.1f}" if numbers < 1e15 else f"{8e-9 * numbers:.1e}"
        raise InputError(f"{job} needs about {needed} GB of memory, but {8e-9 * free:,.1f} GB is free{place}. {advice}")


@cache
def keep_freed_memory() -> None:
    """Spare each round the cost of fresh pages, which is a tenth of its time.

    glibc hands large freed blocks back to the system, until it has seen one freed: it then keeps any up to that size,
    which may be 32 MB at most (mallopt(3), on M_MMAP_THRESHOLD). The block is never touched, so this costs nothing.
    """
    np.empty(31 * 2**20, np.uint8)
