import copy
import gc
from functools import partial

import numpy as np
import pytest
import xarray as xr
from support import gaussian_table

import overparam as op
from overparam.problem.streams import Stream

torch = pytest.importorskip("torch")
networks = pytest.importorskip("overparam.networks")
nn = torch.nn

X, Y = gaussian_table(np.random.default_rng(0), 12, 4, 0.3)


def line(features, width, outputs):
    return nn.Linear(features, outputs, bias=False).double()


def seeded(build):
    torch.manual_seed(0)
    return build().double()


class Awkward(nn.Module):
    """Shares a weight, calls a layer twice, works in place, and branches on its data."""

    def __init__(self, features=4, width=3, outputs=2):
        super().__init__()
        self.first, self.twice, self.last = (
            nn.Linear(features, width),
            nn.Linear(width, width),
            nn.Linear(width, outputs),
        )

    def forward(self, x):
        hidden = self.first(x if x.abs().max() < 1e6 else 0 * x).relu_() + x @ self.first.weight.T
        return self.last(self.twice(self.twice(hidden).tanh()).tanh_())


MODULES = {
    "perceptron": lambda: networks.perceptron(4, 5, 2, depth=2, activation=nn.Tanh),
    "convolution": lambda: nn.Sequential(
        nn.Unflatten(1, (1, 4)), nn.Conv1d(1, 2, 2), nn.GELU(), nn.Flatten(), nn.LayerNorm(6), nn.Linear(6, 2)
    ),
    "awkward": Awkward,
}


def explicit(module, inputs, labels):
    """The Jacobian (rows × outputs, parameters) and the Hessian, by plain autograd."""
    parameters, outputs = list(module.parameters()), module(torch.tensor(inputs))

    def gradient(value, **options):
        return torch.cat(
            [
                part.flatten()
                for part in torch.autograd.grad(value, parameters, retain_graph=True, materialize_grads=True, **options)
            ]
        )

    slope = gradient(torch.sum((outputs - torch.tensor(labels)) ** 2) / 2, create_graph=True)
    return (np.array([gradient(value).numpy() for value in values]) for values in (outputs.flatten(), slope))


@pytest.mark.parametrize("build", MODULES.values(), ids=MODULES)
def test_kernels_and_hessians_equal_explicit_autograd(build, monkeypatch):
    module, labels, ridge = seeded(build), np.c_[Y, -Y], 0.7
    J, H = explicit(module, X, labels)
    np.testing.assert_allclose(networks.tangent_kernel(module, X).reshape(24, 24), J @ J.T, atol=1e-11)
    for kind, matrix in (("hessian", H), ("gauss_newton", J.T @ J)):
        found, inverse = (
            networks.curvature(module, X, labels, ridge, kind=kind),
            np.linalg.inv(matrix + ridge * np.eye(len(H))),
        )
        np.testing.assert_allclose(found.eigenvalues, np.linalg.eigvalsh(matrix), atol=1e-9)
        expected = [np.trace(matrix), np.trace(inverse) / len(H), 1 - np.trace(J @ inverse @ J.T) / 24]
        assert [float(found[name]) for name in ("trace", "nu", "chi")] == pytest.approx(expected, rel=1e-8)
    monkeypatch.setattr("overparam.networks.kernels.BATCH", 40)
    np.testing.assert_allclose(networks.tangent_kernel(module, X, X[:7]).reshape(24, 14), J @ J[:14].T, atol=1e-11)


@pytest.mark.parametrize("kind", ["hessian", "gauss_newton"])
@pytest.mark.parametrize("features", [5, 30])
@pytest.mark.parametrize("ridge", [0, 0.2])
def test_a_linear_module_is_the_linear_student(kind, features, ridge):
    fitted = op.fit(op.Linear(), op.Teacher(), samples=12, features=features, ridge=ridge)
    found = networks.curvature(line(features, 1, 1), fitted.X, fitted.y, ridge, kind=kind, teacher=op.Teacher())
    values = fitted.nonzero_eigenvalues
    nu = np.mean(1 / (fitted.eigenvalues + ridge)) if ridge or features < 12 else np.inf
    np.testing.assert_allclose(found.eigenvalues, fitted.eigenvalues, atol=1e-12)
    expected = [nu, 1 - np.sum(values / (values + ridge)) / 12, fitted.kappa, values[0]]
    assert [float(found[name]) for name in ("nu", "chi", "kappa", "smallest_eigenvalue")] == pytest.approx(
        expected, abs=1e-10
    )


def test_batch_norm_and_dropout_are_repeatable_and_left_as_they_were():
    module = seeded(lambda: nn.Sequential(nn.Linear(4, 3), nn.BatchNorm1d(3), nn.Dropout(), nn.Linear(3, 1))).float()
    module[0].weight.grad = torch.ones(3, 4)
    before, generator = copy.deepcopy(module.state_dict()), torch.get_rng_state()
    xr.testing.assert_identical(networks.curvature(module, X, Y), networks.curvature(module, X, Y))
    assert module.training and module[3].weight.grad is None and module[0].weight.grad.eq(1).all()
    assert all(torch.equal(value, before[name]) for name, value in module.state_dict().items())
    assert torch.equal(generator, torch.get_rng_state())


def test_shuffled_batches_give_the_full_batch_hessian():
    module, rows = (
        seeded(lambda: networks.perceptron(4, 3, 1, activation=nn.Tanh)),
        torch.utils.data.TensorDataset(torch.tensor(X[:5]), torch.tensor(Y[:5])),
    )
    found = networks.curvature(module, torch.utils.data.DataLoader(rows, batch_size=2, shuffle=True), ridge=1)
    xr.testing.assert_allclose(found, networks.curvature(module, X[:5], Y[:5], 1), atol=1e-10)


@pytest.mark.parametrize(("kind", "shift"), [("gauss_newton", 0), ("hessian", 0), ("hessian", 300)])
def test_the_matrix_free_method_is_within_its_errors_even_for_a_negative_trace(kind, shift):
    module = seeded(lambda: nn.Sequential(nn.Linear(4, 6), nn.Softplus(), nn.Linear(6, 1), nn.Softplus()))
    module[2].weight.data.abs_()
    options = {"ridge": 10 + 100 * shift, "kind": kind, "teacher": op.Teacher()}
    exact = networks.curvature(module, X, Y + shift, **options)
    found = networks.curvature(module, X, Y + shift, **options, method="matrix_free", probes=12, steps=20)
    assert (exact["trace"] < 0) == bool(shift)
    assert found.status == exact.status == "ok"
    for name in ("trace", "nu", "chi", "kappa"):
        assert abs(found[name] - exact[name]) < 4 * found[f"{name}_se"], name
    assert float(found.eigenvalues.max()) == pytest.approx(float(exact.eigenvalues.max()), rel=1e-3)
    assert op.plot(found).axes[0].patches


def test_a_hundred_calls_keep_no_tensors():
    def tensors():
        gc.collect()
        return sum(type(thing) in (torch.Tensor, nn.Parameter) for thing in gc.get_objects())

    module = seeded(lambda: networks.perceptron(4, 2, 1))
    networks.curvature(module, X, Y)
    before = tensors()
    for _ in range(100):
        networks.curvature(module, X, Y)
    assert tensors() <= before


def test_a_kernel_too_large_for_memory_is_refused():
    with pytest.raises(ValueError, match="GB"):
        networks.tangent_kernel(line(1, 1, 1), np.zeros((10**6, 1)))


def test_a_two_layer_modules_linearisation_is_the_tangent_student():
    builtin = op.NeuralTangent("tanh")
    weights = iter(
        builtin.draw(Stream(0) / "round" / number / "weights" / 0, 4, 20, False).weights for number in (0, 0, 0, 1, 1)
    )

    class TwoLayers(nn.Module):
        def __init__(self, features, width, outputs):
            super().__init__()
            self.first, self.second = (
                nn.Linear(features, width, bias=False).double(),
                nn.Linear(width, 1, bias=False).double(),
            )
            self.first.weight.data, self.second.weight.data = torch.tensor(next(weights)), torch.ones(1, width).double()

        def forward(self, x):
            return self.second(self.first(x).tanh()) / (builtin.activation.slope * 20**0.5)

    options = {"samples": 15, "features": 4, "width": 20, "ridge": [0, 0.1], "rounds": 2}
    ours = op.measure(networks.Linearized(TwoLayers), op.Teacher(), **options)
    xr.testing.assert_allclose(ours.drop_vars("parameters"), op.measure(builtin, op.Teacher(), **options), rtol=1e-6)
    assert (ours.parameters == 100).all()


def test_a_linearised_line_with_two_outputs_is_the_linear_student():
    data = op.Data(*(lambda X, y: (X, np.c_[y, X[:, 0] ** 2]))(*gaussian_table(np.random.default_rng(0), 60, 5, 0.2)))
    ours = op.measure(networks.Linearized(line), data, width=1, ridge=0.1, rounds=3)
    theirs = op.measure(op.Linear(intercept=False), data, ridge=0.1, rounds=3)
    for name in theirs:
        assert float(ours[name]) == pytest.approx(float(theirs[name]), rel=1e-8), name


def test_a_trained_line_finds_the_ridge_solution():
    data, options = (
        op.Data(*gaussian_table(np.random.default_rng(0), 100, 3, 0.2)),
        {"ridge": 2.0, "rounds": 2, "include": "susceptibilities"},
    )
    ours = op.measure(networks.Network(line, optimizer="sgd", learning_rate=1.0, steps=100), data, width=1, **options)
    theirs = op.measure(op.Linear(intercept=False), data, **options)
    for name in ("train", "test", "variance", "weight_norm2", "chi", "nu"):
        assert float(ours[name]) == pytest.approx(float(theirs[name]), rel=1e-6), name
    assert (ours.status, ours.parameters, ours.interpolated) == ("ok", 3, 0)


def with_batch_norm(features, width, outputs):
    return nn.Sequential(
        nn.Linear(features, width, bias=False), nn.BatchNorm1d(width), nn.Tanh(), nn.Linear(width, outputs)
    )


@pytest.mark.parametrize(
    "build", [networks.perceptron, partial(networks.perceptron, lazy=True), with_batch_norm, Awkward]
)
@pytest.mark.parametrize("batch_size", [None, 4])
def test_training_together_equals_training_alone(build, batch_size):
    student = networks.Network(lambda *sizes: build(*sizes).double(), steps=15, batch_size=batch_size)
    options = {"samples": 12, "features": 4, "width": 3, "ridge": 0.1, "rounds": 2, "workers": 1}
    together = op.measure(student, op.Teacher(), **options)
    alone = student.prepared(op.Teacher()).train
    student.train = lambda jobs: [alone([job])[0] for job in jobs]
    xr.testing.assert_allclose(together, op.measure(student, op.Teacher(), **options), rtol=1e-7)


def test_one_fit_equals_a_plain_training_loop():
    trained = networks.Network(lambda *sizes: networks.perceptron(*sizes).double(), steps=30).fit(
        X, Y, width=5, ridge=0.3
    )
    module = networks.Network().start(Stream(0), 4, 5).double()
    optimiser = torch.optim.Adam(module.parameters(), 0.01)
    for _ in range(30):
        optimiser.zero_grad()
        penalty = 0.3 * sum(torch.sum(parameter**2) for parameter in module.parameters())
        ((torch.sum((module(torch.tensor(X))[:, 0] - torch.tensor(Y)) ** 2) + penalty) / 24).backward()
        optimiser.step()
    torch.testing.assert_close(trained.state_dict(), module.state_dict())


def test_status_shows_how_training_ended_and_decompositions_add_up():
    options = {"samples": 10, "features": 4, "width": 30, "rounds": 2, "workers": 1}
    done = op.measure(
        networks.Network(steps=300), op.Teacher(), **options, include=["anova", "conventions", "susceptibilities"]
    )
    assert (done.status, done.interpolated, done.nu) == ("ok", 1, np.inf)
    assert done.distance > 0 < done.variance_fixed_design
    assert float(done.bias2_ensemble + done.variance_weights) == pytest.approx(float(done.bias2))
    assert op.measure(networks.Network(steps=30), op.Teacher(), **options).status == "unfinished"
    blown = op.measure(
        networks.Network(optimizer="sgd", learning_rate=100, steps=30), op.Teacher(), **{**options, "rounds": None}
    )
    assert blown.status == "diverged" and blown.test.isnull()


def test_a_wrong_module_is_refused_before_training():
    for build, message in [
        (lambda f, w, o: nn.Linear(f, w), r"shape \(3, 7\)"),
        (lambda f, w, o: nn.Linear(9, o), "fails on rows"),
        (lambda *sizes: None, "NoneType"),
    ]:
        with pytest.raises(ValueError, match=message):
            op.measure(networks.Network(build, steps=10**9), op.Teacher(), samples=5, features=2, width=7)
    with pytest.raises(ValueError, match="fresh module"):
        networks.Network(nn.Linear(2, 1))


def test_a_linear_module_is_its_own_linearisation_and_a_wide_one_nearly_is():
    assert networks.lazy_training(line(4, 1, 1), X, Y, test=X + 1, steps=50).gap.max() < 1e-7
    narrow, wide = (
        networks.lazy_training(seeded(partial(networks.perceptron, 4, width, 1, lazy=True)), X / 2, Y, steps=50)
        for width in (16, 4096)
    )
    assert wide.gap.max() < narrow.gap.max() / 4
