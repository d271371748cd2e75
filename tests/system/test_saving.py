"""No file is lost to --out, whichever command or suite is given it."""

import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from cluster import finish, on_one_host, started
from harness import BUILD, ROOT, WEIR, parse_document, wait_until, weir
from suites import FIXTURE, launch_options, suite

GOOGLE = BUILD / "examples" / "google_style"
LATENCY = ["latency", "-n", 10]
FEW = "--benchmark_min_time=10x"
DATA = "name,value\n" + "a,1\n" * 1000


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def refused():
    """The arguments of a run whose connection is refused."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield [*LATENCY, "127.0.0.1", "-p", unused.getsockname()[1]]


def google(*arguments, variables=None):
    return subprocess.run([GOOGLE, "--benchmark_filter=/64", FEW, *arguments],
                          capture_output=True, timeout=60, **launch_options(variables))


def sweep(*arguments):
    shutil.rmtree("swept", ignore_errors=True)
    Path("plan.toml").write_text('repeats = 1\n[p]\nprogram = ["echo", "n=1"]\n')
    return weir("sweep", "plan.toml", "--dir", "swept", *arguments)


def report(*arguments):
    weir(*LATENCY, "--out", "in.json")
    return weir("report", "in.json", *arguments)


def read(name):
    return Path(name).read_text()


SAVERS = {
    "throughput": lambda *out: weir("throughput", "-n", 10, "-s", 100, "--warmup", 0, *out),
    "latency": lambda *out: weir(*LATENCY, *out),
    "capacity": lambda *out: weir("capacity", "-s", 64, "--rate", "500pps", "--seconds", 0.1, *out),
    "fleet": lambda *out: on_one_host("-n", 2, WEIR, "fleet", "--latency", "-n", 10, *out),
    "pipe": lambda *out: weir("pipe", "echo | cat", *out),
    "profile": lambda *out: weir("profile", *out, "--", "sleep", 0.05),
    "compare": lambda *out: weir("compare", "--commands", "true", "true", "--max-time", 0.01, *out),
    "time": lambda *out: weir("time", "true", "--runs", 2, *out),
    "sweep": sweep,
    "env": lambda *out: weir("env", *out),
    "report": report,
    "suite": lambda *out: suite("a", FEW, *out),
    "Google suite": google,
}


@pytest.mark.parametrize("name", SAVERS)
def test_each_saves_many_files_replaces_its_own_and_only_by_force_any_other(name):
    beginnings = {"r.html": "<!doctype", "r.md": "# ", "r.csv": "input,", "r.json": "{"}
    if name == "report":
        del beginnings["r.json"]
    outs = [word for file in beginnings for word in ("--out", file)]
    Path("r.csv").write_text(DATA)
    done = SAVERS[name](*outs)
    assert done.returncode == 2 and "r.csv" in done.stderr and "--force" in done.stderr
    assert read("r.csv") == DATA and not Path("r.html").exists()

    for force in (["--force"], []):
        before = {file: os.stat(file).st_ino for file in beginnings if Path(file).exists()}
        done = SAVERS[name](*outs, *force)
        assert done.returncode in (0, 1), done.stderr
        for file, beginning in beginnings.items():
            assert read(file).startswith(beginning) and os.stat(file).st_ino != before.get(file)
    # On a busy machine the second run may be invalid.
    kept = {f"{file}.previous" for file in beginnings if done.returncode == 1}
    assert set(map(str, Path().glob("r.*"))) - kept == set(beginnings)


def test_what_weir_printed_is_its_own_too_and_so_is_an_empty_file():
    Path("env").write_text(weir("env").stdout)
    Path("kv").write_text(weir(*LATENCY, "--format", "kv", "--hgrm", "hgrm").stdout)
    Path("empty").touch()
    assert weir(*LATENCY, "--hgrm", "hgrm").returncode in (0, 1)
    assert weir("env", "--out", "env", "--out", "kv", "--out", "empty").returncode == 0


def test_the_files_of_the_first_release_are_replaced():
    released = ROOT / "tests" / "released" / "1"
    files = [*released.glob("*.json"), *released.glob("*.md"), *released.glob("*.html"),
             *released.glob("sweep/report.*")]
    outs = [word for file in files for word in ("--out", shutil.copy(file, "."))]
    assert len(files) > 9 and weir("env", *outs).returncode == 0


@pytest.mark.parametrize("text", [
    '{"schema_version": 1, "name": "another tool"}', '{"context": {}, "benchmarks": []}',
    '{"schema_version": 1, "environment": {}, "runs": []}\n' * 2,
    "# Performance report: third quarter\n\nMy own words.\n", "<!doctype html>\n<p>Weir",
    "# Performance report: a\n\nMade by Weir 0.2.0.\n\nMy own words.\n",
    "# Performance report: a\n\nMade by Weir 0.2.0.\n\n<!-- Every run failed. -->\nMy words.\n",
    "# Performance report: a\n\nMade by Weir 0.2.0.\n\n<!-- My own words. -->\n",
    "input,kind,name\n", "\n", "TX complete: stream=0\nand my notes\n"])
def test_a_file_that_only_looks_like_a_result_is_refused(text):
    Path("file").write_text(text)
    assert weir("env", "--out", "file").returncode == 2
    assert read("file") == text


@pytest.mark.parametrize("name", ["r.md", "r.html", "r.csv"])
@pytest.mark.parametrize("line", [2, 1_000_000])
def test_a_line_added_to_a_report_is_not_lost(name, line):
    for _ in range(2):
        assert weir("time", "--runs", 2, "true", "--out", name).returncode == 0
    lines = read(name).splitlines(keepends=True)
    lines.insert(line, "My own words.\n")
    Path(name).write_text("".join(lines))
    assert weir("time", "--runs", 2, "true", "--out", name).returncode == 2
    assert "My own words." in read(name)


def test_notes_at_the_end_of_a_very_long_report_are_seen():
    text = "# Performance report: a\n" + "| a |\n" * 1_500_000 + "\nMade by Weir 0.2.0.\n"
    for notes, status in (("My own words.\n", 2), ("", 0)):
        Path("r.md").write_text(text + notes)
        assert weir("env", "--out", "r.md").returncode == status


def test_a_pipelines_input_is_untouched_even_through_a_link():
    Path("data.csv").write_text(DATA)
    Path("link.csv").symlink_to("data.csv")
    for name in ("data.csv", "link.csv"):
        done = weir("pipe", "--out", name, "cat data.csv | gzip | wc -c")
        assert (done.returncode, done.stdout, read("data.csv")) == (2, "", DATA)


def test_a_result_goes_beside_the_file_that_the_pipeline_wrote():
    Path("data.weir.json").write_text("mine")
    done = weir("pipe", "--out", "data.json", "seq 3 | cat >data.json")
    assert done.returncode == 3 and "data.weir-2.json" in done.stderr
    assert (read("data.json"), read("data.weir.json")) == ("1\n2\n3\n", "mine")
    assert parse_document(read("data.weir-2.json"))["runs"][0]["kind"] == "pipeline"


def test_a_result_whose_folder_has_gone_goes_to_the_working_one():
    os.mkdir("build")
    done = weir("pipe", "--out", "build/r.json", "rmdir build | cat")
    assert done.returncode == 3 and "r.weir.json" in done.stderr
    parse_document(read("r.weir.json"))


@pytest.mark.parametrize("arguments, complaint", [
    (["--token-file", "token", "--out", "./token"], "is an input"),
    (["--token-file", "token", "--out", "hard"], "is an input"),
    (["--token-file", "token", "--hgrm", "token"], "is an input"),
    (["--hgrm", "new", "--out", "./new"], "both name"),
    (["--out", "new.md", "--out", "link.json"], "both name"),
    (["--out", "--json"], "--out"),
    (["--out", "-"], "/dev/stdout"),
])
def test_not_even_force_allows(arguments, complaint):
    Path("token").write_text("0123456789abcdef")
    os.link("token", "hard")
    os.symlink("new.md", "link.json")
    done = weir(*LATENCY, "--force", *arguments)
    assert done.returncode == 2 and complaint in done.stderr
    assert sorted(os.listdir()) == ["hard", "link.json", "token"]
    assert read("token") == "0123456789abcdef"


def test_one_file_named_twice_is_written():
    assert weir("env", "--out", "r.json", "--out", "./r.json").returncode == 0
    assert os.listdir() == ["r.json"]


def test_a_suite_does_not_replace_itself():
    shutil.copy(FIXTURE, "bench")
    done = subprocess.run(["./bench", "a", "--out", "bench", "--force"], capture_output=True,
                          **launch_options({"LD_LIBRARY_PATH": str(BUILD / "lib")}))
    assert done.returncode == 2 and "is this program" in done.stderr
    assert Path("bench").read_bytes() == Path(FIXTURE).read_bytes()


def test_a_suites_variables_and_googles_own_file():
    for name in ("mine", "google"):
        Path(name).write_text(DATA)
    assert google(variables={"WEIR_OUT": "mine"}).returncode == 2
    assert google("--out", "flag", "--benchmark_out=google",
                  variables={"WEIR_OUT": "mine"}).returncode == 0
    assert read("mine") == DATA and '"benchmarks"' in read("google")
    assert google(variables={"WEIR_OUT": "mine", "WEIR_FORCE": "1"}).returncode == 0
    parse_document(read("mine"))


@pytest.mark.parametrize("command", [
    [WEIR, "latency", "-n", "10"], [WEIR, "env", "--json"], [FIXTURE, "a", FEW]])
@pytest.mark.parametrize("name", ["/dev/stdout", "/proc/self/fd/1"])
def test_stdout_as_the_file_gets_the_document_alone(command, name):
    with open("file", "w") as file:
        print("before", file=file, flush=True)
        subprocess.run([*command, "--out", name], stdout=file, timeout=60, **launch_options())
        print("after", file=file)
    parse_document(read("file").removeprefix("before\n").removesuffix("after\n"))


@pytest.mark.parametrize("file", ["r.json", "r.html", "r.md", "r.csv"])
def test_failed_runs_keep_the_last_good_result(file, refused):
    for _ in range(2):
        weir(*LATENCY, "--out", file)
        os.chmod(file, 0o600)
        good = read(file)
        for _ in range(2):
            done = weir(*refused, "--out", file)
            assert done.returncode == 3 and f"{file}.previous" in done.stderr
            assert read(f"{file}.previous") == good and "refused" in read(file)
    assert os.stat(f"{file}.previous").st_mode & 0o777 == 0o600
    assert sorted(os.listdir()) == [file, f"{file}.previous"]


@pytest.mark.parametrize("file", ["r.json", "r.html", "r.md", "r.csv"])
def test_an_invalid_run_keeps_a_valid_result_but_not_an_invalid_one(file):
    out_of_reach = ["throughput", "--rate", "900G", "--seconds", 0.1, "--warmup", 0, "--out", file]
    for _ in range(2):
        assert weir(*out_of_reach).returncode == 1 and os.listdir() == [file]
    weir("env", "--out", file)
    good = read(file)
    for _ in range(2):
        assert f"{file}.previous" in weir(*out_of_reach).stderr
        assert read(f"{file}.previous") == good != read(file)


def test_a_failure_is_not_worth_keeping(refused):
    for _ in range(2):
        assert "previous" not in weir(*refused, "--out", "r.json").stderr
    assert os.listdir() == ["r.json"]


def test_keeping_replaces_no_file_of_the_users(refused):
    weir(*LATENCY, "--out", "r.json")
    good = read("r.json")
    Path("r.json.previous").write_text(DATA)
    assert "r.json.previous.2" in weir(*refused, "--out", "r.json").stderr
    assert (read("r.json.previous"), read("r.json.previous.2")) == (DATA, good)


@pytest.mark.parametrize("fail", [
    lambda: suite("a", "wrong", FEW, "--out", "r.json"),
    lambda: weir("pipe", "--out", "r.json", "echo | false"),
    lambda: weir("compare", "--commands", "true", "false", "--out", "r.json"),
], ids=["suite", "pipe", "compare"])
def test_other_ways_to_fail_keep_it_too(fail):
    weir(*LATENCY, "--out", "r.json")
    good = read("r.json")
    for _ in range(2):
        assert "r.json.previous" in fail().stderr
        assert read("r.json.previous") == good != read("r.json")


def test_a_pipelines_own_script_is_refused_even_with_force():
    Path("job").write_text("#!/bin/sh\necho\n")
    os.chmod("job", 0o755)
    assert weir("pipe", "--force", "--out", "job", "./job|cat").returncode == 2
    assert read("job") == "#!/bin/sh\necho\n"


def test_a_csv_file_tells_a_failed_pipeline_from_a_good_one():
    weir("pipe", "--out", "r.csv", "echo | cat")
    good = read("r.csv")
    for _ in range(2):
        weir("pipe", "--out", "r.csv", "echo | false")
        assert read("r.csv.previous") == good != read("r.csv")


def test_a_fleet_keeps_it_unless_it_succeeds_or_never_begins():
    weir(*LATENCY, "--out", "r.json")
    good = read("r.json")
    assert SAVERS["fleet"]("--out", "r.json", "--interface", "nothing").returncode == 2
    assert (os.listdir(), read("r.json")) == (["r.json"], good)
    for _ in range(2):
        with started(2, "--interface", "data", "--rate", "1M", "--seconds", 30, "--progress",
                     "--out", Path("r.json").absolute()) as job:
            wait_until(lambda: "round 1 of" in job.stderr() or job.process.poll(), "it has begun")
            if job.process.poll():
                finish(job)
        assert read("r.json.previous") == good != read("r.json")


def test_a_comparison_can_be_saved_again_in_a_folder_that_it_reads():
    for side in "ab":
        os.mkdir(side)
        suite("a", FEW, "--out", f"{side}/1.json")
    found = []
    for _ in range(2):
        assert weir("compare", "a", "b", "--out", "b/cmp.json").returncode == 0
        found.append([run["metrics"] for run in parse_document(read("b/cmp.json"))["runs"]])
    assert found[0] == found[1]
    assert "is an input" in weir("compare", "a", "b", "--out", "b/1.json", "--force").stderr
