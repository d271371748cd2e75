"""--help and its examples, --version, and the manual page."""

import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest
from declared import COMMANDS, examples_in, help_of, options_of
from harness import BUILD, ROOT, WEIR, Background, wait_until, weir
from hosts import Host
from suites import FIXTURE, suite

EXAMPLES = [line for command in COMMANDS for line in examples_in(help_of(command))]


def test_the_overview_has_an_example_of_every_command():
    assert {"throughput", "compare", "sweep", "report"} < set(COMMANDS)
    for command, example in zip(COMMANDS, examples_in(help_of()), strict=True):
        assert f"weir {command}" in example and example in EXAMPLES


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_examples_of_its_own(command):
    examples = examples_in(help_of(command))
    assert len(examples) >= 2 and all(f"weir {command}" in line for line in examples)
    assert weir("help", command).stdout == weir(command, "-h").stdout == help_of(command)


def test_no_command_or_an_unknown_one_is_bad_input():
    assert (weir().returncode, weir().stdout, weir().stderr) == (2, "", help_of())
    for words in (["latancy"], ["help", "latancy"], ["Latency", "--help"]):
        done = weir(*words)
        assert done.returncode == 2 and 'did you mean "latency"?' in done.stderr


def test_the_version_is_the_projects():
    [version] = re.findall(r"project\(weir VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    assert weir("--version").stdout == f"weir {version}\n"


@pytest.fixture(scope="module")
def nowhere():
    """A host with nothing but loopback."""
    host = Host()
    yield host
    host.close()


@pytest.fixture(scope="module")
def props(tmp_path_factory):
    """A folder with every file that the examples name."""
    folder = tmp_path_factory.mktemp("examples")
    (folder / "token").write_text("correct-horse-battery-staple")
    (folder / "plan.toml").write_text('[l]\ncommand = "latency"\ncount = 10\nwarmup = 0')
    (folder / "Makefile").write_text("all:\n")
    (folder / "lab.toml").write_text("seconds = 1")
    subprocess.run(["sh", "-ec", f"""
        mkdir old new logs data bin
        for side in old new; do ln -s "{BUILD}/tests/weir_cases" $side/bench; done
        echo foo | tee log logs/a.log | gzip >x.gz
        for tool in ssh zstd; do printf '#!/bin/sh\\ncat >/dev/null' >bin/$tool; done
        chmod +x bin/*
        "{WEIR}" latency -n 10 --warmup 0 --out result.json || [ $? = 1 ]
        "{WEIR}" sweep plan.toml --dir results || [ $? = 1 ]
        for copy in before after last-week today; do cp -r results $copy; done
        git init -qb main
        for step in 1 2; do git -c user.name=t -c user.email=t@t commit --allow-empty -m $step; done
        git tag v1.0 HEAD~
        """], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return folder


def catches_interrupts(pid):
    caught = re.search(r"SigCgt:\s(\w+)", Path(f"/proc/{pid}/status").read_text())[1]
    return int(caught, 16) >> (signal.SIGINT - 1) & 1


@pytest.mark.parametrize("example", EXAMPLES)
def test_the_example_is_accepted(example, props, nowhere, tmp_path):
    """It ends, or begins to measure and is interrupted, with no complaint about its input."""
    subprocess.run(["cp", "-a", f"{props}/.", tmp_path], check=True)
    if example.startswith("weir sweep") and "--dir results" in example and "resume" not in example:
        (tmp_path / "results").rename(tmp_path / "earlier")
    example = example.replace("PID", str(os.getpid()))
    words = shlex.split(re.sub(r" >\w+$", "", example).replace("HOST", "127.0.0.1"))
    environment = {**os.environ, "PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    with Background(*words[words.index("weir") + 1:], prefix=nowhere.prefix, cwd=tmp_path,
                    env=environment) as running:
        wait_until(lambda: running.process.poll() is not None or catches_interrupts(running.pid),
                   "it has read its arguments")
        done = running.finish() if "pipe" in words else running.interrupt()
    if words[0] == "weir":
        assert done.returncode in (0, 1, 3), done.stderr
    else:  # It looks for its launcher once it has read its arguments.
        assert "a fleet needs a launcher" in done.stderr


def test_a_suites_examples_run(tmp_path):
    examples = examples_in(suite("--help").stdout)
    assert len(examples) >= 2
    for example in examples:
        done = suite(*example.removeprefix(FIXTURE).split(), "a", cwd=tmp_path)
        assert done.returncode == 0 and done.stdout, done.stderr


def test_the_listed_choices_are_all_there_are():
    refusal = weir("latency", "--transport", "none").stderr
    transports = refusal.split("there are ")[1].strip().split(", ")
    assert options_of("latency")["--transport"].split("|") == transports
    plans = re.search(r"PLAN (\S+)\|FILE", help_of("sweep"))[1].split("|")
    assert sorted(plans) == sorted(plan.stem for plan in (ROOT / "plans").glob("*.toml"))


@pytest.fixture
def page(tmp_path):
    (tmp_path / "weir.1").write_text(weir("--manual").stdout)
    return tmp_path / "weir.1"


def test_the_manual_page_is_well_formed(page):
    done = subprocess.run(["mandoc", "-T", "lint", "-W", "warning", page], capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"")


def test_the_manual_page_has_every_option_and_example(page):
    done = subprocess.run(["man", "--warnings=w", "-l", page], capture_output=True, text=True,
                          env={"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", "MANWIDTH": "80"})
    assert (done.returncode, done.stderr) == (0, "")
    flags = re.findall(r"^  (--[\w-]+)", suite("--help").stdout, re.M)
    options = [option for command in COMMANDS for option in options_of(command)]
    listed = re.findall(r"^ +(?:-[\w-]+, )*(--[\w-]+)", done.stdout, re.M)
    assert {*flags, *options} <= set(listed)
    assert set(EXAMPLES) <= {line.strip() for line in done.stdout.splitlines()}


def test_the_manual_page_can_be_reproduced():
    done = weir("--manual", env={**os.environ, "SOURCE_DATE_EPOCH": "86400"})
    assert done.stdout.startswith(".TH WEIR 1 1970-01-02 ")
