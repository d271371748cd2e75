"""`weir report`: what it reads, and its console, Markdown and CSV forms."""

import csv
import html.parser
import io
import json
import random
import subprocess

import pytest
from harness import ROOT, weir
from pipelines import diamond
from results import (AWKWARD_TEXTS, document, real_run, report, save, survey,
                     with_text_everywhere)


class Rendered(html.parser.HTMLParser):
    """Markdown as GitHub's own parser reads it, with raw HTML let through."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.text = [], ""
        extensions = ["-e", "table", "-e", "autolink", "-e", "strikethrough"]
        self.feed(subprocess.run(["cmark-gfm", "--unsafe", *extensions], input=markdown,
                                 capture_output=True, text=True, check=True).stdout)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text, newline=""), strict=True))


def refusal(*arguments, **options):
    done = weir("report", *arguments, **options)
    assert (done.returncode, done.stdout) == (2, "")
    return done.stderr


def test_the_console_view_is_what_the_measurement_printed(tmp_path):
    measured = weir("latency", "-n", 100, "--out", tmp_path / "result.json")
    assert weir("report", tmp_path / "result.json").stdout == measured.stdout


def test_one_call_writes_every_format_and_options_may_come_first(tmp_path):
    result = save(tmp_path / "result.json", survey())
    done = weir("report", "--out", "a.HTML", result, "--out", "a.md", "--out", "a.csv",
                cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "a.HTML").read_text().startswith("<!doctype html>")
    assert len(rows_of((tmp_path / "a.csv").read_text())) == 18
    lines = (tmp_path / "a.md").read_text().splitlines()
    assert [line[3:] for line in lines if line.startswith("## ")] == [
        "System", "Throughput", "Capacity", "Loss against offered rate", "Latency", "CPU use",
        "Drops by cause", "Functions", "program: mine", "Commands"]


def test_csv_holds_exact_figures_and_leaves_absent_ones_empty(tmp_path):
    runs = [real_run("throughput"), real_run("latency", status="invalid", notes=["One.", "Two."])]
    rows = rows_of(report(save(tmp_path / "r.json", document(runs)), out=tmp_path / "r.csv"))
    for run, row in zip(runs, rows, strict=True):
        assert {key: float(row["metrics." + key]) for key in run["metrics"]} == run["metrics"]
    assert rows[0]["metrics.rtt_p50_ns"] == rows[1]["drops.socket_buffer"] == ""
    assert (rows[1]["status"], rows[1]["notes"]) == ("invalid", "One. Two.")


def test_a_command_is_quoted_so_that_a_shell_reads_the_same_words(tmp_path):
    words = ["", "two words", "*", "~", "µ", *AWKWARD_TEXTS]
    run = real_run("latency", command=["printf", "%s\\0", *words])
    markdown = report(save(tmp_path / "r.json", document([run])), out=tmp_path / "r.md")
    block = markdown.split("## Commands")[1].split("\n```")[1].removeprefix("sh")
    printed = subprocess.run(["bash", "-c", block], capture_output=True, check=True, cwd=tmp_path)
    assert printed.stdout.decode().split("\0")[:-1] == words


@pytest.mark.parametrize("text", AWKWARD_TEXTS)
def test_text_stays_text_in_markdown(tmp_path, text):
    def render(text):
        first = save(tmp_path / f"{text.replace('/', '')}.json", with_text_everywhere(text))
        return Rendered(report(first, save(tmp_path / "b.json", survey()), out=tmp_path / "r.md"))

    awkward = render(text)
    assert awkward.tags == render("plain").tags
    assert text.replace("\n", " ").replace("\r", " ") + "udp/size:256" in awkward.text


@pytest.mark.parametrize("text", [*AWKWARD_TEXTS, "+1", "-1+1", "@SUM(1)", "\t=1", " =1"])
def test_text_stays_text_in_csv(tmp_path, text):
    result = save(tmp_path / f"{text.replace('/', '')}.json", with_text_everywhere(text))
    rows = rows_of(report(result, out=tmp_path / "r.csv"))
    guard = "'" if text.strip()[0] in "=+-@" else ""
    assert len(rows) == 20
    assert rows[-1]["name"] == rows[-1]["notes"] == rows[0]["parameters." + text] == guard + text
    for row in rows:
        for field in [*row, *row.values()]:
            assert not field.strip().startswith(("=", "+", "-", "@"))


def test_a_pipeline_in_markdown_leads_with_its_verdict_and_its_text_stays_text(tmp_path):
    def render(text):
        return Rendered(report(save(tmp_path / "p.json", diamond(text)), out=tmp_path / "p.md"))

    plain = render("")
    assert plain.text.index("right is it.") < plain.text.index("+40%") < plain.text.index("read →")
    assert all(render(text).tags == plain.tags for text in [*AWKWARD_TEXTS, "- ", "1. "])


@pytest.mark.parametrize("limit", ["cpu", "input"])
def test_a_pipelines_card_says_if_its_input_set_the_pace(tmp_path, limit):
    result = diamond()
    result["runs"][0]["verdict"]["limit"] = limit
    (tmp_path / "run.json").write_text(json.dumps(result))
    assert weir("report", "run.json", "--out", "run.md", cwd=tmp_path).returncode == 0
    assert ("input set the pace" in (tmp_path / "run.md").read_text()) == (limit == "input")


def test_a_pipeline_in_csv_has_a_row_for_each_part(tmp_path):
    rows = rows_of(report(save(tmp_path / "p.json", diamond("=")), out=tmp_path / "p.csv"))
    assert [row["kind"].removeprefix("pipeline_") for row in rows] == [
        "pipeline", *["stage"] * 5, *["channel"] * 7, "what_if"]
    assert rows[0]["verdict.stage"] == rows[3]["parameters.stage"] == "'=right"
    assert (rows[3]["metrics.load_percent"], rows[6]["metrics.drops"]) == ("100", "3")


def test_a_byte_order_mark_and_crlf_change_nothing(tmp_path):
    result = save(tmp_path / "r.json", survey())
    clean = report(result, out=tmp_path / "r.html")
    result.write_bytes(b"\xef\xbb\xbf" + result.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert report(result, out=tmp_path / "r.html") == clean


def test_it_reads_a_pipe():
    done = weir("report", "/dev/stdin", input=json.dumps(document([real_run("latency")])))
    assert "round trip" in done.stdout


@pytest.mark.parametrize("contents, cause", [
    (b"", "empty"),
    (b'{"schema_version": 1,\n"runs": [', "line 2: the JSON ends too early"),
    (b'{\n\n"a": 1,}', "line 3"),
    (b'{"schema_version": "1"}', '"schema_version": expected a whole number'),
    (b"[]", "neither a Weir result nor"),
    (b"[" * 100_000, "deeper than 64"),
    ("{}".encode("utf-16-le"), "UTF-16"),
    (b'{"schema_version": 2, "runs": [{"new": 1}]}', "version 2"),
    (b'{"schema_version": 1, "environment": {}, "runs": [{"kind": "a"}]}', 'run 1: "name"'),
    (b'{"schema_version": 1, "environment": {}, "runs": [{"metrics": {"a": NaN}}]}', "NaN"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_bad_file_is_named_with_the_cause_and_the_old_report_is_kept(tmp_path, contents, cause):
    (tmp_path / "bad.json").write_bytes(contents)
    (tmp_path / "r.md").write_text("old")
    message = refusal(tmp_path / "bad.json", "--out", tmp_path / "r.md", "--force")
    assert "bad.json" in message and cause in message
    assert (tmp_path / "r.md").read_text() == "old"


def test_an_oversized_file_is_refused_unread(tmp_path):
    with open(tmp_path / "huge.json", "wb") as file:
        file.truncate((512 << 20) + 1)
    assert "limit of 512 MiB" in refusal(tmp_path / "huge.json")


def test_bad_arguments_are_refused_before_anything_is_written(tmp_path):
    result = save(tmp_path / "saved as.csv", survey())
    (tmp_path / "empty").mkdir()
    assert "give a result" in refusal()
    assert "No such file" in refusal(tmp_path / "missing.json")
    assert "no .json files" in refusal(tmp_path / "empty")
    assert ".html, .md or .csv" in refusal(result, "--out", tmp_path / "r.pdf")
    assert "is an input" in refusal(result, "--out", result)
    assert "cannot write" in refusal(result, "--out", "r.md", "--out", "no/r.md", cwd=tmp_path)
    assert not (tmp_path / "r.md").exists()


def places_in(value):
    """Each container and key under `value`."""
    for key in list(value) if isinstance(value, dict) else range(min(len(value), 30)):
        yield value, key
        if isinstance(value[key], (dict, list)):
            yield from places_in(value[key])


def test_an_edited_document_gives_a_report_or_an_error(tmp_path):
    chance = random.Random(1)
    oddities = [None, "", "x", True, -1, 0, 1e308, -1e308, 5e-324, 2**63 - 1, [], [None], {}]
    outcomes = set()
    for _ in range(100):
        contents = chance.choice([survey, diamond])()
        for container, key in chance.sample(list(places_in(contents["runs"])), 6):
            if isinstance(container, dict) and chance.random() < 0.3:
                del container[key]
            elif isinstance(container[key], float):
                container[key] = chance.choice(oddities[4:10])
            else:
                container[key] = chance.choice(oddities)
        result = save(tmp_path / "edited.json", contents)
        for outputs in ([], ["--out", "r.html", "--out", "r.md", "--out", "r.csv"]):
            done = weir("report", result, *outputs, cwd=tmp_path)
            assert done.returncode == 0 or "edited.json: run " in done.stderr
            outcomes.add(done.returncode)
    assert outcomes == {0, 2}


def test_it_reads_what_google_benchmark_really_writes(tmp_path):
    source = ROOT / "tests" / "report" / "google_sample.cpp"
    subprocess.run(["c++", source, "-o", "sample", "-lbenchmark"], cwd=tmp_path, check=True)
    subprocess.run(["./sample", "--benchmark_out=out.json"], cwd=tmp_path, capture_output=True)
    assert ": -Infinity" in (tmp_path / "out.json").read_text()

    *timed, counting, broken = rows_of(report(tmp_path / "out.json", out=tmp_path / "r.csv"))
    assert [(row["name"].split("/")[1], row["repeat"]) for row in timed] == [
        (size, repeat) for size in ("100", "400") for repeat in "012"]
    assert float(timed[0]["metrics.real_time_ns"]) == pytest.approx(100_000)
    assert float(timed[0]["metrics.items_per_second"]) == pytest.approx(10_000)
    assert (counting["metrics.iterations"], counting["metrics.hits"]) == ("10", "7")
    assert not {"metrics.nan", "metrics.up", "metrics.down"} & set(counting)
    assert (broken["status"], broken["metrics.real_time_ns"]) == ("failed", "")

    markdown = report(tmp_path / "out.json", out=tmp_path / "r.md")
    for expected in ("400 µs", "NaN, Infinity, hits 7, down –", "no device", "./sample"):
        assert expected in markdown


def test_a_copy_of_a_run_counts_once_and_dates_span_the_folder(tmp_path):
    for name, process, day in (("a", 1, 2), ("copy", 1, 2), ("b", 2, 1)):
        contents = document([real_run("latency", process_id=process)])
        contents["environment"]["date"] = f"2027-01-0{day}T10:00:00Z"
        save(tmp_path / f"{name}.json", contents)
    markdown = report(tmp_path, out=tmp_path / "r.md")
    assert "2 runs of 1 measurement" in markdown
    assert "| Date | 2027-01-01 to 2027-01-02 |" in markdown
    assert "| Server | same machine |" in markdown
