"""`weir fleet` under the real mpirun, mostly on hosts that are namespaces joined by a bridge."""

import os
import signal
from itertools import permutations
from pathlib import Path
from types import SimpleNamespace

import pytest
from cluster import (MPI_ON_LOOPBACK, NO_GRACE, blamed, finish, measure, on_one_host, processes,
                     read, started)
from harness import BUILD, WEIR, alone, noted, wait_until, weir
from processes import wait_for_traffic
from results import report

DATA = ["--interface", "data"]
BRIEF = ["--rate", "10M", "--seconds", 0.05, "--warmup", 0]


def complaints(done):
    return [line for line in done.stderr.splitlines() if line.startswith("weir: ")]


@pytest.mark.parametrize("variables, advice", [
    ({}, "mpirun --host"),
    ({"SLURM_PROCID": "0", "SLURM_NTASKS": "4"}, "srun --mpi=pmix -N"),  # A batch script.
    ({"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "4"}, "add --mpi=pmix"),
    ({"PMI_RANK": "0", "PMI_SIZE": "4"}, "belongs to another MPI"),  # As MPICH's mpiexec sets.
])
def test_without_a_launcher_that_fits_it_says_how_to_start(variables, advice):
    done = weir("fleet", env={**os.environ, **MPI_ON_LOOPBACK, **variables})
    assert (done.returncode, done.stdout) == (2, "")
    assert advice in done.stderr


@pytest.mark.parametrize("ranks, complaint", [
    (["-n", 3, WEIR, "fleet", "--pattern", "star"], 'weir: --pattern: "star" is not one of'),
    (["-n", 2, WEIR, "fleet", ":", "-n", 1, WEIR, "fleet", "--streams", 0], "weir: rank 2 on "),
    (["-n", 2, WEIR, "fleet", "--interface", "nothing"], "weir: no two hosts have an address on"),
])
def test_bad_options_are_refused_once(ranks, complaint):
    done = on_one_host(*ranks)
    assert (done.returncode, done.stdout) == (2, "")
    [line] = complaints(done)
    assert line.startswith(complaint)


def test_an_incast_over_the_receivers_memory_is_refused_before_it_begins():
    done = on_one_host("-n", 3, WEIR, "fleet", "--pattern", "incast", "--max-memory", "4Mi")
    assert (done.returncode, done.stdout) == (2, "")
    [line] = complaints(done)
    assert "would serve 2 runs at once" in line and "--max-memory" in line


def test_all_pairs_cross_the_chosen_network_in_both_directions(tmp_path):
    _, summary, cells = measure(
        3, "--subnet", "fd00:77::/64", "-n", 50, "-s", 1000, "--rate", "10M", "--warmup", 0,
        "--transport", "udp", "--out", tmp_path / "fleet.json",
        before="on node2 ip link set data mtu 1400",
        mpirun=[*NO_GRACE, "--host", "node1:2,node2:2,node3:2"])
    assert sorted(cells) == list(permutations((1, 2, 3), 2))
    assert summary["metrics"]["rounds"] == 3
    assert noted(summary, "6 ranks are on 3 hosts")
    assert summary["placement"] == {"ranks": 6, "hosts": 3, "machines": 1}
    assert "network namespaces of one machine" in summary["verdict"]["text"]
    for (_, receiver), run in cells.items():
        assert run["parameters"]["host"] == f"fd00:77::{receiver}"
        assert run["metrics"]["received_bytes"] == 50_000 < run["ports"]["client"]["sent_bytes"]
    [difference] = summary["differences"]
    assert (difference["setting"], difference["hosts"]) == ("mtu", ["node2"])
    assert read((tmp_path / "fleet.json").read_text()) == (summary, cells)


@pytest.mark.parametrize("kind", [[], ["--latency", "--load", "1M", "-s", 1000]])
def test_a_reversed_ring_is_recorded_the_way_that_the_data_went(kind):
    _, _, cells = measure(3, *DATA, *BRIEF, *kind, "--pattern", "ring", "--reverse")
    assert sorted(cells) == [(1, 3), (2, 1), (3, 2)]
    for (sender, _), run in cells.items():
        assert run["parameters"]["host"] == f"198.18.0.{sender}"


def test_round_trips_are_merged():
    _, summary, cells = measure(3, *DATA, "--pattern", "pairs", "--latency", "-n", 200,
                                "--warmup", 0)
    assert sorted(cells) == [(1, 2), (1, 3), (2, 1), (3, 1)]
    assert sum(summary["distributions"]["rtt_ns"]["counts"]) == 800
    assert summary["metrics"]["rtt_max_ns"] == pytest.approx(
        max(run["metrics"]["rtt_max_ns"] for run in cells.values()))


def test_an_incast_starts_together_although_one_sender_is_late():
    # Its first SYN is lost, which costs a second. A sender that did not wait would be finished by
    # then, and would not have shared the server.
    _, summary, cells = measure(
        3, *DATA, "--pattern", "incast", "--receiver", "NODE2", "-n", 100, "-s", 1000,
        "--rate", "4M", "--warmup", 0, "--data-ports", 9400, before="""
        on node3 nft 'table inet t { chain c { type filter hook output priority 0;
            oifname data tcp flags syn numgen inc mod 1000 == 0 drop; }; }'""")
    assert sorted(cells) == [(1, 2), (3, 2)]
    assert all(run["shared_server"] for run in cells.values())
    assert 0.5 < summary["metrics"]["fairness_index"]


def test_a_throttled_host_is_measured_again_and_blamed():
    throttle = "on node3 tc qdisc add dev data root tbf rate 3mbit burst 4kb limit 16kb"
    with started(4, *DATA, "--rate", "10M", "--seconds", 0.1, "--bidirectional", "--json",
                 before=throttle) as job:
        done = finish(job)
    summary, _ = read(done.stdout)
    assert done.returncode == 1 and "checking suspects" in done.stderr
    assert summary["metrics"]["second_runs"] > 0
    assert [(kind, senders) for kind, senders, _ in blamed(summary)] == [("host", ["node3"])]


def test_a_pair_that_cannot_connect_is_a_failed_cell():
    status, summary, cells = measure(4, *DATA, *BRIEF, "--pattern", "pairs", before="""
        on node1 ip route add unreachable 198.18.0.3
        on node3 ip route add unreachable 198.18.0.1""")
    assert status == 1
    assert {pair for pair, run in cells.items() if run["status"] == "failed"} == {(1, 3), (3, 1)}
    assert noted(cells[1, 3], "cannot connect to 198.18.0.3")
    assert cells[2, 4]["metrics"]["received_bytes"] > 0
    assert summary["verdict"]["outcome"] == "faulty"


def test_advice_on_a_firewall_names_the_fleets_own_option():
    _, _, cells = measure(2, *DATA, *BRIEF, "--transport", "udp", "-s", 1000, before="""
        on node2 nft 'table inet t { chain c { type filter hook input priority 0;
            iifname data udp length > 500 drop; }; }'""")
    assert noted(cells[1, 2], "give it to weir fleet --data-ports")


def wait_for_a_round(job, file):
    def has_one():
        if job.process.poll() is not None:
            pytest.fail(finish(job).stderr)
        return "round 2 of" in job.stderr()

    wait_until(has_one, "a round is finished", timeout=60)
    assert file.exists()


def test_a_job_keeps_strangers_out_and_leaves_its_finished_rounds_if_killed(tmp_path):
    file, answer = tmp_path / "fleet.json", tmp_path / "answer"
    stranger = f"""(until [ -e {file} ]; do sleep 0.05; done
                   on node2 {WEIR} latency 198.18.0.1 -p 9400 -n 1 2> {answer}) &"""
    with started(4, *DATA, "--rate", "10M", "--seconds", 0.5, "--bidirectional", "--progress",
                 "--out", file, "-p", 9400, before=stranger) as job:
        wait_for_a_round(job, file)
        assert "needs a token" in wait_until(lambda: answer.exists() and answer.read_text(),
                                             "the stranger has been answered")
    summary, cells = read(file.read_text())
    assert summary["status"] == "invalid" and len(cells) in (4, 8)
    assert weir("report", file, "--out", tmp_path / "fleet.html").returncode in (0, 1)
    assert "node4" in (tmp_path / "fleet.html").read_text()


def test_a_file_that_takes_the_results_place_meanwhile_is_left_alone(tmp_path):
    file, other = tmp_path / "fleet.json", tmp_path / "other"
    other.write_text("precious")
    with started(4, *DATA, "--rate", "10M", "--seconds", 0.5, "--progress", "--out", file) as job:
        wait_for_a_round(job, file)
        other.replace(file)
        assert "fleet.weir.json" in finish(job).stderr
    assert file.read_text() == "precious"
    assert len(read((tmp_path / "fleet.weir.json").read_text())[1]) >= 12


def test_ranks_sleep_while_they_wait_and_a_signal_to_one_ends_all(tmp_path):
    file = tmp_path / "fleet.json"
    with started(3, *DATA, "--rate", "100pps", "-s", 100, "--seconds", 0.8, "--bidirectional",
                 "--progress", "--out", file) as job:
        wait_until(lambda: "round 1 of" in job.stderr() or job.process.poll(), "it has begun")
        ranks = processes(job, "weir")

        def cpu_seconds():
            return [int(Path(f"/proc/{rank}/task/{rank}/schedstat").read_text().split()[0]) / 1e9
                    for rank in ranks]

        before = cpu_seconds()
        wait_for_a_round(job, file)
        assert len(ranks) == 3
        assert all(now - then < 0.1 for now, then in zip(cpu_seconds(), before))
        os.kill(max(ranks), signal.SIGTERM)
        done = finish(job)
    summary, cells = read(file.read_text())
    assert done.returncode == 1 and done.stdout.count("interrupted") == 1
    assert noted(summary, "interrupted") and len(cells) in (2, 4)
    assert not any(run["cut_short"] for run in cells.values())


@alone  # The others have a quarter of a second to answer.
@pytest.mark.parametrize("thread", ["weir-send", "weir-receive"])
def test_a_killed_rank_is_named(tmp_path, thread):
    file = tmp_path / "fleet.json"
    with started(4, *DATA, "--rate", "100pps", "-s", 100, "--seconds", 1, "--out", file,
                 mpirun=[]) as job:
        def find_victim():
            return [rank for rank in processes(job, "weir") if b"\0OMPI_COMM_WORLD_RANK=2\0"
                    in Path(f"/proc/{rank}/environ").read_bytes()]

        [victim] = wait_until(find_victim, "the rank has started")
        wait_for_traffic(SimpleNamespace(pid=victim, process=job.process, stderr=job.stderr),
                         thread)
        os.kill(victim, signal.SIGKILL)
        finish(job)
    assert noted(read(file.read_text())[0], "node3 (rank 2) no longer answered")


def test_a_full_stdout_does_not_cost_the_saved_result(tmp_path):
    file = tmp_path / "fleet.json"
    done = on_one_host("-n", 2, "sh", "-c", 'exec "$@" > /dev/full', "sh", WEIR, "fleet", *BRIEF,
                       "--json", "--out", file)
    assert done.returncode == 3 and len(complaints(done)) == 1
    assert sorted(read(file.read_text())[1]) == [(1, 2), (2, 1)]


def test_ranks_on_one_host_do_not_pass_for_healthy_hosts(tmp_path):
    file = tmp_path / "fleet.json"
    done = on_one_host("-n", 3, WEIR, "fleet", "--pattern", "ring", *BRIEF, "--out", file)
    summary, _ = read(file.read_text())
    assert summary["placement"] == {"ranks": 3, "hosts": 1, "machines": 1}
    # On a busy machine a rank may well be slow, or a suspect.
    assert summary["verdict"]["outcome"] != "healthy"
    page = report(file, out=tmp_path / "r.html")
    for text in " ".join(done.stdout.split()), page:
        assert "3 ranks on 1 host" in text and "no network was measured" in text
        assert "3 hosts" not in text


def test_a_program_measures_through_the_library():
    done = on_one_host("-n", 2, BUILD / "examples" / "measure_fleet")
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("All 2 ranks are on one host") == 1


def test_a_program_that_started_mpi_keeps_it():
    done = on_one_host("-n", 3, BUILD / "tests" / "own_mpi")
    assert done.returncode == 0, done.stderr
    assert sorted(done.stdout.splitlines()) == ["2 ranks, message from 2", "4 runs"]
