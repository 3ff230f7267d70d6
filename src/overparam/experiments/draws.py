"""What one round is made of: independent training sets that share a test set."""

from dataclasses import dataclass
from typing import Protocol

from overparam.numerics import Array
from overparam.problem.streams import Stream
from overparam.problem.training import Sample


@dataclass(frozen=True)
class Truth:
    """What is known of a teacher's columns of labels."""

    coefficients: Array  # (columns, features): the β of each one's linear part
    input_variances: Array
    partners: Array  # for each column, one with the same signal and independent noise, or itself if it has none
    linear_part: Array  # averages over the columns that hold only the linear signal which the student sees


@dataclass(frozen=True)
class Draw:
    """The columns of labels are separate problems on the same inputs, or a table's outputs.

    `parts` (columns, 2) averages over those that carry the signal, and over those that are pure noise.
    """

    train: list[Sample]
    test: Sample
    parts: Array
    truth: Truth | None = None  # on a teacher
    blocks: Array | None = None  # on a table: the block that each of its rows is in
    classes: bool = False  # whether the columns are one-hot class labels


class Sampler(Protocol):
    """A source of rounds at one size."""

    samples: int
    features: int
    sets: int  # training sets a round
    tests: int  # test rows a round
    columns: int
    sphere: bool
    joint: bool  # whether the columns are outputs of one problem, which share a ridge
    input_power: float  # the mean ‖x‖²

    def draw(self, stream: Stream) -> Draw: ...
