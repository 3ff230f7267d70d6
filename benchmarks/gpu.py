"""How soon a GPU reaches a given standard error: beside a plain PyTorch loop on it, and beside all the host's cores."""

import numpy as np

import overparam as op
from benchmarks.harness import case, report, seconds, timed
from benchmarks.plain_loop import SLOPE

RIDGE, NOISE = 1e-6, 0.1

SWEEPS = {  # samples, features and widths; then rounds on the GPU, of the plain loop, and on the host
    "Fig. 3": ((512, 128, op.geomspace(64, 4096, 20)), (40, 100, 320)),
    "four times its size": ((2048, 512, op.geomspace(256, 16_384, 12)), (40, 60, 32)),
}


def plain_round(samples, features, width):
    """`plain_loop.one_round` for ReLU features and a linear teacher, on the GPU. It never waits for a result."""
    import torch

    def normal(*shape):
        return torch.randn(shape, dtype=torch.float64, device="cuda")

    def draw():
        X = normal(samples, features) / features**0.5
        return torch.relu(X @ weights) / (SLOPE["relu"] * width**0.5), X @ beta

    beta, weights = normal(features), normal(features, width)
    ridge = RIDGE * torch.eye(min(samples, width), dtype=torch.float64, device="cuda")
    Z_test, truth_test = draw()
    train, errors = [], []
    for _ in range(2):
        Z, truth = draw()
        y = truth + NOISE**0.5 * normal(samples)
        if width < samples:
            w = torch.linalg.solve_ex(Z.T @ Z + ridge, Z.T @ y).result
        else:
            w = Z.T @ torch.linalg.solve_ex(Z @ Z.T + ridge, y).result
        train.append(torch.mean((Z @ w - y) ** 2))
        errors.append(Z_test @ w - truth_test)
    test = torch.mean(torch.stack(errors) ** 2) + NOISE
    return torch.stack([sum(train) / 2, test, torch.mean(errors[0] * errors[1])])


def plain_costs(samples, features, widths, rounds):
    """The time of a round, and time × variance at each width."""
    import torch

    def sweep(count):
        found = [plain_round(samples, features, int(width)) for _ in range(count) for width in widths]
        return torch.stack(found).reshape(count, len(widths), 3).cpu().numpy()

    torch.manual_seed(0)
    sweep(1)
    elapsed, found = timed(lambda: sweep(rounds))
    variances = found.var(axis=0, ddof=1) / rounds
    return elapsed / rounds, {"test": elapsed * variances[:, 1], "bias2": elapsed * variances[:, 2]}


def our_costs(samples, features, widths, rounds, device, workers=None):
    """The same for `measure`, once its workers or its GPU have started."""

    def sweep(count):
        sizes = {"samples": samples, "features": features, "width": widths, "ridge": RIDGE}
        return op.measure(op.RandomFeatures(), op.Teacher(), **sizes, rounds=count, device=device, workers=workers)

    sweep(workers or 4)
    elapsed, result = timed(lambda: sweep(rounds))
    return elapsed / rounds, {name: elapsed * result[f"{name}_se"].values ** 2 for name in ("test", "bias2")}


@case
def gpu():
    """time × variance on a GPU, at the median and the worst width"""
    import torch
    from joblib import cpu_count

    if not torch.cuda.is_available():
        report("there is no GPU here", "not measured")
        return
    report(torch.cuda.get_device_name(), f"{cpu_count()} cores")
    for label, (sizes, rounds) in SWEEPS.items():
        each, ours = our_costs(*sizes, rounds[0], "cuda")
        report(
            f"{label}: a round, and the GPU's peak memory",
            f"{seconds(each)}, {torch.cuda.max_memory_allocated() / 1e9:.1f} GB",
        )
        others = {
            "the plain loop on the GPU": (plain_costs(*sizes, rounds[1]), "50×"),
            "all the host's cores": (our_costs(*sizes, rounds[2], "cpu", cpu_count()), "20×"),
        }
        for other, ((each, theirs), target) in others.items():
            for name in ours:
                gains = theirs[name] / ours[name]
                figures = f"{np.median(gains):,.0f}×, {gains.min():,.0f}×"
                report(f"  {name}, beside {other} ({seconds(each)} a round)", figures, target)
