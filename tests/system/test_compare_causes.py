"""The functions that `weir compare` blames, in builds of a small suite with one large edit each."""

import json
import subprocess

import pytest
from harness import BUILD, SANITISERS, weir
from test_compare import ON_WEIR, compare, script

pytestmark = pytest.mark.skipif(bool(SANITISERS), reason="a sanitised program cannot be traced")

MAIN = """
#include <benchmark/benchmark.h>
extern "C" long work(long), prepare(long), set_up(long);
void plain(benchmark::State& state) { long n = set_up(1); for (auto _ : state) n = work(n); }
void paused(benchmark::State& state) {
  long n = 0;
  for (auto _ : state) { state.PauseTiming(); n = prepare(n); state.ResumeTiming(); n = work(n); }
}
BENCHMARK(plain);
BENCHMARK(paused);
BENCHMARK_MAIN();
"""

KERNELS = """#include <stdlib.h>
#include <unistd.h>
#define APART __attribute__((noipa))
#define LOOP(n) for (int i = 0; i < n; ++i) x = x * 6364136223846793005 + (x >> 7);
APART long parse(long x) { LOOP(400) return x; }
APART long busiest(long x) { LOOP(1500) return x + 1; }
APART long store(long x) { LOOP(200) return x + 2; }
APART long flush(long x) { return x; }
long prepare(long x) { LOOP(9000) return x + 3; }
long set_up(long x) { LOOP(300000) return x + 4; }
long work(long x) {
  for (int i = 0; i < 2; ++i) x = store(x);
  return flush(busiest(parse(x)));
}
"""
LONGER = "LOOP(400)", "LOOP(1400)"


@pytest.fixture(scope="module")
def main(tmp_path_factory):
    path = tmp_path_factory.mktemp("main") / "main.o"
    subprocess.run(["g++", "-O1", "-c", "-xc++", "-", "-o", path], input=MAIN, text=True,
                   check=True)
    return path


@pytest.fixture
def sides(tmp_path, main):
    def make(edit, flags="-g"):
        assert edit[0] in KERNELS
        for side, source in ("old", KERNELS), ("new", KERNELS.replace(*edit)):
            (tmp_path / side).mkdir()
            (tmp_path / side / "kernels.c").write_text(source)
            subprocess.run(["gcc", "-O2", flags, main, "kernels.c", "-o", "bench", "-lbenchmark",
                            "-lstdc++"], cwd=tmp_path / side, check=True)
        return tmp_path / "old" / "bench", tmp_path / "new" / "bench"
    return make


def slower(sides, case="plain", **options):
    [run] = compare(*sides, "--filter", f"^{case}$", "--max-time", 20, causes=True, status=1,
                    timeout=180, **options).values()
    return run


def test_the_changed_function_comes_first_and_not_the_busiest(sides, tmp_path):
    files = [tmp_path / f"out.{ending}" for ending in ("json", "md", "html")]
    done = weir("compare", *sides(LONGER), "--filter", "plain", "--max-time", 20,
                *(f"--out={file}" for file in files), timeout=180)
    [run] = json.loads(files[0].read_text())["runs"]
    first = run["causes"][0]
    assert (first["function"], first["code_changed"], first["lines"]) == (
        "parse", True, ["kernels.c:5"])
    assert first["share_percent"] > 50 and first["old_calls"] == first["new_calls"] == 1
    assert "count_changes" not in run
    assert "set_up" not in [cause["function"] for cause in run["causes"]]
    assert "changed code" in done.stdout and "| plain | parse |" in files[1].read_text()
    assert 'title="parse: ' in files[2].read_text()


def test_a_function_that_is_called_more_is_told_from_one_that_changed(sides):
    first = slower(sides(("i < 2", "i < 7")))["causes"][0]
    assert [first[key] for key in ("function", "code_changed", "old_calls", "new_calls")] == [
        "store", False, 2, 7]


def test_work_that_is_not_timed_is_not_blamed(sides):
    assert slower(sides(LONGER), "paused")["causes"][0]["function"] == "parse"


def test_stripped_code_is_paired_by_its_instructions(sides):
    first = slower(sides(("i < 2", "i < 7"), "-s"))["causes"][0]
    assert first["function"].startswith("bench+0x") and first["new_calls"] == 7


def test_a_new_wait_has_its_caller_and_its_counts(sides):
    waits = "{ void* volatile block = malloc(9); free(block); usleep(50); return x; }"
    run = slower(sides(("{ return x; }", waits)))
    assert run["causes"][0]["function"] == "flush" and run["causes"][0]["waits"]
    changes = run["count_changes"]
    assert round(changes["allocations"]) == round(changes["system_calls"]) == 1
    assert changes["waits"] > 0


@pytest.mark.parametrize("program, case", [(ON_WEIR, "plain"),
                                           (BUILD / "tests" / "weir_cases", "plain")])
def test_a_suite_on_weir_has_causes_too(program, case, tmp_path):
    run = slower([script(tmp_path / change, f'CHANGE={change} exec {program} "$@"')
                  for change in ("none", "more")], case)
    assert run["causes"][0]["code_changed"] is False and run["stacks"]


def test_a_program_with_a_sanitiser_of_its_own_can_be_traced(sides):
    run = slower(sides(LONGER, "-fsanitize=leak"))
    assert run["causes"][0]["function"] == "parse" and "tracer" not in str(run["notes"])


COMMAND = "long work(long); int main() { long x = 1; for (int i = 0; i < 9000; ++i) x = work(x); }"


def test_a_slower_command_has_causes_in_the_programs_that_its_shell_starts(tmp_path):
    for side, source in ("old", KERNELS), ("new", KERNELS.replace(*LONGER)):
        subprocess.run(["gcc", "-O2", "-g", "-xc", "-", "-o", tmp_path / side],
                       input=source + COMMAND, text=True, check=True)
    runs = compare("--commands", f"{tmp_path}/old | cat", f"{tmp_path}/new | cat", "--filter",
                   "time", "--max-time", 20, causes=True, status=1, timeout=180)
    for case in "wall time", "CPU time":
        first = runs[case]["causes"][0]
        assert (first["function"], first["code_changed"]) == ("parse", True)


def test_a_command_that_sleeps_longer_is_said_to_wait():
    [run] = compare("--commands", "sleep 0.01; true", "sleep 0.06; true", "--filter", "wall",
                    causes=True, status=1).values()
    assert run["causes"][0]["waits"] and run["causes"][0]["function"].startswith("sleep")


def test_a_limit_on_the_runs_is_kept_at_the_cost_of_the_causes(tmp_path):
    [run] = compare("--commands", "true", f"sleep 0.1; echo >>{tmp_path}/runs", "--filter", "wall",
                    "--runs", 12, causes=True, status=1).values()
    assert len((tmp_path / "runs").read_text()) == 12
    assert "the limit on the runs" in run["notes"][-1] and "causes" not in run
