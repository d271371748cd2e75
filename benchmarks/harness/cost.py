"""What a command costs from its start to its exit."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Container, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .process import Absent, Command, ended_badly
from .row import Reading


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float  # With its children.
    own_cpu_seconds: float  # Of its first thread alone.
    output: str


def cost_of(command: Command, accepted: Container[int] = (0,),
            variables: Mapping[str, str] | None = None) -> Cost:
    """Its output goes to a file, so that no reader competes with it."""
    words = [str(word) for word in command]
    if shutil.which(words[0]) is None:
        raise Absent(f"{words[0]} was not found")
    with tempfile.TemporaryFile("w+", errors="replace") as output, \
            tempfile.TemporaryFile("w+", errors="replace") as errors:
        environment = {**os.environ, **(variables or {})}
        start = time.perf_counter()
        with subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=output, stderr=errors,
                              env=environment, process_group=0) as process:
            try:
                os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
                seconds = time.perf_counter() - start
                own_ns = int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[0])
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode not in accepted:
            raise ended_badly(words[0], process.returncode, errors.read() or output.read())
        return Cost(seconds, usage.ru_utime + usage.ru_stime, own_ns / 1e9, output.read())


def wall_time(command: Command, accepted: Container[int] = (0,),
              variables: Mapping[str, str] | None = None) -> Callable[[], Reading]:
    return lambda: Reading(cost_of(command, accepted, variables).seconds)


def with_peak(command: Command, accepted: Container[int] = (0,)) -> tuple[Cost, int]:
    """With its peak resident bytes. wait4's figure is never below this interpreter's own."""
    with tempfile.NamedTemporaryFile("r") as peak:
        cost = cost_of(["time", "--quiet", "--format=%M", f"--output={peak.name}", *command],
                       accepted)
        return cost, 1024 * int(peak.read())
