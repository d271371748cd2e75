#include "micro/counters/choice.hpp"

#include "core/flag_name.hpp"
#include "micro/counters/event.hpp"
#include "micro/counters/perf_stat.hpp"
#include "micro/kind/keys.hpp"

namespace weir::micro {
namespace {

class PerfMeter final : public Meter {
 public:
  PerfMeter(const std::string& events, const std::string& fifos) : events_(events) {
    attempt([&] {
      // A worker that crashed may have left it on.
      if (!fifos.empty()) users_perf_.emplace(PerfSwitch::open(fifos)).turn(false);
      if (!events.empty()) stat_.emplace(events);
    });
  }

  /// Switching on and off takes about 50 µs, and perf sees a part of that.
  [[nodiscard]] Seconds least_sample_time() const override { return Seconds{0.01}; }

  std::uint64_t begin_sample(std::uint64_t iterations) override {
    turn(true);
    stretches_ = 0;
    return iterations;
  }

  void stop() override { ++stretches_; }

  // What perf has counted cannot be discarded, so neither are its iterations.
  bool end_sample(const Sample& sample) override {
    if (!on_) return false;
    turn(false);
    iterations_ += sample.iterations;
    saw_pauses_ = saw_pauses_ || stretches_ > 1;
    return false;
  }

  void report(Run& run) override {
    if (iterations_ == 0 && failure_.empty()) failure_ = "this kind of case does not switch perf";
    attempt([&] {
      if (!stat_) return;
      for (const PerfCount& count : stat_->finish()) put(run, count);
    });
    if (!failure_.empty()) {
      run.notes.push_back("There are no figures from perf: " + failure_ + ".");
      return;
    }
    micro_kind().perf_iterations.set(run, iterations_);
    if (saw_pauses_) {
      run.notes.emplace_back(
          "perf is too slow to switch at each pause, so it saw the paused code.");
    }
  }

 private:
  template <class Step>
  void attempt(Step step) {
    try {
      if (failure_.empty()) step();
    } catch (const std::runtime_error& error) {
      failure_ = error.what();
    }
  }

  void turn(bool on) {
    on_ = on;
    attempt([&] {
      if (users_perf_ && on) users_perf_->turn(on);
      if (stat_) stat_->turn(on);
      if (users_perf_ && !on) users_perf_->turn(on);
    });
  }

  void put(Run& run, const PerfCount& count) const {
    std::string_view name = count.event;
    const bool fell_back = name.ends_with(":u") && events_.find(name) == std::string::npos;
    if (fell_back) name.remove_suffix(2);
    const std::string key = count_key(metric_stem(name));
    if (!count.total) return run.metrics.set_absent(key, count.reason);
    if (const auto event = fell_back ? find_generic_event(name) : std::nullopt;
        event && happens_in_kernel(*event)) {
      return run.metrics.set_absent(key, "no permission to count in the kernel, where it happens");
    }
    run.metrics.set(key, *count.total / static_cast<double>(iterations_));
    if (count.scaled) {
      run.notes.push_back("perf had too few counters, and has estimated " + count.event + ".");
    }
  }

  std::string events_;
  std::optional<PerfSwitch> users_perf_;
  std::optional<PerfStat> stat_;
  std::string failure_;
  bool on_ = false;
  std::uint64_t iterations_ = 0;
  std::uint64_t stretches_ = 0;
  bool saw_pauses_ = false;
};

}  // namespace

std::unique_ptr<Meter> make_perf_meter(const std::string& events, const std::string& fifos) {
  return std::make_unique<PerfMeter>(events, fifos);
}

void check_perf(const std::string& events, const std::string& fifos) {
  try {
    if (!fifos.empty()) PerfSwitch::open(fifos).turn(false);
  } catch (const MeasureError& error) {
    throw InputError(flag_name("--perf-control") + ": " + error.what() +
                     "; start it first, with --delay=-1 --control=fifo:CONTROL,ACK");
  }
  try {
    if (!events.empty()) PerfStat{events}.finish();
  } catch (const MeasureError& error) {
    throw InputError(flag_name("--perf-stat") + ": " + error.what());
  }
}

}  // namespace weir::micro
