"""Finding out what a foreign model can take, by fitting it to a few rows.

No library declares reliably whether its models take text, gaps or a given kind of label, but each raises an error when
it does not. Where there is nothing to choose, no trial is made.
"""

from collections.abc import Callable, Sequence

import numpy as np

from overparam.errors import FitError
from overparam.numerics import Array
from overparam.problem.rounds import Sample
from overparam.sources.table.inputs import Inputs
from overparam.sources.table.rare_classes import rare_classes
from overparam.sources.table.targets import Targets
from overparam.students.handover import Handover

_TRIAL_ROWS = (200, 5000)
"""A trial has few rows, to be quick. If every form fails, that may be why, so it is made again with more."""

_CLASS_ROWS = (1, 2, 3, 5, 10)
"""What a classifier may need of each class: one row; two for a covariance or a validation set; one for each fold."""


class Trial:
    """`fit` fits the model to a sample, and raises what the model raises. `samples` is the run's smallest size."""

    def __init__(
        self,
        fit: Callable[[Handover, Sample], None],
        student: str,
        inputs: Inputs,
        targets: Targets,
        trainable: Array,
        samples: int,
        is_classifier: bool,
    ) -> None:
        self._fit, self._student, self._labels, self._samples = fit, student, targets.labels, samples
        self._rows = np.random.default_rng(0).permutation(trainable)
        self._awkward = inputs.awkward_rows()
        self._codes = targets.codes if is_classifier else None

    def choose(self, handovers: Sequence[Handover]) -> tuple[Handover, int]:
        """The first of `handovers` that the model takes, and how many rows of each class it needs."""
        handover = handovers[0] if len(handovers) == 1 else self._first_taken(handovers)
        return handover, self._class_rows(handover)

    def _first_taken(self, handovers: Sequence[Handover]) -> Handover:
        for size in sorted({min(self._samples, size) for size in _TRIAL_ROWS}):
            sample, errors = self._sample(size, _CLASS_ROWS[-1]), []
            for handover in handovers:
                if (error := self._error(handover, sample)) is None:
                    return handover
                errors.append(error)
        first, last = (f"{type(error).__name__}: {error}".strip() for error in (errors[0], errors[-1]))
        changed = "" if first == last else f"\nWith {handovers[-1].changes}, it failed too: {last}"
        raise FitError(
            f"{self._student} could not be fitted to {sample.labels.shape[1]:,} rows, in a trial before the first "
            f"round: {first}{changed}"
        ) from errors[0]

    def _class_rows(self, handover: Handover) -> int:
        if self._codes is None:
            return 0
        counts = np.bincount(self._codes[self._rows], minlength=self._labels.shape[1])
        if not rare_classes(self._codes, _CLASS_ROWS[-1], self._samples).any():
            return 1
        rarest, size = int(np.argmin(np.where(counts > 0, counts, np.inf))), min(self._samples, _TRIAL_ROWS[0])
        for least in _CLASS_ROWS:
            if self._error(handover, self._sample(size, _CLASS_ROWS[-1], (rarest, least))) is None:
                return least
        return 1  # something else is wrong, which the first round will report

    def _sample(self, size: int, of_each_class: int, only: tuple[int, int] | None = None) -> Sample:
        """About `size` rows, with the awkward ones and some of each class. `only` is a class and its number of rows."""
        needed = self._awkward
        if self._codes is not None:
            codes = self._codes[self._rows]
            needed = np.concatenate([needed, *(self._rows[codes == code][:of_each_class] for code in np.unique(codes))])
        rows = np.concatenate([needed, self._rows[: 2 * size]])
        rows = rows[np.sort(np.unique(rows, return_index=True)[1])]
        if only and self._codes is not None:
            is_of_class = self._codes[rows] == only[0]
            rows = rows[~is_of_class | (np.cumsum(is_of_class) <= only[1])]
        rows = np.sort(rows[: max(size, len(needed))])
        # Ten groups, for a model that validates itself by group.
        return Sample(np.empty((len(rows), 0)), self._labels[rows].T, rows, groups=np.arange(len(rows)) % 10)

    def _error(self, handover: Handover, sample: Sample) -> Exception | None:
        try:
            self._fit(handover, sample)
        except Exception as error:  # each library has errors of its own
            return error
        return None
