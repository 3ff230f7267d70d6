import shutil
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import overparam as op
from overparam.cli.app import main
from overparam.papers import FIGURES, agreement, checks
from overparam.papers.reproduction import Effort
from overparam.papers.run import load_all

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
    rows = {path.stem: len(pd.read_csv(path)) for path in folder.glob(f"{name}-*.csv")}
    assert rows.pop("mei-neural-tangent-kernel", 1) == 1  # the one point at infinite width
    assert min(rows.values()) > 1
    assert f'id="{name}"' in (folder / "index.html").read_text("utf-8")


def test_only_the_claims_known_to_fail_do_and_a_quick_run_says_what_it_cannot_tell(folder):
    claims = [claim for figure in load_all(folder) for claim in figure.claims]
    failing = [claim.statement for claim in claims if claim.verdict == "does not hold"]
    assert len(failing) == 2
    assert "0.006" in failing[0]
    assert "ψ₂ = 3" in failing[1]
    assert [claim.statement.split()[0] for claim in claims if claim.verdict == "no"] == ["Linear", "Linear"]
    assert any(claim.verdict == "not checked" for claim in claims)


AGREEMENTS = {  # a word of each figure's claims that a theory agrees with a measurement
    "rocks-mehta-2": "analytic",
    "rocks-mehta-3": "analytic",
    "mei-double-descent": "risk is",
    "finite-size": "follows",
}
AT_FULL_SIZE = {
    "mei-neural-tangent": "those of the theory",
    "rocks-mehta-6": "responses",
    "rbf-learning-curve": "finite theory",
    **dict.fromkeys(["multiple-descent", "ensemble", "shifted-test-set", "early-stopping"], "follows"),
    "logistic-double-descent": "follows",
}


@pytest.mark.parametrize(
    "name", [*AGREEMENTS, *(pytest.param(one, marks=pytest.mark.calibration) for one in AT_FULL_SIZE)]
)
def test_a_theory_that_is_a_tenth_wrong_fails(name, monkeypatch):
    """The papers' two figures must notice it in any one quantity, and the others in all at once."""
    make, theory = import_module(f"overparam.papers.{name.replace('-', '_')}").make, op.theory
    measure, measured = Effort.measure, {}

    def measure_once(effort, *arguments, **grid):
        if (key := repr((arguments, grid))) not in measured:
            measured[key] = measure(effort, *arguments, **grid)
        return measured[key]

    def verdicts(*wrong):
        def mistaken(*arguments, **options):
            result = theory(*arguments, **options)
            return result.assign(
                {one: 1.1 * result[one] for one in result.data_vars if one in wrong or wrong == ("all",)}
            )

        monkeypatch.setattr(op, "theory", mistaken)
        monkeypatch.setattr(import_module("overparam.verbs.mei_montanari"), "theory", mistaken)
        claims = make(Effort(quick=name in AGREEMENTS, workers=1)).claims
        return {claim.verdict for claim in claims if (AGREEMENTS | AT_FULL_SIZE)[name] in claim.statement}

    monkeypatch.setattr(Effort, "measure", measure_once)
    monkeypatch.setattr(Effort, "fits", lambda *arguments, **sizes: [])
    monkeypatch.setattr(op, "plot", lambda *arguments, **options: None)
    assert verdicts() == {"holds"}
    for wrong in agreement.ERRORS if name in ("rocks-mehta-2", "rocks-mehta-3") else ["all"]:
        assert verdicts(wrong) == {"does not hold"}, wrong


def test_every_check_can_hold_and_can_fail():
    peaked, smooth = (op.theory(RELU, op.Teacher(), **SIZES, ridge=ridge, finite=True) for ridge in (0, 1))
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
        (checks.dips_at_threshold(1 / peaked.test), checks.dips_at_threshold(checks.below_threshold(peaked).test)),
        (agreement.follows(measured, smooth), agreement.follows(measured, peaked)),
    ]:
        assert (holds.holds, fails.holds, (holds & fails).holds) == (True, False, False), (holds, fails)


def test_a_finished_figure_survives_an_interruption(tmp_path, monkeypatch):
    def interrupt(effort):
        raise KeyboardInterrupt

    monkeypatch.setattr("overparam.papers.mei_optimal_ridge.make", interrupt)
    with pytest.raises((KeyboardInterrupt, SystemExit)):
        main(["reproduce", "mei-snr", "mei-optimal-ridge", "--workers", "1", "--out", str(tmp_path)])
    assert {path.name for path in tmp_path.iterdir()} == {
        "index.html",
        *(f"mei-snr{end}" for end in (".png", ".pdf", "-a.csv", "-b.csv", "-c.csv", "-claims.json", "-about.json")),
    }


def test_a_new_run_of_a_figure_leaves_nothing_of_the_last(folder, tmp_path):
    for path in folder.glob("mei-snr*"):
        shutil.copy(path, tmp_path)
    about = tmp_path / "mei-snr-about.json"
    about.write_text(about.read_text("utf-8").replace("mei-snr-a.csv", "mei-snr-old.csv"), "utf-8")
    for name in ("mei-snr-old.csv", "mei-snr-mine.csv"):
        (tmp_path / name).touch()
    main(["reproduce", "mei-snr", "--seed", "3", "--out", str(tmp_path)])
    assert sorted(path.stem[8:] for path in tmp_path.glob("*.csv")) == ["a", "b", "c", "mine"]
    assert "a full run with seed 3" in (tmp_path / "index.html").read_text("utf-8")


def test_an_unknown_name_lists_the_known_ones(capsys):
    with pytest.raises(SystemExit):
        main(["reproduce", "figure-9"])
    main(["reproduce", "--list"])
    printed = capsys.readouterr()
    assert all(name in printed.err and name in printed.out for name in FIGURES)
