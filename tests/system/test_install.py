"""The installed tree works where it is moved to, and the build tree keeps to its own library."""

import os
import re
import subprocess

import pytest
from harness import BUILD, ROOT, weir

pytestmark = pytest.mark.skipif(bool(os.environ.get("WEIR_SANITIZE")),
                                reason="a consumer would need the sanitiser's flags")
EXAMPLE = ROOT / "examples" / "paced_calls.cpp"
GOOGLE_EXAMPLE = ROOT / "examples" / "google_style.cpp"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_the_command_finds_its_library(prefix):
    assert re.search(rf"libweir\S* => {prefix}/", run("ldd", prefix / "bin" / "weir"))
    assert run(prefix / "bin" / "weir", "--version") == weir("--version").stdout


def test_the_gstreamer_tracer_loads(prefix, tmp_path):
    plugins = prefix / "lib" / "gstreamer-1.0"
    assert re.search(rf"libweir\S* => {prefix}/", run("ldd", plugins / "libgstweir.so"))
    environment = {**os.environ, "GST_PLUGIN_PATH": plugins, "GST_REGISTRY": tmp_path / "registry",
                   "GST_TRACERS": "weir(out=run.json)"}
    run(*"gst-launch-1.0 fakesrc num-buffers=9 ! fakesink".split(), env=environment, cwd=tmp_path)
    assert "fakesink0" in (tmp_path / "run.json").read_text()


def test_heavy_libraries_are_needed_only_by_their_plug_ins(prefix):
    needed = run("ldd", prefix / "bin" / "weir")
    assert not re.search(r"verbs|mlx5|rte_|xdp|libbpf|cuda", needed)
    [plugin] = prefix.glob("lib/weir-*/rdma.so")
    saved = plugin.read_bytes()

    def complaint():
        command = [prefix / "bin" / "weir", "latency", "--transport", "rdma", "-t", "0"]
        return subprocess.run(command, capture_output=True, text=True).stderr

    assert "--tx-depth must be" in complaint()
    plugin.write_bytes(saved.replace(b"libibverbs.so.1", b"libibverbs.so.0"))
    assert "install libibverbs1" in complaint()
    plugin.unlink()
    assert "install libibverbs-dev" in complaint()
    assert "median" in run(prefix / "bin" / "weir", "latency", "-n", "1", "--warmup", "0")


def test_the_build_tree_ignores_an_installed_library(prefix):
    environment = {**os.environ, "LD_LIBRARY_PATH": prefix / "lib"}
    libraries = run("ldd", BUILD / "bin" / "weir", env=environment)
    assert re.search(rf"libweir\S* => {BUILD}/", libraries)


def test_the_build_tree_loads_nothing_from_the_current_folder(tmp_path):
    for name in ("libc.so.6", "libstdc++.so.6"):
        (tmp_path / name).write_text("not a library")
    assert run(BUILD / "bin" / "weir", "--version", cwd=tmp_path) == weir("--version").stdout


def test_a_cmake_project_builds_against_it(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(consumer CXX)
        find_package(weir REQUIRED)
        add_executable(consumer "{EXAMPLE}")
        target_link_libraries(consumer weir::weir)""")
    run("cmake", "-G", "Ninja", "-S", tmp_path, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    assert "p99: " in run(tmp_path / "consumer")


def test_pkg_config_builds_against_it(prefix, tmp_path):
    environment = {**os.environ, "PKG_CONFIG_PATH": prefix / "lib" / "pkgconfig",
                   "LD_LIBRARY_PATH": prefix / "lib"}
    flags = run("pkg-config", "--cflags", "--libs", "weir", env=environment).split()
    run("g++", "-std=c++20", EXAMPLE, "-o", tmp_path / "consumer", *flags)
    assert "p99: " in run(tmp_path / "consumer", env=environment)


def test_a_google_benchmark_suite_needs_only_another_link_line(prefix, tmp_path):
    (tmp_path / "old.cpp").write_text("static_assert(__cplusplus == 201402L, \"\");")
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(consumer CXX)
        set(CMAKE_CXX_STANDARD 14)
        find_package(weir REQUIRED)
        add_executable(consumer "{GOOGLE_EXAMPLE}" old.cpp)
        target_link_libraries(consumer weir::benchmark_main)
        weir_align(consumer)""")
    run("cmake", "-G", "Ninja", "-S", tmp_path, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    [address] = re.findall(r"^(\w+) t copy_bytes\(benchmark::State&\)$",
                           run("nm", "-C", tmp_path / "consumer"), re.M | re.I)
    assert int(address, 16) % 64 == 0
    assert "copy_bytes/512" in run(tmp_path / "consumer", "--benchmark_dry_run", "--json")
    assert re.search(rf"libweir\.so\S* => {prefix}/", run("ldd", tmp_path / "consumer"))


def test_pkg_config_builds_a_google_benchmark_suite(prefix, tmp_path):
    (tmp_path / "main.cpp").write_text("#include <benchmark/registration.h>\nBENCHMARK_MAIN();")
    flags = run("pkg-config", "--cflags", "--libs", "weir-benchmark",
                env={**os.environ, "PKG_CONFIG_PATH": prefix / "lib" / "pkgconfig"}).split()
    run("clang++", "-std=c++14", GOOGLE_EXAMPLE, tmp_path / "main.cpp", "-o", tmp_path / "consumer",
        *flags, f"-Wl,-rpath,{prefix}/lib")
    assert "copy_bytes/512" in run(tmp_path / "consumer", "--benchmark_dry_run", "--json")
    assert not (prefix / "include" / "benchmark").exists()


def test_public_headers_need_no_other_library(prefix):
    for header in (prefix / "include" / "weir").glob("*.hpp"):
        for name in re.findall(r"^#include [<\"](.*)[>\"]", header.read_text(), re.M):
            if header.name == "pipeline_tbb.hpp" and name.startswith("oneapi/tbb/"):
                continue
            assert name.startswith("weir/") or not re.search(r"[./]", name), (header.name, name)
