"""The control protocol by hand, for clients that do what the real one never would."""

import hashlib
import hmac
import json
import select
import socket
import struct
from contextlib import suppress

from harness import Background

TYPES = ["Failure", "Challenge", "Proof", "Welcome", "Request", "Offer", "Ready", "Start",
         "Heartbeat", "Stop", "Sent", "Drained", "Report", "Answer"]
HEADER = struct.Struct("<4sBBI")
VERSION = 3


def frame(kind, fields, version=VERSION):
    body = json.dumps(fields).encode()
    return HEADER.pack(b"WEIR", version, TYPES.index(kind), len(body)) + body


def read_message(file):
    """Its type and its fields; None at the end."""
    header = file.read(HEADER.size)
    if not header:
        return None
    _, _, kind, length = HEADER.unpack(header)
    return TYPES[kind], json.loads(file.read(length))


class Relay:
    """Stands between one client and a server. `heard` is what the client and the server sent."""

    def __init__(self, server):
        self._server = server
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(30)
        self._ends = []
        self._talking = []
        self.heard = [b"", b""]
        self.target = ["127.0.0.1", "-p", self._listener.getsockname()[1]]

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for each in (self._listener, *self._ends):
            each.close()

    def carry(self, until=None):
        """Passes bytes on until a message of that type has passed, or both ends have closed."""
        if not self._ends:
            self._ends = [self._listener.accept()[0],
                          socket.create_connection(("127.0.0.1", self._server.port))]
            self._talking = list(self._ends)
            for end in self._ends:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while self._talking and not any(until in types_in(sent) for sent in self.heard):
            ready = select.select(self._talking, [], [], 60)[0]
            assert ready, "neither end has spoken for a minute"
            self._pass_on(self._ends.index(ready[0]))

    def _pass_on(self, side):
        data = b""
        with suppress(ConnectionError):
            data = self._ends[side].recv(65536)
        self.heard[side] += data
        with suppress(OSError):  # The other end may have gone.
            if data:
                self._ends[1 - side].sendall(data)
            else:
                self._talking.remove(self._ends[side])
                self._ends[1 - side].shutdown(socket.SHUT_WR)


def types_in(sent):
    at = 0
    while at + HEADER.size <= len(sent):
        _, _, kind, length = HEADER.unpack_from(sent, at)
        at += HEADER.size + length
        if at <= len(sent):
            yield TYPES[kind]


def overhear(server, command, *arguments, **options):
    """Runs a real client through a relay. Returns its outcome, and the bytes that each end sent."""
    with Relay(server) as relay, Background(command, *relay.target, *arguments,
                                            **options) as client:
        relay.carry()
        return client.finish(), *relay.heard


def cookie_of_lane(offer, lane=0):
    return hmac.digest(offer[0].encode(), f"weir lane {lane}".encode(), hashlib.sha256)[:16]


class HandClient:
    """A connection to a server on loopback, which has sent its `challenge`."""

    def __init__(self, server):
        self.socket = socket.create_connection(("127.0.0.1", server.port), timeout=30)
        self._file = self.socket.makefile("rb")
        self.challenge = self.expect("Challenge")

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._file.close()
        self.socket.close()

    def send(self, kind, *fields):
        self.socket.sendall(frame(kind, fields))

    def expect(self, kind):
        message = read_message(self._file)
        assert message and message[0] == kind, message
        return message[1]

    def request(self, plan):
        """For a server that needs no token."""
        self.send("Proof", "", "")
        self.expect("Welcome")
        self.send("Request", plan)

    def answer_offer(self):
        """As a client on sockets does. Returns the offer, with its ports as numbers."""
        cookie, addresses = self.expect("Offer")
        self.send("Answer", [""] * len(addresses))
        return cookie, [int(address) for address in addresses]
