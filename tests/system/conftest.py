"""Fixtures for every system test."""

import pytest

pytest.register_assert_rewrite("guest", "harness", "installed", "network")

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


@pytest.fixture(scope="session")
def guest():
    """The Soft-RoCE machine, booted once. `guest.server` leads to a server in it."""
    machine = Guest()
    try:
        machine.server = machine.serve()[1]
        yield machine
    finally:
        machine.close()
