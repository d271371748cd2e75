"""Runs the real command, and reads its result documents strictly."""

import json
import os
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import jsonschema
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WEIR_BUILD", ROOT / "build" / "test"))
WEIR = str(BUILD / "bin" / "weir")
SANITISERS = re.search(r"^WEIR_SANITIZE:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]
SCHEMA = jsonschema.Draft202012Validator(
    json.loads((ROOT / "schema" / "result.schema.json").read_text())
)
DISTURBANCE = r"stalled for|reached .* of the asked"
# For a test whose verdict other tests' work would change. No other runs beside it.
alone = pytest.mark.alone


def weir(*arguments, prefix=(), timeout=60, **options):
    """`prefix` is a command that runs another, such as one that enters a namespace."""
    command = [*prefix, WEIR, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)


def parse_document(text):
    """Fails on NaN, a repeated key, or anything that the schema forbids."""

    def refuse_constant(name):
        raise AssertionError(f"{name} is not JSON")

    def without_repeats(pairs):
        assert len(dict(pairs)) == len(pairs), "a key is repeated"
        return dict(pairs)

    document = json.loads(text, parse_constant=refuse_constant, object_pairs_hook=without_repeats)
    SCHEMA.validate(document)
    return document


def runs_of(done):
    """The runs that a finished `--json` command printed. Its exit status must agree with them."""
    assert done.returncode in (0, 1), done.stderr
    runs = parse_document(done.stdout)["runs"]
    assert (done.returncode == 0) == all(run["status"] == "valid" for run in runs)
    return runs


def measure(*arguments, **options):
    """The runs of a measuring command, valid or not: a busy machine can spoil any."""
    return runs_of(weir(*arguments, "--json", **options))


def is_disturbed(run):
    """A busy machine has made it invalid: an end stalled, or fell behind its rate."""
    return run["status"] == "invalid" and bool(re.search(DISTURBANCE, run["notes"][0]))


def sound_run(*arguments, via=measure, **options):
    """The one run of a command, which nothing but a busy machine may spoil."""
    [run] = via(*arguments, **options)
    assert run["status"] == "valid" or is_disturbed(run), run["notes"]
    return run


def noted(run, text):
    return any(text in note for note in run["notes"])


def wait_until(condition, what, timeout=30):
    """Polls `condition`, and returns its first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.005)
    return value


class Background:
    """The command, left running. As a context, it kills what is still there at the end."""

    def __init__(self, *arguments, prefix=(), **options):
        self._files = [tempfile.TemporaryFile(), tempfile.TemporaryFile()]
        self.process = subprocess.Popen(
            [*prefix, WEIR, *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            stdout=self._files[0],
            stderr=self._files[1],
            **options,
        )
        self.pid = self.process.pid

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()
        for file in self._files:
            file.close()

    def _so_far(self, index):
        descriptor = self._files[index].fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode()

    def stdout(self):
        return self._so_far(0)

    def stderr(self):
        return self._so_far(1)

    def signal(self, number):
        self.process.send_signal(number)

    def finish(self, timeout=60):
        status = self.process.wait(timeout)
        return subprocess.CompletedProcess(self.process.args, status, self.stdout(), self.stderr())

    def interrupt(self):
        self.signal(signal.SIGINT)
        return self.finish()


class Server(Background):
    """`weir serve` on a free `port`, ready for clients."""

    def __init__(self, *arguments, **options):
        super().__init__("serve", "-p", 0, *arguments, **options)
        try:
            self.port = int(wait_until(self._announcement, "the server listens")[1])
        except BaseException:
            self.__exit__()
            raise
        self.target = ["127.0.0.1", "-p", self.port]

    def __exit__(self, *error):
        try:
            if SANITISERS:  # Leaks are looked for only at an orderly end.
                self.signal(signal.SIGCONT)
                self.interrupt()
        finally:
            super().__exit__(*error)

    def _announcement(self):
        assert self.process.poll() is None, self.stderr()
        return re.search(r"port (\d+)\n", self.stdout())
