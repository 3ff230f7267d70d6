"""One fit of a foreign model: its rows and labels handed over in a form that it takes, and its answers read back."""

from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np
import pandas as pd

from overparam.numerics import Array
from overparam.problem.rounds import Outcome, Sample
from overparam.sources.table.forms import Convert, Form
from overparam.sources.table.inputs import Inputs
from overparam.sources.table.replay import RESPONSES, Replay
from overparam.sources.table.targets import Targets
from overparam.students.foreign_models import fresh_copy, splits_by_group, weights_argument


class Labels(Enum):
    """The forms in which a model can be given its labels. Each value says in words what is changed."""

    OWN = ""
    CLASS_NUMBERS = "the classes numbered from 0"
    ONE_HOT = "the classes as columns of 0 and 1"
    BY_COLUMN = "one column of labels at a time"


def label_forms(targets: Targets, is_classifier: bool) -> list[Labels]:
    """From the least changed to the most."""
    if is_classifier:
        assert targets.classes is not None
        is_numbered = targets.classes.dtype.kind in "iu" and np.array_equal(
            targets.classes, range(len(targets.classes))
        )
        return [Labels.OWN] if is_numbered else [Labels.OWN, Labels.CLASS_NUMBERS]
    if targets.classes is not None:
        return [Labels.ONE_HOT, Labels.BY_COLUMN]
    return [Labels.OWN] if targets.own.ndim == 1 else [Labels.OWN, Labels.BY_COLUMN]


@dataclass(frozen=True)
class Handover:
    """How a model is given its rows. On a teacher there are no `inputs` and `targets`, and it gets a draw's arrays."""

    is_classifier: bool
    inputs: Inputs | None = None
    targets: Targets | None = None
    form: Form = Form()  # noqa: RUF009  (it holds nothing)
    labels: Labels = Labels.BY_COLUMN

    @property
    def changes(self) -> str:
        return ", and ".join(filter(None, [self.form.change, self.labels.value if self.targets else ""]))

    def fit(self, model: Any, train: Sample, test: Sample) -> Outcome:
        """Fit `model`, which is a fresh copy, and ask it about both samples."""
        fitted = self._fitted(model, train)
        on_train, on_test = (Replay(fitted, self._rows(sample), {}, fitted.classes) for sample in (train, test))
        if self.is_classifier:
            return self._of_classifier(on_train, on_test, len(train.labels))
        values = [np.asarray(one.predict(one.X), float) for one in (on_train, on_test)]
        for predicted, sample in zip(values, (train, test), strict=True):
            if predicted.size != sample.labels.size or not np.isfinite(predicted).all():
                raise ValueError("it must predict one finite number for each row and output, but did not")
        on_its_rows, on_new_rows = (part.reshape(len(part), -1).T for part in values)
        scores_classes = self.targets is not None and self.targets.classes is not None
        return Outcome(on_its_rows, on_new_rows, model=None if scores_classes else on_test)

    def _rows(self, sample: Sample) -> Any:
        """A copy, since a model may spoil what it is given."""
        return sample.inputs.copy() if self.inputs is None or sample.rows is None else self.inputs.take(sample.rows)

    def _fitted(self, model: Any, train: Sample) -> "FittedModel":
        convert, options = self.form.fitted(self._rows(train) if self.form.learns else None), {}
        if train.weights is not None and (argument := weights_argument(model)):
            options[argument] = train.weights.copy()
        if train.groups is not None and splits_by_group(model):
            options["groups"] = train.groups
        classes = None
        if self.targets is None and self.is_classifier:  # a teacher's signs
            problems = [train.labels.argmax(axis=0)]
        elif self.labels is Labels.BY_COLUMN or self.targets is None or train.rows is None:
            problems = [column.copy() for column in train.labels]
        elif self.labels is Labels.ONE_HOT:
            problems = [train.labels.T.copy()]
        elif self.labels is Labels.CLASS_NUMBERS:
            present, numbers = np.unique(train.labels.argmax(axis=0), return_inverse=True)
            problems, classes = [numbers], self.targets.classes[present]  # type: ignore[index]
        else:
            swapped = self.targets.rows_of_classes(train.labels.argmax(axis=0)) if train.has_swapped_labels else None
            problems = [self.targets.take(train.rows if swapped is None else swapped)]
        models = [model, *(fresh_copy(model) for _ in problems[1:])]
        for one, labels in zip(models, problems, strict=True):
            one.fit(convert(self._rows(train)), labels, **options)
        if self.is_classifier and classes is None:
            classes = np.asarray(model.classes_ if hasattr(model, "classes_") else np.unique(problems[0]))
        return FittedModel(models, convert, classes, decodes=self.labels is Labels.CLASS_NUMBERS)

    def _of_classifier(self, on_train: Replay, on_test: Replay, count: int) -> Outcome:
        """It is scored by its probabilities or, if it has none, by its choices as if it were sure of them."""
        decisions = self._codes(on_test.predict(on_test.X))
        if not hasattr(on_test, "predict_proba"):
            chosen = self._codes(on_train.predict(on_train.X))
            return Outcome(np.eye(count)[chosen].T, np.eye(count)[decisions].T, decisions=decisions, model=on_test)
        given = [one.predict_proba(one.X) for one in (on_train, on_test)]
        if not all(np.isfinite(part).all() for part in given):
            raise ValueError("its probabilities are not all finite")
        # A network has an output for every class, whichever it was shown.
        spread = np.eye(count) if given[0].shape[1] == count > len(on_test.classes_) else None
        spread = np.eye(count)[self._codes(on_test.classes_)] if spread is None else spread
        least = float(np.finfo(np.result_type(given[1], np.float32)).eps)
        return Outcome((given[0] @ spread).T, (given[1] @ spread).T, {}, decisions, least, on_test)

    def _codes(self, labels: Array) -> Array:
        """The place of each label among the table's classes, or a teacher's."""
        known = pd.Index([0, 1] if self.targets is None else self.targets.classes, dtype=object)
        codes = known.get_indexer(pd.Index(labels, dtype=object))
        if np.any(codes < 0):
            raise ValueError(f"it predicted {labels[codes < 0][0]!r}, which is none of the classes")
        return codes


class FittedModel:
    """A fitted model, or one for each column of labels, that takes the user's own rows and gives their own labels."""

    def __init__(self, models: list[Any], convert: Convert, classes: Array | None, decodes: bool) -> None:
        self._models, self._convert, self.classes, self._decodes = models, convert, classes, decodes

    def predict(self, X: Any) -> Array:
        rows = self._convert(X)
        answers = [np.asarray(model.predict(rows)) for model in self._models]
        if self.classes is None:
            return answers[0] if len(answers) == 1 else np.column_stack(answers)
        return self.classes[answers[0].ravel().astype(int)] if self._decodes else answers[0].ravel()

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._models[0], name)
        if name in (*RESPONSES, "score"):
            return lambda X, *rest, **options: found(self._convert(X), *rest, **options)
        return found
