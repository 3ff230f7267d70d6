import json
import re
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
    np.testing.assert_array_equal(saved.test_theory, op.theory(*problem, **sizes, finite=True).test)
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 6
    assert f"{saved.test_theory[0]:.4g}" in lines[1]
    assert lines[3].endswith("heavy_tailed,outside_theory")
    main(f"{SMALL} --width 8:128:5 --limit --out result.nc".split())
    np.testing.assert_array_equal(xr.load_dataset("result.nc").test_theory, op.theory(*problem, **sizes).test)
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
        (
            "table.csv --target y --student lasso --param alpha=0.001:1:4 --against alpha=1.0 --include rows",
            "param_alpha",
        ),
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
        ("--out run.nc --checkpoint ./run.nc", "overwrite the checkpoint"),
        ("table.csv --target y --student nowhere:model", "No module named 'nowhere'"),
        ("table.csv --target y --student logistic", "needs class labels"),
        ("table.csv --target y --scoring f1", "has no meaning"),
        ("table.csv --target y --times y", "cannot also be in `times`"),
        ("--against width=7", "not known"),
    ],
)
def test_a_mistake_is_one_message_and_status_2(arguments, message, capsys):
    with pytest.raises(SystemExit) as stop:
        main(["curve", *arguments.split()])
    printed = capsys.readouterr()
    assert (stop.value.code, printed.out) == (2, "")
    assert message in printed.err
    assert [path.name for path in Path().iterdir()] == ["table.csv"]


def test_compare_says_which_model_is_better_and_by_how_much(capsys):
    main(
        [
            "compare",
            "table.csv",
            "--target",
            "y",
            "--student",
            "tree",
            "--student",
            "linear",
            "--student",
            "lasso",
            "--param",
            "alpha=1e-4",
            "--rounds",
            "3",
            "--out",
            "all.nc",
            "--plot",
            "all.png",
        ]
    )
    saved, printed = xr.load_dataset("all.nc"), capsys.readouterr().out
    ours = op.measure(op.Linear(), op.Data.read("table.csv", "y"), samples=80, rounds=3)
    assert saved.test.sel(student="linear") == ours.test
    best = saved.test.idxmin().item()
    gain = re.search(rf"{best} is better than tree, by ([\d.]+)±", printed)
    assert float(gain[1]) == pytest.approx(100 * float(1 - saved.test.min() / saved.test[0]), abs=0.5)
    assert "Trained on 80 rows" in printed
    assert Path("all.png").exists()


@pytest.mark.parametrize("labels", [("no", "yes"), (0, 1)])
@pytest.mark.parametrize("student", ["gradient-boosting", "random-forest", "tree", "knn", "lasso", "svr", "logistic"])
def test_class_labels_get_a_classifier(student, labels):
    table = pd.read_csv("table.csv")
    table.assign(y=np.where(table.y > 0, labels[1], labels[0]), w=1 + table.index % 2).to_csv("table.csv", index=False)
    few = "--param n_estimators=5" if student == "random-forest" else ""
    options = f"--target y --weights w --student {student} {few} --samples 40 --rounds 2 --scoring roc_auc --out a.nc"
    main(["compare", "table.csv", "--student", "linear", *options.split()])
    saved = xr.load_dataset("a.nc")
    assert re.search("Classifier|Logistic|SVC", json.loads(saved.overparam)["students"][student]["estimator"])
    assert (saved.roc_auc > 0.6).all()


def test_the_users_own_model_is_imported_by_the_workers_too(capsys):
    Path("my_models.py").write_text(
        "from sklearn.linear_model import Ridge\n"
        "class Mine(Ridge): pass\n"
        "model = Mine(alpha=1e-9)\n"
        "def make(): return Mine(alpha=1e3)\n"
    )
    students = "--student linear --student my_models:model --student my_models.py:make"
    command = f"compare table.csv --target y {students} --rounds 2 --workers 2 --out a.nc"
    subprocess.run([sys.executable, "-Pm", "overparam", *command.split()], check=True, capture_output=True)
    assert abs((difference := xr.load_dataset("a.nc").difference)[1]) < 1e-9 < 0.1 < difference[2]


def test_finished_rounds_are_printed_and_saved_when_a_model_fails(capsys, monkeypatch):
    Path("failing.py").write_text(
        "fits = []\n"
        "class Model:\n"
        "    def fit(self, X, y): fits.append(1 / (len(fits) - 6))\n"
        "    def predict(self, X): return X['a']\n"
    )
    monkeypatch.setattr(sys, "path", list(sys.path))
    with pytest.raises(SystemExit):
        main(
            [
                "curve",
                "table.csv",
                "--target",
                "y",
                "--student",
                "failing:Model",
                "--samples",
                "40",
                "--rounds",
                "9",
                "--workers",
                "1",
                "--out",
                "a.csv",
            ]
        )
    printed = capsys.readouterr()
    assert "In round 4, Model could not be fitted" in printed.err
    assert printed.out.splitlines()[1].split()[-2] == str(pd.read_csv("a-unfinished.csv").rounds[0]) == "3"


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
@pytest.mark.parametrize("name", ["result.nc", "result.json"])
def test_a_result_that_cannot_be_saved_has_been_printed(name):
    limit = "import resource, matplotlib.pyplot; resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))"
    code = f"{limit}; from overparam.cli.app import main; main('{SMALL} --width 8,64 --out {name}'.split())"
    run = subprocess.run([sys.executable, "-Bc", code], capture_output=True, text=True)
    assert (run.returncode, len(run.stdout.splitlines())) == (1, 3)
    assert f"error: {name} could not be written" in run.stderr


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
