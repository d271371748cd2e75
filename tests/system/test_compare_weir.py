"""`weir compare` on suites that are built on Weir, and alternatives inside one suite.

A busy machine can leave any case inconclusive, so the changes are large and the thresholds wide.
"""

import subprocess
from pathlib import Path

import pytest
from harness import (BUILD, ROOT, SANITISERS, Background, alone, parse_document, wait_until,
                     weir)
from test_compare import ON_WEIR, build, compare, verdicts  # noqa: F401

NATIVE = BUILD / "tests" / "weir_cases"
WIDE = ("--threshold", "30%", "--max-time", 8)


@pytest.fixture
def sides(build):  # noqa: F811
    return lambda change, program=NATIVE: (build("none", program), build(change, program))


@pytest.fixture
def trace(tmp_path, monkeypatch):
    """Reads what the suite has noted: its change, process, core and event."""
    path = tmp_path / "trace"
    path.touch()
    monkeypatch.setenv("TRACE", str(path))
    return lambda: [line.split() for line in path.read_text().splitlines()]


def test_work_waiting_and_allocations_count_and_a_reset_does_not(sides):
    runs = compare(*sides("more"), "--filter=-traced|fragile", *WIDE, status=1)
    assert verdicts(runs) == {"plain": "slower", "double": "same", "allocates": "slower",
                              "naps": "slower", "reset": "same"}
    assert runs["naps"]["basis"] == "real_time_ns"
    if "thread" not in SANITISERS:  # It does not report every allocation.
        counts = runs["allocates"]["metrics"]
        assert (counts["old_allocations"], counts["new_allocations"]) == (1, 2)


@pytest.mark.skipif("thread" in SANITISERS, reason="it does not report every allocation")
def test_a_gate_can_hold_allocations(sides, monkeypatch):
    monkeypatch.setenv("THRIFTY", "1")
    chosen = *sides("more"), "--filter", "plain|allocates|thrifty", "--max-time", 0.2
    runs = compare(*chosen, "--metric", "allocations", status=1)
    assert verdicts(runs) == {"plain": "same", "allocates": "slower", "thrifty": "slower"}
    assert runs["allocates"]["metrics"]["ratio"] == 2 and "ratio" not in runs["thrifty"]["metrics"]
    done = weir("compare", *sides("more"), "--filter", "plain", "--max-time", 0.2, "--metric",
                "allocations_per_iteration", "--metric", "cpu_time_ns")
    assert done.returncode == 1 and "Worse in CPU time (plain " in done.stdout.splitlines()[0]
    assert "1 the same" in done.stdout.splitlines()[0]


@pytest.mark.skipif("address" in SANITISERS, reason="its turns there are of two calls")
@alone
def test_fresh_processes_take_balanced_turns_on_one_core(sides, trace):
    [run] = compare(*sides("other"), "--filter", "traced", "--all", *WIDE, status=0).values()
    events = trace()[18:]  # The first pair only sizes the case up.
    pairs = [events[at:at + 18] for at in range(0, len(events), 18)]
    assert len(pairs) == run["metrics"]["pairs"] >= 3
    assert len({process for _, process, _, _ in events}) == 2 * len(pairs)
    leaders = []
    for pair in pairs:
        assert [event for *_, event in pair] == ["setup"] * 2 + ["call"] * 16
        leaders.append(pair[2][0])
        assert "".join("BA"[side == leaders[-1]] for side, *_ in pair[2:]) == "ABBA" * 4
        assert len({core for _, _, core, _ in pair[2:]}) == 1
    assert all(one != other for one, other in zip(leaders, leaders[1:]))


@pytest.mark.parametrize("microseconds", [0, 35_000])
def test_a_settled_case_still_fills_what_a_later_one_uses(sides, trace, monkeypatch, microseconds):
    monkeypatch.setenv("FILLING", str(microseconds))
    runs = compare(*sides("more"), "--filter", "fill|probe", "--threshold", "0%", "--max-time", 2,
                   "--all", status=1)
    tables = [table for *_, table in trace()]
    assert runs["fill"]["verdict"] == "slower" and tables[-1] == "4000"
    # One pair of processes shows that a costly case is needed, and does not count.
    assert tables.count("0") <= 2


def is_running(process):
    return Path(f"/proc/{process}").exists()


@pytest.mark.parametrize("change, status, words", [
    ("wrong", 1, "check failed"), ("crash", 3, "Segmentation fault"),
    ("quit", 3, "status 0"), ("hang", 3, "timed out")])
@pytest.mark.usefixtures("may_crash")
def test_a_case_that_goes_wrong_fails_alone(sides, trace, change, status, words):
    runs = compare(*sides(change), "--filter", "plain|fragile|double", *WIDE,
                   "--timeout", 2 if change == "hang" else 60, status=status)
    assert verdicts(runs) == {"plain": "same", "fragile": None, "double": "same"}
    [note] = runs["fragile"]["notes"]
    assert runs["fragile"]["status"] == "failed" and note.startswith("New: ") and words in note
    assert len(trace()) == (4 if change == "hang" else 0)  # Under the tracer, and in a pair.
    assert not any(is_running(process) for _, process, _, _ in trace())


def test_no_process_outlives_a_comparison_that_is_killed(sides, trace):
    with Background("compare", *sides("hang"), "--filter", "fragile"):
        wait_until(lambda: len(trace()) == 2, "the case hangs")
    wait_until(lambda: not any(is_running(process) for _, process, _, _ in trace()), "they end")


def test_threads_manual_time_and_odd_cases_of_the_google_front(sides):
    runs = compare(*sides("triple", ON_WEIR), "--filter", "^odd|^team", *WIDE, status=1)
    assert runs.pop("odd/twin")["verdict"] == "same"
    assert "odd/twin #2" in runs and set(verdicts(runs).values()) == {"slower"}
    runs = compare(*sides("more", ON_WEIR), "--filter", "^delegating|^manual", "--threshold",
                   "20%", "--max-time", 8, status=1)
    assert [(run["verdict"], run["basis"]) for run in runs.values()] == [
        ("slower", "real_time_ns")] * 2
    assert runs["manual/manual_time"]["metrics"]["ratio"] == pytest.approx(1.25)


def test_a_cost_in_every_thousandth_iteration_is_caught(sides):
    [run] = compare(*sides("flush", ON_WEIR), "--filter", "seldom", "--max-time", 2,
                    status=1).values()
    assert run["status"] == "valid"


def test_c_and_lua_suites(tmp_path, monkeypatch, exits_early):
    monkeypatch.setenv("LUA_PATH", f"{BUILD}/share/lua/5.1/?.lua")
    lua = tmp_path / "plain.lua"
    lua.write_text((ROOT / "examples" / "primes.lua").read_text().partition("\n")[2])
    for program in lua, BUILD / "examples" / "checksum":
        runs = compare(program, program, "--threshold", "60%", "--max-time", 0.3, status=0)
        assert len(runs) > 1
        assert all(run["metrics"]["pairs"] >= 3 for run in runs.values())


def test_a_lua_suite_that_cannot_load_weir_says_so(tmp_path, monkeypatch):
    monkeypatch.setenv("LUA_PATH", ";".join(f"{tmp_path}/{n}/?.lua" for n in range(20)))
    lua = tmp_path / "plain.lua"
    lua.write_text("require('weir.bench')\n")
    done = weir("compare", lua, lua)
    assert done.returncode == 3 and "module 'weir.bench' not found" in done.stderr
    assert "?no file" not in done.stderr


def alternatives(*arguments):
    command = [NATIVE, *arguments, "--time-limit=30ms", "--compare-threshold=30%"]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def test_alternatives_are_judged_after_the_cases():
    done = alternatives("plain", "double", "--benchmark_filter=plain|double", "--json")
    assert done.returncode == 0, done.stderr
    *cases, run = parse_document(done.stdout)["runs"]
    assert [case["kind"] for case in cases] == ["micro"] * 2
    assert (run["name"], run["verdict"]) == ("double vs plain", "slower")
    shown = alternatives("double", "plain", "--benchmark_filter=plain|double").stdout
    assert "plain vs double" in shown and "faster" in shown


def test_alternatives_that_are_filtered_out_are_left_and_unknown_ones_refused():
    done = alternatives("plain", "double", "--benchmark_filter=plain")
    assert done.returncode == 0 and " vs " not in done.stdout
    done = alternatives("plain", "triple")
    assert done.returncode == 2 and '"triple"' in done.stderr and done.stdout == ""
