"""A text file as people save it gives the clean file's numbers, or a message that names the line."""

import numpy as np
import pytest
from sales import CLEAN, TEXT, assert_clean, read, with_column, with_line

import overparam as op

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
    "utf-16 big-endian": ("\ufeff" + TEXT).encode("utf-16-be"),
    "sep= line": "sep=;\n" + CLEAN.to_csv(index=False, sep=";"),
    "padded fields": CLEAN.to_csv(index=False, quoting=2, sep="|", date_format="%Y-%m-%d").replace("|", " | "),
    "long preamble": "".join(f"# setting {i}, left as it was\n" for i in range(150)) + TEXT,
    "title with a quote": 'Houses of 6" and up,"so far\n' + TEXT,
    "NumPy's header": "# " + CLEAN.to_csv(index=False, sep=" "),
    "row of units": with_line(1, lambda line: line + "\nm²,m,,day,M€"),
    "joined files": with_line(20, lambda line: f"{line}\n{TEXT.splitlines()[0]}"),
    "headings and notes": with_line(9, lambda line: f"{line}\nThe north,,,,\n# checked, twice")
    + "\nSource: us, 2021\n",
    "labels and trailing separators": CLEAN.to_csv(index_label=False).replace("\n", ",\n"),
    "labels and separators after rows": CLEAN.to_csv(index_label=False).replace("\n", ",\n").replace(",\n", "\n", 1),
    "an index that starts again": CLEAN.set_axis([*range(25), *range(15)]).to_csv(),
    "serial numbers": CLEAN.set_axis(range(1, 41)).rename_axis("Serial No.").to_csv(),
    "a count of any name": CLEAN.set_axis(range(1, 41)).rename_axis("Haus").to_csv(),
    "codes": CLEAN.assign(contract=[f"{7590 + 37 * i}-VHVEG" for i in range(40)]).to_csv(index=False),
    "accounts": with_column("depth", lambda v: f"(€{-v})" if v < 0 else f"€{v}").to_csv(index=False),
    "signs last": with_column("depth", lambda v: f"{-v}-" if v < 0 else v).to_csv(index=False),
    "other spaces": TEXT.replace("São Paulo", "São\xa0Paulo", 2),
    "units": with_column("size", "{} m²".format).to_csv(index=False),
    "narrow spaces": with_column("size", lambda v: f"{v:,.2f}".replace(",", "\u202f")).to_csv(index=False),
    "month first": CLEAN.to_csv(index=False, date_format="%m/%d/%y"),
    "days and times": CLEAN.to_csv(index=False, date_format="%A, %B %d, %Y 12:00 AM"),
    "time zones": CLEAN.to_csv(index=False, date_format="%Y-%m-%dT05:30:00+05:30"),
    "letter case": TEXT.replace("Zürich", "ZÜRICH", 1).replace("Zürich", "Zu\u0308rich", 2),
    "dots for a gap": TEXT + "1000,3,Bern,2021-01-01,..\n",
    "rows with no target": TEXT + "1000,3,Bern,2021-01-01,NA\n1000,3,Bern,2021-01-01,?\n",
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_the_file_gives_the_clean_result(tmp_path, content):
    assert_clean(read(tmp_path, content))


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("target", [4, -1])
def test_a_target_by_position(tmp_path, header, target):
    assert_clean(read(tmp_path, CLEAN.to_csv(index=False, header=header), target))


REFUSED = {
    "long row": (with_line(7, lambda line: line + ",1"), "line 7 has 6 fields"),
    "long first row": (with_line(2, lambda line: "1," + line), "line 2 has 6 fields"),
    "short row": (with_line(9, lambda line: line.rsplit(",", 1)[0]), "line 9 has 4 fields"),
    "text among numbers": (with_line(12, lambda line: "big" + line), "line 12 has 'big.*'size'"),
    "stray quote": (with_line(41, lambda line: '"' + line), "line 41"),
    "infinity": (with_line(3, lambda line: "inf," + line.split(",", 1)[1]), "line 3 has 'inf'"),
    "decimal or thousands": ("a;price\n1.234;2\n950;3\n", "line 2 has '1.234'.*decimal="),
    "day or month": ("a,price\n01/02/2024,2\n03/04/2024,3\n", "line 2.*dayfirst="),
    "impossible date": ("a,price\n2024-01-02,2\n2024-02-31,3\n", "line 3"),
    "unknown target": (TEXT.replace("price", "prices"), "target='price'.*Did you mean 'prices'"),
    "repeated name": (TEXT.replace("depth", "size"), "two columns 'size'"),
    "another separator": (with_line(8, lambda line: "1;2;3;4;5"), "line 8 has 1 field"),
    "a field past the header": (with_line(6, lambda line: line + ",7,").replace("\n", ",\n"), "line 6 has"),
    "a name is missing": ("a,price\n" + "".join(f"{i}.5,{i},{i}\n" for i in range(9)), "line 2 has 3 fields"),
    "ditto marks": ('a,b,price\n1,",2\n3,x,4\n5,",6\n7,y,8\n', "line 2 has a stray quote, line 4 has a stray quote"),
    "two decimal marks": (with_line(5, lambda line: '"1,5",' + line.split(",", 1)[1]), "line 5 has '1,5'"),
    "two units": ("a,price\n1 kg,1\n2 kg,2\n300 g,3\n", "line 4 has '300 g'"),
    "a percentage and a share": ("a,price\n10%,1\n25%,2\n0.3,3\n", "line 4 has '0.3'"),
    "a power": ("a,price\n1,1\n10²,2\n30,3\n", "line 3 has '10²'"),
    "a limit of detection": ("a,price\n" + "<0.1,1\n" * 6 + "0.3,2\n0.25,3\n" * 2, "'<0.1'.*60% of its cells.*`text`"),
    "year or day": ("a,price\n24-01-02,1\n24-01-15,2\n24-02-03,3\n", "line 2 has '24-01-02'.*yearfirst="),
    "a whole century": ("a,price\n" + "".join(f"25/03/{i:02},1\n" for i in range(0, 100, 3)), "four digits"),
    "utf-16 with no mark": (TEXT.encode("utf-16-le"), "encoding='utf-16-le'"),
    "another alphabet": ("a,цена\n1,2\n2,3\n".encode("cp1251"), "windows-1252.*`encoding`"),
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


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("is_given", [True, False])
@pytest.mark.parametrize(
    ("name", "form"), [("a", "€{}"), ("a", "£{}"), ("Größe", "{}"), ("Temp °C", "{}"), ("día", "{}")]
)
def test_small_files_in_western_encodings(tmp_path, encoding, is_given, name, form):
    content = f"{name},price\n{form.format(100)},1\n{form.format(447)},2\n".encode(encoding)
    assert read(tmp_path, content, encoding=encoding if is_given else None).X.to_dict("list") == {name: [100, 447]}


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["25/03/60", "25/03/77", "25/03/89"], ["1960-03-25", "1977-03-25", "1989-03-25"]),
        (["25/03/35", "25/03/49", "25/03/55"], ["1935-03-25", "1949-03-25", "1955-03-25"]),
        (["25-Mar-98", "1-Jan-00", "25-Mar-04"], ["1998-03-25", "2000-01-01", "2004-03-25"]),
        (["98-01-02", "99-03-04", "01-05-06"], ["1998-01-02", "1999-03-04", "2001-05-06"]),
        (["1492-10-12", "9999-12-31", "0000-00-00"], ["1492-10-12", "NaT", "NaT"]),
        (["2024-01-02 3:04:05.5 pm", "2024-01-02", "NA"], ["2024-01-02T15:04:05.5", "2024-01-02", "NaT"]),
    ],
)
def test_dates(tmp_path, cells, values):
    data = read(tmp_path, "a,price\n" + "".join(f"{cell},{row}\n" for row, cell in enumerate(cells)), scale="none")
    expected = np.array(values, "datetime64[us]")
    np.testing.assert_array_equal(data.X.a.to_numpy(), expected)
    assert data.matrix[0, 0] == pytest.approx((expected[0] - np.datetime64("1970")) / np.timedelta64(1, "D"))


def test_times_of_day_are_quantities(tmp_path):
    data = read(tmp_path, "a,price\n22:20,1\n6:00,2\n12:30 AM,3\n", scale="none")
    np.testing.assert_allclose(data.matrix[:, 0] * 24, [22 + 1 / 3, 6, 0.5])


def test_one_column_settles_another(tmp_path):
    content = 'a,from,to,price\n"27,3",01/02/2024,13/02/2024,25.461\n29,03/02/2024,04/02/2024,28.900\n'
    data = read(tmp_path, content)
    assert (data.y.price.tolist(), data.X["from"].dt.month.tolist()) == ([25461, 28900], [2, 2])
    assert "'price' has thousands marks" in repr(data)


def test_a_year_first_on_request(tmp_path):
    data = read(tmp_path, "a,price\n24-01-02,1\n24-01-15,2\n", yearfirst=True)
    assert data.X.a.astype(str).tolist() == ["2024-01-02", "2024-01-15"]


@pytest.mark.parametrize(
    "cells",
    [["0", "1", "2", "3+"] * 15, [f"{'PC ' * (i % 2)}{17500 + i // 4}" for i in range(240)]],
    ids=["bins", "codes"],
)
def test_categories_that_look_like_numbers_are_named(tmp_path, cells):
    data = read(tmp_path, "kids,price\n" + "".join(f"{cell},{row % 7}\n" for row, cell in enumerate(cells)))
    assert data.X.kids.tolist() == cells
    assert "'kids' was read as categories" in repr(data)


def test_the_case_of_short_codes_is_kept(tmp_path):
    cells = ["AA", "Aa", "aa", "AaBb", "AABB", "aabb"]
    assert read(tmp_path, "a,price\n" + "".join(f"{cell},1\n" for cell in cells)).X.a.tolist() == cells


def test_a_name_wins_over_a_position(tmp_path):
    content = "1,2,3,y\n10,20,30,40\n11,21,31,41\n"
    assert [read(tmp_path, content, target).labels[0, 0] for target in ("1", "0", "-1", 1)] == [10, 10, 40, 20]
    assert read(tmp_path, "5,1,2.5\n1,7,0.5\n3,1,1.5\n", "1").labels[:, 0].tolist() == [1, 7, 1]


@pytest.mark.parametrize("target", [2, "2", "2021", 2021])
def test_years_as_names(tmp_path, target):
    data = read(tmp_path, "Region,2020,2021\nNorth,1900,2050\nSouth,2300,1700\nNorth,5,6\n", target)
    assert (data.labels[:, 0].tolist(), list(data.X)) == ([2050, 1700, 6], ["Region", "2020"])


def test_the_header_can_be_declared(tmp_path):
    content = "7,3,5\n1,2,4\n2,6,9\n"
    assert [len(read(tmp_path, content, -1, header=header)) for header in (None, True, False)] == [3, 2, 3]


def test_a_count_that_is_a_measurement_stays(tmp_path):
    numbered = CLEAN.set_axis(range(1, 41))
    assert "day" in read(tmp_path, numbered.rename_axis("day").to_csv()).X
    assert "Left out 'No'" in repr(read(tmp_path, numbered.rename_axis("No").to_csv()))
    assert "No" in read(tmp_path, numbered.rename_axis("No").to_csv(), keep="No").X


MESSY = "a,b,c,price\n1,2,3,4\n1,2,3,4,5\nx,5,6,7\n8,9\n3,4,n.d.,6\n2,-999.0,5,1\n4,5,6,7.5\n"


def test_one_message_has_every_problem_and_its_way_out(tmp_path):
    with pytest.raises(op.InputError) as refusal:
        read(tmp_path, MESSY)
    for part in ("line 3 has 5", "line 5 has 2", "line 4 has 'x'", "line 6 has 'n.d.'", "`skip_broken`", "`gaps`"):
        assert part in str(refusal.value)


def test_broken_rows_and_own_gap_markers(tmp_path):
    data = read(tmp_path, MESSY, skip_broken=True, gaps=["n.d.", -999])
    expected = [[1, 2, 3], [3, 4, np.nan], [2, np.nan, 5], [4, 5, 6]]
    np.testing.assert_array_equal(data.X, expected)
    assert data.X.index.tolist() == [2, 6, 7, 8]
    assert "lines 3, 5" in repr(data) and "line 4" in repr(data)


@pytest.mark.parametrize("block", [64, 97, 333])
def test_lines_are_counted_across_blocks_and_cells_of_several_lines(tmp_path, monkeypatch, block):
    monkeypatch.setattr("overparam.tables.decoding.BLOCK", block)
    notes = ["one", 'two\nlines, "quoted"', "ünï\n\ncode"] * 20
    rows = "".join(f'{row / 8},{row % 7},"{note.replace(chr(34), 2 * chr(34))}"\n' for row, note in enumerate(notes))
    data = read(tmp_path, "a,price,note\n" + rows)
    assert data.X.note.tolist() == notes
    assert data.X.index[-1] == rows.count("\n") - 1


def test_an_accent_far_into_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr("overparam.tables.decoding.BLOCK", 64)
    content = "town,price\n" + "Bern,1\n" * 50 + "Zürich,2\n"
    assert read(tmp_path, content.encode("cp1252")).X.town.tolist() == ["Bern"] * 50 + ["Zürich"]
