"""A case that takes its process down fails alone."""

import os
import re
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import parse_document, wait_until
from suites import FIXTURE, launch_options, names, outcomes, runs, strict_json, suite


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


@contextmanager
def hanging(*arguments):
    """The supervisor, once a case hangs, and the id of its worker."""
    options = {"stdout": subprocess.PIPE, "start_new_session": True, **launch_options()}
    # A test runner that was started in the background passes SIGINT on as ignored.
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([FIXTURE, *map(str, arguments)], **options) as process:
        try:
            line = next(line for line in process.stdout if line.startswith("hanging in"))
            yield process, int(line.split()[-1])
        finally:
            process.kill()


def test_each_death_is_told_apart_and_the_others_run():
    causes = {
        "segv": "SIGSEGV",
        "abort": "SIGABRT",
        "kill": "SIGKILL",
        "exit": "exit, with status 0",
        "_exit": "exit, with status 7",
        "throw": "on purpose",
    }
    first, *failed, last = runs("a", *causes, "b", status=1)
    assert outcomes([first, last]) == [("a", "valid"), ("b", "valid")]
    assert outcomes(failed) == [(name, "failed") for name in causes]
    for run in failed:
        assert causes[run["name"]] in run["notes"][0]
        assert run["metrics"] == {}
    assert first["samples"]["real_time_ns"]


def test_there_is_one_worker_until_it_dies():
    a, b, crash, c, d = (run["process_id"] for run in runs("a", "b", "segv", "c", "d", status=1))
    assert a == b == crash != c == d


def test_a_hang_is_ended_with_what_it_started(tmp_path):
    done = suite("orphan", "a", "--timeout=1", "--out", tmp_path / "r.json")
    hung, after = parse_document((tmp_path / "r.json").read_text())["runs"]
    assert (done.returncode, hung["status"], after["status"]) == (1, "failed", "valid")
    assert "It hung" in hung["notes"][0] and "0 ns" not in hung["notes"][0]
    assert is_gone(re.search(r"child (\d+)", done.stdout)[1])


def test_a_long_case_that_makes_progress_is_no_hang():
    (run,) = runs("naps", "--benchmark_min_time=75x", "--timeout=1")
    assert run["metrics"]["iterations"] == 75


def test_no_output_is_repeated_or_lost():
    done = suite("@chatty", "prints", "segv", "a", "abort")
    starts = [line.split("  ")[0] for line in done.stdout.splitlines() if re.match(r"\w", line)]
    assert [start for start in starts if not start.startswith("A single run")] == [
        "before the suite",
        "after the suite is made",
        "from a case",
        "prints",
        "segv",
        "a",
        "abort",
        "after the run",
    ]
    assert len(set(done.stderr.splitlines())) == len(done.stderr.splitlines())


def test_shuffled_repetitions_survive_a_crash_which_is_not_repeated():
    flags = ["--benchmark_repetitions=5", "--benchmark_enable_random_interleaving"]
    found = runs("a", "segv", "b", *flags, "--benchmark_min_time=1x", status=1)
    assert sorted(names(found)) == ["a"] * 5 + ["b"] * 5 + ["segv"]


@pytest.mark.parametrize("when, lines", [("@crash_before", 0), ("@crash_after", 1)])
def test_a_crash_outside_any_case_ends_the_program(when, lines):
    done = suite(when, "prints")
    assert done.returncode == -signal.SIGABRT
    assert done.stdout.count("from a case") == lines
    assert done.stderr.count("outside any case") == 1


def test_the_status_is_that_of_main():
    assert suite("@status", "a").returncode == 42
    assert suite("@status", "segv").returncode == 42


def test_in_process_has_no_worker():
    with hanging("hang", "--in-process") as (process, worker):
        assert worker == process.pid
    assert suite("segv", "a", variables={"WEIR_IN_PROCESS": "1"}).returncode == -signal.SIGSEGV


@pytest.mark.parametrize("send, number", [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
def test_an_interrupt_keeps_the_finished_runs(send, number, tmp_path):
    own, google = tmp_path / "own.json", tmp_path / "google.json"
    suite("b", "--out", own)
    earlier = own.read_text()
    with hanging("a", "hang", "prints", "--out", own, "--benchmark_out", google) as (main, worker):
        assert Path(f"/proc/{worker}/comm").read_text() == "suite_fixture\n"
        send(main.pid, number)
        assert main.wait(30) == -number
        assert "from a case" not in main.stdout.read()
        with pytest.raises(ProcessLookupError):
            os.killpg(main.pid, 0)
    assert outcomes(parse_document(own.read_text())["runs"]) == [("a", "valid")]
    assert names(strict_json(google.read_text())["benchmarks"]) == ["a"]
    assert (tmp_path / "own.json.previous").read_text() == earlier


def test_killing_the_supervisor_kills_the_worker():
    with hanging("hang") as (process, worker):
        assert worker != process.pid
        process.kill()
        wait_until(lambda: is_gone(worker), "the worker has ended")


def test_a_suite_that_a_case_starts_has_a_worker_of_its_own(tmp_path):
    done = suite("spawns", "--out", tmp_path / "r.json")
    assert done.returncode == 0
    assert re.search(r"^segv +FAILED.*^inner +\d", done.stdout, re.M | re.S)
    assert names(parse_document((tmp_path / "r.json").read_text())["runs"]) == ["spawns"]


def test_a_second_suite_in_one_program():
    done = suite("@second", "prints")
    titles = re.findall(r"^(\S+)  +(?:\d|FAILED)", done.stdout, re.M)
    assert (done.returncode, titles) == (1, ["prints", "second/a", "segv", "second/b"])
    assert done.stdout.count("from a case") == 1


def test_changes_of_directory_do_not_move_the_file(tmp_path):
    (tmp_path / "inner").mkdir()
    done = suite("@chdir", "chdir", "segv", "chdir2", "--out=r.json", cwd=tmp_path)
    assert "whole suite" not in done.stderr
    assert len(parse_document((tmp_path / "inner" / "r.json").read_text())["runs"]) == 3


@pytest.mark.parametrize("why", ["@stdin", "@once"])
def test_a_program_that_cannot_run_twice_runs_in_process(why, tmp_path):
    (tmp_path / "ticket").touch()
    done = suite(why, "prints", input="x", cwd=tmp_path)
    assert (done.returncode, done.stdout.count("from a case")) == (0, 1)
    assert "A crash or a hang will end the whole suite" in done.stderr


def test_runs_are_not_given_to_other_cases_after_a_crash():
    done = suite("@fickle")
    assert done.returncode == 3
    assert "other cases than before" in done.stderr
