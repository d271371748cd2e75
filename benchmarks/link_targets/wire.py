"""A paced sender as the kernel sees it, with no use of the sender's own report."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from harness.process import Child, Failed, started
from harness.row import Reading

from .setting import SMALL_MESSAGE, Setting

PacedSender = Callable[[Setting, int], AbstractContextManager[Child]]

# The sender runs on for this long, so that a late packet still closes the observed window.
MARGIN_SECONDS = 0.05


@dataclass(frozen=True)
class Wire:
    programs: Path

    def bad_gaps_percent(self, setting: Setting, sender: PacedSender, rate: int) -> Reading:
        return Reading(100 - self._observe(setting, sender, rate)["even_gaps_percent"])

    def rate_error_percent(self, setting: Setting, sender: PacedSender, rate: int) -> Reading:
        seen = self._observe(setting, sender, rate)["packets_per_second"]
        return Reading(100 * abs(seen / rate - 1))

    def _observe(self, setting: Setting, sender: PacedSender, rate: int) -> dict[str, float]:
        with started([self.programs / "gap_observer", "--size", SMALL_MESSAGE, "--rate", rate,
                      "--warmup", setting.warmup, "--seconds", setting.seconds]) as observer:
            observer.read_line()
            with _sending(setting, sender, rate):
                time.sleep(setting.warmup + setting.seconds + MARGIN_SECONDS)
            return dict(json.loads(observer.finish()))


def sender_cpu_percent(setting: Setting, sender: PacedSender, rate: int) -> Reading:
    """The share of a core that all the sender's threads take once it is under way."""
    with _sending(setting, sender, rate) as client:
        time.sleep(setting.warmup)
        start, used_before = time.monotonic_ns(), _cpu_ns(client)
        time.sleep(setting.seconds)
        return Reading(100 * (_cpu_ns(client) - used_before) / (time.monotonic_ns() - start))


@contextmanager
def _sending(setting: Setting, sender: PacedSender, rate: int) -> Iterator[Child]:
    """Enters when the first datagram has left, and stops the sender on leaving."""
    sent_before = _sent_datagrams()
    with sender(replace(setting, seconds=setting.seconds + 1), rate) as client:
        client.wait_until(lambda: _sent_datagrams() > sent_before, "sending")
        yield client
        if not client.is_running():
            raise Failed(f"{client.name} stopped sending early")


def _sent_datagrams() -> int:
    lines = Path("/proc/net/snmp").read_text().splitlines()
    names, counts = (line.split() for line in lines if line.startswith("Udp:"))
    return int(counts[names.index("OutDatagrams")])


def _cpu_ns(child: Child) -> int:
    threads = Path(f"/proc/{child.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads)
