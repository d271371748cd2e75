/// A line of Google Benchmark's formats: one repetition of a case, or a figure of several.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <span>
#include <weir/run.hpp>
#include "micro/kind/keys.hpp"
#include "micro/session/case.hpp"

namespace weir::micro {

struct GoogleRow {
  struct Counter {
    std::string name;
    /// Final: a rate is already divided.
    double value = 0;
    /// Google Benchmark's Counter::Flags, of which these show in the console.
    static constexpr std::int64_t is_rate = GoogleCounterKeys::is_rate;
    static constexpr std::int64_t is_inverted = GoogleCounterKeys::is_inverted;
    std::int64_t flags = 0;
    std::int64_t one_k = 1000;
  };

  enum class Kind {
    repetition,
    statistic,
    big_o,  ///< The times are the coefficients of `big_o`, in `time_unit`.
    rms,    ///< `cpu_time` is the fit's relative error.
  };

  Kind kind = Kind::repetition;
  /// Which of the cases given to Session::begin() it is of.
  std::size_t case_index = 0;
  std::string run_name;
  /// "mean", "BigO": empty for a repetition.
  std::string aggregate_name;
  /// Then the times and counters are shares, in which 1 is 100%.
  bool is_percentage = false;
  /// "N", "NlgN"
  std::string big_o;

  std::int64_t family_index = 0;
  std::int64_t per_family_instance_index = 0;
  std::int64_t repetitions = 1;
  std::int64_t repetition_index = 0;
  std::int64_t threads = 1;

  /// With either there are no figures.
  std::optional<std::string> error;
  std::optional<std::string> skipped;

  /// For a statistic, the number of repetitions.
  std::int64_t iterations = 0;
  /// Of one iteration, in `time_unit`.
  double real_time = 0;
  double cpu_time = 0;
  TimeUnit time_unit = TimeUnit::ns;
  std::string label;
  /// By name, with `items_per_second` and `bytes_per_second`.
  std::vector<Counter> counters;
  /// For a suite's own reporter; 0 where the case has none.
  std::int64_t complexity_n = 0;
  std::int64_t memory_iterations = 0;
  /// The run's, in one text.
  std::string notes;

  [[nodiscard]] bool is_fit() const { return kind == Kind::big_o || kind == Kind::rms; }
  [[nodiscard]] std::optional<double> counter(std::string_view wanted) const {
    for (const Counter& one : counters) {
      if (one.name == wanted) return one.value;
    }
    return std::nullopt;
  }
  [[nodiscard]] std::string name() const {
    return kind == Kind::repetition ? run_name : run_name + "_" + aggregate_name;
  }
};

/// `row` has what is known of the case before it runs.
GoogleRow row_of(const Run& run, GoogleRow row, const Options& options);

struct UsualStatistic {
  const char* name;
  double (*compute)(const std::vector<double>&);
  bool is_percentage = false;
};
/// The mean, median, stddev and cv.
std::span<const UsualStatistic> usual_statistics();

/// The usual statistics and `custom`, of the repetitions that have figures, if two do.
std::vector<GoogleRow> statistics_of(std::span<const GoogleRow> repetitions,
                                     std::span<const Statistic> custom);

inline std::string_view name_of(TimeUnit unit) {
  return time_unit_names.at(static_cast<std::size_t>(unit));
}

}  // namespace weir::micro
