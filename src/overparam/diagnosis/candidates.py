"""The changes that are worth trying on a model, and the other families that it is set beside."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from overparam.diagnosis.regularisation import steps_for
from overparam.experiments.planning import Entry
from overparam.problem.grid import swept_values
from overparam.sources.table.data import Data
from overparam.students.ensemble import Bagged
from overparam.students.ridge import USUAL_WIDTH, Linear, RandomFeatures

_WIDTH_ON_MANY_ROWS, _MANY_ROWS = 512, 5000  # a fit's cost is rows × width², which this keeps near a second
_WIDEST = 4096  # that is tried

_MEMBERS = 10  # which remove nine tenths of what bagging can
_WORTH_BAGGING = 0.2
"""Bagging removes only variance, seldom over half of it, and costs ten fits. So it is tried from this share up."""


@dataclass(frozen=True)
class Candidate:
    """A change to try. If its entry has a sweep, `parameter` names it, and the best value is taken.

    Attributes:
        action: In words. With a sweep, this and the next two have {} for the value.
        code, option: What does it, in Python and on the command line.
        cost: About how many fits of the model as it stands one fit of it takes.
    """

    action: str
    entry: Entry
    code: str
    option: str = ""
    cost: float = 1.0
    parameter: str | None = None


def families(data: Data, samples: int, loss: str, beside_linear: bool = False) -> dict[str, Candidate]:
    """A linear model, gradient boosting and random features, as far as they can take the table and give the loss."""
    from sklearn import ensemble

    from overparam.students.estimator import Estimator
    from overparam.students.scaled import logistic_regression

    if not data.can_be_encoded:
        return {}
    has_classes = data.classes is not None
    boosting = ensemble.HistGradientBoostingClassifier() if has_classes else ensemble.HistGradientBoostingRegressor()
    linear = Candidate(
        "a linear model",
        Entry(Linear(), samples, ridge="best"),
        "model = make_pipeline(StandardScaler(), RidgeCV())",
        "--student linear --ridge best",
        0.2,
    )
    if has_classes:
        code = "model = make_pipeline(StandardScaler(), LogisticRegression())"
        linear = Candidate(
            "a linear model",
            Entry(Estimator(logistic_regression(), takes_text=False), samples),
            code,
            "--student logistic",
            0.3,
        )
    found = {
        "linear": linear,
        "boosting": Candidate(
            "gradient boosting",
            Entry(Estimator(boosting), samples),
            f"model = {boosting!r}",
            "--student gradient-boosting",
        ),
    }
    if loss == "squared":  # least squares gives no probabilities
        width = _WIDTH_ON_MANY_ROWS if samples > _MANY_ROWS else min(4 * samples, USUAL_WIDTH)
        kind = "wider" if beside_linear and width > data.features else "nonlinear"
        action = f"a {kind} model ({width:,} random ReLU features, at their best ridge)"
        code = f"model = make_pipeline(StandardScaler(), RandomFeaturesRegressor(width={width}))"
        entry = Entry(RandomFeatures(), samples, width=width, ridge="best")
        found["features"] = Candidate(action, entry, code, f"--student random-features --width {width}", 1.5)
    return found


def candidates_for(
    entry: Entry, data: Data, loss: str, params: Mapping[str, Any], variance_share: float, tried: Mapping[str, Any]
) -> Iterator[Candidate]:
    """Those most worth their cost first. The user's `params` take the place of the usual ones.

    `tried` names the families that have been measured already.
    """
    student: Any = entry.student
    for name, values in params.items():
        listed = swept_values(values)
        yield _sweep(entry, name, listed, "", len(listed))
    if "params" in student.takes and not params:
        for step in steps_for(student.member.own_parameters, student.member.kind):
            yield _sweep(entry, step.parameter, step.values, step.meaning, step.cost)
    if student.member.layers_for_theory:
        yield from _of_built_in(entry)
    for name, family in families(data, entry.samples, loss, student.width_counts_columns).items():
        if name not in (student.family, *tried) and (name != "features" or student.width_counts_columns):
            yield family
    is_single = "params" in student.takes and student.member is student and "bootstrap" not in student.own_parameters
    if is_single and variance_share >= _WORTH_BAGGING:
        code = (
            f"model = Bagging{'Classifier' if student.is_classifier else 'Regressor'}(model, n_estimators={_MEMBERS})"
        )
        yield Candidate(
            f"bagging {_MEMBERS} fits", replace(entry, student=Bagged(student, _MEMBERS)), code, cost=_MEMBERS
        )


def _sweep(entry: Entry, name: str, values: list[Any], meaning: str, cost: float) -> Candidate:
    notes = [meaning] * bool(meaning) + [f"the best of {len(values)} tried"] * (len(values) > 1)
    action = f"setting {name} = {{}}" + (f" ({'; '.join(notes)})" if notes else "")
    swept = replace(entry, student=entry.student.sweeping({name: values}))
    return Candidate(action, swept, f"model.set_params({name}={{}})", f"--param {name}={{}}", cost, name)


def _of_built_in(entry: Entry) -> Iterator[Candidate]:
    if entry.ridge != "best":
        yield Candidate("the best ridge", replace(entry, ridge="best"), 'ridge="best"', "--ridge best", 2)
    if (
        entry.width
        and not entry.student.width_counts_columns
        and (width := 4 * entry.width) <= (_WIDEST if entry.samples <= _MANY_ROWS // 2 else USUAL_WIDTH)
    ):
        action = f"a model four times as wide ({width:,})"
        yield Candidate(action, replace(entry, width=width), f"width={width}", f"--width {width}", 6)
