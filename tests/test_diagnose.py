import json
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingRegressor, HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from support import gaussian_table

import overparam as op
from overparam.cli.app import main
from overparam.diagnosis import budget
from overparam.diagnosis.estimates import Estimate
from overparam.diagnosis.regularisation import steps_for
from overparam.forecasts.extrapolation import Trend


def quick(student, data, **options):
    return op.diagnose(student, data, **{"actions": False, "workers": 1} | options)


def change_named(diagnosis, words):
    (change,) = [change for change in diagnosis.changes if words in change.action]
    return change


def cross_validated(model, X, y):
    return -cross_val_score(
        model, X, y, cv=KFold(10, shuffle=True, random_state=0), scoring="neg_mean_squared_error"
    ).mean()


def test_too_many_columns_are_variance_and_more_rows_and_a_ridge_help():
    diagnosis = op.diagnose(op.Linear(), op.Data(*gaussian_table(np.random.default_rng(0), 150, 48, 1.0)), samples=60)
    assert diagnosis.verdict == "variance"
    assert abs(diagnosis.variance_share.value - 49 / 59) < 3 * diagnosis.variance_share.se + 0.02
    assert "near the interpolation threshold" in str(diagnosis)
    assert change_named(diagnosis, "twice as many").helps
    assert change_named(diagnosis, "the best ridge").helps


def test_the_variances_share_is_that_of_the_real_size_also_near_the_threshold():
    diagnosis = quick(op.Linear(), op.Data(*gaussian_table(np.random.default_rng(0), 150, 48, 1.0)))
    assert (diagnosis.point.samples, diagnosis.variance_samples) == (135, 67)
    assert diagnosis.variance_share.value == pytest.approx(49 / 134, abs=0.05)  # and 49/66 at the smaller size


def test_a_line_through_a_curve_is_bias_and_width_helps():
    X = np.random.default_rng(0).standard_normal((300, 2))
    diagnosis = op.diagnose(op.Linear(), op.Data(X, np.abs(X).sum(axis=1) + X[:, 0]))
    assert diagnosis.verdict == "bias"
    assert "wider model" in diagnosis.advice
    assert "irreducible" not in str(diagnosis).lower()
    assert diagnosis.noise_bound < 0.05 * diagnosis.point.test


@pytest.mark.parametrize("sequence", [list, pd.Series])
def test_an_estimator_is_diagnosed_with_its_own_parameters(sequence):
    data = op.Data(*gaussian_table(np.random.default_rng(0), 200, 2, 4.0))
    assert "max_depth = 1" in quick(DecisionTreeRegressor(), data, params={"max_depth": sequence([1, 8])}).advice


def test_the_error_and_each_change_are_those_of_the_whole_table():
    """At 512 rows the shallow tree is the better one."""
    rng = np.random.default_rng(0)
    X = rng.random((12_000, 2))
    y = np.sin(9 * X[:, 0]) * np.sin(9 * X[:, 1]) + 0.7 * rng.standard_normal(12_000)
    deep, shallow = (cross_validated(DecisionTreeRegressor(max_depth=depth), X, y) for depth in (9, 3))
    whole, small = (
        quick(DecisionTreeRegressor(max_depth=9), op.Data(X, y), params={"max_depth": [3]}, samples=size)
        for size in (None, 512)
    )
    assert abs(whole.point.test - deep) < 2 * whole.point.test_se
    assert abs((gain := change_named(whole, "max_depth").gain).value - (1 - shallow / deep)) < 3 * gain.se
    assert change_named(whole, "max_depth").harms
    assert change_named(small, "max_depth").helps
    assert "trained on 10,800 rows" in str(whole)


@pytest.mark.calibration
def test_the_best_of_many_useless_values_is_not_flattered():
    rng, gains, helped = np.random.default_rng(0), [], 0
    for seed in range(20):
        data = op.Data(*gaussian_table(rng, 100, 3, 1.0))
        model = DecisionTreeRegressor(splitter="random", min_samples_leaf=3)
        change = change_named(quick(model, data, params={"random_state": range(8)}, seed=seed), "random_state")
        gains.append(change.gain.value)
        helped += change.helps
    assert np.mean(gains) < 3 * np.std(gains) / np.sqrt(20)
    assert helped <= 2


def test_a_gain_that_cannot_be_told_is_no_advice():
    data = op.Data(*gaussian_table(np.random.default_rng(0), 40, 3, 1.0))
    diagnosis = quick(KNeighborsRegressor(3), data, params={"n_neighbors": [4]})
    assert change_named(diagnosis, "n_neighbors").outcome == "cannot tell"
    assert "n_neighbors" not in diagnosis.advice


def test_the_code_of_each_action_does_what_it_says():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1500, 3))
    y = X[:, 0] + np.abs(X[:, 1]) + 0.7 * rng.standard_normal(1500)
    diagnosis = quick(DecisionTreeRegressor(), op.Data(X, y), actions=True)
    before, measured = (
        cross_validated(DecisionTreeRegressor(), X, y),
        [one for one in diagnosis.changes if not one.forecast],
    )
    assert len(measured) == 4  # larger leaves, bagging, a linear model and boosting
    names = {"BaggingRegressor": BaggingRegressor, "HistGradientBoostingRegressor": HistGradientBoostingRegressor}
    names |= {"make_pipeline": make_pipeline, "StandardScaler": StandardScaler, "RidgeCV": Ridge}
    for change in measured:
        exec(change.code, scope := names | {"model": DecisionTreeRegressor()})
        assert abs(change.gain.value - (1 - cross_validated(scope["model"], X, y) / before)) < 3 * change.gain.se, (
            change
        )
    gains = [change.gain.value for change in diagnosis.changes if change.helps]
    assert gains == sorted(gains, reverse=True)


@pytest.mark.parametrize(
    ("model", "parameters"),
    [
        (
            make_pipeline(make_column_transformer((StandardScaler(), [0])), LogisticRegression()),
            {"logisticregression__C"},
        ),
        (HistGradientBoostingRegressor(), {"max_leaf_nodes", "max_iter"}),
        (RandomForestClassifier(max_depth=4), {"min_samples_leaf", "max_depth"}),
        (BaggingRegressor(KNeighborsRegressor()), {"estimator__n_neighbors"}),
        (Ridge(), {"alpha"}),
        (LinearRegression(), set()),
    ],
)
def test_each_family_has_its_own_ways_to_regularise(model, parameters):
    assert {step.parameter for step in steps_for(model.get_params(), type(model).__name__)} == parameters


def test_with_no_student_the_best_family_is_diagnosed():
    X, y = gaussian_table(np.random.default_rng(0), 300, 5, 0.1)
    straight, stepped = (quick(None, op.Data(X, target)) for target in (y, 3 * (X[:, 0] * X[:, 1] > 0) + y / 9))
    assert (straight.model[:6], len(straight.chosen_from)) == ("Linear", 3)
    assert "Boosting" in stepped.model
    assert change_named(stepped, "a linear model").harms


def test_slices_with_more_bias_or_variance_are_found_and_chance_ones_are_not():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((3000, 20))).add_prefix("x").assign(shop=rng.choice(list("abcde"), 3000))
    y = X.x0 + 0.3 * rng.standard_normal(3000)
    assert not [one for one in quick(op.Linear(), op.Data(X, y)).slices if one.found_for == "bias"]
    y = y + (X.shop == "c") * rng.standard_normal(3000) + 40 * (X.index == 77)
    diagnosis = quick(op.Linear(), op.Data(X[:2999], y.clip(upper=6)[:2999]))
    assert (diagnosis.slices[0].where, diagnosis.worst_rows["bias"][0][0]) == ("shop = c", 77)
    asked = quick(op.Linear(), op.Data(X, y), by=["shop", "x3"]).slices
    assert [sum(one.rows for one in asked[start : start + 5]) for start in (0, 5)] == [3000, 3000]
    with pytest.raises(op.InputError, match="Did you mean 'shop'"):
        quick(op.Linear(), op.Data(X, y), by="shops")


def test_groups_and_times_are_honoured():
    rng, groups = np.random.default_rng(0), np.arange(400) // 10
    X, y = rng.random(40)[groups] + 1e-4 * rng.random(400), rng.standard_normal(40)[groups]
    assert quick(KNeighborsRegressor(1), op.Data(X, y, groups)).point.test > 1
    walk, time = np.cumsum(rng.standard_normal(400)), np.arange(400)
    in_time = quick(KNeighborsRegressor(1), op.Data(time, walk, times=time))
    assert float(in_time.point.test) == pytest.approx(np.mean((walk[320:] - walk[319]) ** 2))


def test_rare_positives_are_shown_beside_guessing():
    X, score = gaussian_table(np.random.default_rng(0), 1000, 3, 0.5)
    diagnosis = quick(LogisticRegression(), op.Data(X, (score > np.quantile(score, 0.97)).astype(int)), scoring="f1")
    shown = {metric.name: metric.guessing for metric in diagnosis.metrics}
    assert shown == {
        "error rate": "3.0%",
        "Brier score": shown["Brier score"],
        "log loss": "0.135",
        "AUC": "0.5",
        "f1": "",
    }


def test_an_exact_fit_gets_a_caution_and_no_gains():
    X = pd.DataFrame(np.random.default_rng(0).random((200, 4)), columns=["rent", "bills", "size", "age"])
    diagnosis = op.diagnose(op.Linear(), op.Data(X, X.rent + X.bills))
    assert (diagnosis.changes, diagnosis.headline) == ([], "The model fits this table exactly.")
    assert "'rent' and 'bills' all but give the target away" in str(diagnosis)


def test_a_wide_table_is_not_told_that_fewer_features_are_wider():
    diagnosis = op.diagnose(op.Linear(), op.Data(*gaussian_table(np.random.default_rng(0), 30, 200, 0.1)))
    assert "nonlinear model" in change_named(diagnosis, "ReLU").action
    assert "threshold is near" in str(diagnosis)  # so more rows would first do harm


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.arange(5), np.arange(5), "5 rows.* 20 would do"),
        (np.ones((50, 2)), np.arange(50), "input column has the same"),
        (np.arange(50), np.ones(50), "target has the same"),
    ],
)
def test_a_table_that_cannot_be_judged_says_why(X, y, message):
    for student in (None, op.Linear(), Ridge()):
        with pytest.raises(op.InputError, match=message):
            op.diagnose(student, op.Data(X, y))


def test_a_budget_takes_as_many_rows_as_fit_and_says_so(monkeypatch):
    clock = [0.0]

    class Slow(Ridge):
        """A row takes it a ten-thousandth of a second, on a clock of the test's own."""

        def fit(self, X, y):
            clock[0] += 1e-4 * len(X)
            return super().fit(X, y)

    monkeypatch.setattr(budget.time, "monotonic", lambda: clock[0])
    diagnosis = op.diagnose(
        Slow(), op.Data(*gaussian_table(np.random.default_rng(0), 60_000, 3, 0.1)), budget=40, workers=1
    )
    assert 10 < clock[0] <= 40
    assert f"only {diagnosis.rows_used:,} of the table's 60,000 rows" in str(diagnosis)
    assert any("for want of time" in reason for reason in diagnosis.not_tried)


def test_a_learning_curve_forecasts_any_estimator():
    rng, sizes, inside = np.random.default_rng(0), np.array([50, 400, 2000]), []
    truth = 0.25 * (1 + 1 / sizes) * (1 + 15 / (sizes - 17))
    for seed in range(20):
        data = op.Data(*gaussian_table(rng, 200, 15, 0.25))
        result = op.theory(LinearRegression(), data, samples=[*sizes, 2001], seed=seed, workers=1)
        inside.append(((result.test_low[:3] < truth) & (truth < result.test_high[:3])).values)
        assert (result.status[-1], result.status[-2]) == ("beyond_pilot", "ok")
    assert np.mean(inside, axis=0).min() >= 0.95 - 3 * np.sqrt(0.95 * 0.05 / 20)


def test_the_figures_of_a_forecast_agree():
    diagnosis = quick(LinearRegression(), op.Data(*gaussian_table(np.random.default_rng(0), 200, 40, 0.25)))
    more = change_named(diagnosis, "twice as many rows (400)")
    assert more.test.value == pytest.approx(float(diagnosis.point.test) * (1 - more.gain.value))
    assert abs(more.gain.value - (1 - (1 + 41 / 318) / (1 + 41 / 138))) < 3 * more.gain.se
    assert "about 400 rows" in diagnosis.rows_needed(more.test.value**0.5)
    assert "if any number would do" in diagnosis.rows_needed(0.1)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.text += text


@pytest.mark.parametrize("student", ["random-features", "knn --param n_neighbors=1,9 --param p=1 --workers 1"])
def test_the_report_is_one_page_on_which_names_stay_text(student, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X, y = gaussian_table(np.random.default_rng(0), 80, 2, 0.1)
    pd.DataFrame({"<script>": X[:, 0], "{{ 7 * 7 }}": X[:, 1], r"$x^{2$": y}).to_csv("table.csv", index=False)
    main(["report", "table.csv", "--target", "$x^{2$", "--student", *student.split()])
    page, printed = Page("report.html"), re.sub(r"\s+", " ", capsys.readouterr().out)
    assert all(name in page.text for name in ("<script>", "{{ 7 * 7 }}", "$x^{2$"))
    assert not {"script", "link"} & {tag for tag, _ in page.tags}
    pictures = [attributes["src"] for tag, attributes in page.tags if tag == "img"]
    assert len(pictures) == (4 if student == "random-features" else 2)
    assert all(source.startswith("data:image/png") for source in pictures)
    assert printed.split(".")[0] in page.text


def test_the_report_can_be_its_numbers(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    main(
        [
            "report",
            "diabetes",
            "--student",
            "linear",
            "--no-actions",
            "--by",
            "sex",
            "--goal",
            "50",
            "--out",
            "report.json",
        ]
    )
    saved = json.loads(Path("report.json").read_text(), parse_constant=pytest.fail)
    assert f"RMSE {saved['point']['test']['value'] ** 0.5:.1f} ±" in (
        printed := re.sub(r"\s+", " ", capsys.readouterr().out)
    )
    assert ([one["rows"] for one in saved["forecasts"]], len(saved["slices"])) == ([884, 2210, 4420], 2)
    assert "For RMSE 50.00: more than 4,420 rows" in printed


@pytest.mark.parametrize(
    ("value", "se", "text"),
    [
        (0.12345, 0.001, "0.1235 ± 0.0020"),
        (3123.4, 105, "3,120 ± 210"),
        (4.171e9, 8.3e7, "4,170,000,000 ± 170,000,000"),
        (0, 0, "0"),
    ],
)
def test_numbers_have_the_digits_that_their_errors_allow(value, se, text):
    assert str(Estimate(value, se)) == text


def cautions(y=None, **columns):
    rng = np.random.default_rng(0)
    x = rng.standard_normal(600)
    y = x + rng.standard_normal(600) if y is None else y
    return op.Data(pd.DataFrame({"x": x, **{name: make(y) for name, make in columns.items()}}), y).cautions


def test_cautions_name_leaks_groups_and_order():
    rng = np.random.default_rng(1)
    units = rng.permutation(600) // 12
    assert cautions() == cautions(y=np.sort(rng.random(600))) == []
    assert "'copy' all but gives" in cautions(copy=np.exp)[0]
    assert "'code' all but gives" in cautions(y=rng.integers(0, 2, 600), code=lambda y: np.where(y, "a", "b"))[0]
    assert "grouped by 'patient_id'" in cautions(patient_id=lambda y: units)[0]
    assert (
        "grouped by 'farm'"
        in cautions(y=rng.random(50)[units] + rng.random(600), farm=lambda y: [f"f{u}" for u in units])[0]
    )
    parts = rng.random((3, 600)) + 0.5
    given = {name: lambda y, part=part: part.round(4) for name, part in zip("abc", parts, strict=True)}
    assert "'a' and 'c' all but give" in cautions(y=parts[0] - 2 * parts[2], **given)[0]
    assert "'a', 'b' and 'c' all but give" in cautions(y=parts[0] * parts[1] / parts[2], **given)[0]
    assert "ordered in time" in cautions(y=np.cumsum(rng.standard_normal(600)))[0]
    assert "in order of 'day'" in cautions(day=lambda y: pd.date_range("2020-01-01", periods=600))[0]


def test_a_curve_that_drops_at_its_last_size_is_not_extended_with_confidence():
    samples, names = 500 * 2 ** np.arange(5), ("test", "bias2_plus_noise", "variance")
    steady = 0.1 * (samples / 500) ** -0.15

    def gain_over_its_error(test):
        parts = dict(zip(names, (test, 0.8 * test, np.r_[0.2 * test[:-1], np.nan]), strict=True))
        parts["train"] = 0 * test
        parts |= {f"{name}_se": 0.03 * values for name, values in parts.items()}
        curve = xr.Dataset({name: ("samples", values) for name, values in parts.items()}, {"samples": samples})
        ratio, error = Trend.of(curve.assign_coords(status="ok"), 9000).ratio(2 * samples[-1:])
        return ((1 - ratio) / error).item()

    assert gain_over_its_error(steady) > 2 > gain_over_its_error(steady * [1, 1, 1, 1, 0.75])


def test_the_best_family_may_lack_a_score_that_its_rivals_have():
    X = np.random.default_rng(0).standard_normal((300, 4))
    diagnosis = op.diagnose(None, op.Data(X, X[:, 0] * X[:, 1] + X[:, 2] * X[:, 3] > 0), actions=False, workers=1)
    assert "RandomFeatures" in diagnosis.model  # which gives no probabilities, and so no log loss
    assert change_named(diagnosis, "linear model").harms
