"""Many clients in turn against one server, a third of them killed or stopped at random points.

WEIR_CLIENTS sets how many, and WEIR_SEED their settings and fates.
"""

import json
import os
import random
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from signal import SIGCONT, SIGINT, SIGKILL, SIGSTOP, SIGTERM

from control import Relay
from harness import SANITISERS, Background, Server, wait_until, weir
from processes import resources, status_number

CLIENTS = int(os.environ.get("WEIR_CLIENTS", 200))
SEED = int(os.environ.get("WEIR_SEED", 1))
# The message after which a signal comes. With None it comes at any time, and no relay is used.
POINTS = ["Challenge", "Proof", "Welcome", "Request", "Offer", "Answer", "Ready", *["Start"] * 5,
          "Sent", "Drained", "Report", *[None] * 5]
SIGNALS = [SIGKILL, SIGKILL, SIGINT, SIGTERM, SIGSTOP, SIGSTOP]
# About as long as the traffic of a client that gets a signal.
TRAFFIC_SECONDS = 0.02
# The C library would keep some 10 MiB of freed memory and stacks, which would hide a slow leak.
KEEP_NOTHING = ("glibc.malloc.arena_max=1:glibc.malloc.mmap_threshold=16384:"
                "glibc.malloc.trim_threshold=0:glibc.malloc.top_pad=0:glibc.malloc.mxfast=0:"
                "glibc.malloc.tcache_count=0:glibc.pthread.stack_cache_size=0")


class Job:
    """A command with random settings, and the counts that it must give."""

    def __init__(self, choose, lasting):
        self.command = choose.choice(["throughput", "throughput", "latency"])
        transport = choose.choice(["tcp", "udp", "unix"])
        self.streams = choose.choice([1, 1, 2, 4])
        # Datagrams must all fit the smallest socket buffer, so that none is lost.
        self.size = choose.choice([16, 100, 1000, *[70_000] * (transport != "udp")])
        self.count = self.streams * choose.randint(1, 20)
        mode = []
        if self.command == "throughput":
            mode = choose.choice([[], ["--reverse"], ["--bidirectional"]])
        if lasting and self.size == 70_000 and self.command == "throughput":
            self.count *= 25  # A flood, which leaves a sender blocked.
        elif lasting:
            mode = [*mode, "--rate", f"{self.count / TRAFFIC_SECONDS}pps"]
        self.flows = 2 if "--bidirectional" in mode else 1
        self.options = ["--transport", transport, "--streams", self.streams, "--size", self.size,
                        "-n", self.count, "--warmup", 0, "--verify", "--json", *mode]

    def check(self, done, interrupted=False):
        assert done.returncode in (0, 1), done.stderr
        runs = json.loads(done.stdout)["runs"]
        assert len(runs) == self.flows
        for run in runs:
            metrics, count, unfinished = run["metrics"], self.count, 0
            if interrupted and run["cut_short"]:
                assert run["status"] == "invalid"
                count, unfinished = min(metrics["sent_packets"], count), self.streams
            assert metrics["sent_packets"] == metrics["received_packets"] == count, done.args
            assert metrics["lost_packets"] == metrics.get("corrupt_bytes", 0) == 0
            if self.command == "throughput":
                assert metrics["sent_bytes"] == metrics["received_bytes"]
                assert count <= metrics["sent_bytes"] / self.size <= count + unfinished


class Victim(ExitStack):
    """A client that has been sent the signal `number`, `delay` seconds after `point`."""

    def __init__(self, server, job, point, number, delay=0):
        super().__init__()
        self.job = job
        relay = self.enter_context(Relay(server))
        background = self.enter_context(ThreadPoolExecutor(1))
        self.client = self.enter_context(
            Background(job.command, *(relay if point else server).target, *job.options))
        if point:
            relay.carry(until=point)
        if not delay:
            self.client.signal(number)
        if point:
            background.submit(relay.carry)
        if delay:
            time.sleep(delay)
            self.client.signal(number)

    def outcome(self, last_signal):
        """It may give no figures, if it says why; but it may give no wrong ones."""
        with self:
            if last_signal in (SIGCONT, SIGKILL):
                self.client.signal(last_signal)
            done = self.client.finish()
        if done.returncode == -last_signal:
            return "died"
        if done.returncode == 3:
            dropped = r"the server says: (the client has not answered|no data.* reached)"
            assert re.search(dropped if last_signal == SIGCONT else "before anything was measured",
                             done.stderr), done.args
            return "gave up"
        self.job.check(done, interrupted=last_signal != SIGCONT or "not answered" in done.stdout)
        return "counted"


def take_turns(server, choose, clients, left_stopped):
    """Returns once the server is idle again. That share of the stopped clients is still stopped."""
    idle = resources(server)
    outcomes = Counter()
    stopped = {}  # The turn at which each gets another signal.
    with ExitStack() as stack:
        for turn in range(clients):
            for victim in [each for each, due in stopped.items() if due == turn]:
                del stopped[victim]
                outcomes["stopped, " + victim.outcome(choose.choice([SIGCONT, SIGKILL]))] += 1
            job = Job(choose, lasting=turn % 3 == 0)
            if turn % 3:
                job.check(weir(job.command, *server.target, *job.options))
                continue
            point, number = choose.choice(POINTS), choose.choice(SIGNALS)
            delay = choose.random() * {"Start": TRAFFIC_SECONDS, None: 0.03}.get(point, 0)
            victim = stack.enter_context(Victim(server, job, point, number, delay))
            if number != SIGSTOP:
                outcomes[f"{number.name}, {victim.outcome(number)}"] += 1
            elif turn < clients / 2 and choose.random() < left_stopped:
                stopped[victim] = None
            else:
                stopped[victim] = turn + choose.randint(1, 10)
        for victim in [each for each, due in stopped.items() if due]:
            outcomes["stopped, " + victim.outcome(SIGCONT)] += 1
        wait_until(lambda: resources(server) == idle, "the server has freed everything")
        for victim in [each for each, due in stopped.items() if not due]:
            outcomes["left stopped, " + victim.outcome(SIGCONT)] += 1
    wait_until(lambda: resources(server) == idle, "the server has freed everything")
    return outcomes


def memory(server):
    """KiB, and mappings."""
    maps = Path(f"/proc/{server.pid}/maps").read_text()
    return status_number(server.pid, "RssAnon"), maps.count("\n")


def test_clients_in_turn_get_exact_counts_and_leave_nothing_behind():
    choose = random.Random(SEED)
    # On a fast machine, more than the usual 16 could be stopped within the server's patience.
    with Server("--max-clients", 1000, "--max-silence", 5,
                env={**os.environ, "GLIBC_TUNABLES": KEEP_NOTHING}) as server:
        take_turns(server, choose, 30, left_stopped=0)
        early = memory(server)
        outcomes = take_turns(server, choose, CLIENTS, left_stopped=0.25)
        late = memory(server)
        print(f"{sorted(outcomes.items())}\nKiB and mappings: {early}, then {late}")
        assert server.interrupt().returncode == 0
    if not SANITISERS:  # They hold on to memory, and look for leaks themselves.
        assert late[0] < early[0] + 64 and late[1] <= early[1]


def test_stopped_clients_lose_their_places():
    points = ["Request", "Offer", "Answer", "Ready", "Start", "Sent"]
    choose = random.Random(SEED)
    job = Job(choose, lasting=True)
    with ExitStack() as stack:
        servers = [stack.enter_context(Server("--max-clients", 1)) for _ in points]
        for server, point in zip(servers, points):
            stack.enter_context(Victim(server, Job(choose, lasting=True), point, SIGSTOP))
        for server in servers:

            def is_served():
                done = weir(job.command, *server.target, *job.options)
                if "--max-clients" in done.stderr:
                    return time.sleep(0.2)
                return done

            job.check(wait_until(is_served, "the stopped client has lost its place", timeout=20))
