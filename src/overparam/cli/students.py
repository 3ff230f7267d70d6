"""From the words after `--student` and `--param` to students."""

import ast
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from overparam.cli.options import StudentOptions
from overparam.cli.parsing import refuse_given, values
from overparam.errors import InputError, unknown
from overparam.sources.source import Source
from overparam.sources.table.data import Data
from overparam.students.arguments import as_student
from overparam.students.ensemble import Ensemble
from overparam.students.kernel import Kernel
from overparam.students.ridge import Linear, NeuralTangent, RandomFeatures
from overparam.students.student import Student

_BUILT_IN: dict[str, tuple[Any, tuple[str, ...]]] = {
    "random-features": (RandomFeatures, ("activation", "gaussian_equivalent", "intercept")),
    "linear": (Linear, ("intercept",)),
    "neural-tangent": (NeuralTangent, ("activation", "layers", "intercept")),
    "kernel": (Kernel, ("kernel", "length", "intercept")),
}
"""Each one's class, and the options that it takes."""


def make_students(
    names: Sequence[str], options: StudentOptions, source: Source, loss: str | None = None, sweeps_ridge: bool = False
) -> list[Student]:
    """Each takes those of the `options` that it has. One that none of them has is a mistake."""
    plain = [name if ":" in name else name.lower().replace("_", "-") for name in names]
    if loss == "log" and not sweeps_ridge:  # the linear model of that loss, which chooses its own
        plain = ["logistic" if name == "linear" else name for name in plain]
    taken = [option for name in plain for option in _BUILT_IN.get(name, (None, ("param",)))[1]]
    refuse_given(
        options, f"has no meaning for --student {' or '.join(names)}.", allowed=("student", "members", "share", *taken)
    )
    students = [_imported(name) if ":" in name else _named(name, options, source, loss) for name in plain]
    if options.members is None and options.share is None:
        return students
    if options.members is None:
        raise InputError("--share is each member's share of the rows, so it needs --members.")
    return [Ensemble(student, options.members, 1 if options.share is None else options.share) for student in students]


def _named(name: str, options: StudentOptions, source: Source, loss: str | None) -> Student:
    if name in _BUILT_IN:
        kind, arguments = _BUILT_IN[name]
        given = {key: value for key in arguments if (value := getattr(options, key)) is not None}
        return kind(**given, **({"loss": loss} if loss and kind in (Linear, RandomFeatures) else {}))
    from overparam.cli.estimators import ESTIMATORS, TAKES_CATEGORIES
    from overparam.students.estimator import Estimator

    if name not in ESTIMATORS:
        raise unknown("student", name, [*_BUILT_IN, *ESTIMATORS, "my_module:model"])
    regressor, classifier = ESTIMATORS[name]
    model = classifier if regressor is None or _has_classes(source) else regressor
    return Estimator(model, takes_text=name in TAKES_CATEGORIES)


def _has_classes(source: Source) -> bool:
    if not isinstance(source, Data):
        return source.has_signs
    return source.classes is not None or source.has_only_zero_and_one


def _imported(name: str) -> Student:
    """`module:attribute` or `file.py:attribute`: a model, or a class or function that makes one from no arguments."""
    place, _, attribute = name.rpartition(":")
    folder, module = (Path(place).parent, Path(place).stem) if place.endswith(".py") else (Path(), place)
    sys.path.insert(0, str(folder.resolve()))  # as `python -m` does. Worker processes inherit it.
    try:
        model = import_module(module)
        for part in attribute.split("."):
            model = getattr(model, part)
        if isinstance(model, type) or (callable(model) and not hasattr(model, "fit")):
            model = model()
    except Exception as error:  # it is the user's code
        raise InputError(f"--student {name} could not be loaded: {type(error).__name__}: {error}") from error
    return as_student(model)


def parse_params(given: list[str] | None, option: str = "--param") -> dict[str, Any] | None:
    """`name=value`, `name=first,second` or `name=start:stop:count`. A value is a Python literal if it can be."""
    params = {}
    for setting in given or []:
        name, equals, text = setting.partition("=")
        if not (name and equals and text):
            raise InputError(f"{option} {setting!r} is not understood. Give name=value, or name=first,second.")
        if ":" in text:
            found = values(f"param {name}", text, whole=text.replace(":", "").isdecimal())
        else:
            found = list(map(_literal, text.split(",")))
        params[name.strip()] = found[0] if isinstance(found, list) and len(found) == 1 else found
    return params or None


def _literal(word: str) -> Any:
    try:
        return ast.literal_eval(word.strip())
    except (SyntaxError, ValueError):
        return word.strip()
