#include "link/engine/crew.hpp"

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

/// On a reliable transport a worker handles headers alone.
Flow as_carried(Flow flow, const Traits& traits) {
  if (traits.reliable) {
    flow.size = sizeof(MessageHeader);
    flow.verify = false;
  }
  return flow;
}

std::unique_ptr<Worker> make_worker(const Assignment& assignment, bool drives) {
  if (assignment.one_sided && !drives) return make_bystander(assignment);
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
  const bool datagrams = find_transport(plan.transport).traits().datagrams;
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

std::uint64_t Crew::bytes_at_server(const Plan& plan) {
  const Transport& transport = find_transport(plan.transport);
  const Traits traits = transport.traits();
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

Crew::Crew(const Plan& plan, Side side, std::span<const LaneKey> keys, Channels channels,
           std::uint64_t gpu, std::uint64_t sample_room) {
  const Traits traits = find_transport(plan.transport).traits();
  try {
    for (const Lane& lane : plan.lanes()) {
      const std::size_t index = members_.size();
      Member& member = members_.emplace_back();
      member.lane = lane;
      member.carried = as_carried(*lane.flow, traits);
      member.drives = lane.flow->driver() == side;
      member.channel = std::move(channels[index]);
      const std::uint64_t streams = lane.flow->streams;
      const Assignment assignment{plan,
                                  {&member.carried, lane.flow_index, lane.stream},
                                  plan.seats(side)[index],
                                  traits.datagrams,
                                  keys[index].tag,
                                  *member.channel,
                                  member.orders,
                                  member.gauges,
                                  (sample_room + streams - 1) / streams,
                                  traits.reliable ? Placement{} : Placement{plan.memory(side), gpu},
                                  traits.reliable,
                                  lane.flow->is_one_sided()};
      member.thread = host::start_thread([this, &member, assignment] { work(member, assignment); });
    }
    for (Member& member : members_) member.prepared.wait(false);
    check();
  } catch (...) {
    abandon();
    throw;
  }
}

Crew::~Crew() { abandon(); }

void Crew::abandon() {
  for (Member& member : members_) member.orders.abort = true;
  start({1});
  for (Member& member : members_) {
    if (member.thread.joinable()) member.thread.join();
  }
}

void Crew::work(Member& member, const Assignment& assignment) {
  const auto report_prepared = [&] {
    member.prepared = true;
    member.prepared.notify_one();
  };
  std::optional<host::OwnDescriptors> descriptors;
  try {
    block_signals();
    if (const auto own = member.channel->descriptor())
      descriptors.emplace(std::vector{*own, event_.get()});
    pthread_setname_np(pthread_self(), member.drives ? "weir-send" : "weir-receive");
    if (assignment.seat.cpu) host::pin_this_thread(*assignment.seat.cpu);
    const std::unique_ptr<Worker> worker = make_worker(assignment, member.drives);
    report_prepared();
    // The others listen from now on, so that they are running when the first message comes.
    if (member.drives) start_.wait(0);
    assignment.check_abort();
    member.log = worker->run(member.drives ? Instant{start_} : origin_);
  } catch (...) {
    member.error = std::current_exception();
  }
  member.finished = true;
  report_prepared();
  event_.raise();
}

void Crew::start(Instant at) {
  start_ = at.count;
  start_.notify_all();
}

void Crew::stop() {
  for (Member& member : members_) member.orders.stop = true;
}

void Crew::expect(std::span<const std::uint64_t> sent) {
  if (sent.size() != members_.size()) throw MeasureError("the peer counted the wrong streams");
  for (std::size_t index = 0; index < sent.size(); ++index) {
    members_[index].orders.expected = static_cast<std::int64_t>(sent[index]);
  }
}

void Crew::check() const {
  for (const Member& member : members_) {
    if (member.finished && member.error) std::rethrow_exception(member.error);
  }
}

bool Crew::drivers_finished(bool loads) const {
  return std::ranges::all_of(members_, [loads](const Member& member) {
    return !member.drives || member.finished || (!loads && member.lane.flow->is_load());
  });
}

bool Crew::finished() const {
  return std::ranges::all_of(members_, [](const Member& member) { return member.finished.load(); });
}

std::vector<std::uint64_t> Crew::sent_counts() const {
  std::vector<std::uint64_t> counts;
  for (const Member& member : members_) {
    counts.push_back(member.drives ? member.log.sent.messages : 0);
  }
  return counts;
}

FlowGauge Crew::gauge(std::size_t flow) const {
  FlowGauge total;
  for (const Member& member : members_) {
    if (member.lane.flow_index != flow) continue;
    total.bytes += member.payload(member.gauges.bytes);
    total.round_trip_time += Ticks{member.gauges.round_trip_ticks};
    total.in_window = total.in_window && member.gauges.in_window && !member.finished &&
                      (member.drives || member.orders.expected == Orders::unknown);
  }
  return total;
}

void Crew::greet() {
  for (Member& member : members_) {
    if (member.lane.flow->role != Role::ping_pong) member.channel->greet();
  }
}

bool Crew::heard_peer() {
  bool heard = false;
  for (Member& member : members_) heard = member.channel->heard_peer() || heard;
  return heard;
}

const char* Crew::fault() const {
  for (const Member& member : members_) {
    if (const char* fault = member.channel->fault()) return fault;
  }
  return nullptr;
}

std::vector<LaneLog> Crew::take_logs() {
  check();
  std::vector<LaneLog> logs;
  for (Member& member : members_) {
    member.log.at_close = member.channel->counters();
    member.log.sent.bytes = member.payload(member.log.sent.bytes);
    member.log.received.bytes = member.payload(member.log.received.bytes);
    member.log.received.corrupt_bytes += member.channel->completions().corrupt_bytes;
    logs.push_back(std::move(member.log));
  }
  return logs;
}

}  // namespace weir::link
