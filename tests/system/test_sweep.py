"""weir sweep, with real programs, real links, real signals and a really full disk."""

import json
import os
import pty
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import BUILD, WEIR, parse_document, weir

# Logs its number, and waits for as long as the file "hold-NUMBER" exists.
LOGGING_PLAN = """
[p]
program = ["sh", "-c", '''
echo {n} >> log
if [ -e hold-{n} ]; then setsid sleep 100 & echo $$ $! > draft; mv draft held; wait; fi
echo value={n}''']
n = [1, 2, 3, 4, 5, 6]
"""


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sweep(plan, *arguments, **options):
    Path("plan.toml").write_text(plan)
    return weir("sweep", "plan.toml", "--dir", "out", *arguments, **options)


def stored_runs(folder="out"):
    return parse_document(Path(folder, "result.json").read_text())["runs"]


def stored_text():
    return "".join(file.read_text() for file in Path("out").rglob("*") if file.is_file())


def logged():
    return Path("log").read_text().split()


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def held_sweep():
    """A sweep that is stuck in its fourth cell, and the order in which its cells run."""
    assert sweep(LOGGING_PLAN, "--seed", 7).returncode == 0
    order = logged()
    shutil.rmtree("out")
    os.remove("log")
    Path(f"hold-{order[3]}").touch()
    command = [WEIR, "sweep", "plan.toml", "--dir", "out", "--seed", "7"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as process:
        try:
            wait_until(Path("held").exists)
            os.remove(f"hold-{order[3]}")
            yield process, order
        finally:
            process.kill()


@pytest.fixture
def server():
    """The port of a server on loopback, whose token is in the file "token"."""
    Path("token").write_text("a-secret-token-1234567890\n")
    command = [WEIR, "serve", "--bind", "127.0.0.1", "-p", "0", "--token-file", "token"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().split()[-1]
        process.terminate()


def test_a_matrix_fills_the_folder_and_each_command_reproduces_its_run():
    done = sweep(
        'repeats = 2\ncount = 100\n[t]\ncommand = "throughput"\nsize = [64, "1Ki"]\n'
        'cases = [{transport = "udp", batch = 1}, {bidirectional = true}]',
        "--json", "--out", "copy.json",
    )
    assert done.returncode in (0, 1), done.stderr
    assert done.stdout == Path("copy.json").read_text() == Path("out/result.json").read_text()
    assert done.stderr.endswith(f"Report: {Path('out/report.html').resolve()}\n")
    assert sorted(os.listdir("out")) == [
        "cells", "environment.json", "plan.toml", "report.csv", "report.html", "report.md",
        "result.json", "sweep.json",
    ]
    cells = [parse_document(file.read_text()) for file in sorted(Path("out/cells").iterdir())]
    runs = stored_runs()
    assert [cell["environment"] for cell in cells] == [{}] * 8
    assert runs == [run for cell in cells for run in cell["runs"]]
    assert len({run["process_id"] for run in runs}) == 8
    assert [(run["name"], run["repeat"]) for run in runs[:4]] == [
        ("t/size:64/transport:udp/batch:1", 0),
        ("t/size:64/transport:udp/batch:1", 1),
        ("t/size:64/bidirectional:true/forward", 0),
        ("t/size:64/bidirectional:true/reverse", 0),
    ]
    assert runs[0]["cell"] == {
        "section": "t", "values": {"size": 64, "count": 100, "transport": "udp", "batch": 1}
    }
    again = parse_document(weir(*runs[0]["command"][1:], "--json").stdout)["runs"][0]
    assert again["parameters"] == runs[0]["parameters"]


def test_every_metric_that_a_command_gives_can_be_limited():
    sections = {
        "udp": 'command = "throughput"\ntransport = "udp"\nverify = true\n',
        "tcp": 'command = "throughput"\n',
        "trips": 'command = "latency"\ntransport = ["tcp", "udp"]\nrate = "1kpps"\nload = "9M"\n'
                 "bidirectional = true\nreport-cycles = true\n",
        "most": 'command = "capacity"\nrate = "10M"\nsize = 1000\n',
    }
    top = "seconds = 0.1\nretries = 0\n"
    done = sweep(top + "".join(f"[{name}]\n{text}" for name, text in sections.items()))
    assert done.returncode in (0, 1), done.stdout
    for run in stored_runs():
        keys = [*run["metrics"], *run["absent"]]
        limits = "".join(f"at-least.{key} = 0\n" for key in keys)
        Path("limits.toml").write_text(f'[a]\ncommand = "{run["kind"]}"\n{limits}')
        assert weir("sweep", "limits.toml", "--dry-run").stderr == ""


def test_programs_that_fail_hang_flood_or_crash_fail_alone():
    done = sweep("""
        [good]
        program = ["echo", "RX: n={n}; $(touch pwned)"]
        n = [1, 2]
        [fails]
        program = ["sh", "-c", "echo n=1; echo no device >&2; exit 1"]
        [hangs]
        program = ["sleep", "100"]
        timeout = 0.2
        [floods]
        program = ["yes", "n=1"]
        [crashes]
        program = ["sh", "-c", "kill -KILL $$"]
        [silent]
        program = ["true"]
    """)
    assert done.returncode == 3
    runs = stored_runs()
    assert [run["metrics"] for run in runs] == [{"rx_n": 1}, {"rx_n": 2}] + [{}] * 5
    causes = ["status 1. It said: no device", "timed out", "16 MiB", "signal 9", "no figures"]
    for run, cause in zip(runs[2:], causes):
        assert (run["kind"], run["status"]) == ("program", "failed")
        assert cause in run["notes"][0] and cause in done.stdout
    assert not Path("pwned").exists()


def test_weirs_own_lines_and_google_benchmark_json_become_metrics():
    entries = [
        {"name": name, "iterations": 9, "real_time": 2, "cpu_time": 1, "time_unit": "ns"}
        for name in ("BM_a", "BM_b")
    ]
    Path("bench.json").write_text(json.dumps({"context": {}, "benchmarks": entries}))
    done = sweep(f"""
        [lines]
        program = ["sh", "-c", "$0 throughput -n 10 -s 100 --format kv; true", "{WEIR}"]
        [google]
        program = ["cat", "bench.json"]
    """)
    assert done.returncode == 0, done.stdout
    lines, *micro = stored_runs()
    assert lines["metrics"]["tx_complete_sent_bytes"] == 1000
    assert lines["metrics"]["rx_complete_received_bytes"] == 1000
    assert [(run["kind"], run["name"]) for run in micro] == [
        ("micro", "google/BM_a"), ("micro", "google/BM_b")
    ]


@pytest.mark.parametrize("limit, status, outcome", [
    ("at-least.n = 1", 0, "met"),
    ("at-most.n = 0.9", 1, "missed"),
    ("at-most.other = 5", 1, "unchecked"),
])
def test_limits_set_the_exit_status(limit, status, outcome):
    done = sweep('[p]\nprogram = ["echo", "n={repeat}"]\nrepeats = 3\n' + limit)
    assert done.returncode == status
    (stored,) = stored_runs()[0]["limits"]
    assert stored["outcome"] == outcome and stored["text"] in done.stdout
    assert status == 0 or f"Limit {outcome}" in Path("out/report.html").read_text()


def test_an_invalid_run_is_taken_again_and_says_so():
    done = sweep('[t]\ncommand = "throughput"\nsize = 1\nrate = "9Gpps"\nseconds = 0.05')
    assert done.returncode == 1
    (run,) = stored_runs()
    assert run["status"] == "invalid" and len(run["discarded_attempts"]) == 1
    assert "1 of 1 INVALID" in done.stdout and "Taken again" in done.stdout


def test_rates_in_percent_follow_the_measured_rate():
    sweep("""
        seconds = 0.1
        size = 64
        [half]
        command = "throughput"
        rate = "50%"
        relative-to = "peak.sent_packets_per_second"
        [peak]
        command = "throughput"
    """)
    half, peak = stored_runs()
    whole = peak["metrics"]["sent_packets_per_second"]
    assert half["parameters"]["rate_packets_per_second"] == pytest.approx(whole / 2, rel=1e-3)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_sweep_leaves_no_process_and_resumes_in_the_same_order(held_sweep, number):
    process, order = held_sweep
    os.killpg(process.pid, number)
    if number == signal.SIGINT:
        assert process.wait() == 3
        assert b"3 of 6 runs are kept; to go on: weir sweep --resume" in process.stderr.read()
    process.wait()
    for child in Path("held").read_text().split():
        wait_until(lambda: not Path("/proc", child).exists())
    assert len(os.listdir("out/cells")) == 3

    os.remove("plan.toml")
    assert weir("sweep", "--resume", "--dir", "out", "--dry-run").stdout.count("p/n:") == 3
    assert weir("sweep", "--resume", "--dir", "out").returncode == 0
    assert logged() == order[:4] + order[3:]
    assert [run["metrics"]["value"] for run in stored_runs()] == [1, 2, 3, 4, 5, 6]


def test_two_sweeps_cannot_share_a_folder(held_sweep):
    done = weir("sweep", "--resume", "--dir", "out")
    assert done.returncode == 2 and "another sweep is running" in done.stderr


def test_resume_refuses_a_changed_plan_or_system_but_not_a_new_comment():
    sweep(LOGGING_PLAN)
    before = stored_text()
    changed = sweep(LOGGING_PLAN.replace("6]", "7]"), "--resume")
    assert changed.returncode == 2 and "the plan has changed" in changed.stderr
    assert stored_text() == before
    assert sweep("# A comment\n" + LOGGING_PLAN, "--resume").returncode == 0
    assert len(logged()) == 6

    journal = Path("out/sweep.json")
    journal.write_text(journal.read_text().replace("Linux ", "Linux 2.6-"))
    assert "it began on" in weir("sweep", "--resume", "--dir", "out").stderr
    Path("out/plan.toml").write_text("repeats = 2" + LOGGING_PLAN)
    assert "has changed" in weir("sweep", "--resume", "--dir", "out").stderr


def test_a_full_disk_loses_only_the_cell_in_progress():
    if subprocess.run(["unshare", "-rm", "true"]).returncode != 0:
        pytest.skip("this system allows no mount namespace")
    Path("plan.toml").write_text(LOGGING_PLAN.replace(
        "echo value", "[ $(wc -l < log) = 3 ] && cat /dev/zero > disk/filler\necho value"
    ))
    script = """
        mkdir disk && mount -t tmpfs -o size=4m none disk || exit
        cat /dev/zero > disk/filler 2> /dev/null
        "$0" sweep plan.toml --dir disk/out; echo status $?
        rm disk/filler
        "$0" sweep plan.toml --dir disk/out; echo status $? $(ls -A disk/out/cells | wc -l)
        rm disk/filler
        "$0" sweep --resume --dir disk/out > /dev/null; echo status $?
        cp -r disk/out out
    """
    done = weir(prefix=["unshare", "-rm", "sh", "-c", script])
    assert done.stdout.splitlines() == ["status 3", "status 3 2", "status 0"], done.stderr
    assert "No space left on device. 2 of 6 runs are kept" in done.stderr
    assert "  value " in done.stderr, "the figures of the third run are lost"
    assert len(logged()) == 7 and len(stored_runs()) == 6


def test_an_existing_folder_is_never_overwritten():
    Path("out").mkdir()
    Path("out/mine").write_text("precious")
    for extra in ([], ["--resume"], ["--dry-run"]):
        assert sweep(LOGGING_PLAN, *extra).returncode == 2
    assert os.listdir("out") == ["mine"] and not Path("log").exists()


def test_default_folders_are_new_each_time_and_resume_takes_the_latest():
    Path("plan.toml").write_text(LOGGING_PLAN)
    assert weir("sweep", "--resume").returncode == 2
    reports = [weir("sweep", "plan.toml").stdout.split()[-1] for _ in range(2)]
    assert len(os.listdir("weir-results")) == 2
    assert weir("sweep", "--resume").stdout.split()[-1] == reports[1]


def test_a_mistake_in_the_last_cell_or_a_dry_run_runs_nothing():
    done = sweep(LOGGING_PLAN + '[t]\ncommand = "throughput"\ntransport = "udp"\nsize = [64, "1M"]')
    assert done.returncode == 2 and done.stderr.startswith("weir: plan.toml:11: in t/size:1M: ")
    done = sweep("repeats = 5\nexpect = 3" + LOGGING_PLAN, "--dry-run")
    assert done.stdout.endswith("6 cells, 30 runs, about 1 min 30 s\n")
    assert os.listdir() == ["plan.toml"]


def test_a_plan_with_a_bom_and_crlf_reads_like_a_clean_one():
    Path("clean.toml").write_text(LOGGING_PLAN)
    Path("windows.toml").write_bytes(LOGGING_PLAN.replace("\n", "\r\n").encode("utf-8-sig"))
    clean, windows = (weir("sweep", name, "--dry-run") for name in ("clean.toml", "windows.toml"))
    assert clean.returncode == 0 and clean.stdout == windows.stdout


def test_oversized_plans_are_refused():
    names = [f"k{number}" for number in range(100)]
    huge = f"[p]\nprogram = {['echo'] + ['{' + name + '}' for name in names]}\n"
    huge += "".join(f"{name} = {list(range(100))}\n" for name in names)
    for plan, cause in [
        (huge, "the most is 10,000"),
        (f"size = {[1] * 30_000}\n" + "".join(f"[s{n}]\ncommand = 'latency'\n" for n in range(999)),
         "[s0] brings the plan to 30000 runs"),
        ("#" * 300_000, "at most 256 KiB"),
        ("a" + ".a" * 100_000 + " = 1", "dots"),
        ("a" + ".a" * 4999 + " = 1", "nests over"),
        ("a = " + "[" * 100_000, "depth"),
    ]:
        done = sweep(plan, timeout=20)
        assert done.returncode == 2 and cause in done.stderr
    assert "at most 256 KiB" in weir("sweep", "/dev/zero").stderr


def test_a_site_file_names_the_server_and_no_token_is_stored(server):
    token = Path("token").read_text().strip()
    Path("site.toml").write_text(f'host = "127.0.0.1"\nport = {server}\ntoken-file = "token"')
    plan = '[l]\ncommand = "latency"\ncount = 10\n'
    plan += '[leaks]\nprogram = ["sh", "-c", "echo is $WEIR_TOKEN >&2; exit 1"]'
    done = sweep(plan, "--site", "site.toml", env={**os.environ, "WEIR_TOKEN": token})
    latency, leak = stored_runs()
    assert latency["metrics"]["sent_packets"] == 10 and "is REDACTED-" in leak["notes"][0]
    assert "server" in json.loads(Path("out/result.json").read_text())["environment"]
    assert token not in stored_text() + done.stdout + done.stderr
    os.remove("site.toml")
    os.remove("out/cells/000001.json")
    weir("sweep", "--resume", "--dir", "out")
    assert stored_runs()[0]["parameters"]["host"] == "127.0.0.1"


def test_an_anonymous_folder_names_no_host(server):
    Path("site.toml").write_text(
        f'host = ["localhost", "127.0.0.1"]\nport = {server}\ntoken-file = "token"'
    )
    plan = '[l]\ncommand = "latency"\ncount = 10\nipv4 = true\n'
    plan += '[p]\nprogram = ["sh", "-c", "echo {host} is down >&2; exit 1"]'
    sweep(plan, "--site", "site.toml", "--anonymous")
    assert [(run["name"], run["status"] == "failed") for run in stored_runs()] == [
        ("l/host:HOST1", False), ("l/host:HOST2", False),
        ("p/host:HOST1", True), ("p/host:HOST2", True),
    ]
    for name in ("localhost", "127.0.0.1", f'"{os.uname().nodename}"'):
        assert name not in stored_text()
    assert "give --site again" in weir("sweep", "--resume", "--dir", "out").stderr
    assert "Report" in weir("sweep", "--resume", "--dir", "out", "--site", "site.toml").stdout


def test_progress_shows_on_a_terminal_only():
    assert sweep(LOGGING_PLAN).stderr == ""
    ours, theirs = pty.openpty()
    subprocess.run([WEIR, "sweep", "plan.toml"], stdout=subprocess.DEVNULL, stderr=theirs,
                   env={**os.environ, "TERM": "xterm"})
    os.close(theirs)
    shown = os.read(ours, 65536).decode()
    os.close(ours)
    assert "] 1/6, " in shown and " s left  p/n:" in shown


def test_a_moved_install_runs_its_own_command_and_has_the_plans():
    subprocess.run(["cmake", "--install", BUILD, "--prefix", "first"], check=True)
    os.rename("first", "moved")
    Path("plan.toml").write_text('[l]\ncommand = "latency"\ncount = 10')
    subprocess.run(["moved/bin/weir", "sweep", "plan.toml", "--dir", "out"])
    assert stored_runs()[0]["metrics"]["sent_packets"] == 10
    installed = weir("sweep", "moved/share/weir/plans/loss.toml", "--dry-run")
    assert installed.returncode == 0
    assert installed.stdout == weir("sweep", "loss", "--dry-run").stdout


def test_with_no_plan_it_surveys_this_machine():
    done = weir("sweep", timeout=500)
    assert done.returncode in (0, 1), done.stdout + done.stderr
    report = Path(done.stdout.split()[-1])
    assert report.read_text().lower().startswith("<!doctype html")
    runs = stored_runs(report.parent)
    assert {(run["kind"], run["parameters"]["transport"]) for run in runs} == {
        (kind, transport)
        for kind in ("throughput", "latency") for transport in ("tcp", "udp", "unix")
    } | {("capacity", "udp")}
    assert not any(run["parameters"].get("offload") for run in runs)
    assert len({run["parameters"].get("rate_bits_per_second") for run in runs}) >= 5


@pytest.mark.parametrize("extra", [[], ["--anonymous"]])
@pytest.mark.parametrize("edited", ["plan.toml", "site.toml"])
def test_resume_notices_an_edit_of_the_original(edited, extra):
    Path("site.toml").write_text("")
    sweep(LOGGING_PLAN, "--site", "site.toml", *extra)
    assert not extra or os.getcwd() not in stored_text()
    Path(edited).write_text("retries = 2\n" + Path(edited).read_text())
    done = weir("sweep", "--resume", "--dir", "out")
    assert done.returncode == 2 and f'{edited}" has changed' in done.stderr
    os.remove(edited)
    assert weir("sweep", "--resume", "--dir", "out").returncode == 0


def test_out_goes_by_its_ending_and_spares_the_inputs():
    assert "is an input" in sweep(LOGGING_PLAN, "--out", "plan.toml").stderr
    assert "does not end in" in sweep(LOGGING_PLAN, "--out", "r.pdf").stderr
    assert os.listdir() == ["plan.toml"] and Path("plan.toml").read_text() == LOGGING_PLAN
    assert sweep(LOGGING_PLAN, "--out", "r.html").returncode == 0
    page, _ = Path("r.html").read_text().split("\n<!-- Weir replaces")
    assert page == Path("out/report.html").read_text()
    assert "is an input" in sweep(LOGGING_PLAN, "--resume", "--out", "out/sweep.json").stderr
    os.symlink("out/result.json", "link.md")
    assert "is an input" in weir("report", "out", "--out", "link.md").stderr


def test_the_report_opens_with_the_date_and_the_limits_or_with_what_is_missing():
    sweep(LOGGING_PLAN + "at-most.value = 5", "--anonymous")
    date = json.loads(Path("out/result.json").read_text())["environment"]["date"]
    day = time.strftime("%F", time.strptime(date, "%Y-%m-%dT%H:%M:%SZ"))
    top, limits, system = Path("out/report.md").read_text().split("\n## ")[:3]
    assert day in top and f"| Date | {day} |" in system
    assert "5 met, 1 missed, 0 unchecked" in top and "| p/n:6 | missed |" in limits
    assert "pass one, such as ./out" in weir("report", ".").stderr

    os.remove("out/result.json")
    os.remove("out/cells/000002.json")
    printed = weir("report", "out").stdout
    weir("report", "out", "--out", "r.md", "--out", "r.html")
    for text in (printed, Path("r.md").read_text(), Path("r.html").read_text()):
        assert "Unfinished sweep: it has 5 of its 6 planned runs" in text
    Path("out/cells/000002.json").touch()
    assert "empty; remove" in weir("sweep", "--resume", "--dir", "out").stderr


def test_the_summary_gives_no_rate_of_packets_that_never_existed():
    run = {"kind": "throughput", "name": "u", "status": "valid", "notes": [], "parameters": {},
           "metrics": {"received_packets_per_second": 5e6, "duplicate_packets": 0},
           "packets_are_real": False}
    Path("r.json").write_text(json.dumps({"schema_version": 1, "environment": {}, "runs": [run]}))
    done = sweep('[p]\nprogram = ["cat", "r.json"]')
    assert "not packets" in done.stdout and "Mpps" not in done.stdout
