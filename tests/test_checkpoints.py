import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from sklearn.linear_model import Ridge
from support import gaussian_table

import overparam as op
from overparam.experiments.ridge_experiment import RidgeExperiment

RELU = op.RandomFeatures("relu")
STORED = Path(__file__).parent / "stored"
SIZES = {"samples": 30, "features": 8, "width": [10, 90]}
CALL = (
    "op.measure(op.RandomFeatures(), op.Teacher(), samples=200, features=50, width=[50, 400], "
    "rounds=60, workers=1, checkpoint={!r})"
)


@pytest.fixture
def rounds_run(monkeypatch):
    counts, run = [], RidgeExperiment.run
    monkeypatch.setattr(
        RidgeExperiment, "run", lambda self, rounds: counts.extend(len(p) for _, p in rounds) or run(self, rounds)
    )
    return counts


@pytest.fixture(scope="module")
def unbroken():
    return eval(CALL.format(None))


def stored_rounds(path):
    with closing(sqlite3.connect(path)) as database:
        tables = database.execute("SELECT name FROM sqlite_master").fetchall()
        return database.execute("SELECT count(*) FROM rounds").fetchone()[0] if tables else 0


@pytest.mark.parametrize("signal", [2, 9])
@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_killed_run_goes_on_to_the_same_bits(signal, tmp_path, unbroken, rounds_run):
    path = str(tmp_path / "run.db")
    with subprocess.Popen(
        [sys.executable, "-c", f"import overparam as op; {CALL.format(path)}"], stderr=subprocess.DEVNULL
    ) as run:
        while run.poll() is None and not stored_rounds(path):
            time.sleep(0.01)
        run.send_signal(signal)
    xr.testing.assert_identical(eval(CALL.format(path)), unbroken)
    assert 0 < len(rounds_run) < 60


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_disk_loses_no_finished_round(tmp_path, unbroken, rounds_run):
    path = str(tmp_path / "run.db")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (24_000, 24_000))"
    run = subprocess.run(
        [sys.executable, "-Bc", f"import overparam as op; {limit}; {CALL.format(path)}"], capture_output=True, text=True
    )
    assert "make room" in run.stderr
    xr.testing.assert_identical(eval(CALL.format(path)), unbroken)
    assert 0 < len(rounds_run) < 60


def test_more_precision_reuses_the_rounds(tmp_path, rounds_run):
    data = op.Data(*gaussian_table(np.random.default_rng(0), 200, 4, 0.2))

    def run(**options):
        return op.measure(RELU, data, samples=40, width=[8, 100], ridge="best", workers=1, **options)

    run(rtol=0.04, checkpoint=tmp_path / "run.db")
    resumed = run(rtol=0.02, checkpoint=tmp_path / "run.db")
    in_two_calls = sum(rounds_run)
    xr.testing.assert_allclose(resumed, run(rtol=0.02), rtol=1e-9)
    assert sum(rounds_run) == 2 * in_two_calls


def test_anything_else_is_refused_and_left_whole(tmp_path):
    path, (X, y) = tmp_path / "run.db", gaussian_table(np.random.default_rng(0), 50, 2, 0.1)
    sine, cosine = (op.RandomFeatures(function) for function in (lambda h: np.sin(h), lambda h: np.cos(h)))
    for first, second in [
        ((RELU, op.Teacher(), SIZES), (RELU, op.Teacher(noise=0.2), SIZES)),
        ((RELU, op.Teacher(), SIZES), (RELU, op.Teacher(), {**SIZES, "seed": 1})),
        ((sine, op.Teacher(), SIZES), (cosine, op.Teacher(), SIZES)),
        ((op.Linear(), op.Data(X, y), {}), (op.Linear(), op.Data(X, y + np.eye(50)[0]), {})),
        ((Ridge(1), op.Data(X, y), {}), (Ridge(2), op.Data(X, y), {})),
    ]:
        path.unlink(missing_ok=True)
        op.measure(*first[:2], **first[2], rounds=2, checkpoint=path)
        before = path.read_bytes()
        with pytest.raises(ValueError, match="other data or arguments"):
            op.measure(*second[:2], **second[2], rounds=2, checkpoint=path)
        assert path.read_bytes() == before
    path.write_text("my notes")
    with pytest.raises(ValueError, match="untouched"):
        op.measure(RELU, op.Teacher(), **SIZES, checkpoint=path)
    assert path.read_text() == "my notes"


def test_files_of_format_1_still_open(tmp_path, rounds_run):
    (copy := tmp_path / "run.db").write_bytes((STORED / "checkpoint-1.db").read_bytes())
    result, stored = (
        op.measure(RELU, op.Teacher(), **SIZES, rounds=3, checkpoint=copy),
        xr.load_dataset(STORED / "result-1.nc"),
    )
    assert rounds_run == []
    xr.testing.assert_allclose(result, stored, rtol=1e-12)
    assert op.plot(stored).axes
