"""A neighbour on every core, who by turns computes and copies memory, and rests."""

import multiprocessing
import os
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager


def burst(core: int, parent: int) -> None:
    os.sched_setaffinity(0, {core})
    source, target = bytearray(4 << 20), bytearray(4 << 20)
    while os.getppid() == parent:
        end = time.monotonic() + random.uniform(0.02, 0.3)
        while time.monotonic() < end:
            target[:] = source
            sum(range(20_000))
        time.sleep(random.uniform(0.02, 0.3))


@contextmanager
def bursty_load() -> Iterator[None]:
    neighbours = [multiprocessing.Process(target=burst, args=(core, os.getpid()))
                  for core in os.sched_getaffinity(0)]
    for neighbour in neighbours:
        neighbour.start()
    try:
        yield
    finally:
        for neighbour in neighbours:
            neighbour.kill()
            neighbour.join()
