"""A program on a real terminal."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import termios


class Terminal:
    """As a context, it kills what is still there at the end."""

    def __init__(self, *command, **options):
        self._ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 200, 200, 0, 0))
        self._process = subprocess.Popen(["setsid", "--ctty", *command], stdin=theirs,
                                         stdout=theirs, stderr=theirs, **options)
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._process.kill()
        self._process.wait()
        os.close(self._ours)

    def type(self, keys):
        os.write(self._ours, keys.encode())

    def read(self, until=None):
        """What it shows, up to that text or to its end."""
        shown = b""
        while until is None or until.encode() not in shown:
            assert select.select([self._ours], [], [], 60)[0], f"it went silent after {shown}"
            try:
                shown += os.read(self._ours, 65536)
            except OSError:
                assert until is None, f"it ended after {shown}"
                break
        return shown.decode()


def shown_by(*command, **options):
    with Terminal(*command, **options) as terminal:
        return terminal.read()
