"""Standard errors of values and of paired differences: the rounds' part and the table's, put together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from overparam.numerics import Array
from overparam.sources.source import ENOUGH_ROUNDS, Term

_TWO_ERRORS = 0.97725  # of a normal distribution lies below two standard deviations
_MOST_SKEWNESS = 0.62  # past this the expansion below asks for more than ten squared normals are found to need


@dataclass(frozen=True)
class Estimates:
    """A value at each point, with its standard error, and the part of that which more rounds would shrink."""

    value: Array
    se: Array
    mc_se: Array


def estimate(name: str, terms: Sequence[Term]) -> Estimates:
    """The sum of `terms` of the quantity `name`. At each place, the terms' points must have had the same rounds."""
    first = terms[0]
    with np.errstate(all="ignore"):  # a number that is not finite gets a status
        value = np.sum([term.factor * term.ledger.estimate(name)[term.points] for term in terms], axis=0)
        if len(terms) == 1:
            # An estimate that is exact but for rounding still has that error.
            mc_se = np.hypot(first.factor * first.ledger.standard_error(name)[first.points], 1e-15 * value)
        else:
            mc_se = _paired_error(name, terms)
        if not first.sampler.is_finite:
            return Estimates(value, mc_se, mc_se)
        table = first.sampler.sampling_error(name, terms)
        widened = table.variance * _for_skewness(table.skewness) ** 2
        total = widened + mc_se**2
        # Satterthwaite's degrees of freedom for a sum of two estimated variances, and Student's t for those.
        rounds = first.ledger.rounds[first.points]
        freedom = 1 / (
            (widened / total) ** 2 / table.freedom + (mc_se**2 / total) ** 2 / np.where(rounds > 1, rounds - 1, np.inf)
        )
        return Estimates(value, np.where(total > 0, stdtrit(freedom, _TWO_ERRORS) / 2, 1) * np.sqrt(total), mc_se)


def widened_for_few_rounds(found: Estimates, rounds: Array) -> Estimates:
    """By Student's t, so that two standard errors cover the truth as often as they would after many rounds."""
    factor = np.where(rounds < ENOUGH_ROUNDS, stdtrit(rounds - 1, _TWO_ERRORS) / 2, 1)
    return Estimates(found.value, factor * found.se, factor * found.mc_se)


def with_rounding(found: Estimates, share: Array) -> Estimates:
    return Estimates(found.value, *np.hypot([found.se, found.mc_se], share * found.value))


def _paired_error(name: str, terms: Sequence[Term]) -> Array:
    """From batches of nᵦ rounds with means mᵦ, the variance of their mean m is Σnᵦ(mᵦ − m)²/((batches − 1)·Σnᵦ)."""
    batches = [term.ledger.batches(name, term.points) for term in terms]
    sums = np.sum([term.factor * batch[0] for term, batch in zip(terms, batches, strict=True)], axis=0)
    counts = batches[0][1]
    rounds = counts.sum(axis=0)
    squares = (sums - counts * sums.sum(axis=0) / rounds) ** 2 / np.maximum(counts, 1)
    return np.sqrt(squares.sum(axis=0) / np.maximum(np.count_nonzero(counts, axis=0) - 1, 1) / rounds)


def _for_skewness(skewness: Array | float) -> Array:
    """How much wider a standard error must be for two of them to cover a skewed estimate as they would a normal one.

    A table that lacks its share of large values has both a low mean and a low error. By the Edgeworth expansion of the
    studentised mean (Hall, 1992), ±z needs the factor 1 + γ²·(z⁴ + 2z² − 3)/18, for a mean of skewness γ.
    """
    return 1 + 21 / 18 * np.minimum(skewness, _MOST_SKEWNESS) ** 2
