"""What a released Weir stored still opens. kinds/released_test.cpp shows that it is whole."""

import csv
import json
import shutil

import pytest
from harness import ROOT, parse_document, weir

RELEASED = ROOT / "tests" / "released" / "1"
KINDS = ["capacity", "comparison", "fleet", "latency", "micro", "pipeline", "throughput"]


def check_report(source, runs, folder):
    outs = [f"--out={folder}/report.{end}" for end in ("html", "md", "csv")]
    done = weir("report", source, *outs)
    assert done.returncode == 0, done.stderr
    assert "<table" in (folder / "report.html").read_text()
    with open(folder / "report.csv", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["kind"] in {run["kind"] for run in runs}]
    assert len(rows) == len(runs)
    for row, run in zip(rows, runs):
        assert {key: float(row[f"metrics.{key}"]) for key in run["metrics"]} == run["metrics"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_result_fits_the_schema_and_is_reported(kind, tmp_path):
    file = RELEASED / f"{kind}.json"
    runs = parse_document(file.read_text())["runs"]
    assert runs[0]["kind"] == kind
    check_report(file, runs, tmp_path)
    assert weir("report", file).stdout


@pytest.mark.parametrize("kind", ["latency", "micro", "throughput"])
def test_a_result_is_compared(kind):
    file = RELEASED / f"{kind}.json"
    runs = parse_document(weir("compare", file, file, "--json").stdout)["runs"]
    assert runs and all(run["metrics"]["ratio"] == 1 for run in runs)


def test_a_sweep_is_reported(tmp_path):
    runs = parse_document((RELEASED / "sweep" / "result.json").read_text())["runs"]
    check_report(RELEASED / "sweep", runs, tmp_path)


def test_a_sweep_resumes_and_keeps_its_runs(tmp_path):
    folder = shutil.copytree(RELEASED / "sweep", tmp_path / "sweep")
    before = parse_document((folder / "result.json").read_text())["runs"]
    # A sweep resumes only on the system that began it.
    here = weir("sweep", folder / "plan.toml", "--dir", tmp_path / "here", "--anonymous")
    assert here.returncode == 0, here.stderr
    state = json.loads((folder / "sweep.json").read_text())
    state["system"] = json.loads((tmp_path / "here" / "sweep.json").read_text())["system"]
    (folder / "sweep.json").write_text(json.dumps(state))
    (folder / "result.json").unlink()
    (folder / "cells" / "000006.json").unlink()

    done = weir("sweep", folder / "plan.toml", "--resume", "--dir", folder, "--json")
    assert done.returncode == 0, done.stderr
    after = parse_document(done.stdout)["runs"]
    assert [run["metrics"] for run in after] == [run["metrics"] for run in before]
