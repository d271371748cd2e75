"""Fixtures for every system test."""

from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("guest", "harness", "hosts", "installed", "network")

import sanitisers  # noqa: E402
from guest import Guest  # noqa: E402
from harness import SANITISERS, Server  # noqa: E402
from network import Network  # noqa: E402

if SANITISERS:
    pytest_configure = sanitisers.check_every_test


@pytest.fixture
def may_crash(monkeypatch):
    """For a test that crashes a program on purpose."""
    for name, value in sanitisers.letting_crash().items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def may_start_again(monkeypatch):
    """For a suite that is to have fresh processes. A sanitiser makes the folder of its log, and a
    program that makes folders is not started again; so it reports to stderr, and by its status."""
    if "thread" in SANITISERS:
        pytest.skip("ThreadSanitizer makes a file as a program starts")
    for name, value in sanitisers.inherited().items():
        monkeypatch.setenv(name, value + ":log_path=stderr")


@pytest.fixture
def exits_early(monkeypatch):
    """os.exit() runs no finaliser, and LeakSanitizer cannot see what Lua's heap refers to."""
    monkeypatch.setenv("LSAN_OPTIONS", "detect_leaks=0")


@pytest.fixture
def server():
    """`weir serve` on loopback."""
    with Server() as running:
        yield running


@pytest.fixture
def network(tmp_path):
    """Two hosts joined by a veth pair, one of them running `weir serve` with a token."""
    with Network(tmp_path) as hosts:
        hosts.serve()
        yield hosts


@pytest.fixture
def routed_network(tmp_path):
    """The same, with a router between them."""
    with Network(tmp_path, routed=True) as hosts:
        hosts.serve()
        yield hosts


@pytest.fixture
def over(tmp_path):
    """`over(design)` gives such hosts at the ends of a path of paths.py's."""
    with ExitStack() as stack:

        def build(design, *server_arguments):
            hosts = stack.enter_context(Network(tmp_path, design=design))
            hosts.serve(*server_arguments)
            return hosts

        yield build


@pytest.fixture(scope="session")
def guest():
    """The Soft-RoCE machine, booted once. `guest.server` leads to a server in it."""
    machine = Guest()
    try:
        machine.server = machine.serve()[1]
        yield machine
    finally:
        machine.close()
