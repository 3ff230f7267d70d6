"""The fit-and-predict protocol, for students that are trained one fit at a time by code of their own."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from overparam.numerics import Array
from overparam.problem.streams import Stream
from overparam.problem.students import Student


@dataclass(frozen=True)
class Sample:
    inputs: Array  # (rows, features)
    labels: Array  # (columns, rows)
    rows: Array | None = None  # their places in a table


@dataclass(frozen=True)
class Job:
    """One fit. Jobs that share `start` share the student's own randomness, as random features share G."""

    setting: Mapping[str, Any]  # the point's width and ridge, or its own parameters
    start: Stream
    own: Stream  # for what it does not share, such as the order of its batches
    train: Sample
    test: Sample
    include: tuple[str, ...] = ()


@dataclass(frozen=True)
class Outcome:
    fitted: Array  # (columns, training rows)
    predictions: Array  # (columns, test rows)
    extras: Mapping[str, float] = field(default_factory=dict)  # to be averaged over fits


class TrainedStudent(Student):
    groups: tuple[str, ...] = ("conventions", "anova")
    has_random_weights = True
    together = 1  # how many fits it likes to train at once
    most_rounds = 100  # the default for `max_rounds`

    @abstractmethod
    def train(self, jobs: Sequence[Job]) -> list[Outcome]:
        """Make these fits, which all have one setting and one size."""
