"""`weir pipe` on real shells and programs."""

import os
import pty
import re
import resource
import shlex
import signal
import subprocess
import sys
import tempfile
import termios
import time
from contextlib import contextmanager
from fcntl import ioctl
from pathlib import Path

import pytest
from harness import WEIR, Background, noted, parse_document, wait_until, weir
from processes import as_ordinary_user, suspended

PYTHON = "/usr/bin/python3 -IS -c"
ENDLESS = "cat /dev/zero"


def python(code):
    return f"{PYTHON} {shlex.quote(code)}"


# Takes 0.6 s or more, nearly all of it asleep, however busy the machine is.
SLOW = python("import os, time\nfor _ in range(30): os.write(1, os.read(0, 65536)); "
              "time.sleep(.02)")


@pytest.fixture
def measured(tmp_path):
    def measure(pipeline, *options, **keywords):
        keywords.setdefault("stdin", subprocess.DEVNULL)
        done = weir("pipe", "--out", "run.json", *options, pipeline, cwd=tmp_path, **keywords)
        assert done.stderr == ""
        run, = parse_document((tmp_path / "run.json").read_text())["runs"]
        assert run["exit_status"] == done.returncode
        return run

    return measure


def figures(run, key, of="stages"):
    return [part["metrics"].get(key) for part in run[of]]


def state_of(process):
    """Its letter in /proc; "Z" also once it has gone."""
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


def children_cpu():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def blames(run, stage):
    assert run["status"] == "valid", run["notes"]
    assert run["verdict"]["stage"] == run["stages"][stage]["name"], run["verdict"]


UNCHANGED = [
    "seq 20000 | sort -r | tee /dev/stderr | tail -3",
    "cat | tr a-z A-Z; cat",
    "printf '\\0\\377|\\n' | cat",
    "true | exit 7",
    "false | true",
    "set -o pipefail; yes | head -1",
    "{ yes; echo $? >&2; } | { head -1; sleep 0.1; }",
    "true | true; kill -TERM $$",
    "true | true; kill -INT $$",
    "no-such-program | cat",
    "ls /nowhere |& tr a-z A-Z && echo yes || echo no",
    "cat <<E | rev # it's | so\na | $((1 | 2))\nE",
    "env | sort",
    "ls /proc/self/fd | cat",
    "cat /proc/self/status /proc/self/limits | grep -E '^(Sig(Blk|Ign)|Umask|Cpus_all|NoNew|Max)'",
    "cut -d' ' -f5,6,19 /proc/self/stat | cat",
]


def unusual_start():
    for number in (signal.SIGPIPE, signal.SIGCHLD, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
    os.dup2(0, 7)
    os.close(0)


@pytest.mark.parametrize("start", [lambda: None, unusual_start], ids=["plain", "unusual"])
@pytest.mark.parametrize("pipeline", UNCHANGED)
def test_all_is_as_without_weir(pipeline, start):
    def outcome(*command):
        done = subprocess.run([*command, pipeline], input=b"some\ninput\n", capture_output=True,
                              preexec_fn=start, close_fds=False, timeout=30)
        return done.returncode, done.stdout, done.stderr

    assert outcome(WEIR, "pipe", "--out", "/dev/null") == outcome("bash", "-c")


def test_a_reader_outside_that_leaves_ends_the_pipeline():
    script = f"{WEIR} pipe --out /dev/null 'yes | cat' | head -1; echo ${{PIPESTATUS[0]}}"
    assert subprocess.check_output(["bash", "-c", script], timeout=30) == b"y\n141\n"


def test_it_holds_no_stream_that_the_pipeline_has_closed(tmp_path):
    with subprocess.Popen([WEIR, "pipe", "--out", tmp_path / "x.json", "exec >&-; cat | cat"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as command:
        assert command.stdout.read() == b""


def at_the_terminal():
    """As in the foreground, though the tests may run where SIGINT is ignored."""
    ioctl(0, termios.TIOCSCTTY)
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_a_terminal_and_ctrl_c():
    outer, inner = pty.openpty()
    text = python("import os; print(os.isatty(0), input(), flush=True); input()")
    text += " 2>/dev/null | cat"
    with subprocess.Popen([WEIR, "pipe", text], stdin=inner, stdout=inner, stderr=subprocess.PIPE,
                          start_new_session=True, preexec_fn=at_the_terminal) as command:
        os.write(outer, b"typed\n")
        seen = b""
        while b"True typed" not in seen:
            seen += os.read(outer, 100)
        time.sleep(0.1)
        os.write(outer, b"\x03")
        assert command.wait(30) == -signal.SIGINT
        assert b"Stages" in command.stderr.read()
    os.close(outer)
    os.close(inner)


def test_time_spent_suspended_is_left_out(tmp_path):
    os.mkfifo(tmp_path / "gate")
    started = time.monotonic()
    with Background("pipe", "--every", "0.05", "--out", "run.json", "cat gate | cat", cwd=tmp_path,
                    start_new_session=True) as command:
        wait_until(command.stderr, "it is watched")
        os.killpg(command.pid, signal.SIGSTOP)
        wait_until(lambda: state_of(command.pid) == "T", "it has stopped")
        time.sleep(0.6)
        os.killpg(command.pid, signal.SIGCONT)
        (tmp_path / "gate").write_text("\n")
        command.finish()
    run, = parse_document((tmp_path / "run.json").read_text())["runs"]
    assert run["metrics"]["seconds"] < time.monotonic() - started - 0.5


def test_a_signal_sent_to_weir_reaches_the_shell():
    with Background("pipe", "trap 'exit 9' TERM; echo up; while :; do sleep .02; done") as command:
        wait_until(command.stdout, "the trap is set")
        command.signal(signal.SIGTERM)
        assert command.finish().returncode == 9


STAY = "sh -c 'echo $$ >>ids; exec sleep 120'"


@contextmanager
def pipeline_of(text, processes, folder, **options):
    """Gives Weir, and the ids that so many processes have written to a file."""
    ids = folder / "ids"
    ids.touch()
    with Background("pipe", text, cwd=folder, **options) as command:
        try:
            wait_until(lambda: ids.read_text().count("\n") == processes, "they all run")
            yield command, list(map(int, ids.read_text().split()))
        finally:
            for process in ids.read_text().split():
                if state_of(process) != "Z":
                    os.kill(int(process), signal.SIGKILL)


def have_ended(ids):
    return all(state_of(process) == "Z" for process in ids)


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGKILL", "SIGINT", "SIGALRM"])
def test_killing_weir_ends_all_that_it_started_and_nothing_else(tmp_path, name):
    number = signal.Signals[name]
    text = f"{STAY} | {{ {STAY}; :; }} | {{ (setsid {STAY} &); {STAY}; }}; touch went-on"
    with (subprocess.Popen(["cat"], stdin=subprocess.PIPE, process_group=0) as neighbour,
          pipeline_of(text, 4, tmp_path, process_group=neighbour.pid,
                      preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
          as (command, ids)):
        command.signal(number)
        assert command.finish().returncode == -number
        if number == signal.SIGKILL:
            wait_until(lambda: have_ended(ids), "they have ended")
        assert have_ended(ids) and not (tmp_path / "went-on").exists()
    assert neighbour.returncode == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_stage_may_clean_up_but_not_stay(tmp_path, number):
    text = (f"{{ trap 'touch cleaned; exit' TERM; {STAY} & wait; }} | (trap '' TERM; {STAY})"
            " | sh -c 'echo $$ >>ids; kill -STOP $$'")
    with pipeline_of(text, 3, tmp_path) as (command, ids):
        command.signal(number)
        wait_until(lambda: have_ended(ids), "they have ended")
        assert (tmp_path / "cleaned").exists()


def test_a_trap_of_the_shell_need_not_wait_for_the_stages(tmp_path):
    with pipeline_of(f"trap 'exit 9' TERM; {STAY} | {STAY}", 2, tmp_path) as (command, ids):
        command.signal(signal.SIGTERM)
        assert command.finish().returncode == 9 and have_ended(ids)


def test_under_nohup_a_hangup_ends_nothing_and_the_background_stays(tmp_path):
    os.mkfifo(tmp_path / "gate")
    text = f"({STAY} &); cat gate | cat"
    with pipeline_of(text, 1, tmp_path, prefix=["nohup"]) as (command, ids):
        command.signal(signal.SIGHUP)
        command.signal(signal.SIGUSR1)
        wait_until(command.stderr, "it has taken both")
        (tmp_path / "gate").write_text("on")
        done = command.finish()
        assert (done.returncode, done.stdout) == (0, "on") and not have_ended(ids)


def test_the_pipeline_reaches_weir_as_its_parent():
    with Background("pipe", "kill -USR1 $PPID; sleep 120 | cat") as command:
        wait_until(command.stderr, "it reports")


def test_a_killed_guard_takes_the_shell_with_it(tmp_path):
    os.mkfifo(tmp_path / "gate")
    done = weir("pipe", "kill -KILL $PPID; read <gate", cwd=tmp_path)
    assert done.returncode == -signal.SIGKILL


def test_ctrl_z_stops_the_stages_and_fg_goes_on(tmp_path):
    outer, inner = pty.openpty()
    stage = "sh -c 'echo $$ >id; read line; echo $line >got; exit 4'"
    script = f"set -m; {WEIR} pipe {shlex.quote(f'{stage} | cat; exit $PIPESTATUS')}; read; fg"
    with subprocess.Popen(["bash", "-c", script], stdin=inner, stdout=inner, stderr=inner,
                          cwd=tmp_path, start_new_session=True,
                          preexec_fn=at_the_terminal) as shell:
        try:
            process = wait_until(lambda: (tmp_path / "id").exists()
                                 and (tmp_path / "id").read_text().strip(), "it runs")
            os.write(outer, b"\x1a")
            wait_until(lambda: state_of(process) == "T", "it has stopped")
            os.write(outer, b"\ntyped\n")
            assert shell.wait(30) == 4 and (tmp_path / "got").read_text() == "typed\n"
        finally:
            os.close(outer)
            os.close(inner)


def test_a_signal_sent_to_the_whole_group_reaches_the_shell_once():
    script = """if True:
        import os, signal
        wanted = [signal.SIGHUP, signal.SIGUSR2]
        signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
        print("up", flush=True)
        while (got := signal.sigwaitinfo(wanted)).si_signo == signal.SIGHUP:
            print("from weir" if got.si_pid == os.getppid() else "direct", flush=True)"""
    with Background("pipe", 'exec "$PYTHON" -c "$SCRIPT"', start_new_session=True,
                    env={**os.environ, "PYTHON": sys.executable, "SCRIPT": script}) as command:
        wait_until(command.stdout, "it waits for signals")
        with suspended(command):  # So that two could not merge into one.
            os.killpg(command.pid, signal.SIGHUP)
            wait_until(lambda: "direct" in command.stdout(), "it has had the first")
        wait_until(lambda: "SigPnd:\t" + 16 * "0" + "\nShdPnd:\t" + 16 * "0"
                   in Path(f"/proc/{command.pid}/status").read_text(), "Weir has taken its own")
        command.signal(signal.SIGUSR2)  # Its number is higher, so it is taken last.
        assert command.finish().stdout == "up\ndirect\n"


@pytest.mark.parametrize("shell", ["bash", "dash"])
def test_a_slow_consumer_is_blamed_for_the_stages_that_it_blocks(measured, shell):
    run = measured(f"cd /; sleep 0.05; {ENDLESS} | cat | {SLOW} | cat >/dev/null", "--shell", shell)
    assert [stage["name"] for stage in run["stages"]][:2] == [ENDLESS, "cat"]
    blames(run, 2)
    assert min(figures(run, "blocked_percent")[:2]) > 50
    assert figures(run, "starved_percent")[3] > 50
    assert figures(run, "full_percent", "channels")[0] > 50
    assert figures(run, "empty_percent", "channels")[2] > 50
    assert 20 * 65536 < figures(run, "bytes", "channels")[2] <= 30 * 65536


def test_short_lived_children_count_as_their_stage(measured):
    burn = python("import time\nwhile time.process_time() < 0.03: pass")
    before = children_cpu()
    run = measured(f"seq 15 | xargs -n1 {burn} | cat | cat")
    blames(run, 1)
    assert [stage["name"] for stage in run["stages"]][2:] == ["cat", "cat #2"]
    assert 0.35 < figures(run, "cpu_seconds")[1] < children_cpu() - before


def test_threads_count_as_their_stage(measured):
    threaded = python("import sys, threading, time\n"
                      "def work():\n  while time.thread_time() < 0.3: pass\n"
                      "threading.Thread(target=work).start()")
    before = children_cpu()
    run = measured(f"{ENDLESS} | {threaded}")
    blames(run, 1)
    assert 0.2 < figures(run, "cpu_seconds")[1] < children_cpu() - before


def test_a_loop_that_sleeps_is_waiting_and_a_stage_that_ended_unseen_is_not_blamed(measured):
    text = "echo {1..5} | tr ' ' '\\n' | while read x; do sleep 0.2; echo; done | wc"
    run = measured(text)
    blames(run, 2)
    assert run["verdict"]["limit"] == "waiting" and "the input" not in run["verdict"]["text"]
    assert max(change["gain_percent"] for change in run["what_if"]) > 50


def test_a_poll_is_told_apart_by_the_pipes(measured):
    def copy(wait):
        return python("import os, select\nos.set_blocking(1, False)\ntry:\n"
                      f"  while select.select({wait}, []) and (data := os.read(0, 4096)):"
                      " os.write(1, data)\nexcept OSError: pass")

    run = measured(f"{ENDLESS} | {copy('[], [1]')} | {SLOW} | {copy('[0], []')} >/dev/null")
    blames(run, 2)
    assert figures(run, "blocked_percent")[1] > 40 and figures(run, "starved_percent")[3] > 40


def test_each_phase_has_its_own_bottleneck(measured):
    source = "for i in {1..6}; do seq 60000; sleep 0.1; done"
    run = measured(f"{source} | sort | {SLOW} | wc")
    names = [stage["name"] for stage in run["stages"]]
    limits = [part["bottleneck"] for part in run["timeline"]]
    assert names[0] in limits[:len(limits) // 2] and names[2] in limits[len(limits) // 2:]
    assert run["verdict"]["moved"]


INSIDE = {
    "a script": "./job.sh",
    "make": "make -s",
    "brackets": f"echo | ( {ENDLESS} | ./slow.py | cat >/dev/null )",
    "two pipelines": f"echo | cat; {ENDLESS} | ./slow.py | cat >/dev/null",
    "process substitution": f"{ENDLESS} | tee >(./slow.py >/dev/null) | cat >/dev/null",
    "a named pipe": f"mkfifo p; ./slow.py <p >/dev/null & {ENDLESS} | tee p | cat >/dev/null",
}


@pytest.mark.parametrize("way", INSIDE)
def test_it_sees_through_to_the_slow_program(measured, tmp_path, way):
    inner = f"{ENDLESS} | ./slow.py | cat >/dev/null"
    files = {"slow.py": "#!/usr/bin/python3 -IS\n" + shlex.split(SLOW)[-1],
             "job.sh": f"#!/bin/sh\nsleep 0.05\n{inner}\ntrue\n", "Makefile": f"all:\n\t{inner}\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    run = measured(INSIDE[way])
    slow = "python3 -IS ./slow.py"
    assert run["verdict"]["stage"] == slow, run["verdict"]
    feeding, = (channel for channel in run["channels"] if slow in channel["to"])
    assert feeding["metrics"]["full_percent"] > 50


def test_the_longest_of_makes_jobs_gains_until_the_next_is_the_longest(measured, tmp_path):
    (tmp_path / "Makefile").write_text(
        "all: a b\na: ; sleep 3\nb: ; timeout 1.2 tail -f /dev/null || true\n")
    run = measured("make -s -j2")
    [gain] = (one["gain_percent"] for one in run["what_if"]
              if (one["change"], one["stage"]) == ("twice_as_fast", "sleep 3"))
    assert gain > 60


def test_the_rounds_of_a_scripts_loop_are_one_stage_for_each_job(measured):
    slow = python("import time; time.sleep(.3)")
    run = measured(f"for file in a b c; do {slow} $file; sleep 0.05; done")
    name = "python3 -IS -c 'import time; time.sleep(.3)' …"
    assert run["verdict"]["stage"] == name
    assert [stage["name"].startswith("python3") for stage in run["stages"]].count(True) == 1


def test_threads_that_share_one_core_are_promised_no_gain_from_more(measured):
    spin = "while :; do :; done"
    core = min(os.sched_getaffinity(0))
    run = measured(f"{ENDLESS} | taskset -c {core} timeout 0.6 xargs -a <(seq 4) -P4 -n1 "
                   f"sh -c '{spin}'")
    assert run["verdict"]["limit"] == "cores", run["verdict"]
    assert all(change["gain_percent"] < 5 for change in run["what_if"]
               if change["change"] == "another_worker")


BUSY = """
#include <time.h>
#define UNTIL(ms) while (clock() < ms * (CLOCKS_PER_SEC / 1000)) \\
  for (volatile int i = 0; i < 100000; ++i) {}
__attribute__((noinline)) void most(void) { UNTIL(450) }
__attribute__((noinline)) void least(void) { UNTIL(600) }
int main(void) { most(); least(); }
"""


@pytest.fixture(scope="module")
def busy():
    """A program that any user may run."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        subprocess.run(["cc", "-O2", "-xc", "-", "-o", f"{folder}/busy"], input=BUSY, text=True,
                       check=True)
        yield f"{folder}/busy"


@pytest.mark.parametrize("via", [weir, as_ordinary_user])
def test_a_busy_stage_comes_with_its_functions(busy, via, tmp_path):
    document = via("pipe", "--json", f"{ENDLESS} | sh -c '{busy}; :' | cat").stderr
    run, = parse_document(document)["runs"]
    found = {stage["name"]: stage["functions"] for stage in run["stages"] if "functions" in stage}
    if noted(run, "The stages' functions are unknown"):
        assert not found
        return
    (stage, (most, least, *_)), = found.items()
    assert (stage, most["name"], least["name"]) == (run["verdict"]["stage"], "most", "least")
    assert 100 >= most["cpu_share_percent"] > 1.5 * least["cpu_share_percent"]
    (tmp_path / "run.json").write_text(document)
    assert re.search(r"busy +most +\d+%\n", weir("report", tmp_path / "run.json").stdout)


def test_functions_can_be_left_out(busy, measured):
    run = measured(f"{busy} | cat", "--no-functions")
    blames(run, 0)
    assert "functions" not in run["stages"][0] and not noted(run, "functions")


def test_slow_input_blames_no_stage(measured, tmp_path):
    source = "for i in {1..6}; do echo; sleep .15; done"
    os.mkfifo(tmp_path / "started")
    with subprocess.Popen(["bash", "-c", f"read <started; {source}"], cwd=tmp_path,
                          stdout=subprocess.PIPE) as outside:
        run = measured("echo >started; cat | cat", stdin=outside.stdout)
    assert (run["verdict"]["limit"], run["verdict"]["stage"]) == ("input", None)


def test_a_very_short_pipeline_says_so_and_keeps_its_status(measured):
    run = measured("echo | (exit 5)")
    assert run["exit_status"] == 5
    assert noted(run, "too briefly") == (run["metrics"]["seconds"] < 0.05)


def test_a_last_stage_inside_the_shell_blames_no_other(measured):
    run = measured("shopt -s lastpipe; yes | cat | while read x && ((i++ < 4)); do sleep .1; done")
    assert run["status"] == "invalid" and noted(run, "No process of its own")


@pytest.mark.parametrize("hides", [False, True])
def test_as_an_ordinary_user_even_if_a_stage_hides_as_sudo_does(hides):
    hide = "import ctypes; ctypes.CDLL(None).prctl(4, 0)\n" if hides else ""
    copy = python(hide + "import os\ntry:\n  while 1: os.write(1, os.read(0, 65536))\nexcept: 0")
    done = as_ordinary_user("pipe", "--json", f"{ENDLESS} | {copy} | {SLOW} >/dev/null")
    run, = parse_document(done.stderr)["runs"]
    blames(run, 2)
    assert figures(run, "blocked_percent")[1] > 40


def test_reports_come_periodically_and_the_interval_is_kept(tmp_path):
    os.mkfifo(tmp_path / "gate")
    started = time.monotonic()
    with Background("pipe", "--every", "0.1", "--interval", "20ms", "--json", "cat gate | cat",
                    cwd=tmp_path) as command:
        wait_until(lambda: command.stderr().count("cat gate | cat") >= 3, "it has reported thrice")
        (tmp_path / "gate").write_text("")
        done = command.finish()
    elapsed = time.monotonic() - started
    reports, brace, rest = done.stderr.partition("{")
    run, = parse_document(brace + rest)["runs"]
    assert done.stdout == "" and reports.count("cat gate | cat") <= elapsed / 0.1
    assert run["metrics"]["sampling_interval_ns"] == 20e6
    assert run["metrics"]["sample_count"] < elapsed / 0.01 + 3


def test_a_stall_is_explained_by_the_watchdog_and_on_a_signal(tmp_path):
    os.mkfifo(tmp_path / "gate")
    text = "yes | head -1 gate | wc"
    with Background("pipe", "--watchdog", "0.2", text, cwd=tmp_path) as command:
        try:
            wait_until(lambda: "* head -1 gate has been" in command.stderr(), "the watchdog barks")
            assert "yes has waited" in command.stderr() and "Stages" not in command.stderr()
            command.signal(signal.SIGUSR1)
            wait_until(lambda: "Stages" in command.stderr(), "it reports")
        finally:
            (tmp_path / "gate").write_text("\n")
        assert command.finish().returncode == 0


def test_the_console_leads_with_the_verdict_and_fits_100_columns():
    done = weir("pipe", f"{ENDLESS} | {SLOW} | grep -cF '\x1b[31m{'é' * 150}'")
    assert done.stdout == "0\n" and "\x1b" not in done.stderr
    assert max(len(line) for line in done.stderr.splitlines() if "é" * 99 not in line) <= 100
    assert done.stderr.index("is the bottleneck") < done.stderr.index("▶")


@pytest.mark.parametrize("arguments, message", [
    (["touch ran | cat &"], "background"),
    (["touch ran | 'cat"], "closing '"),
    (["touch", "ran"], "ran"),
    ([], "in quotes"),
    (["--shell", "nosh", "touch ran"], "no shell"),
    (["--interval", "0", "touch ran"], "interval"),
    (["--out", "no/folder.json", "touch ran"], "cannot write"),
])
def test_bad_input_runs_nothing(tmp_path, arguments, message):
    done = weir("pipe", *arguments, cwd=tmp_path)
    assert done.returncode == 2 and message in done.stderr and not list(tmp_path.iterdir())


def test_a_pipeline_that_fails_at_once_says_so_first():
    done = weir("pipe", "seq 3 | no-such-program")
    assert done.returncode == 127 and "failed, with status 127" in done.stderr
