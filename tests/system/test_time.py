"""`weir time`, beside the real hyperfine, whose options and files it shares.

A busy machine can leave any ranking open, so the tests count runs, and differences are large.
"""

import csv
import json
import re
import signal
import subprocess
from pathlib import Path

import pytest
from harness import Background, noted, parse_document, wait_until, weir


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def timed(*arguments, status=0):
    done = weir("time", "--json", *arguments, timeout=180)
    assert done.returncode == status, done.stderr + done.stdout[-3000:]
    return parse_document(done.stdout)["runs"]


def hyperfine(*arguments):
    subprocess.run(["hyperfine", *map(str, arguments)], check=True, capture_output=True)


def logged():
    return Path("log").read_text().split()


def test_commands_are_ranked_and_those_alike_share_a_rank():
    slow, one, other = timed("sleep 0.1", "true", "true", "--max-time", 40, "--threshold", "99%")
    assert (slow["rank"], slow["verdict"]) == (3, "slower") and slow["metrics"]["ratio_low"] > 1
    assert (one["rank"], other["rank"], other["name"]) == (1, 1, "true #2")
    metrics, times = slow["metrics"], slow["samples"]["real_time_ns"]
    assert len(times) == metrics["runs"] >= 30 and min(times) == metrics["real_time_min_ns"] > 1e8
    assert metrics["real_time_ns"] == pytest.approx(sum(times) / len(times))
    assert metrics["real_time_low_ns"] < metrics["real_time_ns"] < metrics["real_time_high_ns"]


def test_a_reference_is_what_the_ratios_are_to():
    reference, other = timed("true", "--reference", "sleep 0.1", "--reference-name", "old", "-r", 2)
    assert reference["reference"] and reference["name"] == "old"
    assert other["metrics"]["ratio"] == pytest.approx(
        other["metrics"]["real_time_ns"] / reference["metrics"]["real_time_ns"])


def test_each_round_runs_every_command_once_and_the_order_changes():
    timed("-L", "word", "a,b,c", "echo {word} >>log", "--runs", 20, "--warmup", 2)
    rounds = [tuple(logged()[at:at + 3]) for at in range(0, len(logged()), 3)]
    assert len(rounds) == 22 and all(sorted(one) == ["a", "b", "c"] for one in rounds)
    assert len(set(rounds)) > 2


def test_without_a_count_there_are_ten_runs_or_more_after_a_warm_up():
    [run] = timed("echo x >>log", "--max-time", "1ms")
    assert run["metrics"]["runs"] == 10 and len(logged()) == 11


def test_the_untimed_lines_come_where_hyperfine_has_them():
    words = ["--setup", "echo setup >>log", "--prepare", "echo prepare >>log", "--cleanup",
             "echo cleanup >>log", "--warmup", 1, "--runs", 2, "echo run >>log"]
    hyperfine(*words)
    theirs = logged()
    Path("log").unlink()
    timed(*words)
    assert logged() == theirs


def test_commands_with_set_ups_of_their_own_do_not_take_turns():
    runs = timed("-P", "n", 1, 2, "--setup", "echo {n} >state", "cat state >>log; : {n}", "-r", 3)
    assert logged() == list("111222") and any(noted(run, "could not take turns") for run in runs)


def test_what_a_set_up_starts_lasts_until_the_end_and_no_longer():
    timed("--setup", "sleep 100 & echo $! >pid", "kill -0 $(cat pid)", "--runs", 3)
    assert not Path("/proc", Path("pid").read_text().strip()).exists()


@pytest.mark.parametrize("words", [
    ["-P", "n", 8, 11, "echo {n}"],
    ["-P", "n", "0.5", "1.1", "-D", "0.25", "echo {n}", "true {n}"],
    ["-L", "a", r"x,y\,z", "-L", "b", "1,{a}", "echo {a} {b} {c}"],
    ["-L", "a", "x,y", "-n", "with {a}", "echo {a}"],
    ["-n", "first", "true", "echo 'a, \"b\"' | cat"]], ids=str)
def test_the_exports_are_as_hyperfines(words):
    def exports(tool):
        return [word for form in ("json", "csv", "markdown")
                for word in (f"--export-{form}", f"{tool}.{form}")]

    def shape(tool):
        results = json.loads(Path(f"{tool}.json").read_text())["results"]
        rows = list(csv.reader(Path(f"{tool}.csv").read_text().splitlines()))
        table = Path(f"{tool}.markdown").read_text()
        return ([(one["command"], one.get("parameters"), one["exit_codes"], len(one["times"]),
                  [key for key in one if key != "memory_usage_byte"]) for one in results],
                rows[0], [[row[0], *row[8:]] for row in rows],
                table.splitlines()[:2], re.findall(r"^\| (`.*`) \|", table, re.M))

    words = [*words, "-N", "--runs", 2, "--time-unit", "millisecond"]
    hyperfine(*words, *exports("theirs"))
    runs = timed(*words, *exports("ours"))
    assert shape("ours") == shape("theirs")
    assert [one["mean"] * 1e9 for one in json.loads(Path("ours.json").read_text())["results"]] == [
        pytest.approx(run["metrics"]["real_time_ns"]) for run in runs]


def test_an_export_replaces_its_like_and_nothing_else():
    hyperfine("true", "-N", "-r", 2, "--export-json", "times.json")
    Path("notes.md").write_text("mine")
    timed("true", "-r", 2, "--export-json", "times.json")
    assert weir("time", "true", "--export-markdown", "notes.md").returncode == 2
    assert Path("notes.md").read_text() == "mine"


def test_report_and_compare_read_hyperfines_json():
    hyperfine("-N", "-r", 3, "-n", "job", "true", "--export-json", "old.json")
    old = json.loads(Path("old.json").read_text())
    [times] = [one["times"] for one in old["results"]]
    old["results"][0]["times"] = [time + 100 * max(times) for time in times]
    Path("new.json").write_text(json.dumps(old))
    assert weir("report", "old.json", "--out", "old.csv").returncode == 0
    [row] = csv.DictReader(Path("old.csv").read_text().splitlines())
    assert float(row["metrics.real_time_ns"]) == pytest.approx(old["results"][0]["mean"] * 1e9)
    done = weir("compare", "old.json", "new.json", "--json")
    [run] = parse_document(done.stdout)["runs"]
    assert (done.returncode, run["verdict"], run["paired"]) == (1, "slower", False)


@pytest.mark.parametrize("entry", [{"command": "a"}, {"command": "a", "times": [-1]},
                                   {"command": 3, "mean": 1}, {"command": "a", "times": ["1"]}])
def test_a_damaged_export_is_refused(entry):
    Path("bad.json").write_text(json.dumps({"results": [entry]}))
    done = weir("report", "bad.json")
    assert done.returncode == 2 and "bad.json: result 1" in done.stderr


def test_each_run_reads_the_input_from_its_start_and_writes_where_it_is_told():
    Path("input").write_text("word\n")
    timed("tee -a log", "--input", "input", "--output", "./output", "--runs", 3)
    assert logged() == ["word"] * 3 and Path("output").read_text() == "word\n"
    assert weir("time", "echo loud", "--show-output", "-r", 2).stdout.startswith("loud\nloud\n")


@pytest.mark.parametrize("shell, written", [
    ([], "{a,b}"), (["--shell", "bash --norc"], "a b"), (["-N"], "{a,b} $_unset")])
def test_the_shell_can_be_chosen(shell, written):
    timed("echo {a,b} $_unset", *shell, "--output", "./output", "--runs", 1)
    assert Path("output").read_text().strip() == written


def test_a_command_that_fails_does_not_stop_the_others():
    good, bad = timed("true", "echo oops >&2; exit 4", "--runs", 3, status=3)
    assert good["metrics"]["runs"] == 3
    assert bad["status"] == "failed" and not bad["metrics"] and noted(bad, "oops")
    [accepted] = timed("exit 4", "-i", "--runs", 2)
    assert accepted["exit_codes"] == [4, 4]


def test_a_command_that_leaves_work_running_is_invalid():
    [run] = timed("sleep 100 &", status=1)
    assert noted(run, "leaves work running")


def test_an_interrupt_keeps_the_runs_and_cleans_up():
    with Background("time", "echo x >>log", "--runs", 1000000, "--cleanup", "touch clean",
                    "--json") as command:
        wait_until(lambda: Path("log").exists() and len(logged()) > 2, "it has run")
        command.signal(signal.SIGINT)
        done = command.finish()
    [run] = parse_document(done.stdout)["runs"]
    assert done.returncode == 3 and run["cut_short"] and run["metrics"]["runs"] >= 2
    assert Path("clean").exists()


def test_compare_takes_the_same_options():
    weir("compare", "--commands", "echo {word} >>log", "-L", "word", "a,b", "--runs", 4, "--setup",
         "echo setup >>log", "--export-json", "times.json")
    assert sorted(logged()) == [*"aaaabbbb", "setup"]
    results = json.loads(Path("times.json").read_text())["results"]
    assert [(one["parameters"]["word"], len(one["times"])) for one in results] == [
        ("a", 4), ("b", 4)]


@pytest.mark.parametrize("arguments, words", [
    ([], "give a command"),
    (["no-such-command"], "not found"),
    (["true", "--runs", 0], "from 1 to"),
    (["true", "-m", 5, "-M", 2], "more than --max-runs"),
    (["true", "-P", "n", 1], "NAME MIN MAX"),
    (["true", "-P", "n", 3, 1], "scan is empty"),
    (["true", "-P", "n", "a", "b"], "not a number"),
    (["true", "-P", "n", 0.5, 2], "--parameter-step-size"),
    (["true", "-P", "n", 1, 10**9], "limit"),
    (["true", "-L", "n", "a", "-L", "n", "b"], "has values already"),
    (["true", "-n", "a", "-n", "b"], "more often than"),
    (["true", "--input", "missing"], "cannot read"),
    (["true", "--output", "times.json"], "use --out"),
    (["true", "--shell", "no-such-shell"], "not found"),
    (["true", "--show-output", "--json"], "would spoil"),
    (["true", "--export-json", "a.json", "--out", "a.json"], "a.json"),
    (["-N", "echo 'open"], "not closed")])
def test_bad_input_is_refused(arguments, words):
    done = weir("time", *arguments)
    assert (done.returncode, done.stdout) == (2, "") and words in done.stderr
