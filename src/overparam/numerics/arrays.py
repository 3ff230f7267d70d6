"""One code path for NumPy arrays and for PyTorch tensors, wherever they live."""

from typing import Any, TypeGuard

import numpy as np

from overparam.numerics import Array


def is_numpy(array: Any) -> bool:
    return isinstance(array, np.ndarray | np.generic | float)


def namespace(array: Any) -> Any:
    """The functions of the array API standard that act on `array`."""
    if is_numpy(array):
        return np
    from array_api_compat import array_namespace

    return array_namespace(array)


def special(array: Any) -> Any:
    """The module with `erf`, `expit` and `ndtr` for `array`."""
    if is_numpy(array):
        from scipy import special as functions
    else:
        from torch import special as functions
    return functions


def on_host(array: Any) -> Array:
    return array if is_numpy(array) else array.cpu().numpy()


def on_device(array: Array, device: str | None) -> Any:
    """`array` as a tensor on that PyTorch device, or as it is if there is none."""
    if device is None:
        return array
    import torch

    return torch.tensor(np.ascontiguousarray(array), device=device)


def is_gpu(device: str | None) -> TypeGuard[str]:
    """Of PyTorch's name for a device, or None for NumPy."""
    return device is not None and device.startswith("cuda")


def device_of(array: Any) -> str | None:
    return None if is_numpy(array) else str(array.device)


def beside(array: Array, other: Any) -> Any:
    """A NumPy `array`, moved to where `other` is."""
    return on_device(array, device_of(other))


def like(array: Any, other: Any) -> Any:
    """`array` in the precision of `other`, and where it is."""
    return namespace(other).asarray(array, dtype=other.dtype, device=other.device)


def contiguous(array: Any) -> Any:
    return np.ascontiguousarray(array) if is_numpy(array) else array.contiguous()


def onto_sphere(rows: Array) -> Array:
    """Standard normal rows, scaled to the length that they have on average."""
    return rows * (rows.shape[-1] ** 0.5 / namespace(rows).linalg.vector_norm(rows, axis=-1, keepdims=True))
