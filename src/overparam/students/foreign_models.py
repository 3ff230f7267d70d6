"""Handling another library's model from outside: copying, seeding and naming it, and finding what it takes."""

import copy
import inspect
import random
import re
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from sklearn import base, get_config
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline

from overparam.numerics.threads import seeded_torch
from overparam.problem.streams import Stream

_GLOBAL_STREAMS = threading.Lock()

_THREAD_COUNTS = {"lightgbm": "n_jobs", "xgboost": "n_jobs", "catboost": "thread_count"}
"""These libraries take every core unless they are told otherwise, whatever limit the process has set."""


def fresh_copy(model: Any) -> Any:
    try:
        return base.clone(model, safe=False)
    except RuntimeError:  # its constructor changes its arguments, as CatBoost's does, which `clone` refuses
        return copy.deepcopy(model)


def own_parameters(model: Any) -> dict[str, Any]:
    return model.get_params() if hasattr(model, "get_params") else {}


def is_classifier(model: Any) -> bool:
    try:
        if base.is_classifier(model):
            return True
    except AttributeError:  # it has no tags
        pass
    return getattr(model, "_estimator_type", None) == "classifier" or (
        hasattr(model, "predict_proba") and not isinstance(model, base.RegressorMixin)
    )


def unseeded(model: Any) -> list[str]:
    """The names of its `random_state`s that are left at None."""
    return [name for name, value in own_parameters(model).items() if name.endswith("random_state") and value is None]


def keep_to_one_thread(model: Any) -> None:
    """Rounds already run side by side, one to a core. A count that the user has set stays, but not -1 for all cores."""
    for part in (model, *own_parameters(model).values()):
        name = _THREAD_COUNTS.get(type(part).__module__.partition(".")[0])
        if name and hasattr(part, "fit") and own_parameters(part).get(name) in (None, -1):
            part.set_params(**{name: 1})


def weights_argument(model: Any) -> str | None:
    """The keyword by which its `fit` takes the rows' weights, if it has one."""
    if "sample_weight" in inspect.signature(model.fit).parameters:
        return "sample_weight"
    if isinstance(model, Pipeline):
        step, last = model.steps[-1]
        inner = weights_argument(last)
        return inner and ("sample_weight" if get_config()["enable_metadata_routing"] else f"{step}__{inner}")
    if isinstance(model, TransformedTargetRegressor):
        return "sample_weight" if model.regressor is None else weights_argument(model.regressor)
    # A search hands its `fit`'s options on to its estimator. scikit-learn's other wrappers refuse them.
    is_search = hasattr(model, "return_train_score") and hasattr(model, "estimator")
    return weights_argument(model.estimator) if is_search or getattr(model, "hands_on_options", False) else None


def splits_by_group(model: Any) -> bool:
    """Whether it validates itself with a splitter such as GroupKFold, which needs the rows' groups."""
    return "Group" in type(getattr(model, "cv", None)).__name__


@contextmanager
def seeded(stream: Stream) -> Iterator[None]:
    """Parts with no `random_state` of their own, such as a shuffled KFold or a network, draw from global streams."""
    with _GLOBAL_STREAMS, ExitStack() as stack:
        if "torch" in sys.modules:
            stack.enter_context(seeded_torch(stream.integer(), None))
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_bit_generator, np.random.get_bit_generator())  # type: ignore[attr-defined]
        random.seed(stream.integer())
        np.random.set_bit_generator(np.random.MT19937(stream.integer()))  # type: ignore[attr-defined]
        yield


def name_of(model: Any) -> str:
    steps = [step for _, step in model.steps] if isinstance(model, Pipeline) else [model]
    return " → ".join(step if isinstance(step, str) else type(step).__name__ for step in steps)


def as_json(value: Any) -> Any:
    """`value` in a form that JSON can hold, with no memory address in it. Functions go by their code."""
    if isinstance(value, Mapping):
        return {str(name): as_json(item) for name, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [as_json(item) for item in value]
    if code := getattr(value, "__code__", None):
        return [code.co_code.hex(), as_json(code.co_consts), code.co_names]
    return re.sub(r" at 0x\w+", "", repr(value))
