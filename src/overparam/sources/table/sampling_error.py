"""The part of a standard error that comes from which rows the table happens to hold. No round shrinks it.

To first order an estimate differs from the truth by a sum of independent terms, one for each block b of rows:

    ψᵦ = (the block's share of the table) × (its effect as test rows + its effect as training rows)

So its variance over fresh tables is Σψᵦ² (Hoeffding, 1948), and a paired difference has the differences of the ψᵦ.
The even and the odd rounds are kept apart, and Σψᵦ² is taken as the product of the two, so that the rounds' own noise
drops out. `block_effects` finds the effects, and `tails` allows for rows that the table may lack. Under time order the
past is what it is, and only the test rows count.

`python -m benchmarks coverage` checks all this against the truth.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from overparam.numerics import Array
from overparam.problem.quantities import quantity
from overparam.sources.source import SamplingError, once_a_term
from overparam.sources.table.block_effects import block_effects, deviations, pooled, usage
from overparam.sources.table.tails import Tails, judge_tails

_SQUARED_NORMAL_SKEWNESS = 8**0.5
_FEW_GROUPS = 15
_LEAST_GROUP_SPREAD = 2**0.5 / 4
"""So few groups are always taken to share a quarter of their loss, and so half of a fit's variance, which their shared
errors feed more than the rest. One such table in ten shows no sign of groups that share twice as much."""

_DOUBT_SHARE = 0.5
"""Of the training effect's uncertainty, how much is added. Its estimate's own noise is in Σψᵦ² already."""


def sampling_error(name: str, terms: Sequence[Any]) -> SamplingError:
    """Of the sum of `terms` of the quantity `name`."""
    first = terms[0]
    if (kept := first.ledger.by_block(name, first.points[:1])) is None:
        return SamplingError(_hoeffding_bound(name, first))
    shares, count = first.sampler.block_shares(name == "train"), kept.shape[-1]
    effects, is_seen, extra = np.zeros(1), np.ones(1, bool), np.zeros(1)
    for draws in dict.fromkeys(term.sampler.layout.key for term in terms):
        alike = [term for term in terms if term.sampler.layout.key == draws]
        found = block_effects(name, alike)
        effects, extra = effects + found.own + found.training, extra + _DOUBT_SHARE * found.doubt
        is_seen = is_seen & np.all(usage(alike[0], name) > 0, axis=0)
        if name == "variance":
            extra = extra + _of_unstable_fits(first, found.scatter) + _of_a_single_round(first)
    influence = pooled(effects * shares * is_seen, count)
    blocks = int(np.count_nonzero(pooled(shares, count)))
    freedom = max(blocks - 1, 1)
    # Blocks that one half of the rounds never met are taken to be like the others.
    variance = np.maximum(np.vecdot(*influence), 0) / np.maximum(is_seen @ shares, 1e-300) * blocks / freedom
    if name == "bias2_plus_noise":
        variance /= 1 + _counted_twice(first)
    variance += extra + np.max([_of_missing_rows(name, term, influence.mean(axis=0)) for term in terms], axis=0)
    if len(terms) == 1 and quantity(name).is_loss:
        least = _LEAST_GROUP_SPREAD * _too_few_groups(first) * first.factor * first.ledger.means[name][first.points]
        variance = np.maximum(variance, (2 * least if name == "variance" else least) ** 2 / blocks)
    return SamplingError(variance, freedom, np.max([_skewness(term, len(terms) > 1) for term in terms], axis=0))


def _too_few_groups(term: Any) -> float:
    """1 if the table has too few groups to show how much they differ, and falling quickly from there."""
    return min(1.0, _FEW_GROUPS / term.sampler.table.splitter.group_count) ** 2


def _counted_twice(term: Any) -> Array:
    """A row's bias holds the table's own chance lean, of power u·variance, which is a sum over pairs of rows.

    Each pair is in the effects of both its rows, so Σψᵦ² is too large by about the share u·variance/bias, at most 1.
    """
    means, used = term.ledger.means, term.sampler.used_share
    return np.clip(np.nan_to_num(used * means["variance"] / means["bias2_plus_noise"]), 0, 1)[term.points]


def _of_a_single_round(term: Any) -> Array:
    """The variance differs from draw to draw as a whole. With no second round to show that, the folds do."""
    if term.ledger.rounds.max() > 1:
        return np.zeros(1)
    return term.ledger.first_fits("variance", term.points)[1].var(axis=(1, 2), ddof=1) / term.sampler.folds


def _of_unstable_fits(term: Any, scatter: Array | float) -> Array:
    """What pairs of training rows add to the variance of `variance`, which has that `scatter` from draw to draw.

    With δ a fit's distance from the mean fit, the estimate is mean‖δ‖² − mean δ·δ′. Let A be the variance of ‖δ‖²,
    which single fits' test errors show, and C twice that of δ·δ′. A draw of K sets scatters by A/K + C/(K(K − 1)).
    The table fixes the share u² of the pairs, and its draws show only 1 − u of the scatter, so it adds
    u²(√C − √A)²/(1 − u). For least squares C = A, and that is nothing. For a tree that wavers between equally good
    splits, it is most of the error.
    """
    sets, used, of_one = term.sampler.sets, term.sampler.used_share, block_effects("test", [term]).scatter
    of_pair = sets * (sets - 1) * np.maximum(scatter - of_one / sets, 0)
    return np.nan_to_num(used**2 / (1 - used) * np.maximum(np.sqrt(of_pair) - np.sqrt(of_one), 0) ** 2)


@once_a_term
def _block_losses(term: Any, name: str) -> tuple[Array, Array]:
    """Each block's mean loss, less the mean of all, as (points, blocks); and the blocks' shares."""
    used = usage(term, name)
    return np.sum(deviations(term, name) * used, axis=0) / np.maximum(
        used.sum(axis=0), 1e-300
    ), term.sampler.block_shares(name == "train")


@once_a_term
def tails_of(term: Any, name: str) -> Tails:
    """Class labels bound the loss, or all but bound it, so only a block that rules it outright is then heavy."""
    losses, shares = _block_losses(term, name)
    squares, is_used = (losses * shares) ** 2, np.all(usage(term, name).sum(axis=0) > 0, axis=0)
    # One block holds most of the scatter. Among few, one does so by chance, so the bar rises to all of it.
    is_ruled = squares.max(axis=1) > squares.sum(axis=1) * (0.5 + 40 / is_used.sum())
    if term.sampler.has_bounded_labels:
        return Tails(np.ones(len(losses)), is_ruled)
    noise = term.sampler.table.noise
    noise = noise.of_blocks(is_used) if noise and noise.clues.shape[1] == len(shares) else None  # format 1 has others
    tails = judge_tails(losses[:, is_used] + term.ledger.means[name][term.points, None], noise)
    return Tails(tails.widening, tails.is_heavy | is_ruled)


def _of_missing_rows(name: str, term: Any, influence: Array) -> Array:
    """Extreme rows that the table lacks would raise the loss, and any other quantity as far as it follows the loss."""
    loss = name if name in ("train", "baseline") else "test"
    losses, shares = _block_losses(term, loss)
    direction = pooled(losses * shares, influence.shape[-1])
    direction /= np.maximum(np.abs(direction).max(axis=-1, keepdims=True), 1e-300)
    along = np.vecdot(influence, direction) ** 2 / np.maximum(np.vecdot(direction, direction), 1)
    return (tails_of(term, loss).widening ** 2 - 1) * along


@once_a_term
def _skewness(term: Any, is_difference: bool) -> Array:
    """Of the mean loss over fresh tables.

    The sample's own skewness is least in just the tables that need it most, so it is not used. Independent rows have
    that of a squared normal. So do whole blocks, as far as they vary more than independent rows would make them, as
    groups do that share their error. `tails` sees to anything worse.
    """
    (losses, shares), rows = _block_losses(term, "test"), term.sampler.table.splitter.testable_rows
    spread = np.linalg.norm(losses * shares / term.ledger.means["test"][term.points, None], axis=-1)
    shared = np.clip(np.nan_to_num(1 - 2 / rows / spread**2), 0, 1)  # a squared normal has the relative variance 2
    if not is_difference:  # in which most of a group's own error cancels
        shared = np.maximum(shared, _too_few_groups(term))
    return _SQUARED_NORMAL_SKEWNESS * np.maximum(shared * np.linalg.norm(shares), rows**-0.5)


def _hoeffding_bound(name: str, term: Any) -> Array:
    """For a quantity that is no mean over rows: u times one fit's variance."""
    used = term.sampler.used_share
    if (between_sets := term.ledger.means.get(f"{name}_spread")) is not None:
        return used * between_sets[term.points]
    variance = term.ledger.spread(name)[term.points] ** 2
    if term.sampler.folds > 1:  # a round's folds average out what varies between its fits, so the fits are asked
        low, high = np.nanquantile(term.ledger.first_fits(name, term.points)[1], [0.16, 0.84], axis=(1, 2))
        variance = ((high - low) / 2) ** 2  # a normal law has those quantiles one deviation from its middle
    return variance * used / (1 - used)  # fits to one table show only 1 − u of their variance
