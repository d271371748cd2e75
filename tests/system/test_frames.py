"""What is particular to DPDK and AF_XDP. test_transports.py has what all transports share."""

import json
import os
import signal
import socket
import struct
import subprocess

import pytest
from harness import Background, Server, measure, runs_of, wait_until, weir
from hosts import add_host, tool
from network import Network

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="XDP and packet sockets need root")

BRIEF = ["--rate", "20kpps", "-n", 200, "--warmup", 0]
ENDLESS = ["--rate", "10kpps", "--seconds", 60, "--warmup", 0]


def device(driver, interface, queues=1):
    if driver == "xdp":
        return interface
    count = "qpairs" if driver == "af_packet" else "queue_count"
    return f"net_{driver}_{interface},iface={interface},{count}={queues}"


def serve(network, driver, *more, queues=1):
    """Starts a server, and returns the client's matching arguments."""
    transport = "xdp" if driver == "xdp" else "dpdk"
    network.serve("--allow", transport, "-d", device(driver, "far", queues), *more)
    return ["--transport", transport, "-d", device(driver, "near", queues)]


@pytest.fixture
def hosts(tmp_path):
    with Network(tmp_path) as made:
        yield made


@pytest.fixture
def routed(tmp_path):
    with Network(tmp_path, routed=True) as made:
        yield made


def link_of(host, interface):
    return json.loads(host.run("ip", "-j", "-s", "link", "show", interface))[0]


def refusal(network, *arguments):
    return weir("throughput", *network.target(), *BRIEF, *arguments, prefix=network.client.prefix)


def start_and_await(network, *arguments):
    """A run, once its messages flow."""
    sent = link_of(network.client, "near")["stats64"]["tx"]["packets"]
    client = network.start("throughput", *arguments)
    wait_until(lambda: client.process.poll() is not None
               or link_of(network.client, "near")["stats64"]["tx"]["packets"] > sent + 200,
               "frames flow")
    assert client.process.poll() is None, client.stderr()
    return client


def counts(run):
    return [run["metrics"][f"{what}_packets"] for what in ("received", "lost", "duplicate")]


@pytest.mark.parametrize("ipv6, size, verify", [(False, 16, []), (False, 1472, []),
                                                (True, 333, []), (False, 101, ["--verify"])])
def test_the_kernels_own_udp_accepts_every_frame(routed, ipv6, size, verify):
    """The router copies the frames to an address of its own, where a plain socket reads them."""
    arguments = serve(routed, "xdp", "--data-ports", "9400-9400")
    router = routed.router
    address = routed.server.ipv6 if ipv6 else routed.server.ipv4
    router.ip("link add tap0 type veth peer name tap1",
              "link set tap1 address 02:77:00:00:00:02 up", "link set tap0 up")
    judge = add_host(routed, routed.client)
    router.ip(f"link set tap1 netns {judge._holder.pid}")
    judge.ip("link set tap1 up", f"address add {address}/{64 if ipv6 else 15} dev tap1 nodad")
    router.interface = "to-near"
    router.rule("ingress", "udp dport 9400", "dup to tap0")
    with judge.socket(socket.AF_INET6 if ipv6 else socket.AF_INET, socket.SOCK_DGRAM) as reader:
        reader.bind((address, 9400))
        run = routed.run("throughput", *arguments, "--rate", "20kpps", "-n", 50, "--warmup", 0,
                         "--size", size, *verify, ipv6=ipv6)
        reader.settimeout(5)
        cookie = reader.recv(2000)
        numbers = []
        while len(numbers) < 50:
            if (datagram := reader.recv(2000)) != cookie:
                assert len(datagram) == size
                numbers.append(struct.unpack_from("<Q", datagram, 8)[0])
    assert sorted(numbers) == list(range(50))
    assert counts(run) == [50, 0, 0]


@pytest.mark.parametrize("driver, ipv6", [("xdp", False), ("xdp", True), ("af_packet", False)])
def test_frames_go_to_a_router_that_the_kernel_has_yet_to_find(routed, driver, ipv6):
    arguments = serve(routed, driver)
    # The control connection takes another address of the router, so it finds nothing for the data.
    own, router = (("fd00:77::9", "fd00:77::8") if ipv6 else ("198.18.0.9", "198.18.0.8"))
    prefix, family = ("112 dev {} nodad", "-6") if ipv6 else ("24 dev {}", "-4")
    routed.router.ip(f"address add {router}/{prefix.format('to-near')}")
    routed.client.ip(f"address add {own}/{prefix.format('near')}",
                     f"route add default via {router} table 9")
    routed.client.run("ip", family, "rule", "add", "from", own, "table", 9)
    if ipv6:
        routed.client.ip(f"route add {routed.server.ipv6} via fd00:77::2 src {routed.client.ipv6}")
        routed.router.ip("address add fe80::1/64 dev to-near nodad")
    runs = routed.runs("throughput", *arguments, *BRIEF, "--data-address", own, "--bidirectional",
                       ipv6=ipv6)
    assert [counts(run) for run in runs] == [[200, 0, 0]] * 2


@pytest.mark.parametrize("ipv6", [False, True])
def test_a_port_without_a_kernel_finds_its_router_and_is_found(routed, ipv6):
    near, router, far = (("fd00:77::9", "fd00:77::2", "fd00:77::1:9") if ipv6 else
                         ("198.18.0.9", "198.18.0.2", "198.18.1.9"))
    routed.router.ip("address add fe80::1/64 dev to-near nodad",
                     "address add fe80::1/64 dev to-far nodad")
    arguments = serve(routed, "af_packet", "--data-address", far)
    run = routed.run("latency", *arguments, "-n", 20, "--warmup", 0, "--data-address", near,
                     "--gateway", router, ipv6=ipv6)
    assert counts(run) == [20, 0, 0]


@pytest.mark.parametrize("driver, queues, streams", [("xdp", 1, 3), ("xdp", 4, 2),
                                                     ("af_packet", 2, 3)])
def test_streams_keep_their_books_on_any_number_of_queues(hosts, driver, queues, streams):
    hosts.client.ip("link delete near")
    hosts.client.join(hosts.server, names=("near", "far"), subnet=0, queues=queues)
    arguments = serve(hosts, driver, queues=queues)
    for run in hosts.runs("throughput", *arguments, "--rate", "5kpps", "-n", 60 * streams,
                          "--warmup", 0, "--streams", streams, "--bidirectional", "--verify"):
        assert run["parameters"]["receive_queues"] == queues
        assert [counts(stream) for stream in run["streams"]] == [[60, 0, 0]] * streams
        assert (run["metrics"]["reordered_packets"], run["metrics"]["corrupt_bytes"]) == (0, 0)


def test_a_jumbo_mtu_leaves_af_xdp_in_the_driver_for_usual_frames(hosts):
    hosts.client.ip("link set near mtu 9000")
    hosts.server.ip("link set far mtu 9000")
    run = hosts.run("throughput", *serve(hosts, "xdp"), *BRIEF, "--verify")
    assert (run["parameters"]["xdp_mode"], counts(run)) == ("native", [200, 0, 0])


def test_the_kernel_keeps_all_that_is_not_weirs(hosts):
    start_and_await(hosts, *serve(hosts, "xdp"), *ENDLESS)
    hosts.client.ip("neighbour flush dev near nud all")
    with (hosts.server.socket(socket.AF_INET, socket.SOCK_DGRAM) as far,
          hosts.client.socket(socket.AF_INET, socket.SOCK_DGRAM) as near):
        far.bind((hosts.server.ipv4, 0))
        far.settimeout(5)
        for message in b"short", b"in fragments" * 400:
            near.sendto(message, far.getsockname())
            assert far.recv(9000) == message
    assert hosts.run("latency", "-n", 3, "--warmup", 0)["metrics"]["received_packets"] == 3


def test_a_program_that_is_there_stays_and_weirs_own_dies_with_it(hosts):
    arguments = serve(hosts, "xdp")
    first = start_and_await(hosts, *arguments, *ENDLESS)
    program = link_of(hosts.server, "far")["xdp"]["prog"]["id"]
    second = refusal(hosts, *arguments)
    assert second.returncode == 3 and "far has an XDP program already" in second.stderr
    assert link_of(hosts.server, "far")["xdp"]["prog"]["id"] == program
    for process in first, hosts.service:
        process.signal(signal.SIGKILL)
        process.finish()
    wait_until(lambda: "xdp" not in link_of(hosts.client, "near") | link_of(hosts.server, "far"),
               "both programs have gone", timeout=5)


def add_cable(network):
    """A second pair, with no addresses, beside the one that the control connection takes."""
    network.client.ip(f"link add left type veth peer right netns {network.server._holder.pid}",
                      "link set left addrgenmode none", "link set left up")
    network.server.ip("link set right addrgenmode none", "link set right up")


def test_dpdks_af_xdp_serves_one_run_after_another(hosts):
    add_cable(hosts)
    hosts.serve("--allow", "dpdk", "-d", device("af_xdp", "right"))
    for _ in range(3):
        [run] = hosts.runs("throughput", "--transport", "dpdk", "-d", device("af_xdp", "left"),
                           *BRIEF, "--size", 64)
        assert run["metrics"]["received_packets"] == 200


@pytest.mark.parametrize("driver", ["xdp", "af_xdp", "af_packet"])
def test_a_stalled_receiver_loses_what_the_counters_say_or_the_ledger_finds(hosts, driver):
    transport = "xdp" if driver == "xdp" else "dpdk"
    add_cable(hosts)
    hosts.serve("--allow", transport, "-d", device(driver, "right"))
    client = hosts.start("throughput", "--transport", transport, "-d", device(driver, "left"),
                         "--rate", "40kpps", "--seconds", 60, "--warmup", 0, "--size", 64)

    def sent():
        assert client.process.poll() is None, client.stderr()
        stats = link_of(hosts.client, "left")["stats64"]["tx"]
        return stats["packets"] + stats["dropped"]

    wait_until(lambda: sent() > 100, "frames flow")
    hosts.service.signal(signal.SIGSTOP)
    stopped_at = sent()
    wait_until(lambda: sent() > stopped_at + 12000, "every buffer is full")
    hosts.service.signal(signal.SIGCONT)
    [run] = runs_of(client.interrupt())
    lost = run["metrics"]["lost_packets"]
    assert lost > 3000 and sum(run["drops"].values()) == lost
    cause = {"xdp": "no_buffer", "af_xdp": "missed", "af_packet": "unattributed"}[driver]
    assert run["drops"][cause] == lost, run["drops"]
    assert "xdp" not in link_of(hosts.client, "left")


def test_dpdks_xdp_driver_is_kept_off_the_kernels_interface_and_cleaned_up_after(hosts):
    done = weir("serve", "--allow", "dpdk", "-d", device("af_xdp", "far"),
                prefix=hosts.server.prefix)
    assert done.returncode == 2 and "would take every packet from far" in done.stderr
    add_cable(hosts)
    hosts.serve("--allow", "dpdk", "-d", device("af_xdp", "right"))
    hosts.start("throughput", "--transport", "dpdk", "-d", device("af_xdp", "left"), *ENDLESS)
    wait_until(lambda: "xdp" in link_of(hosts.server, "right"), "the driver has attached")
    hosts.service.signal(signal.SIGKILL)
    wait_until(lambda: "xdp" not in link_of(hosts.server, "right"), "it has gone", timeout=5)


@pytest.mark.parametrize("driver", ["xdp", "af_packet"])
def test_two_cabled_ports_of_one_host(hosts, driver):
    host = hosts.client
    host.ip("link add left type veth peer right", "link set left up promisc on",
            "link set right up")
    [run] = measure("throughput", "--transport", "xdp" if driver == "xdp" else "dpdk", *BRIEF,
                    "-d", device(driver, "left"), "--server-device", device(driver, "right"),
                    "--frame-size", 64, prefix=host.prefix)
    assert counts(run) == [200, 0, 0]
    assert "PROMISC" in link_of(host, "left")["flags"]
    assert link_of(host, "right")["stats64"]["rx"]["packets"] >= 200


def test_ports_that_are_not_joined_are_an_error(hosts):
    add_cable(hosts)
    hosts.serve("--allow", "xdp", "-d", "right")
    done = refusal(hosts, "--transport", "xdp")
    assert done.returncode == 3 and "are the two devices joined?" in done.stderr


def test_the_first_interrupt_ends_the_wait_for_a_link(hosts):
    xdp = serve(hosts, "xdp")[:2]
    hosts.client.ip("link add loose type veth peer name other", "link set loose up",
                    "address add 198.19.0.1/24 dev loose")
    with Background("throughput", *hosts.target(), *xdp, *BRIEF, "-d", "loose",
                    prefix=hosts.client.prefix) as client:
        wait_until(lambda: "xdp" in link_of(hosts.client, "loose") or client.stderr(),
                   "it has opened the port")
        done = client.interrupt()
    assert done.returncode == 3 and "interrupted" in done.stderr, done.stderr


@pytest.mark.parametrize("arguments, complaint", [
    (["--allow", "xdp", "-d", "nothing0"], 'no interface "nothing0"'),
    (["--allow", "xdp", "-d", "lo"], "no Ethernet interface"),
    (["--allow", "dpdk", "-d", "net_nothing"], 'cannot open "net_nothing"'),
    (["--allow", "rdma", "-d", "nothing0"], "no RDMA device"),
    (["-d", "nothing0"], "need --allow"),
], ids=str)
def test_a_server_with_a_wrong_device_does_not_start(arguments, complaint):
    done = weir("serve", "-p", 0, *arguments)
    assert done.returncode in (2, 3) and complaint in done.stderr and done.stdout == ""


def test_a_memif_whose_ends_share_a_core_is_limited_by_that():
    [run] = measure("throughput", "--transport", "dpdk", "--frame-size", 64, "--seconds", 0.1,
                    prefix=["taskset", "--cpu-list", str(max(os.sched_getaffinity(0)))])
    assert run["verdict"]["limit"] == "cores"


def test_a_search_starts_dpdk_once_for_all_its_trials():
    [run] = measure("capacity", "--transport", "dpdk", "--frame-size", 64, "--rate", "50kpps",
                    "--seconds", 0.1, "--eal", "--no-huge -m 128")
    assert len(run["trials"]) > 1 and run["parameters"]["driver"] == "net_memif"
    assert all(trial["lost_packets"] == 0 for trial in run["trials"])


def test_a_sweep_of_sizes_is_one_line_and_says_that_it_ran_in_memory(tmp_path):
    (tmp_path / "plan.toml").write_text(
        '[sizes]\ncommand = "throughput"\ntransport = "dpdk"\nframe-size = [64, 512, 1518]\n'
        'count = 1000\nwarmup = 0\n')
    runs = runs_of(weir("sweep", tmp_path / "plan.toml", "--dir", tmp_path / "out", "--json"))
    assert {run["parameters"]["device"] for run in runs} == {"memif"}
    assert "Throughput against size</h3><p>dpdk" in (tmp_path / "out/report.html").read_text()
    text = (tmp_path / "out/report.md").read_text()
    assert "on memif" in text and "back pressure" not in text


def test_a_server_keeps_the_port_that_eal_made_for_client_after_client(tmp_path):
    memif = f"net_memif0,socket={tmp_path}/memif,role="
    with Server("--allow", "dpdk", "--eal", f"--no-huge --vdev {memif}server") as server:
        client = ["throughput", *server.target, "--transport", "dpdk", "-d", memif + "client"]
        with Background(*client, "--seconds", 60) as doomed:
            wait_until(lambda: "weir-send" in subprocess.check_output(
                ["ps", "-L", "-o", "comm", "-p", str(doomed.pid)], text=True), "it runs")
        wait_until(lambda: "dropped" in server.stderr(), "the server has noticed")
        [run] = measure(*client, "-n", 10000, "--streams", 2, "--warmup", 0)
        assert counts(run) == [10000, 0, 0]


@pytest.mark.parametrize("arguments, status, words", [
    (["dpdk", "--eal", "--no-such-option"], 2, "check --eal"),
    (["dpdk", "--eal", "--help"], 2, "dpdk-testpmd --help"),
    (["dpdk", "--eal", "-n 4 -- --txpkts=64"], 2, "before testpmd's"),
    (["dpdk", "--eal", "-n 4 0000:ff:1f.6"], 2, '"0000:ff:1f.6" is no option'),
    (["dpdk", "-d", "net_nothing0", "--server-device", "net_nothing1"], 3, "cannot open"),
    (["dpdk", "-d", "ff:1f.6", "--server-device", "ff:1f.7", "--eal", "--no-huge"], 3,
     "never unbinds"),
    (["dpdk", "--data-address", "nowhere"], 2, "takes an IP address"),
    (["xdp"], 2, "needs a HOST"),
    (["xdp", "-d", "near"], 2, "both --device and --server-device"),
    (["xdp", "-d", "near", "--server-device", "nowhere"], 2, 'no interface "nowhere"'),
    (["xdp", "-d", "lo", "--server-device", "near", "--size", 1473], 2, "at most --size 1472"),
    (["udp", "--gateway", "198.18.0.2"], 2, "need --transport dpdk or xdp"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_what_cannot_work_is_named(hosts, arguments, status, words):
    done = weir("throughput", "--transport", *arguments, *BRIEF, prefix=hosts.client.prefix)
    assert (done.returncode, words in done.stderr) == (status, True), done.stderr
    assert done.stdout == "" and "the server says" not in done.stderr


def test_a_want_of_privilege_is_named(hosts):
    serve(hosts, "xdp")
    powerless = [tool("setpriv"), "--bounding-set=-all", "--inh-caps=-all"]
    done = weir("throughput", *hosts.target(), "--transport", "xdp", *BRIEF,
                prefix=[*hosts.client.prefix, *powerless])
    assert done.returncode == 3 and "needs root, or CAP_BPF" in done.stderr
