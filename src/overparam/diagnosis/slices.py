"""Where the error lives: the slices of a table, and its rows, with the most bias and the most variance.

Among hundreds of slices some look bad by chance. So they are found on one half of the table and judged on the other,
and one is reported only if that half confirms it, with allowance for the number that were judged.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from overparam.diagnosis.estimates import Estimate
from overparam.numerics import Array
from overparam.sources.table.data import Data
from overparam.sources.table.frames import as_numbers, is_text

_QUANTILES = (0.1, 0.25, 0.75, 0.9)  # at which a numeric column's low and high ends are cut off, to be searched
_MOST_LEVELS, _MOST_COLUMNS, _MOST_ROWS = 12, 200, 200_000  # that are looked at
_FEWEST_ROWS = 15  # of a slice, in each half
_JUDGED = 3  # slices for bias, and for variance
_NOTABLE = 1.25  # times the table's mean
_ROWS_SHOWN = 5


@dataclass(frozen=True)
class Slice:
    """Some of a table's rows.

    Attributes:
        where: Which, in words.
        rows: How many of them were tested.
        test: The model's error on them.
        bias, variance: Their bias² + noise and their variance, each over the whole table's.
        found_for: "bias" or "variance", if it was found for having much of that, and not asked for.
    """

    where: str
    rows: int
    test: Estimate
    bias: Estimate
    variance: Estimate
    found_for: str = ""


@dataclass(frozen=True)
class RowErrors:
    """A value for each row of `data`, NaN if it was not tested. `bias` and `variance` are at half the size."""

    data: Data
    test: Array
    bias: Array
    variance: Array

    @cached_property
    def _tested(self) -> Array:
        return np.isfinite(self.test) & np.isfinite(self.bias)

    def _mean(self, values: Array, chosen: Array) -> Estimate:
        """The weighted mean, with an error that keeps groups whole."""
        weights = np.ones(chosen.sum()) if self.data.weights is None else self.data.weights[chosen]
        mean = np.average(values[chosen], weights=weights)
        groups = pd.factorize(self.data.splitter.groups[chosen])[0]
        by_group = np.bincount(groups, weights * (values[chosen] - mean)) / weights.sum()
        error = np.sqrt(by_group @ by_group * len(by_group) / (len(by_group) - 1)) if len(by_group) > 1 else np.inf
        return Estimate(float(mean), float(error))

    def _relative(self, values: Array, chosen: Array, among: Array) -> Estimate:
        own, whole = self._mean(values, chosen & among), self._mean(values, among).value
        return Estimate(own.value / whole, own.se / whole) if whole > 0 else Estimate(np.nan, np.nan)

    def _slice(self, where: str, chosen: Array, among: Array, found_for: str = "") -> Slice:
        bias, variance = (self._relative(values, chosen, among) for values in (self.bias, self.variance))
        return Slice(
            where, int(np.sum(chosen & self._tested)), self._mean(self.test, chosen & among), bias, variance, found_for
        )

    def by_columns(self, columns: Sequence[Any]) -> list[Slice]:
        """Every slice of each of these columns: its levels, or its fifths."""
        cuts = [cut for name in columns for cut in _cuts(self.data.X[name], is_whole=True)]
        return [self._slice(where, chosen, self._tested) for where, chosen in cuts if np.any(chosen & self._tested)]

    def found(self) -> list[Slice]:
        if (table := self.data.inputs.table) is None:
            return []
        groups, rng = self.data.splitter.groups, np.random.default_rng(0)
        draw = rng.random(groups.max() + 1)[groups] * max(1, len(groups) / _MOST_ROWS)
        finding, judging = self._tested & (draw < 0.5), self._tested & (draw >= 0.5) & (draw < 1)
        best: dict[str, list[tuple[float, str, Array]]] = {"bias": [], "variance": []}
        for _, column in table.iloc[:, :_MOST_COLUMNS].items():
            cuts = [
                cut
                for cut in _cuts(column, is_whole=False)
                if min(np.count_nonzero(cut[1] & half) for half in (finding, judging)) >= _FEWEST_ROWS
            ]
            for kind, kept in best.items():  # a column's slices overlap, so only its best one is kept
                scored = [(self._excess(getattr(self, kind), chosen, finding), where, chosen) for where, chosen in cuts]
                kept[:] = sorted([*kept, *sorted(scored, key=lambda one: -one[0])[:1]], key=lambda one: -one[0])[
                    :_JUDGED
                ]
        sureness = -ndtri(0.025 / (2 * _JUDGED))
        slices = [self._slice(where, chosen, judging, kind) for kind, kept in best.items() for _, where, chosen in kept]
        confirmed = {  # by name, since a slice may have been found for both
            one.where: one
            for one in slices
            if (part := getattr(one, one.found_for)).value > max(1 + sureness * part.se, _NOTABLE)
        }
        return sorted(confirmed.values(), key=lambda one: -one.test.value)

    def _excess(self, values: Array, chosen: Array, among: Array) -> float:
        """How far the slice's mean lies above the table's, in standard errors if its rows were like any others."""
        inside = values[chosen & among]
        return float((inside.mean() - values[among].mean()) * np.sqrt(len(inside)))

    def worst_rows(self) -> dict[str, list[tuple[Any, float]]]:
        """For bias and for variance, the labels of the rows with the most, and how many times the mean that is."""
        labels, worst = self.data.row_labels, {}
        for kind in ("bias", "variance"):
            values = getattr(self, kind)
            places, mean = np.argsort(-np.nan_to_num(values, nan=-np.inf))[:_ROWS_SHOWN], np.nanmean(values)
            worst[kind] = (
                list(zip(labels[places].tolist(), (values[places] / mean).tolist(), strict=True)) if mean > 0 else []
            )
        return worst


def _in_words(edge: float) -> str:
    return f"{edge:,.0f}" if 1e4 <= abs(edge) < 1e15 else f"{edge:.5g}"


def _cuts(column: pd.Series, is_whole: bool) -> Iterator[tuple[str, Array]]:
    """Slices of a column, in words and as masks. If they need not make up the whole, they are its ends, and overlap."""
    gaps, name = column.isna().to_numpy(), f"column {column.name}" if str(column.name).isdigit() else column.name
    if gaps.any():
        yield f"{name} is missing", gaps
    if is_text(column) or column.nunique() <= _MOST_LEVELS:
        counts = column.value_counts()
        levels = counts.index[counts > 0][:_MOST_LEVELS]
        for level in levels if is_text(column) else sorted(levels):
            yield (
                f"{name} = {level:g}" if isinstance(level, float) else f"{name} = {level}",
                (column == level).to_numpy(bool, na_value=False),
            )
        if is_whole and (others := ~column.isin(levels).to_numpy() & ~gaps).any():
            yield f"{name} = any other", others
        return
    values = as_numbers(column)
    edges = np.unique(np.nanquantile(values, (0.2, 0.4, 0.6, 0.8) if is_whole else _QUANTILES, method="lower"))
    words = [
        str(column.iloc[np.argmax(values == edge)]) if column.dtype.kind in "mM" else _in_words(edge) for edge in edges
    ]
    if not is_whole:
        for edge, word in zip(edges, words, strict=True):
            is_low = np.mean(values <= edge) < 0.5
            yield (f"{name} ≤ {word}", values <= edge) if is_low else (f"{name} > {word}", values > edge)
        return
    yield f"{name} ≤ {words[0]}", values <= edges[0]
    for place in range(1, len(edges)):
        yield f"{words[place - 1]} < {name} ≤ {words[place]}", (values > edges[place - 1]) & (values <= edges[place])
    yield f"{name} > {words[-1]}", values > edges[-1]
