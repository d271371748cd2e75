"""`weir compare` on Google Benchmark programs and on commands. The suite is in tests/compare/.

A busy machine can leave any case inconclusive, so the changes are large and the thresholds wide.
"""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, Background, alone, noted, parse_document, wait_until, weir

ON_GOOGLE = BUILD / "tests" / "google_cases_on_google"
ON_WEIR = BUILD / "tests" / "google_cases_on_weir"


def script(path, line):
    path.write_text(f"#!/bin/sh\nulimit -c 0\n{line}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def build(tmp_path):
    """Makes a program that behaves as the suite would after a change."""
    def make(change, program=ON_GOOGLE):
        return script(tmp_path / f"{change}-{program.name}",
                      f'CHANGE={change} exec {program} "$@"')
    return make


def compare(*arguments, status, causes=False, **options):
    done = weir("compare", "--json", *([] if causes else ["--no-causes"]), *arguments, **options)
    assert done.returncode == status, done.stderr + done.stdout[-3000:]
    return {run["name"]: run for run in parse_document(done.stdout)["runs"]}


def verdicts(runs):
    return {name: run.get("verdict") or run.get("presence") for name, run in runs.items()}


def test_18_percent_more_work_fails_the_gate(build):
    runs = compare(build("none"), build("more"), "--filter", "^plain", "--threshold", "8%",
                   "--max-time", 30, status=1)
    assert verdicts(runs) == {"plain": "slower", "plain/other": "same"}
    assert runs["plain"]["paired"]


def test_less_work_passes_between_a_build_on_weir_and_one_on_google(build):
    runs = compare(build("more", ON_WEIR), build("none"), "--filter", "^plain$",
                   "--max-time", 30, status=0)
    assert verdicts(runs) == {"plain": "faster"}
    assert noted(runs["plain"], "libraries differ")


def test_threads_mean_the_same_whichever_library_timed_them(build):
    runs = compare(build("crew"), build("crew", ON_WEIR), "--filter", "crew", status=0)
    assert verdicts(runs) == {"crew/manual_time/threads:2": "same"}


def test_identical_builds_show_no_regression_under_bursts_of_load():
    bursts = ("import time\nwhile True:\n end = time.time() + 0.09\n"
              " while time.time() < end: pass\n time.sleep(0.07)")
    load = [subprocess.Popen([sys.executable, "-c", bursts]) for _ in range(2)]
    try:
        runs = compare(ON_GOOGLE, ON_GOOGLE, "--filter", "^plain|^seldom", "--threshold", "5%",
                       "--max-time", 1, "--all", status=0)
    finally:
        for process in load:
            process.kill()
            process.wait()
    assert len(runs) == 3 and set(verdicts(runs).values()) <= {"same", "inconclusive"}


@pytest.mark.parametrize("change, name, why", [
    ("sleep", "seldom", "The new build sleeps or blocks"),
    # Only the wall clock sees its work, and other tests make that swing severalfold.
    pytest.param("more", "delegating", "uses threads", marks=alone),
    ("more", "manual/manual_time", "reports manual time")])
def test_what_a_shared_core_would_hide_is_caught(build, change, name, why):
    [run] = compare(build("none"), build(change), "--filter", f"^{name}$", "--max-time", 30,
                    status=1, timeout=200).values()  # Six pairs of long loops can come on top.
    assert run["verdict"] == "slower" and noted(run, why)
    assert run["basis"] == "real_time_ns"


@pytest.mark.parametrize("program", [ON_GOOGLE, ON_WEIR])
def test_a_cost_that_comes_every_100_ms_fails_the_gate(build, program):
    [run] = compare(build("rare", program), build("rare-sleep", program), "--filter",
                    "periodic", "--max-time", 0.5, status=1, timeout=180).values()
    assert run["status"] == "valid" and run["metrics"]["ratio"] > 1


def test_a_gate_can_hold_a_counter_of_a_google_program(build):
    sides = build("count"), build("count-more"), "--filter", "counting", "--max-time", 0.1
    [run] = compare(*sides, "--metric", "misses=lower", status=1).values()
    assert (run["verdict"], run["basis"], run["metrics"]["ratio"]) == ("slower", "misses", 1.5)
    assert "misses=lower" in weir("compare", *sides, "--metric", "misses").stderr
    done = weir("compare", *sides, "--metric", "allocations")
    assert done.returncode == 2 and "no case has" in done.stderr and "misses" in done.stderr


def test_sides_that_cannot_run_at_once_take_turns(build, tmp_path):
    runs = compare(build("lock"), build("lock-triple"), "--filter", "exclusive", "--max-time", 30,
                   status=1, cwd=tmp_path)
    assert verdicts(runs) == {"exclusive": "slower"}


def test_odd_cases_are_each_measured_by_themselves(build):
    runs = compare(build("none"), build("triple"), "--filter", "^odd|^team", "--threshold", "50%",
                   "--max-time", 30, status=1)
    assert verdicts(runs) == {
        "team/threads:2": "slower", "odd/f<a[2]>(b*, c|d){1}+?.^$\\": "slower",
        "odd/twin": "same", "odd/twin #2": "slower", "odd/counted/iterations:500": "slower",
        "odd/timed/min_time:0.002": "slower", "odd/summed/repeats:5": "slower",
        "odd/lazy": "slower"}


def test_added_and_removed_cases_are_listed_and_the_suites_chatter_is_not(build):
    runs = compare(build("none"), build("rename"), "--filter=-^(odd|plain|seldom|deleg|team)",
                   "--max-time", 0.1, "--threshold", "90%", "--", "--more", status=0,
                   env={**os.environ, "BENCHMARK_FORMAT": "csv", "BENCHMARK_REPETITIONS": "x"})
    assert list(runs) == ["manual/manual_time", "named/after", "on_request", "named/before"]
    assert (runs["named/after"]["presence"], runs["named/before"]["presence"]) == (
        "added", "removed")


@pytest.mark.parametrize("program", [ON_GOOGLE, ON_WEIR])
@pytest.mark.parametrize("change, status, words", [
    ("none", 0, ""), ("error", 1, "no such device"), ("crash", 3, "Segmentation fault")])
@pytest.mark.usefixtures("may_crash")
def test_an_added_case_can_fail(build, program, change, status, words):
    runs = compare(build("none", program), build(f"fresh-{change}", program), "--filter",
                   "^fresh|^manual", "--max-time", 0.01, status=status)
    run = runs["fresh"]
    assert (run.get("presence"), run["status"]) == (
        (None, "failed") if status else ("added", "valid"))
    assert [words in note for note in run["notes"]] == ([True] if status else [])


@pytest.mark.parametrize("line", ["sleep 1000 &", "setsid -f sleep 1000"])
def test_a_command_that_leaves_work_running_is_not_timed(line):
    runs = compare("--commands", "true", line, "--max-time", 0.01, status=1)
    for run in runs["wall time"], runs["CPU time"]:
        assert run["status"] == "failed" and not run["metrics"]
        assert noted(run, "new command leaves work running") and noted(run, "wait")


def test_a_helper_that_ends_with_its_command_is_no_work_left():
    line = "bash -c 'exec 3> >(read); sleep 0.2'"
    [run] = compare("--commands", line, line, "--filter", "wall", "--max-time", 0.01,
                    "--threshold", "90%", status=0).values()
    assert run["status"] == "valid"


def test_make_is_judged_only_if_each_run_builds(tmp_path):
    (tmp_path / "Makefile").write_text("a:\n\tsleep 0.1; touch a\nb:\n\tsleep 0.3; touch b\n")
    subprocess.run(["make", "-B", "a"], cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "a").unlink()
    both = "--commands", "make a", "make b", "--filter", "wall", "--max-time", 0.5
    [run] = compare(*both, status=1, cwd=tmp_path).values()
    assert run["status"] == "failed" and noted(run, "--prepare") and not run["metrics"]
    [run] = compare(*both, "--prepare", "rm -f a b", status=1, cwd=tmp_path).values()
    assert run["status"] == "valid" and run["metrics"]["new_real_time_ns"] > 0.3e9


def test_each_command_has_its_preparation_before_each_run(tmp_path):
    lines = "--commands", "echo old >>log", "echo new >>log", "--max-time", 0.01
    weir("compare", *lines, "--prepare", "printf 1 >>log", "--prepare", "printf 2 >>log",
         cwd=tmp_path)
    assert set((tmp_path / "log").read_text().split()) == {"1old", "2new"}
    runs = compare(*lines, "-i", "--prepare", "echo oops >&2; false", status=1, cwd=tmp_path)
    assert noted(runs["wall time"], "--prepare") and noted(runs["wall time"], "oops")


def test_a_commands_output_goes_to_a_pipe_however_much_it_is(tmp_path):
    line = "test -p /dev/stdout || touch other; head -c 20M /dev/zero"
    runs = compare("--commands", line, line, "--max-time", 0.01, "--threshold", "90%", status=0,
                   cwd=tmp_path)
    assert len(runs) == 3 and not (tmp_path / "other").exists()


def test_a_status_can_be_accepted_but_not_a_crash():
    brief = "-i", "--filter", "wall", "--max-time", 0.01, "--threshold", "90%"
    [run] = compare("--commands", "false", "false", *brief, status=0).values()
    assert noted(run, "exited with status 1")
    compare("--commands", "false", "kill -KILL $$", *brief, status=3)
    assert weir("compare", "--commands", "false", "no-such-command", *brief).returncode == 2


def test_a_command_that_is_slow_every_tenth_run_fails_the_gate(tmp_path):
    line = "read n <{0}; echo $((n + 1)) >{0}; [ $((n % 10)) != {1} ] || sleep 0.2"
    for name in "ab":
        (tmp_path / name).write_text("0\n")
    done = weir("compare", "--commands", line.format("a", 10), line.format("b", 2), "--threshold",
                "10%", cwd=tmp_path, timeout=180)
    assert done.returncode == 1 and "wall time (" in done.stdout.splitlines()[0]


@pytest.mark.parametrize("seconds, verdict", [(0.001, "inconclusive"), (60, "same")])
def test_commands_are_the_same_only_after_30_runs(seconds, verdict):
    line = "dd if=/dev/zero of=/dev/null count=1 bs=8M"
    [run] = compare("--commands", line, line, "--filter", "memory", "--threshold", "50%",
                    "--max-time", seconds, status=0).values()
    assert run["verdict"] == verdict and (run["metrics"]["pairs"] >= 30) == (verdict == "same")


def test_the_first_line_names_the_figure_that_failed():
    done = weir("compare", "--commands", "sleep 0.1", "dd if=/dev/zero of=/dev/null bs=16M count=1",
                "--max-time", 0.5)
    first = done.stdout.splitlines()[0]
    assert done.returncode == 1 and "CPU time (" in first and "peak memory (" in first


def test_nothing_in_common_is_no_pass(build):
    done = weir("compare", build("none"), build("rename"), "--filter", "named")
    assert done.returncode == 2 and "no case in common" in done.stderr
    assert "1 added, 1 removed" in done.stdout


@pytest.mark.parametrize("change, status, words", [
    ("error", 1, "no such device"), ("crash", 3, "Segmentation fault"),
    ("hang", 3, "timed out after"), ("quit", 3, "wrote no results")])
@pytest.mark.usefixtures("may_crash")
def test_a_case_that_goes_wrong_fails_alone(build, change, status, words):
    runs = compare(build("none"), build(change), "--filter", "^plain$|^manual",
                   "--timeout", 2 if change == "hang" else 60, status=status)
    assert runs["plain"]["status"] == "failed" and "verdict" not in runs["plain"]
    assert noted(runs["plain"], words) and noted(runs["plain"], "new build")
    assert runs["manual/manual_time"]["verdict"] == "same"


@pytest.mark.parametrize("line, words", [
    ("echo hello", "no benchmark"), ("echo no library >&2; exit 5", "no library"),
    ("kill -SEGV $$", "Segmentation fault"), ("sleep 100", "timed out")])
def test_a_program_that_is_no_benchmark_cannot_be_measured(tmp_path, line, words):
    out = tmp_path / "out.json"
    out.write_text('{"schema_version": 1, "environment": {}, "runs": []}')
    done = weir("compare", script(tmp_path / "other", line), ON_GOOGLE, "--out", out,
                "--timeout", 0.3 if "sleep" in line else 60)
    assert (done.returncode, done.stdout) == (3, "")
    assert words in done.stderr and "other" in done.stderr
    assert parse_document(out.read_text())["runs"][0]["status"] == "failed"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_child_outlives_the_command(tmp_path, number):
    line = f"sleep 100 & echo $! > {tmp_path}/new; mv {tmp_path}/new {tmp_path}/pid; wait"
    with Background("compare", "--commands", "true", line) as command:
        wait_until((tmp_path / "pid").exists, "the command runs")
        child = Path("/proc", (tmp_path / "pid").read_text().strip())
        assert child.exists()
        command.signal(number)
        done = command.finish()
    assert done.returncode == (-number if number == signal.SIGKILL else 3)
    wait_until(lambda: not child.exists(), "the child is gone", timeout=10)


@pytest.mark.parametrize("arguments, words", [
    ([ON_GOOGLE], "old side and the new"),
    ([ON_GOOGLE, "/no/such"], "No such file"),
    ([ON_GOOGLE, __file__], "two programs or two results"),
    (["sleep 1", "sleep 2"], "--commands"),
    ([ON_GOOGLE, ON_GOOGLE, "--threshold", "0.5"], "write 0.5% or 50%"),
    ([ON_GOOGLE, ON_GOOGLE, "--threshold", "2"], "write 2%"),
    ([ON_GOOGLE, ON_GOOGLE, "--threshold", "0,5%"], "--threshold"),
    ([ON_GOOGLE, ON_GOOGLE, "--max-time", "0"], "--max-time"),
    ([ON_GOOGLE, ON_GOOGLE, "--fail-on", "never"], "--fail-on"),
    ([ON_GOOGLE, ON_GOOGLE, "--filter", "("], "no regular expression"),
    ([ON_GOOGLE, ON_GOOGLE, "--filter", "nothing"], "no case matches"),
    ([ON_GOOGLE, ON_GOOGLE, "--out", "report.pdf"], "does not end in"),
    ([ON_GOOGLE, ON_GOOGLE, "--", "--benchmark_min_time=1"], "Weir sets"),
    ([ON_GOOGLE, ON_GOOGLE, "-i"], "for --commands"),
    (["--commands", "true", "true", *["--prepare", "true"] * 3], "once for each"),
    (["--commands", "true", "true", "--metric", "allocations"], "--filter"),
    (["--commands", "true", " "], "new command is empty"),
    (["--commands", "no-such-command", "true"], "not found")])
def test_bad_input_is_refused(tmp_path, arguments, words):
    done = weir("compare", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "") and words in done.stderr


def test_a_command_that_only_waits_longer_is_slower_by_wall_time():
    runs = compare("--commands", "sleep 0.001", "sleep '0.05'", "--threshold", "90%",
                   "--max-time", 1, status=1)
    assert runs["wall time"]["verdict"] == "slower" and runs["peak memory"]["verdict"] != "slower"
    assert runs["CPU time"]["basis"] == "cpu_time_ns"
    assert runs["wall time"]["metrics"]["new_real_time_ns"] > 50e6
    assert not any(noted(run, "/bin/sh") for run in runs.values())


@pytest.mark.parametrize("mebibytes", [1, 32])
def test_peak_memory_is_the_commands_own(mebibytes):
    line = "dd if=/dev/zero of=/dev/null count=1 bs="
    [run] = compare("--commands", line + "1", f"{line}{mebibytes}M", "--filter", "memory",
                    "--max-time", 30, status=1).values()
    growth = run["metrics"]["new_peak_memory_bytes"] - run["metrics"]["old_peak_memory_bytes"]
    assert growth / 2**20 == pytest.approx(mebibytes, abs=0.45)


@pytest.mark.parametrize("line, status", [("echo oops >&2; exit 4", 1), ("kill -KILL $$", 3)])
def test_a_command_that_fails_is_not_timed(line, status):
    runs = compare("--commands", "true", line, status=status)
    assert all(run["status"] == "failed" and not run["metrics"] for run in runs.values())
    assert noted(runs["wall time"], "oops" if status == 1 else "signal 9")
