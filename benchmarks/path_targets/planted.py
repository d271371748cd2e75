"""Paths from a seed, each with one planted limit or fault.

A draw is repeated until what is planted is beyond doubt, by arithmetic alone: a window or a loss
allows at most half of the link, and nothing else is near to limiting it.
"""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, replace

from paths import Design, Way

SEGMENT_BITS = 1448 * 8
AMPLE_BUFFER = 64 << 20
LEAST_BUFFER = 16 << 10


@dataclass(frozen=True)
class Planted:
    seed: int
    family: str
    design: Design
    #: The direction that is measured, or that has the fault.
    direction: str
    streams: int = 1
    #: Of the sender's own pacing.
    rate: float | None = None

    @property
    def way(self) -> Way:
        return getattr(self.design, self.direction)

    @property
    def bytes_in_flight(self) -> float:
        """What each stream needs to fill the link."""
        return float(self.way.rate / 8 * self.design.round_trip / self.streams)

    def with_design(self, **changes: object) -> "Planted":
        return replace(self, design=replace(self.design, **changes))

    def with_way(self, **changes: object) -> "Planted":
        return self.with_design(**{self.direction: replace(self.way, **changes)})

    def with_buffer(self, name: str, size: float) -> "Planted | None":
        at_client = (name == "wmem") == (self.direction == "forward")
        changed = self.with_design(**{f"{'client' if at_client else 'server'}_{name}": int(size)})
        return changed if size >= LEAST_BUFFER else None

    def __str__(self) -> str:
        way, design = self.way, self.design
        buffer = min(design.client_rmem, design.client_wmem, design.server_rmem, design.server_wmem)
        extras = {"loss": way.loss, "reordered": way.reordered, "policed": way.policed,
                  "paced": self.rate, "buffer": buffer % AMPLE_BUFFER, "mtu": design.mtu % 1500}
        return (f"{self.seed} {self.family} {self.direction} {(way.rate or 0) / 1e6:.3g}M "
                f"{design.round_trip * 1e3:.0f}ms queue={way.queue * 1e3:.0f}ms "
                f"{design.congestion} x{self.streams}"
                + "".join(f" {name}={value:.3g}" for name, value in extras.items() if value))


Plant = Callable[[Planted, random.Random], Planted | None]


def between(draw: random.Random, low: float, high: float) -> float:
    """Evenly on a logarithmic scale."""
    return math.exp(draw.uniform(math.log(low), math.log(high)))


def sound_path(seed: int, family: str, draw: random.Random) -> Planted:
    rate = between(draw, 1e6, 500e6)
    other = min(max(rate * draw.choice([1, between(draw, 0.2, 5)]), 1e6), 500e6)
    design = Design(
        Way(rate, draw.uniform(0.01, 0.03)), Way(other, draw.uniform(0.01, 0.03)),
        round_trip=0 if draw.random() < 0.1 else draw.uniform(0.001, 0.1),
        congestion=draw.choice(["cubic", "bbr"]), seed=seed,
        client_rmem=AMPLE_BUFFER, client_wmem=AMPLE_BUFFER,
        server_rmem=AMPLE_BUFFER, server_wmem=AMPLE_BUFFER)
    return Planted(seed, family, design, draw.choice(["forward", "reverse"]))


def small_window(path: Planted, draw: random.Random) -> Planted | None:
    return path.with_buffer("rmem", path.bytes_in_flight * draw.uniform(0.1, 0.5))


def small_send_buffer(path: Planted, draw: random.Random) -> Planted | None:
    """The kernel lets a sender go over its buffer by one large segment."""
    return path.with_buffer("wmem", path.bytes_in_flight * draw.uniform(0.1, 0.5) - (64 << 10))


def full_link(path: Planted, draw: random.Random) -> Planted:
    return path.with_way(queue=max(path.way.queue, path.design.round_trip * draw.uniform(0.5, 2)))


def full_link_and_window(path: Planted, draw: random.Random) -> Planted | None:
    """The window is used up, but only because the queue holds it: more of it would not help."""
    deep = path.with_way(queue=draw.uniform(0.3, 0.6))
    size = path.bytes_in_flight * draw.uniform(4, 6)
    return deep.with_buffer(draw.choice(["rmem", "wmem"]), size)


def limiting_loss(path: Planted, draw: random.Random) -> Planted | None:
    """By the formula of Mathis and others, for CUBIC; such loss does not limit BBR."""
    loss = between(draw, 0.002, 0.03)
    window = 1.22 / math.sqrt(loss) * SEGMENT_BITS / 8
    lossy = path.with_way(loss=loss).with_design(congestion="cubic")
    return lossy if window < path.bytes_in_flight / 3 else None


def some_loss(path: Planted, draw: random.Random) -> Planted | None:
    """At least one packet a second of those that the link can carry."""
    loss = between(draw, 0.002, 0.03)
    return path.with_way(loss=loss) if loss * path.way.rate > SEGMENT_BITS else None


def policer(path: Planted, draw: random.Random) -> Planted | None:
    rate = path.way.rate * draw.uniform(0.1, 0.5)
    return path.with_way(policed=rate, bucket=between(draw, 0.01, 1.5)) if rate >= 1e6 else None


def healthy(path: Planted, draw: random.Random) -> Planted:
    """Some have a smaller MTU that does no harm, since ICMP tells of it or the MSS is clamped."""
    return draw.choice([path, path, path, path.with_design(mtu=1420),
                        path.with_design(mtu=1492, icmp=False, clamp=True)])


#: Each with the `verdict.limit` that is right.
LIMITS: list[tuple[str, Plant]] = [
    ("network", full_link),
    ("loss", limiting_loss),
    ("receiver_window", small_window),
    ("network", full_link_and_window),
    ("send_buffer", small_send_buffer),
    ("network", lambda path, draw: path.with_way(queue=draw.uniform(0.1, 0.5))),
    ("loss", limiting_loss),
    ("receiver_window", small_window),
    ("network", lambda path, draw: path),
    ("rate", lambda path, draw: replace(
        full_link(path, draw), rate=path.way.rate * draw.uniform(0.2, 0.6))),
]

#: Each with the `cause` that is right.
FAULTS: list[tuple[str, Plant]] = [
    ("healthy", healthy),
    ("bufferbloat", lambda path, draw: path.with_way(queue=between(draw, 0.1, 1))),
    ("loss", some_loss),
    ("receiver_window", small_window),
    ("send_buffer", small_send_buffer),
    ("healthy", healthy),
    ("policer", policer),
    ("mtu", lambda path, draw: path.with_design(mtu=draw.randrange(1280, 1493), icmp=False)),
    ("reordering", lambda path, draw: path.with_way(
        reordered=between(draw, 0.02, 0.25), held=between(draw, 0.002, 0.01))),
    # With no shaper and no delay, nothing but the ends is left to limit it.
    ("cpu", lambda path, draw: path.with_design(forward=Way(), reverse=Way(), round_trip=0)),
]


def generate(seed: int, plants: list[tuple[str, Plant]], most_streams: int) -> Planted:
    family, plant = plants[seed % len(plants)]
    draw = random.Random(seed)
    while True:
        streams = draw.choice([1, round(between(draw, 1, most_streams))])
        if path := plant(replace(sound_path(seed, family, draw), streams=streams), draw):
            return path
