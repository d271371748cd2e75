#!/usr/bin/env python3
"""Times what a sweep itself costs, at two sizes: sweeps.py [BUILD_DIR]

Each cell runs `echo`, so the time is that of starting a process, storing its result and reporting.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def report(label: str, command: list[str], folder: str) -> None:
    start = time.monotonic()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{label} failed")
    print(f"{label:<36}{time.monotonic() - start:7.2f} s{usage.ru_maxrss / 1024:7.0f} MiB")


def main() -> None:
    build = Path(sys.argv[1] if len(sys.argv) > 1 else "build/release").resolve()
    sweep = [str(build / "bin" / "weir"), "sweep"]
    for cells in (1000, 10_000):
        sizes = f"size = {list(range(64, 64 + cells))}\n"
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "links.toml").write_text('[a]\ncommand = "throughput"\n' + sizes)
            Path(folder, "echo.toml").write_text('[a]\nprogram = ["echo", "n={size}"]\n' + sizes)
            report(f"check {cells} link cells", [*sweep, "links.toml", "--dry-run"], folder)
            report(f"run {cells} cells", [*sweep, "echo.toml"], folder)
            report(f"resume {cells} finished cells", [*sweep, "--resume"], folder)


if __name__ == "__main__":
    main()
