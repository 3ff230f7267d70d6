"""Any scikit-learn regressor, classifier or pipeline as a student."""

import copy
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from overparam.errors import InputError, unknown
from overparam.numerics import Array
from overparam.problem.data import Data
from overparam.problem.encoding import Encoder
from overparam.problem.grid import is_sweep
from overparam.problem.training import Job, Outcome, TrainedStudent

_GLOBAL_STREAM = threading.Lock()


class Foreign(TrainedStudent):
    """Each fit gets a fresh copy of `estimator`. `params` holds the values to sweep for its own parameters.

    A `random_state` left at None gets a new seed for every fit, so the estimator's own randomness counts as variance.
    """

    has_random_weights = False

    def __init__(self, estimator: Any, params: Mapping[str, Any] | None) -> None:
        super().__init__(intercept=False)
        if isinstance(estimator, type):
            raise InputError(f"student is the class {estimator.__name__}. Give an instance: {estimator.__name__}().")
        self._estimator = clone(estimator, safe=False)
        self._is_sklearn = isinstance(estimator, BaseEstimator)
        own = estimator.get_params() if hasattr(estimator, "get_params") else {}
        if params is not None and not isinstance(params, Mapping):
            raise InputError(
                "params must map the estimator's parameters to their values, such as {'max_depth': [2, 4]}."
            )
        self.params = dict(params or {})
        for name in set(self.params) - set(own):
            raise unknown("params", name, own)
        self._unseeded = [name for name, value in own.items() if name.endswith("random_state") and value is None]
        self._classifies = self._is_sklearn and is_classifier(estimator)
        self._data: Data | None = None

    def prepared(self, source: Any) -> "Foreign":
        if self._classifies and getattr(source, "classes", None) is None:
            raise InputError(
                f"{self!r} is a classifier, but the target is numeric. Use a regressor, or give the target as text "
                "or categories."
            )
        bound = copy.copy(self)
        bound._data = source if isinstance(source, Data) else None
        return bound

    def axes(self) -> dict[str, xr.DataArray]:
        """A coordinate for each parameter: its values if they are all numbers, else their text."""
        axes = {}
        for name, values in self.params.items():
            swept = is_sweep(values)
            listed = list(values) if swept else [values]
            numeric = all(isinstance(value, Real) and not isinstance(value, bool) for value in listed)
            labels = listed if numeric else [str(value) for value in listed]
            if not labels or len(set(labels)) < len(labels):
                raise InputError(f"params[{name!r}] must hold at least one value, and each only once.")
            axes[f"param_{name}"] = xr.DataArray(labels, dims=f"param_{name}") if swept else xr.DataArray(labels[0])
        return axes

    def setting(self, place: Mapping[str, int]) -> dict[str, Any]:
        """The parameters at the point that has these positions along the grid's dimensions."""
        return {
            name: list(values)[place[f"param_{name}"]] if is_sweep(values) else values
            for name, values in self.params.items()
        }

    def train(self, jobs: Sequence[Job]) -> list[Outcome]:
        try:
            return [self._train(job) for job in jobs]
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{self!r} could not be fitted to {len(jobs[0].train.inputs):,} rows: {error}") from error

    def _train(self, job: Job) -> Outcome:
        (train, test), labels = self._inputs(job), job.train.labels
        with _seeded(job.own.integer()):
            if self._classifies:
                model = self._fitted(job, train, labels.argmax(axis=0))
                return Outcome(_class_scores(model, train, len(labels)), _class_scores(model, test, len(labels)))
            if len(labels) > 1 and self._is_sklearn and get_tags(self._estimator).target_tags.multi_output:
                models = [self._fitted(job, train, labels.T.copy())]
            else:
                models = [self._fitted(job, train, column.copy()) for column in labels]
            fitted, predictions = (
                np.vstack([np.asarray(model.predict(inputs), float).reshape(len(inputs), -1).T for model in models])
                for inputs in (train, test)
            )
        if fitted.shape != labels.shape or not np.isfinite(predictions).all():
            raise InputError("it must predict one finite number for each row and output, but did not.")
        return Outcome(fitted, predictions)

    def _inputs(self, job: Job) -> tuple[Any, Any]:
        """The user's own rows; for a bare estimator, encoded by the training set if they hold text or gaps."""
        if self._data is None:
            return job.train.inputs, job.test.inputs
        train, test = (self._data.X.iloc[sample.rows] for sample in (job.train, job.test))
        if not self._data.is_numeric and not self._takes_raw_inputs():
            encoder = Encoder(train, "none")
            return encoder.matrix, encoder.transform(test)
        return (train.to_numpy(copy=True), test.to_numpy(copy=True)) if self._data.from_array else (train, test)

    def _takes_raw_inputs(self) -> bool:
        """A pipeline, also inside a search or another wrapper, does its own encoding."""
        parts = self._estimator.get_params().values() if self._is_sklearn else ()
        return any(isinstance(part, Pipeline) for part in (self._estimator, *parts))

    def _fitted(self, job: Job, inputs: Any, labels: Array) -> Any:
        model = clone(self._estimator, safe=False)
        # A swept step brings parameters of its own, so what has no seed is found after the sweep is applied.
        if job.setting:
            model.set_params(**{name: clone(value, safe=False) for name, value in job.setting.items()})
        own = model.get_params() if job.setting else dict.fromkeys(self._unseeded)
        if unseeded := [name for name, value in own.items() if name.endswith("random_state") and value is None]:
            model.set_params(**{name: (job.own / name).integer() for name in unseeded})
        model.fit(inputs.copy(), labels)
        return model

    @property
    def kind(self) -> str:
        steps = (
            [step for _, step in self._estimator.steps] if isinstance(self._estimator, Pipeline) else [self._estimator]
        )
        return " → ".join(step if isinstance(step, str) else type(step).__name__ for step in steps)

    def describe(self) -> dict[str, Any]:
        return {"estimator": " ".join(_plain(self._estimator).split()) if self._is_sklearn else self.kind}

    def identity(self) -> Any:
        """Every parameter, and the table as it was given. Functions go by their name and their code."""
        own = self._estimator.get_params() if hasattr(self._estimator, "get_params") else vars(self._estimator)
        table = None if self._data is None else int(pd.util.hash_pandas_object(self._data.X, index=False).sum())
        return [_plain({**own, "swept": self.params}), table]

    def __repr__(self) -> str:
        return self.kind


def _plain(value: Any) -> Any:
    """`value` in a form that JSON can hold, with no memory address in it."""
    if isinstance(value, Mapping):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(item) for item in value]
    if code := getattr(value, "__code__", None):
        return [code.co_code.hex(), _plain(code.co_consts), code.co_names]
    return re.sub(r" at 0x\w+", "", repr(value))


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Parts with no `random_state` of their own, such as a shuffled KFold, draw from NumPy's global stream."""
    with _GLOBAL_STREAM:
        before = np.random.get_bit_generator()  # type: ignore[attr-defined]
        np.random.set_bit_generator(np.random.MT19937(seed))  # type: ignore[attr-defined]
        try:
            yield
        finally:
            np.random.set_bit_generator(before)  # type: ignore[attr-defined]


def _class_scores(model: Any, inputs: Any, classes: int) -> Array:
    """Probabilities (classes, rows), or one-hot predictions from a classifier that has none."""
    if not hasattr(model, "predict_proba"):
        return np.eye(classes)[model.predict(inputs)].T
    return (model.predict_proba(inputs) @ np.eye(classes)[model.classes_]).T
