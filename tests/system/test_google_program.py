"""What a Google Benchmark suite's own program can count on: flags, stdout and the interface."""

import csv
import io
import json
import os
import re
import shlex
import subprocess

import pytest
from harness import BUILD, ROOT, parse_document, weir
from installed import GOOGLE_EXAMPLE, build_project, unsanitised
from sanitisers import letting_crash
from suites import names, strict_json, suite

OWN_MAIN = BUILD / "tests" / "gbench" / "google_own_main"
WEIRS_MAIN = BUILD / "tests" / "gbench" / "google_weirs_main"
HEADERS = ROOT / "include" / "weir-benchmark"
CASES = ["sized/8/iterations:10", "sized/64/iterations:10"]
WAYS = ["cout", "write", "child", "printf"]
MOMENTS = ["loading", "starting", "initialised", "measuring", "ending"]


def run(*command, status=0, cwd=None, **variables):
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, cwd=cwd,
                          env={**os.environ, **letting_crash(), **variables})
    assert done.returncode == status, done.stdout + done.stderr
    return done


def in_document(text):
    return names(parse_document(text)["runs"])


def in_json(text):
    return names(strict_json(text)["benchmarks"])


def in_csv(text):
    return names(csv.DictReader(io.StringIO(text)))


def chat_of(moments):
    return {f"{moment} by {way}" for moment in moments for way in WAYS}


def rerun_words(result, folder):
    assert weir("report", result, "--out", "r.md", cwd=folder).returncode == 0
    [line] = re.findall(f"^{re.escape(str(OWN_MAIN))}.*", (folder / "r.md").read_text(), re.M)
    return shlex.split(line)[1:]


def test_a_main_of_its_own_gets_every_flag_that_is_not_googles(tmp_path):
    (tmp_path / "input.txt").write_text("mine")
    own = ["arguments", "--out=input.txt", "--force", "--timeout=250", "--precision", "double",
           "--json=x", "--quick", "--v"]
    done = run(OWN_MAIN, *own, "--weir_out", "r.json", "--benchmark_filter=/8", cwd=tmp_path)
    assert re.findall("^argument (.*)", done.stderr, re.M) == own
    assert (tmp_path / "input.txt").read_text() == "mine"
    assert in_document((tmp_path / "r.json").read_text()) == CASES[:1]


def test_a_reports_command_keeps_the_programs_flags_and_spells_weirs(tmp_path):
    run(OWN_MAIN, "--out=input.txt", "--timeout", "250", "--weir-in-process", "--weir_out=r.json",
        "--benchmark_filter=/8", cwd=tmp_path)
    assert rerun_words("r.json", tmp_path) == [
        "--out=input.txt", "--timeout", "250", f"--benchmark_filter=^{CASES[0]}$",
        "--weir_in_process"]


@pytest.mark.parametrize("flag", ["--weir_json", "--benchmark_format=json"])
def test_a_sweep_runs_it_with_its_own_flags(flag, tmp_path):
    program = json.dumps([str(OWN_MAIN), flag, "--out={n}.txt", "--benchmark_filter=/8"])
    (tmp_path / "plan.toml").write_text(f"[s]\nprogram = {program}\nn = [1]\nrepeats = 1")
    assert weir("sweep", "plan.toml", "--dir", "d", cwd=tmp_path).returncode == 0
    assert rerun_words("d", tmp_path) == ["--out=1.txt", f"--benchmark_filter=^{CASES[0]}$"]


@pytest.mark.parametrize("flag", ["--json", "--weir_json", "--weir-json"])
def test_other_suites_take_each_spelling(flag):
    assert in_document(run(WEIRS_MAIN, flag).stdout) == CASES
    assert in_document(suite("seven", flag).stdout) == ["seven"]


@pytest.mark.parametrize("words, status, message", [
    ("hang --benchmark_filter=hang --weir_timeout=0.2", 1, "raise --weir_timeout"),
    ("--weir_precision=5", 2, "--weir_precision: "),
    ("--weir_out", 2, "--weir_out needs a value"),
    ("--weir_out=foreign.json", 2, "with --weir_force"),
    ("--weir_out=a.json --benchmark_out=a.json", 2, "--weir_out and --benchmark_out"),
    ("--weir_json --benchmark_out=/dev/stdout", 2, "--weir_json and --benchmark_out"),
    ("--weir_counters=cyclez", 2, "--weir_counters takes"),
    ("--weir_perf_control=a", 2, "--weir_perf_control needs"),
    ("--weir_ot=a.json", 2, 'unknown flag "--weir_ot"'),
    ("strict --in-process", 1, "Weir's is --weir_in_process"),
    ("--help", 0, "  --weir_time_limit TIME")])
def test_messages_name_flags_that_work_there(words, status, message, tmp_path):
    (tmp_path / "foreign.json").write_text("mine")
    done = run(OWN_MAIN, *words.split(), status=status, cwd=tmp_path)
    assert message in done.stdout + done.stderr
    if "strict" not in words:
        assert not re.search(r"--(?!weir_|benchmark_|help|v\b|control)[a-z]",
                             done.stdout + done.stderr)


def test_a_suite_that_reads_no_flags_is_told_of_variables():
    done = run(OWN_MAIN, "uninitialised", status=2, WEIR_COUNTERS="cyclez")
    assert "WEIR_COUNTERS takes" in done.stderr


@pytest.mark.parametrize("in_process", ["true", "false"])
@pytest.mark.parametrize("words, read", [
    ("--weir_json", in_document),
    ("--weir_out /dev/stdout", in_document),
    ("--benchmark_format=json", in_json),
    ("--benchmark_format=csv", in_csv),
    ("--benchmark_out=/dev/stdout", in_json),
    ("table --benchmark_out=/dev/stdout --benchmark_out_format=csv", in_csv),
    ("owned --benchmark_format=json", in_json),
    ("adopted --benchmark_format=csv", in_csv),
    ("reenter --benchmark_format=json", in_json),
    ("BENCHMARK_FORMAT=json", in_json)])
def test_a_machine_format_has_stdout_to_itself(words, read, in_process):
    variables = dict([words.split("=")]) if words[0].isupper() else {}
    done = run(OWN_MAIN, *([] if variables else words.split()), CHATTY="1",
               WEIR_IN_PROCESS=in_process, **variables)
    assert read(done.stdout)[:2] == CASES
    assert not chat_of(MOMENTS) & set(done.stdout.splitlines())
    assert chat_of(MOMENTS) <= set(done.stderr.splitlines())


def test_so_it_has_after_a_crash_and_in_a_listing():
    done = run(OWN_MAIN, "crash", "--weir_json", status=1, CHATTY="1")
    assert in_document(done.stdout) == [*CASES, "crash"]
    for words in ([], ["owned"]):
        done = run(OWN_MAIN, *words, "--benchmark_list_tests", "--benchmark_format=json",
                   CHATTY="1")
        assert in_json(done.stdout) == CASES


def test_so_it_has_in_other_suites():
    done = run(WEIRS_MAIN, "--json", CHATTY="1")
    assert in_document(done.stdout) == CASES
    assert chat_of(["loading", "measuring"]) <= set(done.stderr.splitlines())
    for words in (["@flushes"], ["--in-process"], ["@second"]):
        done = suite("@chatty", "prints", "--json", *words)
        assert in_document(done.stdout) == ["prints"]
        assert {"before the suite", "from a case", "after the run"} <= set(done.stderr.splitlines())


@pytest.mark.parametrize("words, moments", [
    ("", MOMENTS), ("--json", MOMENTS), ("hide --benchmark_format=json", MOMENTS[2:])])
def test_beside_a_table_the_program_keeps_its_stdout(words, moments):
    done = run(OWN_MAIN, *words.split(), CHATTY="1")
    assert chat_of(moments) <= set(done.stdout.splitlines())
    assert CASES[0] in done.stdout


def test_the_program_reads_and_changes_the_context():
    done = run(OWN_MAIN, "context", "--benchmark_context=flag=2,secret=3", "--weir_json")
    context = parse_document(done.stdout)["environment"]["context"]
    assert context == {"early": "1", "flag": "2", "count": "3"}
    assert "context" not in parse_document(run(OWN_MAIN, "--weir_json").stdout)["environment"]


def test_a_filter_need_not_match_in_every_round():
    assert "Failed to match" in run(OWN_MAIN, "again").stderr
    run(OWN_MAIN, "again", "--benchmark_filter=nothing", status=1)
    run(OWN_MAIN, "again", "crash", status=1)


def test_the_program_gets_the_level_of_verbosity():
    assert run(OWN_MAIN, "verbosity", "--v=42").stdout.endswith("verbosity 42\n")


def test_a_reporter_overrides_the_parts_of_the_table():
    assert run(OWN_MAIN, "table").stdout.splitlines() == [
        "asked for 10", "width 29", "n 8, cv", "asked for 10", "n 64, cv"]
    assert "n 8, cv, 7 in 10 is 0.7, 64 bytes, -3 left\n" in run(OWN_MAIN, "table", "memory").stdout
    assert run(OWN_MAIN, "table", "--benchmark_list_tests").stdout == "2 cases\n"


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_do_not_optimize_loads_from_a_table_and_writes_nothing_back(compiler, tmp_path):
    """Each table is a page that cannot be used in that way, so that the use is seen."""
    (tmp_path / "table.cpp").write_text("""
        #include <benchmark/weir/barriers.h>
        #include <sys/mman.h>
        int main(int, char** argv) {
          void* page = mmap(0, 4096, argv[1][0] == 'r' ? PROT_READ : PROT_NONE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
          switch (argv[1][1]) {
            case 'c': benchmark::DoNotOptimize(static_cast<const int*>(page)[3]); break;
            case 'i': benchmark::DoNotOptimize(static_cast<int*>(page)[3]); break;
            case 'd': benchmark::DoNotOptimize(static_cast<double*>(page)[3]); break;
            case 'p': benchmark::DoNotOptimize(static_cast<char**>(page)[3]); break;
          }
        }""")
    run(compiler, "-O2", f"-I{HEADERS}", "table.cpp", "-o", "table", cwd=tmp_path)
    for kind in "cidp":
        run(tmp_path / "table", f"r{kind}", cwd=tmp_path)
        run(tmp_path / "table", f"n{kind}", cwd=tmp_path, status=-11)


@unsanitised
@pytest.mark.parametrize("tree, request_", [("build", "REQUIRED"),
                                            ("install", "1.7.1 EXACT CONFIG REQUIRED")])
def test_one_option_turns_find_package_benchmark_to_weir(tree, request_, tmp_path):
    prefix = BUILD
    if tree == "install":
        run("cmake", "--install", BUILD, "--component", "weir", "--prefix", tmp_path / "first")
        prefix = (tmp_path / "first").rename(tmp_path / "déjà moved")
    consumer = build_project(tmp_path, f"""
        set(CMAKE_CXX_STANDARD 11)
        find_package(benchmark {request_})
        find_package(benchmark 1.5)
        add_executable(my_benchmark "{GOOGLE_EXAMPLE}")
        target_link_libraries(my_benchmark benchmark::benchmark_main Threads::Threads)""",
                             f"-Dbenchmark_DIR={prefix}/lib/cmake/weir-benchmark")
    assert "copy_bytes/512" in in_document(run(consumer, "--benchmark_dry_run", "--json").stdout)
    assert re.search(rf"libweir\.so\S* => {prefix}/", run("ldd", consumer).stdout)
    if tree == "install":
        # Nobody gets it who has not asked.
        run("cmake", "-S", tmp_path, "-B", tmp_path / "other", f"-DCMAKE_PREFIX_PATH={prefix}")
        assert "weir-benchmark" not in (tmp_path / "other" / "CMakeCache.txt").read_text()
