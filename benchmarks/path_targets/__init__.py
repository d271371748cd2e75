"""What path_scores.py runs. The paths themselves are those of the system tests."""

import sys

from harness.script import ROOT

sys.path.append(str(ROOT / "tests" / "system"))
