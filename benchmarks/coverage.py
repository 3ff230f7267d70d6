"""Whether the standard errors are true: how often two of them cover the truth, over fresh tables."""

import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.tree import DecisionTreeRegressor

import overparam as op
from benchmarks.harness import case, report
from benchmarks.populations import POPULATIONS, least_squares, tree, true_errors

TABLES, ROWS = 200, 500
SMALL, LARGE, LARGEST = 100, 200, 400  # four disjoint training sets, two, and five-fold cross-validation
RIDGE, LEAF = 2.0, 5
QUANTITIES = ("train", "test", "bias2_plus_noise", "variance", "baseline", "error_rate", "weight_norm2")


def truths(population, pairs=1500):
    """Least squares costs little, so it gets more refits, which its small differences need."""
    sizes = [SMALL, LARGE, LARGEST]
    linear = true_errors(population, {"linear": least_squares(0), "ridge": least_squares(RIDGE)}, sizes, 5 * pairs)
    return linear | true_errors(population, {"tree": tree(min_samples_leaf=LEAF)}, sizes, pairs)


def misses(population, truth, seed, is_quick=False):
    """For one fresh table, a row for each estimate: its kind, its miss, its stated error, and whether it is `ok`."""
    X, y, _, _, groups = population.draw(np.random.default_rng([2027, seed]), ROWS)
    data = op.Data(X, y > 0.5 if population.has_classes else y, groups, scale="none")
    students = {"linear": op.Linear(), "ridge": op.Linear(), "tree": DecisionTreeRegressor(min_samples_leaf=LEAF)}
    rounds = 10 if is_quick else 20
    shared = {"ridge": {"ridge": RIDGE}, "seed": seed, "workers": 1}
    with warnings.catch_warnings(action="ignore", category=op.Note):
        results = [op.compare(students, data, samples=[SMALL, LARGE], rounds=rounds, **shared)]
        if not is_quick:
            results.append(op.compare(students, data, samples=[LARGEST], rounds=10, **shared))
        by_size = op.compare(
            students, data, samples=[SMALL, LARGE], against={"samples": SMALL}, rounds=rounds, **shared
        )
    rows = []
    for point in pd.concat(result.to_dataframe().reset_index() for result in results).itertuples():
        here, is_ok = (point.student, point.samples), point.status in ("ok", "no_disjoint_sets")
        for name in QUANTITIES if point.student != "ridge" else ():
            if np.isfinite(value := getattr(point, name, np.nan)):
                rows.append((name, *here, value - truth[*here, name], getattr(point, f"{name}_se"), is_ok))
        if point.student != "linear":
            miss = point.difference - truth[*here, "test"] + truth["linear", point.samples, "test"]
            rows.append(("less linear", *here, miss, point.difference_se, point.difference_status == "ok"))
    for name in ("linear", "tree"):
        point = by_size.sel(student=name, samples=LARGE)
        miss = float(point.difference) - truth[name, LARGE, "test"] + truth[name, SMALL, "test"]
        rows.append(
            ("less half the rows", name, LARGE, miss, float(point.difference_se), point.difference_status == "ok")
        )
    return pd.DataFrame(rows, columns=["quantity", "student", "samples", "miss", "se", "ok"]).astype({"ok": bool})


def summarise(found):
    """Among the `ok` points of each kind: how many two errors cover, and their root mean square over the scatter."""
    return found.groupby(["quantity", "student", "samples"]).apply(
        lambda cell: pd.Series(
            {
                "ok": cell.ok.mean(),
                "covered": (cell.miss.abs() <= 2 * cell.se)[cell.ok].mean(),
                "stated": np.sqrt((cell.se[cell.ok] ** 2).mean()) / cell.miss[cell.ok].std(),
            }
        ),
        include_groups=False,
    )


def _study(name):
    population = POPULATIONS[name]
    truth = truths(population)
    return summarise(pd.concat(misses(population, truth, seed) for seed in range(TABLES)))


def _span(values, form):
    return f"{values.min():{form}} to {values.max():{form}}"


@case
def coverage():
    """200 fresh tables of 500 rows from each population, with least squares and a tree, beside plain refits"""
    for name, cells in zip(
        POPULATIONS, Parallel(-1, return_as="generator")(map(delayed(_study), POPULATIONS)), strict=True
    ):
        report(f"{name}: points that are ok", _span(cells.ok, ".0%"), "90%" * POPULATIONS[name].is_light_tailed)
        for quantity, own in cells[cells.ok >= 0.1].groupby("quantity"):
            is_difference = quantity.startswith("less")
            stated = f"; errors {_span(own.stated, '.2f')} of the scatter" if is_difference else ""
            report(f"    {quantity}{stated}", _span(own.covered, ".1%"), "90% to 98%" + ", within 1.5" * is_difference)


def _classifier_truth(population, strengths, samples):
    rng, found = np.random.default_rng(1), {}
    X, y, chance, _, _ = population.draw(rng, 100_000)

    def loss(logits):
        return np.mean(np.logaddexp(0, logits) - chance * logits)

    sets = [population.draw(rng, samples)[:2] for _ in range(400)]
    for strength in strengths:
        logits = [LogisticRegression(C=strength).fit(*rows).decision_function(X) for rows in sets]
        test, central = np.mean([loss(one) for one in logits]), loss(np.mean(logits, axis=0))
        found[strength] = {"test": test, "bias2_plus_noise": central, "variance": test - central}
        found[strength]["roc_auc"] = np.mean([roc_auc_score(y, one) for one in logits])
        found[strength]["f1"] = np.mean([f1_score(y, one > 0) for one in logits])
    return found


def _classifier_misses(population, truth, seed):
    data, (first, second) = op.Data(*population.draw(np.random.default_rng([2028, seed]), 2000)[:2]), truth
    options = {"loss": "log", "scoring": ["roc_auc", "f1"], "rounds": 20, "seed": seed, "workers": 1}
    result = op.measure(
        LogisticRegression(), data, samples=400, params={"C": list(truth)}, against={"C": first}, **options
    )
    point, true = result.sel(param_C=second), dict(truth[second])
    true["difference"] = true["test"] - truth[first]["test"]
    true |= {f"{name}_difference": true[name] - truth[first][name] for name in options["scoring"]}
    return {name: (float(point[name]) - value, float(point[f"{name}_se"])) for name, value in true.items()}


@case
def coverage_of_scores():
    """200 fresh imbalanced tables of 2,000 rows, with logistic regression: the log loss, and two scores"""
    population = POPULATIONS["imbalanced"]
    truth = _classifier_truth(population, [0.1, 1.0], 400)
    found = Parallel(-1)(delayed(_classifier_misses)(population, truth, seed) for seed in range(TABLES))
    for name in found[0]:
        miss, error = np.transpose([one[name] for one in found])
        stated = np.sqrt(np.mean(error**2)) / miss.std()
        report(f"{name}; errors {stated:.2f} of the scatter", f"{np.mean(np.abs(miss) <= 2 * error):.1%}", "90% to 98%")
