"""A file as people save it gives the clean file's numbers, or a message that names the line."""

import numpy as np
import pandas as pd
import pytest

import overparam as op

RNG = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "size": RNG.uniform(900, 4000, 40).round(2),
        "depth": RNG.normal(0, 5, 40).round(1),
        "town": RNG.choice(["Zürich", "São Paulo", "Malmö, old town"], 40),
        "sold": pd.Timestamp("2021-01-01") + pd.to_timedelta(RNG.integers(0, 700, 40), "D"),
        "price": RNG.uniform(1, 9, 40).round(3),
    }
)
TEXT = CLEAN.to_csv(index=False)


def with_column(name, form):
    return CLEAN.assign(**{name: CLEAN[name].map(form)})


def with_line(number, change):
    lines = TEXT.splitlines()
    lines[number - 1] = change(lines[number - 1])
    return "\n".join(lines)


def read(tmp_path, content, target="price", **options):
    path = tmp_path / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return op.Data.read(path, target=target, **options)


def assert_clean(data):
    expected = op.Data(CLEAN.drop(columns="price"), CLEAN.price)
    np.testing.assert_allclose(data.matrix, expected.matrix, atol=1e-12)
    np.testing.assert_allclose(data.labels, expected.labels)


SAME = {
    "plain": TEXT,
    "windows": TEXT.replace("\n", "\r\n").encode("cp1252"),
    "old mac": TEXT.replace("\n", "\r"),
    "byte order mark": TEXT.encode("utf-8-sig"),
    "utf-16 tabs": CLEAN.to_csv(index=False, sep="\t").encode("utf-16"),
    "decimal commas": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": CLEAN.to_csv(index=False, decimal=","),
    "pipes": CLEAN.to_csv(index=False, sep="|"),
    "spaces": CLEAN.to_csv(index=False, sep=" "),
    "title rows": "Sales report\ntarget,price\n\n" + TEXT,
    "blank rows": with_line(5, lambda line: f"{line}\n\n,,,,\n  ") + "\n\n",
    "untidy names": with_line(1, lambda line: line.upper().replace(",", " , ")),
    "trailing separators": TEXT.replace("\n", ",\n"),
    "write.csv": CLEAN.to_csv(quoting=2, date_format="%Y-%m-%d"),
    "write.table": CLEAN.to_csv(index_label=False),
    "row ids": CLEAN.rename_axis("House ID").to_csv(),
    "names": CLEAN.assign(owner=[f"owner {i}" for i in range(40)]).to_csv(index=False),
    "thousands": with_column("size", "{:,.2f}".format).to_csv(index=False),
    "currency": with_column("size", "${:,.2f}".format).to_csv(index=False),
    "minus signs": with_column("depth", lambda value: str(value).replace("-", "−")).to_csv(index=False),
    "day first": CLEAN.to_csv(index=False, date_format="%d/%m/%Y"),
    "month names": CLEAN.to_csv(index=False, date_format="%d %b %Y"),
    "total row": TEXT + "1000,3,Total,,200\n",
    "rows with no target": TEXT + "1000,3,Bern,2021-01-01,NA\n1000,3,Bern,2021-01-01,?\n",
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_the_file_gives_the_clean_result(tmp_path, content):
    assert_clean(read(tmp_path, content))


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("target", [4, -1])
def test_a_target_by_position(tmp_path, header, target):
    assert_clean(read(tmp_path, CLEAN.to_csv(index=False, header=header), target))


def test_parquet_and_xlsx(tmp_path):
    CLEAN.to_parquet(tmp_path / "table.parquet")
    with pd.ExcelWriter(tmp_path / "table.XLSX", engine="openpyxl") as book:
        pd.DataFrame({"notes": range(90)}).to_excel(book, sheet_name="about")
        CLEAN.to_excel(book, sheet_name="sales", startrow=2, startcol=1, index=False)
    for name in ("table.parquet", "table.XLSX"):
        assert_clean(op.Data.read(tmp_path / name, target="Price"))


REFUSED = {
    "long row": (with_line(7, lambda line: line + ",1"), "line 7 has 6 fields"),
    "long first row": (with_line(2, lambda line: "1," + line), "line 2 has 6 fields"),
    "short row": (with_line(9, lambda line: line.rsplit(",", 1)[0]), "line 9 has 4 fields"),
    "text among numbers": (with_line(12, lambda line: "big" + line), "line 12 has 'big.*'size'"),
    "stray quote": (with_line(41, lambda line: '"' + line), "line 41"),
    "infinity": (with_line(3, lambda line: "inf," + line.split(",", 1)[1]), "infinite at line 3"),
    "decimal or thousands": ("a;price\n1.234;2\n950;3\n", "line 2 has '1.234'.*decimal="),
    "day or month": ("a,price\n01/02/2024,2\n03/04/2024,3\n", "line 2.*dayfirst="),
    "impossible date": ("a,price\n2024-01-02,2\n2024-02-31,3\n", "line 3"),
    "unknown target": (TEXT.replace("price", "prices"), "target='price'.*Did you mean 'prices'"),
    "repeated name": (TEXT.replace("depth", "size"), "two columns 'size'"),
    "empty": ("", "empty"),
    "nul": (with_line(4, lambda line: line + "\0"), "line 4 holds a NUL"),
    "header only": ("a,price\n", "no rows"),
    "binary": (bytes(range(256)) * 9, "not text"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_the_error_names_the_cause(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content)


def test_options_settle_what_is_ambiguous(tmp_path):
    content = "a;b;c;price\n1.234;01/02/2024;1;2\n950;03/02/2024;2;3\n7;04/02/2024;3+;4\n"
    data = read(tmp_path, content, decimal=",", dayfirst=True, text="c")
    assert data.X.a.tolist() == [1234, 950, 7]
    assert data.X.b.dt.month.tolist() == [2, 2, 2]
    assert data.feature_names == ["a", "b", "c=1", "c=2", "c=3+"]


def test_dropped_and_group_columns_are_not_inputs(tmp_path):
    data = read(tmp_path, with_line(12, lambda line: "big" + line), drop=["size", 3], groups="town")
    assert (data.feature_names, len(set(data.groups))) == (["depth"], 3)
