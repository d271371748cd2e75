"""What is particular to RDMA, on Soft-RoCE. It shares its boot with test_transports.py."""

import json
import re

import pytest
from guest import MOCKS, SPY, quoted
from harness import WEIR, noted, parse_document, runs_of, weir
from sanitisers import skip_sanitised

LOCAL_WRITE, REMOTE_WRITE, REMOTE_READ, REMOTE_ATOMIC = 1, 2, 4, 8
COUNTED = ["-n", 1024, "--warmup", 0]
MOCK_GPU = f"LD_LIBRARY_PATH={MOCKS} MOCK_CUDA_LOG=cuda"


def data_path_calls(seen):
    """Polls that find nothing only tell how long a program waited, so they are left out."""
    return sum(seen.get(name, 0) for name in ("post_send", "post_recv", "poll"))


def perftest(guest, program, *arguments):
    """What the spy saw at each end."""
    common = quoted(program, "--use_old_post_send", "-F", "-x", 1, *arguments)
    guest.check(f"""
        VERBS_SPY_LOG=far {SPY} taskset 1 {common} -d rxe1 >/dev/null &
        until grep -q ':4853 0*:0000 0A' /proc/net/tcp; do kill -0 $! || exit; sleep 0.05; done
        VERBS_SPY_LOG=near {SPY} taskset 2 {common} -d rxe0 127.0.0.1 && wait $!""")
    return [json.loads(line) for line in guest.check("cat near; echo; cat far").splitlines()]


@pytest.mark.parametrize("operation", ["write", "send", "read"])
@pytest.mark.parametrize("command, test, count", [("throughput", "bw", 1024),
                                                  ("latency", "lat", 200)])
@skip_sanitised("perftest cannot load a library of ThreadSanitizer's", by="thread")
def test_no_more_verbs_calls_than_perftest_and_no_more_access_than_needed(
        guest, operation, command, test, count):
    [run], seen = guest.spied(command, "--operation", operation, "-s", 64, "-n", count,
                              "--warmup", 0)
    assert run["metrics"]["received_packets"] == count
    theirs = perftest(guest, f"ib_{operation}_{test}", "-s", 64, "-n", count)
    print(data_path_calls(seen) / count, sum(map(data_path_calls, theirs)) / count)
    assert data_path_calls(seen) <= sum(map(data_path_calls, theirs))

    posting_ends = 2 if command == "latency" and operation != "read" else 1
    assert seen["requests"] == posting_ends * count and seen["deepest"] <= 128
    assert seen.get("inline", 0) == (0 if operation == "read" else seen["requests"])
    if (command, operation) != ("latency", "read"):
        assert seen["signalled"] <= seen["requests"] / 32
    if command == "throughput":
        assert seen["post_send"] == count / 32

    opened = [(size, access & ~LOCAL_WRITE) for size, access in seen["regions"]
              if access & ~LOCAL_WRITE]
    assert opened == {
        "write": [(4096, REMOTE_WRITE)] if command == "throughput" else [(64, REMOTE_WRITE)] * 2,
        "read": [(65521 + 64, REMOTE_READ)], "send": []}[operation]


def test_a_perftest_users_flags_work_and_no_sample_is_trimmed(guest):
    done = guest.weir("latency", "--transport", "rdma", "-d", "rxe0", "-i", 1, "-x", 1, "-s", 2,
                      "-n", 300, "-t", 1, "-p", 18600, "-H", "-U", "-C", "--out", "result.json")
    assert done.returncode in (0, 1) and "rdma write 2 B on rxe0" in done.stdout, done
    assert len(re.findall(r"^\d+, \d+, [\d.]+$", done.stdout, re.M)) == 600
    [run] = parse_document(guest.check("cat result.json"))["runs"]
    assert run["parameters"].items() >= {
        "operation": "write", "notice": "memory", "queue_depth": 1, "gid_index": 1, "ib_port": 1,
        "fabric": "RoCE v2", "mtu": 4096, "same_port": True}.items()
    assert noted(run, "crossed no cable") and run["metrics"]["lost_packets"] == 0


def test_the_device_and_gid_are_those_of_the_address_in_use(guest):
    [run] = runs_of(guest.weir("latency", *guest.server[:-2], "--bind", "192.0.2.2", "-s", 5000,
                               "--rate", "500pps", "-n", 150, "-t", 4, "--warmup", 0.02, "--json"))
    assert [run["parameters"][key] for key in ("device", "gid_index")] == ["rxe1", 1]
    assert run["metrics"]["received_packets"] == 150
    assert noted(run, "client chose rxe1/1, and not rxe0/1") and not noted(run, "server chose")


@pytest.mark.parametrize("command, flags", [
    ("throughput", ["--operation", "fetch-add", "-q", 2]), ("throughput", ["-A", "CMP_AND_SWAP"]),
    ("latency", ["--operation", "compare-swap"])], ids=str)
def test_each_atomic_finds_what_the_one_before_left(guest, command, flags):
    [run], seen = guest.spied(command, *flags, "-t", 4, "-n", 100, "--warmup", 0, "--verify")
    assert run["metrics"]["received_packets"] == seen["requests"] == 100
    assert run["parameters"]["size"] == 8 and run["metrics"]["corrupt_bytes"] == 0
    assert {access & ~LOCAL_WRITE for _, access in seen["regions"]} == {0, REMOTE_ATOMIC}


def test_both_ends_take_the_service_level_and_the_traffic_class(guest):
    [run], seen = guest.spied("latency", "--sl", 3, "--tclass", 106, "--pkey_index", 0, "-n", 10)
    assert seen["sl 3, class 106"] == 2 and run["name"].endswith("/sl:3/tclass:106")
    assert run["parameters"]["pkey_index"] == 0


def test_one_sided_runs_leave_out_what_nobody_saw(guest):
    [run], seen = guest.spied("throughput", "-q", 3, "-t", 8, "--seconds", 0.2, "-s", 9000)
    assert run["metrics"]["sent_bytes"] == run["metrics"]["received_bytes"] > 0
    for key in "duplicate_packets", "reordered_packets", "jitter_ns", "receiver_cpu_percent":
        assert key not in run["metrics"] and "one-sided" in run["absent"][key]
    assert (seen["pairs"], seen["deepest"]) == (3, 8) and "post_recv" not in seen


def test_all_sizes_run_until_one_is_over_the_limit_on_locked_memory(guest):
    done = guest.weir("throughput", "--transport", "rdma", "-a", "-n", 2, "--warmup", 0, "--json",
                      before="ulimit -l 160; setpriv --bounding-set -ipc_lock")
    *runs, last = parse_document(done.stdout)["runs"]
    assert [run["metrics"]["received_bytes"] for run in runs] == [4 << n for n in range(len(runs))]
    assert len(runs) > 12 and done.returncode == 3 and last["status"] == "failed"
    assert noted(last, "the limit on locked memory is 160 KiB: raise it with ulimit -l")


@pytest.mark.parametrize("command, operation", [("throughput", "write"), ("latency", "write"),
                                                ("latency", "send")])
def test_a_cut_cable_ends_the_run_with_its_completion_errors(guest, command, operation):
    done = guest.during("tc qdisc add dev veth0 root netem loss 100%", command, *guest.server,
                        "--operation", operation, "-s", 64, "--seconds", 50, "--warmup", 0,
                        "--json")
    guest.check("tc qdisc del dev veth0 root")
    [run] = runs_of(done)
    assert run["status"] == "invalid" and noted(run, "retry counter exceeded")
    drops, lost = run["drops"], run["metrics"]["lost_packets"]
    assert drops["retry_exceeded"] == 1 and drops["flushed"] == lost - 1
    assert drops["completer_retry_err"] > 0 and drops["unattributed"] == 0


@pytest.mark.parametrize("received", ["rx_bytes", "rx_errors"])
def test_traffic_that_the_port_did_not_count_is_invalid(guest, received):
    """Soft-RoCE has no counters of data, so an interface's stand in for them."""
    folder, source = "/sys/class/infiniband/rxe0/ports/1", "/sys/class/net/veth0/statistics"
    guest.check(f"""mount -t tmpfs counters {folder}; mkdir {folder}/counters; cd {folder}/counters
        ln -s {source}/{received} port_rcv_data; ln -s {source}/rx_packets port_rcv_packets
        ln -s {source}/tx_errors port_xmit_data; ln -s {source}/tx_packets port_xmit_packets""")
    try:
        [run] = guest.runs("throughput", "--operation", "read", "-s", 1000, "-n", 50, "--warmup", 0)
    finally:
        guest.check(f"umount {folder}")
    assert noted(run, "bypassed the client's port rxe0/1") == (received == "rx_errors")
    assert run["ports"]["client"]["received_packets"] >= 50


@pytest.mark.parametrize("command, operation, fault", [
    ("throughput", "send", ""), ("throughput", "read", ""), ("latency", "write", ""),
    ("throughput", "write", "peer")])
def test_gpu_memory_is_registered_and_never_copied_through_the_host(
        guest, command, operation, fault):
    verify = [] if command == "latency" else ["--verify"]
    [run], seen = guest.spied(command, "--operation", operation, "--memory", "cuda", "-s", 100,
                              "-n", 300, "--warmup", 0, *verify,
                              before=f"{MOCK_GPU} MOCK_CUDA_FAULT={fault}")
    assert run["metrics"]["received_packets"] == 300 and not run["metrics"].get("corrupt_bytes")
    path = "peer memory" if fault else "dma-buf"
    assert run["parameters"]["gpu_path"] == run["parameters"]["server_gpu_path"] == path
    assert "inline" not in seen and run["parameters"]["notice"] != "memory"
    assert set(json.loads(guest.check("cat cuda")).values()) == {0}


@pytest.mark.parametrize("operation, size", [("write", 300), ("send", 300), ("read", 300),
                                             ("fetch-add", 8)])
def test_verify_finds_changed_bytes(guest, operation, size):
    [run], _ = guest.spied("throughput", "--operation", operation, "-s", size, "-n", 100, "-t", 4,
                           "-q", 2, "--warmup", 0, "--verify", before="VERBS_SPY_SHIFT=1")
    assert run["status"] == "invalid" and run["metrics"]["corrupt_bytes"] > 85 * size


@pytest.mark.parametrize("transport", ["rdma", "tcp"])
def test_huge_pages_are_used_or_their_lack_is_named(guest, transport):
    arguments = ["throughput", "--transport", transport, "--memory", "huge", "-s", 4096, "-n", 20,
                 "--warmup", 0, "--json"]
    done = guest.weir(*arguments, before="echo 0 >/proc/sys/vm/nr_hugepages;")
    assert done.returncode == 3 and "vm.nr_hugepages" in done.stderr
    [run] = runs_of(guest.weir(*arguments, before="echo 2 >/proc/sys/vm/nr_hugepages;"))
    assert run["metrics"]["received_packets"] == 20 and run["parameters"]["memory"] == "huge"


def test_a_sweep_and_its_report_and_a_search(guest, tmp_path):
    guest.check("echo " + quoted("""
        [search]
        command = "capacity"
        transport = "rdma"
        operation = "send"
        size = 512
        rate = "200pps"
        seconds = 0.1
        repeats = 1""") + " >plan.toml")
    done = guest.weir("sweep", "plan.toml", "--dir", "sweep", "--json")
    assert done.returncode in (0, 1), done
    (tmp_path / "sweep.json").write_text(done.stdout)
    [run] = parse_document(done.stdout)["runs"]
    assert run["parameters"]["operation"] == "send"
    assert run["trials"] and all(trial["lost_packets"] == 0 for trial in run["trials"])
    assert weir("report", tmp_path / "sweep.json", "--out", tmp_path / "r.md").returncode == 0
    assert re.search(r"rdma, .*send", (tmp_path / "r.md").read_text())


@pytest.mark.parametrize("arguments, status, complaint", [
    (["-d", "mlx5_0"], 2, "but rxe0, rxe1"),
    (["-d", "rxe0", "-x", 7], 3, "has no GID 7, but 0, 1"),
    (["-d", "rxe0", "--pkey-index", 70], 3, "no partition at --pkey-index 70"),
    (["-s", "16Mi"], 2, "at most 8 MiB"),
    (["--operation", "send", "-t", 16384], 2, "--tx-depth of at most 8191"),
    (["-s", 60000, "-I", 60000], 3, "--inline-size"),
], ids=str)
def test_what_the_device_lacks_is_named(guest, arguments, status, complaint):
    done = guest.weir("throughput", "--transport", "rdma", "-n", 1, *arguments)
    assert done.returncode == status and complaint in done.stderr


def test_a_device_that_is_closed_to_the_user_is_named(guest):
    guest.check("chmod 0 /dev/infiniband/uverbs0")
    done = guest.weir("latency", "--transport", "rdma", "-d", "rxe0",
                      before="setpriv --bounding-set -dac_override")
    guest.check("chmod 666 /dev/infiniband/uverbs0")
    assert done.returncode == 3 and "uverbs0 for rxe0: Permission denied" in done.stderr


def test_a_sweeps_summary_has_the_packet_rate_and_loss_of_writes(guest):
    guest.check("echo " + quoted("""
        [writes]
        command = "throughput"
        transport = "rdma"
        size = 64
        count = 1
        warmup = 0""") + " >writes.toml")
    done = guest.weir("sweep", "writes.toml", "--dir", "writes")
    assert re.search(r"Packets +Lost .*\n.*pps +0%", done.stdout), done


def test_udp_goes_on_where_an_older_kernel_refuses_offload(guest):
    """It is here for the machine's Linux 6.1, which needs the device to compute checksums."""
    [run] = runs_of(guest.shell(f"""
        export WEIR_TOKEN=correct-horse-battery-staple; mkfifo plain_up
        unshare --net {quoted(WEIR, "serve", "--bind", "0.0.0.0")} 1<>plain_up 2>/dev/null &
        trap "kill $!" EXIT; read -rt 60 <plain_up
        ip link add plain type veth peer name far netns $!
        ip -batch - <<< $'address add 198.18.0.1/24 dev plain\\nlink set plain up'
        nsenter -n -t $! ip -batch - <<< $'address add 198.18.0.2/24 dev far\\nlink set far up'
        ethtool --offload plain tx off >/dev/null
        {quoted(WEIR)} throughput 198.18.0.2 --transport udp --offload --rate max --size 100 \\
          -n 100 --warmup 0 --verify --json"""))
    assert noted(run, "refused segmentation offload")
    assert run["metrics"]["received_packets"] == 100


@pytest.mark.parametrize("arguments, complaint", [
    (["throughput", "-t", 4], "not for tcp"),
    (["throughput", "-x", 1], "--transport rdma"),
    (["throughput", "--transport", "rdma", "--operation", "atomic"], "write, send, read"),
    (["throughput", "--transport", "rdma", "-t", 0], "--tx-depth must be"),
    (["throughput", "--transport", "rdma", "-t", 4, "--batch", 5], "--batch must be"),
    (["throughput", "--transport", "rdma", "-s", "8Mi", "-q", 64], "the buffers would take"),
    (["throughput", "--transport", "rdma", "--socket-buffer", "1M"], "no --socket-buffer"),
    (["latency", "--transport", "rdma", "-q", 2], "one queue pair"),
    (["latency", "--transport", "rdma", "--operation", "fetch-add", "-s", 64], "--size of 8 B"),
    (["latency", "--transport", "rdma", "--sl", 16], "--sl must be"),
    (["latency", "--tclass", 1], "not for tcp"),
    (["latency", "-a", "-s", 8], "--size"),
], ids=str)
def test_bad_options_are_refused_without_a_device(arguments, complaint):
    done = weir(*arguments)
    assert done.returncode == 2 and complaint in done.stderr
