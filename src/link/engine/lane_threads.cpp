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

  void run(Instant /*start*/) override {
    while (job_.orders.expected.load(std::memory_order_relaxed) == Orders::unknown) {
      job_.check_abort();
      std::this_thread::sleep_for(longest_wait);
    }
  }

 private:
  Assignment job_;
};

std::unique_ptr<LaneLoop> make_loop(const Assignment& assignment, bool drives) {
  if (assignment.one_sided && !drives) return std::make_unique<PassiveEnd>(assignment);
  if (assignment.flow().pool)
    return drives ? make_requester(assignment) : make_responder(assignment);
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
    const bool to_group = !both_ways && !plan.sockets.multicast.empty();
    const std::optional<BitRate> rate = flow.bit_rate();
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
                      .may_spin = plan.seats(side)[setups.size()].may_spin(),
                      .greets = !to_group && (flow.role != Role::forward || plan.translated),
                      .to_group = to_group,
                      .by_clock = flow.by_clock});
    if (rate)
      setups.back().bytes_a_second = rate->per_second / 8 / static_cast<double>(flow.streams);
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
      one.is_stream = !traits.datagrams && lane.flow->role != Role::ping_pong;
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
    cut();
    throw;
  }
}

LaneThreads::~LaneThreads() {
  cut();
  for (Thread& one : threads_) one.channel->drop_unsent();
}

void LaneThreads::cut() {
  for (Thread& one : threads_) {
    one.orders.abort = true;
    one.orders.abort.notify_one();
  }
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
  std::unique_ptr<LaneLoop> loop;
  bool was_cut = false;
  try {
    block_signals();
    if (const auto own = one.channel->descriptor())
      descriptors.emplace(std::vector{*own, event_.get()});
    pthread_setname_np(pthread_self(), one.drives ? "weir-send" : "weir-receive");
    if (assignment.seat.cpu) host::pin_this_thread(*assignment.seat.cpu);
    loop = make_loop(assignment, one.drives);
    report_prepared();
    loop->open();
    one.is_open = true;
    if (one.lane.flow->pool) event_.raise();
    // The others listen from now on, so that they are running when the first message comes.
    if (one.drives) start_.wait(0);
    assignment.check_abort();
    loop->run(one.drives ? Instant{start_} : origin_);
  } catch (...) {
    // The other end breaks off a stream of which this one has had enough.
    was_cut = one.orders.abort;
    if (!was_cut) one.error = std::current_exception();
  }
  if (loop) one.log = loop->take_log();
  if (!one.lane.flow->pool) loop.reset();
  one.log.was_cut = was_cut;
  one.finished = true;
  report_prepared();
  event_.raise();
  // Closing thousands of connections would hold up the last replies of other threads.
  if (loop) one.orders.abort.wait(false);
}

void LaneThreads::start(Instant at) {
  start_ = at.count;
  start_.notify_all();
}

void LaneThreads::stop() {
  for (Thread& one : threads_) one.orders.stop = true;
}

void LaneThreads::hold(bool holding) {
  for (Thread& one : threads_) {
    if (one.orders.hold != holding) one.orders.hold = holding;
  }
}

bool LaneThreads::cut_stream_receivers(bool only_by_clock) {
  bool has_cut = false;
  for (Thread& one : threads_) {
    const bool by_clock = one.lane.flow->by_clock;
    if (!one.is_stream || one.drives || (!by_clock && (only_by_clock || one.finished))) continue;
    has_cut = one.orders.abort = true;
  }
  return has_cut;
}

void LaneThreads::drop_streams() {
  for (Thread& one : threads_) {
    if (!one.is_stream || !one.drives || one.at_drop) continue;
    one.orders.stop = true;
    if (!one.finished) continue;
    one.at_drop = one.channel->counters();
    one.channel->drop_unsent();
  }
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

bool LaneThreads::pool_is_open() const {
  return std::ranges::all_of(threads_,
                             [](const Thread& one) { return !one.lane.flow->pool || one.is_open; });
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

bool LaneThreads::add_reading(Thread& one, FlowReading& total) {
  const Glance seen = one.channel->glance();
  kernel_bytes_ += seen.kernel_bytes;
  one.arrived =
      std::max(one.arrived, seen.arrived.value_or(one.payload(one.gauges.received_bytes.get())));
  total.received_bytes += one.arrived;
  total.sent_bytes += one.payload(one.gauges.sent_bytes.get());
  total.missing += one.gauges.missing.get();
  if (const Delays delays = one.gauges.delays.take(); delays.count > 0) {
    Delays& sum = total.delays ? *total.delays : total.delays.emplace();
    sum.sum += delays.sum;
    sum.count += delays.count;
    sum.cover(delays);
  }
  if (!seen.tcp || one.at_drop) return false;
  const auto streams = static_cast<double>(one.lane.flow->streams);
  TcpReading& sum = total.tcp ? *total.tcp : total.tcp.emplace();
  sum.round_trip += seen.tcp->round_trip / streams;
  sum.window_bytes += seen.tcp->window_bytes;
  sum.segments += seen.tcp->segments;
  sum.retransmits += seen.tcp->retransmits;
  sum.window_limited += seen.tcp->window_limited / streams;
  sum.buffer_limited += seen.tcp->buffer_limited / streams;
  return true;
}

std::vector<FlowReading> LaneThreads::read(RunPart part) {
  std::vector<FlowReading> flows(threads_.back().lane.flow_index + 1);
  std::vector<bool> lacks_tcp(flows.size());
  kernel_bytes_ = 0;
  for (Thread& one : threads_) {
    if (!add_reading(one, flows[one.lane.flow_index])) lacks_tcp[one.lane.flow_index] = true;
    if (part == RunPart::warmup) one.arrived_in_warmup = one.arrived;
    if (part != RunPart::after) one.arrived_by_close = one.arrived;
  }
  for (std::size_t flow = 0; flow < flows.size(); ++flow) {
    if (lacks_tcp[flow]) flows[flow].tcp.reset();
  }
  return flows;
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

void LaneThreads::hurry(Seconds patience) {
  for (Thread& one : threads_) one.channel->hurry(patience);
}

const char* LaneThreads::fault() const {
  for (const Thread& one : threads_) {
    if (const char* fault = one.channel->fault()) return fault;
  }
  return nullptr;
}

std::vector<LaneLog> LaneThreads::take_logs() {
  std::vector<LaneLog> logs;
  for (Thread& one : threads_) {
    one.log.at_close = one.at_drop ? *one.at_drop : one.channel->counters();
    one.log.clocked_bytes = less(one.arrived_by_close, one.arrived_in_warmup);
    one.log.sent.bytes = one.payload(one.log.sent.bytes);
    one.log.received.bytes = one.payload(one.log.received.bytes);
    one.log.received.corrupt_bytes += one.channel->completions().corrupt_bytes;
    logs.push_back(std::move(one.log));
  }
  return logs;
}

}  // namespace weir::link
