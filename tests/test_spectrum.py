import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from support import reference

import overparam as op

TEACHER = op.Teacher()
STUDENTS = [*map(op.RandomFeatures, ("relu", "tanh", "linear", "abs")), op.Linear()]


def test_the_law_equals_its_reference():
    for row in reference("spectrum"):
        sizes = {"samples": row.samples, "features": row.features, "width": row.width}
        law = op.spectrum(op.RandomFeatures(row.activation), TEACHER, **sizes, x=[row.x])
        bulk = law.isel(bulk=int((law.bulk_high < row.x).sum()))
        found = (bulk.bulk_low.item(), bulk.bulk_high.item(), law.density.item())
        assert found == pytest.approx((row.bulk_low, row.bulk_high, row.density), rel=1e-10, abs=0)


@given(st.floats(-4, 4))
def test_linear_regression_gives_marchenko_pastur(power):
    a = 10**power
    low, high = (1 - a**-0.5) ** 2, (1 + a**-0.5) ** 2
    x = low + (high - low) * np.array([-0.1, 1e-4, 0.3, 0.999, 1.1])
    law = op.spectrum(op.Linear(), TEACHER, samples=1, features=a, x=x)
    np.testing.assert_allclose(law.density, np.sqrt(np.maximum((high - x) * (x - low), 0)) / (2 * np.pi * x), rtol=1e-6)
    weakest = op.theory(op.Linear(), TEACHER, samples=1, features=a, include="weakest_direction")
    found = (law.bulk_low.item(), law.bulk_high.item(), float(law.zero_mass), float(weakest.spread_ratio))
    assert found == pytest.approx((low, high, max(0, 1 - 1 / a), abs(1 - a**0.5)), rel=1e-6, abs=1e-9)


sizes = st.one_of(st.sampled_from([0.5, 1, 2]), st.floats(-2.5, 2.5).map(lambda power: 10**power))


@given(st.sampled_from(STUDENTS), sizes, sizes)
def test_density_and_zero_mass_add_up_to_one(student, features, width):
    law = op.spectrum(student, TEACHER, samples=1, features=features, width=None if student is STUDENTS[-1] else width)
    assert float(law.density.integrate("x")) == pytest.approx(1 - float(law.zero_mass), rel=1e-3)


@pytest.mark.parametrize("student", [STUDENTS[1], STUDENTS[2], STUDENTS[4]], ids=repr)
@pytest.mark.parametrize("profile", [lambda i: i**-0.4, lambda i: 1 + 30 * (i % 3 == 0), lambda i: i % 4])
@pytest.mark.parametrize("width", [150, 600])
def test_unequal_inputs_match_sampled_eigenvalues(student, profile, width):
    problem, sizes = (
        (student, op.Teacher(input_variances=profile, inputs="sphere")),
        {"samples": 300, "features": 600, "width": width},
    )
    law, eigenvalues = op.spectrum(*problem, **sizes), op.fit(*problem, **sizes).eigenvalues
    shares = law.zero_mass + law.density.cumulative_integrate("x")
    assert float(shares[-1]) == pytest.approx(1, abs=2e-3)
    assert np.abs(np.searchsorted(eigenvalues, law.x) / width - shares).max() < 5 / width + 0.01


def test_an_activations_mean_adds_one_outlier():
    sizes = {"samples": 400, "features": 400, "width": 300}
    law, eigenvalues = op.spectrum(STUDENTS[0], TEACHER, **sizes), op.fit(STUDENTS[0], TEACHER, **sizes).eigenvalues
    assert eigenvalues[-2:] == pytest.approx([float(law.bulk_high.max()), float(law.outlier)], rel=0.06)
    assert op.spectrum(STUDENTS[1], TEACHER, **sizes).outlier.isnull()


def test_a_grid_of_laws_shares_x_and_survives_netcdf(tmp_path):
    law = op.spectrum(STUDENTS[0], TEACHER, samples=512, features=128, width=[64, 512, 4096])
    assert law.bulk_low.notnull().sum("bulk").values.tolist() == [1, 2, 2]
    np.testing.assert_allclose(law.density.integrate("x") + law.zero_mass, 1, rtol=2e-3)
    law.to_netcdf(tmp_path / "law.nc")
    xr.testing.assert_identical(xr.load_dataset(tmp_path / "law.nc"), law)
