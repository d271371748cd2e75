"""How long a case is watched, and in which processes, on tests/micro/watched_cases.cpp."""

import math
import os
import signal
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager

import pytest
from cluster import MPI_ON_LOOPBACK, NO_GRACE
from harness import BUILD, parse_document, wait_until
from sanitisers import counts_heap, letting_crash
from terminal import shown_by

SUITE = BUILD / "tests" / "watched_cases"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch, may_start_again):
    monkeypatch.chdir(tmp_path)


def variables(pattern, **more):
    return {**os.environ, **letting_crash(), "BENCHMARK_FILTER": f"^({pattern})(/|$)", **more}


def run(pattern, *words, prefix=(), **more):
    """The runs, and what was said on stderr."""
    done = subprocess.run([*prefix, SUITE, *words], env=variables(pattern, WEIR_JSON="1", **more),
                          capture_output=True, text=True, timeout=60, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stderr
    return parse_document(done.stdout)["runs"], done.stderr


def logged():
    if not os.path.exists("log"):
        return []
    with open("log") as log:
        return log.read().splitlines()


# Without a count, how many processes there are depends on how fast the machine starts them.
FOUR = {"WEIR_PROCESSES": "4"}


@pytest.mark.parametrize("more", [{}, {"BENCHMARK_MIN_TIME": "1s"}, {"WEIR_IN_PROCESS": "1"}])
def test_a_cost_in_one_call_of_200000_is_charged_for(more):
    [one], _ = run("flushes", **more)
    assert one["metrics"]["real_time_ns"] == pytest.approx(245, rel=0.03)


def test_a_case_is_watched_for_100_ms_and_then_in_fresh_processes():
    [one], _ = run("steady", WEIR_TIME_LIMIT="30s")
    assert one["metrics"]["iterations"] * one["metrics"]["real_time_ns"] > 100e6
    assert (one["processes"], one["interval_covers"]) == (5, "5 processes")
    assert one["stopped_by"] == "precision"


def test_the_figure_its_interval_and_its_rates_are_of_all_processes():
    [one], _ = run("by_process", **FOUR)
    metrics, times = one["metrics"], one["samples"]["process_real_time_ns"]
    assert times == pytest.approx([10_022, 10_044, 10_066, 10_088])
    assert metrics["real_time_ns"] == pytest.approx(10_055)
    margin = math.hypot(3.182 * 28.40 / 2, 0.04 * 10_055)
    assert metrics["real_time_high_ns"] == pytest.approx(10_055 + margin, abs=0.1)
    assert metrics["items_per_second"] == pytest.approx(1e9 / 10_055)
    assert metrics["each"] == pytest.approx(10_055e-9)


def test_quick_is_short_in_one_process_and_says_so():
    [one], said = run("steady", WEIR_QUICK="1")
    assert one["quick"] and one["processes"] == 1 and "rare cost can be missed" in said
    assert one["metrics"]["iterations"] * one["metrics"]["real_time_ns"] < 10e6


def test_a_fresh_process_runs_nothing_of_main_after_the_cases():
    [one], _ = run("steady", "logs", **FOUR)
    assert one["processes"] == 4
    # One start is the trial.
    assert Counter(logged()) == {"before the run": 5, "after the run": 1}


@pytest.mark.parametrize("word, log", [("header", ["header"]), ("folder", [])])
def test_what_main_writes_is_neither_replaced_nor_left_behind(word, log):
    [one], said = run("by_process", word, **FOUR)
    assert one["processes"] == 1 and "writes files" in said
    assert (os.listdir(), logged()) == (["log"], [*log, "by_process"])


def test_a_case_finds_what_an_earlier_one_left_in_every_process():
    (first, second), _ = run("fills|needs_filling", **FOUR)
    assert (first["status"], second["status"], second["processes"]) == ("valid", "valid", 4)


def test_a_case_that_fails_in_a_fresh_process_keeps_its_first_figure():
    open("ticket", "w").close()
    (before, once), _ = run("steady|only_once", **FOUR)
    assert (before["processes"], once["status"], once["processes"]) == (4, "valid", 1)
    assert "failed in a fresh one" in once["notes"][0]


@pytest.mark.parametrize("word, more, reason", [
    ("writes", FOUR, 'is writing "own.txt"'), ("slow_start", {}, "slow to start"),
    ("fickle", FOUR, "the same cases")])
def test_a_program_that_is_not_started_again_says_why(word, more, reason):
    [one], said = run(r"[0-9]+" if word == "fickle" else "steady", word, **more)
    assert one["interval_covers"] == "this process" and reason in said
    if word == "writes":
        with open("own.txt") as own:
            assert own.read() == "before and after"


def test_a_terminal_shows_progress_and_then_the_figures():
    shown = shown_by(SUITE, env=variables("steady", TERM="xterm", **FOUR))
    assert shown.index("case 1 of 1") < shown.index("process 4") < shown.index("steady/manual_time")


@contextmanager
def busy_neighbour(core):
    command = ["taskset", "-c", core, sys.executable, "-c", "while True: pass"]
    with subprocess.Popen(command) as busy:
        try:
            yield
        finally:
            busy.kill()


def test_only_the_time_that_a_neighbour_had_the_core_is_left_out():
    core = str(min(os.sched_getaffinity(0)))
    with busy_neighbour(core):
        [one], _ = run("bursts", prefix=["taskset", "-c", core], BENCHMARK_MIN_TIME="200000x")
    metrics, samples = one["metrics"], sorted(one["samples"]["real_time_ns"])
    assert "kept off its core" in " ".join(one["notes"])
    assert metrics["real_time_with_outliers_ns"] > 1.3 * metrics["real_time_ns"]
    # Each burst outlasts a turn on the core, and still counts.
    assert metrics["real_time_ns"] > 1.4 * samples[len(samples) // 2]


@counts_heap
def test_an_earlier_case_changes_neither_the_faults_nor_the_layout_of_a_later_one():
    [alone], _ = run("uses_heap")
    (_, after), _ = run("spoils_heap|uses_heap")
    assert after["metrics"]["page_faults_per_iteration"] == pytest.approx(
        alone["metrics"]["page_faults_per_iteration"], abs=10)
    assert after["metrics"]["gaps"] < alone["metrics"]["gaps"] + 200


def test_a_memory_manager_watches_all_threads():
    [one], _ = run("meets", "manager", WEIR_TIMEOUT="20s")
    assert one["metrics"]["allocs_per_iter"] == 2


@pytest.mark.parametrize("more, hangs", [
    ({"WEIR_IN_PROCESS": "1"}, 0), ({"WEIR_IN_PROCESS": "1"}, 1), (FOUR, 0)])
def test_an_interrupt_keeps_the_finished_cases(more, hangs):
    environment = variables(f"steady|endless/{hangs}", WEIR_OUT="r.json", **more)
    with subprocess.Popen([SUITE], env=environment, stdout=subprocess.PIPE, text=True,
                          preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as suite:
        try:
            wait_until(logged, "the second case runs")
            suite.send_signal(signal.SIGINT)
            assert suite.wait(30) == -signal.SIGINT
            assert suite.stdout.read().count("steady/manual_time") == 1
        finally:
            suite.kill()
    with open("r.json") as saved:
        [one] = parse_document(saved.read())["runs"]
    assert one["metrics"]["real_time_ns"] == pytest.approx(10_000)


@pytest.mark.parametrize("when", ["mpi_first", "mpi_later"])
def test_the_ranks_of_an_mpi_job_choose_the_same_counts(when):
    environment = variables("collective", **MPI_ON_LOOPBACK, OMPI_MCA_mpi_yield_when_idle="1",
                            WEIR_TIME_LIMIT="0.2s")
    subprocess.run(["mpirun", "--oversubscribe", *NO_GRACE, "-n", "2", SUITE, when], check=True,
                   env=environment, capture_output=True, timeout=60)
    first, second = ([line.split()[1] for line in logged() if line[0] == rank] for rank in "01")
    assert first == second and len(first) > 1
