"""Runs `weir fleet` under the real mpirun: on this host's loopback, or in cluster.sh's hosts."""

import os
import shlex
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import Background, parse_document

MPI_ON_LOOPBACK = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "LSAN_OPTIONS": "detect_leaks=0",  # Open MPI leaks by itself.
}
# By default mpirun waits a second or two for ranks that have gone already.
NO_GRACE = ["--mca", "odls_base_sigkill_timeout", "0"]


def on_one_host(*arguments):
    return subprocess.run(["mpirun", "--oversubscribe", *NO_GRACE, *map(str, arguments)],
                          stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120,
                          env={**os.environ, **MPI_ON_LOOPBACK})


@contextmanager
def started(hosts, *arguments, before="", mpirun=NO_GRACE):
    """`before` is a script for the head node, which can plant faults with `on nodeN COMMAND`."""
    script = f'{before}\nexec mpirun {shlex.join(mpirun)} "$@"'
    with Background("fleet", *arguments,
                    prefix=[Path(__file__).with_name("cluster.sh"), str(hosts), script]) as job:
        yield job


def finish(job):
    done = job.finish(120)
    if done.returncode == 77:
        pytest.skip(f"namespaces are forbidden here: {done.stderr}")
    return done


def measure(hosts, *arguments, **options):
    """The exit status, the summary, and the pattern's runs by their hosts' numbers."""
    with started(hosts, *arguments, "--json", **options) as job:
        done = finish(job)
    assert done.returncode in (0, 1), done.stderr
    return done.returncode, *read(done.stdout)


def read(document):
    summary, *runs = parse_document(document)["runs"]
    first = [run for run in runs if run["pair"]["pass"] == 0]
    cells = {(run["pair"]["sender"] + 1, run["pair"]["receiver"] + 1): run for run in first}
    assert len(cells) == len(first), "a pair was measured twice"
    return summary, cells


def blamed(summary):
    return [(one["kind"], one["senders"], one["receivers"])
            for one in summary["verdict"]["findings"] if one["confirmed"]]


def processes(job, name):
    """The ids of its descendants of that name, as this process sees them."""
    space = os.readlink(f"/proc/{job.pid}/ns/pid_for_children")
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if os.readlink(folder / "ns/pid") == space != os.readlink("/proc/self/ns/pid") and (
                    folder / "comm").read_text().strip() == name:
                found.append(int(folder.name))
        except OSError:
            pass  # It has ended, or is another user's.
    return found
