#include "fleet/job/rank_worker.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <weir/environment.hpp>

#include "core/require.hpp"
#include "fleet/job/options.hpp"
#include "host/socket.hpp"
#include "link/memory/memory.hpp"

namespace weir::fleet {
namespace {

/// MPI offers nothing to sleep on, so a rank looks for messages after each nap. A nap is a share of
/// the time since the last message: answers are prompt, and a run is disturbed 20 times a second.
constexpr Seconds shortest_nap{0.0005};
constexpr Seconds longest_nap{0.05};
constexpr double naps_in_a_wait = 16;
/// Rank 0 may be held up by its disk.
constexpr double timeouts_for_rank_0 = 20;
/// So that a late one does not make a busy rank look dead.
constexpr double keep_alives_in_a_timeout = 5;

}  // namespace

RankWorker::RankWorker(Messenger& messenger, const FleetOptions& options, const Watch& watch,
                       Seconds timeout)
    : messenger_(messenger), options_(options), watch_(watch), timeout_(timeout) {}

std::optional<ReceivedMessage> RankWorker::step() {
  if (!has_stopped_) send_updates();
  const std::optional<Messenger::RawMessage> raw = messenger_.poll();
  if (!raw) {
    sleep();
    return std::nullopt;
  }
  RankMessage message = decode(raw->bytes);
  if (!std::holds_alternative<KeepAlive>(message)) last_message_ = slept_;
  if (has_stopped_) return ReceivedMessage{raw->from, std::move(message)};
  if (const auto* request = std::get_if<StartServer>(&message)) {
    send(0, start_server(*request));
  } else if (const auto* order = std::get_if<PrepareRun>(&message)) {
    prepare_run(*order);
  } else if (std::holds_alternative<StartRun>(message)) {
    awaits_start_ = false;
    if (run_) run_->start();
  } else {
    return ReceivedMessage{raw->from, std::move(message)};
  }
  return std::nullopt;
}

std::optional<RankError> RankWorker::follow() {
  for (Seconds heard = slept_; slept_ - heard < timeouts_for_rank_0 * timeout_;) {
    const std::optional<ReceivedMessage> received = step();
    if (!received) continue;
    heard = slept_;
    if (const auto* ending = std::get_if<EndJob>(&received->message)) {
      send(0, JobEnded{});
      return ending->problem;
    }
  }
  throw MeasureError("rank 0 has stopped answering");
}

ServerStarted RankWorker::start_server(const StartServer& request) {
  server_request_ = request;
  ServerStarted started{.environment = environment(request.address.interface)};
  if (request.address.ip.empty()) return started;
  try {
    const int port = options_.port.value_or(0) == 0 ? 0 : *options_.port + request.port_offset;
    require(std::in_range<std::uint16_t>(port), "--port leaves no port for each rank");
    ServerOptions server{
        .bind = request.address.ip,
        .port = static_cast<std::uint16_t>(port),
        .token = request.token,
        .data_ports = options_.data_ports,
        .limits = link::widest_limits,
        .allowed = {options_.transport,
                    std::string{link::name_of(options_.server_memory.value_or(options_.memory))}},
        .device = options_.device};
    server.limits.clients = request.clients;
    started.port = server_.emplace(std::move(server)).port();
  } catch (const std::exception& error) {
    started.problem = RankError::of(error);
  }
  return started;
}

void RankWorker::prepare_run(const PrepareRun& order) {
  LatencyOptions pair = pair_options(options_, order.address);
  pair.port = order.port;
  pair.token = server_request_.token;
  if (!server_request_.address.is_loopback) pair.bind = server_request_.address.ip;
  try {
    run_.emplace(std::move(pair), options_.latency, order, event_);
  } catch (const std::exception& error) {
    send(0, RunReport{.problem = RankError::of(error)});
  }
  last_told_ = slept_;
}

void RankWorker::send_updates() {
  if (watch_.interrupt != nullptr && *watch_.interrupt && !std::exchange(told_interrupt_, true)) {
    send(0, RankInterrupted{});
  }
  if (!run_) return;
  if (const std::optional<RankMessage> event = run_->take_message()) {
    send(0, *event);
    awaits_start_ = std::holds_alternative<RunPrepared>(*event);
    if (!awaits_start_) run_.reset();
    last_message_ = last_told_ = slept_;
  } else if (slept_ - last_told_ > timeout_ / keep_alives_in_a_timeout) {
    send(0, KeepAlive{});
    last_told_ = slept_;
  }
}

void RankWorker::sleep() {
  // How soon a rank sees StartRun is how closely the ranks start together.
  const Seconds longest = awaits_start_ ? 2 * shortest_nap : longest_nap;
  const Seconds nap = std::clamp((slept_ - last_message_) / naps_in_a_wait, shortest_nap, longest);
  pollfd event{event_.get(), POLLIN, 0};
  if (host::wait_for({&event, 1}, nap)) event_.clear();
  slept_ += nap;
}

}  // namespace weir::fleet
