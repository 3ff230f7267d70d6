"""The calls to BLAS and LAPACK that NumPy has no copy-free form of.

A symmetric matrix here is in Fortran order, and only its lower triangle is filled.
"""

import numpy as np
from scipy.linalg import blas, lapack

from overparam.numerics import Array

CONDITION_LIMIT = 1e10
"""Past this condition number a Gram matrix may give fewer than six correct digits."""


def add_gram(gram: Array | None, block: Array) -> Array:
    """gram + blockᵀ·block, in place; None stands for zero."""
    return blas.dsyrk(1.0, block.T, beta=float(gram is not None), c=gram, lower=True, overwrite_c=True)


def add_product(total: Array | None, left: Array, right: Array) -> Array:
    """total + leftᵀ·right, in place; None stands for zero."""
    beta = float(total is not None)
    return blas.dgemm(1.0, left.T, right.T, beta=beta, c=total, trans_b=True, overwrite_c=True)


def times_symmetric(rows: Array, gram: Array) -> Array:
    """rows·gram."""
    return blas.dsymm(1.0, gram, rows.T, lower=True).T


def cholesky_solve(gram: Array, ridge: float, rows: Array) -> Array | None:
    """rows·(gram + ridge)⁻¹, or None if the matrix is too ill-conditioned for an accurate answer."""
    shifted = np.array(gram, order="F")
    diagonal = np.einsum("ii->i", shifted)
    diagonal += ridge
    trace = diagonal.sum()  # bounds the largest eigenvalue, as the ridge bounds the smallest
    factor, failed = lapack.dpotrf(shifted, lower=True, overwrite_a=True, clean=False)
    if failed:
        return None
    if trace > ridge * CONDITION_LIMIT and lapack.dpocon(factor, trace, uplo="L")[0] * CONDITION_LIMIT < 1:
        return None
    return lapack.dpotrs(factor, rows.T, lower=True)[0].T
