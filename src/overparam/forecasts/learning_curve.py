"""A model's errors at a ladder of sizes, each by cross-validation, so that all are tested on the very same rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from overparam.errors import InputError
from overparam.experiments.measurement import Measurement, Settings
from overparam.experiments.planning import Entry
from overparam.experiments.results import Study
from overparam.experiments.stopping import Stopping
from overparam.sources.source import Question, Term
from overparam.sources.table.data import Data

FOLDS = 10
FEWEST_ROWS, _FEWEST_SAMPLES = 20, 8  # two rows a fold; and a training set that is worth a fit
_SMALL_SIZES = 3  # under the two largest, each half the last

_FEW_ROWS = 2000  # on which a built-in student's fit takes milliseconds

_FITS_A_SIZE, _FITS_ON_FEW_ROWS = 8, 12
"""For each size under the two largest. With more, what a small table happens to hold would still rule the error."""


@dataclass(frozen=True)
class Measured:
    """One run of one student: its result, and the evidence behind that. Runs with the same rounds can be paired."""

    measurement: Measurement
    result: xr.Dataset

    @classmethod
    def of(cls, entry: Entry, data: Data, question: Question, settings: Settings, rounds: int) -> "Measured":
        question, settings = (
            replace(question, tests_every_row=True),
            replace(settings, stopping=Stopping(rounds=rounds)),
        )
        study = Study([entry], data, question, settings)
        return cls(measurement := study.run(), study.tabulate(measurement))

    def term(self, place: int = 0, factor: float = 1.0) -> Term:
        return self.measurement.term(np.array([place]), factor)

    def value(self, name: str, place: int = 0) -> float:
        return float(self.result[name].values.ravel()[place])

    @property
    def samples(self) -> int:
        return int(self.result.samples)


def is_cheap(entry: Entry | None, data: Data) -> bool:
    """Whether it is a built-in student on a small table."""
    return entry is not None and entry.student.layers_for_theory is not None and data.rows <= _FEW_ROWS


def rounds_for(data: Data, samples: int, fits: int) -> int:
    """How many rounds make at least that many `fits`. Without folds it takes two to show the rounds' scatter."""
    layout = data.splitter.layout(samples, every_row=True)
    return max(1 if layout.folds > 2 else 2, -(-fits // (layout.folds * layout.sets)))


def smaller_sizes(entry: Entry, data: Data, question: Question, settings: Settings) -> Iterator[Measured]:
    """At a quarter of the rows, which is two training sets in each of two folds, and at half of that in turn."""
    quarter = min(len(data.splitter.trainable) // 4, data.most_samples(2) * 2 // 3)
    fits = _FITS_ON_FEW_ROWS if data.rows < _FEW_ROWS else _FITS_A_SIZE
    for samples in (quarter >> halvings for halvings in range(_SMALL_SIZES)):
        if samples < _FEWEST_SAMPLES:
            return
        try:
            yield Measured.of(
                replace(entry, samples=samples), data, question, settings, rounds_for(data, samples, fits)
            )
        except InputError:  # the model needs more rows than this
            return


def as_curve(points: list[Measured]) -> xr.Dataset:
    """The runs' errors along the dimension `samples`, rising."""
    names = [
        f"{name}{end}" for name in ("train", "test", "bias2_plus_noise", "variance", "baseline") for end in ("", "_se")
    ]
    results = sorted({one.samples: one.result[[*names, "rounds"]] for one in points}.items())
    return xr.concat([result for _, result in results], "samples", coords="different", compat="equals")


def require_enough_rows(data: Data) -> None:
    """A curve needs two disjoint training sets that are worth fitting, and rows to test them on."""
    if data.rows < FEWEST_ROWS:
        raise InputError(
            f"The table has {data.rows:,} rows, which is too few to judge a model by. {FEWEST_ROWS} would do."
        )
    if data.most_samples(2) < _FEWEST_SAMPLES:
        raise InputError(
            f"The table's {data.rows:,} rows in {data.splitter.group_count:,} groups leave too few for two separate "
            f"training sets of {_FEWEST_SAMPLES} rows and a test set. "
            f"{FEWEST_ROWS} rows in {FOLDS} like groups would do."
        )
