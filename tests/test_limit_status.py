"""The limit is `ok` only within 10% of a model of the sizes in hand."""

import numpy as np
import pytest

import overparam as op

RELU = op.RandomFeatures("relu")
PARTS = ("test", "bias2", "variance")


def miss(limit, truth):
    return np.max([abs(limit[name] - truth[name]) / truth.test for name in PARTS], axis=0)


@pytest.mark.parametrize(
    "student", [RELU, op.RandomFeatures("tanh"), op.Ensemble(op.RandomFeatures("gelu"), 3, 0.8), op.Kernel()], ids=repr
)
@pytest.mark.parametrize("function", ["linear", "relu", "tanh"])
def test_no_ok_point_is_far_from_the_finite_theory_and_most_near_ones_are_ok(student, function):
    sizes = {"samples": [40, 300, 2500], "features": [12, 45, 170, 900], "ridge": [1e-4, 0.2]}
    sizes["width"] = None if student.kind == "Kernel" else [17, 280, 2300, np.inf]
    teacher = op.Teacher(function, noise=[0.02, 0.7])
    limit = op.theory(student, teacher, **sizes)
    misses, is_ok = miss(limit, op.theory(student, teacher, **sizes, finite=True)), (limit.status == "ok").values
    assert misses[is_ok].max() <= 0.1 < misses.max()
    assert is_ok[misses < 0.02].mean() >= 0.8


@pytest.mark.parametrize(
    ("student", "teacher", "sizes"),
    [
        (RELU, op.Teacher(lambda h: h**3, coefficient_variances=lambda i: i <= 3), {"features": 50, "width": 50}),
        (op.Linear(), op.Teacher(lambda h: h**3, coefficient_variances=lambda i: i <= 3), {"features": 50}),
        (RELU, op.Teacher(input_variances=lambda i: i**-2), {"features": 128, "width": 1000}),
        (op.NeuralTangent(), op.Teacher(), {"features": 40, "width": 8}),
        (op.NeuralTangent(), op.Teacher(), {"features": 20, "width": 300}),
        (op.Linear(), op.Teacher(), {"features": 192}),
    ],
)
def test_it_sees_what_measurement_shows_to_be_far(student, teacher, sizes):
    limit = op.theory(student, teacher, samples=200, **sizes)
    assert miss(limit, op.measure(student, teacher, samples=200, **sizes, rounds=20, workers=1)) > 0.1
    assert limit.status == "outside_theory"


def test_only_one_sample_or_one_feature_makes_the_sizes_ratios():
    def status(student=RELU, **sizes):
        return op.theory(student, op.Teacher(noise=1), **sizes).status.values.tolist()

    assert status(samples=1, features=0.04, width=np.inf) == status(samples=25, features=1, width=np.inf) == "ok"
    assert status(samples=np.geomspace(100, 1e4, 5), features=100, width=np.inf)[::3] == ["ok", "outside_theory"]
    assert status(op.Linear(), samples=1e4, features=3) == "ok"
