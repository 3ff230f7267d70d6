"""Networks as they are really trained, against plain PyTorch loops and the built-in students."""

import numpy as np
import pytest
import xarray as xr
from support import gaussian_table

import overparam as op
from overparam.problem.streams import Stream

torch = pytest.importorskip("torch")
networks = pytest.importorskip("overparam.networks")
nn = torch.nn

X, Y = gaussian_table(np.random.default_rng(0), 120, 4, 0.5)
CLASSES = np.digitize(Y, [-0.5, 0.5])
QUICK = {"rounds": 2, "workers": 1}


def convolutional(features, width, outputs):
    return nn.Sequential(nn.Conv2d(1, width, 2), nn.Tanh(), nn.Flatten(), nn.LazyLinear(outputs)).double()


def test_cross_entropy_on_images_with_a_schedule_equals_a_plain_loop():
    images, student = X.reshape(-1, 1, 2, 2), networks.Network(convolutional, loss="log", schedule="cosine", steps=30)
    trained = student.fit(images, np.array(list("abc"))[CLASSES], width=3, ridge=0.3)
    bound = student._bound(3, (1, 2, 2))
    bound.parameters(4, 3)
    module = bound.start(Stream(0), 4, 3)
    optimiser = torch.optim.Adam(module.parameters(), 0.01, weight_decay=0.3 / 120)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 30)
    for _ in range(30):
        optimiser.zero_grad()
        nn.functional.cross_entropy(module(torch.tensor(images)), torch.tensor(CLASSES)).backward()
        optimiser.step()
        schedule.step()
    torch.testing.assert_close(trained.state_dict(), module.state_dict())


@pytest.mark.parametrize("shape", [(1, 2, 2), (2, 2)])
def test_a_tables_images_reach_a_module_as_they_are_or_flat(shape):
    seen, images = [], (100 + X).reshape(-1, *shape)

    def build(features, width, outputs):
        module = convolutional(features, width, outputs)
        module.register_forward_pre_hook(lambda _, given: seen.append(given[0]))
        return module

    options = {"samples": 30, "width": 2, "steps": 3, **QUICK}
    op.measure(networks.Network(build, loss="log", batch_size=8), op.Data(images, CLASSES), **options)
    assert seen[-1].shape[1:] == (1, 2, 2) and np.isin(seen[-1], images).all()
    flat, shaped = (
        op.measure(networks.Network(loss="log"), op.Data(rows, CLASSES), **options) for rows in (100 + X, images)
    )
    assert flat.test == shaped.test


@pytest.mark.parametrize("source", [op.Data(X, CLASSES), op.Data(X, Y > 0), op.Teacher(labels="sign")], ids=repr)
def test_a_trained_line_is_logistic_regression(source):
    line = networks.Network(
        lambda features, width, outputs: nn.Linear(features, outputs, bias=False).double(),
        loss="log",
        optimizer="sgd",
        learning_rate=3,
        steps=150,
    )
    options = {"samples": 30, "features": 4 if isinstance(source, op.Teacher) else None, "label_noise": 0.1, **QUICK}
    both = op.compare({"line": line, "exact": op.Linear(False, loss="log")}, source, width=4, ridge=2, **options)
    for name in ("train", "test", "variance", "error_rate", "weight_norm2"):
        assert both[name][0] == pytest.approx(both[name][1].item(), rel=1e-5), name


def test_steps_are_read_off_one_run():
    updates = []

    def schedule(done):
        updates.append(done)
        return 1

    options = {"samples": 20, "features": 4, "width": [3, 5], **QUICK}
    swept = op.measure(networks.Network(schedule=schedule, batch_size=8), op.Teacher(), steps=[40, 1, 7], **options)
    assert len(updates) == 2 * 40 and (swept.status == "ok").all()
    alone = op.measure(networks.Network(steps=7, batch_size=8), op.Teacher(), **options)
    for name in ("train", "test", "bias2", "distance"):
        xr.testing.assert_allclose(swept[name].sel(steps=7).variable, alone[name].variable, rtol=1e-5)


@pytest.mark.parametrize("rounds", [None, 2])
def test_weights_that_are_not_contiguous_train_as_any_others(rounds):
    def build(features, width, outputs, transposed):
        module = networks.perceptron(features, width, outputs).double()
        if transposed:
            module[0].weight.data = module[0].weight.data.T.contiguous().T
        return module

    def outcome(transposed):
        student = networks.Network(lambda *sizes: build(*sizes, transposed), steps=20)
        if rounds:
            return op.measure(student, op.Data(X, Y), width=6, rounds=rounds, workers=1).train.item()
        return student.fit(X, Y, width=6)(torch.tensor(X)).sum().item()

    assert outcome(True) == pytest.approx(outcome(False), rel=1e-9)


def test_a_target_trains_in_any_units():
    student, options = networks.Network(steps=200), {"width": 4, "ridge": 0.1, **QUICK}
    dollars, metres = (op.measure(student, op.Data(X, scale * (Y + 4)), **options) for scale in (1e5, 1e-6))
    assert dollars.train < 0.5 * dollars.baseline
    assert dollars.test / 1e10 == pytest.approx(metres.test.item() / 1e-12, rel=1e-3)
    module = student.fit(X, 1e5 * (Y + 4), width=4)
    assert np.mean((module(torch.tensor(X).float())[:, 0].detach().numpy() / 1e5 - Y - 4) ** 2) < 0.5 * Y.var()
