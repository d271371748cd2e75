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


def frame(kind, fields, version=2):
    body = json.dumps(fields).encode()
    return HEADER.pack(b"WEIR", version, TYPES.index(kind), len(body)) + body


def read_message(file):
    """Its type and its fields; None at the end."""
    header = file.read(HEADER.size)
    if not header:
        return None
    _, _, kind, length = HEADER.unpack(header)
    return TYPES[kind], json.loads(file.read(length))


def overhear(server, command, *arguments, **options):
    """Runs a real client through a relay. Returns its outcome, and the bytes that each end sent."""
    with socket.create_server(("127.0.0.1", 0)) as relay, Background(
        command, "127.0.0.1", "-p", relay.getsockname()[1], *arguments, **options
    ) as client:
        relay.settimeout(30)
        with relay.accept()[0] as near, socket.create_connection(("127.0.0.1", server.port)) as far:
            heard = {near: b"", far: b""}
            with suppress(ConnectionError):
                while ready := select.select([near, far], [], [], 30)[0]:
                    if not (data := ready[0].recv(65536)):
                        break
                    heard[ready[0]] += data
                    (far if ready[0] is near else near).sendall(data)
        return client.finish(), heard[near], heard[far]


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
