"""Runs clang-tidy on each unit that a build compiles, unless it has passed with the same contents.

A pass is remembered under ~/.cache by the unit, the project's files that it includes, its flags and
clang-tidy's version and settings, and not by where the checkout lies.
"""

import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "weir" / "tidy"
# Older versions also search the system's headers, which takes several times as long.
TIDY = "clang-tidy-22"


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def project_inputs(build: Path) -> dict[Path, set[Path]]:
    """For each source, the project's files that the compiler read for it, as Ninja recorded."""
    inputs: dict[Path, set[Path]] = {}
    for record in output_of("ninja", "-C", str(build), "-t", "deps").split("\n\n"):
        names = [os.path.normpath(build / line.strip()) for line in record.splitlines()[1:]]
        own = [Path(name) for name in names if name.startswith(str(ROOT))]
        if own:
            inputs.setdefault(own[0], set()).update(path for path in own if path.exists())
    return inputs


def fingerprint(settings: str, command: str, inputs: set[Path]) -> str:
    digest = hashlib.sha256((settings + command.replace(str(ROOT), "")).encode())
    for path in sorted(inputs):
        digest.update(path.read_bytes().replace(bytes(ROOT), b""))
    return digest.hexdigest()


def tidy(database: Path, source: Path, mark: Path) -> bool:
    done = subprocess.run(
        [TIDY, "--quiet", "-p", str(database), str(source)], capture_output=True, text=True
    )
    if done.returncode == 0:
        mark.touch()
    else:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    settings = output_of(TIDY, "--version") + (ROOT / ".clang-tidy").read_text()
    inputs = project_inputs(build)
    marks: dict[Path, Path] = {}
    # Clang cannot read GCC's precompiled headers. Without them it also finds a missing #include.
    commands = re.sub(
        r" -include (\S+|\\\"[^\"]+)cmake_pch\S+", "", (build / "compile_commands.json").read_text()
    )
    database = build / "tidy"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(commands)
    for entry in json.loads(commands):
        source = Path(entry["file"]).resolve()
        if not source.is_relative_to(build) or source.parent.name == "Unity":
            marks[source] = CACHE / fingerprint(settings, entry["command"], inputs[source])

    CACHE.mkdir(parents=True, exist_ok=True)
    stale = [source for source, mark in marks.items() if not mark.exists()]
    stale.sort(key=lambda source: len(inputs[source]), reverse=True)
    print(f"clang-tidy: {len(stale)} of {len(marks)} units to check", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda source: tidy(database, source, marks[source]), stale))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
