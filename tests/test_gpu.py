"""What only a GPU can show, beside the tests in test_torch_arrays.py that run on one too."""

import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from support import assert_within_errors, gaussian_table

import overparam as op

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def test_several_threads_may_be_the_first_to_use_it():
    call = "op.measure(op.RandomFeatures(), op.Teacher(), samples=300, features=64, width=[99, 900], rounds=8,"
    subprocess.run([sys.executable, "-c", f"import overparam as op; {call} device='cuda', workers=4)"], check=True)


def test_a_checkpoint_goes_on_to_the_bits_of_an_unbroken_run(tmp_path):
    call = {"samples": 64, "features": 16, "width": [20, 56, 300], "device": "cuda"}
    student, teacher = op.RandomFeatures(), op.Teacher()
    op.measure(student, teacher, **call, rounds=3, checkpoint=tmp_path / "run.db")
    resumed = op.measure(student, teacher, **call, rounds=6, checkpoint=tmp_path / "run.db")
    xr.testing.assert_identical(resumed, op.measure(student, teacher, **call, rounds=6))


def test_ill_conditioned_inputs_are_fitted_as_on_the_host():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 40)) * np.geomspace(1, 1e-9, 40) @ np.linalg.qr(rng.standard_normal((40, 40)))[0]
    data = op.Data(X, rng.standard_normal(400), scale="none")
    ours, usual = (op.measure(op.Linear(), data, samples=100, rounds=2, device=name) for name in ("cuda", "cpu"))
    np.testing.assert_allclose(ours.test, usual.test, rtol=1e-5)


def test_a_job_too_large_for_the_gpu_is_refused_by_its_memory():
    with pytest.raises(ValueError, match="is free on cuda"):
        op.measure(op.RandomFeatures(), op.Teacher(), samples=400_000, features=8, width=400_000, device="cuda")


@pytest.mark.parametrize("options", [{}, {"batch_size": 16, "optimizer": "sgd", "learning_rate": 0.05}], ids=str)
def test_networks_train_as_on_the_host_and_repeat(options):
    from overparam.networks import Network, perceptron

    data, student = (
        op.Data(*gaussian_table(np.random.default_rng(0), 300, 5, 0.2)),
        Network(perceptron, steps=60, **options),
    )
    call = {"samples": 48, "width": 8, "ridge": 0.1, "rounds": 6}
    ours, again, usual = (op.measure(student, data, **call, device=name) for name in ("cuda", "cuda", "cpu"))
    xr.testing.assert_identical(ours, again)
    np.testing.assert_allclose(ours.test, usual.test, rtol=1e-3)


def test_a_linearised_network_is_measured_as_on_the_host():
    from overparam.networks import Linearized, perceptron

    call = {"samples": 40, "features": 6, "width": 30, "ridge": 0.1, "rounds": 20}
    ours, usual = (op.measure(Linearized(perceptron), op.Teacher(), **call, device=name) for name in ("cuda", "cpu"))
    assert_within_errors(ours, "test", usual.test, usual.test_se)


@pytest.mark.parametrize("kind", ["gauss_newton", "hessian"])
@pytest.mark.parametrize("method", ["exact", "matrix_free"])
def test_curvature_and_the_tangent_kernel_are_those_of_the_host(kind, method):
    from overparam.networks import Network, curvature, perceptron, tangent_kernel

    X, y = gaussian_table(np.random.default_rng(0), 40, 4, 0.2)
    module = Network(perceptron, steps=50).fit(X, y, width=6, ridge=1.0)
    usual = curvature(module, X, y, ridge=30.0, kind=kind, method=method), tangent_kernel(module, X)
    ours = curvature(module.cuda(), X, y, ridge=30.0, kind=kind, method=method), tangent_kernel(module, X)
    np.testing.assert_allclose(ours[0].nu, usual[0].nu, rtol=1e-4)
    np.testing.assert_allclose(torch.as_tensor(ours[1]).cpu(), usual[1], rtol=1e-6)
