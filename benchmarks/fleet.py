#!/usr/bin/python3
"""Plants a fault among eight hosts in network namespaces, and counts how often `weir fleet` names
it and nothing else.

Each run is all-pairs under the real mpirun, paced to fit two cores. Its seed picks the host or the
link. The verdict must be right in 19 of 20 runs, for each fault and transport.
"""

import json
import random
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from harness.process import run
from harness.script import MET, MISSED, ROOT, exit_with, parse_with_runs, parser_for
from harness.table import print_header, print_row

HOSTS = 8
MEGABITS = 20
TRAFFIC = ["--interface", "data", "--rate", f"{MEGABITS}M", "--size", 1000, "--seconds", 0.25,
           "--warmup", 0.03]
HALF = f"root tbf rate {MEGABITS // 2}mbit burst 8kb limit 32kb"

Finding = tuple[str, list[str], list[str]]


@dataclass(frozen=True)
class Fault:
    name: str
    script: str
    findings: list[Finding]


def faults(seed: int) -> list[Fault]:
    one, other = random.Random(seed).sample(range(1, HOSTS + 1), 2)
    host, peer = f"node{one}", f"node{other}"
    return [
        Fault("Nothing wrong", "", []),
        Fault("A host sends at half", f"on {host} tc qdisc add dev data {HALF}",
              [("host", [host], [])]),
        Fault("A host receives at half", f"tc qdisc add dev data{one} {HALF}",
              [("host", [], [host])]),
        Fault("A link drops 2%",
              f"on {peer} nft 'table ip t {{ chain c {{ type filter hook input priority 0; "
              f"ip saddr 198.18.0.{one} numgen random mod 50 == 0 drop; }}; }}'",
              [("link", [host], [peer])]),
    ]


def is_right(weir: Path, transport: str, fault: Fault, seed: int) -> bool:
    script = f'{fault.script}\nmpirun --mca odls_base_sigkill_timeout 0 "$@"'
    document = run([ROOT / "tests" / "system" / "cluster.sh", HOSTS, script, weir, "fleet",
                    *TRAFFIC, "--transport", transport, "--json"], (0, 1))
    verdict = json.loads(document)["runs"][0]["verdict"]
    found = [(one["kind"], one["senders"], one["receivers"]) for one in verdict["findings"]
             if one["confirmed"]]
    right = found == fault.findings and verdict["outcome"] == ("faulty" if found else "healthy")
    if not right:
        with tempfile.NamedTemporaryFile("w", suffix=".json", delete=False) as kept:
            kept.write(document)
        print(f"{fault.name}, seed {seed}, in {kept.name}: {verdict['text']}", file=sys.stderr)
    return right


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--seed", type=int, default=0, help="that of the first run (default: 0)")
    arguments = parse_with_runs(parser, 20, 1)
    seeds = range(arguments.seed, arguments.seed + arguments.runs)
    weir = arguments.build / "bin" / "weir"

    print_header("Planted in the fleet", "Right verdicts", "Time for a job")
    met = True
    for transport in ("tcp", "udp"):
        for index, fault in enumerate(faults(0)):
            name = f"{fault.name}, {transport.upper()}"
            if not arguments.only.search(name):
                continue
            began = time.monotonic()
            right = sum(is_right(weir, transport, faults(seed)[index], seed) for seed in seeds)
            print_row(name, f"{right} of {len(seeds)}",
                      f"{(time.monotonic() - began) / len(seeds):.1f} s")
            met = met and 20 * right >= 19 * len(seeds)
    return MET if met else MISSED


if __name__ == "__main__":
    exit_with(main)
