import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.collections import PolyCollection
from support import gaussian_table

import overparam as op

RELU, TEACHER = op.RandomFeatures("relu"), op.Teacher()
SIZES = {"samples": 64, "features": 32, "width": [8, 16, 32, 48, 64, 96, 128, 512]}


def texts(figure):
    figure.canvas.draw()
    return {text.get_text() for text in figure.findobj(pyplot.Text)}


def test_beside_the_finite_theory_the_limit_is_dashed():
    limit, exact = (op.theory(RELU, TEACHER, **SIZES, finite=finite) for finite in (False, True))
    figure = op.plot(limit, exact, y="bias2")
    assert {"the limit of large sizes", "theory, at these sizes"} <= texts(figure)
    (dashed,) = [line for line in figure.axes[0].lines if np.array_equal(line.get_ydata(), limit.bias2)]
    assert dashed.get_linestyle() == "--"


def test_theory_is_lines_and_measurement_is_points_with_bars():
    exact, measured = op.theory(RELU, TEACHER, **SIZES), op.measure(RELU, TEACHER, **SIZES, rounds=5)
    figure = op.plot(exact, measured)
    assert {"test error", "bias²", "interpolation threshold", "in doubt: heavy tailed", "width"} <= texts(figure)
    errors = figure.axes[0]
    solid = [line.get_ydata() for line in errors.lines if line.get_linestyle() == "-"]
    assert any(np.array_equal(values, exact.train.where(exact.status == "ok"), equal_nan=True) for values in solid)
    assert any(np.allclose(line.get_xdata(), 64) for line in errors.lines if line.get_linestyle() == "--")
    points, _, (bars,) = errors.containers[2]
    trusted = measured.where(measured.status == "ok", drop=True)
    np.testing.assert_allclose(points.get_ydata().astype(float), trusted.test)
    np.testing.assert_allclose([np.ptp(bar[:, 1]) for bar in bars.get_segments()], 4 * trusted.test_se)


def test_a_peak_does_not_flatten_the_rest():
    result = op.theory(RELU, TEACHER, **SIZES, ridge=1e-14)
    axes = op.plot(result, y="test").axes[0]
    low, high, peak = (axes.transScale + axes.transLimits).transform([(8, 0), (8, 1), (8, result.test.max())])[:, 1]
    assert high - low > 0.25
    assert peak < 1


def test_other_dimensions_become_named_curves():
    result = op.theory(RELU, TEACHER, **SIZES, ridge=[0.001, 0.1])
    figure = op.plot(result, x="alpha_p")
    assert {"ridge 0.001", "ridge 0.1", "width / samples"} <= texts(figure)
    assert len(figure.axes) == 4


def test_given_axes_are_used():
    figure, axes = pyplot.subplots()
    assert op.plot(op.theory(op.Linear(), TEACHER, samples=10, features=5, ridge=[0, 0.1, 10]), ax=axes) is figure
    assert (len(figure.axes), axes.get_xlabel()) == (1, "ridge")


def test_a_users_text_stays_text():
    X, y = gaussian_table(np.random.default_rng(0), 60, 3, 0.1)
    result = op.measure(RELU, op.Data(X, {r"$\broken{$": y}), width=[4, 40], rounds=2)
    assert any(r"\$\broken{\$" in text for text in texts(op.plot(result)))


def test_what_cannot_be_plotted_says_so():
    result = op.theory(RELU, TEACHER, **SIZES)
    for call, message in [
        (lambda: op.plot(result, y="loss"), "y='loss'"),
        (lambda: op.plot(result, x="depth"), "x='depth'"),
        (lambda: op.plot(result.test), "results of `theory`"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_two_swept_sizes_give_heat_maps():
    result = op.theory(RELU, TEACHER, samples=1, features=np.geomspace(0.1, 10, 9), width=np.geomspace(0.1, 10, 7))
    figure = op.plot(result, y="bias2")
    np.testing.assert_allclose(figure.axes[0].collections[0].get_array(), result.bias2)
    assert {"width", "features", "interpolation threshold"} <= texts(op.plot(result))


def test_a_decomposition_is_stacked():
    result = op.theory(RELU, TEACHER, **SIZES, ridge=0.1, include=["anova", "conventions"])
    areas = op.plot(result, y="anova").axes[0].findobj(PolyCollection)
    assert len(areas) == 5
    assert areas[-1].get_paths()[0].vertices[:, 1].max() == pytest.approx(float(result.variance_ensemble.max()))
    with pytest.raises(ValueError, match="include='label_parts'"):
        op.plot(result, y="label_parts")


def test_a_density_goes_over_a_histogram_of_the_same_area():
    sizes = {"samples": 100, "features": 400}
    axes = op.plot(op.spectrum(op.Linear(), TEACHER, **sizes), op.fit(op.Linear(), TEACHER, **sizes)).axes[0]
    heights, edges, _ = axes.patches[0].get_data()
    assert heights @ np.diff(edges) == pytest.approx(0.25)
    assert np.trapezoid(*axes.lines[0].get_data()[::-1]) == pytest.approx(0.25, rel=1e-3)
