#!/usr/bin/env python3
"""Times `weir env --json` from start to exit: here, and in namespaces of many interfaces.

    benchmarks/environment.py build/release/bin/weir
"""

import argparse
import statistics
import subprocess
import sys
import time

REPEATS = 30


def report(label: str, command: list[str]) -> None:
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        output = subprocess.run(command, check=True, capture_output=True).stdout
        times.append(1e3 * (time.perf_counter() - start))
    print(f"{label:32} median {statistics.median(times):5.1f} ms   most {max(times):5.1f} ms   "
          f"{len(output):7} bytes", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weir")
    parser.add_argument("--inside", type=int, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    capture = [arguments.weir, "env", "--json"]
    if arguments.inside:
        pairs = range(arguments.inside // 2)
        script = "".join(f"link add a{n} type veth peer name b{n}\n" for n in pairs)
        subprocess.run(["ip", "-batch", "-"], input=script, text=True, check=True)
        report(f"env, {arguments.inside} interfaces", capture)
        return
    report("--version, for the start-up", [arguments.weir, "--version"])
    report("env", capture)
    for count in (500, 5000):
        subprocess.run(["unshare", "--map-root-user", "--net", sys.executable, __file__,
                        arguments.weir, f"--inside={count}"], check=True)


if __name__ == "__main__":
    main()
