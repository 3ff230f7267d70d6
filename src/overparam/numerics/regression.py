"""One training set at one width: fits in the user's units, with the intercept put back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from overparam.numerics import Array
from overparam.numerics.arrays import on_host
from overparam.numerics.columns import Columns
from overparam.numerics.eigenbasis import Eigenbasis, Solution, stacked_product
from overparam.numerics.intercept import RowBasis
from overparam.numerics.leave_one_out import LeaveOneOut
from overparam.numerics.ridge import Dual, RidgeSystem

CANDIDATE_RIDGES = np.r_[0, 10 ** np.arange(-7, 6.1, 0.25)]
"""Over the kernel's mean diagonal. The error is so flat about the best ridge that the nearest adds under 0.5%."""


@dataclass(frozen=True)
class Fits:
    """Fits to several columns of labels at several ridges. Every NumPy array starts with (ridges, columns)."""

    predictions: Array
    residuals: Array  # or just their root mean square, where no more was asked for
    weight_norm2: Array | None = None  # a student that has no weights has neither this nor the next two
    ridges: Array | None = None
    solution: Solution | None = None  # on the solver's device
    left_out: Array | None = None  # each row's residual under the fit to the others
    fitted: Array | None = None  # probabilities on the training rows, whose residuals would lose the small ones


@dataclass(frozen=True)
class Regression:
    """A ridge problem whose Gram matrix is `unit` times the true one, so that widths can share it."""

    system: RidgeSystem
    unit: float
    on_test: Callable[[Array, bool], Array]  # from coefficients, and whether they are dual
    rows: RowBasis
    label_means: Array | None  # (columns, 1), with an intercept
    weights: Callable[[Array, bool], Array] | None = None  # unscaled; a bare kernel has neither this nor the next
    on_probe: Callable[[Columns, Array, bool], Array] | None = None  # the weights' products with other features
    outputs: int = 1  # how many share their weights, laid end to end as one column of labels
    _leave_one_outs: dict[tuple[int, bool], LeaveOneOut] = field(default_factory=dict)

    def directions(self, chosen: slice) -> tuple[Array, bool]:
        """Unit eigenvectors of ZᵀZ, weakest first, as coefficients (1, vectors, ·), and whether those are dual."""
        basis = self.system.eigenbasis()
        if basis.feature_vectors is not None:
            return basis.feature_vectors[None, chosen], False
        return (basis.row_vectors[chosen] / basis.values[chosen, None] ** 0.5)[None], True

    def fit(self, ridges: Array) -> Fits:
        return self._complete(self.system.solve(ridges * self.unit), ridges[:, None])

    def flow(self, ridges: Array, times: Array) -> Fits:
        """Fit by gradient flow from zero, at each ridge for its time. An intercept is at its best throughout."""
        solution = self.system.eigenbasis().flow(self.system.labels, ridges * self.unit, times / self.unit)
        return self._complete(solution, ridges[:, None])

    def fit_best(self, joint: bool) -> Fits:
        """Fit at the ridge of least leave-one-out error: each column's own, or a `joint` one."""
        if not np.isfinite(self.system.trace):  # the features have overflowed, and no ridge is better than another
            return self.fit(np.zeros(1))
        basis = self.system.rough_eigenbasis
        ridges = self.leave_one_out(joint, basis).best_ridge()
        if not self.system.is_well_conditioned_at(ridges.min()) and basis is not self.system.eigenbasis():
            basis = self.system.eigenbasis()
            ridges = self.leave_one_out(joint, basis).best_ridge()
        return self._complete(basis.solve(self.system.labels, ridges[None]), ridges[None] / self.unit)

    def fit_candidates(self) -> Fits:
        """Fit at every ridge that could be the best, and leave each row out, for a caller that chooses among them."""
        ridges = CANDIDATE_RIDGES * self.system.trace / self.system.labels.shape[1]
        left_out = self.rows.unscale(self.leave_one_out(joint=True).by_row(ridges))
        fits = self.fit(ridges / self.unit)
        return replace(fits, left_out=left_out.reshape(fits.residuals.shape))

    def leave_one_out(self, joint: bool, basis: Eigenbasis | None = None) -> LeaveOneOut:
        basis = basis or self.system.eigenbasis()
        if (key := (id(basis), joint)) not in self._leave_one_outs:
            self._leave_one_outs[key] = LeaveOneOut(basis, self.system.labels, self.rows, joint)
        return self._leave_one_outs[key]

    def _complete(self, solution: Solution, ridges: Array) -> Fits:
        predictions = self.on_test(solution.coefficients, solution.dual)
        residuals = self.rows.unscale(self.rows.restore(solution.residuals))
        if self.label_means is not None:
            predictions = predictions + self.label_means
        predictions, residuals, norm2 = (
            on_host(predictions),
            on_host(residuals),
            on_host(solution.weight_norm2) * self.unit,
        )
        if self.outputs > 1:
            predictions, residuals = (part.reshape(len(part), self.outputs, -1) for part in (predictions, residuals))
            norm2 = np.repeat(norm2 / self.outputs, self.outputs, axis=1)
        return Fits(predictions, residuals, norm2, np.broadcast_to(ridges, norm2.shape), solution)


def typical_ridge(fits: Sequence[Fits]) -> Array:
    """The median of the ridges that the fits used. A mean would follow the few that choose ∞."""
    ridges = np.sort(np.concatenate([fit.ridges for fit in fits], axis=1), axis=1)
    low, high = ridges[:, (ridges.shape[1] - 1) // 2], ridges[:, ridges.shape[1] // 2]
    return np.where(low == high, low, np.sqrt(low * high))


def split_off_means(labels: Array, rows: RowBasis) -> tuple[Array, Array | None]:
    """The labels that the solver fits, and the means that an intercept accounts for."""
    return rows.reduce(labels), rows.mean(labels)[:, None] if rows.intercept else None


def kernel_regression(kernel: Array, cross: Array, labels: Array, rows: RowBasis, unit: float) -> Regression:
    """From the kernel of the training rows, and their `cross` kernel with the test rows.

    A model whose outputs share weights has a kernel over (output, row) pairs, and no intercept.
    """
    if (outputs := len(kernel) // labels.shape[1]) > 1:
        labels, rows = labels.reshape(1, -1), rows.repeated(outputs)
    if not rows.is_identity:
        cross = rows.reduce(cross.T - rows.mean(kernel.T) if rows.intercept else cross.T).T
        kernel = rows.reduce(rows.reduce(kernel).T)
    labels, means = split_off_means(labels, rows)
    return Regression(
        Dual(kernel.T, labels, None), unit, lambda dual, _: stacked_product(dual, cross), rows, means, outputs=outputs
    )
