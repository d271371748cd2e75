"""Fleets that tests/fleet/simulated_fleet.cpp makes up and records."""

import json
import subprocess

from harness import BUILD

SLOW_HOST = {"sender": 3, "speed": 0.5}
DEAD_LINK = {"sender": 1, "receiver": 6, "fails": True}


def simulate(**model):
    """What it prints; nothing if it ends after some `rounds`."""
    done = subprocess.run([BUILD / "tests" / "simulated_fleet", json.dumps(model, default=str)],
                          capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout or "null")
