"""Adds up the JUnit files of a test run, and prints its counts as the last line.

In CI a skipped test is a failure, unless its reason is one that EXPECTED_SKIPS knows: otherwise a
missing tool or permission would pass for tested code.
"""

import os
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

EXPECTED_SKIPS = re.compile("this build has no sanitiser|this kernel has no (MPTCP|Soft-iWARP)")


def cases_of(folder: Path) -> list[ElementTree.Element]:
    """CTest runs each file of system tests as one test. Where that passed, pytest has the cases."""
    found = []
    for file in sorted(folder.glob("*.xml")):
        for case in ElementTree.parse(file).iter("testcase"):
            is_pytest = file.stem == "ctest" and case.attrib["name"].startswith("system.")
            if not is_pytest or has_failed(case) and not any_failed(folder, case.attrib["name"]):
                found.append(case)
    return found


def has_failed(case: ElementTree.Element) -> bool:
    return case.find("failure") is not None or case.find("error") is not None


def any_failed(folder: Path, name: str) -> bool:
    file = folder / f"{name}.xml"
    return file.exists() and any(map(has_failed, ElementTree.parse(file).iter("testcase")))


def main() -> int:
    passed = failed = skipped = 0
    for case in cases_of(Path(sys.argv[1])):
        skip = case.find("skipped")
        reason = "" if skip is None else skip.get("message", "")
        if has_failed(case):
            failed += 1
        elif skip is None:
            passed += 1
        elif os.environ.get("CI") and not EXPECTED_SKIPS.search(reason):
            print(f"Skipped, which CI does not expect: {case.attrib['name']}: {reason}")
            failed += 1
        else:
            skipped += 1
    print(f"{passed} passed, {failed} failed, {skipped} skipped")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
