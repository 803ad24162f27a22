"""wide.py [SHAPE...]: every command on studies of many shapes, at 3,000 and 30,000 cases."""

import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from shapes import SHAPES
from timing import RETALLY, run

SIZES = (3_000, 30_000)
COMMANDS = ("check", "build", "pages", "verify", "diff", "init", "serve rebuild")


def rebuild_seconds(study: Path) -> float:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [str(RETALLY), "serve", str(study), "--port", str(port)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        assert server.stderr and any(line.startswith("Serving") for line in server.stderr)
        time.sleep(0.5)  # for the watcher's first look
        start = time.perf_counter()
        next(study.glob("records.*")).touch()
        assert any(line.startswith("Rebuilt") for line in server.stderr)
        server.send_signal(signal.SIGINT)
        return time.perf_counter() - start


def timings(shape: str, cases: int, folder: Path) -> list[float]:
    study, other, site = folder / "study", folder / "other" / "study", folder / "site"
    for place in (study, other):
        place.mkdir(parents=True)
        SHAPES[shape](place, cases)
    run([RETALLY, "pages", other, "--out", folder / "before"])
    (folder / "bare").mkdir()
    commands = [
        ["check", study],
        ["build", study, "--out", site],
        ["pages", study, "--out", folder / "pages"],
        ["verify", site],
        ["diff", folder / "before", site],
        ["init", shutil.copy(next(study.glob("records.*")), folder / "bare")],
    ]
    return [*(run([RETALLY, *words], statuses=(0, 1)).seconds for words in commands), rebuild_seconds(study)]


def main() -> None:
    print(f"| Study | {' | '.join(COMMANDS)} |\n|:--|{'--:|' * len(COMMANDS)}")
    for shape in sys.argv[1:] or SHAPES:
        by_size = []
        for cases in SIZES:
            with TemporaryDirectory() as folder:
                by_size.append(timings(shape, cases, Path(folder)))
        cells = (" / ".join(f"{seconds:.1f}" for seconds in sizes) for sizes in zip(*by_size, strict=True))
        print(f"| {shape} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
