"""Counts on several processes, and on a real Dask cluster. The waits only keep a fault from hanging."""

import json
import multiprocessing
import os
import random
import subprocess
import sys
import threading
import time
from concurrent.futures import Executor, Future, ThreadPoolExecutor

import pytest

import fiberscope
from fiberscope.cli.main import main
from fiberscope.engines.per_head.counting import side_by_side
from fiberscope.engines.per_head.counting.side_by_side import with_workers
from fiberscope.util import allowances, workers
from fiberscope.util.errors import WorkerError

PATIENCE = 60
# Dask looks for a machine's address by opening a socket to a public one, unless it is told. Here that is an error.
LOOPBACK_ONLY = """
import distributed.utils
def loopback(host, port, family):
    assert host == "127.0.0.1", host
    return host
distributed.utils._get_ip = loopback
from dask.__main__ import main
main()
"""


class Stuck(Executor):
    def __init__(self):
        self.waiting = []

    def submit(self, *arguments):
        self.waiting.append(Future())
        return self.waiting[-1]


@pytest.fixture(autouse=True)
def _leave_it_to_the_workers(monkeypatch):
    def only_a_worker(entrants, *arguments):
        sweep = [entrant for entrant in entrants if entrant.name == "cells"]
        return with_workers(2 * sweep, *arguments)[-1:]

    monkeypatch.setattr(allowances, "BEFORE_WORKERS", -1)
    monkeypatch.setattr(side_by_side, "with_workers", only_a_worker)


@pytest.fixture(scope="module")
def task():
    rng = random.Random(0)
    rows = [[rng.randrange(5) for _ in range(4)] for _ in range(40)]
    return fiberscope.Task({"x": {"values": "0..4", "count": 4}}, "sum(x) >= 8", data=rows, heads="factorized")


@pytest.fixture(scope="module")
def expected(task):
    count = fiberscope.count(task).admissible.value
    assert count > 1
    return count


def test_jobs(task, expected):
    assert fiberscope.count(task, jobs=2).admissible.value == expected


def test_the_whole_count_goes_on_while_the_workers_are_stuck(task, expected, monkeypatch):
    executor = Stuck()
    monkeypatch.setattr(side_by_side, "with_workers", with_workers)
    assert fiberscope.count(task, executor=executor).admissible.value == expected
    assert executor.waiting
    assert all(future.cancelled() for future in executor.waiting)


def test_merged_values_count_on_a_worker():
    task = fiberscope.Task({"a": "0..2", "b": "0..1"}, "2 * (a > 0) + b", data=[[0, 0], [1, 1]], heads="factorized")
    with ThreadPoolExecutor(1) as executor:
        result = fiberscope.count(task, jobs=2, executor=executor)
    assert result.admissible_on_support.value == 2  # a = 1 can be read as 2


def test_jobs_inside_the_worker_of_a_pool(expected, task):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        result = pool.apply_async(fiberscope.audit, (task,), {"jobs": 2}).get(PATIENCE)
    assert result.admissible.value == expected


def test_an_audit_on_an_executor(task, expected):
    class Counting(ThreadPoolExecutor):
        submitted = 0

        def submit(self, *arguments):
            self.submitted += 1
            return super().submit(*arguments)

    with Counting(1) as executor:
        result = fiberscope.audit(task, executor=executor)
    alone = fiberscope.audit(task)
    assert result.admissible.value == expected
    assert executor.submitted > len(result.other_architectures) == len(alone.other_architectures)
    assert result.other_architectures["joint"].admissible == alone.other_architectures["joint"].admissible


def test_a_process_that_dies_is_a_clear_error():
    with workers.using(2, None), pytest.raises(WorkerError, match="a worker failed"):
        list(workers.as_finished(os._exit, [(1,)]))


@pytest.mark.parametrize("jobs", ["0", "-2"])
def test_bad_jobs(jobs, capsys):
    assert main(["count", "xor", "--jobs", jobs]) == 2
    assert "jobs must be" in capsys.readouterr().err


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    from distributed import Client, utils

    def loopback(host, port, family):
        assert host == "127.0.0.1"
        return host

    def start(*arguments):
        command = [sys.executable, "-c", LOOPBACK_ONLY, *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", str(tmp_path / "scheduler.json")]
        return subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL)

    monkeypatch.setattr(utils, "_get_ip", loopback)
    processes = [
        start("scheduler", "--port", "0"),
        *(start("worker", "--no-nanny", "--nthreads", "1") for _ in range(2)),
    ]
    try:
        end = time.monotonic() + PATIENCE
        while not (tmp_path / "scheduler.json").exists():
            assert time.monotonic() < end
            time.sleep(0.1)
        with Client(scheduler_file=tmp_path / "scheduler.json", timeout=PATIENCE, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=PATIENCE)
            yield client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_dask_and_a_worker_that_is_killed(cluster, task, expected, tmp_path, capsys):
    client, processes = cluster
    fiberscope.save(task, tmp_path / "task.toml")
    command = ["count", str(tmp_path / "task.toml"), "--json", "--scheduler", client.scheduler.address]
    pids, killed, is_over = client.run(os.getpid), [], threading.Event()

    def kill_a_busy_worker():
        while not killed and not is_over.is_set():
            for address in [address for address, pieces in client.processing().items() if pieces][:1]:
                killed.append(next(process for process in processes if process.pid == pids[address]))
                killed[0].kill()

    killer = threading.Thread(target=kill_a_busy_worker)
    killer.start()
    try:
        assert main(command) == 0
    finally:
        is_over.set()
        killer.join()
    assert killed
    assert json.loads(capsys.readouterr().out)["admissible"]["value"] == str(expected)
    assert fiberscope.count(task, executor=client.get_executor()).admissible.value == expected
