"""Runs a whole process, and measures its time and its peak memory, which is sampled."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import psutil

_SAMPLE_EVERY = 0.25
_FIRST_SAMPLES = 0.02  # short runs would otherwise get none


class Measured(NamedTuple):
    seconds: float
    megabytes: float  # of the process and its children together
    output: str | None  # None if it failed or ran out of time
    log: str = ""  # what it wrote on stderr


def measure(command: Sequence[object], limit: float, folder: object = None) -> Measured:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=log, cwd=folder, start_new_session=True
        )
        peaks, is_over = [0], threading.Event()

        def watch() -> None:
            while not is_over.wait(min(_SAMPLE_EVERY, _FIRST_SAMPLES * len(peaks))):
                with suppress(psutil.Error, ProcessLookupError):
                    root = psutil.Process(process.pid)
                    peaks.append(sum(member.memory_info().rss for member in [root, *root.children(recursive=True)]))
                    if time.perf_counter() > start + limit:
                        os.killpg(process.pid, signal.SIGKILL)

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        status = process.wait()
        seconds = time.perf_counter() - start
        is_over.set()
        watcher.join()
        output.seek(0)
        log.seek(0)
        return Measured(seconds, max(peaks) / 1e6, output.read() if status == 0 else None, log.read())


def fiberscope_command(*arguments: object) -> list[object]:
    return [sys.executable, "-m", "fiberscope", *arguments]
