"""Which cases `weir compare` takes for untouched, in builds of a small suite with one edit each."""

import shutil
import subprocess

import pytest
from harness import BUILD, ROOT, SANITISERS, noted, weir
from test_compare import compare, script

# Under a sanitiser, the one in the PATH makes programs that cannot be traced.
PLAIN_GCC = "/usr/bin/gcc"

MAIN = """
#include <benchmark/benchmark.h>
extern "C" long sum(long), other(long);
void sums(benchmark::State& state) { long n = 0; for (auto _ : state) sum(++n); }
void others(benchmark::State& state) { long n = 0; for (auto _ : state) other(++n); }
BENCHMARK(sums);
BENCHMARK(others);
BENCHMARK_MAIN();
"""

KERNELS = """
#include <stdio.h>
#include <string.h>
#define APART __attribute__((noipa))
static const int table[40] = {1, 2, 3, [20] = 4, [39] = 555};
struct { char lead[64]; char data[256]; } buffer __attribute__((aligned(64), visibility("hidden")));
static long weight = 666;
APART static long first(long n) { return n + table[n % 40]; }
APART static long second(long n) { return n + buffer.data[n % 256]; }
static long (*volatile chosen[])(long) = {first, second};
APART static long seldom(long n) { return n * 777; }
APART static long never(long n) { return n * 888; }
APART static long length(const char* text) { return strlen(text); }
APART static long branch(long n) {
  switch (n % 6) {
    case 0: return n * 3;
    case 1: return n ^ 9;
    case 2: return n / 7;
    case 3: return length("some words");
    case 4: return n * 0.125;
    default: return length(__FILE__) > 0;
  }
}
long sum(long n) {
  if (n == 1) { FILE* input = fopen(INPUT, "r"); if (input) fclose(input); }
  if (n % 100000 == 0) return seldom(n);
  if (n < 0) return never(n) + puts("cannot be");
  return chosen[n % 2](n) + branch(n) + weight++;
}
long other(long n) { return n * 999 + table[20]; }
"""


def sh(folder, line, text=None):
    subprocess.run(line, shell=True, check=True, cwd=folder, input=text, text=True)


@pytest.fixture(scope="module")
def main(tmp_path_factory):
    folder = tmp_path_factory.mktemp("main")
    sh(folder, f"{PLAIN_GCC} -O1 -fPIE -c -xc++ - -o main.o", MAIN)
    return folder / "main.o"


@pytest.fixture
def build(tmp_path, main):
    def make(side, edit=("", ""), padding=0, flags="", shared=False):
        folder = tmp_path / side
        folder.mkdir()
        assert edit[0] in KERNELS
        (folder / "kernels.c").write_text(KERNELS.replace(*edit))
        (folder / "pad.s").write_text(f".section .note.GNU-stack\n.text\n.fill {padding}\n")
        code = f"-O2 -fPIC -pie '-DINPUT=\"{tmp_path}/input\"' {flags} pad.s {folder}/kernels.c"
        if shared:
            sh(folder, f"{PLAIN_GCC} {code} -shared -o libkernels.so")
            code = "-L. -lkernels '-Wl,-rpath,$ORIGIN'"
        sh(folder, f"{PLAIN_GCC} {main} {code} -o bench -lbenchmark -lstdc++")
        return folder / "bench"
    return make


def runs_of(before, after, *more):
    """With this threshold no noise fails the gate."""
    return compare(before, after, "--max-time", 0.01, "--threshold", "99%", *more, status=0)


def untouched(before, after, cases="sums", *more):
    runs = runs_of(before, after, "--filter", cases, *more)
    return {name for name, run in runs.items() if run.get("untouched")}


@pytest.mark.parametrize("how", [{}, {"flags": "-s"}, {"shared": True},
                                 {"flags": "-s -Wl,-z,pack-relative-relocs -fno-plt"}], ids=str)
def test_an_edit_touches_only_the_case_that_runs_it_wherever_the_code_lies(build, how):
    edit = ("n * 999", 'n * 998 + puts("") * 0 * printf("new text %ld", n * (n < 0))')
    after = build("new", (edit[0], f"n < 0 ? {edit[1]} : 5"), 48, **how)
    assert untouched(build("old", **how), after, ".") == {"sums"}


def test_a_path_that_is_not_taken_may_change(build):
    assert untouched(build("old"), build("new", ("888", "889 + n / 3"))) == {"sums"}


@pytest.mark.parametrize("edit", [
    ("777", "778"), ("555", "556"), ("666", "667"), ("some words", "some wordz"),
    ("0.125", "0.126"), ("{first, second}", "{second, first}"), ("lead[64]", "lead[68]"),
    ("cannot be", "cannot ever be"),
    ("case 0: return n * 3;\n    case 1:", "case 1: return n * 3;\n    case 0:")], ids=str)
def test_a_change_to_rare_code_or_to_data_is_real(build, edit):
    # Without symbols, nothing tells where a piece of data ends.
    assert not untouched(build("old", flags="-s"), build("new", edit, 16, flags="-s"))


def test_a_table_with_a_symbol_and_other_build_flags_are_real_changes(build):
    before = build("old")
    assert not untouched(before, build("new", ("555", "556")))
    assert not untouched(before, build("newer", flags="-O1"))


def test_inputs_wrappers_and_names_are_real_changes(build, tmp_path):
    before, after = build("old"), build("new", padding=16)
    for program in before, after:
        script(program.with_name("run"), 'cd "$(dirname "$0")"; . ./settings; exec ./bench')
        program.with_name("settings").write_text("export SIZE=1\n")
    wrappers = before.with_name("run"), after.with_name("run")
    assert untouched(*wrappers) == {"sums"}
    after.with_name("settings").write_text("export SIZE=2\n")
    assert not untouched(*wrappers)
    assert not untouched(before, shutil.copy(before, tmp_path / "renamed"))
    assert not untouched(before, after, "sums", "--all")


def test_what_cannot_be_read_is_measured_and_a_regression_says_so(build):
    slow = ("weight++", "weight++ + ({ volatile int i = 900; while (--i) {} i; })")
    sides = build("old", flags="-no-pie"), build("new", slow, flags="-no-pie")
    [run] = compare(*sides, "--filter", "sums", status=1).values()
    assert noted(run, "Code layout could not be ruled out") and noted(run, "-pie")


SHIFTED = """
#include <stdint.h>
#include <weir/bench.hpp>
/// Its time, and nothing else, goes by where it lies.
__attribute__((noipa, aligned(16))) void spin() {
  for (volatile int n = reinterpret_cast<uintptr_t>(&spin) % 32 ? 3000 : 300; n > 0;) n = n - 1;
}
int main(int argc, char** argv) {
  weir::Suite suite(argc, argv);
  suite.add(weir::bench("spin").payload(spin).skip_check());
  return suite.run();
}
"""


@pytest.mark.skipif(bool(SANITISERS), reason="a sanitised program cannot be traced")
def test_a_shift_is_shown_and_passes_unless_asked_to_fail(tmp_path):
    sh(tmp_path, f"g++ -std=c++20 -O1 -fPIE -I{ROOT}/include -c -xc++ - -o main.o", SHIFTED)
    for padding in 16, 32:
        sh(tmp_path, f"mkdir {padding}; g++ -pie -Wa,--noexecstack -xassembler - -xnone main.o "
           f"-o {padding}/bench -L{BUILD}/lib -Wl,-rpath,{BUILD}/lib -lweir",
           f".text\n.fill {padding}\n")
    sides = [tmp_path / "16" / "bench", tmp_path / "32" / "bench"]
    [run] = compare(*sides, status=0).values()
    assert run["verdict"] == "layout" and not 1 / 3 < run["metrics"]["ratio"] < 3
    if run["metrics"]["ratio"] < 1:
        sides.reverse()
    done = weir("compare", *sides, "--fail-on", "layout")
    assert done.returncode == 1 and "1 shifted by layout" in done.stdout
    assert weir("compare", *reversed(sides), "--fail-on", "layout").returncode == 0
    assert compare(*sides, "--all", status=1)["spin"]["verdict"] == "slower"
