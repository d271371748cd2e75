#include "micro/counters/choice.hpp"

#include <sys/resource.h>

#include <algorithm>

#include <weir/statistics.hpp>

#include "micro/counters/allocations.hpp"
#include "micro/counters/count_estimate.hpp"
#include "micro/counters/counting_schedule.hpp"
#include "micro/counters/detours.hpp"
#include "micro/counters/event_groups.hpp"
#include "micro/engine/stopwatch.hpp"
#include "micro/kind/keys.hpp"

namespace weir::micro {
namespace {

/// What a system call at a pause may cost the code after it, in caches and predictors.
constexpr double pause_wake_ns = 300;
/// The kernel saves and restores a thread's counters at each context switch. In a virtual machine
/// that takes longer still.
constexpr double context_switch_ns = 2000;

/// In samples. On Zen 5 a system call can leave malloc and free up to 80% slower for the next few,
/// and 15% slower until the next one. So spans are long, and grow, unless they have faults in them.
constexpr int first_span = 256;
constexpr int short_span = 32;
constexpr int longest_span = 1 << 16;

enum Figure { page_faults, major_faults, context_switches, heap_calls, heap_bytes, first_event };
constexpr std::array figure_keys{&MicroKind::page_faults, &MicroKind::major_faults,
                                 &MicroKind::context_switches, &MicroKind::allocations,
                                 &MicroKind::allocated_bytes};

class CountingMeter final : public Meter {
 public:
  CountingMeter(OpenEvents& open, bool with_heap)
      : open_(open), has_heap_(with_heap && allocations::obstacle().empty()) {
    for (EventGroup& group : open.groups) {
      if (!group.is_calibrated) calibrate(group);
    }
  }
  ~CountingMeter() override { rest(); }

  void end_loop() override {
    if (span_) close_span();
    rest();
  }

  std::uint64_t begin_sample(std::uint64_t iterations) override {
    plan_ = schedule_.next(iterations, pauses_);
    allocations::watch(plan_.heap);
    if (plan_.forgets_detours) forget_branch_targets();
    allocations::take_other_threads();
    use(plan_.group ? &open_.groups[*plan_.group] : nullptr);
    if (span_ && (span_->samples == span_length_ || !reads_usage_outside())) close_span();
    if (reads_usage_outside() && !span_) {
      getrusage(RUSAGE_THREAD, &usage_at_start_);
      if (quiet_samples_ >= 2) span_ = Span{};
    }
    return plan_.iterations;
  }

  // Never inlined, so that the calibration takes the same path as a case.
  [[gnu::noinline]] void start() override {
    if (plan_.usage && !reads_usage_outside()) getrusage(RUSAGE_THREAD, &usage_at_start_);
    if (plan_.heap) heap_at_start_ = allocations::totals();
    if (plan_.group) group_->read(at_start_);
  }

  [[gnu::noinline]] void stop() override {
    if (plan_.group) group_->read(at_stop_);
    ++sample_.stretches;
    if (plan_.usage || plan_.heap) add_stretch();
  }

  bool end_sample(const Sample& sample) override {
    const auto pauses = static_cast<double>(std::max<std::uint64_t>(sample_.stretches, 1) - 1);
    if (reads_usage_outside()) {
      if (!span_) add_usage();
      plan_.usage = pauses == 0;
    }
    pauses_ = sample.each(pauses);
    has_paused_ = has_paused_.value_or(false) || pauses > 0;
    bool set_aside = false;
    if (plan_.iterations > 0) {
      CountingCost cost{sample_.figures[heap_calls] * allocations::cost_ns, pauses * pause_wake_ns};
      if (plan_.usage && !span_) switches_ = sample.each(sample_.figures[context_switches]);
      if (plan_.group) {
        cost.readings_ns += switches_ * static_cast<double>(sample.iterations) * context_switch_ns;
      }
      if (plan_.heap && allocations::take_other_threads()) {
        other_threads_ = true;
        cost.heap_ns = sample.real_ns;
      }
      set_aside = schedule_.record(plan_, cost, sample.real_ns);
      add_to_estimates(sample.iterations);
    }
    plan_ = {};
    sample_ = {};
    return set_aside;
  }

  void discard() override {
    allocations::watch(false);
    schedule_ = CountingSchedule{has_heap_, open_.groups.size()};
    std::ranges::fill(estimates_, CountEstimate{});
    lost_counters_ = false;
    other_threads_ = false;
    span_.reset();
    span_length_ = first_span;
    quiet_samples_ = 0;
  }

  void report(Run& run) override {
    // A front that times the samples itself has not used the meter.
    if (!estimates_[page_faults].mean()) return;
    for (std::size_t index = 0; index < open_.events.size(); ++index) {
      const auto& [event, refusal] = open_.events[index];
      const CountEstimate& estimate = estimates_[first_event + index];
      const std::string reason =
          lost_counters_ ? "the counters were in use, or the thread was on another kind of core"
                         : "the case ended before this event's turn; give it more iterations";
      put(run, metric_stem(event.name), estimate, estimate.exact(),
          refusal.empty() ? reason : refusal);
    }
    put_instructions_per_cycle(run);
    for (std::size_t figure = 0; figure < first_event; ++figure) {
      put(run, (micro_kind().*figure_keys[figure]).stem, estimates_[figure], {},
          allocations::obstacle());
    }
    if (other_threads_) {
      run.notes.emplace_back(
          "Other threads allocated meanwhile; the counters cover only the thread of the loop.");
    }
  }

 private:
  struct SampleCounts {
    std::uint64_t stretches = 0;
    std::array<double, first_event> figures{};
    std::array<double, most_in_group> events{};
    bool group_missed_some = false;
  };

  void rest() {
    allocations::watch(false);
    use(nullptr);
  }

  void use(const EventGroup* group) {
    if (group == group_) return;
    if (group_ != nullptr) group_->turn(false);
    group_ = group;
    if (group_ != nullptr) group_->turn(true);
  }

  /// If there are no pauses, the system call keeps its distance from the timed code.
  [[nodiscard]] bool reads_usage_outside() const {
    return plan_.usage && !has_paused_.value_or(true);
  }

  void add(Figure figure, auto count) { sample_.figures[figure] += static_cast<double>(count); }

  void add_usage() {
    const rusage& before = usage_at_start_;
    rusage now{};
    getrusage(RUSAGE_THREAD, &now);
    add(page_faults, now.ru_minflt + now.ru_majflt - before.ru_minflt - before.ru_majflt);
    add(major_faults, now.ru_majflt - before.ru_majflt);
    add(context_switches, now.ru_nvcsw + now.ru_nivcsw - before.ru_nvcsw - before.ru_nivcsw);
  }

  /// A system call between all samples would slow some bodies, so while a body neither pauses nor
  /// faults, one reading spans many samples. A fault in a span may be the engine's own: then the
  /// span does not count, and single samples are read until they have shown none for a while.
  void close_span() {
    add_usage();
    const SampleCounts counts = std::exchange(sample_, {});
    const std::uint64_t iterations = std::exchange(span_, std::nullopt).value_or(Span{}).iterations;
    const bool clean = counts.figures[page_faults] == 0 && !has_paused_.value_or(true);
    for (std::size_t figure = 0; figure < heap_calls && iterations > 0; ++figure) {
      clean ? estimates_[figure].add(counts.figures[figure], iterations)
            : estimates_[figure].skip(iterations);
    }
    if (!clean) quiet_samples_ = -short_span / 4;
    span_length_ = clean ? std::min(4 * span_length_, longest_span) : short_span;
  }

  void add_stretch() {
    if (plan_.heap) {
      const allocations::HeapTotals now = allocations::totals();
      add(heap_calls, now.calls - heap_at_start_.calls);
      add(heap_bytes, now.bytes - heap_at_start_.bytes);
    }
    if (plan_.usage && !reads_usage_outside()) add_usage();
    if (!plan_.group) return;
    if (!at_stop_.ran_since(at_start_)) sample_.group_missed_some = true;
    for (std::size_t member = 0; member < group_->members.size(); ++member) {
      sample_.events[member] +=
          static_cast<double>(at_stop_.counts[member] - at_start_.counts[member]) -
          group_->members[member].stretch_cost;
    }
  }

  void add_to_estimates(std::uint64_t iterations) {
    const auto enter = [&](std::size_t estimate, bool counted, double count) {
      counted ? estimates_[estimate].add(count, iterations) : estimates_[estimate].skip(iterations);
    };
    if (span_) {
      *span_ = {span_->samples + 1, span_->iterations + iterations};
    } else if (plan_.usage) {
      quiet_samples_ = sample_.figures[page_faults] > 0 ? -short_span : quiet_samples_ + 1;
    }
    for (std::size_t figure = span_ ? heap_calls : 0; figure < first_event; ++figure) {
      enter(figure, figure < heap_calls ? plan_.usage : plan_.heap, sample_.figures[figure]);
    }
    if (sample_.group_missed_some || (plan_.group && !group_->is_calibrated)) lost_counters_ = true;
    const bool usable = plan_.group && group_->is_calibrated && !sample_.group_missed_some &&
                        !(plan_.heap && schedule_.heap_is_costly());
    for (const EventGroup& group : open_.groups) {
      for (std::size_t member = 0; member < group.members.size(); ++member) {
        enter(first_event + group.members[member].event, usable && &group == group_,
              sample_.events[member]);
      }
    }
  }

  /// By the difference that more pauses make, which leaves out the way in and out of here. A group
  /// that does not run now is tried again for the next case, and not used until then.
  void calibrate(EventGroup& group) {
    constexpr int pauses = 8;
    Stopwatch watch(*this);
    const auto run = [&](int count) {
      plan_ = {.usage = true, .group = 0};
      watch.start();
      for (int pause = 0; pause < count; ++pause) {
        watch.pause();
        watch.resume();
        asm volatile("" : "+r"(count));  // Keeps it one loop for every count.
      }
      watch.pause();
      plan_ = {};
      return std::exchange(sample_, {});
    };

    use(&group);
    std::vector<std::vector<double>> costs(group.members.size());
    for (int round = 0; round < 9; ++round) {
      const SampleCounts few = run(1);
      const SampleCounts many = run(1 + pauses);
      if (few.group_missed_some || many.group_missed_some) continue;
      group.is_calibrated = true;
      for (std::size_t member = 0; member < costs.size(); ++member) {
        costs[member].push_back((many.events[member] - few.events[member]) / pauses);
      }
    }
    use(nullptr);
    if (!group.is_calibrated) return;
    for (std::size_t member = 0; member < costs.size(); ++member) {
      std::ranges::sort(costs[member]);
      group.members[member].stretch_cost = percentile(costs[member], 50);
    }
  }

  static void put(Run& run, std::string_view stem, const CountEstimate& estimate,
                  std::optional<double> exact, const std::string& reason) {
    const std::optional<double> each = exact ? exact : estimate.mean();
    if (!each) return run.metrics.set_absent(count_key(stem), reason);
    run.metrics.set(count_key(stem), *each);
    if (const auto spread = exact ? 0 : estimate.spread_percent()) {
      run.metrics.set(spread_key(stem), *spread);
    } else {
      run.metrics.set_absent(spread_key(stem), "only one sample was counted");
    }
  }

  static void put_instructions_per_cycle(Run& run) {
    const MicroKind& keys = micro_kind();
    const auto instructions = keys.instructions.each.of(run);
    const auto cycles = keys.cycles.each.of(run);
    if (instructions && cycles && *cycles > 0) {
      keys.instructions_per_cycle.set(run, *instructions / *cycles);
    } else {
      keys.instructions_per_cycle.set_absent(run, "cycles or instructions were not counted");
    }
  }

  OpenEvents& open_;
  bool has_heap_;
  CountingSchedule schedule_{has_heap_, open_.groups.size()};
  /// In an iteration, as the last sample showed.
  double pauses_ = 0;
  double switches_ = 0;
  /// Unknown before the first sample.
  std::optional<bool> has_paused_;

  /// Empty outside a counted sample.
  SamplePlan plan_;
  /// The one that is switched on.
  const EventGroup* group_ = nullptr;
  rusage usage_at_start_{};
  struct Span {
    int samples = 0;
    std::uint64_t iterations = 0;
  };
  std::optional<Span> span_;
  int span_length_ = first_span;
  int quiet_samples_ = 0;
  allocations::HeapTotals heap_at_start_;
  GroupReading at_start_;
  GroupReading at_stop_;
  SampleCounts sample_;

  std::vector<CountEstimate> estimates_{first_event + open_.events.size()};
  bool lost_counters_ = false;
  bool other_threads_ = false;
};

}  // namespace

std::unique_ptr<Meter> make_counting_meter(const std::vector<std::string>& events, bool with_heap) {
  return std::make_unique<CountingMeter>(open_events(events), with_heap);
}

}  // namespace weir::micro
