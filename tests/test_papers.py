import json
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import overparam as op
from overparam.cli.app import main
from overparam.papers import FIGURES, checks

LINEAR, RELU = op.Linear(), op.RandomFeatures()
SIZES = {"samples": 64, "features": 32, "width": [8, 16, 32, 56, 72, 128, 512]}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("figures")
    main(["reproduce", "--quick", "--out", str(folder)])
    return folder


@pytest.mark.parametrize("name", [name for name in FIGURES if find_spec("torch") or not name.startswith("network")])
def test_each_figure_is_saved_with_its_numbers_and_claims(folder, name):
    assert (folder / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    assert (folder / f"{name}.pdf").read_bytes().startswith(b"%PDF")
    assert min(len(pd.read_csv(path)) for path in folder.glob(f"{name}-*.csv")) > 1
    assert f'id="{name}"' in (folder / "index.html").read_text("utf-8")


def test_only_the_claims_known_to_fail_do(folder):
    failing = [
        claim["statement"]
        for name in FIGURES
        if not name.startswith("network")  # those are experiments, with no known answer
        for claim in json.loads((folder / f"{name}-claims.json").read_text("utf-8"))
        if not claim["finding"]["holds"]
    ]
    assert [statement.split()[0] for statement in failing] == ["For", "Linear", "Linear"]
    assert "ψ₂ = 3" in failing[0]


def test_every_check_can_hold_and_can_fail():
    peaked, smooth = (op.theory(RELU, op.Teacher(), **SIZES, ridge=ridge) for ridge in (0, 1))
    measured = op.measure(RELU, op.Teacher(), **SIZES, ridge=1, rounds=10)
    wide = checks.above_threshold(peaked)
    for holds, fails in [
        (checks.peaks_at_threshold(peaked.test), checks.peaks_at_threshold(smooth.test)),
        (checks.peaks_at_threshold(peaked.test), checks.peaks_at_threshold(peaked.test.assign_coords(samples=200))),
        (checks.falls(wide.test), checks.falls(peaked.test)),
        (checks.falls(peaked.bias2), checks.falls(wide.train)),
        (checks.rises(checks.below_threshold(peaked).variance), checks.rises(peaked.variance)),
        (checks.least_at(peaked.test, "end"), checks.least_at(peaked.test, "inside")),
        (checks.within(wide.train, high=0), checks.within(peaked.train, high=0)),
        (checks.within(wide.train), checks.within(xr.DataArray([1, np.nan]))),
        (checks.interpolates(peaked), checks.interpolates(smooth)),
        (checks.agrees(measured, smooth, "test", 0.1), checks.agrees(measured, peaked, "test", 0.1)),
    ]:
        assert (holds.holds, fails.holds, (holds & fails).holds) == (True, False, False), (holds, fails)


def test_a_finished_figure_survives_an_interruption(tmp_path, monkeypatch):
    def interrupt(effort):
        raise KeyboardInterrupt

    monkeypatch.setattr("overparam.papers.mei_optimal_ridge.make", interrupt)
    with pytest.raises((KeyboardInterrupt, SystemExit)):
        main(["reproduce", "mei-snr", "mei-optimal-ridge", "--workers", "1", "--out", str(tmp_path)])
    assert {path.name for path in tmp_path.iterdir()} == {
        f"mei-snr{end}" for end in (".png", ".pdf", "-a.csv", "-b.csv", "-c.csv", "-claims.json")
    }


def test_an_unknown_name_lists_the_known_ones(capsys):
    with pytest.raises(SystemExit):
        main(["reproduce", "figure-9"])
    main(["reproduce", "--list"])
    printed = capsys.readouterr()
    assert all(name in printed.err and name in printed.out for name in FIGURES)
