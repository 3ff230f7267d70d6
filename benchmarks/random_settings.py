"""Random students, teachers and sizes, on which the theories are checked."""

import numpy as np

import overparam as op

ACTIVATIONS = ("relu", "tanh", "gelu", "erf", "softplus", "silu", "leaky_relu", "abs")
TEACHERS = ("linear", "linear", "tanh", "relu", "abs", "gelu", "sign")


def cubic(h):
    return h + h**3 / 6


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _sizes(rng, most_samples):
    samples = round(log_uniform(rng, 30, most_samples))
    ridge = rng.choice([0, 1e-4, 1e-2, 0.3, 3])
    width = max(8, round(samples * log_uniform(rng, 0.1, 10)))
    return {"samples": samples, "features": round(log_uniform(rng, 4, 200)), "width": width, "ridge": ridge}


def _labels(rng):
    return {"function": rng.choice(TEACHERS), "noise": rng.choice([0.01, 0.1, 0.5, 1])}


def with_finite_theory(rng, most_samples=1000):
    """Random features in half of them; else a kernel, a tangent student at infinite width, or an ensemble."""
    sizes, labels, activation = _sizes(rng, most_samples), _labels(rng), rng.choice(ACTIVATIONS)
    kind, student = rng.choice(["features", "kernel", "tangent", "ensemble"], p=[0.55, 0.15, 0.15, 0.15]), None
    if kind == "kernel":
        student = op.Kernel(rng.choice(["rbf", "laplace"]), log_uniform(rng, 0.6, 3))
        del sizes["width"]
    elif kind == "tangent":
        student, sizes["width"] = (
            op.NeuralTangent(rng.choice(["relu", "tanh", "erf"]), rng.choice(["both", "first"])),
            np.inf,
        )
    elif kind == "ensemble":
        student = op.Ensemble(op.RandomFeatures(activation), int(rng.choice([2, 5])), rng.choice([1, 0.6]))
    if rng.random() < 0.15:
        labels["inputs"] = "sphere"
    if rng.random() < 0.2:  # a teacher that leans on a few inputs
        used = rng.integers(1, 12)
        labels |= {"coefficient_variances": lambda i: i <= used, "function": rng.choice([labels["function"], cubic])}
    return student or op.RandomFeatures(activation), op.Teacher(**labels), sizes


def without_finite_theory(rng, most_samples=500):
    """Unequal or shifted inputs, the linear student, or a tangent student of finite width."""
    sizes, labels = _sizes(rng, most_samples), _labels(rng)
    sizes["features"] = round(log_uniform(rng, 10, 400))
    kind = rng.choice(["features", "linear", "tangent", "kernel"], p=[0.4, 0.2, 0.3, 0.1])
    if kind in ("features", "kernel") or rng.random() < 0.4:
        decay, test_decay = rng.uniform(0, 1.5) * (rng.random() < 0.8), rng.uniform(-0.5, 1)
        labels["input_variances"] = lambda i: i**-decay
        if not decay or rng.random() < 0.25:
            labels["test_variances"] = lambda i: i**-test_decay
    if kind == "linear":
        student, sizes["width"] = op.Linear(), max(2, round(sizes["features"] * rng.choice([1, 1, 0.5])))
    elif kind == "tangent":
        student = op.NeuralTangent(rng.choice(["relu", "tanh", "gelu"]), rng.choice(["both", "first"]))
        sizes["width"] = round(log_uniform(rng, 4, 1000))
    elif kind == "kernel":
        student = op.Kernel(rng.choice(["rbf", "laplace"]), log_uniform(rng, 0.6, 3))
        del sizes["width"]
    else:
        student = op.RandomFeatures(rng.choice(ACTIVATIONS))
    return student, op.Teacher(**labels), sizes
