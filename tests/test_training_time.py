"""Gradient flow that is stopped early, against reference values, plain gradient descent, and the other engine."""

import numpy as np
import pytest
from support import ERRORS, assert_within_errors, gaussian_table, reference

import overparam as op
from overparam.experiments.planning import Entry, make_plan
from overparam.problem.streams import Stream
from overparam.sources.source import Question
from overparam.students.student import Assignment

TANH = op.Teacher("tanh", noise=0.2)


def test_the_reference_values():
    for row in reference("flow"):
        sizes = {name: getattr(row, name) for name in ("samples", "features", "width", "ridge", "training_time")}
        found = op.theory(op.RandomFeatures(row.activation), op.Teacher(row.teacher, 1, row.noise), **sizes)
        assert [found.train, found.test, found.bias2] == pytest.approx([row.train, row.test, row.bias2], rel=1e-8)


DECAYING = {"input_variances": lambda i: i**-0.7}
SETTINGS = {
    "linear": (op.Linear(), TANH, {"width": [150, 300]}),
    "features": (op.RandomFeatures("tanh"), TANH, {"width": [100, 600, np.inf]}),
    "linear features": (op.RandomFeatures("linear"), TANH, {"width": [100, 600]}),
    "kernel": (op.Kernel("rbf"), TANH, {}),
    "tangent": (op.NeuralTangent("tanh"), TANH, {"width": [100, np.inf]}),
    "first layer": (op.NeuralTangent("tanh", "first"), TANH, {"width": 100}),
    "ensemble": (op.Ensemble(op.RandomFeatures("tanh"), 3, 0.6), TANH, {"width": 300}),
    "shift": (op.RandomFeatures("tanh"), op.Teacher(**DECAYING, test_variances=lambda i: i**-0.3), {"width": 400}),
}


@pytest.mark.parametrize(("student", "teacher", "sizes"), SETTINGS.values(), ids=SETTINGS)
def test_the_theory_starts_from_nothing_and_ends_at_the_ridge_fit(student, teacher, sizes):
    sizes = {"samples": 200, "features": 300, "ridge": [0, 0.1], "include": ["anova", "label_parts"], **sizes}
    flow, fit = (
        op.theory(student, teacher, **sizes, training_time=[0, 1e12, np.inf]),
        op.theory(student, teacher, **sizes),
    )
    for name in fit:
        for time in (1e12, np.inf):
            np.testing.assert_allclose(flow[name].sel(training_time=time), fit[name], 1e-7, 1e-9, err_msg=name)
    nothing = op.theory(student, teacher, **sizes | {"ridge": 1e30})
    np.testing.assert_allclose(flow.test.sel(training_time=0), nothing.test.mean(), 1e-9)


@pytest.mark.parametrize(("student", "teacher", "sizes"), SETTINGS.values(), ids=SETTINGS)
def test_the_theory_follows_the_measurement(student, teacher, sizes):
    sizes = {"samples": 200, "features": 300, "ridge": 0.01, "training_time": [0.3, 3, 30], **sizes}
    measured, exact = op.measure(student, teacher, **sizes, rounds=4, workers=1), op.theory(student, teacher, **sizes)
    for name in ERRORS:
        # The limit leaves out the one row in 200 that fitting a kernel's constant part takes.
        assert_within_errors(measured, name, exact[name], exact.test / 200 / 4, slack=0.04)


@pytest.mark.parametrize("on_table", [False, True])
@pytest.mark.parametrize("width", [12, 60])
def test_a_fit_equals_gradient_descent_in_small_steps(on_table, width):
    rng, student, ridge, time = np.random.default_rng(0), op.RandomFeatures("tanh"), 0.05, 4.0
    source = op.Data(*gaussian_table(rng, 100, 6, 0.3), weights=rng.uniform(0.5, 2, 100)) if on_table else TANH
    entry = Entry(student, 30, None if on_table else 6, width, ridge, {"training_time": time})
    fitter = make_plan([entry], source, Question()).experiments[0].fitter.as_member()
    (answer,) = fitter.fit([assignment := Assignment(Stream(1), 0, np.array([0]))])
    draw, (features,) = answer.predictions.draw, fitter.feature_maps(assignment)
    train = draw.train[0]
    Z, new = (np.tanh(one.inputs @ features.weights.T) / features.unit(width) ** 0.5 for one in (train, draw.test))
    weights, y = train.weights if on_table else np.ones(30), train.labels[0]
    w, steps = np.zeros(width), 20_000
    for _ in range(steps):
        offset = np.average(y - Z @ w, weights=weights) * on_table
        w += time / steps * (Z.T @ (weights * (y - offset - Z @ w)) - ridge * w)
    fit = answer.predictions.fits[0][0]
    np.testing.assert_allclose(fit.predictions[0, 0], new @ w + offset, atol=2e-4)
    np.testing.assert_allclose(fit.residuals[0, 0], y - Z @ w - offset, atol=2e-4)
    assert fit.weight_norm2[0, 0] == pytest.approx(w @ w, rel=1e-3)


def test_errors_from_filters_equal_those_from_predictions_and_a_long_time_is_the_ridge_fit(monkeypatch):
    options = {"samples": 30, "features": 8, "width": [10, 90, np.inf], "ridge": [0, 0.1], "rounds": 2, "workers": 1}
    options |= {"against": {"ridge": 0}}  # so that all get the same number of draws
    quick = op.measure(op.RandomFeatures(), TANH, **options, training_time=[0, 2, 1e14])
    monkeypatch.setattr("overparam.students.flow_fitter.FlowFitter._needs_no_predictions", False)
    plain = op.measure(op.RandomFeatures(), TANH, **options, training_time=[0, 2, 1e14])
    fit = op.measure(op.RandomFeatures(), TANH, **options)
    for name in ERRORS:
        np.testing.assert_allclose(quick[name].sel(training_time=1e14), fit[name], 1e-7, 1e-12)
        np.testing.assert_allclose(quick[name], plain[name], 1e-9, 1e-12)


def test_a_table_and_a_comparison_have_the_axis():
    data = op.Data.example("diabetes")
    options = {"samples": 60, "width": 60, "rounds": 3}
    flow = op.measure(op.RandomFeatures(), data, **options, training_time=[1, np.inf])
    assert flow.test[1] == pytest.approx(op.measure(op.RandomFeatures(), data, **options).test.item(), rel=1e-6)
    assert flow.variance[0] < flow.variance[1] / 10
    both = op.compare({"a": op.Linear(), "b": op.RandomFeatures()}, data, **options, training_time=[1, 10])
    assert both.difference.dims == ("student", "training_time")


def test_what_has_no_meaning_is_refused():
    sizes = {"samples": 50, "features": 20, "width": 30, "training_time": 3}
    for verb in (op.theory, op.measure):
        for changed, message in (
            ({"ridge": "best"}, "trained to the end"),
            ({"include": "susceptibilities"}, "training_time"),
            ({"training_time": -1}, "training_time=-1"),
        ):
            with pytest.raises(op.InputError, match=message):
                verb(op.RandomFeatures(), TANH, **sizes | changed)
    with pytest.raises(op.InputError, match="It has `training_time`"):
        op.measure(op.Linear(), TANH, samples=9, features=3, steps=[1, 2])
