"""What a suite prints and saves, and what reports and sweeps make of that."""

import csv
import html
import io
import json
import os
import re
import shlex
import socket
import statistics
import subprocess

import pytest

from harness import parse_document, weir
from sanitisers import counts_heap
from suites import FIXTURE, launch_options, names, runs, strict_json, suite

THRICE = ["--benchmark_repetitions=3", "--benchmark_min_time=1000x"]
AGGREGATES = ["a_mean", "a_median", "a_stddev", "a_cv"]


def test_the_console_leads_with_the_time_and_report_shows_the_same(tmp_path):
    done = suite("a", "seven", "wrong", "--benchmark_repetitions=2", "--out", tmp_path / "r.json")
    assert re.match(r"a +[\d.]+ [nµm]s ±\S+.* items/s .*B/s\n  sampled .*,\s+until", done.stdout)
    assert re.search(r"7 iterations in [^,]*, one process, as asked", done.stdout)
    assert re.search(r"^wrong +FAILED\n  Its check failed", done.stdout, re.M)
    assert done.stdout.count("mean of 2 repetitions") == 2
    assert done.stdout.count("another process can differ by more") == 1
    assert weir("report", tmp_path / "r.json").stdout == done.stdout


def test_the_document_says_where_and_how():
    arguments = ["a", "--json", "--benchmark_context=commit=abc,note=x=y"]
    document = parse_document(suite(*arguments).stdout)
    assert document["environment"]["host_name"] == socket.gethostname()
    assert document["environment"]["context"] == {"commit": "abc", "note": "x=y"}
    assert document["runs"][0]["command"] == [FIXTURE, *arguments]


def commands_on_the_page(*inputs, cwd):
    assert weir("report", *inputs, "--out", "page.md", cwd=cwd).returncode == 0
    lines = (cwd / "page.md").read_text().splitlines()
    return [shlex.split(line) for line in lines if line.startswith(FIXTURE)]


def test_each_function_has_the_command_that_measures_it_alone(tmp_path):
    cases = ["f(x)+1", "f(x)+10", "g #2"]
    suite(*cases[:2], "--benchmark_filter", "[fg]", "--out=r.json", "--benchmark_min_time", "9x",
          "--benchmark_format=csv", "--", cases[2], cwd=tmp_path)
    saved = (tmp_path / "r.json").read_bytes()
    commands = commands_on_the_page("r.json", cwd=tmp_path)
    for case, (program, *arguments) in zip(cases, commands, strict=True):
        (run,) = runs(*arguments, cwd=tmp_path)
        assert (program, run["name"], run["metrics"]["iterations"]) == (FIXTURE, case, 9)
    assert (tmp_path / "r.json").read_bytes() == saved


def test_a_function_in_a_sweep_has_its_own_command(tmp_path):
    (tmp_path / "plan.toml").write_text(
        f'[s]\nprogram = ["{FIXTURE}", "--json", "--benchmark_min_time=9x", "a", "b/{{n}}"]\n'
        'n = [1, 2]\nrepeats = 1')
    assert weir("sweep", "plan.toml", "--dir", "d", cwd=tmp_path).returncode == 0
    measured = [names(runs(*words[1:])) for words in commands_on_the_page("d", cwd=tmp_path)]
    assert sorted(measured) == [["a"], ["a"], ["b/1"], ["b/2"]]


def test_a_run_names_the_build_of_its_program():
    notes = subprocess.check_output(["readelf", "--notes", FIXTURE], text=True)
    assert runs("a")[0]["program_id"] == re.search(r"Build ID: (\w+)", notes)[1]


def test_anonymous_covers_both_formats(tmp_path):
    done = suite("a", "--json", "--anonymous", "--benchmark_out", tmp_path / "g.json")
    assert parse_document(done.stdout)["environment"]["host_name"] == "host-1"
    assert strict_json((tmp_path / "g.json").read_text())["context"]["host_name"] == "host-1"


def test_google_json_agrees_with_the_document(tmp_path):
    flags = ["--benchmark_format=json", "--benchmark_time_unit=us", "--benchmark_context=k=v"]
    done = suite("a", "segv", *THRICE, *flags, "--out", tmp_path / "r.json")
    google = strict_json(done.stdout)
    assert {"date", "num_cpus", "mhz_per_cpu", "caches", "load_avg", "k"} <= set(google["context"])
    assert re.fullmatch(r"[-\d]{10}T[:\d]{8}[-+]\d\d:\d\d", google["context"]["date"])
    assert names(google["benchmarks"]) == ["a"] * 3 + AGGREGATES + ["segv"]

    *repetitions, mean, median, deviation, variation, crash = google["benchmarks"]
    own = parse_document((tmp_path / "r.json").read_text())["runs"][:3]
    times = [run["metrics"]["real_time_ns"] / 1000 for run in own]
    assert [row["real_time"] for row in repetitions] == pytest.approx(times)
    for index, row in enumerate(repetitions):
        assert (row["repetition_index"], row["iterations"], row["time_unit"]) == (index, 1000, "us")
        assert row["items_per_second"] == pytest.approx(50e6 / row["real_time"])
    assert mean["real_time"] == pytest.approx(statistics.mean(times))
    assert median["real_time"] == pytest.approx(statistics.median(times))
    assert deviation["real_time"] == pytest.approx(statistics.stdev(times))
    assert variation["real_time"] == pytest.approx(deviation["real_time"] / mean["real_time"])
    assert (variation["aggregate_unit"], variation["iterations"]) == ("percentage", 3)
    assert crash["error_occurred"] and "SIGSEGV" in crash["error_message"]
    assert crash["family_index"] == 1
    assert "segv failed" in done.stderr


@pytest.mark.parametrize("which, in_file", [("report", []), ("display", ["a"] * 3)])
def test_aggregates_only(which, in_file, tmp_path):
    flags = [f"--benchmark_{which}_aggregates_only", "--benchmark_out", tmp_path / "g.json"]
    done = suite("a", *THRICE, *flags, "--benchmark_format=json")
    assert names(strict_json(done.stdout)["benchmarks"]) == AGGREGATES
    filed = strict_json((tmp_path / "g.json").read_text())["benchmarks"]
    assert names(filed) == in_file + AGGREGATES
    assert "sampled" not in suite("a", *THRICE, *flags).stdout


def test_googles_table_in_a_file(tmp_path):
    flags = ["--benchmark_out", tmp_path / "table", "--benchmark_out_format=console"]
    suite("a", "wrong", *THRICE, *flags)
    table = (tmp_path / "table").read_text()
    heading = "Benchmark                  Time             CPU   Iterations UserCounters..."
    assert heading in table.splitlines()
    assert len(re.findall(r"^a +[\d.]+ ns +[\d.]+ ns +1000 .*per_second=\S+/s", table, re.M)) == 3
    assert re.search(r"^a_cv +[\d.]+ % +[\d.]+ % +3 ", table, re.M)
    assert re.search(r"^wrong +ERROR OCCURRED: 'Its check failed.'$", table, re.M)


def test_names_stay_text():
    name = '=1+1,"q"\n\x1b[2J'
    rows = list(csv.DictReader(io.StringIO(suite(name, "wrong", "--benchmark_format=csv").stdout)))
    assert names(rows) == ["'" + name.replace("\x1b", "?"), "wrong"]
    assert float(rows[0]["real_time"]) > 0 and rows[0]["time_unit"] == "ns"
    assert (rows[1]["real_time"], rows[1]["error_occurred"]) == ("", "true")
    assert names(strict_json(suite(name, "--benchmark_format=json").stdout)["benchmarks"]) == [name]
    for flags in ([], ["--benchmark_list_tests"]):
        assert suite(name, *flags).stdout.startswith('=1+1,"q" ?[2J')


def test_a_name_that_is_not_utf8_survives_a_crash():
    done = suite("\udcff", "segv", "--json")
    assert names(parse_document(done.stdout)["runs"]) == ["\ufffd", "segv"]


def test_colour_only_when_asked_or_on_a_terminal():
    assert "\x1b" not in suite("a").stdout
    assert "\x1b[" in suite("a", "--benchmark_color=true").stdout


def test_a_file_that_cannot_be_written_loses_nothing_else(tmp_path):
    done = suite("a", "--out=/dev/full", "--benchmark_out", tmp_path / "g.json")
    assert done.returncode == 3
    assert "No space left" in done.stderr
    assert names(strict_json((tmp_path / "g.json").read_text())["benchmarks"]) == ["a"]


@counts_heap
def test_one_new_is_one_allocation_on_the_console():
    assert re.search(r"\b1 allocation ±0%,\s+24 B allocated", suite("allocates").stdout)


def test_a_report_shows_the_distribution(tmp_path):
    document = parse_document(suite("a", "--json").stdout)
    (run,) = document["runs"]
    run["samples"]["real_time_ns"] = [100] * 15 + [200] * 5
    run["metrics"].update(real_time_ns=125, real_time_low_ns=120, real_time_high_ns=130)
    (tmp_path / "r.json").write_text(json.dumps(document))
    assert weir("report", "r.json", "--out=r.md", "--out=r.html", cwd=tmp_path).returncode == 0

    markdown = (tmp_path / "r.md").read_text()
    assert "| a | 125 ns ±4.0% |" in markdown and "real_time_low_ns" not in markdown
    assert "| a | 100 ns | 100 ns | 100 ns | 200 ns | 200 ns | █▁▁▁▁▁▁▁▁▁▁▄ | 20 |" in markdown
    (chart,) = re.findall('data-chart="([^"]*)"', (tmp_path / "r.html").read_text())
    (line,) = json.loads(html.unescape(chart))["series"]
    assert [point["y"] for point in line["points"]] == [0] * 15 + [100] * 4


@pytest.mark.parametrize("flag", ["--json", "--benchmark_format=json"])
def test_a_suite_is_a_cell_of_a_sweep(flag, tmp_path):
    program = json.dumps([FIXTURE, flag, "--benchmark_min_time=1000x", "a", "{other}"])
    plan = f'repeats = 2\n[mine]\nprogram = {program}\nother = ["b", "wrong"]\n'
    (tmp_path / "plan.toml").write_text(plan)
    weir("sweep", "plan.toml", "--dir=results", cwd=tmp_path)
    found = parse_document((tmp_path / "results" / "result.json").read_text())["runs"]
    cases = sorted((run["kind"], run["name"].split("/")[-1], run["status"]) for run in found)
    statuses = [("a", "valid")] * 4 + [("b", "valid")] * 2 + [("wrong", "failed")] * 2
    assert cases == [("micro", *status) for status in statuses]
    if flag == "--json":
        assert all(run["samples"]["real_time_ns"] for run in found if run["status"] == "valid")


def test_finished_runs_are_saved_when_the_console_cannot_be_written(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as unread, open("/dev/full", "w") as full:
        for stdout in (unread, full):
            command = [FIXTURE, "a", "b", "--out", tmp_path / "r.json"]
            assert subprocess.run(command, stdout=stdout, **launch_options()).returncode == 3
            assert names(parse_document((tmp_path / "r.json").read_text())["runs"]) == ["a", "b"]
            (tmp_path / "r.json").unlink()
