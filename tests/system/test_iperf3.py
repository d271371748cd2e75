"""iperf3's protocol, flags and output, against the real iperf3 in both directions."""

import csv
import json
import os
import re
import signal
import socket
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import islice, product

import pytest
from harness import Server, measure, noted, sound_run, wait_until, weir
from hosts import add_host
from iperf3_pairs import (PORTS, Program, documents, key_paths, link_named_iperf3, listens,
                          one_test, real_iperf3, run_on, serving)
from processes import resources

CROWD = int(os.environ.get("WEIR_IPERF3_CLIENTS", 64))
# Datagrams are so few that all fit a stock socket buffer, and none is lost on a busy machine.
UDP = "-u -l 500 -b 100K"
# Every flag of a client's is in one of these, or in a test below.
CASES = [
    "-t 1 -b 5M -i 0.4 -T label --extra-data more --get-server-output --connect-timeout 9000",
    "-t 1 -b 5M -R -P 3 -C reno -N -w 100K -M 1000 --rcv-timeout 60000 --snd-timeout 60000",
    "-t 1 -b 5M --bidir -P 2 -Z -S 0x28 -l 8K --fq-rate 1G --pacing-timer 500",
    "-t 1 -b 5M/2 -O 1 --dscp af11 -B 127.0.0.2 -4 --forceflush",
    "-n 3M -P 2 --bind-dev lo",
    "-k 20 -l 10K -R -Z",
    f"{UDP} -t 1 --dont-fragment --udp-counters-64bit",
    f"{UDP} -t 1 -R -P 2",
    f"{UDP} -t 1 --bidir",
    f"{UDP} -t 1 -O 1",
    f"{UDP} -k 10 -R",
    f"{UDP} -n 5000",
    "-u -t 1 -b 0.3M",
]
# Debian 12's iperf3 lacks these, and as a server ignores them.
NEWER_CASES = ["-n 1M -R --skip-rx-copy --cntl-ka=10/1/3", f"{UDP} -n 5000 --gsro"]
if os.path.exists("/proc/sys/net/mptcp"):
    NEWER_CASES.append("-n 1M -m")


@pytest.fixture(scope="module")
def host():
    with ExitStack() as stack:
        made = add_host(stack)
        # With loopback's own MTU the MSS, and so UDP's usual size, follows the window.
        made.ip("link set lo mtu 1500")
        yield made


@pytest.fixture(scope="module")
def link(tmp_path_factory):
    return link_named_iperf3(tmp_path_factory.mktemp("bin"))


@pytest.fixture(scope="module")
def outputs(host, link):
    """By flags, client and server, a future of the JSON of both ends. They run side by side."""
    real = real_iperf3()
    programs = {"iperf3": real, "weir": link}
    pairs = [("iperf3", "iperf3"), ("weir", "iperf3"), ("iperf3", "weir")]
    knows_newer = "--gsro" in run_on(host, real, "--help").stdout
    jobs = [(flags, *pair) for flags in CASES + NEWER_CASES * knows_newer for pair in pairs]
    jobs += [(flags, "weir", "weir") for flags in NEWER_CASES]
    with ThreadPoolExecutor(24) as pool:
        return {(flags, client, server):
                pool.submit(one_test, host, programs[client], programs[server], flags)
                for flags, client, server in jobs}


def sums(document, name):
    return [value for key, value in document["end"].items() if key.startswith(name)]


def sent_by(document):
    """Stream by stream, what that end says that it sent."""
    return [stream["bytes"] for each in document["end"]["streams"]
            if (stream := each.get("sender") or each["udp"])["sender"]]


@pytest.mark.parametrize("flags", CASES + NEWER_CASES)
def test_the_json_has_iperf3s_keys_and_settings(outputs, flags):
    if (flags, "iperf3", "iperf3") not in outputs:
        client, server = outputs[flags, "weir", "weir"].result()
        assert client["end"]["sum_received"] == pytest.approx(
            {**client["end"]["sum_received"], "bytes": server["end"]["sum_received"]["bytes"]})
        assert client["end"]["sum_received"]["bytes"] in (1 << 20, 5000)
        return
    reference = outputs[flags, "iperf3", "iperf3"].result()
    ours = [outputs[flags, "weir", "iperf3"].result()[0],
            outputs[flags, "iperf3", "weir"].result()[1]]
    for own, real in zip(ours, reference):
        assert key_paths(real) - key_paths(own) == set()
        assert real["start"]["test_start"].items() <= own["start"]["test_start"].items()
        for key in ("title", "extra_data"):
            assert own.get(key) == real.get(key)
    # The real server has understood the same from either client.
    understood = outputs[flags, "weir", "iperf3"].result()[1]["start"]
    for key in ("test_start", "sock_bufsize", "tcp_mss", "target_bitrate"):
        assert understood.get(key) == reference[1]["start"].get(key)
    assert {"verdict", "status"} <= ours[0]["weir"].keys()


@pytest.mark.parametrize("flags", CASES)
@pytest.mark.parametrize("pair", [("weir", "iperf3"), ("iperf3", "weir")], ids="-to-".join)
def test_both_ends_give_the_same_counts(outputs, pair, flags):
    client, server = outputs[flags, *pair].result()
    own, real = (client, server) if pair[0] == "weir" else (server, client)
    for document in client, server:
        assert all(each["bits_per_second"] == pytest.approx(8 * each["bytes"] / each["seconds"],
                                                            rel=0.01)
                   for each in sums(own, "sum_received"))
    if "-R" not in flags:
        assert client["end"]["sum_received"]["bytes"] == server["end"]["sum_received"]["bytes"]
    assert all(each["bytes"] > 0 for each in sums(own, "sum_sent") + sums(own, "sum_received"))
    # Weir's intervals add up to its totals.
    for suffix in [""] + ["_bidir_reverse"] * ("--bidir" in flags):
        rows = [each["sum" + suffix] for each in own["intervals"]]
        total = own["end"][("sum_sent" if rows[0]["sender"] else "sum_received") + suffix]
        assert sum(row["bytes"] for row in rows if not row["omitted"]) == total["bytes"]
        assert any(row["omitted"] for row in rows) == ("-O" in flags)
    if "-u" in flags and own is server:
        assert all(each["lost_packets"] == 0 for each in sums(client, "sum_received"))
    if own is server and "-O" not in flags:
        told = [stream["bytes"] for each in server["end"]["streams"]
                if not (stream := each.get("sender") or each["udp"])["sender"]]
        assert told == sent_by(real)


def test_a_count_is_sent_exactly_and_all_of_it_is_counted(outputs):
    for flags, count in ("-n 3M -P 2 --bind-dev lo", 3 << 20), (f"{UDP} -n 5000", 5000):
        assert outputs[flags, "weir", "iperf3"].result()[0]["end"]["sum_sent"]["bytes"] == count
        end = outputs[flags, "iperf3", "weir"].result()[0]["end"]
        assert end["sum_received"]["bytes"] == end["sum_sent"]["bytes"] >= count
    end = outputs["-k 20 -l 10K -R -Z", "iperf3", "weir"].result()[1]["end"]
    assert end["sum_sent"]["bytes"] <= 20 * 10240


def test_socket_flags_take_effect(outputs):
    client = outputs[CASES[1], "weir", "iperf3"].result()[0]
    assert client["start"]["rcvbuf_actual"] == 2 * 100 * 1024
    assert client["end"]["streams"][0]["sender"]["max_rtt"] is None, "nobody measured it"
    server = outputs[CASES[1], "iperf3", "weir"].result()[1]
    assert server["end"]["sender_tcp_congestion"] == "reno"
    assert server["start"]["sndbuf_actual"] == 2 * 100 * 1024
    assert all(each["snd_cwnd"] % 988 == 0 for each in server["intervals"][0]["streams"])
    server = outputs[CASES[3], "weir", "iperf3"].result()[1]
    assert server["start"]["connected"][0]["remote_host"] == "127.0.0.2"
    for pair in ("weir", "iperf3"), ("iperf3", "weir"):
        assert outputs[CASES[0], *pair].result()[0]["server_output_json"]["intervals"]


def shapes(text):
    """Its lines, without what differs from one test to the next."""
    text = re.sub(r" [KMG]?(Bytes|bits)", "U", text)
    text = re.sub(r" *[\d.]+(e[+-]\d+)?|  +-(?= ms)", "#", text)
    return {re.sub(" +", " ", line).strip() for line in text.splitlines()}


def test_the_text_has_iperf3s_lines(host, link):
    def texts(client, server, flags):
        with serving(host, server, "-1") as running:
            done = run_on(host, client, "-c", "::1", "-6", "-p", running.port, *flags.split())
            assert (done.returncode, done.stderr) == (0, "")
            return done.stdout, running.finish().stdout

    real = real_iperf3()
    cases = ["-n 1M -P 2 -T label", "-n 1M --bidir -f M", f"{UDP} -k 9 -P 2", f"{UDP} -k 9 -R"]
    with ThreadPoolExecutor(12) as pool:
        found = [[pool.submit(texts, *pair, flags) for pair in
                  ((real, real), (link, real), (real, link))] for flags in cases]
    for reference, as_client, as_server in found:
        assert shapes(as_client.result()[0]) == shapes(reference.result()[0])
        # Releases differ in the headings of a server's table.
        rows = [{line for line in shapes(text) if not line.startswith("[ ID]")}
                for text in (as_server.result()[1], reference.result()[1])]
        assert rows[0] == rows[1]
    columns = [[line.index("sec") for line in each.result()[0].splitlines() if "[SUM]" in line]
               for each in found[0][:2]]
    assert set(columns[0]) == set(columns[1])


def test_json_lines_a_log_file_and_a_daemon(host, link, tmp_path):
    log, pid_file, port = tmp_path / "log", tmp_path / "pid", next(PORTS)
    assert run_on(host, link, "-s", "-D", "-1", "--idle-timeout", 60, "-p", port, "-I", pid_file,
                  "--logfile", log, "--timestamps=at %Y ", "-V").returncode == 0
    wait_until(lambda: listens(host, port), "the daemon listens")
    assert int(pid_file.read_text()) > 1
    done = run_on(host, link, "-c", "127.0.0.1", "-p", port, "-n", "1M", "-P", 2, "--json-stream",
                  "--cport", 7001, "--json-stream-full-output")
    *lines, whole = documents(done.stdout)
    assert [line["event"] for line in lines if line["event"] != "interval"] == ["start", "end"]
    assert lines[0]["data"] == whole["start"]
    assert [line["data"] for line in lines[1:-1]] == whole["intervals"] != []
    assert lines[-1]["data"] == {**whole["end"], "weir": whole["weir"]}
    assert [each["local_port"] for each in whole["start"]["connected"]] == [7001, 7002]
    wait_until(lambda: not pid_file.exists(), "the daemon has ended")
    assert all(re.match(r"at \d{4} ", line) for line in log.read_text().splitlines())
    assert "Starting Test: protocol: TCP, 2 streams" in log.read_text()


@pytest.mark.parametrize("words, complaint", [
    ("-c h --sctp", "--sctp is not supported"),
    ("-c h --username me", "--username is not supported"),
    ("-s --rsa-private-key-path k", "--rsa-private-key-path is not supported"),
    ("-c h -F file", "-F, --file is not supported"),
    ("-c h -Q", "-Q is no flag"),
    ("-c h -t", "-t needs a value"),
    ("-c h -b 1X", "-b, --bitrate: invalid unit"),
    ("-c h -P 129", "from 1 to 128"),
    ("-c h -t 1 -n 1M", "only one test end condition"),
    ("-c h -1", "--one-off is server only"),
    ("-s -u", "--udp is client only"),
    ("", "must either be a client"),
])
def test_bad_flags_are_refused_by_name(words, complaint):
    done = weir("iperf3", *words.split())
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("iperf3: parameter error - ") and complaint in done.stderr


def test_errors_have_iperf3s_form(host, link):
    assert run_on(host, link, "--version").stdout.startswith("iperf 3.")
    done = run_on(host, link, "-c", "127.0.0.1", "-p", next(PORTS))
    assert done.returncode == 1 and done.stderr.startswith("iperf3: error - unable to connect to")
    done = run_on(host, link, "-c", "127.0.0.1", "-p", next(PORTS), "-J")
    document = json.loads(done.stdout)
    assert done.returncode == 1 and document["error"].startswith("unable to connect to server")
    assert (document["intervals"], document["end"]) == ([], {})


def test_a_test_without_end_is_interrupted_and_keeps_its_figures(host, link):
    with serving(host, real_iperf3()) as server, Program(
            host, link, "-c", "::1", "-p", server.port, "-t", 0, "-b", "1M", "-i", 0.1) as own:
        wait_until(lambda: "sec" in own.stdout(), "it prints an interval")
        busy = run_on(host, link, "-c", "127.0.0.1", "-p", server.port)
        assert busy.returncode == 1 and "the server is busy running a test" in busy.stderr
        own.process.send_signal(signal.SIGINT)
        done = own.finish()
    assert done.returncode == 0 and "interrupt - the client has terminated" in done.stderr
    assert "sender" in done.stdout


def test_a_server_tells_of_a_test_that_was_abandoned_or_refused_and_serves_no_second(host, link):
    with serving(host, link, "-1", "-J") as server, Program(
            host, link, "-c", "::1", "-p", server.port, "-t", 60, "-b", "1Mbps", "-i", 0.1) as own:
        wait_until(lambda: "sec" in own.stdout(), "it prints an interval")
        own.process.send_signal(signal.SIGINT)
        assert json.loads(server.finish().stdout)["error"] == "the client has terminated"
    with serving(host, link, "-1", "--server-max-duration", 1) as server:
        assert run_on(host, link, "-c", "::1", "-p", server.port, "-t", 9).returncode == 1
        assert server.finish().returncode == 0


def against(host, server, *arguments, command="throughput"):
    return measure(command, "127.0.0.1", "--iperf3", "-p", server.port, *arguments,
                   prefix=host.prefix)


def test_weirs_own_command_measures_against_iperf3(host):
    with serving(host, real_iperf3(), "-J") as server:
        [counted] = against(host, server, "-n", 40, "--streams", 2, "--size", "100k")
        forward, reverse = against(host, server, "--transport", "udp", "--rate", "100pps", "--size",
                                   500, "--seconds", 1, "--bidirectional")
        [pulled] = against(host, server, "--reverse", "--rate", "5M", "--seconds", 1,
                           "--warmup", 0, "--congestion", "reno")
        server.process.terminate()
        told = list(documents(server.finish().stdout))
    assert all(run["parameters"]["iperf3"] for run in (counted, forward, reverse, pulled))
    assert counted["metrics"]["received_bytes"] in (4_000_000,
                                                    told[0]["end"]["sum_received"]["bytes"])
    assert forward["metrics"]["received_bytes"] == told[1]["end"]["sum_received"]["bytes"]
    assert reverse["metrics"]["received_packets"] == reverse["metrics"]["sent_packets"] > 0
    assert pulled["parameters"]["congestion"] == "reno"
    for run, untold in ((counted, "receiver_busy_percent"), (forward, "reordered_packets"),
                        (reverse, "sender_blocked_percent"), (pulled, "tcp_rtt_ns")):
        assert untold not in run["metrics"] and "does not tell" in run["absent"][untold]
        assert all(untold not in stream["metrics"] for stream in run["streams"])


def test_loss_and_marks_are_exact_at_either_end(network, link):
    client, server = network.client, network.server
    # Of 100 datagrams of 500 B, the last is among those dropped.
    every_tenth = "udp length 508 ip dscp af11 numgen inc mod 10 == 9"
    dropped = server.rule("input", every_tenth, "drop")
    network.serve("--iperf3")
    words = ["-c", server.ipv4, "-u", "-l", 500, "-b", "4M", "-k", 100, "--dscp", "af11", "-J"]
    end = json.loads(run_on(client, link, *words, "-p", network.service.port).stdout)["end"]
    assert (end["sum"]["packets"], end["sum"]["lost_packets"], dropped.packets()) == (100, 10, 10)

    marked = ["throughput", server.ipv4, "--iperf3", "--transport", "udp", "--size", 500, "--dscp",
              "af11"]
    run = sound_run(*marked, "-p", network.service.port, "--rate", "1kpps", "-n", 100,
                    prefix=client.prefix)
    assert (run["metrics"]["received_packets"], run["metrics"]["lost_packets"]) == (90, 10)
    assert run["verdict"]["limit"] == "unknown", "the protocol does not tell where they died"

    dropped = client.rule("input", every_tenth, "drop")
    with serving(server, real_iperf3()) as real:
        run = sound_run(*marked, "-p", real.port, "--rate", "100pps", "--seconds", 1, "--reverse",
                        prefix=client.prefix)
    assert run["metrics"]["lost_packets"] == dropped.packets()


@pytest.mark.parametrize("words, complaint", [
    ("throughput 192.0.2.1 --iperf3 --transport udp", "needs a --rate"),
    ("throughput --iperf3 --verify", "no --verify"),
    ("throughput --iperf3 --transport unix", "tcp or udp"),
    ("throughput --iperf3 --warmup 0.5", "whole seconds"),
    ("throughput --iperf3 --reverse -n 5", "forward only"),
    ("latency --iperf3", "unknown flag"),
])
def test_what_the_protocol_cannot_do_is_refused(host, words, complaint):
    done = weir(*words.split(), prefix=host.prefix)
    assert done.returncode == 2 and complaint in done.stderr


def test_capacity_and_sweeps_go_through_it(host, tmp_path):
    with serving(host, real_iperf3()) as server:
        (tmp_path / "plan.toml").write_text(
            'repeats = 1\n[l]\ncommand = "throughput"\nhost = "127.0.0.1"\n'
            f'port = {server.port}\niperf3 = true\ncount = 4\nsize = [1000, 2000]\n')
        done = weir("sweep", tmp_path / "plan.toml", "--dir", tmp_path / "out", prefix=host.prefix)
        assert done.returncode in (0, 1), done.stderr
    runs = json.loads((tmp_path / "out" / "result.json").read_text())["runs"]
    assert sorted(run["metrics"]["sent_bytes"] for run in runs) == [4000, 8000]
    assert all(run["parameters"]["iperf3"] for run in runs)
    [run] = measure("capacity", "--iperf3", "--rate", "200pps", "--size", 100, "--seconds", 0.1)
    assert run["trials"] and all(trial["lost_packets"] == 0 for trial in run["trials"])
    assert "no round trips" in run["absent"]["rtt_p50_ns"]


def test_an_end_that_meets_the_other_protocol_says_so(host, link):
    with serving(host, real_iperf3()) as server:
        done = weir("throughput", "127.0.0.1", "-p", server.port, prefix=host.prefix)
        assert done.returncode == 3 and "the server is iperf3" in done.stderr
    with Server(prefix=host.prefix) as server:
        done = weir("throughput", *server.target, "--iperf3", prefix=host.prefix)
        assert done.returncode == 3 and "weir serve --iperf3" in done.stderr
        assert run_on(host, real_iperf3(), "-c", *server.target).returncode == 1
        wait_until(lambda: server.stderr().count("the client is iperf3") == 2, "it is logged")
    with Server("--iperf3", prefix=host.prefix) as server:
        run = sound_run("throughput", *server.target, "-n", 3, prefix=host.prefix)
        assert run["metrics"]["received_packets"] == 3


def test_the_servers_limits_hold(host, link):
    limits = ["--max-rate", "10M", "--max-streams", 2, "--max-seconds", 60, "--max-size", "200k"]
    with Server("--iperf3", "--max-clients", 1, *limits, prefix=host.prefix) as server:
        for flags, complaint in (("-b 11M", "bandwidth"), ("-t 1", "bandwidth"),
                                 ("-b 1M -P 3", "streams"), ("-b 1M -t 61", "longer"),
                                 ("-b 9M -l 1M", "size")):
            done = run_on(host, link, "-c", *server.target, *flags.split())
            assert done.returncode == 1 and complaint in done.stderr
        with Program(host, link, "-c", *server.target, "-b", "2M", "-t", 60, "-l", 999) as first:
            wait_until(lambda: "connected to" in first.stdout(), "the first is served")
            done = run_on(host, real_iperf3(), "-c", *server.target, "-b", "2M")
            assert done.returncode == 1 and "the server is busy running a test" in done.stderr
            server.interrupt()
            assert "the server has terminated" in first.finish().stderr
    with serving(host, link, "--server-bitrate-limit", "1M/0.1",
                 "--server-max-duration", 60) as server:
        for flags, complaint in ("-t 60", "bandwidth"), ("-t 61", "longer"):
            done = run_on(host, link, "-c", "127.0.0.1", "-p", server.port, *flags.split())
            assert done.returncode == 1 and complaint in done.stderr


def framed(text):
    return struct.pack(">I", len(text)) + text


def test_data_goes_only_to_the_host_of_the_control_connection():
    def ask(server, cookie, settings):
        control = socket.create_connection(("127.0.0.1", server.port), timeout=30)
        body = json.dumps({"reverse": True, "len": 100, "bandwidth": 8000, **settings}).encode()
        control.sendall(cookie + framed(body))
        assert control.recv(1) + control.recv(1) == b"\x09\x0a"
        return control

    def stream(server, kind, source, opening):
        made = socket.socket(type=kind)
        made.bind((source, 0))
        made.connect(("127.0.0.1", server.port))
        made.settimeout(30)
        made.send(opening)
        return made

    with Server("--iperf3") as server:
        cookie = b"t" * 36 + b"\0"
        with ask(server, cookie, {}), stream(server, socket.SOCK_STREAM, "127.0.0.2",
                                             cookie) as other:
            assert other.recv(100)[:1] == b"\xfe"
            with stream(server, socket.SOCK_STREAM, "127.0.0.1", cookie) as own:
                assert len(own.recv(100)) == 100
        with (ask(server, b"u" * 36 + b"\0", {"udp": True}),
              stream(server, socket.SOCK_DGRAM, "127.0.0.2", b"9876") as other,
              stream(server, socket.SOCK_DGRAM, "127.0.0.1", b"9876") as own):
            assert own.recv(100) == b"6789" and len(own.recv(100)) == 100
            other.setblocking(False)
            with pytest.raises(BlockingIOError):
                other.recv(100)


def test_overlaps_are_told_in_the_log_and_the_output(host, link):
    with Server("--iperf3", prefix=host.prefix) as server:
        brief = ["-c", *server.target, "-k", 1, "--get-server-output"]
        assert "overlapped" not in run_on(host, real_iperf3(), *brief).stdout
        with Program(host, link, "-c", *server.target, "-b", "1M", "-t", 60) as first:
            wait_until(lambda: "connected to" in first.stdout(), "the first is served")
            assert "overlapped" in run_on(host, real_iperf3(), *brief).stdout
            assert noted(against(host, server, "-n", 1)[0], "shared the server")
            first.process.terminate()
            first.finish()
        wait_until(lambda: server.stderr().count("\n") == 4, "all are logged")
        assert server.stderr().count("overlapping another client") == 3


def test_a_crowd_behind_one_address_gets_its_own_counts(host, link):
    """Each has blocks of its own size, so datagrams that went astray would be missed."""
    with ExitStack() as stack:
        server = stack.enter_context(Server("--iperf3", "--max-clients", 1000, prefix=host.prefix))
        idle = resources(server)
        target = ["-c", *server.target, "-J"]
        kinds = ["-u -P 2", "-u -R", "-u --bidir", "-P 3", "-R", "-u", "--bidir", "-u -R -P 2"]
        clients = [stack.enter_context(Program(
            host, real_iperf3(), *target, *kinds[number % 8].split(), "-l", 200 + number, "-b",
            "20K", "-t", 2, "--pacing-timer", 50_000, "--get-server-output"))
            for number in range(CROWD)]
        victims = [stack.enter_context(Program(host, link, *target[:-1], *kind.split(), "-b", "1M"))
                   for kind in kinds]
        for victim in victims:
            wait_until(lambda: "connected to" in victim.stdout(), "a victim is served")
            victim.process.kill()
        for number, client in enumerate(clients):
            document = json.loads(client.finish().stdout)
            assert "error" not in document
            for sent, received in zip(sums(document, "sum_sent"), sums(document, "sum_received")):
                assert 0 < received["bytes"] and received.get("lost_packets", 0) == 0
                assert sent["bytes"] % (200 + number) == received["bytes"] % (200 + number) == 0
            if kinds[number % 8] in ("-u -P 2", "-u"):
                # iperf3 may cancel a thread between a write and its count.
                extra = document["end"]["sum_received"]["bytes"] - sum(sent_by(document))
                assert 0 <= extra <= 2 * (200 + number)
        wait_until(lambda: resources(server) == idle, "the server has freed everything")


def test_clients_that_break_off_at_any_step_leave_nothing_behind(link):
    def steps(number, udp):
        cookie = b"%036d\0" % number
        settings = json.dumps({"udp": udp, "len": 100, "time": 60}).encode()
        control = socket.create_connection(("127.0.0.1", server.port), timeout=30)
        yield control
        for sent, answer in (cookie[:9], b""), (cookie[9:], b"\x09"), (framed(settings), b"\x0a"):
            control.sendall(sent)
            assert not answer or control.recv(1) == answer
            yield control
        with socket.socket(type=socket.SOCK_DGRAM if udp else socket.SOCK_STREAM) as stream:
            stream.connect(("127.0.0.1", server.port))
            stream.send(b"9876" if udp else cookie)
            assert control.recv(1) + control.recv(1) == b"\x01\x02"
            yield control
            control.sendall(b"\x04")
            assert control.recv(1) == b"\x0d"
            yield control

    endings = [b"", b"\x63" * 40, framed(b'{"streams": [') + bytes(30)]
    with Server("--iperf3", "--max-clients", 100) as server:
        idle = resources(server)
        for number, (udp, step, ending) in enumerate(product([False, True], range(6), endings)):
            with closing(steps(number, udp)) as client, next(islice(client, step, None)) as control:
                control.sendall(ending)
        wait_until(lambda: resources(server) == idle, "the server has freed everything")
        done = subprocess.run([link, "-c", *map(str, server.target), "-u", "-l", "99", "-k", "5",
                               "-J"], capture_output=True, timeout=90)
        assert json.loads(done.stdout)["end"]["sum_received"]["bytes"] == 5 * 99


def test_the_server_ends_the_streams_that_it_sent_once_the_test_is_over():
    """Or an older iperf3, which then reads on, would wait for the rest of a block."""
    cookie, settings = b"e" * 36 + b"\0", b'{"reverse": true, "len": 100, "num": 300}'
    with Server("--iperf3") as server, socket.create_connection(
            ("127.0.0.1", server.port), timeout=30) as control:
        control.sendall(cookie + framed(settings))
        assert control.recv(1) + control.recv(1) == b"\x09\x0a"
        with socket.create_connection(("127.0.0.1", server.port), timeout=30) as stream:
            stream.sendall(cookie)
            data = stream.makefile("rb")
            assert len(data.read(300)) == 300
            control.sendall(b"\x04")
            assert data.read() == b""


def test_report_and_compare_read_iperf3s_json(outputs, tmp_path):
    def rates(text):
        (tmp_path / "one.json").write_text(text)
        done = weir("report", "one.json", "--out", "one.csv", cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        rows = csv.DictReader((tmp_path / "one.csv").read_text().splitlines())
        return [float(row["metrics.received_bits_per_second"]) for row in rows]

    for flags in CASES:
        client, server = outputs[flags, "iperf3", "iperf3"].result()
        for document in client, *[server] * ("-R" not in flags and "--bidir" not in flags):
            told = [each["bits_per_second"] for each in sums(document, "sum_received")]
            assert rates(json.dumps(document, indent="\t")) == pytest.approx(told)
    events = [("start", client["start"]), *(("interval", each) for each in client["intervals"]),
              ("end", client["end"])]
    lines = "\n".join(json.dumps({"event": event, "data": data}) for event, data in events)
    assert rates(lines) == pytest.approx([client["end"]["sum_received"]["bits_per_second"]])

    document = outputs[CASES[0], "iperf3", "iperf3"].result()[0]
    for name, rate in ("old", 1e9), ("new", 0.5e9):
        tests = []
        for repeat in range(5):
            document["start"]["cookie"] = f"{name}{repeat}"
            document["end"]["sum_received"]["bits_per_second"] = rate + repeat * 1e6
            tests.append(json.dumps(document))
        (tmp_path / f"{name}.json").write_text("\n".join(tests))
    done = weir("compare", "old.json", "new.json", cwd=tmp_path)
    assert done.returncode == 1 and "slower" in done.stdout, done.stdout + done.stderr
    assert weir("compare", "old.json", "old.json", cwd=tmp_path).returncode == 0
