#include "pipeline/probes/watchdog.hpp"

#include <thread>

#include <fmt/format.h>

#include "core/descriptor.hpp"
#include "core/require.hpp"

namespace weir::probes {
namespace {

/// Longer than a woken thread waits for a core, or that would pass for a lost wake-up.
constexpr std::chrono::milliseconds second_look{250};

struct CaughtSignal {
  std::atomic<unsigned> count;
  int watchdogs = 0;
  struct sigaction former {};
};

std::mutex signals_mutex;
std::array<CaughtSignal, NSIG> signals;

CaughtSignal& caught(int number) { return signals[static_cast<std::size_t>(number)]; }

void count_signal(int number) { ++caught(number).count; }

}  // namespace

pipeline::Stall look_for_stall(ProbeRegistry& registry) {
  const pipeline::Reading earlier = registry.look().reading;
  std::this_thread::sleep_for(second_look);
  const ProbeRegistry::Look now = registry.look();
  return pipeline::diagnose_stall(now.graph, earlier, now.reading);
}

Watchdog::Watchdog(ProbeRegistry& registry, Seconds patience, int signal)
    : registry_(registry), patience_(patience), signal_(signal) {
  if (signal == 0) return;
  const std::string refusal = fmt::format("signal {} cannot ask for a stall report", signal);
  require(signal > 0 && signal < NSIG, refusal + ": there is no such signal");
  require(signal != SIGSEGV && signal != SIGBUS && signal != SIGILL && signal != SIGFPE,
          refusal + ": it reports a fault");
  const std::scoped_lock lock(signals_mutex);
  signals_seen_ = caught(signal).count;
  struct sigaction action {};
  action.sa_handler = count_signal;
  action.sa_flags = SA_RESTART;
  if (caught(signal).watchdogs == 0 && sigaction(signal, &action, &caught(signal).former) != 0) {
    throw InputError(describe_errno(refusal));
  }
  ++caught(signal).watchdogs;
}

Watchdog::~Watchdog() {
  if (signal_ == 0) return;
  const std::scoped_lock lock(signals_mutex);
  if (--caught(signal_).watchdogs == 0) sigaction(signal_, &caught(signal_).former, nullptr);
}

std::optional<pipeline::Stall> Watchdog::poll() {
  if (signal_ != 0) {
    const unsigned count = caught(signal_).count;
    if (count != std::exchange(signals_seen_, count)) return look_for_stall(registry_);
  }
  const auto time = std::chrono::steady_clock::now();
  if (patience_ == Seconds{} || time < next_look_) return std::nullopt;
  next_look_ = time + std::chrono::duration_cast<std::chrono::nanoseconds>(patience_ / 8);

  const ProbeRegistry::Look now = registry_.look();
  const auto is_old = [&](std::size_t index) {
    return index < readings_.size() && now.reading.time - readings_[index].time >= patience_;
  };
  readings_.push_back(now.reading);
  while (is_old(1)) readings_.pop_front();
  if (!is_old(0)) return std::nullopt;

  const pipeline::Stall before =
      std::exchange(latest_, pipeline::diagnose_stall(now.graph, readings_.front(), now.reading));
  const bool is_new = latest_.kind != before.kind || latest_.stages != before.stages;
  if (latest_.kind == pipeline::StallKind::none || !is_new) return std::nullopt;
  return latest_;
}

}  // namespace weir::probes
