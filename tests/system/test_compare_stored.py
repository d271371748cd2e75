"""`weir compare` on stored results, and the views of a comparison."""

import csv
import io
import json
import subprocess

import pytest
from harness import noted, parse_document, weir
from results import document, real_run, save

NOISE = [1, 1.002, 0.998, 1.001, 0.999]


def micro(name, ns, **keys):
    return {"kind": "micro", "name": name, "status": "valid", "notes": [], "parameters": {},
            "metrics": {"real_time_ns": ns}, "process_id": 7, **keys}


def google(entries):
    return {"context": {"host_name": "a"}, "benchmarks": [
        {"name": name, "run_name": name, "run_type": "iteration", "repetition_index": repeat,
         "iterations": 10, "real_time": ns, "cpu_time": ns, "time_unit": "ns"}
        for name, repeat, ns in entries]}


def folder(path, make):
    """A file for each of five processes; `make` is given that one's noise."""
    path.mkdir()
    for index, noise in enumerate(NOISE):
        contents = make(noise)
        save(path / f"{index}.json", contents if isinstance(contents, dict) else document(contents))
    return path


def compare(*arguments, status):
    done = weir("compare", *arguments, "--json")
    assert done.returncode == status, done.stderr
    return {run["name"]: run for run in parse_document(done.stdout)["runs"]}


def verdicts(runs):
    return {name: run.get("verdict") or run.get("presence") for name, run in runs.items()}


def test_each_kind_is_judged_by_its_own_metric_the_right_way_round(tmp_path):
    def runs(factor):
        def other(kind, **metrics):
            return micro(kind, 0, kind=kind, metrics=metrics)
        return [real_run("throughput", name="udp", metrics={"received_bits_per_second": factor}),
                real_run("latency", name="tcp", metrics={"rtt_p50_ns": factor, "rtt_p99_ns": 9}),
                other("capacity", capacity_low_bits_per_second=factor),
                other("pipeline", seconds=5, items_per_second=factor),
                other("program", load_seconds=factor, rows=factor), micro("sort", factor)]
    old = folder(tmp_path / "old", runs)
    found = compare(old, folder(tmp_path / "new", lambda noise: runs(1.25 * noise)), status=1)
    assert verdicts(found) == {
        "udp": "faster", "tcp: rtt_p50_ns": "slower", "tcp: rtt_p99_ns": "same",
        "capacity": "faster", "pipeline": "faster", "program": "slower", "sort": "slower"}
    assert found["udp"]["metrics"]["ratio"] == pytest.approx(0.8)
    assert not any(run["paired"] for run in found.values())


def test_two_lone_measurements_are_compared_whatever_their_names(tmp_path):
    old, new = (folder(tmp_path / name, lambda noise: [
        micro(name, 0, kind="pipeline", metrics={"seconds": seconds * noise})])
        for name, seconds in (("gzip", 3), ("zstd", 1)))
    runs = compare(old, new, status=0)
    assert verdicts(runs) == {"zstd": "faster"} and noted(runs["zstd"], "gzip")


def repeated(path, ns, noises):
    return save(path, google([("f", repeat, ns * noise) for repeat, noise in enumerate(noises)]))


@pytest.mark.parametrize("ratio, verdict", [
    (1, "inconclusive"), (1.08, "inconclusive"), (1.18, "slower"), (0.8, "faster")])
def test_repetitions_of_one_process_allow_for_its_bias(tmp_path, ratio, verdict):
    new = repeated(tmp_path / "new.json", 10 * ratio, NOISE)
    for old in (repeated(tmp_path / "old.json", 10, NOISE),
                folder(tmp_path / "old", lambda noise: google([("f", 0, 10 * noise)]))):
        run = compare(old, new, status=int(verdict == "slower"))["f"]
        assert run["verdict"] == verdict and noted(run, "10% each way")
        metrics = run["metrics"]
        assert 1.1 < metrics["ratio_high"] / ratio < 1.11 and metrics["new_processes"] == 1
        assert 1.1 < ratio / metrics["ratio_low"] < 1.11


def test_one_run_on_a_side_gives_no_verdict_on_a_small_change(tmp_path):
    old, new = repeated(tmp_path / "old.json", 10, [1]), repeated(tmp_path / "new.json", 13, NOISE)
    run = compare(old, new, status=0)["f"]
    assert run["verdict"] == "inconclusive" and noted(run, "only a large change")
    assert run["metrics"]["ratio"] == pytest.approx(1.3, rel=1e-4)
    assert "ratio_low" not in run["metrics"]
    compare(old, new, "--fail-on", "inconclusive", status=1)


@pytest.mark.parametrize("kind, metric, before, after, verdict", [
    ("micro", "real_time_ns", [1], [10], "slower"), ("micro", "real_time_ns", [1], [1.6], "slower"),
    ("micro", "real_time_ns", [10], [1], "faster"),
    ("micro", "real_time_ns", [1, 1.5], [9, 14], "slower"),
    ("micro", "allocations_per_iteration", [0], [1], "slower"),
    ("pipeline", "items_per_second", [10], [1], "slower"),
    ("pipeline", "items_per_second", [1.6], [1], "inconclusive"),
    ("pipeline", "lost_ns", [0], [5], "inconclusive")])
def test_few_runs_show_a_change_too_large_for_noise(tmp_path, kind, metric, before, after, verdict):
    old, new = (save(tmp_path / name, document([
        micro("f", 0, kind=kind, metrics={metric: figure}, process_id=process)
        for process, figure in enumerate(figures, 1)]))
        for name, figures in (("old.json", before), ("new.json", after)))
    runs = compare(old, new, "--metric", metric.removesuffix("_per_iteration"),
                   status=int(verdict == "slower"))
    assert verdicts(runs) == {"f": verdict}


@pytest.mark.parametrize("processes, verdict", [(10, "slower"), (1, "inconclusive")])
def test_one_run_of_several_processes_shows_less(tmp_path, processes, verdict):
    old, new = (save(tmp_path / f"{ns}.json", document([micro("f", ns, metrics={
        "real_time_ns": ns, "real_time_low_ns": ns * 0.95, "real_time_high_ns": ns * 1.05},
        processes=processes)]))
        for ns in (100, 145))
    assert verdicts(compare(old, new, status=int(verdict == "slower"))) == {"f": verdict}


def test_a_lone_runs_own_doubt_counts_as_noise(tmp_path):
    old, new = (save(tmp_path / f"{ns}.json", document([micro("f", ns, metrics={
        "real_time_ns": ns, "real_time_low_ns": ns / 2, "real_time_high_ns": ns * 1.5})]))
        for ns in (10, 20))
    assert verdicts(compare(old, new, status=0)) == {"f": "inconclusive"}


@pytest.mark.parametrize("keys, words", [
    ({"quick": True}, "--quick"), ({"metrics": {"real_time_ns": 900, "iterations": 1}}, "dry run")])
def test_runs_that_were_not_measured_alike_get_no_verdict(tmp_path, keys, words):
    old = save(tmp_path / "old.json", document([micro("f", 10)]))
    new = save(tmp_path / "new.json", document([micro("f", 900, **keys)]))
    run = compare(old, new, status=0)["f"]
    assert run["verdict"] == "inconclusive" and noted(run, words) and "ratio" not in run["metrics"]


def test_a_slow_run_counts_in_full(tmp_path):
    old = folder(tmp_path / "old", lambda noise: [micro("f", 100 * noise)])
    new = folder(tmp_path / "new", lambda noise: [micro("f", 1100 if noise == 1 else 100 * noise)])
    [run] = parse_document(weir("compare", old, new, "--json").stdout)["runs"]
    assert run["metrics"]["ratio"] == pytest.approx(3)


def test_a_vast_change_in_manual_time_reads_plainly(tmp_path):
    old, new = (save(tmp_path / f"{ns}.json", google([("f/manual_time", 0, ns)]))
                for ns in (1, 1540))
    row = weir("compare", old, new).stdout.splitlines()[3]
    assert "×1,540" in row and "manual time" in row


def test_google_files_are_a_process_each_and_namesakes_stay_apart(tmp_path):
    old, new = (folder(tmp_path / str(ns), lambda noise: google(
        [("f", 0, 1000 * noise), ("f", 0, ns * noise), (f"only{ns}", 0, noise)])) for ns in (5, 6))
    assert verdicts(compare(old, new, status=1)) == {
        "f": "same", "f #2": "slower", "only5": "removed", "only6": "added"}


def test_runs_that_are_not_valid_are_never_data(tmp_path):
    def spoilt(name, status, ns=1):
        return micro(name, ns, status=status, notes=["It broke."], repeat=1)
    old = folder(tmp_path / "old", lambda noise: [micro(name, 100 * noise) for name in "abc"])
    new = folder(tmp_path / "new", lambda noise: [
        micro("a", 100 * noise), spoilt("a", "invalid", noise), spoilt("b", "invalid"),
        micro("c", 100 * noise), spoilt("c", "failed"), spoilt("d", "failed")])
    runs = compare(old, new, status=1)
    assert runs["a"]["verdict"] == "same" and noted(runs["a"], "5 of the 10 new runs")
    assert all(runs[name]["status"] == "failed" and noted(runs[name], "broke") for name in "bcd")


def test_a_chosen_metric_may_be_zero_and_needs_a_better_way(tmp_path):
    old, new = (folder(tmp_path / str(lost), lambda noise: [
        micro("f", noise, metrics={"real_time_ns": noise, "drops": lost * noise})])
        for lost in (0, 50))
    assert "drops=lower" in weir("compare", old, new, "--metric", "drops").stderr
    complaint = weir("compare", old, new, "--metric", "dorps").stderr
    assert "no valid run has" in complaint and "real_time_ns, drops" in complaint
    assert verdicts(compare(old, new, "--metric", "drops=lower", status=1)) == {"f": "slower"}
    assert verdicts(compare(old, new, "--metric", "drops=higher", status=0)) == {"f": "faster"}
    assert verdicts(compare(old, old, "--metric", "drops=lower", status=0)) == {"f": "same"}


def test_the_repeats_of_a_sweep_are_processes(tmp_path):
    for name, ns in (("old", 100), ("new", 200)):
        plan = tmp_path / f"{name}.toml"
        plan.write_text(f'[s]\nprogram = ["echo", "time_ns={ns}.{{repeat}}"]\nrepeats = 3\n')
        assert weir("sweep", plan, "--dir", tmp_path / name).returncode == 0
    [run] = compare(tmp_path / "old", tmp_path / "new", status=1).values()
    assert (run["verdict"], run["metrics"]["old_processes"]) == ("slower", 3)


@pytest.mark.parametrize("contents, words", [
    ("{", "bad.json"), ("[]", "neither"), (json.dumps(google([])), "no runs")])
def test_a_file_that_is_no_result_is_named(tmp_path, contents, words):
    (tmp_path / "bad.json").write_text(contents)
    done = weir("compare", save(tmp_path / "a.json", google([("f", 0, 1)])), tmp_path / "bad.json")
    assert done.returncode == 2 and words in done.stderr


def test_every_view_gives_the_same_answer_sorted_by_effect(tmp_path):
    nasty = "<b>|=x\x1b[2J"

    def side(name, kernel, **factors):
        def make(noise):
            made = document([micro(nasty if key == "nasty" else key, 100 * factor * noise)
                             for key, factor in factors.items()])
            return {**made, "environment": {"kernel": {"release": kernel}}}
        return folder(tmp_path / name, make)

    old = side("old", "6.1", steady=1, quicker=1, nasty=1, worst=1, gone=1)
    new = side("new", "6.12", steady=1, quicker=0.5, nasty=1.1, worst=3)
    files = {ending: tmp_path / f"out.{ending}" for ending in ("json", "md", "html", "csv")}
    done = weir("compare", old, new, *(f"--out={file}" for file in files.values()))
    assert done.returncode == 1
    lines = done.stdout.splitlines()
    assert lines[0].endswith(": Worse in real time (worst +200%, and 1 more). 2 slower, 1 faster, "
                             "1 the same, 1 removed (threshold 2%), unpaired.")
    assert [line.split()[:3] for line in lines[3:8]] == [
        ["worst", "slower", "+200%"], ["<b>|=x?[2J", "slower", "+10.0%"],
        ["steady", "same", "0.00%"], ["quicker", "faster", "-50.0%"], ["gone", "removed", "–"]]
    assert ["kernel.release", "6.1", "6.12"] in [line.split() for line in lines]
    assert weir("report", files["json"]).stdout == done.stdout
    assert "comparison itself" in weir("compare", files["json"], files["json"]).stderr

    rendered = subprocess.run(["cmark-gfm", "--unsafe", "-e", "table", files["md"]],
                              capture_output=True, text=True, check=True).stdout
    assert "<td>&lt;b&gt;|=x?[2J</td>" in rendered and "<td>kernel.release</td>" in rendered
    assert rendered.index("worst") < rendered.index("<details>") < rendered.index("<td>steady")
    page = files["html"].read_text()
    assert page.count("<li class=bad>") == 2 and page.count("<li class=good>") == 1
    assert "<b>|" not in page
    rows = {row["name"]: row for row in csv.DictReader(io.StringIO(files["csv"].read_text()))}
    assert rows["worst"]["comparison.verdict"] == "slower"
    assert float(rows["worst"]["metrics.ratio"]) == pytest.approx(3)
    assert rows["gone"]["comparison.presence"] == "removed"
