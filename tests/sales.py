"""A small table of every kind of column, for the tests of reading files."""

import numpy as np
import pandas as pd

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
