"""A fleet's result document and its reports, from simulated runs."""

import csv
import io
import json
import re

import pytest
from harness import SCHEMA, parse_document, weir
from results import report, save
from sanitisers import skip_sanitised
from simulated import DEAD_LINK, SLOW_HOST, simulate

# The second has too many runs to keep them whole.
SIZES = [8, 66]


def console(file):
    done = weir("report", file)
    assert (done.returncode, done.stderr) == (0, "")
    return " ".join(done.stdout.split())


def first_runs(document):
    return [run for run in document["runs"][1:] if run["pair"]["pass"] == 0]


@pytest.mark.parametrize("latency", [False, True])
@pytest.mark.parametrize("hosts", SIZES)
def test_every_pair_is_a_run_in_the_document_and_a_row_in_the_csv(tmp_path, hosts, latency):
    file = tmp_path / "fleet.json"
    simulate(hosts=hosts, latency=latency, faults=[SLOW_HOST, DEAD_LINK], out=file)
    document = json.loads(file.read_text())
    summary, *pairs = document["runs"]
    SCHEMA.validate({**document, "runs": [summary, *pairs[::len(pairs) // 20]]})
    assert summary["abridged"] == (hosts > 64)
    assert sorted(run["name"] for run in first_runs(document)) == sorted(
        f"node{a}->node{b}" for a in range(hosts) for b in range(hosts) if a != b)
    assert len(pairs) == summary["metrics"]["runs"] + summary["metrics"]["second_runs"]

    rows = list(csv.DictReader(io.StringIO(report(file, out=tmp_path / "r.csv"), newline="")))
    assert [row["kind"] for row in rows[:3]] == ["fleet", "fleet_finding", "fleet_finding"]
    assert (rows[0]["verdict.outcome"], rows[1]["verdict.senders"]) == ("faulty", '["node3"]')
    for row, run in zip(rows[3:], pairs, strict=True):
        figures = {key: float(text) for key, text in row.items() if "." in key and text
                   and not key.startswith("parameters.")}
        assert figures == {f"{part}.{key}": value for part in ("metrics", "pair")
                           for key, value in run[part].items()}
        assert (row["name"], row["status"], row["notes"]) == (
            run["name"], run["status"], " ".join(run["notes"]))


def test_the_console_and_markdown_lead_with_the_verdict(tmp_path):
    file = tmp_path / "fleet.json"
    simulate(paced=True, flukes=0, faults=[SLOW_HOST, DEAD_LINK], out=file)
    for text in console(file), report(file, out=tmp_path / "r.md"):
        verdict = text.index("1 bad host, 1 bad link: traffic from node3; from node1 to node6.")
        assert verdict < text.index("is slow (5.00 Gbit/s, against 10.0 Gbit/s for its peers)")
        assert "no route to host" in text
    assert "node1 10.0 Gbit/s – " + "10.0 Gbit/s " * 4 + "failed" in console(file)


def cards(file, out):
    """The part of the Markdown that comes before the fleet's section."""
    return report(file, out=out).split("## Fleet")[0]


def test_a_card_says_that_ranks_share_a_host_and_that_a_rate_was_paced(tmp_path):
    file, out = tmp_path / "fleet.json", tmp_path / "r.md"
    simulate(hosts=6, out=file)
    text = cards(file, out)
    assert "6 hosts" in text and "Paced" not in text and "share one host" not in text
    simulate(hosts=3, ranks_on_a_host=2, paced=True, flukes=0, out=file)
    text = cards(file, out)
    assert "6 ranks on 3 hosts" in text and "Paced at 10.0 Gbit/s a pair" in text

    # As version 0.1.0 stored six ranks on one host.
    simulate(hosts=6, out=file)
    document = json.loads(file.read_text())
    del document["runs"][0]["placement"]
    document["runs"][0]["notes"] = [
        "All 6 ranks are on one host, so this measured its loopback and no network."]
    text = cards(save(file, document), out)
    assert "6 ranks on 1 host" in text and "no network was measured" in text


@pytest.mark.parametrize("model, words", [
    ({}, "no loss on any pair"),
    ({"udp": True, "latency": True}, "no loss on any pair"),
    ({"faults": [DEAD_LINK]}, "no loss on any pair that did not fail"),
    ({"faults": [{"sender": 1, "receiver": 2, "loss": 1e-4}]}, None),  # TCP sends it again.
    ({"udp": True, "faults": [{"sender": 1, "receiver": 2, "loss": 1e-4}]}, None),
])
def test_a_map_says_so_if_no_pair_lost_anything(tmp_path, model, words):
    file = tmp_path / "fleet.json"
    simulate(out=file, **model)
    for text in console(file), report(file, out=tmp_path / "r.html"):
        said = re.findall(r"no loss on any pair(?: that did not fail)?", text)
        assert set(said) == ({words} if words else set())


@pytest.mark.parametrize("hosts", SIZES)
def test_a_dead_job_leaves_its_finished_rounds(tmp_path, hosts):
    file = tmp_path / "fleet.json"
    simulate(hosts=hosts, faults=[SLOW_HOST], flukes=0, rounds=5, out=file)
    document = json.loads(file.read_text())
    SCHEMA.validate({**document, "runs": document["runs"][:5]})
    assert len(first_runs(document)) == 5 * hosts
    text = console(file)
    assert f"{5 * hosts} runs in 5 rounds INVALID" in text
    assert "Suspect host Traffic from node3" in text and "did not finish" in text
    assert "did not finish" in report(file, out=tmp_path / "r.html")

    # It may die at any byte of a round.
    whole = file.read_bytes()
    last = whole.rindex(b",\n{")
    for end in (last, last + 1, last + 30, len(whole) - 25, len(whole) - 4, len(whole) - 2):
        file.write_bytes(whole[:end])
        assert f"{5 * hosts - (end < len(whole) - 4)} runs" in console(file)


def test_a_job_that_died_at_once_leaves_no_older_result(tmp_path):
    file = tmp_path / "fleet.json"
    simulate(out=file)
    simulate(out=file, rounds=0)
    assert [run["status"] for run in parse_document(file.read_text())["runs"]] == ["invalid"]
    assert "No round was finished" in console(file)


def test_a_finished_document_must_be_whole_and_name_known_hosts(tmp_path):
    file = tmp_path / "fleet.json"
    simulate(hosts=66, out=file)
    whole = file.read_text()
    for text, cause in ((whole[:-500], "ends too early"),
                        (whole.replace('"sender":65', '"sender":66'), '"sender" is out of range'),
                        (whole.replace('"sender":65', '"sender":64'), "is also its receiver")):
        file.write_text(text)
        done = weir("report", file)
        assert done.returncode == 2 and cause in done.stderr


def test_only_a_fleets_document_may_be_over_the_usual_size(tmp_path):
    file = tmp_path / "fleet.json"
    simulate(out=file)
    for size, cause in (((512 << 20) + 1, "a zero byte follows"), ((16 << 30) + 1, "of 16 GiB")):
        with open(file, "r+b") as opened:
            opened.truncate(size)
        assert cause in weir("report", file).stderr


def test_fleets_appear_side_by_side_and_a_reformatted_one_reads_the_same(tmp_path):
    before, after = tmp_path / "before.json", tmp_path / "after.json"
    simulate(hosts=66, out=before)
    simulate(faults=[SLOW_HOST], out=after)
    text = console(before)
    assert console(save(before, json.loads(before.read_text()))) == text
    both = report(before, after, out=tmp_path / "r.md")
    assert "| before | Healthy |" in both and "| after | 1 bad host |" in both


def test_a_comparison_fails_if_a_link_has_died(tmp_path):
    whole, cut = tmp_path / "whole.json", tmp_path / "cut.json"
    simulate(out=whole)
    simulate(faults=[DEAD_LINK], out=cut)
    done = weir("compare", whole, cut)
    assert done.returncode == 1
    assert "Pairs of the new fleet failed. Traffic from node1 to node6 fails" in done.stdout
    mended = weir("compare", cut, whole)
    assert mended.returncode == 0
    rows = [line for line in mended.stdout.splitlines() if line.startswith("all-pairs")]
    assert len(rows) > 2 and len({row.index("inconclusive") for row in rows}) == 1


@skip_sanitised("it takes too long")
def test_a_million_noisy_cells_get_no_blame():
    found = simulate(hosts=1024, noise=0.05, lasting_noise=0.02, flukes=0.02,
                     racks=list(range(32, 1024, 32)))
    assert found["verdict"]["outcome"] == "healthy"
    assert found["checks"][0] > 10_000
