"""Hostile places to run a program in. Each changes a `Place`, or skips where it cannot be made."""

import errno
import os
import shutil
import subprocess
import time
import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest
from harness import BUILD, wait_until
from hosts import tool

PAGE = os.sysconf("SC_PAGE_SIZE")
# The last letter is Latin-1, and no UTF-8.
ODD = "Données d'été " + os.fsdecode(b"\xe9")
PROGRAMS = ["bin/weir", "examples/camera", "examples/checksum", "examples/google_style",
            "tests/suite_fixture", "tests/weir_cases", "tests/google_cases_on_google",
            "tests/google_cases_on_weir"]


def copy_build(tree):
    """Laid out like an installation, where any user can read it."""
    for part in ("lib", "share/lua"):
        shutil.copytree(BUILD / part, tree / part, symlinks=True)
    (tree / "bin").mkdir()
    for program in PROGRAMS:
        shutil.copy(BUILD / program, tree / "bin")


class Place(ExitStack):
    """Where one program runs: in `folder`, which this process sees as `seen`."""

    def __init__(self, top):
        super().__init__()
        self.top = top
        self.mark = uuid.uuid4().hex
        self.tree = top / "weir"
        self.scratch = top / self.mark
        self.folder = self.seen = self.scratch / "work"
        self.folder.mkdir(parents=True)
        for folder in (self.scratch, self.folder):
            folder.chmod(0o777)
        self.stem = "result"
        self.prefix = []
        self.variables = {"PATH": os.environ["PATH"], "HOME": ".", "TMPDIR": ".", "MARK": self.mark}
        self.streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                        "stderr": subprocess.PIPE}
        # Such as mpirun. Closed streams and limits are for what it starts.
        self.launcher = []
        self.innermost = []
        self.closings = ""
        # What is to be done once the earlier result is in the folder.
        self.last_steps = []

    def start(self, *command):
        while self.last_steps:
            self.last_steps.pop()()
        variables = {**self.variables, "LD_LIBRARY_PATH": self.tree / "lib"}
        shell = ["sh", "-c", f'cd "$0" && exec "$@" {self.closings}', self.folder]
        words = [*self.prefix, *self.launcher, *shell, *self.innermost, *command]
        process = subprocess.Popen(words, cwd=self.scratch, env=variables, encoding="utf-8",
                                   errors="surrogateescape", **self.streams)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def run(self, *command):
        return finish(self.start(*command))

    def processes(self):
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if self.mark.encode() in (process / "environ").read_bytes():
                    found.append((process / "cmdline").read_bytes())
            except OSError:
                pass  # It has ended, or is another user's.
        return found


def finish(process):
    output, errors = process.communicate(timeout=120)
    return subprocess.CompletedProcess(process.args, process.returncode, output or "", errors or "")


def ordinary_user(place):
    if os.geteuid() != 0:
        return
    prefix = [tool("setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups"]
    if subprocess.run([*prefix, "test", "-w", place.folder]).returncode != 0:
        pytest.skip(f"no other user can reach {place.folder}")
    place.prefix += prefix
    place.last_steps.append(lambda: [os.chown(file, 65534, 65534) for file in place.seen.iterdir()])


def one_core(place):
    place.prefix += [tool("taskset"), "--cpu-list", str(max(os.sched_getaffinity(0)))]


def odd_paths(place):
    place.tree = place.top / ODD
    place.folder = place.seen = place.folder.rename(place.scratch / ODD)
    place.stem = ODD


def homeless(place):
    del place.variables["HOME"]
    place.variables["TMPDIR"] = place.scratch / "missing"


def decimal_commas(place):
    """Every program takes that locale, as GStreamer's do, and so do its C++ streams."""
    if not (place.top / "de_DE").exists():
        pytest.skip("localedef cannot make de_DE; install locales")
    place.variables.update(LOCPATH=place.top, LC_ALL="de_DE",
                           LD_PRELOAD=place.top / "libown_locale.so")


def make_locale(top):
    shutil.copy(BUILD / "tests" / "mocks" / "libown_locale.so", top)
    made = subprocess.run([tool("localedef"), "-i", "de_DE", "-f", "ISO-8859-1", top / "de_DE"],
                          capture_output=True)
    if made.returncode != 0:
        shutil.rmtree(top / "de_DE", ignore_errors=True)


def own_cgroup(controller):
    """This process's folder for it, and its version."""
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if controller in controllers.split(","):
            return Path("/sys/fs/cgroup", controllers + path), 1
        if not controllers:
            unified = Path("/sys/fs/cgroup" + path)
    return unified, 2


def in_cgroup(place, controller, settings):
    """`settings` has the files to write, for each version."""
    parent, version = own_cgroup(controller)
    folder = parent / f"weir-test-{place.mark}"
    try:
        folder.mkdir()
        place.callback(wait_until, lambda: remove_cgroup(folder), "the cgroup is empty")
        for name, value in settings[version].items():
            (folder / name).write_text(str(value))
    except OSError as error:
        pytest.skip(f"no {controller} cgroup can be made here: {error}")
    place.prefix[:0] = ["sh", "-c", 'echo $$ >"$0" && exec "$@"', folder / "cgroup.procs"]


def remove_cgroup(folder):
    try:
        folder.rmdir()
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        time.sleep(0.05)
    return not folder.exists()


def cpu_quota(cores, period_us=100_000):
    quota = round(cores * period_us)
    settings = {1: {"cpu.cfs_period_us": period_us, "cpu.cfs_quota_us": quota},
                2: {"cpu.max": f"{quota} {period_us}"}}
    return lambda place: in_cgroup(place, "cpu", settings)


def tasks(count):
    return lambda place: in_cgroup(place, "pids", dict.fromkeys((1, 2), {"pids.max": count}))


def limit(resource, value):
    def surround(place):
        # After the shell, which needs high descriptors.
        place.innermost = [tool("prlimit"), f"--{resource}={value}"]

    return surround


def closed(*numbers):
    def surround(place):
        place.closings = " ".join(f"{number}>&-" for number in numbers)

    return surround


def full_stream(name):
    return lambda place: place.streams.update({name: place.enter_context(open("/dev/full", "w"))})


def unread(*names):
    def surround(place):
        reader, writer = os.pipe()
        os.close(reader)
        place.callback(os.close, writer)
        place.streams.update(dict.fromkeys(names, writer))

    return surround


def own_disk(place):
    """A small file system on the folder, which only the program sees. Gives a way to run there."""
    as_owner = [] if os.geteuid() == 0 else ["--user", "--preserve-credentials"]
    script = 'mount -t tmpfs -o size=1m none "$0" && echo ready && exec cat'
    holder = place.enter_context(subprocess.Popen(
        [tool("unshare"), "-rm" if as_owner else "-m", "sh", "-c", script, place.folder],
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True))
    if (answer := holder.stdout.readline()) != "ready\n":
        pytest.skip(f"mount namespaces are forbidden here: {answer}")
    enter = [tool("nsenter"), f"--target={holder.pid}", *as_owner, "--mount"]
    place.prefix[:0] = enter
    place.seen = Path(f"/proc/{holder.pid}/root{place.folder}")
    return lambda *command: subprocess.run([*enter, *command], check=True)


def full_disk(free_pages=0):
    """With a page left, it looks usable at first, and fills as the result is written."""

    def surround(place):
        def fill():
            room = os.statvfs(place.seen).f_bavail - free_pages
            (place.seen / "filler").write_bytes(bytes(room * PAGE))

        own_disk(place)
        place.last_steps.append(fill)

    return surround


def read_only_disk(place):
    run = own_disk(place)
    place.last_steps.append(lambda: run("mount", "-o", "remount,ro", place.folder))


def mounted_file(place):
    """As a container gets one file of its host."""
    run = own_disk(place)
    place.last_steps.append(
        lambda: [run("mount", "--bind", *[place.folder / file.name] * 2)
                 for file in place.seen.iterdir()])
