"""What is stored holds no credentials and, with --anonymous, no user or home folder."""

import hashlib
import json
import os
import re
from pathlib import Path

import pytest
from harness import parse_document, weir
from suites import suite

EVERY_FORMAT = ["--out", "r.json", "--out", "r.html", "--out", "r.md", "--out", "r.csv"]
ORDINARY = "seed=1 --key=2 3fc52e1d9c0b8a7f6e5d4c3b2a190817263544ff"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stored(folder="."):
    return "".join(file.read_text() for file in Path(folder).rglob("*") if file.is_file())


def runs_in(file):
    return parse_document(Path(file).read_text())["runs"]


def write_result(file, name="a", environment=None, **more):
    runs = [{"kind": "micro", "name": name, "status": "valid", "notes": [], "parameters": {},
             "process_id": process, "better": {"real_time_ns": "lower"},
             "metrics": {"real_time_ns": 10 + process / 100}, **more} for process in (1, 2, 3)]
    document = {"schema_version": 1, "environment": environment or {}, "runs": runs}
    Path(file).write_text(json.dumps(document))


@pytest.mark.parametrize(("name", "line"), [("password", "true {password}"),
                                            ("p", "true --password={p}")])
def test_each_value_of_a_listed_credential_is_masked(name, line):
    done = weir("time", *EVERY_FORMAT, "--runs", 2, "-L", name, "s3cret1,s3cret2", line)
    assert done.returncode == 0 and len(runs_in("r.json")) == 2 and "s3cret" not in stored()


def test_a_pipeline_runs_with_its_credentials_and_is_stored_without():
    pipeline = (f"PGPASSWORD=s3cret1 printenv PGPASSWORD | cat - | sh -c cat - {ORDINARY} "
                "'Authorization: Bearer s3cret2' https://me:s3cret3@host/ --password=s3cret4")
    assert weir("pipe", *EVERY_FORMAT, pipeline).stdout == "s3cret1\n"
    assert "s3cret" not in stored()
    assert ORDINARY in runs_in("r.json")[0]["parameters"]["pipeline"]


def test_a_password_that_a_plan_gives_as_a_number_is_masked():
    os.mkdir("out")
    Path("plan.toml").write_text('[p]\nprogram = ["env", "PGPASSWORD={v}", "echo", "x=1"]\n'
                                 "v = [98765401, 98765402]\n")
    assert weir("sweep", "plan.toml", "--dir", "out").returncode == 0
    assert "9876540" not in stored("out")
    assert len({run["name"] for run in runs_in("out/result.json")}) == 2


def test_anonymous_takes_users_and_hosts_out_of_a_pipeline():
    weir("pipe", "--anonymous", *EVERY_FORMAT, ": psql -U hank | : ssh erin@build7.example")
    assert "psql -U user-" in stored() and not re.search("hank|erin@|build7", stored())


def test_reports_on_the_way_are_masked_too():
    done = weir("pipe", "--every", 0.05, "--watchdog", 0.05, "TOKEN=s3cret sleep 0.3 | cat")
    assert "TOKEN=REDACTED" in done.stderr and "s3cret" not in done.stderr


def test_stages_and_results_that_differ_only_in_a_secret_stay_apart():
    os.mkdir("all")
    for file, secret in enumerate(("first1", "first1", "other2")):
        weir("pipe", "--out", f"all/{file}.json", f"TOKEN={secret} true | TOKEN=third3 true")
    runs = [runs_in(f"all/{file}.json")[0] for file in range(3)]
    assert runs[0]["name"] == runs[1]["name"] != runs[2]["name"]
    one, other = (re.search(r"REDACTED-(\w+)", stage["name"])[1] for stage in runs[0]["stages"])
    assert one != other and one not in hashlib.sha256(b"first1").hexdigest()
    weir("report", "all", "--out", "r.md")
    assert "3 runs of 2 measurements" in Path("r.md").read_text()


def test_a_compared_commands_complaint_is_masked_before_it_is_shortened():
    # The cut falls inside the second word.
    failing = "printf '%195s' s3cret1 >&2; echo s3cret2 $DB_PASSWORD >&2; seq 200 >&2; false"
    done = weir("compare", "--commands", "true", f": --token s3cret1 --secret=s3cret2; {failing}",
                *EVERY_FORMAT, env={**os.environ, "DB_PASSWORD": "s3cret3"})
    assert "It said" in stored() and "s3cr" not in stored() + done.stdout + done.stderr


def test_a_suites_command_and_context_are_masked_in_both_formats():
    suite("a", "--benchmark_context=token=s3cret1,commit=abc", *EVERY_FORMAT,
          "--benchmark_out=g.json")
    assert "s3cret" not in stored()
    assert json.loads(Path("g.json").read_text())["context"]["commit"] == "abc"


SWEEP = """
repeats = 1
[db]
program = ["sh", "-c", "echo $0 >> log; echo bad {x} >&2; echo n=1; [ {x} != s3cret2 ]",
           "--password={x}"]
x = ["s3cret1", "s3cret2"]
"""


def test_a_sweeps_folder_holds_no_credentials_and_is_resumed():
    Path("plan.toml").write_text(SWEEP)
    assert "s3cret" not in weir("sweep", "plan.toml", "--dry-run").stdout
    weir("sweep", "plan.toml", "--dir", "out")
    names = [run["name"] for run in runs_in("out/result.json")]
    assert len(set(names)) == 2 and "It said: bad REDACTED" in stored("out")

    os.remove("out/cells/000001.json")
    weir("sweep", "--resume", "--dir", "out")
    assert [run["name"] for run in runs_in("out/result.json")] == names
    assert Path("log").read_text().count("--password=s3cret1") == 2
    assert "s3cret" not in stored("out")

    Path("plan.toml").write_text(SWEEP.replace("s3cret1", "s3cret3"))
    assert "has changed" in weir("sweep", "--resume", "--dir", "out").stderr


@pytest.mark.parametrize("old", ["s3cret1", "REDACTED-0123abcd4567"],
                         ids=["stored by the first release", "masked on another machine"])
def test_a_stored_comparison_finds_its_case(old):
    write_result("old.json", f"get --token={old}")
    write_result("new.json", "get --token=s3cret1")
    os.mkdir("out")
    weir("compare", "old.json", "new.json", "--out", "out/r.json")
    weir("report", "old.json", "--out", "out/r.html")
    [run] = runs_in("out/r.json")
    assert run["metrics"]["ratio"] == pytest.approx(1) and "s3cret" not in stored("out")


def test_anonymous_leaves_out_users_and_home_folders():
    variables = {**os.environ, "USER": "alice", "HOME": "/srv/homes/a17"}
    weir("pipe", "--anonymous", *EVERY_FORMAT,
         ": /srv/homes/a17/x /home/bertha/x | : by alice carla@far --user dora", env=variables)
    assert not re.search("alice|a17|bertha|carla|dora", stored())
    first = runs_in("r.json")[0]["stages"][0]["name"]
    assert len(set(re.findall(r"/home/(user-\d)/x", first))) == 2


def test_an_anonymous_sweep_does_too():
    Path("plan.toml").write_text('repeats = 1\n[p]\nprogram = ["sh", "-c", "echo n=1",'
                                 ' "{file}"]\n'
                                 'file = ["/home/alice/x", "/home/bertha/x"]\n')
    weir("sweep", "plan.toml", "--dir", "out", "--anonymous")
    assert len({run["name"] for run in runs_in("out/result.json")}) == 2
    assert not re.search("alice|bertha", stored("out"))
    assert weir("sweep", "plan.toml", "--resume", "--dir", "out").returncode == 0


def test_a_report_can_be_made_anonymous_afterwards():
    for number, host in enumerate(("castor", "pollux")):
        write_result(f"{number}.json", environment={"host_name": host},
                     command=["/home/alice/bench", "--data", f"{host}:/x"])
    os.mkdir("out")
    done = weir("report", "0.json", "1.json", "--anonymous", "--out", "out/r.html",
                "--out", "out/r.md", "--out", "out/r.csv")
    assert done.returncode == 0 and not re.search("castor|pollux|alice", stored("out"))
    assert "host-1" in stored("out") and "host-2" in stored("out")


@pytest.mark.parametrize("command", ["report", "compare"])
def test_markdown_is_fit_for_a_pull_request(command):
    name = "ask @name, @org/team or me@example.org of #123, a/b#4 and GH-5"
    for side in ("old", "new"):
        write_result(f"{side}.json", name, {"kernel": {"command_line": f"site={side}-secret"}})
    weir(command, "old.json", "new.json", "--out", "r.md")
    text = Path("r.md").read_text()
    assert name in text.replace("`", "") and "site=" not in text
    assert not re.search(r"@|#\d|GH-", re.sub(r"```.*?```|`[^`]*`", "", text, flags=re.S))


def test_csv_has_no_control_characters():
    write_result("in.json", "a\x1b[2J\x07\x9b\x7fb")
    weir("report", "in.json", "--out", "r.csv")
    assert ",a?[2J???b," in Path("r.csv").read_text()
