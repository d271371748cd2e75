"""`weir profile` on real programs: as root, as an ordinary user, and with perf forbidden."""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, WEIR, Background, alone, noted, parse_document, wait_until, weir
from hosts import tool
from results import report, save
from sanitisers import skip_sanitised

PLANTED = BUILD / "tests" / "planted_limits"
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
WITHOUT_PERF = [BUILD / "tests" / "without_perf"]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def open_tree():
    """A copy of the programs that any user can run."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        for folder in ("bin", "lib"):
            Path(name, folder).mkdir()
        for library in (BUILD / "lib").glob("libweir.so.*"):
            shutil.copy(library, Path(name, "lib"), follow_symlinks=False)
        for program in (WEIR, PLANTED):
            shutil.copy(program, Path(name, "bin"))
        yield Path(name)


def as_nobody(tree):
    if os.geteuid() != 0:
        return ["env", f"LD_LIBRARY_PATH={tree}/lib"]
    return [tool("setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups", "env",
            f"LD_LIBRARY_PATH={tree}/lib"]


def run_in(done):
    assert done.returncode == 0, done.stderr
    [run] = parse_document(done.stderr)["runs"]
    assert run["status"] == "valid"
    return run


@pytest.fixture(scope="module")
def planted(open_tree):
    """`planted(way, name)` profiles that program, once."""
    prefixes = {"root": [], "user": as_nobody(open_tree), "no perf": WITHOUT_PERF}
    runs = {}

    def profile(way, name):
        if (way, name) not in runs:
            command = [*prefixes[way], open_tree / "bin" / "weir", "profile", "--json", "--",
                       open_tree / "bin" / PLANTED.name, name]
            runs[way, name] = run_in(subprocess.run(command, capture_output=True, text=True,
                                                    timeout=120, cwd=open_tree))
        return runs[way, name]

    return profile


def needs_perf(run):
    if run["verdict"]["evidence"] == "proc":
        pytest.skip(run["notes"][0])
    return run


@alone
@pytest.mark.parametrize("way", ["root", "user"])
def test_a_wait_is_named_and_not_the_busy_decoy(planted, way):
    run = needs_perf(planted(way, "decoy"))
    verdict = run["verdict"]
    assert (verdict["limit"], verdict["thread"], verdict["function"], verdict["activity"]) == (
        "waiting", "writer", "commit", "timer")
    assert 12 < verdict["gain_percent"] <= 20.5
    assert re.search(r"does not matter: churn", verdict["text"])
    assert run["cpu_stacks"][0]["frames"].endswith(";churn")


@alone
@pytest.mark.parametrize("way", ["root", "user"])
def test_a_lock_is_named_with_its_holder_and_waiters(planted, way):
    run = needs_perf(planted(way, "lock"))
    verdict = run["verdict"]
    assert (verdict["limit"], verdict["function"]) == ("lock", "commit")
    assert verdict["thread"] == "worker" and verdict["waiters"][0].startswith("worker")
    assert [row["count"] for row in run["threads"] if row["name"] == "worker"] == [3]


THREADS = """import threading
threads = [threading.Thread(target=lambda: sum(i * i for i in range(5000000))) for _ in range(3)]
for thread in threads: thread.start()
"""
DESCRIPTOR_FLOCKS = "for i in 1 2 3 4; do (flock 9; sleep 0.15) 9>lock & done; wait"
IDLE_POOL = """import concurrent.futures, time
with concurrent.futures.ThreadPoolExecutor(4) as pool:
    list(pool.map(time.sleep, [.01, .01, .01, .4]))
"""
FLOCKS = """work() { for i in 1 2 3 4; do flock lock sh -c 'seq 300000 | gzip >/dev/null'; done; }
work & work & wait
"""


@alone
@pytest.mark.parametrize(("command", "thread", "waiter"), [
    (["/usr/bin/python3", "-c", THREADS], "python3", "python3"),
    (["sh", "-c", FLOCKS], "gzip", "flock")], ids=["the interpreter's", "flock's"])
def test_a_lock_is_known_without_a_name_or_around_a_child(command, thread, waiter):
    verdict = needs_perf(run_in(weir("profile", "--json", "--", *command)))["verdict"]
    assert (verdict["limit"], verdict["activity"]) == ("lock", "cpu")
    assert verdict["thread"].startswith(thread) and verdict["waiters"][0].startswith(waiter)


@alone
@pytest.mark.parametrize(("command", "limit"), [(["sh", "-c", DESCRIPTOR_FLOCKS], "lock"),
                                                (["/usr/bin/python3", "-c", IDLE_POOL], "waiting")])
def test_a_queue_for_a_lock_is_told_from_idle_workers(command, limit):
    verdict = needs_perf(run_in(weir("profile", "--json", "--", *command)))["verdict"]
    assert (verdict["limit"], verdict["activity"]) == (limit, "timer")


@alone
@pytest.mark.parametrize(("reader", "activity"), [
    ("while select.select([0], [], [], 9)[0] and os.read(0, 9): pass", "input"),
    ("while not select.select([0], [], [], 0.02)[0] or os.read(0, 9): pass", "input"),
    ("for i in range(20): select.select([os.pipe()[0]], [], [], 0.03)", "timeout")])
def test_a_poll_that_another_program_ends_is_told_from_one_that_times_out(reader, activity):
    reader = "import os, select\n" + reader
    with subprocess.Popen(["sh", "-c", "for i in 1 2 3; do sleep 0.23; echo; done"],
                          stdout=subprocess.PIPE) as writer:
        run = run_in(subprocess.run([WEIR, "profile", "--json", "--", "/usr/bin/python3", "-Sc",
                                     reader], stdin=writer.stdout, capture_output=True, text=True))
    if run["verdict"]["evidence"] != "wakeups":
        pytest.skip(run["notes"][0])
    assert run["verdict"]["activity"] == activity


@alone
@pytest.mark.parametrize("way", ["root", "user"])
def test_threads_that_switch_often_keep_their_shares_with_fewer_samples(planted, way):
    run = needs_perf(planted(way, "turns"))
    shares = {place["function"]: place["cpu_percent"] for place in run["what_if"]
              if place["activity"] == "cpu"}
    assert run["verdict"]["function"] == "churn" and shares["churn"] > 60


@alone
def test_phases_of_child_processes_are_told_apart(planted):
    run = needs_perf(planted("root", "phases"))
    assert run["metrics"]["process_count"] == 3
    limits = [(phase["thread"], phase["label"]) for phase in run["phases"]]
    assert limits.index(("first", "commit (timer)")) < limits.index(("second", "crunch"))


@pytest.mark.parametrize("way", ["root", "user"])
def test_a_function_has_its_stack_and_lines_with_no_frame_pointers(planted, way):
    places = needs_perf(planted(way, "cpu"))["what_if"]
    [crunch] = [place for place in places if place["function"] == "crunch"]
    assert crunch["thread"] == "writer"
    assert re.search(r"clone|libc\.so\.6\+0x", crunch["stack"][-1]), "the stack is not whole"
    [line] = [line for line in crunch["lines"] if line["function"] == "crunch"]
    assert "void crunch()" in Path(__file__).parents[1].joinpath(
        "profile", Path(line["source"]).name).read_text().splitlines()[line["line"] - 1]


@pytest.mark.parametrize("way", ["root", "no perf"])
def test_three_busy_threads_on_one_core_want_more(planted, way):
    run = planted(way, "cores")
    assert run["verdict"]["limit"] == "cores" and run["metrics"]["cores"] == 1


def test_an_inlined_call_has_its_line_in_a_program_of_clangs(tmp_path):
    source = Path(__file__).parents[1] / "profile" / "planted_limits.cpp"
    subprocess.run(["/usr/bin/clang++", "-std=c++20", "-O2", "-g", source, "-o", "planted"],
                   check=True)
    run = needs_perf(run_in(weir("profile", "--json", "--", tmp_path / "planted", "cpu")))
    [crunch] = [place for place in run["what_if"] if place["function"] == "crunch"]
    assert [line["function"][:7] for line in crunch["lines"][:2]] == ["compute", "crunch"]


def test_the_result_says_which_evidence_it_had(planted):
    blind = planted("no perf", "cores")
    assert blind["verdict"]["evidence"] == "proc" and noted(blind, "CAP_PERFMON")
    assert not blind["verdict"]["confident"] and "sample_count" in blind["absent"]
    if needs_perf(planted("root", "cpu")) and os.geteuid() == 0 and PARANOID == 2:
        user = planted("user", "cpu")
        assert user["verdict"]["evidence"] == "switches" and noted(user, "As root")


@alone
def test_a_wait_is_found_with_perf_forbidden(planted):
    verdict = planted("no perf", "lock")["verdict"]
    assert (verdict["thread"], verdict["function"]) == ("worker", "commit")


def test_stripped_code_is_named_by_file_and_offset_until_its_debug_file_is_there():
    def functions():
        run = needs_perf(run_in(weir("profile", "--json", "--", "./bare", "cores")))
        return [place["function"] or "" for place in run["what_if"]]

    subprocess.run(["sh", "-ec", f"""objcopy --only-keep-debug "{PLANTED}" bare.debug
        objcopy --strip-all --add-gnu-debuglink=bare.debug "{PLANTED}" bare"""], check=True)
    assert "crunch" in functions()
    os.remove("bare.debug")
    assert any(re.fullmatch(r"bare\+0x[0-9a-f]+", name) for name in functions())


def test_the_program_keeps_its_streams_arguments_and_status():
    words = ["", "--json", "-x", "[a,b]", "--", "a b", "++", "--help"]
    done = weir("profile", "--out", "r.json", "--", "sh", "-c",
                'cat; printf "<%s>" "$@"; echo aside >&2; sleep 0.05; exit 7', "sh", *words,
                input="in")
    assert (done.returncode, done.stderr) == (7, "aside\n")
    assert done.stdout == "in" + "".join(f"<{word}>" for word in words)
    [run] = parse_document(Path("r.json").read_text())["runs"]
    assert run["exit_status"] == 7 and run["command"][:4] == ["weir", "profile", "--", "sh"]


def test_a_signal_reaches_the_program_and_weir_dies_as_that_does():
    with Background("profile", "--", "sh", "-c", "sleep 0.05; echo up; exec sleep 60") as running:
        wait_until(running.stdout, "it has started")
        running.signal(signal.SIGTERM)
        done = running.finish()
    assert done.returncode == -signal.SIGTERM and "The limit is" in done.stderr


def test_a_command_outlasts_the_watch():
    done = weir("profile", "--seconds", 0.1, "--json", "--", "sh", "-c", "sleep 0.4; echo end")
    assert done.stdout == "end\n" and run_in(done)["exit_status"] == 0


@pytest.fixture
def server():
    with open("items", "w") as items, subprocess.Popen([PLANTED, "server"], stdout=items) as one:
        try:
            wait_until(lambda: os.path.getsize("items"), "it works")
            yield one
        finally:
            one.kill()


def goes_on(server):
    before = os.path.getsize("items")
    wait_until(lambda: os.path.getsize("items") > before, "it does another item")
    return server.poll() is None


@pytest.mark.parametrize("prefix", [[], WITHOUT_PERF], ids=["perf", "no perf"])
def test_a_running_process_is_watched_and_left_as_it_was(server, prefix):
    run = run_in(weir("profile", "--pid", server.pid, "--seconds", 0.4, "--json", prefix=prefix))
    assert run["parameters"]["pid"] == server.pid and run["metrics"]["thread_count"] == 3
    assert any(wait.get("function") == "commit" for wait in run["waits"])
    assert goes_on(server)


def test_a_process_outlives_a_killed_weir(server):
    def has_attached():
        return len(os.listdir(f"/proc/{running.pid}/fd")) > 6

    with Background("profile", "--pid", server.pid, "--seconds", 60) as running:
        wait_until(has_attached, "it watches")
    assert goes_on(server)


def test_another_users_process_is_refused(server, open_tree):
    if os.geteuid() != 0:
        pytest.skip("that needs root")
    done = subprocess.run([*as_nobody(open_tree), open_tree / "bin" / "weir", "profile", "--pid",
                           str(server.pid)], capture_output=True, text=True, cwd=open_tree)
    assert done.returncode == 3 and "another user's" in done.stderr


@skip_sanitised("a sanitiser's Weir is slow to read events")
def test_lost_events_are_counted_and_spoil_the_confidence():
    """Weir is stopped while two processes pass more blocks than its rings can tell of."""
    script = ("echo up; read go; dd if=/dev/zero bs=64k count=20000 status=none | cat >/dev/null; "
              "echo done")
    with subprocess.Popen([WEIR, "profile", "--out", "r.json", "--", "taskset", "-c",
                           str(min(os.sched_getaffinity(0))), "sh", "-c", script], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as running:
        running.stdout.readline()
        running.send_signal(signal.SIGSTOP)
        try:
            print(file=running.stdin, flush=True)
            running.stdout.readline()
        finally:
            running.send_signal(signal.SIGCONT)
    run = needs_perf(parse_document(Path("r.json").read_text())["runs"][0])
    assert run["metrics"]["lost_event_count"] > 0 and not run["verdict"]["confident"]
    assert "dropped" in run["verdict"]["text"]


def test_the_trace_the_folded_stacks_and_the_page():
    outputs = ["--trace", "t.json", "--folded", "f.txt", "--out", "r.html", "--out", "r.json"]
    for command in (["sleep", 0.05], [PLANTED, "cpu"]):  # Its own files are replaced.
        assert weir("profile", *outputs, "--", *command).returncode == 0
    run = needs_perf(parse_document(Path("r.json").read_text())["runs"][0])

    events = json.loads(Path("t.json").read_text())["traceEvents"]
    names = {event["args"]["name"] for event in events if event["name"] == "thread_name"}
    assert {"Critical path", "reader", "writer"} < names
    ends = {}
    for event in events:
        if event["ph"] == "X":
            assert event["ts"] >= ends.get(event["tid"], 0) - 0.002, "slices overlap"
            ends[event["tid"]] = event["ts"] + event["dur"]
    assert "crunch" in {event["name"] for event in events}
    assert sum(event["ph"] == "s" for event in events) == sum(e["ph"] == "f" for e in events) > 0

    stacks = [line.rsplit(" ", 1) for line in Path("f.txt").read_text().splitlines()]
    on_cpu = sum(int(time) for frames, time in stacks if frames.startswith("on CPU;"))
    assert on_cpu / 1e6 == pytest.approx(run["metrics"]["cpu_seconds"], rel=0.02)
    assert any(re.match(r"on CPU;writer;.*;crunch$", frames) for frames, _ in stacks)

    page = Path("r.html").read_text()
    assert page.count("<figure class=flame>") == 2
    assert all(title in page for title in ("Who waits for whom", "Threads over time"))


def test_a_report_takes_any_text_in_a_profile(planted):
    run = json.dumps(planted("root", "cores")).replace("worker", "<script>alert(1)</script>")
    stored = save(Path("odd.json"), {"schema_version": 1, "environment": {},
                                     "runs": [json.loads(run)]})
    page = report(stored, out=Path("odd.html"))
    assert "<script>alert" not in page and "&lt;script&gt;alert" in page


@pytest.mark.parametrize("arguments, complaint", [
    ([], "give either a command"),
    (["--pid", 1, "--", "true"], "give either a command"),
    (["--pid", "0"], "not the number of a process"),
    (["--pid", 1 << 30], "there is no process"),
    (["--seconds", 0, "--", "true"], "10 ms or more"),
    (["--", "no-such-program"], "there is no program"),
    (["--trace", "data", "--", "touch", "ran"], "--force"),
    (["--folded", "x", "--trace", "x", "--", "touch", "ran"], "both name"),
    (["--folded", "x.json", "--out", "x.json", "--", "touch", "ran"], "both name"),
    (["--trace", "missing/x", "--", "touch", "ran"], "missing/x"),
])
def test_bad_input_is_refused_before_anything_runs(arguments, complaint):
    Path("data").write_text("precious")
    done = weir("profile", *arguments)
    assert done.returncode == 2 and complaint in done.stderr
    assert os.listdir() == ["data"] and Path("data").read_text() == "precious"
