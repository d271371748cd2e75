"""Weir inside another CMake project, fetched from a git repository.

Compiling all of the library again would take minutes. So where the parent would run the very
command that the main build ran, on the same sources, it gets the main build's object. Whatever
differs is compiled, and everything is linked and run.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, ROOT
from installed import (ASK_FOR_MORE, EXAMPLE, FETCH_IT, GOOGLE_EXAMPLE, check_find_package,
                       check_pkg_config, check_survey, run, unsanitised)

pytestmark = unsanitised

LAUNCHER = """#!/bin/sh
for word; do [ "$last" = -o ] && object=$word; last=$word; done
kept="${0%/*}/objects/$(realpath "$object")"
[ -e "$kept" ] && exec cp "$kept" "$object"
exec "$@"
"""

# What large projects set, and would break Weir.
STRICT_SETTINGS = """
    set(CMAKE_CXX_STANDARD 14)
    set(CMAKE_CXX_VISIBILITY_PRESET hidden)
    set(CMAKE_UNITY_BUILD ON)
    set(CMAKE_COMPILE_WARNING_AS_ERROR ON)
    string(APPEND CMAKE_CXX_FLAGS " -ffast-math -fno-rtti")
    add_compile_options(-Werror=shadow $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions>)
"""


@pytest.fixture(scope="module")
def fetch(tmp_path_factory):
    """CMake code that fetches Weir as it is now, committed or not, and links a program to it."""
    repository = tmp_path_factory.mktemp("origin") / "weir"
    repository.mkdir()
    git = ["git", f"--git-dir={repository}", "-c", "user.name=test",
           "-c", "user.email=test@invalid", "-c", "commit.gpgsign=false"]
    run(*git, "init", "--bare", "--initial-branch=main")
    run(*git, "--work-tree=.", "add", ".", cwd=ROOT)
    run(*git, "--work-tree=.", "commit", "--no-verify", "--message=Snapshot", cwd=ROOT)
    return f'add_executable(my_benchmark "{EXAMPLE}")\n' + FETCH_IT.replace(
        "/path/to/weir", f'"file://{repository}"')


def compile_commands(build, source, binary):
    """For each of Weir's objects, by its path in `binary`: its flags, wherever the trees lie."""
    commands = {}
    tree = re.compile(f"({re.escape(str(binary))})|{re.escape(str(source))}")
    for entry in json.loads((build / "compile_commands.json").read_text()):
        _, *flags, _, output, _, _ = shlex.split(entry["command"])  # c++ FLAGS -o OBJECT -c FILE
        output = Path(entry["directory"], output)
        if output.is_relative_to(binary):
            commands[output.relative_to(binary)] = [
                tree.sub(lambda found: "BUILD" if found[1] else "SOURCE", flag, count=1)
                for flag in flags if flag not in ("-Werror", "-fvisibility=default")]
    return commands


class Parent:
    def __init__(self, folder, text, language="CXX"):
        self.folder = folder
        self.build = folder / "build"
        self.weir = self.build / "_deps" / "weir-build"
        folder.mkdir(exist_ok=True)
        (folder / "CMakeLists.txt").write_text(
            f"cmake_minimum_required(VERSION 3.22)\nproject(parent {language})\n{text}")
        (folder / "launcher").write_text(LAUNCHER)
        (folder / "launcher").chmod(0o755)

    def configure(self, *options):
        run("cmake", "-S", self.folder, "-B", self.build, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
            f"-DCMAKE_CXX_COMPILER={cache(BUILD)['CMAKE_CXX_COMPILER']}",
            f"-DCMAKE_CXX_COMPILER_LAUNCHER={self.folder / 'launcher'}", *options)
        return self

    def make(self, *options):
        if cache(BUILD)["CMAKE_BUILD_TYPE"] != "Release":
            pytest.skip("only a Release build's objects would fit")
        ours = compile_commands(BUILD, ROOT, BUILD)
        theirs = compile_commands(self.build, self.build / "_deps" / "weir-src", self.weir)
        differ = {path: flags for path, flags in theirs.items() if flags != ours[path]}
        # It records the build type.
        assert {path.name for path in differ} <= {"environment.cpp.o"}, differ
        shutil.rmtree(self.folder / "objects", ignore_errors=True)
        for path in theirs.keys() - differ.keys():
            kept = self.folder / "objects" / (self.weir / path).relative_to("/")
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.symlink_to(BUILD / path)
        run("cmake", "--build", self.build, "--parallel", str(os.cpu_count()), *options)

    def products(self):
        return {path.name for folder in ("bin", "lib") for path in (self.weir / folder).rglob("*")
                if path.is_file() and not path.is_symlink()}


def cache(build):
    return dict(re.findall(r"^([\w-]+):\w+=(.*)$", (build / "CMakeCache.txt").read_text(), re.M))


@pytest.fixture(scope="module")
def plain(fetch, tmp_path_factory):
    """A parent that asks for nothing, has no build type, and has none of the optional packages."""
    parent = Parent(tmp_path_factory.mktemp("plain"), f"""
        {STRICT_SETTINGS}
        {fetch}
        add_executable(suite EXCLUDE_FROM_ALL "{GOOGLE_EXAMPLE}")
        target_link_libraries(suite weir::benchmark_main)
        weir_align(suite)
        install(TARGETS my_benchmark)
        enable_testing()""")
    parent.configure("-G", "Ninja", *(f"-DCMAKE_DISABLE_FIND_PACKAGE_{package}=ON"
                                      for package in ("GTest", "benchmark", "TBB")))
    parent.make()
    return parent


def test_it_builds_only_the_libraries_that_are_linked(plain):
    version = cache(BUILD)["CMAKE_PROJECT_VERSION"]
    assert "p99: " in run(plain.build / "my_benchmark")
    assert plain.products() == {f"libweir.so.{version}"}
    plain.make("--target", "suite")
    assert plain.products() == {f"libweir.so.{version}", f"libweir_benchmark.so.{version}",
                                "libweir_benchmark_main.a"}
    document = json.loads(run(plain.build / "suite", "--benchmark_dry_run", "--json"))
    assert document["runs"][0]["name"] == "copy_bytes/64"
    assert document["environment"]["weir"]["optimised"]


def test_it_adds_no_test_and_installs_nothing(plain, tmp_path):
    assert "Total Tests: 0" in run("ctest", "--show-only", "--test-dir", plain.build)
    run("cmake", "--install", plain.build, "--prefix", tmp_path)
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["my_benchmark"]


def test_it_leaves_the_parents_settings_and_names_alone(plain, tmp_path):
    alone = Parent(tmp_path, "find_package(Threads)\nfind_package(PkgConfig)")
    alone.configure("-G", "Ninja")

    def settings(parent):
        return {name: value.replace(str(parent.folder), "")
                for name, value in cache(parent.build).items()
                if re.match("CMAKE_|CPACK_|BUILD_", name)
                and not re.match("CMAKE_(DISABLE_FIND_PACKAGE|NUMBER_OF_MAKEFILES)", name)}

    assert settings(plain) == settings(alone)
    assert not list(plain.build.rglob("CPack*"))
    targets = {path.stem for path in plain.weir.rglob("*.dir")}
    assert targets == {"weir", "weir_benchmark", "weir_benchmark_main"}


def test_the_command_a_plug_in_and_the_install_can_be_asked_for(fetch, tmp_path):
    parent = Parent(tmp_path / "parent", f"""
        {ASK_FOR_MORE}
        {fetch}
        add_custom_target(version ALL COMMAND weir::command --version)""")
    parent.configure("-G", "Unix Makefiles", "-DCMAKE_BUILD_TYPE=Release").make()
    assert {name for name in parent.products() if not name.startswith("libweir")} == {
        "weir", "rdma.so"}
    weir = parent.weir / "bin" / "weir"
    check_survey(weir, tmp_path)
    done = subprocess.run([weir, "latency", "--transport", "rdma", "-t", "0"], capture_output=True)
    assert b"--tx-depth must be" in done.stderr

    prefix = tmp_path / "prefix"
    run("cmake", "--install", parent.build, "--prefix", prefix)
    check_find_package(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    check_pkg_config(tmp_path, env={**os.environ, "PKG_CONFIG_PATH": prefix / "lib" / "pkgconfig",
                                    "LD_LIBRARY_PATH": prefix / "lib"})


def test_a_parent_may_be_in_c_and_have_its_own_static_fmt(tmp_path):
    parent = Parent(tmp_path, f"""
        add_library(fmt::fmt STATIC IMPORTED)
        set_target_properties(fmt::fmt PROPERTIES IMPORTED_LOCATION /parents/libfmt.a)
        add_library(fmt::fmt-header-only INTERFACE IMPORTED)
        target_compile_definitions(fmt::fmt-header-only INTERFACE FMT_HEADER_ONLY=1)
        add_subdirectory("{ROOT}" weir)
        add_executable(consumer "{ROOT}/examples/checksum.c")
        target_link_libraries(consumer weir::weir)""", language="C").configure("-G", "Ninja")
    commands = run("ninja", "-C", parent.build, "-t", "commands", "consumer")
    assert "-DFMT_HEADER_ONLY" in commands and "libfmt" not in commands


def test_a_plug_in_that_was_asked_for_must_exist_and_be_buildable(tmp_path):
    def refusal(plugins, **variables):
        done = subprocess.run(["cmake", "-G", "Ninja", "-S", ROOT, "-B", tmp_path / "build",
                               f"-DWEIR_PLUGINS={plugins}"], capture_output=True, text=True,
                              env={**os.environ, **variables})
        assert done.returncode != 0
        return " ".join(done.stderr.split())

    assert '"rmda" is not one of' in refusal("XDP,rmda")
    assert "pkg-config does not find libdpdk" in refusal("dpdk", PKG_CONFIG_LIBDIR=str(tmp_path))


def test_a_cross_build_never_runs_what_it_builds(tmp_path):
    run("cmake", "-G", "Ninja", "-S", ROOT, "-B", tmp_path, "-DCMAKE_SYSTEM_NAME=Linux",
        "-DWEIR_PLUGINS=OFF")
    assert "--manual" not in run("ninja", "-C", tmp_path, "-t", "commands")
