#include "pipeline/probes/spin_trial.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <utility>

#include <weir/error.hpp>
#include <weir/statistics.hpp>

#include "host/cpus.hpp"

namespace weir::probes {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t least_trial_items = 5;
constexpr std::size_t max_items = 100'000;
/// The saving must exceed this part of the pauses by three standard errors.
constexpr double least_share = 0.15;

/// The signal handler adds to it, so it must need no allocation on first use.
[[gnu::tls_model("initial-exec")]] thread_local std::atomic<std::int64_t> paused_ns{0};

timespec to_timespec(Seconds time) {
  const std::int64_t ns = std::chrono::duration_cast<std::chrono::nanoseconds>(time).count();
  return {ns / 1'000'000'000, ns % 1'000'000'000};
}

void pause_thread(int /*signal*/, siginfo_t* info, void* /*context*/) {
  const int saved = errno;
  const auto start = std::chrono::steady_clock::now();
  const timespec length = to_timespec(std::chrono::microseconds{info->si_value.sival_int});
  nanosleep(&length, nullptr);
  paused_ns += std::chrono::nanoseconds{std::chrono::steady_clock::now() - start}.count();
  errno = saved;
}

/// 0 if none is free.
int pause_signal() {
  static const int taken = [] {
    for (int number = SIGRTMAX; number >= SIGRTMIN; --number) {
      struct sigaction action {};
      if (sigaction(number, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
      action.sa_sigaction = pause_thread;
      action.sa_flags = SA_SIGINFO | SA_RESTART;
      if (sigaction(number, &action, nullptr) == 0) return number;
    }
    return 0;
  }();
  return taken;
}

Seconds paused_so_far() { return std::chrono::nanoseconds{paused_ns.load()}; }

double variance_of_mean(const std::vector<double>& values) {
  return std::pow(standard_deviation(values), 2) / static_cast<double>(values.size());
}

}  // namespace

std::optional<double> spin_share(const std::vector<TrialItem>& items) {
  std::vector<double> plain;
  std::vector<double> chosen;
  std::vector<double> pauses;
  for (const TrialItem& item : items) {
    (item.chosen ? chosen : plain).push_back(item.cpu.count());
    if (item.chosen) pauses.push_back(item.paused.count());
  }
  if (std::min(plain.size(), chosen.size()) < least_trial_items || mean(pauses) <= 0)
    return std::nullopt;
  // On a busy machine a pause can outlast the whole item, and then saves no more than all of it.
  const double whole = mean(plain);
  for (double& pause : pauses) pause = std::min(pause, whole);
  const double saved = whole - mean(chosen);
  const double error = std::sqrt(variance_of_mean(plain) + variance_of_mean(chosen));
  if (saved - 3 * error < least_share * mean(pauses)) return std::nullopt;
  return std::min(saved / mean(pauses), 1.0);
}

void prepare_pauses() {
  if (pause_signal() == 0)
    throw MeasureError("cannot look for spin-waits: every real-time signal is in use");
}

void SpinTrial::start(Seconds usual_item) {
  const std::scoped_lock lock(mutex_);
  // A pause that outlasts the device saves less than its length, so there are many short ones.
  pause_ = std::clamp<Seconds>(usual_item / 16, 50us, 5ms);
  items_.clear();
}

std::vector<TrialItem> SpinTrial::stop() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(items_, {});
}

SpinTrial::Plan SpinTrial::plan_item() {
  const std::scoped_lock lock(mutex_);
  // The kernel lets a sleep run 50 µs over.
  const Seconds period = 2 * (pause_ + 50us);
  return {.chosen = std::bernoulli_distribution{}(random_),
          .pause = pause_,
          .first = period * std::uniform_real_distribution{0.01, 1.0}(random_),
          .period = period};
}

void SpinTrial::add(const TrialItem& item) {
  const std::scoped_lock lock(mutex_);
  if (items_.size() < max_items) items_.push_back(item);
}

PausedItem::PausedItem(const SpinTrial::Plan& plan) : plan_(plan), item_{.chosen = plan.chosen} {
  if (!plan.chosen) return;
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = pause_signal();
  event.sigev_value.sival_int = static_cast<int>(plan.pause / 1us);
  event._sigev_un._tid = gettid();
  if (timer_t timer{}; timer_create(CLOCK_MONOTONIC, &event, &timer) == 0) timer_ = timer;
}

PausedItem::~PausedItem() {
  if (timer_) timer_delete(*timer_);
}

void PausedItem::set_working(bool working) {
  if (working == std::exchange(working_, working)) return;
  if (timer_) {
    const itimerspec times =
        working ? itimerspec{to_timespec(plan_.period), to_timespec(plan_.first)} : itimerspec{};
    timer_settime(*timer_, 0, &times, nullptr);
  }
  const int sign = working ? -1 : 1;
  item_.cpu += sign * host::thread_cpu_time();
  item_.paused += sign * paused_so_far();
}

TrialItem PausedItem::finish() {
  set_working(false);
  return item_;
}

}  // namespace weir::probes
