"""The flags and the exit status that every benchmark script has."""

import argparse
import re
import signal
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from .namespace import INSIDE
from .process import Failed

ROOT = Path(__file__).resolve().parents[2]
MET, MISSED, FAILED = 0, 1, 3

PEERS = {
    "iperf3": "iperf3 3.21 or newer, as a program",
    "neper": "the folder of neper's tcp_rr and tcp_crr",
    "google": "include/ and lib/ of Google Benchmark 1.9.5 or newer",
    "nanobench": "include/nanobench.h and lib/libnanobench.a",
    "tracy": "include/tracy/Tracy.hpp and lib/libTracyClient.a",
}


def absolute(path: str) -> Path:
    return Path(path).absolute()


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text, re.IGNORECASE)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it takes 1 or more")
    return int(text)


def parser_for(description: str | None, only: str = "rows") -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="Exit status: 0 no Must was missed; 1 one was; 2 bad arguments; 3 a measurement "
               "failed.")
    parser.add_argument("--build", type=absolute, default=ROOT / "build" / "test", metavar="DIR",
                        help="a build tree with the benchmarks in it (default: build/test)")
    parser.add_argument("--only", type=pattern, default="", metavar="REGEX",
                        help=f"the {only} whose names match")
    parser.add_argument("--quick", action="store_true",
                        help="few and short runs: every row, but rough figures")
    parser.add_argument(INSIDE, action="store_true", help=argparse.SUPPRESS)
    peers = parser.add_argument_group("peers that Debian lacks")
    for name, what in PEERS.items():
        peers.add_argument(f"--{name}", type=absolute, metavar="PATH", help=what)
    return parser


def parse_with_runs(parser: argparse.ArgumentParser, usual: int, quick: int) -> argparse.Namespace:
    parser.add_argument("--runs", type=count, metavar="N",
                        help=f"for each row (default: {usual}; with --quick, {quick})")
    arguments = parser.parse_args()
    arguments.runs = arguments.runs or (quick if arguments.quick else usual)
    return arguments


def exit_with(main: Callable[[], int]) -> NoReturn:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except Failed as failure:
        print(f"{Path(sys.argv[0]).name}: {failure}", file=sys.stderr)
        sys.exit(FAILED)
    except Exception:  # Python's own status for it would read as a missed Must.
        traceback.print_exc()
        sys.exit(FAILED)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
