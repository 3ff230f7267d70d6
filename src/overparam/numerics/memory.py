"""How much memory a step may take."""

import psutil

from overparam.errors import InputError

BATCH = 2**23
"""Numbers in one array (64 MB) past which work is done in pieces."""


def free_numbers(device: str | None = None) -> float:
    """How many float64 numbers the machine, or this GPU, has room for."""
    if device and device.startswith("cuda"):
        import torch

        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return (torch.cuda.mem_get_info(device)[0] + cached) / 8
    return psutil.virtual_memory().available / 8


def require_room(numbers: float, job: str, advice: str, device: str | None = None) -> None:
    """Refuse a `job` that holds more `numbers` at once than there is room for."""
    free = free_numbers(device)
    if numbers > free:
        raise InputError(
            f"{job} needs about {8e-9 * numbers:,.1f} GB of memory, but {8e-9 * free:,.1f} GB is free. {advice}"
        )
