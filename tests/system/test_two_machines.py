"""Links between two kernels, through the drivers of real NICs. Timings mean nothing there."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from cluster import read
from guest import quoted
from harness import SANITISERS, WEIR, noted, wait_until
from two_machines import TOKEN, TwoMachines, address

pytestmark = [pytest.mark.skipif(os.geteuid() != 0, reason="taps need root"),
              pytest.mark.skipif(bool(SANITISERS), reason="the machines are too small and slow")]

# All fit a stock socket buffer, so that a busy machine adds no loss of its own.
FEW = ["--rate", "200pps", "-n", 20, "--warmup", 0]
UDP = ["--transport", "udp"]


@pytest.fixture(scope="module")
def machines():
    with TwoMachines() as made:
        yield made


@pytest.fixture(scope="module")
def port(machines):
    return machines.serve("--allow", "tcp,udp,xdp")[1]


def counts(run):
    return [run["metrics"][f"{what}_packets"] for what in ("received", "lost", "duplicate")]


def causes(run):
    return {cause: count for cause, count in run["drops"].items() if count}


@pytest.mark.parametrize("nic", ["virtio", "intel"])
def test_sockets_keep_their_books_and_name_the_nic(machines, port, nic):
    for run in machines.runs("throughput", nic, port, *UDP, *FEW, "--bidirectional", "--verify"):
        assert counts(run) == [20, 0, 0] and run["metrics"]["corrupt_bytes"] == 0
        assert [end["device"] for end in run["ports"].values()] == [nic, nic]
        assert all(end["received_packets"] >= 20 for end in run["ports"].values())


def test_clocks_that_differ_by_years_do_not_show_as_delay(machines, port):
    [run] = machines.runs("throughput", "virtio", port, *UDP, *FEW)
    delays = {key: value for key, value in run["metrics"].items() if "one_way" in key}
    assert delays and all(0 <= value < 60e9 for value in delays.values())


def test_offload_is_the_default_and_the_wire_has_single_datagrams(machines, port):
    wire = machines.wiring.rule("prerouting", "udp length 1480", family="bridge")
    [run] = machines.runs("throughput", "intel", port, *UDP, "--rate", "max", "-n", 80,
                          "--warmup", 0, "--verify")
    assert run["parameters"]["offload"] and not noted(run, "not real")
    assert wire.packets() == run["metrics"]["sent_packets"] == 80
    assert sum(counts(run)[:2]) == 80 and run["metrics"]["corrupt_bytes"] == 0


def test_threads_stay_on_the_node_of_the_nic_unless_told(machines, port):
    def cores(nic, *more):
        script = "cat /proc/$!/task/*/status | sed -n 's/^Cpus_allowed_list:.//p' >cores"
        machines.near.once_flowing(nic, f"sleep 0.5; {script}; kill $!", "latency", address(nic, 2),
                                   "-p", port, "--rate", "100pps", "--seconds", 60, *more,
                                   before=TOKEN)
        return set(machines.near.check("cat cores").split())

    assert "1" in cores("virtio")
    assert cores("virtio", "--cpus", "none") == {"0-1"}


@pytest.mark.parametrize("nic, mode", [("virtio", "native"), ("intel", "generic")])
def test_af_xdp_runs_in_the_driver_if_that_can(machines, port, nic, mode):
    for run in machines.runs("throughput", nic, port, "--transport", "xdp", *FEW, "--streams", 2,
                             "--bidirectional", "--verify"):
        assert counts(run) == [20, 0, 0]
        assert run["parameters"]["xdp_mode"] == run["parameters"]["server_xdp_mode"] == mode
        assert noted(run, "generic") == (mode == "generic")


def test_a_jumbo_mtu_sets_the_size(machines, port):
    machines.on_both("ip link set intel mtu 9000")
    machines.await_link("intel")
    [run] = machines.runs("throughput", "intel", port, *UDP, *FEW[:2], "-n", 8, "--warmup", 0)
    assert (run["parameters"]["size"], counts(run)) == (8972, [8, 0, 0])
    assert not noted(run, "fragmented")


def test_coalesced_datagrams_that_overflow_a_socket_are_not_put_down_to_the_network(machines, port):
    [run] = machines.runs("throughput", "virtio", port, *UDP, "--rate", "max", "-s", 64,
                          "-n", 20_000, "--warmup", 0, "--socket-buffer", "8Ki")
    unseen = run["metrics"]["sent_packets"] - run["ports"]["server"]["received_packets"]
    assert causes(run)["socket_buffer"] > 0
    assert causes(run).get("unattributed", 0) <= max(unseen, 0)


def test_frames_that_the_nic_refuses_are_in_its_counter(machines, port):
    machines.on_both("ip link set intel mtu $((end == 1 ? 9000 : 1500))")
    machines.await_link("intel")
    before, = machines.far.count("intel", "rx_errors")
    [run] = machines.runs("throughput", "intel", port, *UDP, *FEW, "-s", 1800)
    after, = machines.far.count("intel", "rx_errors")
    assert causes(run) == {"receiver_interface_errors": 20} and after - before >= 20


def test_a_link_that_goes_down_is_an_outage(machines, port):
    def count():
        return machines.far.count("virtio", "rx_packets")[0]

    first = count()
    with ThreadPoolExecutor() as pool:
        client = pool.submit(machines.runs, "throughput", "virtio", port, *UDP, "--rate", "200pps",
                             "--seconds", 5, "--warmup", 0)
        wait_until(lambda: count() > first + 80, "traffic flows")
        machines.wiring.ip("link set virtio down")
        time.sleep(1.5)
        machines.wiring.ip("link set virtio up")
        [run] = client.result()
    received, lost, _ = counts(run)
    assert lost >= 250 and received + lost == run["metrics"]["sent_packets"]
    assert run["verdict"]["limit"] == "network" and "it was out for" in run["verdict"]["text"]


def test_a_fleet_of_the_two_under_mpirun(machines):
    """In the place of ssh, mpirun leaves its command in a file, and the test takes it across."""
    machines.on_both("""hostname machine$end
        printf '#!/bin/sh\\nshift; echo "$*" >/run/command; exec sleep 600' >agent
        chmod +x agent""")
    options = {"plm_rsh_agent": "/run/agent", "pml": "ob1", "btl": "tcp,self",
               "oob_tcp_if_include": "intel", "btl_tcp_if_include": "intel"}
    job = quoted("mpirun", "--allow-run-as-root", "--bind-to", "none", "--host",
                 f"machine1,{address('intel', 2)}",
                 *(word for option in options.items() for word in ("--mca", *option)),
                 WEIR, "fleet", "--interface", "virtio", *UDP, *FEW, "--out", "/run/fleet.json")
    command = machines.near.check(f"""mkfifo command ended
        ({job} >job.log 2>&1; echo $? >ended) &
        timeout 120 cat command""")
    machines.far.check(f"({command}) >daemon.log 2>&1 &")
    # It is 1 if an emulated machine was too slow to hold the rate.
    assert machines.near.shell("timeout 240 cat ended").stdout in ("0", "1"), (
        machines.near.check("cat job.log"), machines.far.check("cat daemon.log"), command)
    _, pairs = read(machines.near.check("cat fleet.json"))
    assert [run["metrics"]["received_packets"] for run in pairs.values()] == [20, 20]


@pytest.fixture(scope="module")
def rdma(machines):
    """Soft-RoCE on one cable. Gives the arguments for a run."""
    machines.on_both("""load crc32_generic rdma_rxe rdma_ucm
                        rdma link add rxe0 type rxe netdev virtio""")
    return [machines.serve("--allow", "rdma")[1], "--transport", "rdma"]


@pytest.fixture(scope="module")
def iwarp(machines, rdma):
    """Soft-iWARP on another."""
    if machines.near.shell("test -e /run/modules/siw.ko").returncode:
        pytest.skip("this kernel has no Soft-iWARP; give its path in VM_SIW")
    machines.on_both("load siw; rdma link add siw0 type siw netdev intel")
    return rdma


@pytest.mark.parametrize("how", [[], ["--rdma-cm", "--tclass", 104]], ids=str)
def test_soft_roce_from_one_to_the_other(machines, rdma, how):
    wire = machines.wiring.rule("prerouting", "udp dport 4791 ip dscp 26", family="bridge")
    for run in machines.runs("throughput", "virtio", *rdma, *how, "--operation", "send", "-s", 3000,
                             *FEW, "--verify", "--qp", 2, "--bidirectional"):
        assert counts(run) == [20, 0, 0] and run["metrics"]["corrupt_bytes"] == 0
        assert not run["parameters"]["same_port"]
    assert (wire.packets() >= 2 * 20 * 3) == bool(how)


@pytest.mark.parametrize("command, how", [("throughput", ["--operation", "read", "--verify"]),
                                          ("throughput", ["--reverse", "--streams", 2]),
                                          ("latency", [])], ids=str)
def test_iwarp(machines, iwarp, command, how):
    [run] = machines.runs(command, "intel", *iwarp, "--rdma-cm", "-s", 3000, *FEW, *how)
    assert (run["parameters"]["fabric"], run["parameters"]["device"]) == ("iWARP", "siw0")
    assert run["metrics"]["received_packets"] == 20 and not run["metrics"].get("corrupt_bytes")


def refusal(machines, nic, *arguments):
    done = machines.near.weir("throughput", address(nic, 2), "-p", *arguments, *FEW, before=TOKEN)
    assert done.returncode in (2, 3)
    return done.stderr


def test_rdma_cm_needs_an_address_on_the_device(machines, rdma):
    assert "no RDMA device has the address" in refusal(machines, "spare", *rdma, "--rdma-cm")


def test_what_iwarp_cannot_do_is_named(machines, iwarp):
    assert "immediate data" in refusal(machines, "intel", *iwarp, "--rdma-cm", "--verify")
    assert "needs --rdma-cm" in refusal(machines, "intel", *iwarp, "-d", "siw0")
    assert "port 1 of rxe0" in refusal(machines, "virtio", *iwarp, "--rdma-cm", "-d", "siw0")


def test_af_xdp_on_a_bond(machines, port):
    machines.on_both("""load bonding
        ip -batch - <<<"address flush dev virtio
                        link set virtio down
                        link add both type bond mode active-backup
                        link set virtio master both
                        link set both up
                        address add 198.18.0.$end/24 dev both" """)
    machines.await_link("both")
    [run] = machines.runs("throughput", "virtio", port, "--transport", "xdp", *FEW)
    assert counts(run) == [20, 0, 0] and run["parameters"]["device"] == "both"


def test_dpdk_on_vfio_with_huge_pages(machines):
    device = machines.near.check("basename $(realpath /sys/class/net/spare/device/..)").strip()
    machines.on_both(f"""load vfio-pci vfio_iommu_type1
        echo 150 >/proc/sys/vm/nr_hugepages
        cd /sys/bus/pci/devices/{device}; echo vfio-pci >driver_override
        echo {device} >driver/unbind; echo {device} >/sys/bus/pci/drivers_probe""")
    _, port = machines.serve("--allow", "dpdk", "-d", device)
    [run] = machines.runs("throughput", "intel", port, "--transport", "dpdk", "-d", device, *FEW,
                          "--streams", 2, "--verify")
    assert counts(run) == [20, 0, 0] and run["metrics"]["corrupt_bytes"] == 0
    assert (run["parameters"]["driver"], run["parameters"]["huge_pages"]) == ("net_virtio", True)
    assert run["parameters"]["server_receive_queues"] == 2
