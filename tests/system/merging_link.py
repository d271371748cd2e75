"""Joins two tun interfaces as a hypervisor joins its guests: TCP's large buffers pass whole.

As with virtio-net, or a NIC's own receive offload, the receiving kernel is not told how many
segments a buffer stands for. It runs until its input ends.
"""

import fcntl
import os
import select
import struct
import sys

TUNSETIFF, TUNSETOFFLOAD = 0x400454CA, 0x400454D0
TUN_WITH_VIRTIO_HEADER, CHECKSUMS_AND_TSO = 0x5001, 0x3


def open_tun(name):
    tun = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(tun, TUNSETIFF, struct.pack("16sH22x", name.encode(), TUN_WITH_VIRTIO_HEADER))
    fcntl.ioctl(tun, TUNSETOFFLOAD, CHECKSUMS_AND_TSO)
    return tun


if __name__ == "__main__":
    one, other = map(open_tun, sys.argv[1:])
    print("ready", flush=True)
    sys.stdin.readline()  # Until both are up.
    while 0 not in (ready := select.select([0, one, other], [], [])[0]):
        for tun in ready:
            os.write(other if tun == one else one, os.read(tun, 1 << 17))
