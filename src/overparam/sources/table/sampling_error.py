"""The part of a standard error that comes from which rows the table happens to hold. No round shrinks it.

To first order an estimate differs from the truth by a sum of independent terms, one for each block b of rows:

    ψᵦ = (the block's share of the table) × (its effect as test rows + its effect as training rows)

So its variance over fresh tables is Σψᵦ² (Hoeffding, 1948), and a paired difference has the differences of the ψᵦ.
The even and the odd rounds are kept apart, and Σψᵦ² is taken as the product of the two, so that the rounds' own noise
drops out. `block_effects` finds the effects. Under time order the past is what it is, and only the test rows count.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from overparam.numerics import Array
from overparam.problem.quantities import quantity
from overparam.sources.source import SamplingError, Term
from overparam.sources.table.block_effects import block_effects, pooled, usage

POSTERIOR = 1.0
EXTRA = 1.0
CAP = 0.7
PAIR = 1.0


def sampling_error(name: str, terms: Sequence[Term]) -> SamplingError:
    """Of the sum of `terms` of the quantity `name`."""
    first: Any = terms[0]
    if (kept := first.ledger.by_block(name, first.points[:1])) is None:
        return SamplingError(_hoeffding_bound(name, first))
    shares = first.sampler.block_shares(name == "train")
    effects, extra, is_seen = 0.0, 0.0, True
    for draws in dict.fromkeys(term.sampler.layout.key for term in terms):  # type: ignore[attr-defined]
        alike = [term for term in terms if term.sampler.layout.key == draws]  # type: ignore[attr-defined]
        found = block_effects(name, alike)
        effects, extra = effects + found.own + found.training, extra + POSTERIOR * found.doubt
        is_seen = is_seen & np.all(usage(name, alike[0]) > 0, axis=0)
        if name == "variance":
            extra = extra + EXTRA * _of_unstable_fits(first, found.scatter)
    influence = pooled(effects * shares * is_seen, kept.shape[-1])
    blocks = np.count_nonzero(pooled(shares, kept.shape[-1]))
    freedom = max(blocks - 1, 1)
    # Blocks that one half of the rounds never met are taken to be like the others.
    variance = np.maximum(np.vecdot(*influence), 0) / np.maximum(is_seen @ shares, 1e-300) * blocks / freedom + extra
    if name == "bias2_plus_noise":
        means, used = first.ledger.means, first.sampler.samples / len(first.sampler.blocks)
        variance = variance / (1 + PAIR * np.clip(used * means["variance"] / np.abs(means[name]), 0, 1)[first.points])
    skewness = np.abs(np.sum(_unit(influence.mean(axis=0)) ** 3, axis=-1))
    if len(terms) == 1 and (quantity(name).is_loss or name == "error_rate"):
        value = np.abs(first.ledger.means[name][first.points])
        skewness = np.fmax(skewness, np.minimum(2 * np.sqrt(variance) / value, CAP))
    return SamplingError(variance, freedom, skewness)


def _unit(influence: Array) -> Array:
    """Scaled so that its squares sum to 1 over the blocks."""
    scaled = influence / np.maximum(np.abs(influence).max(axis=-1, keepdims=True), 1e-300)
    return scaled / np.maximum(np.linalg.norm(scaled, axis=-1, keepdims=True), 1e-300)


def _of_unstable_fits(term: Any, scatter: Array | float) -> Array:
    sets, used = term.sampler.sets, term.sampler.samples / len(term.sampler.blocks)
    of_one = block_effects("test", [term]).scatter
    of_pair = sets * (sets - 1) * np.maximum(scatter - of_one / sets, 0)
    return np.nan_to_num(used**2 * np.maximum(np.sqrt(of_pair) - np.sqrt(of_one), 0) ** 2)


def _hoeffding_bound(name: str, term: Any) -> Array:
    """For a quantity that is no mean over rows: the share of the table in one training set, times one fit's variance."""
    used = term.sampler.samples / term.sampler.table.splitter.rows
    if (between_sets := term.ledger.means.get(f"{name}_spread")) is not None:
        return used * between_sets[term.points]
    return term.ledger.spread(name)[term.points] ** 2 * used / (1 - used)


def is_ruled_by_few_rows(term: Term) -> Array:
    return np.zeros(len(term.points), bool)
