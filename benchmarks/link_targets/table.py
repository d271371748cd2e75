"""The link targets, row by row."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial

from .bare import Bare
from .iperf3 import Iperf3
from .process import Command
from .row import Peer, Row, Target, Unit
from .setting import SMALL_MESSAGE, Memif, Reading, Setting, TcpStream, UdpStream
from .sockperf import Sockperf, ping_pong_setting
from .testpmd import Testpmd
from .veth import across_veth
from .weir import Weir, latency_arguments, tcp_arguments, udp_arguments
from .wire import Wire, sender_cpu_percent

MPPS = Unit(" Mpps", 1e6)
GBPS = Unit(" Gbit/s", 1e9)
MICROSECONDS = Unit(" µs", 1e3)
PERCENT = Unit("%")
MEBIBYTES = Unit(" MiB", 1 << 20)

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


def all_rows(tools: Tools) -> list[Row]:
    return [*_udp_rows(tools), *_tcp_rows(tools), *_round_trip_rows(tools), *_pacing_rows(tools),
            *_memory_rows(tools), *_frame_rows(tools)]


def _udp_rows(tools: Tools) -> Iterator[Row]:
    headline = UdpStream(SMALL_MESSAGE, offload=True)
    for stream in headline, UdpStream(1472, True), UdpStream(64, False), UdpStream(1472, False):
        work = f"UDP {stream.size} B received, {'offload' if stream.offload else 'no offload'}"
        weir, bare, iperf3 = (partial(tool.udp_packet_rate, tools.setting, stream)
                              for tool in tools.streamers)
        yield Row(work, MPPS, weir, Peer("bare loop", bare),
                  must=None if stream == headline else LEVEL_WITH_BARE)
        yield Row(work, MPPS, weir, Peer("iperf3", iperf3),
                  must=Target("ratio", "≥", 1.5) if stream == headline else AHEAD, aim=TWICE)


def _tcp_rows(tools: Tools) -> Iterator[Row]:
    for stream in TcpStream(discard=False), TcpStream(discard=True):
        work = f"TCP throughput, {'discarding' if stream.discard else 'copying'}"
        weir, bare, iperf3 = (partial(tool.tcp_bit_rate, tools.setting, stream)
                              for tool in tools.streamers)
        yield Row(work, GBPS, weir, Peer("bare loop", bare), must=LEVEL_WITH_BARE)
        yield Row(work, GBPS, weir, Peer("iperf3", iperf3), aim=AHEAD)


def _round_trip_rows(tools: Tools) -> Iterator[Row]:
    peers = [("bare loop", tools.bare.round_trip_ns, tools.setting, 1.0),
             ("sockperf", tools.sockperf.round_trip_ns, ping_pong_setting(tools.setting), 0.5)]
    for transport in "tcp", "udp":
        for name, round_trip, setting, share in peers:
            yield Row(f"{transport.upper()} median round trip, {SMALL_MESSAGE} B", MICROSECONDS,
                      partial(tools.weir.round_trip_ns, setting, transport),
                      Peer(name, partial(round_trip, setting, transport)),
                      Target("ratio", "≤", 1.03), Target("ratio", "<", 1), share)


def _pacing_rows(tools: Tools) -> Iterator[Row]:
    # Over a shorter window, one late packet at its edge would move the rate by 0.1%.
    setting = replace(tools.setting, seconds=max(tools.setting.seconds, 0.8))
    weir, sockperf = tools.weir.paced_sender, tools.sockperf.paced_sender
    for rate in 1_000, 10_000, 50_000:
        yield Row(f"Paced rate error at {rate // 1000} kpps", PERCENT,
                  partial(tools.wire.rate_error_percent, setting, weir, rate),
                  must=Target("figure", "≤", 0.1), share_of_pairs=0.25)
    for rate in 10_000, 50_000:
        bad_gaps = partial(tools.wire.bad_gaps_percent, setting, rate=rate)
        yield Row(f"Gaps outside ±10% at {rate // 1000} kpps", PERCENT,
                  partial(bad_gaps, weir), Peer("sockperf", partial(bad_gaps, sockperf)),
                  Target("figure", "≤", 2), Target("ratio", "≤", 0.5), share_of_pairs=0.5)
    cpu = partial(sender_cpu_percent, setting, rate=1_000)
    yield Row("Sender CPU at 1 kpps", PERCENT,
              partial(cpu, weir), Peer("sockperf", partial(cpu, sockperf)),
              Target("figure", "≤", 20), Target("figure", "≤", 10), share_of_pairs=1 / 6)


def _memory_rows(tools: Tools) -> Iterator[Row]:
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
            yield Row(f"Peak memory of the {end_name} in {long:g} s, {work}", MEBIBYTES,
                      partial(peak, end, long, arguments),
                      Peer(f"Weir in {short:g} s", partial(peak, end, short, arguments)),
                      must=Target("figure", "≤", 32 << 20), share_of_pairs=0)


def _frame_rows(tools: Tools) -> Iterator[Row]:
    memifs = {"memif": Memif(64, 2048, 10, 256), "tuned memif": Memif(64, 128, 11, 128)}
    for name, memif in memifs.items():
        weir, testpmd = (partial(measure, tools.setting, memif)
                         for measure in (tools.weir.dpdk_packet_rate, tools.testpmd.packet_rate))
        yield Row(f"DPDK 64 B frames over {name}", MPPS, weir, Peer("testpmd", testpmd),
                  must=Target("ratio", "≥", 0.9), aim=Target("ratio", "≥", 1.2))

    def over_veth(measure: Callable[[Setting, UdpStream], Reading]) -> Reading:
        with across_veth(tools.setting) as setting:
            return measure(setting, UdpStream(SMALL_MESSAGE, offload=False))

    yield Row("AF_XDP 64 B over veth", MPPS, partial(over_veth, tools.weir.xdp_packet_rate),
              Peer("iperf3", partial(over_veth, tools.iperf3.udp_packet_rate)),
              must=TWICE, aim=Target("ratio", "≥", 3))
