"""The C++ front, through the suite in tests/micro/front_cases.cpp."""

import os
import subprocess

import pytest
from harness import BUILD, ROOT, parse_document
from sanitisers import skip_sanitised

SUITE = BUILD / "tests" / "front_cases"


def run_cases(pattern, *flags, **environment):
    """The runs, the exit status, and what the cases said as (word, count)."""
    done = subprocess.run(
        [SUITE, f"--benchmark_filter=^({pattern})(/|$)", "--json", *flags],
        capture_output=True, text=True, timeout=60, env={**os.environ, **environment})
    said = [line.split() for line in done.stderr.splitlines()]
    counts = [(words[0], int(words[1])) for words in said if len(words) == 2 and words[1].isdigit()]
    return parse_document(done.stdout)["runs"], done.returncode, counts


def test_a_count_is_obeyed_after_one_checked_call():
    [run], status, said = run_cases("checked")
    assert (status, said) == (0, [("setup", 0), ("teardown", 1001)])
    assert run["name"] == "checked/kind:a/n:2"
    assert run["parameters"].items() >= {"kind": "a", "n": 2}.items()
    metrics = run["metrics"]
    assert (metrics["iterations"], run["stopped_by"]) == (1000, "iterations")
    assert metrics["items_per_second"] == pytest.approx(3e9 / metrics["real_time_ns"])


@skip_sanitised("UBSan writes to a pipe, to try an address", by="address")
def test_what_a_case_writes_outside_its_loop_is_written_once(tmp_path, monkeypatch,
                                                             may_start_again):
    monkeypatch.chdir(tmp_path)
    runs, status, _ = run_cases("appends|appends_once|writes_in_loop", "--processes=3")
    assert (status, [run["processes"] for run in runs]) == (0, [1, 1, 3])
    assert any("writes outside its loop" in note for note in runs[0]["notes"])
    assert len((tmp_path / "results.csv").read_text().splitlines()) == 2


def test_skip_check_skips_that_call():
    assert run_cases("unchecked")[2] == [("setup", 0), ("teardown", 1000)]


def test_a_minimum_time_is_obeyed():
    [run], _, _ = run_cases("timed")
    assert run["stopped_by"] == "min_time"
    assert run["metrics"]["iterations"] * run["metrics"]["real_time_ns"] >= 50e6


def test_sampling_says_why_it_stopped_and_keeps_its_samples():
    [run], _, said = run_cases("sampled")
    metrics = run["metrics"]
    assert run["stopped_by"] in ("precision", "time_limit")
    assert metrics["real_time_low_ns"] <= metrics["real_time_ns"] <= metrics["real_time_high_ns"]
    assert 5 <= len(run["samples"]["real_time_ns"]) <= 512
    assert [word for word, _ in said] == ["setup", "teardown"]


def test_failures_give_no_timing_and_the_others_run_in_order():
    runs, status, said = run_cases("unchecked|wrong|throws|folded")
    assert status == 1
    assert [(run["name"], run["status"]) for run in runs] == [
        ("unchecked", "valid"), ("wrong", "failed"), ("throws", "failed"), ("folded", "valid")]
    assert runs[1]["metrics"] == runs[2]["metrics"] == {}
    assert "check" in runs[1]["notes"][0] and "boom" in runs[2]["notes"][0]
    assert [word for word, _ in said] == ["setup", "teardown"] * 3


@pytest.mark.parametrize("case", ["sampled", "unchecked"])
def test_hooks_enclose_exactly_the_reported_iterations(case):
    [run], _, said = run_cases(case, HOOKS="1")
    count = run["metrics"]["iterations"]
    assert said[1:-1] == [("before", count), ("after", count), ("between", count)]


def test_reset_gives_each_iteration_fresh_input():
    [run], _, _ = run_cases("fresh_input", "--time-limit=0.2")
    assert run["status"] == "valid" and run["metrics"]["iterations"] > 1


def test_a_payload_can_set_its_work():
    [run], _, _ = run_cases("varying_work")
    seconds = run["metrics"]["real_time_ns"] * 1e-9
    assert run["metrics"]["items_per_second"] * seconds == pytest.approx(5)
    assert run["metrics"]["bytes_per_second"] * seconds == pytest.approx(100)


def test_a_folded_body_is_noted_and_work_on_the_state_is_not_folded():
    folded, real = run_cases("folded|not_folded", "--time-limit=0.5")[0]
    assert "empty loop" in " ".join(folded["notes"])
    assert "empty loop" not in " ".join(real["notes"])


@pytest.mark.parametrize("case", ["sleeps", "sleeps_with_reset"])
def test_waiting_is_real_time_and_not_cpu_time(case):
    [run], _, _ = run_cases(case)
    assert run["metrics"]["real_time_ns"] >= 1e6
    assert run["metrics"]["cpu_time_ns"] < run["metrics"]["real_time_ns"] / 2


def test_a_slow_reset_is_untimed_and_counts_towards_the_time_limit():
    [run], _, _ = run_cases("sleeping_reset", "--time-limit=0.2")
    assert run["metrics"]["iterations"] <= 200
    assert run["metrics"]["real_time_ns"] < 0.5e6


@pytest.mark.parametrize("steps, error", [
    (".payload([] {}).skip_check()", None),
    (".payload([] {})", "needs a check(), or an explicit skip_check()"),
    (".skip_check()", "needs a payload()"),
    (".payload([] {}).check([] {})", "must return whether all is right"),
])
def test_a_case_without_a_check_does_not_compile(steps, error):
    source = f"""#include <weir/bench.hpp>
        void add(weir::Suite& suite) {{ suite.add(weir::bench("x"){steps}); }}"""
    done = subprocess.run(["g++", "-std=c++20", "-fsyntax-only", f"-I{ROOT}/include", "-xc++", "-"],
                          input=source, capture_output=True, text=True)
    assert done.returncode == (1 if error else 0)
    assert (error or "") in done.stderr
