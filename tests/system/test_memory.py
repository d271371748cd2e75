"""--memory on sockets. The GPU is tests/mocks/libcuda.cpp; test_rdma.py has RDMA's part."""

import json
import os
import re
from pathlib import Path

import pytest
from harness import BUILD, Server, measure, weir

MOCK = {**os.environ, "LD_LIBRARY_PATH": str(BUILD / "tests" / "mocks")}
BRIEF = ["-s", 1000, "-n", 100, "--warmup", 0, "--rate", "20kpps"]


def on_mock_gpu(folder, *arguments, fault=""):
    """The run, and the driver's counts."""
    log = folder / "cuda.json"
    [run] = measure(*arguments, env={**MOCK, "MOCK_CUDA_LOG": log, "MOCK_CUDA_FAULT": fault})
    return run, json.loads(log.read_text())


@pytest.mark.parametrize("transport", ["tcp", "udp", "unix", "dpdk"])
@pytest.mark.parametrize("command, crossings", [("throughput", 1), ("latency", 2)])
def test_every_byte_leaves_a_gpu_and_reaches_one_through_pinned_memory(
        tmp_path, transport, command, crossings):
    run, driver = on_mock_gpu(tmp_path, command, *BRIEF, "--transport", transport,
                              "--memory", "CUDA", "--gpu", 1)
    assert run["metrics"]["received_packets"] == 100 and "/memory:cuda" in run["name"]
    for end in "", "server_":
        assert [run["parameters"][end + key] for key in ("memory", "gpu", "gpu_path")] == [
            "cuda", "Mock GPU 1", "pinned copy"]
    opening = 8 if command == "throughput" and transport in ("tcp", "unix") else 0
    assert driver == {"pinned_bytes_in": crossings * 100_000 + opening,
                      "pinned_bytes_out": crossings * 100_000, "leaks": 0}


@pytest.mark.parametrize("transport", ["tcp", "udp"])
@pytest.mark.parametrize("fault", ["", "corrupt"])
def test_verify_checks_what_the_gpu_holds(tmp_path, transport, fault):
    run, _ = on_mock_gpu(tmp_path, "throughput", *BRIEF, "--transport", transport, "--verify",
                         "--memory", "cuda", fault=fault)
    assert (run["metrics"]["corrupt_bytes"] > 0) == bool(fault)


def test_one_end_alone_may_use_a_gpu(tmp_path):
    run, driver = on_mock_gpu(tmp_path, "throughput", *BRIEF, "--server-memory", "cuda",
                              "--transport", "udp")
    assert "gpu" not in run["parameters"] and "/memory:host-cuda" in run["name"]
    assert (driver["pinned_bytes_out"], driver["pinned_bytes_in"]) == (0, 100_000)
    assert "cuda memory at the server by pinned copy" in weir(
        "latency", "-n", 1, "--server-memory", "cuda", env=MOCK).stdout


@pytest.mark.parametrize("asked", [["--memory", "huge"], ["--server-memory", "cuda"],
                                   ["--transport", "rdma"]], ids=str)
def test_a_server_loads_nothing_that_its_operator_did_not_allow(asked):
    with Server(env=MOCK) as server:
        done = weir("throughput", *server.target, *BRIEF, *asked)
        assert done.returncode == 2 and f"weir serve --allow {asked[1]}" in done.stderr
        mapped = Path(f"/proc/{server.pid}/maps").read_text()
        assert not re.search(r"libcuda|verbs|rdma\.so", mapped)


def test_a_server_that_allows_a_gpu_uses_its_own():
    with Server("--allow", "Huge,cuda", "--gpu", 1, env=MOCK) as server:
        [run] = measure("throughput", *server.target, *BRIEF, "--memory", "cuda", env=MOCK)
    assert [run["parameters"][key] for key in ("gpu", "server_gpu")] == ["Mock GPU 0", "Mock GPU 1"]


@pytest.mark.parametrize("arguments, status, complaint", [
    (["throughput", "--memory", "gpu"], 2, "host, huge, cuda"),
    (["throughput", "--memory", "cuda", "--discard"], 2, "--discard"),
    (["throughput", "--gpu", 1], 2, "--memory cuda"),
    (["throughput", "--memory", "cuda", "--gpu", 7], 3, "invalid device ordinal"),
    (["serve", "-p", 0, "--allow", "../rdma"], 2, "--allow takes"),
], ids=str)
def test_refusals_name_their_cause(arguments, status, complaint):
    done = weir(*arguments, env=MOCK)
    assert done.returncode == status and complaint in done.stderr
