"""The tracer in stock gst-launch-1.0, with delays planted by `identity sleep-time`."""

import os
import signal
import subprocess
import sys

import pytest
from harness import BUILD, SANITISERS, parse_document
from sanitisers import skip_sanitised

pytestmark = skip_sanitised("ThreadSanitizer cannot see GLib's locks", by="thread")
PLUGINS = BUILD / "lib" / "gstreamer-1.0"
VIDEO = "video/x-raw,width=32,height=32,framerate=50/1"
QUEUE = "queue max-size-buffers=3"


def delay(name, milliseconds):
    return f"identity name={name} sleep-time={milliseconds * 1000}"


@pytest.fixture(scope="module")
def traced_by(tmp_path_factory):
    """Gives the environment for a value of GST_TRACERS."""
    registry = tmp_path_factory.mktemp("gstreamer") / "registry"
    return lambda tracer: {**os.environ, "GST_PLUGIN_PATH": PLUGINS, "GST_REGISTRY": registry,
                           "GST_TRACERS": tracer, "G_DEBUG": "fatal-criticals"}


@pytest.fixture
def start(traced_by, tmp_path):
    def started(pipeline, tracer):
        return subprocess.Popen(["gst-launch-1.0", "-q", *pipeline.split()], env=traced_by(tracer),
                                cwd=tmp_path, text=True, stdout=subprocess.PIPE,
                                stderr=subprocess.PIPE)

    return started


@pytest.fixture
def launch(start):
    def launched(pipeline, tracer):
        process = start(pipeline, tracer)
        try:
            output, errors = process.communicate(timeout=60)
        finally:
            process.kill()
        assert (process.returncode, output) == (0, ""), errors
        return errors

    return launched


def saved_run(folder):
    run, = parse_document((folder / "run.json").read_text())["runs"]
    return run


class Traced:
    def __init__(self, run):
        self.run = run
        assert self.run["status"] == "valid", self.run["notes"]
        self.verdict = self.run["verdict"]
        self.parts = {part["name"]: part for part in self.run["stages"] + self.run["channels"]}

    def __getitem__(self, name):
        return self.parts[name]["metrics"]

    def asleep_ns(self, name):
        """For an item. Unlike its whole time, this is the same on a slow or a busy machine."""
        return self[name]["item_mean_ns"] * self[name]["off_cpu_percent"] / 100

    def frames_in_a_second_of_media(self):
        return self.run["metrics"]["items_per_second"] / self.run["metrics"]["real_time_factor"]

    def edges(self):
        return {(*channel["from"], *channel["to"]) for channel in self.run["channels"]}


@pytest.fixture
def traced(launch, tmp_path):
    def trace(pipeline):
        assert launch(pipeline, "weir(out=run.json,interval=5ms)") == ""
        return Traced(saved_run(tmp_path))

    return trace


def test_self_times_are_the_planted_delays_and_a_queue_is_blocked_time(traced):
    run = traced(f"fakesrc num-buffers=40 ! {delay('a', 3)} ! {QUEUE} name=q ! {delay('b', 20)}"
                 f" ! {delay('c', 1)} ! {QUEUE} ! fakesink name=end")
    assert (run.verdict["stage"], run.verdict["limit"]) == ("b", "waiting")
    for name, planted in {"a": 3e6, "b": 20e6, "c": 1e6}.items():
        assert run[name]["items"] == 40
        assert planted <= run[name]["item_p50_ns"]
    assert max(run.asleep_ns("a"), run.asleep_ns("c")) < run.asleep_ns("b") / 2
    assert run["b"]["working_seconds"] + run["c"]["working_seconds"] < run.run["metrics"]["seconds"]
    assert run["a"]["blocked_percent"] > 40 and run["end"]["starved_percent"] > 80
    assert run.parts["q"]["capacity"] == 3 and run["q"]["full_percent"] > 50
    assert (run["q"]["pushes"], run["q"]["pops"], run["q"]["drops"]) == (40, 40, 0)
    assert run["q"]["overflows"] > 10


def test_elements_with_no_queue_between_them_share_a_thread_and_need_one(traced):
    run = traced(f"fakesrc num-buffers=30 ! {delay('a', 8)} ! {delay('b', 12)} ! fakesink")
    assert run.parts["a"]["pool"] == run.parts["b"]["pool"]
    assert run.verdict["stage"] == "b" and "queue" in run.verdict["repair"]


def test_one_slow_branch_between_a_tee_and_a_mixer_is_blamed(traced):
    run = traced(f"videotestsrc num-buffers=40 ! {VIDEO} ! tee name=t"
                 f" t. ! {QUEUE} ! {delay('fast', 1)} ! m. t. ! {QUEUE} ! {delay('slow', 15)} ! m."
                 " compositor name=m ! fakesink name=end")
    assert run.verdict["stage"] == "slow"
    assert run.edges() >= {("t", "fast"), ("t", "slow"), ("fast", "m"), ("slow", "m"), ("m", "end")}
    assert [stage["name"] for stage in run.run["stages"]][-2:] == ["m", "end"]
    assert run["m"]["items"] == 40 and run["m"]["starved_percent"] > 50
    assert run["fast"]["blocked_percent"] > 40


def test_bins_are_seen_through_and_queues_in_a_row_are_one_channel(traced):
    run = traced(f"fakesrc name=source num-buffers=30 ! bin.( bin.( {QUEUE} name=p ! {QUEUE} name=q"
                 f" ! {delay('inner', 10)} ) ) ! multiqueue ! fakesink name=end")
    assert run.edges() == {("source", "inner"), ("inner", "end")}
    assert run.verdict["stage"] == "inner" and run.parts["p ! q"]["capacity"] == 6


def test_what_a_leaky_queue_drops_is_counted_exactly(traced):
    run = traced(f"fakesrc num-buffers=100 ! {delay('a', 3)} ! {QUEUE} name=q leaky=downstream"
                 f" ! {delay('b', 25)} ! fakesink")
    assert run["q"]["drops"] == 100 - run["b"]["items"] > 20


def test_a_branch_that_drops_is_in_the_headline_and_credentials_are_not(launch):
    errors = launch(f"videotestsrc is-live=true num-buffers=40 ! {VIDEO} ! tee name=t"
                    " t. ! queue ! fakesink name=PGPASSWORD=hunter2hunter2 sync=true"
                    f" t. ! {QUEUE} leaky=downstream ! {delay('slow', 100)} ! fakesink", "weir")
    headline = " ".join(errors.partition("\n\n")[0].split())
    assert 'the branch to "slow" drops' in headline
    assert "PGPASSWORD=" in errors and "hunter2" not in errors


def test_a_demuxer_that_pulls(launch, traced, tmp_path):
    launch(f"videotestsrc num-buffers=30 ! {VIDEO} ! theoraenc ! oggmux ! filesink location=x", "")
    run = traced(f"filesrc name=file location=x ! decodebin ! {delay('slow', 12)} ! fakesink")
    assert run.verdict["stage"] == "slow" and run["slow"]["items"] == 30
    assert run["file"]["items"] > 0 and ("file", "typefind") in run.edges()


APPLICATION = """
import ctypes, time
gst, app = ctypes.CDLL("libgstreamer-1.0.so.0"), ctypes.CDLL("libgstapp-1.0.so.0")
def make(function, *arguments):
    function.restype = ctypes.c_void_p
    return ctypes.c_void_p(function(*arguments))
gst.gst_init(None, None)
pipeline = make(gst.gst_parse_launch, b"appsrc name=in ! queue name=q ! tee"
                b" ! identity name=slow sleep-time=5000 ! fakesink name=end async=0", None)
source = make(gst.gst_bin_get_by_name, pipeline, b"in")
PAUSED, PLAYING, END = 3, 4, 1
start = time.monotonic()
gst.gst_element_set_state(pipeline, PLAYING)
gst.gst_element_set_state(pipeline, PAUSED)
time.sleep(1)
gst.gst_element_set_state(pipeline, PLAYING)
for _ in range(10):
    buffers = make(gst.gst_buffer_list_new)
    for _ in range(6):
        gst.gst_buffer_list_insert(buffers, -1, make(gst.gst_buffer_new_allocate, None, 100, None))
    app.gst_app_src_push_buffer_list(source, buffers)
app.gst_app_src_end_of_stream(source)
bus = make(gst.gst_element_get_bus, pipeline)
gst.gst_bus_timed_pop_filtered(bus, ctypes.c_uint64(30 * 10**9), END)
print(time.monotonic() - start)
"""


def test_an_application_that_pauses_pushes_lists_and_exits_without_stopping(traced_by, tmp_path):
    python = "sanitised-python" if SANITISERS else sys.executable
    elapsed = subprocess.check_output([python, "-c", APPLICATION], cwd=tmp_path, timeout=60,
                                      env=traced_by("weir(out=run.json)"))
    run = Traced(saved_run(tmp_path))
    assert run["q"]["pushes"] == run["q"]["pops"] == run["end"]["items"] == 60
    assert run["q"]["bytes"] == 6000 and run.verdict["stage"] == "slow"
    assert 0.3 <= run.run["metrics"]["seconds"] < float(elapsed) - 0.5


@pytest.mark.parametrize("source, sink", [("is-live=true", ""), ("", "sync=true"),
                                          ("is-live=true", "sync=true")])
def test_a_camera_or_a_clock_is_the_limit_when_all_keep_up(traced, source, sink):
    run = traced(f"videotestsrc num-buffers=20 {source} ! {VIDEO.replace('50', '25')}"
                 f" ! {delay('a', 2)} ! {QUEUE} ! {delay('b', 4)} ! fakesink {sink}")
    assert (run.verdict["limit"], run.verdict["stage"]) == ("input", None)
    assert run.frames_in_a_second_of_media() == pytest.approx(25, rel=0.2)


def test_a_stage_that_cannot_keep_to_the_clock_is_blamed(traced):
    run = traced(f"videotestsrc num-buffers=15 ! {VIDEO} ! {delay('slow', 40)} ! fakesink sync=1")
    assert run.verdict["stage"] == "slow" and run.run["metrics"]["real_time_factor"] < 0.55
    assert run.frames_in_a_second_of_media() == pytest.approx(50, rel=0.2)


def test_an_encoder_uses_the_cpu(traced):
    run = traced("videotestsrc pattern=snow num-buffers=25 ! theoraenc name=e ! fakesink")
    assert run.verdict["stage"] == "e" and run["e"]["off_cpu_percent"] < 25


def test_reports_go_to_stderr_periodically_and_on_an_interrupt(start):
    process = start(f"fakesrc num-buffers=9999 ! {delay('slow', 5)} ! fakesink", "weir(every=0.2)")
    try:
        assert process.stderr.readline().startswith("pipeline0")
        assert any("▶ slow" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert "▶ slow" in process.stderr.read()
    finally:
        process.kill()
        process.communicate()


@pytest.mark.parametrize("parameters, message", [
    ("fiel=x", '"fiel" is not'), ("interval=soon", "not a time"), ("out=no/x", "cannot write")])
def test_a_bad_parameter_is_named_and_loses_nothing(launch, parameters, message):
    errors = launch("fakesrc num-buffers=5 ! fakesink", f"weir({parameters})")
    assert message in errors and "pipeline0" in errors


def test_the_library_does_not_link_gstreamer():
    assert b"libgst" not in subprocess.check_output(["ldd", BUILD / "lib" / "libweir.so"])
