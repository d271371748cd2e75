#include "link/iperf3/test_plan.hpp"

#include <cmath>

#include <fmt/format.h>

#include "core/require.hpp"
#include "link/iperf3/measure.hpp"
#include "link/transports/transport.hpp"

namespace weir::link::iperf3 {
namespace {

/// iperf3's streams have no marks, so a window is always a stretch of time.
Plan plan_unmarked(const LinkOptions& options, const Path& path) {
  Plan plan = plan_throughput(options, path);
  for (Flow& flow : plan.flows) flow.by_clock = !plan.traits().datagrams;
  return plan;
}

std::uint64_t whole_above(double number) {
  // A product that should be whole can come out a little over.
  return static_cast<std::uint64_t>(std::ceil(std::min(number, double{max_count}) * (1 - 1e-12)));
}

/// `blocks_a_second` is for each stream, or 0. iperf3 sends a block whenever it is not ahead of the
/// rate, so a time is rounded up to whole blocks.
void set_length(LinkOptions& options, const TestSettings& settings, const EndChoices& end,
                double blocks_a_second) {
  const auto omit = static_cast<double>(settings.omit);
  // The counts of datagrams run on through the end of the omitted part.
  options.warmup = Seconds{settings.udp ? 0 : omit};
  // A client waits for its count to arrive, so lost datagrams must be made up for.
  const bool runs_on =
      settings.udp && end.side == Side::server && (settings.rate > 0 || settings.omit > 0);
  if (!settings.is_counted() || runs_on) {
    const double seconds = std::max(end.longest - *options.warmup, tick_time).count();
    const double blocks = static_cast<double>(whole_above(seconds * blocks_a_second));
    options.seconds =
        std::min(Seconds{blocks > 0 ? blocks / blocks_a_second : seconds}, max_seconds);
    return;
  }
  const std::uint64_t blocks =
      settings.blocks > 0 ? settings.blocks : (settings.bytes - 1) / settings.block_size + 1;
  require(!settings.udp || settings.omit == 0 || settings.rate > 0,
          "-O with -u -b 0 is not supported together with -n or -k");
  const std::uint64_t omitted = settings.udp ? whole_above(omit * blocks_a_second) : 0;
  options.count = std::max(blocks, settings.streams) + omitted * settings.streams;
}

/// A server of an earlier release ignores what it does not know, and would not say so.
void refuse_what_it_cannot(const LinkOptions& options) {
  const auto needs = [](bool holds, std::string_view what) {
    require(holds, fmt::format("with --iperf3, {}", what));
  };
  const std::string_view transport = find_transport(options.transport).name();
  const bool is_forward = options.direction == Direction::forward;
  needs(transport == "tcp" || transport == "udp", "the --transport is tcp or udp");
  needs(!options.verify, "there is no --verify, since the server has its own payload");
  needs(options.multicast.empty(), "there is no --multicast");
  needs(options.memory == Memory::host &&
            options.server_memory.value_or(Memory::host) == Memory::host,
        "the --memory is host");
  needs(is_forward || !options.count, "--count goes forward only; the server sends no exact count");
  needs(is_forward || (!options.zero_copy && !options.offload.value_or(false)),
        "--zero-copy and --offload go forward only; the server may ignore them");
  needs(!options.discard || options.direction == Direction::reverse,
        "--discard needs --reverse; the server may ignore it");
  needs(options.size.value_or(0) <= max_block, "the --size is at most 1 MiB");
  needs(options.socket_buffer.value_or(0) <= max_window, "the --socket-buffer is at most 512 MiB");
  needs(is_forward || options.burst <= max_blocks_in_burst, "the server's --burst is at most 1000");
  needs(options.seconds.value_or(Seconds{}).count() <= max_test_seconds,
        "--seconds is at most a day");
  needs(options.server_cpus.value_or(CpuList{}).size() <= 1, "--server-cpus is one core");
  const double warmup = options.warmup.value_or(Seconds{}).count();
  needs(warmup == 0 || (transport == "tcp" && !options.count),
        "only timed TCP has a --warmup; the server would count that of other runs");
  needs(warmup == std::round(warmup) && warmup <= max_omit_seconds,
        "the --warmup is whole seconds, up to 600");
}

}  // namespace

Plan plan_test(const TestSettings& settings, const EndChoices& end, const Path& path) {
  const auto given = [](std::uint64_t value) {
    return value > 0 ? std::optional{value} : std::nullopt;
  };
  LinkOptions options{.transport = settings.udp ? "udp" : "tcp",
                      .size = settings.block_size,
                      .rate = MaxRate{},
                      .streams = settings.streams,
                      .direction = settings.bidirectional ? Direction::both
                                   : settings.reverse     ? Direction::reverse
                                                          : Direction::forward,
                      .offload = settings.udp && settings.offload,
                      .discard = settings.skip_copy && !settings.udp,
                      .socket_buffer = given(settings.window),
                      .cpus = CpuList{},
                      .server_cpus = CpuList{},
                      .zero_copy = settings.zero_copy && !settings.udp,
                      // Or the CPU figures, by which iperf3's users judge an end, would mislead.
                      .spin = false};
  if (end.cpu) {
    (end.side == Side::client ? options.cpus : options.server_cpus) =
        CpuList{static_cast<int>(*end.cpu)};
  }
  const double blocks_a_second =
      static_cast<double>(settings.rate) / 8 / static_cast<double>(settings.block_size);
  if (settings.rate > 0) {
    options.rate = MessageRate{blocks_a_second * static_cast<double>(settings.streams)};
    options.burst = std::max<std::uint64_t>(settings.burst, 1);
  }
  set_length(options, settings, end, blocks_a_second);
  return plan_unmarked(options, path);
}

Plan plan_against_server(const LinkOptions& given, const Path& path) {
  refuse_what_it_cannot(given);
  LinkOptions options = given;
  options.iperf3 = false;
  options.cpus = options.cpus.value_or(CpuList{});
  options.server_cpus = options.server_cpus.value_or(CpuList{});
  Plan plan = plan_unmarked(options, path);
  for (Flow& flow : plan.flows) {
    flow.warmup = Seconds{flow.by_clock && !flow.count ? std::ceil(flow.warmup.count()) : 0};
    // The server counts whole blocks.
    if (flow.by_clock && !given.size) flow.size = std::min(flow.size, usual_tcp_block);
    if (flow.rate && given.rate) flow.rate = message_rate(*given.rate, flow.size)->per_second;
  }
  return plan;
}

TestSettings settings_of(const Plan& plan) {
  const Flow& flow = plan.flows.front();
  const double rate = flow.bit_rate().value_or(BitRate{}).per_second;
  const std::optional<int> cpu = plan.server_seats.front().cpu;
  return {.udp = plan.traits().datagrams,
          .reverse = flow.role == Role::reverse,
          .bidirectional = plan.flows.size() > 1,
          .omit = whole_above(flow.warmup.count()),
          .seconds = whole_above(flow.seconds.value_or(Seconds{}).count()),
          .blocks = flow.count.value_or(0),
          .streams = flow.streams,
          .block_size = flow.size,
          .rate = whole_above(rate / static_cast<double>(flow.streams)),
          .burst = flow.burst > 1 ? std::min(flow.burst, max_blocks_in_burst) : 0,
          .window = plan.socket_buffer.value_or(0),
          .mss = plan.traits().datagrams ? 0 : plan.sockets.mss.value_or(0),
          .tos = plan.sockets.dscp.value_or(0) << 2,
          .server_cpu = cpu ? std::optional<std::uint64_t>{*cpu} : std::nullopt,
          .no_delay = flow.rate && !plan.traits().datagrams,
          .mptcp = plan.sockets.mptcp,
          .offload = plan.flows.size() == 1 && flow.offload,
          .long_counters = plan.traits().datagrams,
          .congestion = plan.sockets.congestion};
}

}  // namespace weir::link::iperf3
