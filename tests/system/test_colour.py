"""Colour and other escape sequences go only to a terminal that wants them."""

import os
import re
import subprocess

import pytest
from harness import BUILD, WEIR
from suites import FIXTURE
from terminal import shown_by

GOOGLE = BUILD / "tests" / "gbench" / "google_behaviours"
BRIEFLY = ["--benchmark_filter=^one_item", "--benchmark_dry_run"]
every_suite = pytest.mark.parametrize("suite", [
    [FIXTURE, "a", "--benchmark_dry_run"], [GOOGLE, *BRIEFLY], [GOOGLE, "console", *BRIEFLY],
], ids=["weir", "google", "own reporter"])


def environment(**variables):
    return {**{name: value for name, value in os.environ.items()
               if name not in ("TERM", "NO_COLOR")}, **variables}


def has_colour(text):
    return bool(re.search(r"\x1b\[[\d;]*m", text))


@every_suite
@pytest.mark.parametrize("variables, coloured", [
    ({"TERM": "xterm"}, True), ({"TERM": "xterm", "NO_COLOR": ""}, True),
    ({"TERM": "xterm", "NO_COLOR": "1"}, False), ({"TERM": "xterm", "NO_COLOR": "0"}, False),
    ({"TERM": "dumb"}, False), ({}, False)])
def test_a_suite_heeds_the_terminal(suite, variables, coloured):
    shown = shown_by(*suite, env=environment(**variables))
    assert re.search(r"\d [mnuµ]?s", shown) and has_colour(shown) == coloured


@every_suite
def test_the_flag_has_the_last_word(suite):
    assert has_colour(shown_by(*suite, "--benchmark_color=true", env=environment(NO_COLOR="1")))
    assert "\x1b" not in shown_by(*suite, "--benchmark_color=false", env=environment(TERM="xterm"))


@every_suite
def test_a_pipe_gets_no_colour(suite):
    assert b"\x1b" not in subprocess.check_output(suite, env=environment(TERM="xterm"))


@pytest.mark.parametrize("arguments", [
    ["sweep", "plan.toml"], ["compare", "--commands", "true", "true", "--max-time", "0.2"]])
def test_progress_has_no_colour_and_is_not_redrawn_on_a_dumb_terminal(arguments, tmp_path):
    (tmp_path / "plan.toml").write_text('[l]\ncommand = "latency"\ncount = 10\nwarmup = 0')
    shown = shown_by(WEIR, *arguments, cwd=tmp_path, env=environment(TERM="xterm"))
    assert "\x1b[K" in shown and not has_colour(shown)
    shown = shown_by(WEIR, *arguments, cwd=tmp_path, env=environment(TERM="dumb"))
    assert shown and "\x1b" not in shown
