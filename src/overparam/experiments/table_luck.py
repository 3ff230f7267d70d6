"""The part of a standard error that comes from which rows the table happens to hold. No round shrinks it.

The table is cut into fixed blocks, with groups kept whole. The spread of a block's contribution to an error
gives the variance of that error over fresh tables. Even and odd rounds are summed apart, and their product
taken, so that the rounds' own noise drops out.
"""

from collections.abc import Mapping

import numpy as np

from overparam.numerics import Array

BLOCKS = 128
TEST_ROWS, TRAINING_ROWS = "test_rows", "training_rows"
"""The shares of a constant 1, which say how much of each block a round has used."""


def assign_blocks(groups: Array) -> Array:
    return (np.random.default_rng(0).permutation(groups.max() + 1) % BLOCKS)[groups]


def block_shares(values: Array, blocks: Array) -> Array:
    """What each block's rows add to the mean of `values` (ridges, rows), as (ridges, blocks)."""
    places = blocks + BLOCKS * np.arange(len(values))[:, None]
    return np.bincount(places.ravel(), values.ravel(), BLOCKS * len(values)).reshape(-1, BLOCKS) / values.shape[1]


def table_variances(
    means: Mapping[str, Array], shares: Mapping[str, Array], groups: int, used: float
) -> dict[str, Array]:
    """Each error's variance over tables, from its mean block shares (2 halves, points, blocks).

    `used` is the share of the table's rows in one training set.
    """
    shares = {
        name: share - share.sum(axis=-1, keepdims=True) * shares[TRAINING_ROWS if name == "train" else TEST_ROWS]
        for name, share in shares.items()
        if name in means
    }
    # A row also counts when it is trained on. The variance is proportional to the power that the fit cannot
    # explain, bias² + noise, so a row moves it by as much, in proportion, as it moves that.
    with np.errstate(divide="ignore", invalid="ignore"):
        if "variance" in shares:
            unexplained = np.maximum(means["bias2_plus_noise"], means["train"])
            relative = _variance(shares["bias2_plus_noise"]) / unexplained**2
            # Near the threshold the bias is too noisy to give that proportion; the test error's is then surer.
            scale = np.sqrt(np.fmin(1, 9 * _variance(shares["test"]) / means["test"] ** 2 / relative))
            training = (
                shares["bias2_plus_noise"] * np.nan_to_num(scale * means["variance"] / unexplained, posinf=0)[:, None]
            )
            shares["variance"] = shares["variance"] + training
            # The mean over this table's training sets keeps that share of a fit's scatter, which moves the bias too.
            shares["bias2_plus_noise"] = shares["bias2_plus_noise"] + used * training
        else:  # bias² + noise is at least the training error
            training = shares["test"] * np.clip(np.nan_to_num(1 - means["train"] / means["test"]), 0, 1)[:, None]
    shares["test"] = shares["test"] + training
    blocks = min(BLOCKS, groups)
    return {name: _variance(halves) * blocks / (blocks - 1) for name, halves in shares.items()}


def _variance(halves: Array) -> Array:
    return np.maximum(np.vecdot(halves[0], halves[1]), 0)
