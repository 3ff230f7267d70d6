"""The logistic loss, against reference values, scikit-learn on the same draws, and linear programming."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from support import Spy, assert_within_errors, gaussian_table, reference

import overparam as op
from overparam.numerics.logistic import Logistic, probabilities

SIGNS, LINEAR, FEATURES = op.Teacher(labels="sign"), op.Linear(loss="log"), op.RandomFeatures("tanh", loss="log")
PARTS = ("train", "test", "bias2_plus_noise", "variance", "error_rate")


def scikit_learns(ridge, **options):
    return LogisticRegression(
        C=1 / ridge if ridge else np.inf, solver="newton-cholesky", tol=1e-12, max_iter=500, **options
    )


def table(classes, rows=150, columns=6, **options):
    X, y = gaussian_table(np.random.default_rng(0), rows, columns, 1.0)
    labels = np.array(list("abcd"))[np.digitize(y, np.quantile(y, np.arange(1, classes) / classes))]
    return op.Data(X, labels, scale="none", **options)


def test_the_reference_values():
    for row in reference("logistic"):
        sizes = {name: getattr(row, name) for name in ("samples", "features", "width", "ridge")}
        found = op.theory(
            op.RandomFeatures(row.activation, loss="log"), op.Teacher(noise=row.noise, labels="sign"), **sizes
        )
        for name in ("train", "test", "variance", "error_rate"):
            assert found[name] == pytest.approx(getattr(row, name), rel=1e-8)


@pytest.mark.parametrize(("student", "width"), [(LINEAR, [30, 100]), (FEATURES, [40, 400, np.inf])])
def test_the_theory_follows_the_measurement(student, width):
    sizes = {"samples": 200, "features": 100, "width": width, "ridge": [0.01, 1]}
    measured, exact = op.measure(student, SIGNS, **sizes, rounds=12, workers=1), op.theory(student, SIGNS, **sizes)
    for name in (*PARTS, "weight_norm2"):
        assert_within_errors(measured, name, exact[name], slack=0.05)
    np.testing.assert_array_equal(measured.capacity, exact.capacity)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.floats(-2, 2), st.floats(-2, 2), st.floats(-9, 5), st.sampled_from([0, 0.01, 10]), st.sampled_from([0, 1]))
def test_the_theory_converges_anywhere(log_features, log_width, log_ridge, noise, signal):
    teacher = op.Teacher(signal=signal if noise else 1, noise=noise, labels="sign")
    found = op.theory(FEATURES, teacher, samples=1, features=10**log_features, width=10**log_width, ridge=10**log_ridge)
    assert 0 <= found.train <= np.log(2) + 1e-9 and 0 < found.error_rate <= 0.5 + 1e-9 and found.variance > -1e-9


def test_the_best_ridge_of_the_theory_is_the_least_of_a_sweep():
    sizes = {"samples": 300, "features": 100, "width": 200}
    best, swept = (op.theory(FEATURES, SIGNS, **sizes, ridge=ridge) for ridge in ("best", np.geomspace(0.01, 10, 60)))
    assert swept.test.min() - 1e-3 < best.test < swept.test.min() + 1e-5


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(("columns", "ridge"), [(6, 0), (6, 0.3), (90, 1e-3)])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_measurement_equals_scikit_learns_on_the_same_draws(classes, columns, ridge, is_weighted):
    data = table(classes, 300, columns, weights=np.linspace(0.2, 3, 300) if is_weighted else None)
    students = {"ours": LINEAR, "theirs": scikit_learns(ridge)}
    found = op.compare(students, data, samples=70, ridge=ridge, loss="log", scoring="accuracy", rounds=2, workers=1)
    for name in (*PARTS, "accuracy"):
        assert found[name][0] == pytest.approx(found[name][1].item(), rel=1e-5), name


def test_on_a_teacher_too():
    students = {"ours": LINEAR, "theirs": scikit_learns(0.1, fit_intercept=False)}
    found = op.compare(students, SIGNS, samples=40, features=[10, 60], ridge=0.1, loss="log", rounds=2, workers=1)
    for name in PARTS:
        np.testing.assert_allclose(found[name][0], found[name][1], 1e-6)


def test_a_warm_start_changes_nothing():
    options = {"samples": 50, "rounds": 2, "workers": 1}
    swept = op.measure(FEATURES, table(3), width=[5, 20, 49, 50, 200, np.inf], ridge=[1e-4, 1e-2, 1], **options)
    for width, ridge in ((20, 1e-4), (50, 1e-2), (np.inf, 1e-4)):
        alone = op.measure(FEATURES, table(3), width=width, ridge=ridge, **options)
        assert swept.test.sel(width=width, ridge=ridge) == pytest.approx(alone.test.item(), rel=1e-5)


def test_a_row_that_is_far_on_the_wrong_side_keeps_its_loss():
    x, y = np.r_[np.repeat([-1.0, 1.0], 2000), 50], np.r_[np.repeat([0, 1], 2000), 0]
    solved = Logistic(x[None], np.eye(2)[y].T, None, intercept=False).solve(0.0, [])
    assert -np.log(probabilities(solved.logits)[0, -1]) == pytest.approx(50 * np.log(4000 / 50 - 1))


def test_the_threshold_is_where_a_linear_programme_finds_the_rows_separable():
    assert op.theory(
        LINEAR, op.Teacher(signal=0, labels="sign"), samples=9, features=50, ridge=1
    ).capacity == pytest.approx(100)
    rng, noise = np.random.default_rng(0), 0.5
    capacity = op.theory(
        LINEAR, op.Teacher(noise=noise, labels="sign"), samples=9, features=40, ridge=1
    ).capacity.item()

    def is_separable(rows):
        X, y = gaussian_table(rng, round(rows), 40, noise)
        return linprog(np.zeros(40), -np.sign(y)[:, None] * X, -np.ones(len(y)), bounds=(None, None)).success

    few, at, many = (np.mean([is_separable(share * capacity) for _ in range(30)]) for share in (0.7, 1, 1.4))
    assert few > 0.9 and 0.25 < at < 0.75 and many < 0.1
    sizes = {"samples": np.rint(capacity * np.array([0.7, 1, 1.4])), "features": 40, "ridge": 1}
    measured = op.measure(LINEAR, op.Teacher(noise=noise, labels="sign"), **sizes, rounds=8, workers=1)
    assert_within_errors(measured, "separable", [few, at, many], 0.09)


def test_on_a_table_the_threshold_is_measured_and_drawn():
    found = op.measure(FEATURES, table(2), samples=50, width=[2, 8, 16, 32, 64], ridge=0.01, rounds=3, workers=1)
    assert found.separable[0] == 0 and found.separable[-1] == 1
    assert 8 < np.interp(50, found.capacity, found.width) < 32
    assert "separability threshold" in [text.get_text() for text in op.plot(found).legends[0].get_texts()]


def test_separable_rows_have_no_minimum_at_ridge_0():
    rare_level = op.Data(np.c_[table(2).X, (table(2).labels[:, 0] == 1) & (np.arange(150) % 3 == 0)], table(2).y)
    for call in (
        lambda: op.theory(FEATURES, SIGNS, samples=100, features=20, width=70),
        lambda: op.measure(FEATURES, SIGNS, samples=100, features=20, width=[5, 100]),
        lambda: op.measure(FEATURES, SIGNS, samples=100, features=20, width=70, workers=1),
        lambda: op.measure(LINEAR, rare_level, workers=1),
    ):
        with pytest.raises(op.InputError, match=r"no minimum.*ridge=0\.001"):
            call()
    sizes = {"samples": 1000, "features": 20, "width": 10}
    assert op.theory(FEATURES, SIGNS, **sizes).test == pytest.approx(
        op.theory(FEATURES, SIGNS, **sizes, ridge=1e-7).test
    )


def test_the_best_ridge_of_a_fit_is_near_the_best_of_a_sweep():
    found = op.measure(LINEAR, table(2, 400, 30), samples=100, ridge=["best", 0.1, 1, 10, 100], rounds=4, workers=1)
    assert found.test[0] < 1.05 * found.test[1:].min()


def test_it_works_in_an_ensemble_and_in_a_diagnosis():
    options = {"samples": 50, "width": 30, "ridge": 0.01, "rounds": 3, "workers": 1}
    alone, many = (op.measure(one, table(2), **options) for one in (FEATURES, op.Ensemble(FEATURES, 6, 0.8)))
    assert many.variance < alone.variance
    assert "log loss" in str(op.diagnose(LINEAR, table(2), actions=False, workers=1))


def test_least_squares_on_signs_has_the_error_of_its_linear_part():
    found = op.measure(op.Linear(), op.Teacher(noise=0.5, labels="sign"), samples=400, features=100, rounds=20)
    assert_within_errors(found, "test", (1 - 2 / np.pi / 1.5) * (1 + 100 / 299), slack=0.01)


def test_label_noise_swaps_that_share_of_the_training_labels_alone():
    X, y = (
        np.repeat(np.eye(3), 100, axis=0) + np.linspace(0, 0.01, 300)[:, None],
        np.repeat(["no", "yes", "maybe"], 100),
    )
    found = op.measure(KNeighborsClassifier(1), op.Data(X, y), samples=90, label_noise=[0, 0.3], rounds=20, workers=1)
    assert found.train.values.tolist() == [0, 0]
    assert_within_errors(found, "error_rate", [0, 0.3])
    Spy.seen.clear()
    op.measure(Spy(), SIGNS, samples=40, features=3, label_noise=[0, 0.25], rounds=2, workers=1)
    assert np.mean(Spy.seen[0]["y"] != Spy.seen[4]["y"]) == 0.25
    with pytest.raises(op.InputError, match="label_noise needs class labels"):
        op.measure(op.Linear(), op.Data.example("diabetes"), label_noise=0.1)
