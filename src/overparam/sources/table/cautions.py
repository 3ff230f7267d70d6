"""Signs that a random split of a table would flatter any model."""

import re

import numpy as np
import pandas as pd

from overparam.numerics import Array
from overparam.sources.table.frames import is_text, plain_numbers

_LOOKED_AT = 20_000  # rows
_FITTED, _MOST_COLUMNS, _MOST_TERMS = 2000, 500, 6  # rows, columns and terms in the search for a formula
_UNEXPLAINED = 1e-4  # of the target's variance: what rounding to two or three digits leaves
_NAMES_A_UNIT = re.compile(r"(?i:.*(^|[_ .])(id|subject|patient|user|customer|session|site|group))|.*[a-z](Id|ID)")


def find_cautions(inputs: pd.DataFrame, labels: Array, grouped: bool, timed: bool) -> list[str]:
    """Columns that give the target away, and rows that look grouped or ordered in time, in words."""
    if len(inputs) < 30 or not labels.var(axis=0).sum():
        return []
    some = np.random.default_rng(0).permutation(len(inputs))[:_LOOKED_AT]
    cautions, giveaways, chance = [], [], 4 / np.sqrt(len(some))
    for name, column in inputs.iloc[some].items():
        codes, levels = pd.factorize(column, sort=not is_text(column))
        if len(levels) < 2:
            continue
        order = np.argsort(codes, kind="stable")
        likeness = _likeness(labels[some][order])
        repeats = len(levels) >= 10 and len(some) >= 2 * len(levels)
        # Even an exact copy changes between neighbours: by a little everywhere, or once for each of a few levels.
        if likeness > 0.99 - min(0.1, (2 * len(levels) if len(levels) <= 20 else 1) / len(some)):
            giveaways.append(repr(name))
        elif (
            repeats
            and not grouped
            and (
                _NAMES_A_UNIT.fullmatch(str(name)) or (is_text(column) and len(levels) > 20 and likeness > 0.1 + chance)
            )
        ):
            cautions.append(
                f"Rows look grouped by {name!r}. If new rows will come from new groups, name it in `groups`; "
                "otherwise the errors are too low."
            )
    if giveaways:
        names = ", ".join(giveaways[:5]) + f" and {len(giveaways) - 5} more" * (len(giveaways) > 5)
        subject = f"The column {names}" if len(giveaways) == 1 else f"Each of {names}"
        cautions.insert(0, f"{subject} all but gives the target away. Drop it, unless it is known when you predict.")
    if (
        not giveaways
        and labels.shape[1] == 1
        and (formula := _formula_of(inputs.iloc[some[:_FITTED]], labels[some[:_FITTED], 0]))
    ):
        cautions.insert(
            0, f"Together, {formula} all but give the target away. Drop one, unless they are known when you predict."
        )
    dated = [
        name
        for name, column in inputs.items()
        if column.dtype.kind == "M"
        and column.nunique() > 2
        and (column.is_monotonic_increasing or column.is_monotonic_decreasing)
    ]
    is_sorted = labels.shape[1] == 1 and len(np.unique(np.sign(np.diff(labels[:, 0])).clip(-1, 0))) == 1
    in_runs = np.count_nonzero(np.any(labels[1:] != labels[:-1], axis=1)) < labels.shape[1]
    if not timed and (dated or (not grouped and not is_sorted and not in_runs and _likeness(labels) > 0.1 + chance)):
        evidence = (
            f"are in order of {dated[0]!r}" if dated else "resemble their neighbours, as if ordered in time or place"
        )
        cautions.append(
            f"The rows {evidence}. Splits are random, so the errors are for filling in between rows; "
            "predicting beyond them may be harder. To measure that, give `times`."
        )
    return cautions


def _formula_of(inputs: pd.DataFrame, target: Array) -> str:
    """The few columns of which the target is a weighted sum, or a product or ratio, in words, or else ""."""
    numbers = inputs.loc[:, plain_numbers(inputs)].iloc[:, :_MOST_COLUMNS]
    numbers = numbers.loc[:, numbers.notna().mean() > 0.9]
    complete = numbers.notna().all(axis=1).to_numpy()
    matrix, target = numbers[complete].to_numpy(float), target[complete]
    forms = [(np.ones(matrix.shape[1], bool), lambda values: values)]
    if np.all(target > 0):
        forms.append((np.all(matrix > 0, axis=0), np.log))
    for usable, form in forms if len(target) >= 30 else ():
        if len(chosen := _few_that_explain(form(matrix[:, usable]), form(target))) > 1:
            *others, last = map(repr, numbers.columns[usable][sorted(chosen)])
            return f"{', '.join(others)} and {last}"
    return ""


def _few_that_explain(matrix: Array, target: Array) -> list[int]:
    """Columns that leave next to nothing of the target: added one by one as each helps most, then pruned."""

    def left_by(columns: list[int]) -> tuple[Array, Array]:
        basis = np.linalg.qr(np.column_stack([np.ones(len(target)), matrix[:, columns]]))[0]
        return target - basis @ (basis.T @ target), basis

    with np.errstate(all="ignore"):
        enough, lengths = _UNEXPLAINED * target.var() * len(target), np.vecdot(matrix.T, matrix.T)
        chosen: list[int] = []
        while np.sum((rest := left_by(chosen))[0] ** 2) > enough:
            if len(chosen) >= min(2 * _MOST_TERMS, matrix.shape[1], len(target) // 4):
                return []
            new = matrix - rest[1] @ (rest[1].T @ matrix)
            squares = np.vecdot(new.T, new.T)
            chosen.append(int(np.argmax(np.where(squares > 1e-20 * lengths, (rest[0] @ new) ** 2 / squares, -1))))
    for column in list(chosen):
        if np.sum(left_by(fewer := [other for other in chosen if other != column])[0] ** 2) <= enough:
            chosen = fewer
    return chosen if len(chosen) <= _MOST_TERMS else []


def _likeness(labels: Array) -> float:
    """1 if each row's label equals the next one's, and about 0 if they are unrelated (von Neumann's ratio)."""
    return float(1 - np.mean(np.diff(labels, axis=0) ** 2, axis=0).sum() / (2 * labels.var(axis=0).sum() + 1e-300))
