"""A veth pair from this network namespace to a new one."""

from collections.abc import Iterator
from contextlib import contextmanager

from .process import run, started

NEAR, FAR = "198.18.0.1", "198.18.0.2"


@contextmanager
def across_veth() -> Iterator[tuple[str, ...]]:
    """Gives the words that run a command at the far end. The devices are `near` and `far`."""
    with started(["unshare", "--net", "sh", "-c", "echo ready && exec cat"]) as holder:
        holder.read_line()
        there = ("nsenter", f"--target={holder.pid}", "--net")
        run(["ip", "link", "add", "near", "type", "veth", "peer", "far", "netns", holder.pid])
        try:
            for prefix, name, address in ((), "near", NEAR), (there, "far", FAR):
                run([*prefix, "ip", "address", "add", f"{address}/24", "dev", name])
                run([*prefix, "ip", "link", "set", name, "up"])
            yield there
        finally:
            run(["ip", "link", "delete", "near"])
