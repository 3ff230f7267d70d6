"""Swapping some of a training set's class labels at random."""

from dataclasses import replace

import numpy as np

from overparam.numerics.arrays import beside, on_host
from overparam.problem.rounds import Draw, Sample
from overparam.problem.streams import Stream


def with_swapped_labels(draw: Draw, share: float, stream: Stream) -> Draw:
    """That share of each training set gets another class. A larger share swaps the same rows, and more."""
    if not share:
        return draw
    return replace(draw, train=[_swapped(one, share, (stream / k).generator()) for k, one in enumerate(draw.train)])


def _swapped(sample: Sample, share: float, rng: np.random.Generator) -> Sample:
    classes, rows = sample.labels.shape
    # The count is rounded at random, so that its mean is exact.
    is_swapped = rng.permutation(rows) + rng.random() < share * rows
    codes = (on_host(sample.labels).argmax(axis=0) + is_swapped * rng.integers(1, classes, rows)) % classes
    return replace(sample, labels=beside(np.eye(classes)[:, codes], sample.labels), has_swapped_labels=True)
