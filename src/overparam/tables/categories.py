"""Columns of categories."""

import unicodedata
from collections import defaultdict

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from overparam.tables.column import Column, Conventions, Text

_MOST_RESPELLED = 10_000
"""A column with more levels holds names or sentences, whose spelling is left alone."""


class Categories:
    """`is_declared` means that the user or the file said so, and that every spelling is a level of its own."""

    def __init__(self, text: Text, is_declared: bool = False, note: str | None = None) -> None:
        self._text, self._is_declared, self._notes = text, is_declared, [note] if note else []

    def read(self, conventions: Conventions) -> Column:
        levels = pc.unique(self._text).drop_null()
        levels = levels.take(pc.sort_indices(levels))
        codes = pc.index_in(self._text, levels).fill_null(-1).to_numpy()
        values, notes = pd.Categorical.from_codes(codes, pd.Index(levels.to_pandas()), validate=False), self._notes
        if not self._is_declared and len(levels) <= _MOST_RESPELLED:
            spellings = levels.to_pylist()
            usual = _usual_spellings(spellings, np.bincount(codes + 1, minlength=len(levels) + 1)[1:])
            if usual != spellings:
                values = pd.Categorical(usual).take(codes, allow_fill=True)
            if len(set(usual)) < len(usual):
                one, other = next(pair for pair in zip(spellings, usual, strict=True) if pair[0] != pair[1])
                notes = [*notes, f"spells a level in two ways, as {one!r} and {other!r}, which were joined"]
        return Column(values, "categories", notes=notes)


def _usual_spellings(levels: list[str], counts: np.ndarray) -> list[str]:
    """For each level, the commonest of those that are the same word: yes, Yes and YES, or with other spaces.

    Case is meaning in a short code, such as the grade a or the genotype Aa, and wherever it is mixed, as in AaBb.
    """
    tidy = [" ".join(unicodedata.normalize("NFC", level).split()) for level in levels]
    cases = defaultdict(set)
    for text in tidy:
        cases[text.lower()].add(text)

    def word_of(text: str) -> str:
        word = text.lower()
        is_word = len(word) > 2 or word == "no"
        return word if is_word and cases[word] <= {word, word.upper(), word.title(), word.capitalize()} else text

    words = list(map(word_of, tidy))
    commonest = {words[place]: levels[place] for place in np.argsort(counts, kind="stable")}
    return [commonest[word] for word in words]
