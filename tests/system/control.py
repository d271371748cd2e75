"""The control protocol by hand, for clients that do what the real one never would."""

import hashlib
import hmac
import io
import json
import select
import socket
import struct
import threading
from contextlib import suppress

from harness import Background

TYPES = ["Failure", "Challenge", "Proof", "Welcome", "Request", "Offer", "Ready", "Start",
         "Heartbeat", "Stop", "Sent", "Drained", "Report", "Answer", "JoinRun", "SizeProbe"]
HEADER = struct.Struct("<4sBBI")
VERSION = 5

# A client sends it to a server that is slow to speak.
KNOCK = HEADER.pack(b"WEIR", VERSION, 255, 27) + bytes(27)


def frame(kind, fields, version=VERSION):
    body = json.dumps(fields).encode()
    return HEADER.pack(b"WEIR", version, TYPES.index(kind), len(body)) + body


def read_message(file):
    """Its type and its fields; None at the end."""
    header = file.read(HEADER.size)
    if not header:
        return None
    _, _, kind, length = HEADER.unpack(header)
    body = file.read(length)
    return read_message(file) if header + body == KNOCK else (TYPES[kind], json.loads(body))


class Relay:
    """Stands between one client and a server. `heard` is what the client and the server sent.

    It forwards TCP's data connections as a proxy does, and sends datagrams to the server's port.
    """

    def __init__(self, server):
        self._server = server
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(30)
        self._ends = []
        self._talking = []
        self._data = []
        self.heard = [b"", b""]
        self.target = ["127.0.0.1", "-p", self._listener.getsockname()[1]]

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for each in (self._listener, *self._data):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        for each in (self._listener, *self._ends, *self._data):
            each.close()

    def _forward_data(self):
        def pump(source, sink):
            with suppress(OSError):
                while data := source.recv(65536):
                    sink.sendall(data)
            with suppress(OSError):
                sink.shutdown(socket.SHUT_WR)

        with suppress(OSError):
            while True:
                pair = [self._listener.accept()[0],
                        socket.create_connection(("127.0.0.1", self._server.port))]
                self._data += pair
                for ends in pair, pair[::-1]:
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=pump, args=ends, daemon=True).start()

    def _with_own_port(self, data):
        """The server waits after its Offer, so that comes by itself."""
        if b'[["udp"' not in self.heard[0] or [*types_in(data)] != ["Offer"]:
            return data
        cookie, ports = read_message(io.BytesIO(data))[1]
        return frame("Offer", [cookie, [port or str(self._server.port) for port in ports]])

    def carry(self, until=None):
        """Passes bytes on until a message of that type has passed, or both ends have closed."""
        if not self._ends:
            self._ends = [self._listener.accept()[0],
                          socket.create_connection(("127.0.0.1", self._server.port))]
            self._talking = list(self._ends)
            for end in self._ends:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._forward_data, daemon=True).start()
        while self._talking and not any(until in types_in(sent) for sent in self.heard):
            ready = select.select(self._talking, [], [], 60)[0]
            assert ready, "neither end has spoken for a minute"
            self._pass_on(self._ends.index(ready[0]))

    def _pass_on(self, side):
        data = b""
        with suppress(ConnectionError):
            data = self._ends[side].recv(65536)
        if data[:6] == KNOCK[:6] and not (data := data[len(KNOCK):]):
            return
        if data.startswith(b"WEIR"):
            data = self._with_own_port(data)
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
        self._port = server.port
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

    def rest(self):
        """All that comes until the end."""
        return self._file.read()

    def request(self, plan):
        """For a server that needs no token."""
        self.send("Proof", "", "")
        self.expect("Welcome")
        self.send("Request", plan)

    def answer_offer(self):
        """As a client on sockets does. Returns the offer, with its ports as numbers."""
        cookie, addresses = self.expect("Offer")
        self.send("Answer", [""] * len(addresses))
        return cookie, [int(address or self._port) for address in addresses]
