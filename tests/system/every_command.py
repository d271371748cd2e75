"""Each way to run Weir, briefly, and what is right for it however busy the machine is."""

import json
import re
import shutil
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from cluster import MPI_ON_LOOPBACK, NO_GRACE
from harness import ROOT, measure, parse_document
from surroundings import PAGE, finish

TIME = r"\d(\.\d+)? [nµm]s"
PLAN = """
repeats = 1
[ping]
command = "latency"
count = 20
[own]
program = ["printf", "pi=%.2f big=%'d\\n", "3.14", "1234"]
"""


@dataclass
class Command:
    name: str
    # {bin} and {inputs} are folders.
    words: list
    # Matches a figure in its text.
    figure: str
    # Asserts on the runs of its result file.
    check: Callable = lambda *runs: None
    saves: tuple = ("--out", "{out}")
    ending: str = ".json"
    stream: str = "stdout"
    # It prints nothing if it saves a file.
    is_silent: bool = False
    error_statuses: tuple = (2, 3)

    def file_name(self, place):
        return place.stem + self.ending

    def start(self, place, out):
        names = {"bin": place.tree / "bin", "inputs": place.tree / "inputs", "out": out,
                 "scratch": place.scratch}
        place.variables["LUA_PATH"] = f"{place.tree}/share/lua/5.1/?.lua"
        words = [*self.words, *(self.saves if out else ())]
        return place.start(*(str(word).format(**names) for word in words))

    def run(self, place, out):
        return finish(self.start(place, out))

    def check_file(self, text):
        self.check(*parse_document(text)["runs"])


class Serve(Command):
    def run(self, place, out):
        server = self.start(place, None)
        line = server.stdout.readline() if server.stdout else ""
        if port := re.search(r"port (\d+)", line):
            try:
                counted(*measure("latency", "127.0.0.1", "-p", port[1], "-n", 50))
            except AssertionError as error:
                line = str(error)
            server.send_signal(signal.SIGINT)
        done = finish(server)
        if "weir: " in line:  # The client was told what the server lacks.
            return subprocess.CompletedProcess(done.args, 3, "", line)
        done.stdout = line + done.stdout
        return done


class Tracer(Command):
    def file_name(self, place):
        """GStreamer's settings must be UTF-8."""
        return super().file_name(place).encode(errors="replace").decode()

    def start(self, place, out):
        place.variables.update(
            GST_TRACERS=f'weir(out="{out}")' if out else "weir", GST_PLUGIN_SYSTEM_PATH="",
            GST_PLUGIN_PATH=place.tree / "lib" / "gstreamer-1.0", GST_REGISTRY_FORK="no",
            GST_REGISTRY=place.scratch / "registry")
        return super().start(place, None)


class Fleet(Command):
    def start(self, place, out):
        place.variables.update(MPI_ON_LOOPBACK, OMPI_MCA_orte_tmpdir_base=place.scratch)
        place.launcher = ["mpirun", "--oversubscribe", *NO_GRACE, "-n", "2"]
        return super().start(place, out)


class Report(Command):
    def check_file(self, text):
        assert "12.5 ns" in text
        assert text.split("<!-- Weir replaces")[0].rstrip().endswith("</html>")


class GoogleFile(Command):
    def check_file(self, text):
        rows = json.loads(text)["benchmarks"]
        assert len(rows) == 14 and all(row["real_time"] > 0 for row in rows[:10])


def counted(run):
    metrics = run["metrics"]
    assert (metrics["sent_packets"], metrics["received_packets"]) == (50, 50)


def paired(summary, *pairs):
    assert summary["kind"] == "fleet" and len(pairs) >= 2
    for pair in pairs:
        counted(pair)


def tried(run):
    assert all(trial["sent_packets"] > 0 for trial in run["trials"]) and run["trials"]


def compared(run):
    assert run["metrics"]["ratio_low"] <= run["metrics"]["ratio"] <= run["metrics"]["ratio_high"]


def timed(run):
    assert run["kind"] == "micro" and run["metrics"]["real_time_ns"] > 0


def ran_three_times(run):
    assert run["kind"] == "command" and run["metrics"]["runs"] == 3


def swept(ping, own):
    assert ping["metrics"]["sent_packets"] == 20 and own["metrics"] == {"pi": 3.14, "big": 1234}


def profiled(run):
    assert run["verdict"]["thread"] and run["metrics"]["thread_count"] == 1


def stages(*names):
    def check(run):
        assert [stage["name"] for stage in run["stages"]] == list(names)
        assert all(stage["metrics"] for stage in run["stages"]), run["notes"]

    return check


WEIR = "{bin}/weir"
BRIEFLY = ["--max-time", "20ms"]
FEW = "--benchmark_min_time=100x"
COMMANDS = [
    Command("throughput", [WEIR, "throughput", "--transport", "udp", "-s", 100, "-n", 50,
                           "--warmup", 0], r"received \d+(\.\d+)? .?bit/s", counted),
    Command("latency", [WEIR, "latency", "-n", 50], TIME,
            counted),
    Command("capacity", [WEIR, "capacity", "-s", 64, "--rate", "500pps", "--seconds", 0.1],
            r"trials +\d", tried),
    Serve("serve", [WEIR, "serve", "-p", 0], r"port \d+\n", saves=()),
    Fleet("fleet", [WEIR, "fleet", "--latency", "-n", 50], TIME, paired),
    Command("compare suites", [WEIR, "compare", "{bin}/weir_cases", "{bin}/weir_cases", *BRIEFLY,
                               "--filter", "^plain$"], TIME, compared),
    Command("compare Google programs",
            [WEIR, "compare", *["{bin}/google_cases_on_google"] * 2, *BRIEFLY, "--filter",
             "^plain$"], TIME, compared),
    Command("compare commands", [WEIR, "compare", "--commands", "true", "true", *BRIEFLY,
                                 "--filter", "wall"], TIME, compared),
    Command("time", [WEIR, "time", "true", "--runs", 3], TIME, ran_three_times),
    Command("compare stored", [WEIR, "compare", *["{inputs}/stored.json"] * 2], r"12\.5 ns",
            compared),
    Command("pipe", [WEIR, "pipe", "--shell", "sh", "sleep 0.3 | sleep 0.25"],
            r"sleep 0.3 .*\d%", stages("sleep 0.3", "sleep 0.25"), stream="stderr",
            is_silent=True),
    Command("profile", [WEIR, "profile", "sleep", "0.2"], r"\d% of the\scritical|is the cores",
            profiled, stream="stderr", is_silent=True),
    Command("sweep", [WEIR, "sweep", "{inputs}/plan.toml", "--dir", "{scratch}/sweep"], TIME,
            swept),
    Command("env", [WEIR, "env"], "Kernel"),
    Report("report", [WEIR, "report", "{inputs}/stored.json"], r"12\.5 ns", ending=".html",
           is_silent=True),
    Command("C++ suite", ["{bin}/suite_fixture", "a", FEW], TIME, timed),
    Command("C suite", ["{bin}/checksum", "--benchmark_filter=size:64", FEW], TIME, timed),
    GoogleFile("Lua suite", ["luajit", "{inputs}/primes.lua", "--benchmark_filter=sieve",
                             "--benchmark_min_time=2x", "--benchmark_repetitions=10"], TIME,
               saves=("--benchmark_out={out}",), is_silent=True, error_statuses=(1,)),
    Command("Google suite", ["{bin}/google_style", "--benchmark_filter=/64", FEW], TIME, timed),
    Command("probes", ["{bin}/camera"], r"detect .*\d%", stages("capture", "detect"),
            saves=("{out}",), stream="stderr"),
    # The status is the application's own.
    Tracer("tracer", ["gst-launch-1.0", "-q", *"fakesrc name=a num-buffers=40 ! identity name=b "
                      "sleep-time=5000 ! fakesink name=c".split()], r"b .*\d%",
           stages("a", "b", "c"), stream="stderr", is_silent=True, error_statuses=(0,)),
]


def add_inputs(tree):
    inputs = tree / "inputs"
    inputs.mkdir()
    (inputs / "plan.toml").write_text(PLAN)
    shutil.copy(ROOT / "examples" / "primes.lua", inputs)
    runs = [{"kind": "micro", "name": "a", "status": "valid", "notes": [], "parameters": {},
             "process_id": 7 + repeat, "repeat": repeat, "better": {"real_time_ns": "lower"},
             "metrics": {"real_time_ns": time, "cpu_time_ns": time}}
            for repeat, time in enumerate((12.4, 12.5, 12.6))]
    stored = {"schema_version": 1, "environment": {"host_name": "x" * PAGE}, "runs": runs}
    (inputs / "stored.json").write_text(json.dumps(stored))
    plugins = subprocess.check_output(["pkg-config", "--variable=pluginsdir", "gstreamer-1.0"])
    elements = Path(plugins.decode().strip(), "libgstcoreelements.so")
    (tree / "lib" / "gstreamer-1.0" / elements.name).symlink_to(elements)
