#include "link/engine/lane_threads.hpp"

#include <pthread.h>

#include <algorithm>
#include <csignal>

#include "host/cpus.hpp"
#include "host/new_task.hpp"
#include "host/own_descriptors.hpp"
#include "link/engine/reader.hpp"
#include "link/engine/writer.hpp"
#include "link/transports/staged_channel.hpp"

namespace weir::link {
namespace {

/// The part of its stack that a thread touches, a period of the pattern, its log and its smaller
/// allocations.
constexpr std::uint64_t bytes_per_thread = 256 << 10;

/// On a reliable transport a loop handles headers alone.
Flow as_carried(Flow flow, const TransportTraits& traits) {
  if (traits.reliable) {
    flow.size = sizeof(MessageHeader);
    flow.verify = false;
  }
  return flow;
}

/// The end whose memory a one-sided flow writes or reads. Its processor sees none of that.
class PassiveEnd final : public LaneLoop {
 public:
  explicit PassiveEnd(const Assignment& assignment) : job_(assignment) {}

  LaneLog run(Instant /*start*/) override {
    while (job_.orders.expected.load(std::memory_order_relaxed) == Orders::unknown) {
      job_.check_abort();
      std::this_thread::sleep_for(longest_wait);
    }
    return {};
  }

 private:
  Assignment job_;
};

std::unique_ptr<LaneLoop> make_loop(const Assignment& assignment, bool drives) {
  if (assignment.one_sided && !drives) return std::make_unique<PassiveEnd>(assignment);
  if (assignment.flow().role == Role::ping_pong) {
    return drives ? make_pinger(assignment) : make_echoer(assignment);
  }
  return drives ? make_sender(assignment) : make_receiver(assignment);
}

/// The program's signal handlers must not run inside a measured loop.
void block_signals() {
  sigset_t all;
  sigfillset(&all);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF}) sigdelset(&all, fault);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
}

}  // namespace

std::vector<ChannelSetup> channel_setups(const Plan& plan, Side side, std::span<const LaneKey> keys,
                                         std::uint64_t gpu) {
  const bool datagrams = plan.traits().datagrams;
  std::vector<ChannelSetup> setups;
  for (const Lane& lane : plan.lanes()) {
    const Flow& flow = *lane.flow;
    const bool both_ways = flow.role == Role::ping_pong;
    setups.push_back({.key = keys[setups.size()],
                      .size = flow.size,
                      .batch = flow.batch,
                      .sends = both_ways || flow.driver() == side,
                      .receives = both_ways || flow.driver() != side,
                      .prompt = both_ways || flow.rate.has_value(),
                      .offload = flow.offload,
                      .socket_buffer = plan.socket_buffer,
                      .verify = flow.verify,
                      .echoes = both_ways && datagrams && side == Side::server,
                      .place = {plan.memory(side), gpu},
                      .may_spin = plan.seats(side)[setups.size()].may_spin()});
  }
  return setups;
}

std::uint64_t LaneThreads::bytes_at_server(const Plan& plan) {
  const Transport& transport = find_transport(plan.transport);
  const TransportTraits& traits = transport.traits();
  const std::vector<Lane> lanes = plan.lanes();
  const auto setups = channel_setups(plan, Side::server, std::vector<LaneKey>(lanes.size()));
  std::uint64_t bytes = 0;
  for (std::size_t index = 0; index < lanes.size(); ++index) {
    const Flow& flow = *lanes[index].flow;
    const ChannelSetup& lane = setups[index];
    bytes += bytes_per_thread + transport.bytes_at_server(plan, flow, lane);
    if (lane.sends && !lane.echoes) {
      bytes += writer_bytes(as_carried(flow, traits), traits.datagrams, lane.place);
    }
    if (lane.receives && traits.datagrams) bytes += Ledger::default_horizon / 8;
    if (lane.receives && !traits.reliable) bytes += staging_bytes(lane);
  }
  return bytes;
}

LaneThreads::LaneThreads(const Plan& plan, Side side, std::span<const LaneKey> keys,
                         Channels channels, std::uint64_t gpu, std::uint64_t sample_room) {
  const TransportTraits& traits = plan.traits();
  try {
    for (const Lane& lane : plan.lanes()) {
      const std::size_t index = threads_.size();
      Thread& one = threads_.emplace_back();
      one.lane = lane;
      one.carried = as_carried(*lane.flow, traits);
      one.drives = lane.flow->driver() == side;
      one.channel = std::move(channels[index]);
      const std::uint64_t streams = lane.flow->streams;
      const Assignment assignment{plan,
                                  {&one.carried, lane.flow_index, lane.stream},
                                  plan.seats(side)[index],
                                  traits.datagrams,
                                  keys[index].tag,
                                  *one.channel,
                                  one.orders,
                                  one.gauges,
                                  (sample_room + streams - 1) / streams,
                                  traits.reliable ? Placement{} : Placement{plan.memory(side), gpu},
                                  traits.reliable,
                                  lane.flow->is_one_sided()};
      one.thread = host::start_thread([this, &one, assignment] { work(one, assignment); });
    }
    for (Thread& one : threads_) one.prepared.wait(false);
    check();
  } catch (...) {
    abandon();
    throw;
  }
}

LaneThreads::~LaneThreads() { abandon(); }

void LaneThreads::abandon() {
  for (Thread& one : threads_) one.orders.abort = true;
  start({1});
  for (Thread& one : threads_) {
    if (one.thread.joinable()) one.thread.join();
  }
}

void LaneThreads::work(Thread& one, const Assignment& assignment) {
  const auto report_prepared = [&] {
    one.prepared = true;
    one.prepared.notify_one();
  };
  std::optional<host::OwnDescriptors> descriptors;
  try {
    block_signals();
    if (const auto own = one.channel->descriptor())
      descriptors.emplace(std::vector{*own, event_.get()});
    pthread_setname_np(pthread_self(), one.drives ? "weir-send" : "weir-receive");
    if (assignment.seat.cpu) host::pin_this_thread(*assignment.seat.cpu);
    const std::unique_ptr<LaneLoop> loop = make_loop(assignment, one.drives);
    report_prepared();
    // The others listen from now on, so that they are running when the first message comes.
    if (one.drives) start_.wait(0);
    assignment.check_abort();
    one.log = loop->run(one.drives ? Instant{start_} : origin_);
  } catch (...) {
    one.error = std::current_exception();
  }
  one.finished = true;
  report_prepared();
  event_.raise();
}

void LaneThreads::start(Instant at) {
  start_ = at.count;
  start_.notify_all();
}

void LaneThreads::stop() {
  for (Thread& one : threads_) one.orders.stop = true;
}

void LaneThreads::expect(std::span<const std::uint64_t> sent) {
  if (sent.size() != threads_.size()) throw MeasureError("the peer counted the wrong streams");
  for (std::size_t index = 0; index < sent.size(); ++index) {
    threads_[index].orders.expected = static_cast<std::int64_t>(sent[index]);
  }
}

void LaneThreads::check() const {
  for (const Thread& one : threads_) {
    if (one.finished && one.error) std::rethrow_exception(one.error);
  }
}

bool LaneThreads::drivers_finished(bool loads) const {
  return std::ranges::all_of(threads_, [loads](const Thread& one) {
    return !one.drives || one.finished || (!loads && one.lane.flow->is_load());
  });
}

bool LaneThreads::finished() const {
  return std::ranges::all_of(threads_, [](const Thread& one) { return one.finished.load(); });
}

std::vector<std::uint64_t> LaneThreads::sent_counts() const {
  std::vector<std::uint64_t> counts;
  for (const Thread& one : threads_) {
    counts.push_back(one.drives ? one.log.sent.messages : 0);
  }
  return counts;
}

FlowGauge LaneThreads::gauge(std::size_t flow) const {
  FlowGauge total;
  for (const Thread& one : threads_) {
    if (one.lane.flow_index != flow) continue;
    total.bytes += one.payload(one.gauges.bytes);
    total.round_trip_time += Ticks{one.gauges.round_trip_ticks};
    total.in_window = total.in_window && one.gauges.in_window && !one.finished &&
                      (one.drives || one.orders.expected == Orders::unknown);
  }
  return total;
}

void LaneThreads::greet() {
  for (Thread& one : threads_) {
    if (one.lane.flow->role != Role::ping_pong) one.channel->greet();
  }
}

bool LaneThreads::heard_peer() {
  bool heard = false;
  for (Thread& one : threads_) heard = one.channel->heard_peer() || heard;
  return heard;
}

const char* LaneThreads::fault() const {
  for (const Thread& one : threads_) {
    if (const char* fault = one.channel->fault()) return fault;
  }
  return nullptr;
}

std::vector<LaneLog> LaneThreads::take_logs() {
  check();
  std::vector<LaneLog> logs;
  for (Thread& one : threads_) {
    one.log.at_close = one.channel->counters();
    one.log.sent.bytes = one.payload(one.log.sent.bytes);
    one.log.received.bytes = one.payload(one.log.received.bytes);
    one.log.received.corrupt_bytes += one.channel->completions().corrupt_bytes;
    logs.push_back(std::move(one.log));
  }
  return logs;
}

}  // namespace weir::link
