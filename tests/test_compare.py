"""Paired differences, between students and between any two points of a run."""

import numpy as np
import pytest
import xarray as xr
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeRegressor
from support import assert_within_errors, exact_linear, gaussian_table

import overparam as op


@pytest.fixture
def data():
    return op.Data(*gaussian_table(np.random.default_rng(0), 300, 6, 0.25), scale="none")


def test_each_student_has_the_numbers_that_measure_gives_it(data):
    students = {"linear": op.Linear(), "tree": DecisionTreeRegressor(), "features": op.RandomFeatures()}
    shared = {"samples": [40, 200], "rounds": 3, "workers": 1}
    result = op.compare(students, data, **shared, width=[4, 50], ridge=0.1, params={"max_depth": [1, 3]})
    assert result.test.dims == ("student", "samples", "width", "param_max_depth")
    own = {"linear": {"width": [4, 6], "ridge": 0.1}, "tree": {"params": {"max_depth": [1, 3]}}}
    for name, options in (own | {"features": {"width": [4, 50], "ridge": 0.1}}).items():
        alone = op.measure(students[name], data, **shared, **options)
        for variable in alone:
            together = (
                result[variable].sel(student=name).isel(dict.fromkeys(set(result.dims) - {"student", *alone.dims}, 0))
            )
            np.testing.assert_allclose(together, alone[variable], rtol=1e-9)
    np.testing.assert_allclose(result.difference, result.test - result.test.isel(student=0, drop=True), atol=1e-15)
    assert result.weight_norm2.sel(student="tree").isnull().all()
    assert (result.difference_se.sel(student="linear") == 0).all()


@pytest.mark.parametrize("on_teacher", [True, False])
def test_two_names_for_one_model_differ_by_nothing(on_teacher, data):
    students = {"ours": op.Linear(intercept=False), "theirs": Ridge(0.3, fit_intercept=False)}
    source, sizes = (op.Teacher(), {"samples": 30, "features": 20}) if on_teacher else (data, {})
    result = op.compare(students, source, **sizes, ridge=0.3, max_rounds=20, workers=1)
    assert abs(result.difference[1]) + result.difference_se[1] < 1e-10 < result.test_se[1]


def test_by_default_a_table_is_cross_validated_at_its_largest_size(data, spy):
    result = op.compare({"zero": spy, "linear": op.Linear()}, data, workers=1)
    assert result.samples == 240
    assert result.rounds[0] == result.rounds[1]
    tested = np.concatenate([fit["asked"][-1][:, 0] for fit in spy.seen[:5]])
    assert sorted(tested) == sorted(data.X[0])


@pytest.mark.calibration
def test_differences_on_a_teacher_have_their_exact_values_and_true_errors():
    exact = np.array([exact_linear(samples, 10, 10, 1, 0.1)[0] for samples in (30, 60)])
    results = [
        op.measure(
            op.Linear(), op.Teacher(), samples=[30, 60], features=10, against={"samples": 30}, rounds=rounds, seed=seed
        )
        for seed, rounds in enumerate([20, 100] * 20)
    ]
    scores = [float((one.difference[1] - (exact[1] - exact[0])) / one.difference_se[1]) for one in results]
    assert abs(np.mean(scores)) < 4 / np.sqrt(40)
    assert abs(np.std(scores) - 1) < 4 / np.sqrt(80)


def test_any_two_points_can_be_paired(data):
    sweep = {"samples": [40, 80], "params": {"max_depth": [2, None]}, "scoring": "r2", "workers": 1}
    result = op.measure(
        DecisionTreeRegressor(), data, **sweep, against={"samples": 80, "max_depth": None}, max_rounds=6
    )
    reference = result.sel(samples=80, param_max_depth="None", drop=True)
    np.testing.assert_allclose(result.difference, result.test - reference.test, atol=1e-15)
    np.testing.assert_allclose(result.r2_difference, result.r2 - reference.r2, atol=1e-15)
    result = op.measure(op.Linear(), data, samples=10, ridge=[0, 1, "best"], against={"ridge": "best"}, rounds=9)
    assert result.difference.sel(ridge="best") == 0
    assert result.status.values.tolist()[0] == result.difference_status.values.tolist()[0] == "heavy_tailed"


def test_paired_points_get_as_many_rounds_as_the_neediest():
    result = op.measure(op.Linear(), op.Teacher(), samples=[20, 200], features=10, against={"samples": 200}, rtol=0.005)
    assert result.rounds[0] == result.rounds[1] > 20
    assert_within_errors(result, "test", [exact_linear(samples, 10, 10, 1, 0.1)[0] for samples in (20, 200)])


def test_a_classifier_makes_the_target_classes_for_all(data):
    classes = op.Data(data.X, 1 + (data.labels[:, 0] > 0))
    result = op.compare({"logistic": LogisticRegression(), "linear": op.Linear()}, classes, rounds=2)
    np.testing.assert_allclose(result.baseline, 0.25, rtol=0.02)
    assert "error_rate_difference_se" in result


def test_a_comparison_is_saved_resumed_and_drawn(data, tmp_path):
    students = {"linear": op.Linear(), "$features^": op.RandomFeatures(), "tree": DecisionTreeRegressor()}
    call = {"width": {"$features^": 30}, "ridge": {"$features^": "best"}, "scoring": "r2", "workers": 1}
    op.compare(students, data, **call, rounds=2, checkpoint=tmp_path / "run.db")
    result = op.compare(students, data, **call, rounds=3, checkpoint=tmp_path / "run.db")
    xr.testing.assert_identical(result, op.compare(students, data, **call, rounds=3))
    assert result.ridge.values.tolist() == ["0", "best", ""]
    result.to_netcdf(tmp_path / "result.nc")
    figure = op.plot(xr.load_dataset(tmp_path / "result.nc"))
    figure.canvas.draw()
    assert len(figure.axes) == 4
    curves = op.plot(op.compare({"a": op.Linear(), "b": Ridge(9)}, data, samples=[20, 40], rounds=2), y="test")
    assert {"a", "b"} <= {text.get_text()[0] for text in curves.legends[0].get_texts()}


def test_mistakes_in_a_comparison_are_named(data):
    two = {"a": op.Linear(), "b": Ridge()}
    for students, options, message in [
        ([op.Linear()], {}, "must map your name"),
        ({"a": Ridge(), "b": Ridge(2)}, {"width": 3}, "None of these students has a width"),
        (two, {"ridge": {"b": 1}}, "not known"),
        (two, {"params": {"alhpa": [1]}}, "Did you mean 'alpha'"),
        (two, {"against": {"student": "c"}}, "'a', 'b'"),
        (two, {"against": {"width": 3}}, "Choose from 'student'"),
        (two, {"against": "a"}, "against must name"),
        ({"a": op.Linear(), "b": op.RandomFeatures()}, {}, "width is missing"),
    ]:
        with pytest.raises(op.InputError, match=message):
            op.compare(students, data, **options)
