"""`weir serve`: who may use it, how much of it, and that no client can spoil it for the next."""

import io
import os
import pty
import re
import shlex
import signal
import socket
from contextlib import ExitStack, suppress

import pytest
from control import HEADER, VERSION, HandClient, cookie_of_lane, frame, overhear, read_message
from harness import SANITISERS, Background, Server, measure, noted, runs_of, wait_until, weir
from network import TOKEN
from paths import Design
from processes import resources, status_number, threads, wait_for_traffic

BRIEF = ["--size", 100, "-n", 10, "--warmup", 0]
LASTING = ["--size", 100, "--rate", "1kpps", "--seconds", 60, "--warmup", 0]


def with_token(token):
    return {"env": {**os.environ, "WEIR_TOKEN": token}}


def check_serves(server, *options, **process_options):
    [run] = measure("throughput", *server.target, *BRIEF, *options, **process_options)
    assert run["metrics"]["received_packets"] == 10
    return run


def check_returns_to(server, idle):
    wait_until(lambda: resources(server) == idle, "the server has freed everything")
    assert not check_serves(server)["shared_server"]


def messages(sent):
    file = io.BytesIO(sent)
    return dict(iter(lambda: read_message(file), None))


def plan_for(server, *options):
    """What the real client asks for, given these options."""
    _, sent, _ = overhear(server, "throughput", *BRIEF, *options)
    return messages(sent)["Request"][0]


@pytest.fixture
def guarded():
    with Server(**with_token(TOKEN)) as running:
        yield running


def test_it_listens_on_loopback_only_by_default(network):
    with Server(prefix=network.server.prefix) as server:
        listening = network.server.run("ss", "-Htln", f"sport = {server.port}")
    assert {line.split()[3] for line in listening.splitlines()} == {
        f"127.0.0.1:{server.port}", f"[::1]:{server.port}"}


def test_another_address_makes_a_token_and_prints_the_command_to_paste(network):
    with Server("--bind", "0.0.0.0", prefix=network.server.prefix) as server:
        assignment, program, *arguments = shlex.split(server.stdout().splitlines()[-1])
        assert re.fullmatch("WEIR_TOKEN=[0-9a-f]{32}", assignment) and program == "weir"
        prefix = network.client.prefix
        assert weir(*arguments, *BRIEF, prefix=prefix).returncode == 3
        [run] = measure(*arguments, *BRIEF, prefix=[*prefix, "env", assignment])
    assert run["metrics"]["received_packets"] == 10


def test_the_token_is_never_sent_or_printed(guarded):
    done, from_client, from_server = overhear(guarded, "throughput", *BRIEF, "--json",
                                              **with_token(TOKEN))
    assert runs_of(done)[0]["metrics"]["received_packets"] == 10
    for text in (from_client, from_server):
        assert TOKEN.encode() not in text and TOKEN.encode().hex().encode() not in text
    assert TOKEN not in done.stdout + done.stderr + guarded.stdout() + guarded.stderr()


def test_a_proof_is_good_only_once(guarded):
    _, sent, _ = overhear(guarded, "throughput", *BRIEF, **with_token(TOKEN))
    with HandClient(guarded) as client:
        client.send("Proof", *messages(sent)["Proof"])
        assert "token is wrong" in client.expect("Failure")[0]


@pytest.mark.parametrize("token, complaint", [("", "needs a token"), (TOKEN[:-1], "is wrong")])
def test_a_missing_or_wrong_token_is_refused(guarded, token, complaint):
    done, _, from_server = overhear(guarded, "throughput", *BRIEF, **with_token(token))
    assert done.returncode == 3 and complaint in done.stderr
    assert "Welcome" not in messages(from_server)
    check_serves(guarded, **with_token(TOKEN))


@pytest.mark.parametrize("text", ["{}", "{}\r\n", "\ufeff{}\r\n", "\n  {}\t\n\n"], ids=ascii)
def test_a_token_file_reads_the_same_however_it_was_saved(guarded, tmp_path, text):
    (tmp_path / "token").write_bytes(text.format(TOKEN).encode())
    check_serves(guarded, "--token-file", tmp_path / "token")


@pytest.mark.parametrize("command", ["serve", "throughput"])
@pytest.mark.parametrize("contents, complaint", [
    (b" \r\n", "is empty"),
    (b"one\ntwo\n", "more than one line"),
    (TOKEN.encode("utf-16"), "UTF-8"),
    (b"x" * 5000, "longer than"),
], ids=["blank", "two_lines", "utf16", "huge"])
def test_a_bad_token_file_is_refused(tmp_path, command, contents, complaint):
    (tmp_path / "token").write_bytes(contents)
    done = weir(command, "--token-file", tmp_path / "token")
    assert done.returncode == 2 and complaint in done.stderr


@pytest.mark.parametrize("cap, at, over", [
    (["--max-size", 100], ["--size", 100, "-n", 1], ["--size", 101, "-n", 1]),
    (["--max-streams", 2], ["--streams", 2, "-n", 2], ["--streams", 3, "-n", 3]),
    (["--max-seconds", 0.1], ["--seconds", 0.1], ["--seconds", 0.2]),
    (["--max-seconds", 0.1], ["-n", 1, "--warmup", 0.1], ["-n", 1, "--warmup", 0.2]),
    (["--max-rate", "1M"], ["--rate", "1M", "-n", 5], ["--rate", "1.1M", "-n", 5]),
    (["--max-rate", "1M"], BRIEF, ["--reverse", "--seconds", 1]),
], ids=["size", "streams", "seconds", "warmup", "rate", "unpaced"])
def test_a_request_over_a_cap_is_refused_by_name(cap, at, over):
    with Server(*cap) as server:
        done = weir("throughput", *server.target, *over)
        assert done.returncode == 2 and cap[0] in done.stderr
        assert measure("throughput", *server.target, *at)[0]["metrics"]["received_bytes"] > 0


@pytest.mark.parametrize("command", ["throughput", "latency"])
def test_a_counted_run_ends_at_the_cap_on_time(command):
    with Server("--max-seconds", 0.3) as server:
        [run] = measure(command, *server.target, "--size", 100, "-n", "1000G", "--warmup", 0)
    assert run["cut_short"] and noted(run, "--max-seconds")


def test_a_client_over_the_cap_is_told_to_come_back():
    with Server("--max-clients", 1) as server:
        with Background("throughput", *server.target, *LASTING, "--json") as first:
            wait_for_traffic(first)
            done = weir("throughput", *server.target, *BRIEF)
            assert done.returncode == 3 and "--max-clients" in done.stderr
            assert not runs_of(first.interrupt())[0]["shared_server"]
        check_serves(server)


def mebibytes(server, field):
    return status_number(server.pid, field) / 1024


@pytest.mark.parametrize("command, options", [
    ("throughput", ["--bidirectional", "--size", "2Mi"]),
    ("throughput", ["--transport", "unix", "--size", 100, "--verify"]),
    ("throughput", ["--transport", "udp", "--bidirectional", "--size", 4000, "--batch", 512]),
    ("latency", ["--size", "2Mi"]),
    ("latency", ["--transport", "udp"]),
], ids=str)
def test_a_run_takes_no_more_memory_than_is_counted_and_gives_it_back(command, options):
    options = [*options, "--streams", 16, "-n", 16, "--warmup", 0]
    with Server("--max-memory", "4Mi") as server:
        done = weir(command, *server.target, *options)
    assert done.returncode == 2 and "--max-memory of 4 MiB" in done.stderr
    counted = int(re.search(r"needs (\d+) MiB", done.stderr)[1])
    with Server("--max-memory", f"{counted}Mi") as server:
        idle = resources(server)
        check_serves(server)
        before = mebibytes(server, "VmRSS")
        for _ in range(2):
            assert measure(command, *server.target, *options)[0]["metrics"]["received_packets"] > 0
        check_returns_to(server, idle)
        if not SANITISERS:  # They take memory of their own, and hold on to it.
            assert counted / 3 < mebibytes(server, "VmHWM") - before < counted
            wait_until(lambda: mebibytes(server, "VmRSS") < before + 3, "the memory is returned")


def test_the_cap_on_memory_is_one_for_all_clients():
    wide = ["--streams", 8]
    with Server("--max-memory", "20Mi") as server:
        with Background("throughput", *server.target, *LASTING, *wide, "--json") as first:
            wait_for_traffic(first)
            done = weir("throughput", *server.target, *BRIEF, *wide)
            assert done.returncode == 3 and "--max-memory of 20 MiB" in done.stderr
            assert "try again later" in done.stderr
            assert check_serves(server)["shared_server"]
            runs_of(first.interrupt())
        check_serves(server, *wide)


def test_the_cap_on_memory_counts_socket_buffers():
    with Server("--max-memory", "14Mi") as server:
        check_serves(server, "--streams", 8)
        done = weir("throughput", *server.target, *BRIEF, "--streams", 8,
                    "--socket-buffer", "200Ki")
    assert done.returncode == 2 and "--max-memory" in done.stderr


def test_socket_buffers_that_grow_past_the_cap_end_the_run(network):
    network.serve("--max-memory", "4Mi")
    network.server.shape("100mbit", limit="8mb")
    run = network.run("throughput", "--reverse", "--size", 1000, "--streams", 4, "--seconds", 20,
                      "--warmup", 0, "--congestion", "reno")
    assert run["cut_short"] and noted(run, "--max-memory")


def test_the_log_has_times_and_rates(server):
    [run] = measure("throughput", *server.target, "--rate", "8M", "--seconds", 0.3)
    log = wait_until(server.stderr, "the server has logged it")
    said = re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:]{8}Z 127.0.0.1: served tcp for \S+ m?s, "
                        r"forward 1472 B x 1 received at (\S+) Mbit/s\n", log)
    assert said and (float(said[1]) == pytest.approx(8, rel=0.5) or run["status"] != "valid")


def test_the_default_cap_on_memory_takes_three_of_the_largest_clients_and_no_fourth(server):
    """They stop before any buffer is made."""
    plan = plan_for(server, "--reverse", "--streams", 10)
    flow = plan[1][0]
    flow[1:4] = [16, 16 << 20, 1]  # Streams, size and batch.
    flow[6] = 16  # The count.
    plan[3] = plan[4] = plan[3][:1] * 16
    with ExitStack() as stack:
        for answer in ["Offer"] * 3 + ["Failure"]:
            client = stack.enter_context(HandClient(server))
            client.request(plan)
            said = client.expect(answer)
    assert "--max-memory of 1024 MiB" in said[0]


def full_log(kind):
    """The reading and the writing end of a log that takes no more."""
    reader, writer = {"pipe": os.pipe, "terminal": pty.openpty,
                      "socket": lambda: [end.detach() for end in socket.socketpair()]}[kind]()
    os.set_blocking(writer, False)
    with suppress(BlockingIOError):
        while True:
            os.write(writer, b"." * 512)
    os.set_blocking(writer, True)
    return open(reader, "rb", buffering=0), open(writer, "wb")


def server_logging_to(log):
    return Server(preexec_fn=lambda: os.dup2(log.fileno(), 2))


def visit(server, times):
    for _ in range(times):
        with HandClient(server) as client:
            client.send("Start")
            client.expect("Failure")


@pytest.mark.parametrize("kind", ["pipe", "terminal", "socket"])
def test_a_blocked_log_holds_nothing_and_a_signal_still_ends_the_server(kind):
    reader, writer = full_log(kind)
    with reader, writer, server_logging_to(writer) as server:
        idle = resources(server)
        visit(server, 100)
        check_returns_to(server, idle)
        server.signal(signal.SIGTERM)
        assert server.finish().returncode == 0


def test_lines_that_a_blocked_log_misses_are_counted():
    reader, writer = full_log("pipe")
    with reader, writer, server_logging_to(writer) as server:
        idle = resources(server)
        visit(server, 600)
        wait_until(lambda: resources(server) == idle, "the server has freed everything")
        os.set_blocking(reader.fileno(), False)
        log = bytearray()

        def count_of_missed():
            log.extend(reader.read(1 << 20) or b"")
            return re.search(rb"left out while the log was blocked: (\d+)\n", log)

        missed = int(wait_until(count_of_missed, "the log has caught up")[1])
    assert missed > 0 and log.count(b"out of turn") + missed == 600


@pytest.mark.parametrize("command, options", [
    ("throughput", ["--transport", "tcp"]),
    ("throughput", ["--transport", "udp", "--bidirectional"]),
    ("latency", ["--transport", "udp", "--load", "1M"]),
], ids=str)
def test_fixed_data_ports_pass_a_firewall(network, command, options):
    server = network.serve("--data-ports", "9400-9403")
    blocked = network.server.rule("input", f"th dport != {{ {server.port}, 9400-9403 }}"
                                  " meta l4proto { tcp, udp }", "drop")
    for _ in range(2):
        for run in network.runs(command, *BRIEF, "--rate", "1kpps", "--streams", 2, *options):
            assert run["metrics"]["received_packets"] == 10
    assert blocked.packets() == 0


def test_too_few_data_ports_is_said(network):
    network.serve("--data-ports", "9400-9401")
    done = weir("throughput", *network.target(), *BRIEF, "--transport", "udp", "--rate", "1M",
                "--streams", 3, prefix=network.client.prefix)
    assert done.returncode == 3 and "--data-ports" in done.stderr


def test_a_firewall_on_the_data_ports_is_said(network):
    server = network.serve("--data-ports", "9400-9403")
    network.server.rule("input", "meta l4proto udp", "drop")
    network.server.rule("input", f"tcp dport != {server.port}", "drop")
    clients = [network.start("throughput", *BRIEF),
               network.start("throughput", *BRIEF, "--transport", "udp", "--rate", "1M",
                             "--reverse"),
               network.start("latency", *BRIEF, "--transport", "udp")]
    for done in [client.finish() for client in clients]:
        assert done.returncode == 3 and "--data-ports" in done.stderr


@pytest.mark.parametrize("nat", [False, True], ids=["routed", "nat"])
def test_everything_passes_through_one_open_port(over, nat):
    network = over(Design())
    blocked = network.path.open_only(network.service.port)
    if nat:
        network.router.run("nft", "-f", "-", script="""table ip nat { chain out {
            type nat hook postrouting priority srcnat; oifname "to-far" masquerade random; }; }""")
    paced = [*BRIEF, "--rate", "1kpps", "--streams", 2]
    clients = [network.start(command, *paced, "--transport", transport, *options)
               for transport in ("tcp", "udp")
               for command, options in [("throughput", []), ("throughput", ["--bidirectional"]),
                                        ("latency", ["--load", "1M"])]]
    for client in clients:
        assert all(run["metrics"]["received_packets"] == 10 for run in runs_of(client.finish()))
    assert blocked.packets() == 0


def test_a_udp_port_that_is_taken_does_not_stop_the_server(network):
    with network.server.socket(socket.AF_INET, socket.SOCK_DGRAM) as other:
        other.bind(("", 9400))
        network.serve("-p", 9400)
        run = network.run("latency", *BRIEF, "--transport", "udp")
    assert run["metrics"]["received_packets"] == 10


def test_udp_goes_only_to_the_address_that_echoed_the_cookie(server):
    plan = plan_for(server, "--transport", "udp", "--reverse")
    with ExitStack() as stack:
        client = stack.enter_context(HandClient(server))
        client.request(plan)
        offer = client.answer_offer()
        guesser, elsewhere, caller = (
            stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in range(3))
        elsewhere.bind(("127.0.0.2", 0))
        data_port = ("127.0.0.1", offer[1][0])
        guesser.sendto(bytes(16), data_port)
        elsewhere.sendto(cookie_of_lane(offer), data_port)
        caller.sendto(cookie_of_lane(offer), data_port)
        client.expect("Ready")
        client.send("Start")
        caller.settimeout(30)
        assert [len(caller.recv(2000)) for _ in range(10)] == [100] * 10
        for stranger in (guesser, elsewhere):
            with pytest.raises(BlockingIOError):
                stranger.recv(2000, socket.MSG_DONTWAIT)


def test_tcp_goes_only_to_the_connection_that_showed_the_cookie(server):
    plan = plan_for(server, "--reverse")
    with ExitStack() as stack:
        client, guesser, caller, too_late = (stack.enter_context(HandClient(server))
                                             for _ in range(4))
        client.request(plan)
        cookie = cookie_of_lane(client.answer_offer()).hex()
        guesser.send("JoinRun", bytes(16).hex())
        guesser.expect("Failure")
        caller.send("JoinRun", cookie)
        client.expect("Ready")
        too_late.send("JoinRun", cookie)
        too_late.expect("Failure")
        client.send("Heartbeat", [], False)  # As a rank of a fleet does, while others get ready.
        client.send("Start")
        assert len(caller.rest()) >= 1000


def test_a_data_port_takes_only_the_connection_that_showed_the_cookie():
    with Server("--data-ports", "20000-29999") as server, ExitStack() as stack:
        plan = plan_for(server, "--reverse")
        client = stack.enter_context(HandClient(server))
        client.request(plan)
        offer = client.answer_offer()
        silent, guesser, caller = (
            stack.enter_context(socket.create_connection(("127.0.0.1", offer[1][0]), timeout=30))
            for _ in range(3))
        guesser.sendall(bytes(16))
        assert guesser.recv(1) == b""
        caller.sendall(cookie_of_lane(offer))
        client.expect("Ready")
        client.send("Start")
        assert len(stack.enter_context(caller.makefile("rb")).read()) >= 1000
        assert silent.recv(1) == b""


@pytest.mark.parametrize("nonsense, complaint", [
    (b"GET / HTTP/1.1\r\n\r\n", "does not speak"),
    (frame("Proof", ["", ""], version=3), "version 3 of Weir's protocol"),
    (HEADER.pack(b"WEIR", VERSION, 2, 0xFFFFFFFF), "the limit is"),
    (HEADER.pack(b"WEIR", VERSION, 200, 2) + b"[]", "malformed"),
    (HEADER.pack(b"WEIR", VERSION, 2, 5000) + b"[" * 5000, "malformed"),
    (frame("Proof", [1, 2]), "malformed"),
    (frame("Start", []), "out of turn"),
], ids=["http", "version", "length", "type", "nesting", "fields", "order"])
def test_nonsense_is_answered_and_outlived(server, nonsense, complaint):
    idle = resources(server)
    with HandClient(server) as client:
        client.socket.sendall(nonsense)
        assert complaint in client.expect("Failure")[0]
    check_returns_to(server, idle)


def test_a_clients_words_cannot_forge_the_log(server):
    with HandClient(server) as client:
        client.send("Failure", "oops\n\x1b[2Jserved", False)
        log = wait_until(server.stderr, "the server has logged it")
    assert log.count("\n") == 1 and "\x1b" not in log


def test_idle_connections_do_not_lock_clients_out(server):
    idle = resources(server)
    with ExitStack() as stack:
        for _ in range(150):
            stack.enter_context(HandClient(server))
        check_serves(server)
    check_returns_to(server, idle)


@pytest.fixture
def impatient():
    with Server("--max-silence", 5) as running:
        yield running


def test_clients_that_hang_at_any_step_are_dropped(impatient):
    """All at once, since each takes the whole time limit."""
    server = impatient
    idle = resources(server)
    plans = [plan_for(server, "--transport", transport) for transport in ("tcp", "udp", "unix")]
    with ExitStack() as stack:
        stack.enter_context(HandClient(server))
        stack.enter_context(HandClient(server)).socket.sendall(frame("Proof", ["", ""])[:-1])
        stack.enter_context(HandClient(server)).send("Proof", "", "")
        for plan in plans:
            stack.enter_context(HandClient(server)).request(plan)
        running = [
            stack.enter_context(Background(command, *server.target, *LASTING, *options))
            for command, options in [("throughput", []),
                                     ("throughput", ["--reverse"]),
                                     ("throughput", ["--transport", "udp", "--bidirectional"]),
                                     ("throughput", ["--transport", "udp", "--reverse"]),
                                     ("latency", ["--transport", "udp"])]
        ]
        wait_until(lambda: len(threads(server, "weir-send") + threads(server, "weir-receive")) == 6,
                   "every run is set up")
        wait_for_traffic(running[-1])
        for client in running:
            client.signal(signal.SIGSTOP)
        check_returns_to(server, idle)

        for client in running:
            client.signal(signal.SIGCONT)
            done = client.finish()
            assert done.returncode in (1, 3) and "has not answered" in done.stdout + done.stderr


@pytest.mark.parametrize("command, options", [
    ("throughput", ["--transport", "tcp", "--bidirectional"]),
    ("throughput", ["--transport", "udp", "--bidirectional"]),
    ("throughput", ["--transport", "unix", "--streams", 2]),
    ("latency", ["--transport", "udp", "--load", "1M"]),
], ids=str)
def test_a_killed_client_leaves_nothing_behind(server, command, options):
    idle = resources(server)
    with Background(command, *server.target, *LASTING, *options) as client:
        wait_for_traffic(client)
        assert resources(server) > idle
    check_returns_to(server, idle)


def test_clients_in_turn_leave_nothing_behind_and_share_nothing(server):
    idle = resources(server)
    for transport in ("tcp", "udp", "unix") * 3:
        assert not check_serves(server, "--transport", transport)["shared_server"]
    check_returns_to(server, idle)


def test_two_clients_at_once_are_both_served_and_both_told(server):
    with Background("latency", *server.target, *LASTING, "--json") as first:
        wait_for_traffic(first)
        second_run = check_serves(server)
        [first_run] = runs_of(first.interrupt())
    assert first_run["metrics"]["received_packets"] == first_run["metrics"]["sent_packets"] > 0
    for run in (first_run, second_run):
        assert run["shared_server"] and noted(run, "shared the server")


def test_a_port_in_use_is_said(server):
    done = weir("serve", "-p", server.port)
    assert done.returncode == 3 and "--port" in done.stderr
