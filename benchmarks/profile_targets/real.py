"""Programs from Debian, each with a limit that one setting moves."""

import random
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Case:
    name: str
    # For sh, with {} for the setting.
    script: str
    usual: object
    changed: object
    # Matches the verdict's limit, thread and label, with spaces between.
    expected: str
    # Whether the change makes the limit just 20% faster.
    is_a_fifth: bool = True


def slowed(program: str, call: str, by: object = "{}") -> str:
    return f"LD_PRELOAD=$PWD/slow_call.so SLOW_PROGRAM={program} SLOW_CALL={call} SLOW_BY={by} "


REDIS = ("redis-server --port 0 --unixsocket $PWD/out/redis --dir out --appendonly yes "
         "--appendfsync always --save '' >/dev/null & "
         "until redis-cli -s out/redis ping >/dev/null 2>&1; do sleep 0.01; done; "
         "redis-benchmark -s out/redis -t set -n 2000 -c 10 -q >/dev/null; "
         "redis-cli -s out/redis shutdown nosave")

CASES = [
    Case("pigz, slow writes", slowed("pigz", "write") + "pigz -1 -p2 <text >/dev/null",
         6000, 5000, "waiting pigz.* planted_wait"),
    Case("zstd, slow reads", slowed("zstd", "fread") + "zstd -q -3 -T2 <text >/dev/null",
         6000, 5000, "waiting zstd.* planted_wait"),
    Case("xz, two threads on one core",
         "taskset -c {} xz -1 -T2 --block-size=1M <text >/dev/null", "0", "0,1", "cores xz", False),
    Case("sort, slow comparisons",
         slowed("sort", "strcoll") + "LC_ALL=C.UTF-8 sort --parallel=1 lines >/dev/null",
         600, 500, "cpu sort planted_work"),
    # The change shortens all of gzip's work, and not only the function that is named.
    Case("make -j2, a serial step", "make -s -j2 BYTES={}", 6_000_000, 5_000_000, "cpu gzip",
         False),
    Case("sqlite3, slow syncs", slowed("sqlite3", "fdatasync") + "sqlite3 out/db <inserts",
         2400, 2000, "waiting sqlite3 planted_wait"),
    Case("ffmpeg, x264", "ffmpeg -v error -f lavfi -i testsrc2=s=640x360:d=3 -c:v libx264 "
         "-preset {} -f null - </dev/null", "slow", "veryfast", "(cpu|cores) .*x264", False),
    Case("redis, slow syncs", slowed("redis-server", "fdatasync") + REDIS,
         2400, 2000, "waiting redis-server.* planted_wait"),
    Case("tar and gzip, slow reads that do not matter",
         slowed("tar", "read", 100) + "tar -c -I 'gzip -{}' -f out/text.tgz text", 6, 1, "cpu gzip",
         False),
    Case("rsync, a limit on its rate", "rsync --bwlimit={} text out/", 15000, 18000,
         r"waiting rsync.*\(timer\)"),
]

MAKEFILE = """
all: a b c d
\thead -c $(BYTES) text | gzip -9 >/dev/null
a b c d:
\tsha256sum text >/dev/null
"""


def write_inputs(folder: Path) -> None:
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 9))) for _ in range(5000)]
    lines = [" ".join(chance.choices(words, k=10)) + "\n" for _ in range(160_000)]
    (folder / "text").write_text("".join(lines))
    (folder / "lines").write_text("".join(lines[:40_000]))
    (folder / "Makefile").write_text(MAKEFILE)
    (folder / "inserts").write_text("create table t(a);\n" + "insert into t values(1);\n" * 50)
