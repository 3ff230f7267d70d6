"""The spectrum of a trained module's loss, and its linear responses (Rocks and Mehta, Eq. 47).

With H the curvature and J the Jacobian of the training outputs: ν = tr (H + λ)⁻¹/parameters is the response of the
weights to a force; χ = 1 − tr J(H + λ)⁻¹Jᵀ/labels is that of the residuals to the noise; and
κ = 1 − tr W(H + λ)⁻¹JᵀX/features is that of the coefficients' errors to the coefficients.
"""

from typing import Any

import numpy as np
import torch
import xarray as xr
from torch import nn

from overparam.errors import InputError, unknown, whole_number
from overparam.networks.kernels import kernel_blocks
from overparam.networks.loss import Loss
from overparam.networks.matrix_free import estimate_responses
from overparam.numerics import Array
from overparam.numerics.eigenbasis import EPSILON
from overparam.numerics.memory import free_numbers, require_room
from overparam.problem.streams import Stream
from overparam.students.responses import trace_responses

LARGEST_EXACT = 5000
"""The side of the largest matrix that is decomposed by default."""

Found = tuple[dict[str, Any], str]
"""Quantities by name, and their status."""


def curvature(
    module: nn.Module,
    X: Any,
    y: Any = None,
    ridge: float = 0,
    *,
    kind: str = "hessian",
    teacher: Any = None,
    method: str = "auto",
    probes: int = 8,
    steps: int = 60,
    seed: int = 0,
) -> xr.Dataset:
    """The curvature of ½Σ(y − ŷ)² + ½·ridge·‖θ‖² at the module's weights. The module is left as it was.

    Args:
        module: It is evaluated in float64 and in evaluation mode.
        X, y: The training rows as arrays; or `X` alone, as a loader of (inputs, labels) batches.
        kind: "hessian", or "gauss_newton" for JᵀJ, which leaves out the residuals' term.
        teacher: The `Teacher` that drew the rows, to add `kappa`.
        method: "exact"; "matrix_free"; or "auto", which is exact if the matrix or its dual has at most 5,000 rows.
        probes, steps: For the matrix-free method, the random vectors and the Lanczos steps for each.

    Returns:
        `eigenvalues`, `trace`, `smallest_eigenvalue` (the lowest that is not zero) and `gap` (the least size of one
        that is not zero), all without the ridge; `nu` and `chi`; and `status`. The matrix-free method gives Ritz values
        as `eigenvalues`, the `share` of the spectrum that each stands for, and `_se` for `trace`, `nu` and `chi`.

    >>> import torch
    >>> line = torch.nn.Linear(2, 1, bias=False)
    >>> curvature(line, [[1, 0], [0, 2]], [0, 0]).eigenvalues.values.tolist()
    [1.0, 4.0]
    """
    if not 0 <= ridge < np.inf:
        raise InputError(f"ridge={ridge!r}, but it must be a finite number of at least 0.")
    if method not in ("auto", "exact", "matrix_free"):
        raise unknown("method", method, ("auto", "exact", "matrix_free"))
    loss, stream = Loss.of(module, X, y, kind), Stream(whole_number("seed", seed, 0))
    fresh = None
    if teacher is not None:
        if loss.inputs.ndim != 2 or loss.labels.shape[1] != 1:
            raise InputError("κ needs a teacher's form of data: flat rows, and one output.")
        fresh = (stream / "inputs").normal(1024, loss.inputs.shape[1]) * np.sqrt(
            teacher.columns(loss.inputs.shape[1])[0]
        )
    effort = whole_number("probes", probes, 2), whole_number("steps", steps, 2)
    found, status = responses(loss, float(ridge), fresh, stream, method, *effort)
    if not ridge and found.get("nu_minus1", 0) > 0:  # weights that the data leave free respond without limit
        found["nu"] = np.inf
    variables = {name: ("eigenvalue", value) if np.ndim(value) else float(value) for name, value in found.items()}
    return xr.Dataset(variables, {"parameters": loss.count, "ridge": ridge, "kind": kind, "status": status})


def responses(
    loss: Loss,
    ridge: float,
    fresh: Array | None,
    stream: Stream,
    method: str = "auto",
    probes: int = 8,
    steps: int = 60,
) -> Found:
    """`fresh` are new rows from the teacher, for κ. At ridge 0, `nu` is only its finite part."""
    dual = loss.kind == "gauss_newton" and loss.labels.numel() < loss.count
    side = loss.labels.numel() if dual else loss.count
    if method == "matrix_free" or (method == "auto" and (side > LARGEST_EXACT or 6 * side**2 > free_numbers())):
        probed, converged = estimate_responses(loss, ridge, fresh, stream, probes, steps)
        nodes = probed["eigenvalues"]
        probed |= _summary(nodes, nodes[np.abs(nodes) > 1e-10 * np.abs(nodes).max()], probed["trace"])
        return probed, "not_a_minimum" if _is_saddle(nodes, ridge) else "ok" if converged else "capped"
    require_room(6.0 * side**2, f"The exact curvature, of {side:,} × {side:,},", "Use method='matrix_free'.")
    matrix = kernel_blocks(loss.module, loss.inputs, loss.inputs).reshape(side, side) if dual else loss.gauss_newton()
    values, vectors = torch.linalg.eigh(matrix if loss.kind == "gauss_newton" else loss.hessian())
    nonzero = values.abs() > EPSILON * side * values.abs().max()
    kept = (values * nonzero)[nonzero].cpu().numpy()
    found: dict[str, Any] = trace_responses(kept, np.array(ridge), loss.labels.numel(), loss.labels.numel(), loss.count)
    inverses = torch.where(nonzero | (ridge > 0), 1 / (values * nonzero + ridge), 0)
    if loss.kind == "hessian":
        found["chi"] = 1 - ((vectors * (matrix @ vectors)).sum(dim=0) @ inverses).cpu().numpy() / loss.labels.numel()
    if fresh is not None:
        solve = (vectors * (inverses * nonzero if dual else inverses)) @ vectors.T
        moves = loss.pull_back((loss.inputs.T @ solve if dual else loss.inputs.T)[..., None])
        slopes = loss.linear_part(fresh, torch.eye(loss.inputs.shape[1]).to(loss.inputs))
        found["kappa"] = 1 - torch.sum(slopes * (moves if dual else moves @ solve)).item() / len(slopes)
    eigenvalues = np.sort(np.pad(kept, (loss.count - len(kept), 0)))
    return _summary(eigenvalues, kept, kept.sum()) | found, "not_a_minimum" if _is_saddle(kept, ridge) else "ok"


def _summary(eigenvalues: Array, nonzero: Array, trace: float) -> dict[str, Any]:
    smallest, gap = (values.min() if len(values) else 0.0 for values in (nonzero, np.abs(nonzero)))
    return {"eigenvalues": eigenvalues, "trace": trace, "smallest_eigenvalue": smallest, "gap": gap}


def _is_saddle(values: Array, ridge: float) -> bool:
    return bool(values.min(initial=0) + ridge < -1e-8 * np.abs(values).max(initial=0))
