"""Random tables, written in random dialects, are read back equal or are refused. None comes back different."""

import csv
import gzip
import io

import numpy as np
import pandas as pd

import overparam as op

WORDS = ["red", "São Paulo", "a, b", "x;y", 'the "one"', "two\nlines", "it's", "Größe", "5 stars", "A1"]
DATES = [
    "%Y-%m-%d",
    "%Y/%m/%d 00:00",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%d/%m/%y",
    "%y-%m-%d",
    "%d %b %Y",
    "%b %d, %Y",
]


def random_column(rng, kind, rows):
    if kind == "whole":
        return rng.integers(-5, 10 ** rng.integers(1, 7), rows).astype(float)
    if kind == "decimal":
        return (rng.normal(rng.choice([0, 3]), 1, rows) * 10.0 ** rng.integers(0, 5)).round(rng.integers(1, 6))
    if kind == "date":
        return pd.Timestamp("1995-01-01") + pd.to_timedelta(rng.integers(0, 9000) + rng.integers(0, 900, rows), "D")
    return rng.choice(rng.choice(WORDS, 3, replace=False), rows).astype(object)


def random_table(rng):
    rows, kinds = rng.integers(8, 60), rng.choice(["whole", "decimal", "date", "text"], rng.integers(1, 6))
    table = pd.DataFrame({f"{kind} {place}": random_column(rng, kind, rows) for place, kind in enumerate(kinds)})
    if len(kinds) > 1:
        table = table.mask(rng.random(table.shape) < rng.choice([0, 0.1]))
    table.insert(rng.integers(len(kinds) + 1), "price", random_column(rng, rng.choice(["whole", "decimal"]), rows))
    return table


def write(rng, table, folder):
    """The file, and the target as its user would give it."""

    def sometimes(chance=0.25):
        return rng.random() < chance

    decimal, gap, dates = rng.choice([".", ".", ","]), rng.choice(["", "", "NA", "?", "null"]), rng.choice(DATES)
    thousands = rng.choice(["", "", " ", ",."[decimal == ","]])
    separator = rng.choice([",", ",", ";", "\t", "|"])
    if thousands == "." and separator != ";" and not table.columns.str.startswith("decimal").any():
        thousands = ""  # that file would be, byte for byte, a plain one with three decimals
    currency, trailing = rng.choice(["", "", "", "€"]), [""] * sometimes()

    def spell(value):
        if pd.isna(value):
            return gap
        if isinstance(value, float):
            digits = f"{value:,.6f}".rstrip("0").removesuffix(".")
            return currency + digits.translate({ord(","): thousands, ord("."): decimal})
        return value if isinstance(value, str) else value.strftime(dates)

    header, rows = list(table), [list(map(spell, row)) for row in table.itertuples(index=False)]
    has_header, target = not sometimes(0.15), "price" if sometimes(0.7) else header.index("price") - len(header)
    if not has_header:
        target = header.index("price") - len(header)
    elif sometimes():
        header, rows = [""] * sometimes(0.5) + header, [[str(number + 1), *row] for number, row in enumerate(rows)]
    if sometimes() and len(rows[0]) == table.shape[1]:
        label = rng.choice(["", "Total", "Yhteensä"])
        rows.append([spell(float(c.sum())) if c.dtype == float else label for _, c in table.items()])
    if sometimes():
        rows.insert(rng.integers(len(rows)), [""] * len(rows[0]))
    rows = [[name.upper() if sometimes(0.1) else name for name in header]] * has_header + rows
    rows = [["Sales by town"], []] * sometimes() + [row + trailing for row in rows] + [["Source: us"]] * sometimes()
    stream = io.StringIO()
    quoting, ending = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), rng.choice(["\n", "\r\n"])
    csv.writer(stream, delimiter=str(separator), quoting=int(quoting), lineterminator=str(ending)).writerows(rows)
    content = stream.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    path = folder / ("table.csv.gz" if sometimes(0.1) else "table.csv")
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path, target


def is_read(seed, folder):
    rng = np.random.default_rng(seed)
    table = random_table(rng)
    try:
        data = op.Data.read(*write(rng, table, folder))
    except op.InputError:
        return False
    expected = table.drop(columns="price")
    assert data.labels[:, 0].tolist() == table.price.tolist(), seed
    assert data.X.shape == expected.shape, seed
    for (_, got), (_, column) in zip(data.X.items(), expected.items(), strict=True):
        assert got.isna().tolist() == column.isna().tolist(), seed
        assert got.dropna().tolist() == column.dropna().tolist(), seed
    return True


def test_a_random_file_is_read_back_equal_or_refused(tmp_path):
    assert np.mean([is_read(seed, tmp_path) for seed in range(200)]) > 0.85
