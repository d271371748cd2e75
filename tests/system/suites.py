"""Runs the suite in suite_fixture.cpp, whose positional arguments name its cases."""

import json
import os
import resource
import subprocess

from harness import BUILD, parse_document
from sanitisers import letting_crash

FIXTURE = str(BUILD / "tests" / "suite_fixture")


def launch_options(variables=None):
    """A short time limit, since on a busy machine a case may never be precise."""
    environment = {**os.environ, "FIXTURE": FIXTURE, "WEIR_TIME_LIMIT": "30ms", **letting_crash(),
                   **(variables or {})}
    return {
        "env": environment,
        "text": True,
        "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)),
    }


def suite(*arguments, variables=None, **options):
    command = [FIXTURE, *map(str, arguments)]
    options = {**launch_options(variables), **options}
    return subprocess.run(command, capture_output=True, timeout=60, **options)


def runs(*arguments, status=0, **options):
    done = suite("--json", *arguments, **options)
    assert done.returncode == status, done.stderr
    return parse_document(done.stdout)["runs"]


def outcomes(found):
    return [(run["name"], run["status"]) for run in found]


def names(entries):
    return [entry["name"] for entry in entries]


def strict_json(text):
    def refuse(name):
        raise AssertionError(f"{name} is not JSON")

    return json.loads(text, parse_constant=refuse)
