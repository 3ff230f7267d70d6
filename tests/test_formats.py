"""Compressed files, workbooks, Parquet and ARFF; declared types; and the limits on size."""

import datetime
import gzip
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
import xlwt
from odf.opendocument import load
from odf.table import TableCell
from sales import CLEAN, TEXT, assert_clean

import overparam as op
from overparam.tables import unpacking


@pytest.mark.parametrize("name", ["t.csv.gz", "t.CSV.GZ", "t.csv.bz2", "t.csv.xz", "t.csv.zip"])
def test_compressed_text(tmp_path, name):
    CLEAN.to_csv(tmp_path / name, index=False)
    assert_clean(op.Data.read(tmp_path / name, "price"))


def test_an_archive_of_several_files(tmp_path):
    path = tmp_path / "all.zip"
    with zipfile.ZipFile(path, "w") as archive:
        for name in ("README.txt", "__MACOSX/._sales.csv", "sales.names"):
            archive.writestr(name, "about the sales")
        archive.writestr("data/sales.parquet", CLEAN.to_parquet())
    assert_clean(op.Data.read(path, "price"))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("more.csv", TEXT)
    with pytest.raises(op.InputError, match=r"'data/sales.parquet', 'more.csv'.*`sheet`"):
        op.Data.read(path, "price")
    assert_clean(op.Data.read(path, "price", sheet="more.csv"))


@pytest.mark.parametrize(("name", "engine"), [("table.XLSX", "openpyxl"), ("table.ods", "odf")])
def test_the_sheet_with_the_target_is_read(tmp_path, name, engine):
    with pd.ExcelWriter(tmp_path / name, engine=engine) as book:
        pd.DataFrame({"notes": range(90)}).to_excel(book, sheet_name="about")
        CLEAN.to_excel(book, sheet_name="sales", startrow=2, startcol=1, index=False)
        CLEAN[:9].to_excel(book, sheet_name="some", index=False)
    assert_clean(op.Data.read(tmp_path / name, "Price"))
    assert len(op.Data.read(tmp_path / name, "Price", sheet="some")) == 9


def test_xls(tmp_path):
    book = xlwt.Workbook()
    sheet, as_date = book.add_sheet("sales"), xlwt.easyxf(num_format_str="DD/MM/YY")
    for row, cells in enumerate([CLEAN.columns, *CLEAN.itertuples(index=False)]):
        for place, cell in enumerate(cells):
            sheet.write(row, place, cell, *[as_date] * isinstance(cell, pd.Timestamp))
    book.save(tmp_path / "table.xls")
    assert_clean(op.Data.read(tmp_path / "table.xls", "price"))


def workbook(path, rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path / "table.xlsx")
    return path / "table.xlsx"


def test_merged_cells_hold_their_value(tmp_path):
    rows = [["y"], ["town", "x", "y"], ["Bern", 7, 1], [None, None, 2], ["Chur", 9, 3], [None, 4, 4], ["A footnote"]]
    data = op.Data.read(workbook(tmp_path, rows, ["A1:C1", "A3:A4", "A5:A6", "B3:B4", "A7:C7"]), "y")
    assert data.X.to_dict("list") == {"town": ["Bern", "Bern", "Chur", "Chur"], "x": [7, 7, 9, 4]}


def test_merged_cells_in_ods_are_not_taken_for_gaps(tmp_path):
    CLEAN.to_excel(tmp_path / "t.ods", index=False, engine="odf")
    book = load(str(tmp_path / "t.ods"))
    book.getElementsByType(TableCell)[7].setAttribute("numberrowsspanned", 2)
    book.save(tmp_path / "merged.ods")
    with pytest.raises(op.InputError, match="merges cells"):
        op.Data.read(tmp_path / "merged.ods", "price")


def test_a_workbooks_numbers_are_not_read_again_as_text(tmp_path):
    rows = [["a", "at", "y"], ["27,3", datetime.time(6), 25.461], ["29,1", datetime.timedelta(hours=36), 28.972]]
    for decimal in (None, ","):
        data = op.Data.read(workbook(tmp_path, rows), "y", decimal=decimal, scale="none")
        assert (data.matrix.tolist(), data.labels[:, 0].tolist()) == ([[27.3, 0.25], [29.1, 1.5]], [25.461, 28.972])


def test_formulas_that_were_never_computed(tmp_path):
    path = workbook(tmp_path, [["a", "b", "y"], [5, 6, 1], [3, "=A3*2", 2], [4, 1, 7], ["Total", None, "=SUM(C2:C4)"]])
    with pytest.raises(op.InputError, match="formulas in 'b' have no saved values"):
        op.Data.read(path, "y")
    assert len(op.Data.read(path, "y", drop="b")) == 3


def test_parquet(tmp_path):
    CLEAN.set_index("sold").to_parquet(tmp_path / "indexed.parquet")
    data = op.Data.read(tmp_path / "indexed.parquet", "price")
    assert data.X.sold.tolist() == CLEAN.sold.tolist()
    exact = CLEAN.assign(price=CLEAN.price.map(lambda value: Decimal(str(value))), sold=CLEAN.sold.dt.date)
    exact.set_axis(np.arange(40) ** 2).to_parquet(tmp_path / "exact.parquet")
    assert_clean(data := op.Data.read(tmp_path / "exact.parquet", "price"))
    assert "saved index" in repr(data)


def test_parquets_text_is_categories_and_its_placeholder_a_gap(tmp_path):
    columns = {"zip": [f"{1000 + row % 25:05}" for row in range(300)], "y": np.arange(300.0) % 9}
    columns["until"] = [datetime.date(2020, 1, 1), datetime.date(2020, 1, 5), datetime.date(9999, 12, 31)] * 100
    pd.DataFrame(columns).to_parquet(tmp_path / "t.parquet")
    data = op.Data.read(tmp_path / "t.parquet", "y")
    assert (data.features, data.X.until.isna().sum()) == (26, 100)
    assert "'zip' was read as categories" in repr(data)


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([1, pd.NA, 3.0], dtype=object),
        pd.Series([Decimal(1), None, Decimal(3)]),
        pd.Series([Decimal(1), None, Decimal(3)], dtype=pd.ArrowDtype(pa.decimal128(5, 2))),
        pd.Series([datetime.date(1970, 1, 2), pd.NaT, datetime.date(1970, 1, 4)]),
        pd.Series([datetime.date(1970, 1, 2), None, datetime.date(1970, 1, 4)], dtype=pd.ArrowDtype(pa.date32())),
    ],
)
def test_numbers_and_dates_that_a_frame_holds_as_objects(column):
    data = op.Data(column.to_frame("a"), column.iloc[[0, 2, 2]], scale="none")
    assert (data.matrix[:, 0].tolist(), data.labels[:, 0].tolist()) == ([1, 2, 3], [1, 3, 3])


ARFF = """% Sales, as Weka keeps them
@RELATION sales
@attribute 'floor area' integer
@attribute town {Zürich, 'São Paulo'}
@attribute sold DATE "dd/MM/yyyy"
@attribute remark string
@attribute class {1, 2}
@data
1.5, Zürich, "01/02/2024", 'a, b', 1
?, 'São Paulo', "03/02/2024", c, 2
"""


def test_arff(tmp_path):
    (tmp_path / "t.arff.gz").write_bytes(gzip.compress(ARFF.encode()))
    data = op.Data.read(tmp_path / "t.arff.gz", "class")
    np.testing.assert_array_equal(data.X["floor area"], [1.5, np.nan])
    assert (data.X.town.tolist(), data.X.sold.dt.month.tolist()) == (["Zürich", "São Paulo"], [2, 2])
    assert data.classes.tolist() == ["1", "2"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.json", b"{}", "it is a JSON file"),
        ("t.pkl.gz", gzip.compress(b"."), "it is a pickle"),
        ("t.csv", gzip.compress(TEXT.encode(), mtime=0), "seems to be a .gz file"),
        ("t.csv.gz", gzip.compress(TEXT.encode(), mtime=0)[:-40], "damaged"),
        ("t.csv.gz", TEXT.encode(), "is not what its name says"),
        ("t.xls", TEXT.encode(), "give it the ending .csv"),
        ("t.parquet", TEXT.encode(), "not a readable Parquet"),
        ("t.arff", (ARFF + "1, Zürich, ?, c, 2, 2\n").encode(), "line 11"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(op.InputError, match=message):
        op.Data.read(tmp_path / name, "price")


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.csv.zip", "t.xlsx", "t.parquet"])
def test_the_limit_is_on_the_unpacked_size(tmp_path, monkeypatch, name):
    frame = pd.DataFrame({"a": [f"{'x' * 300}{row}" for row in range(200)], "y": 1.0})
    {"xlsx": frame.to_excel, "quet": frame.to_parquet}.get(name[-4:], frame.to_csv)(tmp_path / name)
    monkeypatch.setattr(unpacking, "MOST_BYTES", 30_000)
    with pytest.raises(op.InputError, match="over the limit"):
        op.Data.read(tmp_path / name, "y")


def test_a_cell_in_the_far_corner_of_a_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "y", 1
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(op.InputError, match="17,179,869,184 cells"):
        op.Data.read(tmp_path / "t.xlsx", "y")
