"""Whether a report's numbers and advice hold on real tables, and what it costs.

`OVERPARAM_TABLES` names a folder of tables. A file `targets.json` in it, or the file that `OVERPARAM_TARGETS` names,
maps each one's name to the arguments of `Data.read`, such as {"housing.csv": {"target": "median_house_value"}}.
"""

import json
import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.optimize import curve_fit
from sklearn import ensemble, linear_model, neighbors, tree
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, learning_curve
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import overparam as op
from benchmarks.harness import case, compare, report, synthetic_table, timed
from overparam.estimators import RandomFeaturesRegressor

MOST_ROWS = 12_000  # of each table, to keep the plain refits within minutes
MULTIPLES = np.array([2, 4, 8])

MODELS = {  # a regressor and a classifier
    "gradient boosting": (ensemble.HistGradientBoostingRegressor(), ensemble.HistGradientBoostingClassifier()),
    "extra trees": (ensemble.ExtraTreesRegressor(20), ensemble.ExtraTreesClassifier(20)),
    "a tree of depth 8": (tree.DecisionTreeRegressor(max_depth=8), tree.DecisionTreeClassifier(max_depth=8)),
    "10 neighbours": (neighbors.KNeighborsRegressor(10), neighbors.KNeighborsClassifier(10)),
    "linear": (linear_model.Ridge(), linear_model.LogisticRegression(max_iter=1000)),
}


def _tables():
    """Each as one matrix, which plain scikit-learn can take, with its labels and its groups of copies."""
    if not (folder := os.environ.get("OVERPARAM_TABLES")):
        report("set OVERPARAM_TABLES to a folder of tables", "not measured")
        return
    for name, options in json.loads(
        Path(os.environ.get("OVERPARAM_TARGETS", Path(folder) / "targets.json")).read_text()
    ).items():
        data = op.Data.read(Path(folder) / name, **options)
        rows = np.random.default_rng(0).permutation(data.rows)[:MOST_ROWS]
        y = data.labels[:, 0] if data.classes is None else data.labels.argmax(axis=1)
        yield (
            name,
            data.matrix[rows] * np.sqrt(data.features),
            y[rows],
            data.classes is not None,
            data.splitter.groups[rows],
        )


def _error(model, X, y, train, test, has_classes):
    fitted = clone(model).fit(X[train], y[train])
    if not has_classes:
        return np.mean((fitted.predict(X[test]) - y[test]) ** 2)
    classes = np.eye(y.max() + 1)
    return np.mean((fitted.predict_proba(X[test]) @ classes[fitted.classes_] - classes[y[test]]) ** 2)


def _cross_validated(model, X, y, has_classes, groups):
    return np.mean(
        [
            _error(model, X, y, *split, has_classes)
            for split in GroupKFold(10, shuffle=True, random_state=1).split(X, y, groups)
        ]
    )


def _check_diagnosis(model, X, y, has_classes, groups):
    """The error's distance from plain cross-validation in standard errors, and each advised action's true gain."""
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        diagnosis = op.diagnose(model, op.Data(X, y), workers=1)
        before, gains = _cross_validated(model, X, y, has_classes, groups), []
        names = vars(ensemble) | vars(linear_model) | {"make_pipeline": make_pipeline, "StandardScaler": StandardScaler}
        for change in diagnosis.changes:
            if change.helps and not change.forecast:
                exec(
                    change.code,
                    scope := names | {"RandomFeaturesRegressor": RandomFeaturesRegressor, "model": clone(model)},
                )
                gains.append(
                    (change.gain.value, 1 - _cross_validated(scope["model"], X, y, has_classes, groups) / before)
                )
    return float((diagnosis.point.test - before) / diagnosis.point.test_se), gains


def _each(check):
    jobs = {(table[0], kind): (models[table[3]], *table[1:]) for table in _tables() for kind, models in MODELS.items()}
    return dict(zip(jobs, Parallel(-1)(delayed(check)(*job) for job in jobs.values()), strict=True))


@case
def diagnosis_truth():
    """each table and model: the error beside plain ten-fold cross-validation, and each advised line of code, run"""
    if not (found := _each(_check_diagnosis)):
        return
    for key, (distance, gains) in found.items():
        if abs(distance) > 2 or any(true < 0 for _, true in gains):
            report(f"{', '.join(key)}: {distance:.1f} standard errors; stated and true gains", str(np.round(gains, 3)))
    distances, gains = (
        np.abs([one[0] for one in found.values()]),
        np.array([gain for one in found.values() for gain in one[1]]),
    )
    report(
        f"{len(found)} diagnoses: standard errors from the plain error, median and worst",
        f"{np.median(distances):.2f}, {distances.max():.2f}",
        "2",
    )
    report(
        f"{len(gains)} actions said to help: those that do harm; the least true gain",
        f"{np.sum(gains[:, 1] < 0)}; {gains[:, 1].min():.1%}",
        "0",
    )
    report(
        "their stated gain less the true one: mean and worst",
        f"{np.mean(gains[:, 0] - gains[:, 1]):+.1%}, {np.abs(gains[:, 0] - gains[:, 1]).max():.1%}",
    )


def _power_law(model, X, y, has_classes, rng):
    """The usual forecast: a + b·n^(−c) through a learning curve of five sizes, each by five-fold cross-validation."""
    sizes = np.geomspace(max(0.05 * len(y), 12), 0.8 * len(y), 5).astype(int)  # ten neighbours need that many rows
    folds = np.array_split(rng.permutation(len(y)), 5)
    errors = np.zeros(5)
    for test in folds:
        train = rng.permutation(np.setdiff1d(np.arange(len(y)), test))
        train = (
            train[np.argsort(~np.isin(np.arange(len(train)), np.unique(y[train], return_index=True)[1]), kind="stable")]
            if has_classes
            else train
        )
        errors += [_error(model, X, y, train[:size], test, has_classes) / 5 for size in sizes]

    def law(size, floor, amount, rate):
        return errors[-1] * (floor + amount * (size / len(y)) ** -rate)

    fitted = curve_fit(law, sizes, errors, [0.5, 0.5, 0.5], bounds=(0, [10, 10, 3]), max_nfev=10_000)[0]
    return law(np.r_[1, MULTIPLES] * len(y), *fitted)


def _back_test(model, X, y, has_classes, groups):
    """For two separate tenths of the table, a row for each forecast. The truth is from all of it."""
    rng, tenth, rows = np.random.default_rng(0), len(y) // 10, []
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        splits = list(GroupKFold(10, shuffle=True, random_state=2).split(X, y, groups))
        sizes = np.r_[1, MULTIPLES] * tenth
        truth = np.array(
            [
                np.mean(
                    [_error(model, X, y, rng.permutation(train)[:size], test, has_classes) for train, test in splits]
                )
                for size in sizes
            ]
        )
        for seen in np.split(rng.permutation(len(y))[: 2 * tenth], 2):
            ours, theirs = (
                op.theory(model, op.Data(X[seen], y[seen]), samples=sizes, workers=1),
                _power_law(model, X[seen], y[seen], has_classes, rng),
            )
            for place, multiple in enumerate(MULTIPLES, start=1):
                point, change = ours.isel(samples=place), truth[place] / truth[0]
                misses = abs(float(point.test / ours.test[0]) - change), abs(theirs[place] / theirs[0] - change)
                levels = abs(float(point.test) / truth[place] - 1), abs(theirs[place] / truth[place] - 1)
                rows.append(
                    (
                        multiple,
                        point.status == "ok",
                        point.test_low <= truth[place] <= point.test_high,
                        *misses,
                        *levels,
                    )
                )
    return np.array(rows, dtype=float)


@case
def forecast_truth():
    """each table and model: forecasts from a tenth of the rows, beside refits to 2, 4 and 8 times as many"""
    if not (found := _each(_back_test)):
        return
    columns = ["multiple", "ok", "covered", "change", "their_change", "level", "their_level"]
    points = pd.concat(pd.DataFrame(rows, columns=columns).assign(table=key[0]) for key, rows in found.items())
    for table, own in points.groupby("table"):
        trusted = own[own.ok > 0]
        misses = f"{trusted.change.median():.1%}, {trusted.their_change.median():.1%}"
        report(
            f"{table}: ok; covered; our miss, the law's", f"{own.ok.mean():.0%}; {trusted.covered.mean():.0%}; {misses}"
        )
    for multiple, own in points.groupby("multiple"):
        trusted = own[own.ok > 0]
        report(
            f"{multiple:g} times: points that are ok; of those, covered",
            f"{own.ok.mean():.0%}; {trusted.covered.mean():.0%}",
            "70%; 90%",
        )
        for name in ("change", "level"):
            ours, theirs = (
                ", ".join(f"{value:.1%}" for value in trusted[key].quantile([0.5, 0.9]))
                for key in (name, f"their_{name}")
            )
            report(f"    miss in the {name}, median and ninth decile; a power law's is {theirs}", ours, "less")


@case
def diagnosis_cost():
    """a diagnosis without actions, beside learning_curve plus bias_variance_decomp by their defaults, on one thread"""
    from mlxtend.evaluate import bias_variance_decomp

    for rows in (500, 10_000):
        X, y = synthetic_table(rows)
        cut = int(0.8 * rows)
        for kind, (model, _) in MODELS.items():
            with threadpool_limits(1):
                ours = timed(lambda m=model, X=X, y=y: op.diagnose(m, op.Data(X, y), actions=False, workers=1))[0]
                curve = timed(lambda m=model, X=X, y=y: learning_curve(m, X, y))[0]
                split = (X[:cut], y[:cut], X[cut:], y[cut:])  # its 200 rounds cost alike, so a tenth of them are timed
                rounds = timed(lambda m=model, s=split: bias_variance_decomp(clone(m), *s, loss="mse", num_rounds=20))[
                    0
                ]
            compare(f"{kind}, {rows:,} rows", ours, curve + 10 * rounds, "1×, aim 2×")
