"""Wall time and peak memory of a whole command."""

import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

HERE = Path(__file__).parent
RETALLY = Path(sys.executable).with_name("retally")


class Run(NamedTuple):
    seconds: float
    mebibytes: float  # the peak of resident memory, summed over the process and its children


def run(command: Sequence[object], statuses: Sequence[int] = (0,)) -> Run:
    start, peak, done = time.perf_counter(), 0, threading.Event()
    process = subprocess.Popen(
        [str(word) for word in command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )

    def watch() -> None:
        nonlocal peak
        with suppress(psutil.Error):
            parent = psutil.Process(process.pid)
            while not done.wait(0.05):
                peak = max(peak, sum(one.memory_info().rss for one in [parent, *parent.children()]))

    threading.Thread(target=watch, daemon=True).start()
    _, errors = process.communicate()
    seconds = time.perf_counter() - start
    done.set()
    if process.returncode not in statuses:
        raise SystemExit(f"{command} ended with status {process.returncode}:\n{errors.decode()}")
    return Run(seconds, peak / 2**20)
