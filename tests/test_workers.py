import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
import xarray as xr
from distributed import Client, LocalCluster
from support import gaussian_table

import overparam as op
from overparam.cli.app import main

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


class Counting(ProcessPoolExecutor):
    sizes = ()

    def submit(self, function, *arguments):
        self.sizes += (len(arguments[1] or b""),)
        return super().submit(function, *arguments)


def test_any_executor_gives_the_same_bits_and_gets_the_table_once_a_worker(alone):
    with Counting(2, multiprocessing.get_context("spawn")) as executor:
        xr.testing.assert_identical(run(executor), alone)
    assert len(executor.sizes) > 20
    assert sum(executor.sizes) < 4.5 * DATA.matrix.nbytes * 1.3  # a request can cross with its answer, once a worker


def test_the_command_line_runs_on_a_scheduler(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small = ["curve", "--samples", "32", "--features", "8", "--width", "8,64", "--rounds", "3", "--out"]
    main([*small, "cluster.nc", "--scheduler", client.scheduler.address])
    main([*small, "local.nc"])
    xr.testing.assert_identical(xr.load_dataset("cluster.nc"), xr.load_dataset("local.nc"))


def test_dask_gives_the_same_bits_though_a_worker_is_killed(client, alone):
    victim, killed = min(client.run(os.getpid).values()), []

    def finished_tasks(dask_scheduler):
        return sum(prefix.state_counts["memory"] for prefix in dask_scheduler.task_prefixes.values())

    def kill_in_mid_run():
        start = client.run_on_scheduler(finished_tasks)
        while client.run_on_scheduler(finished_tasks) < start + 4:
            time.sleep(0.01)
        os.kill(victim, getattr(signal, "SIGKILL", signal.SIGTERM))
        killed.append(time.monotonic())

    threading.Thread(target=kill_in_mid_run, daemon=True).start()
    result = run(client.get_executor())
    assert killed
    xr.testing.assert_identical(result, alone)
