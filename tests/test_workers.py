import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
import xarray as xr
from distributed import Client, LocalCluster
from sklearn.dummy import DummyRegressor
from support import gaussian_table

import overparam as op
from overparam.cli.app import main

KILL = getattr(signal, "SIGKILL", signal.SIGTERM)
DATA = op.Data(*gaussian_table(np.random.default_rng(0), 5000, 30, 0.2))


def run(workers):
    return op.measure(
        op.RandomFeatures(), DATA, samples=[100, 250], width=[50, 600], ridge=0.1, rounds=40, workers=workers
    )


@pytest.fixture(scope="module")
def alone():
    return run(1)


@pytest.fixture(scope="module")
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
        "silence_logs": 50,
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


def test_any_executor_gives_the_same_bits(alone):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
        xr.testing.assert_identical(run(executor), alone)


class Fatal(DummyRegressor):
    """Kills its worker: the first time if `marker` names a file that is not there yet, and otherwise every time."""

    def __init__(self, marker=None, parent=None):
        super().__init__()
        self.marker, self.parent = marker, parent

    def fit(self, X, y):
        if os.getpid() != self.parent and not (self.marker and Path(self.marker).exists()):
            if self.marker:
                Path(self.marker).touch()
            os.kill(os.getpid(), KILL)
        return super().fit(X, y)


def test_the_round_of_a_local_worker_that_dies_is_run_again(tmp_path):
    model = Fatal(str(tmp_path / "died"), os.getpid())
    result = op.measure(model, DATA, rounds=4, workers=2)
    assert (tmp_path / "died").exists()
    xr.testing.assert_identical(result, op.measure(model, DATA, rounds=4, workers=1))


def test_a_model_that_always_kills_its_worker_ends_the_run():
    with pytest.raises(ChildProcessError, match="died 3 times in a row"):
        op.measure(Fatal(None, os.getpid()), DATA, rounds=4, workers=2)


@pytest.mark.parametrize("how", [signal.SIGTERM, KILL])
def test_a_killed_run_leaves_no_process_behind(how, tmp_path):
    words = ["curve", "--samples", "200", "--width", "900", "--rounds", "100000", "--workers", "2"]
    parent = psutil.Popen([sys.executable, "-m", "overparam", *words], cwd=tmp_path, stderr=subprocess.DEVNULL)
    while sum(child.cpu_times().user > 0.8 for child in parent.children()) < 2:
        assert parent.poll() is None
        time.sleep(0.05)
    children = parent.children(recursive=True)
    parent.send_signal(how)
    deadline = time.monotonic() + 30
    while any(map(is_alive, children)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_the_command_line_runs_on_a_scheduler(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small = ["curve", "--samples", "32", "--features", "8", "--width", "8,64", "--rounds", "3", "--out"]
    main([*small, "cluster.nc", "--scheduler", client.scheduler.address])
    main([*small, "local.nc"])
    xr.testing.assert_identical(xr.load_dataset("cluster.nc"), xr.load_dataset("local.nc"))


def test_dask_gives_the_same_bits_though_every_worker_is_killed(client, alone):
    victims, killed = client.run(os.getpid).values(), []

    def finished_tasks(dask_scheduler):
        return sum(prefix.state_counts["memory"] for prefix in dask_scheduler.task_prefixes.values())

    def kill_in_mid_run():
        start = client.run_on_scheduler(finished_tasks)
        while client.run_on_scheduler(finished_tasks) < start + 4:
            time.sleep(0.01)
        for victim in victims:
            os.kill(victim, KILL)
        killed.append(time.monotonic())

    threading.Thread(target=kill_in_mid_run, daemon=True).start()
    result = run(client)
    assert killed
    xr.testing.assert_identical(result, alone)
