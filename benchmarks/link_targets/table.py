"""The link targets, row by row."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial

from harness.pairs import Contest
from harness.process import Command
from harness.row import MEBIBYTES, PERCENT, Reading, Row, Target, Unit
from harness.veth import FAR, across_veth

from .bare import Bare
from .iperf3 import Iperf3
from .serving import server_cpu_percent
from .setting import SMALL_MESSAGE, Memif, Setting, TcpStream, UdpStream
from .sockperf import Sockperf, ping_pong_setting
from .testpmd import Testpmd
from .weir import Weir, latency_arguments, tcp_arguments, udp_arguments
from .wire import Wire, sender_cpu_percent

MPPS = Unit(" Mpps", 1e6)
GBPS = Unit(" Gbit/s", 1e9)
MICROSECONDS = Unit(" µs", 1e3)

AHEAD = Target("ratio", ">", 1)
TWICE = Target("ratio", "≥", 2)
LEVEL_WITH_BARE = Target("ratio", "≥", 0.98)


@dataclass(frozen=True)
class Tools:
    setting: Setting
    weir: Weir
    bare: Bare
    wire: Wire
    iperf3: Iperf3
    sockperf: Sockperf
    testpmd: Testpmd

    @property
    def streamers(self) -> list[Weir | Bare | Iperf3]:
        return [self.weir, self.bare, self.iperf3]


def all_rows(tools: Tools) -> list[Contest]:
    return [*_udp_rows(tools), *_tcp_rows(tools), *_round_trip_rows(tools), *_pacing_rows(tools),
            *_server_rows(tools), *_memory_rows(tools), *_frame_rows(tools)]


def _udp_rows(tools: Tools) -> Iterator[Contest]:
    headline = UdpStream(SMALL_MESSAGE, offload=True)
    for stream in headline, UdpStream(1472, True), UdpStream(64, False), UdpStream(1472, False):
        work = f"UDP {stream.size} B received, {'offload' if stream.offload else 'no offload'}"
        weir, bare, iperf3 = (partial(tool.udp_packet_rate, tools.setting, stream)
                              for tool in tools.streamers)
        level, ahead = ((None, Target("ratio", "≥", 1.5)) if stream == headline else
                        (LEVEL_WITH_BARE, AHEAD))
        yield Contest(Row(work, MPPS, "bare loop", must=level), weir, bare)
        yield Contest(Row(work, MPPS, "iperf3", must=ahead, aim=TWICE), weir, iperf3)


def _tcp_rows(tools: Tools) -> Iterator[Contest]:
    for stream in TcpStream(discard=False), TcpStream(discard=True):
        work = f"TCP throughput, {'discarding' if stream.discard else 'copying'}"
        weir, bare, iperf3 = (partial(tool.tcp_bit_rate, tools.setting, stream)
                              for tool in tools.streamers)
        yield Contest(Row(work, GBPS, "bare loop", must=LEVEL_WITH_BARE), weir, bare)
        yield Contest(Row(work, GBPS, "iperf3", aim=AHEAD), weir, iperf3)
    # iperf3's own runs last whole seconds.
    setting = replace(tools.setting, seconds=math.ceil(tools.setting.seconds))
    row = Row("TCP throughput, zero copy", GBPS, "iperf3", Target("ratio", "≥", 1),
              Target("ratio", "≥", 1.3))
    yield Contest(row, partial(tools.weir.zero_copy_bit_rate, setting),
                  partial(tools.iperf3.zero_copy_bit_rate, setting), 0.5)


def _server_rows(tools: Tools) -> Iterator[Contest]:
    for sends in False, True:
        row = Row(f"Server CPU at 100 Mbit/s, {'sending' if sends else 'receiving'}", PERCENT,
                  "iperf3", Target("ratio", "≤", 1.5), Target("ratio", "≤", 0.5))
        weir, iperf3 = (partial(server_cpu_percent, tools.setting, serving, sends)
                        for serving in (tools.weir.serving, tools.iperf3.serving))
        yield Contest(row, weir, iperf3, 1 / 3)


def _round_trip_rows(tools: Tools) -> Iterator[Contest]:
    peers = [("bare loop", tools.bare.round_trip_ns, tools.setting, 1.0),
             ("sockperf", tools.sockperf.round_trip_ns, ping_pong_setting(tools.setting), 0.5)]
    for transport in "tcp", "udp":
        for name, round_trip, setting, share in peers:
            row = Row(f"{transport.upper()} median round trip, {SMALL_MESSAGE} B", MICROSECONDS,
                      name, Target("ratio", "≤", 1.03), Target("ratio", "<", 1))
            yield Contest(row, partial(tools.weir.round_trip_ns, setting, transport),
                          partial(round_trip, setting, transport), share)


def _pacing_rows(tools: Tools) -> Iterator[Contest]:
    # Over a shorter window, one late packet at its edge would move the rate by 0.1%.
    setting = replace(tools.setting, seconds=max(tools.setting.seconds, 0.8))
    weir, sockperf = tools.weir.paced_sender, tools.sockperf.paced_sender
    for rate in 1_000, 10_000, 50_000:
        row = Row(f"Paced rate error at {rate // 1000} kpps", PERCENT,
                  must=Target("figure", "≤", 0.1))
        yield Contest(row, partial(tools.wire.rate_error_percent, setting, weir, rate),
                      share_of_pairs=0.25)
    for rate in 10_000, 50_000:
        bad_gaps = partial(tools.wire.bad_gaps_percent, setting, rate=rate)
        row = Row(f"Gaps outside ±10% at {rate // 1000} kpps", PERCENT, "sockperf",
                  Target("figure", "≤", 2), Target("ratio", "≤", 0.5))
        yield Contest(row, partial(bad_gaps, weir), partial(bad_gaps, sockperf), 0.5)
    cpu = partial(sender_cpu_percent, setting, rate=1_000)
    row = Row("Sender CPU at 1 kpps", PERCENT, "sockperf",
              Target("figure", "≤", 20), Target("figure", "≤", 10))
    yield Contest(row, partial(cpu, weir), partial(cpu, sockperf), 1 / 6)


def _memory_rows(tools: Tools) -> Iterator[Contest]:
    @cache
    def peaks(seconds: float, arguments: Command) -> tuple[int, int]:
        return tools.weir.peak_bytes(replace(tools.setting, seconds=seconds), arguments)

    def peak(end: int, seconds: float, arguments: Command) -> Reading:
        return Reading(peaks(seconds, tuple(arguments))[end])

    works = {"TCP throughput": tcp_arguments(TcpStream(discard=False)),
             "UDP 64 B with offload": udp_arguments(UdpStream(SMALL_MESSAGE, offload=True)),
             "TCP round trips": latency_arguments("tcp")}
    short, long = tools.setting.seconds, 10 * tools.setting.seconds
    for work, arguments in works.items():
        for end, end_name in enumerate(["client", "server"]):
            row = Row(f"Peak memory of the {end_name} in {long:g} s, {work}", MEBIBYTES,
                      f"Weir in {short:g} s", must=Target("figure", "≤", 32 << 20))
            yield Contest(row, partial(peak, end, long, arguments),
                          partial(peak, end, short, arguments), share_of_pairs=0)


def _frame_rows(tools: Tools) -> Iterator[Contest]:
    memifs = {"memif": Memif(64, 2048, 10, 256), "tuned memif": Memif(64, 128, 11, 128)}
    for name, memif in memifs.items():
        weir, testpmd = (partial(measure, tools.setting, memif)
                         for measure in (tools.weir.dpdk_packet_rate, tools.testpmd.packet_rate))
        row = Row(f"DPDK 64 B frames over {name}", MPPS, "testpmd",
                  must=Target("ratio", "≥", 0.9), aim=Target("ratio", "≥", 1.2))
        yield Contest(row, weir, testpmd)

    def over_veth(measure: Callable[[Setting, UdpStream], Reading]) -> Reading:
        with across_veth() as there:
            setting = replace(tools.setting, server_address=FAR, server_prefix=there)
            return measure(setting, UdpStream(SMALL_MESSAGE, offload=False))

    row = Row("AF_XDP 64 B over veth", MPPS, "iperf3", must=TWICE, aim=Target("ratio", "≥", 3))
    yield Contest(row, partial(over_veth, tools.weir.xdp_packet_rate),
                  partial(over_veth, tools.iperf3.udp_packet_rate))
