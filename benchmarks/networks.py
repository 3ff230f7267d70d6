"""Training, tangent kernels and curvature, beside plain PyTorch and curvlinops."""

from collections import Counter, defaultdict
from functools import partial

import numpy as np

import overparam as op
from benchmarks.finite import SEED
from benchmarks.harness import case, compare, report, seconds, synthetic_table, timed
from benchmarks.random_settings import log_uniform


@case
def training():
    """16 small networks, beside a plain loop, on one thread"""
    import torch

    from overparam.networks import Network, perceptron

    torch.set_num_threads(1)

    def plain(steps):
        for _ in range(16):
            X, y, module = torch.randn(64, 16) / 4, torch.randn(64, 1), perceptron(16, 32, 1)
            optimiser = torch.optim.Adam(module.parameters(), 0.01)
            for _ in range(steps):
                optimiser.zero_grad()
                torch.mean((module(X) - y) ** 2).backward()
                optimiser.step()

    def ours(steps):  # a round is two fits
        op.measure(Network(steps=steps), op.Teacher(), samples=64, features=16, width=32, rounds=8, workers=1)

    plain(1), ours(1)
    compare("64 rows, width 32, 500 steps of Adam", timed(lambda: ours(500), 2)[0], timed(lambda: plain(500))[0], "4×")


@case
def tangent_kernel():
    """a perceptron's tangent kernel, beside torch.func Jacobians contracted"""
    import torch
    from torch.func import functional_call, jacrev, vmap

    from overparam import networks

    for rows, width, outputs in ((200, 64, 1), (500, 256, 1), (100, 128, 10)):
        module, X = networks.perceptron(64, width, outputs, depth=2).double(), torch.randn(rows, 64).double() / 8

        def contracted(module=module, X=X):
            weights = {name: value.detach() for name, value in module.named_parameters()}
            jacobians = vmap(jacrev(lambda w, x: functional_call(module, w, (x,))), (None, 0))(weights, X)
            return sum(flat @ flat.T for flat in (part.flatten(2).flatten(0, 1) for part in jacobians.values()))

        (ours, kernel), (theirs, expected) = (
            timed(lambda m=module, X=X: networks.tangent_kernel(m, X), 3),
            timed(contracted, 2),
        )
        np.testing.assert_allclose(kernel.reshape(expected.shape), expected, atol=1e-9)
        compare(f"{rows} rows, two layers of {width}, {outputs} outputs", ours, theirs, "2×")


@case
def curvature():
    """a Hessian's eigenvalues, beside curvlinops's operator applied to the identity"""
    import torch
    from curvlinops import HessianLinearOperator

    from overparam import networks

    X, y = map(torch.tensor, synthetic_table(300, 30))
    module = networks.perceptron(30, 32, 1, activation=torch.nn.Tanh).double()

    def plain():
        operator = HessianLinearOperator(
            module, torch.nn.MSELoss(reduction="sum"), list(module.parameters()), [(X, y[:, None])]
        )
        return torch.linalg.eigvalsh((operator @ torch.eye(operator.shape[0]).double()).detach()) / 2

    (ours, found), (theirs, expected) = timed(lambda: networks.curvature(module, X, y, 0.1), 3), timed(plain, 3)
    np.testing.assert_allclose(found.eigenvalues, expected, atol=1e-8)
    compare("1,025 parameters; ours gives ν and χ too", ours, theirs, "2×")


@case
def matrix_free():
    """ν without the matrix, beside the same Lanczos steps on curvlinops's products with a block of vectors"""
    import torch
    from curvlinops import GGNLinearOperator, HessianLinearOperator

    from overparam import networks
    from overparam.networks.lanczos import Lanczos

    X, y = map(torch.tensor, synthetic_table(1000, 49))
    for width, ridge in ((16, 10.0), (128, 10.0)):
        student = networks.Network(partial(networks.perceptron, activation=torch.nn.Tanh, depth=2), steps=300)
        module = networks.minimise(student.fit(X / 7, y, width=width, ridge=ridge), X / 7, y, ridge, steps=2000)
        for kind, make in (("gauss_newton", GGNLinearOperator), ("hessian", HessianLinearOperator)):
            options = {"kind": kind, "method": "matrix_free"}
            ours, found = timed(lambda m=module, r=ridge, o=options: networks.curvature(m, X / 7, y, r, **o), 2)

            def plain(module=module, ridge=ridge, make=make, aim=found):
                """As many probes, and a Hessian's χ needs as many again, until ν moves by under half an error."""
                criterion, count = torch.nn.MSELoss(reduction="sum"), aim.parameters.item()
                operator = make(
                    module, criterion, list(module.parameters()), [(X / 7, y[:, None])], check_deterministic=False
                )
                starts = torch.randn(16 if make is HessianLinearOperator else 8, count).sign().double()
                lanczos, values = (
                    Lanczos(lambda block: (operator @ block.T).detach().T.contiguous() / 2, starts),
                    [np.inf],
                )
                while len(values) < 3 or abs(values[-1] - values[-2]) > aim.nu_se / 2:
                    lanczos.advance(max(8, lanczos.steps // 4))
                    values.append(lanczos.inverse(ridge, 0.0)[0].mean() / count)
                return values[-1]

            theirs, nu = timed(plain, 2)
            assert found.status == "ok" and abs(nu - found.nu) < 0.02 * found.nu + 6 * found.nu_se
            compare(
                f"{found.parameters.item():,} parameters, {kind}; ours bounds its error too",
                ours,
                theirs,
                "2×",
            )


@case
def matrix_free_truth():
    """matrix-free values beside exact ones, over 50 trained networks and both kinds of curvature"""
    import torch

    from overparam import networks

    rng, misses, statuses = np.random.default_rng(SEED), defaultdict(list), Counter()
    for number in range(50):
        rows, features, width = (round(log_uniform(rng, *span)) for span in ((30, 400), (4, 50), (2, 24)))
        loss, ridge = rng.choice(["squared", "log"]), log_uniform(rng, 1e-4, 3) * (rng.random() < 0.9)
        X, y = synthetic_table(rows, features)
        X, y = X / features**0.5, np.digitize(y, [0] if number % 2 else [-0.3, 0.3]) if loss == "log" else y
        activation = [torch.nn.Tanh, torch.nn.ReLU, torch.nn.GELU][number % 3]
        build = partial(networks.perceptron, activation=activation, depth=1 + (rng.random() < 0.3))
        student = networks.Network(build, loss=loss, steps=round(log_uniform(rng, 100, 2000)))
        module = student.fit(X, y, width=width, ridge=ridge, seed=number)
        for kind in ("gauss_newton", "hessian"):
            exact, found = (
                networks.curvature(module, X, y, ridge, loss=loss, kind=kind, method=method, seed=number)
                for method in ("exact", "matrix_free")
            )
            statuses[f"{exact.status.item()} is given as {found.status.item()}"] += 1
            for name in (name[:-3] for name in found if name.endswith("_se") and found.status == "ok"):
                if found[name] != exact[name]:
                    misses[name].append(float(abs(found[name] - exact[name]) / found[f"{name}_se"]))
    for name, count in sorted(statuses.items()):
        report(f"the status {name}", str(count))
    for name, sizes in misses.items():
        report(
            f"{name}: within three errors; the worst",
            f"{np.sum(np.array(sizes) <= 3)} of {len(sizes)}; {max(sizes):.1f}",
            "all",
        )


@case
def million_parameters():
    """the matrix-free spectrum, ν and χ of a large perceptron; the target is 4 GB"""
    from overparam import networks

    module = networks.perceptron(64, 1000, 1, depth=2)
    elapsed, found = timed(lambda: networks.curvature(module, *synthetic_table(256, 64), 1.0))
    report(f"{found.parameters.item():,} parameters, 256 rows", seconds(elapsed))
