"""What passes along the way from a source to a result.

    a source makes a `Draw` → a student returns `Predictions` → the source scores them as `Evidence` → a ledger keeps it

A *round* is the unit that is repeated: rounds are independent of each other, given the source. It has one draw, or
several whose evidence is pooled, such as the folds of a cross-validation.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from overparam.numerics import Array
from overparam.numerics.regression import Fits
from overparam.problem.streams import Stream


class Round(NamedTuple):
    number: int
    stream: Stream
    points: Array  # those that take part, as positions in their experiment
    fold: int | None = None  # if only this one of its draws is to be made


@dataclass(frozen=True)
class Sample:
    """Rows to train on, or to test on."""

    inputs: Array  # (rows, features). It has no columns if the student takes the user's own inputs, by `rows`.
    labels: Array  # (columns, rows)
    rows: Array | None = None  # their places in a table
    weights: Array | None = None  # if they do not count equally
    groups: Array | None = None  # a number for each, if some of them belong together
    has_swapped_labels: bool = False  # so that they may not be those that the table has at `rows`


@dataclass(frozen=True)
class Truth:
    """What is known of a teacher's columns of labels, which are separate problems on the same inputs."""

    parts: Array  # (columns, 2): averages over those that carry the signal, and over those that are pure noise
    coefficients: Array  # (columns, features): the β of each one's linear part
    input_variances: Array
    test_variances: Array
    partners: Array  # for each column, one with the same signal and independent noise, or itself if it has none
    linear_part: Array  # averages over the columns that hold only the linear signal which the student sees


@dataclass(frozen=True)
class Draw:
    """Training sets with no row in common, and one test set for them all."""

    train: list[Sample]
    test: Sample
    truth: Truth | None = None  # on a teacher
    weight: float = 1.0  # how much it counts among its round's draws


@dataclass(frozen=True)
class Stack:
    """Several of a teacher's draws. Inputs and labels have two more axes in front: (draws, training sets or 1)."""

    train: Sample
    test: Sample
    parts: Array  # as in `Truth`

    def draw(self, number: int) -> Draw:
        pairs = zip(self.train.inputs[number], self.train.labels[number], strict=True)
        return Draw([Sample(*pair) for pair in pairs], Sample(self.test.inputs[number, 0], self.test.labels[number, 0]))


@dataclass(frozen=True)
class Outcome:
    """One fit of a student that is trained by code of its own."""

    fitted: Array  # (columns, training rows). For class labels, these and the next are probabilities or scores.
    predictions: Array  # (columns, test rows)
    extras: Mapping[str, float] = field(default_factory=dict)  # quantities of its own, to be averaged over fits
    decisions: Array | None = None  # a classifier's own choice of class for each test row, as a column's number
    least_probability: float | None = None  # the smallest that its arithmetic can tell from 0, if it gives any
    model: Any = None  # for scorers


@dataclass(frozen=True)
class Predictions:
    """A student's fits to one draw, at a batch of its settings.

    Attributes:
        fits: By draw of the student's random weights, then by training set. Each holds the whole batch. It is empty
            if the student found its errors without predicting.
        values: Quantities that the student works out itself, for each setting. On a teacher, one that is linear in
            the labels' power has a last axis of two: for unit signal, and for unit noise.
        outcomes: By training set, if the student is trained by code of its own.
        least_probability: If the fits are probabilities, the smallest that their arithmetic can tell from 0.
    """

    draw: Draw | None
    fits: Sequence[Sequence[Fits]]
    values: dict[str, Array] = field(default_factory=dict)
    outcomes: Sequence[Outcome] = ()
    least_probability: float | None = None


@dataclass
class Evidence:
    """What a draw or a round has to say. Each dictionary but `usage` has a first axis of points.

    A table's rows are cut into fixed *blocks*, and the last four keep what its standard errors are made from.

    Attributes:
        values: An unbiased estimate of each quantity.
        rows: (points, rows): a quantity at each row of the table, and 0 at a row that was not tested.
        shares: (points, blocks): what each block adds to a value.
        by_fit: (points, draws, training sets): a value as each single fit gave it.
        usage: The share of each block in the test rows, and in the training rows; and how often each row was tested.
        splits: (draws, training sets + 1, blocks): the share of each block in each training set, then in the test set.
    """

    values: dict[str, Array] = field(default_factory=dict)
    rows: dict[str, Array] = field(default_factory=dict)
    shares: dict[str, Array] = field(default_factory=dict)
    by_fit: dict[str, Array] = field(default_factory=dict)
    usage: dict[str, Array] = field(default_factory=dict)
    splits: Array | None = None

    @property
    def by_point(self) -> dict[str, dict[str, Array]]:
        return {"values": self.values, "rows": self.rows, "shares": self.shares, "by_fit": self.by_fit}


TEST_ROWS, TRAINING_ROWS, TIMES_TESTED = "test_rows", "training_rows", "times_tested"
"""The names in `Evidence.usage`."""
