"""Describe the machine and software of a run, without identifying the machine or its user."""

import os
import platform
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

REQUIREMENTS_FILE = Path(__file__).with_name("requirements.txt")
LINUX_CPU_INFO = Path("/proc/cpuinfo")


def cpu_model() -> str:
    if LINUX_CPU_INFO.exists():
        for line in LINUX_CPU_INFO.read_text(encoding="utf-8").splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor()


def machine() -> dict[str, Any]:
    return {
        "system": platform.system(),
        "architecture": platform.machine(),
        "cpu": cpu_model(),
        "logical_cpus": os.cpu_count(),
    }


def software() -> dict[str, str]:
    """The versions installed, which need not be those that were asked for."""
    names = [line.partition("==")[0] for line in REQUIREMENTS_FILE.read_text(encoding="utf-8").split()]
    return {"python": platform.python_version()} | {name: version(name) for name in names}


def this_moment() -> dict[str, Any]:
    """The time and the load, so that a reader can tell when other work competed for the processor."""
    return {
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "load_average_1_5_15_min": [round(load, 2) for load in os.getloadavg()],
    }
