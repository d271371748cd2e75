/// The value that every measurement ends as. Reports, comparisons and sweeps work on runs and know
/// nothing of how they were taken. docs/results.md describes the stored form.
///
///     for (const weir::Run& run : result.runs) {
///       if (run.status != weir::Status::valid) continue;
///       if (const auto rate = run.metrics.number("received_bits_per_second")) print(*rate);
///     }
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/histogram.hpp>
#include <weir/value.hpp>

namespace weir {

enum class Status {
  valid,
  invalid,  ///< It finished, but the figures would mislead.
  failed,   ///< There are no figures.
};

/// Which way a metric should move.
enum class Better { neither, higher, lower };

std::string_view to_string(Status status);
std::string_view to_string(Better better);

/// A flat set of figures. A key ends in its unit. A figure that could not be measured is absent,
/// with the reason, and is never zero.
class Metrics {
 public:
  /// `number` is an integer or a double. One that is not finite becomes absent.
  void set(std::string_view key, Value number, Better better = Better::neither);
  void set_absent(std::string_view key, std::string reason);

  [[nodiscard]] std::optional<double> number(std::string_view key) const;
  [[nodiscard]] const Fields& values() const { return values_; }
  /// Only the metrics that have a better way.
  [[nodiscard]] const Keyed<Better>& better() const { return better_; }
  [[nodiscard]] const Keyed<std::string>& absent() const { return absent_; }

 private:
  Fields values_;
  Keyed<Better> better_;
  Keyed<std::string> absent_;
};

/// A histogram of integers, and the factor that turns them into the unit of its key.
struct Distribution {
  Histogram histogram;
  double scale = 1;
};

struct Run {
  std::string kind;
  /// The same for runs that measure the same thing: "udp/size:64".
  std::string name;
  Status status = Status::valid;
  /// Whole sentences. Those that give the reason for the status come first.
  std::vector<std::string> notes;
  Fields parameters;
  Metrics metrics;
  /// Observations in the order taken, keyed like metrics.
  Keyed<std::vector<double>> samples;
  Keyed<Distribution> distributions;
  /// Which repeat of this measurement it is, from 0.
  std::int64_t repeat = 0;
  /// The process that measured it. Runs of one process share its biases.
  std::int64_t process_id = 0;
  /// What only this kind of run has, such as `drops`. It is stored beside `metrics`.
  Fields details;
};

/// Makes a valid run invalid, and puts the reason ahead of the other notes.
void invalidate(Run& run, std::string reason);

/// What one command measured, and where.
struct Result {
  Fields environment;
  std::vector<Run> runs;
};

}  // namespace weir
