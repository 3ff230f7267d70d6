"""For the common families of estimators, a step towards more regularisation and a step towards less."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Step:
    """Values to try for one parameter, and how many fits of the model as it stands they cost together."""

    parameter: str
    values: list[Any]
    meaning: str
    cost: float = 1.0


def steps_for(parameters: Mapping[str, Any], kind: str) -> list[Step]:
    """`parameters` are an estimator's, with those of its parts, and `kind` is the name of its last step.

    A family is known by its parameters' names, which the boosting libraries share with scikit-learn.
    """
    owners = [name.rpartition("__")[0] for name in parameters]
    for owner in sorted(dict.fromkeys(reversed(owners)), key=lambda name: name == ""):  # the last step first
        prefix = f"{owner}__" if owner else ""
        own = {
            name.removeprefix(prefix): value for name, value in parameters.items() if name.rpartition("__")[0] == owner
        }
        if steps := list(_steps(own, kind)):
            return [Step(prefix + step.parameter, step.values, step.meaning, step.cost) for step in steps]
    return []


_MORE, _LESS = "more regularisation", "less regularisation"


def _steps(own: Mapping[str, Any], kind: str) -> Iterator[Step]:
    if "CatBoost" in kind:  # it lists only the parameters that have been set
        yield Step("depth", [max(1, (own.get("depth") or 6) - 2)], _MORE, 0.5)
        yield Step("depth", [(own.get("depth") or 6) + 2], _LESS, 3)
    elif "learning_rate" in own and {"max_depth", "n_estimators"} & set(own) and "hidden_layer_sizes" not in own:
        yield from _of_boosting(own)
    elif "min_samples_leaf" in own:
        yield from _of_trees(own)
    elif "n_neighbors" in own:
        yield Step("n_neighbors", [3 * own["n_neighbors"]], _MORE)
        if own["n_neighbors"] > 1:
            yield Step("n_neighbors", [-(-own["n_neighbors"] // 3)], _LESS)
    else:
        for name, stronger in (("C", 0.1), ("alpha", 10)):
            if isinstance(value := own.get(name), int | float) and 0 < value < float("inf"):
                yield Step(name, [_tidy(value * stronger), _tidy(value * stronger**2)], _MORE, 2)
                yield Step(name, [_tidy(value / stronger)], _LESS, 2)
                return


def _of_boosting(own: Mapping[str, Any]) -> Iterator[Step]:
    """Smaller trees or fewer of them; or three times as many. XGBoost's None stands for 100 trees of depth 6."""
    count = "max_iter" if "max_iter" in own else "n_estimators"
    trees, leaves = own[count] or 100, next((name for name in ("max_leaf_nodes", "num_leaves") if own.get(name)), None)
    if leaves:
        yield Step(leaves, [max(2, own[leaves] // 4)], _MORE, 0.5)
    elif "max_depth" in own and (depth := own["max_depth"] or 6) > 1:
        yield Step("max_depth", [depth // 2], _MORE, 0.5)
    yield Step(count, [max(1, trees // 3)], _MORE, 0.4)
    yield Step(count, [3 * trees], _LESS, 3)


def _of_trees(own: Mapping[str, Any]) -> Iterator[Step]:
    """A forest has averaged most of its variance away, so it gets a smaller step than one tree does."""
    leaf, is_forest = own["min_samples_leaf"], "n_estimators" in own
    if isinstance(leaf, int):
        yield Step(
            "min_samples_leaf", [5 * leaf] if is_forest else [5 * leaf, 20 * leaf], _MORE, 0.7 if is_forest else 1.4
        )
        if leaf > 1:
            yield Step("min_samples_leaf", [-(-leaf // 5)], _LESS, 1.3)
    if own.get("max_depth"):
        yield Step("max_depth", [own["max_depth"] + 3], _LESS, 1.3)
    if is_forest and own.get("max_features") in (1.0, None):
        yield Step("max_features", [0.33], _MORE, 0.5)


def _tidy(value: float) -> float:
    return float(f"{value:.3g}")
