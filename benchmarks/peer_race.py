"""Starts all peers on a task at once, and stops each as soon as it can no longer be the fastest.

A peer is charged its processor time, so the peers do not slow each other down, plus that of writing its problem.
"""

import marshal
import math
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from peer import PEERS
from peer_formula import integer_problem, peer_formula

import fiberscope
from fiberscope.util.clock import limited_to

_LISTERS = ("cp-sat", "clingo")  # they count by listing the maps one by one
_MOST_LISTED_IN_A_SECOND = 10**7
_MOST_BYTES = 6 * 10**9
_POLL = 0.02


class Peer:
    def __init__(self, name: str, problem: Path, encoding_seconds: float) -> None:
        self.name, self._encoding, self._output = name, encoding_seconds, problem.with_name(f"{name}.out")
        with self._output.open("w") as output:
            command = [sys.executable, Path(__file__).with_name("peer.py"), name, problem]
            self._process = psutil.Popen(command, stdout=output, stderr=subprocess.STDOUT)
        self.seconds, self.bytes, self.is_running = encoding_seconds, 0, True
        self.count: int | None = None
        self.count_seconds = self.verdict_seconds = math.inf
        self.start_up = 0.0

    def look(self) -> None:
        with suppress(psutil.Error):
            self.seconds = self._encoding + sum(self._process.cpu_times()[:2])
            self.bytes = max(self.bytes, self._process.memory_info().rss)
        self.is_running = self._process.poll() is None
        if self._process.returncode == 1:  # not a signal, and so not for lack of memory
            raise SystemExit(f"{self.name} failed:\n{self._output.read_text()}")
        for what, value, seconds in re.findall(r"^(ready|count|verdict) (\w+) (\S+)\n", self._output.read_text(), re.M):
            if what == "ready":
                self.start_up = float(seconds)
                continue
            self.verdict_seconds = min(self.verdict_seconds, self._encoding + float(seconds))
            if what == "count":
                self.count, self.count_seconds = int(value, 16), self._encoding + float(seconds)

    def stop(self) -> None:
        with suppress(psutil.Error):
            self._process.kill()
        self._process.wait()
        self.is_running = False


def race_peers(task: fiberscope.Task, limit: float, folder: Path, fewest_log2: float, ours: float) -> list[Peer]:
    """A peer is left out if its problem cannot be written. The task has at least 2 ** `fewest_log2` maps.

    CP-SAT also gets as long as fiberscope took to the verdict, `ours`, so that no win of it goes unseen.
    """
    can_list = fewest_log2 < math.log2(_MOST_LISTED_IN_A_SECOND * limit)
    written = {encode: _write(encode, task, limit, folder) for encode in (integer_problem, peer_formula)}
    problems = {name: written[integer_problem if name == "cp-sat" else peer_formula] for name in PEERS}
    peers = [Peer(name, *problem) for name, problem in problems.items() if problem]
    try:
        while running := [peer for peer in peers if peer.is_running]:
            time.sleep(_POLL)
            for peer in running:
                peer.look()
            to_count = min(limit, *(peer.count_seconds for peer in peers))
            to_decide = min(limit, *(peer.verdict_seconds for peer in peers))
            for peer in running:
                to_beat = to_count if can_list or peer.name not in _LISTERS else to_decide
                to_beat = max(to_beat, min(ours, limit)) if peer.name == "cp-sat" else to_beat
                if peer.seconds > to_beat or peer.count is not None or peer.bytes > _MOST_BYTES:
                    peer.stop()
    finally:
        for peer in peers:
            peer.stop()
    return peers


def _write(encode, task: fiberscope.Task, limit: float, folder: Path) -> tuple[Path, float] | None:
    start, path = time.process_time(), folder / encode.__name__
    with suppress(fiberscope.TaskError, fiberscope.OutOfReach), limited_to(limit):
        path.write_bytes(marshal.dumps(encode(task)))
        return path, time.process_time() - start
    return None
