import numpy as np
import pytest
import xarray as xr
from sklearn.ensemble import BaggingClassifier, BaggingRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import (
    ERRORS,
    Spy,
    assert_equals_refits,
    assert_within_errors,
    brier,
    gaussian_table,
    plain_refits,
    squared_error,
)

import overparam as op
from overparam.cli.app import main
from overparam.problem.quantities import FROM_TWO_FITS, GROUPS

RELU = op.RandomFeatures("relu")
SPLITS = [name for group in FROM_TWO_FITS for name in GROUPS[group]]
X, Y = gaussian_table(np.random.default_rng(0), 600, 6, 0.3)


def slope(power):
    return lambda i: (i + 30) ** power


@pytest.mark.parametrize("student", [op.Linear(), RELU, op.Kernel(), DecisionTreeRegressor()], ids=repr)
def test_a_one_member_ensemble_is_its_student(student):
    sizes = {"samples": 30, "features": 8, "width": 20 if student is RELU else None}
    one, alone = (op.measure(s, op.Teacher(), **sizes, rounds=3, workers=1) for s in (op.Ensemble(student, 1), student))
    xr.testing.assert_equal(one, alone)
    if not hasattr(student, "fit"):
        xr.testing.assert_equal(*(op.theory(s, op.Teacher(), **sizes) for s in (op.Ensemble(student, 1), student)))


@pytest.mark.parametrize(
    ("student", "teacher", "width"),
    [
        (op.Ensemble(RELU, 3), op.Teacher("tanh"), [200, 700]),
        (op.Ensemble(op.Linear(), 4, share=0.5), op.Teacher("relu", input_variances=slope(-1)), [100, 300]),
        (op.Ensemble(op.NeuralTangent("tanh"), 2, share=0.7), op.Teacher(), 150),
        (RELU, op.Teacher(input_variances=slope(-1), test_variances=slope(0.5)), [150, 900]),
        (op.Linear(), op.Teacher("tanh", coefficient_variances=slope(-1), test_variances=slope(-1)), [150, 300]),
        (op.Linear(), op.Teacher(input_variances=lambda i: i > 100, test_variances=lambda i: 1), 300),
        (op.NeuralTangent("relu"), op.Teacher("relu", 1, 0.1, slope(-1), slope(-1), test_variances=slope(0)), np.inf),
        (op.Ensemble(op.Kernel(), 2, 0.6), op.Teacher(input_variances=slope(-1), test_variances=slope(0)), None),
    ],
    ids=repr,
)
def test_the_limit_is_near_a_large_measurement(student, teacher, width):
    sizes = {"samples": 400, "features": 300, "width": width, "ridge": 0.05, "include": FROM_TWO_FITS}
    exact, measured = op.theory(student, teacher, **sizes), op.measure(student, teacher, **sizes, rounds=4, workers=1)
    for name in [*ERRORS, *SPLITS]:
        scale = exact[name] if name in ("train", "weight_norm2") else exact.test
        assert_within_errors(measured, name, exact[name], expected_se=0.04 / 4 * scale)


@pytest.mark.parametrize(
    "student", [op.Linear(), RELU, op.RandomFeatures("linear"), op.RandomFeatures("abs")], ids=repr
)
def test_no_shift_equals_the_plain_forms(student):
    sizes = {
        "samples": [10, 20, 30, 90],
        "features": 30,
        "width": [5, 20, 30],
        "ridge": [0, 0.1],
        "include": FROM_TWO_FITS,
    }
    same, plain = (op.theory(student, op.Teacher("tanh", test_variances=t), **sizes) for t in (np.ones(30), None))
    for name in [*ERRORS, *SPLITS]:
        assert not same[name].isnull().any()
        is_finite = np.isfinite(plain.test) | (name in ERRORS)
        np.testing.assert_allclose(same[name].where(is_finite), plain[name].where(is_finite), rtol=1e-8, atol=1e-12)


def test_many_members_have_the_error_of_the_infinite_ensemble():
    sizes = {"samples": 1, "features": 0.3, "width": [0.5, 0.99, 4]}
    many, one = (
        op.theory(op.Ensemble(RELU, 10**12), op.Teacher(), **sizes),
        op.theory(RELU, op.Teacher(), **sizes, include="conventions"),
    )
    np.testing.assert_allclose(many.test, one.test_ensemble, rtol=1e-8)


def test_the_best_ridge_is_the_ensembles_own_in_both_verbs():
    student, sizes = op.Ensemble(RELU, 8, share=0.6), {"samples": 200, "features": 40, "width": 100, "ridge": "best"}
    exact = op.theory(student, op.Teacher(), **sizes, finite=True)
    measured = op.measure(student, op.Teacher(), **sizes, rounds=4, workers=1)
    members = op.theory(RELU, op.Teacher(), **sizes | {"samples": 120}, finite=True).best_ridge.item()
    assert op.theory(student, op.Teacher(), **sizes | {"ridge": members}, finite=True).test > 1.2 * exact.test
    assert_within_errors(measured, "test", exact.test, slack=0.03)


def test_its_best_ridge_leaves_out_whole_groups():
    rng = np.random.default_rng(0)
    inputs, labels = gaussian_table(rng, 100, 30, 1.0)
    near_copies = np.repeat(inputs, 6, axis=0) + 0.01 * rng.standard_normal((600, 30))
    data = op.Data(near_copies, np.repeat(labels, 6), groups=np.repeat(np.arange(100), 6))
    result = op.measure(op.Ensemble(op.Linear(), 3, 0.8), data, samples=200, ridge=["best", 0], rounds=8)
    assert result.test.sel(ridge="best") < 0.3 * result.test.sel(ridge="0")  # leaving out rows would choose 0


@pytest.mark.parametrize(
    ("ours", "theirs"), [(DecisionTreeRegressor(), DecisionTreeRegressor()), (op.Linear(), Ridge(1e-9))], ids=repr
)
def test_on_a_table_it_equals_scikit_learns_pasting(ours, theirs):
    result = op.measure(op.Ensemble(ours, 5, share=0.25), op.Data(X, Y), samples=60, rounds=30, workers=1)
    pasted = BaggingRegressor(theirs, 5, max_samples=0.25, bootstrap=False, random_state=np.random.RandomState(0))
    assert_equals_refits(result, "test", plain_refits(pasted, X, Y, 60, squared_error))


def test_classifiers_average_their_probabilities_and_see_every_class():
    labels, tree = np.where(Y > 1.2, "rare", "usual"), DecisionTreeClassifier(max_depth=3)
    result = op.measure(
        op.Ensemble(tree, 6, 0.5), op.Data(X, labels), samples=200, scoring="roc_auc", rounds=15, workers=1
    )
    pasted = BaggingClassifier(tree, 6, max_samples=0.5, bootstrap=False)

    def auc(model, X, y):
        return roc_auc_score(y, model.predict_proba(X)[:, 1])

    assert_equals_refits(result, "test", plain_refits(pasted, X, labels, 200, brier, fits=15))
    assert_equals_refits(result, "roc_auc", plain_refits(pasted, X, labels, 200, auc, fits=15))


def test_each_member_has_its_own_rows_and_whole_groups():
    Spy.seen.clear()
    data = op.Data(np.arange(600.0)[:, None], Y, groups=np.arange(600) // 5)
    op.measure(op.Ensemble(Spy(), 4, share=0.5), data, samples=240, rounds=2, workers=1)
    given = [fit["X"].ravel().astype(int) for fit in Spy.seen[-8:]]
    assert all(len(set(rows)) == 120 and len(set(rows // 5)) == 24 for rows in given)
    assert len({tuple(rows) for rows in given}) == 8
    assert len(set(np.concatenate(given[::2]))) <= 240


def test_workers_and_checkpoints_change_nothing(tmp_path):
    call = (op.Ensemble(op.Ensemble(RELU, 2), 2, 0.8), op.Teacher(test_variances=slope(-1)))
    sizes = {"samples": 30, "features": 8, "width": [10, 50], "ridge": [0.1, "best"]}
    op.measure(*call, **sizes, rounds=2, checkpoint=tmp_path / "run.db")
    resumed = op.measure(*call, **sizes, rounds=4, workers=2, checkpoint=tmp_path / "run.db")
    xr.testing.assert_equal(resumed, op.measure(*call, **sizes, rounds=4, workers=1))
    with pytest.raises(op.InputError):
        op.measure(call[0], op.Teacher(test_variances=slope(-2)), **sizes, rounds=4, checkpoint=tmp_path / "run.db")


def test_the_commands_take_them(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    command = "curve --members 2 --share 0.5 --test-decay 0.2 --samples 80 --features 60 --width 10,40,200 --rounds 3"
    main([*command.split(), "--out", "a.nc"])
    assert "no finite theory for unequal input variances" in capsys.readouterr().err
    assert xr.load_dataset("a.nc").capacity.values.tolist() == [20, 80, 400]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: op.Ensemble(RELU, 0), "members"),
        (lambda: op.Ensemble(RELU, 2.5), "members"),
        (lambda: op.Ensemble(RELU, 2, share=1.5), "share"),
        (lambda: op.Ensemble("relu", 2), "must be a student"),
        (lambda: op.theory(op.Ensemble(Ridge(), 2), op.Teacher(), samples=9, features=5), "use `measure`"),
        (
            lambda: op.measure(op.Ensemble(op.Linear(), 2), op.Teacher(), samples=9, features=5, include="averages"),
            "These do",
        ),
        (
            lambda: op.measure(op.Linear(), op.Teacher(test_variances=[1, 2]), samples=9, features=5),
            "test_variances has 2",
        ),
        (lambda: op.Teacher(test_variances=[-1, 2]), "none negative"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(op.InputError, match=message):
        call()
