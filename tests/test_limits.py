"""Jobs that are too large are refused at once, by the limits that really hold."""

import os
import subprocess
import sys
import tracemalloc

import psutil
import pytest

import overparam as op
from overparam.cli.app import main
from overparam.numerics import memory

GB = 10**9


@pytest.fixture
def groups(tmp_path, monkeypatch):
    """Gives a function that lays out the files of Linux's control groups."""

    def lay_out(own, files):
        (tmp_path / "own").write_text(own)
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(str(content))
        memory._limited_groups.cache_clear()

    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    yield lay_out
    memory._limited_groups.cache_clear()


@pytest.mark.parametrize(
    ("own", "folder", "names"),
    [
        ("0::/\n", "", ("memory.max", "memory.current", "inactive_file")),
        ("0::/slurm/job_7/step_0\n", "slurm/job_7/", ("memory.max", "memory.current", "inactive_file")),
        (
            "3:cpu:/a\n4:memory:/docker/1f\n",
            "memory/",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ),
    ],
    ids=["a container", "SLURM", "an older container"],
)
def test_a_control_group_limits_the_memory(groups, own, folder, names):
    stat = f"anon 5\n{names[2]} {GB // 10}\n"
    files = {folder + names[0]: GB // 2, folder + names[1]: GB // 5, f"{folder}memory.stat": stat}
    groups(own, {"slurm/job_7/step_0/memory.max": "max\n"} | files)
    assert 8 * memory.free_numbers() == 0.4 * GB
    with pytest.raises(ValueError, match=r"0\.4 GB is free"):
        op.measure(op.RandomFeatures(), op.Teacher(), samples=5000, features=10, width=6000)


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_AS"), reason="this system has no such limit")
def test_ulimit_limits_the_memory():
    process = psutil.Process()
    before = process.rlimit(psutil.RLIMIT_AS)
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + GB, before[1]))
    try:
        assert 8 * memory.free_numbers() == pytest.approx(GB, rel=0.05)
    finally:
        process.rlimit(psutil.RLIMIT_AS, before)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("curve --samples 1e30", "samples=1e+30 is more than"),
        ("curve --width 1:1e30:4", "is not understood"),
        ("curve --rounds 1000000000000", "the most is 10,000,000"),
        (f"spectrum --samples {10**30}", "samples=1e+30 is more than"),
        ("spectrum --draws 1000000000", "the most is 10,000"),
    ],
)
def test_a_size_past_all_reason_gets_a_message(words, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="2"):
        main(words.split())
    assert message in capsys.readouterr().err


def test_a_spectrum_too_narrow_to_resolve_gets_a_message():
    with pytest.raises(ValueError, match="narrower than rounding error"):
        op.spectrum(op.RandomFeatures(), op.Teacher(), samples=1e30, features=128, width=1000)


@pytest.mark.parametrize(("width", "samples"), [(10**10, 20), (10**6, 10**6)])
def test_a_network_that_cannot_fit_is_refused(width, samples):
    networks = pytest.importorskip("overparam.networks", exc_type=ImportError)
    with pytest.raises(ValueError, match="GB of memory"):
        op.measure(networks.Network(), op.Teacher(), samples=samples, features=4, width=width)


def test_more_draws_of_a_spectrum_take_no_more_memory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    peaks = []
    for draws in (3, 3, 20):  # the first run makes the imports
        tracemalloc.start()
        main(["spectrum", "--samples", "16", "--features", "64", "--draws", str(draws)])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


def test_letters_that_a_pipe_cannot_carry_do_not_end_the_run(tmp_path):
    (tmp_path / "t.csv").write_text("x,λ\n" + "".join(f"{i},{i * i % 17}.5\n" for i in range(60)), encoding="utf-8")
    words = ["compare", "t.csv", "--target", "λ", "--student", "linear", "--student", "λ.py:model", "--rounds", "2"]
    (tmp_path / "λ.py").write_text("from sklearn.dummy import DummyRegressor as model")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(
        [sys.executable, "-m", "overparam", *words], cwd=tmp_path, env=environment, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    assert rb"\u03bb.py:model" in done.stdout
