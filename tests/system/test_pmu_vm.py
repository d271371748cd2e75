"""The engine and the counters, built for aarch64 and run under an emulated PMU that is exact.

tests/vm/known_loop.cpp is the program. There an instruction takes one cycle and one nanosecond.
"""

import json
import shutil
import subprocess
from collections import defaultdict

import pytest
from harness import ROOT, SANITISERS

COMPILER = "aarch64-linux-gnu-g++"
SRC = ROOT / "src"
# What runs around the counted code is optimised. The rest only has to be quick to build.
OPTIMISED = ["known_loop", "stopwatch", "measurement", "counting_meter", "allocations"]
SOURCES = [
    ROOT / "tests/vm/known_loop.cpp",
    *(SRC / f"core/{name}.cpp"
      for name in ("statistics units clock run value histogram text kind node mean_cost "
                   "flag_name").split()),
    *(SRC / f"host/{name}.cpp" for name in ["cpus", "kernel_file"]),
    *(SRC / f"host/environment/{name}.cpp" for name in ["cgroup", "folder"]),
    SRC / "micro/kind/keys.cpp",
    *SRC.glob("micro/engine/*.cpp"),
    *(path for path in SRC.glob("micro/counters/*.cpp")
      if not path.name.startswith(("perf_", "libpfm_", "choice"))),
]
RAW_EVENTS = [f"r{'0' * zeros}8_per_iteration" for zeros in range(14)]
either_user = pytest.mark.parametrize("user", ["root", "user"])


def build(folder):
    def compile_together(level):
        unit = folder / f"unit{level}.cpp"
        unit.write_text("".join(f'#include "{source}"\n' for source in SOURCES
                                if (source.stem in OPTIMISED) == (level == "-O2")))
        subprocess.run([COMPILER, "-std=c++20", level, "-DFMT_HEADER_ONLY", "-ffunction-sections",
                        "-w", "-Wno-psabi", f"-I{ROOT}/include", f"-I{SRC}", "-c", unit],
                       cwd=folder, check=True)
        return unit.with_suffix(".o")

    objects = [compile_together(level) for level in ("-O0", "-O2")]
    subprocess.run([COMPILER, "-static", "-s", "-Wl,--gc-sections", *objects,
                    "-o", folder / "known_loop"], check=True)
    return folder / "known_loop"


@pytest.fixture(scope="module")
def said(tmp_path_factory):
    """By subject and key: a number, or the reason why it is absent."""
    if not shutil.which(COMPILER):
        pytest.skip(f"{COMPILER} is not installed")
    if SANITISERS:
        pytest.skip("it builds its own program, the same for every preset")
    done = subprocess.run([ROOT / "tests/vm/pmu-vm.sh", build(tmp_path_factory.mktemp("vm"))],
                          capture_output=True, text=True)
    if done.returncode == 77:
        pytest.skip(done.stderr)
    print(done.stdout)
    assert done.returncode == 0, done.stderr
    figures = defaultdict(dict)
    for line in filter(None, done.stdout.splitlines()):
        subject, key, value = line.split(" ", 2)
        figures[subject][key] = json.loads(value)
    return figures


def test_the_clock_is_the_virtual_counter_and_agrees_with_the_kernel(said):
    assert said["clock"]["source"] == "cntvct"
    assert said["clock"]["ratio"] == pytest.approx(1, abs=1e-3)
    assert said["root/long"]["real_time_ns"] == pytest.approx(1000, rel=0.01)


@either_user
@pytest.mark.parametrize("loop, length", [("short", 7), ("long", 1000), ("fixed", 1000)])
def test_a_loop_of_known_length_is_counted_exactly(said, user, loop, length):
    run = said[f"{user}/{loop}"]
    assert run["instructions_per_iteration"] == length
    assert run["cycles_per_iteration"] == length
    assert run["instructions_per_cycle"] == 1
    assert run["instructions_spread_percent"] == 0


@pytest.mark.parametrize("subject", ["root/many", "user/many", "watchdog"])
def test_more_events_than_counters_are_each_right(said, subject):
    assert said[subject]["groups"] >= 3
    assert [said[subject][key] for key in RAW_EVENTS] == [1000] * len(RAW_EVENTS)
    assert said[subject]["instructions_per_iteration"] == 1000


@either_user
def test_paused_code_is_not_counted_and_counting_is_not_timed(said, user):
    run = said[f"{user}/paused"]
    # The calls of pause() and resume() differ by a few instructions from those of the calibration.
    for key in ["instructions_per_iteration", *RAW_EVENTS]:
        assert run[key] == pytest.approx(500, abs=4)
    assert run["real_time_ns"] == pytest.approx(500, rel=0.03)


def test_what_was_not_counted_is_absent_with_the_reason(said):
    assert "no such event" in said["root/short"]["cache_misses_per_iteration"]
    assert "linked statically" in said["root/short"]["allocations_per_iteration"]
    assert "before this event's turn" in said["root/once"][RAW_EVENTS[-1]]
    assert "in use" in said["taken"]["instructions_per_iteration"]
    assert "perf_event_paranoid is 3" in said["forbidden"]["instructions_per_iteration"]
    assert said["forbidden"]["major_faults_per_iteration"] == 0


@pytest.mark.parametrize("key", ["instructions_k_per_iteration", "cpu_migrations_per_iteration"])
def test_only_root_counts_in_the_kernel(said, key):
    assert said["root/long"][key] >= 0
    assert "no permission" in said["user/long"][key]
