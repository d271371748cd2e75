#!/usr/bin/python3
"""Acts on the verdict of examples/recompress, and compares the gain with the one predicted."""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any


def measure(build: Path, lines: int, compressors: int) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "run.json"
        subprocess.run([build / "examples/recompress", "--lines", str(lines), "--out", out,
                        "--compressors", str(compressors)], check=True, stderr=subprocess.DEVNULL)
        return json.loads(out.read_text())["runs"][0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--lines", type=int, default=600_000)
    options = parser.parse_args()

    predicted, measured = [], []
    for _ in range(options.runs):
        before, after = (measure(options.build, options.lines, count) for count in (1, 2))
        change = next(each for each in before["what_if"]
                      if each["change"] == "another_worker" and each["stage"] == "compress")
        predicted.append(change["gain_percent"])
        measured.append(100 * (before["metrics"]["seconds"] / after["metrics"]["seconds"] - 1))
        print(f"{before['verdict']['stage']} ({before['verdict']['limit']}): "
              f"predicted {predicted[-1]:+.0f}%, then {change['next_limit']}; "
              f"measured {measured[-1]:+.0f}%, then {after['verdict']['limit']}")
    print(f"medians: predicted {statistics.median(predicted):+.1f}%, "
          f"measured {statistics.median(measured):+.1f}%")


if __name__ == "__main__":
    main()
