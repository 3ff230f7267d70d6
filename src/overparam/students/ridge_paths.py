"""Fitting a round: every training set at every width and ridge, sharing what work can be shared."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from overparam.numerics import Array
from overparam.numerics.columns import Columns
from overparam.numerics.intercept import RowBasis
from overparam.numerics.memory import BATCH
from overparam.numerics.path import WidthPath
from overparam.numerics.regression import Fits, Regression, kernel_regression
from overparam.problem.ridges import BEST
from overparam.problem.rounds import Draw, Sample
from overparam.students.feature_maps import FeatureMap


def fit_round(
    features: FeatureMap, draw: Draw, ridges_at: Mapping[float, Array], intercept: bool, joint: bool, is_member: bool
) -> Iterator[tuple[float, Array, list[Fits], Sequence[Regression]]]:
    """For each width, rising, and each batch of its ridges: the fits to every training set, and their systems.

    An ensemble's member gives every row's residual, and in place of its own best ridge, its fits at many.
    """
    solves, step = float(np.mean([len(ridges) for ridges in ridges_at.values()])), settings_at_once(draw)
    for width, regressions in regressions_by_width(
        features, draw, list(ridges_at), intercept, solves, joint or is_member
    ):
        ridges = ridges_at[width]
        if ridges[0] == BEST:
            fits = [one.fit_candidates() if is_member else one.fit_best(joint) for one in regressions]
            yield width, ridges[:1], fits, regressions
            ridges = ridges[1:]
        for regression in regressions:
            regression.system.expect(len(ridges))
        for start in range(0, len(ridges), step):
            batch = ridges[start : start + step]
            yield width, batch, [regression.fit(batch) for regression in regressions], regressions


def settings_at_once(draw: Draw) -> int:
    """How many settings' fits to a draw can be held together."""
    each = len(draw.train) * len(draw.test.labels) * (len(draw.train[0].inputs) + len(draw.test.inputs))
    return max(1, BATCH // (4 * each))


def regressions_by_width(
    features: FeatureMap, draw: Draw, widths: Iterable[float], intercept: bool, solves: float = 1, by_row: bool = True
) -> Iterator[tuple[float, Sequence[Regression]]]:
    """For each of the rising `widths`, each training set's system. It is valid until the next width is asked for."""
    widths = list(widths)
    explicit = [width for width in widths if not features.needs_kernel(width, len(draw.train[0].inputs))]
    test = features.columns(draw.test.inputs, role=0).leading(int(features.count(max(explicit, default=0))))
    paths = [
        _regressions(features, sample, role, draw.test, test, widths, intercept, solves, by_row)
        for role, sample in enumerate(draw.train, start=1)
    ]
    return zip(widths, zip(*paths, strict=True), strict=True)


def _regressions(
    features: FeatureMap,
    train: Sample,
    role: int,
    test: Sample,
    test_columns: Columns,
    widths: list[float],
    intercept: bool,
    solves: float,
    by_row: bool,
) -> Iterator[Regression]:
    explicit = [width for width in widths if not features.needs_kernel(width, len(train.inputs))]
    rows = RowBasis(intercept, train.weights, train.groups)
    counts = [int(features.count(width)) for width in explicit]
    path = WidthPath(
        features.columns(train.inputs, role).leading(test_columns.width),
        train.labels,
        rows,
        counts,
        solves,
        by_row,
    )
    for width, count in zip(explicit, counts, strict=True):
        yield path.at(count, features.unit(width), test_columns)
    if rest := widths[len(explicit) :]:
        for width, kernels in zip(rest, features.kernels(train.inputs, test.inputs, rest), strict=True):
            yield kernel_regression(*kernels, train.labels, rows, features.unit(width))
