"""The products and factorisations that the array API has no copy-free form of: the only code that differs by library.

On NumPy a symmetric matrix here is in Fortran order, and only its lower triangle is filled.
"""

from collections.abc import Callable

import numpy as np
import scipy.linalg
from scipy.linalg import blas, lapack

from overparam.numerics import Array
from overparam.numerics.arrays import is_numpy

_GOLDEN = (5**0.5 - 1) / 2


def add_gram(gram: Array | None, block: Array) -> Array:
    """gram + blockᵀ·block, in place; None stands for zero."""
    if gram is None or not is_numpy(block):
        return add_product(gram, block, block)
    return blas.dsyrk(1.0, block.T, beta=1.0, c=gram, lower=True, overwrite_c=True)


def add_product(total: Array | None, left: Array, right: Array) -> Array:
    """total + leftᵀ·right, in place; None stands for zero."""
    if total is None:  # NumPy and SciPy each have a BLAS, whose threads fight if a single fit goes between them
        return (right.T @ left).T
    if not is_numpy(left):
        return total.addmm_(left.T, right)  # type: ignore[attr-defined]
    return blas.dgemm(1.0, left.T, right.T, beta=1.0, c=total, trans_b=True, overwrite_c=True)


def times_symmetric(rows: Array, gram: Array) -> Array:
    """rows·gram."""
    return blas.dsymm(1.0, gram, rows.T, lower=True).T if is_numpy(gram) else rows @ gram


def cholesky(gram: Array, ridge: float) -> Callable[[Array], Array] | None:
    """The map from rows to rows·(gram + ridge)⁻¹, or None if that matrix is not positive definite."""
    if is_numpy(gram):
        shifted = np.array(gram, order="F")
        np.einsum("ii->i", shifted)[:] += ridge
        factor, failed = lapack.dpotrf(shifted, lower=True, overwrite_a=True, clean=False)
        return None if failed else lambda rows: lapack.dpotrs(factor, rows.T, lower=True)[0].T
    import torch

    tensor = torch.as_tensor(gram).clone()
    tensor.diagonal().add_(ridge)
    lower, failed = torch.linalg.cholesky_ex(tensor)
    return None if failed else lambda rows: torch.cholesky_solve(rows.T, lower).T  # type: ignore[arg-type,return-value]


def add_products(total: Array | None, left: Array, right: Array) -> Array:
    """total + left·rightᵀ for stacks of whole matrices, in place; None stands for zero."""
    if total is None:
        return left @ right.mT
    total += left @ right.mT
    return total


def solve_stack(grams: Array, ridge: float, rows: Array) -> Array:
    """rows·(gram + ridge)⁻¹ for each whole matrix of a stack, or NaN where that is not positive definite."""
    if is_numpy(grams):
        shifted, solved = grams.copy(), rows.copy()
        diagonal = np.einsum("...ii->...i", shifted)
        # A ridge of a few units in the last place would be rounded the same way all along the diagonal, and so act as
        # another ridge. Offsets of up to half a unit, spread evenly by the golden ratio, make it right on average.
        offsets = np.arange(diagonal.shape[-1]) * _GOLDEN % 1 - 0.5
        diagonal += ridge + offsets * np.spacing(diagonal)
        solve = lapack.get_lapack_funcs("posv", (grams,))
        for one in np.ndindex(grams.shape[:-2]):
            if solve(shifted[one].T, solved[one].T, lower=True, overwrite_a=True, overwrite_b=True)[-1]:
                solved[one] = np.nan
        return solved
    import torch

    tensor = torch.as_tensor(grams).clone()
    tensor.diagonal(dim1=-2, dim2=-1).add_(ridge)
    lower, failed = torch.linalg.cholesky_ex(tensor)
    half = torch.linalg.solve_triangular(lower.mT, rows, upper=True, left=False)
    whole = torch.linalg.solve_triangular(lower, half, upper=False, left=False)
    return whole.masked_fill_(failed[..., None, None] > 0, np.nan)


def svd(matrix: Array) -> tuple[Array, Array, Array]:
    if not is_numpy(matrix):
        import torch

        # On a GPU the default is Jacobi's method with a limit on its sweeps, which PyTorch advises against when the
        # matrix is ill-conditioned.
        return torch.linalg.svd(matrix, full_matrices=False, driver="gesvd" if matrix.is_cuda else None)  # type: ignore[attr-defined]
    try:
        return np.linalg.svd(matrix, full_matrices=False)
    except np.linalg.LinAlgError:  # divide and conquer fails on rare matrices; QR iteration is slower
        return scipy.linalg.svd(matrix, full_matrices=False, lapack_driver="gesvd")


class Tridiagonal:
    """gram = Q·T·Qᵀ with T tridiagonal, in which basis any number of ridges cost next to nothing. NumPy only."""

    def __init__(self, gram: Array) -> None:
        packed, self._diagonal, self._beside, self._factors, _ = lapack.dsytrd(gram, lower=True, lwork=64 * len(gram))
        self._reflectors = np.asfortranarray(packed[1:, :-1])

    def rotate(self, rows: Array, back: bool) -> Array:
        """rows·Q, or rows·Qᵀ to go `back`."""
        # Room for blocks of 64 reflectors makes LAPACK form them, which pays only for several rows.
        room = len(rows) if len(rows) < 8 else 64 * len(rows) + 4160
        rest = lapack.dormqr("L", "N" if back else "T", self._reflectors, self._factors, rows[:, 1:].T, room)
        return np.hstack([rows[:, :1], rest[0].T])

    def factorise(self, ridge: float) -> Callable[[Array], Array] | None:
        """As `cholesky`, in the rotated basis."""
        diagonal, beside, failed = lapack.dpttrf(self._diagonal + ridge, self._beside)
        return None if failed else lambda rows: lapack.dpttrs(diagonal, beside, rows.T)[0].T
