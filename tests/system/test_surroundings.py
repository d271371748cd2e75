"""Every command in hostile surroundings gives the right result or a clear error, and leaves no
process or file. WEIR_SURROUNDINGS=all adds each surrounding by itself, and many more limits."""

import os
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from subprocess import CompletedProcess

import pytest
import surroundings as s
from every_command import COMMANDS, Command, add_inputs
from harness import noted, parse_document, wait_until
from sanitisers import skip_sanitised

pytestmark = skip_sanitised("a sanitiser needs more room, and to be loaded first")
EARLIER = '{"schema_version": 1, "environment": {}, "runs": []}'


@pytest.fixture(scope="module")
def top():
    """Not under pytest's folder, which other users cannot enter."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        for tree in (Path(name, "weir"), Path(name, s.ODD)):
            s.copy_build(tree)
            add_inputs(tree)
        s.make_locale(Path(name))
        yield Path(name)


@pytest.fixture
def place(top):
    with s.Place(top) as one:
        yield one


@dataclass
class Outcome:
    command: Command
    done: CompletedProcess
    # What the result file holds now; None if none was asked for.
    file: str

    def shows_figures(self, *streams):
        text = "".join(getattr(self.done, stream) for stream in streams)
        assert re.search(self.command.figure, text), "there are no figures"

    def is_saved(self):
        if self.file is not None:
            assert self.file != EARLIER, "nothing was saved"
            self.command.check_file(self.file)

    def is_error(self, cause):
        assert self.done.returncode in self.command.error_statuses
        assert re.search(f"weir: .*({cause})", self.done.stderr), "the cause is not named"


def works(outcome):
    # A busy machine can make any run invalid.
    assert outcome.done.returncode in (0, 1) and "weir: cannot" not in outcome.done.stderr
    outcome.is_saved()
    if outcome.file is None or not outcome.command.is_silent:
        outcome.shows_figures(outcome.command.stream)


def saves_without(*streams):
    def judge(outcome):
        command = outcome.command
        if command.stream not in streams:
            return works(outcome) if command.stream == "stdout" else outcome.is_saved()
        outcome.is_saved()
        if command.name == "fleet":  # Its streams are the launcher's.
            assert outcome.done.returncode in (0, 1, 3)
        elif command.is_silent or command.name == "probes":
            assert outcome.done.returncode == 0
        else:
            assert outcome.done.returncode in command.error_statuses

    return judge


def moves_to_stderr(outcome):
    if outcome.command.stream == "stderr":
        return works(outcome)
    if outcome.command.name == "fleet" and outcome.done.returncode == 0:
        return None  # It was the launcher's stdout, and mpirun does not mind.
    outcome.is_error("stdout")
    if outcome.command.name not in ("serve", "env", "report"):  # They have measured nothing.
        outcome.shows_figures("stderr")


def fails_without_stderr(outcome):
    if outcome.command.stream == "stdout":
        return works(outcome)
    assert outcome.done.returncode in outcome.command.error_statuses


def refuses(cause, after_measuring=False):
    def judge(outcome):
        if outcome.file is None:
            return works(outcome)
        outcome.is_error(cause)
        assert outcome.file == EARLIER
        # A fleet begins its file before it measures.
        if after_measuring and outcome.command.name not in ("report", "fleet"):
            outcome.shows_figures("stdout", "stderr")
        elif outcome.command.name not in ("tracer", "probes"):  # Their programs go on.
            assert outcome.done.stdout == ""

    return judge


def works_or_names(cause):
    def judge(outcome):
        text = outcome.done.stdout + outcome.done.stderr + (outcome.file or "")
        if outcome.done.returncode in (0, 1) and not re.search(cause, text):
            return works(outcome)
        assert re.search(cause, text)
        assert outcome.done.returncode >= 0
        if outcome.file not in (None, EARLIER) and outcome.command.ending == ".json":
            assert outcome.file.rstrip().endswith("}")

    return judge


# A shell may be the first to find out.
NO_ROOM = "too many processes|Cannot fork"
# Even without Weir, GStreamer and mpirun abort or hang for want of threads, and of room for files.
HOSTED = ("tracer", "fleet")
STRANGER = [s.odd_paths, s.one_core, s.ordinary_user, s.decimal_commas, s.homeless]
# Name: the surroundings, whether a result file is asked for, what is right, and who is left out.
TABLE = {
    "a stranger's machine": (STRANGER, True, works),
    "a quota": ([s.cpu_quota(0.5)], True, works),
    "closed streams": ([s.closed(0, 1, 2)], True, saves_without("stdout", "stderr")),
    "readers gone": ([s.unread("stdout", "stderr")], True, saves_without("stdout", "stderr")),
    "closed stdout": ([s.closed(1)], False, moves_to_stderr),
    "a full disk": ([s.full_disk()], True, refuses("No space left")),
    "a disk that fills": ([s.full_disk(free_pages=1)], True, refuses("No space left", True)),
    "few descriptors": ([s.limit("nofile", 13)], True, works_or_names("Too many open files")),
    "few tasks": ([s.tasks(3)], True, works_or_names(NO_ROOM), *HOSTED),
}
if os.environ.get("WEIR_SURROUNDINGS") == "all":
    TABLE |= {
        **{surround.__name__: ([surround], False, works) for surround in STRANGER},
        "a tiny quota": ([s.cpu_quota(0.1, period_us=10_000)], True, works),
        "closed stdin": ([s.closed(0)], False, works),
        "closed stderr": ([s.closed(2)], False, fails_without_stderr),
        "full stdout": ([s.full_stream("stdout")], False, moves_to_stderr),
        "full stderr": ([s.full_stream("stderr")], False, fails_without_stderr),
        "a full TMPDIR": ([s.full_disk()], False, works),
        "a read-only disk": ([s.read_only_disk], True, refuses("Read-only")),
        "a mounted file": ([s.mounted_file], True, refuses("mount its folder")),
        "small files": ([s.limit("fsize", 3000)], True, works_or_names("File too large"),
                        *HOSTED),
        **{f"{count} descriptors": ([s.limit("nofile", count)], True,
                                    works_or_names("Too many open files"))
           for count in (5, 6, 7, 8, 9, 10, 11, 12, 14, 16, 20, 24)},
        **{f"{count} tasks": ([s.tasks(count)], True, works_or_names(NO_ROOM), *HOSTED)
           for count in (1, 2, 4, 5, 6)},
    }


def attempt(top, command, surroundings, saves, judge):
    """What went wrong, if anything."""
    with s.Place(top) as place:
        for surround in surroundings:
            surround(place)
        out = command.file_name(place) if saves and command.saves else None
        if out:
            (place.seen / out).write_text(EARLIER)
        done = command.run(place, out)
        try:
            judge(Outcome(command, done, (place.seen / out).read_text() if out else None))
            assert set(os.listdir(place.seen)) <= {out, f"{out}.previous", "filler"}
            wait_until(lambda: not place.processes(), "its processes have ended", timeout=5)
        except (AssertionError, LookupError, ValueError, TypeError) as error:
            return (f"== {command.name}: {error!r:.400}\nstatus {done.returncode}\n"
                    f"stdout {done.stdout[:400]!a}\nstderr {done.stderr[-600:]!a}")


@pytest.mark.parametrize("name", TABLE)
def test_every_command(top, name):
    row, left_out = TABLE[name][:3], TABLE[name][3:]
    commands = [command for command in COMMANDS if command.name not in left_out]
    # Most of them mostly sleep.
    with ThreadPoolExecutor(4) as pool:
        faults = list(pool.map(lambda command: attempt(top, command, *row), commands))
    if any(faults):
        pytest.fail("\n".join(filter(None, faults)), pytrace=False)


def runs_in(place, program, *arguments):
    done = place.run(place.tree / "bin" / program, *map(str, arguments), "--out", "out.json")
    assert done.returncode in (0, 1), done.stderr
    return done.returncode, parse_document((place.seen / "out.json").read_text())["runs"]


# A twentieth of a core is less than even a busy machine leaves them.
@pytest.mark.parametrize("command", [
    "weir throughput --seconds 0.2",
    "weir throughput --transport udp -s 64 --no-offload --rate 200kpps --seconds 0.2",
    "weir latency --seconds 0.2",
    "weir capacity -s 64 --seconds 0.1 --width 50%",
])
def test_a_figure_that_a_quota_has_spoilt_is_invalid(place, command):
    s.cpu_quota(0.05, period_us=20_000)(place)
    status, [run] = runs_in(place, *command.split())
    assert (status, run["status"]) == (1, "invalid")
    assert "CPU quota of 0.05 cores was used up" in run["notes"][0]


def test_a_functions_time_leaves_out_the_pauses(place):
    s.cpu_quota(0.05, period_us=20_000)(place)
    status, [run] = runs_in(place, "suite_fixture", "toils", "--benchmark_min_time=3x")
    assert (status, run["status"]) == (0, "valid") and "kept off its core" in run["notes"][0]
    assert run["metrics"]["real_time_ns"] == pytest.approx(run["metrics"]["cpu_time_ns"], rel=0.03)


def test_a_fleet_names_the_quota(place):
    s.cpu_quota(0.4, period_us=5_000)(place)
    [fleet] = [command for command in COMMANDS if command.name == "fleet"]
    done = replace(fleet, words=[*fleet.words[:2], "--seconds", 0.2]).run(place, None)
    assert "CPU quota of 0.4 cores" in " ".join(done.stdout.split()), done.stderr


def test_a_run_of_threads_that_holds_pauses_is_invalid_but_a_google_suites_status_stays(place):
    s.cpu_quota(0.05, period_us=20_000)(place)
    place.variables.update(BENCHMARK_FILTER="team", BENCHMARK_MIN_TIME="5000x", WEIR_OUT="out.json")
    done = place.run(place.tree / "bin" / "google_cases_on_weir")
    [run] = parse_document((place.seen / "out.json").read_text())["runs"]
    assert (done.returncode, run["status"]) == (0, "invalid") and "CPU quota" in done.stderr


def test_a_quota_that_is_not_used_up_spoils_nothing(place):
    s.cpu_quota(2 * os.cpu_count())(place)
    for command in ("weir latency -n 1000", "suite_fixture toils --benchmark_min_time=3x"):
        _, [run] = runs_in(place, *command.split())
        assert not noted(run, "quota")


def test_a_quota_does_not_turn_a_comparison_round(place):
    s.cpu_quota(0.05, period_us=20_000)(place)
    work = "awk 'BEGIN { while (n < 100000) n++ }'"  # About 3 ms, and 60 with the pauses.
    status, [run] = runs_in(place, "weir", "compare", "--commands", "sleep 0.02", work,
                            "--filter", "wall", "--max-time", 0.5)
    assert status == 0 and run["verdict"] == "inconclusive" and noted(run, "CPU quota")


def test_a_pipeline_under_a_quota_is_told_so(place):
    s.cpu_quota(0.05, period_us=20_000)(place)
    _, [run] = runs_in(place, "weir", "pipe", "seq 150000 | gzip -9 >/dev/null")
    assert run["verdict"]["limit"] == "cores" and noted(run, "CPU quota of 0.05 cores")


@pytest.mark.parametrize("program", ["suite_fixture", "google_cases_on_google"])
def test_cases_whose_names_are_not_utf8_are_compared(place, program):
    place.variables["CHANGE"] = "latin"
    arguments = ["--", os.fsdecode(b"caf\xe9")] if program == "suite_fixture" else []
    done = place.run(place.tree / "bin" / "weir", "compare", *[place.tree / "bin" / program] * 2,
                     "--json", "--filter", "^caf", "--max-time", "20ms", *arguments)
    [run] = parse_document(done.stdout)["runs"]
    assert run["name"] == "caf\ufffd" and run["metrics"]["ratio"] > 0


@pytest.mark.parametrize("command, explanation", [
    ("latency -n 100", "slept between messages"),
    ("throughput --rate 1kpps -s 64 --seconds 0.05", "slept between messages"),
    ("capacity -s 64 --seconds 0.1 --width 50%", "took turns on a core"),
])
def test_a_figure_from_one_core_says_so(place, command, explanation):
    s.one_core(place)
    _, [run] = runs_in(place, "weir", *command.split())
    assert noted(run, explanation)
