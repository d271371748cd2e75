"""Results and plans as people, shells and Windows save them."""

import gzip
import json
from pathlib import Path

import pytest
from harness import weir

GOOGLE = json.dumps({"context": {}, "benchmarks": [
    {"name": "größe", "iterations": 1, "real_time": 32, "cpu_time": 32}]},
    indent=2, ensure_ascii=False)
OURS = json.dumps({"schema_version": 1, "environment": {}, "runs": [
    {"kind": "micro", "name": "größe", "status": "valid", "notes": [], "parameters": {},
     "metrics": {"real_time_ns": 32}}]}, ensure_ascii=False)
PLAN = '[p]\nprogram = ["echo", "größe: n=1"]\n'


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def shown(contents):
    Path("r.json").write_bytes(contents)
    return weir("report", "r.json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("greeting", ["", "[INFO] Loading {5} files\r\n\r\n"])
@pytest.mark.parametrize("text", [GOOGLE, OURS], ids=["google", "ours"])
def test_a_result_is_read_in_utf16_and_after_a_greeting(text, greeting, encoding):
    done = shown(f"\ufeff{greeting}{text}".encode(encoding))
    assert "größe" in done.stdout and "32.0 ns" in done.stdout, done.stderr


def test_a_pipe_may_greet_too():
    assert "32.0 ns" in weir("report", "/dev/stdin", input="Hello\n" * 20_000 + GOOGLE).stdout


@pytest.mark.parametrize("contents, words", [
    (b'Running ./a\nname,iterations,real_time,cpu_time\n"f",1,2,2\n',
     ["Google Benchmark's CSV", "--benchmark_out=FILE.json"]),
    ("-----\r\nBenchmark   Time   CPU   Iterations\r\nf 1 ns 1 ns 9\r\n".encode("utf-16"),
     ["console table", "--benchmark_out=FILE.json"]),
    (("Hi\n" + GOOGLE.replace('  "benchmarks', 'set up\n  "benchmarks')).encode(),
     ['line 4: bad JSON at "set up"', "--benchmark_out"]),
    ((GOOGLE + "\nDone\n").encode(), ['at "Done"', "--benchmark_out"]),
    (GOOGLE.replace("32", '"N/A"').encode(), ['benchmark 1: "real_time"']),
    (b"udp 64 B    received 1 Gbit/s\n", ["not JSON", "--out FILE.json"]),
    (b"input,kind,name,repeat\r\n", ["report in CSV"]),
    (gzip.compress(OURS.encode()), ["gunzip"]),
    (OURS.encode("utf-16-le"), ["UTF-16", "UTF-8"]),
    (OURS.encode("utf-16")[:-1], ["UTF-16", "save it as UTF-8"]),
    (OURS.encode("utf-32"), ["UTF-32", "save it as UTF-8"]),
], ids=lambda value: value[0] if isinstance(value, list) else "")
def test_anything_else_is_told_for_what_it_is(contents, words):
    done = shown(contents)
    assert done.returncode == 2 and all(word in done.stderr for word in ["r.json", *words])


def test_an_endless_file_is_refused():
    assert "larger than 64 MiB" in weir("report", "/dev/zero").stderr


def test_a_plan_in_utf16_runs_and_resumes():
    Path("plan.toml").write_bytes(PLAN.replace("\n", "\r\n").encode("utf-16"))
    assert weir("sweep", "plan.toml", "--dir", "out").returncode == 0
    assert "größe" in Path("out/plan.toml").read_text()
    assert weir("sweep", "--resume", "--dir", "out").returncode == 0
    Path("plan.toml").write_bytes(PLAN.encode("utf-16-le"))
    assert "UTF-16 without a byte order mark" in weir("sweep", "plan.toml").stderr
