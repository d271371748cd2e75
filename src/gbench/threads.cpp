#include "gbench/threads.hpp"

#include <algorithm>
#include <atomic>
#include <barrier>
#include <cmath>
#include <latch>
#include <thread>

#include "gbench/program.hpp"
#include "host/cpus.hpp"
#include "host/new_task.hpp"
#include "micro/counters/choice.hpp"
#include "micro/engine/estimate.hpp"

namespace weir::gbench {
namespace {

constexpr std::uint64_t usual_slices = 40;
/// Longer than this between two slices, and the thread was waiting for a core.
constexpr double longest_changeover_ns = 200e3;

/// What one thread leaves behind.
struct ThreadLog {
  std::vector<micro::Sample> slices;
  /// Manual time that was given outside the loop.
  Seconds loose_time{};
  bool has_manual_time = false;
};

/// What the threads share. They touch it only outside their loops.
struct CallThreads {
  CallThreads(FunctionCall& shared_call, micro::CaseMeasurement& measured,
              const micro::Hooks& given_hooks)
      : call(shared_call), measurement(measured), hooks(given_hooks) {}

  FunctionCall& call;
  micro::CaseMeasurement& measurement;
  const micro::Hooks& hooks;
  const int threads = call.instance.threads;
  const bool is_crowded = threads > usable_cores();
  const micro::Timing timing{call.instance.family().described.timing.manual,
                             call.instance.family().described.timing.process_cpu, is_crowded};
  /// The last slice takes the remainder too.
  const std::uint64_t slice_size = std::max<std::uint64_t>(call.iterations / usual_slices, 1);
  const std::size_t slices = call.iterations / slice_size;

  std::barrier<> meeting{threads};
  std::vector<ThreadLog> logs{static_cast<std::size_t>(threads)};
  std::atomic<std::uint64_t> iterations_done = 0;
  Instant started;
  Instant ended;
};

/// One thread's loop.
class ThreadLoop final : public BatchLoop {
 public:
  /// `meter` is the one that `watch` has.
  ThreadLoop(CallThreads& group, int index, micro::Stopwatch& watch, micro::Meter& meter)
      : BatchLoop(watch), group_(group), index_(index), meter_(meter) {
    log_.slices.resize(group.slices);
  }

  /// The others no longer wait for this thread.
  ~ThreadLoop() override {
    if (part_ == LoopPart::within) stop_timing();
    group_.logs[static_cast<std::size_t>(index_)] = std::move(log_);
    if (part_ != LoopPart::after) group_.meeting.arrive_and_drop();
  }

  std::uint64_t next(std::uint64_t extra) override {
    const bool is_first = part_ == LoopPart::before;
    if (is_first) {
      meet_at_start();
    } else {
      end_slice(extra);
    }
    const std::uint64_t total = group_.call.iterations;
    if (done_ >= total) {
      meet_at_end();
      return 0;
    }
    slice_ = std::min<std::size_t>(done_ / group_.slice_size, group_.slices - 1);
    batch_ = (slice_ + 1 == group_.slices ? total : (slice_ + 1) * group_.slice_size) - done_;
    batch_ = meter_.begin_sample(batch_);
    stopwatch.start();
    if (group_.is_crowded && !is_first)
      changeover_ns_ = clock_.nanoseconds(clock_.now() - stopped_);
    return batch_;
  }

  void abandon() override {
    if (part_ == LoopPart::before) meet_at_start();
    meet_at_end();
  }

  void add_manual_time(Seconds time) override {
    log_.has_manual_time = true;
    if (part_ == LoopPart::within) return stopwatch.add_manual_time(time);
    log_.loose_time += time;
  }

 private:
  enum class LoopPart { before, within, after };

  void end_slice(std::uint64_t extra) {
    stopwatch.pause();
    stopped_ = clock_.now();
    micro::Sample sample = stopwatch.stop(std::exchange(batch_, 0) + extra);
    // Reading the CPU clock lets the kernel see that a turn is over, so most waits for a core begin
    // between slices. They are part of the real time, as far as that is not paused.
    if (changeover_ns_ > longest_changeover_ns && !group_.timing.manual) {
      const double span = clock_.nanoseconds(stopped_ - previous_stop_) - changeover_ns_;
      sample.real_ns += changeover_ns_ * std::clamp(sample.real_ns / span, 0.0, 1.0);
    }
    previous_stop_ = stopped_;
    log_.slices[slice_] += sample;
    done_ += sample.iterations;
    if (const auto& tell = group_.measurement.goal().on_sample) tell();
  }

  /// The first thread does `step` while the others wait.
  void meet(const std::function<void()>& step) {
    group_.meeting.arrive_and_wait();
    if (index_ == 0) group_.call.attempt(step);
    group_.meeting.arrive_and_wait();
  }

  void meet_at_start() {
    part_ = LoopPart::within;
    meet([this] {
      const std::uint64_t all = group_.call.iterations * static_cast<std::uint64_t>(group_.threads);
      meter_.discard();
      if (group_.hooks.before) group_.hooks.before(all);
      meter_.begin_loop();
      group_.started = clock_.now();
    });
  }

  void meet_at_end() {
    part_ = LoopPart::after;
    group_.iterations_done += done_;
    if (batch_ > 0) stopwatch.stop(batch_);
    if (group_.threads > 1) meter_.end_loop();  // The wait for the others is not the body's.
    meet([this] {
      group_.ended = clock_.now();
      meter_.end_loop();
      if (group_.hooks.after) group_.hooks.after(group_.iterations_done);
    });
  }

  void stop_timing() {
    if (batch_ > 0) stopwatch.stop(batch_);
    meter_.end_loop();
  }

  const Clock& clock_ = Clock::get();
  CallThreads& group_;
  int index_;
  micro::Meter& meter_;
  LoopPart part_ = LoopPart::before;
  ThreadLog log_;
  std::size_t slice_ = 0;
  std::uint64_t batch_ = 0;
  std::uint64_t done_ = 0;
  Instant stopped_;
  Instant previous_stop_;
  double changeover_ns_ = 0;
};

void run_one_thread(CallThreads& group, int index) {
  const bool shares_meter = is_metered(group.call.instance);
  const std::vector<std::string>& events = options().counters.events;
  // Only when asked, as no slice can be set aside for it. Detours would slow every thread at once.
  const bool counts = !shares_meter && !events.empty();
  const std::unique_ptr<micro::Meter> own =
      counts ? micro::make_counting_meter(events, false) : std::make_unique<micro::Meter>();
  micro::Meter& meter = shares_meter ? group.measurement.meter() : *own;
  micro::Stopwatch stopwatch(meter, group.timing);
  ThreadLoop loop(group, index, stopwatch, meter);
  group.call.run_thread(loop, index);
  if (!counts) return;
  Run counted;
  own->report(counted);
  group.call.add_counts(std::move(counted.metrics));
}

/// The sum of each slice over the threads.
std::vector<micro::Sample> add_up(const CallThreads& group) {
  std::vector<micro::Sample> sums(group.slices);
  Seconds loose_time{};
  for (const ThreadLog& log : group.logs) {
    for (std::size_t slice = 0; slice < log.slices.size(); ++slice)
      sums[slice] += log.slices[slice];
    loose_time += log.loose_time;
  }
  std::erase_if(sums, [](const micro::Sample& sum) { return sum.iterations == 0; });
  if (group.timing.manual && loose_time > Seconds{} && !sums.empty()) {
    // It belongs to no one slice.
    sums = micro::join(sums, sums.size());
    sums[0].real_ns += loose_time.count() * 1e9;
  }
  return sums;
}

/// The sampler plans the iterations of one thread, so it gets means over the threads. Its wall time
/// is the slowest thread's.
void feed(micro::Sampler& sampler, const CallThreads& group) {
  const std::vector<micro::Sample> sums = add_up(group);
  const micro::Sample all = micro::join(sums, sums.size())[0];
  const double wall_share = Clock::get().nanoseconds(group.ended - group.started) / all.wall_ns;
  const auto threads = static_cast<std::uint64_t>(group.threads);
  const bool in_step = group.measurement.goal().in_step;
  micro::Sample sum;
  std::uint64_t odd_iterations = 0;
  for (const micro::Sample& slice : sums) {
    sum += slice;
    const std::uint64_t iterations = (sum.iterations + odd_iterations) / threads;
    if (iterations == 0) continue;
    odd_iterations = (sum.iterations + odd_iterations) % threads;
    const double share = sum.each(static_cast<double>(iterations));
    sampler.add({.iterations = iterations,
                 .real_ns = sum.real_ns * share,
                 .cpu_ns = sum.cpu_ns * share,
                 .wall_ns = in_step ? sum.real_ns * share : sum.wall_ns * wall_share,
                 .overhead_ns = sum.overhead_ns * share,
                 .lost_ns = sum.lost_ns * share,
                 .preempted = sum.preempted && !group.is_crowded});
    sum = {};
  }
}

}  // namespace

int usable_cores() {
  static const int cores = static_cast<int>(std::ceil(host::usable_cores()));
  return std::max(cores, 1);
}

bool is_metered(const Instance& instance) {
  return instance.threads == 1 && !instance.family().thread_runner;
}

void allow_for_threads(micro::Goal& goal, int threads) {
  if (threads == 1) return;
  const double for_each_core = static_cast<double>(threads) / usable_cores();
  const Seconds wanted{for_each_core > 1 ? 0.04 * for_each_core : 0.02};
  goal.watch = std::max(goal.watch, std::min(wanted, goal.usual_time() / 4));
  goal.least_visit = std::max(goal.least_visit, 2 * wanted);
}

void on_each_thread(FunctionCall& call, const std::function<void(int)>& work) {
  const int threads = call.instance.threads;
  if (const auto& runner = call.instance.family().thread_runner) {
    const std::unique_ptr<Family::Body> body{Family::Body::of([&](int index) { work(index); })};
    return runner->call(threads, *body);
  }
  std::latch all_made(1);
  bool is_complete = false;
  std::vector<std::jthread> others;
  call.attempt([&] {
    for (int index = 1; index < threads; ++index) {
      others.push_back(host::start_thread<std::jthread>([&, index] {
        all_made.wait();
        if (is_complete) work(index);
      }));
    }
    is_complete = true;
  });
  all_made.count_down();
  if (is_complete) work(0);
}

void run_on_threads(FunctionCall& call, micro::CaseMeasurement& measurement,
                    const micro::Hooks& hooks) {
  CallThreads group(call, measurement, hooks);
  call.run([&] { on_each_thread(call, [&](int index) { run_one_thread(group, index); }); });

  const auto ran_to_end = [&](const ThreadLog& log) {
    return !log.slices.empty() &&
           micro::join(log.slices, log.slices.size())[0].iterations >= call.iterations;
  };
  if (call.went_wrong() || !std::ranges::all_of(group.logs, ran_to_end)) return;
  if (group.timing.manual && std::ranges::none_of(group.logs, &ThreadLog::has_manual_time)) {
    return measurement.fail("It has UseManualTime(), but never calls SetIterationTime().");
  }
  feed(measurement.sampler(), group);
}

}  // namespace weir::gbench
