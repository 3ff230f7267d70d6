"""Any regressor, classifier or pipeline with scikit-learn's `fit` and `predict`, as a student."""

import copy
import inspect
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from numbers import Real
from typing import Any, Self

import numpy as np
import xarray as xr
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator
from sklearn.exceptions import DataConversionWarning

from overparam.errors import FitError, InputError, unknown
from overparam.numerics import Array
from overparam.numerics.threads import one_thread
from overparam.problem.grid import Grid, is_sweep, swept_values
from overparam.problem.rounds import Outcome, Sample
from overparam.problem.streams import Stream
from overparam.sources.source import Demands, Source
from overparam.students import foreign_models
from overparam.students.foreign_models import as_json, fresh_copy, own_parameters
from overparam.students.handover import Handover, label_forms
from overparam.students.trained import Job, TrainedStudent
from overparam.students.trial import Trial


@dataclass(frozen=True)
class _Setting:
    """The model at one point of the grid, and the names of its `random_state`s that each fit is to set."""

    model: Any
    unseeded: list[str]


class Estimator(TrainedStudent):
    """Each fit gets a fresh copy of `model`. `params` holds the values to sweep for its own parameters.

    A `random_state` left at None gets a new seed for every fit, so the model's own randomness counts as variance.
    Without `takes_text`, categories are always encoded, even if their names could be read as numbers.
    """

    takes = ("params",)
    has_random_weights = takes_matrix = runs_on_device = False

    def __init__(self, model: Any, params: Mapping[str, Any] | None = None, takes_text: bool = True) -> None:
        super().__init__(intercept=False)
        if isinstance(model, type):
            raise InputError(f"student is the class {model.__name__}. Give an instance: {model.__name__}().")
        if params is not None and not isinstance(params, Mapping):
            raise InputError(
                "params must map the estimator's parameters to their values, such as {'max_depth': [2, 4]}."
            )
        self.model, self.params, self._takes_text = fresh_copy(model), dict(params or {}), takes_text
        self._configuration = get_config()  # a worker process would start from scikit-learn's defaults
        self._variants = [self._with(values).model for values in self._different_in_kind()]
        self.is_classifier = foreign_models.is_classifier(self._variants[0])
        self._handover, self._class_rows = Handover(self.is_classifier), 0

    def sweeping(self, params: Mapping[str, Any] | None) -> "Estimator":
        """The same model, with these values to sweep as well."""
        if params is None:
            return self
        return Estimator(
            self.model, {**self.params, **params} if isinstance(params, Mapping) else params, self._takes_text
        )

    def has_parameter(self, name: str) -> bool:
        """CatBoost lists only the parameters that have been set, so its constructor is asked too."""
        return name in own_parameters(self.model) or name in inspect.signature(type(self.model)).parameters

    @property
    def own_parameters(self) -> dict[str, Any]:
        """With any that `params` fixes."""
        return own_parameters(self._variants[0])

    @property
    def family(self) -> str:
        last = self.kind.rpartition(" ")[2]
        if re.search("HistGradientBoosting|LGBM|XGB|CatBoost", last):
            return "boosting"
        return "linear" if re.search("^(Scaled)?(Ridge(CV)?$|Logistic)", last) else ""

    def _different_in_kind(self) -> list[dict[str, Any]]:
        """Values of `params` that cover every choice among things that are not numbers, such as a pipeline's steps."""
        swept = {name: swept_values(values) for name, values in self.params.items()}
        for name, values in swept.items():
            if not values:
                raise InputError(f"params[{name!r}] must hold at least one value, and each only once.")
        first = {name: values[0] for name, values in swept.items()}
        others = [{name: value} for name, values in swept.items() for value in values[1:] if hasattr(value, "fit")]
        return [first, *(first | other for other in others)]

    def _with(self, values: Mapping[str, Any]) -> _Setting:
        model = fresh_copy(self.model)
        if values:
            try:
                model.set_params(**{name: fresh_copy(value) for name, value in values.items()})
            except (AttributeError, TypeError, ValueError) as error:
                known = own_parameters(self.model)
                if strangers := [name for name in values if name not in known]:
                    raise unknown("params", strangers[0], known) from error
                raise InputError(f"{self!r} does not take params={dict(values)!r}: {error}") from error
        foreign_models.keep_to_one_thread(model)
        return _Setting(model, foreign_models.unseeded(model))

    def prepared(self, source: Source) -> Self:
        bound = copy.copy(self)
        bound._handover = Handover(self.is_classifier, *source.own_table or ())
        return bound

    def tried(self, source: Source, samples: int) -> Self:
        """Finds the first form of the inputs and the labels that the model takes, and what it needs of a rare class."""
        inputs, targets = self._handover.inputs, self._handover.targets
        if inputs is None or targets is None:
            return self
        forms = inputs.forms()
        if not self._takes_text and inputs.kinds.keys() - {"numbers"}:
            forms = [form for form in forms if not form.keeps_text]
        handovers = [
            replace(self._handover, form=form, labels=labels)
            for form, labels in product(forms, label_forms(targets, self.is_classifier))
        ]

        def fit(handover: Handover, sample: Sample) -> None:
            with warnings.catch_warnings(action="ignore"), one_thread():
                for model in self._variants:
                    self._fit(handover, _Setting(model, []), Stream(0), sample, sample)

        bound = copy.copy(self)
        trial = Trial(fit, repr(self), inputs, targets, source.trainable_rows, samples, self.is_classifier)
        bound._handover, bound._class_rows = trial.choose(handovers)
        bound.notes = [f"{self!r} is given {changes}." for changes in [bound._handover.changes] if changes]
        if source.has_weights and not all(map(foreign_models.weights_argument, self._variants)):
            bound.notes.append(f"{self!r} takes no sample_weight, so the weights count in its errors but not its fits.")
        return bound

    @property
    def responses(self) -> tuple[str, ...]:
        if not self.is_classifier:
            return super().responses
        names = ("predict_proba", "decision_function")
        return tuple(name for name in names if all(hasattr(model, name) for model in self._variants))

    def axes(self, features: xr.DataArray, width: Any, ridge: Any, whole: bool) -> dict[str, xr.DataArray]:
        """A coordinate for each parameter: its values if they are all numbers, else their text."""
        if width is not None or np.ndim(ridge) or ridge != 0:
            raise InputError(
                f"{self!r} has no width or ridge here. Sweep its own parameters: params={{'name': [...]}}."
            )
        return parameter_axes(self.params)

    def settings(self, grid: Grid, points: Array) -> list[_Setting]:
        def values_at(point: int) -> dict[str, Any]:
            place = dict(zip(grid.sizes, np.unravel_index(point, grid.shape), strict=True))
            return {name: swept_values(values)[place.get(f"param_{name}", 0)] for name, values in self.params.items()}

        return [self._with(values_at(point)) for point in points]

    def demands(self, source: Source, grid: Grid) -> Demands:
        return replace(super().demands(source, grid), class_rows=self._class_rows)

    def train(self, jobs: Sequence[Job]) -> list[Outcome]:
        try:
            return [self._fit(self._handover, job.setting, job.own, job.train, job.test) for job in jobs]
        except Exception as error:
            rows = jobs[0].train.labels.shape[1]
            raise FitError(f"{self!r} could not be fitted to {rows:,} rows: {type(error).__name__}: {error}") from error

    def _fit(self, handover: Handover, setting: _Setting, stream: Stream, train: Sample, test: Sample) -> Outcome:
        model = fresh_copy(setting.model)
        if setting.unseeded:
            model.set_params(**{name: (stream / name).integer() for name in setting.unseeded})
        with foreign_models.seeded(stream), config_context(**self._configuration), warnings.catch_warnings():
            warnings.simplefilter("ignore", DataConversionWarning)  # a column of labels, at every fit
            return handover.fit(model, train, test)

    @property
    def kind(self) -> str:
        return foreign_models.name_of(self.model)

    def describe(self) -> dict[str, Any]:
        is_scikit_learns = isinstance(self.model, BaseEstimator)
        return {"estimator": " ".join(as_json(self.model).split()) if is_scikit_learns else self.kind}

    def identity(self) -> Any:
        own = self.model.get_params() if hasattr(self.model, "get_params") else vars(self.model)
        return as_json({**own, "swept": self.params})

    def __repr__(self) -> str:
        return self.kind


def parameter_axes(params: Mapping[str, Any]) -> dict[str, xr.DataArray]:
    axes = {}
    for name, values in params.items():
        listed = swept_values(values)
        numeric = all(isinstance(value, Real) and not isinstance(value, bool) for value in listed)
        labels = listed if numeric else [str(value) for value in listed]
        if len(set(labels)) < len(labels):
            raise InputError(f"params[{name!r}] must hold at least one value, and each only once.")
        axes[f"param_{name}"] = (
            xr.DataArray(labels, dims=f"param_{name}") if is_sweep(values) else xr.DataArray(labels[0])
        )
    return axes
