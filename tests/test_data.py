import numpy as np
import pandas as pd
import pytest

import overparam as op


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "small": np.r_[np.nan, rng.standard_normal(199) / 1000],
            "large": 1e6 + 1000 * rng.standard_normal(200),
            "constant": 0.1,
            "kind": ["a"] * 100 + ["b"] * 85 + ["c"] * 12 + ["d", "e", None],
            "name": [f"person {i}" for i in range(200)],
            "when": pd.date_range("2020-01-01", periods=200, tz="UTC"),
        }
    )


def test_the_matrix_is_centred_with_unit_mean_square_length(frame):
    data = op.Data(frame, np.arange(200))
    assert data.feature_names == ["small", "large", "constant", "kind=a", "kind=b", "kind=c", "kind=(rare)", "when"]
    np.testing.assert_allclose(data.matrix.mean(axis=0), 0, atol=1e-12)
    variances = data.matrix.var(axis=0)
    assert variances.sum() == pytest.approx(1)
    np.testing.assert_allclose(variances / variances[0], [1, 1, 0, 0.25, 0.425 * 0.575, 0.06 * 0.94, 0.015 * 0.985, 1])
    np.testing.assert_allclose(data.encode(frame[10:20]), data.matrix[10:20])


def test_other_scales_keep_proportions_or_values(frame):
    X = frame[["small", "large"]].dropna()
    overall = op.Data(X, X.large, scale="overall").matrix
    assert overall[:, 1].std() / overall[:, 0].std() == pytest.approx(X.large.std() / X.small.std())
    np.testing.assert_array_equal(op.Data(X, X.large, scale="none").matrix, X)


def test_rows_with_no_target_are_left_out_with_their_groups(frame):
    data = op.Data(frame, np.r_[np.nan, np.nan, np.arange(198)], groups=np.arange(200) // 2)
    assert (data.rows, len(set(data.groups))) == (198, 99)
    assert "Left out 2 rows with no target." in data.notes


def test_the_callers_arrays_are_neither_changed_nor_followed():
    X, y = np.arange(20.0).reshape(10, 2), np.arange(10.0)
    data = op.Data(X, y)
    assert X[-1, -1] == 19
    X[:], y[:] = 0, 0
    assert (data.X.iloc[-1, -1], data.labels[-1, 0]) == (19, 9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones((5, 2)), np.ones(4)), "X has 5 rows, but y has 4"),
        ((np.ones((5, 2)), np.ones(5), [1, 2]), "groups has 2"),
        ((np.full((5, 2, 2), "a"), np.ones(5)), "X must be"),
        (([[1.0], [np.inf]], [1, 2]), "infinite at row 1"),
        (([[1.0], [2.0]], [1, np.nan]), "1 rows with a target"),
        ((np.ones((5, 2)), np.ones(5), None, "rows"), "scale='rows'"),
        ((np.ones((200, 1)), [f"{i} kg" for i in range(200)]), "200 different values"),
        (([["?"]] + [[f"{i}.5"] for i in range(50)], np.ones(51)), "numbers as text"),
    ],
)
def test_unusable_data_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        op.Data(*arguments)


def test_examples_load():
    assert op.Data.example("diabetes").matrix.shape == (442, 10)
    assert op.Data.example("digits").labels.shape == (1797, 10)
    with pytest.raises(ValueError, match="'diabetes', 'digits', 'mnist'"):
        op.Data.example("iris")
