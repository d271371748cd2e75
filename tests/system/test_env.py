"""`weir env` and the environment in results, checked against other tools on the live kernel."""

import json
import os
import re
import resource
import socket
from pathlib import Path

import pytest
from harness import measure, parse_document, runs_of, weir
from network import TOKEN
from processes import as_ordinary_user


def document_of(*arguments, **options):
    done = weir(*arguments, "--json", **options)
    assert done.returncode in (0, 1), done.stderr
    return parse_document(done.stdout)


def capture(*arguments, **options):
    return document_of("env", *arguments, **options)["environment"]


def interfaces_of(environment):
    return {nic["name"]: nic for nic in environment["network"]["interfaces"]}


def link_result(network, *arguments):
    return document_of("latency", *network.target(), "-n", 10, "--warmup", 0, *arguments,
                       prefix=network.client.prefix)


def test_agrees_with_the_system():
    document = document_of("env")
    here = document["environment"]
    assert document["runs"] == []
    assert here["host_name"] == socket.gethostname()
    assert here["kernel"]["release"] == os.uname().release
    assert here["cpu"]["online"] == os.cpu_count()
    assert here["cpu"]["allowed_count"] == len(os.sched_getaffinity(0))
    assert here["limits"]["open_files"] == resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    assert f"weir {here['weir']['version']}\n" == weir("--version").stdout
    congestion = Path("/proc/sys/net/ipv4/tcp_congestion_control").read_text().strip()
    assert here["network"]["sysctls"]["net.ipv4.tcp_congestion_control"] == congestion


def test_prints_a_summary_and_saves_the_document(tmp_path):
    done = weir("env", "--out", tmp_path / "here.json")
    assert done.returncode == 0
    assert re.search(rf"^Kernel +{re.escape(os.uname().release)}$", done.stdout, re.MULTILINE)
    for advice in parse_document((tmp_path / "here.json").read_text())["environment"]["advice"]:
        assert advice["fix"] in done.stdout
    refused = weir("env", "--out", tmp_path / "no" / "folder.json")
    assert (refused.returncode, refused.stdout) == (2, "")


def test_sees_its_own_network_namespace_as_ethtool_does(network):
    host = network.client
    host.ip("link set near mtu 4000")
    host.run("ethtool", "-K", "near", "tso", "off", "gro", "on")
    nics = interfaces_of(capture(prefix=host.prefix))
    assert set(nics) == {link["ifname"] for link in json.loads(host.run("ip", "-j", "link"))}
    near = nics["near"]
    assert (near["driver"], near["mtu"], near["up"]) == ("veth", 4000, True)
    [listed] = json.loads(host.run("ip", "-j", "address", "show", "near"))
    assert near["addresses"] == [f"{a['local']}/{a['prefixlen']}" for a in listed["addr_info"]]
    assert len(near["addresses"]) == 2
    assert near["mac_address"] == "02:77:00:00:00:01"
    megabits = re.search(r"Speed: (\d+)Mb/s", host.run("ethtool", "near"))[1]
    assert near["speed_bits_per_second"] == int(megabits) * 10**6
    assert near["offloads"]["rx-gro"] and not near["offloads"]["tx-tcp-segmentation"]
    shown = dict(re.findall(r"(\S+): (on|off)", host.run("ethtool", "-k", "near")))
    shared = shown.keys() & near["offloads"].keys()
    assert len(shared) > 10
    assert all(near["offloads"][name] == (shown[name] == "on") for name in shared)
    assert set(near["rings"]) == {"absent"}


def test_its_fix_cures_the_setting_that_it_names(network):
    host = network.client

    def fixes():
        return [one["fix"] for one in capture(prefix=host.prefix)["advice"] if "sack" in one["fix"]]

    host.sysctl("net.ipv4.tcp_sack", 0)
    [fix] = fixes()
    assert host.run("cat", "/proc/sys/net/ipv4/tcp_sack") == "0\n"
    host.run(*fix.removeprefix("sudo ").split())
    assert fixes() == []


def test_a_server_describes_itself_afresh_for_each_client(network):
    for mtu in (1400, 1300):
        network.server.ip(f"link set far mtu {mtu}")
        both = link_result(network)["environment"]
        assert interfaces_of(both["server"])["far"]["mtu"] == mtu
        assert "near" in interfaces_of(both) and "far" not in interfaces_of(both)


def test_among_hundreds_of_interfaces_the_one_in_use_is_described(network):
    host = network.server
    host.ip(*(f"link add a{n} index {1000 + n} type veth peer name b{n}" for n in range(150)))
    host.ip(*(f"link set {end}{n} up" for n in range(150) for end in "ab"))
    host.ip(*(f"address add 198.19.0.{n + 1}/32 dev b{n}" for n in range(150)))
    # A pair that comes last in every order.
    network.client.join(host, names=("near2", "far2"), subnet=2)
    count = len(json.loads(host.run("ip", "-j", "link")))
    server = link_result(network)["environment"]["server"]
    assert len(interfaces_of(server)) == 32 == count - server["network"]["interfaces_left_out"]
    assert "far2" in interfaces_of(server)
    assert "far2" not in interfaces_of(capture(prefix=host.prefix))


def test_stores_no_token_and_no_environment_variable(network):
    secret = {**os.environ, "WEIR_TOKEN": "s3cret-one", "OTHER": "s3cret-two"}
    assert "s3cret" not in json.dumps(capture(env=secret))
    assert "s3cret" not in json.dumps(document_of("latency", "-n", 10, env=secret))
    assert TOKEN not in json.dumps(link_result(network))


def test_anonymous_leaves_out_names_and_addresses_of_both_ends(network):
    network.client.ip("link add enx0242ac110002 type veth peer name other")
    identities = [f'"{socket.gethostname()}"', "198.18.", "fd00:77", "02:77:00", "0242ac110002"]
    arguments = ["--bind", network.client.ipv4]
    named = link_result(network, *arguments)
    assert all(identity in json.dumps(named) for identity in identities)
    hidden = link_result(network, *arguments, "--anonymous")
    assert hidden["environment"]["host_name"] == "host-1"
    assert hidden["environment"]["cpu"]["model"] == named["environment"]["cpu"]["model"]
    text = json.dumps(hidden) + json.dumps(capture("--anonymous", prefix=network.client.prefix))
    assert [identity for identity in identities[1:] if identity in text] == []


def test_anonymous_covers_a_failed_run():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = weir("latency", "localhost", "-4", "-p", closed.getsockname()[1], "--anonymous",
                    "--json")
    assert done.returncode == 3
    assert "cannot connect to host-" in parse_document(done.stdout)["runs"][0]["notes"][0]
    assert "localhost" not in done.stdout + done.stderr


def test_the_stored_command_takes_the_same_run_again(tmp_path):
    [run] = measure("latency", "-HUs", 100, f"--out={tmp_path}/a.json", "-n", 5, "-n20",
                    "--transport=udp", "--verify", "--hgrm", tmp_path / "a.hgrm")
    assert run["command"] == ["weir", "latency", "--transport", "udp", "--size", "100", "--count",
                              "20", "--verify"]
    [again] = runs_of(weir(*run["command"][1:], "--json"))
    assert (again["name"], again["command"]) == (run["name"], run["command"])


def test_an_ordinary_user_sees_what_root_sees():
    if os.geteuid() != 0:
        pytest.skip("the other tests are already running as an ordinary user")
    done = as_ordinary_user("env", "--json")
    as_user, as_root = parse_document(done.stdout)["environment"], capture()
    for part in ("kernel", "os", "cpu", "virtualisation"):
        assert as_user[part] == as_root[part]
    assert interfaces_of(as_user)["lo"] == interfaces_of(as_root)["lo"]
