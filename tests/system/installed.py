"""What must work with any Weir outside the checkout, however it got there."""

import re
import subprocess

from harness import ROOT, parse_document
from sanitisers import skip_sanitised

EXAMPLE = ROOT / "examples" / "paced_calls.cpp"
GOOGLE_EXAMPLE = ROOT / "examples" / "google_style.cpp"
GUIDE = (ROOT / "docs" / "install.md").read_text()
# The tests build the guide's own CMake code.
FIND_IT, FETCH_IT, ASK_FOR_MORE = re.findall(r"^```cmake\n(.*?)^```", GUIDE, re.M | re.S)
unsanitised = skip_sanitised("a consumer would need the sanitiser's flags")

# One short cell of each command that the survey runs.
SHORT_SURVEY = """
warmup = 0
seconds = 0.1
[stream]
command = "throughput"
[latency]
command = "latency"
[capacity]
command = "capacity"
rate = "1M"
width = "20%"
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=500, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_survey(weir, folder, prefix=()):
    assert "udp/size:1472" in run(*prefix, weir, "sweep", "--dry-run", cwd=folder)
    (folder / "short.toml").write_text(SHORT_SURVEY)
    done = subprocess.run([*prefix, weir, "sweep", "short.toml", "--dir", "survey", "--json"],
                          cwd=folder, capture_output=True, text=True, timeout=120)
    # A busy machine can make a run invalid.
    assert done.returncode in (0, 1), done.stderr
    kinds = {run["kind"] for run in parse_document(done.stdout)["runs"]}
    assert kinds == {"throughput", "latency", "capacity"}
    assert "Chart.js Contributors" in (folder / "survey" / "report.html").read_text()


def build_project(folder, text, *definitions, prefix=()):
    """`text` follows project() in a CMakeLists.txt, and makes the program my_benchmark."""
    (folder / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.22)\nproject(consumer CXX)\n{text}")
    run(*prefix, "cmake", "-G", "Ninja", "-S", folder, "-B", folder / "build", *definitions)
    run(*prefix, "cmake", "--build", folder / "build")
    return folder / "build" / "my_benchmark"


def check_find_package(folder, *definitions, prefix=()):
    consumer = build_project(folder, f"""
        add_executable(my_benchmark "{EXAMPLE}")
        {FIND_IT}
        add_custom_command(TARGET my_benchmark POST_BUILD COMMAND weir::command --version)""",
                             *definitions, prefix=prefix)
    assert "p99: " in run(*prefix, consumer)


def compile_with_pkg_config(package, *command, prefix=(), **options):
    """pkg-config escapes spaces and accents for a shell, as in a Makefile's recipe."""
    run(*prefix, "sh", "-c", f'eval "\\"\\$@\\" $(pkg-config --cflags --libs {package})"', "sh",
        *command, **options)


def check_pkg_config(folder, prefix=(), **options):
    compile_with_pkg_config("weir", "g++", "-std=c++20", EXAMPLE, "-o", folder / "consumer",
                            prefix=prefix, **options)
    assert "p99: " in run(*prefix, folder / "consumer", **options)
