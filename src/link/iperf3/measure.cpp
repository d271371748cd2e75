#include "link/iperf3/measure.hpp"

#include <fmt/format.h>

#include "link/iperf3/client.hpp"
#include "link/iperf3/test_plan.hpp"
#include "link/kind/keys.hpp"

namespace weir::link::iperf3 {
namespace {

/// iperf3 closes its port for a moment after each test.
constexpr Seconds between_tests{0.5};
/// A queue that empties within the pause goes unseen, so the pause is a small share of the run. It
/// is long enough for a server to be given its core.
constexpr double drain_share = 0.005;
constexpr Seconds shortest_drain{0.02};
constexpr Seconds longest_drain{0.25};

/// A server that lacks the congestion control takes its own, and goes on.
void check_congestion(const Record& record) {
  const std::string& asked = record.plan.sockets.congestion;
  const std::string used = record.iperf3.value_or(Iperf3Account{}).congestion;
  if (record.plan.flows.back().role != Role::reverse || asked.empty() || used.empty() ||
      used == asked) {
    return;
  }
  throw InputError(
      fmt::format("the server has no congestion control \"{}\"; it used {}", asked, used));
}

}  // namespace

void measure(const FoundServer& server, const Planner& plan, const Watch& watch, Record& record) {
  const Plan assumed = plan(record.path);
  const Flow& flow = assumed.flows.front();
  const Seconds seconds = flow.seconds.value_or(Seconds{});
  ClientTest test{.route = {.addresses = server.addresses,
                            .port = server.port,
                            .source = server.source,
                            .mss = assumed.sockets.mss},
                  .lets_senders_finish = true,
                  .drain = std::clamp(seconds * drain_share, shortest_drain, longest_drain),
                  .retry_time = between_tests};
  test.prepare = [&](Record& known, int /*mss*/) {
    known.plan = plan(known.path);
    const Flow& first = known.plan.flows.front();
    if (first.seconds) test.length = first.warmup + *first.seconds;
    return settings_of(known.plan);
  };
  const OutputStyle unprinted{.interval = {}};
  Transcript transcript(unprinted, Side::client, {});
  run_test(test, watch, transcript, record);
  if (record.lost_server && !record.timeline.at(Side::server).has_window()) {
    throw MeasureError(record.stop_reason);
  }
  // The process of a peer of its own is the client's too.
  if (record.iperf3 && record.host == own_peer_host) record.iperf3->cpu_percent.reset();
  check_congestion(record);
}

}  // namespace weir::link::iperf3
