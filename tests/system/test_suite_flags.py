"""What a suite makes of its command line and environment."""

import re

import pytest

from harness import ROOT, parse_document, weir
from suites import FIXTURE, names, outcomes, runs, suite

CASES = ["sort/8", "sort/64", "find/8"]


def listed(*arguments, **options):
    done = suite("--benchmark_list_tests", *CASES, *arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.parametrize(
    "pattern, expected",
    [
        ("sort", CASES[:2]),
        ("-sort", ["find/8"]),
        ("all", CASES),
        ("", CASES),
        ("^(find|sort)/[0-9]{1}$", ["sort/8", "find/8"]),
    ],
)
def test_filter_in_each_spelling(pattern, expected):
    assert listed(f"--benchmark_filter={pattern}") == expected
    assert listed("--benchmark_filter", pattern) == expected
    assert listed(variables={"BENCHMARK_FILTER": pattern}) == expected


def test_a_generated_list_of_thousands_of_names_is_a_filter():
    others = [f"sort/case_{number}" for number in range(6000)]
    assert listed("--benchmark_filter", "^(" + "|".join([*others, "sort/64"]) + ")$") == ["sort/64"]


@pytest.mark.parametrize("pattern, complaint", [
    ("((a{255}){255}){255}", "is too costly"),
    ("(" * 30000 + ")" * 30000, "has brackets over 50 deep"),
    (r"(.*)*(.*)*\1\2x", "has a back-reference"),
], ids=["repeats", "brackets", "back-references"])
def test_a_costly_filter_is_refused_wherever_one_is_taken(pattern, complaint):
    for done in (suite("a", "--benchmark_filter", pattern),
                 suite("a", variables={"BENCHMARK_FILTER": pattern}),
                 weir("compare", FIXTURE, FIXTURE, "--filter", pattern)):
        assert (done.returncode, done.stdout) == (2, "")
        assert complaint in done.stderr and len(done.stderr) < 300


@pytest.mark.parametrize("own, flag, complaint", [
    ("--threshold 0.5", "--compare-threshold 0.5", "write 0.5% or 50%"),
    ("--max-time soon", "--compare-max-time soon", "is not a time"),
    ("--out --json", "--out --json", "--out needs a value"),
    ("--out --jsno", "--out --jsno", "--out needs a value"),
    ("--json=a.json", "--json=a.json", "takes no value"),
    ("--jsno", "--jsno", "unknown flag"),
])
def test_a_suite_and_the_command_refuse_alike(own, flag, complaint, tmp_path):
    command = weir("compare", "old", "new", *own.split(), cwd=tmp_path)
    done = suite("a", *flag.split(), cwd=tmp_path)
    assert done.returncode == command.returncode == 2 and complaint in command.stderr
    assert done.stderr.replace("--compare-", "--") == command.stderr
    assert not list(tmp_path.iterdir())


def test_a_list_adds_to_its_variable():
    done = suite("a", "--json", "--benchmark_context=b=2", "--benchmark_context=c=3",
                 variables={"BENCHMARK_CONTEXT": "a=1"})
    assert parse_document(done.stdout)["environment"]["context"] == {"a": "1", "b": "2", "c": "3"}


def test_a_flag_beats_its_variable():
    assert listed("--benchmark_filter=find", variables={"BENCHMARK_FILTER": "sort"}) == ["find/8"]


def test_a_filter_that_matches_nothing_fails_and_keeps_the_old_file(tmp_path):
    (tmp_path / "old.json").write_text("old")
    done = suite("a", "--benchmark_filter=b", "--out", tmp_path / "old.json", "--force")
    assert done.returncode == 1
    assert 'no case matches the filter "b"' in done.stderr
    assert (tmp_path / "old.json").read_text() == "old"


def test_the_program_keeps_its_positional_arguments():
    words = "@arguments --benchmark_dry_run a --v 0 -5 --anonymous=no b -- --json".split()
    seen = re.findall("^argument (.*)", suite(*words).stdout, re.M)
    assert seen == ["@arguments", "a", "-5", "b", "--json"]


def test_a_count_is_obeyed_and_a_cases_own_beats_it():
    found = runs("a", "seven", "--benchmark_min_time=100x")
    assert [run["metrics"]["iterations"] for run in found] == [100, 7]


@pytest.mark.parametrize("time", ["0.02", "0.02s"])
def test_min_time(time):
    (run,) = runs("a", "--benchmark_min_time", time)
    assert run["stopped_by"] in ("min_time", "time_limit")
    if run["stopped_by"] == "min_time":
        assert run["metrics"]["iterations"] * run["metrics"]["real_time_ns"] >= 0.0199e9


def test_the_time_limit_ends_what_cannot_be_precise():
    (run,) = runs("naps", "--precision=0.0001%", "--time-limit=0.1")
    assert run["stopped_by"] == "time_limit"


def test_a_dry_run_is_one_iteration_of_each():
    found = runs("a", "seven", "--benchmark_dry_run", "--benchmark_repetitions=3")
    assert [run["metrics"]["iterations"] for run in found] == [1, 1]


def test_repetitions_in_order_and_interleaved():
    flags = ["a", "b", "--benchmark_repetitions=20", "--benchmark_min_time=1x"]
    in_order = [(name, repeat) for name in "ab" for repeat in range(20)]
    assert [(run["name"], run["repeat"]) for run in runs(*flags)] == in_order
    mixed = runs(*flags, "--benchmark_enable_random_interleaving=true")
    assert sorted((run["name"], run["repeat"]) for run in mixed) == in_order
    assert names(mixed) != sorted(names(mixed))


def test_a_failed_check_fails_the_suite():
    assert outcomes(runs("wrong", "a", status=1)) == [("wrong", "failed"), ("a", "valid")]


@pytest.mark.parametrize(
    "arguments, complaint",
    [
        ("--benchmark_filtre=a", 'unknown flag "--benchmark_filtre"'),
        ("-x", 'unknown flag "-x"'),
        ("--out", "--out needs a value"),
        ("--out --json", "--out needs a value"),
        ("--out=", "--out: it is empty"),
        ("--out /missing/a.json", "cannot write"),
        ("--benchmark_out=.", "cannot write"),
        ("--out a.json --benchmark_out=./a.json", "both name"),
        ("--benchmark_filter=(", "is no regular expression"),
        ("--benchmark_min_time=0x", "at least 1"),
        ("--benchmark_min_time=-1", "is not a time"),
        ("--benchmark_min_time=nan", "is not a time"),
        ("--benchmark_repetitions=0", "at least 1"),
        ("--benchmark_repetitions=1e12", "over 1,000,000 runs"),
        ("--benchmark_format=xml", "not one of console, json, csv"),
        ("--benchmark_time_unit=h", "not one of ns, us, ms, s"),
        ("--benchmark_context=a", "is not KEY=VALUE"),
        ("--precision=5", "below 100%"),
        ("--counters=cyclez", "cyclez"),
        ("zero", '"zero" needs at least 1 iteration'),
        ("negative", '"negative" has a min_time that is negative'),
        ("both", '"both" has both iterations and min_time'),
        ("prints", '"prints" is there twice'),
    ],
)
def test_bad_input_is_refused_before_any_case_runs(arguments, complaint, tmp_path):
    done = suite("prints", *arguments.split(), cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.count(complaint) == 1
    assert not list(tmp_path.iterdir())


def test_a_bad_variable_is_named():
    done = suite("a", variables={"BENCHMARK_REPETITIONS": "many"})
    assert done.returncode == 2
    assert "BENCHMARK_REPETITIONS" in done.stderr


def test_the_manual_has_every_flag_of_the_help():
    done = suite("segv", "--help")
    flags = re.findall(r"^  (--\S+)", done.stdout, re.M)
    assert done.returncode == 0 and len(flags) > 20
    manual = (ROOT / "docs" / "suite-flags.md").read_text()
    assert [flag for flag in flags if f"`{flag}" not in manual] == []
