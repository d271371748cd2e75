"""A client and a server on hosts of their own, for tests that need a real path.

    def test_loss(network):
        drops = network.server.rule("input", "meta l4proto udp numgen inc mod 10 == 0", "drop")
        run = network.run("throughput", "--transport", "udp", "--rate", "10M", "-n", 100)
        assert run["metrics"]["lost_packets"] == drops.packets()
"""

from contextlib import ExitStack

from harness import BUILD, Background, Server, measure
from hosts import add_host, add_router
from paths import RealPath

TOKEN = "correct-horse-battery-staple"


class Network(ExitStack):
    """A `client` host and a `server` host; with `routed`, a `router` between them.

    The client's interface is "near" and the server's "far"; the router's are "to-near" and
    "to-far". `serve` starts `weir serve`, and `run` and `runs` measure against it. With a
    `design` of paths.py's, the router makes that `path`.
    """

    def __init__(self, folder, routed=False, design=None):
        super().__init__()
        self.token_file = folder / "token"
        self.token_file.write_text(TOKEN + "\n")
        self.service = None
        self._routed, self._design = routed, design

    def __enter__(self):
        with ExitStack() as undo:
            undo.push(self)
            self.client = add_host(self)
            self.server = add_host(self, self.client)
            if self._routed or self._design:
                self.router = add_router(self, self.client, self.server)
            else:
                self.client.join(self.server, names=("near", "far"), subnet=0)
            if self._design:
                self.path = self.enter_context(
                    RealPath(self._design, self.client, self.router, self.server, BUILD))
            undo.pop_all()
        return self

    def serve(self, *arguments):
        """Starts a server, which takes the place of any earlier one for `target`."""
        self.service = self.enter_context(Server(
            "--bind", "::", "--token-file", self.token_file, *arguments, prefix=self.server.prefix
        ))
        return self.service

    def target(self, ipv6=False):
        """The arguments that lead a client to the server."""
        address = self.server.ipv6 if ipv6 else self.server.ipv4
        return [address, "-p", self.service.port, "--token-file", self.token_file]

    def runs(self, command, *arguments, ipv6=False, **options):
        """Measures from the client host; see `harness.measure`."""
        return measure(command, *self.target(ipv6), *arguments, prefix=self.client.prefix,
                       **options)

    def run(self, command, *arguments, **options):
        [run] = self.runs(command, *arguments, **options)
        return run

    def start(self, command, *arguments):
        """The same, left running; `harness.runs_of` reads what it `finish`es with."""
        return self.enter_context(
            Background(command, *self.target(), *arguments, "--json", prefix=self.client.prefix)
        )
