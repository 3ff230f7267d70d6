"""Totals and averages are no samples, whatever their label; and samples are not taken for them."""

import numpy as np
import pandas as pd
import pytest
from sales import CLEAN, TEXT, assert_clean, read

NUMBERS = ["size", "depth", "price"]


def summary(label, statistic="sum", rows=CLEAN, columns=NUMBERS, digits=6):
    values = getattr(rows[columns], statistic)().round(digits).to_dict()
    return pd.DataFrame([{**values, "town": label}], columns=CLEAN.columns).to_csv(index=False, header=False)


def with_subtotals(label):
    parts = [CLEAN[:15], CLEAN[15:28], CLEAN[28:]]
    rows = "".join(part.to_csv(index=False, header=False) + summary(label, rows=part) for part in parts)
    return TEXT.splitlines(keepends=True)[0] + rows + summary("")


SUMMED = {
    "before a footnote": TEXT + summary("Total") + "Prices are in millions,,,,\n\nSource: the land registry\n",
    "before an average": TEXT + summary("Total") + summary("Average", "mean"),
    "in other languages": TEXT + summary("合計") + summary("Mittelwert", "mean", digits=4),
    "no label": TEXT + summary(""),
    "the target alone": TEXT + summary("", columns=["price"]),
    "rounded": TEXT + summary("", digits=0),
    "a label among the dates": TEXT + summary("").replace(",,,", ",,Yhteensä,"),
    "on top": TEXT.replace("price\n", "price\n" + summary("All towns")),
    "subtotals": with_subtotals("Subtotal for the district"),
    "statistics": TEXT + summary("Mean", "mean") + summary("Std. Dev.", "std") + summary("Max", "max"),
}


@pytest.mark.parametrize("content", SUMMED.values(), ids=SUMMED)
def test_a_summary_is_left_out_and_named(tmp_path, content):
    data = read(tmp_path, content)
    assert_clean(data)
    assert "totals or averages" in repr(data)


LOOKALIKES = {
    "a company called Total": {"brand": ["Total", "Shell"] * 10, "price": np.arange(20) % 7 + 1},
    "a boy called Max": {"name": ["Ann", "Bo"] * 5 + ["Max"], "price": np.arange(11) % 4},
    "doubling": {"x": 2 ** np.arange(20), "price": 3 * 2 ** np.arange(20)},
    "a centre point": {"u": [-1, 1, -1, 1, 0], "v": [-1, -1, 1, 1, 0], "price": [2, 4, 6, 8, 5]},
    "an outlier": {"x": [1.5, 2.25, 3.5, 2.0, 900.5], "price": [3, 1, 4, 1, 9]},
}


@pytest.mark.parametrize("columns", LOOKALIKES.values(), ids=LOOKALIKES)
def test_a_sample_that_looks_like_a_summary_stays(tmp_path, columns):
    assert len(read(tmp_path, pd.DataFrame(columns).to_csv(index=False))) == len(columns["price"])
