#include "fleet/job/rank_worker.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include <weir/environment.hpp>
#include <weir/report.hpp>

#include "core/require.hpp"
#include "fleet/job/options.hpp"
#include "host/new_task.hpp"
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

/// A link's advice names the command that listens, and in a fleet no "weir serve" does.
std::string for_a_fleet(std::string advice) {
  constexpr std::string_view of_a_link = "weir serve --data-ports";
  const std::size_t at = advice.find(of_a_link);
  if (at != std::string::npos) advice.replace(at, of_a_link.size(), "weir fleet --data-ports");
  return advice;
}

}  // namespace

/// One pair's run, on a thread of its own, so that its rank goes on answering rank 0.
class BackgroundRun {
 public:
  /// Sets the run up. It raises `event` whenever take_message() has something.
  BackgroundRun(LatencyOptions options, bool latency, const PrepareRun& order,
                const host::Event& event)
      : event_(event),
        thread_(
            host::start_thread<std::jthread>([this, options = std::move(options), latency, order] {
              announce(measure(options, latency, order));
            })) {}

  /// Cuts the run short, and waits for it.
  ~BackgroundRun() {
    cancelled_ = true;
    start();
  }

  void start() {
    const std::scoped_lock lock(mutex_);
    may_start_ = true;
    changed_.notify_one();
  }

  /// RunPrepared, and after start() the RunReport; or only a RunReport of why it could not be set
  /// up.
  std::optional<RankMessage> take_message() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(message_, std::nullopt);
  }

 private:
  RunReport measure(const LatencyOptions& options, bool latency, const PrepareRun& order) {
    try {
      const Watch watch{.interrupt = &cancelled_};
      const link::ConcurrentRuns others{order.client, order.server,
                                        [this](Seconds limit) { return await_start(limit); }};
      Result result;
      result.runs = latency ? link::concurrent_latency(options, watch, others)
                            : link::concurrent_throughput(options, watch, others);
      for (Run& run : result.runs) {
        run.process_id = getpid();
        for (std::string& note : run.notes) note = for_a_fleet(std::move(note));
        // A counted run has millions, and its histogram is what can be merged.
        if (latency) run.samples = {};
      }
      return {to_json(result)};
    } catch (const std::exception& error) {
      RankError problem = RankError::of(error);
      problem.text = for_a_fleet(std::move(problem.text));
      return {.problem = std::move(problem)};
    }
  }

  bool await_start(Seconds limit) {
    if (!std::exchange(said_ready_, true)) announce(RunPrepared{});
    std::unique_lock lock(mutex_);
    const bool may_start = changed_.wait_for(lock, limit, [this] { return may_start_; });
    if (cancelled_) throw MeasureError("it was interrupted");
    return may_start;
  }

  void announce(RankMessage message) {
    const std::scoped_lock lock(mutex_);
    message_ = std::move(message);
    event_.raise();
  }

  const host::Event& event_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<RankMessage> message_;
  bool said_ready_ = false;
  bool may_start_ = false;
  std::atomic<bool> cancelled_ = false;
  std::jthread thread_;
};

RankWorker::RankWorker(Messenger& messenger, const FleetOptions& options, const Watch& watch,
                       Seconds timeout)
    : messenger_(messenger), options_(options), watch_(watch), timeout_(timeout) {}

RankWorker::~RankWorker() = default;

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
    check_memory(options_, request.runs_at_once);
  } catch (const std::exception& error) {
    started.refusal = RankError::of(error);
    return started;
  }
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
  run_.reset();
  try {
    run_ = std::make_unique<BackgroundRun>(std::move(pair), options_.latency, order, event_);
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
