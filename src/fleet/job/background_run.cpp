#include "fleet/job/background_run.hpp"

#include <utility>

#include <weir/report.hpp>

#include "host/new_task.hpp"
#include "link/session/concurrent_runs.hpp"

namespace weir::fleet {
namespace {

/// A link's advice names the command that listens, and in a fleet no "weir serve" does.
std::string for_a_fleet(std::string advice) {
  constexpr std::string_view of_a_link = "weir serve --data-ports";
  const std::size_t at = advice.find(of_a_link);
  if (at != std::string::npos) advice.replace(at, of_a_link.size(), "weir fleet --data-ports");
  return advice;
}

}  // namespace

BackgroundRun::BackgroundRun(LatencyOptions options, bool latency, const PrepareRun& order,
                             const host::Event& event)
    : event_(event),
      thread_(
          host::start_thread<std::jthread>([this, options = std::move(options), latency, order] {
            announce(measure(options, latency, order));
          })) {}

BackgroundRun::~BackgroundRun() {
  cancelled_ = true;
  start();
}

void BackgroundRun::start() {
  const std::scoped_lock lock(mutex_);
  may_start_ = true;
  changed_.notify_one();
}

std::optional<RankMessage> BackgroundRun::take_message() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(message_, std::nullopt);
}

RunReport BackgroundRun::measure(const LatencyOptions& options, bool latency,
                                 const PrepareRun& order) {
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

bool BackgroundRun::await_start(Seconds limit) {
  if (!std::exchange(said_ready_, true)) announce(RunPrepared{});
  std::unique_lock lock(mutex_);
  const bool may_start = changed_.wait_for(lock, limit, [this] { return may_start_; });
  if (cancelled_) throw MeasureError("it was interrupted");
  return may_start;
}

void BackgroundRun::announce(RankMessage message) {
  const std::scoped_lock lock(mutex_);
  message_ = std::move(message);
  event_.raise();
}

}  // namespace weir::fleet
