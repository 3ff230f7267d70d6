import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.linear_model import Ridge
from stored import calls
from support import assert_within_errors, gaussian_table

import overparam as op
from overparam.experiments.experiment import Experiment

RELU = op.RandomFeatures("relu")
STORED = Path(__file__).parent / "stored"
SIZES = {"samples": 30, "features": 8, "width": [10, 90]}
CALL = (
    "op.measure(op.RandomFeatures(), op.Teacher(), samples=200, features=50, width=[50, 400], "
    "rounds=60, workers=1, checkpoint={!r})"
)


@pytest.fixture
def rounds_run(monkeypatch):
    counts, run = [], Experiment.run
    monkeypatch.setattr(
        Experiment, "run", lambda self, rounds: counts.extend(len(one.points) for one in rounds) or run(self, rounds)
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

    run(rtol=0.08, checkpoint=tmp_path / "run.db")
    resumed = run(rtol=0.04, checkpoint=tmp_path / "run.db")
    in_two_calls = sum(rounds_run)
    xr.testing.assert_allclose(resumed, run(rtol=0.04), rtol=1e-9)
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


SHRINKAGE = 1.0


def shrunk(factor):
    class Shrunk:
        def fit(self, X, y, extra=factor):
            self.weights = np.linalg.lstsq(X, y)[0] * extra * SHRINKAGE

        def predict(self, X):
            return np.asarray(X) @ self.weights

    return Shrunk()


def test_a_change_that_only_the_fits_show_is_refused(tmp_path, monkeypatch):
    X, y = gaussian_table(np.random.default_rng(0), 60, 2, 0.1)

    def run(model, columns="ab", **options):
        data = op.Data(pd.DataFrame(X, columns=list(columns)), y)
        return op.measure(model, data, **{"rounds": 3} | options, workers=1, checkpoint=tmp_path / "run.db")

    run(shrunk(1.0), rounds=2)
    before = (tmp_path / "run.db").read_bytes()
    with pytest.raises(ValueError, match="another model"):
        run(shrunk(0.999))
    with pytest.raises(ValueError, match="other data or arguments"):
        run(shrunk(1.0), columns="ba")
    with monkeypatch.context() as patch, pytest.raises(ValueError, match="another model"):
        patch.setitem(globals(), "SHRINKAGE", 0.5)
        run(shrunk(1.0))
    assert (tmp_path / "run.db").read_bytes() == before
    assert run(shrunk(1.0)).rounds == 3


def test_a_change_to_a_scorer_is_refused(tmp_path):
    data, call = op.Data(*gaussian_table(np.random.default_rng(0), 60, 2, 0.1)), {"checkpoint": tmp_path / "run.db"}
    op.measure(op.Linear(), data, scoring=lambda model, X, y: np.mean(model.predict(X)), rounds=2, **call)
    with pytest.raises(ValueError, match="a scorer's"):
        op.measure(op.Linear(), data, scoring=lambda model, X, y: np.max(model.predict(X)), rounds=3, **call)


def test_a_change_to_a_networks_dropout_is_refused(tmp_path):
    torch = pytest.importorskip("torch")
    from overparam.networks import Network

    def run(rate, rounds):
        class Dropping(torch.nn.Linear):
            def forward(self, rows):
                return super().forward(torch.nn.functional.dropout(rows, rate, self.training))

        student = Network(lambda features, width, outputs: Dropping(features, outputs), steps=5)
        sizes = {"samples": 9, "features": 3, "width": 1, "rounds": rounds}
        return op.measure(student, op.Teacher(), **sizes, workers=1, checkpoint=tmp_path / "run.db")

    run(0.5, rounds=2)
    run(0.5, rounds=3)
    assert run(0.5, rounds=4).rounds == 4  # although its first rounds were trained in other company
    with pytest.raises(ValueError, match="another model"):
        run(0.1, rounds=5)


class Unseedable:
    def fit(self, X, y):
        pass

    def predict(self, X):
        return np.random.default_rng().standard_normal(len(X))


def test_a_model_that_never_repeats_itself_can_go_on(tmp_path):
    data = op.Data(*gaussian_table(np.random.default_rng(0), 60, 2, 0.1))
    for rounds in (2, 4):
        sizes = {"samples": [5, 10], "rounds": rounds, "workers": 1}
        assert (op.measure(Unseedable(), data, **sizes, checkpoint=tmp_path / "run.db").rounds == rounds).all()


@pytest.mark.parametrize("lost", [1, 30, 100, 4096, 5000])
@pytest.mark.parametrize("version", [1, 2])
def test_a_checkpoint_that_has_lost_its_end_is_refused(lost, version, tmp_path):
    path = tmp_path / "run.db"
    if version == 1:
        shutil.copy(STORED / "checkpoint-1.db", path)
    op.measure(RELU, op.Teacher(), **SIZES, rounds=3, checkpoint=path)
    path.write_bytes(cut := path.read_bytes()[:-lost])
    with pytest.raises(op.InputError, match="damaged"):
        op.measure(RELU, op.Teacher(), **SIZES, rounds=3, checkpoint=path)
    assert path.read_bytes() == cut


def test_a_round_with_a_changed_byte_is_run_again(tmp_path, rounds_run):
    path = tmp_path / "run.db"
    whole = op.measure(RELU, op.Teacher(), **SIZES, rounds=3, checkpoint=path)
    with closing(sqlite3.connect(path)) as database:
        (numbers,) = database.execute("SELECT numbers FROM rounds WHERE number = 1").fetchone()
    path.write_bytes(path.read_bytes().replace(numbers[8:24], bytes(16)))
    xr.testing.assert_identical(op.measure(RELU, op.Teacher(), **SIZES, rounds=3, checkpoint=path), whole)
    assert len(rounds_run) == 4


def stored(name, tmp_path):
    """A copy of a stored checkpoint, the result that it gave, and a function that repeats its call."""
    path, kind = Path(shutil.copy(STORED / f"checkpoint-{name}.db", tmp_path)), name.partition("-")[2]
    arguments, options = getattr(calls, kind)() if kind else ((RELU, op.Teacher()), {**SIZES, "rounds": 3})

    def again(**changed):
        verb = op.compare if kind == "comparison" else op.measure
        return verb(*arguments, **options | {"workers": 1, "checkpoint": path} | changed)

    return path, xr.load_dataset(STORED / f"result-1{name[1:]}.nc"), again


def assert_same_rounds(result, held):
    """A table's part of a standard error is worked out anew, so on one only the rounds' own part must be the same."""
    names = [name for name in held if not (name.endswith("_se") and f"{name[:-3]}_mc_se" in held)]
    for name in names:
        np.testing.assert_allclose(result[name], held[name], rtol=1e-12, err_msg=name)


@pytest.mark.parametrize("name", ["1", "1-features", "1-estimator", "2-comparison"])
def test_a_stored_checkpoint_gives_its_result_and_takes_more_rounds(name, tmp_path):
    path, held, again = stored(name, tmp_path)
    before = path.read_bytes()
    assert_same_rounds(again(), held)
    assert path.read_bytes() == before
    assert op.plot(held, x="samples" if name == "1-estimator" else None).axes
    with pytest.raises(ValueError, match="other data or arguments"):
        again(seed=1)
    more, fresh = again(rounds=12), again(rounds=40, checkpoint=None)
    assert (more.rounds == 12).all()
    assert_within_errors(more, "test", fresh.test)
    ratio = more.test_se / again(rounds=24).test_se  # a fresh run has other draws, which may scatter less
    assert (ratio.clip(0.5, 3) == ratio).all()
    xr.testing.assert_identical(again(rounds=12), more)
    assert_same_rounds(again(), held)
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (2,)


@pytest.mark.parametrize(
    ("name", "reason"), [("gaps", "re-encoded columns"), ("groups", "rows, not groups"), ("repeats", "honestly repeat")]
)
def test_rounds_that_have_been_corrected_can_be_read_but_not_added_to(name, reason, tmp_path):
    path, held, again = stored(f"1-{name}", tmp_path)
    with pytest.warns(op.Note, match=reason):
        result = again()
    assert_same_rounds(result, held)
    assert result.status == "superseded"
    assert op.read_checkpoint(path).test.mean() == pytest.approx(float(held.test))
    with pytest.raises(op.InputError, match=f"{reason}.*none can be added"):
        again(rounds=3)
    assert path.read_bytes() == (STORED / path.name).read_bytes()
