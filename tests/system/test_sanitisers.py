"""A sanitiser's report fails the tests, even from a process that nobody listens to."""

import os
import subprocess
import sys

import pytest
from harness import BUILD, ROOT, SANITISERS

PLANTED = BUILD / "tests" / "sanitisers" / "planted_fault"
SYSTEM = ROOT / "tests" / "system"
FAULTS = [("address", "overrun", "heap-buffer-overflow"), ("address", "leak", "LeakSanitizer"),
          ("undefined", "overflow", "UndefinedBehaviorSanitizer"), ("thread", "race", "data race")]
every_fault = pytest.mark.parametrize(
    "fault, report", [("none", None), *(each[1:] for each in FAULTS if each[0] in SANITISERS)])
pytestmark = pytest.mark.skipif(not SANITISERS, reason="this build has no sanitiser")


def check_fails(command, report):
    done = subprocess.run([sys.executable, "-B", *command], capture_output=True, text=True,
                          timeout=120, env={**os.environ, "PYTHONPATH": SYSTEM})
    output = done.stdout + done.stderr
    assert done.returncode == (1 if report else 0), output
    assert not report or (report in output and "planted_fault.cpp" in output)


@every_fault
def test_a_fault_in_a_muted_child_fails_a_system_test(tmp_path, fault, report):
    (tmp_path / "test_blind.py").write_text(
        f"import subprocess\ndef test_blind(): subprocess.check_call(['{PLANTED}', '{fault}'])")
    check_fails(["-m", "pytest", "-p", "no:cacheprovider", "-p", "conftest", tmp_path], report)


@every_fault
def test_and_any_other_command(fault, report):
    check_fails([SYSTEM / "sanitisers.py", PLANTED, fault], report)
