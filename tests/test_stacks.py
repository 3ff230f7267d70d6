"""A teacher's stacked rounds: the quick fits against plain ones, and float32 against float64."""

import numpy as np
import pytest
from support import ERRORS, assert_within_errors, svd_ridge

import overparam as op
from benchmarks.plain_loop import one_round
from overparam.experiments.planning import Entry, make_plan
from overparam.problem.rounds import Sample, Stack
from overparam.problem.streams import Stream
from overparam.sources.source import Question
from overparam.students.stacked_fitter import StackedFitter
from overparam.students.student import Assignment


def one_stack(student, teacher, seed=0, **sizes):
    """The fitter, and the arguments of its routes."""
    (experiment,) = make_plan([Entry(student, **sizes)], teacher, Question()).experiments
    fitter, stream = experiment.fitter, Stream(seed)
    assert isinstance(fitter, StackedFitter)
    points = np.lexsort((fitter.ridges, fitter.widths))
    stack = fitter.sampler.draw_stack(stream, fitter.draws, fitter.mirrors)
    return fitter, (stack, fitter.layers(Assignment(stream, 0, points)), points)


def plain_errors(fitter, stack, layers, draw, point):
    """(quantities, signal and noise), by an SVD of each training set's features."""
    width, own = int(fitter.widths[point]), layers.one_of(draw, fitter.draws)

    def features(inputs):
        return own.columns(inputs, 0)[:width].T / own.unit(width) ** 0.5

    train, errors, norms = [], [], []
    for X, y in zip(stack.train.inputs[draw], stack.train.labels[draw], strict=True):
        weights, _ = svd_ridge(features(X), y.T, fitter.ridges[point])
        train.append(np.mean((features(X) @ weights - y.T) ** 2, axis=0))
        errors.append(features(stack.test.inputs[draw, 0]) @ weights - stack.test.labels[draw, 0].T)
        norms.append(np.sum(weights**2, axis=0))
    test = np.mean(np.square(errors), axis=(0, 1)) @ stack.parts
    bias2 = np.mean(errors[0] * errors[1], axis=0) @ stack.parts * [1, 0]
    return [np.mean(train, axis=0) @ stack.parts, test, bias2, test - bias2, np.mean(norms, axis=0) @ stack.parts]


@pytest.mark.parametrize(
    ("student", "teacher"),
    [
        (op.RandomFeatures(), op.Teacher()),
        (op.RandomFeatures("tanh"), op.Teacher("relu", inputs="sphere")),
        (op.RandomFeatures("linear"), op.Teacher()),  # its Gram matrix is singular past 60 units
        (op.Linear(), op.Teacher(input_variances=lambda i: i**-8.0)),
    ],
    ids=repr,
)
def test_every_route_gives_the_errors_of_a_plain_fit(student, teacher):
    sizes = {"samples": 20, "features": 60, "width": [5, 19, 20, 21, 60], "ridge": [0, 1e-3, 1e6]}
    fitter, (stack, layers, points) = one_stack(student, teacher, **sizes)
    assert fitter.draws > 1
    found = fitter.trusted_errors(stack, layers, points)
    for draw in (0, fitter.draws - 1):
        plain = [plain_errors(fitter, stack, layers, draw, point) for point in points]
        np.testing.assert_allclose(found[draw], plain, rtol=1e-5, atol=1e-12)


def test_solving_for_the_test_rows_averages_over_the_noise_exactly():
    fitter, (stack, layers, points) = one_stack(
        op.RandomFeatures(), op.Teacher(), samples=150, features=9, width=400, ridge=0.01
    )
    found = fitter.quick_errors(stack, layers, points, in_float32=False)[0][0, 0]
    # With a column for each row, the plain fit is exact too. The thinned columns are those of the training error.
    signal, noise = stack.train.labels[..., :9, :], np.broadcast_to(150**0.5 * np.eye(150), (fitter.draws, 2, 150, 150))
    whole = with_labels(
        stack,
        np.concatenate([signal, noise], axis=2),
        np.pad(stack.test.labels[..., :9, :], [(0, 0), (0, 0), (0, 150), (0, 0)]),
        9,
    )
    thinned = with_labels(stack, stack.train.labels[..., ::4, :], stack.test.labels[..., ::4, :], 3)
    np.testing.assert_allclose(found[1:4], plain_errors(fitter, whole, layers, 0, 0)[1:4], rtol=1e-8)
    np.testing.assert_allclose(found[::4], plain_errors(fitter, thinned, layers, 0, 0)[::4], rtol=1e-8)


def with_labels(stack, train, test, signals):
    is_signal = np.arange(train.shape[2]) < signals
    parts = np.column_stack([is_signal / signals, ~is_signal / np.sum(~is_signal)])
    return Stack(Sample(stack.train.inputs, train), Sample(stack.test.inputs, test), parts)


ILL_CONDITIONED = {
    "as in the paper": ("relu", op.Teacher(), 32),
    "few inputs": ("relu", op.Teacher("tanh"), 4),
    "smooth features": ("sigmoid", op.Teacher(), 12),
    "a large mean": ("softplus", op.Teacher(), 64),
    "nearly linear features": (lambda h: h + 1e-3 * h**2, op.Teacher(), 20),
    "decaying inputs": ("gelu", op.Teacher(input_variances=lambda i: i**-3.0), 40),
    "a teacher that can be fitted": ("square", op.Teacher("square"), 30),
    "huge features": (lambda h: 1e25 * np.tanh(h), op.Teacher(), 30),
}


@pytest.mark.parametrize("name", ILL_CONDITIONED)
def test_float32_is_kept_only_where_its_error_is_far_under_the_scatter(name):
    """Its errors must be lost in the scatter, and must not add up over the 10,000 rounds that a point can get."""
    activation, teacher, features = ILL_CONDITIONED[name]
    student, found, exact = op.RandomFeatures(activation), [], []
    for seed in range(3):
        sizes = {"samples": 140, "features": features, "width": [16, 130, 150, 500], "ridge": [0, 1e-5, 1e6]}
        fitter, arguments = one_stack(student, teacher, seed, **sizes)
        with np.errstate(all="ignore"):
            found.extend(fitter.trusted_errors(*arguments))
            share, fitter._tries_float32[:] = fitter.rounding()[arguments[2], None, None], False
            exact.extend(fitter.trusted_errors(*arguments))
    errors, scatter, stated = np.subtract(found, exact), np.std(exact, axis=0), share * np.abs(exact).mean(axis=0)
    assert np.all(np.sqrt(np.mean(errors**2, axis=0)) <= scatter / 20 + stated)
    assert np.all(np.abs(errors.mean(axis=0)) <= scatter / 300 + stated + 4 * errors.std(axis=0) / len(errors) ** 0.5)
    if name == "as in the paper":
        assert np.mean(errors[:, :, 1] != 0) > 0.8  # so float32 was kept


@pytest.mark.parametrize(("activation", "teacher"), [("relu", "linear"), ("relu", "tanh"), ("tanh", "relu")])
def test_stacks_agree_with_the_plain_loop(activation, teacher):
    rng, rounds = np.random.default_rng(0), 3000
    result = op.measure(
        op.RandomFeatures(activation), op.Teacher(teacher), samples=24, features=7, width=[8, 70], ridge=0.01, rounds=40
    )
    plain = np.array(
        [[one_round(rng, 24, 7, width, 0.01, activation, teacher) for width in (8, 70)] for _ in range(rounds)]
    )
    for column, name in enumerate(ERRORS[:3]):
        assert_within_errors(
            result, name, plain[..., column].mean(axis=0), plain[..., column].std(axis=0) / rounds**0.5
        )


@pytest.mark.calibration
def test_errors_from_the_fewest_rounds_cover_the_truth():
    def run(**options):
        sizes = {"samples": 128, "features": 32, "width": [24, 64, 112, 160, 600], "ridge": 1e-6}
        return op.measure(op.RandomFeatures(), op.Teacher(), **sizes, **options)

    truth, runs = run(rounds=3000, seed=1000), [run(rtol=0.04, seed=seed, workers=1) for seed in range(200)]
    assert np.mean([one.rounds < 10 for one in runs]) > 0.5
    for name in ERRORS:
        misses = np.array([(one[name] - truth[name]) / one[f"{name}_se"] for one in runs])
        covered = np.mean(np.abs(misses) < 2, axis=0)
        assert np.all(covered > 0.9545 - 4 * (0.9545 * 0.0455 / len(runs)) ** 0.5), (name, covered)
        assert_within_errors(
            truth,
            name,
            np.mean([one[name] for one in runs], axis=0),
            np.std([one[name] for one in runs], axis=0) / len(runs) ** 0.5,
        )
