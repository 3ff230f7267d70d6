import json
import math

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import overparam as op

RELU, TEACHER = op.RandomFeatures("relu"), op.Teacher()
SIZES = {"samples": 20, "features": 5, "width": 8}


@given(st.integers(1, 5000), st.integers(1, 5000), st.integers(2, 80))
def test_geomspace_gives_distinct_integers_from_end_to_end(start, stop, count):
    values = op.geomspace(start, stop, count)
    assert (values[0], values[-1]) == (start, stop)
    assert len(set(values)) == len(values) == min(count, abs(stop - start) + 1)
    assert sorted(values, reverse=start > stop) == list(values)


def test_sequences_become_dimensions_in_their_own_order():
    result = op.theory(RELU, op.Teacher(noise=(0.2, 0.1)), samples=511.9999999, features=range(5, 8), width=[9, 3])
    assert dict(result.sizes) == {"features": 3, "width": 2, "noise": 2}
    assert (result.samples.item(), result.width.values.tolist()) == (512, [9, 3])
    assert {"ridge", "signal", "alpha_f", "alpha_p", "status"} <= set(result.coords)


def test_data_arrays_that_share_a_dimension_move_together():
    samples = xr.DataArray([10, 20, 40], coords={"size": ["s", "m", "l"]})
    result = op.theory(RELU, TEACHER, samples=samples, features=samples / 2, width=3 * samples)
    assert dict(result.sizes) == {"size": 3}
    np.testing.assert_allclose(result.test, result.test.sel(size="s"))
    with pytest.raises(ValueError, match="share a dimension"):
        op.theory(RELU, TEACHER, samples=samples, features=samples[:2], width=3)


@pytest.mark.parametrize("ridge", [0.1, "best", [0, "best"]])
def test_results_align_and_survive_netcdf(tmp_path, ridge):
    sizes = {**SIZES, "width": [8, 20, math.inf], "ridge": ridge}
    exact, measured = op.theory(RELU, TEACHER, **sizes), op.measure(RELU, TEACHER, **sizes, rounds=2, seed=7)
    assert (measured.test - exact.test).shape == exact.test.shape
    assert json.loads(measured.attrs["overparam"])["seed"] == 7
    for result in (exact, measured):
        result.to_netcdf(tmp_path / "result.nc")
        xr.testing.assert_identical(xr.load_dataset(tmp_path / "result.nc"), result)


@pytest.mark.parametrize("verb", [op.theory, op.measure, op.fit])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"ridge": -1}, "ridge=-1"),
        ({"ridge": np.nan}, "ridge=nan"),
        ({"ridge": "optimal"}, "ridge='optimal'.*'best'"),
        ({"width": []}, "width is empty"),
        ({"width": None}, "width is missing"),
        ({"width": [8, 8.0000000001]}, "width holds 8 more than once"),
        ({"width": [[1, 2], [3, 4]]}, "width has shape"),
        ({"samples": 0}, "samples=0"),
        ({"samples": math.inf}, "samples=inf"),
        ({"features": "many"}, "features='many'"),
    ],
)
def test_a_bad_grid_is_refused_by_name(verb, change, message):
    with pytest.raises(ValueError, match=message):
        verb(RELU, TEACHER, **{**SIZES, **change})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"width": 8.5}, "width=8.5.*whole number"),
        ({"rounds": 1}, "rounds=1"),
        ({"rtol": 0}, "rtol=0"),
        ({"seed": -1}, "seed=-1"),
        ({"workers": 0}, "workers=0"),
        ({"samples": 10**6, "width": 10**6}, "samples=1,000,000.*GB.*samples=.* would fit"),
        ({"width": 10**13}, "width=.*GB"),
        ({"features": 10**13}, "features=.*GB"),
    ],
)
def test_measure_refuses_what_it_cannot_run(change, message):
    with pytest.raises(ValueError, match=message):
        op.measure(RELU, TEACHER, **{**SIZES, **change})


def test_other_mistakes_are_named():
    with pytest.raises(ValueError, match="noise=-1"):
        op.Teacher(noise=-1)
    with pytest.raises(ValueError, match="width <= 5"):
        op.theory(op.Linear(), TEACHER, **SIZES)
    with pytest.raises(ValueError, match="input_variances has 2 entries"):
        op.theory(RELU, op.Teacher(input_variances=[1, 2]), **SIZES)
    with pytest.raises(ValueError, match="student="):
        op.theory(TEACHER, TEACHER, **SIZES)
    with pytest.raises(ValueError, match="points needs about"):
        op.theory(RELU, TEACHER, **{name: np.arange(1, 10**4) for name in SIZES})
