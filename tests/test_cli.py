import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from support import gaussian_table

import overparam as op
from overparam.cli.app import main
from overparam.files import replacing

SMALL = "curve --samples 32 --features 16 --rounds 3"


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = gaussian_table(np.random.default_rng(0), 100, 3, 0.1)
    pd.DataFrame(X, columns=list("abc")).assign(y=y).to_csv("table.csv", index=False)


def test_curve_prints_and_saves_what_the_library_gives(capsys):
    main(f"{SMALL} --width 8:128:5 --seed 3 --out result.nc".split())
    sizes = {"samples": 32, "features": 16, "width": [8, 16, 32, 64, 128], "ridge": 1e-6}
    saved, problem = xr.load_dataset("result.nc"), (op.RandomFeatures(), op.Teacher())
    np.testing.assert_array_equal(saved.test, op.measure(*problem, **sizes, rounds=3, seed=3).test)
    np.testing.assert_array_equal(saved.test_theory, op.theory(*problem, **sizes).test)
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 6
    assert f"{saved.test_theory[0]:.4g}" in lines[1]
    assert lines[3].endswith("heavy_tailed")
    assert Path("curve.png").read_bytes().startswith(b"\x89PNG")


def test_curve_on_a_table_compares_no_ridge_with_the_best(capsys):
    Path("curve.png").write_text("an earlier picture")
    main(["curve", "table.csv", "--target", "y", "--rounds", "4", "--out", "result.csv"])
    saved = pd.read_csv("result.csv").set_index(["ridge", "width"]).test
    assert saved["0"].idxmax() in range(35, 46)
    assert saved["best"].max() < saved["0"].max() / 10
    assert "100 rows" in capsys.readouterr().err
    assert Path("curve.png").read_text() == "an earlier picture"
    assert Path("curve-2.png").exists()


@pytest.mark.parametrize(
    ("arguments", "dimension"),
    [
        ("--student linear --samples 16", "features"),
        ("--student linear --samples 16 --features 40", "width"),
        ("--samples 8:64:4 --features 16", "samples"),
        ("--samples 16 --width 40 --ridge 0,1e-3:10:3", "ridge"),
        ("--samples 16 --width 8,inf --noise 0,1 --ridge best", "width"),
        ("table.csv --target 3 --student linear --drop a,b", "samples"),
        ("diabetes --width 10,20 --ridge 1", "width"),
        ("--student neural-tangent --samples 40 --features 9 --include anova,label-parts", "width"),
    ],
)
def test_curve_sweeps_what_is_left_open(arguments, dimension):
    main(f"curve {arguments} --rounds 2 --out result.json --plot picture.svg".split())
    points = json.loads(Path("result.json").read_text(), parse_constant=pytest.fail)["points"]
    assert len({point[dimension] for point in points}) > 1


def test_curve_at_a_single_point(capsys):
    main(f"{SMALL} --width 8".split())
    assert capsys.readouterr().out.splitlines()[1].split()[:2] == ["32", "8"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--ridge -1", "ridge=-1"),
        ("--noise nan", "noise=nan"),
        ("--width 64:", "--width"),
        ("--width 10.5", "width=10.5"),
        ("--activation rleu", "Did you mean 'relu'"),
        ("--rounds many", "--rounds"),
        ("--colour red", "--colour"),
        ("--samples 1000000", "GB"),
        ("--out result.txt", ".csv, .json, .nc"),
        ("--plot nowhere/picture.png", "cannot be written"),
        ("--target y", "needs a FILE"),
        ("missing.csv --target y", "Cannot read missing.csv"),
        ("table.csv", "target is missing"),
        ("table.csv --target z", "'a', 'b', 'c', 'y'"),
        ("table.csv --target y --samples 90", "samples <= 80"),
        ("table.csv --target y --noise 1", "--noise"),
        ("table.csv --target y --out table.csv", "overwrite"),
    ],
)
def test_a_mistake_is_one_message_and_status_2(arguments, message, capsys):
    with pytest.raises(SystemExit) as stop:
        main(["curve", *arguments.split()])
    printed = capsys.readouterr()
    assert (stop.value.code, printed.out) == (2, "")
    assert message in printed.err
    assert [path.name for path in Path().iterdir()] == ["table.csv"]


def test_a_failed_write_leaves_the_old_file():
    before = Path("table.csv").read_text()
    with pytest.raises(KeyboardInterrupt), replacing(Path("table.csv")) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in Path().iterdir()] == [before]


def test_help_loads_no_heavy_library():
    code = "import sys, overparam.cli.app as a; a.main(['curve', '--help']); print(*sys.modules, file=sys.stderr)"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "--target" in run.stdout
    assert not {"numpy", "matplotlib", "sklearn", "torch"} & set(run.stderr.split())


def test_spectrum_prints_the_edges_beside_sampled_ones(capsys):
    main(["spectrum", "--student", "linear", "--samples", "400", "--features", "100", "--out", "law.csv"])
    starts, ends = (line.split()[-2:] for line in capsys.readouterr().out.splitlines()[2:])
    assert (starts[0], ends[0]) == ("1", "9")
    assert (float(starts[1]), float(ends[1])) == pytest.approx((1, 9), rel=0.1)
    assert {"x", "density"} <= set(pd.read_csv("law.csv"))
    assert Path("spectrum.png").exists()


def test_without_pytorch_the_rest_works_and_networks_say_how_to_install_it():
    code = """
import importlib.util, sys
find = importlib.util.find_spec
importlib.util.find_spec = lambda name, *rest: None if name == "torch" else find(name, *rest)
import overparam as op
print(op.theory(op.Linear(), op.Teacher(), samples=2, features=1).test.item())
assert "torch" not in sys.modules
from overparam.networks import Network
"""
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert float(run.stdout) == pytest.approx(0.2)
    assert 'pip install ".[torch]"' in run.stderr
