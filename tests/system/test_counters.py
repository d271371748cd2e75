"""Counters an iteration, on cases whose counts are known. test_pmu_vm.py has hardware events."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import BUILD, ROOT, parse_document
from sanitisers import counts_heap, skip_sanitised

CASES = BUILD / "tests" / "counted_cases"
unsanitised = skip_sanitised("the sanitiser has the allocator")
counts_faults = skip_sanitised("the sanitiser's shadow memory has page faults of its own")
needs_perf = pytest.mark.skipif(
    not shutil.which("perf")
    or subprocess.run(["perf", "stat", "-e", "task-clock", "true"], capture_output=True).returncode,
    reason="perf is missing or forbidden")
ALLOCATIONS = {"nothing": (0, 0), "new": (1, 8), "malloc_family": (8, 800), "every_new": (8, 512),
               "paused": (1, 8)}


def run_cases(names, *flags, command=(CASES,), **options):
    return subprocess.run(
        [*command, f"--benchmark_filter=^({'|'.join(names)})$", "--time-limit=0.2s", *flags],
        capture_output=True, text=True, timeout=60, **options)


def measure(names, *flags, **options):
    done = run_cases(names, "--json", *flags, **options)
    assert done.stdout, done.stderr
    return {run["name"]: run for run in parse_document(done.stdout)["runs"]}


def check_allocations(names=tuple(ALLOCATIONS), flags=(), **options):
    runs = measure(names, *flags, **options)
    for name in names:
        metrics = runs[name]["metrics"]
        counted = metrics["allocations_per_iteration"], metrics["allocated_bytes_per_iteration"]
        assert counted == ALLOCATIONS[name], name


def build(folder, *flags, extra=""):
    """The same cases, linked in another way."""
    (folder / "extra.cpp").write_text("#include <cstdlib>\n" + extra)
    subprocess.run(["g++", "-std=c++20", f"-I{ROOT}/include", *flags, folder / "extra.cpp",
                    ROOT / "tests/micro/counted_cases.cpp", f"-L{BUILD}/lib", "-lweir",
                    f"-Wl,-rpath,{BUILD}/lib", "-o", folder / "cases"], check=True)
    return folder / "cases"


@counts_heap
def test_each_allocation_counts_once_and_paused_ones_not_at_all():
    check_allocations()


@pytest.mark.parametrize("count", [1, 2, 1000])
@counts_heap
def test_a_fixed_count_is_kept_and_counted(count):
    metrics = measure(["new"], f"--benchmark_min_time={count}x")["new"]["metrics"]
    assert (metrics["iterations"], metrics["allocations_per_iteration"]) == (count, 1)


@counts_heap
def test_the_spread_tells_steady_counts_from_others():
    runs = measure(["new", "one_in_four"], "--benchmark_min_time=0.02s")
    assert runs["new"]["metrics"]["allocations_spread_percent"] == 0
    assert runs["one_in_four"]["metrics"]["allocations_spread_percent"] > 0
    assert 0.1 < runs["one_in_four"]["metrics"]["allocations_per_iteration"] < 0.4


@counts_faults
def test_faults_and_switches():
    runs = measure(["faults", "paused", "sleeps"], "--counters=minor-faults,CS")
    for key in ["page_faults_per_iteration", "minor_faults_per_iteration"]:
        assert runs["faults"]["metrics"][key] == pytest.approx(3, abs=0.05)
        assert runs["paused"]["metrics"][key] == pytest.approx(0, abs=0.05)
    assert runs["faults"]["metrics"]["major_faults_per_iteration"] == 0
    assert runs["sleeps"]["metrics"]["context_switches_per_iteration"] >= 0.9


@counts_heap
def test_other_threads_allocations_get_a_note():
    runs = measure(["thread", "new"])
    assert "Other threads allocated" in " ".join(runs["thread"]["notes"])
    assert "Other threads allocated" not in " ".join(runs["new"]["notes"])


def test_hardware_events_are_counted_or_explained_once():
    done = run_cases(["nothing", "new"])
    counted = "cycles_per_iteration" in measure(["new"])["new"]["metrics"]
    assert (done.stdout + done.stderr).count("Not counted: cycles") == (0 if counted else 1)


@unsanitised
def test_a_preloaded_allocator():
    environment = {**os.environ, "LD_PRELOAD": "libjemalloc.so.2"}
    assert run_cases(["new"], env=environment).stderr.count("cannot be preloaded") == 0
    check_allocations(env=environment)


@unsanitised
@pytest.mark.parametrize("flags, extra", [
    (["-fno-plt", "-Wl,-z,now"], ""),
    (["-fno-pie", "-no-pie"], "void* address() { return (void*)&malloc; }"),
    (["-fsanitize=address", "-static-libasan"], ""),
    ([], "void* operator new(size_t size) { return malloc(size); }"),
], ids=["read-only slots", "stub for malloc", "sanitiser", "own new"])
def test_other_ways_of_linking(tmp_path, flags, extra):
    check_allocations(command=[build(tmp_path, *flags, extra=extra)])


@unsanitised
def test_a_library_that_is_loaded_late(tmp_path):
    loader = """import ctypes, sys
words = [word.encode() for word in sys.argv[1:]]
ctypes.CDLL(words[0]).main(len(words), (ctypes.c_char_p * (len(words) + 1))(*words))"""
    check_allocations(flags=["--in-process"],
                      command=[sys.executable, "-c", loader, build(tmp_path, "-shared", "-fPIC")])


@unsanitised
@pytest.mark.parametrize("extra, reason", [
    ('extern "C" void* __libc_malloc(size_t); void* malloc(size_t n) { return __libc_malloc(n); }',
     "linked into the program"),
    ("alignas(16) char pool[1 << 28]; size_t used; void operator delete(void*) noexcept {}"
     "void* operator new(size_t size) { return pool + (used += (size + 15) & ~15ul) - "
     "((size + 15) & ~15ul); }", "own operator new"),
], ids=["own malloc", "own pool"])
def test_an_allocator_out_of_sight_gives_no_figure(tmp_path, extra, reason):
    program = build(tmp_path, extra=extra)
    run = measure(["nothing"], command=[program])["nothing"]
    assert "allocations_per_iteration" not in run["metrics"]
    assert reason in run["absent"]["allocations_per_iteration"]


def test_the_library_defines_no_allocator():
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", BUILD / "lib/libweir.so"])
    assert not {b"malloc", b"free", b"_Znwm"} & set(symbols.split())


@pytest.mark.parametrize("flag, complaint", [
    ("--counters=cycles,cycels", 'unknown event "cycels"'),
    ("--perf-control=one", "two FIFOs"),
    (f"--perf-control={__file__},other", "is not a FIFO"),
    pytest.param("--perf-stat=cycels", "cycels", marks=needs_perf),
])
def test_a_bad_choice_is_refused_before_anything_runs(flag, complaint):
    done = run_cases(["new"], flag)
    assert (done.returncode, done.stdout) == (2, "")
    assert complaint in done.stderr


def test_a_missing_perf_is_named():
    done = run_cases(["new"], "--perf-stat=cycles", env={**os.environ, "PATH": "/nonexistent"})
    assert done.returncode == 2 and "linux-perf" in done.stderr


@needs_perf
@counts_faults
def test_perf_stat_counts_the_measured_loop_only():
    runs = measure(["faults", "profiled", "paused"], "--perf-stat=page-faults,task-clock")
    assert runs["faults"]["metrics"]["page_faults_per_iteration"] == pytest.approx(3, rel=0.02)
    profiled = runs["profiled"]
    assert profiled["metrics"]["page_faults_per_iteration"] * profiled["perf_iterations"] < 100
    assert profiled["metrics"]["task_clock_per_iteration"] > 1000
    assert "saw the paused code" in " ".join(runs["paused"]["notes"])


def processes_with(mark):
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        try:
            found += [path.parent] * (mark.encode() in path.read_bytes())
        except OSError:
            pass
    return found


@needs_perf
@pytest.mark.usefixtures("may_crash")
def test_perf_stat_leaves_nothing_behind_after_a_crash(tmp_path):
    runs = measure(["crash", "profiled"], "--perf-stat=page-faults", cwd=tmp_path,
                   env={**os.environ, "TMPDIR": str(tmp_path)})
    assert runs["crash"]["status"] == "failed"
    assert "page_faults_per_iteration" in runs["profiled"]["metrics"]
    deadline = time.monotonic() + 10
    while processes_with(f"TMPDIR={tmp_path}"):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert not list(tmp_path.iterdir())


@needs_perf
def test_perf_record_sees_the_measured_loop_only(tmp_path):
    for name in ["ctl", "ack"]:
        os.mkfifo(tmp_path / name)
    record = "perf record -N -o perf.data -e cpu-clock --delay=-1 --control=fifo:ctl,ack --".split()
    done = run_cases(["profiled"], "--perf-control=ctl,ack", command=[*record, CASES], cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    symbols = subprocess.check_output("perf script -i perf.data -F ip,sym".split(), cwd=tmp_path,
                                      text=True)
    assert symbols.count("spin_in_payload") > 0.8 * len(symbols.splitlines()) > 0
    assert "spin_in_setup" not in symbols
