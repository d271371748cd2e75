"""What the link commands print and save."""

import os
import pty
import re
import resource
import subprocess
from contextlib import ExitStack

import pytest
from harness import WEIR, parse_document, weir

BRIEF = ["throughput", "--transport", "udp", "--size", 100, "-n", 30, "--warmup", 0]
EARLIER = '{"schema_version": 1, "environment": {}, "runs": []}'
KV_LINE = re.compile(r"(TX|RX) complete:((?: [a-z0-9_]+=\S+)+)")


def key_values(text):
    lines = [KV_LINE.fullmatch(line) for line in text.splitlines()]
    assert all(lines), text
    pairs = [[pair.split("=", 1) for pair in line[2].split()] for line in lines]
    assert all(len(dict(one)) == len(one) for one in pairs), "a key is repeated"
    return [(line[1], dict(one)) for line, one in zip(lines, pairs)]


def test_kv_has_lines_for_each_stream_and_the_total_with_the_documents_figures(tmp_path):
    done = weir(*BRIEF, "--streams", 2, "--format", "kv", "--out", tmp_path / "out.json")
    [run] = parse_document((tmp_path / "out.json").read_text())["runs"]
    lines = key_values(done.stdout)
    assert [(end, fields["stream"]) for end, fields in lines] == [
        (end, stream) for stream in ("0", "1", "total") for end in ("TX", "RX")]
    for (_, sent), (_, received), source in zip(lines[::2], lines[1::2], [*run["streams"], run]):
        assert "sent_packets" in sent and "received_packets" in received
        expected = {**source["metrics"], **{f"drop_{k}": v for k, v in source["drops"].items()}}
        for key, value in expected.items():
            printed = {**sent, **received}[key]
            assert re.fullmatch(r"\d+(\.\d+)?", printed)
            assert float(printed) == pytest.approx(value, abs=0.001)


def test_kv_lines_of_commands_that_share_a_pipe_stay_whole():
    reader, writer = os.pipe()
    command = [WEIR, *map(str, BRIEF), "--streams", "10", "--bidirectional", "--format", "kv"]
    with ExitStack() as stack:
        for _ in range(4):
            stack.enter_context(subprocess.Popen(command, stdout=writer))
        os.close(writer)
        with open(reader) as pipe:
            assert len(key_values(pipe.read())) == 4 * 2 * 11 * 2


def test_kv_gives_round_trips():
    lines = dict(key_values(weir("latency", "-n", 10, "--format", "kv").stdout))
    assert lines["TX"]["sent_packets"] == "10" and float(lines["RX"]["rtt_p50_ns"]) > 0


def test_text_leads_with_the_answer_and_says_what_limited_it():
    text = weir(*BRIEF, "--rate", "200pps").stdout
    assert re.match(r"udp 100 B on lo, no offload, .* received .*bit/s .* lost 0%\n", text)
    assert "30 packets" in text and "limited it" in text


def test_text_names_the_cause_of_a_loss(network):
    network.client.rule("output", "meta l4proto udp numgen inc mod 10 == 0", "drop")
    text = weir(*BRIEF, *network.target(), "--rate", "1kpps", prefix=network.client.prefix).stdout
    assert "lost 10" in text and "All 3 lost packets were refused by the sender's" in text


def test_the_document_describes_both_ends():
    done = weir(*BRIEF, "--json")
    assert done.stderr == ""
    environment = parse_document(done.stdout)["environment"]
    assert environment["server"]["kernel"]["release"] == os.uname().release
    assert environment["kernel"]["release"] == os.uname().release


def test_the_live_line_goes_to_a_terminal_only():
    watcher, terminal = pty.openpty()
    lasting = ["--size", "1000", "--rate", "100pps", "--seconds", "1.5", "--warmup", "0", "--json"]
    with ExitStack() as stack:
        stack.callback(os.close, watcher)
        stack.callback(os.close, terminal)
        clients = [
            stack.enter_context(subprocess.Popen([WEIR, command, *lasting], stdout=subprocess.PIPE,
                                                 stderr=stderr, text=True))
            for command, stderr in [("throughput", terminal), ("latency", terminal),
                                    ("throughput", subprocess.PIPE)]
        ]
        outputs = [client.communicate(timeout=60) for client in clients]
        os.set_blocking(watcher, False)
        shown = os.read(watcher, 4096).decode()
    for stdout, _ in outputs:
        parse_document(stdout)
    assert outputs[2][1] == ""
    assert re.search(r"\d s +forward .*bit/s", shown) and re.search(r"\d s +round trips", shown)


def test_out_saves_the_document_that_json_prints(tmp_path):
    done = weir(*BRIEF, "--json", "--out", tmp_path / "out.json")
    assert parse_document(done.stdout) == parse_document((tmp_path / "out.json").read_text())
    assert os.listdir(tmp_path) == ["out.json"]


def test_out_replaces_a_file_whole_and_keeps_its_mode_and_links(tmp_path):
    file, link = tmp_path / "out.json", tmp_path / "latest.json"
    file.write_text(EARLIER)
    file.chmod(0o600)
    link.symlink_to(file.name)
    with file.open() as earlier_reader:
        weir(*BRIEF, "--out", link)
        assert earlier_reader.read() == EARLIER
    assert link.is_symlink() and file.stat().st_mode & 0o777 == 0o600
    parse_document(file.read_text())


def test_a_write_that_fails_keeps_the_old_file_and_still_prints(tmp_path):
    (tmp_path / "out.json").write_text(EARLIER)
    done = weir(*BRIEF, "--out", tmp_path / "out.json",
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert done.returncode == 3 and "out.json" in done.stderr and "received" in done.stdout
    assert (tmp_path / "out.json").read_text() == EARLIER
    assert os.listdir(tmp_path) == ["out.json"]


@pytest.mark.parametrize("option", ["--out", "--hgrm"])
@pytest.mark.parametrize("name", ["missing/out", "."])
def test_a_file_that_cannot_be_written_is_refused_before_measuring(tmp_path, option, name):
    done = weir("latency", "--seconds", "1h", option, tmp_path / name)
    assert done.returncode == 2 and "cannot write" in done.stderr


def test_bad_arguments_leave_the_old_file_alone(tmp_path):
    (tmp_path / "out.json").write_text(EARLIER)
    assert weir("throughput", "--size", 0, "--out", tmp_path / "out.json").returncode == 2
    assert (tmp_path / "out.json").read_text() == EARLIER


def test_a_full_stdout_is_an_error():
    with open("/dev/full", "w") as full:
        done = subprocess.run([WEIR, *map(str, BRIEF)], stdout=full, stderr=subprocess.PIPE,
                              text=True, timeout=60)
    assert done.returncode == 3 and "stdout" in done.stderr


@pytest.mark.parametrize("format", ["text", "kv"])
def test_an_invalid_run_exits_1_and_says_why(format):
    done = weir("throughput", "--transport", "udp", "--size", 64, "--rate", "1000G", "--seconds",
                0.05, "--format", format)
    assert done.returncode == 1
    assert "invalid" in done.stdout.lower() and "of the asked" in done.stdout + done.stderr


@pytest.mark.parametrize("command", [BRIEF, ["env"]], ids=["throughput", "env"])
@pytest.mark.parametrize("name, beginning", [("r.html", "<!doctype html"), ("r.MD", "# "),
                                             ("r.json", "{"), ("r", "{")])
def test_the_ending_of_out_picks_the_format(command, name, beginning, tmp_path):
    assert weir(*command, "--out", tmp_path / name).returncode in (0, 1)
    assert (tmp_path / name).read_text().lower().startswith(beginning)
