"""What the tests of the C and the Lua front share."""

import subprocess

from harness import parse_document


def run_suite(*command, cwd, **options):
    """The finished process, with `runs`, by name, from the document that it wrote, if any."""
    document = cwd / "result.json"
    document.unlink(missing_ok=True)
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=60, **options)
    runs = parse_document(document.read_text())["runs"] if document.exists() else []
    done.runs = {run["name"]: run for run in runs}
    return done


def assert_failed(run, reason):
    assert run["status"] == "failed"
    assert reason in run["notes"][0]
    assert "real_time_ns" not in run["metrics"]


def per_iteration(run, unit):
    return run["metrics"][f"{unit}_per_second"] * run["metrics"]["real_time_ns"] / 1e9


def seems_empty(run):
    return any("empty loop" in note for note in run["notes"])
