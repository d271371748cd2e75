"""Suites written for Google Benchmark, linked with Weir. They are in tests/gbench/."""

import json
import os
import re
import resource
import subprocess

import pytest
from harness import BUILD, ROOT, SANITISERS, alone, parse_document
from sanitisers import counts_heap, skip_sanitised

BEHAVIOURS = BUILD / "tests" / "gbench" / "google_behaviours"
REGISTRATIONS = BUILD / "tests" / "gbench" / "google_registrations"
SOURCE = ROOT / "tests" / "gbench" / "registrations.cpp"
HEADERS = f"-I{ROOT / 'include' / 'weir-benchmark'}"
# A busy machine never reaches the precision, and these tests do not need it.
BRIEFLY = "--weir_time_limit=0.2s"


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def output_of(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def runs(pattern, *flags, **options):
    text = output_of(BEHAVIOURS, f"--benchmark_filter=^{pattern}", "--weir_json", *flags, **options)
    return parse_document(text)["runs"]


def strict_rows(text):
    return json.loads(text, parse_constant=pytest.fail)["benchmarks"]


def rows(pattern, *flags):
    return strict_rows(output_of(BEHAVIOURS, f"--benchmark_filter=^{pattern}",
                                 "--benchmark_format=json", *flags))


def notes(one):
    return " ".join(one["notes"])


def test_cases_have_the_names_that_google_benchmark_gives(tmp_path):
    peer = tmp_path / "peer"
    output_of("g++", "-std=c++14", "-w", SOURCE, "-o", peer, "-lbenchmark_main", "-lbenchmark",
              "-pthread")

    def names(program):
        listed = output_of(program, "--benchmark_list_tests=true").splitlines()
        # ThreadPerCpu() leaves out the cores that this process may not use.
        return [re.sub(r"(?<=process_time/real_time/threads:)\d+", "", name) for name in listed
                if "Newer" not in name]

    assert len(names(peer)) > 100
    assert names(REGISTRATIONS) == names(peer)


def test_newer_macros_name_their_cases():
    assert output_of(REGISTRATIONS, "--benchmark_list_tests",
                     "--benchmark_filter=Newer").splitlines() == [
        "Newer<int>/Method/1", "Newer<std::pair<int, char>>/Method", "given<int>/Newer",
        "given<int,char>/Newer"]


def test_every_kind_of_registration_runs():
    found = strict_rows(output_of(REGISTRATIONS, "--benchmark_format=json",
                                  env={**os.environ, "BENCHMARK_MIN_TIME": "5x"}))
    listed = output_of(REGISTRATIONS, "--benchmark_list_tests").splitlines()
    assert {row["name"] for row in found if row["run_type"] == "iteration"} == set(listed)
    labels = {row["name"]: row["label"] for row in found if "label" in row}
    assert (labels["given/seven"], labels["arguments/3"]) == ("rows:7", "rows:8")


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_the_header_is_clean_in_strict_builds(compiler):
    strict = [compiler, HEADERS, "-fno-exceptions", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow",
              "-Wconversion", "-Wold-style-cast", "-Werror"]
    output_of(*strict, "-std=c++14", "-fsyntax-only", SOURCE)
    output_of(*strict, "-std=c++11", "-fsyntax-only", SOURCE.with_name("own_program.cpp"))
    output_of(*strict, "-std=c++17", "-O2", "-c", "-o", os.devnull, "-DWEIR_BENCHMARK_LEAN",
              ROOT / "examples" / "google_style.cpp")


def test_counts_are_true_in_every_kind_of_loop():
    found = runs("(range_for|keep_running|own_threads)", BRIEFLY)
    assert len(found) == 13
    for one in found:
        metrics, parameters = one["metrics"], one["parameters"]
        threads, batch = parameters.get("threads", 1), parameters.get("arg0", 1)
        each = metrics["most"] / threads
        assert metrics["ran"] == metrics["said"] == metrics["iterations"], one["name"]
        assert metrics["ran"] == threads * -(-each // batch) * batch, one["name"]
        if "iterations:12345" in one["name"]:
            assert each == 12345
    assert len(found[0]["samples"]["real_time_ns"]) >= 5


def test_a_loop_of_one_batch_has_an_interval_only_over_processes(may_start_again):
    assert "real_time_low_ns" not in runs("one_batch", "--weir_processes=3")[0]["absent"]
    [one] = runs("one_batch", "--weir_processes=1")
    assert one["stopped_by"] == "one_batch"
    assert "real_time_low_ns" in one["absent"]


def test_the_cost_of_pausing_a_short_body_is_removed_or_admitted():
    [one] = runs("paused_2ns", BRIEFLY)
    assert re.search("too short to resolve|That was taken out", notes(one))


def test_paused_set_up_counts_towards_the_time_limit_and_not_the_time():
    # To reach even 0.1 s of its timed part would take hours.
    [one] = runs("paused_setup", "--weir_time_limit=0.5s")
    assert one["metrics"]["iterations"] <= 500
    assert one["metrics"]["real_time_ns"] < 1e6


def test_a_pause_lasts_from_one_sample_into_the_next():
    [one] = runs("paused_across")
    assert min(one["samples"]["real_time_ns"][1:]) < 5e6


@alone  # Other work makes a loop uneven, and that a watch longer.
def test_a_slow_set_up_runs_only_as_often_as_the_watch_needs():
    [one] = runs("slow_setup")
    assert one["metrics"]["setups"] <= 8  # Two, and a few more if it was disturbed.
    assert (one["processes"], one["interval_covers"]) == (1, "this process")
    assert one["metrics"]["watched_seconds"] > 0.1


def test_a_warm_up_longer_than_the_measurement_is_obeyed():
    [one] = runs("warmed_up")
    assert one["metrics"]["earlier_seconds"] > 0.05


@skip_sanitised("its checks keep the body from folding")
def test_a_folded_body_gets_a_note():
    [one] = runs("folded", BRIEFLY)
    assert re.search("no more than an empty loop|too short to resolve", notes(one))


def test_do_not_optimize_copies_and_changes_nothing():
    def small_stack():
        resource.setrlimit(resource.RLIMIT_STACK, (2 << 20, 2 << 20))

    found = runs("(large_array|values_survive)", BRIEFLY, preexec_fn=small_stack)
    assert [one["status"] for one in found] == ["valid", "valid"]


@pytest.mark.parametrize("threads", [1, 10])
def test_counters_add_up_over_threads(threads):
    [row] = rows(f"one_item.*threads:{threads}$")
    expected = {"iterations": 100 * threads, "real_time": 1e6, "items_per_second": 1000 * threads,
                "sum": 3 * threads, "mean": 3, "each": 2, "seconds": 1e-3 / threads,
                "total": 100 * threads * threads, "threads": threads}
    assert {key: row[key] for key in expected} == pytest.approx(expected)
    assert row["label"] == "a label"


def test_a_counter_does_not_replace_one_of_weirs_figures():
    metrics = runs("one_item")[0]["metrics"]
    assert (metrics["iterations"], metrics["user_iterations"]) == (100, 5)


def test_the_rate_of_ten_threads_is_for_all_of_them():
    [row] = rows("sleepers")
    assert row["real_time"] >= 2e6 > row["cpu_time"]
    assert row["items_per_second"] == pytest.approx(10 / row["real_time"] * 1e9)


def test_threads_are_counted_when_asked():
    [unasked] = runs("faulting")
    assert "--weir_counters" in unasked["absent"]["page_faults_per_iteration"]
    [asked] = runs("faulting", "--benchmark_perf_counters=minor-faults")
    faults = asked["metrics"]["page_faults_per_iteration"]
    assert faults == pytest.approx(2, abs=0.2) or (SANITISERS and faults > 2)
    if "minor_faults_per_iteration" not in asked["absent"]:
        assert asked["metrics"]["minor_faults_per_iteration"] == pytest.approx(faults, rel=0.2)
    assert "allocations_per_iteration" in asked["absent"]


def test_threads_may_wait_for_each_others_work():
    assert rows("handover", "--weir_timeout=20s")[0]["iterations"] == 2000


def test_manual_time_may_be_given_after_the_loop():
    assert rows("timed_afterwards")[0]["real_time"] == pytest.approx(2000)


def test_complexity_finds_the_curve():
    *_, big_o, rms = rows("square")
    assert big_o["name"] == "square/iterations:10/manual_time_BigO"
    assert (big_o["big_o"], big_o["real_coefficient"]) == ("N^2", pytest.approx(3))
    assert rms["aggregate_name"] == "RMS"


def test_repetitions_get_their_statistics():
    times = {row["aggregate_name"]: row["real_time"] for row in rows("repeated")[3:]}
    assert times == pytest.approx({"mean": 2, "median": 2, "stddev": 1, "cv": 0.5, "max": 3})


def test_setup_and_teardown_run_once_around_all_threads():
    assert [row["open"] for row in rows("between_steps")[:2]] == [1, 1]


def test_a_counter_that_is_not_a_number_leaves_the_json_strict():
    assert rows("not_a_number")[0]["nan"] is None
    assert "nan" in runs("not_a_number")[0]["absent"]


@counts_heap
def test_an_allocation_shows_on_the_console():
    assert "allocs_per_iter=1\n" in output_of(BEHAVIOURS, "--benchmark_filter=allocating")


@pytest.mark.parametrize("mishap, reason", [
    (0, "no device"), (1, "wrong sum"), (3, "before its loop had ended"),
    (4, "before its loop had ended"), (5, "out of cheese"), (6, "SIGABRT"),
    (7, "never calls SetIterationTime")])
def test_a_case_that_goes_wrong_fails_alone(mishap, reason):
    done = run(BEHAVIOURS, f"--benchmark_filter=^mishap/{mishap}|^allocating|^mishap/2",
               "--weir_json", "--weir_timeout=20s")
    assert done.returncode == 1
    sound, *found = parse_document(done.stdout)["runs"]
    assert sound["status"] == "valid"
    assert sum(notes(one) == "not today" for one in found) == 2
    wrong = [one for one in found if one["parameters"]["arg0"] == mishap]
    assert wrong
    for one in wrong:
        assert (one["status"], one["metrics"]) == ("failed", {})
        assert reason in notes(one)


def test_a_skip_with_a_message_is_no_failure():
    assert [row["skip_message"] for row in rows("mishap/2")] == ["not today"] * 2


@pytest.mark.parametrize("arguments, status, message", [
    ([REGISTRATIONS, "--benchmark_filter=nothing"], 1, "Failed to match"),
    ([BEHAVIOURS, "--benchmark_filter=nothing"], 1, "Failed to match"),
    ([REGISTRATIONS, "--benchmark_filtre=x"], 2, "--benchmark_filtre"),
    ([REGISTRATIONS, "--benchmark_min_time=soon"], 2, "benchmark_min_time"),
    ([BEHAVIOURS, "no_threads"], 2, "idle: it asks for 0 threads"),
    ([BEHAVIOURS, "endless"], 2, "vast: it has over a million"),
    ([BEHAVIOURS, "reporters"], 2, "--benchmark_out")])
def test_bad_input_is_named(arguments, status, message):
    done = run(*arguments)
    assert done.returncode == status
    assert message in done.stderr


def test_hooks_get_the_iterations_of_all_threads():
    done = run(BEHAVIOURS, "hooks", "--benchmark_filter=^range_for/iter")
    assert re.findall(r"^(before|after) range_for\S* (\d+)$", done.stderr, re.M) == [
        ("before", "12345"), ("after", "12345"), ("before", "37035"), ("after", "37035")]


def test_managers_watch_calls_of_their_own():
    done = run(BEHAVIOURS, "managers", "--benchmark_filter=allocating", "--benchmark_format=json")
    [row] = strict_rows(done.stdout)
    assert (row["allocs_per_iter"], row["max_bytes_used"]) == (3, 64)
    assert "net_heap_growth" not in row
    assert re.findall("profiler (on|off)", done.stderr) == ["on", "off"]


def test_a_suites_own_reporters_get_the_same_rows(tmp_path):
    path = tmp_path / "out.json"
    pattern = "(square|repeated|one_item)"
    done = run(BEHAVIOURS, "reporters", f"--benchmark_filter=^{pattern}", f"--benchmark_out={path}")
    assert "collected repeated/iterations:10/repeats:3/manual_time_max 3\n" in done.stderr
    assert re.search(r"^square/\S+_BigO +3\.00 N\^2", done.stdout, re.M)
    assert json.loads(path.read_text())["context"]["cpus"] == str(os.cpu_count())

    def steady(row):
        return {key: value for key, value in row.items()
                if not re.search("cpu|rms|weir_notes|alloc", key)}

    for theirs, ours in zip(strict_rows(path.read_text()), rows(pattern), strict=True):
        assert steady(theirs) == pytest.approx(steady(ours))
