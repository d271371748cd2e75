"""Moves a benchmark to a network namespace of its own."""

import os
import sys

from .process import run

# Root stays root, since the kernel lets no user namespace load an XDP program.
UNSHARE = ["unshare", *([] if os.geteuid() == 0 else ["--map-root-user"]), "--net"]
INSIDE = "--inside-namespace"


def enter_namespace() -> None:
    """Starts this script again, with INSIDE, where the only traffic and counters are its own."""
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    if INSIDE not in sys.argv:
        run([*UNSHARE, "true"])
        os.execvp(UNSHARE[0], [*UNSHARE, sys.executable, *sys.argv, INSIDE])
    run(["ip", "link", "set", "lo", "up"])
