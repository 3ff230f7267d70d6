"""The curvature of any module and of either loss, against plain autograd; and the matrix-free method's errors."""

import warnings
from functools import partial

import numpy as np
import pytest
from support import gaussian_table

torch = pytest.importorskip("torch")
networks = pytest.importorskip("overparam.networks")
nn = torch.nn

RNG = np.random.default_rng(0)
X, Y = gaussian_table(RNG, 9, 4, 0.3)
TOKENS, CLASSES = RNG.integers(0, 5, (9, 4)), np.arange(9) % 3


class Parts(nn.Module):
    def __init__(self, forward, **parts):
        super().__init__()
        self._forward = forward
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, x):
        return self._forward(self, x)


def old_weight_norm(layer):
    with warnings.catch_warnings(action="ignore"):
        return nn.utils.weight_norm(layer)


MODULES = {
    "attention": lambda: Parts(
        lambda m, x: m.last(m.block(x.reshape(-1, 2, 2)).flatten(1)),
        block=nn.TransformerEncoderLayer(2, 2, 3, batch_first=True, activation="gelu"),
        last=nn.Linear(4, 3),
    ),
    "an unused layer": lambda: Parts(lambda m, x: m.used(x).tanh(), used=nn.Linear(4, 3), unused=nn.Linear(2, 2)),
    "weight_norm": lambda: nn.Sequential(
        old_weight_norm(nn.Linear(4, 2)), nn.Tanh(), nn.utils.parametrizations.weight_norm(nn.Linear(2, 3))
    ),
    "a float32 attribute": lambda: Parts(
        lambda m, x: m.last(x @ m.mix.to(x)).sin(), mix=torch.ones(4, 2), last=nn.Linear(2, 3)
    ),
    "recurrent": lambda: Parts(lambda m, x: m.cell(x[..., None])[0][:, -1], cell=nn.LSTM(1, 3, batch_first=True)),
    "an embedding": lambda: nn.Sequential(nn.Embedding(5, 2), nn.Flatten(), nn.Tanh(), nn.Linear(8, 3)),
}


def by_autograd(module, inputs, criterion):
    """The Hessian, the Gauss-Newton matrix and the Jacobian, one row at a time."""
    parameters = list(module.double().eval().parameters())

    def jacobian(values, of=parameters, **options):
        rows = (torch.autograd.grad(one, of, retain_graph=True, materialize_grads=True, **options) for one in values)
        return torch.stack([torch.cat([part.flatten() for part in row]) for row in rows])

    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        outputs = module(torch.tensor(inputs))
    J = jacobian(outputs.flatten())
    bends = torch.autograd.functional.hessian(criterion, outputs.detach()).reshape(len(J), len(J))

    def hessian():
        """By central differences of the gradient, since PyTorch's second derivative of `weight_norm` is wrong."""
        rows = []
        for flat in (parameter.data.view(-1) for parameter in parameters):
            for place in range(len(flat)):
                gradients = []
                for shift in (1e-6, -2e-6, 1e-6):
                    flat[place] += shift
                    gradients.append(jacobian([criterion(module(torch.tensor(inputs)))])[0])
                rows.append((gradients[0] - gradients[1]) / 2e-6)
        return torch.stack(rows)

    return hessian, J.T @ bends @ J, J


LOSSES = {
    "squared": (np.eye(3)[CLASSES], lambda outputs: torch.sum((outputs - torch.eye(3)[CLASSES]) ** 2) / 2),
    "log": (CLASSES, lambda outputs: nn.functional.cross_entropy(outputs, torch.tensor(CLASSES), reduction="sum")),
}


@pytest.mark.parametrize("name", MODULES)
@pytest.mark.parametrize("loss", LOSSES)
def test_any_module_has_autograds_curvature(name, loss):
    torch.manual_seed(0)
    module, inputs, (y, criterion) = MODULES[name](), TOKENS if "embedding" in name else X, LOSSES[loss]
    found = {
        kind: networks.curvature(module, inputs, y, 50, loss=loss, kind=kind) for kind in ("hessian", "gauss_newton")
    }
    probed = {
        kind: networks.curvature(module, inputs, y, 50, loss=loss, kind=kind, method="matrix_free") for kind in found
    }
    kernel = networks.tangent_kernel(module, inputs)
    hessian, gauss_newton, J = by_autograd(module, inputs, criterion)
    np.testing.assert_allclose(kernel.reshape(27, 27), J @ J.T, atol=1e-9)
    for kind, matrix in (("hessian", hessian()), ("gauss_newton", gauss_newton)):
        np.testing.assert_allclose(found[kind].eigenvalues, torch.linalg.eigvalsh(matrix), atol=1e-6)
        hat = torch.linalg.solve(matrix + 50 * torch.eye(len(matrix)), gauss_newton).trace()
        assert found[kind].chi == pytest.approx(1 - hat.item() / (18 if loss == "log" else 27))
        for quantity in ("nu", "chi", "trace", "minimum_width"):
            assert probed[kind].status == found[kind].status
            assert (
                probed[kind].status != "ok"
                or abs(probed[kind][quantity] - found[kind][quantity]) < 4 * probed[kind][f"{quantity}_se"]
            ), quantity


def test_a_module_that_insists_on_float32_is_taken_so():
    torch.manual_seed(0)
    for forward in (lambda m, x: m.line(x.float()), lambda m, x: m.line(x @ m.mix)):
        found = networks.curvature(Parts(forward, line=nn.Linear(4, 1, bias=False), mix=torch.eye(4)), X, Y)
        np.testing.assert_allclose(found.eigenvalues, np.linalg.eigvalsh(X.T @ X), 1e-5)


def test_where_autograd_has_no_answer_the_message_says_what_has():
    torch.manual_seed(0)
    bag = nn.Sequential(nn.EmbeddingBag(5, 2, sparse=True), nn.Tanh(), nn.Linear(2, 3))
    found = networks.curvature(bag, TOKENS, CLASSES, loss="log", kind="gauss_newton")
    with pytest.raises(ValueError, match=r"no second derivative.*gauss_newton"):
        networks.curvature(bag, TOKENS, CLASSES, loss="log")
    bag[0].sparse = False
    np.testing.assert_allclose(
        found.eigenvalues, torch.linalg.eigvalsh(by_autograd(bag, TOKENS, LOSSES["log"][1])[1]), atol=1e-10
    )
    with pytest.raises(ValueError, match="Run it once"):
        networks.tangent_kernel(nn.LazyLinear(1), X)
    with pytest.raises(ValueError, match="loss='log'"):
        networks.curvature(nn.Linear(4, 3), X, CLASSES)


@pytest.mark.parametrize("y", [Y > 0, np.sign(Y), np.where(Y > 0, "yes", "no")])
def test_one_logit_has_the_hessian_of_logistic_regression(y):
    line = nn.Linear(4, 1, bias=False).double()
    chances = 1 / (1 + np.exp(-X @ (weights := line.weight.detach().numpy()[0])))
    found = networks.curvature(line, X, y, 0.5, loss="log")
    np.testing.assert_allclose(found.eigenvalues, np.linalg.eigvalsh(X.T * chances * (1 - chances) @ X))
    assert found.gradient_norm == pytest.approx(np.linalg.norm(X.T @ (chances - (Y > 0)) + 0.5 * weights))


@pytest.fixture(scope="module")
def trained():
    inputs, labels = gaussian_table(np.random.default_rng(0), 200, 25, 0.1)
    student = networks.Network(partial(networks.perceptron, activation=nn.Tanh), steps=150)
    return student.fit(inputs / 5, labels, width=12), inputs / 5, labels


def test_the_known_zeros_are_used_and_lanczoss_error_is_stated(trained):
    exact = networks.curvature(*trained, 1e-4, kind="gauss_newton")
    for steps, status in ((None, "ok"), (5, "capped")):
        found = networks.curvature(*trained, 1e-4, kind="gauss_newton", method="matrix_free", steps=steps)
        assert found.status == status and abs(found.nu - exact.nu) < 3 * found.nu_se
        assert found.nu_se < 0.02 * exact.nu or status == "capped"


def test_a_saddle_is_found_or_the_result_is_not_ok(trained):
    least = networks.curvature(*trained).smallest_eigenvalue.item()
    found, hurried = (
        networks.curvature(*trained, -least / 3, method="matrix_free", steps=steps) for steps in (None, 10)
    )
    assert (found.status, hurried.status) == ("not_a_minimum", "capped")
    assert found.smallest_eigenvalue == pytest.approx(least, rel=0.1)


def test_minima_are_reached_and_a_quadratic_loss_has_its_exact_width():
    student = networks.Network(partial(networks.perceptron, activation=nn.Tanh), loss="log", steps=50)
    found = networks.minima(student, X, CLASSES, width=3, ridge=0.05, count=2, test=(X, CLASSES))
    assert found.status.values.tolist() == ["ok", "ok"] and found.eigenvalues.dims == ("minimum", "eigenvalue")
    assert (found.gradient_norm < 1e-6).all() and (found.test < np.log(3)).all()
    line = networks.minimise(nn.Linear(4, 1, bias=False), X, Y, 0.3)
    curved = X.T @ X + 0.3 * np.eye(4)
    np.testing.assert_allclose(line.weight.detach()[0], np.linalg.solve(curved, X.T @ Y), atol=1e-7)
    assert networks.curvature(line, X, Y, 0.3).minimum_width == pytest.approx(np.linalg.det(curved) ** (-1 / 8))
