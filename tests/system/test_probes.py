"""The examples of the pipeline probes, run as their users would."""

import csv
import gzip
import subprocess

from harness import BUILD, parse_document


def example(name, *arguments):
    return subprocess.run([BUILD / "examples" / name, *map(str, arguments)], capture_output=True,
                          text=True, timeout=60)


def by_name(run, kind):
    return {each["name"]: each for each in run[kind]}


def test_probes_leave_the_data_alone_and_count_it(tmp_path):
    rows = [[str(line), f'"{line * line}"', "GET"] for line in range(60_000)]
    text = "".join(" ".join(row) + "\n" for row in rows).encode()
    log, table, out = tmp_path / "log.gz", tmp_path / "rows.gz", tmp_path / "run.json"
    log.write_bytes(gzip.compress(text))
    done = example("recompress", "--compressors", 2, "--out", out, log, table)
    assert (done.returncode, done.stdout) == (0, "")
    with gzip.open(table, "rt") as file:
        assert list(csv.reader(file)) == rows

    run = parse_document(out.read_text())["runs"][0]
    assert run["parameters"] == {"compressors": 2, "level": 6}
    notes = subprocess.check_output(["readelf", "-n", BUILD / "examples" / "recompress"], text=True)
    assert f"Build ID: {run['program_id']}\n" in notes
    assert list(by_name(run, "stages")) == ["read", "decompress", "parse", "compress", "write"]
    sizes = {name: each["metrics"]["bytes"] for name, each in by_name(run, "channels").items()}
    assert sizes["raw"] == log.stat().st_size
    assert sizes["text"] == len(text)
    assert sizes["packed"] == table.stat().st_size


def test_a_c_program_balances_the_books_of_a_slot_that_drops(tmp_path):
    done = example("camera", tmp_path / "run.json")
    assert done.returncode == 0 and "detect" in done.stderr
    run = parse_document((tmp_path / "run.json").read_text())["runs"][0]
    frames = by_name(run, "channels")["frames"]["metrics"]
    assert frames["pushes"] == 60 == frames["pops"] + frames["drops"]
    assert by_name(run, "stages")["detect"]["metrics"]["items"] == frames["pops"]
    assert run["metrics"]["latency_p50_ns"] >= 1e6
