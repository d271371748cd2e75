"""Makes a sanitiser's report fail the tests, whichever process it comes from.

A report goes to stderr and changes the exit status, and nobody may be looking at either: a suite's
worker is muted, a server is killed. So every process writes its reports into one folder.

`sanitisers.py COMMAND...` runs a command in that way.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from harness import BUILD, ROOT, SANITISERS

SUPPRESSIONS = ROOT / "tests" / "sanitisers"
# The default status is 1, which is also Weir's for an invalid run. GCC's UBSan, beside ASan, writes
# nothing but the summary to the log.
OPTIONS = "exitcode=66:halt_on_error=1:print_summary=1:print_stacktrace=1:print_suppressions=0"
OWN_OPTIONS = {
    # GCC 12's runtime guesses the size of a loaded library's thread storage, and can crash on it.
    "ASAN_OPTIONS": "detect_stack_use_after_return=1:check_initialization_order=1:"
                    "intercept_tls_get_addr=0",
    "LSAN_OPTIONS": f"suppressions={SUPPRESSIONS}/leaks.txt",
    "TSAN_OPTIONS": f"suppressions={SUPPRESSIONS}/races.txt:atexit_sleep_ms=0",
    "UBSAN_OPTIONS": "",
}


def skip_sanitised(reason, by=""):
    """A mark. `by` is "address" or "thread", if the other sanitiser is no obstacle."""
    return pytest.mark.skipif(bool(SANITISERS) and by in SANITISERS, reason=reason)


counts_heap = skip_sanitised("ThreadSanitizer does not report every allocation", by="thread")
has_own_descriptors = skip_sanitised("under ThreadSanitizer all threads share theirs", by="thread")


def inherited():
    """What a process needs from the environment, if it is given none of the rest."""
    return {name: os.environ[name] for name in OWN_OPTIONS if name in os.environ}


def letting_crash():
    """Variables with which a crash is a signal, as ever, and not a report."""
    return {name: os.environ.get(name, "") + ":handle_segv=0:handle_abort=0"
            for name in OWN_OPTIONS}


def variables(folder):
    return {name: f"{own}:{OPTIONS}:log_path={folder}/report" for name, own in OWN_OPTIONS.items()}


@contextmanager
def reports():
    """Sets the environment, and gives a function that takes the reports written so far."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)  # Some tests change their user.
        os.environ.update(variables(folder))
        os.environ["PATH"] = f"{BUILD}/tests/sanitisers/path:{os.environ['PATH']}"

        def take():
            texts = []
            for file in Path(folder).iterdir():
                texts.append(f"{file.name}:\n{file.read_text(errors='replace')}")
                file.unlink()
            return "\n".join(texts)

        yield take


def check_every_test(config):
    """For pytest_configure, which comes before any test module can copy the environment."""
    stack = ExitStack()
    config.add_cleanup(stack.close)
    take = stack.enter_context(reports())

    class Check:
        @pytest.hookimpl(trylast=True)  # After the fixtures have ended their processes.
        def pytest_runtest_teardown(self):
            if found := take():
                pytest.fail(found, pytrace=False)

    config.pluginmanager.register(Check())


if __name__ == "__main__":
    with reports() as take_reports:
        status = subprocess.call(sys.argv[1:])
        sys.exit(take_reports() or status)
