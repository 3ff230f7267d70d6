"""How much each block of a table's rows moves an estimate, as test rows and as training rows.

**As test rows** the effect t is in the ledger: how far the quantity lies from its mean on the block's rows.

**As training rows** the effect a is not, and is put together from three parts.

1. On the fit's variance. A fit that leaves the share ρ of a row's residual has there a training loss of ρ² times its
   held-out one. The row's noise adds to the variance in proportion to that gap, its *optimism*. This is exact for
   least squares (ρ → 1) and for a nearest neighbour (ρ = 0). For the fit as a whole, ρ = √(train/test).
2. On the mean fit. That moves the training error just as it does the test error, and the training error shows it far
   more sharply: by regression of each fit's value on sums over its training rows. It is this part that cancels the
   test effect when a small ridge is added.
3. Whatever the same regression on the quantity's own values finds to be left.

Arrays are (2, points, blocks), for the even and the odd rounds, and hold the effect of one row of the block.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from overparam.numerics import Array
from overparam.problem.quantities import quantity
from overparam.problem.rounds import TEST_ROWS, TRAINING_ROWS
from overparam.sources.source import Term, once_a_term

# How large each regression's correction is expected to be, as a share of the effect that it is along. These keep a few
# noisy fits from making it wild. They were set on other tables than those of `python -m benchmarks coverage`.
_ON_MEAN_FIT = 0.5  # between nothing, for a fit that minimises the loss, and all of t, for a small ridge
_ON_THE_REST = 0.3
_ON_THE_CUT_OFF = 1.0  # for F1, the training rows matter as much as the test rows
_ON_A_RARE_CLASS = 3.0  # times 1 − ρ. For a tree, whose ρ is about 2/3, that is as much as the first part of a.
_FOR_VARIANCE = 0.12  # it has one value a draw, not one a fit, so its regression says little

_NEIGHBOURS_SHOWN = 0.6
"""For a nearest neighbour trained on 80% of the rows, t holds half of the training effect: this share of that 80%."""


@once_a_term
def usage(term: Term, name: str) -> Array:
    """Each block's share of the rows that the quantity is a mean over."""
    found = term.ledger.by_block(TRAINING_ROWS if name == "train" else TEST_ROWS, term.points)
    assert found is not None
    return found


def pooled(by_block: Array, count: int) -> Array:
    """Summed over the blocks whose numbers have the same remainder on division by `count`."""
    if by_block.shape[-1] <= count:
        return by_block
    padding = [(0, 0)] * (by_block.ndim - 1) + [(0, -by_block.shape[-1] % count)]
    return np.pad(by_block, padding).reshape(*by_block.shape[:-1], -1, count).sum(axis=-2)


def _ratio(top: Array, bottom: Array) -> Array:
    """0 where `bottom` is not positive."""
    return top / np.where(bottom > 0, bottom, np.inf)


@once_a_term
def deviations(term: Any, name: str) -> Array:
    """How far the quantity lies from its mean on each block's rows; 0 for a block that no round used."""
    shares, used = term.ledger.by_block(name, term.points), usage(term, name)
    if name in term.sampler.question.scorers:  # its blocks are coarse, and its shares are deviations already
        blocks, coarse = used.shape[-1], shares.shape[-1]
        return _ratio(shares[..., :blocks], pooled(used, coarse))[..., np.arange(blocks) % coarse]
    means, weights = _ratio(shares, used), (used > 0) * term.sampler.block_shares(name == "train")
    return (used > 0) * (means - _ratio(np.vecdot(means, weights), weights.sum(axis=-1))[..., None])


@dataclass(frozen=True)
class Effects:
    """Of a sum of terms.

    Attributes:
        own: t.
        training: a.
        doubt: What the uncertainty of a adds to the variance over tables.
        scatter: The variance between fits that is left once both effects are taken out.
    """

    own: Array
    training: Array | float = 0.0
    doubt: Array | float = 0.0
    scatter: Array | float = np.nan


def block_effects(name: str, terms: Sequence[Any]) -> Effects:
    """For the sum of `terms` of the quantity `name`, which must have had the same draws."""
    is_plain = len(terms) == 1 and np.all(terms[0].factor == 1)
    return _of_one(terms[0], name) if is_plain else _of_sum(name, terms)


@once_a_term
def _of_one(term: Term, name: str) -> Effects:
    return _of_sum(name, [term])


def _of_sum(name: str, terms: Sequence[Any]) -> Effects:
    own = _sum(terms, lambda term: deviations(term, name))
    if terms[0].sampler.table.splitter.in_time or name == "baseline":
        return Effects(own)
    # An error rate or a score is taken to follow the loss, as far as it does so from block to block.
    as_loss = terms if quantity(name).is_loss else [_scaled_to_loss(name, term) for term in terms]
    on_train = _sum(as_loss, lambda term: _left_by_fit(term) * _on_variance(term))
    if name == "train":
        return _regress(name, terms, own, on_train, [_ON_MEAN_FIT * own, _ON_THE_REST * on_train])
    on_variance = _sum(as_loss, _on_variance)
    if name == "variance":
        if terms[0].sampler.has_bounded_labels:
            on_variance = on_variance + _of_rare_class(terms, on_train, on_variance)
        return _regress(name, terms, own, on_variance, [_FOR_VARIANCE * own, _FOR_VARIANCE * on_variance])
    of_train = block_effects("train", as_loss)
    on_mean, train = of_train.training - on_train, of_train.own
    # The training error has spoken for the part of t that training rows show too. The rest is still open.
    open_share = np.minimum(_ratio(*(np.linalg.norm(part.mean(axis=0), axis=-1) for part in (own - train, own))), 1)
    guess, directions = on_mean, [_ON_THE_REST * open_share[:, None] * own]
    if name != "bias2_plus_noise":
        guess, directions = on_mean + on_variance, [*directions, _ON_THE_REST * on_variance]
        if terms[0].sampler.has_bounded_labels:
            inexact = _sum(as_loss, lambda term: (1 - _left_by_fit(term)) * _on_variance(term))
            directions.append(_ON_A_RARE_CLASS * _along(terms[0].sampler.rare_class_by_block, inexact))
    unseen = []
    if name in terms[0].sampler.question.scorers and terms[0].sampler.has_bounded_labels:
        unseen = _moving_the_cut_off(name, terms[0], own)
    found = _regress(name, terms, own, guess, [*directions, *(_ON_THE_CUT_OFF * one for one in unseen)], unseen)
    return replace(found, doubt=found.doubt + of_train.doubt)


def _sum(terms: Sequence[Term], effect: Callable[[Term], Array]) -> Array:
    return reduce(add, (np.reshape(term.factor, (-1, 1)) * effect(term) for term in terms))


@once_a_term
def _left_by_fit(term: Term) -> Array:
    """ρ."""
    means = term.ledger.means
    return np.sqrt(np.clip(_ratio(means["train"], means["test"]), 0, 1))[term.points, None]


@once_a_term
def _on_variance(term: Any) -> Array:
    """The first part of a."""
    test, left = deviations(term, "test"), _left_by_fit(term)
    optimism = test - np.where(usage(term, "train") > 0, deviations(term, "train"), left**2 * test)
    if "variance" not in term.ledger.means:
        # With one training set most of the table is in it, and `test` holds much of the neighbours' noise already.
        return optimism / (1 + left) * (1 - _NEIGHBOURS_SHOWN * term.sampler.used_share * (1 - left))
    # The variance at a row comes from its neighbours' noise. Being among them takes as much variance away, so only
    # the row's own noise is left. That is scaled so that all the rows together give the variance.
    means = {name: term.ledger.means[name][term.points, None] for name in ("train", "test", "variance")}
    at_row, mean_noise = deviations(term, "variance"), means["test"] - means["train"] - (1 - left) * means["variance"]
    return np.minimum(_ratio(means["variance"], mean_noise), 1) * (optimism - (1 - left) * at_row) - at_row


def _along(direction: Array, effect: Array) -> Array:
    """The part of an `effect` that lies along a `direction`."""
    return direction * _ratio(np.vecdot(effect, direction), np.vecdot(direction, direction))[..., None]


def _of_rare_class(terms: Sequence[Any], on_train: Array, on_variance: Array) -> Array:
    """What the first part of a misses of a rare class's effect on the variance. Single fits' test errors show it."""
    on_mean = block_effects("train", terms).training - on_train
    return _along(terms[0].sampler.rare_class_by_block, block_effects("test", terms).training - on_mean - on_variance)


def _moving_the_cut_off(name: str, term: Any, own: Array) -> list[Array]:
    """More training rows of a class, or clearer ones, move the border between the classes.

    That leaves the loss alone, but not a score such as F1. Each direction is as long as t, in the score's own blocks.
    """
    count, shares = term.ledger.by_block(name, term.points[:1]).shape[-1], term.sampler.block_shares(False)

    def length(effect: Array) -> Array:
        return np.linalg.norm(pooled(effect.mean(axis=0) * shares, count), axis=-1, keepdims=True)

    rare, loss = np.broadcast_to(term.sampler.rare_class_by_block, own.shape), deviations(term, "test")
    unclear = loss - _along(rare, loss)
    return [direction * _ratio(length(own), length(direction)) for direction in (rare, unclear)]


def _scaled_to_loss(name: str, term: Any) -> Term:
    """The term, times the slope of an error rate or a score on the test loss."""
    count, shares = term.ledger.by_block(name, term.points[:1]).shape[-1], term.sampler.block_shares(False)
    score, loss = (pooled(deviations(term, one).mean(axis=0) * shares, count) for one in (name, "test"))
    return replace(term, factor=term.factor * _ratio(np.vecdot(score, loss), np.vecdot(loss, loss)))


def _regress(
    name: str, terms: Sequence[Any], own: Array, guess: Array, directions: Sequence[Array], unseen: Sequence[Array] = ()
) -> Effects:
    """Correct a `guess` at a along some `directions`, each as long as the correction along it is expected to be.

    A fit's value is about t·(its test rows) + a·(its training rows), each as shares of the blocks. The γ in
    a = guess + γ·directions come from that by ridge regression, which is their mean under a standard normal prior.

    A score's t is known only for coarse blocks. What it has along the `unseen` directions within them is fitted too, or
    it would pass for a training effect, since a row that is tested is not trained on.
    """
    first, records = terms[0], [term.ledger.first_fits(name, term.points) for term in terms]
    if not all(records):  # rounds of checkpoint format 1 have none
        return Effects(own, guess)
    splits = records[0][0]
    values = np.sum(
        [np.reshape(term.factor, (-1, 1, 1)) * record[1] for term, record in zip(terms, records, strict=True)], axis=0
    )
    # Bias and variance have one value for all of a draw's training sets.
    trained = splits[:, :-1] if values.shape[-1] == first.sampler.sets else splits[:, :-1].mean(axis=1, keepdims=True)
    trained = trained.reshape(-1, splits.shape[-1])
    tested = trained if name == "train" else np.repeat(splits[:, -1], values.shape[-1], axis=0)
    values = values.reshape(len(values), -1)
    halves, has_value = np.stack([guess, *directions], axis=2), np.isfinite(values)
    sums = _centred(halves.mean(axis=0) @ trained.T, has_value[:, None])
    # t is a mean over these very fits, and so has taken up part of their training effects. Take the same from the sums.
    of_all_draws = len(splits) / (first.ledger.rounds[first.points] * first.sampler.folds)
    sums -= np.minimum(of_all_draws, 1)[:, None, None] * (sums @ (_ratio(tested, tested.sum(axis=0)) @ tested.T))
    residuals = _centred(values - own.mean(axis=0) @ tested.T - sums[:, 0], has_value)
    design = np.concatenate([sums[:, 1:], *((one.mean(axis=0) @ tested.T)[:, None] for one in unseen)], axis=1)
    mean, covariance, scatter = _ridge(_centred(design, has_value[:, None]), residuals, has_value.sum(axis=-1))
    mean, covariance = mean[:, : len(directions)], covariance[:, : len(directions), : len(directions)]
    even, odd = halves[:, :, 1:] * first.sampler.block_shares(name == "train")
    doubt = np.maximum(np.sum(covariance * (even @ odd.mT), axis=(1, 2)), 0)
    return Effects(own, guess + (mean[:, None] @ halves[:, :, 1:])[:, :, 0], doubt, scatter)


def _centred(values: Array, has_value: Array) -> Array:
    kept = np.where(has_value, values, 0)
    return np.where(has_value, kept - _ratio(kept.sum(axis=-1), has_value.sum(axis=-1))[..., None], 0)


def _ridge(design: Array, targets: Array, counts: Array) -> tuple[Array, Array, Array]:
    """The mean and covariance of γ in targets = γ·design + noise, and the noise's variance, found in turn."""
    unit = np.maximum(np.abs(targets).max(axis=-1), 1e-300)
    targets, design = np.nan_to_num(targets / unit[:, None]), np.nan_to_num(design / unit[:, None, None])
    gram, moments = design @ design.mT, np.vecdot(design, targets[:, None])
    squares, freedom = np.vecdot(targets, targets), np.maximum(counts - 1, 1)
    noise = squares / freedom
    for _ in range(3):  # each turn leaves about 2/freedom of the last one's error
        noise = noise + 1e-12 * (1 + np.trace(gram, axis1=1, axis2=2))  # keeps the next matrix invertible
        covariance = np.linalg.inv(gram / noise[:, None, None] + np.eye(design.shape[1]))
        mean = np.vecdot(covariance, moments[:, None]) / noise[:, None]
        explained = np.vecdot(mean, 2 * moments - np.vecdot(gram, mean[:, None]))
        noise = np.maximum(squares - explained + np.sum(covariance * gram, axis=(1, 2)), 0) / freedom
    return mean, covariance, noise * unit**2
