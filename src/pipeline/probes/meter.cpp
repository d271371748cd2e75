#include "pipeline/probes/meter.hpp"

#include <bit>
#include <cerrno>
#include <cstring>
#include <utility>

#include "core/median_of.hpp"

namespace weir::probes {
namespace {

using namespace std::chrono_literals;

/// A checkpoint costs about 1 µs: 0.05% of this period, and 1% of a long wait.
constexpr auto checkpoint_period = 2ms;
constexpr auto long_wait = 100us;
constexpr auto least_work = 20us;

Ticks billed(const weir_account* account) {
  return {static_cast<const Account*>(account)->ticks.get()};
}

/// The mean of many, as the clock's steps may be as long as a reading; the median of several such
/// means, as an interrupt may fall into one.
double measure_reading_cost() {
  const Clock& clock = Clock::get();
  constexpr int readings = 128;
  std::array<double, 9> means{};
  for (double& each : means) {
    const Instant start = clock.now();
    Instant end;
    for (int reading = 0; reading < readings; ++reading) end = clock.now();
    each = static_cast<double>((end - start).count) / readings;
  }
  return median_of({means.begin(), means.end()});
}

}  // namespace

ProbeTiming timing_for(Seconds sampling_interval, bool samples_if_busy) {
  static const double reading_cost = measure_reading_cost();
  const Clock& clock = Clock::get();
  return {clock.ticks_per_second(), reading_cost, clock.ticks(sampling_interval), samples_if_busy};
}

WorkerMeter::WorkerMeter(const ProbeTiming& timing, const StageSettings& stage)
    : Timesheet(timing, Clock::get().now(), static_cast<std::uint32_t>(Clock::get().now().count)),
      stage_(stage),
      long_wait_(timing.ticks(long_wait)),
      least_work_(timing.ticks(least_work)),
      checkpoint_period_(timing.ticks(checkpoint_period)) {
  is_pooled = is_shared() ? 1 : 0;
  publish();
}

void WorkerMeter::change(weir_account* next, std::optional<std::uint64_t> ended) {
  if (next == state && !ended) return;
  const Instant now = clock_.now();
  Account& left = *static_cast<Account*>(state);
  Account& entered = *static_cast<Account*>(next);

  sequence_.open();
  const Ticks span = end_span(now);
  if (&left == idle || left.activity == Activity::starved) resumed_ = now;
  if (ended) {
    began_before_.set(began_.get());
    began_.set(weight() == 1 ? resumed_ : Instant{});
    ended_.set(resumed_ = now);
    end_item(now, *ended);
  }
  const bool checkpoint = wants_checkpoint(now, span, left.activity, entered.activity);
  if (checkpoint) settle();
  post(state, next);
  sequence_.close();

  if (paused_item_ || stage_.trial.load(std::memory_order_relaxed) != nullptr) {
    follow_trial(entered.activity, ended.has_value());
  }
  if (checkpoint) take_checkpoint(now, left, span);
  if (!checkpoint && !is_sampling()) return;
  // The probe's own time goes to the side that is not work, or it would lengthen short items.
  const Instant later = clock_.now();
  const bool lost_core = later - now >= long_wait_;
  sequence_.open();
  skip_to(later, lost_core ? *static_cast<Account*>(working) : next == working ? left : entered);
  sequence_.close();
}

bool WorkerMeter::wants_checkpoint(Instant now, Ticks span, Activity left, Activity next) {
  const pthread_t self = pthread_self();
  const bool moved = pthread_equal(self, thread_.get()) == 0;
  if (moved) {
    thread_.set(self);
    cpu_totals_.thread = {};
  }
  if (left != Activity::working && span >= long_wait_) {
    waits_expected_ = 4;
    return true;
  }
  if (moved) waits_expected_ = 4;
  if (waits_expected_ > 0 && left == Activity::working && next != Activity::working &&
      billed(working) - cpu_totals_.last.working >= least_work_) {
    --waits_expected_;
    return true;
  }
  return now - cpu_totals_.last.at >= checkpoint_period_ || cpu_totals_.last.at == Instant{};
}

void WorkerMeter::take_checkpoint(Instant now, Account& left, Ticks span) {
  const int saved = errno;
  const host::ThreadTimes times = host::this_thread_times();
  Checkpoint checkpoint{now,
                        billed(working),
                        billed(device),
                        times.cpu,
                        times.run_queue.value_or(Seconds{}),
                        times.time_slices};
  if (cpu_totals_.thread.number != 0) {
    const CpuStretch stretch = between(cpu_totals_.last, checkpoint);
    discount(clock_.ticks(stretch.run_queue));
    const bool is_wait = &left != working && &left != device && span >= long_wait_;
    if (is_wait && only_lost_its_core(stretch, clock_.seconds(span), is_shared())) {
      sequence_.open();
      count_as_work(left, span);
      sequence_.close();
      checkpoint.working = billed(working);
    }
  }
  advance(cpu_totals_, checkpoint);
  cpu_totals_.thread = host::this_thread_id();
  cpu_totals_.use.has_run_queue = cpu_totals_.use.has_run_queue && times.run_queue;
  publish();
  errno = saved;
}

CpuStretch WorkerMeter::between(const Checkpoint& from, const Checkpoint& to) const {
  return {clock_.seconds(to.at - from.at),
          clock_.seconds(to.working - from.working),
          clock_.seconds(to.device - from.device),
          std::max(to.cpu - from.cpu, Seconds{}),
          std::max(to.run_queue - from.run_queue, Seconds{}),
          to.time_slices - from.time_slices};
}

void WorkerMeter::advance(CpuTotals& cpu_totals, const Checkpoint& to) const {
  const CpuStretch stretch = between(std::exchange(cpu_totals.last, to), to);
  cpu_totals.use += cpu_totals.thread.number != 0
                        ? split_cpu(stretch, is_shared())
                        : CpuUse{.uncovered = stretch.working + stretch.device};
}

void WorkerMeter::publish() {
  std::array<std::uint64_t, cpu_total_words> words{};
  std::memcpy(words.data(), &cpu_totals_, sizeof cpu_totals_);
  sequence_.open();
  for (std::size_t index = 0; index < cpu_total_words; ++index)
    published_totals_[index].set(words[index]);
  sequence_.close();
}

void WorkerMeter::follow_trial(Activity next, bool ended) {
  SpinTrial* const trial = stage_.trial.load(std::memory_order_acquire);
  if (trial == nullptr || ended) {
    if (trial != nullptr && paused_item_) trial->add(paused_item_->finish());
    paused_item_.reset();
    return;
  }
  if (!paused_item_ && next == Activity::working) paused_item_.emplace(trial->plan_item());
  if (paused_item_) paused_item_->set_working(next == Activity::working);
}

weir_stamp WorkerMeter::stamp() const {
  return weight() == 0 ? weir_stamp{} : weir_stamp{clock_.now().count, weight()};
}

void WorkerMeter::arrived(weir_stamp stamp) {
  latencies_.record(clock_.now().count - stamp.ticks, stamp.weight);
}

bool WorkerMeter::is_working_on_this_thread() const {
  return pthread_equal(pthread_self(), thread_.get()) != 0 && peek(state) == working;
}

void WorkerMeter::close() {
  paused_item_.reset();
  const Instant now = clock_.now();
  poke();
  sequence_.open();
  end_span(now);
  settle();
  post(state, idle);
  sequence_.close();
  if (pthread_equal(pthread_self(), thread_.get()) == 0) cpu_totals_.thread = {};
  take_checkpoint(now, *static_cast<Account*>(idle), {});
}

const MeterReading& WorkerMeter::read(Instant now, bool thorough) {
  const Account* now_in = nullptr;
  Instant since;
  ItemInstants last_item;
  std::array<std::uint64_t, cpu_total_words> words{};
  const bool whole = sequence_.try_read([&] {
    scratch_.clear();
    for (const Account& each : accounts()) scratch_.push_back({each.ticks.get()});
    now_in = &current();
    since = billed_until();
    last_item = {began_.get(), began_before_.get(), ended_.get()};
    for (std::size_t index = 0; index < cpu_total_words; ++index)
      words[index] = published_totals_[index].get();
  });
  if (!whole) {
    reading_.in_state = {};
    return reading_;
  }

  reading_.state = now_in;
  reading_.last_item = last_item;
  reading_.in_state = std::max(now - since, Ticks{});
  reading_.times = scratch_;
  Checkpoint present{.at = now};
  for (std::size_t index = 0; index < scratch_.size(); ++index) {
    const Account& each = accounts()[index];
    if (&each == now_in) reading_.times[index] += reading_.in_state;
    if (&each == working) present.working = reading_.times[index];
    if (&each == device) present.device = reading_.times[index];
  }

  auto cpu_totals = std::bit_cast<CpuTotals>(words);
  if (thorough && now - cpu_totals.last.at > checkpoint_period_) {
    if (const std::optional<host::ThreadTimes> times = host::times_of(cpu_totals.thread)) {
      present.cpu = times->cpu;
      present.run_queue = times->run_queue.value_or(cpu_totals.last.run_queue);
      advance(cpu_totals, present);
    }
  }
  reading_.thread = cpu_totals.thread;
  reading_.use = cpu_totals.use;
  return reading_;
}

}  // namespace weir::probes
