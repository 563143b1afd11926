"""Time limits and Ctrl-C. The waits here only keep a broken build from hanging."""

import itertools
import json
import math
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import pytest
from helpers.definition import Definition
from helpers.plans import MIXES
from helpers.random_tasks import random_task, seeds

import fiberscope
from fiberscope.logic.solvers.formula import Formula
from fiberscope.logic.solvers.sat import Solver
from fiberscope.util import clock
from fiberscope.util.errors import OutOfTime

PATIENCE = 60

watches_the_counter = pytest.mark.skipif(
    sys.platform != "linux" or find_spec("pyganak") is None, reason="finds the counter's process through /proc"
)


class Ticks:
    """A clock that advances each time it is read, so that a limit can fall at any chosen step."""

    def __init__(self):
        self.readings = itertools.count()

    def monotonic(self):
        return next(self.readings) * 1e-4


@pytest.mark.parametrize("seed", seeds(150))
def test_wherever_time_runs_out_nothing_false_is_said(seed, monkeypatch):
    arguments = random_task(seed + 3000)
    definition, task = Definition(**arguments), fiberscope.Task(**arguments)
    count, readings, places = definition.solve()
    monkeypatch.setattr("fiberscope.task.task.NAMED", ())
    ticks = Ticks()
    for module in ("fiberscope.util.clock", "fiberscope.util.turns"):
        monkeypatch.setattr(f"{module}.time", ticks)
    for steps in random.Random(seed).sample(range(1, 600), 6):
        result = fiberscope.audit(task, time_limit=steps * 1e-4)
        for bounds, truth in (
            (result.admissible_on_support, count),
            (result.admissible, count * definition.free_factor()),
        ):
            assert bounds.lower.value <= truth <= bounds.upper.value, (arguments, steps)
            assert bounds.is_one in (None, truth == 1)
        for i, finding in enumerate(result.concepts.values()):
            for value in finding.values:
                expected = {reading for concept, true, reading in readings if (concept, true) == (i, value.value)}
                assert set(value.read_as) <= expected
                assert value.status != "unobserved" or not expected
                assert value.status != "guaranteed" or (len(expected) == 1 and not any(p[0] == i for p in places))
        assert ("UNDECIDED" in fiberscope.to_text(result)) >= (result.identifiable is None)


@pytest.mark.parametrize("seed", seeds(44))
def test_a_plan_that_is_cut_short_claims_nothing_false(seed, monkeypatch):
    task, levers = fiberscope.Task(**random_task(seed + 3500)), MIXES[seed % len(MIXES)]
    whole = fiberscope.plan(task, levers)
    least = whole.cost if whole.possible else math.inf
    assert whole.optimal or whole.possible is False
    ticks = Ticks()
    for module in ("fiberscope.util.clock", "fiberscope.util.turns"):
        monkeypatch.setattr(f"{module}.time", ticks)
    for steps in random.Random(seed).sample(range(1, 3000), 5):
        plan = fiberscope.plan(task, levers, time_limit=steps * 1e-4)
        assert plan.possible in (None, whole.possible)
        assert plan.possible is False or plan.lower_bound <= least
        assert plan.cost is None or (plan.cost == least if plan.optimal else plan.cost >= least)
        assert fiberscope.to_text(plan)


def test_the_sat_solver_stops_in_the_middle_of_a_search():
    formula = Formula()
    pigeons = [formula.one_of(20) for _ in range(21)]
    for hole in zip(*pigeons, strict=True):
        formula.exactly_one(hole)
    with pytest.raises(OutOfTime), clock.limited_to(0.2):
        Solver(formula).solve()


@pytest.fixture
def hard_task(write):
    """Its count is the number of colourings of a large random graph."""
    rng = random.Random(0)
    rows = [rng.sample(range(60), 2) for _ in range(300)]
    concepts = '[concepts]\nx = { values = "0..59", count = 2 }\n'
    return write(
        "hard.toml", f'{concepts}[labels]\ny = "x[0] == x[1]"\n[data]\nrows = {rows}\n[model]\nheads = "shared"'
    )


def start(*arguments):
    command = [sys.executable, "-m", "fiberscope", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a run in the background would pass on SIG_IGN
    try:
        return subprocess.Popen(command, start_new_session=True, **pipes)
    finally:
        signal.signal(signal.SIGINT, before)


def running_in_session(leader):
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            state, _, _, session = (entry / "stat").read_text().rpartition(")")[2].split()[:4]
        except OSError:
            continue
        if int(session) == leader and state != "Z":
            found.append(int(entry.name))
    return found


def wait_until(condition):
    give_up = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.02)


@watches_the_counter
def test_the_time_limit_leaves_a_verdict_and_no_process(hard_task):
    process = start("count", hard_task, "--time-limit", "5", "--json")
    out, err = process.communicate(timeout=PATIENCE)
    answer = json.loads(out)
    count = answer["admissible_on_support"]
    assert (process.returncode, err, answer["identifiable"]) == (0, "", False)
    assert (count["exact"], count["value"], count["log2"]) == (False, None, None)
    assert 0 < count["lower_log2"] < count["upper_log2"]
    assert answer["witness"]["map"]["tables"]
    assert running_in_session(process.pid) == []


@watches_the_counter
@pytest.mark.parametrize(
    ("send", "number", "status"), [("killpg", "SIGINT", 130), ("kill", "SIGINT", 130), ("kill", "SIGKILL", -9)]
)
def test_a_signal_leaves_no_process(send, number, status, hard_task):
    process = start("count", hard_task, "--time-limit", "600")
    try:
        wait_until(lambda: len(running_in_session(process.pid)) == 2)
        time.sleep(0.5)  # let the counter reach native code
        getattr(os, send)(process.pid, getattr(signal, number))
        assert process.communicate(timeout=PATIENCE) == ("", "")
        assert process.returncode == status
        wait_until(lambda: not running_in_session(process.pid))
    finally:
        process.kill()


@watches_the_counter
@pytest.mark.parametrize(
    ("send", "number", "status"), [("killpg", "SIGINT", 130), ("kill", "SIGTERM", 143), ("kill", "SIGKILL", -9)]
)
@pytest.mark.parametrize("pause", [0, 1], ids=["starting", "working"])
def test_a_signal_leaves_no_worker_and_no_traceback(send, number, status, pause, hard_task):
    def has_a_worker():
        with suppress(OSError):
            commands = (Path(f"/proc/{pid}/cmdline").read_text() for pid in running_in_session(process.pid))
            return any("LokyProcess" in command for command in commands)

    process = start("count", hard_task, "--time-limit", "600", "--jobs", "2")
    try:
        wait_until(has_a_worker)
        time.sleep(pause)
        getattr(os, send)(process.pid, getattr(signal, number))
        out, err = process.communicate(timeout=PATIENCE)
        assert (process.returncode, out) == (status, "")
        assert err == "" or number == "SIGKILL"  # then nothing can tidy up, and Python says so
        wait_until(lambda: not running_in_session(process.pid))
    finally:
        process.kill()
