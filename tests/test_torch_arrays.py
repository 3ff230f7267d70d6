"""The one engine on PyTorch tensors: on the CPU always, and on a GPU if there is one."""

import numpy as np
import pytest
import xarray as xr
from support import assert_within_errors, gaussian_table

import overparam as op
from overparam.problem.activations import BUILT_IN
from overparam.problem.streams import Stream

torch = pytest.importorskip("torch")
devices = pytest.mark.parametrize("device", ["torch", *["cuda"] * torch.cuda.is_available()])

STUDENTS = [
    *map(op.RandomFeatures, [*BUILT_IN, lambda h: np.sin(h)]),
    *(op.NeuralTangent(name) for name in ("leaky_relu", "erf", "gelu")),
    op.RandomFeatures(gaussian_equivalent=True, intercept=True),
    op.Linear(intercept=True),
]


@devices
@pytest.mark.parametrize("student", STUDENTS, ids=repr)
def test_on_the_same_draws_torch_equals_numpy(student, device, monkeypatch):
    def host_normal(stream, *shape):
        values = stream.generator().standard_normal(shape)
        return torch.tensor(values, device=stream.device) if stream.device else values

    monkeypatch.setattr(Stream, "normal", host_normal)
    teacher, groups = op.Teacher("tanh", inputs="sphere"), [group for group in student.groups if group != "label_parts"]
    calls = [
        {"ridge": [0, 0.1], "include": student.groups},
        {"ridge": "best", "include": groups},
        {"ridge": np.geomspace(0.01, 1, 14)},
    ]
    for options in calls + [{"width": np.inf, "ridge": 0.1}] * (not isinstance(student, op.Linear)):
        options = {"samples": 14, "features": 30, "width": [3, 30], "rounds": 2, **options}
        xr.testing.assert_allclose(
            op.measure(student, teacher, **options, device=device),
            op.measure(student, teacher, **options),
            rtol=1e-6,
            atol=1e-9,
        )


@devices
def test_draws_on_the_device_give_the_same_answer_and_repeat(device):
    data = op.Data(*gaussian_table(np.random.default_rng(0), 200, 5, 0.2))
    for source, sizes in ((op.Teacher(), {"features": 8}), (data, {})):
        options = {"samples": 30, "width": [10, 90], "ridge": 0.01, "rounds": 30, **sizes}
        ours, again, usual = (
            op.measure(op.RandomFeatures(), source, **options, device=name) for name in (device, device, "cpu")
        )
        xr.testing.assert_identical(ours, again)
        assert ours.test.dtype == np.float64
        assert_within_errors(ours, "test", usual.test, usual.test_se)


@devices
def test_rounds_in_flight_together_give_the_same_bits(device):
    options = {"samples": 200, "features": 50, "width": [50, 600], "rounds": 24, "device": device}
    alone, together = (op.measure(op.RandomFeatures(), op.Teacher(), **options, workers=count) for count in (1, 3))
    xr.testing.assert_identical(alone, together)


def test_a_missing_gpu_is_named():
    with pytest.raises(ValueError, match="device='cuda:99'"):
        op.measure(op.Linear(), op.Teacher(), samples=9, features=2, device="cuda:99")
