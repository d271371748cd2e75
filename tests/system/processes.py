"""What the kernel says about a running command, and ways to disturb it."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import BUILD, WEIR, wait_until, weir
from sanitisers import inherited


def threads(command, name):
    """The ids of its threads of that name: "weir-send" or "weir-receive"."""
    found = []
    for task in Path(f"/proc/{command.pid}/task").iterdir():
        try:
            if (task / "comm").read_text().strip() == name:
                found.append(int(task.name))
        except (FileNotFoundError, ProcessLookupError):
            pass  # It has just ended.
    return sorted(found)


def status_number(process_or_thread, field):
    lines = Path(f"/proc/{process_or_thread}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field + ":"))


def resources(command):
    """How many descriptors and threads it holds."""
    return len(os.listdir(f"/proc/{command.pid}/fd")), status_number(command.pid, "Threads")


def wait_for_traffic(command, name="weir-send"):
    """Returns once such a thread has slept, yielded or worked more than setting up accounts for."""

    def is_under_way(thread):
        fields = Path(f"/proc/{command.pid}/task/{thread}/stat").read_text().split()
        cpu_seconds = (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")
        switches = sum(status_number(thread, f"{kind}_ctxt_switches")
                       for kind in ("voluntary", "nonvoluntary"))
        return cpu_seconds >= 0.06 or switches >= 30

    def has_traffic():
        assert command.process.poll() is None, command.stderr()
        return any(map(is_under_way, threads(command, name)))

    wait_until(has_traffic, "traffic flows")


@contextmanager
def suspended(command):
    command.signal(signal.SIGSTOP)
    try:
        stat = Path(f"/proc/{command.pid}/stat")
        wait_until(lambda: stat.read_text().split()[2] == "T", "it has stopped")
        yield
    finally:
        command.signal(signal.SIGCONT)


def stall(command, seconds):
    with suspended(command):
        time.sleep(seconds)


def as_ordinary_user(*arguments):
    """Runs a copy of the command, since the build may lie where only root can read."""
    if os.geteuid() != 0:
        return weir(*arguments)
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        for file in (WEIR, *(BUILD / "lib").glob("libweir.so*")):
            shutil.copy(file, folder)
        done = subprocess.run(
            ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "./weir", *arguments],
            cwd=folder, env={"LD_LIBRARY_PATH": folder, "PATH": os.defpath, **inherited()},
            capture_output=True, text=True, timeout=60)
    if done.stderr.startswith("setpriv:"):
        pytest.skip(done.stderr)
    return done
