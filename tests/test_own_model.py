"""The model that is measured is the user's own: it gets their columns and labels, and agrees with plain refits."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
import sklearn
import xarray as xr
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVR
from support import assert_equals_refits, brier, gaussian_table, plain_refits, squared_error

import overparam as op


def quick(model, X, y, samples=None, rounds=8, **options):
    return op.measure(model, op.Data(X, y), samples=samples, rounds=rounds, workers=1, **options)


def notes(result):
    return " ".join(json.loads(result.attrs["overparam"]).get("notes", []))


@pytest.fixture
def shops():
    """A target that is all in a column of 80 levels, more than an encoder would keep."""
    rng = np.random.default_rng(0)
    shop = rng.integers(0, 80, 2000)
    X = pd.DataFrame({"size": rng.random(2000), "shop": pd.Categorical([f"s{number}" for number in shop])})
    return X, rng.standard_normal(80)[shop] + 0.2 * rng.standard_normal(2000)


@pytest.fixture
def two_classes():
    X, score = gaussian_table(np.random.default_rng(0), 400, 3, 1.0)
    return X, score > 0.3


def test_a_model_that_takes_gaps_gets_them():
    rng = np.random.default_rng(0)
    X = np.where(rng.random((600, 1)) < 0.3, np.nan, rng.random((600, 1)) < 0.1)
    y, model = (
        3 * np.isnan(X[:, 0]) + 0.1 * rng.standard_normal(600),
        HistGradientBoostingRegressor(learning_rate=0.5, max_iter=20),
    )
    result = quick(model, X, y, 200)
    assert_equals_refits(result, "test", plain_refits(model, X, y, 200, squared_error))
    assert result.test < 0.02
    assert not notes(result)


def test_a_model_that_names_its_categories_gets_the_frame(shops):
    model = HistGradientBoostingRegressor(
        categorical_features=["shop"], max_iter=15, learning_rate=0.3, min_samples_leaf=3
    )
    assert_equals_refits(
        quick(model, *shops, 800, rounds=4), "test", plain_refits(model, *shops, 800, squared_error, 8)
    )


def test_only_what_a_model_cannot_take_is_encoded_and_it_is_said():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.random(3000), "kind": rng.choice(["x", "y"], 3000)})
    X.loc[1234, "a"], y = np.nan, rng.random(3000)  # one gap, which a small trial could miss
    for model, said in [
        (HistGradientBoostingRegressor(max_iter=2), "given 'kind' as categories."),
        (RandomForestRegressor(2), "given 'kind' as indicators."),
        (Ridge(), "given 'kind' as indicators, and 'a' with gaps filled by the median."),
    ]:
        with pytest.warns(op.Note, match=said):
            assert said in notes(quick(model, X, y, 30, rounds=2))


@pytest.mark.parametrize("labels", [(1, 2), ("no", "yes"), (False, True), (0.0, 1.0)])
def test_a_classifier_sees_the_users_own_labels(labels, two_classes):
    X, y = two_classes[0], np.where(two_classes[1], labels[1], labels[0])
    model = LogisticRegression(class_weight={labels[0]: 9, labels[1]: 1})
    result = quick(model, X, y, 100)
    assert_equals_refits(result, "test", plain_refits(model, X, y, 100, brier))
    assert_equals_refits(result, "error_rate", plain_refits(model, X, y, 100, lambda m, X, y: 1 - m.score(X, y)))


def test_the_error_rate_is_that_of_the_models_own_predict(two_classes):
    X, y = two_classes
    model, thresholds = FixedThresholdClassifier(LogisticRegression()), [0.01, 0.5, 0.99]
    result = quick(model, X, y, 100, params={"threshold": thresholds})
    for threshold in thresholds:
        refits = plain_refits(model.set_params(threshold=threshold), X, y, 100, lambda m, X, y: 1 - m.score(X, y))
        assert_equals_refits(result.sel(param_threshold=threshold), "error_rate", refits)
    assert result.error_rate[1] < result.error_rate[[0, 2]].min() - 0.1


def test_lightgbm_gets_its_categories(shops):
    model = pytest.importorskip("lightgbm").LGBMRegressor(
        n_estimators=20,
        learning_rate=0.3,
        min_child_samples=3,
        min_data_per_group=1,
        cat_smooth=1,
        verbose=-1,
        n_jobs=1,
    )
    result = quick(model, *shops, 800, rounds=4)
    assert_equals_refits(result, "test", plain_refits(model, *shops, 800, squared_error, 8))
    assert result.test < 0.2 * result.baseline


@pytest.mark.parametrize("names", [[0, 1, 2], ["a", "b", "c"]])
def test_xgboost_gets_a_rare_middle_class_in_every_set(names):
    model = pytest.importorskip("xgboost").XGBClassifier(n_estimators=5, max_depth=2, n_jobs=1)
    X, score = gaussian_table(np.random.default_rng(0), 300, 3, 0.3)
    codes = np.where(np.arange(300) < 3, 1, 2 * (score > 0))
    result = quick(model, X, np.array(names)[codes], [20, 200], rounds=6)
    assert np.isfinite(result.test).all()
    assert ("numbered from 0" in notes(result)) == (names[0] == "a")


def test_xgboost_equals_refits(shops):
    model = pytest.importorskip("xgboost").XGBRegressor(n_estimators=10, enable_categorical=True, n_jobs=1)
    assert_equals_refits(
        quick(model, *shops, 800, rounds=4), "test", plain_refits(model, *shops, 800, squared_error, 8)
    )


def test_catboost_is_a_classifier_and_judges_its_own_parameters(shops):
    catboost, (X, y) = pytest.importorskip("catboost"), shops
    X, y = X.astype({"shop": str})[:600], np.where(y > 0, "high", "low")[:600]
    options = {
        "iterations": 10,
        "cat_features": ["shop"],
        "verbose": 0,
        "allow_writing_files": False,
        "thread_count": 1,
    }
    result = quick(catboost.CatBoostClassifier(**options), X, y, 240, rounds=4, params={"depth": [1, 3]})

    class Fresh:  # `clone` refuses CatBoost's own classes
        def fit(self, X, y):
            self.model = catboost.CatBoostClassifier(depth=3, **options).fit(X, y)

    refits = plain_refits(Fresh(), X, y, 240, lambda fresh, X, y: brier(fresh.model, X, y), 10)
    assert_equals_refits(result.sel(param_depth=3), "test", refits)
    assert "error_rate" in result
    assert not notes(result)


def test_skorch_keeps_the_shape_of_y_and_one_seed_gives_one_result():
    skorch, torch = pytest.importorskip("skorch"), pytest.importorskip("torch")
    X, y = (part.astype(np.float32) for part in gaussian_table(np.random.default_rng(0), 300, 3, 0.1))
    options = {"max_epochs": 6, "lr": 0.1, "train_split": None, "verbose": 0}
    model = skorch.NeuralNetRegressor(torch.nn.Linear, module__in_features=3, module__out_features=1, **options)
    state = torch.get_rng_state()
    first, again = (quick(model, X, y[:, None], 100, rounds=5) for _ in range(2))
    xr.testing.assert_identical(first, again)
    assert torch.equal(state, torch.get_rng_state())
    torch.manual_seed(0)
    assert_equals_refits(first, "test", plain_refits(model, X, y[:, None], 100, squared_error))
    assert first.test < 0.4 * first.baseline


def test_a_network_gets_images_and_a_linear_model_gets_them_flat():
    skorch, nn = pytest.importorskip("skorch"), pytest.importorskip("torch.nn")
    images = np.random.default_rng(0).standard_normal((200, 1, 4, 4)).astype(np.float32)
    y = (images.mean(axis=(1, 2, 3)) > 0).astype(np.int64)
    module = nn.Sequential(nn.Conv2d(1, 2, 4), nn.Flatten(), nn.Softmax(dim=1))
    network = skorch.NeuralNetClassifier(module, max_epochs=15, lr=0.5, train_split=None, verbose=0)
    students = {"network": network, "logistic": LogisticRegression(), "linear": op.Linear()}
    result = op.compare(students, op.Data(images, y), samples=80, rounds=2, workers=1)
    assert (result.error_rate < 0.3).all()
    assert notes(result) == "LogisticRegression is given each row of X flattened."


@pytest.mark.parametrize("kind", [list, np.array, pd.Series])
def test_a_pipeline_gets_raw_texts(kind):
    rng = np.random.default_rng(0)
    good = rng.random(200) < 0.5
    texts = [" ".join([*rng.choice(list("abcdefghij"), 6), "fine" if up else "poor"]) for up in good]
    texts = kind([" ".join(word * 2 for word in text.split()) for text in texts])
    result = quick(make_pipeline(TfidfVectorizer(), LogisticRegression(C=100)), texts, good, rounds=2)
    assert result.error_rate < 0.02
    with pytest.raises(op.InputError, match="no column that can be encoded"):
        quick(op.Linear(), texts, good)


def test_a_huge_sparse_matrix_stays_sparse(spy):
    rng, shape = np.random.default_rng(0), (20_000, 2**20)
    X = scipy.sparse.coo_array((np.ones(100_000), (np.arange(100_000) // 5, rng.integers(0, shape[1], 100_000))), shape)
    result = quick(spy, X, rng.random(20_000), rounds=2)
    assert (result.features, spy.seen[-1]["X"].shape, spy.seen[-1]["X"].nnz) == (2**20, (512, 2**20), 2560)
    with pytest.raises(op.InputError, match="as one dense matrix"):
        quick(op.Linear(), X, rng.random(20_000))


def test_a_small_sparse_matrix_gives_what_a_dense_one_does():
    X, y = gaussian_table(np.random.default_rng(0), 100, 4, 0.1)
    for model in (op.Linear(), HistGradientBoostingRegressor(max_iter=2)):
        xr.testing.assert_equal(quick(model, scipy.sparse.csr_matrix(X), y, rounds=2), quick(model, X, y, rounds=2))


@pytest.mark.parametrize("library", ["pyarrow", "polars"])
def test_other_libraries_frames_give_what_pandas_does(library, spy):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.random(400), "postcode": pd.Categorical((10100 + rng.integers(0, 25, 400)).astype(str))})
    y = X.a + X.postcode.cat.codes % 3
    theirs = pa.Table.from_pandas(X) if library == "pyarrow" else pytest.importorskip("polars").from_pandas(X)
    columns = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["postcode"]), remainder="passthrough")
    for model in (op.Linear(), make_pipeline(columns, Ridge(solver="lsqr", tol=1e-12))):
        xr.testing.assert_allclose(quick(model, theirs, y, rounds=2), quick(model, X, y, rounds=2))
    quick(spy, theirs, y, rounds=2)
    assert type(spy.seen[-1]["X"]) is type(theirs)


def test_codes_as_text_are_categories_unless_a_word_among_them_makes_it_doubtful():
    X = pd.DataFrame({"postcode": [str(10100 + row % 30) for row in range(300)]})
    y = np.arange(300) % 30 * 1.0
    assert quick(make_pipeline(OneHotEncoder(handle_unknown="ignore"), LinearRegression()), X, y, 200, 2).test < 5
    assert op.Data(X, y).features == 30
    with pytest.raises(op.InputError, match="numbers as text"):
        quick(op.Linear(), X.replace("10100", "?"), y)


def test_scikit_learns_configuration_reaches_the_workers(shops):
    X, y = shops[0][:200], shops[1][:200]
    by_name = make_pipeline(
        FunctionTransformer(lambda X: X[["size"]]),
        StandardScaler(),
        FunctionTransformer(lambda X: X[["size"]]),
        Ridge(),
    )
    with sklearn.config_context(transform_output="pandas"):
        data = op.Data(X, y)
        one, two = (op.compare({"a": by_name, "b": Ridge()}, data, samples=60, rounds=2, workers=n) for n in (1, 2))
    xr.testing.assert_identical(one, two)


def test_several_outputs_go_together_or_one_at_a_time():
    X, y = gaussian_table(np.random.default_rng(0), 100, 3, 0.1)
    both = quick(SVR(), X, np.c_[y, -y], rounds=2)
    assert "one column of labels at a time" in notes(both)
    assert float(both.test) == pytest.approx(float(quick(SVR(), X, y, rounds=2).test), rel=1e-2)
    assert not notes(quick(Ridge(), X, np.c_[y, -y], rounds=2))


class Brittle:
    fits = 0

    def fit(self, X, y):
        Brittle.fits += 1
        if Brittle.fits == Brittle.breaks_at:
            raise ZeroDivisionError("an unlucky set")

    def predict(self, X):
        return X[:, 0]


def test_an_estimator_that_raises_is_reported_and_finished_rounds_are_kept(tmp_path):
    X, y = gaussian_table(np.random.default_rng(0), 100, 3, 0.1)
    Brittle.fits, Brittle.breaks_at = 0, 8  # two fits a round
    with pytest.raises(op.FitError, match=r"round 4, Brittle .* 40 rows: ZeroDivisionError: an unlucky set") as caught:
        quick(Brittle(), X, y, checkpoint=tmp_path / "run.db")
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    assert (caught.value.result.rounds, caught.value.result.test) == (3, quick(Brittle(), X, y, rounds=3).test)
    Brittle.fits, Brittle.breaks_at = 0, -1
    resumed = quick(Brittle(), X, y, checkpoint=tmp_path / "run.db")
    assert Brittle.fits == 2 * (1 + 5)  # one round is run again, to make sure that the model is the same
    xr.testing.assert_identical(resumed, quick(Brittle(), X, y))
