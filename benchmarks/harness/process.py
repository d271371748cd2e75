"""Child processes that are bounded in time and never outlive their `with` block."""

import os
import select
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

Command = Sequence[object]

LONGEST_LIFE_SECONDS = 400


class Failed(Exception):
    """A tool ran and gave no figure."""


class Absent(Failed):
    """A tool is missing, or too old to be a fair peer."""


def ended_badly(program: str, status: int, said: str) -> Failed:
    last_words = " ".join(said.split())[-300:]
    return Failed(f"{Path(program).name} ended with status {status}: {last_words}")


class Child:
    """A running command. Its pipes are read only on request, so it must not print much unasked."""

    def __init__(self, command: Command) -> None:
        words = [str(word) for word in command]
        if shutil.which(words[0]) is None:
            raise Absent(f"{words[0]} was not found")
        self.name = Path(words[0]).name
        # Not a new session: the scheduler shares a busy core out by session, which would favour
        # a tool whose ends start apart over one that forks.
        self._process = subprocess.Popen(
            words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
            text=True, process_group=0)
        self.pid = self._process.pid

    def is_running(self) -> bool:
        return self._process.poll() is None

    def has_output(self) -> bool:
        return bool(select.select([self._process.stdout], [], [], 0)[0])

    def tell(self, line: str) -> None:
        assert self._process.stdin is not None
        print(line, file=self._process.stdin, flush=True)

    def read_line(self) -> str:
        assert self._process.stdout is not None
        line: str = self._process.stdout.readline()
        if not line:
            self.finish()
            raise Failed(f"{self.name} ended early")
        return line

    def finish(self, accepted: Container[int] = (0,)) -> str:
        """Closes its input, waits for its end, and returns the rest of its output."""
        output, errors = self._process.communicate()
        if self._process.returncode not in accepted:
            raise ended_badly(self.name, self._process.returncode, errors or output)
        return output

    def wait_until(self, condition: Callable[[], bool], what: str) -> None:
        deadline = time.monotonic() + 10
        while not condition():
            if not self.is_running():
                self.finish()
                raise Failed(f"{self.name} ended before it began {what}")
            if time.monotonic() > deadline:
                raise Failed(f"{self.name} never began {what}")
            time.sleep(0.005)

    def wait_until_listening(self, transport: str, port: int) -> None:
        # A trial connection would count as a client, so this asks the kernel instead.
        table = Path(f"/proc/{self.pid}/net", transport)
        self.wait_until(lambda: f":{port:04X} 00000000:0000" in table.read_text(), "listening")

    def kill(self) -> None:
        if self._process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)

    def close(self) -> None:
        with self._process:
            self.kill()


@contextmanager
def on_core(cpu: int | None) -> Iterator[None]:
    """What is started meanwhile stays on that core, with all its threads."""
    own_cpus = os.sched_getaffinity(0)
    try:
        os.sched_setaffinity(0, own_cpus if cpu is None else {cpu})
        yield
    finally:
        os.sched_setaffinity(0, own_cpus)


@contextmanager
def started(command: Command, cpu: int | None = None) -> Iterator[Child]:
    with on_core(cpu):
        child = Child(command)
    watchdog = threading.Timer(LONGEST_LIFE_SECONDS, child.kill)
    try:
        watchdog.start()
        yield child
    finally:
        watchdog.cancel()
        child.close()


def run(command: Command, accepted: Container[int] = (0,)) -> str:
    with started(command) as child:
        return child.finish(accepted)
