"""Picks out, watches and replays the UDP datagrams of a run between two namespaces."""

import socket
import struct
from collections import namedtuple

SIZE = 1000
UDP = ["--transport", "udp", "--size", SIZE, "--warmup", 0]

# nftables matches. The payload opens with a tag, a time stamp and a little-endian sequence number,
# whose top bit marks the warm-up.
DATA = f"udp length {SIZE + 8}"
WARMUP = f"{DATA} @th,184,8 0x80"
WINDOW = f"{DATA} @th,184,8 0"
FLIP_A_BYTE = "@th,2400,8 set @th,2400,8 ^ 0xff"

CHECKSUM_AT, TAG_AT, SEQUENCE_AT = 40, 42, 50
ETH_P_IP = 0x0800
SO_TIMESTAMPNS = 35

Frame = namedtuple("Frame", "seconds sequence data")


def every(nth):
    return f"{WINDOW} numgen inc mod {nth} == 0"


def numbered(sequence):
    return f"{DATA} @th,128,64 0x{sequence.to_bytes(8, 'little').hex()}"


def packet_socket(host):
    opened = host.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
    opened.bind((host.interface, ETH_P_IP))
    return opened


class Tap:
    """Sees the IPv4 datagrams that reach the server, before its firewall does."""

    def __init__(self, network, size=SIZE):
        self._size = size
        self._outlet = network.enter_context(packet_socket(network.client))
        self._inlet = network.enter_context(packet_socket(network.server))
        self._inlet.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        self._inlet.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
        self._inlet.settimeout(30)

    def next(self):
        """The next frame, with the time at which the kernel saw it."""
        while True:
            data, [(_, _, stamp)], _, _ = self._inlet.recvmsg(2048, 64)
            if data[23] == socket.IPPROTO_UDP and len(data) == TAG_AT + self._size:
                seconds, nanoseconds = struct.unpack("ll", stamp)
                [sequence] = struct.unpack_from("<Q", data, SEQUENCE_AT)
                return Frame(seconds + nanoseconds / 1e9, sequence, bytearray(data))

    def replay(self, frame):
        """Sends it to the server again, marked by having no checksum."""
        frame.data[CHECKSUM_AT:CHECKSUM_AT + 2] = b"\0\0"
        self._outlet.send(frame.data)
