"""Training, tangent kernels and curvature, beside plain PyTorch and curvlinops."""

import numpy as np

import overparam as op
from benchmarks.harness import case, compare, report, seconds, synthetic_table, timed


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
def million_parameters():
    """the matrix-free spectrum, ν and χ of a large perceptron; the target is 4 GB"""
    from overparam import networks

    module = networks.perceptron(64, 1000, 1, depth=2)
    elapsed, found = timed(lambda: networks.curvature(module, *synthetic_table(256, 64), 1.0))
    report(f"{found.parameters.item():,} parameters, 256 rows", seconds(elapsed))
