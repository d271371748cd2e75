"""The installed tree works where it is moved to, and the build tree keeps to its own library."""

import os
import re
import subprocess

import pytest
from harness import BUILD, ROOT, weir
from installed import (GOOGLE_EXAMPLE, GUIDE, build_project, check_find_package, check_pkg_config,
                       check_survey, compile_with_pkg_config, run, unsanitised)

pytestmark = unsanitised


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "première fois")
    return (folder / "première fois").rename(folder / "déjà moved")


def test_the_command_finds_its_library(prefix):
    assert re.search(rf"libweir\S* => {prefix}/", run("ldd", prefix / "bin" / "weir"))
    assert run(prefix / "bin" / "weir", "--version") == weir("--version").stdout


def test_the_survey_runs(prefix, tmp_path):
    check_survey(prefix / "bin" / "weir", tmp_path)


def test_man_finds_the_page_by_the_path(prefix):
    environment = {"PATH": f"{prefix}/bin:/usr/bin:/bin"}
    assert run("man", "-w", "weir", env=environment) == f"{prefix}/share/man/man1/weir.1\n"


@pytest.mark.parametrize("file", [
    "bash-completion/completions/weir", "zsh/site-functions/_weir",
    "fish/vendor_completions.d/weir.fish", "doc/weir/NOTICE", "doc/weir/docs/install.md",
    "weir/result.schema.json", "weir/plans/survey.toml"])
def test_it_has(prefix, file):
    assert (prefix / "share" / file).stat().st_size > 0


def test_the_gstreamer_tracer_loads(prefix, tmp_path):
    plugins = prefix / "lib" / "gstreamer-1.0"
    assert re.search(rf"libweir\S* => {prefix}/", run("ldd", plugins / "libgstweir.so"))
    environment = {**os.environ, "GST_PLUGIN_PATH": plugins, "GST_REGISTRY": tmp_path / "registry",
                   "GST_TRACERS": "weir(out=run.json)"}
    run(*"gst-launch-1.0 fakesrc num-buffers=9 ! fakesink".split(), env=environment, cwd=tmp_path)
    assert "fakesink0" in (tmp_path / "run.json").read_text()


def test_heavy_libraries_are_needed_only_by_their_plug_ins(prefix):
    needed = run("ldd", prefix / "bin" / "weir")
    assert not re.search(r"verbs|mlx5|rte_|xdp|libbpf|cuda|libmpi", needed)
    [plugin] = prefix.glob("lib/weir-*/rdma.so")
    saved = plugin.read_bytes()

    def complaint():
        command = [prefix / "bin" / "weir", "latency", "--transport", "rdma", "-t", "0"]
        return subprocess.run(command, capture_output=True, text=True).stderr

    assert "--tx-depth must be" in complaint()
    plugin.write_bytes(saved.replace(b"libibverbs.so.1", b"libibverbs.so.0"))
    assert "install libibverbs1" in complaint()
    plugin.unlink()
    assert re.search("install the package weir-rdma .* install libibverbs-dev", complaint())
    assert "median" in run(prefix / "bin" / "weir", "latency", "-n", "1", "--warmup", "0")


def test_a_fleet_without_mpi_names_the_package(prefix):
    [plugin] = prefix.glob("lib/weir-*/mpi.so")
    plugin.write_bytes(plugin.read_bytes().replace(b"libmpi.so.4", b"libmpi.so.0"))
    done = subprocess.run([prefix / "bin" / "weir", "fleet"], capture_output=True, text=True,
                          env={**os.environ, "PMIX_RANK": "0"})
    assert done.returncode == 3 and "install openmpi-bin" in done.stderr


def test_the_build_tree_ignores_an_installed_library(prefix):
    environment = {**os.environ, "LD_LIBRARY_PATH": prefix / "lib"}
    libraries = run("ldd", BUILD / "bin" / "weir", env=environment)
    assert re.search(rf"libweir\S* => {BUILD}/", libraries)


def test_the_build_tree_loads_nothing_from_the_current_folder(tmp_path):
    for name in ("libc.so.6", "libstdc++.so.6"):
        (tmp_path / name).write_text("not a library")
    assert run(BUILD / "bin" / "weir", "--version", cwd=tmp_path) == weir("--version").stdout


def test_a_cmake_project_builds_against_it(prefix, tmp_path):
    check_find_package(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")


def test_pkg_config_builds_against_it(prefix, tmp_path):
    check_pkg_config(tmp_path, env={**os.environ, "PKG_CONFIG_PATH": prefix / "lib" / "pkgconfig",
                                    "LD_LIBRARY_PATH": prefix / "lib"})


def test_a_google_benchmark_suite_needs_only_another_link_line(prefix, tmp_path):
    (tmp_path / "old.cpp").write_text("static_assert(__cplusplus == 201402L, \"\");")
    consumer = build_project(tmp_path, f"""
        set(CMAKE_CXX_STANDARD 14)
        find_package(weir REQUIRED)
        add_executable(my_benchmark "{GOOGLE_EXAMPLE}" old.cpp)
        target_link_libraries(my_benchmark weir::benchmark_main)
        weir_align(my_benchmark)""", f"-DCMAKE_PREFIX_PATH={prefix}")
    [address] = re.findall(r"^(\w+) t copy_bytes\(benchmark::State&\)$",
                           run("nm", "-C", consumer), re.M | re.I)
    assert int(address, 16) % 64 == 0
    assert "copy_bytes/512" in run(consumer, "--benchmark_dry_run", "--json")
    assert re.search(rf"libweir\.so\S* => {prefix}/", run("ldd", consumer))


def test_pkg_config_builds_a_google_benchmark_suite(prefix, tmp_path):
    (tmp_path / "main.cpp").write_text("#include <benchmark/registration.h>\nBENCHMARK_MAIN();")
    compile_with_pkg_config(
        "weir-benchmark", "clang++", "-std=c++14", GOOGLE_EXAMPLE, tmp_path / "main.cpp",
        "-o", tmp_path / "consumer", f"-Wl,-rpath,{prefix}/lib",
        env={**os.environ, "PKG_CONFIG_PATH": prefix / "lib" / "pkgconfig"})
    assert "copy_bytes/512" in run(tmp_path / "consumer", "--benchmark_dry_run", "--json")
    assert not (prefix / "include" / "benchmark").exists()


def test_public_headers_need_no_other_library(prefix):
    for header in (prefix / "include" / "weir").glob("*.hpp"):
        for name in re.findall(r"^#include [<\"](.*)[>\"]", header.read_text(), re.M):
            if header.name == "pipeline_tbb.hpp" and name.startswith("oneapi/tbb/"):
                continue
            assert name.startswith("weir/") or not re.search(r"[./]", name), (header.name, name)


def test_the_guide_names_the_packages_that_the_scripts_install():
    def script(expansion):
        return run("bash", "-c", f"source scripts/release.sh; echo {expansion}", cwd=ROOT).split()

    listed = re.search(r"^apt-get install (.*?)```", GUIDE, re.M | re.S)[1].replace("\\", "")
    assert sorted(listed.split()) == sorted(script("${base_packages[@]}"))
    rows = dict(re.findall(r"^\| `(\w+)` \|.*\| (.*) \| `weir-\1` \|$", GUIDE, re.M))
    assert sorted(rows) == sorted(script("${!back_end_packages[@]}"))
    for name, packages in rows.items():
        installed = script(f"${{back_end_packages[{name}]}}")
        assert set(re.findall("`(.*?)`", packages)) <= set(installed)


@pytest.mark.parametrize("script", ["run", "package"])
@pytest.mark.parametrize("arguments", [["--with"], ["--with=rdma,rmda"]])
def test_the_scripts_refuse_an_unknown_back_end(script, arguments):
    done = subprocess.run([ROOT / "scripts" / script, *arguments], capture_output=True, text=True)
    assert done.returncode == 2 and "some of dpdk,gstreamer,mpi,rdma,xdp" in done.stderr
