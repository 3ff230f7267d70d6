"""The arguments that say how a measurement is run, checked."""

import re
from collections.abc import Mapping
from concurrent.futures import Executor
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from overparam.errors import InputError, needs_extra, unknown, whole_number
from overparam.experiments.measurement import Settings
from overparam.experiments.stopping import Stopping
from overparam.experiments.workers import is_dask_client


def parse_settings(
    rtol: Any = 0.01,
    rounds: Any = None,
    max_rounds: Any = None,
    seed: Any = 0,
    workers: Any = None,
    device: Any = "cpu",
    checkpoint: Any = None,
) -> Settings:
    if workers is not None and not isinstance(workers, Executor) and not is_dask_client(workers):
        workers = None if workers == -1 else whole_number("workers", workers, 1)
    path = None if checkpoint is None else Path(checkpoint).expanduser()
    stopping = Stopping.of(rtol, rounds, max_rounds)
    return Settings(stopping, whole_number("seed", seed, 0), workers, _device(device), str(device), path)


def parse_against(against: Any) -> dict[str, Any]:
    if against is not None and not isinstance(against, Mapping):
        raise InputError("against must name a value for each of some dimensions, such as {'samples': 100}.")
    return dict(against or {})


def _device(name: Any) -> str | None:
    """The PyTorch device that `name` asks for, or None for NumPy."""
    if name == "cpu":
        return None
    if not re.fullmatch(r"torch|cuda(:\d+)?", str(name)):
        raise unknown("device", name, ["cpu", "cuda", "cuda:1", "torch"])
    if not find_spec("torch"):
        raise InputError(needs_extra(f"device={name!r}", "torch"))
    import torch

    if name != "torch" and (torch.device(name).index or 0) >= torch.cuda.device_count():
        raise InputError(f"device={name!r}, but PyTorch finds {torch.cuda.device_count()} GPUs here. Use device='cpu'.")
    return "cpu" if name == "torch" else str(name)
