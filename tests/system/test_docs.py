"""Runs the examples in the README and docs/, and checks their links.

The `sh` blocks of a page run in order in one scratch folder. A `toml` block that opens with
`# NAME.toml` is saved under that name first. Blocks of code must be quotes from examples/ or
tests/kinds/, which CTest builds and runs. `text` blocks hold output, and commands that need another
host or minutes. A command must exit with 0, unless its line ends in `# Exits with N`.
"""

import os
import re
import signal
import subprocess
from contextlib import suppress

import pytest
from cluster import MPI_ON_LOOPBACK
from harness import BUILD, DISTURBANCE, ROOT, SANITISERS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

# A busy machine can make any run invalid. That alone may turn status 0 into 1, if Weir says so.
PRELUDE = f"""set -eo pipefail
unless_disturbed() {{
  local status=0 logged=$(stat -c %s "$log") own=$log.$BASHPID
  command "$@" | tee "$own" || status=$?
  [ $status = 1 ] && tail -c +$logged "$log" | grep -qE '^[^+]*({DISTURBANCE})' - "$own" ||
    return $status
}}
weir() {{ unless_disturbed weir "$@"; }}
mpirun() {{ unless_disturbed mpirun "$@"; }}
log=$PWD/.log
"""


def with_expected_statuses(script):
    return re.sub(r"^(.*\S) +# Exits with (\d+)\b.*$",
                  r"status=0; { command \1; } || status=$?; [ $status = \2 ]", script, flags=re.M)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.M | re.S)


@every_page
def test_shell_examples_run(page, tmp_path):
    if "thread" in SANITISERS and "gst-launch" in "".join(blocks(page, "sh")):
        pytest.skip("ThreadSanitizer cannot see GLib's locks")
    if "thread" in SANITISERS and "allocations" in "".join(blocks(page, "sh")):
        pytest.skip("ThreadSanitizer does not report every allocation")
    for block in blocks(page, "toml"):
        if name := re.match(r"# (\S+\.toml)\n", block):
            (tmp_path / name[1]).write_text(block)
    environment = {**os.environ, "PATH": f"{BUILD}/bin:{BUILD}/examples:{os.environ['PATH']}",
                   **MPI_ON_LOOPBACK}
    script = PRELUDE + with_expected_statuses("\n".join(blocks(page, "sh")))
    with open(tmp_path / ".log", "w+") as log:
        shell = subprocess.Popen(["bash", "-xc", script],
                                 cwd=tmp_path, env=environment, stdin=subprocess.DEVNULL,
                                 stdout=log, stderr=log, start_new_session=True)
        try:
            status = shell.wait(240)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
        log.seek(0)
        assert status == 0, log.read()[-3000:]


@every_page
@pytest.mark.parametrize("language", ["cpp", "c", "lua"])
def test_code_examples_are_quotes_from_programs_that_run(page, language):
    def squeeze(text):
        return " ".join(text.split())

    programs = [squeeze(path.read_text()) for folder in ("examples", "tests/kinds")
                for path in (ROOT / folder).glob(f"*.{language}")]
    for block in blocks(page, language):
        assert any(squeeze(block) in program for program in programs), block


@every_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```$|`[^`\n]*`", "", page.read_text(), flags=re.M | re.S)
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
        assert (page.parent / target).exists(), target
