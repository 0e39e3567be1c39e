"""Timing a whole command, with all its processes."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from hpcsel.workflow.presets import init

# A process inherits its parent's peak memory, so a small one stands in between.
_METER = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(status, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


class Usage(NamedTuple):
    wall: float
    cpu: float
    megabytes: float  # the peak of its largest process


def hpcsel(*arguments: object, ranks: int = 1, **environment: object) -> Usage:
    launcher = [Path(sys.executable).with_name("mpiexec"), "-n", ranks] if ranks > 1 else []
    command = [sys.executable, "-Sc", _METER, *launcher, sys.executable, "-m", "hpcsel", *arguments]
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    start = time.perf_counter()
    ran = subprocess.run(list(map(str, command)), env=variables, capture_output=True, text=True)
    wall = time.perf_counter() - start
    status, cpu, kilobytes = ran.stdout.split()
    if status != "0":
        raise RuntimeError(f"hpcsel {arguments} ended with status {status}:\n{ran.stderr}")
    return Usage(wall, float(cpu), int(kilobytes) / 1e3)


def preset(name: str, folder: Path) -> Path:
    return init(name, folder, force=True)
