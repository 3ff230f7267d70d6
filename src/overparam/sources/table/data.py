"""A user's own table of inputs and targets."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from overparam.errors import InputError, unknown
from overparam.numerics import Array
from overparam.numerics.memory import BATCH
from overparam.numerics.threads import one_thread
from overparam.problem.grid import Grid, distinct_combinations, parse_axis
from overparam.problem.quantities import Need
from overparam.problem.rounds import Draw
from overparam.problem.streams import Stream
from overparam.sources.source import Demands, Question, Sampler, Source
from overparam.sources.table.cautions import find_cautions
from overparam.sources.table.copies import copied_rows, merge_groups
from overparam.sources.table.draws import USUAL_TESTS, TableRows, by_difficulty
from overparam.sources.table.encoding import SCALES, Encoder, ScaledMatrix
from overparam.sources.table.examples import load_example
from overparam.sources.table.inputs import Columns, Images, Inputs, as_inputs
from overparam.sources.table.rank import LeadingRanks
from overparam.sources.table.rare_classes import ClassQuota
from overparam.sources.table.roles import group_numbers, one_for_each_row, time_ranks, weight_values
from overparam.sources.table.sampler import TableSampler
from overparam.sources.table.splits import BLOCKS, TRAINING_SHARE, Splitter
from overparam.sources.table.tails import Noise
from overparam.sources.table.targets import Targets
from overparam.sources.table.time_splits import TimeSplitter
from overparam.tables.options import Options, Selection

_USUAL_SAMPLES = 512  # the papers' size


class Data(Source):
    """Inputs `X` and targets `y`, matched by position. An estimator gets them as they are, if it can take them.

    Args:
        X: One row for each sample: an array, a frame of pandas, polars or Arrow, a sparse matrix, a sequence of
            texts, or an array of images. It may have gaps, text and dates.
        y: One column, or several for several outputs. Text, categories and booleans are class labels, and so are
            whole numbers if the student is a classifier. Rows with no target are left out.
        groups: A label for each row. Rows of one group stay on one side of every split.
        scale: For the built-in students: "columns" gives every numeric column the same variance; "overall" keeps
            their proportions, as images and spectra need; "none" leaves numbers as they are.
        times: A number or a date for each row. Models are then trained on the past, and tested on the latest fifth.
        weights: How much each row counts, in fitting and in every mean. Rows of weight 0 are left out.
        copies: Whether rows that repeat are copies, which must stay on one side of every split. By default they are
            honest rows, unless they are plainly copies.

    Attributes:
        X, y: The inputs and targets as data frames. Sparse inputs and images stay as they are.
        labels: What is scored: (rows, outputs), one-hot over `classes` for class labels.

    >>> data = Data([[1.0, "a"], [None, "b"], [3.0, "a"]], ["no", "yes", "yes"])
    >>> data.classes.tolist(), data.feature_names
    (['no', 'yes'], ['0', '1=a', '1=b'])
    """

    fits_intercept = True
    lacks = frozenset({Need.TEACHER})

    def __init__(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        scale: str = "columns",
        *,
        times: Any = None,
        weights: Any = None,
        copies: bool | None = None,
    ) -> None:
        if scale not in SCALES:
            raise unknown("scale", scale, SCALES)
        self.name, self.scale, self.inputs = "data", scale, as_inputs(X)
        self._notes: list[str] = []
        given = {"y": y, "groups": groups, "times": times, "weights": weights}
        columns = {
            name: one_for_each_row(name, values, len(self.inputs))
            for name, values in given.items()
            if values is not None or name == "y"
        }
        columns = self._without_idle_rows(columns)
        self.inputs.check()
        is_flat = not hasattr(y, "columns") and not isinstance(y, dict) and np.ndim(y) == 1
        self.targets = Targets.of(columns["y"], is_flat, is_pandas=hasattr(y, "iloc"))
        self.groups = group_numbers(columns["groups"]) if "groups" in columns else None
        self.times = time_ranks(columns["times"]) if "times" in columns else None
        self.weights = weight_values(columns["weights"]) if "weights" in columns else None
        self.input_hashes = self.inputs.row_hashes()
        self.splitter, self._are_copies = self._splitter(copies), copies
        self._ranks: dict[bool, LeadingRanks] = {}

    def _without_idle_rows(self, columns: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
        idle = {"no target": columns["y"].isna().any(axis=1).to_numpy()}
        if "weights" in columns:
            idle["weight 0"] = (columns["weights"].iloc[:, 0] == 0).to_numpy(bool, na_value=False) & ~idle["no target"]
        self._notes += [f"Left out {rows.sum():,} rows with {reason}." for reason, rows in idle.items() if rows.any()]
        kept = ~np.any(list(idle.values()), axis=0)
        if kept.sum() < 2:
            raise InputError(f"The table has {kept.sum()} rows with a target. Give at least 2.")
        if kept.all():
            return columns
        self.inputs.keep(kept)
        return {name: frame[kept] for name, frame in columns.items()}

    def _splitter(self, are_copies: bool | None) -> Splitter:
        copies = copied_rows(self.inputs, self.input_hashes, self.labels, are_copies)
        if copies is not None:
            self._notes.append(
                f"{self.rows - copies.max() - 1:,} rows repeat an earlier one. Copies stay on one side of every split."
            )
        groups = merge_groups(self.groups, copies)
        if self.times is None:
            return Splitter(self.rows, groups, copies)
        splitter = TimeSplitter(self.rows, groups, copies, self.times)
        if not splitter.most_samples(1):
            raise InputError(
                "No earlier rows are left to train on once a group is set aside to test. Give more groups."
            )
        self._notes.append(f"Models are tested on the latest {splitter.testable_rows:,} rows.")
        return splitter

    @classmethod
    def read(
        cls,
        path: str | PathLike[str],
        target: Selection = None,
        drop: Selection = (),
        groups: Selection = None,
        scale: str = "columns",
        *,
        times: Selection = None,
        weights: Selection = None,
        copies: bool | None = None,
        text: Selection = (),
        keep: Selection = (),
        gaps: str | float | Sequence[str | float] = (),
        skip_broken: bool = False,
        sheet: str | None = None,
        header: bool | None = None,
        separator: str | None = None,
        decimal: str | None = None,
        dayfirst: bool | None = None,
        yearfirst: bool = False,
        encoding: str | None = None,
    ) -> "Data":
        """Read a CSV file or one of its kin, a workbook, or a Parquet or ARFF file, compressed or not.

        Args:
            target: The column to predict, by name or by position from 0; or several.
            drop: Columns to leave out.
            groups: The column whose equal values mark rows that belong together.
            times: The column that orders the rows in time; or several, such as year, month and day.
            weights: The column that says how much each row counts. Like the last two, it is then no input.
            scale, copies: As for `Data`.
            text: Columns that hold categories, although they look like numbers.
            keep: Columns that are inputs, although they look like identifiers.
            gaps: What the file writes for a missing value, such as -999 or "n.d.", besides the usual markers.
            skip_broken: Leave out the rows that have the wrong number of fields or a stray cell, and say which.
            sheet: The sheet of a workbook, or the file in a zip archive.
            header, separator, decimal, dayfirst, yearfirst, encoding: Needed only where the file leaves them open.
        """
        from overparam.tables.reader import read_table

        path = Path(path).expanduser()
        columns = {"target": target, "drop": drop, "keep": keep, "text": text}
        options = Options(
            columns | {"groups": groups, "times": times, "weights": weights},
            gaps=gaps,
            skip_broken=skip_broken,
            sheet=sheet,
            header=header,
            separator=separator,
            decimal=decimal,
            dayfirst=dayfirst,
            yearfirst=yearfirst,
            encoding=encoding,
        )
        table = read_table(path, options)
        targets = table.targets.iloc[:, 0] if table.targets.shape[1] == 1 else table.targets
        data = cls(Columns(table.inputs, copy=False), targets, scale=scale, copies=copies, **table.roles)
        data.name, data._notes = path.name, table.notes + data._notes
        return data

    @classmethod
    def example(cls, name: str, scale: str | None = None) -> "Data":
        """ "diabetes", "digits", or "mnist", which is fetched from OpenML once. Images are scaled overall."""
        inputs, targets, usual_scale = load_example(name)
        data = cls(inputs, targets, scale=scale or usual_scale)
        data.name = name
        return data

    # What the table holds

    @property
    def X(self) -> Any:
        return self.inputs.shown

    @property
    def y(self) -> pd.DataFrame:
        return self.targets.frame

    @property
    def labels(self) -> Array:
        return self.targets.labels

    @property
    def classes(self) -> Array | None:
        return self.targets.classes

    @property
    def has_only_zero_and_one(self) -> bool:
        """Such a target is two classes as much as it is a quantity: the squared loss means the same for both."""
        return self.outputs == 1 and np.unique(self.labels).tolist() == [0, 1]

    @property
    def outputs(self) -> int:  # type: ignore[override]
        return self.labels.shape[1]

    @property
    def rows(self) -> int:
        return len(self.inputs)

    def __len__(self) -> int:
        return self.rows

    @property
    def row_labels(self) -> Array:
        index = self.inputs.index
        return np.asarray(index if index.nlevels == 1 else index.map(str))

    @property
    def kinds(self) -> dict[str, list[str]]:
        """The names of the input columns that hold numbers, categories and dates."""
        return self.inputs.kinds

    @cached_property
    def cautions(self) -> list[str]:
        """Columns that give the target away, and signs that the rows are grouped or ordered in time, in words."""
        if self.inputs.table is None:
            return []
        return find_cautions(self.inputs.table, self.labels, self.groups is not None, self.times is not None)

    @property
    def notes(self) -> list[str]:
        """What was filled in, left out or noticed, in words."""
        notes = list(self._notes)
        if encoder := self._cheap_encoder:
            notes += [f"Left out {column}, for the built-in students." for column in encoder.left_out]
            if encoder.gaps:
                notes.append(f"Filled {encoder.gaps:,} gaps with their column's median, for the built-in students.")
        return notes

    @property
    def summary(self) -> str:
        classes = "" if self.classes is None else f" ({len(self.classes)} classes)"
        inputs = self.inputs.description + (f" encoded as {self.features:,}" if self._cheap_encoder else "")
        return f"{self.name}: {self.rows:,} rows, {inputs}; target {', '.join(map(repr, self.y.columns))}{classes}."

    def __repr__(self) -> str:
        return "\n".join([self.summary, *self.notes])

    # What the built-in students see. It is made only once one of them asks.

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self.inputs.frame)

    @cached_property
    def _cheap_encoder(self) -> Encoder | None:
        """The encoder, if the inputs are columns or are small, and it can make something of them."""
        is_cheap = self.inputs.table is not None or self.rows * self.inputs.columns <= BATCH // 8
        try:
            return self._encoder if is_cheap and self._encoder.names else None
        except InputError:  # which is raised again if a built-in student comes
            return None

    @cached_property
    def _scaled(self) -> ScaledMatrix:
        return ScaledMatrix(self._encoder, self.inputs.frame, self.scale)

    @property
    def can_be_encoded(self) -> bool:
        """Whether the built-in students can take it at little cost."""
        return self._cheap_encoder is not None

    @property
    def matrix(self) -> Array:
        """The numbers that the built-in students see, with `feature_names` for its columns."""
        return self._scaled.values

    @property
    def feature_names(self) -> list[str]:
        return self._encoder.names

    @property
    def features(self) -> int:
        """How many columns the built-in students see."""
        return self.matrix.shape[1]

    def encode(self, X: Any) -> Array:
        """New rows, as the built-in students would see them."""
        return self._scaled.transform(self.inputs.as_frame(X))

    # The protocol of a source

    @property
    def default_samples(self) -> int:
        most = self.most_samples(2) or self.most_samples(1)
        return max(1, min(_USUAL_SAMPLES, int(TRAINING_SHARE / 2 * self.rows), most))

    @property
    def useful_rtol(self) -> float:
        """A precision past which rounds add little: a third of the √(2/rows) that a normal target's sampling leaves."""
        return max(0.01, 0.5 / self.rows**0.5)

    @property
    def own_table(self) -> tuple[Inputs, Targets]:
        return self.inputs, self.targets

    @property
    def image_shape(self) -> tuple[int, ...] | None:
        return self.inputs.own.shape[1:] if isinstance(self.inputs, Images) else None

    @property
    def label_sizes(self) -> tuple[float, float]:
        if self.classes is not None:
            return 0.0, 1.0
        return float(np.abs(self.labels.mean(axis=0)).max()), float(np.sqrt(self.labels.var(axis=0).mean()))

    @property
    def trainable_rows(self) -> Array:
        return self.splitter.trainable

    @property
    def has_weights(self) -> bool:
        return self.weights is not None

    def most_samples(self, sets: int) -> int:
        return self.splitter.most_samples(sets)

    def size_axes(self, samples: Any, features: Any, whole: bool, takes_matrix: bool) -> dict[str, xr.DataArray]:
        count = self.features if takes_matrix else self.inputs.columns
        if features is not None:
            raise InputError(f"features is set by the table, which has {count:,}. Leave it out.")
        samples = self.default_samples if samples is None else samples
        return {"samples": parse_axis("samples", samples, whole), "features": parse_axis("features", count)}

    @cached_property
    def _distinct_inputs(self) -> int:
        return len(pd.unique(self.input_hashes))

    @property
    def distinct_rows(self) -> float:
        """If inputs repeat four times on average, the table has seen nearly all that there are."""
        return self._distinct_inputs if 4 * self._distinct_inputs <= self.rows else np.inf

    def input_rank(self, features: Any, width: Any, intercept: bool) -> Any:
        if intercept not in self._ranks:
            self._ranks[intercept] = self._leading_ranks(self.matrix, intercept)
        return width.copy(data=np.vectorize(self._ranks[intercept], otypes=[width.dtype])(width.values))

    def feature_rank(self, make_features: Any, bound: int, intercept: bool) -> float:
        some = self.matrix[:: max(1, self.rows // (10 * bound))]  # ten rows a feature show all but the rarest
        return self._leading_ranks(make_features(some).T, intercept)(bound)

    def _leading_ranks(self, matrix: Array, intercept: bool) -> LeadingRanks:
        is_exhausted = self.distinct_rows < np.inf  # so that more rows would span no more
        return LeadingRanks(matrix, intercept, self.rows if is_exhausted else self._distinct_inputs)

    def in_folds(self, folds: int) -> Self:
        """This table, split for cross-validation in that many folds, with at most two training sets in a draw."""
        resplit = copy.copy(self)
        resplit.splitter = copy.copy(self.splitter)
        resplit.splitter.training_share, resplit.splitter.most_sets = 1 - 1 / folds, 2
        return resplit

    def part(self, rows: int, stream: Stream) -> "Data":
        """A table of about that many random rows, with groups whole."""
        groups = self.splitter.groups
        places = stream.generator().permutation(self.splitter.group_count)[groups]
        chosen = np.flatnonzero(places <= np.searchsorted(np.cumsum(np.bincount(places)), rows))
        roles = {name: getattr(self, name) for name in ("groups", "times", "weights")}
        given = {name: None if values is None else values[chosen] for name, values in roles.items()}
        smaller = Data(
            self.inputs.take(chosen), self.targets.take(chosen), scale=self.scale, copies=self._are_copies, **given
        )
        smaller.name, smaller.inputs.index = self.name, self.inputs.index[chosen]
        smaller.targets = replace(smaller.targets, frame=self.y.iloc[chosen])
        return smaller

    def with_classes(self, wanted_by: str) -> Self:
        classed = copy.copy(self)
        classed.targets = self.targets.as_classes(wanted_by)
        if len(classed.classes) < 2:  # type: ignore[arg-type]
            raise InputError(f"{wanted_by} needs at least two classes, but the target has only one value.")
        return classed

    def check(self, question: Question, responses: Sequence[str], student: str, samples: int) -> None:
        self.splitter.require(samples)
        if scorers := self._scorers(question):
            layout = self.splitter.layout(samples, quota=self._quota(0, samples, question))
            scorers.rehearse(self._rows(False).draw(layout, self.rows, Stream(0), 0).test, responses, student)

    def notes_on(self, question: Question) -> list[str]:
        return self._scorers(question).notes if question.scorers else []

    def samplers(self, grid: Grid, demands: Demands, question: Question) -> Iterator[tuple[Array, Sampler]]:
        table, sizes, scorers = self._rows(demands.takes_matrix), grid.flat("samples"), self._scorers(question)
        features, has_classes = grid["features"].item(), self.classes is not None
        swapped = grid.flat("label_noise", 0.0)
        for where in distinct_combinations(sizes, swapped):
            samples = int(sizes[where[0]])
            quota = None if demands.draws_format == 1 else self._quota(demands.class_rows, samples, question)
            layout = self.splitter.layout(
                samples, question.tests_every_row or "rows" in question.include, quota, demands.draws_format == 1
            )
            yield where, TableSampler(table, layout, features, question, has_classes, scorers, float(swapped[where[0]]))

    def _rows(self, with_matrix: bool) -> TableRows:
        inputs = self.matrix if with_matrix else np.empty((self.rows, 0))
        return TableRows(inputs, self.labels, self.weights, self.splitter, self._by_difficulty, self._noise)

    @cached_property
    def _noise(self) -> Noise | None:
        """Blocks of many rows average the inputs away, and with them the harm that uneven noise does."""
        if self.rows > 8 * BLOCKS or not self._cheap_encoder:
            return None
        with one_thread(), np.errstate(all="ignore"):
            return Noise.of(self.matrix, self.labels, self.splitter.blocks(BLOCKS))

    @cached_property
    def _by_difficulty(self) -> Array:
        """It never depends on the student, so that all students get the same draws."""
        is_worth_it = self.rows > USUAL_TESTS and self._cheap_encoder
        return by_difficulty(self.matrix if is_worth_it else np.empty((self.rows, 0)), self.labels)

    def _quota(self, least: int, samples: int, question: Question) -> ClassQuota | None:
        """A scorer needs each class among the test rows, of which there may be only a fold."""
        if self.classes is None or not (least or question.scorers):
            return None
        if least * len(self.classes) > samples:
            raise InputError(
                f"samples={samples}, but the classifier needs {least} rows of each of the {len(self.classes)} "
                f"classes. Give samples >= {least * len(self.classes)}."
            )
        tests = int((1 - self.splitter.training_share) * self.rows) if question.scorers else samples
        return ClassQuota(self.targets.codes, least, min(samples, tests) if least else tests)

    def _scorers(self, question: Question) -> Any:
        if not question.scorers:
            return None
        from overparam.sources.table.scorers import Scorers

        return Scorers(question.scorers, self.inputs, self.targets)

    def one_draw(self, point: Mapping[str, Any], stream: Stream, tests: int) -> tuple[Draw, Array | float]:
        if (samples := point["samples"]) > self.rows:
            raise InputError(f"samples={samples}, but the table has {self.rows:,} rows. Give samples <= {self.rows:,}.")
        train, test = self.splitter.split_once(samples, stream.generator())
        table = TableRows(self.matrix, self.labels, self.weights, self.splitter, np.empty(0))
        return Draw([table.sample(train, to_train=True)], table.sample(test[:tests])), 0.0

    def describe(self) -> dict[str, Any]:
        targets = [str(name) for name in self.y.columns]
        roles = {name: True for name in ("times", "weights") if getattr(self, name) is not None}
        sizes = {"rows": self.rows, "inputs": self.inputs.columns}
        return {"name": self.name, **sizes, "target": targets, "scale": self.scale, **roles}

    def identity(self, features: Array) -> list[Any]:
        names = [self.kinds, None if self.classes is None else list(map(str, self.classes))]
        roles = [part for part in (self.times, self.weights) if part is not None]
        return [self.input_hashes, np.frombuffer(repr(names).encode(), "u1"), self.labels, self.splitter.groups, *roles]
