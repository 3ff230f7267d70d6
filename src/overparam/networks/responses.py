"""The spectrum of a trained module's loss, and its linear responses (Rocks and Mehta, Eq. 47).

With H the curvature and JᵀJ its Gauss-Newton part: ν = tr (H + λ)⁻¹/parameters is the response of the
weights to a force; χ = 1 − tr J(H + λ)⁻¹Jᵀ/labels is that of the residuals to the noise; and
κ = 1 − tr W(H + λ)⁻¹JᵀX/features is that of the coefficients' errors to the coefficients.
"""

from typing import Any

import numpy as np
import torch
import xarray as xr
from torch import nn

from overparam.errors import InputError, unknown, whole_number
from overparam.networks.copies import differentiable, flat_weights
from overparam.networks.loss import Loss
from overparam.networks.matrix_free import Probing
from overparam.numerics import Array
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
    loss: str = "squared",
    kind: str = "hessian",
    teacher: Any = None,
    method: str = "auto",
    probes: int = 8,
    steps: int | None = None,
    seed: int = 0,
) -> xr.Dataset:
    """The curvature of Σ loss + ½·ridge·‖θ‖² at the module's weights. The module is left as it was.

    Args:
        module: It is evaluated in float64 and in evaluation mode.
        X, y: The training rows as arrays; or `X` alone, as a loader of (inputs, labels) batches.
        loss: "squared" for ½‖y − ŷ‖²; or "log" for the cross-entropy of logits, with class labels or one-hot rows as y.
        kind: "hessian", or "gauss_newton", which leaves out the module's own second derivatives.
        teacher: The `Teacher` that drew the rows, to add `kappa`.
        method: "exact"; "matrix_free"; or "auto", which is exact if the matrix or its dual has at most 5,000 rows.
        probes, steps: For the matrix-free method, the random vectors, and the most Lanczos steps for each. By default
            it takes as many as it needs, up to about a minute's worth.

    Returns:
        `eigenvalues`, `trace`, `largest_eigenvalue`, `smallest_eigenvalue` (the lowest that is not zero) and `gap` (the
        least size of one that is not zero), all without the ridge; `nu` and `chi`; `minimum_width`, the geometric mean
        of 1/√(eigenvalue + ridge); `gradient_norm`, which is 0 at a minimum; and `status`. The matrix-free method gives
        Ritz values as `eigenvalues`, the `share` of the spectrum that each stands for, and an `_se` for each estimate.

    >>> import torch
    >>> line = torch.nn.Linear(2, 1, bias=False)
    >>> curvature(line, [[1, 0], [0, 2]], [0, 0]).eigenvalues.values.tolist()
    [1.0, 4.0]
    """
    if not 0 <= ridge < np.inf:
        raise InputError(f"ridge={ridge!r}, but it must be a finite number of at least 0.")
    if method not in ("auto", "exact", "matrix_free"):
        raise unknown("method", method, ("auto", "exact", "matrix_free"))
    effort = whole_number("probes", probes, 2), None if steps is None else whole_number("steps", steps, 2)
    with differentiable():
        objective, stream, fresh = Loss.of(module, X, y, kind, loss), Stream(whole_number("seed", seed, 0)), None
        if teacher is not None:
            if objective.inputs.ndim != 2 or objective.labels.shape[1] != 1 or loss != "squared":
                raise InputError("κ needs a teacher's form of data: flat rows, one output, and the squared loss.")
            features = objective.inputs.shape[1]
            fresh = (stream / "inputs").normal(1024, features) * np.sqrt(teacher.columns(features)[0])
        found, status = responses(objective, float(ridge), fresh, stream, method, *effort)
        weights = flat_weights(objective.module)
        found["gradient_norm"] = (objective.value_and_gradient()[1] + ridge * weights).norm()
    if not ridge and found.get("nu_minus1", 0) > 0:  # weights that the data leave free respond without limit
        found["nu"] = np.inf
    variables = {name: ("eigenvalue", value) if np.ndim(value) else float(value) for name, value in found.items()}
    return xr.Dataset(variables, {"parameters": objective.count, "ridge": ridge, "kind": kind, "status": status})


def responses(
    loss: Loss,
    ridge: float,
    fresh: Array | None,
    stream: Stream,
    method: str = "auto",
    probes: int = 8,
    steps: int | None = None,
) -> Found:
    """`fresh` are new rows from the teacher, for κ. At ridge 0, `nu` is only its finite part."""
    dual = loss.is_dual
    side = loss.constraints if dual else loss.count
    device = str(loss.labels.device)
    if method == "matrix_free" or (method == "auto" and (side > LARGEST_EXACT or 6 * side**2 > free_numbers(device))):
        return Probing(loss, ridge, fresh, stream, probes).run(steps)
    require_room(6.0 * side**2, f"The exact curvature, of {side:,} × {side:,},", "Use method='matrix_free'.", device)
    matrix = loss.kernel() if dual else loss.gauss_newton()
    values, vectors = torch.linalg.eigh(matrix if loss.kind == "gauss_newton" else loss.hessian())
    rounding = torch.finfo(loss.labels.dtype).eps
    # In float32 the entries' errors add at random; in float64 the decomposition's own error is allowed for.
    nonzero = values.abs() > max(rounding, np.finfo(float).eps * side) * values.abs().max()
    kept = values[nonzero].cpu().numpy()
    found: dict[str, Any] = trace_responses(kept, np.array(ridge), loss.constraints, loss.constraints, loss.count)
    inverses = torch.where(nonzero | (ridge > 0), 1 / (values * nonzero + ridge), 0)
    if loss.kind == "hessian":
        found["chi"] = 1 - ((vectors * (matrix @ vectors)).sum(dim=0) @ inverses).cpu().numpy() / loss.constraints
    if fresh is not None:
        solve = ((vectors * (inverses * nonzero if dual else inverses)) @ vectors.T).to(loss.labels)
        moves = loss.pull_back(loss.inputs.T @ solve if dual else loss.inputs.T)
        slopes = loss.linear_part(fresh, torch.eye(loss.inputs.shape[1]).to(loss.inputs))
        found["kappa"] = 1 - torch.sum(slopes * (moves if dual else moves @ solve)).item() / len(slopes)
    is_saddle = kept.min(initial=0) + ridge < -max(1e-8, 100 * rounding) * np.abs(kept).max(initial=0)
    return _summary(kept, loss.count, ridge) | found, "not_a_minimum" if is_saddle else "ok"


def _summary(nonzero: Array, count: int, ridge: float) -> dict[str, Any]:
    """A saddle has no width, and a flat direction with no ridge has an endless one."""
    eigenvalues = np.sort(np.pad(nonzero, (count - len(nonzero), 0)))
    smallest, gap = (values.min() if len(values) else 0.0 for values in (nonzero, np.abs(nonzero)))
    with np.errstate(divide="ignore", invalid="ignore"):
        width = np.exp(-np.mean(np.log(eigenvalues + ridge)) / 2)
    extremes = {"largest_eigenvalue": eigenvalues[-1], "smallest_eigenvalue": smallest, "gap": gap}
    return {"eigenvalues": eigenvalues, "trace": nonzero.sum(), **extremes, "minimum_width": width}
