import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor
from support import gaussian_table

import overparam as op
from overparam.cli.app import main
from overparam.diagnosis.findings import Estimate


def test_too_many_columns_are_variance_and_a_ridge_helps():
    diagnosis = op.diagnose(op.Linear(), op.Data(*gaussian_table(np.random.default_rng(0), 150, 48, 1.0)))
    assert diagnosis.verdict == "variance"
    assert abs(diagnosis.variance_share.value - 49 / 59) < 3 * diagnosis.variance_share.se + 0.02
    assert "near the interpolation threshold" in str(diagnosis)
    assert all(change.helps for change in diagnosis.changes[:2])


def test_a_line_through_a_curve_is_bias_and_width_helps():
    X = np.random.default_rng(0).standard_normal((300, 2))
    diagnosis = op.diagnose(op.Linear(), op.Data(X, np.abs(X).sum(axis=1)))
    assert diagnosis.verdict == "bias"
    assert "wider model" in diagnosis.advice
    assert "irreducible" not in str(diagnosis).lower()


@pytest.mark.parametrize("sequence", [list, pd.Series])
def test_an_estimator_is_diagnosed_with_its_own_parameters(sequence):
    data = op.Data(*gaussian_table(np.random.default_rng(0), 200, 2, 4.0))
    diagnosis = op.diagnose(DecisionTreeRegressor(), data, params={"max_depth": sequence([1, 8])}, workers=1)
    assert "max_depth = 1" in diagnosis.advice


def test_a_forecast_that_failed_its_check_is_not_advice(monkeypatch):
    data = op.Data(*gaussian_table(np.random.default_rng(0), 200, 3, 0.5))
    assert any(change.forecast for change in op.diagnose(op.Linear(), data).changes)
    monkeypatch.setattr("overparam.forecasts.checked.TOLERANCE", 0)
    assert not any(change.forecast for change in op.diagnose(op.Linear(), data).changes)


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


@pytest.mark.parametrize(
    ("value", "se", "text"),
    [
        (0.12345, 0.001, "0.1235 ± 0.0020"),
        (3123.4, 105, "3,120 ± 210"),
        (4.171e9, 8.3e7, "(4.17 ± 0.17)e9"),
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
    assert "ordered in time" in cautions(y=np.cumsum(rng.standard_normal(600)))[0]
    assert "in order of 'day'" in cautions(day=lambda y: pd.date_range("2020-01-01", periods=600))[0]
