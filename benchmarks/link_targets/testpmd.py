"""DPDK's testpmd, with one process that only sends and one that only receives."""

import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from harness.process import Absent, Child, Failed, started
from harness.row import Reading

from .setting import Memif, Setting

EAL = ["--no-huge", "-m", 512, "--no-pci", "--no-shconf", "--no-telemetry"]
CHECK_SEQUENCE = 4
HEADROOM = 128
LARGEST_FRAME = 1518


@dataclass(frozen=True)
class Testpmd:
    path: str

    def packet_rate(self, setting: Setting, memif: Memif) -> Reading:
        if shutil.which(self.path) is None:
            raise Absent(f"{self.path} was not found")
        sending = ["--forward-mode=txonly", f"--txpkts={memif.frame_size - CHECK_SEQUENCE}"]
        with self._end(memif, "server", setting.server_cpu, ["--forward-mode=rxonly"]) as receiver:
            with self._end(memif, "client", setting.client_cpu, sending) as sender:
                receiver.tell("start")
                sender.tell("start")
                time.sleep(2 * setting.warmup)
                _received_rate(receiver)
                time.sleep(setting.seconds)
                if (rate := _received_rate(receiver)) == 0:
                    raise Failed("testpmd received nothing")
                return Reading(rate)

    @contextmanager
    def _end(self, memif: Memif, role: str, cpu: int, flags: list[str]) -> Iterator[Child]:
        # The main thread sleeps on its input, so it can share the forwarding thread's core.
        command = ["stdbuf", "-oL", self.path, "--lcores", f"0@{cpu},1@{cpu}", *EAL,
                   "--vdev", memif.device(role), "--", "--interactive", "--no-mlockall",
                   "--total-num-mbufs=8192", f"--burst={memif.testpmd_burst}", "--mbcache=512",
                   f"--mbuf-size={memif.buffer + HEADROOM}", "--no-flush-rx",
                   "--mp-alloc=anon", "--no-iova-contig",
                   f"--max-pkt-len={min(memif.buffer, LARGEST_FRAME)}", *flags]
        with started(command) as child:
            child.tell("show port stats 0")
            _read_rate(child)
            yield child


def _received_rate(receiver: Child) -> float:
    """Since it was last asked."""
    receiver.tell("show port stats 0")
    return _read_rate(receiver)


def _read_rate(child: Child) -> float:
    for _ in range(500):
        if found := re.search(r"Rx-pps:\s*(\d+)", child.read_line()):
            return float(found[1])
    raise Failed("testpmd showed no statistics")
