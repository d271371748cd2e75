"""The Debian packages. They are laid over /usr in a mount namespace, and never installed."""

import gzip
import os
import re
import subprocess

import pytest
from harness import BUILD
from installed import check_find_package, check_pkg_config, check_survey, run, unsanitised

pytestmark = unsanitised
not_installed = pytest.mark.skipif(os.path.exists("/usr/bin/weir"),
                                   reason="Weir's packages are installed here")
# What each back end's package must bring along, and the base package must not.
BACK_ENDS = {"weir-dpdk": "librte-eal", "weir-gstreamer": "libgstreamer1.0-0",
             "weir-mpi": "libopenmpi3", "weir-rdma": "libibverbs1", "weir-xdp": "libxdp1"}


@pytest.fixture(scope="module")
def debs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder, umask=0o077)
    found = {deb.name.split("_")[0]: deb for deb in folder.glob("*.deb")}
    for name, deb in found.items():
        run("dpkg-deb", "--extract", deb, folder / name)
    return found


def field(deb, name):
    return run("dpkg-deb", "--field", deb, name).strip()


def having(debs, *names):
    """A command that runs another as if these packages were installed."""
    layers = ":".join(str(debs[name].parent / name / "usr") for name in names)
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c",
              'mount -t overlay overlay -o "lowerdir=$0:/usr" /usr && exec "$@"', layers,
              "env", "-i", "PATH=/bin:/usr/bin"]
    if refusal := subprocess.run([*prefix, "true"], capture_output=True, text=True).stderr:
        pytest.skip(f"overlays are forbidden here: {refusal}")
    return prefix


def test_the_base_suggests_each_back_end_and_needs_none(debs):
    assert set(debs) == {"weir", *BACK_ENDS}
    version = field(debs["weir"], "Version")
    for name, library in BACK_ENDS.items():
        assert name in field(debs["weir"], "Suggests").split(", ")
        assert library not in field(debs["weir"], "Depends")
        assert library in field(debs[name], "Depends")
        assert f"weir (= {version})" in field(debs[name], "Depends")
    assert "libsodium" in field(debs["weir"], "Depends")
    assert not any("-dev" in field(deb, "Depends") for deb in debs.values())


def test_apt_can_install_them_together(debs):
    plan = run("apt-get", "--simulate", "--reinstall", "install", *debs.values())
    assert set(re.findall(r"^Inst (weir\S*)", plan, re.M)) == set(debs)


def test_dpdk_comes_with_the_drivers_of_its_default_run(debs):
    names = re.findall(r"librte-meta-\w+", field(debs["weir-dpdk"], "Depends"))
    brought = run("dpkg-query", "--show", "--showformat=${Depends}", *names)
    assert names and "librte-net-memif" in brought and "librte-mempool-ring" in brought


def test_each_file_is_in_one_package_and_anyone_can_read_it(debs):
    lines = [line for deb in debs.values() for line in run("dpkg-deb", "-c", deb).splitlines()]
    for line in lines:
        assert re.match(r"(drwxr-xr-x|-rw-r--r--|-rwxr-xr-x|lrwxrwxrwx) root/root .* \./usr/", line)
    files = [line.split()[5] for line in lines if not line.startswith("d")]
    assert len(files) == len(set(files))


def test_they_keep_debians_conventions(debs):
    share = debs["weir"].parent / "weir" / "usr" / "share"
    assert gzip.decompress((share / "man/man1/weir.1.gz").read_bytes()).startswith(b".TH WEIR 1")
    assert (share / "zsh/vendor-completions/_weir").exists()
    for name, deb in debs.items():
        notice = (deb.parent / name / "usr/share/doc" / name / "copyright").read_text()
        assert "Chart.js Contributors" in notice and "Permission is hereby granted" in notice


def test_the_survey_runs(debs, tmp_path):
    check_survey("weir", tmp_path, having(debs, "weir"))


def test_a_cmake_project_builds_against_it(debs, tmp_path):
    check_find_package(tmp_path, prefix=having(debs, "weir"))


def test_pkg_config_builds_against_it(debs, tmp_path):
    check_pkg_config(tmp_path, having(debs, "weir"))


def test_luajit_finds_the_module(debs, tmp_path):
    run(*having(debs, "weir"), "luajit", "/usr/share/doc/weir/examples/primes.lua",
        "--benchmark_dry_run", cwd=tmp_path)


@not_installed
@pytest.mark.parametrize("transport", ["dpdk", "rdma", "xdp"])
def test_a_missing_back_end_names_the_package_that_has_it(debs, transport):
    def complaint(*packages):
        command = [*having(debs, *packages), "weir", "latency", "--transport", transport, "-n", "0"]
        return subprocess.run(command, capture_output=True, text=True).stderr

    [package] = re.findall(r"install the package (\S+)", complaint("weir"))
    assert "--count" in complaint("weir", package)


@not_installed
def test_a_fleet_names_the_package_that_has_mpi(debs):
    command = [*having(debs, "weir"), "env", "OMPI_COMM_WORLD_RANK=0", "weir", "fleet"]
    complaint = subprocess.run(command, capture_output=True, text=True).stderr
    [(file, package)] = re.findall(r"there is no (\S+); install the package (\S+)", complaint)
    assert re.search(r"libmpi\S+ => /", run(*having(debs, "weir", package), "ldd", file))


def test_gstreamer_finds_the_tracer(debs, tmp_path):
    run(*having(debs, "weir", "weir-gstreamer"), "env", "GST_TRACERS=weir(out=run.json)",
        "GST_REGISTRY=registry", *"gst-launch-1.0 fakesrc num-buffers=9 ! fakesink".split(),
        cwd=tmp_path)
    assert "fakesink0" in (tmp_path / "run.json").read_text()
