"""<weir/bench.h>, with real C compilers."""

import subprocess

import pytest
from fronts import assert_failed, per_iteration, run_suite, seems_empty
from harness import BUILD, ROOT
from pytest import approx

STRICT = ["-std=c99", "-O2", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow",
          "-Werror", "-Wno-unused-parameter"]


@pytest.fixture
def program(tmp_path):
    """Builds and runs main() with `body`, after `functions`."""

    def run(functions, body, *arguments, compiler="gcc"):
        (tmp_path / "main.c").write_text(f"""
            #include <assert.h>
            #include <stdio.h>
            #include <stdlib.h>
            #include <string.h>
            #include <weir/bench.h>
            #define CASE(name) static void name(weir_case* bench, void* data)
            #define ADD(name) weir_suite_add(suite, #name, name, NULL)
            {functions}
            int main(int argc, char** argv) {{
              weir_suite* suite = weir_suite_open(&argc, argv);
              {body}
            }}\n""")
        subprocess.run([compiler, *STRICT, f"-I{ROOT}/include", "main.c", f"-L{BUILD}/lib",
                        f"-Wl,-rpath,{BUILD}/lib", "-lweir"], cwd=tmp_path, check=True)
        return run_suite("./a.out", "--out=result.json", *arguments, cwd=tmp_path)

    return run


def test_a_bad_case_fails_alone_and_gets_no_timing(program):
    done = program("""
        CASE(wrong) { weir_case_check(bench, 0); WEIR_LOOP(bench) abort(); }
        CASE(unchecked) { WEIR_LOOP(bench) abort(); }
        CASE(wrong_later) {
          weir_case_skip_check(bench);
          WEIR_LOOP(bench) WEIR_KEEP(1);
          weir_case_check(bench, 0);
        }
        CASE(breaks) { weir_case_skip_check(bench); WEIR_LOOP(bench) break; }
        CASE(gives_up) { weir_case_check(bench, 1); WEIR_LOOP(bench) weir_case_fail(bench, "No."); }
        CASE(twice) {
          weir_case_skip_check(bench);
          for (int loop = 0; loop < 2; ++loop) WEIR_LOOP(bench) WEIR_KEEP(1);
        }
        CASE(misuses) { weir_case_iterations(bench, 5); }
        CASE(crashes) { abort(); }
        CASE(good) { weir_case_check(bench, 1); WEIR_LOOP(bench) WEIR_KEEP(1); }""", """
        ADD(wrong); ADD(unchecked); ADD(wrong_later); ADD(breaks); ADD(gives_up); ADD(crashes);
        ADD(twice); ADD(misuses); weir_suite_add(suite, "null", NULL, NULL); ADD(good);
        return weir_suite_main(suite);""", "--benchmark_min_time=0.002s")
    assert done.returncode == 1
    for name, reason in {"wrong": "check failed", "unchecked": "weir_case_skip_check",
                         "wrong_later": "check failed", "breaks": "did not run to the end",
                         "gives_up": "No.", "crashes": "ABRT", "twice": "second loop",
                         "misuses": "before the suite runs", "null": "function is null"}.items():
        assert_failed(done.runs[name], reason)
    assert done.runs["good"]["status"] == "valid"


def test_a_program_pulls_its_cases_and_reads_their_figures(program):
    done = program("""
        static uint64_t calls;
        static void hook(const char* name, uint64_t iterations, void* data) {
          fprintf(data, "hook %s %d %d\\n", name, (int)iterations, (int)calls);
        }""", """
        assert(argc == 2 && strcmp(argv[1], "input") == 0);
        weir_case_iterations(weir_suite_add(suite, "first", NULL, NULL), 1);
        weir_case* bench = weir_suite_add(suite, "second", NULL, NULL);
        weir_case_integer_parameter(bench, "n", -3);
        weir_case_real_parameter(bench, "x", 0.5);
        weir_case_text_parameter(bench, "s", "a");
        weir_case_iterations(bench, 12345);
        weir_suite_hooks(suite, hook, hook, stderr);
        while ((bench = weir_suite_next(suite))) {
          weir_case_skip_check(bench);
          WEIR_LOOP(bench) WEIR_KEEP(++calls);
          weir_case_items(bench, (double)weir_case_index(bench) * 7);
          weir_case_bytes(bench, 64);
        }
        double value = 0;
        assert(weir_suite_metric(suite, "first", "iterations", &value) && value == 1);
        assert(!weir_suite_metric(suite, "first", "items_per_second", &value));
        assert(!weir_suite_metric(suite, "third", "iterations", &value));
        assert(weir_suite_error(suite) == NULL);
        return weir_suite_main(suite);""", "input")
    assert done.returncode == 0, done.stderr
    name = "second/n:-3/x:0.5/s:a"
    assert [line for line in done.stderr.splitlines() if line.startswith("hook")] == [
        "hook first 1 0", "hook first 1 1", f"hook {name} 12345 1", f"hook {name} 12345 12346"]
    run = done.runs[name]
    assert run["parameters"] == {"n": -3, "x": 0.5, "s": "a"}
    assert (per_iteration(run, "items"), per_iteration(run, "bytes")) == approx((7, 64))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_keep_takes_any_value_and_keeps_its_work(program, compiler):
    done = program("""
        static struct { char bytes[4 << 20]; } large;
        static unsigned seed = 1;
        static unsigned churn(unsigned x) {
          for (int i = 0; i < 500; ++i) x = x * x + 7;
          return x;
        }
        CASE(kept) {
          long double wide = 1.1L;
          WEIR_KEEP(wide); WEIR_KEEP(wide * 2); WEIR_KEEP(0.5); WEIR_KEEP(1.5F); WEIR_KEEP("text");
          WEIR_KEEP(large); WEIR_KEEP(large.bytes); WEIR_KEEP(&seed);
          weir_case_check(bench, wide == 1.1L);
          WEIR_LOOP(bench) WEIR_KEEP(churn(seed));
        }
        CASE(paused) {
          weir_case_skip_check(bench);
          WEIR_LOOP(bench) {
            weir_case_pause(bench);
            for (int i = 0; i < 1000; ++i) WEIR_KEEP(churn(seed));
            weir_case_resume(bench);
          }
        }""", "ADD(kept); weir_case_iterations(ADD(paused), 50); return weir_suite_main(suite);",
                   "--benchmark_min_time=0.01s", compiler=compiler)
    assert done.returncode == 0, done.stderr
    assert not seems_empty(done.runs["kept"])
    kept, paused = (run["metrics"]["cpu_time_ns"] for run in done.runs.values())
    assert paused < 100 * kept


@pytest.mark.parametrize("body, arguments, message", [
    ("ADD(good);", ["--no-such-flag"], "--no-such-flag"),
    ("weir_suite_add(suite, NULL, good, NULL);", [], "name is null"),
    ("weir_case_items(ADD(good), -1);", [], 'case "good": items must be'),
    ("weir_case_iterations(ADD(good), 0);", [], "at least 1 iteration"),
    ("weir_case_min_time(ADD(good), -1);", [], "min_time"),
    ("weir_case_next(ADD(good));", [], "not running"),
    ("ADD(good); weir_suite_report(suite);", [], "before the report"),
    ("ADD(good); weir_suite_next(suite); weir_suite_report(suite);", [], "before the report"),
    ("ADD(good); weir_suite_run(suite); ADD(good);", [], "before the suite runs"),
])
def test_a_misuse_is_an_error_with_a_message(program, body, arguments, message):
    done = program("CASE(good) { weir_case_skip_check(bench); WEIR_LOOP(bench) WEIR_KEEP(1); }",
                   body + "return weir_suite_main(suite);", *arguments)
    assert done.returncode == 2
    assert message in done.stderr
