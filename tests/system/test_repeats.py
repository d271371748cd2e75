"""Which runs are repeats, and that a report, a sweep and a comparison say the same of them."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from harness import noted, parse_document, weir
from results import document, real_run, report, save

NOISE = [1, 1.002, 0.998, 1.001, 0.999]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def google(*entries, program="./bench"):
    """Each entry is a name, a repetition and a time, and then perhaps a family's index."""
    return {"context": {"executable": program}, "benchmarks": [
        {"name": name, "run_name": name, "run_type": "iteration", "repetition_index": repeat,
         "iterations": 10, "real_time": ns, "cpu_time": ns, "time_unit": "ns",
         **({"family_index": family[0]} if family else {})}
        for name, repeat, ns, *family in entries]}


def function(ns, *command, name="f", **keys):
    return {"kind": "micro", "name": name, "status": "valid", "notes": [], "parameters": {},
            "metrics": {"real_time_ns": ns}, "process_id": 7, "command": list(command), **keys}


def folder(name, *files):
    Path(name).mkdir()
    for index, contents in enumerate(files):
        save(Path(name, f"{index}.json"),
             document(contents) if isinstance(contents, list) else contents)
    return name


def markdown(*inputs):
    return report(*inputs, out=Path("report.md"))


def compared(*arguments):
    return parse_document(weir("compare", *arguments, "--json").stdout)["runs"]


def sweep(plan, *arguments):
    Path("plan.toml").write_text(plan)
    return weir("sweep", "plan.toml", "--dir", "out", *arguments)


def script(path, text):
    Path(path).write_text(f"#!/bin/sh\n{text}\n")
    os.chmod(path, 0o755)


def test_repetitions_of_one_process_are_as_doubtful_everywhere():
    save(Path("a.json"), google(*(("f", at, 100 * noise) for at, noise in enumerate(NOISE))))
    swept = sweep('[p]\nprogram = ["cat", "a.json"]').stdout
    for text in (markdown("a.json"), weir("report", "a.json").stdout, swept, markdown("out")):
        assert "100 ns ±10%" in text and "±0.2%" not in text and "process" in text
    assert "5 in 1 process" in swept and "5 runs in 1 process" in markdown("a.json")
    for side in ("a.json", "out"):
        [run] = compared(side, side)
        assert run["verdict"] == "inconclusive" and run["metrics"]["old_processes"] == 1
        assert run["metrics"]["ratio_high"] == pytest.approx(1.1, abs=0.005)


def test_a_process_counts_once_however_many_runs_it_took():
    folder("in", google(*(("f", at, 100) for at in range(9))), google(("f", 0, 200)))
    done = sweep('[p]\nprogram = ["cat", "in/{repeat}.json"]\nrepeats = 2\n'
                 "at-most.real_time_ns = 140")
    assert done.returncode == 1 and "real_time_ns is 150 ns" in done.stdout
    for text in (markdown("in"), done.stdout, markdown("out")):
        assert "150 ns" in text and "10 in 2 processes" in text and "110 ns" not in text
    for side in ("in", "out"):
        assert compared(side, side)[0]["metrics"]["old_real_time_ns"] == 150


@pytest.mark.parametrize("is_given", [False, True])
def test_only_cores_that_the_user_chose_make_another_case(is_given):
    def on_core(core):
        run = real_run("latency", parameters={"cpus": [core], "server_cpus": [core + 1]},
                       metrics={"rtt_p50_ns": 1000 + core})
        run["command"] += ["--cpus", str(core)] if is_given else []
        return [run]

    folder("old", on_core(0), on_core(2))
    assert f"2 runs of {2 if is_given else 1} measurement" in markdown("old")
    runs = compared("old", folder("new", on_core(4), on_core(6)), "--metric", "rtt_p50_ns")
    if is_given:
        assert sorted(run["presence"] for run in runs) == ["added"] * 2 + ["removed"] * 2
    else:
        assert [(run["metrics"]["old_processes"], run["notes"]) for run in runs] == [(2, [])]


@pytest.mark.parametrize("entries", [
    [("f", 0, 32), ("f", 0, 3000)],
    [("f", 0, 32), ("f", 0, 3000), ("f", 1, 3000)],
    [("f", 0, 3000, 1), ("f", 1, 3000, 1), ("f", 0, 32, 0), ("f", 1, 32, 0)],
    None,
], ids=["plain", "more_repetitions", "interleaved", "weirs_own"])
def test_two_cases_of_one_name_are_two_cases(entries):
    save(Path("a.json"), google(*entries) if entries else document([function(32), function(3000)]))
    sweep('[p]\nprogram = ["cat", "a.json"]')
    for side, prefix in (("a.json", ""), ("out", "p/")):
        assert "of 2 measurements" in markdown(side)
        assert {run["name"]: run["metrics"]["old_real_time_ns"] for run in compared(side, side)} \
            == {prefix + "f": 32, prefix + "f #2": 3000}


@pytest.mark.parametrize("files", [
    [[function(100, "old/bench")], [function(1000, "new/bench")]],
    [[function(100, "./bench", program_id="ab")], [function(1000, "./bench", program_id="cd")]],
    [[function(100, "luajit", "a.lua", program_id="ab")],
     [function(1000, "luajit", "b.lua", program_id="ab")]],
    [[function(100, "./bench", "--data=small")], [function(1000, "./bench", "--data=large")]],
    [google(("f", 0, 100), program="./a"), google(("f", 0, 1000), program="./b")],
], ids=["paths", "builds", "scripts", "arguments", "google"])
def test_one_case_from_different_programs_is_side_by_side(files):
    text = markdown(folder("in", *files))
    assert "100 ns" in text and "1.00 µs" in text and "550 ns" not in text
    done = weir("compare", "in", "in")
    assert done.returncode == 2 and "read each alone" in done.stderr


@pytest.mark.parametrize("files", [
    [[function(100, "./bench", "--out", "0.json")], [function(200, "bench", "--out=1.json")]],
    [[function(100, "./bench", program_id="ab")], [function(200, "/opt/copy", program_id="ab")]],
    [[function(100, "./a")], [function(5, "./b", name="g")], [function(200, "./a")]],
    [google(("f", 0, 100), program="./bench"), google(("f", 0, 200), program="bench")],
], ids=["flags", "copies", "other_cases", "google"])
def test_runs_of_the_same_program_are_repeats(files):
    assert "150 ns" in markdown(folder("in", *files))
    assert compared("in", "in")[0]["metrics"]["old_processes"] == 2


def test_a_comparison_saved_among_its_inputs_is_not_one_of_them():
    for name, ns in (("a", 100), ("b", 200)):
        folder(name, *([function(ns * noise)] for noise in NOISE))
    first, second = (weir("compare", "a", "b", "--json", "--out", "b/cmp.json") for _ in range(2))
    assert (first.returncode, second.returncode) == (1, 1) and first.stdout == second.stdout
    Path("alone").mkdir()
    os.rename("b/cmp.json", "alone/cmp.json")
    assert "1 slower" in weir("report", "alone").stdout


@pytest.mark.parametrize("program", [
    ["./bench"], ["env", "A=1", "./bench"], ["sh", "-c", "./bench | cat"], ["sh", "bench.sh"]])
def test_a_sweep_is_not_resumed_after_its_program_changed(program):
    file = "bench.sh" if "bench.sh" in program else "bench"
    script(file, "echo t_ns=100")
    assert sweep(f"[p]\nprogram = {program}\nrepeats = 2").returncode == 0
    os.remove("out/cells/000002.json")
    script(file, "echo t_ns=200")
    done = weir("sweep", "--resume", "--dir", "out")
    assert done.returncode == 2 and f'{file}" has changed' in done.stderr
    script(file, "echo t_ns=100")
    assert weir("sweep", "--resume", "--dir", "out").returncode == 0


def test_a_rebuilt_library_is_a_changed_program():
    def build(source, *flags):
        subprocess.run(["cc", "-xc", "-", *flags], input=source, text=True, check=True)

    build("int ns(void) { return 100; }", "-shared", "-o", "libwork.so")
    build('#include <stdio.h>\nint ns(void); int main(void) { printf("t_ns=%d", ns()); }',
          "-o", "bench", "-L.", "-lwork", "-Wl,-rpath,$ORIGIN")
    assert sweep('[p]\nprogram = ["./bench"]').returncode == 0
    build("int ns(void) { return 200; }", "-shared", "-o", "libwork.so")
    assert 'libwork.so" has changed' in weir("sweep", "--resume", "--dir", "out").stderr


def test_a_sweep_stops_if_its_program_changes_meanwhile():
    script("next", "echo t_ns=200")
    script("bench", "echo t_ns=100; [ $1 = 0 ] || mv next bench")
    done = sweep('[p]\nprogram = ["./bench", "{repeat}"]\nrepeats = 3')
    assert done.returncode == 3 and "changed while the sweep ran. 1 of 3" in done.stderr


def test_cells_may_build_what_they_run_and_write_what_they_name():
    script("made", "")
    Path("log").touch()
    plan = """[p]
        program = ["sh", "-c", "echo echo n={n} > made; echo >> $0; sh made", "log"]
        n = [1, 2]"""
    assert sweep(plan).returncode == 0
    os.remove("out/cells/000001.json")
    assert sweep(plan, "--resume").returncode == 0


def test_a_folder_that_lists_no_programs_resumes():
    sweep('[p]\nprogram = ["echo", "n=1"]\nrepeats = 2')
    record = json.loads(Path("out/sweep.json").read_text())
    del record["programs"]
    save(Path("out/sweep.json"), record)
    os.remove("out/cells/000002.json")
    assert weir("sweep", "--resume", "--dir", "out").returncode == 0


def test_a_sweep_says_how_many_invalid_runs_it_tried_again():
    for name, status in (("0", "invalid"), ("1", "invalid"), ("2", "valid")):
        save(Path(name), document([function(1, status=status, notes=["It stalled."]),
                                   function(1, name="g")]))
    script("bench", "cat $(wc -l < log); echo >> log")
    Path("log").touch()
    done = sweep('[p]\nprogram = ["./bench"]\nretries = 2')
    assert done.returncode == 0
    assert noted(parse_document(Path("out/result.json").read_text())["runs"][0], "attempt 3")
    for text in (done.stdout, *(Path("out", f"report.{to}").read_text() for to in ("md", "html"))):
        assert "Taken again: 2 invalid runs" in text
